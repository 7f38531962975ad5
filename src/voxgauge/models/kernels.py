"""Matrix products and attention, with oneDNN on x86 processors and with plain torch elsewhere."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

_TYPICAL_ROWS = 1500  # oneDNN chooses a weight's layout by this. Any number of rows can use it.
_LOG2_E = math.log2(math.e)


class Linear:
    """A linear layer. Its two methods add a following operation, which a subclass may fuse."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._weight, self._bias = weight.clone(memory_format=torch.contiguous_format), bias

    def __call__(self, x: Tensor) -> Tensor:
        return functional.linear(x, self._weight, self._bias)

    def gelu(self, x: Tensor) -> Tensor:
        """Return the GELU of the layer's output."""
        return functional.gelu(self(x))

    def add(self, x: Tensor, residual: Tensor) -> Tensor:
        """Return the layer's output plus `residual`."""
        return self(x).add_(residual)


class PackedLinear(Linear):
    """A linear layer that runs in oneDNN, with its weights rearranged once for that.

    `functional.linear` uses MKL, which leaves AVX-512 unused on AMD processors. This class calls
    the private operators that torch.compile emits.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _TYPICAL_ROWS)
        self._bias = bias

    def __call__(self, x: Tensor) -> Tensor:
        return _onednn_linear(x, self._weight, self._bias)

    def gelu(self, x: Tensor) -> Tensor:
        return _onednn_linear(x, self._weight, self._bias, gelu=True)

    def add(self, x: Tensor, residual: Tensor) -> Tensor:
        operator = torch.ops.mkldnn._linear_pointwise.binary
        y: Tensor = operator(x, residual, self._weight, self._bias, "add")
        return y


@dataclass(frozen=True, slots=True)
class Backend:
    """Where and in which type a model computes. It builds the layers that suit that device."""

    device: torch.device
    dtype: torch.dtype
    onednn: bool = False
    batched: bool = False  # If true, all rows are processed in one padded call, as a GPU needs.
    short_window: bool = False  # See `ModelOptions.short_window`.

    def keep(self, tensor: Tensor) -> Tensor:
        """Return a copy of the tensor on this device and in this type."""
        return tensor.to(self.device, self.dtype, copy=True)

    def linear(self, weight: Tensor, bias: Tensor | None = None) -> Linear:
        kind = PackedLinear if self.onednn else Linear
        return kind(weight.to(self.device, self.dtype), None if bias is None else self.keep(bias))

    def convolution(
        self, weight: Tensor, bias: Tensor, stride: tuple[int, int], negative_slope: float
    ) -> Callable[[Tensor], Tensor]:
        """Return a function that applies a 2-D convolution and then a leaky ReLU.

        The input is padded only along its last axis.
        """
        weight, bias = (
            self.keep(weight).contiguous(memory_format=torch.channels_last),
            self.keep(bias),
        )
        padding = (0, weight.shape[3] // 2)
        if not self.onednn:
            return lambda x: functional.leaky_relu_(
                functional.conv2d(x, weight, bias, stride, padding), negative_slope
            )
        layout = (padding, stride, (1, 1), 1)
        weight = torch.ops.mkldnn._reorder_convolution_weight(weight, *layout)
        operator = torch.ops.mkldnn._convolution_pointwise.default
        return lambda x: operator(x, weight, bias, *layout, "leaky_relu", [negative_slope], "")

    def attend(self, qkv: Tensor, bias: Tensor | None) -> Tensor:
        """Apply self-attention to [clips, positions, 3, heads, size].

        The result is [clips, positions, width]. `bias` has one value for each key, added to its
        scores.
        """
        if self.onednn:
            return _attend_by_head(qkv, bias)
        return _attend(qkv, bias)

    def attend_masked(
        self,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        mask: Tensor,
        gated: tuple[Tensor, Tensor] | None = None,
    ) -> Tensor:
        """Apply attention to `q`, `k` and `v`, which are each [clips, positions, heads, size].

        The result is [clips, positions, width]. `mask` is [clips, keys], and is added to the
        scores. `gated` is WavLM's position bias: a gate of [clips, queries, heads] and a bias of
        [heads, queries, keys], whose product is added too.
        """
        if not self.onednn:
            bias = mask[:, None, None]
            if gated:
                bias = torch.addcmul(bias, gated[0].mT.contiguous()[..., None], gated[1])
            q, k, v = (part.transpose(1, 2) for part in (q, k, v))
            mixed = functional.scaled_dot_product_attention(q, k, v, bias.contiguous())
            return mixed.transpose(1, 2).flatten(2)
        mixed, k = q.new_empty(q.shape), k / math.sqrt(k.shape[3])
        for clip, head in product(range(len(q)), range(q.shape[2])):
            scores = _onednn_linear(q[clip, :, head], k[clip, :, head].contiguous(), mask[clip])
            if gated:
                scores.addcmul_(gated[0][clip, :, head, None], gated[1][head])
            mixed[clip, :, head] = _onednn_linear(
                scores.softmax(1), v[clip, :, head].contiguous().T
            )
        return mixed.flatten(2)


def choose_backend(device_name: str, precision: str, fast: bool) -> Backend:
    """Return the backend for a device and a type such as "float16".

    On a CPU, `fast` switches on Whisper's short window. Other devices ignore it.
    """
    device, dtype = torch.device(device_name), getattr(torch, precision)
    if device.type != "cpu":
        return Backend(device, dtype, batched=True)
    _let_malloc_keep_memory()
    return Backend(device, dtype, has_onednn(), short_window=fast)


def has_bfloat16() -> bool:
    """Return whether this CPU has instructions for bfloat16 that oneDNN can use."""
    return has_onednn() and getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def has_onednn() -> bool:
    """Return whether this CPU suits oneDNN, and torch's private operators pass a small test."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    x = torch.arange(4, dtype=torch.float32, device="cpu").view(2, 2)
    try:
        ours, plain = PackedLinear(x, x[1]), Linear(x, x[1])
        image = x.sub(2).view(1, 1, 2, 2)
        fused, apart = (
            Backend(x.device, x.dtype, onednn).convolution(image, x[0, :1], (1, 1), 0.1)(image)
            for onednn in (True, False)
        )
        multiplies = ours.add(ours.gelu(x), x).allclose(plain.add(plain.gelu(x), x))
        return multiplies and fused.allclose(apart)
    except (AttributeError, RuntimeError, TypeError):
        return False


