"""The test agrees with SciPy's, and gives the results that common sense expects."""

import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy import stats

import voxgauge
from voxgauge.gate import Gate
from voxgauge.report.wording import where_it_breaks
from voxgauge.stats.randomisation import holm, p_values_of_a_gap, p_values_of_sums


def scipys_p_value(first, second, statistic, alternative):
    def gap(a, b, axis):
        return statistic(b, axis=axis) - statistic(a, axis=axis)

    options = {"permutation_type": "samples", "alternative": alternative, "random_state": 0}
    return stats.permutation_test((first, second), gap, n_resamples=20_000, **options).pvalue


@pytest.mark.parametrize(("n", "tolerance"), [(10, 1e-9), (60, 0.02)])
@pytest.mark.parametrize("seed", range(3))
def test_p_values_agree_with_scipy(n, tolerance, seed):
    first, second = np.random.default_rng(seed).poisson([[1.0], [1.3]], (2, n)).astype(float)
    expected = [scipys_p_value(first, second, np.mean, side) for side in ("greater", "less")]
    assert np.ravel(p_values_of_sums((second - first)[:, None])) == pytest.approx(
        expected, abs=tolerance
    )

    def gap_of_medians(swapped):
        return np.median(np.where(swapped, first, second)) - np.median(
            np.where(swapped, second, first)
        )

    expected = [scipys_p_value(first, second, np.median, side) for side in ("greater", "less")]
    assert p_values_of_a_gap(gap_of_medians, n) == pytest.approx(expected, abs=2 * tolerance)


@pytest.mark.parametrize(("losses", "wins"), [(30, 0), (40, 5), (150, 60)])
def test_a_p_value_too_small_for_the_trials_is_a_close_upper_bound(losses, wins):
    (p,), _ = p_values_of_sums(np.r_[np.ones(losses), -np.ones(wins)][:, None])
    exact = stats.binomtest(losses, losses + wins, alternative="greater").pvalue
    assert 0.999 * exact <= p <= 20 * exact


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_a_system_that_loses_ten_items_of_ten_is_not_tied(clip, make_run):
    random = np.random.default_rng(0)
    runs = [
        make_run(name, [clip(at, similarity=random.normal(mean, 0.01)) for at in range(10)])
        for name, mean in {"a": 0.85, "b": 0.9, "c": 0.9, "d": 0.9}.items()
    ]
    comparisons = [voxgauge.compare(*order) for order in list(permutations(runs))[::5]]
    assert len({comparison.verdict for comparison in comparisons}) == 1
    assert len({comparison.leaderboard.rows[0].name for comparison in comparisons}) == 1
    assert "a is clearly behind on similarity" in comparisons[0].verdict
    assert comparisons[0].leaderboard.rows[-1].name == "a"


def test_a_defect_in_every_clip_is_not_tied_with_one_in_ten(clip, make_run):
    runs = [
        make_run(name, [clip(at, pause=4.0 if at < n else 0.0) for at in range(10)])
        for name, n in {"every": 10, "one": 1, "another": 1, "third": 1}.items()
    ]
    last = voxgauge.compare(*runs).leaderboard.rows[-1]
    assert (last.name, "defects" in last.tied_with_best) == ("every", False)


def test_copies_of_the_items_change_neither_tests_nor_intervals(clip, make_run):
    scores = np.random.default_rng(0).normal([[4.0], [3.95]], 0.3, (2, 30))

    def difference(times):
        runs = (
            make_run(
                name, [clip(at % 30, id=f"{at:03}", mos=mos[at % 30]) for at in range(30 * times)]
            )
            for name, mos in zip("ab", scores, strict=True)
        )
        return voxgauge.compare(*runs, metrics="mos").differences[0]

    once, often = difference(1), difference(20)
    assert often.p_value == once.p_value > 0.05
    assert often.interval == pytest.approx(once.interval)


def test_a_loss_in_one_language_is_named_with_its_metric_and_a_slight_one_is_not(clip, make_run):
    def system(name, german_errors, german_pause):
        clips = []
        for at in range(120):
            lang, text = ["en", "de", "fr"][at % 3], f"wort {'eins zwei drei ' * 3}{'ab' * at}"
            errors = german_errors if lang == "de" else 1
            heard = " ".join(["x"] * errors + text.split()[errors:]) if at % 2 else text
            pause = german_pause if lang == "de" else 0.5
            clips.append(clip(at, lang=lang, text=text, heard=heard, pause=pause))
        return make_run(name, clips, protocol="zerobench")

    comparison = voxgauge.compare(system("A", 1, 0.516), system("B", 2, 0.5), system("C", 1, 0.5))
    assert {(r.system, r.group) for r in comparison.regressions} == {("B", "language de")}
    assert "in language de on WER" in comparison.verdict
    assert "silence" not in comparison.verdict


def test_the_json_file_names_the_test_that_was_done(clip, make_run, tmp_path):
    random = np.random.default_rng(1)
    runs = [
        make_run(name, [clip(at, mos=random.normal(mean, 0.2)) for at in range(12)])
        for name, mean in {"a": 4.3, "b": 4.0, "c": 4.1, "d": 4.2}.items()
    ]
    voxgauge.compare(*runs, baseline="a", metrics="mos", out_dir=tmp_path)
    document = json.loads((tmp_path / "comparison.json").read_text("utf-8"))
    assert document["correction"] == "holm"
    raw, corrected = (
        [d[key] for d in document["differences"]] for key in ("p_value", "p_corrected")
    )
    assert corrected == pytest.approx(holm(raw))
    mos = [np.array([score.mos for score in run.items]) for run in runs]
    assert raw == pytest.approx([scipys_p_value(mos[0], m, np.mean, "two-sided") for m in mos[1:]])


def test_four_items_show_no_negative_rate(clip, make_run, cli, tmp_path):
    from voxgauge.report.run_folder import write_run

    for name in ("a_rather_long_name", "b"):
        clips = [clip(at, heard="we walked" if at == len(name) % 4 else None) for at in range(4)]
        write_run(make_run(name, clips), tmp_path / name)
    shown = cli(
        "compare", tmp_path / "a_rather_long_name", tmp_path / "b", "--out-dir", tmp_path
    ).out
    assert "too few texts" in shown
    assert "±" not in shown


def test_only_the_subsets_that_fail_are_named(clip, make_run):
    def heard(at):
        return (lambda text: text.replace("before dark", "by bark")) if at < 3 else None

    run = make_run("a", [clip(at, subset=f"s{at // 3}", heard=heard(at)) for at in range(66)])
    assert where_it_breaks(run) == "Breaks on 1 of 22 subsets: s0 (WER 20.00%)."


@pytest.mark.parametrize("lacking", ["similarity", "wer"])
def test_a_gate_checks_all_that_its_baseline_has(clip, make_run, lacking):
    clips = [clip(at) for at in range(12)]
    measured = [name for name in ("wer", "similarity", "mos", "silence") if name != lacking]
    baseline, run = make_run("old", clips), make_run("new", clips, measured=measured)
    result = Gate(baseline=baseline).check(run)
    assert not result.passed
    assert any(f"old has {lacking}".lower() in line.lower() for line in result.lines)
    assert Gate(baseline=baseline, metrics=["mos"]).check(run).passed
    assert Gate(baseline=run).check(replace(baseline)).passed
    with pytest.raises(voxgauge.InputError, match=f"--metrics {lacking}"):
        Gate(baseline=baseline, metrics=[lacking]).check(run)
