"""A worse system never passes a gate, and a failed clip never helps."""

import io
import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from rich.console import Console

import voxgauge
from voxgauge.gate import Gate
from voxgauge.report import wording
from voxgauge.report.comparison import print_comparison
from voxgauge.report.html import render_comparison, render_report
from voxgauge.report.summary_json import summary_json
from voxgauge.stats.severe import SevereRule

TESTS = Path(__file__).parents[1]
simulation = runpy.run_path(str(TESTS.parent / "perf" / "gate.py"))
World = simulation["World"]


def gate(run, *requirements, baseline=None):
    return Gate.of(requirements, baseline).check(run)


def failures(run, baseline):
    return "\n".join(line for line in gate(run, baseline=baseline).lines if line.startswith("FAIL"))


def with_errors(run, rows, errors):
    """The run with `errors(words)` more wrong words in these rows, and no defect to show for it."""
    scores = list(run.items)
    for row in rows:
        score = scores[row]
        words = score.counts["wer"]
        words = words._replace(insertions=words.insertions + errors(words.length))
        values = score.values | {"wer": words.errors / words.length}
        counts = score.counts | {"wer": words}
        scores[row] = replace(score, values=values, counts=counts)
    return replace(run, items=tuple(scores))


def with_failures(run, rows):
    scores = list(with_errors(run, rows, int).items)
    for row in rows:
        measurement = replace(scores[row].measurement, status="silent")
        scores[row] = replace(scores[row], measurement=measurement)
    return replace(run, items=tuple(scores))


@pytest.mark.parametrize(
    ("n", "voices", "lost"), [(1000, 4, 3), (200, 10, 4), (32, 8, 3), (200, 10, 1), (1000, 100, 1)]
)
@pytest.mark.parametrize("silent", [True, False])
def test_a_collapse_of_some_voices_fails_and_is_a_clear_difference(n, voices, lost, silent):
    world = World((n, voices, 1), seed=0)
    baseline, candidate = world.run("old", 0.02), world.run("new", 0.02)
    rows = [row for row in range(n) if row % voices < lost]
    candidate = with_failures(candidate, rows) if silent else with_errors(candidate, rows, int)
    assert "WER is significantly worse" in failures(candidate, baseline)
    comparison = voxgauge.compare(baseline, candidate)
    assert "old is better" in comparison.verdicts[0]
    assert comparison.differences[0].verdict != "no clear difference"


@pytest.mark.parametrize("where", ["candidate", "baseline", "both"])
def test_a_runaway_clip_does_not_hide_a_doubled_wer(where):
    world = World((200, 1, 1), seed=0)
    baseline, candidate = world.run("old", 0.03), world.run("new", 0.06)
    baseline = with_errors(baseline, [1] * (where != "candidate"), lambda _: 400)
    candidate = with_errors(candidate, [2] * (where != "baseline"), lambda _: 400)
    assert "WER is significantly worse" in failures(candidate, baseline)


@pytest.mark.parametrize(
    ("column", "title"), [("lang", "language"), ("subset", "subset"), ("voice_id", "voice")]
)
def test_a_group_that_goes_against_the_whole_is_named(column, title, tmp_path):
    def system(name, zh, en):
        world = World((600, 1, 1), seed=0)
        parts = {"zh": world.run(name, zh), "en": world.run(name, en)}
        scores = (
            replace(score, item=replace(score.item, **{column: group}))
            for at, (group, run) in enumerate(parts.items())
            for score in run.items[at::2]
        )
        return replace(parts["zh"], items=tuple(scores))

    old, new = system("old", 0.02, 0.10), system("new", 0.07, 0.02)
    assert new.value("wer") < old.value("wer")
    assert f"WER is significantly worse than in old for {title} zh" in failures(new, old)
    comparison = voxgauge.compare(old, new, out_dir=tmp_path)
    assert f"In {title} zh, old is better on WER" in comparison.verdicts[0]
    groups = json.loads((tmp_path / "comparison.json").read_text())["differences"][0]["groups"]
    assert {g["group"]: g["better"] for g in groups} == {f"{title} zh": "old", f"{title} en": "new"}


