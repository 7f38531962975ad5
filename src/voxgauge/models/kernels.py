"""Matrix products and attention: plain torch anywhere, oneDNN on x86 processors."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

_TYPICAL_ROWS = 1500  # oneDNN picks a weight layout by this; any number of rows can use it
_LOG2_E = math.log2(math.e)


class Linear:
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._weight, self._bias = weight.clone(memory_format=torch.contiguous_format), bias

    def __call__(self, x: Tensor) -> Tensor:
        return functional.linear(x, self._weight, self._bias)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(self(x))

    def add(self, x: Tensor, residual: Tensor) -> Tensor:
        return self(x).add_(residual)


class PackedLinear(Linear):
    """Weights laid out once for oneDNN.

    `functional.linear` goes to MKL, which leaves AVX-512 unused on AMD processors. These are the
    private operators that torch.compile emits.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _TYPICAL_ROWS)
        self._bias = bias

    def __call__(self, x: Tensor) -> Tensor:
        return _product(x, self._weight, self._bias)

    def gelu(self, x: Tensor) -> Tensor:
        return _product(x, self._weight, self._bias, gelu=True)

    def add(self, x: Tensor, residual: Tensor) -> Tensor:
        operator = torch.ops.mkldnn._linear_pointwise.binary
        y: Tensor = operator(x, residual, self._weight, self._bias, "add")
        return y


@dataclass(frozen=True, slots=True)
class Backend:
    device: torch.device
    dtype: torch.dtype
    onednn: bool = False
    batched: bool = False  # attend to all rows in one padded call, as a GPU needs
    short_window: bool = False  # encode only a sample of the silence that fills the window

    def keep(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.dtype, copy=True)

    def linear(self, weight: Tensor, bias: Tensor | None = None) -> Linear:
        kind = PackedLinear if self.onednn else Linear
        return kind(weight.to(self.device, self.dtype), None if bias is None else self.keep(bias))

    def convolution(
        self, weight: Tensor, bias: Tensor, stride: tuple[int, int], leak: float
    ) -> Callable[[Tensor], Tensor]:
        """Over an image that keeps its width, with a leaky ReLU."""
        weight, bias = (
            self.keep(weight).contiguous(memory_format=torch.channels_last),
            self.keep(bias),
        )
        padding = (0, weight.shape[3] // 2)
        if not self.onednn:
            return lambda x: functional.leaky_relu_(
                functional.conv2d(x, weight, bias, stride, padding), leak
            )
        layout = (padding, stride, (1, 1), 1)
        weight = torch.ops.mkldnn._reorder_convolution_weight(weight, *layout)
        operator = torch.ops.mkldnn._convolution_pointwise.default
        return lambda x: operator(x, weight, bias, *layout, "leaky_relu", [leak], "")

    def attend(self, qkv: Tensor, bias: Tensor | None) -> Tensor:
        """[clips, positions, 3, heads, size] to [clips, positions, width], with a bias by key."""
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
        """Each is [clips, positions, heads, size], and the `mask` is added by clip and key.

        So is the product of `gated`: [clips, queries, heads] and [heads, queries, keys].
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
            scores = _product(q[clip, :, head], k[clip, :, head].contiguous(), mask[clip])
            if gated:
                scores.addcmul_(gated[0][clip, :, head, None], gated[1][head])
            mixed[clip, :, head] = _product(scores.softmax(1), v[clip, :, head].contiguous().T)
        return mixed.flatten(2)


def choose_backend(device_name: str, precision: str, fast: bool) -> Backend:
    device, dtype = torch.device(device_name), getattr(torch, precision)
    if device.type != "cpu":
        return Backend(device, dtype, batched=True)
    _let_malloc_keep_memory()
    return Backend(device, dtype, has_onednn(), short_window=fast)


def has_bfloat16() -> bool:
    return has_onednn() and getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def has_onednn() -> bool:
    """Whether the processor suits it, and torch's private operators still do what we expect."""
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
    """glibc keeps freed memory up to twice the largest block it has freed (counting to 32 MB).

    Left at less, every layer's activations go back to the system and are faulted in again.
    """
    torch.empty(31 << 20, dtype=torch.uint8, device="cpu")


def _attend(qkv: Tensor, bias: Tensor | None) -> Tensor:
    q, k, v = qkv.permute(2, 0, 3, 1, 4)
    mask = None if bias is None else bias[None]
    return functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)


def _attend_by_head(qkv: Tensor, bias: Tensor | None) -> Tensor:
    """Two oneDNN products a head, with a single pass over the scores between them.

    Softmax subtracts each row's maximum to stay in range. Centring the keys does as much for
    nothing: a row's scores then average zero, so its sum is at least one. The rare head that
    overflows is redone the usual way.
    """
    clips, positions, _, heads, size = qkv.shape
    mixed = qkv.new_empty(clips, positions, heads, size)
    binary_bias = None if bias is None else bias * _LOG2_E
    for clip, out in zip(qkv, mixed, strict=True):
        q, k, v = clip.unbind(1)
        keys = (k - k.mean(0)).mul_(_LOG2_E / math.sqrt(size))
        for head in range(heads):
            weights = _product(q[:, head], keys[:, head].contiguous(), binary_bias).exp2_()
            total = weights.sum(1, keepdim=True)
            if total.max() < 2.0**100:
                torch.div(_product(weights, v[:, head].contiguous().T), total, out=out[:, head])
            else:
                out[:, head] = _attend(clip[None, :, :, head, None], bias)[0]
    return mixed.flatten(2)


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None, gelu: bool = False) -> Tensor:
    """x @ weight.T by oneDNN. A weight that is used little need not be packed."""
    activation: tuple[object, ...] = ("gelu", [], "none") if gelu else ("none", [], "")
    y: Tensor = torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, *activation)
    return y
