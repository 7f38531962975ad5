"""Qwen3-ASR through transformers, the recogniser of Hugging Face's Open TTS Leaderboard."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import torch
from transformers import Qwen3ASRForConditionalGeneration, Qwen3ASRProcessor

from voxgauge.audio.types import MODEL_RATE
from voxgauge.models.interfaces import ModelOptions, Utterance
from voxgauge.models.pretrained import LOCAL_ONLY, quiet_transformers
from voxgauge.models.runtime import inference
from voxgauge.models.specs import qwen_precision

BATCH_ON_CUDA = 16
MAX_NEW_TOKENS = 512  # The model has no limit of its own.
MIN_SAMPLES = MODEL_RATE // 10


class QwenRecogniser:
    """Transcribes with a Qwen3-ASR checkpoint, greedily and without word times."""

    max_seconds = 30.0

    def __init__(self, folder: Path, options: ModelOptions) -> None:
        with quiet_transformers():
            self._processor = Qwen3ASRProcessor.from_pretrained(folder, **LOCAL_ONLY)
            model, report = Qwen3ASRForConditionalGeneration.from_pretrained(
                folder,
                dtype=getattr(torch, qwen_precision(options.device)),
                weights_only=True,
                attn_implementation=None,  # The choice in config.json could be code from the Hub.
                output_loading_info=True,
                **LOCAL_ONLY,
            )
        if report["missing_keys"]:
            raise ValueError(f"it has no weights for {min(report['missing_keys'])}")
        self._model = model.eval().to(options.device)
        self._batch_size = BATCH_ON_CUDA if options.device.startswith("cuda") else 1
        self._max_new_tokens = options.max_new_tokens or MAX_NEW_TOKENS

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, str]]:
        """Yield (position, transcript) for each utterance. A very short one gets an empty text."""
        numbered = enumerate(utterances)
        while batch := dict(islice(numbered, self._batch_size)):
            transcripts = dict.fromkeys(batch, "")
            long_enough = [
                position for position in batch if len(batch[position].samples) >= MIN_SAMPLES
            ]
            if long_enough:
                texts = self._transcribe_batch([batch[position] for position in long_enough])
                transcripts.update(zip(long_enough, texts, strict=True))
            yield from transcripts.items()

    def _transcribe_batch(self, batch: list[Utterance]) -> list[str]:
        model = self._model
        languages = ["fil" if one.lang == "tl" else one.lang for one in batch]
        with quiet_transformers(), inference(model.device):
            inputs = self._processor.apply_transcription_request(
                [one.samples for one in batch], language=languages
            ).to(model.device, model.dtype)
            tokens = model.generate(**inputs, max_new_tokens=self._max_new_tokens, do_sample=False)
        new_tokens = tokens[:, inputs["input_ids"].shape[1] :]
        return list(self._processor.decode(new_tokens, return_format="transcription_only"))
