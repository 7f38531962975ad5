"""Reads manifests that are spread over files: Kaldi folders, and a text file beside each clip."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from voxgauge.errors import InputError
from voxgauge.manifests.paths import AUDIO_SUFFIXES, names_audio, stem_of
from voxgauge.manifests.synth_log import LOG_NAME, read_log
from voxgauge.manifests.table import ManifestRow, ManifestTable, check_row_count, read_lines, some

TEXT_SUFFIXES = (".original.txt", ".txt", ".lab", ".normalized.txt")  # best first
KALDI_FILES = ("wav.scp", "text", "utt2spk", "utt2lang", "segments")
_NOT_TEXTS = frozenset({"readme", "license", "licence", "notes", "report", "requirements"})


class NoTextsError(InputError):
    """A folder holds neither a manifest nor text files."""


class _KaldiLine(NamedTuple):
    origin: str  # "wav.scp, row 3"
    value: str  # all that follows the id


_KaldiFile = dict[str, _KaldiLine]  # by the id at the start of each line


def read_kaldi(scp: Path, given: Path) -> ManifestTable:
    """Return a row for each line of the `text` file beside `scp`. The user named `given`."""
    folder = scp.parent
    if not (folder / "text").is_file():
        raise InputError(f"{scp} needs a file named `text` beside it, with the words to say.")
    texts = _read_kaldi_file(folder / "text")
    files = {"audio": scp, "voice_id": folder / "utt2spk", "lang": folder / "utt2lang"}
    columns = {column: _read_kaldi_file(path) for column, path in files.items() if path.is_file()}
    has_segments = (folder / "segments").is_file()
    for utterance, (origin, clip) in columns.get("audio", {}).items():
        if clip.endswith("|"):
            raise InputError(
                f"{origin}: this is a command, and voxgauge never runs one from a manifest. "
                "Write the audio to files, and list their paths."
            )
        if utterance not in texts and not has_segments:
            raise InputError(
                f"{origin}: {utterance!r} has no line in {folder / 'text'}. "
                "Add its text there, or remove this line."
            )
    if has_segments:
        recordings = columns.pop("audio", {})
        columns |= _segment_columns(folder / "segments", recordings)
    rows = []
    for utterance, (origin, text) in texts.items():
        cells = {name: file[utterance].value for name, file in columns.items() if utterance in file}
        rows.append(ManifestRow(origin, {"id": utterance, "text": text, **cells}))
    # Kaldi's paths start from the recipe's folder, which holds data/<set>/wav.scp.
    return ManifestTable(rows, (folder, *folder.parents[:2], Path.cwd()), given)


def _segment_columns(segments: Path, recordings: _KaldiFile) -> dict[str, _KaldiFile]:
    """Return the columns `audio`, `start` and `end` for the utterances in a `segments` file."""
    columns: dict[str, _KaldiFile] = {}
    for utterance, (origin, segment) in _read_kaldi_file(segments).items():
        for name, value in zip(("audio", "start", "end"), segment.split(), strict=False):
            if name == "audio":  # The value is the id of a recording in wav.scp.
                line = recordings.get(value, _KaldiLine(origin, ""))
            else:
                line = _KaldiLine(origin, value)
            columns.setdefault(name, {})[utterance] = line
    return columns


def _read_kaldi_file(path: Path) -> _KaldiFile:
    lines: _KaldiFile = {}
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        utterance, *rest = line.split(maxsplit=1)
        origin = f"{path.name}, row {number}"
        if utterance in lines:
            raise InputError(
                f"{origin}: the id {utterance!r} is repeated from {lines[utterance].origin}. "
                "Give each line its own id."
            )
        lines[utterance] = _KaldiLine(origin, "".join(rest).strip())
    return lines


def has_texts_beside_clips(folder: Path) -> bool:
    """Return whether any clip under the folder has a text file of the same name."""
    return any(clips.keys() & texts.keys() for _, clips, texts in _clips_and_texts(folder))


def read_text_files(folder: Path) -> ManifestTable:
    """Return a row for each text file under the folder. Subfolders become subsets.

    If any text has its clip beside it, only the folders with such a pair are read. If none has, the
    clips are elsewhere, and only the texts directly in the folder are read.
    """
    rows: list[ManifestRow] = []
    clips_without_text: list[str] = []
    texts_without_clip: list[str] = []
    has_pairs = has_texts_beside_clips(folder)
    for here, clips, all_texts in _clips_and_texts(folder):
        subset = "/".join(here.relative_to(folder).parts)
        prefix = f"{subset}/" if subset else ""
        texts = {
            stem: name
            for stem, name in all_texts.items()
            if stem in clips or stem.lower() not in _NOT_TEXTS
        }
        clips_without_text += [prefix + name for stem, name in clips.items() if stem not in texts]
        if has_pairs and not clips.keys() & texts.keys():
            texts_without_clip += [prefix + name for name in texts.values()]
            continue
        for stem, name in sorted(texts.items()):
            written_stem = _without_text_suffix(name)
            cells = {
                "id": prefix + written_stem,
                "text": " ".join(" ".join(read_lines(here / name)).split()),
                "audio": here / clips.get(stem, f"{written_stem}.wav") if has_pairs else None,
                "subset": subset,
            }
            rows.append(ManifestRow(prefix + name, cells))
        if not has_pairs:
            break
    if not rows:
        raise NoTextsError(
            f"{folder} holds no manifest (such as metadata.csv), and no clips with a .txt beside "
            "them. If these are the clips to score, give the manifest and this folder as --wav-dir."
        )
    notes = []
    if clips_without_text:
        names = some(sorted(clips_without_text))
        notes.append(f"These clips are not scored, because they have no text file: {names}.")
    if texts_without_clip:
        names = some(texts_without_clip)
        notes.append(f"These texts are not scored, because no clip beside them matches: {names}.")
    return ManifestTable(rows, (folder,), folder, notes=tuple(notes))


def text_files_under(folder: Path) -> Iterator[Path]:
    """Yield every file under the folder that could be the text of a clip."""
    for here, names in _files(folder):
        yield from (here / name for name in names if _text_suffix(name))


def clips_under(folder: Path) -> list[Path]:
    return [here / name for here, names in _files(folder) for name in names if names_audio(name)]


def failures_under(folder: Path) -> dict[Path, str]:
    """Return each clip under the folder that an engine failed to make, with the cause."""
    logs = (read_log(here) for here, names in _files(folder) if LOG_NAME in names)
    return {
        log.folder / entry.file: cause
        for log in logs
        for entry in log.newest.values()
        if (cause := log.failure_of(entry.file))
    }


def _files(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield the folder and each folder under it, with its file names. Hidden ones are left out."""
    n_files = 0
    for parent, children, files in os.walk(folder):
        children[:] = sorted(child for child in children if not child.startswith((".", "__")))
        n_files += len(files)
        check_row_count(n_files // 3, folder)  # An item may have a clip and two text files.
        yield Path(parent), sorted(name for name in files if not name.startswith("."))


def _clips_and_texts(folder: Path) -> Iterator[tuple[Path, dict[str, str], dict[str, str]]]:
    """Yield each folder, with the names of its clips and of its text files by their stem.

    If several files have one stem, the one with the preferred extension is kept.
    """
    for here, names in _files(folder):
        clips: dict[str, str] = {}
        texts: dict[str, str] = {}
        for suffix in reversed(AUDIO_SUFFIXES):
            clips |= {_stem(name): name for name in names if name.lower().endswith(suffix)}
        for suffix in reversed(TEXT_SUFFIXES):
            matching = (name for name in names if _text_suffix(name) == suffix)
            texts |= {_stem(_without_text_suffix(name)): name for name in matching}
        yield here, clips, texts


def _text_suffix(name: str) -> str:
    """Return the longest of `TEXT_SUFFIXES` that the name ends with, or ""."""
    suffixes = (suffix for suffix in TEXT_SUFFIXES if name.lower().endswith(suffix))
    return max(suffixes, key=len, default="")


def _without_text_suffix(name: str) -> str:
    return name[: -len(_text_suffix(name))]


def _stem(name: str) -> str:
    """Return the name without any audio extension, and with its accents composed."""
    return unicodedata.normalize("NFC", stem_of(name))
