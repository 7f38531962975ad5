"""seed-tts-eval: lists of `id|prompt text|prompt.wav|text|recording.wav`, and shorter forms."""

import re
from collections.abc import Iterator
from pathlib import Path

from voxgauge.benchmarks.definition import Definition, Request
from voxgauge.errors import InputError
from voxgauge.manifests.formats import find_manifest, list_start
from voxgauge.manifests.lists import split_list
from voxgauge.manifests.paths import is_file, names_audio, parts_of, stem_of
from voxgauge.manifests.table import Row, Table, read_lines

PROTOCOL = "seed-tts"
_SUBSETS = {"en": "en/meta.lst", "zh": "zh/meta.lst", "hard": "zh/hardcase.lst"}
_FORMS = {
    2: ("id", "text"),
    3: ("id", "text", "ref_audio"),
    4: ("id", "ref_text", "ref_audio", "text"),
    5: ("id", "ref_text", "ref_audio", "text", "gt_audio"),
}


def _is_list(path: Path, request: Request) -> bool:
    lines = list_start(path, request.columns).values()
    if {len(cells) for cells in lines} == {2}:  # as LJSpeech's may be
        return request.protocol == PROTOCOL or path.suffix.lower() == ".lst"
    return any(len(cells) > 2 and names_audio(cells[2]) for cells in lines)


def _read(request: Request) -> Table:
    data = request.local_copy("the test set that github.com/BytedanceSpeech/seed-tts-eval links")
    if lists := {name: data / file for name, file in _SUBSETS.items() if is_file(data / file)}:
        rows = [row for name, path in lists.items() for row in _rows(path, request, name)]
        return Table(rows, (data,), data)
    if not is_file(path := find_manifest(data)):
        raise InputError(
            f"{data} is no copy of seed-tts-eval: it has no en/meta.lst or zh/meta.lst."
        )
    return Table(_rows(path, request), (path.parent,), path)


def _rows(path: Path, request: Request, subset: str = "") -> Iterator[Row]:
    words = re.split(r"[\W_]+", f"{path.stem} {path.parent.name}".lower())
    named = next((word for word in words if word in ("en", "zh")), "")
    lang = named if subset else request.lang or named
    for origin, cells in split_list(path, read_lines(path)).items():
        if len(cells) not in _FORMS or not all(map(names_audio, cells[2::2])):
            raise InputError(
                f"{origin}: a seed-tts line has 2 to 5 fields, of which the third and fifth are "
                "audio files: id|prompt text|prompt.wav|text|recording.wav"
            )
        cells[0] = stem_of(cells[0])
        if subset:  # paths start from the list's folder, and the table's from the one above
            cells[2::2] = [str(path.parent / clip) for clip in cells[2::2]]
        fields = dict(zip(_FORMS[len(cells)], cells, strict=True))
        if len(cells) == 4 and (recording := _published_recording(path, cells[0], cells[2])):
            fields["gt_audio"] = str(recording)
        yield Row(origin, {**fields, "lang": lang, "subset": subset})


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