def _let_malloc_keep_memory() -> None:
    """Allocate and free a large block, so that glibc keeps freed memory for reuse.

    glibc keeps up to twice the largest block that it has freed, counting blocks up to 32 MB. With
    less, every layer's activations would go back to the system, and be faulted in again.
    """
    torch.empty(31 << 20, dtype=torch.uint8, device="cpu")


def _attend(qkv: Tensor, bias: Tensor | None) -> Tensor:
    """Do what `Backend.attend` does, with torch's own attention."""
    q, k, v = qkv.permute(2, 0, 3, 1, 4)
    mask = None if bias is None else bias[None]
    return functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)


def _attend_by_head(qkv: Tensor, bias: Tensor | None) -> Tensor:
    """Do what `Backend.attend` does, with two oneDNN matrix products for each head.

    Softmax usually subtracts each row's maximum to avoid overflow. Centring the keys has nearly the
    same effect, and needs no pass over the scores: a row's scores then average zero, so its sum is
    at least one. If a head overflows anyway, it is computed again in the usual way.
    """
    clips, positions, _, heads, size = qkv.shape
    mixed = qkv.new_empty(clips, positions, heads, size)
    base_2_bias = None if bias is None else bias * _LOG2_E
    for clip, out in zip(qkv, mixed, strict=True):
        q, k, v = clip.unbind(1)
        keys = (k - k.mean(0)).mul_(_LOG2_E / math.sqrt(size))
        for head in range(heads):
            weights = _onednn_linear(q[:, head], keys[:, head].contiguous(), base_2_bias).exp2_()
            total = weights.sum(1, keepdim=True)
            if total.max() < 2.0**100:
                torch.div(
                    _onednn_linear(weights, v[:, head].contiguous().T), total, out=out[:, head]
                )
            else:
                out[:, head] = _attend(clip[None, :, :, head, None], bias)[0]
    return mixed.flatten(2)


def _onednn_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, gelu: bool = False
) -> Tensor:
    """Return x @ weight.T + bias, and optionally its GELU. The weight need not be packed."""
    activation: tuple[object, ...] = ("gelu", [], "none") if gelu else ("none", [], "")
    y: Tensor = torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, *activation)
    return y
