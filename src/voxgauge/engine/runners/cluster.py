"""The runner behind `--ray ADDRESS`. Each of its workers is a Ray actor."""

import math
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from voxgauge.engine.probes import Probe
from voxgauge.engine.runners.processes import PoolRunner
from voxgauge.engine.runners.ray_session import LOCAL, is_connected, ray_session
from voxgauge.engine.runners.transfer import WeightsTransfer, pack
from voxgauge.engine.runners.worker import Worker, WorkerHandle, WorkerLostError
from voxgauge.errors import InputError, VoxgaugeError
from voxgauge.models.devices import expected_device

_CPUS_PER_WORKER = 4


@dataclass(frozen=True)
class Shares:
    """The number of workers, and the CPUs and GPUs that each of them reserves."""

    workers: int
    cpus: int
    gpus: float = 0


def share_gpus(gpus: int, workers: int | None) -> Shares:
    """Divide the GPUs among the workers. By default there is one worker for each GPU."""
    workers = workers or gpus
    workers_per_gpu = math.ceil(workers / gpus) if gpus else 1
    # Ray counts in ten-thousandths, and shares that were rounded up would not fit.
    return Shares(workers, 1, 10_000 // workers_per_gpu / 10_000)


def share_cpus(nodes: list[int], workers: int | None) -> Shares:
    """Divide the CPUs among the workers. `nodes` has the number of CPUs of each node.

    A worker cannot span nodes. By default each worker gets 4 CPUs, or all that the smallest node
    has.
    """

    def fitting(cpus: int) -> int:
        """Return how many workers of this size fit on the nodes."""
        return sum(node // cpus for node in nodes)

    if workers is None:
        cpus = min(_CPUS_PER_WORKER, *nodes)
        return Shares(fitting(cpus), cpus)
    sizes = range(1, max(nodes, default=0) + 1)
    return Shares(workers, max((cpus for cpus in sizes if fitting(cpus) >= workers), default=1))


class RayRunner(PoolRunner):
    """Runs probes in Ray actors. It connects to Ray when it first needs to."""

    def __init__(self, address: str, device: str | None, workers: int | None = None) -> None:
        super().__init__()
        if not find_spec("ray"):
            raise InputError(
                '--ray needs the ray extra. In a clone of voxgauge, run `pip install ".[ray]"`.'
            )
        if device and ":" in device:
            raise InputError(f"Ray chooses each worker's GPU. Use --device cuda, not {device}.")
        self._address, self._workers = address, workers
        self._starts_own_ray = address == LOCAL and not is_connected()
        is_named = (device or "auto").strip().lower() != "auto"
        self._kind = expected_device(device) if is_named or self._starts_own_ray else None
        self._session = ExitStack()
        self._shares: Shares

    def device_kind(self) -> str:
        """Return the device that was named or, by default, "cuda" if the cluster has a GPU."""
        if self._kind is None:
            self._kind = "cuda" if self._on_each_node("GPU") else "cpu"
        return self._kind

    def close(self) -> None:
        with self._session:
            super().close()

    def _ray(self) -> Any:
        """Return the `ray` module, after connecting to the cluster if that is still needed."""
        import ray

        if not is_connected():
            self._session.enter_context(ray_session(self._address))
        return ray

    def _on_each_node(self, resource: str) -> list[int]:
        """Return the amount of a resource, "CPU" or "GPU", on each live node that has some."""
        nodes = (node["Resources"] for node in self._ray().nodes() if node["Alive"])
        return [count for node in nodes if (count := int(node.get(resource, 0)))]

    def _size(self) -> int:
        """Return the number of workers. Until one has started, work it out from the cluster."""
        if not self._pool.members:
            resource = "GPU" if self.device_kind() == "cuda" else "CPU"
            nodes = self._on_each_node(resource)
            if not nodes and (self._starts_own_ray or not self._workers):
                raise InputError(
                    f"The Ray cluster has no {resource}. Choose another --device or, if the "
                    "cluster adds nodes on demand, ask for some with --workers."
                )
            self._shares = (
                share_gpus(sum(nodes), self._workers)
                if resource == "GPU"
                else share_cpus(nodes, self._workers)
            )
        return self._shares.workers

    def _start(self, number: int) -> WorkerHandle:
        return _ActorHandle(self._ray(), self.device_kind(), self._shares)

    def _transfer(self, probe: Probe) -> WeightsTransfer | None:
        if probe.model is None or self._starts_own_ray:
            return None
        return pack(probe.model.spec, self._ray().put, _get)


class _ActorHandle:
    """A `WorkerHandle` for a worker in a Ray actor.

    Ray is told not to restart the actor. It would wait for room on a lost node while others are
    idle.
    """

    def __init__(self, ray: Any, device: str, shares: Shares) -> None:
        self._ray = ray
        actor = ray.remote(num_cpus=shares.cpus, num_gpus=shares.gpus, max_restarts=0)(Worker)
        self._handle = actor.remote(device)

    def call(self, method: str, *arguments: object) -> Future[Any]:
        call: Future[Any] = getattr(self._handle, method).remote(*arguments).future()
        return call

    def result(self, call: Future[Any]) -> Any:
        try:
            return call.result()
        except self._ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, VoxgaugeError):
                raise error.cause from None
            raise
        except self._ray.exceptions.RayError as error:
            raise WorkerLostError(str(error)) from error

    def kill(self) -> None:
        self._ray.kill(self._handle)


def _get(reference: object) -> bytes:
    """Return the bytes behind a reference into Ray's object store."""
    import ray

    return bytes(ray.get(reference))
