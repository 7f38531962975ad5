"""What the pages show."""

import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from voxgauge.comparison.building import compare_runs
from voxgauge.records.scores import AudioFile, Defect, Stretch, Turn, Word
from voxgauge.report.html import render_comparison, render_report

HOSTILE = "--></script><!--<script>window.hit=1</script>\"'><img src=x onerror=window.hit=1>{{7*7}}"


def ids(page):
    return page.locator(".item-id").all_inner_texts()


def length_when_played(page, button):
    button.click()
    expect(button).to_have_class("play playing")
    return page.evaluate("audio.duration")


def test_the_report_lists_sorts_and_filters(opened, runs, tmp_path):
    with opened(render_report(runs[1], tmp_path / "run")) as page:
        expect(page.locator(".verdict")).to_contain_text("1 of 30 clips failed")
        assert ids(page)[:5] == ["item7", "item3", "item12", "item20", "item0"]
        page.click(".next >> nth=1")
        assert ids(page) == [f"item{at}" for at in range(25, 30)]

        page.select_option("[name=sort]", label="Predicted MOS, highest first")
        assert ids(page)[:2] == ["item29", "item28"]
        page.get_by_label("subset").select_option("a")
        assert ids(page)[:2] == ["item28", "item26"]
        page.get_by_label("language").select_option(label="language: en (10)")
        assert ids(page)[:2] == ["item18", "item16"]
        page.get_by_label("Show").select_option(label="With a defect, or failed (1)")
        assert ids(page) == ["item12"]
        expect(page.locator(".pause")).to_have_text("3.0 s")
        page.click("#clear")
        expect(page.locator("#count")).to_have_text("30 of 30 shown")

        page.click(".defect:has-text('truncated')")
        assert ids(page) == ["item3"]
        expect(page.locator(".item .deletion del")).to_contain_text("before dark")
        page.click(".groups a:text-is('de')")
        assert sorted(ids(page)) == [f"item{at}" for at in range(20, 30)]
        page.fill("#search", "TALKED")
        assert ids(page) == ["item20"]
        expect(page.locator(".item .word.substitution")).to_have_text("walked talked")


def test_a_word_lists_the_clips_where_it_is_wrong(opened, clip, make_run, tmp_path):
    clips = [
        clip(0, text="meet me at noon", heard="meet me it noon"),
        clip(1, text="look at that cat", heard="look at that hat", subset="dates"),
        clip(2, text="it's a “fine” café"),
    ]
    with opened(render_report(make_run("a", clips), tmp_path / "run")) as page:
        page.click(".worst a:has(bdi:text-is('at'))")
        assert ids(page) == ["item0"]
        expect(page.locator("#other-filters")).to_have_text("Wrong word: at")
        page.click("#clear")
        page.fill("#search", 'It’s  a "fine" cafe\u0301')
        assert ids(page) == ["item2"]
        page.fill("#search", "zebra")
        expect(page.locator("#nothing")).to_be_visible()


def test_the_first_screen_explains_its_terms(opened, runs, tmp_path):
    with opened(render_report(runs[1], tmp_path / "run")) as page:
        abouts = [c.about.splitlines()[0] for c in runs[1].columns if c.headline]
        assert page.locator(".about").all_inner_texts() == abouts
        for words in (
            "prediction",
            "where it would probably lie",
            "all errors divided by all words",
        ):
            expect(page.get_by_text(words).first).to_be_in_viewport()
        expect(page.locator(".defect small").last).to_contain_text("95% interval")


def test_one_clip_plays_at_a_time(opened, runs, tmp_path):
    with opened(render_report(runs[0], tmp_path / "run")) as page:
        reference, own = page.locator(".item").first.locator(".play").all()
        assert [length_when_played(page, button) for button in (own, reference)] == [6, 8]
        expect(page.locator(".playing")).to_have_text(["Voice prompt"])
        expect(page.locator("#no-audio")).to_be_hidden()


