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
    """A `Task` that loads a probe in a worker, and returns the function that runs its jobs."""

    probe: Probe
    transfer: WeightsTransfer | None = field(compare=False)

    def __call__(self, runner: LocalRunner) -> ChunkFunction:
        probe = self.probe
        if probe.model:
            probe = replace(probe, model=self._on_this_machine(probe.model, runner.device_kind()))
        runner.load(probe)
        return lambda jobs: runner.run(probe, list(jobs.values()), len(jobs))

    def _on_this_machine(self, model: Model, device_kind: str) -> Model:
        """Return the model with this machine's copy of its weights, in the run's revision."""
        check_before_download(model.spec, device_kind)
        spec = self.transfer.unpack(model.spec, model.revision) if self.transfer else model.spec
        if (revision := spec.fetch()) != model.revision:
            raise RunError(
                f"A worker has revision {revision} of {model.name}, "
                f"and the run has {model.revision}. "
                "Give every node the same weights: name a Hub model as NAME@COMMIT, or give the "
                "model as a local path."
            )
        return replace(model, spec=spec)


class PoolRunner(ABC):
    """The base class of runners that use a `WorkerPool`. Workers start when first needed."""

    def __init__(self) -> None:
        self._pool = WorkerPool(self._start, "fewer --workers")

    @abstractmethod
    def device_kind(self) -> str: ...

    @abstractmethod
    def _size(self) -> int:
        """Return the number of workers to use."""

    @abstractmethod
    def _start(self, number: int) -> WorkerHandle:
        """Start the worker that has this number."""

    def _transfer(self, probe: Probe) -> WeightsTransfer | None:
        """Return the probe's local weights, packed for other machines, if the workers need that."""
        return None

    def load(self, probe: Probe) -> None:
        self._pool.set_up(_ProbeTask(probe, self._transfer(probe)), self._size())

    def run(self, probe: Probe, jobs: Iterable[Job], n_jobs: int) -> Results:
        """Send the jobs to the workers in chunks, and return their results in any order."""
        n_workers = max(min(self._size(), n_jobs), 1)
        # Every worker gets the same number of chunks, and none is larger than the probe wants.
        largest_chunk = probe.clips_per_chunk.get(self.device_kind(), _CLIPS_PER_CHUNK)
        jobs_per_worker = max(math.ceil(n_jobs / n_workers), 1)
        chunks_per_worker = math.ceil(jobs_per_worker / largest_chunk)
        chunks = _in_chunks(jobs, math.ceil(jobs_per_worker / chunks_per_worker))
        task = _ProbeTask(probe, self._transfer(probe))
        return self._pool.map(task, chunks, n_jobs, n_workers, probe.name)

    def close(self) -> None:
        self._pool.close()


def _in_chunks(jobs: Iterable[Job], chunk_size: int) -> Iterator[Chunk]:
    """Yield the jobs in chunks of `chunk_size`. A chunk with very much audio ends early."""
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
    """Runs probes in processes on this machine, which share its GPUs or its CPU cores."""

    def __init__(self, device: str | None, workers: int) -> None:
        super().__init__()
        self._device, self._workers = device or "", workers

    def device_kind(self) -> str:
        """Return the chosen or the best type of device. Refuse a GPU that this machine lacks."""
        return checked_device_kind(self._device)

    def _size(self) -> int:
        return self._workers

    def _start(self, number: int) -> WorkerHandle:
        """Start a process, with the next GPU in turn and an equal share of the CPU cores."""
        device = self._device if ":" in self._device else self.device_kind()
        if device == "cuda" and gpu_count():
            device = f"cuda:{number % gpu_count()}"
        threads = cpu_count(only_physical_cores=True) // self._workers
        limit = os.environ.get("OMP_NUM_THREADS", "")
        if limit.isdecimal():
            threads = min(threads, int(limit))
        return ProcessHandle(device, max(threads, 1))
