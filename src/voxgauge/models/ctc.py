"""A recogniser for any CTC checkpoint of transformers. It decodes greedily."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

from transformers import AutoModelForCTC, AutoTokenizer, Wav2Vec2CTCTokenizer

from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.models.batching import Batches
from voxgauge.models.interfaces import AsrResult, ModelOptions, Utterance
from voxgauge.models.pretrained import LOCAL_ONLY, Pretrained, quiet_transformers
from voxgauge.models.timing import timed_words
from voxgauge.models.wav2vec import Wav2Vec, Wav2VecLayerBuilder
from voxgauge.models.windows import gathered

_WORD_BREAKS = str.maketrans("|▁", "  ")


class CtcRecogniser:
    """Transcribes with a CTC model such as wav2vec 2.0. Word times come from its frames."""

    max_seconds = 30.0

    def __init__(self, folder: Path, options: ModelOptions) -> None:
        self._model = Pretrained(AutoModelForCTC, _CtcHead, folder, options)
        self._batches = Batches(self._transcribe_batch, options.device)
        self._min_samples = self._model.samples_for(2)
        has_config = (folder / "tokenizer_config.json").is_file()
        tokenizer_class = AutoTokenizer if has_config else Wav2Vec2CTCTokenizer
        with quiet_transformers():
            self._tokenizer = tokenizer_class.from_pretrained(folder, **LOCAL_ONLY)
        tokenizer = self._tokenizer
        special = (tokenizer.unk_token, tokenizer.bos_token, tokenizer.eos_token)
        self._special_tokens = {
            form for token in special if token for form in (token, token.lower())
        }

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, str]]:
        return ((position, result.transcript) for position, result in self.listen(utterances))

    def listen(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, AsrResult]]:
        """Yield (position, result) for each utterance. A very short one gets an empty result."""
        waves = enumerate(utterance.samples for utterance in utterances)
        for group in gathered(waves, lambda one: len(one[1]), self._batches.gathered):
            clips = [[wave] if len(wave) >= self._min_samples else [] for _, wave in group]
            for (position, _), results in zip(group, self._batches(clips), strict=True):
                yield position, results[0] if results else AsrResult("")

    def _transcribe_batch(self, waves: list[Samples]) -> Iterator[AsrResult]:
        for wave, logits in zip(waves, self._model(waves), strict=True):
            yield self._decode(logits.argmax(1).tolist(), len(wave) / MODEL_RATE / len(logits))

    def _decode(self, ids: list[int], frame_seconds: float) -> AsrResult:
        """Return the transcript and its word times, given the most likely token of each frame."""
        # `skip_special_tokens` would drop blanks before merging repeats, and turn ALL into AL.
        text: str = self._tokenizer.decode(ids)
        for token in self._special_tokens:
            text = text.replace(token, "")
        pieces, times, frame = [], [], 0
        for token, run in groupby(self._tokenizer.convert_ids_to_tokens(ids)):
            start, frame = frame, frame + len(list(run))
            if token not in self._special_tokens and token != self._tokenizer.pad_token:
                pieces.append(token.translate(_WORD_BREAKS))
                times.append((start * frame_seconds, frame * frame_seconds))
        ends = list(accumulate(len(piece.encode()) for piece in pieces))
        return AsrResult(" ".join(text.split()), timed_words("".join(pieces), ends, times))


class _CtcHead:
    """Runs the encoder and the CTC output layer.

    It returns [frames, tokens] logits for each wave.
    """

    output = "logits"

    def __init__(self, encoder: Wav2Vec, builder: Wav2VecLayerBuilder, config: Any) -> None:
        self._encoder, self._to_logits = encoder, builder.linear("lm_head")

    def __call__(self, waves: list[Samples]) -> list[Samples]:
        states, lengths = self._encoder(waves)
        logits = self._to_logits(states).cpu().numpy()
        return [rows[:length] for rows, length in zip(logits, lengths, strict=True)]
