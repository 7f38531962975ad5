"""Calls a speech engine for each item, and times it. Scoring imports nothing from here."""

import math
import os
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from voxgauge.audio.decode import MAX_RATE, MIN_RATE
from voxgauge.benchmarks.loading import Source, load_benchmark
from voxgauge.errors import InputError, RunError
from voxgauge.files import cache_dir
from voxgauge.manifests.item import Benchmark
from voxgauge.manifests.paths import absolute
from voxgauge.manifests.synth_log import short_hash
from voxgauge.options import Names, names
from voxgauge.report.progress import silently, someone_is_watching, with_bar
from voxgauge.synthesis.engine import EngineOptions, SpeechEngine
from voxgauge.synthesis.folder import ClipFolder, folders_for_takes, move_into_first_take
from voxgauge.synthesis.planning import SynthesisPlan, other_concurrencies, plan_clips
from voxgauge.synthesis.speaking import SpeakingRun
from voxgauge.wording import counted

__all__ = ["Synthesis", "synth"]

MAX_CONCURRENCY, MAX_TAKES = 256, 1000


@dataclass(frozen=True)
class Synthesis:
    """Says what one call of `synth` did."""

    wav_dir: Path
    n_made: int
    n_kept: int  # clips that were up to date already
    failures: dict[str, str]  # the cause, by the item's id and any take
    notes: tuple[str, ...]


def synth(
    benchmark: Source,
    wav_dir: str | Path,
    *,
    command: str | None = None,
    url: str | None = None,
    function: str | Callable[..., Any] | None = None,
    model: str | None = None,
    voice: str | None = None,
    fields: Mapping[str, Any] | None = None,
    sample_rate: int | None = None,
    revision: str | None = None,
    takes: int | None = None,
    concurrency: int = 1,
    warmup: int = 1,
    timeout: float | None = None,
    lang: str | None = None,
    subsets: Names = None,
    columns: Mapping[str, str] | None = None,
    data: str | Path | None = None,
) -> Synthesis:
    """Speak each item through one of `command`, `url` and `function`, and time the engine.

    The clips and their timings go to `wav_dir`, which `voxgauge.score` then reads. Clips that are
    up to date are kept. The options are those of the command, and are described in docs/synth.md.
    """
    _check_range("--concurrency", concurrency, 1, MAX_CONCURRENCY)
    _check_range("--takes", takes, 1, MAX_TAKES)
    _check_range("--warmup", warmup, 0, 1000)
    _check_range("--sample-rate", sample_rate, MIN_RATE, MAX_RATE)
    if timeout is not None and not (math.isfinite(timeout) and 0 < timeout <= 1e6):
        raise InputError("--timeout must be a number of seconds above 0 and up to a million.")
    if [command, url, function].count(None) != 2:
        raise InputError("Name the engine with exactly one of --command, --url and --function.")
    items = load_benchmark(
        benchmark,
        data=data,
        lang=lang,
        subsets=names(subsets),
        columns=columns,
        store=cache_dir().absolute() / "audio",
    )
    folder = absolute(wav_dir)
    paths = _take_folders(items, folder, takes)
    options = EngineOptions(model=model, voice=voice, fields=fields or {}, sample_rate=sample_rate)
    notes = list(items.notes)
    with closing(_make_engine(command, url, function, options)) as engine:
        own_fields = sorted(options.fields.items())
        settings = short_hash(engine.settings, model, voice, own_fields, sample_rate, revision)
        try:
            if paths != [folder] and (n_moved := move_into_first_take(folder, paths[0])):
                notes.append(f"Moved {counted(n_moved, 'clip')} to {paths[0]}, as the first take.")
            folders = [ClipFolder(path) for path in paths]
            plan = plan_clips(items, folders, engine, settings, voice)
            run = SpeakingRun(engine, plan, concurrency=concurrency, warmup=warmup, timeout=timeout)
            if plan.to_make:
                for clip_folder in folders:
                    clip_folder.open()
                track = with_bar if someone_is_watching() else silently
                with closing(run.run()) as finished:
                    for _ in track(finished, len(plan.to_make), "Synthesising"):
                        pass
        except OSError as error:
            raise RunError(f"Cannot use {error.filename or folder}: {error.strerror}.") from error
        notes += [*engine.notes(), *_concurrency_notes(plan, concurrency)]
    return Synthesis(folder, run.n_made, len(plan.kept), run.failures, tuple(notes))


def _check_range(option: str, value: int | None, low: int, high: int) -> None:
    if value is not None and not (isinstance(value, int) and low <= value <= high):
        raise InputError(f"{option} must be a whole number from {low:,} to {high:,}, not {value}.")


def _take_folders(benchmark: Benchmark, wav_dir: Path, takes: int | None) -> list[Path]:
    """Return the folder of each take, after the checks that need no engine."""
    if not all(item.text for item in benchmark.items):
        raise InputError(
            f"{benchmark.name} has rows without a text. Give every row a text to speak."
        )
    existing = next(path for path in (wav_dir, *wav_dir.parents) if os.path.lexists(path))
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"Cannot write clips to {wav_dir}. Choose another --wav-dir.")
    if not any(item.take for item in benchmark.items):
        return folders_for_takes(wav_dir, takes)
    if takes not in (None, 1):
        raise InputError("The manifest has a `take` column of its own, so leave --takes out.")
    return [wav_dir]


def _make_engine(
    command: str | None,
    url: str | None,
    function: str | Callable[..., Any] | None,
    options: EngineOptions,
) -> SpeechEngine:
    """Return the engine for whichever of `command`, `url` and `function` is given."""
    if command is not None:
        from voxgauge.synthesis.command import CommandEngine

        return CommandEngine(command, options)
    if function is not None:
        from voxgauge.synthesis.function import FunctionEngine

        return FunctionEngine(function, options)
    from voxgauge.synthesis.server import ServerEngine

    return ServerEngine(url or "", options)


def _concurrency_notes(plan: SynthesisPlan, concurrency: int) -> list[str]:
    """Return a note for each way in which the timings are not of the asked concurrency."""
    notes = [
        f"Kept {counted(count, 'clip')} timed at a concurrency of {level}. "
        f"To time every clip at {concurrency}, use another --wav-dir."
        for level, count in other_concurrencies(plan, concurrency).items()
    ]
    if 0 < len(plan.to_make) < concurrency:
        notes.append(
            f"With {counted(len(plan.to_make), 'clip')} to make, the engine never had "
            f"{concurrency} requests at once. Add items or --takes to time it under that load."
        )
    return notes
