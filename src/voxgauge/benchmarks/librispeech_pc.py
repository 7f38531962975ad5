"""F5-TTS's 1,127 pairs of prompt and sentence from LibriSpeech-PC test-clean."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from voxgauge.benchmarks.definition import Definition, Request
from voxgauge.benchmarks.downloads import from_archive, from_web, home_of, together
from voxgauge.benchmarks.lines import fields_of, note_on_missing
from voxgauge.errors import InputError
from voxgauge.manifests.item import Benchmark
from voxgauge.manifests.paths import is_file
from voxgauge.manifests.table import Row, Table, some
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
    """The list, and the folder of speakers."""
    home = home_of(NAME)

    def published_list() -> Path:
        by_hand = "get it elsewhere and put it in the LibriSpeech folder that --data names"
        return from_web(LIST_URL, LIST_SHA256, home, by_hand)

    if data is None:
        listed, data = together(
            published_list, lambda: from_archive(AUDIO_URL, AUDIO_SHA256, home / "LibriSpeech")
        )
        return listed, data / "test-clean"
    given, data = (data, data.parent) if is_file(data) else (data / LIST, data)
    folders = (data / "LibriSpeech" / "test-clean", data / "test-clean", data)
    speakers = next(filter(Path.is_dir, folders))
    places = (given, speakers / LIST, speakers.parent / LIST)
    return next(filter(is_file, places), None) or published_list(), speakers


def _read(request: Request) -> Table:
    listed, speakers = _locate(request.data)

    def recording(name: str, origin: str) -> Path:
        if not (parts := _ID.fullmatch(name)):
            raise InputError(f"{origin}: {name[:60]!r} is not an id such as 4992-23283-0000.")
        return speakers / parts[1] / parts[2] / f"{name}.flac"

    rows: list[Row] = []
    files: list[Path] = []
    for origin, (prompt, _, prompt_text, name, _, text) in fields_of(listed, "\t", _FORM):
        audio = {"ref_audio": recording(prompt, origin), "gt_audio": recording(name, origin)}
        cells = {"id": name, "text": text, "lang": "en", "voice_id": name.partition("-")[0]}
        rows.append(Row(origin, {**cells, **audio, "ref_text": prompt_text}))
        files += audio.values()
    notes = note_on_missing(files)
    if sha256(listed) != LIST_SHA256:
        notes += (f"{listed} differs from the list that F5-TTS published.",)
    return Table(rows, (speakers,), listed, n_total=_N_ITEMS, notes=notes)


def _with_transcripts(benchmark: Benchmark, request: Request) -> Benchmark:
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
    return {name: text.lower() for _, (name, text) in fields_of(file, None, "an id, a text")}


BENCHMARK = Definition(
    read=_read,
    protocol=NAME,
    title="LibriSpeech-PC",
    finish=_with_transcripts,
    owns=lambda path, request: path.name == LIST or is_file(path / LIST),
)
