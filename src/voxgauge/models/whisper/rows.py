"""One clip's progress through greedy decoding, and the guesses that speed it up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, repeat, takewhile
from operator import eq
from typing import NamedTuple

import numpy as np
from torch import Tensor

from voxgauge.audio.types import Samples
from voxgauge.models.whisper.batches import RIVALS, Feed
from voxgauge.models.whisper.checkpoint import Rules
from voxgauge.models.whisper.decoder import Choices
from voxgauge.models.whisper.encoder import FRAMES_PER_POSITION
from voxgauge.models.whisper.features import FRAMES

_ANCHOR = 3  # tokens of context that find the place in the draft


class Pass(NamedTuple):
    dictated: list[int]  # what it starts with
    stops: bool = True  # after those
    draft: Sequence[int] = ()
    avoided: Tensor | None = None
    weighed_from: int | None = None  # no later token may be kept from an earlier pass


@dataclass(slots=True)
class Row:
    """It makes one pass over its audio, and then any that an enquiry asks for."""

    index: int
    samples: Samples
    prompt: tuple[int, ...]
    draft: list[int]
    limit: int  # new tokens for a window
    first_frame: int = 0
    earlier: list[int] = field(default_factory=list)  # from the windows before `first_frame`
    tokens: list[int] = field(default_factory=list)
    cursor: int = 0  # where in the draft the last guess began
    frames: int = 0  # of the audio, if times are wanted
    looks: list[np.ndarray] = field(default_factory=list)  # for each token, and for the end
    languages: np.ndarray | None = None
    task: Pass | None = None  # None is the first pass
    weights: list[float] = field(default_factory=list)  # for each token; 0 in the first pass
    word_start: Callable[[int], tuple[int, ...]] | None = None  # if echoes are wanted
    echo_odds: list[np.ndarray] = field(default_factory=list)  # for each token of the first pass
    # The probability and the entropy of each token of the first pass, and of its end.
    confidence: list[Sequence[float]] = field(default_factory=list)
    # While the language is unknown, the prompts to choose from, in the order of `languages`.
    possible_prompts: Sequence[tuple[int, ...]] = ()

    def begin(self, task: Pass) -> None:
        """What the decoder holds of the last pass is kept, as far as the two start alike."""
        shared = sum(takewhile(bool, map(eq, self.tokens[: task.weighed_from], task.dictated)))
        kept = max(min(shared, len(task.dictated) - 1, len(self.tokens) - 1), 0)
        del self.tokens[kept:], self.looks[kept:], self.weights[kept:]
        self.task, self.draft, self.cursor = task, list(task.draft), 0

    def feed(self, guesses: int) -> Feed:
        room, task = self.limit - len(self.tokens) - 1, self.task
        dictated = task.dictated[len(self.tokens) :] if task else []
        guessed = dictated[: min(guesses, room + 1)] or self._guess(min(guesses, room))
        settled = self.tokens[-1:] or list(self.prompt)
        start = len(self.prompt) + len(self.tokens) - len(settled)
        avoided = task.avoided if task else None
        tokens, rivals = settled + guessed, () if task else self._echoes(guessed)
        return Feed(start, tokens, len(settled), self.frames, bool(task), avoided, rivals)

    def _echoes(self, guessed: list[int]) -> list[tuple[int, ...]]:
        """For each choice of a step, the tokens that would begin the last words again."""
        if not (start := self.word_start):
            return []
        starts = chain(chain.from_iterable(map(start, reversed(self.tokens))), repeat(0))
        echoes = [tuple(islice(starts, RIVALS))]
        for token in guessed:
            echoes.append((start(token) + echoes[-1])[:RIVALS])
        return echoes

    def accept(self, feed: Feed, choices: Choices, end: int) -> bool:
        """Take the model's choices up to the first that was not guessed. True if that is all.

        Unless a pass dictates them, only the model's own choices are ever kept, each made after
        tokens that it also chose. That is why no draft can change a transcript.
        """
        if choices.languages is not None:
            self.languages = choices.languages
            if self.possible_prompts:  # Start again, in the language that the model hears.
                self.prompt = self.possible_prompts[int(choices.languages.argmax())]
                self.possible_prompts = ()
                return False
        dictated = len(self.task.dictated) if self.task else 0
        for at, guess in enumerate([*feed.tokens[feed.settled :], None]):
            is_dictated = len(self.tokens) < dictated
            token = guess if is_dictated else choices.tokens[at]
            if token is None:
                break
            weights = choices.guess_weights if is_dictated else choices.chosen_weights
            self.weights.append(weights[at] if weights else 0.0)
            if choices.odds is not None:
                self.echo_odds.append(choices.odds[at].copy())
            if self.task is None:
                self.confidence.append(choices.confidence[at])
            if choices.looks is not None:
                self.looks.append(choices.looks[at].copy())
            if token == end:
                return True
            self.tokens.append(token)
            is_all = self.task and self.task.stops and len(self.tokens) == dictated
            if is_all or len(self.tokens) >= self.limit:
                return True
            if token != guess:
                break
        return False

    def restart(self) -> None:
        self.tokens, self.looks, self.weights, self.echo_odds, self.task = [], [], [], [], None
        self.confidence = []

    def next_window(self, rules: Rules) -> bool:
        """Close the finished window. True if decoding goes on from a later frame.

        Asked for no timestamps, a model may still give them. transformers' `generate` reads two
        in a row as the end of a segment, drops what follows, and listens again from that time.
        """
        tokens = self.tokens
        timed = [token >= rules.first_timestamp for token in tokens]
        pairs = [n for n in range(len(tokens) - 1) if timed[n] and timed[n + 1]]
        if not pairs or timed[-2:] == [False, True]:
            return False
        self.earlier += tokens[: pairs[-1]]
        self.restart()
        advance = (tokens[pairs[-1]] - rules.first_timestamp) * FRAMES_PER_POSITION
        self.first_frame += advance
        return advance > 0 and self.first_frame < FRAMES  # at 0 `generate` would never return

    def _guess(self, count: int) -> list[int]:
        if not self.tokens:
            return self.draft[:count]
        for length in range(min(_ANCHOR, len(self.tokens)), 0, -1):
            anchor = self.tokens[-length:]
            if places := _places_after(anchor, self.draft):
                self.cursor = min(places, key=lambda place: (place <= self.cursor, place))
                return self.draft[self.cursor : self.cursor + count]
            # On noise and babble Whisper repeats itself up to the token limit.
            if length == _ANCHOR and (places := _places_after(anchor, self.tokens[:-1])):
                return (self.tokens[places[-1] :] * count)[:count]
        return []


def _places_after(anchor: list[int], tokens: list[int]) -> list[int]:
    return [
        place
        for place, token in enumerate(tokens, 1)
        if token == anchor[-1] and tokens[max(0, place - len(anchor)) : place] == anchor
    ]
