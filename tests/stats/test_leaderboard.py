import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

import voxgauge
from voxgauge.errors import InputError
from voxgauge.gate import Gate

LANGUAGES = ["en", "de", "fr"]


@pytest.fixture(scope="module")
def system(clip, make_run):
    """60 items in three languages. `mos` is one figure, or one for each language."""

    def build(name, seed=0, mos=4.0, similarity=0.85, n=60, takes=("",), **more):
        random, by_language = np.random.default_rng(seed), np.broadcast_to(mos, 3).tolist()
        clips = [
            clip(
                at,
                lang=LANGUAGES[at % 3],
                take=take,
                mos=by_language[at % 3] + random.normal(0, 0.1),
                similarity=similarity + random.normal(0, 0.02),
                **more,
            )
            for take in takes
            for at in range(n)
        ]
        return make_run(name, clips)

    return build


def tied(board, metric):
    return {row.name for row in board.rows if metric in row.tied_with_best}


def test_a_lead_that_is_noise_is_a_tie(system):
    runs = [system("weak", 1, mos=3.5), system("one", 2), system("other", 3)]
    comparison = voxgauge.compare(*runs)
    board = comparison.leaderboard
    assert tied(board, "mos") == {"one", "other"}
    assert tied(board, "similarity") == {"weak", "one", "other"}
    assert board.rows[-1].name == "weak"
    assert re.fullmatch(
        r"\w+ and \w+ are tied for best overall, and the gaps .+ are too small to matter"
        r"\. weak is clearly behind on predicted MOS\.",
        comparison.verdict,
    )
    assert comparison.regressions == ()
    for metric in ("wer", "mos"):
        own = runs[0].summary.overall.figures[metric]
        assert board.rows[-1].cells[metric].value == pytest.approx(own.value)
        assert board.rows[-1].cells[metric].interval == pytest.approx(own.interval)


def test_a_tie_names_a_gap_that_favours_the_second_system(clip, make_run):
    def run(name, mos, n_wrong):
        def said(at):
            return lambda text: text.replace("dark", "bark") if at < n_wrong else text

        return make_run(name, [clip(at, heard=said(at), mos=mos) for at in range(12)])

    comparison = voxgauge.compare(run("smooth", 4.02, 1), run("exact", 4.0, 0))
    assert "exact ranks just after smooth, but has lower WER than smooth" in comparison.verdict
    assert "too small to matter" not in comparison.verdict


@pytest.mark.parametrize("protocol", ["quick", "zerobench"])
def test_a_row_has_the_intervals_of_its_summary(clip, make_run, protocol):
    def said(wrong):
        return lambda text: text.replace("dark", "bark") if wrong else text

    clips = [clip(at, heard=said(at < 9), human=said(at < 3)) for at in range(40)]
    run = make_run("a", clips, protocol=protocol)
    board, figures = voxgauge.compare(run, run).leaderboard, run.summary.overall.figures
    assert board.rows[0].cells["wer"].interval == pytest.approx(figures["wer"].interval)
    assert board.human.cells["wer"].interval == pytest.approx(figures["human_wer"].interval)


def test_a_gate_fails_missing_clips_and_forgives_the_baselines(system):
    whole = system("a")
    early, late = (
        replace(whole, items=items, setup=replace(whole.setup, missing=("x", "y")))
        for items in (whole.items[:-2], whole.items[2:])
    )
    assert Gate(baseline=early).check(whole).passed
    for baseline in (whole, early):
        assert (
            "FAIL  This run has no clip for 2 items" in Gate(baseline=baseline).check(late).lines[0]
        )


def test_a_trade_off_has_no_winner(system):
    runs = [system("smooth", 1, mos=4.3), system("alike", 2, similarity=0.9)]
    verdict = voxgauge.compare(*runs).verdict
    assert verdict.startswith("No system is best on everything, but")
    assert "alike is clearly behind on predicted MOS" in verdict
    assert "smooth is clearly behind on similarity" in verdict
    assert voxgauge.compare(*runs[::-1]).verdict == verdict
    assert voxgauge.compare(*runs, primary="mos").verdict == (
        "smooth is best on predicted MOS. smooth is clearly behind on similarity; "
        "alike is clearly behind on predicted MOS."
    )
    with pytest.raises(InputError, match=r"--primary pitch.*Choose from wer"):
        voxgauge.compare(*runs, primary="pitch")


