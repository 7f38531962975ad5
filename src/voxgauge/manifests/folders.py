"""Manifests that are spread over files: Kaldi data folders, and a text file beside each clip."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests.paths import AUDIO_SUFFIXES, names_audio, stem_of
from voxgauge.manifests.synth_log import LOG_NAME, read_log
from voxgauge.manifests.table import Row, Table, check_row_count, read_lines, some

TEXT_SUFFIXES = (".original.txt", ".txt", ".lab", ".normalized.txt")  # best first
KALDI_FILES = ("wav.scp", "text", "utt2spk", "utt2lang", "segments")
_NOT_TEXTS = frozenset({"readme", "license", "licence", "notes", "report", "requirements"})


class NoTextsError(InputError):
    """A folder holds neither a manifest nor text files."""


def read_kaldi(scp: Path, given: Path) -> Table:
    folder = scp.parent
    if not (folder / "text").is_file():
        raise InputError(f"{scp} needs a file named `text` beside it, with the words to say.")
    texts = _kaldi_file(folder / "text")
    files = {"audio": scp, "voice_id": folder / "utt2spk", "lang": folder / "utt2lang"}
    columns = {column: _kaldi_file(path) for column, path in files.items() if path.is_file()}
    for utterance, (origin, clip) in columns.get("audio", {}).items():
        if clip.endswith("|"):
            raise InputError(
                f"{origin}: this is a command, and voxgauge never runs one from a manifest. "
                "Write the audio to files, and list their paths."
            )
        if utterance not in texts and not (folder / "segments").is_file():
            raise InputError(f"{origin}: {utterance!r} has no line in {folder / 'text'}.")
    if (folder / "segments").is_file():
        recordings = columns.pop("audio", {})
        for utterance, (origin, segment) in _kaldi_file(folder / "segments").items():
            for name, value in zip(("audio", "start", "end"), segment.split(), strict=False):
                cell = recordings.get(value, (origin, "")) if name == "audio" else (origin, value)
                columns.setdefault(name, {})[utterance] = cell
    rows = []
    for utterance, (origin, text) in texts.items():
        cells = {name: found[utterance][1] for name, found in columns.items() if utterance in found}
        rows.append(Row(origin, {"id": utterance, "text": text, **cells}))
    # Kaldi's paths start from the recipe's folder, which holds data/<set>/wav.scp.
    return Table(rows, (folder, *folder.parents[:2], Path.cwd()), given)


def _kaldi_file(path: Path) -> dict[str, tuple[str, str]]:
    """The origin and the value of each utterance's line."""
    entries = {}
    for number, line in enumerate(read_lines(path), 1):
        if fields := line.split(maxsplit=1):
            origin = f"{path.name}, row {number}"
            if fields[0] in entries:
                raise InputError(f"{origin}: the id {fields[0]!r} is repeated.")
            entries[fields[0]] = (origin, "".join(fields[1:]).strip())
    return entries


def has_texts_beside_clips(folder: Path) -> bool:
    return any(clips.keys() & texts.keys() for _, clips, texts in _walk(folder))


def read_text_files(folder: Path) -> Table:
    """An item for each text file: in folders where one has its clip, or else in this one alone."""
    rows: list[Row] = []
    without_text: list[str] = []
    without_clips: list[str] = []
    paired = has_texts_beside_clips(folder)
    for here, clips, texts in _walk(folder):
        subset = "/".join(here.relative_to(folder).parts)
        prefix = f"{subset}/" if subset else ""
        without_text += [prefix + name for stem, name in clips.items() if stem not in texts]
        if paired and not clips.keys() & texts.keys():
            without_clips += [prefix + n for s, n in texts.items() if s.lower() not in _NOT_TEXTS]
            continue
        for stem, name in sorted(texts.items()):
            if stem in clips or stem.lower() not in _NOT_TEXTS:
                own_stem = name[: -len(_text_suffix(name))]
                cells = {
                    "id": prefix + own_stem,
                    "text": " ".join(" ".join(read_lines(here / name)).split()),
                    "audio": here / clips.get(stem, f"{own_stem}.wav") if paired else None,
                    "subset": subset,
                }
                rows.append(Row(prefix + name, cells))
        if not paired:
            break
    if not rows:
        raise NoTextsError(
            f"{folder} holds no manifest (such as metadata.csv), and no clips with a .txt beside "
            "them. If these are the clips to score, give the manifest and this folder as --wav-dir."
        )
    notes = []
    if without_text:
        notes.append(f"Not scored, for lack of a text file: {some(sorted(without_text))}.")
    if without_clips:
        notes.append(f"Not scored, as no text in their folder has a clip: {some(without_clips)}.")
    return Table(rows, (folder,), folder, notes=tuple(notes))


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
    """Of each folder under this one, leaving out what is hidden."""
    seen = 0
    for parent, children, files in os.walk(folder):
        children[:] = sorted(child for child in children if not child.startswith((".", "__")))
        check_row_count((seen := seen + len(files)) // 3, folder)
        yield Path(parent), sorted(name for name in files if not name.startswith("."))


def _walk(folder: Path) -> Iterator[tuple[Path, dict[str, str], dict[str, str]]]:
    """Each folder's clips and texts by their stem. Of several with one stem, the preferred wins."""
    for here, names in _files(folder):
        clips = {_stem(n): n for s in AUDIO_SUFFIXES[::-1] for n in names if n.lower().endswith(s)}
        texts = {
            _stem(n[: -len(s)]): n
            for s in TEXT_SUFFIXES[::-1]
            for n in names
            if _text_suffix(n) == s
        }
        yield here, clips, texts


def _text_suffix(name: str) -> str:
    return max((s for s in TEXT_SUFFIXES if name.lower().endswith(s)), key=len, default="")


def _stem(name: str) -> str:
    return unicodedata.normalize("NFC", stem_of(name))
