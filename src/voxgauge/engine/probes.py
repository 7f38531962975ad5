"""A probe looks at audio: a transcript, an embedding, a rating. Its answers are cached."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple

from voxgauge.audio.types import MODEL_RATE, Resampler, Samples
from voxgauge.engine.clips import Clip
from voxgauge.errors import RunError
from voxgauge.models.interfaces import ModelOptions, ModelSpec

Results = Iterator[tuple[bytes, bytes]]  # (job key, encoded answer)
Parts = tuple[tuple[float, float], ...]  # stretches of a clip to answer for, in seconds


class Request(NamedTuple):
    """One clip or a pair, and any text that changes the answer."""

    clip: Clip | None
    other: Clip | None = None
    lang: str = ""
    text: str = ""
    parts: Parts = ()
    hint: str = ""  # may speed a probe up, and never changes its answer: no part of the key


@dataclass(frozen=True, slots=True)
class Job:
    """A request with its audio, mono float32 at `rate`."""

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
    """Weights that are on disk, with every setting that can change what they report."""

    spec: ModelSpec[Any] = field(repr=False, compare=False)
    name: str
    revision: str
    precision: str
    fast: bool = False
    max_new_tokens: int | None = None
    short_window: bool = False


@dataclass(frozen=True, kw_only=True)
class Probe:
    """Define `examine`, or `examine_all` to batch. Settings are fields, which key the cache.

    A probe is pickled for workers, so it imports heavy libraries only where it uses them.
    """

    version: ClassVar[int] = 1  # raise it when an answer can change
    rate: ClassVar[int | None] = MODEL_RATE  # None: the clip's own
    clips_per_chunk: ClassVar[dict[str, int]] = {}  # sent to a worker at once, by kind of device

    resampler: Resampler = "sinc"
    model: Model | None = None
    label: str = field(default="", compare=False)  # in progress bars and column names

    def load(self, device: str) -> Any:
        """Whatever is slow to set up. It is kept from one request to the next."""
        if (model := self.model) is None:
            return None
        return model.spec.load(
            ModelOptions(device, model.fast, model.max_new_tokens, model.short_window)
        )

    def examine(self, loaded: Any, job: Job) -> Any:
        raise NotImplementedError

    def examine_all(self, loaded: Any, jobs: Iterable[Job]) -> Iterator[tuple[bytes, Any]]:
        """Yield (job key, answer) as each finishes, in any order, reading little ahead."""
        return ((job.key, self.examine(loaded, job)) for job in jobs)

    def encode(self, answer: Any) -> bytes:
        """By default an answer is anything that JSON holds."""
        try:
            return json.dumps(answer, allow_nan=False, default=lambda x: x.tolist()).encode()
        except ValueError:
            raise self.not_finite() from None

    def decode(self, encoded: bytes) -> Any:
        return json.loads(encoded)

    def not_finite(self) -> RunError:
        return RunError(f"{self.name} gave NaN or Inf for a valid clip; nothing was kept.")

    @property
    def name(self) -> str:
        return self.model.name if self.model else self.label or type(self).__name__

    @property
    def identity(self) -> tuple[object, ...]:
        kind = type(self)
        settings = (getattr(self, setting.name) for setting in fields(self) if setting.compare)
        return kind.__module__.partition(".")[0], kind.__name__, self.version, self.rate, *settings

    @property
    def loads_nothing(self) -> bool:
        return self.model is None and type(self).load is Probe.load

    @property
    def loads(self) -> object:
        """Equal for probes that can share what `load` gives."""
        return self.model or self.identity
