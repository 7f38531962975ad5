"""The statistics of ratings, against plain calculations and in simulation."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from voxgauge.ratings.model import NO_SYSTEM, Estimate, Fit, Observations
from voxgauge.ratings.planning import StudySize, more_to_find
from voxgauge.ratings.reliability import reliability, spearman

PERF = runpy.run_path(str(Path(__file__).parents[2] / "perf" / "ratings.py"))


@pytest.mark.parametrize("design", ["scattered", "pairs"])
def test_the_variance_equals_that_of_fitting_again_without_each_cluster(design):
    random = np.random.default_rng(1)
    ratings = PERF["rate"](PERF[design](9, 7, 12)(random), random, taste=0.5)
    matrix = np.eye(4)[ratings.systems, :3] - np.eye(4)[ratings.rivals, :3]
    weights = np.array([-1, 0, 1])

    def scores(rows):
        return np.linalg.lstsq(matrix[rows], ratings.values[rows], rcond=None)[0]

    def jackknife(labels):
        moves = [weights @ (scores(labels != one) - whole) for one in set(labels)]
        return np.sum(np.square(moves)) * (len(moves) - 1) / len(moves)

    whole = scores(slice(None))
    shares = weights @ np.linalg.pinv(matrix) * (ratings.values - matrix @ whole)
    of_both = (np.bincount(ratings.listeners * 7 + ratings.texts, shares) ** 2).sum()
    difference = Fit(ratings, 3, 0 if design == "pairs" else None).difference(0, 2)
    assert difference.value == pytest.approx(weights @ whole)
    expected = jackknife(ratings.listeners) + jackknife(ratings.texts) - of_both
    assert difference.variance == pytest.approx(expected)


def test_intervals_cover_the_truth_with_listeners_of_uneven_strictness():
    random, covered = np.random.default_rng(0), []
    rows = PERF["blocks"](16, 20, 10)(random)
    for _ in range(600):
        listeners, texts, systems, rivals = rows.T
        values = random.normal(0, 0.6, 16)[listeners] + random.normal(0, 0.3, 20)[texts]
        values += random.normal(0, 0.2, (20, 3))[texts, systems] + random.normal(0, 0.6, len(rows))
        fit = Fit(Observations(values, listeners, texts, systems, rivals), 3)
        intervals = fit.score(0).interval(), fit.difference(1, 2).interval()
        covered.append([low <= 0 <= high for low, high in intervals])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.02)


def test_many_ratings_do_not_make_up_for_few_listeners_or_texts():
    random = np.random.default_rng(0)
    few, many, systems = np.indices((4, 200, 2)).reshape(3, -1)
    # The second system is ahead on average, but not for each of the four.
    values = np.array([1.0, 0.6, -0.3, 0.1])[few] * systems + random.normal(0, 0.3, len(few))
    alone = np.full(len(few), NO_SYSTEM)
    expected = stats.ttest_1samp([1.0, 0.6, -0.3, 0.1], 0).pvalue
    for listeners, texts in ((few, many), (many, few)):
        difference = Fit(Observations(values, listeners, texts, systems, alone), 2).difference(0, 1)
        assert 2 * difference.p_positive == pytest.approx(expected, abs=0.04)
    assert Fit(Observations(values, 0 * few, many, systems, alone), 2).score(0).interval() is None


def test_pairs_give_no_score_to_systems_that_were_not_compared_with_the_others():
    systems, rivals = np.array([[1, 1, 3], [0, 0, 2]])
    fit = Fit(Observations(np.array([1.0, 2, 3]), *np.zeros((2, 3), int), systems, rivals), 4, 0)
    assert [fit.score(s) and fit.score(s).value for s in range(4)] == [0, 1.5, None, None]


def test_alpha_is_that_of_krippendorffs_worked_example():
    """The data and the interval alpha are from "Computing Krippendorff's Alpha-Reliability"."""
    table = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    cells = [
        (int(v), who, u) for who, row in enumerate(table) for u, v in enumerate(row) if v != "."
    ]
    values, listeners, units = np.transpose(cells)
    assert reliability(values * 1.0, listeners, units).alpha == pytest.approx(0.849, abs=5e-4)


def test_a_contrary_listener_is_counted():
    listeners, units = np.indices((5, 10)).reshape(2, -1)
    result = reliability(np.where(listeners == 0, -units, units) * 1.0, listeners, units)
    assert result[1:] == (1, 5, 1)


def test_spearman_equals_scipys():
    one, other = np.random.default_rng(0).integers(5, size=(2, 40))
    assert spearman([*one, np.nan], [*other, 1]) == pytest.approx(stats.spearmanr(one, other)[0])
    assert spearman([1, 2, 3], [1, 1, 1]) is None


def test_more_ratings_follow_the_usual_power_calculation():
    size = StudySize(ratings=400, listeners=20, texts=10)
    # A paired t-test needs 199 listeners to find a fifth of a standard deviation.
    # The plan is for the variance's upper 80% limit.
    more = more_to_find(0.2, Estimate(0.2, 1 / 20, 19, 0.0), size, 0.05)
    assert more.listeners + 20 == pytest.approx(199 * 19 / stats.chi2.ppf(0.2, 19), abs=3)
    assert (more.ratings, more.texts) == (20 * more.listeners, 0)
    assert more_to_find(0.2, Estimate(0.2, 1 / 20, 19, 0.01), size, 0.05).texts > 80
    assert more_to_find(0.2, Estimate(0.01, 0.001, 19, 0.0), size, 0.05) == (0, 0, 0)
