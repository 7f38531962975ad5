"""A pass or a fail for CI: thresholds, and "not significantly worse than this run"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from voxgauge.comparison.building import compare_runs
from voxgauge.comparison.systems import Comparison, few_texts_note
from voxgauge.errors import InputError
from voxgauge.gate.requirements import (
    Requirement,
    check_requirement,
    parse_requirement,
    required_column,
)
from voxgauge.records.agreement import agree
from voxgauge.records.choices import find_column
from voxgauge.records.setup import Setup
from voxgauge.stats.contest import Outcomes
from voxgauge.stats.figures import failed, failure_count
from voxgauge.stats.intervals import ALPHA
from voxgauge.stats.randomisation import holm
from voxgauge.stats.results import Results
from voxgauge.stats.severe import SevereRule
from voxgauge.wording import counted, in_words

# The tests on the whole set and those in groups each get half of the chance of a false failure.
_LEVEL = ALPHA / 2
_BASELINE, _CANDIDATE = 0, 1

Check = tuple[bool, str]  # whether it passed, and a line that says why


@dataclass(frozen=True, slots=True)
class GateResult:
    """Whether a run passed, and a line for each check and each note."""

    passed: bool
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Gate:
    """The checks that a run must pass: conditions on its figures, and tests against a baseline."""

    requirements: tuple[Requirement, ...] = ()
    baseline: Results | None = None
    metrics: Sequence[str] = ()  # to test against the baseline; by default, all that it has
    allows_fewer_metrics: bool = False  # the user chose which metrics to measure
    severe_rule: SevereRule = field(default_factory=SevereRule)

    @classmethod
    def of(cls, require: Sequence[str] = (), baseline: Results | None = None, **more: Any) -> Self:
        """Make a gate from conditions as the user wrote them, such as `wer<5%`."""
        return cls(tuple(map(parse_requirement, require)), baseline, **more)

    def check_ahead(self, folder: Path | None, setup: Setup) -> None:
        """Raise an error if this gate could never check a run with this setup.

        It is called before scoring, so that no work is wasted. `folder` is where the run will go.
        """
        for requirement in self.requirements:
            required_column(requirement, setup)
        if self.baseline is None:
            return
        kept = self.baseline.folder
        if folder and kept and folder.resolve() == kept.resolve():
            raise InputError(f"This run would replace its baseline, {kept}. Give an --out-dir.")
        # The models must be the same. Otherwise, another recogniser would take WER out of the gate.
        setups = {"the baseline": self.baseline.setup, "this run": setup}
        agreement = agree(setups, strict=not self.metrics)
        for metric in (m for m in setup.metrics if m.name in agreement.at_other_concurrency):
            for name in self.metrics:
                if name.lower() == metric.name or find_column(name, metric.columns):
                    raise InputError(
                        f"--metrics {name}: the runs were {agreement.others[metric.name]}. "
                        "Make the clips at the same concurrency, or leave this metric out."
                    )

    def check(self, run: Results) -> GateResult:
        """Run every check on a finished run."""
        self.check_ahead(None, run.setup)
        checks = [check_requirement(run, requirement) for requirement in self.requirements]
        notes = [failure_count(failed(run.items)), *run.labels]
        if self.baseline is not None:
            comparison = compare_runs(
                [self.baseline, run],
                metrics=self.metrics,
                common=bool(self.baseline.setup.missing or run.setup.missing),
                severe_rule=self.severe_rule,
            )
            if not (self.metrics or self.allows_fewer_metrics):
                checks += _check_nothing_is_lacking(comparison)
            checks += [*_check_clips(comparison), *_check_columns(comparison)]
            notes += [f"not compared: {line}" for line in comparison.agreement.left_out()]
            if few := few_texts_note(comparison.n_texts):
                notes.append(f"{few} Add thresholds with --require.")
        lines = [f"{'PASS' if passed else 'FAIL'}  {line}" for passed, line in checks]
        lines += [f"Note: {note}" for note in notes if note and checks]
        return GateResult(all(passed for passed, _ in checks), tuple(lines))


def _check_nothing_is_lacking(comparison: Comparison) -> Iterator[Check]:
    """Yield a failure for each metric that the baseline has and the candidate lacks."""
    baseline, compared = comparison.compared[_BASELINE], {c.name for c in comparison.metrics}
    lacking = [
        column.title
        for metric in baseline.setup.metrics
        if metric.name not in comparison.agreement.at_other_concurrency
        for column in metric.columns
        if column.decides
        and column.name not in compared
        and baseline.value(column.name) is not None
    ]
    if flags := sorted(baseline.checked_flags - comparison.agreement.flags):
        lacking.append(f"the check for {in_words(flags)}")
    for title in lacking:
        advice = "Score this run with the same metrics and inputs, or choose some with --metrics"
        yield False, f"{comparison.names[_BASELINE]} has {title}, and this run does not. {advice}"


def _check_clips(comparison: Comparison) -> Iterator[Check]:
    """Check the numbers of missing, failed and severely damaged clips."""
    (baseline, run), name = comparison.compared, comparison.names[_BASELINE]
    # Otherwise, a run could pass by leaving out its worst clips.
    if lacking := {s.item.id for s in baseline.items} - {s.item.id for s in run.items}:
        yield False, f"This run has no clip for {counted(len(lacking), 'item')} of {name}"
    before, now = (int(failed(r.items).sum()) + len(r.setup.missing) for r in (baseline, run))
    of_before, of_now = (len(r.items) + len(r.setup.missing) for r in (baseline, run))
    if before or now:
        is_more = now * of_before > before * of_now  # as shares, since one may have more takes
        counts = f"{now} of {of_now} against {before} of {of_before}"
        more = "More" if is_more else "No more"
        yield not is_more, f"{more} clips fail or are missing than in {name} ({counts})"
    (old, new), rule = comparison.severe.values(), comparison.severe_rule
    if old or new:
        counts = f"{new:g} against {old:g} in {name}; {2 * old + rule.excess:g} would fail"
        yield not rule.is_too_many(new, old), f"Severely damaged clips: {counts}"


def _check_columns(comparison: Comparison) -> Iterator[Check]:
    """Test each column on the whole set, and in each group. Holm's method corrects both."""
    name, outcomes = comparison.names[_BASELINE], comparison.outcomes
    tested = [col for col, column in enumerate(comparison.metrics) if column.decides]
    for col, p in zip(tested, holm(outcomes.p_worse[_BASELINE, _CANDIDATE, tested]), strict=True):
        title, figures = comparison.metrics[col].title, _figures(outcomes, col)
        is_worse = outcomes.matters(_BASELINE, _CANDIDATE, col)
        smallest_p = 0.5 ** outcomes.n_texts[_BASELINE, _CANDIDATE, col] * len(tested)
        if is_worse and p < _LEVEL:
            yield False, f"{title} is significantly worse than in {name} ({figures}, p = {p:.2g})"
        elif is_worse and smallest_p >= _LEVEL:
            yield False, f"{title} is worse than in {name} ({figures}), on too few texts to test"
        elif outcomes.beats(_CANDIDATE, _BASELINE, col):
            yield True, f"{title} is better than in {name} ({figures})"
        else:
            difference = comparison.differences[col]
            if gap := difference.detectable_gap:
                figures += f", smallest detectable gap {difference.metric.format(gap)}"
            yield True, f"{title} is not significantly worse than in {name} ({figures})"
    tests = [(group, col) for group in comparison.groups for col in tested]
    p_values = np.array(
        [group.outcomes.p_worse[_BASELINE, _CANDIDATE, col] for group, col in tests]
    )
    for (group, col), p in zip(tests, holm(p_values), strict=True):
        if p < _LEVEL and group.outcomes.matters(_BASELINE, _CANDIDATE, col):
            loss = f"{comparison.metrics[col].title} is significantly worse than in {name}"
            yield False, f"{loss} for {group.title} ({_figures(group.outcomes, col)}, p = {p:.2g})"


def _figures(outcomes: Outcomes, col: int) -> str:
    """Return the candidate's figure and the baseline's, as in "5.0% against 3.0%"."""
    column = outcomes.columns[col]
    old, new = outcomes.badness[:, col]
    figures = f"{column.format(new * column.sign)} against {column.format(old * column.sign)}"
    if new <= old and column.counted and outcomes.matters(_BASELINE, _CANDIDATE, col):
        figures += ", but worse when no clip counts as more than 100%"
    return figures
