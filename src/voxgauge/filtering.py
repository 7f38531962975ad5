"""Cleaning a corpus: the gate's conditions, held against each row of a run."""

import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from voxgauge.errors import InputError
from voxgauge.files import cache_dir, replacing
from voxgauge.gate import Gate
from voxgauge.gate.requirements import Requirement
from voxgauge.manifests.delimited import header_score
from voxgauge.manifests.item import TAKE
from voxgauge.manifests.originals import Original, find_originals, from_record
from voxgauge.manifests.paths import Finder, Resolver, absolute, is_file, names_audio
from voxgauge.manifests.saving import WRITERS, as_text, save_list
from voxgauge.records.files import is_replaced
from voxgauge.records.results import RESULTS
from voxgauge.records.scores import ItemInfo, ItemScore
from voxgauge.records.setup import DEFECTIVE, Column
from voxgauge.run import Run
from voxgauge.tables import stream_lines

Check = Callable[[ItemScore], str]  # why the row fails; empty if it passes

_LIST = "list"  # LJSpeech's format: the one that is no key of `WRITERS`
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


def filter_run(run: Run, require: Sequence[str], out: Path, rejected: Path | None) -> list[str]:
    """Write the kept and the rejected rows. Gives the lines to tell the user."""
    if not require:
        raise InputError("Give a condition, such as --require 'wer<0.1'.")
    checks = {r.text: _check(r, run) for r in Gate.of(require).requirements}
    out, rejected = absolute(out), rejected and absolute(rejected)
    _check_targets(run, [out, rejected] if rejected else [out])
    rows, notes = _sort(run, checks)
    kept, others = ([row for row in rows if bool(row.reasons) == side] for side in (False, True))
    with ExitStack() as stack:  # neither file is replaced unless both can be
        partial = stack.enter_context(replacing(out))
        if (form := _format(out, run)) == _LIST:
            notes += _save_as_list(partial, out, kept, Path(run.setup.source))
        else:
            WRITERS[form](partial, *_table(out, kept, rows[0].row))
        if rejected:
            form = _format(rejected, run).replace(_LIST, rejected.suffix.lower())
            partial = stack.enter_context(replacing(rejected))
            WRITERS[form](partial, *_table(rejected, others, rows[0].row, why=True))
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
    taken = {os.path.realpath(run.setup.source): "the manifest that was scored"}
    if run.folder:
        for name in (RESULTS, "per_sample.csv", "summary.json", "report.txt"):
            taken[os.path.realpath(run.folder / name)] = "part of the run"
    for path in targets:
        if path.suffix.lower() not in WRITERS or path.is_dir():
            raise InputError(f"{path}: name a file that ends in one of {', '.join(WRITERS)}.")
        if what := taken.get(real := os.path.realpath(path)):
            raise InputError(f"{path} is {what}. Choose another name.")
        taken[real] = "named for the kept rows too"


def _sort(run: Run, checks: dict[str, Check]) -> tuple[list[_Sorted], list[str]]:
    items, notes = [score.item for score in run.items], []
    if (found := find_originals(run.setup, items)) is None:
        found = list(map(from_record, items)), [Original(i, {"id": i}) for i in run.setup.missing]
        notes.append(_AS_STORED if any(item.text for item in items) else _NO_TEXTS)
    rows = []
    for row, score in zip(found[0], run.items, strict=True):
        if is_replaced(score.item.file("audio")):
            reasons = {"the clip has changed since it was scored": "score it again"}
        elif score.status != "ok":
            reasons = {"the clip failed": score.status}
        else:
            reasons = {text: why for text, check in checks.items() if (why := check(score))}
        rows.append(_Sorted(row, score.item, reasons))
    rows += [_Sorted(row, None, {"the clip is missing": "no file was found"}) for row in found[1]]
    if (left_out := run.n_items - len(rows)) > 0:
        notes.append(f"Rows that were not part of this run, and are in neither file: {left_out:,}.")
    return rows, notes


def _is_metadata(path: Path) -> bool:
    return path.suffix.lower() == ".csv" and "metadata" in path.stem.lower()


