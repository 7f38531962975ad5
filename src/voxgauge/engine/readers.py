"""Reading clips ahead of their use, in threads or, if there are many, in a pool of processes."""

import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from voxgauge.engine.runners.pool import WorkerPool
from voxgauge.engine.runners.worker import ChunkFunction, ProcessHandle

_THREADS = min(8, os.cpu_count() or 1)
_CLIPS_PER_PROCESS = 64  # For fewer clips, starting a process takes longer than reading them.
_CLIPS_PER_BATCH = 32
_BYTES_PER_BATCH = 16 * 2**20
_BYTES_AT_ONCE = 256 * 2**20  # This limits the total size of the files being decoded.

_In = TypeVar("_In")
_Out = TypeVar("_Out")


@contextmanager
def read_ahead(
    function: Callable[[_In], _Out], inputs: Sequence[_In], depth: int = 0, threads: int = _THREADS
) -> Iterator[Iterator[_Out]]:
    """Give an iterator over `function(input)` for the inputs, in order.

    Threads start to compute the results at once, and stay `depth` inputs ahead of the reader.
    """
    if len(inputs) <= 1:
        yield map(function, inputs)
        return
    executor = ThreadPoolExecutor(threads)
    unsent = (executor.submit(function, value) for value in inputs)

    def results() -> Iterator[_Out]:
        while sent:
            sent.extend(islice(unsent, 1))
            yield sent.popleft().result()

    try:
        sent = deque(islice(unsent, max(depth, threads)))
        yield results()
    finally:
        executor.shutdown(cancel_futures=True)


class ReaderPool(WorkerPool):
    """A pool with up to one process per core, for work in which threads would wait for the GIL."""

    def __init__(self) -> None:
        memory_advice = "LOKY_MAX_CPU_COUNT=1"
        super().__init__(lambda number: ProcessHandle("cpu", 1), memory_advice)

    def read(
        self, function: Callable[[_In], _Out], inputs: Sequence[_In], sizes: Sequence[int]
    ) -> Iterator[_Out] | None:
        """Return the function's results in any order, or None if processes would not save time.

        `sizes` are those of the clips' files, in bytes.
        """
        largest = max(sizes, default=1)
        n_processes = min(len(sizes) // _CLIPS_PER_PROCESS, _BYTES_AT_ONCE // largest)
        # A daemon process is not allowed to start other processes.
        if n_processes < 2 or multiprocessing.current_process().daemon:
            return None
        from loky import cpu_count

        n_processes = min(n_processes, cpu_count())
        if n_processes < 2:
            return None
        if len(self.members) > n_processes:
            self.close()

        def task(runner: object) -> ChunkFunction:
            return lambda chunk: ((key, list(map(function, batch))) for key, batch in chunk.items())

        # The processes start now, before the import of a model takes the GIL.
        self.set_up(task, n_processes)
        # One clip takes too little time to be worth a message, so an input is a batch of them.
        step = max(1, min(_CLIPS_PER_BATCH, _BYTES_PER_BATCH // largest))
        chunks = [{first: inputs[first : first + step]} for first in range(0, len(inputs), step)]
        batches = self.map(task, iter(chunks), len(chunks), n_processes, "reading clips")
        return (result for _, batch in batches for result in batch)
