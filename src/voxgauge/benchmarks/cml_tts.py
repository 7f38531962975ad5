"""Reads CML-TTS, in OpenSLR's layout or the Hub's, and draws a seeded sample of its sentences.

Half of a language's sentences are of speakers who are in the train split ("seen"), and half of
other speakers ("unseen"). Each sentence gets another recording of its speaker as the voice prompt.
"""

import hashlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from voxgauge.benchmarks.definition import BenchmarkRequest, Definition
from voxgauge.errors import InputError
from voxgauge.manifests.delimited import name_cells
from voxgauge.manifests.embedded import extract_audio
from voxgauge.manifests.paths import absolute, is_file, parts_of, stem_of
from voxgauge.manifests.structured import open_parquet
from voxgauge.manifests.table import ManifestRow, ManifestTable, some
from voxgauge.tables import read_records, split_line, stream_lines

_LANGUAGES = {
    "dutch": "nl",
    "french": "fr",
    "german": "de",
    "italian": "it",
    "polish": "pl",
    "portuguese": "pt",
    "spanish": "es",
}
_SPLITS = ("train", "dev", "test")
_HUB_COLUMNS = frozenset({"audio", "text", "speaker_id"})


class _Recording(NamedTuple):
    """Identifies one row of the corpus, without its text or its audio."""

    name: str  # <speaker>_<book>_<number>
    speaker: str
    split: str
    file: Path  # the CSV or parquet file that lists it
    row: int  # in that file, counted from 1
    wav_filename: str  # empty if the audio is in the parquet file


class _Pick(NamedTuple):
    """Holds one drawn sentence."""

    target: _Recording  # the human recording of the sentence
    prompt: _Recording
    condition: str  # "seen", "unseen" or "unknown"


def _tables(folder: Path) -> dict[Path, str]:
    """Return each table in a language's folder with its split, or {} for any other folder."""
    return _csv_tables(folder) or _parquet_tables(folder)


def _csv_tables(folder: Path) -> dict[Path, str]:
    paths = {folder / f"{split}.csv": split for split in _SPLITS}
    tables = {path: split for path, split in paths.items() if is_file(path)}
    if not tables:
        return {}
    with next(iter(tables)).open("rb") as file:
        header = file.readline(1000)
    return tables if b"wav_filename" in header and b"|" in header else {}


def _parquet_tables(folder: Path) -> dict[Path, str]:
    tables: dict[Path, str] = {}
    for split in _SPLITS:
        for pattern in (f"{split}-*.parquet", f"{split}.parquet", f"{split}/*.parquet"):
            tables |= dict.fromkeys(sorted(folder.glob(pattern)), split)
    if not tables:
        return {}
    with open_parquet(next(iter(tables))) as shard:
        columns = set(shard.schema_arrow.names)
    is_cml_tts = columns >= _HUB_COLUMNS and columns & {"transcript_wav2vec", "levenshtein"}
    return tables if is_cml_tts else {}


def _language_folders(path: Path) -> list[Path]:
    """Return `path` if it is a language's folder, or else the language folders in it."""
    if _tables(path):
        return [path]
    # An archive is often unpacked into a folder of its own name.
    children = [*sorted(path.glob("*/")), *sorted(path.glob("*/cml_tts_dataset_*/"))]
    return [child for child in children if _language(child.name) and _tables(child)]


def _language(name: str) -> str | None:
    """Return the language, such as "polish", that a folder's name or a code stands for."""
    words = re.split(r"[\W_]+", name.lower())
    for language, code in _LANGUAGES.items():
        if language in words or words == [code]:
            return language
    return None


def _folders_by_language(data: Path, lang: str) -> dict[str, Path]:
    """Return the folder of each language. `lang` is that of a folder whose name does not say."""
    folders: dict[str, Path] = {}
    for folder in _language_folders(data):
        language = _language(folder.name) or _language(lang)
        if not language:
            raise InputError(
                f"{folder} is a CML-TTS folder whose name does not say its language. "
                f"Pass --lang with one of {', '.join(_LANGUAGES.values())}."
            )
        if language in folders:
            raise InputError(
                f"{folders[language]} and {folder} are both {language}. Give only one of them."
            )
        folders[language] = folder
    if not folders:
        raise InputError(
            f"{data} holds no language of CML-TTS, as train.csv or as parquet files. "
            "Give the folder of one language, or the folder that holds several."
        )
    return folders


