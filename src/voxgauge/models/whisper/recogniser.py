"""The greedy loop: a batch of clips that refills as they finish."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from voxgauge.audio.types import MODEL_RATE
from voxgauge.errors import InputError
from voxgauge.models.interfaces import Heard, ModelOptions, Utterance
from voxgauge.models.kernels import Backend, choose_backend
from voxgauge.models.precision import HALF_ON_CUDA_OR_IF_FAST
from voxgauge.models.runtime import inference, is_out_of_memory
from voxgauge.models.whisper.batches import Batch, PackedBatch, PaddedBatch
from voxgauge.models.whisper.checkpoint import read_rules, read_shape
from voxgauge.models.whisper.decoder import Decoder
from voxgauge.models.whisper.encoder import Encoder, Window
from voxgauge.models.whisper.features import WINDOW_SECONDS
from voxgauge.models.whisper.hearing import Hearing
from voxgauge.models.whisper.pace import choose_pace
from voxgauge.models.whisper.rows import Row
from voxgauge.models.whisper.vocabulary import Vocabulary
from voxgauge.models.whisper.weights import Weights

_DRAFT_CHARACTERS = 2000  # more than anyone says in one window


class WhisperRecogniser:
    """Gives the transcripts of transformers' greedy `generate`, in the clip's language.

    For a clip whose language is not given, it takes the one that the model finds likeliest.
    """

    max_seconds: float = WINDOW_SECONDS

    def __init__(self, folder: Path, options: ModelOptions, backend: Backend | None = None) -> None:
        self._folder, self._max_new_tokens = folder, options.max_new_tokens
        precision = HALF_ON_CUDA_OR_IF_FAST.on(options.device, options.fast)
        self._backend = backend or choose_backend(
            options.device, precision, options.fast or options.short_window
        )
        self._shape, self._rules = read_shape(folder), read_rules(folder)
        self._vocabulary = Vocabulary(folder)
        weights = Weights(folder)
        with inference(self._backend.device):
            self.decoder = Decoder(weights, self._shape, self._rules, self._backend)
            self.encoder = Encoder(weights, self._shape, self._backend)
        self.pace = choose_pace(self._shape, self._backend)

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, str]]:
        return ((at, heard.transcript) for at, heard in self.listen(utterances, timed=False))

    def listen(
        self, utterances: Iterable[Utterance], *, timed: bool = True
    ) -> Iterator[tuple[int, Heard]]:
        hearings: dict[int, Hearing] = {}

        def unread_rows() -> Iterator[Row]:
            for index, utterance in enumerate(utterances):
                row = self._row(index, utterance, timed)
                hearings[index] = Hearing(
                    row, utterance, self._vocabulary, self._rules, self.decoder
                )
                yield row

        unread = unread_rows()
        waiting: deque[Row] = deque()
        active: list[Row] = []
        batch: Batch | None = None
        while True:
            waiting += islice(unread, max(0, self.pace.rows - len(active) - len(waiting)))
            if not waiting and not active:
                return
            try:
                # Entered anew each step, so that the caller never runs inside it.
                with inference(self._backend.device):
                    batch = batch or self._new_batch(len(waiting))
                    self._admit(batch, waiting, active)
                    finished = self._step(batch, waiting, active, hearings)
            except (MemoryError, RuntimeError) as error:
                rows = min(self.pace.rows, len(active) + len(waiting))
                if rows == 1 or not is_out_of_memory(error):
                    raise
                self.pace = self.pace.with_rows(rows // 2)
                for row in active:
                    hearings[row.index].restart()
                waiting.extendleft(active)
                active, batch = [], None
                continue
            for row in finished:
                yield row.index, hearings.pop(row.index).result()

    def _row(self, index: int, utterance: Utterance, timed: bool) -> Row:
        prompts = self._rules.prompts
        prompt = prompts.get(utterance.lang) if utterance.lang else next(iter(prompts.values()))
        if prompt is None:
            raise InputError(
                f"The Whisper model in {self._folder} does not know the language "
                f"{utterance.lang!r}. It knows: {', '.join(sorted(self._rules.prompts))}."
            )
        if len(utterance.samples) > WINDOW_SECONDS * MODEL_RATE:
            raise ValueError(f"Whisper hears {WINDOW_SECONDS} s at a time: split longer clips.")
        text = " ".join(utterance.draft[:_DRAFT_CHARACTERS].split())
        if text.isupper():  # as in LibriSpeech; Whisper writes sentences
            text = text.capitalize()
        draft = self._vocabulary.encode(f" {text}") if text else []
        room = self._shape.text_positions - len(prompt)
        limit = min(room, self._max_new_tokens or room)
        frames = Window(utterance.samples).sounding_positions if timed else 0
        start = self._vocabulary.word_start if utterance.enquiry else None
        row = Row(index, utterance.samples, prompt, draft, limit, frames=frames, word_start=start)
        if not utterance.lang and self.decoder.languages:
            row.possible_prompts = sorted(set(prompts.values()), key=lambda tokens: tokens[1])
        return row

    def _new_batch(self, waiting: int) -> Batch:
        if not self._backend.batched:
            return PackedBatch(self._shape, self._backend)
        widest_feed = max(map(len, self._rules.prompts.values())) + self.pace.most_guesses
        return PaddedBatch(self._shape, self._backend, min(waiting, self.pace.rows), widest_feed)

    def _admit(self, batch: Batch, waiting: deque[Row], active: list[Row]) -> None:
        while count := min(len(waiting), self.pace.rows - len(active), self.pace.encoded_together):
            windows = [Window(row.samples, row.first_frame) for row in islice(waiting, count)]
            for heard in self.encoder(windows):
                batch.add(heard)
                active.append(waiting.popleft())

    def _step(
        self, batch: Batch, waiting: deque[Row], active: list[Row], hearings: dict[int, Hearing]
    ) -> list[Row]:
        """Advance every row by at least a token, and return those that are complete."""
        guesses = self.pace.guesses(len(active))
        feeds = [row.feed(guesses) for row in active]
        choices = self.decoder.step(batch, feeds)
        finished: list[Row] = []
        for number in reversed(range(len(active))):
            row = active[number]
            if not row.accept(feeds[number], choices[number], self._rules.end):
                continue
            goes_on = row.task is None and row.next_window(self._rules)
            if goes_on or not hearings[row.index].next_pass():
                batch.remove(number)
                active[number] = active[-1]
                active.pop()
                (waiting if goes_on else finished).append(row)
        return finished
