"""Any transformers x-vector checkpoint, such as microsoft/wavlm-base-plus-sv."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForAudioXVector

from voxgauge.audio.types import Samples
from voxgauge.models.batching import Batches, mean_direction, mean_over
from voxgauge.models.interfaces import BatchEncoder, ModelOptions
from voxgauge.models.pretrained import Pretrained
from voxgauge.models.wav2vec import Encoded, Wav2Vec, Wav2VecLayerBuilder, taps
from voxgauge.models.windows import pieces


class XVectorEncoder(BatchEncoder):
    def __init__(self, folder: Path, options: ModelOptions) -> None:
        model = Pretrained(AutoModelForAudioXVector, _Head, folder, options)
        # The pooled deviation of a single frame is NaN.
        self._min_samples = model.samples_for(_context(model.config) + 2)
        self._batches = Batches(model, options.device)
        self.gathered = self._batches.gathered

    def embed_all(self, clips: Sequence[Samples]) -> list[Samples | None]:
        audible = [list(filter(np.any, pieces(clip, self._min_samples))) for clip in clips]
        return [mean_direction(vectors) for vectors in self._batches(audible)]


def _context(config: Any) -> int:
    """How many frames the time-delay layers use up."""
    layers = zip(config.tdnn_kernel, config.tdnn_dilation, strict=True)
    return sum((kernel - 1) * dilation for kernel, dilation in layers)


class _Head:
    output = "embeddings"

    def __init__(self, encoder: Wav2Vec, parts: Wav2VecLayerBuilder, config: Any) -> None:
        self._encoder, self._context = encoder, _context(config)
        mixes = config.use_weighted_layer_sum
        self._shares = parts.take("layer_weights").softmax(0) if mixes else None
        self._projector = parts.linear("projector")
        self._delays = [
            (parts.linear(f"tdnn.{n}.kernel"), *layout)
            for n, layout in enumerate(zip(config.tdnn_kernel, config.tdnn_dilation, strict=True))
        ]
        self._embedding = parts.linear("feature_extractor")

    def __call__(self, waves: list[Samples]) -> list[Samples]:
        x, lengths = self._encoder(waves, self._shares)
        x = self._projector(x)
        for linear, count, dilation in self._delays:
            x = linear(taps(x, count, dilation)).relu_()
        real = Encoded(x, [length - self._context for length in lengths]).real()
        mean, frames = mean_over(real, x), real.sum(1, keepdim=True)
        deviation = (mean_over(real, (x - mean).square()) * frames / (frames - 1)).sqrt()
        return list(self._embedding(torch.cat([mean, deviation], 2))[:, 0].cpu().numpy())
