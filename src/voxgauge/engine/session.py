"""The measuring stage of one run. It analyses each clip once, and caches each probe's answers."""

from bisect import bisect
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from voxgauge.audio.analyse import ANALYSIS_VERSION
from voxgauge.audio.decode import DECODER_VERSION
from voxgauge.audio.types import PauseDetector, Resampler, Sound
from voxgauge.engine.cache import Cache, GroupedWrites, cache_key
from voxgauge.engine.clips import Clip, ClipStore, SampleFormat
from voxgauge.engine.probes import Job, Probe, Request, Results
from voxgauge.engine.readers import ReaderPool, read_ahead
from voxgauge.engine.runners.local import LocalRunner, Runner
from voxgauge.errors import InputError
from voxgauge.manifests.item import Item

# A tracker takes results, their number and a description. It shows progress, and passes them on.
Tracker = Callable[[Iterable[Any], int, str], Iterable[Any]]
# This is the type of `Session.ask`.
Ask = Callable[[Probe, Iterable[Request | None]], list[Any]]
Stored = tuple[bytes, bytes]  # These are a cache key and its value.

_SOUND = TypeAdapter(Sound)
_UNKNOWN = b"\0unknown"  # It stands for an optional clip that cannot be read. It is never cached.
_SECONDS_AHEAD_OF_A_GPU = 2000  # This is more audio than any model on a GPU takes at once.


@dataclass
class Take:
    """One spoken version of an item's text: the synthesised clip, or the human recording."""

    item: Item
    clips: dict[str, Clip]  # This has all of the item's audio, by manifest column.
    human: bool = False  # If true, the take is the human recording in `gt_audio`.
    evidence: dict[str, Any] = field(default_factory=dict)  # Each measured metric has an entry.

    @property
    def clip(self) -> Clip | None:
        """The take's own audio. It is None for a row that has only a transcript."""
        return self.clips.get("gt_audio" if self.human else "audio")

    @property
    def sound(self) -> Sound:
        """The analysis of the take's audio. A take without audio counts as usable."""
        return self.clip.sound if self.clip else Sound("ok")


class _KeyedRequest(NamedTuple):
    """A request that has a usable clip, with the cache key of its answer."""

    key: bytes
    clip: Clip
    request: Request


@dataclass
class Session:
    """Measures the clips of one run, using a cache, and a runner for the models."""

    resampler: Resampler
    detector: PauseDetector
    cache: Cache
    runner: Runner
    track: Tracker

    def __post_init__(self) -> None:
        self._store, self._readers = ClipStore(), ReaderPool()

    def close(self) -> None:
        self._readers.close()
        self._store.close()

    def take(self, item: Item, required: Iterable[str]) -> Take:
        """Return the item with its clips identified.

        A file that cannot be read raises InputError if its column is `audio` or is `required`.
        Otherwise it is left out.
        """
        clips = {}
        for column, source in item.sources.items():
            try:
                clips[column] = self._store.identify(source)
            except InputError as error:
                if column == "audio" or column in required:
                    raise InputError(f"{item.origin or item.id}: {error}") from None
        return Take(item, clips)

    def check_references(self, takes: Sequence[Take], columns: Iterable[str]) -> None:
        """Raise InputError if a voice prompt or human recording in these columns is unusable.

        That is a fault of the data set, so it must not lower the synthesiser's score.
        """
        uses = [(take, column) for take in takes for column in columns if column in take.clips]
        usual = Probe(resampler=self.resampler)  # The metrics have not chosen their probes yet.
        self.examine((take.clips[column] for take, column in uses), "Checking other audio", [usual])
        for take, column in uses:
            if (status := take.clips[column].sound.status) != "ok":
                raise bad_reference(take, column, status)

    def examine(
        self,
        clips: Iterable[Clip],
        description: str,
        probes: Sequence[Probe] = (),
        *,
        optional: bool = False,
    ) -> None:
        """Set each clip's `sound`, from the cache or by analysing it.

        Decoded samples are kept for the `probes` that will run next. With `optional`, a clip in an
        unsupported format stays unexamined, and raises no error. `description` labels progress.
        """
        settings = ("sound", DECODER_VERSION, ANALYSIS_VERSION, self.resampler, self.detector)
        clips_by_key: dict[bytes, list[Clip]] = {}  # Clips with equal content share a key.
        for clip in clips:
            if not clip.is_examined:
                clips_by_key.setdefault(cache_key(settings, clip.digest), []).append(clip)
        sounds = self.cache.read(clips_by_key)
        uncached = [(key, same[0]) for key, same in clips_by_key.items() if key not in sounds]
        if uncached:
            sounds.update(self._analyse(uncached, description, probes, optional))
        for key, encoded in sounds.items():
            if encoded != _UNKNOWN:
                sound = _SOUND.validate_json(encoded)
                for clip in clips_by_key[key]:
                    clip.sound = sound

    def _analyse(
        self,
        clips: list[tuple[bytes, Clip]],
        description: str,
        probes: Sequence[Probe],
        optional: bool,
    ) -> dict[bytes, bytes]:
        """Analyse the (key, clip) pairs, and both cache and return their encoded `Sound`s."""
        analyse = partial(_analyse_clip, self.resampler, self.detector, optional)
        sizes = _file_sizes(clip for _, clip in clips)
        with ExitStack() as stack:
            writes = stack.enter_context(closing(GroupedWrites(self.cache)))
            from_processes = self._readers.read(analyse, clips, sizes)
            if from_processes is None:
                formats = {SampleFormat(probe.rate, probe.resampler) for probe in probes}
                analyse_and_keep = partial(analyse, store=self._store, formats=formats)
                results = _caching(stack.enter_context(read_ahead(analyse_and_keep, clips)), writes)
            else:
                # Another thread caches the results, while this one loads the first model.
                cached = _caching(from_processes, writes)
                in_background = read_ahead(lambda _: next(cached), clips, len(clips), threads=1)
                results = stack.enter_context(in_background)
                if first := next((probe for probe in probes if probe.model), None):
                    self.runner.load(first)
            return dict(self.track(results, len(clips), description))

    def ask(self, probe: Probe, requests: Iterable[Request | None]) -> list[Any]:
        """Return the probe's answer to each request. The probe runs only for uncached answers.

        The answer is None if the request is None, or if its clip is not usable. A model would
        invent a result for such a clip.
        """
        identity = repr((DECODER_VERSION, probe.identity))
        keys: list[bytes | None] = []
        wanted: dict[bytes, _KeyedRequest] = {}
        for request in requests:
            if request is None or request.clip is None or request.clip.sound.status != "ok":
                keys.append(None)
                continue
            clip, other = request.clip, request.other.digest if request.other else None
            key = cache_key(identity, clip.digest, other, request.lang, request.text, request.parts)
            keys.append(key)
            wanted[key] = _KeyedRequest(key, clip, request)
        encoded = self.cache.read(wanted)
        uncached = [request for key, request in wanted.items() if key not in encoded]
        if uncached:
            encoded.update(self._measure(probe, uncached))
        return [None if key is None else probe.decode(encoded[key]) for key in keys]

    def _measure(self, probe: Probe, requests: list[_KeyedRequest]) -> dict[bytes, bytes]:
        """Run the probe on the requests, and both cache and return its encoded answers."""
        # Clips of similar length can share a batch. The longest come first, so that a lack of
        # memory shows at once.
        requests.sort(key=lambda one: (-one.clip.sound.duration, one.key))
        with ExitStack() as stack:
            writes = stack.enter_context(closing(GroupedWrites(self.cache)))
            results: Results | None = None
            if probe.loads_nothing and isinstance(self.runner, LocalRunner):
                sizes = _file_sizes(one.clip for one in requests)
                results = self._readers.read(partial(_answer_without_model, probe), requests, sizes)
            if results is None:
                seconds = 0 if self.runner.device_kind() == "cpu" else _SECONDS_AHEAD_OF_A_GPU
                total_seconds = list(accumulate(one.clip.sound.duration for one in requests))
                depth = bisect(total_seconds, seconds)
                jobs = read_ahead(partial(_make_job, probe, self._store), requests, depth)
                results = self.runner.run(probe, stack.enter_context(jobs), len(requests))
            return dict(
                self.track(_caching(results, writes), len(requests), probe.label or probe.name)
            )


