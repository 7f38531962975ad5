"""The result of transcribing one clip with one recogniser. All times are in seconds."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from voxgauge.audio.types import Samples
from voxgauge.models.interfaces import Token
from voxgauge.records.scores import Word


class ForeignSpeech(NamedTuple):
    """A stretch of a clip that is in another language than the item's."""

    lang: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Transcription:
    """A clip's transcript, the words that were really said, and their times."""

    transcript: str = ""  # This is the text as the recogniser writes it.
    # The spoken form has numbers as they were said, and any speech that the transcript omits. It
    # is empty if it does not differ from the transcript.
    spoken: str = ""
    words: tuple[Word, ...] = ()  # They are the words of `said`, if the recogniser gives times.
    # These are stretches of extra speech in which the recogniser finds no words.
    wordless: tuple[tuple[float, float], ...] = ()
    foreign: tuple[ForeignSpeech, ...] = ()
    looped: bool = False  # It is true if the first decoding of any piece was a loop.
    tokens: tuple[Token, ...] = ()  # They are those of `transcript`, if it has confidences.

    @property
    def said(self) -> str:
        """The spoken form if there is one, and otherwise the transcript."""
        return self.spoken or self.transcript

    @classmethod
    def joined(cls, pieces: Iterable[tuple[float, Self]]) -> Self:
        """Return one transcription for a clip, from (start time, transcription) of its pieces."""
        parts: list[Self] = []
        words: list[Word] = []
        wordless: list[tuple[float, float]] = []
        foreign: list[ForeignSpeech] = []
        for offset, part in pieces:
            parts.append(part)
            for text, start, end in part.words:
                words.append(Word(text, *_shifted(offset, start, end)))
            for start, end in part.wordless:
                wordless.append(_shifted(offset, start, end))
            for lang, start, end in part.foreign:
                foreign.append(ForeignSpeech(lang, *_shifted(offset, start, end)))
        transcript = " ".join(part.transcript for part in parts if part.transcript)
        said = " ".join(part.said for part in parts if part.said)
        return cls(
            transcript=transcript,
            spoken=said if said != transcript else "",
            words=tuple(words),
            wordless=tuple(wordless),
            foreign=tuple(foreign),
            looped=any(part.looped for part in parts),
            tokens=tuple(token for part in parts for token in part.tokens),
        )


def _shifted(offset: float, start: float, end: float) -> tuple[float, float]:
    """Return the two times moved by `offset`, rounded to 10 ms and never negative."""
    return round(max(offset + start, 0.0), 2), round(max(offset + end, 0.0), 2)


class DecodedAudio(NamedTuple):
    """The result of decoding one stretch of audio once."""

    transcription: Transcription
    uncovered: list[slice]  # These slices of the samples hold speech that no word covers.


# A generator of this type yields stretches of audio that it needs decoded, is sent the result for
# each, and returns the final transcription. It does not call the recogniser itself, so that the
# stretches of many clips can share the recogniser's batches.
DecodeRequests = Generator[Sequence[Samples], list[DecodedAudio], Transcription]