def _read(request: BenchmarkRequest) -> ManifestTable:
    """Return the drawn sentences of each language that was asked for."""
    data = request.local_copy("openslr.org/146")
    if request.sentences < 1:
        raise InputError(f"The number of sentences must be at least 1, not {request.sentences}.")
    folders = _folders_by_language(data, request.lang)
    if unknown := [name for name in request.subsets if name not in folders]:
        raise InputError(f"Unknown subset {some(unknown)}. Choose from: {some(list(folders))}.")
    rows: list[ManifestRow] = []
    notes: list[str] = []
    languages = sorted(set(request.subsets or folders))
    for language in languages:
        picks, remarks = _draw(folders[language], request)
        rows += _rows(language, folders[language], picks, request.store)
        notes += [f"{language.title()}: {remark}" for remark in remarks]
    # The other languages' tables are large, so they are not read. Each counts as a full draw.
    n_total = len(rows) + request.sentences * (len(folders) - len(languages))
    return ManifestTable(rows, (data,), data, n_total=n_total, notes=tuple(notes))


def _recordings(folder: Path) -> Iterator[tuple[_Recording, str]]:
    """Yield every recording of a language, with its text. No audio is read."""
    for path, split in _tables(folder).items():
        is_csv = path.suffix == ".csv"
        rows = _read_csv(path) if is_csv else _read_parquet(path)
        for number, (clip, speaker, text) in enumerate(rows, 1):
            name = stem_of("".join(parts_of(clip)[-1:])) or speaker
            # A table has very many rows, so they share one string for each speaker.
            speaker = sys.intern(speaker or name.partition("_")[0])
            yield _Recording(name, speaker, split, path, number, clip if is_csv else ""), text


def _read_csv(path: Path) -> Iterator[tuple[str, ...]]:
    """Yield the clip's path, the speaker and the text of each row of one of OpenSLR's tables."""
    lines = stream_lines(path)
    header = split_line(next(lines, ""), "|")
    _check_columns(path, header, {"wav_filename", "transcript"})
    records = read_records(str(path), lines, "|", width=len(header), start=2)
    for _, cells in name_cells(str(path), header, records):
        if clip := str(cells["wav_filename"]).replace("\\", "/"):
            yield clip, str(cells.get("client_id", "")), str(cells["transcript"])


def _read_parquet(path: Path) -> Iterator[tuple[str, ...]]:
    """Yield the clip's name, the speaker and the text of each row of one of the Hub's files."""
    names = ["audio.path", "speaker_id", "text"]
    with open_parquet(path) as file:
        _check_columns(path, file.schema_arrow.names, _HUB_COLUMNS)
        for cells in file.read(columns=names).flatten().to_pylist():
            yield tuple("" if cells.get(name) is None else str(cells[name]) for name in names)


def _check_columns(path: Path, columns: Iterable[str], needed: Iterable[str]) -> None:
    if absent := set(needed) - set(columns):
        raise InputError(
            f"{path} has no column {min(absent)!r}. Use CML-TTS's tables as they were published."
        )


def _by_speaker(folder: Path) -> tuple[dict[str, list[_Recording]], set[str]]:
    """Return each speaker's recordings that have words, and the speakers of the train split."""
    # Texts are most of a table's size, so they are dropped here and read again after the draw.
    rows = [(recording, any(map(str.isalpha, text))) for recording, text in _recordings(folder)]
    name_counts = Counter(recording.name for recording, _ in rows)
    n_renamed: Counter[tuple[str, str]] = Counter()
    by_speaker = defaultdict(list)
    for recording, has_words in rows:
        name, split = recording.name, recording.split
        if name_counts[name] > 1:  # This copy has lost the real names, which are unique.
            n_renamed[name, split] += 1
            recording = recording._replace(name=f"{name}_{split}_{n_renamed[name, split]:06}")
        if has_words:
            by_speaker[recording.speaker].append(recording)
    return by_speaker, {recording.speaker for recording, _ in rows if recording.split == "train"}


