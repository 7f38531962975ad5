"""`--workers N`: processes on this machine."""

import os
from concurrent.futures import Future
from functools import partial
from typing import Any

from loky import BrokenProcessPool

from voxgauge.engine.children import Children, cpu_count
from voxgauge.engine.runners.pool import PoolRunner, Remote, WorkerLostError
from voxgauge.engine.runners.worker import Worker
from voxgauge.models.devices import checked_device_kind, gpu_count

_worker: Worker  # set in each worker's own process


class ProcessRunner(PoolRunner):
    def __init__(self, device: str | None, workers: int) -> None:
        super().__init__()
        self._device, self._workers = device or "", workers

    def device_kind(self) -> str:
        return checked_device_kind(self._device)

    def _size(self) -> int:
        return self._workers

    def _start(self, number: int) -> Remote:
        device = self._device if ":" in self._device else self.device_kind()
        if device == "cuda" and gpu_count():
            device = f"cuda:{number % gpu_count()}"
        return _Process(device, self._threads())

    def _threads(self) -> int:
        share = cpu_count(only_physical_cores=True) // self._workers
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return max(1, min(share, int(limit)) if limit.isdecimal() else share)


class _Process:
    """An executor of one process, so that its death leaves the other workers running."""

    def __init__(self, device: str, threads: int) -> None:
        self._child = Children(1, threads, partial(_set_up, device))

    def call(self, method: str, *arguments: object) -> Future[Any]:
        return self._child.submit(_call, method, *arguments)

    def result(self, call: Future[Any]) -> Any:
        try:
            return call.result()
        except BrokenProcessPool as error:
            raise WorkerLostError(" ".join(str(error).split())) from error

    def kill(self) -> None:
        self._child.kill()


def _set_up(device: str) -> None:
    global _worker
    _worker = Worker(device)


def _call(method: str, *arguments: object) -> Any:
    return getattr(_worker, method)(*arguments)
