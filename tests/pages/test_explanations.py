"""The pages explain their figures, and the rules that they state are the rules that were used."""

from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

import voxgauge
from voxgauge.comparison.building import compare_runs
from voxgauge.records.scores import Defect, Mispronunciation
from voxgauge.records.setup import Column, MetricSetup
from voxgauge.report.html import render_comparison, render_report

FROZEN = Path(__file__).parents[1] / "report" / "frozen"
SCALE = {
    "n_voices": 6,
    "different_speakers": {"n": 15, "mean": 0.567, "low": 0.5, "high": 0.6},
    "other_voice_below": 0.6,
}


def test_the_wer_card_states_each_rule_that_applies(opened, clip, make_run, tmp_path):
    transcripts = {"tiny": "她再那里", "base": "她再这里"}
    run = make_run("a", [clip(0, lang="zh", text="他在这里。", heard=transcripts)])
    with opened(render_report(run, tmp_path / "run")) as page:
        card = page.locator(".headline", has_text="WER, pooled")
        expect(card.locator(".big")).to_have_text("0.00%")
        for rule in ("The better of 2 recognisers", "each character counts", "Homophones"):
            expect(card).to_contain_text(rule)
        expect(page.locator(".item .accepted")).to_have_text("他在 ≈ 她再")
        expect(page.locator(".accepted-line")).to_contain_text("“她再” for “他在”")
        page.click(".findings summary")
        assert page.locator(".findings details b").all_inner_texts() == [
            "tiny (WER 25.0%, does not count): ",
            "base (WER 0.0%, counts): ",
        ]
    with opened(render_comparison(compare_runs([run, run]), tmp_path / "run")) as page:
        expect(page.locator("#leaderboard")).to_contain_text("The better of 2 recognisers")


def test_the_wer_card_states_no_rule_that_does_not_apply(opened, clip, make_run, tmp_path):
    run = make_run("a", [clip(0)], protocol="seed-tts")
    with opened(render_report(run, tmp_path / "run")) as page:
        rules = page.inner_text(".rules")
        assert "exactly as written" in rules
        assert not any(word in rules for word in ("better", "character", "Homophones"))


def test_an_item_shows_what_was_accepted(opened, clip, make_run, tmp_path):
    text = "Dr. Lee paid $45 for their fifty roses."
    transcript = "doctor Lee paid forty-five dollars for there 50 roses"
    clips = [clip(0, text=text, heard=transcript), clip(1, text="Hello, Sam!", heard="hello sam")]
    with opened(render_report(make_run("a", clips), tmp_path / "run")) as page:
        expect(page.locator(".accepted-line")).to_have_text(
            "Accepted in the transcript: “doctor” for “Dr”, “forty-five dollars” for “$45”, "
            "“there 50” for “their fifty”"
        )


def test_every_figure_has_its_meaning(opened, clip, make_run, tmp_path):
    def long_clip(number):
        transcripts = dict.fromkeys(["tiny", "base"], "we walked")
        return clip(number, heard=transcripts, human=transcripts, pause=20.0, windows=(0.9, 0.7))

    run = make_run("a", map(long_clip, range(3)), voice_scale=SCALE)
    with opened(render_report(run, tmp_path / "run")) as page:
        page.click("#all-figures summary")
        meanings = page.locator("#all-figures tbody th small").all_inner_texts()
        measured = [column for column in run.columns if run.value(column.name) is not None]
        assert meanings == [column.about.splitlines()[0] for column in measured]
        assert {"voice_drift", "wer_tiny", "human_wer"} <= {c.name for c in measured}


def test_every_column_and_defect_of_a_comparison_is_explained(opened, runs, tmp_path):
    comparison = compare_runs(runs)
    with opened(render_comparison(comparison, tmp_path / "run")) as page:
        for column in comparison.metrics:
            expect(page.locator("#leaderboard")).to_contain_text(column.about.splitlines()[0])
        page.click("nav a:text-is('Terms')")
        for meaning in runs[1].setup.flags.values():
            expect(page.locator("#terms")).to_contain_text(meaning, use_inner_text=True)


@pytest.mark.parametrize("name", ["1_failed_clips", "2_with_a_plug_in"])
def test_a_run_of_an_older_format_has_both_pages(opened, tmp_path, name):
    run = voxgauge.load_run(FROZEN / name)
    for html in (
        render_report(run, tmp_path),
        render_comparison(compare_runs([run] * 2), tmp_path),
    ):
        with opened(html) as page:
            expect(page.locator(".item").first).to_be_visible()
            assert all(page.locator(".about, .terms dd").all_text_contents())
            if name.startswith("1"):  # Format 1 stored no explanations.
                expect(page.get_by_text("voxgauge rescore").first).to_be_visible()


