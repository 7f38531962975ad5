"""Writes any benchmark or manifest as a list of clips to synthesise, for `voxgauge manifest`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from voxgauge.benchmarks.definition import find_named
from voxgauge.benchmarks.inputs import files_of_benchmark
from voxgauge.benchmarks.loading import Source, load_benchmark
from voxgauge.errors import InputError
from voxgauge.files import write_atomically
from voxgauge.files.guard import check_targets
from voxgauge.manifests import marks
from voxgauge.manifests.columns import fields_in_header
from voxgauge.manifests.item import Benchmark, Item
from voxgauge.manifests.paths import absolute, is_file, parts_of, stem_of
from voxgauge.records.scores import REGION

_COLUMNS = (
    *("id", "subset", "voice_id", "text", "lang", "ref_audio", "ref_text", "output_wav"),
    *("gt_audio", "audio", "text_normalized"),
)
_UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f<>:"|?*]|^\.+$|^~')
_MAX_NAME_BYTES = 200


def write_manifest(
    source: Source,
    out: str | Path,
    *,
    data: str | Path | None = None,
    subsets: Iterable[str] | None = None,
    lang: str | None = None,
    columns: Mapping[str, str] | None = None,
    normalized: bool = False,
    seed: int = 0,
    sentences: int = 1000,
) -> Benchmark:
    """Write one line for each clip to make. `score` reads the result as the benchmark itself.

    `normalized` asks for synthesis from the normalised text. Embedded audio is written to the
    folder `<out's stem>_audio`. The other options are `load_benchmark`'s.
    """
    out = absolute(out)
    if out.suffix.lower() not in (".jsonl", ".ndjson", ".json") or out.is_dir():
        raise InputError(
            f"Cannot write the list to {out}. It is JSON Lines, so give a file that ends in .jsonl."
        )
    benchmark = load_benchmark(
        source,
        data=data,
        lang=lang,
        subsets=subsets,
        columns=columns,
        seed=seed,
        sentences=sentences,
        store=out.with_name(f"{out.stem}_audio"),
    )
    _check_replaceable(out, benchmark)
    if normalized and not any(item.text_normalized for item in benchmark.items):
        raise InputError(
            f"{benchmark.name} has no `text_normalized` to synthesise from. "
            "Add that column, or leave --normalized out."
        )
    items = tuple(_with_output_names(benchmark))
    benchmark = replace(benchmark, items=items, normalised_input=normalized, path=out)
    lines = (json.dumps(row, ensure_ascii=False) for row in _rows(benchmark))
    if out.suffix.lower() == ".json":
        write_atomically(out, "[\n" + ",\n".join(lines) + "\n]\n")
    else:
        write_atomically(out, (line + "\n" for line in lines))
    return benchmark


def _check_replaceable(out: Path, benchmark: Benchmark) -> None:
    """Raise an InputError if `out` is an input, or a file that is not an earlier list of ours."""
    check_targets([out], files_of_benchmark(benchmark), called="the benchmark")
    if not is_file(out):
        return
    with out.open("rb") as file:
        start = file.read(2**20)
    if start.strip() and b'"output_wav"' not in start:
        raise InputError(f"{out} is a file that `manifest` did not write. Choose another name.")


def safe_name(wanted: str) -> str:
    """Return a clip's name without its extension, such that it cannot lead out of a folder."""
    return "/".join(
        _UNSAFE_IN_NAMES.sub("_", part).encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
        for part in parts_of(stem_of(wanted))
    )


def _with_output_names(benchmark: Benchmark) -> Iterator[Item]:
    """Yield the items, each with a unique `output_wav` that is safe to join to a folder."""
    layout = next(iter(benchmark.layouts), "{id}")
    taken: set[str] = set()
    for position, item in enumerate(benchmark.items, 1):
        wanted = item.output_wav or layout.format(
            id=item.id, subset=item.subset, voice_id=item.voice_id
        )
        name = safe_name(wanted)
        while not name or name.casefold() in taken:
            name += f"_{position}"
        taken.add(name.casefold())
        yield replace(item, output_wav=f"{name}.wav")


def _rows(benchmark: Benchmark) -> Iterator[dict[str, object]]:
    """Yield the row to write for each item, with the marks that name its benchmark."""
    items, definition = benchmark.items, find_named(benchmark.known_as)
    listed = definition.listed if definition else ()
    columns = listed or [name for name in _COLUMNS if any(getattr(item, name) for item in items)]
    mark_cells: dict[str, object] = {marks.NAME: definition.name} if definition else {}
    if listed and benchmark.data:
        mark_cells[marks.DATA] = str(benchmark.data)
    if definition or len(items) < benchmark.n_total:
        mark_cells[marks.TOTAL] = benchmark.n_total
    for item in items:
        row = {column: str(getattr(item, column) or "") for column in columns}
        row |= {column: str(audio) for column, audio in item.prompts.items()}
        if item.extra.get(REGION):
            row[REGION] = item.extra[REGION]
        if not listed:
            row |= {_extra_column_name(name, columns): value for name, value in item.extra.items()}
            row |= {f"transcript_{label}": text for label, text in item.transcripts.items()}
        if benchmark.normalised_input:
            row |= {"text": item.text_normalized or item.text, marks.WRITTEN_TEXT: item.text}
        yield row | mark_cells


def _extra_column_name(name: str, columns: Sequence[str]) -> str:
    """Return the name to write an extra column under, such that it is not read back as a field.

    This matters for a column with a field's name that `--column` chose not to use.
    """
    return f"unused_{name}" if name in columns or fields_in_header([name]) - set(columns) else name
