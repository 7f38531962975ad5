"""A comparison in which the listeners' ratings come first and decide."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from voxgauge.comparison.building import compare_runs
from voxgauge.comparison.leaderboard import HUMAN_ROW, Cell, Row
from voxgauge.comparison.systems import Comparison
from voxgauge.comparison.verdicts import who_is_behind
from voxgauge.errors import InputError
from voxgauge.ratings.contest import LISTENERS_AT, RatedContest
from voxgauge.ratings.model import MIN_LISTENERS, NO_SYSTEM, Fit, Observations
from voxgauge.ratings.places import RunClips
from voxgauge.ratings.planning import StudySize, Tie, more_to_find
from voxgauge.ratings.reading import RatingsSource, listed, read_ratings
from voxgauge.ratings.reliability import MetricAgreement, Reliability, reliability, spearman
from voxgauge.ratings.types import Place, Ratings
from voxgauge.records.choices import LISTENERS
from voxgauge.records.scores import ItemScore
from voxgauge.stats.contest import Sample
from voxgauge.stats.figures import Series
from voxgauge.stats.intervals import ALPHA, MIN_TEXTS, Floats, Interval, Labels
from voxgauge.stats.results import Results
from voxgauge.stats.severe import SevereRule
from voxgauge.wording import counted, in_words, mid_sentence

_SMALLEST_GAP_TO_PLAN_FOR = 0.025  # of the scale, which is 0.1 in MOS
_NOWHERE = Place(NO_SYSTEM, 0, 0)


class Preference(NamedTuple):
    """How many ratings of one pair of systems favoured each."""

    first: str
    second: str
    for_first: int
    for_neither: int
    for_second: int


@dataclass(frozen=True, repr=False)
class RatedComparison(Comparison):
    """A comparison whose first column is the listeners' score, with the statistics of the test."""

    contest: RatedContest
    ratings: Ratings

    @cached_property
    def size(self) -> StudySize:
        """The numbers of ratings, listeners and texts that count."""
        used = self.contest.ratings
        return StudySize(len(used.values), len(set(used.listeners)), len(set(used.texts)))

    @cached_property
    def reliability(self) -> Reliability:
        """How well the listeners agree with each other."""
        values, listeners, units, _ = self._units
        return reliability(values, listeners, units)

    @cached_property
    def alpha_by_system(self) -> float | None:
        """Krippendorff's alpha on each listener's mean for each system, whatever the clips."""
        values, listeners, units, places = self._units
        systems, numbers = np.unique(places[:, :, 0], axis=0, return_inverse=True)
        if len(systems) < 2:
            return None
        return reliability(values, listeners, numbers.ravel()[units]).alpha

    @cached_property
    def metric_agreement(self) -> list[MetricAgreement]:
        """How well each automatic metric agrees with the listeners."""
        values, _, units, places = self._units
        means = np.bincount(units, values) / np.bincount(units)
        # Lower is better in `badness`, for the listeners and for every metric.
        badness = self.outcomes.badness
        # These are the pairs in which listeners clearly preferred the first system.
        clear = [
            (a, b) if badness[a, LISTENERS_AT] < badness[b, LISTENERS_AT] else (b, a)
            for a, b in combinations(range(len(self.names)), 2)
            if self.outcomes.beats(a, b, LISTENERS_AT) or self.outcomes.beats(b, a, LISTENERS_AT)
        ]
        agreements = []
        for at, column in enumerate(self.metrics):
            if at == LISTENERS_AT:
                continue
            scores = self._clip_values(at, places[:, 0])
            if self.ratings.is_paired:
                scores -= self._clip_values(at, places[:, 1])
            agreements.append(
                MetricAgreement(
                    column,
                    spearman(means, -column.sign * scores) if column.per_clip else None,
                    spearman(badness[:, LISTENERS_AT], badness[:, at]),
                    len(clear),
                    sum(bool(badness[a, at] < badness[b, at]) for a, b in clear),
                )
            )
        return agreements

    @cached_property
    def ties(self) -> list[Tie]:
        """For each system that is tied with the leader, how many more ratings would decide."""
        leader, *others = self._rated_rows
        low, high = self.ratings.column.bounds
        scale = high - low if np.isfinite(high - low) else np.ptp(self.contest.ratings.values)
        ties = []
        for row in (row for row in others if row.cells[LISTENERS].tied_with_best):
            pair = self.names.index(row.name), self.names.index(leader.name)
            lead = self.contest.rated_difference(*pair, self._all_items)
            if lead and lead.is_testable and scale:
                gap = max(lead.value, _SMALLEST_GAP_TO_PLAN_FOR * float(scale))
                more = more_to_find(gap, lead, self.size, ALPHA / len(others))
                ties.append(Tie(leader.name, row.name, gap, more))
        return ties

    @cached_property
    def preferences(self) -> list[Preference]:
        """For ratings of pairs: the votes in each pair of systems, in the leaderboard's order."""
        if not self.ratings.is_paired:
            return []
        used, names = self.contest.ratings, [*self.names, HUMAN_ROW]
        order = [*(self.names.index(row.name) for row in self.leaderboard.rows), len(self.names)]
        preferences = []
        for a, b in combinations(order, 2):
            for_a = np.where(used.systems == a, used.values, -used.values)
            votes = for_a[used.involving(a) & used.involving(b)]
            if len(votes):
                counts = (int(share.sum()) for share in (votes > 0, votes == 0, votes < 0))
                preferences.append(Preference(names[a], names[b], *counts))
        return preferences

    @cached_property
    def against_human(self) -> tuple[float, Interval | None] | None:
        """The leader's score minus that of the human recordings, if they were rated."""
        leader = self.names.index(self.leaderboard.rows[0].name)
        difference = self.contest.rated_difference(len(self.names), leader, self._all_items)
        return (difference.value, difference.interval()) if difference else None

    @cached_property
    def _units(self) -> tuple[Floats, Labels, Labels, Labels]:
        """The value, the listener and the unit of each rating, and then the clips of each unit.

        A unit is what was rated: one clip, or a pair. The last array has two `Place`s for each
        unit. The second is that of the other clip of a pair, or else `_NOWHERE`.
        """
        used, matched = self.contest.ratings, self.ratings.matched
        values, listeners = used.values, used.listeners
        places = np.array([(rating.place, rating.rival or _NOWHERE) for rating in matched])
        if self.ratings.is_paired:
            # Each pair is entered in both orders, so that no figure depends on which comes first.
            values, listeners = np.concatenate([values, -values]), np.tile(listeners, 2)
            places = np.concatenate([places, places[:, ::-1]])
        distinct, units = np.unique(places, axis=0, return_inverse=True)
        return values, listeners, units.ravel(), distinct

    @property
    def _rated_rows(self) -> list[Row]:
        """The rows of the leaderboard that have a score from the listeners, in its order."""
        return [row for row in self.leaderboard.rows if row.cells[LISTENERS].value is not None]

    def _clip_values(self, at: int, places: Labels) -> Floats:
        """Return a column's value for each of these clips. The human recordings have none."""
        values = np.full(len(places), np.nan)
        for system, sample in enumerate(self.contest.samples):
            is_own = places[:, 0] == system
            values[is_own] = sample.series[at].values[places[is_own, 2]]
        return values

    def _lead(self) -> str:
        """Return the first sentence of the verdict, which says who leads with the listeners."""
        rated = self._rated_rows
        column, leader = self.ratings.column, rated[0]
        title, cell = mid_sentence(column.title), leader.cells[LISTENERS]
        if len(rated) == 1:
            return f"The {title} of {leader.name} is {column.format(cell.value)}"
        first, *others = (self.names.index(row.name) for row in rated)
        if any(self.outcomes.can_test(first, other, LISTENERS_AT) for other in others):
            return super()._lead()
        too_few = "The ratings are too few to tell the systems apart"
        if cell.value == rated[1].cells[LISTENERS].value:
            return too_few
        return f"{too_few}, but so far {leader.name} has the highest {title}"

    def _behind(self) -> Iterator[str]:
        """Yield who is behind with the listeners, and then who else is behind on a metric."""
        board = self.leaderboard
        yield from who_is_behind(board._replace(metrics=(self.ratings.column,)))
        best = tuple(row for row in board.rows if row.cells[LISTENERS].tied_with_best)
        yield from who_is_behind(board._replace(metrics=self.automatic_metrics, rows=best))

    def _human_row(self, items: Labels) -> Row | None:
        """Return the leaderboard's row for the human recordings, with their rating if any."""
        row, figure = super()._human_row(items), self.contest.rated_figure(len(self.names), items)
        if figure.value is None:
            return row
        row = row or Row(HUMAN_ROW, {}, figure.n)
        return row._replace(cells={LISTENERS: Cell(figure.value, figure.interval)} | row.cells)

    def _notes(self) -> Iterator[str]:
        """Yield the notes on ratings that are left out or too few, and then the usual notes."""
        if unmatched := self.ratings.unmatched:
            count = counted(sum(clip.n_ratings for clip in unmatched), "rating")
            yield f"Left out, for matching no clip of these runs: {count} of {listed(unmatched)}."
        cells = {row.name: row.cells[LISTENERS] for row in self.leaderboard.rows}
        if unrated := [name for name, cell in cells.items() if cell.value is None]:
            yield f"The ratings give no score to {in_words(unrated)}."
        if few := [n for n, cell in cells.items() if n not in unrated and not cell.interval]:
            yield (
                f"The ratings of {in_words(few)} have no interval or test, as that takes "
                f"{MIN_LISTENERS} listeners and {MIN_TEXTS} different texts."
            )
        yield from self.ratings.notes
        yield from super()._notes()


