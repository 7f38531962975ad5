"""Cleans a corpus, by keeping the rows of a run that meet conditions such as `wer<0.1`."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from voxgauge.benchmarks.inputs import files_of_runs
from voxgauge.errors import InputError
from voxgauge.files import replacing
from voxgauge.files.guard import check_targets
from voxgauge.gate import Gate
from voxgauge.gate.requirements import Requirement
from voxgauge.manifests.originals import Original, Originals, find_originals
from voxgauge.manifests.paths import absolute, is_file
from voxgauge.manifests.rewriting import SUFFIXES, ChosenRow, Rewriter, scored_file
from voxgauge.records.files import is_replaced
from voxgauge.records.scores import ItemInfo, ItemScore
from voxgauge.records.setup import DEFECTIVE, Column
from voxgauge.run import Run

RowCheck = Callable[[ItemScore], str]  # It returns why the row fails, or "" if the row passes.

_AS_STORED = (
    "The rows are written as the run stored them, because its manifest has changed, is gone, "
    "or has a benchmark's own layout."
)
_NO_TEXTS = "These clips have no texts. To score a table of them, pass --column text=."
# A condition may name these values of a row, which are not columns of any metric.
_EXTRA_VALUES: dict[str, tuple[Column, Callable[[ItemScore], float]]] = {
    "reward": (Column("reward", "Reward"), lambda score: score.reward),
    "duration_sec": (Column("duration", "Duration", "s"), lambda s: s.measurement.duration),
}


class _CheckedRow(NamedTuple):
    """A row of the manifest, with the reasons to reject it. A row without reasons is kept."""

    row: Original
    item: ItemInfo | None  # It is None if the row had no clip.
    reasons: dict[str, str]  # Each key is a condition that the row fails.

    def for_writing(self) -> ChosenRow:
        reasons = (f"{condition}: {why}" for condition, why in self.reasons.items())
        return ChosenRow(self.row, self.item, "; ".join(reasons))


def filter_run(run: Run, require: Sequence[str], out: Path, rejected: Path | None) -> list[str]:
    """Write the kept and the rejected rows. Return the lines to show to the user."""
    if not require:
        raise InputError("Give a condition, such as --require 'wer<0.1'.")
    checks = {r.text: _row_check(r, run) for r in Gate.of(require).requirements}
    out = absolute(out)
    rejected = absolute(rejected) if rejected else None
    targets = [out, rejected] if rejected else [out]
    _check_targets(run, targets)
    items = [score.item for score in run.items]
    is_all_parquet = all(path.suffix.lower() == ".parquet" for path in targets)
    originals = find_originals(run.setup, items, keep_binary=not is_all_parquet)
    rewriter = Rewriter(Path(run.setup.source), originals, any(item.text for item in items))
    rows, notes = _check_rows(run, originals, checks)
    kept = [row.for_writing() for row in rows if not row.reasons]
    others = [row.for_writing() for row in rows if row.reasons]
    with ExitStack() as stack:  # Neither file is replaced unless both can be.
        partial = stack.enter_context(replacing(out))
        notes += rewriter.write(partial, out, kept)
        if rejected:
            partial = stack.enter_context(replacing(rejected))
            rewriter.write(partial, rejected, others, with_reasons=True)
    causes = Counter(cause for row in rows for cause in row.reasons)
    return [
        f"Kept {len(kept):,} of {len(rows):,} rows: {out}",
        f"Rejected {len(others):,}" + (f": {rejected}" if rejected else ""),
        *(f"  {count:,}  {cause}" for cause, count in causes.most_common()),
        *(f"Note: {note}" for note in notes),
    ]


def _row_check(requirement: Requirement, run: Run) -> RowCheck:
    """Return the function that checks one row. Refuse a condition that no row was measured for."""
    name = requirement.name
    if name in _EXTRA_VALUES:
        return _value_check(requirement, *_EXTRA_VALUES[name])
    try:
        Gate((requirement,)).check_ahead(None, run.setup)
    except InputError as error:
        raise InputError(f"{error} A row also has {' and '.join(_EXTRA_VALUES)}.") from None
    column = next((c for c in run.columns if name in (c.name, c.heading)), None)
    if column:
        is_measured = any(score.values.get(column.name) is not None for score in run.items)
    else:
        is_measured = any(name not in score.unchecked for score in run.items)
    if not is_measured:
        raise InputError(
            f"The requirement {requirement.text!r} was measured on no row. "
            "Leave it out, or score the clips again with a metric that measures it."
        )
    if column:
        return _value_check(requirement, column, lambda score: score.values.get(column.name))
    return _defect_check(requirement)


def _defect_check(requirement: Requirement) -> RowCheck:
    def check(score: ItemScore) -> str:
        defects = [d for d in score.defects if requirement.name in (d.name, DEFECTIVE.name)]
        if requirement.holds(1.0 if defects else 0.0):
            return ""
        reasons = dict.fromkeys(f"{defect.name} ({defect.reason})" for defect in defects)
        return ", ".join(reasons) or "the clip has no such defect"

    return check


def _value_check(
    requirement: Requirement, column: Column, value_of: Callable[[ItemScore], float | None]
) -> RowCheck:
    def check(score: ItemScore) -> str:
        value = value_of(score)
        if value is None:
            return f"{column.title} could not be measured"
        return "" if requirement.holds(value) else f"{column.title} is {column.format(value)}"

    return check


def _check_targets(run: Run, targets: Sequence[Path]) -> None:
    for path in targets:
        if path.suffix.lower() not in SUFFIXES or path.is_dir():
            raise InputError(
                f"Cannot write {path}. Name a file that ends in {', '.join(SUFFIXES)}."
            )
    check_targets(targets, files_of_runs([run], targets), called="the data that was scored")


def _check_rows(
    run: Run, originals: Originals, checks: dict[str, RowCheck]
) -> tuple[list[_CheckedRow], list[str]]:
    """Return every row with the reasons to reject it, and any notes for the user."""
    notes = []
    if not originals.is_from_manifest:
        notes.append(_AS_STORED if any(score.item.text for score in run.items) else _NO_TEXTS)
    rows = []
    for row, score in zip(originals.scored, run.items, strict=True):
        clip = scored_file(row, "audio", score.item.file("audio"))
        if clip.path and not is_file(clip.path):
            reasons = {"the clip is missing": "it was deleted or moved after it was scored"}
        elif is_replaced(clip):
            reasons = {"the clip has changed since it was scored": "score it again"}
        elif score.status != "ok":
            reasons = {"the clip failed": score.status}
        else:
            results = {condition: check(score) for condition, check in checks.items()}
            reasons = {condition: why for condition, why in results.items() if why}
        rows.append(_CheckedRow(row, score.item, reasons))
    for row in originals.missing:
        rows.append(_CheckedRow(row, None, {"the clip is missing": "no file was found"}))
    left_out = run.n_items - len(rows)
    if left_out > 0:
        notes.append(f"Rows that were not part of this run, and are in neither file: {left_out:,}.")
    return rows, notes