def test_a_page_without_its_audio_says_what_to_do(opened, runs, tmp_path):
    html = render_report(runs[1], tmp_path / "run")
    shutil.rmtree(tmp_path / "my clips #1")
    with opened(html) as page:
        notice = page.locator("#no-audio")
        expect(notice).to_be_visible()
        assert "--embed-audio" in notice.inner_text()
        assert "../my clips #1/giá 5%20?.wav" in notice.inner_text()
        page.get_by_label("Play clip").first.click()
        expect(page.locator(".player.missing")).to_have_count(1)


@pytest.mark.parametrize("page_of", ["report", "comparison"])
def test_embedded_audio_plays_without_the_files(opened, runs, audio, tmp_path, page_of):
    if page_of == "report":
        html = render_report(runs[1], tmp_path / "run", embed_audio=2)
    else:
        html = render_comparison(compare_runs(runs), tmp_path / "run", embed_audio=2)
    assert html.count("data:audio/mpeg") == 2
    shutil.rmtree(tmp_path / "my clips #1")
    with opened(html) as page:
        buttons = page.locator(".item").first.locator(".play").all()[:2]
        found = [length_when_played(page, button) for button in buttons]
        assert found == pytest.approx([8, 6], abs=0.1)
        expect(page.locator("#no-audio")).to_be_hidden()


def test_a_clip_without_times_still_shows_its_faults(opened, timed, with_scores, tmp_path):
    steps = tuple(step._replace(start=None, end=None) for step in timed.items[0].alignment)
    run = with_scores(timed, alignment=steps, defects=(Defect("dead_air"),))
    with opened(render_report(run, tmp_path / "run")) as page:
        expect(page.locator(".alignment")).to_have_text("we walked to market basket before dark")
        expect(page.locator(".flags li")).to_have_text(f"dead air {run.setup.flags['dead_air']}")
        expect(page.locator(".cue, .flagged, .error, #cues:visible")).to_have_count(0)


def test_words_heard_without_a_text_are_shown_in_their_script(opened, timed, with_scores, tmp_path):
    words = tuple(Word(text, n, n + 1) for n, text in enumerate(["今", "天", "is", "fine"]))
    run = with_scores(timed, alignment=(), word_errors=(), words=words)
    with opened(render_report(run, tmp_path / "run")) as page:
        expect(page.locator(".alignment .cue")).to_have_count(4)
        assert page.inner_text(".alignment").startswith("今天")
        assert page.inner_text(".alignment").endswith("is fine")


def test_a_dialogue_shows_its_turns_and_prompts(opened, timed, with_scores, audio, tmp_path):
    prompts = dict.fromkeys(["ref_audio_S1", "ref_audio_S2"], AudioFile(audio["ref_audio"]))
    turns = (Turn("S1", "we walked"), Turn("S2", "to market before dark"))
    item = replace(timed.items[0].item, turns=turns)
    item = replace(item, files={"audio": item.file("audio"), **prompts})
    stretches = {"similarity": (Stretch(0.9, 0, 2, "S1"), Stretch(0.5, 2, 6, "S2"))}
    run = with_scores(timed, item=item, stretches=stretches)
    with opened(render_report(run, tmp_path / "run")) as page:
        expect(page.locator(".text p")).to_have_text(["S1 we walked", "S2 to market before dark"])
        expect(page.locator(".others .play")).to_have_text(["Voice prompt S1", "Voice prompt S2"])
        expect(page.locator(".drift span")).to_have_text(["S1 0.90", "S2 0.50"])
        page.click(".drift span:has-text('S2')")
        page.wait_for_function("audio.played.length > 0")
        assert page.evaluate("audio.played.start(0)") == pytest.approx(2, abs=0.1)


def test_only_the_worst_items_are_embedded(clip, make_run, audio, tmp_path):
    broken = tmp_path / "broken.wav"
    broken.write_bytes(b"")
    clips = [clip(0, **audio), clip(1, status="empty file", audio=str(broken))]
    run = make_run("a", clips)
    counts = [render_report(run, tmp_path, embed_audio=n).count("data:audio") for n in (0, 1, 2)]
    assert counts == [0, 0, 2]


