"""The three kinds of model, and the description of one that is not loaded yet.

Every model takes mono float32 samples at 16 kHz.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, runtime_checkable

from voxgauge.audio.types import Samples

# What a model is for: "asr", "speaker", "mos", or any other word that a metric chooses.
Kind = str


TimedWord = tuple[str, float, float]  # with its start and end, in seconds


class Respell(NamedTuple):
    """Go on from the start of a transcript, with no digits and none of the `avoided` words."""

    start: str
    avoided: frozenset[str]


class Weigh(NamedTuple):
    """The log-likelihood that a transcript starts so or, if `whole`, is this."""

    start: str
    whole: bool
    given: int | None = None  # characters taken as certain. Without it, only differences count


class Echoes(NamedTuple):
    """Where the last few words nearly began again: offsets in the transcript, and how many."""

    odds: float  # the least, as a logarithm, against what was written there


Question = Respell | Weigh | Echoes
# Given a transcript, it asks more about the same audio, and returns the words that were said.
Enquiry = Callable[[str], Generator[Question, Any, str]]


class Token(NamedTuple):
    """A piece of a transcript, and how sure the recogniser was of it."""

    text: str  # empty for the token that ends the transcript
    probability: float
    entropy: float  # of the recogniser's choice among all tokens, in nats


class Heard(NamedTuple):
    transcript: str
    words: tuple[TimedWord, ...] = ()  # of `spoken`, or else of the transcript
    other_language: str = ""  # one that the speech is in, beyond reasonable doubt
    spoken: str = ""  # what the enquiry returned
    tokens: tuple[Token, ...] = ()  # of the transcript


@dataclass(frozen=True, slots=True)
class Utterance:
    samples: Samples  # never longer than the recogniser's `max_seconds`
    lang: str
    draft: str = ""  # what should have been said: it may speed decoding up, never change it
    enquiry: Enquiry | None = None  # for a `Listener` that can answer one


@dataclass(frozen=True, slots=True)
class ModelOptions:
    device: str = "cpu"  # "cpu", "cuda:0", ...
    fast: bool = False  # trade exactness for speed
    max_new_tokens: int | None = None  # None leaves a decoder all the room it has


class Recogniser(Protocol):
    max_seconds: float

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, str]]:
        """Yield (position in `utterances`, transcript) as each finishes, reading little ahead."""


@runtime_checkable
class Listener(Recogniser, Protocol):
    """A recogniser that knows when each word was said."""

    def listen(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, Heard]]:
        """As `transcribe`."""


class SpeakerEncoder(Protocol):
    def embed(self, samples: Samples) -> Samples | None:
        """A unit vector, or None if the clip holds no voice to embed."""


class MosPredictor(Protocol):
    def predict(self, samples: Samples) -> float:
        """The mean opinion score, on the scale of 1 to 5."""


class BatchEncoder(SpeakerEncoder, Protocol):
    gathered: int  # how many samples of clips it likes at once

    def embed_all(self, clips: Sequence[Samples]) -> list[Samples | None]:
        """What `embed` gives for each."""

    def embed(self, samples: Samples) -> Samples | None:
        return self.embed_all([samples])[0]


class BatchPredictor(MosPredictor, Protocol):
    gathered: int

    def predict_all(self, clips: Sequence[Samples]) -> list[float]:
        """What `predict` gives for each."""

    def predict(self, samples: Samples) -> float:
        return self.predict_all([samples])[0]


Model = TypeVar("Model", covariant=True)


class ModelSpec(ABC, Generic[Model]):
    """A model by name. It pickles, and only `load`, or `precision` if `fast`, imports torch."""

    name: str  # as the user or the protocol gave it
    download_mb: int | None = None
    # Speaker encoders only: a similarity under this is another person's voice.
    other_voice_below: float | None = None

    def check(self, languages: frozenset[str]) -> None:
        """Raise InputError for a missing optional package or a language the model cannot take.

        Called after `fetch`, except that packages are checked by `check_packages` before it.
        """

    def check_packages(self) -> None:
        """Raise InputError, with the install command, if an optional package is absent."""

    @abstractmethod
    def fetch(self) -> str:
        """Have the weights on disk, and return a short revision that changes when they do.

        Takes milliseconds and no network when they are there already.
        """

    def precision(self, device_kind: str, fast: bool) -> str:
        """The type that the model computes in on "cpu", "cuda" or "mps". Called after `fetch`."""
        return "float32"

    def is_copy_of(self, name: str) -> bool:
        """Whether this is the model that a protocol calls `name`. Called after `fetch`."""
        return name == self.name

    @abstractmethod
    def load(self, options: ModelOptions) -> Model: ...
