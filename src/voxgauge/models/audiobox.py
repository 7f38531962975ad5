"""Meta's Audiobox Aesthetics (Tjandra et al. 2025, arXiv:2502.05139).

It is a WavLM encoder with a small network, a head, for each quality that it rates. Two of them are
used here: content enjoyment (CE) and production quality (PQ).
"""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from voxgauge.audio.types import Samples
from voxgauge.models.batching import Batches, mean_over
from voxgauge.models.fairseq import MIN_SAMPLES, build_encoder
from voxgauge.models.interfaces import ModelOptions
from voxgauge.models.runtime import NamedLayers, under
from voxgauge.models.windows import repeated_to

# The mean and the standard deviation that take each head's output to the scale of 1 to 10.
_AXES = {"CE": (5.06865, 1.93029), "PQ": (6.57505, 1.51466)}
_HIDDEN_LAYERS = (0, 3, 6, 9)  # These are a head's linear layers. A norm follows each of them.
_OUTPUT_LAYER = 12
_FEATURE_LAYERS = slice(2, 5)  # These layers describe the sound. Later ones describe the words.


class Audiobox:
    """Rates clips, each of which is given as a list of windows of up to 10 s.

    The published code pads each window to 10 s with zeros. Here a window keeps its own length, so
    that its rating does not depend on how much padding it needs.
    """

    def __init__(self, folder: Path, options: ModelOptions) -> None:
        weights = load_file(folder / "model.safetensors")
        self._wavlm = build_encoder(weights, "wavlm_model.", options, large=False)
        self._heads = {
            axis: NamedLayers(under(f"proj_layer.{axis}.", weights), options.device)
            for axis in _AXES
        }
        self._layer_shares = {
            axis: weights[f"layer_weights.{axis}"].softmax(0).to(options.device) for axis in _AXES
        }
        self._ratings = Batches(self._rate_windows, options.device)
        self._features = Batches(self._describe_windows, options.device)
        self.gathered = self._ratings.gathered

    def rate_all(self, clips: Sequence[Sequence[Samples]]) -> list[Samples]:
        """Return one vector for each clip, as the mean over the clip's windows.

        It holds the content enjoyment, the production quality, and then what `describe_all` gives.
        """
        return [np.mean(rows, axis=0) for rows in self._ratings(_long_enough(clips))]

    def describe_all(self, clips: Sequence[Sequence[Samples]]) -> list[Samples]:
        """Return each clip's features: the mean over time of WavLM's layers 2 to 4."""
        return [np.mean(rows, axis=0) for rows in self._features(_long_enough(clips))]

    def _layer_means(self, windows: list[Samples], count: int | None = None) -> Tensor:
        """Return the mean over time of WavLM's first `count` layers, or of all of them.

        The shape is [windows, layers, width]. Layer 0 is the input to the first transformer layer.
        """
        layers = islice(self._wavlm.hidden_states(windows), count)
        return torch.cat([mean_over(layer.is_real(), layer.states) for layer in layers], 1)

    def _describe_windows(self, windows: list[Samples]) -> list[Samples]:
        means = self._layer_means(windows, _FEATURE_LAYERS.stop)
        return list(means[:, _FEATURE_LAYERS].mean(1).cpu().numpy())

    def _rate_windows(self, windows: list[Samples]) -> list[Samples]:
        """Return a vector for each window: its two ratings, followed by its features."""
        means, ratings = self._layer_means(windows), []
        for axis, (mean, deviation) in _AXES.items():
            head, x = self._heads[axis], functional.normalize(self._layer_shares[axis] @ means)
            for layer in _HIDDEN_LAYERS:
                x = functional.gelu(head.layer_norm(str(layer + 1), head.linear(str(layer), x)))
            ratings.append(head.linear(str(_OUTPUT_LAYER), x) * deviation + mean)
        return list(torch.cat([*ratings, means[:, _FEATURE_LAYERS].mean(1)], 1).cpu().numpy())


def _long_enough(clips: Sequence[Sequence[Samples]]) -> list[list[Samples]]:
    """Return the clips, with any window that is too short for WavLM repeated until it fits."""
    return [[repeated_to(MIN_SAMPLES, window) for window in windows] for windows in clips]
