"""The layers that Whisper's encoder and decoder share, built from a checkpoint's tensors."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from voxgauge.models.kernels import Backend, Linear
from voxgauge.models.whisper.weights import CheckpointTensors


@dataclass(frozen=True, slots=True)
class WhisperLayerBuilder:
    """Builds layers from the tensors whose names start with `prefix`."""

    weights: CheckpointTensors
    backend: Backend
    prefix: str

    def __getitem__(self, name: str) -> Tensor:
        return self.weights[f"{self.prefix}.{name}"]

    def under(self, name: str) -> "WhisperLayerBuilder":
        """Return a builder for the tensors whose names continue with `name`."""
        return WhisperLayerBuilder(self.weights, self.backend, f"{self.prefix}.{name}")

    def norm(self, name: str) -> Callable[[Tensor], Tensor]:
        """Return the layer normalisation that has this name."""
        weight, bias = (self.backend.keep(self[f"{name}.{part}"]) for part in ("weight", "bias"))
        return lambda x: functional.layer_norm(x, weight.shape, weight, bias)

    def linear(self, name: str) -> Linear:
        return self.backend.linear(self[f"{name}.weight"], self[f"{name}.bias"])

    def fused_qkv(self, name: str) -> Linear:
        """Return one linear layer that computes an attention's queries, keys and values."""
        weight = torch.cat([self[f"{name}.{part}_proj.weight"] for part in "qkv"])
        q_bias, v_bias = self[f"{name}.q_proj.bias"], self[f"{name}.v_proj.bias"]
        return self.backend.linear(weight, torch.cat([q_bias, torch.zeros_like(q_bias), v_bias]))


class Block:
    """The weights of one transformer layer: self-attention and the feed-forward network."""

    def __init__(self, builder: WhisperLayerBuilder) -> None:
        self.attention_norm = builder.norm("self_attn_layer_norm")
        self.qkv = builder.fused_qkv("self_attn")
        self.attention_out = builder.linear("self_attn.out_proj")
        self._norm = builder.norm("final_layer_norm")
        self._widen = builder.linear("fc1")
        self._narrow = builder.linear("fc2")

    def feed_forward(self, x: Tensor) -> Tensor:
        """Return `x` plus the feed-forward network's output."""
        return self._narrow.add(self._widen.gelu(self._norm(x)), x)
