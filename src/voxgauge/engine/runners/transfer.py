"""Sending a model that was given as a local path to the machines of a cluster that lack it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from voxgauge.errors import InputError
from voxgauge.files import replacing
from voxgauge.models.interfaces import ModelSpec
from voxgauge.models.specs import BuiltInSpec, CheckpointSpec, HubFolder, model_files
from voxgauge.models.weights.local import models_dir

_BLOCK_BYTES = 32 * 2**20


@dataclass(frozen=True)
class WeightsTransfer:
    """The files of a model, in a store that every machine of a cluster can read."""

    blocks: dict[str, list[object]]  # Each file's name has the references to its blocks.
    get: Callable[[object], bytes]  # It returns the block behind a reference.
    is_folder: bool

    def unpack(self, spec: ModelSpec[Any], revision: str) -> ModelSpec[Any]:
        """Return a spec whose weights are on this machine. Fetch the files only if they are not."""
        folder = models_dir() / "received" / revision
        received = _moved(spec, folder if self.is_folder else folder / next(iter(self.blocks)))
        for candidate in (spec, received):
            with suppress(InputError):  # The files are not there.
                if candidate.fetch() == revision:
                    return candidate
        for name, references in self.blocks.items():
            with replacing(folder / name) as path, path.open("wb") as file:
                file.writelines(map(self.get, references))
        return received


def pack(
    spec: ModelSpec[Any], put: Callable[[bytes], object], get: Callable[[object], bytes]
) -> WeightsTransfer | None:
    """Put a local model's files in the store. Return None if each machine fetches it by name."""
    match spec:
        case CheckpointSpec(source=Path() as path):
            files = model_files(path, spec.layout)  # This leaves out the optimiser's state.
        case BuiltInSpec(path=Path() as path):
            weights = spec.model.weights
            files = model_files(path, weights.layout) if isinstance(weights, HubFolder) else [path]
        case _:
            return None
    blocks = {file.name: list(map(put, _blocks(file))) for file in files}
    return WeightsTransfer(blocks, get, path.is_dir())


def _blocks(path: Path) -> Iterator[bytes]:
    """Yield the content of a file in blocks."""
    with path.open("rb") as file:
        yield from iter(partial(file.read, _BLOCK_BYTES), b"")


def _moved(spec: ModelSpec[Any], path: Path) -> ModelSpec[Any]:
    """Return a copy of the spec that reads its weights from `path`."""
    if isinstance(spec, CheckpointSpec):
        return replace(spec, source=path)
    assert isinstance(spec, BuiltInSpec)
    return replace(spec, path=path)
