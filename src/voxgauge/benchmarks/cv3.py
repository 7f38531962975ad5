"""CV3-Eval's zero-shot and cross-lingual tasks, and ZTTS2-Eval, which has the same layout."""

from dataclasses import replace
from pathlib import Path

from voxgauge.benchmarks.definition import Definition, Request
from voxgauge.benchmarks.downloads import from_archive, home_of
from voxgauge.benchmarks.lines import fields_of, note_on_missing
from voxgauge.errors import InputError
from voxgauge.manifests.item import Benchmark
from voxgauge.manifests.paths import is_file, parts_of
from voxgauge.manifests.table import Row, Table

NAME = "cv3"
URL = (
    "https://github.com/FunAudioLLM/CV3-Eval/archive/"
    "f3b7ed549e7c165b5625503028b4af3809403851.tar.gz"
)
_TASKS = ("zero_shot", "cross_lingual_zeroshot")
_ZTTS2_TASKS = ("clean", "in-the-wild")  # unlike CV3's, they have splits of the same names
_PROMPTS = "prompt_wav.scp"
_AUDIO_LISTS = {"ref_audio": _PROMPTS, "gt_audio": "target_wav.scp"}


def _splits(path: Path) -> list[Path]:
    """Under the repository, its `data` folder, a task, or one split."""
    names = sorted((*_TASKS, *_ZTTS2_TASKS))
    if path.parent.name in names and is_file(path / _PROMPTS):
        return [path]
    tasks = [above / name for above in (path / "data", path) for name in names]
    tasks += [path] * (path.name in names)
    return [file.parent for task in tasks for file in sorted(task.glob(f"*/{_PROMPTS}"))]


def _read(request: Request) -> Table:
    data = request.data or from_archive(URL, None, home_of(NAME) / "CV3-Eval")
    if not (splits := _splits(data)):
        raise InputError(
            f"{data} is no copy of CV3-Eval or ZTTS2-Eval: it has no data/TASK/SPLIT/{_PROMPTS} "
            f"for any of the tasks {', '.join((*_TASKS, *_ZTTS2_TASKS))}."
        )
    rows = [row for split in splits for row in _rows(split)]
    wanted = (r.cells for r in rows if request.wants(r.cells["subset"], r.cells["task"]))
    prompts = (prompt for cells in wanted if isinstance(prompt := cells["ref_audio"], Path))
    return Table(rows, (data,), data, notes=note_on_missing(prompts))


def _rows(split: Path) -> list[Row]:
    def by_id(name: str, value: str) -> dict[str, str]:
        lines = fields_of(split / name, None, f"an id, {value}") if is_file(split / name) else ()
        return dict(fields for _, fields in lines)

    def located(written: str) -> Path:
        """Paths start from the repository's root, but a split may have been copied out of it."""
        parts = parts_of(written)
        if parts[:3] == ["data", task, split.name]:
            return split.joinpath(*parts[3:])
        return split.parent.parent.parent / written

    task = split.parent.name
    subset = split.name if task in _TASKS else f"{task}/{split.name}"
    audio = {column: by_id(name, "a path") for column, name in _AUDIO_LISTS.items()}
    prompt_texts, rows = by_id("prompt_text", "a text"), []
    for origin, (name, text) in fields_of(split / "text", None, "an id, a text"):
        if name not in audio["ref_audio"]:
            raise InputError(f"{origin}: {_PROMPTS} beside it has no line for {name[:60]!r}.")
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
        rows.append(Row(origin, cells | clips))
    return rows


def _finish(benchmark: Benchmark, request: Request) -> Benchmark:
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
