"""Which of several runs is best, and whether it really is, judged on the same items."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from voxgauge.comparison.leaderboard import HUMAN_ROW, Board, Cell, Row, cell_of, ranked
from voxgauge.comparison.verdicts import overall_verdict, pair_verdict, who_is_behind, who_leads
from voxgauge.records.agreement import Agreement
from voxgauge.records.choices import LISTENERS
from voxgauge.records.names import numbered_names, steps_of
from voxgauge.records.pairing import Paired
from voxgauge.records.scores import ItemScore
from voxgauge.records.setup import DEFECTIVE, WER, Column
from voxgauge.stats.contest import Contest, Outcomes
from voxgauge.stats.differences import Difference, GroupDifference
from voxgauge.stats.figures import Series, figures
from voxgauge.stats.groups import Group, Regression, find_regressions, peers_of, tested_groups
from voxgauge.stats.human import beats_the_human, human_warnings
from voxgauge.stats.intervals import ALPHA, MIN_TEXTS, POWER, Clusters, Labels, Mask
from voxgauge.stats.results import Results
from voxgauge.stats.severe import SevereRule
from voxgauge.stats.summary import NO_GROUP, group_of
from voxgauge.stats.takes import Takes, takes_of
from voxgauge.wording import counted, in_words

_FEW_TEXTS = 30


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of comparing runs: the leaderboard, the differences and the verdict.

    Each part is computed when it is first used. In private methods, `a` and `b` are the numbers
    of two runs, `col` is the number of a column, and `items` are the numbers of items.
    """

    compared: tuple[Results, ...]  # the runs, perhaps with only what a comparison shows
    names: tuple[str, ...]  # one for each run, all different
    baseline: str | None  # then the first run
    primary: Column | None
    agreement: Agreement
    paired: Paired
    contest: Contest
    severe_rule: SevereRule

    @cached_property
    def runs(self) -> tuple[Results, ...]:
        """The compared runs, with everything that they stored."""
        return tuple(run.whole() for run in self.compared)

    @property
    def metrics(self) -> tuple[Column, ...]:
        """The columns on which the runs are compared."""
        return self.contest.columns

    @property
    def automatic_metrics(self) -> tuple[Column, ...]:
        """The compared columns without the listeners' ratings."""
        return tuple(column for column in self.metrics if column.name != LISTENERS)

    @property
    def signature(self) -> str:
        """The signature of what was compared."""
        return replace(self.compared[0].setup, metrics=self.agreement.metrics).signature

    @property
    def n_items(self) -> int:
        return len(self.paired.items)

    @property
    def n_texts(self) -> int:
        return int(self.contest.clusters.texts.max()) + 1

    @cached_property
    def items(self) -> tuple[tuple[ItemScore, ...], ...]:
        """Each item's score in each run, with a row for each take."""
        runs = [
            [scores[row] for row in rows.tolist()]
            for scores, rows in zip(self.paired.scores, self.paired.places(), strict=True)
        ]
        return tuple(zip(*runs, strict=True))

    @cached_property
    def failed(self) -> dict[str, Mask]:
        """Which of each run's clips could not be scored."""
        samples = self.contest.samples
        return {name: sample.failed for name, sample in zip(self.names, samples, strict=True)}

    @cached_property
    def severe(self) -> dict[str, float]:
        """Each run's number of severely damaged clips."""
        compared = {column.name for column in self.metrics}
        flags = self.agreement.flags if DEFECTIVE.name in compared else ()
        return {
            name: self.severe_rule.count(scores, by_wer=WER in compared, flags=flags)
            for name, scores in self._scores.items()
        }

    @cached_property
    def too_damaged(self) -> dict[str, float]:
        """The runs that have too many severely damaged clips, with their number of such clips.

        Each run is judged against the run that has the fewest.
        """
        fewest, rule = min(self.severe.values()), self.severe_rule
        return {name: n for name, n in self.severe.items() if rule.is_too_many(n, fewest)}

    @cached_property
    def outcomes(self) -> Outcomes:
        """The results of the tests on all items."""
        return self.contest.outcomes(self._all_items)

    @cached_property
    def groups(self) -> list[Group]:
        """The languages, subsets and voices that have enough texts, with their tests."""
        return tested_groups(self.paired.items, self._group_columns, self.contest)

    @cached_property
    def values(self) -> dict[str, tuple[float | None, ...]]:
        """By column name, the figure of each run. A run that no listener rated has None."""
        table = (self.outcomes.badness * [column.sign for column in self.metrics]).T.tolist()
        return {
            column.name: tuple(value if np.isfinite(value) else None for value in values)
            for column, values in zip(self.metrics, table, strict=True)
        }

    @cached_property
    def pairs(self) -> dict[tuple[str, str], list[Difference]]:
        """The differences of every run from every other, or from the baseline."""
        has_figure = np.isfinite(self.outcomes.badness)
        pairs = {}
        for a, b in combinations(range(len(self.names)), 2):
            shared_columns = np.flatnonzero(has_figure[a] & has_figure[b]).tolist()
            if shared_columns and (a == 0 or not self.baseline):
                differences = [self._difference(a, b, col) for col in shared_columns]
                pairs[self.names[a], self.names[b]] = differences
        return pairs

    @property
    def differences(self) -> tuple[Difference, ...]:
        return tuple(difference for pair in self.pairs.values() for difference in pair)

    @cached_property
    def verdicts(self) -> tuple[str, ...]:
        """For each pair of runs: the result, the groups that go against it, and failed clips."""
        return tuple(pair_verdict(differences, self.failed) for differences in self.pairs.values())

    @cached_property
    def verdict(self) -> str:
        """Who leads, who is clearly behind and on what, and which way a tie leans."""
        partial = [n for n, run in zip(self.names, self.compared, strict=True) if run.setup.missing]
        return overall_verdict(
            self._lead(),
            self._behind(),
            self.leaderboard,
            self.regressions,
            self.too_damaged,
            partial,
        )

    def _lead(self) -> str:
        return who_leads(self.leaderboard, self.primary, self.baseline, self.too_damaged)

    def _behind(self) -> Iterator[str]:
        return who_is_behind(self.leaderboard)

    @cached_property
    def leaderboard(self) -> Board:
        """The table of all runs on all items, with the best run first."""
        board = self._board(self._all_items, self.outcomes)
        rows = ranked(board.rows, self.metrics, self.primary, self.too_damaged)
        return board._replace(rows=tuple(rows))

    @cached_property
    def by_group(self) -> dict[str, dict[str, Board]]:
        """By column, then by its value: a board whose rows are in the overall order."""
        tested = {key: group.outcomes for group in self.groups for key in group.keys}
        order = [row.name for row in self.leaderboard.rows]
        boards: dict[str, dict[str, Board]] = {}
        for column in self._group_columns:
            values = np.array([group_of(item, column) for item in self.paired.items], dtype=object)
            if len(set(values)) < 2:
                continue
            for value in sorted(set(values)):
                items = np.flatnonzero(values == value)
                board = self._board(
                    items, tested.get((column, value)) or self.contest.outcomes(items)
                )
                rows = tuple(sorted(board.rows, key=lambda row: order.index(row.name)))
                boards.setdefault(column, {})[value or NO_GROUP] = board._replace(rows=rows)
        return boards

    @cached_property
    def regressions(self) -> tuple[Regression, ...]:
        """The clear losses that show mainly in one group.

        Losses that the overall figures hide come first, and then those of the better runs.
        """
        order = [row.name for row in self.leaderboard.rows]
        losses = find_regressions(
            self.names, self.contest, self.outcomes, self.groups, self._anchor
        )
        return tuple(sorted(losses, key=lambda r: (not r.against_overall, order.index(r.system))))

    @cached_property
    def steps(self) -> dict[str, float]:
        """The training step in each run's name, if the runs are checkpoints such as `step_500`."""
        return {} if self.names == numbered_names(self.compared) else steps_of(self.names)

    @cached_property
    def takes(self) -> dict[str, Takes]:
        """How the takes differ, for the runs that have several."""
        several = [name for name, scores in self._scores.items() if len(scores) > self.n_items]
        by_name = {name: takes_of(self._scores[name], self.automatic_metrics) for name in several}
        return {name: takes for name, takes in by_name.items() if takes}

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what the reader should know before trusting the result."""
        return tuple(self._notes())

    def _notes(self) -> Iterator[str]:
        runs = dict(zip(self.names, self.compared, strict=True))
        left_out = {name: len(runs[name].items) - len(kept) for name, kept in self._scores.items()}
        if lost := [f"{counted(n, 'clip')} of {name}" for name, n in left_out.items() if n]:
            shared = f"the {counted(self.n_items, 'item')} that all runs have in common"
            yield f"Compared on {shared}, leaving out {in_words(lost)}."
        yield from (f"Not compared: {line}." for line in self.agreement.left_out())
        flags = self.agreement.flags
        if flags and (others := {f for run in runs.values() for f in run.checked_flags} - flags):
            yield f"The defect rate leaves out {in_words(sorted(others))}, which some runs lack."
        for label in dict.fromkeys(label for run in runs.values() for label in run.labels):
            labelled = [name for name, run in runs.items() if label in run.labels]
            whose = "Every run" if len(labelled) == len(runs) > 2 else in_words(labelled)
            yield f"{whose}: {label}"
        if human := self.leaderboard.human:
            yield from human_warnings(
                (row.name, column)
                for column in self.automatic_metrics
                for row in self.leaderboard.rows
                if column.name in human.cells
                and beats_the_human(
                    column, row.cells[column.name].value, human.cells[column.name].value
                )
            )
        if note := few_texts_note(self.n_texts):
            yield note
        if self.n_texts < MIN_TEXTS:
            yield f"There are no intervals, with fewer than {MIN_TEXTS} different texts."

    @property
    def _scores(self) -> dict[str, list[ItemScore]]:
        return dict(zip(self.names, self.paired.scores, strict=True))

    @property
    def _all_items(self) -> Labels:
        return np.arange(self.n_items)

    @property
    def _anchor(self) -> int | None:
        """The number of the baseline among the runs, or None if there is no baseline."""
        return 0 if self.baseline else None

    @property
    def _group_columns(self) -> list[str]:
        """The names of the items' fields by which they are grouped, such as `lang`."""
        asked = (
            c for run in self.compared for c in (*run.setup.layout.groups, *run.setup.group_by)
        )
        # A take is part of an item, and no group of items.
        return [c for c in dict.fromkeys(["lang", "subset", *asked]) if "take" not in c.split("+")]

    def _board(self, items: Labels, outcomes: Outcomes) -> Board:
        """Build the table of the runs on these items. Its rows are not yet sorted."""
        rows = []
        for system, name in enumerate(self.names):
            clips, own = self.contest.clips(system, items), self.contest.figures(system, items)
            cells = {
                column.name: cell_of(own[col], outcomes, system, col, self._anchor)
                for col, column in enumerate(self.metrics)
            }
            rows.append(Row(name, cells, len(items), int(self.failed[name][clips].sum())))
        tested = any(
            outcomes.can_test(a, b, col) for a, b, col in np.ndindex(outcomes.gaps.shape) if a < b
        )
        return Board(self.metrics, len(items), tuple(rows), self._human_row(items), tested)

    def _human_row(self, items: Labels) -> Row | None:
        """Return the figures of the human recordings, from a run that has scored them."""
        compared = {column.name for column in self.metrics}
        for system in sorted(range(len(self.names)), key=self.names.__getitem__):
            if columns := [c for c in self.compared[system].columns if c.beside in compared]:
                first_takes = np.searchsorted(self.contest.samples[system].items, items)
                scores = [self.paired.scores[system][clip] for clip in first_takes]
                clusters = Clusters(*(labels[items] for labels in self.contest.clusters))
                own = figures(clusters, [Series.of(column, scores) for column in columns])
                cells = {
                    c.beside: Cell(f.value, f.interval) for c, f in zip(columns, own, strict=True)
                }
                n = max(figure.n for figure in own)
                return Row(HUMAN_ROW, cells, n) if n else None
        return None

    def _winner(
        self, outcomes: Outcomes, a: int, b: int, col: int, times: int = 1
    ) -> tuple[str | None, float]:
        """Return the name of the clearly better run, or None, and the corrected p-value.

        `times` is the number of groups in which the same test is made.
        """
        better, worse = sorted((a, b), key=lambda s: (outcomes.badness[s, col], self.names[s]))
        anchor, other = (a, b) if self.baseline else (better, worse)
        is_clear = outcomes.beats(better, worse, col, anchor=anchor, times=times)
        p = min(outcomes.p_corrected(anchor, other, col) * times, 1.0)
        return self.names[better] if is_clear else None, p

    def _difference(self, a: int, b: int, col: int) -> Difference:
        """Compare runs `a` and `b` on one column, overall and in each group."""
        column, outcomes, items = self.metrics[col], self.outcomes, self._all_items
        groups = []
        for group in self.groups:
            if group.outcomes.p_value(a, b, col) < ALPHA:
                winner, p = self._winner(
                    group.outcomes, a, b, col, len(peers_of(group, self.groups))
                )
                old, new = (group.outcomes.badness[[a, b], col] * column.sign).tolist()
                if winner:
                    groups.append(
                        GroupDifference(group.title, len(group.items), old, new, winner, p)
                    )
        winner, p_corrected = self._winner(outcomes, a, b, col)
        is_tested, detectable = outcomes.can_test(a, b, col), 0.0
        if is_tested and column.per_clip:
            level = 1 - ALPHA / 2 / (len(self.names) - 1)
            detectable = self.contest.margin(a, b, col, items, level, POWER)
        old, new = (outcomes.badness[[a, b], col] * column.sign).tolist()
        tested_values = self.contest.by_item[2:, :, :, col]
        return Difference(
            metric=column,
            first=self.names[a],
            second=self.names[b],
            n=int(outcomes.n_texts[a, b, col]),
            first_value=old,
            second_value=new,
            difference=new - old,
            interval=self.contest.difference_interval(a, b, col, items),
            p_value=outcomes.p_value(a, b, col) if is_tested else None,
            p_corrected=p_corrected if is_tested else None,
            better=winner,
            detectable_gap=max(detectable, column.smallest_difference) if detectable else None,
            identical=old == new and np.array_equal(tested_values[..., a], tested_values[..., b]),
            groups=tuple(groups),
        )

    def __repr__(self) -> str:
        return f"<Comparison of {self.n_items} items: {self.verdict}>"


def few_texts_note(n_texts: int) -> str | None:
    """Return a warning if the texts are too few to find small gaps, or else None."""
    if n_texts >= _FEW_TEXTS:
        return None
    return f"With {counted(n_texts, 'text')}, only large gaps can be found, so a tie says little."
