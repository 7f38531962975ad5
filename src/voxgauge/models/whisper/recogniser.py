"""Whisper's greedy decoding loop. A new clip joins the batch whenever another one finishes."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from voxgauge.audio.types import MODEL_RATE
from voxgauge.errors import InputError
from voxgauge.models.interfaces import AsrResult, ModelOptions, Utterance
from voxgauge.models.kernels import Backend, choose_backend
from voxgauge.models.precision import HALF_ON_CUDA_OR_IF_FAST
from voxgauge.models.runtime import inference, is_out_of_memory
from voxgauge.models.whisper.batches import DecoderBatch, PackedBatch, PaddedBatch
from voxgauge.models.whisper.checkpoint import read_decoding_config, read_dimensions
from voxgauge.models.whisper.decoder import Decoder
from voxgauge.models.whisper.encoder import AudioWindow, Encoder
from voxgauge.models.whisper.features import WINDOW_SECONDS
from voxgauge.models.whisper.limits import choose_limits
from voxgauge.models.whisper.rows import DecodeRow
from voxgauge.models.whisper.session import DecodeSession
from voxgauge.models.whisper.vocabulary import Vocabulary
from voxgauge.models.whisper.weights import CheckpointTensors

_DRAFT_CHARACTERS = 2000  # Nobody says more than this in one window.


class WhisperRecogniser:
    """Transcribes with a Whisper checkpoint, as the greedy `generate` of transformers does.

    For a clip whose language is not given, it uses the language that the model finds most likely.
    """

    max_seconds: float = WINDOW_SECONDS

    def __init__(self, folder: Path, options: ModelOptions, backend: Backend | None = None) -> None:
        self._folder, self._max_new_tokens = folder, options.max_new_tokens
        precision = HALF_ON_CUDA_OR_IF_FAST.on(options.device, options.fast)
        self._backend = backend or choose_backend(
            options.device, precision, options.fast or options.short_window
        )
        self._dims, self._config = read_dimensions(folder), read_decoding_config(folder)
        self._vocabulary = Vocabulary(folder)
        weights = CheckpointTensors(folder)
        with inference(self._backend.device):
            self.decoder = Decoder(weights, self._dims, self._config, self._backend)
            self.encoder = Encoder(weights, self._dims, self._backend)
        self.limits = choose_limits(self._dims, self._backend)

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, str]]:
        """Yield (position in `utterances`, transcript) as each utterance is finished."""
        return (
            (position, result.transcript)
            for position, result in self.listen(utterances, timed=False)
        )

    def listen(
        self, utterances: Iterable[Utterance], *, timed: bool = True
    ) -> Iterator[tuple[int, AsrResult]]:
        """Yield (position in `utterances`, result) as each utterance is finished.

        Without `timed`, the results have no word times. If memory runs out, the batch is halved and
        its clips are decoded again.
        """
        sessions: dict[int, DecodeSession] = {}

        def unread_rows() -> Iterator[DecodeRow]:
            """Yield a row for each utterance, and open its session."""
            for index, utterance in enumerate(utterances):
                row = self._new_row(index, utterance, timed)
                sessions[index] = DecodeSession(
                    row, utterance, self._vocabulary, self._config, self.decoder
                )
                yield row

        unread = unread_rows()
        waiting: deque[DecodeRow] = deque()
        active: list[DecodeRow] = []
        batch: DecoderBatch | None = None
        while True:
            waiting += islice(unread, max(0, self.limits.rows - len(active) - len(waiting)))
            if not waiting and not active:
                return
            try:
                # This block is entered for each step, so that the caller's code never runs in it.
                with inference(self._backend.device):
                    batch = batch or self._new_batch(len(waiting))
                    self._admit(batch, waiting, active)
                    finished = self._step(batch, waiting, active, sessions)
            except (MemoryError, RuntimeError) as error:
                rows = min(self.limits.rows, len(active) + len(waiting))
                if rows == 1 or not is_out_of_memory(error):
                    raise
                self.limits = self.limits.with_rows(rows // 2)
                for row in active:
                    sessions[row.index].restart()
                waiting.extendleft(active)
                active, batch = [], None
                continue
            for row in finished:
                yield row.index, sessions.pop(row.index).result()

    def _new_row(self, index: int, utterance: Utterance, timed: bool) -> DecodeRow:
        """Return the row for an utterance, with its prompt, its draft and its limit on tokens."""
        prompts = self._config.prompts
        prompt = prompts.get(utterance.lang) if utterance.lang else next(iter(prompts.values()))
        if prompt is None:
            raise InputError(
                f"The Whisper model in {self._folder} does not know the language "
                f"{utterance.lang!r}. It knows: {', '.join(sorted(prompts))}. "
                "Choose another recogniser with --asr."
            )
        if len(utterance.samples) > WINDOW_SECONDS * MODEL_RATE:
            raise ValueError(f"Whisper takes at most {WINDOW_SECONDS} s. Split longer clips first.")
        text = " ".join(utterance.draft[:_DRAFT_CHARACTERS].split())
        if text.isupper():  # Texts such as LibriSpeech's are in capitals, and Whisper's are not.
            text = text.capitalize()
        draft = self._vocabulary.encode(f" {text}") if text else []
        room = self._dims.text_positions - len(prompt)
        max_tokens = min(room, self._max_new_tokens or room)
        row = DecodeRow(index, utterance.samples, prompt, draft, max_tokens)
        if timed:
            row.audio_positions = AudioWindow(utterance.samples).clip_positions
        if utterance.recover_spoken_form:
            row.word_start = self._vocabulary.word_start
        if not utterance.lang and self.decoder.language_tokens:
            row.possible_prompts = sorted(set(prompts.values()), key=lambda tokens: tokens[1])
        return row

    def _new_batch(self, n_waiting: int) -> DecoderBatch:
        """Return an empty batch of the kind that suits the backend."""
        if not self._backend.batched:
            return PackedBatch(self._dims, self._backend)
        max_step_tokens = max(map(len, self._config.prompts.values())) + self.limits.max_guesses
        return PaddedBatch(
            self._dims, self._backend, min(n_waiting, self.limits.rows), max_step_tokens
        )

    def _admit(
        self, batch: DecoderBatch, waiting: deque[DecodeRow], active: list[DecodeRow]
    ) -> None:
        """Encode waiting rows, and move them to `active` and into the batch until it is full."""
        while count := min(
            len(waiting), self.limits.rows - len(active), self.limits.encoded_together
        ):
            windows = [AudioWindow(row.samples, row.first_frame) for row in islice(waiting, count)]
            for encoded in self.encoder(windows):
                batch.add(encoded)
                active.append(waiting.popleft())

    def _step(
        self,
        batch: DecoderBatch,
        waiting: deque[DecodeRow],
        active: list[DecodeRow],
        sessions: dict[int, DecodeSession],
    ) -> list[DecodeRow]:
        """Run one decoder step for the active rows, and return the rows that are now finished.

        A row that needs a later window of its audio leaves the batch and goes back to `waiting`.
        """
        max_guesses = self.limits.guesses_per_row(len(active))
        inputs = [row.next_input(max_guesses) for row in active]
        outputs = self.decoder.step(batch, inputs)
        finished: list[DecodeRow] = []
        for number in reversed(range(len(active))):
            row = active[number]
            if not row.accept(inputs[number], outputs[number], self._config.end):
                continue
            has_next_window = row.later_pass is None and row.next_window(self._config)
            if has_next_window or not sessions[row.index].next_pass():
                batch.remove(number)
                active[number] = active[-1]
                active.pop()
                (waiting if has_next_window else finished).append(row)
        return finished
