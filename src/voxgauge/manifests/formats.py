"""Finds the manifest in a folder, and chooses the reader for its format."""

from itertools import islice
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests import delimited, folders, lists, structured
from voxgauge.manifests.columns import ColumnChoices
from voxgauge.manifests.list_columns import ListLines, names_by_position
from voxgauge.manifests.paths import is_file, names_audio
from voxgauge.manifests.table import ManifestTable, check_size, read_lines, some
from voxgauge.tables import stream_lines

_MANIFEST_SUFFIXES = (".jsonl", ".csv", ".tsv", ".json", ".xlsx", ".lst", ".list")
_MANIFEST_STEMS = ("metadata", "manifest", "items", "meta")
_JSON = (".json", ".jsonl", ".ndjson")
_XLSX = (".xlsx", ".xlsm")
_SAVE_AS_XLSX = (".xls", ".ods", ".numbers")


def find_manifest(path: Path) -> Path:
    """Return the manifest file in a folder.

    Return `path` itself if it is a file, or a folder whose items are spread over several files.
    """
    if not path.is_dir() or is_file(path / "wav.scp"):
        return path
    files = sorted(
        file
        for file in path.iterdir()
        if file.suffix.lower() in _MANIFEST_SUFFIXES and not file.name.startswith((".", "~$"))
    )
    manifests = _best_named(files)
    if not (manifests or structured.shards_in(path) or folders.has_texts_beside_clips(path)):
        manifests = files or sorted(path.glob("*/*.lst"))
    if len(manifests) > 1:
        names = some([file.relative_to(path) for file in manifests])
        raise InputError(f"{path} holds several manifests: {names}. Name the one to use.")
    return manifests[0] if manifests else path


def _best_named(files: list[Path]) -> list[Path]:
    """Return the files that have the most usual name for a manifest, if any has such a name."""
    if exact := [file for file in files if file.name == "metadata.jsonl"]:
        return exact
    for stem in _MANIFEST_STEMS:
        if matching := [file for file in files if file.stem.lower() == stem]:
            return matching
    return []


def has_named_manifest(folder: Path) -> bool:
    """Return whether the folder has a file whose name says that it is the manifest."""
    return is_file(folder / "wav.scp") or any(
        file.stem.lower() in _MANIFEST_STEMS and file.suffix.lower() in _MANIFEST_SUFFIXES
        for file in folder.iterdir()
    )


def read_table(path: Path, choices: ColumnChoices = ()) -> ManifestTable:
    """Return the rows of a file or a folder that `find_manifest` returned."""
    suffix, folder = path.suffix.lower(), path if path.is_dir() else path.parent
    roots = (folder, folder / "clips")  # Common Voice keeps its audio in `clips`.
    if suffix == ".scp":
        return folders.read_kaldi(path, path)
    if is_file(folder / "wav.scp") and (path.is_dir() or path.name == "text"):
        return folders.read_kaldi(folder / "wav.scp", path)
    if structured.shards_in(path):
        return ManifestTable(structured.read_shards(path), (folder, folder.parent), path)
    if path.is_dir():
        return folders.read_text_files(path)
    if suffix in _XLSX:
        return ManifestTable(structured.read_xlsx(path, choices), roots, path)
    if suffix in _SAVE_AS_XLSX:
        raise InputError(
            f"{path}: {suffix} files cannot be read. Save this spreadsheet as .xlsx or as CSV."
        )
    if names_audio(path.name):
        raise InputError(f"{path} is a clip. Give a manifest that has the clip's path and text.")
    lines = read_lines(path)
    if _is_json(path, lines):
        text = "\n".join(lines)
        # NeMo tries a relative path from the working folder as well as from the manifest's.
        starts = (folder, Path.cwd()) if '"audio_filepath"' in text[:100_000] else (folder,)
        return ManifestTable(structured.read_json(path, text, choices), starts, path)
    if header := delimited.find_header(lines, choices):
        rows = delimited.read_delimited(path, lines, header)
        has_several_columns = header.delimiter in lines[header.position]
        return ManifestTable(
            rows, roots, path, delimiter=header.delimiter if has_several_columns else ""
        )
    if path.name == "text":
        return folders.read_kaldi(folder / "wav.scp", path)
    fields, delimiter = lists.split_with_delimiter(path, lines)
    if fields:
        return lists.read_list(path, fields, delimiter, choices)
    raise delimited.no_header_error(path, lines)


def first_list_lines(path: Path, choices: ColumnChoices) -> ListLines:
    """Return the cells of a file's first lines if it is a list without a header, or else {}.

    A benchmark uses this to recognise its own lists.
    """
    other_formats = (*_XLSX, *_SAVE_AS_XLSX, ".parquet", ".scp")
    if not is_file(path) or path.suffix.lower() in other_formats or names_audio(path.name):
        return {}
    if names_by_position(choices):  # No benchmark may overrule the user's choice of columns.
        return {}
    check_size(path.stat().st_size, path)
    lines = list(islice(stream_lines(path), lists.SAMPLE_LINES))
    has_names = _is_json(path, lines) or delimited.find_header(lines, choices)
    return {} if has_names or path.name == "text" else lists.split_list(path, lines)


def _is_json(path: Path, lines: list[str]) -> bool:
    """Return whether the file is JSON, by its extension or by how it starts."""
    first = next((line.lstrip() for line in lines if line.strip()), "")
    return path.suffix.lower() in _JSON or first.startswith(("{", "[{"))
