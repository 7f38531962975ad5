"""One clip's passes over the same encoded audio: its transcript, then an enquiry's questions."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import torch

from voxgauge.models.interfaces import Echoes, Heard, Respell, TimedWord, Token, Utterance
from voxgauge.models.timing import timed_words
from voxgauge.models.whisper.checkpoint import Rules
from voxgauge.models.whisper.decoder import Decoder
from voxgauge.models.whisper.rows import Pass, Row
from voxgauge.models.whisper.times import token_times
from voxgauge.models.whisper.vocabulary import Vocabulary

# Whisper confuses neighbours and accents, but then keeps some doubt.
_RULED_OUT, _SURE = 0.02, 0.5
_DECIMALS = 4


class Hearing:
    def __init__(
        self, row: Row, utterance: Utterance, vocabulary: Vocabulary, rules: Rules, decoder: Decoder
    ) -> None:
        self._row, self._enquiry = row, utterance.enquiry
        self._vocabulary, self._rules, self._decoder = vocabulary, rules, decoder
        self._passes = self._hear()

    def restart(self) -> None:
        self._row.restart()
        self._passes = self._hear()

    def next_pass(self) -> bool:
        """Called when a pass has ended. False if it was the last."""
        if task := next(self._passes, None):
            self._row.begin(task)
        return task is not None

    def result(self) -> Heard:
        tokens, looks = self._final
        words: tuple[TimedWord, ...] = ()
        if tokens and looks and not self._row.first_frame:
            ends = np.cumsum(self._vocabulary.sizes(tokens)).tolist()
            times = token_times(np.stack(looks))[: len(tokens)]
            words = timed_words(self._vocabulary.text(tokens), ends, times)
        return Heard(self._transcript, words, self._other_language(), self._spoken, self._tokens)

    def _hear(self) -> Iterator[Pass]:
        row, vocabulary, end = self._row, self._vocabulary, [self._rules.end]
        self._transcript = vocabulary.decode(row.earlier + row.tokens)
        texts = [vocabulary.text([token]) for token in row.tokens]
        self._tokens = tuple(
            Token(text, round(probability, _DECIMALS), round(entropy, _DECIMALS))
            # A transcript that reached the limit on tokens has no end.
            for text, (probability, entropy) in zip([*texts, ""], row.confidence, strict=False)
        )
        self._spoken = ""
        self._final = first = list(row.tokens), list(row.looks)
        if self._enquiry is None or row.first_frame:
            return
        known = {self._transcript: first}
        gap = " " * vocabulary.text(row.tokens).startswith(" ")

        def encoded(text: str) -> list[int]:
            return vocabulary.encode(gap + text)[: row.limit] if text else []

        questions, answer = self._enquiry(self._transcript), cast(Any, None)
        while True:
            try:
                question = questions.send(answer)
            except StopIteration as stop:
                said = stop.value
                break
            if isinstance(question, Echoes):
                odds = np.array(row.echo_odds)  # 0 where a word did come again, and was written
                near = np.argwhere((question.odds <= odds) & (odds < 0)).tolist()
                answer = {(len(vocabulary.decode(first[0][:at])), n // 2 + 1) for at, n in near}
            elif isinstance(question, Respell):
                avoided = torch.tensor(vocabulary.spelling(question.avoided))
                yield Pass(
                    encoded(question.start), False, first[0], avoided.to(self._decoder.device)
                )
                answer = vocabulary.decode(row.tokens)
                known[answer] = list(row.tokens), list(row.looks)
            else:
                start, whole, given = question
                skipped = given and len(encoded(start[:given]))
                yield Pass(encoded(start) + end * whole, weighed_from=skipped)
                answer = sum(row.weights[skipped:])
        if said not in known:
            yield Pass(encoded(said) + end)
        self._spoken = said
        self._final = known.get(said) or (row.tokens, row.looks)

    def _other_language(self) -> str:
        chances, known = self._row.languages, self._decoder.languages
        if chances is None or not known or chances[known.index(self._row.prompt[1])] > _RULED_OUT:
            return ""
        token = known[int(chances.argmax())]
        codes = (code for code, prompt in self._rules.prompts.items() if prompt[1] == token)
        return next(codes) if chances.max() > _SURE else ""
