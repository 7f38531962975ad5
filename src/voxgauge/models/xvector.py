"""A speaker encoder for any x-vector checkpoint of transformers, such as wavlm-base-plus-sv."""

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
from voxgauge.models.wav2vec import Wav2Vec, Wav2VecLayerBuilder, Wav2VecOutput, stacked_frames
from voxgauge.models.windows import equal_pieces


class XVectorEncoder(BatchEncoder):
    """Embeds a voice with an x-vector model. A long clip gets the mean over equal pieces."""

    def __init__(self, folder: Path, options: ModelOptions) -> None:
        model = Pretrained(AutoModelForAudioXVector, _XVectorHead, folder, options)
        # Two frames must be left for pooling, because the standard deviation of one is NaN.
        self._min_samples = model.samples_for(_context_frames(model.config) + 2)
        self._batches = Batches(model, options.device)
        self.gathered = self._batches.gathered

    def embed_all(self, clips: Sequence[Samples]) -> list[Samples | None]:
        """Return a unit vector for each clip, or None for a clip that is all zeros."""
        audible = [list(filter(np.any, equal_pieces(clip, self._min_samples))) for clip in clips]
        return [mean_direction(vectors) for vectors in self._batches(audible)]


def _context_frames(config: Any) -> int:
    """Return by how many frames the time-delay layers shorten their input."""
    layers = zip(config.tdnn_kernel, config.tdnn_dilation, strict=True)
    return sum((kernel - 1) * dilation for kernel, dilation in layers)


class _XVectorHead:
    """Returns each wave's embedding, from the encoder, the time-delay layers and pooling."""

    output = "embeddings"

    def __init__(self, encoder: Wav2Vec, builder: Wav2VecLayerBuilder, config: Any) -> None:
        self._encoder, self._context_frames = encoder, _context_frames(config)
        mixes = config.use_weighted_layer_sum
        self._layer_weights = builder.take("layer_weights").softmax(0) if mixes else None
        self._projector = builder.linear("projector")
        self._time_delay_layers = [
            (builder.linear(f"tdnn.{n}.kernel"), *layout)
            for n, layout in enumerate(zip(config.tdnn_kernel, config.tdnn_dilation, strict=True))
        ]
        self._embedding = builder.linear("feature_extractor")

    def __call__(self, waves: list[Samples]) -> list[Samples]:
        x, lengths = self._encoder(waves, self._layer_weights)
        x = self._projector(x)
        for linear, count, dilation in self._time_delay_layers:
            x = linear(stacked_frames(x, count, dilation)).relu_()
        is_real = Wav2VecOutput(x, [length - self._context_frames for length in lengths]).is_real()
        mean, frames = mean_over(is_real, x), is_real.sum(1, keepdim=True)
        deviation = (mean_over(is_real, (x - mean).square()) * frames / (frames - 1)).sqrt()
        return list(self._embedding(torch.cat([mean, deviation], 2))[:, 0].cpu().numpy())