def compare_with_ratings(
    runs: Sequence[Results],
    source: RatingsSource,
    *,
    columns: Mapping[str, str] | None = None,
    baseline: Results | None = None,
    primary: str | None = None,
    metrics: Sequence[str] = (),
    common: bool = False,
    severe_rule: SevereRule = SevereRule(),  # noqa: B008 (it is frozen)
) -> RatedComparison:
    """Compare runs as `compare_runs` does, and add the ratings. One run is enough."""
    if primary and primary.strip().lower() != LISTENERS:
        raise InputError(f"With --ratings the listeners decide, so leave out --primary {primary}.")
    automatic = [name for name in metrics if name.lower() != LISTENERS]
    usual = compare_runs(
        runs,
        baseline=baseline,
        metrics=automatic,
        common=common,
        severe_rule=severe_rule,
        allows_one=True,
    )
    ratings = read_ratings(source, columns, RunClips(usual))
    observations, rated_items = _observations(ratings, usual)
    if (observations.systems == len(usual.names)).all() and not ratings.is_paired:
        raise InputError("The ratings are all of the human recordings, and none of a run's clip.")
    zero = _zero(observations, usual) if ratings.is_paired else None
    column = ratings.column
    if zero is not None:
        name = usual.names[zero] if zero < len(usual.names) else "the human recordings"
        about = f"Each system against {name}, from -3 (much worse) to 3 (much better)."
        column = replace(column, about=about)

    scores = _with_mean_ratings(usual.paired.scores, ratings)
    # With `--metrics listeners` alone, no automatic metric is shown.
    n_kept = 0 if metrics and not automatic else len(usual.metrics)
    samples = [
        Sample([Series.of(column, own), *sample.series[:n_kept]], sample.items, sample.failed)
        for own, sample in zip(scores, usual.contest.samples, strict=True)
    ]
    shown, clusters = (column, *usual.metrics[:n_kept]), usual.contest.clusters
    parts: dict[str, Any] = {part.name: getattr(usual, part.name) for part in fields(usual)} | {
        "primary": column,
        "paired": usual.paired._replace(scores=scores),
        "contest": RatedContest(shown, samples, clusters, observations, rated_items, zero),
    }
    return RatedComparison(**parts, ratings=replace(ratings, column=column))


