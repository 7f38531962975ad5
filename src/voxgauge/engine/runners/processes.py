"""Running probes in a pool of workers. With `--workers N` they are processes on this machine."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from loky import cpu_count

from voxgauge.engine.probes import Job, Model, Probe, Results
from voxgauge.engine.runners.local import LocalRunner
from voxgauge.engine.runners.pool import WorkerPool
from voxgauge.engine.runners.transfer import WeightsTransfer
from voxgauge.engine.runners.worker import Chunk, ChunkFunction, ProcessHandle, WorkerHandle
from voxgauge.errors import RunError
from voxgauge.models.devices import checked_device_kind, gpu_count
from voxgauge.models.registry import check_before_download

_CLIPS_PER_CHUNK = 16
_BYTES_PER_CHUNK = 128 * 2**20


@dataclass(frozen=True)
class _ProbeTask:
    probe: Probe
    transfer: WeightsTransfer | None = field(compare=False)

    def __call__(self, runner: LocalRunner) -> ChunkFunction:
        probe = self.probe
        if probe.model:
            probe = replace(probe, model=self._on_this_machine(probe.model, runner.device_kind()))
        runner.load(probe)
        return lambda jobs: runner.run(probe, list(jobs.values()), len(jobs))

    def _on_this_machine(self, model: Model, device_kind: str) -> Model:
        """Return the model with this machine's copy of its weights."""
        check_before_download(model.spec, device_kind)
        spec = self.transfer.unpack(model.spec, model.revision) if self.transfer else model.spec
        if (revision := spec.fetch()) != model.revision:
            raise RunError(
                f"It has revision {revision} of {model.name}, and the run has {model.revision}. "
                "Give every node the same weights: name a Hub model as NAME@COMMIT, or give the "
                "model as a local path."
            )
        return replace(model, spec=spec)


class PoolRunner(ABC):
    """A runner whose workers start when there is first something to measure."""

    def __init__(self) -> None:
        self._pool = WorkerPool(self._start, "fewer --workers")

    @abstractmethod
    def device_kind(self) -> str: ...

    @abstractmethod
    def _size(self) -> int: ...

    @abstractmethod
    def _start(self, number: int) -> WorkerHandle: ...

    def _transfer(self, probe: Probe) -> WeightsTransfer | None:
        return None

    def load(self, probe: Probe) -> None:
        self._pool.set_up(_ProbeTask(probe, self._transfer(probe)), self._size())

    def run(self, probe: Probe, jobs: Iterable[Job], n_jobs: int) -> Results:
        size = max(min(self._size(), n_jobs), 1)
        # Chunks are as large as the probe likes, and every worker gets the same number of them.
        largest = probe.clips_per_chunk.get(self.device_kind(), _CLIPS_PER_CHUNK)
        share = max(math.ceil(n_jobs / size), 1)
        chunks = _in_chunks(jobs, math.ceil(share / math.ceil(share / largest)))
        task = _ProbeTask(probe, self._transfer(probe))
        return self._pool.map(task, chunks, n_jobs, size, probe.name)

    def close(self) -> None:
        self._pool.close()


def _in_chunks(jobs: Iterable[Job], chunk_size: int) -> Iterator[Chunk]:
    chunk: Chunk = {}
    n_bytes = 0
    for job in jobs:
        chunk[job.key] = job
        n_bytes += job.samples.nbytes + (0 if job.other is None else job.other.nbytes)
        if len(chunk) == chunk_size or n_bytes >= _BYTES_PER_CHUNK:
            yield chunk
            chunk, n_bytes = {}, 0
    if chunk:
        yield chunk


class ProcessRunner(PoolRunner):
    def __init__(self, device: str | None, workers: int) -> None:
        super().__init__()
        self._device, self._workers = device or "", workers

    def device_kind(self) -> str:
        return checked_device_kind(self._device)

    def _size(self) -> int:
        return self._workers

    def _start(self, number: int) -> WorkerHandle:
        device = self._device if ":" in self._device else self.device_kind()
        if device == "cuda" and gpu_count():
            device = f"cuda:{number % gpu_count()}"
        threads = cpu_count(only_physical_cores=True) // self._workers
        limit = os.environ.get("OMP_NUM_THREADS", "")
        if limit.isdecimal():
            threads = min(threads, int(limit))
        return ProcessHandle(device, max(threads, 1))
