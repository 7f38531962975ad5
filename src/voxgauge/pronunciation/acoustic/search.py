"""Viterbi search: where the words of a sentence are, and how well each phone sequence fits."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from voxgauge.pronunciation.acoustic.features import Floats
from voxgauge.pronunciation.acoustic.model import (
    SILENCE,
    STATES_PER_PHONE,
    AcousticModel,
    Integers,
    Phone,
    phones_in_context,
)

PAUSE = phones_in_context([SILENCE], SILENCE, SILENCE)
_IMPOSSIBLE = np.float32(-1e30)
_PAUSE_PENALTY = 10.0  # or the closure of every stop would count as a pause


class AlignedPhone(NamedTuple):
    """A phone, and the frames of the clip that it covers."""

    phone: Phone
    word: int  # the number of its word, or -1 for a pause
    start: int  # in frames
    stop: int


class _Chains:
    """Phone sequences, with all their states laid end to end in one array."""

    def __init__(self, model: AcousticModel, chains: Sequence[Sequence[Phone]]) -> None:
        self.phones = [phone for chain in chains for phone in chain]
        pairs = np.array([state for phone in self.phones for state in model.states(phone)])
        self.senones, columns = np.unique(pairs, return_inverse=True)
        self._columns = columns.reshape(-1, 2).T
        lengths = STATES_PER_PHONE * np.array([len(chain) for chain in chains])
        self.lasts: Integers = np.cumsum(lengths) - 1
        self.firsts: Integers = self.lasts - lengths + 1

    def emissions(self, senone_scores: Floats) -> Floats:
        """Return [frame, state]. A state scores as the better of its two realisations."""
        first, second = (senone_scores.take(columns, axis=1) for columns in self._columns)
        return np.maximum(first, second, out=first)

    def senones_along(self, states: Integers, senone_scores: Floats) -> Integers:
        """Return the senone that each frame of a path was scored with."""
        columns, frames = self._columns[:, states], np.arange(len(states))
        better = senone_scores[frames, columns].argmax(axis=0)
        return np.asarray(self.senones[columns[better, frames]])


def _forward(
    emissions: Floats, chains: _Chains, initial: Integers, entry: Callable[[Floats], Floats]
) -> Floats:
    """Return the best path's score at each frame and state. It overwrites `emissions`.

    `entry` gives the score with which each chain can be entered, from the frame before.
    """
    is_initial = np.zeros(emissions.shape[1], bool)
    is_initial[initial] = True
    emissions[0, ~is_initial] = _IMPOSSIBLE
    arriving = np.empty_like(emissions[0])
    for before, scores in pairwise(emissions):
        arriving[1:] = before[:-1]
        arriving[chains.firsts] = entry(before)
        scores += np.maximum(arriving, before, out=arriving)
    return emissions


def align_words(
    model: AcousticModel, features: Floats, words: Sequence[Sequence[Sequence[str]]]
) -> tuple[list[AlignedPhone], Integers] | None:
    """Align words, each with one or more pronunciations. A pause may come before or after each.

    Return the phones in order and each frame's senone, or None if the audio is too short for them.
    """
    sequences, owners = [PAUSE], [-1]
    sources: list[list[int]] = [[]]  # for each chain, those that may come before it
    latest, initial = [0], [0, *range(1, len(words[0]) + 1)]
    for number, variants in enumerate(words):
        before = words[number - 1][0][-1] if number else SILENCE
        after = words[number + 1][0][0] if number + 1 < len(words) else SILENCE
        own = list(range(len(sequences), len(sequences) + len(variants)))
        sequences += [*(phones_in_context(one, before, after) for one in variants), PAUSE]
        owners += [*[number] * len(variants), -1]
        sources += [*[latest] * len(variants), own]
        latest = [*own, len(sequences) - 1]

    chains = _Chains(model, sequences)
    width = max(map(len, sources))
    # A row is filled up with its own first entry. The first pause follows only itself.
    padded = [row + row[:1] * (width - len(row)) if row else [0] * width for row in sources]
    source_states = chains.lasts[np.array(padded)].T
    penalties = np.where(np.array(owners) < 0, _PAUSE_PENALTY, 0).astype(np.float32)
    senone_scores = model.rough_log_likelihoods(features, chains.senones)
    scores = _forward(
        chains.emissions(senone_scores),
        chains,
        chains.firsts[initial],
        lambda before: np.maximum.reduce(before[source_states]) - penalties,
    )
    state = int(max(chains.lasts[latest], key=lambda last: scores[-1, last]))
    if scores[-1, state] < _IMPOSSIBLE / 2:
        return None

    chain_of_first = {first: chain for chain, first in enumerate(chains.firsts.tolist())}
    states = np.empty(len(scores), np.intp)
    for frame in range(len(scores) - 1, -1, -1):
        states[frame], row = state, scores[frame - 1]
        source, penalty = state - 1, 0.0
        if (chain := chain_of_first.get(state)) is not None:
            source = int(max(source_states[:, chain], key=row.__getitem__))
            penalty = penalties[chain]
        if row[source] - penalty > row[state]:
            state = source
    owner_of_phone = np.repeat(owners, [len(sequence) for sequence in sequences])
    phones = [
        AlignedPhone(chains.phones[number], int(owner_of_phone[number]), start, stop)
        for number, start, stop in _runs(states // STATES_PER_PHONE)
    ]
    return phones, chains.senones_along(states, senone_scores)


class SequenceFits:
    """How well each of several phone sequences fits one stretch of audio, from end to end."""

    def __init__(
        self, model: AcousticModel, features: Floats, sequences: Sequence[Sequence[Phone]]
    ) -> None:
        self._model, self._features = model, features
        self._chains = chains = _Chains(model, sequences)
        self._senone_scores = model.log_likelihoods(features, chains.senones)
        closed = np.full(len(sequences), _IMPOSSIBLE)
        emissions = chains.emissions(self._senone_scores)
        self._scores = _forward(emissions, chains, chains.firsts, lambda _: closed)
        totals = enumerate(self._scores[-1, chains.lasts].tolist())
        self.log_likelihoods = {n: total for n, total in totals if total > _IMPOSSIBLE / 2}

    def phone_frames(self, sequence: int) -> list[tuple[int, int]]:
        """Return the first frame of each phone of a sequence, and the frame after its last."""
        return [run[1:] for run in _runs(self._path(sequence) // STATES_PER_PHONE)]

    def shortfalls(self, sequence: int) -> Floats:
        """Return, for each frame, by how much the best of all phones fits better than this one."""
        senones = self._chains.senones_along(self._path(sequence), self._senone_scores)
        own = self._model.rough_log_likelihoods(self._features, senones).diagonal()
        any_phone = self._model.rough_log_likelihoods(
            self._features, self._model.context_free_senones
        )
        return np.asarray(any_phone.max(axis=1) - own)

    def _path(self, sequence: int) -> Integers:
        """Return the state in each frame of a sequence's best path."""
        first, state = int(self._chains.firsts[sequence]), int(self._chains.lasts[sequence])
        states = np.empty(len(self._scores), np.intp)
        for frame in range(len(states) - 1, -1, -1):
            states[frame], row = state, self._scores[frame - 1]
            if state > first and row[state - 1] > row[state]:
                state -= 1
        return states


def _runs(values: Integers) -> list[tuple[int, int, int]]:
    """Return the value, start and stop of each run of equal values."""
    starts = [0, *(np.flatnonzero(np.diff(values)) + 1).tolist()]
    return list(zip(values[starts].tolist(), starts, [*starts[1:], len(values)], strict=True))
