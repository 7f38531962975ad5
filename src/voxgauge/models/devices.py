"""Choosing the device that the models run on, and explaining why a GPU cannot be used."""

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
    """Return the type of device that will be used: "cpu", "cuda" or "mps".

    If none is requested, it is "cuda" where there is a usable GPU. The request is not checked.
    """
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
    """Return the device's full name, such as "cuda:0". Raise InputError if torch cannot use it."""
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
    """Return advice on how to use a GPU that this machine has and torch cannot use.

    Return None if there is no such GPU, or if another type of device was requested.
    """
    named = _parse(requested)
    if named and named["type"] != "cuda":
        return None
    return _gpus()[1]


def gpu_count() -> int:
    """Return the number of GPUs that torch can use."""
    return _gpus()[0]


@cache
def _gpus() -> tuple[int, str | None]:
    """Return the number of GPUs that torch can use, and advice if it cannot use those present.

    It asks the driver directly, so that a run from the cache need not import torch.
    """
    if is_amd_build():  # AMD's driver cannot be asked in this way.
        import torch

        return torch.cuda.device_count(), None
    count, major, minor = _nvidia_driver()
    cuda = _torch_build().get("cuda")
    if not count or (cuda and int(cuda.split(".")[0]) <= major):
        return count, None
    cause = f"needs a driver for CUDA {cuda}" if cuda else "was built without CUDA"
    alternative = ", or update the NVIDIA driver" if cuda else ""
    return 0, (
        f"This machine's GPU is not used: this torch {cause}. To use it, install a torch built for "
        f"CUDA {major}.{minor} or older (https://pytorch.org/get-started/locally/){alternative}."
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
    """Return the number of GPUs, and the major and minor version of the newest usable CUDA."""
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
    """Return the `type` and `index` in a device's name, or None if the choice is automatic."""
    name = (requested or "auto").strip().lower()
    if name == "auto":
        return None
    if not (named := DEVICE.fullmatch(name)):
        raise InputError(f"Unknown device {requested!r}. Choose auto, cpu, cuda, cuda:N or mps.")
    return named