def _draw(folder: Path, request: BenchmarkRequest) -> tuple[list[_Pick], list[str]]:
    """Return the sentences drawn from one language, and remarks for the user.

    The speakers of each condition give one sentence each in turn, until there are enough.
    """
    without_audio: list[str] = []

    def random_key(name: str) -> bytes:
        # A hash, unlike a generator, gives the same draw on every Python and for any row order.
        return hashlib.sha256(f"{request.seed}:{name}".encode()).digest()

    def with_audio(recordings: list[_Recording]) -> Iterator[_Recording]:
        """Yield the recordings whose audio exists, and note the others in `without_audio`."""
        for recording in recordings:
            if recording.wav_filename and not is_file(folder / recording.wav_filename):
                without_audio.append(recording.name)
            else:
                yield recording

    by_speaker, train_speakers = _by_speaker(folder)
    remarks = []
    if train_speakers:
        quotas = {"seen": request.sentences // 2, "unseen": (request.sentences + 1) // 2}
    else:
        quotas = {"unknown": request.sentences}
        remarks.append("without the train split, seen and unseen speakers cannot be told apart.")
    queues = defaultdict(list)  # Each condition has one queue of picks for each of its speakers.
    for speaker in sorted(by_speaker, key=random_key):
        condition = _condition(speaker, train_speakers)
        shuffled = sorted(by_speaker[speaker], key=lambda recording: random_key(recording.name))
        queues[condition].append(_picks(with_audio(shuffled), condition))
    picks: list[_Pick] = []
    for condition, quota in quotas.items():
        in_turn = (pick for turn in zip_longest(*queues[condition]) for pick in turn if pick)
        drawn = sorted(islice(in_turn, quota))
        picks += drawn
        if len(drawn) < quota:
            remarks.append(
                f"only {len(drawn):,} of the {quota:,} sentences wanted from {condition} speakers "
                "can be drawn; all are used."
            )
    if without_audio:
        remarks.append(f"skipped rows without audio: {some(without_audio, 3)}.")
    if not picks:
        raise InputError(
            f"{folder}: no speaker has two utterances with their audio, so there is "
            "nothing to draw. Check that the whole archive was unpacked."
        )
    return picks, remarks


def _condition(speaker: str, train_speakers: set[str]) -> str:
    if not train_speakers:
        return "unknown"
    return "seen" if speaker in train_speakers else "unseen"


def _picks(recordings: Iterator[_Recording], condition: str) -> Iterator[_Pick]:
    """Yield a pick for each of one speaker's recordings, if the speaker has at least two.

    The voice prompt of each is the recording before it. That of the first is the second.
    """
    previous, current = next(recordings, None), next(recordings, None)
    if previous and current:
        yield _Pick(previous, current, condition)
    while previous and current:
        yield _Pick(current, previous, condition)
        previous, current = current, next(recordings, None)


def _rows(language: str, folder: Path, picks: list[_Pick], store: Path) -> Iterator[ManifestRow]:
    """Yield a row for each pick. Audio that is inside a parquet file is written to `store`."""
    texts = _texts_of(picks, folder)
    clips = _clips_of(list(texts), folder, store)
    for target, prompt, condition in picks:
        cells = {
            "id": f"{language}/{target.name}",
            "subset": language,
            "lang": _LANGUAGES[language],
            "voice_id": target.speaker,
            "text": texts[target],
            "gt_audio": clips[target],
            "ref_audio": clips[prompt],
            "ref_text": texts[prompt],
            "condition": condition,
            "split": target.split,
        }
        yield ManifestRow(f"{folder.name}/{target.file.name}, {target.name}", cells)


def _texts_of(picks: list[_Pick], folder: Path) -> dict[_Recording, str]:
    """Return the text of every recording that the picks use, in the order of the tables."""
    used = [recording for pick in picks for recording in (pick.target, pick.prompt)]
    # The draw may have renamed a recording, so it is recognised by its file and its row.
    by_row = {(recording.file, recording.row): recording for recording in used}
    return {
        by_row[recording.file, recording.row]: text
        for recording, text in _recordings(folder)
        if (recording.file, recording.row) in by_row
    }


def _clips_of(recordings: list[_Recording], folder: Path, store: Path) -> dict[_Recording, Path]:
    """Return the audio file of each recording. They must be in the order of the tables."""
    clips = {}
    by_shard = defaultdict(list)
    for recording in recordings:
        if recording.wav_filename:
            clips[recording] = absolute(folder / recording.wav_filename)
        else:
            by_shard[recording.file].append(recording)
    for shard, embedded in by_shard.items():
        files = extract_audio(shard, [recording.row for recording in embedded], store)
        clips.update(zip(embedded, files, strict=True))
    return clips


BENCHMARK = Definition(
    read=_read,
    protocol="cml-tts",
    title="CML-TTS",
    owns=lambda path, request: path.is_dir() and bool(_language_folders(path)),
)
