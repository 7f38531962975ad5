"""Helpers for the torch models: loading weights safely, and leaving the caller's state alone."""

import pickle
import random
import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from torch.nn import functional

from voxgauge.audio.types import Samples
from voxgauge.errors import InputError, RunError, VoxgaugeError
from voxgauge.models.interfaces import ModelOptions
from voxgauge.models.kernels import Backend, choose_backend
from voxgauge.models.precision import HALF_IF_FAST, Precision
from voxgauge.models.quiet import quiet

Weights = dict[str, torch.Tensor]
# torch and transformers raise these for a file that is damaged, or that holds something else.
UNREADABLE = (
    *(OSError, EOFError, LookupError, TypeError, ValueError, RuntimeError),
    *(struct.error, SafetensorError, StrictDataclassError),
)
# Only CUDA's allocator has an exception type of its own. The others are known by their message.
_OUT_OF_MEMORY = re.compile("out of memory|allocate memory|not enough memory|ALLOC_FAILED")
_GPU_FAILURE = re.compile("(CUDA|HIP|cuDNN|cuFFT) error")


def is_out_of_memory(error: BaseException) -> bool:
    has_memory_type = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return has_memory_type or bool(_OUT_OF_MEMORY.search(str(error)))


@contextmanager
def random_state_kept() -> Iterator[None]:
    """Restore the global random state of Python, NumPy and torch's CPU after this block."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


@contextmanager
def loading(weights: Path) -> Iterator[None]:
    """A block in which to build a model from `weights`, without warnings or gradients.

    An error from a damaged or wrong file becomes an InputError that names the file.
    """
    try:
        with random_state_kept(), quiet(), torch.no_grad(), torch.autocast("cpu", enabled=False):
            yield
    except ImportError as error:
        raise InputError(
            f"A package that {weights} needs cannot be imported: {error}\n"
            "Install that package again, or choose another model."
        ) from error
    except pickle.UnpicklingError as error:
        raise InputError(
            f"Cannot load {weights}: it is damaged, or holds Python objects besides tensors, "
            "which are never unpickled. Download it again, or save only its tensors."
        ) from error
    except UNREADABLE as error:
        if isinstance(error, VoxgaugeError) or is_out_of_memory(error):
            raise
        cause = " ".join(str(error).split())[:300]
        if _GPU_FAILURE.match(cause):
            raise RunError(f"The GPU failed on {weights}: {cause}\nTry --device cpu.") from error
        raise InputError(
            f"Cannot load the model in {weights}: {type(error).__name__}: {cause}\n"
            f"It may be damaged, or another model's.{_download_again_advice(weights)}"
        ) from error


def _download_again_advice(weights: Path) -> str:
    """Return a sentence that names the folder to delete, if the file is in the Hub's cache."""
    in_hub_cache = [folder for folder in weights.parents if folder.name.startswith("models--")]
    return f" Delete {in_hub_cache[0]} to have it downloaded again." if in_hub_cache else ""


@contextmanager
def inference(device: torch.device | str, dtype: torch.dtype = torch.float32) -> Iterator[None]:
    """A block in which a model runs in `dtype`, whatever autocast the caller has switched on."""
    is_reduced = dtype != torch.float32
    autocast = torch.autocast(torch.device(device).type, dtype if is_reduced else None, is_reduced)
    # Some encoders of transformers draw random numbers for layer drop, even when not training.
    with torch.inference_mode(), autocast, _exact_kernels(), torch.random.fork_rng(devices=[]):
        yield


@contextmanager
def _exact_kernels() -> Iterator[None]:
    """Switch off torch's reduced-precision kernels and cuDNN's attention for this block.

    By default cuDNN rounds float32 to ten bits (TF32), and many training loops allow that for
    matrix products too.
    """
    backends: Any = torch.backends
    cudnn, cuda = backends.cudnn, backends.cuda
    settings: list[tuple[Any, str, object]] = [(cudnn, "allow_tf32", False)]
    if hasattr(cudnn, "conv"):  # From torch 2.9 on, reading the older switches can fail.
        parts = (cudnn.conv, cudnn.rnn, cuda.matmul, backends.mkldnn.matmul)
        settings = [(part, "fp32_precision", "ieee") for part in parts]
    # cuBLAS splits a sum by the batch's size, and may round each part of it to float16.
    settings.append((cuda.matmul, "allow_fp16_reduced_precision_reduction", False))
    with ExitStack() as restore:
        for part, name, _ in settings:
            restore.callback(setattr, part, name, getattr(part, name))
        with suppress(RuntimeError):
            before = torch.get_float32_matmul_precision()
            restore.callback(torch.set_float32_matmul_precision, before)
            torch.set_float32_matmul_precision("highest")
        for part, name, value in settings:
            setattr(part, name, value)
        # On an H100 torch prefers cuDNN's attention, which builds a plan for every decoding step.
        restore.callback(cuda.enable_cudnn_sdp, cuda.cudnn_sdp_enabled())
        cuda.enable_cudnn_sdp(False)
        yield


def backend_for(options: ModelOptions, precision: Precision = HALF_IF_FAST) -> Backend:
    """Return the backend for these options, in the type that `precision` selects for them."""
    return choose_backend(options.device, precision.on(options.device, options.fast), options.fast)


def read_weights(file: Path, key: str | None = None) -> Weights:
    """Return the named tensors in a PyTorch file, or those under its `key`. No code is run."""
    content: Any = torch.load(file, map_location="cpu", weights_only=True)
    weights = content[key] if key and isinstance(content, dict) else content
    if not isinstance(weights, dict):
        raise ValueError("it holds no named tensors")
    return weights


def under(prefix: str, weights: Weights) -> Weights:
    """Return the weights whose names start with `prefix`, with the prefix removed."""
    return {key.removeprefix(prefix): weights[key] for key in weights if key.startswith(prefix)}


def with_weights(layer: torch.nn.Module, weights: Weights, device: str) -> torch.nn.Module:
    """Load the weights into the layer, and return it on the device in evaluation mode."""
    layer.load_state_dict(weights)
    return layer.eval().to(device)


def as_tensor(samples: Samples, device: str) -> torch.Tensor:
    return torch.tensor(np.ascontiguousarray(samples), dtype=torch.float32, device=device)


class NamedLayers:
    """A checkpoint's weights in float32, with methods that apply a layer by its name."""

    def __init__(self, weights: Weights, device: str) -> None:
        self._weights = {name: weights[name].to(device, torch.float32) for name in weights}

    def __getitem__(self, name: str) -> torch.Tensor:
        return self._weights[name]

    def linear(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.linear(x, self[f"{name}.weight"], self[f"{name}.bias"])

    def layer_norm(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(x, x.shape[-1:], self[f"{name}.weight"], self[f"{name}.bias"])

    def batch_norm(self, name: str, x: torch.Tensor) -> torch.Tensor:
        """Apply the named batch normalisation to a tensor whose last axis is the channels."""
        parts = ("running_mean", "running_var", "weight", "bias")
        mean, variance, weight, bias = (self[f"{name}.{part}"] for part in parts)
        return functional.batch_norm(x.flatten(0, -2), mean, variance, weight, bias).view(x.shape)
