"""An acoustic model: three states for each phone in context, each a mixture of Gaussians."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from voxgauge.pronunciation.acoustic.features import Floats

Integers: TypeAlias = NDArray[np.intp]

SILENCE = "SIL"
STATES_PER_PHONE = 3
_INSIDE, _FIRST, _LAST, _ALONE = range(4)  # a phone's place in its word
_LOG_WEIGHT_STEP = -1024 * np.log(1.0001)  # Sphinx stores a mixture weight in one byte
_LOWEST_LOG_DENSITY = -25.0  # below the frame's best Gaussian, so that one frame cannot decide


class Phone(NamedTuple):
    """A phoneme between two others, in a word."""

    name: str
    before: str
    after: str
    place: int


def phones_in_context(phonemes: Sequence[str], before: str, after: str) -> list[Phone]:
    """Return the phones of one word, given the phonemes on each side of it."""
    places = [_FIRST, *[_INSIDE] * (len(phonemes) - 2), _LAST] if len(phonemes) > 1 else [_ALONE]
    padded = [before, *phonemes, after]
    return [
        Phone(padded[at + 1], padded[at], padded[at + 2], places[at]) for at in range(len(places))
    ]


class AcousticModel:
    """A phonetically tied mixture model. The states of one phone share a set of Gaussians.

    A distinct state is called a senone. The file has these arrays:

    - `phones`: the names.
    - `triphones`: by [place, phone, phone before, phone after], a row of `senones`.
    - `senones`: in each row, the senones of three states.
    - `means` and `deviations`: by [phone, stream, Gaussian, coefficient].
    - `weights`: by [stream, senone, Gaussian].

    `realisations` gives, for a phoneme, the one or two phones of the model that it may sound like.
    """

    def __init__(self, path: Path, realisations: Mapping[str, Sequence[str]]) -> None:
        with np.load(path) as file:
            arrays = dict(file)
        numbers = {name: number for number, name in enumerate(arrays["phones"].tolist())}
        self._realisations = {SILENCE: [numbers[SILENCE]]} | {
            phoneme: [numbers[name] for name in names] for phoneme, names in realisations.items()
        }
        self._triphones, self._senones = arrays["triphones"], arrays["senones"].astype(np.intp)
        self._weights = np.exp(np.float32(_LOG_WEIGHT_STEP) * arrays["weights"])
        self._weights /= self._weights.sum(axis=2, keepdims=True)
        means = arrays["means"].astype(np.float32)
        variances = np.maximum(arrays["deviations"].astype(np.float32), 1.0) ** 2
        self._gaussians = _quadratic_form(means, variances)

        self._phone_of = np.zeros(self._weights.shape[1], np.intp)
        for number in numbers.values():
            self._phone_of[self._senones[np.unique(self._triphones[:, number])]] = number
        self._phone_of[: len(numbers) * STATES_PER_PHONE] = np.repeat(
            np.arange(len(numbers)), STATES_PER_PHONE
        )
        self.context_free_senones = np.arange(len(numbers) * STATES_PER_PHONE)

        # Each senone's mixture as one Gaussian, which is enough to find where the words are.
        self.means = np.zeros((*self._weights.shape[:2], means.shape[-1]), np.float32)
        self.variances = np.zeros_like(self.means)
        for number in numbers.values():
            own = self._phone_of == number
            self.means[:, own] = self._weights[:, own] @ means[number]
            self.variances[:, own] = self._weights[:, own] @ (variances + means**2)[number]
        self.variances -= self.means**2
        self._single_gaussians = np.hstack(list(_quadratic_form(self.means, self.variances)))
        self.states = lru_cache(maxsize=2**14)(self._states)

    def _states(self, phone: Phone) -> list[tuple[int, int]]:
        """Return, for each state of the phone, the senones of its two realisations."""
        before, after = self._realisations[phone.before][0], self._realisations[phone.after][0]
        rows = self._triphones[phone.place, self._realisations[phone.name], before, after]
        return list(zip(*self._senones[rows[[0, -1]]].tolist(), strict=True))

    def rough_log_likelihoods(self, features: Floats, senones: Integers) -> Floats:
        """Return [frame, senone], with one Gaussian for each senone."""
        scores: Floats = np.hstack(list(_powers(features))) @ self._single_gaussians[senones].T
        return scores

    def log_likelihoods(self, features: Floats, senones: Integers) -> Floats:
        """Return [frame, senone], with the whole mixtures."""
        powers = _powers(features).transpose(0, 2, 1)
        scores = np.empty((len(senones), features.shape[1]), np.float32)
        phones = self._phone_of[senones]
        for phone in np.unique(phones):
            own = phones == phone
            densities = self._gaussians[phone] @ powers
            best = densities.max(axis=1, keepdims=True)
            densities -= best
            np.exp(np.maximum(densities, _LOWEST_LOG_DENSITY, out=densities), out=densities)
            scores[own] = (np.log(self._weights[:, senones[own]] @ densities) + best).sum(axis=0)
        return np.ascontiguousarray(scores.T)


def _powers(features: Floats) -> Floats:
    """Return each frame's squared features, its features and a 1, side by side."""
    return np.concatenate([features**2, features, np.ones_like(features[..., :1])], axis=-1)


def _quadratic_form(means: Floats, variances: Floats) -> Floats:
    """Return the coefficients whose product with `_powers` is a Gaussian's log density."""
    constant = -0.5 * (means**2 / variances + np.log(variances)).sum(axis=-1, keepdims=True)
    return np.concatenate([-0.5 / variances, means / variances, constant], axis=-1)