def _file_sizes(clips: Iterable[Clip]) -> list[int]:
    """Return the sizes of the clips that are files, in bytes."""
    return [clip.n_bytes for clip in clips if clip.n_bytes]


def _analyse_clip(
    resampler: Resampler,
    detector: PauseDetector,
    optional: bool,
    keyed: tuple[bytes, Clip],
    store: ClipStore | None = None,
    formats: Iterable[SampleFormat] = (),
) -> Stored:
    """Analyse the clip of a (key, clip) pair, and return the key with its encoded `Sound`."""
    key, clip = keyed
    try:
        sound = (store or ClipStore(keeps=False)).examine(clip, resampler, detector, formats)
    except InputError:  # The clip's format is not supported.
        if optional:
            return key, _UNKNOWN
        raise
    return key, _SOUND.dump_json(sound)


def _make_job(probe: Probe, store: ClipStore, keyed: _KeyedRequest) -> Job:
    """Return the job for a request, with its audio decoded at the probe's sample rate."""
    key, clip, request = keyed
    waveform = store.waveform(clip, SampleFormat(probe.rate, probe.resampler))
    samples, rate, other = waveform.samples, waveform.rate, None
    if request.other:
        other = store.waveform(request.other, SampleFormat(rate, probe.resampler)).samples
    return Job(key, samples, other, rate, request.lang, request.text, request.parts, request.hint)


def _answer_without_model(probe: Probe, keyed: _KeyedRequest) -> Stored:
    """Decode one request's audio, and return its key and answer. A reader process calls this."""
    job = _make_job(probe, ClipStore(keeps=False), keyed)
    return next(LocalRunner("cpu").run(probe, [job], 1))


def _caching(results: Results, writes: GroupedWrites) -> Results:
    """Yield the results unchanged, and queue each to be written to the cache."""
    for key, value in results:
        writes.check()
        if value != _UNKNOWN:
            writes.add((key, value))
        yield key, value


def bad_reference(take: Take, column: str, cause: str) -> InputError:
    """Return the error for a voice prompt or a human recording that cannot be used."""
    where = take.clips[column].file.path or "(in memory)"
    return InputError(
        f"{take.item.origin or take.item.id}: {column} {where} cannot be used: {cause}. "
        "Replace that audio, or remove the item."
    )
