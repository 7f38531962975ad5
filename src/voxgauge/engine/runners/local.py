"""The interface of a runner, and the runner that works in this process."""

import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from voxgauge.engine.probes import Job, Probe, Results
from voxgauge.errors import RunError
from voxgauge.models.devices import checked_device_kind, choose_device


class Runner(Protocol):
    """Loads probes and runs their jobs, in this process or elsewhere."""

    def device_kind(self) -> str:
        """Return where models will run, such as "cpu" or "cuda", without loading one."""

    def load(self, probe: Probe) -> None:
        """Start to load a probe, while its jobs are still being prepared."""

    def run(self, probe: Probe, jobs: Iterable[Job], n_jobs: int) -> Results:
        """Yield each job's result once, in any order, reading `jobs` only a little ahead."""

    def close(self) -> None:
        """Release the loaded models, and stop any workers."""


class LocalRunner:
    """Runs probes in this process. It holds one model at a time, unless `keep_models` is set."""

    def __init__(self, device: str | None, *, keep_models: bool = False) -> None:
        self._device = device
        self._keep_models = keep_models
        self._models: dict[object, Any] = {}

    def device_kind(self) -> str:
        return checked_device_kind(self._device)

    def load(self, probe: Probe) -> None:
        if probe.load_key not in self._models:
            if probe.model and not self._keep_models:
                self.close()
            with _explaining_out_of_memory(probe):
                self._models[probe.load_key] = probe.load(choose_device(self._device))

    def run(self, probe: Probe, jobs: Iterable[Job], n_jobs: int) -> Results:
        self.load(probe)
        with _explaining_out_of_memory(probe):
            for key, answer in probe.examine_all(self._models[probe.load_key], jobs):
                yield key, probe.encode(answer)

    def close(self) -> None:
        has_loaded = any(loaded is not None for loaded in self._models.values())
        self._models.clear()
        if has_loaded:
            gc.collect()  # Models have reference cycles, which keep their weights in memory.
            if torch := sys.modules.get("torch"):
                torch.cuda.empty_cache()


@contextmanager
def _explaining_out_of_memory(probe: Probe) -> Iterator[None]:
    """Turn an out-of-memory error in this block into a RunError that says what to do."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        from voxgauge.models.runtime import is_out_of_memory

        if isinstance(error, RunError) or not is_out_of_memory(error):
            raise
        raise RunError(
            f"Out of memory in {probe.name}. Finished clips are kept: free some "
            "memory, or choose a smaller model or another --device, and run again."
        ) from error
