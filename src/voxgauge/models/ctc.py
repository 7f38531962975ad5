"""Any transformers CTC checkpoint, decoded greedily and without a language model."""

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
    max_seconds = 30.0

    def __init__(self, folder: Path, options: ModelOptions) -> None:
        self._model = Pretrained(AutoModelForCTC, _Head, folder, options)
        self._batches = Batches(self._listen, options.device)
        self._min_samples = self._model.samples_for(2)
        described = (folder / "tokenizer_config.json").is_file()
        tokenizer_class = AutoTokenizer if described else Wav2Vec2CTCTokenizer
        with quiet_transformers():
            self._tokenizer = tokenizer_class.from_pretrained(folder, **LOCAL_ONLY)
        tokenizer = self._tokenizer
        marks = (tokenizer.unk_token, tokenizer.bos_token, tokenizer.eos_token)
        self._marks = {form for mark in marks if mark for form in (mark, mark.lower())}

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, str]]:
        return ((position, heard.transcript) for position, heard in self.listen(utterances))

    def listen(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, AsrResult]]:
        waves = enumerate(utterance.samples for utterance in utterances)
        for group in gathered(waves, lambda one: len(one[1]), self._batches.gathered):
            heard = self._batches([[wave] * (len(wave) >= self._min_samples) for _, wave in group])
            for (position, _), found in zip(group, heard, strict=True):
                yield position, found[0] if found else AsrResult("")

    def _listen(self, waves: list[Samples]) -> Iterator[AsrResult]:
        for wave, logits in zip(waves, self._model(waves), strict=True):
            yield self._read(logits.argmax(1).tolist(), len(wave) / MODEL_RATE / len(logits))

    def _read(self, ids: list[int], frame_seconds: float) -> AsrResult:
        # `skip_special_tokens` would drop blanks before merging repeats, and turn ALL into AL.
        text: str = self._tokenizer.decode(ids)
        for mark in self._marks:
            text = text.replace(mark, "")
        pieces, times, frame = [], [], 0
        for token, run in groupby(self._tokenizer.convert_ids_to_tokens(ids)):
            start, frame = frame, frame + len(list(run))
            if token not in self._marks and token != self._tokenizer.pad_token:
                pieces.append(token.translate(_WORD_BREAKS))
                times.append((start * frame_seconds, frame * frame_seconds))
        ends = list(accumulate(len(piece.encode()) for piece in pieces))
        return AsrResult(" ".join(text.split()), timed_words("".join(pieces), ends, times))


class _Head:
    output = "logits"

    def __init__(self, encoder: Wav2Vec, parts: Wav2VecLayerBuilder, config: Any) -> None:
        self._encoder, self._letters = encoder, parts.linear("lm_head")

    def __call__(self, waves: list[Samples]) -> list[Samples]:
        states, lengths = self._encoder(waves)
        logits = self._letters(states).cpu().numpy()
        return [rows[:length] for rows, length in zip(logits, lengths, strict=True)]
