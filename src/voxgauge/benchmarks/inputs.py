"""Lists the files that a benchmark or a run was read from, so that no output replaces them.

A data set's files are found from its path, and are not stored in the run. This works for a run of
any format, and keeps a run's header small however many text files the data set has.
"""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from voxgauge.benchmarks.definition import find_named
from voxgauge.errors import InputError
from voxgauge.files.guard import RUN_FILES
from voxgauge.manifests import marks
from voxgauge.manifests.folders import KALDI_FILES, text_files_under
from voxgauge.manifests.item import Benchmark
from voxgauge.manifests.paths import absolute, is_file
from voxgauge.manifests.structured import SHARD_PATTERNS
from voxgauge.records.results import Record
from voxgauge.tables import stream_lines
from voxgauge.text import Lexicon

# Published benchmarks keep their lists at most this deep. Below that they have only audio.
_LIST_PATTERNS = ("*", "*/*", "*/*/*", "*/*/*/*")
_OUR_REPORT = f"{os.sep}report.txt"
_OUR_FILES = frozenset({*RUN_FILES, "comparison.json", "comparison.html"})


def files_of_benchmark(benchmark: Benchmark) -> Iterator[str | Path]:
    """Yield the manifest or the data set's files, and the audio files of every item."""
    has_texts = any(item.text for item in benchmark.items)
    for source in dict.fromkeys(filter(None, [benchmark.path, benchmark.data])):
        yield from _files_of_source(source, bool(benchmark.known_as), has_texts)
    sources = (audio for item in benchmark.items for audio in item.sources.values())
    yield from _with_texts_beside(str(audio) for audio in sources if isinstance(audio, Path))


def files_of_runs(runs: Iterable[Record], targets: Sequence[Path]) -> Iterator[str | Path]:
    """Yield what the runs were read from. `targets` are the files that are about to be written."""
    for run in runs:
        setup = run.setup
        is_published = find_named(setup.benchmark) is not None
        has_texts = any(score.item.text for score in run.items)
        sources = [setup.source, *setup.inputs]
        if is_published:
            sources.append(str(_first_row(Path(setup.source)).get(marks.DATA, "")))
        for source in dict.fromkeys(filter(None, sources)):
            yield from _files_of_source(Path(source), is_published, has_texts)
        files = (file for score in run.items for file in score.item.files.values())
        yield from _with_texts_beside(file.path for file in files if file.path)
        # Older runs stored a lexicon's entries without its path, so it is known by its content.
        if setup.lexicon:
            yield from (target for target in targets if _has_entries_of(target, setup.lexicon))


def option_files(*values: object) -> tuple[str, ...]:
    """Return the real paths of the option values that name a file, for `Setup.inputs`."""
    paths = (absolute(value) for value in values if isinstance(value, str | Path))
    return tuple(os.path.realpath(path) for path in paths if is_file(path))


def _files_of_source(source: Path, is_published: bool, has_texts: bool) -> Iterator[Path]:
    """Yield the files, apart from the audio, that a manifest or a data set's folder consists of."""
    if not os.path.isdir(source):  # noqa: PTH112 (Path raises on a name that is too long)
        yield source
        if source.name in KALDI_FILES or source.suffix.lower() == ".scp":
            yield from (source.with_name(name) for name in KALDI_FILES)
        return
    if is_published:
        files = (path for pattern in _LIST_PATTERNS for path in source.glob(pattern))
        yield from (path for path in files if not _is_ours(path))
        return
    shards = [shard for pattern in SHARD_PATTERNS for shard in source.glob(pattern)]
    yield from shards
    if is_file(source / "wav.scp"):
        yield from (source / name for name in KALDI_FILES)
    elif has_texts:
        yield from (path for path in text_files_under(source) if not _is_ours(path))


def _with_texts_beside(audio_files: Iterable[str]) -> Iterator[str]:
    """Yield each audio file, and the .txt file of the same name that may hold its text."""
    for path in dict.fromkeys(audio_files):
        yield path
        text = path.rpartition(".")[0] + ".txt"
        if not text.endswith(_OUR_REPORT):
            yield text


def _is_ours(path: Path) -> bool:
    """Return whether voxgauge wrote this file, so that it is no part of the data set."""
    return path.name in _OUR_FILES or marks.NAME in _first_row(path)


def _first_row(path: Path) -> dict[str, object]:
    """Return the first row of a list as `manifest` writes it, or nothing for any other file."""
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        with suppress(OSError, ValueError, RecursionError):
            for line in islice(stream_lines(path), 2):
                if line.startswith("{"):
                    return dict(json.loads(line.removesuffix(",")))
    return {}


def _has_entries_of(path: Path, entries: dict[str, list[str]]) -> bool:
    """Return whether the file is a lexicon that has at least one of these entries."""
    try:
        own = Lexicon.load(path).entries
    except InputError:
        return False
    return any(set(own[written]) & set(entries[written]) for written in own.keys() & entries.keys())
