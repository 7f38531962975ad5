"""The floating-point type that a model computes in. A model and its spec both get it from here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Precision:
    """The cases in which a model uses a 16-bit type. In all other cases it uses float32."""

    half_on_cuda: bool = False
    half_if_fast: bool = False

    def on(self, device: str, fast: bool) -> str:
        """Return the name of the type for this device. Only `fast` on a CPU imports torch."""
        fast = fast and self.half_if_fast
        if device.startswith("cuda") and (fast or self.half_on_cuda):
            return "float16"
        if device == "cpu" and fast:
            from voxgauge.models.kernels import has_bfloat16

            if has_bfloat16():
                return "bfloat16"
        return "float32"


FULL = Precision()
HALF_IF_FAST = Precision(half_if_fast=True)
HALF_ON_CUDA = Precision(half_on_cuda=True)
HALF_ON_CUDA_OR_IF_FAST = Precision(half_on_cuda=True, half_if_fast=True)
