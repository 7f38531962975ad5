"""One run's measuring: clips are examined once, and probes are asked through the cache."""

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

Tracker = Callable[[Iterable[Any], int, str], Iterable[Any]]  # (results, how many, what they are)
Ask = Callable[[Probe, Iterable[Request | None]], list[Any]]
Stored = tuple[bytes, bytes]  # a cache key and its value

_SOUND = TypeAdapter(Sound)
_UNKNOWN = b"\0unknown"  # in place of a `Sound`, and never cached
_SECONDS_AHEAD_OF_A_GPU = 2000  # of audio: more than its models gather at once


@dataclass
class Take:
    """One reading of an item's text: the synthesiser's or, if `human`, that in `gt_audio`."""

    item: Item
    clips: dict[str, Clip]  # all the item's audio, by manifest column
    human: bool = False
    evidence: dict[str, Any] = field(default_factory=dict)  # of the metrics measured so far

    @property
    def clip(self) -> Clip | None:
        """None for a row that has only a transcript."""
        return self.clips.get("gt_audio" if self.human else "audio")

    @property
    def sound(self) -> Sound:
        return self.clip.sound if self.clip else Sound("ok")


class _Wanted(NamedTuple):
    key: bytes
    clip: Clip
    request: Request


@dataclass
class Session:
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
        """The item with its clips. Those outside the `required` columns may be absent."""
        clips = {}
        for column, source in item.sources.items():
            try:
                clips[column] = self._store.identify(source)
            except InputError as error:
                if column == "audio" or column in required:
                    raise InputError(f"{item.origin or item.id}: {error}") from None
        return Take(item, clips)

    def check_references(self, takes: Sequence[Take], columns: Iterable[str]) -> None:
        """Refuse a bad reference: it is the benchmark's fault, not the synthesiser's."""
        uses = [(take, column) for take in takes for column in columns if column in take.clips]
        usual = Probe(resampler=self.resampler)  # the metrics have not chosen their probes yet
        self.examine((take.clips[column] for take, column in uses), "Checking references", [usual])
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
        """Give each clip its `sound`, and set its samples aside for the `probes` that follow."""
        settings = ("sound", DECODER_VERSION, ANALYSIS_VERSION, self.resampler, self.detector)
        alike: dict[bytes, list[Clip]] = {}
        for clip in clips:
            if not clip.is_examined:
                alike.setdefault(cache_key(settings, clip.digest), []).append(clip)
        sounds = self.cache.read(alike)
        if new := [(key, same[0]) for key, same in alike.items() if key not in sounds]:
            forms = {SampleFormat(probe.rate, probe.resampler) for probe in probes}
            analysed = partial(_analysed, self.resampler, self.detector, optional)
            with ExitStack() as stack:
                writes = stack.enter_context(closing(GroupedWrites(self.cache)))
                if results := self._readers.read(analysed, new, _sizes(clip for _, clip in new)):
                    # A thread stores the results, while this one loads the model that follows.
                    written = _written(results, writes)
                    in_background = read_ahead(lambda _: next(written), new, len(new), threads=1)
                    arriving = stack.enter_context(in_background)
                    if first := next((probe for probe in probes if probe.model), None):
                        self.runner.load(first)
                else:
                    here = partial(analysed, store=self._store, forms=forms)
                    arriving = _written(stack.enter_context(read_ahead(here, new)), writes)
                sounds.update(self.track(arriving, len(new), description))
        for key, encoded in sounds.items():
            if encoded != _UNKNOWN:
                sound = _SOUND.validate_json(encoded)
                for clip in alike[key]:
                    clip.sound = sound

    def ask(self, probe: Probe, requests: Iterable[Request | None]) -> list[Any]:
        """Each request's answer, from the cache or else the probe, which loads only if needed.

        No request, and one without a usable clip, gets None: models make things up for those.
        """
        identity = repr((DECODER_VERSION, probe.identity))
        keys: list[bytes | None] = []
        wanted: dict[bytes, _Wanted] = {}
        for request in requests:
            if request and (clip := request.clip) and clip.sound.status == "ok":
                other = request.other and request.other.digest
                keys.append(key := cache_key(identity, clip.digest, other, *request[2:5]))
                wanted[key] = _Wanted(key, clip, request)
            else:
                keys.append(None)
        encoded = self.cache.read(wanted)
        if new := [one for key, one in wanted.items() if key not in encoded]:
            encoded.update(self._measure(probe, new))
        return [key and probe.decode(encoded[key]) for key in keys]

    def _measure(self, probe: Probe, new: list[_Wanted]) -> dict[bytes, bytes]:
        # Clips of like length share a batch, and the longest show at once if memory is short.
        new.sort(key=lambda one: (-one.clip.sound.duration, one.key))
        with ExitStack() as stack:
            writes = stack.enter_context(closing(GroupedWrites(self.cache)))
            results: Results | None = None
            if probe.loads_nothing and isinstance(self.runner, LocalRunner):
                sizes = _sizes(one.clip for one in new)
                results = self._readers.read(partial(_answered, probe), new, sizes)
            if results is None:
                seconds = 0 if self.runner.device_kind() == "cpu" else _SECONDS_AHEAD_OF_A_GPU
                depth = bisect(list(accumulate(one.clip.sound.duration for one in new)), seconds)
                jobs = read_ahead(partial(_job, probe, self._store), new, depth)
                results = self.runner.run(probe, stack.enter_context(jobs), len(new))
            return dict(self.track(_written(results, writes), len(new), probe.label or probe.name))


def _sizes(clips: Iterable[Clip]) -> list[int]:
    """Return the sizes of the clips that are files, in bytes."""
    return [clip.n_bytes for clip in clips if clip.n_bytes]


def _analysed(
    resampler: Resampler,
    detector: PauseDetector,
    optional: bool,
    keyed: tuple[bytes, Clip],
    store: ClipStore | None = None,
    forms: Iterable[SampleFormat] = (),
) -> Stored:
    key, clip = keyed
    try:
        sound = (store or ClipStore(keeps=False)).examine(clip, resampler, detector, forms)
    except InputError:  # a format that we lack
        if optional:
            return key, _UNKNOWN
        raise
    return key, _SOUND.dump_json(sound)


def _job(probe: Probe, store: ClipStore, wanted: _Wanted) -> Job:
    key, clip, request = wanted
    own = store.waveform(clip, SampleFormat(probe.rate, probe.resampler))
    paired = SampleFormat(own.rate, probe.resampler)
    other = store.waveform(request.other, paired).samples if request.other else None
    return Job(key, own.samples, other, own.rate, *request[2:])


def _answered(probe: Probe, wanted: _Wanted) -> Stored:
    return next(LocalRunner("cpu").run(probe, [_job(probe, ClipStore(keeps=False), wanted)], 1))


def _written(results: Results, writes: GroupedWrites) -> Results:
    """Yield the results, after sending each on its way to the cache."""
    for key, value in results:
        writes.check()
        if value != _UNKNOWN:
            writes.add((key, value))
        yield key, value


def bad_reference(take: Take, column: str, cause: str) -> InputError:
    where = take.clips[column].file.path or "(in memory)"
    return InputError(
        f"{take.item.origin or take.item.id}: {column} {where} cannot be used: {cause}."
    )
