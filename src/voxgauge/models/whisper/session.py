"""All passes over one clip: the first gives its transcript, and later ones answer queries."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from voxgauge.models.interfaces import (
    AsrResult,
    RedecodeQuery,
    RepetitionQuery,
    SpokenFormRecovery,
    TimedWord,
    Token,
    Utterance,
)
from voxgauge.models.timing import timed_words
from voxgauge.models.whisper.checkpoint import DecodingConfig
from voxgauge.models.whisper.decoder import Decoder
from voxgauge.models.whisper.rows import DecodePass, DecodeRow
from voxgauge.models.whisper.times import token_times
from voxgauge.models.whisper.vocabulary import Vocabulary

# Speech is in another language only if both of these limits on probabilities are met. Whisper
# confuses related languages and accents, but then it leaves the right one some probability.
_MAX_FOR_EXPECTED_LANGUAGE = 0.02
_MIN_FOR_OTHER_LANGUAGE = 0.5
_DECIMALS = 4


class _Hypothesis(NamedTuple):
    """The tokens of one finished pass, with the attention from which their times are computed."""

    tokens: list[int]
    cross_attention: list[np.ndarray]


class DecodeSession:
    """Decides which passes a row makes after its first one, and builds the clip's result."""

    def __init__(
        self,
        row: DecodeRow,
        utterance: Utterance,
        vocabulary: Vocabulary,
        config: DecodingConfig,
        decoder: Decoder,
    ) -> None:
        self._row, self._recover_spoken_form = row, utterance.recover_spoken_form
        self._vocabulary, self._config, self._decoder = vocabulary, config, decoder
        self._passes = self._later_passes()

    def restart(self) -> None:
        """Discard the current window's passes, so that it is decoded from its start."""
        self._row.restart()
        self._passes = self._later_passes()

    def next_pass(self) -> bool:
        """Start the row's next pass, after one has ended. Return False if none is left."""
        later_pass = next(self._passes, None)
        if later_pass is None:
            return False
        self._row.begin(later_pass)
        return True

    def result(self) -> AsrResult:
        """Return the transcript with its word times. Call it after the last pass."""
        tokens, cross_attention = self._final
        words: tuple[TimedWord, ...] = ()
        if tokens and cross_attention and not self._row.first_frame:
            byte_ends = np.cumsum(self._vocabulary.byte_lengths(tokens)).tolist()
            times = token_times(np.stack(cross_attention))[: len(tokens)]
            words = timed_words(self._vocabulary.text(tokens), byte_ends, times)
        other_language = self._other_language()
        return AsrResult(self._transcript, words, other_language, self._spoken, self._tokens)

    def _later_passes(self) -> Iterator[DecodePass]:
        """Store the result of the first pass, and then yield each further pass that is needed."""
        row, vocabulary = self._row, self._vocabulary
        self._transcript = vocabulary.decode(row.earlier_tokens + row.tokens)
        texts = [vocabulary.text([token]) for token in row.tokens]
        self._tokens = tuple(
            Token(text, round(probability, _DECIMALS), round(entropy, _DECIMALS))
            # A transcript that reached the limit on tokens has no end token.
            for text, (probability, entropy) in zip([*texts, ""], row.confidence, strict=False)
        )
        self._spoken = ""
        self._first = self._final = self._last_hypothesis()
        if self._recover_spoken_form is not None and not row.first_frame:
            yield from self._answer_queries(self._recover_spoken_form)

    def _answer_queries(self, recover_spoken_form: SpokenFormRecovery) -> Iterator[DecodePass]:
        """Yield the passes that answer the function's queries, and store the text that it returns.

        Each yielded pass has been run on the row when this generator continues.
        """
        row, vocabulary, end_token = self._row, self._vocabulary, self._config.end
        hypotheses = {self._transcript: self._first}
        queries = recover_spoken_form(self._transcript)
        answer: Any = None
        while True:
            try:
                query = queries.send(answer)
            except StopIteration as finished:
                self._spoken = finished.value
                break
            if isinstance(query, RepetitionQuery):
                answer = self._near_repetitions(query.min_log_odds)
            elif isinstance(query, RedecodeQuery):
                forbidden = torch.tensor(vocabulary.digits_and_starts_of(query.forbidden))
                yield DecodePass(
                    forced=self._encode(query.prefix),
                    stops_after_forced=False,
                    draft=self._first.tokens,
                    forbidden=forbidden.to(self._decoder.device),
                )
                answer = vocabulary.decode(row.tokens)
                hypotheses[answer] = self._last_hypothesis()
            else:
                forced = self._encode(query.prefix)
                if query.is_complete:
                    forced.append(end_token)
                n_given = None
                if query.given is not None:
                    n_given = len(self._encode(query.prefix[: query.given]))
                yield DecodePass(forced, log_probs_from=n_given)
                answer = sum(row.log_probs[n_given:])
        if self._spoken not in hypotheses:  # One more pass finds the times of its words.
            yield DecodePass([*self._encode(self._spoken), end_token])
            hypotheses[self._spoken] = self._last_hypothesis()
        self._final = hypotheses[self._spoken]

    def _last_hypothesis(self) -> _Hypothesis:
        return _Hypothesis(list(self._row.tokens), list(self._row.cross_attention))

    def _encode(self, text: str) -> list[int]:
        """Return the tokens of a text, with a leading space if the first pass wrote one."""
        if not text:
            return []
        if self._vocabulary.text(self._first.tokens).startswith(" "):
            text = f" {text}"
        return self._vocabulary.encode(text)[: self._row.max_tokens]

    def _near_repetitions(self, min_log_odds: float) -> set[tuple[int, int]]:
        """Return (character offset, number of words) where the first pass nearly repeated words."""
        log_odds = np.array(self._row.repeat_log_odds)
        # The log-odds are 0 where the repetition was chosen, and so is in the transcript already.
        is_near = (min_log_odds <= log_odds) & (log_odds < 0)
        repetitions = set()
        for place, column in np.argwhere(is_near).tolist():
            offset = len(self._vocabulary.decode(self._first.tokens[:place]))
            repetitions.add((offset, column // 2 + 1))  # Each word has two columns.
        return repetitions

    def _other_language(self) -> str:
        """Return the code of the detected language if it is clearly not the expected one, or ""."""
        probs, tokens = self._row.language_probs, self._decoder.language_tokens
        if probs is None or not tokens:
            return ""
        expected = probs[tokens.index(self._row.prompt[1])]
        if expected > _MAX_FOR_EXPECTED_LANGUAGE or probs.max() <= _MIN_FOR_OTHER_LANGUAGE:
            return ""
        detected = tokens[int(probs.argmax())]
        return next(code for code, prompt in self._config.prompts.items() if prompt[1] == detected)
