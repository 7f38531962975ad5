"""Getting CTranslate2, which runs faster-whisper, ready for a GPU. It does not use torch's CUDA.

Its wheels open cuBLAS 12 by name at the first matrix product. PyPI's torch has brought only
cuBLAS 13 since 2.11, and the system does not look for libraries inside Python packages.
"""

import ctypes
import sys
from importlib import metadata

from voxgauge.errors import InputError
from voxgauge.models.devices import is_amd_build

CUBLAS_PACKAGE = "nvidia-cublas-cu12"
CUBLAS_FILE = "cublas64_12.dll" if sys.platform == "win32" else "libcublas.so.12"
_OTHER_OPTIONS = "use --device cpu, or choose another recogniser with --asr"


def prepare_gpu() -> None:
    """Load the library that CTranslate2 will ask for, or raise InputError with the cause."""
    import ctranslate2

    if not ctranslate2.get_cuda_device_count():
        raise InputError(
            f"faster-whisper cannot use this GPU: ctranslate2 {ctranslate2.__version__} finds "
            "none. Its wheels on PyPI have no support for AMD GPUs, or for CUDA on arm64. "
            f"Install a ctranslate2 that is built for this GPU, {_OTHER_OPTIONS}."
        )
    if not is_amd_build() and not _load_cublas():
        raise InputError(
            f"faster-whisper cannot use this GPU: ctranslate2 needs {CUBLAS_FILE}, which is not "
            f"installed. Run `pip install {CUBLAS_PACKAGE}`, {_OTHER_OPTIONS}."
        )


def _load_cublas() -> bool:
    """Load cuBLAS 12 into this process, where CTranslate2 will find it.

    Return True if it loaded.
    """
    # A copy from pip comes first, because a torch for CUDA 12 would load that one too.
    return any(_can_load(location) for location in [*_cublas_from_pip(), CUBLAS_FILE])


def _can_load(location: str) -> bool:
    # On Windows, mode 0 searches PATH for a bare name, as CTranslate2 does.
    winmode = 0 if location == CUBLAS_FILE else None
    try:
        ctypes.CDLL(location, winmode=winmode)
    except OSError:
        return False
    return True


def _cublas_from_pip() -> list[str]:
    """Return the paths of the cuBLAS library that pip has installed, if any."""
    try:
        files = metadata.files(CUBLAS_PACKAGE) or []
    except metadata.PackageNotFoundError:
        return []
    return [str(file.locate()) for file in files if file.name == CUBLAS_FILE]
