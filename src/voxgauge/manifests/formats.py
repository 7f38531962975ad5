"""Which reader a file or a folder needs."""

from itertools import islice
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests import delimited, folders, lists, structured
from voxgauge.manifests.columns import Named
from voxgauge.manifests.list_columns import Lines, names_by_position
from voxgauge.manifests.paths import is_file, names_audio
from voxgauge.manifests.table import Table, check_size, read_lines, some
from voxgauge.tables import stream_lines

_MANIFEST_SUFFIXES = (".jsonl", ".csv", ".tsv", ".json", ".xlsx", ".lst", ".list")
_MANIFEST_STEMS = ("metadata", "manifest", "items", "meta")
_JSON = (".json", ".jsonl", ".ndjson")
_XLSX = (".xlsx", ".xlsm")
_SAVE_AS_XLSX = (".xls", ".ods", ".numbers")


def find_manifest(path: Path) -> Path:
    """The file that a folder stands for, or the folder if its items are spread over files."""
    if not path.is_dir() or is_file(path / "wav.scp"):
        return path
    files = sorted(
        file
        for file in path.iterdir()
        if file.suffix.lower() in _MANIFEST_SUFFIXES and not file.name.startswith((".", "~$"))
    )
    by_stem = ([file for file in files if file.stem.lower() == stem] for stem in _MANIFEST_STEMS)
    found = [f for f in files if f.name == "metadata.jsonl"] or next(filter(None, by_stem), [])
    if not (found or structured.shards_in(path) or folders.has_texts_beside_clips(path)):
        found = files or sorted(path.glob("*/*.lst"))
    if len(found) > 1:
        names = some([file.relative_to(path) for file in found])
        raise InputError(f"{path} holds several manifests: {names}. Name the one to use.")
    return found[0] if found else path


def has_named_manifest(folder: Path) -> bool:
    """Whether the folder has a file that can only be meant as its manifest."""
    return is_file(folder / "wav.scp") or any(
        file.stem.lower() in _MANIFEST_STEMS and file.suffix.lower() in _MANIFEST_SUFFIXES
        for file in folder.iterdir()
    )


def read_table(path: Path, named: Named = ()) -> Table:
    """The rows of what `find_manifest` gave."""
    suffix, folder = path.suffix.lower(), path if path.is_dir() else path.parent
    roots = (folder, folder / "clips")  # the second is Common Voice's
    if suffix == ".scp":
        return folders.read_kaldi(path, path)
    if is_file(folder / "wav.scp") and (path.is_dir() or path.name == "text"):
        return folders.read_kaldi(folder / "wav.scp", path)
    if structured.shards_in(path):
        return Table(structured.read_shards(path), (folder, folder.parent), path)
    if path.is_dir():
        return folders.read_text_files(path)
    if suffix in _XLSX:
        return Table(structured.read_xlsx(path, named), roots, path)
    if suffix in _SAVE_AS_XLSX:
        raise InputError(f"{path}: save this spreadsheet as .xlsx or as CSV.")
    if names_audio(path.name):
        raise InputError(f"{path} is a clip. Give a manifest that has the clip's path and text.")
    lines = read_lines(path)
    if _is_json(path, lines):
        text = "\n".join(lines)
        # NeMo tries a relative path from the working folder as well as from the manifest's.
        starts = (folder, Path.cwd()) if '"audio_filepath"' in text[:100_000] else (folder,)
        return Table(structured.read_json(path, text, named), starts, path)
    if header := delimited.find_header(lines, named):
        rows = delimited.read_delimited(path, lines, header)
        has_several_columns = header.delimiter in lines[header.position]
        return Table(rows, roots, path, delimiter=header.delimiter if has_several_columns else "")
    if path.name == "text":
        return folders.read_kaldi(folder / "wav.scp", path)
    fields, delimiter = lists.split_with_delimiter(path, lines)
    if fields:
        return lists.read_list(path, fields, delimiter, named)
    raise delimited.no_header(path, lines)


def list_start(path: Path, named: Named) -> Lines:
    """The fields of a file's first lines, if it is a list without a header."""
    other_formats = (*_XLSX, *_SAVE_AS_XLSX, ".parquet", ".scp")
    if not is_file(path) or path.suffix.lower() in other_formats or names_audio(path.name):
        return {}
    if names_by_position(named):  # The user's word counts for more than a benchmark's layout.
        return {}
    check_size(path.stat().st_size, path)
    lines = list(islice(stream_lines(path), lists.SAMPLE_LINES))
    has_names = _is_json(path, lines) or delimited.find_header(lines, named)
    return {} if has_names or path.name == "text" else lists.split_list(path, lines)


def _is_json(path: Path, lines: list[str]) -> bool:
    first = next((line.lstrip() for line in lines if line.strip()), "")
    return path.suffix.lower() in _JSON or first.startswith(("{", "[{"))