def _observations(ratings: Ratings, comparison: Comparison) -> tuple[Observations, Labels]:
    """Return the ratings as arrays, and the item of each."""
    matched, numbers = ratings.matched, dict[str, int]()
    items = np.array([rating.place.item for rating in matched])
    return Observations(
        np.array([rating.value for rating in matched]),
        np.array([numbers.setdefault(rating.listener, len(numbers)) for rating in matched]),
        comparison.contest.clusters.texts[items],
        np.array([rating.place.system for rating in matched]),
        np.array([(rating.rival or _NOWHERE).system for rating in matched]),
    ), items


def _zero(ratings: Observations, comparison: Comparison) -> int:
    """Return the system whose score is 0 in a test of pairs, which gives only differences.

    It is the baseline if that was rated, or else the human recordings, or else the best system.
    """
    human = len(comparison.names)
    preferred = (0, human) if comparison.baseline else (human,)  # A baseline is the first run.
    for system in preferred:
        if ratings.involving(system).any():
            return system
    by_name = sorted(range(human), key=comparison.names.__getitem__)
    most_rated = max(by_name, key=lambda system: int(ratings.involving(system).sum()))
    fit = Fit(ratings, human, most_rated)
    scores = {system: score.value for system in by_name if (score := fit.score(system))}
    return max(scores, key=scores.__getitem__)


def _with_mean_ratings(
    scores: Sequence[Sequence[ItemScore]], ratings: Ratings
) -> list[list[ItemScore]]:
    """Return the scores with each rated clip's mean rating added, for the page's list of items."""
    values: dict[Place, list[float]] = defaultdict(list)
    for rating in ratings.matched:
        values[rating.place].append(rating.value)
        if rating.rival:
            values[rating.rival].append(-rating.value)
    rated = [list(own) for own in scores]
    for (system, _, clip), own_values in values.items():
        if system < len(rated):
            score = rated[system][clip]
            rated[system][clip] = replace(
                score, values=score.values | {LISTENERS: fmean(own_values)}
            )
    return rated
