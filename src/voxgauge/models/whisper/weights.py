"""Reading a Whisper checkpoint's tensors from safetensors or PyTorch files, whole or sharded."""

import zipfile
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

from voxgauge.errors import InputError
from voxgauge.models.weights.layouts import weight_files

# Pages of a mapped file count as the process's memory until it is unmapped, so files are
# reopened this often. Otherwise loading would hold the weights twice.
_REMAP_BYTES = 256 << 20


class CheckpointTensors:
    """Gives the tensors of the checkpoint in a folder by name, and reads each when asked."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path: Path | None = None
        self._bytes_read = 0
        files = [folder / name for name in weight_files([file.name for file in folder.iterdir()])]
        # A bare WhisperModel saves its tensors without the prefix.
        self._places = {
            name.removeprefix("model."): (path, name)
            for path in files
            if path.suffix != ".json"  # That file is only the index of the shards.
            for name in self._open(path)
        }

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __getitem__(self, name: str) -> Tensor:
        """Return the stored tensor. It may be a view of the file, so copy it to keep it."""
        if name not in self._places:
            raise InputError(
                f"The Whisper checkpoint in {self._folder} has no tensor {name}. "
                "Give a complete checkpoint that transformers saved."
            )
        path, stored_name = self._places[name]
        if path != self._path or (self._mapped and self._bytes_read > _REMAP_BYTES):
            self._open(path)
        tensor = self._read(stored_name)
        self._bytes_read += tensor.nbytes
        return tensor.detach()

    def _open(self, path: Path) -> list[str]:
        """Make this the file that tensors are read from, and return the names of its tensors."""
        self._path, self._bytes_read = path, 0
        self._read: Callable[[str], Tensor]
        if path.suffix == ".safetensors":
            file = safe_open(path, framework="pt")
            self._read, self._mapped = file.get_tensor, True
            return list(file.keys())
        self._mapped = zipfile.is_zipfile(path)  # The format before torch 1.6 cannot be mapped.
        tensors = torch.load(path, map_location="cpu", weights_only=True, mmap=self._mapped)
        self._read = tensors.__getitem__
        return list(tensors)