def test_one_more_failed_clip_fails():
    run = World((200, 1, 1), seed=0).run("a", 0.02)
    one, other, two = (with_failures(run, rows) for rows in ([0], [1], [0, 1]))
    assert "More clips fail" in failures(one, run)
    assert "More clips fail" in failures(two, one)
    assert not failures(other, one)
    assert "no clear difference" not in voxgauge.compare(run, one).verdicts[0]


@pytest.mark.parametrize("seed", range(12))
def test_more_damage_never_turns_a_failure_into_a_pass(seed):
    random = np.random.default_rng(seed)
    n = [5, 12, 40, 120][seed % 4]
    world = World((n, 4, 2), seed)
    baseline = with_failures(world.run("old", 0.05), range(seed % 3))
    run, failing, p_values = world.run("new", 0.03), False, 1.0
    for _ in range(25):
        rows = random.choice(n, 1 + n // 20, replace=False)
        if random.random() < 0.1:
            run = with_failures(run, rows[:1])
        else:
            run = with_errors(run, rows, lambda _: int(random.choice([1, 2, 10, 400])))
        failed_before, failing = failing, bool(failures(run, baseline))
        assert failing >= failed_before
        before = p_values
        p_values = voxgauge.compare(baseline, run).outcomes.p_worse[0, 1]
        assert np.all(p_values <= before + 1e-9)
    assert failing


@pytest.mark.parametrize("design", [(12, 1, 1), (200, 25, 4)])
def test_the_gate_is_rarely_wrong_in_simulation(design):
    shares = simulation["simulate"](design, 60, 0.03)
    assert shares.same <= 0.05
    assert shares.damaged >= 0.9
    assert design[0] < 200 or min(shares.doubled, shares.runaway) >= 0.9


@pytest.mark.parametrize(("n", "before", "now"), [(12, 0, 3), (200, 0, 4), (200, 2, 10)])
def test_a_few_clips_that_say_another_sentence_fail_the_gate(clip, make_run, n, before, now):
    def system(name, wrong):
        another = "please call my sister and ask her about tomorrow's dinner"
        texts = [f"we walked {at} miles from the river to the garden" for at in range(n)]
        clips = (
            clip(at, text=texts[at], heard=another if at in wrong else None) for at in range(n)
        )
        return make_run(name, clips)

    old, new = system("old", range(n - before, n)), system("new", range(now))
    assert f"Severely damaged clips: {now} against {before}" in failures(new, old)
    assert not failures(system("fewer", range(2 * before + 2)), old)
    assert Gate(baseline=old, severe_rule=SevereRule(excess=7)).check(new).passed
    comparison = voxgauge.compare(new, old)
    assert comparison.leaderboard.rows[0].name == "old"
    assert f"new has {now} severely damaged clips" in comparison.verdict


def test_more_systems_do_not_tie_a_loser_on_its_other_metrics():
    clean = World((12, 1, 1), seed=0).run("a", 0)
    loser = shifted(with_errors(clean, range(9), int), "mos", np.r_[np.full(9, -0.5), np.zeros(3)])
    for n_others in (1, 5):
        last = voxgauge.compare(*[clean] * n_others, loser).leaderboard.rows[-1]
        assert not {"wer", "mos"} & {*last.tied_with_best}


def shifted(run, metric, by):
    steps = zip(run.items, np.broadcast_to(by, len(run.items)), strict=True)
    items = (replace(s, values=s.values | {metric: s.values[metric] + step}) for s, step in steps)
    return replace(run, items=tuple(items))


@pytest.mark.parametrize("metric", ["mos", "similarity", "excess_silence"])
@pytest.mark.parametrize("sign", [-1, 1])
def test_a_difference_too_slight_to_show_is_no_loss(metric, sign):
    run = World((200, 1, 1), seed=0).run("a", 0.02)
    other = shifted(run, metric, sign * 1e-4)
    assert not failures(other, run)
    verdicts = {wording.verdict(d) for d in voxgauge.compare(run, other).differences}
    assert not any("better" in verdict or "leans" in verdict for verdict in verdicts)


def test_small_gains_do_not_outvote_large_losses():
    old = shifted(World((200, 1, 1), seed=0).run("a", 0.02), "mos", np.r_[np.zeros(199), -2.5])
    new = shifted(old, "mos", np.r_[np.full(25, -1.5), np.full(175, 0.03)])
    assert "MOS is significantly worse" in failures(new, old)


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """Scores twelve loud clips with 0.6 s of excess silence, of which the first few are broken."""
    speech, rate = soundfile.read(TESTS / "models" / "data" / "voice1.flac")
    speech = np.r_[np.zeros(rate * 7 // 10), 0.9 * speech / np.abs(speech).max()]
    broken = {"blip": np.zeros(rate // 20), "nan": np.full(rate, np.nan), "empty": None}

    def score(name, kind="empty", n_broken=0, protocol="quick"):
        folder = tmp_path_factory.mktemp(name)
        for at in range(12):
            samples = broken[kind] if at < n_broken else speech
            (folder / f"{at}.wav").touch()
            if samples is not None:
                soundfile.write(folder / f"{at}.wav", samples, rate, "FLOAT")
        rows = [{"id": str(at), "text": f"Text {at}", "lang": "en"} for at in range(12)]
        options = {"metrics": "silence", "no_cache": True, "protocol": protocol}
        return voxgauge.score(rows, wav_dir=folder, name=name, **options)

    return score


@pytest.mark.parametrize("protocol", ["quick", "zerobench"])
@pytest.mark.parametrize("kind", ["empty", "blip", "nan"])
def test_failed_clips_help_no_threshold_and_no_comparison(scored, kind, protocol):
    whole = scored("whole", protocol=protocol)
    silence, loudness = whole.value("excess_silence"), whole.value("loudness")
    met = ["dead_air<=0", "clipping<=0", f"excess_silence<{silence + 0.1}", "max_mid_silence<1"]
    met += ["loudness>-30", "failed<=0", "defects<=0"]
    unmet = [f"loudness<{loudness - 1}", f"excess_silence<{silence / 2}", "excess_silence>2"]
    assert gate(whole, *met).passed
    for n_broken in (11, 12):
        run = scored("broken", kind, n_broken, protocol)
        assert [text for text in met + unmet if gate(run, text).passed] == []
        assert not gate(run, baseline=whole).passed
        assert all(d.better != "broken" for d in voxgauge.compare(whole, run).differences)
        by_definition = (kind, protocol) == ("blip", "zerobench")
        assert run.items[0].excess_silence == (0.05 if by_definition else 5)
        assert run.items[0].values["loudness"] == -70


def test_clipping_cannot_pass_without_audio():
    run = voxgauge.score([{"id": "a", "text": "Hello", "lang": "en", "transcript_asr": "hello"}])
    assert gate(run, "wer<=0").passed
    assert not gate(run, "clipping<=0").passed


def test_every_view_has_one_figure_and_the_failures_beside_the_verdict(scored, tmp_path):
    run, others = scored("holed", "nan", 2), [scored("whole"), scored("other", "blip", 5)]
    figure = run.value("excess_silence")
    assert figure == pytest.approx(np.mean([score.excess_silence for score in run.items]))
    lines = gate(run, "excess_silence<9").lines
    assert lines[0] == f"PASS  excess_silence<9: Excess silence is {figure:.3f} s"
    for other in others:
        assert voxgauge.compare(run, other).values["excess_silence"][0] == figure

    comparison = voxgauge.compare(others[0], run)
    views = [str(run), run._repr_html_(), render_report(run, tmp_path), "".join(lines)]
    views += [comparison.verdicts[0], render_comparison(comparison, tmp_path)]
    for format in ("terminal", "markdown", "latex"):
        print_comparison(comparison, format, Console(file=(text := io.StringIO())))
        views.append(text.getvalue())
    assert all("2 of 12 clips failed" in view for view in views)
    assert json.loads(summary_json(run))["n_failed"] == 2


def test_runs_of_format_1_are_compared_on_the_same_metrics(tmp_path):
    run = voxgauge.load_run(shutil.copytree(TESTS / "report" / "format_1", tmp_path / "run"))
    tested = [metric.name for metric in voxgauge.compare(run, run).metrics]
    assert tested == ["wer", "cer", "similarity", "mos", "excess_silence", "defects"]
    assert gate(run, baseline=run).passed
