"""MiniMax's multilingual test set: 100 sentences in each of 24 languages, for two voices."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from voxgauge.benchmarks.definition import Definition, Request
from voxgauge.benchmarks.downloads import from_hub
from voxgauge.benchmarks.lines import fields_of
from voxgauge.errors import InputError
from voxgauge.manifests.paths import is_file, names_audio
from voxgauge.manifests.table import Row, Table, some

REPOSITORY = "MiniMaxAI/TTS-Multilingual-Test-Set"
_PROMPT_TEXTS = "speaker/prompt_text.txt"
_N_LANGUAGES = 24


def _lists(data: Path) -> list[Path]:
    return sorted(data.glob("text/[!.]*.txt"))


def _is_whole(data: Path) -> bool:
    prompts = list(data.glob("speaker/*/*/*.mp3"))
    return len(_lists(data)) >= _N_LANGUAGES and len(prompts) >= 2 * _N_LANGUAGES


def _read(request: Request) -> Table:
    data = request.data or from_hub(REPOSITORY, [_PROMPT_TEXTS, "speaker/*", "text/*"], _is_whole)
    has = {_PROMPT_TEXTS: is_file(data / _PROMPT_TEXTS), "text/LANGUAGE.txt": _lists(data)}
    if absent := [name for name, found in has.items() if not found]:
        raise InputError(f"{data} is no copy of {REPOSITORY}: it lacks {' and '.join(absent)}.")
    said = dict(fields for _, fields in fields_of(data / _PROMPT_TEXTS, "|", "a clip, its text"))
    rows = [row for path in _lists(data) for row in _rows(path, said)]
    wanted = (r.cells for r in rows if request.wants(r.cells["subset"]))
    if lacking := sorted({str(cells["voice_id"]) for cells in wanted if not cells["ref_audio"]}):
        raise InputError(
            f"{data / 'speaker'} must hold one clip in LANGUAGE/SPEAKER/ for each speaker, "
            f"and does not for {some(lacking, 2 * _N_LANGUAGES)}."
        )
    return Table(rows, (data,), data)


def _rows(path: Path, prompt_texts: dict[str, str]) -> Iterator[Row]:
    language, counts, prompts = path.stem, Counter[str](), {}
    for folder in (path.parents[1] / "speaker" / language).glob("*/"):
        clips = [file for file in folder.glob("[!.]*") if names_audio(file.name)]
        if len(clips := [clip for clip in clips if clip.name in prompt_texts] or clips) == 1:
            prompts[folder.name] = clips[0]
    for origin, (speaker, text) in fields_of(path, "|", "a speaker, a text"):
        counts[speaker] += 1
        prompt = prompts.get(speaker)
        cells = {
            "id": f"{speaker}_{counts[speaker]:03}",
            "subset": language,
            "lang": language,
            "voice_id": speaker,
            "text": text,
            "ref_audio": prompt,
            "ref_text": prompt and prompt_texts.get(prompt.name),
        }
        yield Row(origin, cells)


BENCHMARK = Definition(
    read=_read,
    protocol="minimax",
    title=REPOSITORY,
    layouts=("{subset}/{id}",),
    unranked_subsets=("ukrainian",),
    owns=lambda path, request: is_file(path / _PROMPT_TEXTS) and bool(_lists(path)),
)