@pytest.mark.parametrize(("mos", "hidden"), [((4.5, 3.6, 4.5), True), ((4, 2.5, 4), False)])
def test_a_language_that_regresses_is_named(system, mos, hidden):
    comparison = voxgauge.compare(system("old", 1), system("new", 2, mos=mos))
    (loss,) = (r for r in comparison.regressions if r.system == "new")
    assert (loss.keys, loss.rival, loss.against_overall) == ((("lang", "de"),), "old", hidden)
    assert (
        f"new {'is worse' if hidden else 'falls behind mainly'} in language de"
        in comparison.verdict
    )
    assert tied(comparison.by_group["lang"]["de"], "mos") == {"old"}
    assert "new" in tied(comparison.by_group["lang"]["fr"], "mos")


def test_one_systems_collapse_is_no_regression_of_the_others(system):
    runs = [system("weak", 1, mos=3.7), system("even", 2), system("uneven", 3, mos=(4.3, 2, 4.3))]
    losses = voxgauge.compare(*runs).regressions
    assert [(loss.system, loss.group) for loss in losses] == [("uneven", "language de")]


def test_each_metric_is_its_own_question(system):
    runs = [system("a", 1), system("b", 2, mos=4.05)]
    diluted, alone = (
        next(d for d in voxgauge.compare(*runs, primary=name).differences if d.metric.name == "mos")
        for name in (None, "mos")
    )
    assert diluted.p_corrected == alone.p_corrected == alone.p_value


def test_the_others_are_tested_against_a_baseline(system):
    runs = [system("up", 1, mos=4.4), system("base", 2), system("down", 3, mos=3.6)]
    for given, baseline in ((runs, "base"), (runs, runs[1]), (runs[::2], runs[1])):
        comparison = voxgauge.compare(*given, baseline=baseline)
        assert list(comparison.pairs) == [("base", "up"), ("base", "down")]
        changes = {r.name: r.cells["mos"].against_baseline for r in comparison.leaderboard.rows}
        assert changes == {"up": "better", "base": "", "down": "worse"}
    assert comparison.verdict.startswith(
        "up is best overall (against base: up is better; down is worse). "
    )


def test_common_items(system):
    whole, part = system("whole", 1), system("part", 2, n=45)
    with pytest.raises(InputError, match="--common"):
        voxgauge.compare(whole, part)
    comparison = voxgauge.compare(whole, part, common=True)
    assert comparison.values["mos"][0] == pytest.approx(np.mean([s.mos for s in whole.items[:45]]))
    assert "45 items that all runs have in common, leaving out 15" in comparison.notes[0]
    with pytest.raises(InputError, match="the text differs"):
        voxgauge.compare(whole, system("other", text="something else"), common=True)
    with pytest.raises(InputError, match="share no id"):
        voxgauge.compare(part, replace(whole, items=whole.items[45:]), common=True)


def test_the_region_is_part_of_the_item(system):
    with pytest.raises(InputError, match="the region differs"):
        voxgauge.compare(system("a", n=3), system("b", n=3, extra={"voxgauge_region": "GB"}))


def test_the_human_row(system):
    heard = system("heard", 1, human=lambda text: text.replace("dark", "bark"))
    board = voxgauge.compare(system("plain", 2), heard).leaderboard
    assert board.human.cells["wer"].value == pytest.approx(heard.value("human_wer")) == 0.1
    assert not board.human.tied_with_best


@pytest.mark.parametrize(
    ("names", "steps"),
    [
        (["ckpt_10000", "ckpt_500", "ckpt_2000"], [10000, 500, 2000]),
        (["f5_20k", "f5_500", "f5_1M"], [20000, 500, 1e6]),
        (["epoch=1-step=800", "epoch=0-step=400"], [800, 400]),
        (["cfg0.5", "cfg0.25"], [0.5, 0.25]),
        (["v1.10", "v1.9"], [10, 9]),
        (["a1_b2", "a2_b1"], None),
        (["f5", "e2"], None),
        (["same1", "same1"], None),
    ],
)
def test_checkpoints(system, names, steps):
    comparison = voxgauge.compare(*(system(name, n=2) for name in names))
    assert comparison.steps == (dict(zip(names, steps, strict=True)) if steps else {})
    if steps:
        assert list(comparison.steps.values()) == sorted(steps)


def repeated(run, times, ids="{id}"):
    items = (
        replace(s, item=replace(s.item, take=str(n), id=ids.format(id=s.item.id, n=n)))
        for n in range(times)
        for s in run.items
    )
    return replace(run, items=tuple(items))


@pytest.mark.parametrize("ids", ["{id}", "{id}_{n}"])
def test_copies_of_a_take_add_no_evidence(system, ids):
    runs = [system("a", 1), system("b", 2, mos=4.03)]
    once, often = voxgauge.compare(*runs), voxgauge.compare(*(repeated(r, 4, ids) for r in runs))
    assert (often.n_items, len(often.items)) == (60, 240)
    for one, other in zip(once.differences, often.differences, strict=True):
        assert other.p_value == pytest.approx(one.p_value, abs=0.02)
        assert other.interval == pytest.approx(one.interval)
    for one, other in zip(once.leaderboard.rows, often.leaderboard.rows, strict=True):
        assert other.cells["mos"].interval == pytest.approx(one.cells["mos"].interval)


