"""Decides which of a benchmark's clips must be made, and which are up to date in the folder."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from voxgauge.audio.decode import digest
from voxgauge.benchmarks.inputs import files_of_benchmark
from voxgauge.errors import InputError
from voxgauge.files.guard import check_targets
from voxgauge.manifests.item import Benchmark, Item
from voxgauge.manifests.synth_log import LOG_NAME, LogEntry, short_hash
from voxgauge.synthesis.engine import Inputs, SpeechEngine
from voxgauge.synthesis.folder import ClipFolder, PlannedClip


@dataclass
class SynthesisPlan:
    to_make: list[PlannedClip] = field(default_factory=list)
    kept: list[PlannedClip] = field(default_factory=list)  # up to date already


def plan_clips(
    benchmark: Benchmark,
    folders: Sequence[ClipFolder],
    engine: SpeechEngine,
    settings: str,
    voice: str | None,
) -> SynthesisPlan:
    """Decide what to make in the folder of each take, and refuse whatever would go wrong later.

    `settings` is the hash of the engine's settings, and `voice` replaces each item's own.
    """
    plan, targets, digest_of = SynthesisPlan(), [], cache(digest)
    for take, folder in enumerate(folders, 1):
        targets.append(folder.path / LOG_NAME)
        for item, (key, file) in zip(benchmark.items, folder.file_names(benchmark), strict=True):
            inputs = _inputs(item, benchmark.normalised_input, voice, take, engine)
            try:
                engine.check_inputs(inputs)
                request = short_hash(sorted(_contents(inputs, digest_of)))
            except InputError as error:
                raise InputError(f"{item.origin or item.id}: {error}") from None
            targets.append(folder.path / file)
            entry = LogEntry(
                file=file, item=key[0], take=key[1], settings=settings, request=request
            )
            last = folder.log.newest.get(key)
            has_failed = bool(last and last.error and replace(last, error="") == entry)
            label = f"{item.id} (take {take})" if len(folders) > 1 else item.clip_name
            clip = PlannedClip(label, inputs, folder, entry, has_failed)
            on_disk = folder.entry_on_disk(file)
            if on_disk and (on_disk.settings, on_disk.request) == (settings, request):
                plan.kept.append(replace(clip, entry=on_disk))
            else:
                plan.to_make.append(clip)
    # The `audio` column may name our own clips. `entry_on_disk` guards those that are not ours.
    texts_and_prompts = replace(
        benchmark, items=tuple(replace(item, audio=None) for item in benchmark.items)
    )
    check_targets(targets, files_of_benchmark(texts_and_prompts), called="the benchmark")
    return plan


def other_concurrencies(plan: SynthesisPlan, concurrency: int) -> Counter[int]:
    """Count the kept clips that were timed at each other concurrency."""
    levels = (clip.entry.timing.concurrency for clip in plan.kept if clip.entry.timing)
    return Counter(level for level in levels if level != concurrency)


def _inputs(
    item: Item, is_normalised: bool, voice: str | None, take: int, engine: SpeechEngine
) -> Inputs:
    """Return those of the item's values that the engine uses.

    A change to any other value does not make the clip again.
    """
    values = {
        "text": item.text_normalized if is_normalised and item.text_normalized else item.text,
        "lang": item.lang,
        "voice": voice or item.voice_id,
        "ref_audio": item.ref_audio,
        "ref_text": item.ref_text,
        "take": item.take or str(take),
        **item.prompts,
    }
    return {
        name: value
        for name, value in values.items()
        if name in engine.input_names and isinstance(value, str | Path) and value
    }


def _contents(inputs: Inputs, digest_of: Callable[[Path], str]) -> Iterator[tuple[str, str]]:
    """Yield each input, with a prompt's content in place of its path."""
    for name, value in inputs.items():
        yield name, digest_of(value) if isinstance(value, Path) else value
