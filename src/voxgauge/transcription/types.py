"""What one recogniser made of one clip. Times are in seconds."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from voxgauge.audio.types import Samples
from voxgauge.models.interfaces import Token
from voxgauge.records.scores import Word


class ForeignSpeech(NamedTuple):
    lang: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Transcription:
    transcript: str = ""  # as the recogniser writes it
    spoken: str = ""  # if it differs: numbers as they were said, and speech that it passed over
    words: tuple[Word, ...] = ()  # of `said`; none if the recogniser has no times
    wordless: tuple[tuple[float, float], ...] = ()  # extra speech in which it finds no words
    foreign: tuple[ForeignSpeech, ...] = ()  # stretches in another language
    looped: bool = False  # on the first hearing, in any piece
    tokens: tuple[Token, ...] = ()  # of `transcript`; none if the recogniser gives no confidence

    @property
    def said(self) -> str:
        return self.spoken or self.transcript

    @classmethod
    def joined(cls, pieces: Iterable[tuple[float, Self]]) -> Self:
        """From the hearings of a clip's pieces, each with its start."""
        timed = list(pieces)

        def shifted(at: float, *times: float) -> tuple[float, float]:
            return round(max(at + times[0], 0.0), 2), round(max(at + times[1], 0.0), 2)

        transcript = " ".join(one.transcript for _, one in timed if one.transcript)
        said = " ".join(one.said for _, one in timed if one.said)
        return cls(
            transcript,
            said if said != transcript else "",
            tuple(Word(w.text, *shifted(at, *w[1:])) for at, one in timed for w in one.words),
            tuple(shifted(at, *span) for at, one in timed for span in one.wordless),
            tuple(
                ForeignSpeech(f.lang, *shifted(at, *f[1:]))
                for at, one in timed
                for f in one.foreign
            ),
            any(one.looped for _, one in timed),
            tuple(token for _, one in timed for token in one.tokens),
        )


# Asks for pieces of audio to be heard, and is sent each one's hearing with the speech that it
# leaves out. So the pieces of many clips can share the recogniser's batches.
DecodeRequests = Generator[
    Sequence[Samples], list[tuple[Transcription, list[slice]]], Transcription
]
