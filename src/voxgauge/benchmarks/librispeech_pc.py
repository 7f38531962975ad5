"""Reads F5-TTS's 1,127 pairs of voice prompt and sentence from LibriSpeech-PC test-clean."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from voxgauge.benchmarks.definition import BenchmarkRequest, Definition
from voxgauge.benchmarks.downloads import download_all, from_archive, from_web, home_of
from voxgauge.benchmarks.lines import note_on_missing, read_fields
from voxgauge.errors import InputError
from voxgauge.manifests.item import Benchmark
from voxgauge.manifests.paths import is_file
from voxgauge.manifests.table import ManifestRow, ManifestTable, some
from voxgauge.models.weights.local import sha256

NAME = "librispeech-pc"
LIST = "librispeech_pc_test_clean_cross_sentence.lst"
LIST_URL = (
    "https://raw.githubusercontent.com/SWivid/F5-TTS/"
    f"2ae2c9bd9b64dab2cb069c4b97e5e7673c521e01/data/{LIST}"
)
LIST_SHA256 = "09811d521effa4eeb1da655f7379de97343b2f5ea86d829ec7ccb8656758a10f"
AUDIO_URL = "https://www.openslr.org/resources/12/test-clean.tar.gz"
AUDIO_SHA256 = "39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23"
_N_ITEMS = 1127
_PROTOCOL_OF_TRANSCRIPTS = "librispeech-pc-k2"
_FORM = "the prompt's id, its seconds, its text, the sentence's id, its seconds, its text"
_ID = re.compile(r"(\d+)-(\d+)-\d+")


def _locate(data: Path | None) -> tuple[Path, Path]:
    """Return F5-TTS's list and the folder of speakers. What `data` lacks is downloaded."""
    home = home_of(NAME)

    def download_list() -> Path:
        by_hand = "get it elsewhere and put it in the LibriSpeech folder that --data names"
        return from_web(LIST_URL, LIST_SHA256, home, by_hand)

    def download_audio() -> Path:
        return from_archive(AUDIO_URL, AUDIO_SHA256, home / "LibriSpeech")

    if data is None:
        list_file, corpus = download_all(download_list, download_audio)
        return list_file, corpus / "test-clean"
    given_list, folder = (data, data.parent) if is_file(data) else (data / LIST, data)
    candidates = (folder / "LibriSpeech" / "test-clean", folder / "test-clean", folder)
    speakers = next(filter(Path.is_dir, candidates))
    for list_file in (given_list, speakers / LIST, speakers.parent / LIST):
        if is_file(list_file):
            return list_file, speakers
    return download_list(), speakers


def _read(request: BenchmarkRequest) -> ManifestTable:
    """Return a row for each pair, with its voice prompt and its human recording."""
    list_file, speakers = _locate(request.data)

    def recording(name: str, origin: str) -> Path:
        if not (parts := _ID.fullmatch(name)):
            raise InputError(
                f"{origin}: {name[:60]!r} is not an id such as 4992-23283-0000. "
                "Use the list as it was published."
            )
        return speakers / parts[1] / parts[2] / f"{name}.flac"

    rows: list[ManifestRow] = []
    files: list[Path] = []
    for origin, (prompt, _, prompt_text, name, _, text) in read_fields(list_file, "\t", _FORM):
        audio = {"ref_audio": recording(prompt, origin), "gt_audio": recording(name, origin)}
        cells = {"id": name, "text": text, "lang": "en", "voice_id": name.partition("-")[0]}
        rows.append(ManifestRow(origin, {**cells, **audio, "ref_text": prompt_text}))
        files += audio.values()
    notes = note_on_missing(files)
    if sha256(list_file) != LIST_SHA256:
        notes += (f"{list_file} differs from the list that F5-TTS published.",)
    return ManifestTable(rows, (speakers,), list_file, n_total=_N_ITEMS, notes=notes)


def _with_transcripts(benchmark: Benchmark, request: BenchmarkRequest) -> Benchmark:
    """Give each item LibriSpeech's own transcript as its `text_normalized`.

    F5-TTS's texts are those of the books, and a few differ in their words from what was read.
    """
    transcripts_in = cache(_read_transcripts)
    items = []
    for item in benchmark.items:
        if not item.text_normalized and isinstance(item.gt_audio, Path):
            transcript = transcripts_in(item.gt_audio.parent).get(item.gt_audio.stem, "")
            item = replace(item, text_normalized=transcript)
        items.append(item)
    lacking = [item.id for item in items if not item.text_normalized]
    if lacking and request.protocol == _PROTOCOL_OF_TRANSCRIPTS:
        raise InputError(
            f"{request.protocol} scores against LibriSpeech's own transcripts, and this copy has "
            f"none for {some(lacking, 3)}. Put each SPEAKER-CHAPTER.trans.txt beside its "
            "recordings, as in test-clean.tar.gz."
        )
    return replace(benchmark, items=tuple(items))


def _read_transcripts(chapter: Path) -> dict[str, str]:
    """Return the transcripts in a chapter's folder by their ids, in lower case."""
    file = chapter / f"{chapter.parent.name}-{chapter.name}.trans.txt"
    if not is_file(file):
        return {}
    return {name: text.lower() for _, (name, text) in read_fields(file, None, "an id, a text")}


BENCHMARK = Definition(
    read=_read,
    protocol=NAME,
    title="LibriSpeech-PC",
    finish=_with_transcripts,
    owns=lambda path, request: path.name == LIST or is_file(path / LIST),
)
