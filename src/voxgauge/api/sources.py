"""Reads the items of what the user names: a benchmark, a manifest, a folder or one clip."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from voxgauge.benchmarks import load_benchmark
from voxgauge.benchmarks.definition import find_named
from voxgauge.benchmarks.loading import Source
from voxgauge.errors import InputError, RunError
from voxgauge.manifests.bare import given_text, read_clip, read_clips
from voxgauge.manifests.folders import NoTextsError, clips_under
from voxgauge.manifests.formats import has_named_manifest
from voxgauge.manifests.item import TAKE, Benchmark
from voxgauge.manifests.paths import absolute, is_file, names_audio
from voxgauge.metrics.base import Metric
from voxgauge.metrics.needs import Needs
from voxgauge.metrics.registry import named
from voxgauge.options import ScoreOptions, names
from voxgauge.protocols import Protocol, load_protocol
from voxgauge.text import language_code


def is_clip(source: Source) -> bool:
    """Return whether the source is named like one audio file. The file need not exist."""
    path = _path_of(source)
    return path is not None and names_audio(path.name) and not _is_folder(path)


def read_source(source: Source, options: ScoreOptions, protocol: Protocol | None) -> Benchmark:
    """Return the source's items. A folder without texts gives one item for each clip in it."""
    path = _path_of(source)
    lang = language_code(options.lang) if options.lang else ""
    prompt = None if options.ref_audio is None else absolute(options.ref_audio)
    if prompt and not is_file(prompt):
        raise InputError(f"--ref-audio {options.ref_audio} is not a file that exists.")
    if path and is_clip(path):
        if options.wav_dirs or options.data or options.subsets or options.columns:
            raise InputError(
                f"{source} is one clip. Leave out --wav-dir, --data, --subsets and --column, "
                "which are for a manifest."
            )
        return read_clip(path, given_text(options.text, options.text_file), prompt, lang)
    if options.text is not None:
        raise InputError("--text is for one clip, such as clip.wav. A manifest has a text column.")
    if options.text_file is not None:
        raise InputError("--text-file is for one clip, such as clip.wav. Name the clip to score.")

    # A folder is first read as a data set with texts. If it is none, its clips are scored alone.
    folder = _possible_folder_of_clips(source, options)
    subsets = names(options.subsets)
    try:
        benchmark = _load(source, options, protocol)
    except InputError as error:
        has_no_texts = isinstance(error, NoTextsError)
        if folder and (has_no_texts or _needs_no_manifest(folder, options)) and clips_under(folder):
            notes = () if has_no_texts else (f"No manifest was used. {error}",)
            return replace(read_clips(folder, prompt, lang, subsets), notes=notes)
        raise
    if folder and _has_only_unrelated_texts(benchmark, folder):
        return replace(read_clips(folder, prompt, lang, subsets), notes=())
    if prompt:
        raise InputError("--ref-audio is for clips with no manifest. Add a ref_audio column.")
    return _with_takes_numbered(benchmark)


def needs_only_clips(options: ScoreOptions) -> bool:
    """Return whether the user named metrics, and none of them needs a text or other audio."""
    metrics = _named_metrics(options)
    return bool(metrics) and not any("text" in m.needs or m.references for m in metrics)


def _path_of(source: Source) -> Path | None:
    return absolute(source) if isinstance(source, str | os.PathLike) else None


def _is_folder(path: Path) -> bool:
    # Unlike `Path.is_dir`, this raises no error for a name that is too long.
    return os.path.isdir(path)  # noqa: PTH112


def _possible_folder_of_clips(source: Source, options: ScoreOptions) -> Path | None:
    """Return the source if it is a folder that may itself hold the clips to score."""
    path = _path_of(source)
    if not path or not _is_folder(path) or find_named(str(source)):
        return None
    return None if options.wav_dirs or options.data else path


def _load(source: Source, options: ScoreOptions, protocol: Protocol | None) -> Benchmark:
    """Read a benchmark or a manifest. An error also names anything else that the run lacks."""
    with Needs.before_reading(source, protocol, options).named_after(InputError, RunError):
        return load_benchmark(
            source,
            data=options.data,
            lang=options.lang,
            subsets=names(options.subsets),
            protocol=protocol.name if protocol else None,
            columns=options.columns,
        )


def _needs_no_manifest(folder: Path, options: ScoreOptions) -> bool:
    """Return whether a file that is no valid manifest, such as a config.json, can be ignored."""
    metrics = _named_metrics(options)
    needs_texts = not metrics or any("text" in metric.needs for metric in metrics)
    return not (needs_texts or options.columns or has_named_manifest(folder))


def _named_metrics(options: ScoreOptions) -> list[Metric]:
    """Return the metrics of --metrics, with their default settings."""
    protocol = load_protocol("quick")
    return [named(name.lower(), protocol) for name in names(options.metrics, commas=True)]


def _has_only_unrelated_texts(benchmark: Benchmark, folder: Path) -> bool:
    """Return whether the items came from text files that belong to no clip, such as a log.txt."""
    if benchmark.path != folder or any(item.audio or item.transcripts for item in benchmark.items):
        return False
    clips = {clip.stem for clip in clips_under(folder)}
    is_unrelated = clips.isdisjoint(item.id for item in benchmark.items)
    return bool(clips) and is_unrelated and not benchmark.known_as


def _with_takes_numbered(benchmark: Benchmark) -> Benchmark:
    """Number the repeats as takes, if a list has every row of a known benchmark several times."""
    if not benchmark.known_as or any(item.take for item in benchmark.items):
        return benchmark
    keys = [(item.text, item.subset, item.voice_id, item.ref_audio) for item in benchmark.items]
    if min(Counter(keys).values()) < 2:
        return benchmark
    seen: Counter[object] = Counter()
    items = []
    for key, item in zip(keys, benchmark.items, strict=True):
        seen[key] += 1
        items.append(replace(item, extra={**item.extra, TAKE: str(seen[key])}))
    return replace(benchmark, items=tuple(items))
