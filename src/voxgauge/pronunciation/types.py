"""The input and the result of a pronunciation check, and the interface for a language."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeAlias

from voxgauge.audio.types import Samples
from voxgauge.text.lattice import Phonemes

# Where a word's right pronunciation comes from: the text's markup or the lexicon, a heteronym's
# context, or the dictionary.
Source: TypeAlias = Literal["given", "context", "dictionary"]
# A wrong pronunciation is another reading of the spelling that the dictionary has, the word with
# another stress, or the word as its letters suggest.
RivalKind: TypeAlias = Literal["reading", "stress", "spelling"]


class SpokenWord(NamedTuple):
    """One word of a clip."""

    spelling: str  # in lower case
    source: Source | None = None  # None if the word is only aligned, and not checked
    required: tuple[Phonemes, ...] = ()  # the right pronunciations; empty for the dictionary
    heard: str = ""  # what the recogniser wrote for it, if that differs


@dataclass(frozen=True, slots=True)
class WordCheck:
    """How one word was said. Only the times, in seconds, are filled if no rival comes near."""

    start: float
    end: float
    expected: str = ""  # a right pronunciation, in the IPA
    said: str = ""  # the likeliest wrong one
    log_odds: float | None = None  # that the word was said in that way, and not in a right one


class PronunciationChecker(Protocol):
    """The pronunciations of one language, with a model that scores them on 16 kHz audio."""

    def check(self, samples: Samples, words: Sequence[SpokenWord]) -> list[WordCheck | None]:
        """Return a check of each word of the audio, or None where it cannot be checked."""

    def choose_readings(
        self, samples: Samples, words: Sequence[Sequence[str]]
    ) -> list[dict[str, float]]:
        """Weigh the readings of each word that has several, such as "saint" and "street".

        The difference between two readings' numbers is the log odds of one against the other.
        A word with one reading, or with none that fits, gets no numbers.
        """
