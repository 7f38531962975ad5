"""Reads seed-tts-eval's lists: `id|prompt text|prompt.wav|text|recording.wav`, or shorter."""

import re
from collections.abc import Iterator
from pathlib import Path

from voxgauge.benchmarks.definition import BenchmarkRequest, Definition
from voxgauge.errors import InputError
from voxgauge.manifests.formats import find_manifest, first_list_lines
from voxgauge.manifests.lists import split_list
from voxgauge.manifests.paths import is_file, names_audio, parts_of, stem_of
from voxgauge.manifests.table import ManifestRow, ManifestTable, read_lines

PROTOCOL = "seed-tts"
_SUBSETS = {"en": "en/meta.lst", "zh": "zh/meta.lst", "hard": "zh/hardcase.lst"}
_FORMS = {  # the columns of a line, by its number of fields
    2: ("id", "text"),
    3: ("id", "text", "ref_audio"),
    4: ("id", "ref_text", "ref_audio", "text"),
    5: ("id", "ref_text", "ref_audio", "text", "gt_audio"),
}


def _is_list(path: Path, request: BenchmarkRequest) -> bool:
    """Return whether the file is a list in one of seed-tts-eval's forms."""
    lines = first_list_lines(path, request.columns).values()
    if {len(cells) for cells in lines} == {2}:  # An LJSpeech list may have two fields too.
        return request.protocol == PROTOCOL or path.suffix.lower() == ".lst"
    return any(len(cells) > 2 and names_audio(cells[2]) for cells in lines)


def _read(request: BenchmarkRequest) -> ManifestTable:
    """Return the rows of the test set's three lists, or of the one list that the user gave."""
    data = request.local_copy("the test set that github.com/BytedanceSpeech/seed-tts-eval links")
    lists = {subset: data / file for subset, file in _SUBSETS.items() if is_file(data / file)}
    if lists:
        rows = [row for subset, path in lists.items() for row in _rows(path, request, subset)]
        return ManifestTable(rows, (data,), data)
    path = find_manifest(data)
    if not is_file(path):
        raise InputError(
            f"{data} is not a copy of seed-tts-eval: it has no en/meta.lst or zh/meta.lst. "
            "Give the unpacked test set, or one of its lists, as --data."
        )
    return ManifestTable(_rows(path, request), (path.parent,), path)


def _rows(path: Path, request: BenchmarkRequest, subset: str = "") -> Iterator[ManifestRow]:
    """Yield a row for each line of a list. `subset` is given if it is one of the test set's."""
    words = re.split(r"[\W_]+", f"{path.stem} {path.parent.name}".lower())
    lang_in_name = next((word for word in words if word in ("en", "zh")), "")
    lang = lang_in_name if subset else request.lang or lang_in_name
    for origin, cells in split_list(path, read_lines(path)).items():
        if len(cells) not in _FORMS or not all(map(names_audio, cells[2::2])):
            raise InputError(
                f"{origin}: a seed-tts line has 2 to 5 fields, of which the third and fifth are "
                "audio files: id|prompt text|prompt.wav|text|recording.wav. Correct the line, "
                "and remove any | from its texts."
            )
        cells[0] = stem_of(cells[0])
        if subset:  # The list's paths start from its own folder, not from the test set's.
            cells[2::2] = [str(path.parent / clip) for clip in cells[2::2]]
        fields = dict(zip(_FORMS[len(cells)], cells, strict=True))
        if len(cells) == 4 and (recording := _published_recording(path, cells[0], cells[2])):
            fields["gt_audio"] = str(recording)
        yield ManifestRow(origin, {**fields, "lang": lang, "subset": subset})


def _published_recording(path: Path, item_id: str, prompt: str) -> Path | None:
    """Return the human recording that the test set has beside a list, which does not name it."""
    # Beside a user's own list, `wavs` is more likely to hold the synthesised clips.
    is_published = path.parent.name in ("en", "zh") or "prompt-wavs" in parts_of(prompt)
    recording = path.parent / "wavs" / f"{item_id}.wav"
    return recording if is_published and is_file(recording) else None


BENCHMARK = Definition(
    read=_read,
    protocol=PROTOCOL,
    title="seed-tts-eval",
    layouts=("{subset}/{id}",),
    unranked_subsets=("hard",),
    owns=_is_list,
)
