"""Reads MiniMax's multilingual test set: 100 sentences and two voices in each of 24 languages."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from voxgauge.benchmarks.definition import BenchmarkRequest, Definition
from voxgauge.benchmarks.downloads import from_hub
from voxgauge.benchmarks.lines import read_fields
from voxgauge.errors import InputError
from voxgauge.manifests.paths import is_file, names_audio
from voxgauge.manifests.table import ManifestRow, ManifestTable, some

REPOSITORY = "MiniMaxAI/TTS-Multilingual-Test-Set"
_PROMPT_TEXTS = "speaker/prompt_text.txt"
_N_LANGUAGES = 24


def _lists(data: Path) -> list[Path]:
    return sorted(data.glob("text/[!.]*.txt"))


def _is_complete(data: Path) -> bool:
    """Return whether a download has the texts and both voice prompts of every language."""
    prompts = list(data.glob("speaker/*/*/*.mp3"))
    return len(_lists(data)) >= _N_LANGUAGES and len(prompts) >= 2 * _N_LANGUAGES


def _read(request: BenchmarkRequest) -> ManifestTable:
    """Return the rows of every language, from the user's copy or else from a download."""
    files = [_PROMPT_TEXTS, "speaker/*", "text/*"]
    data = request.data or from_hub(REPOSITORY, files, _is_complete)
    present = {_PROMPT_TEXTS: is_file(data / _PROMPT_TEXTS), "text/LANGUAGE.txt": _lists(data)}
    if absent := [name for name in present if not present[name]]:
        raise InputError(
            f"{data} is not a copy of {REPOSITORY}: it lacks {' and '.join(absent)}. "
            "Give the folder that holds text/ and speaker/ as --data."
        )
    lines = read_fields(data / _PROMPT_TEXTS, "|", "a clip, its text")
    prompt_texts = dict(fields for _, fields in lines)
    rows = [row for path in _lists(data) for row in _rows(path, prompt_texts)]
    wanted = [cells for _, cells in rows if request.wants(cells["subset"])]
    if lacking := sorted({str(cells["voice_id"]) for cells in wanted if not cells["ref_audio"]}):
        raise InputError(
            f"{data / 'speaker'} must hold one clip in LANGUAGE/SPEAKER/ for each speaker, "
            f"and does not for {some(lacking, 2 * _N_LANGUAGES)}. Download those folders again, "
            "or choose other languages with --subsets."
        )
    return ManifestTable(rows, (data,), data)


def _rows(path: Path, prompt_texts: dict[str, str]) -> Iterator[ManifestRow]:
    """Yield a row for each line of a language's list. The ids number each speaker's lines."""
    language = path.stem
    prompts = _prompts(path.parents[1] / "speaker" / language, prompt_texts)
    n_lines: Counter[str] = Counter()
    for origin, (speaker, text) in read_fields(path, "|", "a speaker, a text"):
        n_lines[speaker] += 1
        prompt = prompts.get(speaker)
        cells = {
            "id": f"{speaker}_{n_lines[speaker]:03}",
            "subset": language,
            "lang": language,
            "voice_id": speaker,
            "text": text,
            "ref_audio": prompt,
            "ref_text": prompt_texts.get(prompt.name) if prompt else None,
        }
        yield ManifestRow(origin, cells)


def _prompts(language_folder: Path, prompt_texts: dict[str, str]) -> dict[str, Path]:
    """Return each speaker's voice prompt: the only clip in its folder, or the only with a text."""
    prompts = {}
    for folder in language_folder.glob("*/"):
        clips = [file for file in folder.glob("[!.]*") if names_audio(file.name)]
        candidates = [clip for clip in clips if clip.name in prompt_texts] or clips
        if len(candidates) == 1:
            prompts[folder.name] = candidates[0]
    return prompts


BENCHMARK = Definition(
    read=_read,
    protocol="minimax",
    title=REPOSITORY,
    layouts=("{subset}/{id}",),
    unranked_subsets=("ukrainian",),
    owns=lambda path, request: is_file(path / _PROMPT_TEXTS) and bool(_lists(path)),
)
