"""A clip that is aligned with its words, in which one word's pronunciations can be compared."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from voxgauge.audio.types import Samples
from voxgauge.pronunciation.acoustic.adaptation import adapted, best_warp
from voxgauge.pronunciation.acoustic.features import (
    FRAMES_PER_SECOND,
    Floats,
    features_of,
    mel_power,
)
from voxgauge.pronunciation.acoustic.model import SILENCE, AcousticModel, phones_in_context
from voxgauge.pronunciation.acoustic.search import AlignedPhone, SequenceFits, align_words

_CONTEXT_PHONES = 3  # on each side of a word, so that its edges are free to move
_CONTEXT_PAUSE = 20  # frames
_LONGEST_STRETCH = 1000  # frames: a word that takes longer than this was not aligned right


class AlignedClip:
    """A clip's features, adapted to its voice, and the frames of each of its phones."""

    def __init__(
        self, model: AcousticModel, power: Floats, features: Floats, phones: list[AlignedPhone]
    ) -> None:
        self.model, self.power, self.features, self.phones = model, power, features, phones
        self.places: dict[int, list[int]] = {}  # of each word's phones
        for place, phone in enumerate(phones):
            self.places.setdefault(phone.word, []).append(place)

    @classmethod
    def of(
        cls, model: AcousticModel, samples: Samples, words: Sequence[Sequence[Sequence[str]]]
    ) -> Self | None:
        """Align the words, and adapt to the voice. Return None if the audio is too short."""
        power = mel_power(samples)
        alignment = align_words(model, features_of(power), words) if words else None
        if alignment is None:
            return None
        phones, senones = alignment
        speech = np.concatenate([np.arange(p.start, p.stop) for p in phones if p.word >= 0])
        features = best_warp(model, power, speech, senones[speech])
        return cls(model, power, adapted(model, features, speech, senones[speech]), phones)

    def seconds(self, word: int) -> tuple[float, float]:
        """Return when a word starts and ends."""
        first, last = (self.phones[self.places[word][end]] for end in (0, -1))
        return first.start / FRAMES_PER_SECOND, last.stop / FRAMES_PER_SECOND


class WordFits:
    """How well each of several pronunciations fits one word of a clip, between its neighbours."""

    def __init__(
        self, clip: AlignedClip, word: int, pronunciations: Sequence[Sequence[str]]
    ) -> None:
        first, stop = clip.places[word][0], clip.places[word][-1] + 1
        before = clip.phones[max(first - _CONTEXT_PHONES, 0) : first]
        after = clip.phones[stop : stop + _CONTEXT_PHONES]
        # Nothing beyond a pause bears on the word.
        before = _up_to_pause(before[::-1])[::-1]
        after = _up_to_pause(after)
        opening, closing = clip.phones[first - len(before)], clip.phones[stop - 1 + len(after)]
        start, end = opening.start, closing.stop
        if opening.word < 0:
            start = max(start, opening.stop - _CONTEXT_PAUSE)
        if closing.word < 0:
            end = min(end, closing.start + _CONTEXT_PAUSE)
        end = min(end, start + _LONGEST_STRETCH)

        left = before[-1].phone.name if before else SILENCE
        right = after[0].phone.name if after else SILENCE
        sequences = []
        for phonemes in pronunciations:
            head, tail = [one.phone for one in before], [one.phone for one in after]
            if left != SILENCE:
                head[-1] = head[-1]._replace(after=phonemes[0])
            if right != SILENCE:
                tail[0] = tail[0]._replace(before=phonemes[-1])
            sequences.append([*head, *phones_in_context(phonemes, left, right), *tail])
        self._fits = SequenceFits(clip.model, clip.features[:, start:end], sequences)
        self._power = clip.power[start:end]
        self._own = slice(len(before), -len(after) or None)
        self.is_before_pause = right == SILENCE
        # By the pronunciation's number. One that needs more frames than there are is left out.
        self.log_likelihoods = self._fits.log_likelihoods

    def phone_powers(self, pronunciation: int) -> list[Floats]:
        """Return [frame, mel band] for each phone of a pronunciation."""
        frames = self._fits.phone_frames(pronunciation)[self._own]
        return [self._power[start:stop] for start, stop in frames]

    def shortfall(self, pronunciation: int) -> float:
        """Return by how much the best of all phones fits better than a pronunciation, per frame."""
        frames = self._fits.phone_frames(pronunciation)[self._own]
        return float(self._fits.shortfalls(pronunciation)[frames[0][0] : frames[-1][1]].mean())


def _up_to_pause(phones: list[AlignedPhone]) -> list[AlignedPhone]:
    """Return the phones up to and including the first pause, or all if there is none."""
    for index, phone in enumerate(phones):
        if phone.word < 0:
            return phones[: index + 1]
    return phones
