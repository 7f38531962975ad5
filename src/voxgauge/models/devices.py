"""Which device the models run on."""

import ctypes
import re
import runpy
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from voxgauge.errors import InputError

DEVICE = re.compile(r"(?P<type>cpu|mps|cuda)(?:(?<=cuda):(?P<index>[0-9]{1,3}))?")


def expected_device(requested: str | None) -> str:
    """The type of device that `choose_device` gives ("cpu", "cuda" or "mps"), without torch."""
    if named := _parse(requested):
        return named["type"]
    return "cuda" if gpu_count() else "cpu"


def checked_device_kind(requested: str | None) -> str:
    """Return what `expected_device` does, after refusing a GPU that this machine lacks.

    It imports torch only if the GPU seems to be absent, so it can run before any download.
    """
    if named := _parse(requested):
        lacks_mps = named["type"] == "mps" and sys.platform != "darwin"
        lacks_cuda = named["type"] == "cuda" and int(named["index"] or 0) >= gpu_count()
        if lacks_mps or lacks_cuda:
            choose_device(requested)
    return expected_device(requested)


def choose_device(requested: str | None) -> str:
    """The device's full name, such as "cuda:0", after checking that torch can use it."""
    device_type = expected_device(requested)
    if device_type == "cpu":
        return "cpu"
    import torch

    if device_type == "mps":
        if not torch.backends.mps.is_available():
            raise InputError("This machine has no mps device. Use --device cpu.")
        return "mps"
    if not torch.cuda.is_available():
        built = torch.backends.cuda.is_built()
        cause = "torch finds no GPU that it can use" if built else "this torch was built without it"
        advice = device_note(requested) or ""
        raise InputError(f"Cannot use CUDA: {cause}. Use --device cpu. {advice}".rstrip())
    named = _parse(requested)
    index = int(named["index"] or 0) if named else 0
    if index >= torch.cuda.device_count():
        present = ", ".join(f"cuda:{n}" for n in range(torch.cuda.device_count()))
        raise InputError(f"There is no device {requested}. This machine has {present}.")
    return f"cuda:{index}"


def device_note(requested: str | None) -> str | None:
    """How to use a GPU that this machine has and torch cannot use, unless none is wanted."""
    named = _parse(requested)
    return None if named and named["type"] != "cuda" else _gpus()[1]


def gpu_count() -> int:
    return _gpus()[0]


@cache
def _gpus() -> tuple[int, str | None]:
    """How many GPUs torch can use, and what keeps it from the others.

    It asks the driver as torch would, so that a run from the cache need not import torch.
    """
    if is_amd_build():  # AMD's driver has no such short cut
        import torch

        return torch.cuda.device_count(), None
    count, major, minor = _nvidia_driver()
    cuda = _torch_build().get("cuda")
    if not count or (cuda and int(cuda.split(".")[0]) <= major):
        return count, None
    cause = f"needs a driver for CUDA {cuda}" if cuda else "was built without CUDA"
    return 0, (
        f"This machine's GPU is not used: this torch {cause}. To use it, install a torch built for "
        f"CUDA {major}.{minor} or older (https://pytorch.org/get-started/locally/)"
        + (", or update the NVIDIA driver." if cuda else ".")
    )


def is_amd_build() -> bool:
    """Whether torch is built for AMD's GPUs, which it also calls "cuda"."""
    return bool(_torch_build().get("hip"))


def _torch_build() -> dict[str, Any]:
    """Return the names in `torch.version`, without importing torch."""
    torch_spec = find_spec("torch")
    if not (torch_spec and torch_spec.origin):
        return {}
    return runpy.run_path(str(Path(torch_spec.origin).with_name("version.py")))


def _nvidia_driver() -> tuple[int, int, int]:
    """Its number of GPUs, and the major and minor version of the newest CUDA that it runs."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0, 0, 0
    version, count = ctypes.c_int(), ctypes.c_int()
    failed = (
        driver.cuInit(0)
        or driver.cuDriverGetVersion(ctypes.pointer(version))
        or driver.cuDeviceGetCount(ctypes.pointer(count))
    )
    return 0 if failed else count.value, version.value // 1000, version.value % 1000 // 10


def _parse(requested: str | None) -> re.Match[str] | None:
    name = (requested or "auto").strip().lower()
    if name == "auto":
        return None
    if not (named := DEVICE.fullmatch(name)):
        raise InputError(f"Unknown device {requested!r}. Choose auto, cpu, cuda, cuda:N or mps.")
    return named
