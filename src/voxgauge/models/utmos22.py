"""UTMOS22's strong learner, in the form that tarepan/SpeechMOS publishes."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch
from torch import nn

from voxgauge.audio.types import Samples
from voxgauge.models.batching import Batches, mean_over
from voxgauge.models.fairseq import MIN_SAMPLES, build_encoder
from voxgauge.models.interfaces import BatchPredictor, ModelOptions
from voxgauge.models.runtime import read_weights, under, with_weights
from voxgauge.models.windows import equal_pieces

LSTM_WIDTH = 512
PROJECTION_WIDTH = 2048
_LSTM_WEIGHTS = ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")


class Utmos22(BatchPredictor):
    """Predicts MOS with wav2vec 2.0, a bidirectional LSTM and a projection."""

    def __init__(self, file: Path, options: ModelOptions) -> None:
        weights, device = read_weights(file), options.device
        self._wav2vec = build_encoder(weights, "wav2vec2.", options, large=False)
        self._listener_embedding = torch.cat([weights["domain_emb"], weights["judge_emb"]], 1).to(
            device
        )
        width = weights["blstm.weight_ih_l0"].shape[1]
        # The two directions are separate LSTMs, so that each can read a piece's padding last.
        self._forward, self._backward = (
            with_weights(
                nn.LSTM(width, LSTM_WIDTH, batch_first=True),
                {name: weights[f"blstm.{name}{direction}"] for name in _LSTM_WEIGHTS},
                device,
            )
            for direction in ("", "_reverse")
        )
        projection = nn.Sequential(
            nn.Linear(2 * LSTM_WIDTH, PROJECTION_WIDTH), nn.ReLU(), nn.Linear(PROJECTION_WIDTH, 1)
        )
        self._projection = with_weights(projection, under("projection.", weights), device)
        self._batches = Batches(self._predict, device)
        self.gathered = self._batches.gathered

    def predict_all(self, clips: Sequence[Samples]) -> list[float]:
        """Return each clip's MOS. For a long clip it is the mean over equal pieces."""
        return list(map(fmean, self._batches([equal_pieces(clip, MIN_SAMPLES) for clip in clips])))

    def _predict(self, waves: list[Samples]) -> list[float]:
        """Return the MOS of each wave in a batch, as the mean of the scores of its frames."""
        encoded = self._wav2vec(waves)
        x, is_real = encoded.states, encoded.is_real()
        x = torch.cat([x, self._listener_embedding.expand(*x.shape[:2], -1)], 2)
        frames = torch.arange(x.shape[1], device=x.device)[:, None]
        # These indices reverse each piece's real frames, and leave its padding after them.
        mirrored = (is_real.sum(1, keepdim=True) - 1 - frames) % len(frames)
        backward = self._backward(x.take_along_dim(mirrored, 1))[0].take_along_dim(mirrored, 1)
        scores = self._projection(torch.cat([self._forward(x)[0], backward], 2))
        return (mean_over(is_real, scores) * 2 + 3).flatten().tolist()