def test_every_take_counts_against_a_run_with_fewer(system):
    single, several = system("single", 1), system("several", 2, takes="abc")
    assert voxgauge.compare(single, several).verdict.startswith("No system is clearly better")
    last = repeated(system("several", 3, mos=3.0), 1).items
    spoilt = replace(several, items=several.items + last)
    assert voxgauge.compare(single, spoilt).verdict.startswith("single is best overall.")


def test_texts_that_fail_always_or_sometimes(clip, make_run):
    wrong = {(0, "a"), (0, "b"), (1, "b")}
    run = make_run(
        "one",
        (
            clip(at, take=take, heard="we" if (at, take) in wrong else None, mos=mos)
            for take, mos in (("a", 4.0), ("b", 3.0))
            for at in range(3)
        ),
    )
    assert [(item.id, item.n_failing) for item in run.takes.always] == [("item0", 2)]
    assert [(item.id, item.n_failing) for item in run.takes.sometimes] == [("item1", 1)]
    assert run.takes.spread["mos"] == ((4.0, 3.0), 3.0, 4.0, *[pytest.approx(0.5**0.5)] * 2)
    assert make_run("two", [clip(0), clip(1)]).takes is None


def test_takes_that_are_the_same_audio_are_named(demo_copy):
    shutil.copytree("faulty", "second")
    shutil.copy("good/price.flac", "second")
    run = voxgauge.score("items.csv", wav_dir=["good", "second"], takes=True, metrics="silence")
    assert run.takes.identical == ("price",)
    assert run.takes.duration_deviation > 0
    assert "Two or more takes are identical for 1 of 12 texts: price." in str(run)


def test_a_system_that_beats_the_human_recordings_gets_a_warning(system):
    heard = system("heard", 1, human=lambda text: text.replace("dark", "bark"))
    warning = "Synthetic speech scores better than the human recordings on WER (heard"
    assert any(note.startswith(warning) for note in heard.notes)
    assert any(note.startswith(warning) for note in voxgauge.compare(heard, heard).notes)
    assert not system("equal", 1, human=str).notes


def test_more_takes_do_not_get_a_worse_system_through_a_gate(system):
    old = system("old", 1, n=12)
    for count in (1, 30):
        new = system("new", 2, mos=3, n=12, takes=[str(take) for take in range(count)])
        assert not Gate(baseline=old).check(new).passed
        assert voxgauge.compare(old, new).verdict.startswith("old is best overall")


def test_a_system_that_loses_to_the_baseline_is_not_tied_for_best(system):
    runs = [system(name, at, n=9, mos=4 - (at > 0)) for at, name in enumerate("abcdefghij")]
    rows = voxgauge.compare(*runs, baseline="a").leaderboard.rows
    worse = [row for row in rows if row.cells["mos"].against_baseline == "worse"]
    assert len(worse) == 9
    assert not any("mos" in row.tied_with_best for row in worse)


def test_a_leader_that_lacks_clips_is_named_beside_any_other_caveat(system):
    new = system("new", 2, mos=(4.5, 3.6, 4.5))
    new = replace(new, setup=replace(new.setup, missing=("hard",)))
    verdict = voxgauge.compare(system("old", 1), new, primary="mos").verdict
    assert "new is worse in language de on predicted MOS; clips are missing from new" in verdict


def test_a_tie_on_few_items_says_so_beside_failures(system):
    runs = [system("a", 1, n=20), system("b", 2, n=20), system("c", 3, n=20, status="silent")]
    comparison = voxgauge.compare(*runs)
    assert comparison.verdict.endswith("20 clips of c failed.")
    assert "With 20 texts, only large gaps can be found" in comparison.notes[-1]


def test_an_unknown_baseline_is_refused_with_the_choices(system):
    with pytest.raises(InputError, match=r"--baseline: olf is not a run.*systems are old, new"):
        voxgauge.compare(system("old"), system("new"), baseline="olf")
    with pytest.raises(InputError, match="several runs have that name"):
        voxgauge.compare(system("old"), system("old"), baseline="old")


def test_links_name_systems_whose_folders_do_not(demo_copy):
    for link, folder in (("step_1", "faulty"), ("step_2", "good")):
        (demo_copy / link).symlink_to(shutil.copytree(folder, f"of_{folder}/wavs"))
    comparison = voxgauge.score_systems("items.csv", ["step_1", "step_2"], metrics="silence")
    assert comparison.steps == {"step_1": 1, "step_2": 2}
