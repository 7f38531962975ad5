"""The state of one clip during greedy decoding, and the guesses that make decoding faster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from typing import NamedTuple

import numpy as np
from torch import Tensor

from voxgauge.audio.types import Samples
from voxgauge.models.whisper.batches import REPEAT_TOKENS, StepInput
from voxgauge.models.whisper.checkpoint import DecodingConfig
from voxgauge.models.whisper.decoder import StepOutput, common_prefix_length
from voxgauge.models.whisper.encoder import FRAMES_PER_POSITION
from voxgauge.models.whisper.features import FRAMES

_ANCHOR_TOKENS = 3  # Up to this many of the last tokens are looked up in the draft.


class DecodePass(NamedTuple):
    """The instructions for decoding a clip again, after its first pass."""

    forced: list[int]  # The pass starts with these tokens, whatever the model would choose.
    stops_after_forced: bool = True  # If false, greedy decoding continues after them.
    draft: Sequence[int] = ()
    forbidden: Tensor | None = None  # These tokens may not be chosen.
    # Log-probabilities are needed from this token on, so it and later ones are computed again.
    log_probs_from: int | None = None


@dataclass(slots=True)
class DecodeRow:
    """One clip in the decoder's batch: what it was given, and what has been decoded so far."""

    index: int  # It is the clip's position in the stream of utterances.
    samples: Samples
    prompt: tuple[int, ...]
    draft: list[int]  # Guesses are taken from these tokens.
    max_tokens: int  # A window gets at most this many new tokens.
    audio_positions: int = 0  # It is the length of the audio if times are wanted, and else 0.
    # It is `Vocabulary.word_start` if the odds of repetitions are wanted.
    word_start: Callable[[int], tuple[int, ...]] | None = None
    # While the language is unknown, these are the prompts in the order of `language_probs`.
    possible_prompts: Sequence[tuple[int, ...]] = ()

    first_frame: int = 0  # The window starts here. See `next_window`.
    earlier_tokens: list[int] = field(default_factory=list)  # They come from earlier windows.
    later_pass: DecodePass | None = None  # It is None during the first pass.
    draft_cursor: int = 0  # The last guess began at this place in the draft.
    language_probs: np.ndarray | None = None
    tokens: list[int] = field(default_factory=list)

    # The following lists have an entry for each token, and one for the end token.
    cross_attention: list[np.ndarray] = field(default_factory=list)
    log_probs: list[float] = field(default_factory=list)  # The first pass stores zeros here.
    repeat_log_odds: list[np.ndarray] = field(default_factory=list)  # Only the first pass adds.
    confidence: list[Sequence[float]] = field(default_factory=list)  # Only the first pass adds.

    def begin(self, later_pass: DecodePass) -> None:
        """Start another pass. Tokens that it shares with the last pass are not decoded again."""
        reusable = self.tokens[: later_pass.log_probs_from]
        shared = common_prefix_length(reusable, later_pass.forced)
        kept = max(min(shared, len(later_pass.forced) - 1, len(self.tokens) - 1), 0)
        del self.tokens[kept:], self.cross_attention[kept:], self.log_probs[kept:]
        self.later_pass, self.draft, self.draft_cursor = later_pass, list(later_pass.draft), 0

    def next_input(self, max_guesses: int) -> StepInput:
        """Return the input for the next step: the last token or the prompt, and then guesses."""
        later_pass = self.later_pass
        room = self.max_tokens - len(self.tokens)
        guesses = []
        if later_pass:
            guesses = later_pass.forced[len(self.tokens) :][: min(max_guesses, room)]
        if not guesses:
            guesses = self._guess(min(max_guesses, room - 1))
        certain = self.tokens[-1:] or list(self.prompt)
        return StepInput(
            start=len(self.prompt) + len(self.tokens) - len(certain),
            tokens=certain + guesses,
            n_certain=len(certain),
            audio_positions=self.audio_positions,
            wants_log_probs=later_pass is not None,
            forbidden=later_pass.forbidden if later_pass else None,
            repeat_tokens=() if later_pass else self._repeat_tokens(guesses),
        )

    def _repeat_tokens(self, guesses: list[int]) -> list[tuple[int, ...]]:
        """Return, for each choice of a step, the tokens that would start to repeat the last words.

        The latest word comes first. Zeros fill the places of words that do not exist yet.
        """
        if self.word_start is None:
            return []
        word_starts = chain.from_iterable(map(self.word_start, reversed(self.tokens)))
        by_choice = [tuple(islice(chain(word_starts, repeat(0)), REPEAT_TOKENS))]
        for token in guesses:
            by_choice.append((self.word_start(token) + by_choice[-1])[:REPEAT_TOKENS])
        return by_choice

    def accept(self, step_input: StepInput, output: StepOutput, end_token: int) -> bool:
        """Append a step's choices, up to the first that differs from its guess.

        Return True if the pass is complete. Apart from a later pass's forced tokens, only the
        model's own choices are kept, each made after tokens that the model also chose. That is why
        a draft cannot change a transcript.
        """
        if output.language_probs is not None:
            self.language_probs = output.language_probs
            if self.possible_prompts:  # Start again, in the language that the model detected.
                self.prompt = self.possible_prompts[int(output.language_probs.argmax())]
                self.possible_prompts = ()
                return False
        later_pass = self.later_pass
        n_forced = len(later_pass.forced) if later_pass else 0
        for choice, guess in enumerate([*step_input.guesses, None]):
            is_forced = len(self.tokens) < n_forced
            token = guess if is_forced else output.tokens[choice]
            if token is None:
                break
            self._record(output, choice, is_forced)
            if token == end_token:
                return True
            self.tokens.append(token)
            if later_pass and later_pass.stops_after_forced and len(self.tokens) == n_forced:
                return True
            if len(self.tokens) >= self.max_tokens:
                return True
            if token != guess:
                break
        return False

    def _record(self, output: StepOutput, choice: int, is_forced: bool) -> None:
        """Store what the step reported about one of its choices."""
        log_probs = output.guess_log_probs if is_forced else output.chosen_log_probs
        self.log_probs.append(log_probs[choice] if log_probs else 0.0)
        if output.repeat_log_odds is not None:
            self.repeat_log_odds.append(output.repeat_log_odds[choice].copy())
        if self.later_pass is None:
            self.confidence.append(output.confidence[choice])
        if output.cross_attention is not None:
            self.cross_attention.append(output.cross_attention[choice].copy())

    def restart(self) -> None:
        """Forget what was decoded in the current window, and go back to the first pass."""
        self.later_pass = None
        self.tokens = []
        self.cross_attention = []
        self.log_probs = []
        self.repeat_log_odds = []
        self.confidence = []

    def next_window(self, config: DecodingConfig) -> bool:
        """Move to a later part of the audio if the tokens ask for it. Return True if any is left.

        A model may write timestamps although it was asked not to. The `generate` of transformers
        takes two timestamps in a row for the end of a segment. It drops the tokens after them, and
        decodes again from that time. This method does the same.
        """
        tokens = self.tokens
        is_timestamp = [token >= config.first_timestamp for token in tokens]
        pairs = [n for n in range(len(tokens) - 1) if is_timestamp[n] and is_timestamp[n + 1]]
        if not pairs or is_timestamp[-2:] == [False, True]:
            return False
        self.earlier_tokens += tokens[: pairs[-1]]
        self.restart()
        advance = (tokens[pairs[-1]] - config.first_timestamp) * FRAMES_PER_POSITION
        self.first_frame += advance
        # Without any advance, `generate` would decode the same window for ever.
        return advance > 0 and self.first_frame < FRAMES

    def _guess(self, count: int) -> list[int]:
        """Return up to `count` likely next tokens: those that follow the last ones in the draft."""
        if not self.tokens:
            return self.draft[:count]
        for length in range(min(_ANCHOR_TOKENS, len(self.tokens)), 0, -1):
            anchor = self.tokens[-length:]
            if places := _places_after(anchor, self.draft):
                later = [place for place in places if place > self.draft_cursor]
                self.draft_cursor = (later or places)[0]
                return self.draft[self.draft_cursor : self.draft_cursor + count]
            # On noise and babble, Whisper repeats itself up to the token limit. Guess that loop.
            if length == _ANCHOR_TOKENS and (places := _places_after(anchor, self.tokens[:-1])):
                return (self.tokens[places[-1] :] * count)[:count]
        return []


def _places_after(anchor: list[int], tokens: list[int]) -> list[int]:
    """Return the index just after each occurrence of `anchor` in `tokens`."""
    return [
        place
        for place, token in enumerate(tokens, 1)
        if token == anchor[-1] and tokens[max(0, place - len(anchor)) : place] == anchor
    ]
