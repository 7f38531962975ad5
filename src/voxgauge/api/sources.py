"""From what the user names to items: a benchmark, a manifest, or just clips."""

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
    path = absolute(source) if isinstance(source, str | os.PathLike) else None
    return path is not None and names_audio(path.name) and not os.path.isdir(path)  # noqa: PTH112


def read_source(source: Source, options: ScoreOptions, protocol: Protocol | None) -> Benchmark:
    path = absolute(source) if isinstance(source, str | os.PathLike) else None
    lang = language_code(options.lang) if options.lang else ""
    prompt = None if options.ref_audio is None else absolute(options.ref_audio)
    if prompt and not is_file(prompt):
        raise InputError(f"--ref-audio {options.ref_audio} is not a file that exists.")
    if path and is_clip(path):
        if options.wav_dirs or options.data or options.subsets or options.columns:
            raise InputError(f"{source} is one clip, and those options are for a manifest.")
        return read_clip(path, given_text(options.text, options.text_file), prompt, lang)
    if options.text is not None:
        raise InputError("--text is for one clip, such as clip.wav. A manifest has a text column.")
    if options.text_file is not None:
        raise InputError("--text-file is for one clip, such as clip.wav. Name the clip to score.")

    is_folder = path and os.path.isdir(path) and not find_named(str(source))  # noqa: PTH112
    folder = path if is_folder and not (options.wav_dirs or options.data) else None
    notes: tuple[str, ...] = ()
    try:
        with Needs.before_reading(source, protocol, options).named_after(InputError, RunError):
            benchmark = load_benchmark(
                source,
                data=options.data,
                lang=options.lang,
                subsets=names(options.subsets),
                protocol=protocol.name if protocol else None,
                columns=options.columns,
            )
    except InputError as error:
        is_bare = isinstance(error, NoTextsError)
        if not (
            folder and (is_bare or _needs_no_manifest(folder, options)) and clips_under(folder)
        ):
            raise
        notes = () if is_bare else (f"No manifest was used. {error}",)
    else:
        if not (folder and _is_stray(benchmark, folder)):
            if prompt:
                raise InputError(
                    "--ref-audio is for clips with no manifest. Add a ref_audio column."
                )
            return _with_takes_numbered(benchmark)
    return replace(read_clips(folder, prompt, lang, names(options.subsets)), notes=notes)


def needs_only_clips(options: ScoreOptions) -> bool:
    """Whether metrics were named, and none of them reads a manifest's texts or references."""
    metrics = _named_metrics(options)
    return bool(metrics) and not any("text" in m.needs or m.references for m in metrics)


def _needs_no_manifest(folder: Path, options: ScoreOptions) -> bool:
    """Whether a file that will not read as one, such as a config.json, may be passed over."""
    metrics = _named_metrics(options)
    needs_texts = not metrics or any("text" in metric.needs for metric in metrics)
    return not (needs_texts or options.columns or has_named_manifest(folder))


def _named_metrics(options: ScoreOptions) -> list[Metric]:
    protocol = load_protocol("quick")
    return [named(name.lower(), protocol) for name in names(options.metrics, commas=True)]


def _is_stray(benchmark: Benchmark, folder: Path) -> bool:
    """Whether its texts are only such as a log.txt that lies among clips of other names."""
    if benchmark.path != folder or any(i.audio or i.transcripts for i in benchmark.items):
        return False
    clips = {clip.stem for clip in clips_under(folder)}
    is_unrelated = clips.isdisjoint(item.id for item in benchmark.items)
    return bool(clips) and is_unrelated and not benchmark.known_as


def _with_takes_numbered(benchmark: Benchmark) -> Benchmark:
    """A list that has every row of a known benchmark several times holds takes."""
    keys = [(item.text, item.subset, item.voice_id, item.ref_audio) for item in benchmark.items]
    is_open = benchmark.known_as and not any(item.take for item in benchmark.items)
    if not is_open or min(Counter(keys).values()) < 2:
        return benchmark
    seen: Counter[object] = Counter()
    items = []
    for key, item in zip(keys, benchmark.items, strict=True):
        seen[key] += 1
        items.append(replace(item, extra={**item.extra, TAKE: str(seen[key])}))
    return replace(benchmark, items=tuple(items))
