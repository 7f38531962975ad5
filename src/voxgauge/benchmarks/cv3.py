"""Reads CV3-Eval's zero-shot and cross-lingual tasks, and ZTTS2-Eval, which has its layout."""

from dataclasses import replace
from pathlib import Path

from voxgauge.benchmarks.definition import BenchmarkRequest, Definition
from voxgauge.benchmarks.downloads import from_archive, home_of
from voxgauge.benchmarks.lines import note_on_missing, read_fields
from voxgauge.errors import InputError
from voxgauge.manifests.item import Benchmark
from voxgauge.manifests.paths import is_file, parts_of
from voxgauge.manifests.table import ManifestRow, ManifestTable

NAME = "cv3"
URL = (
    "https://github.com/FunAudioLLM/CV3-Eval/archive/"
    "f3b7ed549e7c165b5625503028b4af3809403851.tar.gz"
)
_TASKS = ("zero_shot", "cross_lingual_zeroshot")
_ZTTS2_TASKS = ("clean", "in-the-wild")  # These two have splits of the same names.
_PROMPTS = "prompt_wav.scp"
_AUDIO_LISTS = {"ref_audio": _PROMPTS, "gt_audio": "target_wav.scp"}


def _splits(path: Path) -> list[Path]:
    """Return the split folders under the repository, its `data` folder, a task or one split."""
    names = sorted((*_TASKS, *_ZTTS2_TASKS))
    if path.parent.name in names and is_file(path / _PROMPTS):
        return [path]
    tasks = [above / name for above in (path / "data", path) for name in names]
    if path.name in names:
        tasks.append(path)
    return [file.parent for task in tasks for file in sorted(task.glob(f"*/{_PROMPTS}"))]


def _read(request: BenchmarkRequest) -> ManifestTable:
    """Return the rows of every split, from the user's copy or else from a download."""
    data = request.data or from_archive(URL, None, home_of(NAME) / "CV3-Eval")
    splits = _splits(data)
    if not splits:
        raise InputError(
            f"{data} is not a copy of CV3-Eval or ZTTS2-Eval: it has no data/TASK/SPLIT/{_PROMPTS} "
            f"for any of the tasks {', '.join((*_TASKS, *_ZTTS2_TASKS))}. "
            "Give the repository's folder as --data."
        )
    rows = [row for split in splits for row in _rows(split)]
    prompts = [
        Path(str(cells["ref_audio"]))
        for _, cells in rows
        if request.wants(cells["subset"], cells["task"])
    ]
    return ManifestTable(rows, (data,), data, notes=note_on_missing(prompts))


def _rows(split: Path) -> list[ManifestRow]:
    """Return a row for each line of a split's `text` file."""

    def by_id(name: str, description: str) -> dict[str, str]:
        """Return the value for each id in one of the split's files, or {} if it is absent."""
        if not is_file(split / name):
            return {}
        lines = read_fields(split / name, None, f"an id, {description}")
        return dict(fields for _, fields in lines)

    def located(written: str) -> Path:
        """Return the file at a path that starts from the repository's root."""
        # The split may have been copied out of the repository.
        parts = parts_of(written)
        if parts[:3] == ["data", task, split.name]:
            return split.joinpath(*parts[3:])
        return split.parent.parent.parent / written

    task = split.parent.name
    subset = split.name if task in _TASKS else f"{task}/{split.name}"
    audio = {column: by_id(name, "a path") for column, name in _AUDIO_LISTS.items()}
    prompt_texts, rows = by_id("prompt_text", "a text"), []
    for origin, (name, text) in read_fields(split / "text", None, "an id, a text"):
        if name not in audio["ref_audio"]:
            raise InputError(
                f"{origin}: {_PROMPTS} beside it has no line for {name[:60]!r}. "
                "Add its voice prompt there, or use the lists as they were published."
            )
        cells = {
            "id": f"{subset}/{name}",
            "subset": subset,
            "task": task,
            "lang": split.name.rpartition("_")[2],
            "text": text,
            "ref_text": prompt_texts.get(name),
            "output_wav": f"{subset}/wavs/{name}.wav",
        }
        clips = {column: located(paths[name]) for column, paths in audio.items() if name in paths}
        rows.append(ManifestRow(origin, cells | clips))
    return rows


def _finish(benchmark: Benchmark, request: BenchmarkRequest) -> Benchmark:
    """Give the benchmark ZTTS2-Eval's name and a note, if the items are from that test set."""
    if not any(item.extra.get("task") in _ZTTS2_TASKS for item in benchmark.items):
        return benchmark
    note = "ZTTS2-Eval's own scorer has other models and text rules, so its figures differ."
    return replace(benchmark, name="ZTTS2-Eval", notes=(*benchmark.notes, note))


BENCHMARK = Definition(
    read=_read,
    protocol=NAME,
    title="CV3-Eval",
    layouts=tuple(f"{task}/{{subset}}/wavs/{{name}}" for task in _TASKS),
    lone_layouts=("wavs/{name}", "{name}"),
    subset_groups="task",
    unranked_subsets=(
        *("hard_en", "hard_zh"),
        *("to_en", "to_ja", "to_ko", "to_zh", "to_hard_en", "to_hard_zh"),
    ),
    finish=_finish,
    owns=lambda path, request: bool(_splits(path)),
)
