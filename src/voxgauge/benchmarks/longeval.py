"""Reads Kyutai's TTS-Longeval: news articles and dialogues of minutes, in English and French."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from voxgauge.benchmarks.definition import BenchmarkRequest, Definition
from voxgauge.benchmarks.downloads import download_all, from_hub, from_web, home_of
from voxgauge.benchmarks.lines import note_on_missing
from voxgauge.errors import InputError, RunError
from voxgauge.manifests.formats import read_table
from voxgauge.manifests.paths import is_file
from voxgauge.manifests.table import ManifestRow, ManifestTable, read_lines

NAME = "longeval"
VOICES = "kyutai/voices_tts_longeval"
LISTS_URL = (
    "https://raw.githubusercontent.com/kyutai-labs/tts_longeval/"
    "4c333b1fcaab2958dd1807d7c8b4219bb034580d/datasets"
)
SHA256 = {
    "ntrex_eng": "4726d894a94f59cd3f479147d179df8ca96c00105cb358f0bc3b314a7c0687ae",
    "ntrex_fra": "9e68294fadbd11d7b10be1f6be01e24b0a1ae3d52e7a45be5eceb3ef3223ea25",
    "synth_dialogs_en": "2564ae0f629de8c55443dff85a283359c681807ae77e58023f2a14ae3f8ecb67",
    "synth_dialogs_fr": "eb624782389997c762fcb1e94b777390467eab3465c940a83bf182780c8335ae",
}


def _lists(request: BenchmarkRequest) -> list[Path]:
    """Return the four long lists, and any other list in the user's copy that `--subsets` names."""
    data = request.data
    if data is None:
        downloads = [
            partial(from_web, f"{LISTS_URL}/{name}.jsonl", digest, home_of(NAME))
            for name, digest in SHA256.items()
        ]
        return download_all(*downloads)
    if is_file(data):
        return [data]
    files = sorted([*data.glob("*.jsonl"), *data.glob("datasets/*.jsonl")])
    lists = [path for path in files if path.stem in (*SHA256, *request.subsets)]
    if not lists:
        raise InputError(
            f"{data} is not a copy of tts_longeval: it has none of the lists {', '.join(SHA256)}. "
            "Give the repository's folder as --data."
        )
    return lists


def _voices(lists: Sequence[Path], names: Sequence[str], is_copy: bool) -> tuple[Path, list[str]]:
    """Return the folder of the voice prompts with these names, and notes for the user.

    The prompts are downloaded unless they are near the lists. If that fails and the lists are the
    user's own copy, the error becomes a note, because not every metric needs the prompts.
    """
    near = (lists[0].parent, lists[0].parent.parent, lists[0].parent.parent.parent)
    places = [folder / name for folder in near for name in ("voices_tts_longeval", "voices", "")]
    for place in places:
        if any(is_file(place / name) for name in names):
            return place, []

    def has_all_prompts(folder: Path) -> bool:
        return all(is_file(folder / name) for name in names)

    files = [*names, *(Path(name).with_suffix(".txt").as_posix() for name in names)]
    try:
        return from_hub(VOICES, files, has_all_prompts, f"put it in {places[0]}"), []
    except RunError as error:
        if not is_copy:
            raise
        return places[0], [str(error)]


def _strings(script: ManifestRow, key: str) -> list[str]:
    """Return a cell of the row, or raise an InputError unless it is a list of texts."""
    value = script.cells.get(key)
    if not (value and isinstance(value, list) and all(isinstance(one, str) for one in value)):
        raise InputError(
            f"{script.origin}: `{key}` must be a list of texts. Use the list as it was published."
        )
    return value


def _read(request: BenchmarkRequest) -> ManifestTable:
    """Return a row for each article or dialogue. Each list is a subset."""
    lists = _lists(request)
    scripts = [
        (path.stem, script, _strings(script, "speaker_audios"))
        for path in lists
        for script in read_table(path).rows
    ]
    names = sorted({name for _, _, prompt_names in scripts for name in prompt_names})
    if not names:
        raise InputError(f"{lists[0]} has no rows to score. Use the list as it was published.")
    folder, notes = _voices(lists, names, is_copy=request.data is not None)
    rows = [
        _row(subset, script, [folder / name for name in prompt_names])
        for subset, script, prompt_names in scripts
    ]
    notes += note_on_missing(folder / name for name in names)
    return ManifestTable(rows, (folder,), request.data or lists[0].parent, notes=tuple(notes))


def _row(subset: str, script: ManifestRow, prompts: Sequence[Path]) -> ManifestRow:
    """Return one of Kyutai's rows with a manifest's columns. Its speakers speak in turn."""
    turns = _strings(script, "turns")
    if not script.cells.get("id"):
        raise InputError(f"{script.origin}: `id` is missing. Give every row an id.")
    column_suffixes = [""]
    if len(prompts) > 1:
        column_suffixes = [f"_S{n}" for n in range(1, len(prompts) + 1)]
        turns = [f"[S{n % len(prompts) + 1}] {turn}" for n, turn in enumerate(turns)]
    tags = script.cells.get("tags")
    cells = {
        "id": f"{subset}/{script.cells['id']}",
        "subset": subset,
        "lang": script.cells.get("language", "en"),
        "text": " ".join(turns),
        "topic": tags[0] if tags and isinstance(tags, list) else "",
    }
    for suffix, prompt in zip(column_suffixes, prompts, strict=True):
        cells[f"ref_audio{suffix}"] = prompt
        text_file = prompt.with_suffix(".txt")
        if is_file(text_file):
            cells[f"ref_text{suffix}"] = " ".join(read_lines(text_file))
    return ManifestRow(script.origin, cells)


BENCHMARK = Definition(read=_read, protocol=NAME, title="TTS-Longeval", lone_layouts=("{name}",))
