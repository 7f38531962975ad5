"""A pool that spreads work over workers, which may be processes or Ray actors.

A worker gets its inputs in chunks. One call hands a chunk over, and one more call fetches each
result. Results therefore arrive one by one, and a lost worker loses only what it had not finished.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from voxgauge import __version__
from voxgauge.engine.runners.worker import Chunk, Task, WorkerHandle, WorkerLostError
from voxgauge.errors import RunError

ATTEMPTS = 3
START_SECONDS = 600  # A busy or growing cluster may take this long to start its first worker.


@dataclass
class _Member:
    """The pool's record of one worker: its pending calls, and the inputs that it still owes."""

    handle: WorkerHandle
    task: Task | None = None  # It is the task that the worker was last told to set up.
    calls: deque[Future[Any]] = field(default_factory=deque)
    unfinished: Chunk = field(default_factory=dict)
    last_chunk_size: int = 0
    has_answered: bool = False

    def send(self, method: str, *arguments: object) -> None:
        """Call a method of the worker, without waiting for the result."""
        self.calls.append(self.handle.call(method, *arguments))

    def hand_over(self, chunk: Chunk) -> None:
        """Send the worker a chunk, and ask for one result for each of its inputs."""
        self.unfinished |= chunk
        self.last_chunk_size = len(chunk)
        self.send("begin", chunk)
        for _ in chunk:
            self.send("next_result")


class WorkerPool:
    """Workers that start when they are first needed, and stay until `close`."""

    def __init__(self, start_worker: Callable[[int], WorkerHandle], memory_advice: str) -> None:
        """`start_worker` takes a worker's number, and starts that worker.

        `memory_advice` ends the sentence "If memory ran out, run again with".
        """
        self._start_worker, self._memory_advice = start_worker, memory_advice
        self.members: dict[int, _Member] = {}

    def set_up(self, task: Task, size: int) -> None:
        """Have at least `size` workers, and tell each to set the task up. This does not wait."""
        for number in set(range(size)) - self.members.keys():
            self.members[number] = _Member(self._start_worker(number))
            self.members[number].send("greet", __version__)
        for member in self.members.values():
            if member.task != task:
                member.send("set_up", task)
            member.task = task

    def map(
        self, task: Task, chunks: Iterator[Chunk], count: int, size: int, name: str
    ) -> Iterator[tuple[Any, Any]]:
        """Yield (key, result) once for each of the `count` inputs in the chunks, in any order.

        The task runs on `size` workers. A lost worker is replaced, and its inputs are sent out
        again. `name` says in an error message what the work was.
        """
        # A lost worker counts against each input that it held, or against itself if it was idle.
        losses: Counter[object] = Counter()
        try:
            while count:
                self.set_up(task, size)
                self._hand_out(chunks, count)
                number, member = self._wait()
                try:
                    answer = member.handle.result(member.calls.popleft())
                except WorkerLostError as error:
                    self.members.pop(number).handle.kill()
                    if member.unfinished:
                        chunks = chain([member.unfinished], chunks)
                    losses.update(member.unfinished.keys() or [f"worker {number}"])
                    if max(losses.values()) >= ATTEMPTS:
                        raise RunError(
                            f"A worker died or was lost {ATTEMPTS} times at the same point of "
                            f"{name}. Finished clips are kept. If memory ran out, run again with "
                            f"{self._memory_advice}.\nThe last loss: {error}"
                        ) from error
                    continue
                member.has_answered = True
                if answer:
                    del member.unfinished[answer[0]]
                    count -= 1
                    yield answer
        finally:
            if count:
                self.close()  # Otherwise the workers would go on with work that nobody waits for.

    def close(self) -> None:
        while self.members:
            self.members.popitem()[1].handle.kill()

    def _hand_out(self, chunks: Iterator[Chunk], n_unanswered: int) -> None:
        """Give a chunk to each idle worker, and to each that has only one chunk left."""
        members = self.members.values()
        # A new worker has its greeting among its calls. So it gets no inputs until it has really
        # started, which on a full cluster may never happen.
        for member in members:
            if not member.calls and (chunk := next(chunks, None)):
                member.hand_over(chunk)
        # A busy worker gets its next chunk early, but only if a chunk remains for every other one.
        for member in members:
            if 0 < len(member.unfinished) <= member.last_chunk_size:
                n_waiting = n_unanswered - sum(len(other.unfinished) for other in members)
                if n_waiting > (len(members) - 1) * member.last_chunk_size:
                    member.hand_over(next(chunks))

    def _wait(self) -> tuple[int, _Member]:
        """Return a worker whose oldest call has ended, with its number."""
        oldest = {one.calls[0]: (number, one) for number, one in self.members.items() if one.calls}
        has_started = any(member.has_answered for member in self.members.values())
        if done := wait(oldest, None if has_started else START_SECONDS, FIRST_COMPLETED).done:
            return oldest[done.pop()]
        raise RunError(
            f"No worker could start in {START_SECONDS} s. Finished clips are kept: "
            "run again when there are free CPUs or GPUs."
        )
