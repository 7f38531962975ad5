"""Reads ZeroBench-TTS, recognises its copies and lists, and says where its clips may be."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from voxgauge.benchmarks.definition import BenchmarkRequest, Definition
from voxgauge.benchmarks.downloads import from_hub
from voxgauge.errors import InputError
from voxgauge.manifests.formats import find_manifest, read_table
from voxgauge.manifests.item import Benchmark, Item
from voxgauge.manifests.paths import is_file
from voxgauge.manifests.rows import read_items
from voxgauge.manifests.structured import open_parquet, read_parquet, shards_in
from voxgauge.manifests.table import ManifestRow, ManifestTable
from voxgauge.tables import stream_lines

NAME = "zerobench"
REPOSITORY = "zeroweight-ai/ZeroBench-TTS"
SUBSETS = ("challenging", "code_switch", "cross_lingual", "vietnamese")
N_ITEMS = 137
_METADATA, _VOICES = "metadata.jsonl", "voices.jsonl"
_SCHEMA = frozenset({"voice_id", "text_normalized", "voice_source", "length_bucket"})
_LAYOUTS = ("{subset}/{voice_id}", "wav/{subset}/{voice_id}", "{flat_id}", "{subset}_{voice_id}")


def _is_copy(path: Path, request: BenchmarkRequest) -> bool:
    """Return whether the path is a copy of ZeroBench-TTS, as JSON Lines or as parquet files."""
    metadata = path if path.name == _METADATA else path / _METADATA
    if is_file(metadata):
        first_line = next(stream_lines(metadata), "")
        has_voices = is_file(metadata.with_name(_VOICES)) and '"voice_id"' in first_line
        has_schema = all(f'"{column}"' in first_line for column in _SCHEMA)
        return (has_voices and '"subset"' in first_line) or has_schema
    shards = shards_in(path)
    if not shards or not all(shard.stem in SUBSETS for shard in shards):
        return False
    with open_parquet(shards[0]) as file:
        return _SCHEMA.issubset(file.schema_arrow.names)


def _read(request: BenchmarkRequest) -> ManifestTable:
    """Return the benchmark's rows, from the user's copy or else from a download."""
    path = find_manifest(request.data or _download())
    shards = shards_in(path)
    if not shards:
        return read_table(path, request.columns)
    rows = (  # A row may lack its subset, which the file's name gives.
        ManifestRow(
            origin, {"subset": shard.stem, "id": f"{shard.stem}/{cells.get('voice_id')}", **cells}
        )
        for shard in shards
        for origin, cells in read_parquet(shard)
    )
    siblings = list(filter(is_file, (shards[0].with_stem(name) for name in SUBSETS)))
    n_total = sum(map(_count_rows, siblings)) if len(siblings) > 1 else N_ITEMS
    return ManifestTable(rows, (shards[0].parent, shards[0].parent.parent), path, n_total=n_total)


def _count_rows(path: Path) -> int:
    with open_parquet(path) as file:
        return int(file.metadata.num_rows)


def _download() -> Path:
    return from_hub(REPOSITORY, [_METADATA, _VOICES, "audio/*"], _is_complete) / _METADATA


def _is_complete(folder: Path) -> bool:
    """Return whether a download has the metadata and every voice prompt that it names."""
    metadata = folder / _METADATA
    if not is_file(metadata):
        return False
    prompts = (cells.get("ref_audio") for _, cells in read_table(metadata).rows)
    return all(is_file(folder / str(prompt)) for prompt in prompts)


def _whole_benchmark(request: BenchmarkRequest) -> Benchmark:
    """Return all the benchmark's items, with the columns that a list leaves out."""
    try:
        return read_items(_read(replace(request, columns=())), request.lang, request.store)
    except (InputError, OSError) as error:
        raise InputError(
            "A ZeroBench-TTS list leaves out the normalised texts, so its benchmark is needed, "
            f"but that cannot be read: {error} If your copy has moved, give it as --data."
        ) from error


def _finish(benchmark: Benchmark, request: BenchmarkRequest) -> Benchmark:
    """Give each item the columns that `voxgauge manifest` left out, from the benchmark's data."""
    whole, items = _whole_benchmark(request), []
    originals = {_key(item): item for item in whole.items}
    for item in sorted(benchmark.items, key=lambda item: (item.subset, item.voice_id)):
        if (original := originals.get(_key(item))) is None:
            raise InputError(
                f"{item.origin}: {item.id!r} with this text is not in the benchmark at "
                f"{whole.path}. Write the manifest again, or score the benchmark itself."
            )
        item = replace(item, text_normalized=original.text_normalized, ref_audio=original.ref_audio)
        items.append(replace(item, extra={**original.extra, **item.extra}))
    n_total = whole.n_total * _n_takes(items) // _n_takes(whole.items)
    layouts = _layouts(items) or benchmark.layouts
    return replace(benchmark, items=tuple(items), n_total=n_total, layouts=layouts)


def _review(benchmark: Benchmark, request: BenchmarkRequest) -> Benchmark:
    """Claim a list that the official scorer wrote, and add a note to one that only looks like it.

    Such a list does not name the benchmark. It is recognised because its voice prompts are in a
    copy of the benchmark that has all of its rows.
    """
    items = benchmark.items
    if not all(item.subset and item.voice_id for item in items):
        return benchmark
    prompt = items[0].ref_audio
    copy = prompt.parent.parent / _METADATA if isinstance(prompt, Path) else None
    if copy and _is_copy(copy, request):
        whole = _whole_benchmark(replace(request, data=copy))
        if set(map(_key, items)) <= set(map(_key, whole.items)):
            return replace(benchmark, known_as=NAME, data=copy)
    if request.protocol == NAME:
        return replace(benchmark, layouts=benchmark.layouts + _layouts(items))
    if request.protocol or not all(item.subset in SUBSETS for item in items):
        return benchmark
    note = (
        "These rows look like ZeroBench-TTS's, but are scored as your own manifest. To score the "
        f"benchmark, give `{NAME}` or a list that `voxgauge manifest` wrote. To score these rows "
        f"by its rules, pass --protocol {NAME}."
    )
    return replace(benchmark, notes=(*benchmark.notes, note))


def _key(item: Item) -> tuple[str, str, str]:
    return item.subset, item.voice_id, item.text


def _n_takes(items: Sequence[Item]) -> int:
    """Return the largest number of items that one voice has in one subset."""
    return max(Counter((item.subset, item.voice_id) for item in items).values())


def _layouts(items: Sequence[Item]) -> tuple[str, ...]:
    """Return the places where the official scorer looks for clips, or none if there are takes."""
    if _n_takes(items) > 1:  # These places name a clip after its voice, which all takes share.
        return ()
    return (*_LAYOUTS, "{voice_id}") if len({item.subset for item in items}) == 1 else _LAYOUTS


BENCHMARK = Definition(
    read=_read,
    protocol=NAME,
    title=REPOSITORY,
    listed=("id", "subset", "voice_id", "text", "lang", "ref_audio", "ref_text", "output_wav"),
    finish=_finish,
    is_default=True,
    owns=_is_copy,
    review=_review,
)
