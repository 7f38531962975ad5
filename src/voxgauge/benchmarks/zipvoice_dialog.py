"""Reads ZipVoice-Dialog's test set: spoken dialogues of two people, in English and Mandarin."""

from collections.abc import Iterator
from pathlib import Path

from voxgauge.benchmarks.definition import BenchmarkRequest, Definition
from voxgauge.benchmarks.downloads import from_hub, home_of, unpacked
from voxgauge.benchmarks.lines import note_on_missing, read_fields
from voxgauge.errors import InputError
from voxgauge.manifests.paths import is_file, parts_of
from voxgauge.manifests.table import ManifestRow, ManifestTable

NAME = "zipvoice-dialog"
REPOSITORY = "k2-fsa/TTS_eval_datasets"
_FOLDER = "dialog_testset"
_FORMS = (
    "id, ref_text_S1, ref_text_S2, ref_audio_S1, ref_audio_S2, text",
    "id, ref_text, ref_audio, text",
)
_COLUMNS = {form.count(",") + 1: form.split(", ") for form in _FORMS}  # by the number of fields
_ONE_PROMPT = (
    "Some dialogues have one prompt with both voices, so nothing checks who speaks which turn."
)


def _download() -> Path:
    folder = home_of(NAME) / _FOLDER
    if not folder.is_dir():
        archive = f"{_FOLDER}.tar.gz"
        hub = from_hub(REPOSITORY, [archive], by_hand=f"give its {archive}, unpacked, as --data")
        unpacked(hub / archive, folder)
    return folder


def _lists(data: Path) -> list[Path]:
    """Return the lists in a language's folder, in the test set's or in the one above it."""
    if is_file(data):
        return [data]
    for pattern in ("test.tsv", "*/test.tsv", f"{_FOLDER}/*/test.tsv"):
        if lists := sorted(data.glob(pattern)):
            return lists
    raise InputError(
        f"{data} is not a copy of {_FOLDER}: it has no en/test.tsv or zh/test.tsv. "
        f"Give the unpacked {_FOLDER} folder as --data."
    )


def _read(request: BenchmarkRequest) -> ManifestTable:
    """Return a row for each dialogue, from the user's copy or else from a download."""
    data = request.data or _download()
    lists = _lists(data)
    rows = [row for path in lists for row in _rows(path, request.lang)]
    audio = (cell for row in rows for cell in row.cells.values() if isinstance(cell, Path))
    notes = note_on_missing(audio)
    if any("ref_audio" in row.cells for row in rows):
        notes += (_ONE_PROMPT,)
    return ManifestTable(rows, (lists[0].parent,), data, notes=notes)


def _rows(path: Path, lang: str) -> Iterator[ManifestRow]:
    """Yield a row for each line of a list. Its language is its folder's name, or else `lang`."""
    folder = path.parent
    subset = folder.name if folder.name in ("en", "zh") else ""
    for origin, fields in read_fields(path, "\t", *_FORMS):
        cells: dict[str, object] = {"subset": subset, "lang": subset or lang}
        for column, field in zip(_COLUMNS[len(fields)], fields, strict=True):
            cells[column] = _located(field, folder) if column.startswith("ref_audio") else field
        if is_file(recording := folder / "ground_truth_wavs" / f"{fields[0]}.wav"):
            cells["gt_audio"] = recording
        yield ManifestRow(origin, cells)


def _located(written: str, folder: Path) -> Path:
    """Return the file that a path in a list names, or else where it should have been.

    The paths start from wherever ZipVoice's recipe is run, as in download/dialog_testset/en/..., so
    ever shorter ends of the path are tried under the list's folder.
    """
    parts = parts_of(written)
    tails = (folder.joinpath(*parts[start:]) for start in range(len(parts)))
    return next(filter(is_file, (folder / written, *tails)), folder.joinpath(*parts[-2:]))


BENCHMARK = Definition(
    read=_read,
    protocol=NAME,
    title="ZipVoice-Dialog",
    layouts=("{subset}/{id}", "test_dialog_{subset}/{id}"),
)