def test_the_report_shows_blame_the_floor_and_the_scale(opened, clip, make_run, tmp_path):
    text = "the old barn cost $45 last winter"
    heard = {
        "tiny": "the cold born cost $46 last winner",
        "base": "a old born cost $46 lost winner",
    }
    human = dict.fromkeys(heard, "the old barn cost $45 last winner")
    scale = {
        "n_voices": 2,
        "different_speakers": {"n": 1, "mean": 0.512, "low": 0.5, "high": 0.52},
        "same_speaker": {"n": 1, "mean": 0.876, "low": 0.87, "high": 0.88},
        "other_voice_below": 0.6,
    }
    clips = [clip(0, text=text, heard=heard, human=human, windows=(0.9, 0.7))]
    run = make_run("a", clips, voice_scale=scale, n_items=2, notes=("A remark.",))
    with opened(render_report(run, tmp_path / "run")) as page:
        assert page.locator(".item sup").all_inner_texts() == ["one", "all", "all", "human"]
        expect(page.locator(".drift span")).to_have_text(["0.90", "0.70"])
        page.click(".findings summary")
        shown = page.inner_text("main")
        assert "human missed by every recogniser in the human recording too" in shown
        assert "base, on the human recording: the old barn cost $45 last winner" in shown
        for part in ("partial: 1 of 2", "A remark.", "Human recordings", "0.512"):
            assert part in shown
        for part in ("0.876", "Whose error is it?", "Most often wrong", "Read correctly"):
            assert part in shown
        expect(page.locator("footer code")).to_have_text(run.signature)


@pytest.mark.parametrize("measured", [["wer"], ["similarity"], ["mos"], ["silence"]])
def test_any_metric_may_be_absent(opened, clip, make_run, tmp_path, measured):
    heard = None if measured == ["wer"] else {}
    clips = [clip(0, heard=heard), clip(1, heard=heard, status="unreadable")]
    run = make_run("a", clips, measured=measured, voice_scale=None)
    with opened(render_report(run, tmp_path / "run")) as page:
        expect(page.locator(".headline")).to_have_count(1)
        assert ids(page) == ["item1", "item0"]
    with opened(render_comparison(compare_runs([run, run]), tmp_path / "run")) as page:
        expect(page.locator(".take")).to_have_count(4)


@pytest.mark.parametrize("page_of", ["report", "comparison"])
def test_hostile_text_stays_text_and_fits_a_phone(opened, clip, make_run, tmp_path, page_of):
    fields = dict.fromkeys(["id", "text", "subset", "voice_id"], HOSTILE)
    clips = [clip(0, heard=f"{HOSTILE} more", audio="javascript:window.hit=1", **fields), clip(1)]
    run = make_run(HOSTILE, clips, benchmark=HOSTILE, notes=(HOSTILE,), departures=(HOSTILE,))
    if page_of == "report":
        html = render_report(run, tmp_path / "run")
    else:
        html = render_comparison(compare_runs([run, run]), tmp_path / "run")
    with opened(html, width=360) as page:
        assert HOSTILE in ids(page)
        assert HOSTILE in page.locator(".text").all_inner_texts()
        assert HOSTILE in page.inner_text("h1")
        assert page.evaluate("[window.hit, document.images.length, document.scripts.length]") == [
            None,
            0,
            2,
        ]
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.click(f".item-id >> nth={ids(page).index(HOSTILE)}")
        page.reload()
        assert ids(page) == [HOSTILE]


def test_a_whole_benchmark_stands_beside_its_published_results(opened, clip, make_run, tmp_path):
    run = make_run("a", map(clip, range(137)), protocol="zerobench")
    with opened(render_report(run, tmp_path / "run")) as page:
        expect(page.locator("tr", has_text="ZeroTTS")).to_contain_text("1.03%")

        expect(page.locator(".verdict.good")).to_contain_text("137 clips")