def _format(out: Path, run: Run) -> str:
    """What the name asks for. Two names stand for several formats, and follow a source so named."""
    source, suffix = Path(run.setup.source), out.suffix.lower()

    def start() -> list[str]:
        return [*islice(filter(None, map(str.strip, stream_lines(source))), 2), "", ""]

    if suffix == source.suffix.lower() == ".json" and is_file(source):  # NeMo's is JSON Lines
        first, second, *_ = start()
        return ".jsonl" if first.endswith("}") and second.startswith("{") else suffix
    if _is_metadata(out) and _is_metadata(source) and is_file(source):
        first, *others = start()[0].split("|")  # Coqui's has a header, as an audio folder's has
        return suffix if not others else ".txt" if header_score([first, *others], ()) else _LIST
    has_texts = any(score.item.text for score in run.items)
    return _LIST if suffix == ".txt" or (has_texts and _is_metadata(out)) else suffix


def _table(
    path: Path, rows: Sequence[_Sorted], example: Original, *, why: bool = False
) -> tuple[list[str], list[dict[str, object]]]:
    table = list(_cells(path, rows))
    names = dict.fromkeys(name for cells in table or [example.cells] for name in cells)
    if why:
        reason = "reason"
        while reason in names:
            reason = f"filter_{reason}"
        names[reason] = None
        for cells, row in zip(table, rows, strict=True):
            cells[reason] = "; ".join(map(": ".join, row.reasons.items()))
    return list(names), table


def _cells(path: Path, rows: Sequence[_Sorted]) -> Iterator[dict[str, object]]:
    """Each row, with paths that lead from the new file to the audio that was scored."""
    folder = path.parent
    is_common_voice = path.suffix.lower() in (".csv", ".tsv", ".xlsx")
    roots = (folder, folder / "clips")[: 1 + is_common_voice]
    finder = Finder()
    resolvers: dict[str, Resolver] = defaultdict(lambda: Resolver(roots, finder))
    for row, item, _ in rows:
        cells = dict(row.cells)
        files = {field: audio for field, audio in row.sources.items() if isinstance(audio, Path)}
        for field, file in item.files.items() if item else ():
            listed = files.get(field)
            if listed and is_file(listed) and not _same(listed, file.path):  # --wav-dir replaced it
                cells[f"unused_{row.column(field)}"] = _spelt(listed, path)
            if file.path:
                files[field] = Path(file.path)
        if item and item.turns:
            files.pop("ref_audio", None)  # its first speaker's
        for field, audio in files.items():
            written = cells.get(row.column(field))
            if not (isinstance(written, str) and _same(resolvers[field].resolve(written), audio)):
                cells[row.column(field)] = _spelt(audio, path)
        if item and item.take and TAKE not in cells:
            cells[TAKE] = item.take
        yield cells


def _same(first: Path, second: str | Path) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def _spelt(audio: Path, manifest: Path) -> str:
    """Audio that a manifest embedded is copied out of the cache, which may be emptied."""
    if audio.parent == cache_dir().absolute() / "audio":
        copy = manifest.with_name(f"{manifest.stem}_audio") / audio.name
        with replacing(copy) as partial:
            shutil.copyfile(audio, partial)
        audio = copy
    folder = manifest.parent
    return audio.relative_to(folder).as_posix() if audio.is_relative_to(folder) else str(audio)


def _save_as_list(partial: Path, path: Path, rows: Sequence[_Sorted], source: Path) -> list[str]:
    table = list(zip((row.row for row in rows), _cells(path, rows), strict=True))
    clips = [path.parent / as_text(cells.get(row.column("audio"))) for row, cells in table]
    folders = {clip.parent for clip in clips if names_audio(clip.name)}
    keeps_lines = _is_metadata(source) or not _is_metadata(path)
    lines, names_only, notes = [], False, []
    for (row, cells), clip in zip(table, clips, strict=True):
        text, spoken, audio = (
            as_text(cells.get(row.column(field))) for field in ("text", "text_normalized", "audio")
        )
        if not text:
            lines.append([audio])
        elif row.listed and keeps_lines:
            names_only = "audio" not in row.listed
            lines.append([as_text(cells[name]) for name in row.listed])
        else:  # trainers look for wavs/NAME.wav
            names_only = len(folders) < 2
            name = clip.stem if names_audio(audio) else row.id
            lines.append([name if names_only else audio, text, spoken or text])
            notes = [f"{path.name} is in LJSpeech's format, which has no room for more columns."]
    save_list(partial, lines)
    away = folders - {path.parent / name for name in ("", "wav", "wavs")}
    if names_only and away:
        home = os.path.commonpath(list(away))
        notes.append(f"Its clips are in {home}: give that as --wav-dir to score it.")
    return notes
