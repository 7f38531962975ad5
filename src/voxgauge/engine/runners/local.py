"""What a runner does, and the one that stays in this process."""

import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from voxgauge.engine.probes import Job, Probe, Results
from voxgauge.errors import RunError
from voxgauge.models.devices import checked_device_kind, choose_device


class Runner(Protocol):
    def device_kind(self) -> str:
        """Where models will run, such as "cpu" or "cuda", known without loading one."""

    def load(self, probe: Probe) -> None:
        """Get ready for a probe whose jobs are still being read."""

    def run(self, probe: Probe, jobs: Iterable[Job], n_jobs: int) -> Results:
        """Yield each job's result once, in any order, reading `jobs` only a little ahead."""

    def close(self) -> None: ...


class LocalRunner:
    """Runs models in this process: one in memory at a time, unless told to keep them."""

    def __init__(self, device: str | None, *, keep_models: bool = False) -> None:
        self._device = device
        self._keep_models = keep_models
        self._models: dict[object, Any] = {}

    def device_kind(self) -> str:
        return checked_device_kind(self._device)

    def load(self, probe: Probe) -> None:
        if probe.loads not in self._models:
            if not self._keep_models:
                self.close()
            with _memory_for(probe):
                self._models[probe.loads] = probe.load(choose_device(self._device))

    def run(self, probe: Probe, jobs: Iterable[Job], n_jobs: int) -> Results:
        self.load(probe)
        with _memory_for(probe):
            for key, answer in probe.examine_all(self._models[probe.loads], jobs):
                yield key, probe.encode(answer)

    def close(self) -> None:
        if self._models:
            self._models.clear()
            gc.collect()
            if torch := sys.modules.get("torch"):
                torch.cuda.empty_cache()


@contextmanager
def _memory_for(probe: Probe) -> Iterator[None]:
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
