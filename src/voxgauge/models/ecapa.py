"""The speaker model of seed-tts-eval: UniSpeech's ECAPA-TDNN on a fine-tuned WavLM-large."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from voxgauge.audio.types import Samples
from voxgauge.models.batching import Batches, mean_direction, mean_over
from voxgauge.models.fairseq import MIN_SAMPLES, build_encoder
from voxgauge.models.interfaces import BatchEncoder, ModelOptions
from voxgauge.models.precision import FULL
from voxgauge.models.runtime import NamedLayers, backend_for, read_weights
from voxgauge.models.wav2vec import Wav2VecLayerBuilder, stacked_frames
from voxgauge.models.windows import equal_pieces

BACKBONE = "feature_extract.model."
DILATIONS = {"layer2": 2, "layer3": 3, "layer4": 4}
GROUPS = 8
NORM_EPS = 1e-5


class WavLmEcapa(BatchEncoder):
    """Embeds a voice with WavLM-large and ECAPA-TDNN.

    Tensors have the shape [pieces, frames, channels]. The mask `is_real` is false on their padding.
    """

    def __init__(self, file: Path, options: ModelOptions) -> None:
        weights = read_weights(file, "model")
        self._wavlm = build_encoder(weights, BACKBONE, options, large=True)
        builder = Wav2VecLayerBuilder(weights, backend_for(options, FULL))
        sizes = {n.removesuffix(".weight"): w.shape[2] for n, w in weights.items() if w.ndim == 3}
        self._convolutions = {name: (builder.linear(name), size) for name, size in sizes.items()}
        self._head = NamedLayers(weights, options.device)
        self._batches = Batches(self._embed, options.device)
        self.gathered = self._batches.gathered
        self.embed(np.ones(MIN_SAMPLES, np.float32))  # The weights of another model fail here.

    def embed_all(self, clips: Sequence[Samples]) -> list[Samples | None]:
        """Return a unit vector for each clip, or None for a clip that is all zeros."""
        audible = [list(filter(np.any, equal_pieces(clip, MIN_SAMPLES))) for clip in clips]
        return [mean_direction(vectors) for vectors in self._batches(audible)]

    def _embed(self, waves: list[Samples]) -> list[Samples]:
        """Return an embedding for each wave, from a normalised mix of WavLM's layers."""
        waves = [(wave - wave.mean()) / np.sqrt(wave.var() + NORM_EPS) for wave in waves]
        encoded = self._wavlm(waves, self._head["feature_weight"].softmax(0))
        is_real = encoded.is_real()
        x = encoded.states - mean_over(is_real, encoded.states)
        x = x * (mean_over(is_real, x.square()) + NORM_EPS).rsqrt()
        return list(self._ecapa(x, is_real).cpu().numpy())

    def _ecapa(self, x: Tensor, is_real: Tensor) -> Tensor:
        """Run ECAPA-TDNN on the features, and return one embedding for each piece."""
        x = self._conv_relu_norm("layer1.conv", "layer1.bn", x, is_real)
        blocks = []
        for name, dilation in DILATIONS.items():
            x = x + self._se_res2_block(name, x, is_real, dilation)
            blocks.append(x)
        x = self._convolve("conv", torch.cat(blocks, 2), is_real).relu()
        hidden = self._convolve("pooling.linear1", x, is_real).tanh()
        attention = self._convolve("pooling.linear2", hidden, is_real).where(is_real, -torch.inf)
        attention = attention.softmax(1)
        mean = (attention * x).sum(1)
        deviation = ((attention * x.square()).sum(1) - mean.square()).clamp(min=1e-9).sqrt()
        pooled = self._head.batch_norm("bn", torch.cat([mean, deviation], 1))
        return self._head.linear("linear", pooled)

    def _se_res2_block(self, name: str, x: Tensor, is_real: Tensor, dilation: int) -> Tensor:
        """Apply one Res2Net block with squeeze and excitation, without its residual sum."""
        x = self._conv_relu_norm(
            f"{name}.Conv1dReluBn1.conv", f"{name}.Conv1dReluBn1.bn", x, is_real
        )
        groups, res2 = list(x.chunk(GROUPS, 2)), f"{name}.Res2Conv1dReluBn"
        for n in range(GROUPS - 1):
            group_input = groups[n] + groups[n - 1] if n else groups[n]
            groups[n] = self._conv_relu_norm(
                f"{res2}.convs.{n}", f"{res2}.bns.{n}", group_input, is_real, dilation
            )
        x = torch.cat(groups, 2)
        x = self._conv_relu_norm(
            f"{name}.Conv1dReluBn2.conv", f"{name}.Conv1dReluBn2.bn", x, is_real
        )
        squeezed = self._head.linear(f"{name}.SE_Connect.linear1", mean_over(is_real, x)).relu()
        return x * self._head.linear(f"{name}.SE_Connect.linear2", squeezed).sigmoid()

    def _conv_relu_norm(
        self, convolution: str, norm: str, x: Tensor, is_real: Tensor, dilation: int = 1
    ) -> Tensor:
        return self._head.batch_norm(norm, self._convolve(convolution, x, is_real, dilation).relu())

    def _convolve(self, name: str, x: Tensor, is_real: Tensor, dilation: int = 1) -> Tensor:
        """Apply the named convolution over time. It keeps the length, and sees padding as zeros."""
        linear, size = self._convolutions[name]
        if size == 1:
            return linear(x)
        centred = functional.pad(x.where(is_real, 0), (0, 0, size // 2 * dilation, 0))
        return linear(stacked_frames(centred, size, dilation)[:, : x.shape[1]])