def test_the_first_screen_has_one_plain_name_for_each_thing(
    opened, clip, make_run, audio, tmp_path
):
    clips = [clip(0, text="it costs $45", **audio)]
    departures = ("other models than the protocol's: whisper_tiny",)
    run = make_run("a", clips, voice_scale=SCALE, departures=departures)
    with opened(render_report(run, tmp_path / "run")) as page:
        shown = page.inner_text("main")
        assert "A fixed choice of models and rules for scoring. This one is “quick”." in shown
        assert "scored with whisper_tiny, which the protocol does not use" in shown
        assert "two different people score\n0.567" in shown
        expect(page.locator("#kinds tr")).to_contain_text("1 of 1")
        expect(page.locator(".others .play")).to_have_text("Voice prompt")
        assert "span" not in shown.lower() and "reference" not in shown.lower()


def test_the_verdict_and_the_filters_count_the_same_faults(opened, runs, tmp_path):
    with opened(render_report(runs[1], tmp_path / "run")) as page:
        expect(page.locator(".verdict")).to_contain_text("4 of 30 clips have a fault")
        expect(page.locator(".verdict")).to_contain_text("wrong words in 2")
        for link, count in (("4 clips with a fault", 4), ("Wrong words", 2), ("26 clips", 26)):
            page.get_by_role("link", name=link).click()
            expect(page.locator("#count")).to_have_text(f"{count} of 30 shown")
        expect(page.locator("[name=show] :checked")).to_have_text("Without a fault (26)")
        expect(page.locator(".item :is(del, ins, .flag)")).to_have_count(0)


def test_the_rule_on_whose_error_it_is_is_the_rule_used(opened, clip, make_run, tmp_path):
    text = "the old barn stands by the river"
    transcripts = {
        "tiny": "the old born stands by the liver",
        "base": "a old born stand by the liver",
    }
    # Only one recogniser misses "barn" in the human recording, and both miss "river".
    human = {"tiny": "the old born stands by the liver", "base": "the old barn stands by the liver"}
    run = make_run("a", [clip(0, text=text, heard=transcripts, human=human)])
    with opened(render_report(run, tmp_path / "run")) as page:
        expect(page.locator(".item sup")).to_have_text(["all", "human"])
        expect(page.locator(".worst a")).to_have_text(["barn → born 1/1"])
        card = page.locator("#whose")
        expect(card.locator("th")).to_have_text(
            ["Missed by every recogniser", "Missed by every recogniser in the human recording too"]
        )
        for statement in (
            "all of them count in WER",
            "If even one got it right there",
            "wrong only in a transcript that does not count is not an error",
            "tiny gives a WER of 28.57%; base gives a WER of 57.14%.",
        ):
            expect(card).to_contain_text(statement)


def test_the_items_with_embedded_audio_are_marked(opened, runs, tmp_path):
    with opened(render_report(runs[1], tmp_path / "run", embed_audio=3)) as page:
        marked = page.locator(".item:has(.embedded) .item-id")
        expect(marked).to_have_text(["item7", "item3", "item12"])
        page.click("#embedded a:text-is('3 items')")
        expect(page.locator(".item")).to_have_count(3)


def test_a_mispronounced_word_plays_at_a_click(opened, timed, with_scores, tmp_path):
    reason = '"dark" sounds like /dɜk/, and should be /dɑɹk/'
    run = with_scores(
        timed,
        defects=(Defect("mispronounced", 5.0, 5.9, reason),),
        mispronunciations=(Mispronunciation("dark", "dɑɹk", "dɜk"),),
    )
    with opened(render_report(run, tmp_path / "run")) as page:
        expect(page.locator("#mispronounced")).to_contain_text("International Phonetic Alphabet")
        page.click("#mispronounced a:has-text('/dɑɹk/ → /dɜk/')")
        page.get_by_text(reason).click()
        page.wait_for_function("audio.played.length > 0")
        assert page.evaluate("audio.played.start(0)") == pytest.approx(5, abs=0.1)


def test_a_latency_card_shows_the_slow_clips_too(opened, runs, tmp_path):
    mean = Column("ttfa", "TTFA", "s", "lower", (0, None), headline=True, about="The first audio.")
    slow = replace(mean.at_percentile(95), headline=False, role="description")
    latency = MetricSetup(name="latency", columns=(mean, slow))
    setup = replace(runs[0].setup, metrics=(*runs[0].setup.metrics, latency))
    items = [replace(s, values=s.values | {"ttfa": n / 100}) for n, s in enumerate(runs[0].items)]
    run = voxgauge.Run(setup, tuple(items), None)
    with opened(render_report(run, tmp_path / "run")) as page:
        card = page.locator(".headline", has_text="TTFA")
        expect(card.locator("dt")).to_have_text(["Median", "95% of the clips are within"])
        expect(card.locator("dd").last).to_have_text(slow.format(run.value("ttfa_p95")))
