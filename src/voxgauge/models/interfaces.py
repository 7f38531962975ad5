"""The interfaces of recognisers, speaker encoders and MOS predictors, and of a model's spec.

A spec describes a model that is not loaded yet. Every model takes mono float32 samples at 16 kHz.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, runtime_checkable

from voxgauge.audio.types import Samples

# A kind says what a model is for: "asr", "speaker", "mos", or any other word that a metric chooses.
Kind = str


TimedWord = tuple[str, float, float]  # These are the word, its start and its end, in seconds.


class RedecodeQuery(NamedTuple):
    """Asks the decoder to continue `prefix` with no digits and none of the `forbidden` words.

    The answer is the new transcript.
    """

    prefix: str
    forbidden: frozenset[str]


class LikelihoodQuery(NamedTuple):
    """Asks for the log-likelihood that the transcript of the audio starts with `prefix`."""

    prefix: str
    is_complete: bool  # If true, the transcript must also end after the prefix.
    # The answer is conditional on this many leading characters. With None, it is right only up to
    # a constant, so it can be compared only with the answers to other such queries.
    given: int | None = None


class RepetitionQuery(NamedTuple):
    """Asks where the decoder nearly wrote its last one to three words a second time.

    The answer is a set of (offset in the transcript, number of words).
    """

    min_log_odds: float  # The odds are those of the repetition against the token that was written.


DecoderQuery = RedecodeQuery | LikelihoodQuery | RepetitionQuery
# A function of this type takes a transcript and returns a generator. The generator yields queries
# about the same audio, is sent the answer to each, and returns the words that were really said.
SpokenFormRecovery = Callable[[str], Generator[DecoderQuery, Any, str]]


class Token(NamedTuple):
    """One token of a transcript, and how sure the recogniser was of it."""

    text: str  # It is empty for the token that ends the transcript.
    probability: float
    entropy: float  # It is the entropy of the distribution over all tokens, in nats.


class AsrResult(NamedTuple):
    """A recogniser's result for one utterance. Only the transcript is required."""

    transcript: str
    words: tuple[TimedWord, ...] = ()  # They are those of `spoken` if it is set.
    other_language: str = ""  # It is set if the speech is clearly not in the expected language.
    spoken: str = ""  # It is what `Utterance.recover_spoken_form` returned.
    tokens: tuple[Token, ...] = ()  # They are those of `transcript`.


Heard = AsrResult  # Existing plug-ins import the class under this name.


@dataclass(frozen=True, slots=True)
class Utterance:
    """Audio for a recogniser to transcribe."""

    samples: Samples  # They never last longer than the recogniser's `max_seconds`.
    lang: str
    # The draft is the text that should have been said. It may make decoding faster, but it must
    # never change the transcript.
    draft: str = ""
    # A recogniser that cannot answer a `DecoderQuery` ignores this.
    recover_spoken_form: SpokenFormRecovery | None = None


@dataclass(frozen=True, slots=True)
class ModelOptions:
    """The settings with which a model is loaded."""

    device: str = "cpu"  # It is a full name, such as "cpu" or "cuda:0".
    fast: bool = False  # If true, the model may give up exactness for speed.
    max_new_tokens: int | None = None  # With None, a decoder uses its own limit.
    # If true, Whisper on a CPU encodes only a part of the silence that pads a clip to 30 s.
    short_window: bool = False


class Recogniser(Protocol):
    """A speech recogniser. It takes utterances of up to `max_seconds`."""

    max_seconds: float

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, str]]:
        """Yield (position in `utterances`, transcript) as each utterance is finished.

        It should read only as far ahead in `utterances` as its batches need.
        """


@runtime_checkable
class TimedRecogniser(Recogniser, Protocol):
    """A recogniser that knows when each word was said."""

    def listen(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, AsrResult]]:
        """Do as `transcribe` does, but yield an `AsrResult` in place of each transcript."""


class SpeakerEncoder(Protocol):
    """A model that turns a clip into an embedding of its voice."""

    def embed(self, samples: Samples) -> Samples | None:
        """Return a unit vector for the voice, or None if the clip holds no voice."""


class MosPredictor(Protocol):
    """A model that predicts how listeners would rate a clip."""

    def predict(self, samples: Samples) -> float:
        """Return the predicted mean opinion score, on the scale of 1 to 5."""


class BatchEncoder(SpeakerEncoder, Protocol):
    """A speaker encoder that can embed several clips in one call."""

    gathered: int  # Callers should collect this many samples of audio for one call.

    def embed_all(self, clips: Sequence[Samples]) -> list[Samples | None]:
        """Return what `embed` gives for each clip."""

    def embed(self, samples: Samples) -> Samples | None:
        return self.embed_all([samples])[0]


class BatchPredictor(MosPredictor, Protocol):
    """A MOS predictor that can rate several clips in one call."""

    gathered: int  # Callers should collect this many samples of audio for one call.

    def predict_all(self, clips: Sequence[Samples]) -> list[float]:
        """Return what `predict` gives for each clip."""

    def predict(self, samples: Samples) -> float:
        return self.predict_all([samples])[0]


Model = TypeVar("Model", covariant=True)


class ModelSpec(ABC, Generic[Model]):
    """A model that is not loaded yet. The spec can check it, download it and load it.

    A spec is pickled for workers. It imports torch only in `load`, and in `precision` with `fast`.
    """

    name: str  # It is the name as the user or the protocol gave it.
    download_mb: int | None = None
    # For a speaker encoder, a similarity under this value means another person's voice.
    other_voice_below: float | None = None

    def check(self, languages: frozenset[str]) -> None:
        """Raise InputError if the model cannot be used, for example with one of these languages.

        It is called after `fetch`. Packages are checked before `fetch`, by `check_packages`.
        """

    def check_packages(self) -> None:
        """Raise InputError, with the install command, if an optional package is absent."""

    @abstractmethod
    def fetch(self) -> str:
        """Put the weights on disk, and return a short revision that changes when they change.

        If they are on disk already, this must take only milliseconds and use no network.
        """

    def precision(self, device_kind: str, fast: bool) -> str:
        """Return the name of the type that the model computes in, such as "float16".

        `device_kind` is "cpu", "cuda" or "mps". It is called after `fetch`.
        """
        return "float32"

    def is_copy_of(self, name: str) -> bool:
        """Return whether this is the model that a scoring protocol calls `name`.

        A subclass may also recognise a local copy of that model. It is called after `fetch`.
        """
        return name == self.name

    @abstractmethod
    def load(self, options: ModelOptions) -> Model:
        """Read the weights, and return the model ready for use."""
