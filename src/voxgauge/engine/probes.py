"""Probes, and the requests that they answer.

A probe computes something from audio, such as a transcript, an embedding or a rating. The engine
caches its answers.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple

from voxgauge.audio.types import MODEL_RATE, Resampler, Samples
from voxgauge.engine.clips import Clip
from voxgauge.errors import RunError
from voxgauge.models.interfaces import ModelOptions, ModelSpec

Results = Iterator[tuple[bytes, bytes]]  # Each is a job's key and its encoded answer.
Parts = tuple[tuple[float, float], ...]  # Each is the start and end of a stretch, in seconds.


class Request(NamedTuple):
    """A question for a probe: one clip or a pair, and any text that affects the answer."""

    clip: Clip | None
    other: Clip | None = None
    lang: str = ""
    text: str = ""
    parts: Parts = ()
    # A hint may make a probe faster. It must not change the answer, as it is not in the cache key.
    hint: str = ""


@dataclass(frozen=True, slots=True)
class Job:
    """A request as the probe receives it, with its audio as mono float32 samples at `rate`."""

    key: bytes
    samples: Samples
    other: Samples | None = None
    rate: int = MODEL_RATE
    lang: str = ""
    text: str = ""
    parts: Parts = ()
    hint: str = ""


@dataclass(frozen=True)
class Model:
    """A model whose weights are on disk, with every setting that can change its results.

    Its `repr` is part of the cache key of a probe that uses it.
    """

    spec: ModelSpec[Any] = field(repr=False, compare=False)
    name: str
    revision: str
    precision: str
    fast: bool = False
    max_new_tokens: int | None = None
    short_window: bool = False


@dataclass(frozen=True, kw_only=True)
class Probe:
    """The base class of probes. A subclass defines `examine`, or `examine_all` to use batches.

    The class's name and its dataclass fields are part of the cache key, so settings must be fields.
    A probe is pickled for workers, so it should import heavy libraries only where it uses them.
    """

    version: ClassVar[int] = 1  # Raise it when the answer for the same audio can change.
    rate: ClassVar[int | None] = MODEL_RATE  # With None, jobs have the clip's own sample rate.
    # For each kind of device, this says how many clips are sent to a worker at once.
    clips_per_chunk: ClassVar[dict[str, int]] = {}

    resampler: Resampler = "sinc"
    model: Model | None = None
    label: str = field(default="", compare=False)  # Progress bars and column names show it.

    def load(self, device: str) -> Any:
        """Return what is slow to set up, by default the model. `examine` gets it as `loaded`."""
        model = self.model
        if model is None:
            return None
        return model.spec.load(
            ModelOptions(device, model.fast, model.max_new_tokens, model.short_window)
        )

    def examine(self, loaded: Any, job: Job) -> Any:
        """Return the answer for one job."""
        raise NotImplementedError

    def examine_all(self, loaded: Any, jobs: Iterable[Job]) -> Iterator[tuple[bytes, Any]]:
        """Yield (job key, answer) for each job, in any order.

        Read only a little ahead in `jobs`.
        """
        return ((job.key, self.examine(loaded, job)) for job in jobs)

    def encode(self, answer: Any) -> bytes:
        """Return the answer as bytes for the cache. By default it is stored as JSON."""
        try:
            return json.dumps(answer, allow_nan=False, default=lambda x: x.tolist()).encode()
        except ValueError:
            raise self.not_finite() from None

    def decode(self, encoded: bytes) -> Any:
        """Return the answer that `encode` turned into these bytes."""
        return json.loads(encoded)

    def not_finite(self) -> RunError:
        """Return the error to raise for an answer that holds NaN or Inf."""
        return RunError(
            f"{self.name} gave NaN or Inf for a valid clip, and that result was not stored. "
            "Check the model's weights, or run again with --device cpu and without --fast."
        )

    @property
    def name(self) -> str:
        return self.model.name if self.model else self.label or type(self).__name__

    @property
    def identity(self) -> tuple[object, ...]:
        """The probe's part of the cache key: its package, class, version, rate and settings."""
        kind = type(self)
        settings = (getattr(self, setting.name) for setting in fields(self) if setting.compare)
        return kind.__module__.partition(".")[0], kind.__name__, self.version, self.rate, *settings

    @property
    def loads_nothing(self) -> bool:
        """Whether the probe has no model and no `load` of its own."""
        return self.model is None and type(self).load is Probe.load

    @property
    def load_key(self) -> object:
        """A value that is equal for probes that can share the result of `load`."""
        return self.model or self.identity
