"""A worker of a pool, and the handle through which the pool calls it."""

import os
import platform
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Protocol

from voxgauge import __version__
from voxgauge.engine.runners.local import LocalRunner
from voxgauge.errors import InputError, RunError

Chunk = dict[Any, Any]  # It holds inputs, each under a key of its own.
ChunkFunction = Callable[[Chunk], Iterator[tuple[Any, Any]]]  # It yields (key, result) pairs.
# Called once inside each worker, a task loads what it needs and returns the function for chunks.
Task = Callable[[LocalRunner], ChunkFunction]

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Worker:
    """The object that lives in a worker. Its methods are called one at a time, in order."""

    def __init__(self, device: str) -> None:
        self._runner = LocalRunner(device)
        self._function: ChunkFunction
        self._results: Iterator[tuple[Any, Any]]

    def greet(self, version: str) -> None:
        """Raise RunError unless this machine has the given version of voxgauge."""
        with _naming_the_machine():
            if version != __version__:
                raise RunError(f"It has voxgauge {__version__}. Install {version} on every node.")

    def set_up(self, task: Task) -> None:
        """Load what a task needs. Later chunks are given to the function that it returns."""
        self._results = iter(())  # The last chunk's results would keep its model in memory.
        with _naming_the_machine():
            self._function = task(self._runner)

    def begin(self, chunk: Chunk) -> None:
        """Take a chunk of inputs. The work is done as `next_result` is called."""
        self._results = self._function(chunk)

    def next_result(self) -> tuple[Any, Any]:
        """Return the next (key, result) of the current chunk."""
        return next(self._results)


@contextmanager
def _naming_the_machine() -> Iterator[None]:
    """Add this machine's name to the message of an InputError or RunError from this block."""
    try:
        yield
    except (InputError, RunError) as error:
        raise type(error)(f"A worker on {platform.node()} cannot measure. {error}") from error


class WorkerLostError(Exception):
    """A worker's process has died, or its machine has."""


class WorkerHandle(Protocol):
    """The pool's way to call one worker, wherever that runs."""

    def call(self, method: str, *arguments: object) -> Future[Any]:
        """Call a method of the `Worker`, without waiting for it."""

    def result(self, call: Future[Any]) -> Any:
        """Return what a finished call returned, or raise what it raised or WorkerLostError."""

    def kill(self) -> None:
        """Stop the worker at once."""


class ProcessHandle:
    """A `WorkerHandle` for a worker in a process of its own, which ends when this one does."""

    def __init__(self, device: str, threads: int) -> None:
        # Unlike those of multiprocessing, loky's processes do not run the caller's script again.
        from loky import ProcessPoolExecutor

        self._lifeline = Pipe(duplex=False)
        environment = dict.fromkeys(_THREAD_VARIABLES, str(threads))
        environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e18"  # loky would take a model for a leak.
        self._process = ProcessPoolExecutor(
            1, initializer=_start_process, initargs=(self._lifeline[0], device), env=environment
        )

    def call(self, method: str, *arguments: object) -> Future[Any]:
        call: Future[Any] = Future()
        try:
            call = self._process.submit(_call_in_process, method, *arguments)
        except BrokenExecutor as error:
            call.set_exception(error)
        return call

    def result(self, call: Future[Any]) -> Any:
        try:
            return call.result()
        except BrokenExecutor as error:
            raise WorkerLostError(" ".join(str(error).split())) from error

    def kill(self) -> None:
        self._process.shutdown(kill_workers=True)
        for end in self._lifeline:
            end.close()


_worker: Worker  # It is set in each worker's own process.


def _start_process(lifeline: Connection, device: str) -> None:
    """Create the worker. This runs first in the new process."""
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()
    _worker = Worker(device)


def _call_in_process(method: str, *arguments: object) -> Any:
    return getattr(_worker, method)(*arguments)


def _exit_with_parent(lifeline: Connection) -> None:
    """Wait for the pipe to close, which it does when the parent ends, however it ends."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(1)
