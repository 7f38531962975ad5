"""Cleaning a corpus: the gate's conditions, held against each row of a run."""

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

Check = Callable[[ItemScore], str]  # why the row fails; empty if it passes

_AS_STORED = (
    "The columns are as the run stored them: its source is a benchmark's own layout, "
    "or has changed or is gone."
)
_NO_TEXTS = "These clips have no texts. To score a table of them, pass --column text=."
_OF_A_ROW: dict[str, tuple[Column, Callable[[ItemScore], float]]] = {
    "reward": (Column("reward", "Reward"), lambda score: score.reward),
    "duration_sec": (Column("duration", "Duration", "s"), lambda s: s.measurement.duration),
}


class _Sorted(NamedTuple):
    row: Original
    item: ItemInfo | None  # None if it had no clip
    reasons: dict[str, str]  # by the condition that it fails

    def chosen(self) -> ChosenRow:
        return ChosenRow(self.row, self.item, "; ".join(map(": ".join, self.reasons.items())))


def filter_run(run: Run, require: Sequence[str], out: Path, rejected: Path | None) -> list[str]:
    """Write the kept and the rejected rows. Gives the lines to tell the user."""
    if not require:
        raise InputError("Give a condition, such as --require 'wer<0.1'.")
    checks = {r.text: _check(r, run) for r in Gate.of(require).requirements}
    out, rejected = absolute(out), rejected and absolute(rejected)
    targets = [out, rejected] if rejected else [out]
    _check_targets(run, targets)
    items = [score.item for score in run.items]
    is_all_parquet = all(path.suffix.lower() == ".parquet" for path in targets)
    originals = find_originals(run.setup, items, keep_binary=not is_all_parquet)
    rewriter = Rewriter(Path(run.setup.source), originals, any(item.text for item in items))
    rows, notes = _sort(run, originals, checks)
    kept, others = [row for row in rows if not row.reasons], [row for row in rows if row.reasons]
    with ExitStack() as stack:  # neither file is replaced unless both can be
        partial = stack.enter_context(replacing(out))
        notes += rewriter.write(partial, out, [row.chosen() for row in kept])
        if rejected:
            partial = stack.enter_context(replacing(rejected))
            rewriter.write(partial, rejected, [row.chosen() for row in others], with_reasons=True)
    causes = Counter(cause for row in others for cause in row.reasons)
    return [
        f"Kept {len(kept):,} of {len(rows):,} rows: {out}",
        f"Rejected {len(others):,}" + (f": {rejected}" if rejected else ""),
        *(f"  {count:,}  {cause}" for cause, count in causes.most_common()),
        *(f"Note: {note}" for note in notes),
    ]


def _check(requirement: Requirement, run: Run) -> Check:
    name = requirement.name
    if name in _OF_A_ROW:
        return _on_a_value(requirement, *_OF_A_ROW[name])
    try:
        Gate((requirement,)).check_ahead(None, run.setup)
    except InputError as error:
        raise InputError(f"{error} A row also has {' and '.join(_OF_A_ROW)}.") from None
    column = next((c for c in run.columns if name in (c.name, c.heading)), None)
    if not any(
        score.values.get(column.name) is not None if column else name not in score.unchecked
        for score in run.items
    ):
        raise InputError(f"The requirement {requirement.text!r} was measured on no row.")
    if column:
        return _on_a_value(requirement, column, lambda score: score.values.get(column.name))

    def on_flags(score: ItemScore) -> str:
        found = [d for d in score.defects if name in (d.name, DEFECTIVE.name)]
        if requirement.holds(bool(found)):
            return ""
        reasons = dict.fromkeys(f"{defect.name} ({defect.reason})" for defect in found)
        return ", ".join(reasons) or "the clip has no such defect"

    return on_flags


def _on_a_value(
    requirement: Requirement, column: Column, value_of: Callable[[ItemScore], float | None]
) -> Check:
    def check(score: ItemScore) -> str:
        if (value := value_of(score)) is None:
            return f"{column.title} could not be measured"
        return "" if requirement.holds(value) else f"{column.title} is {column.format(value)}"

    return check


def _check_targets(run: Run, targets: Sequence[Path]) -> None:
    for path in targets:
        if path.suffix.lower() not in SUFFIXES or path.is_dir():
            raise InputError(f"{path}: name a file that ends in one of {', '.join(SUFFIXES)}.")
    check_targets(targets, files_of_runs([run], targets), called="the data that was scored")


def _sort(
    run: Run, originals: Originals, checks: dict[str, Check]
) -> tuple[list[_Sorted], list[str]]:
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
            reasons = {text: why for text, check in checks.items() if (why := check(score))}
        rows.append(_Sorted(row, score.item, reasons))
    for row in originals.missing:
        rows.append(_Sorted(row, None, {"the clip is missing": "no file was found"}))
    if (left_out := run.n_items - len(rows)) > 0:
        notes.append(f"Rows that were not part of this run, and are in neither file: {left_out:,}.")
    return rows, notes
