"""Whisper through faster-whisper and openai-whisper, which some published benchmarks use.

Both libraries split a long clip themselves, and sample randomly when a transcript looks wrong. They
are seeded for each clip, so that a clip always gives the same transcript.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch

from voxgauge.errors import InputError
from voxgauge.models.ctranslate2_gpu import prepare_gpu
from voxgauge.models.interfaces import ModelOptions, Utterance
from voxgauge.models.precision import HALF_ON_CUDA
from voxgauge.models.quiet import quiet
from voxgauge.models.runtime import inference, read_weights

SEED = 0


class _LibraryWhisper(ABC):
    """The base class of recognisers that give one clip at a time to another library."""

    max_seconds = 600.0
    _languages: list[str]

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, str]]:
        """Yield (position, transcript) for each utterance. Refuse a language that is unknown."""
        for position, utterance in enumerate(utterances):
            if utterance.lang not in self._languages:
                raise InputError(
                    f"This Whisper cannot transcribe {utterance.lang}. "
                    "Choose another recogniser with --asr."
                )
            yield position, " ".join(self._transcribe(utterance).split())

    @abstractmethod
    def _transcribe(self, utterance: Utterance) -> str:
        """Return the library's transcript of one utterance."""


class FasterWhisper(_LibraryWhisper):
    """Transcribes with faster-whisper and a beam of 5, as F5-TTS does."""

    def __init__(self, folder: Path, options: ModelOptions) -> None:
        from faster_whisper import WhisperModel

        device = torch.device(options.device)
        if device.type == "cuda":
            prepare_gpu()
        self._model = WhisperModel(
            str(folder),
            device="cuda" if device.type == "cuda" else "cpu",
            device_index=device.index or 0,
            compute_type=HALF_ON_CUDA.on(options.device, options.fast),
            cpu_threads=torch.get_num_threads(),
        )
        self._languages = self._model.supported_languages

    def _transcribe(self, utterance: Utterance) -> str:
        from ctranslate2 import set_random_seed

        set_random_seed(SEED)
        with quiet("faster_whisper"):
            segments, _ = self._model.transcribe(utterance.samples, utterance.lang, beam_size=5)
            return " ".join(segment.text for segment in segments)


class OpenAiWhisper(_LibraryWhisper):
    """Transcribes with the default settings of openai-whisper, as CV3-Eval does."""

    def __init__(self, file: Path, options: ModelOptions) -> None:
        from whisper.model import ModelDimensions, Whisper
        from whisper.tokenizer import LANGUAGES

        checkpoint: Any = read_weights(file)
        self._model = Whisper(ModelDimensions(**checkpoint["dims"]))
        self._model.load_state_dict(checkpoint["model_state_dict"])
        self._model.eval().to(options.device)
        self._languages = list(LANGUAGES)[: self._model.num_languages]
        self._uses_float16 = HALF_ON_CUDA.on(options.device, options.fast) == "float16"

    def _transcribe(self, utterance: Utterance) -> str:
        device = self._model.device
        gpus = [device] if device.type == "cuda" else []
        with quiet(), inference(device), torch.random.fork_rng(gpus):
            generator = (
                torch.cuda.default_generators[device.index] if gpus else torch.default_generator
            )
            generator.manual_seed(SEED)
            samples = torch.tensor(utterance.samples)
            result = self._model.transcribe(
                samples, language=utterance.lang, fp16=self._uses_float16
            )
        return str(result["text"])
