"""Makes the planned clips with several workers, and decides which failures count.

One failure does not show whether the text or the setup is at fault. A failure is therefore held
back until the engine has spoken some other text, and only then counts against the engine.
"""

import queue
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from voxgauge.errors import InputError, RunError
from voxgauge.manifests.synth_log import Timing
from voxgauge.synthesis.calling import RESUME, Caller, CallResult, RunControl, RunStopped
from voxgauge.synthesis.engine import EngineFailure, SpeechEngine
from voxgauge.synthesis.folder import PlannedClip
from voxgauge.synthesis.planning import SynthesisPlan

# If so many texts fail in the same way before any succeeds, the setup is wrong and the run stops.
_FAILURES_AT_THE_START = 3
# After so many later failures in a row, the engine is tested on a text that it has spoken before.
_FAILURES_IN_A_ROW = 5
# Requests that all start at once would wait for one another here, and that wait would be timed.
_SECONDS_BETWEEN_STARTS = 0.002

_Failed = tuple[PlannedClip, EngineFailure]


class SpeakingRun:
    """Makes the clips of one plan. Afterwards, `n_made` and `failures` hold the outcome."""

    def __init__(
        self,
        engine: SpeechEngine,
        plan: SynthesisPlan,
        *,
        concurrency: int,
        warmup: int,
        timeout: float | None,
    ) -> None:
        self._pending = deque(plan.to_make)
        self._concurrency, self._warmup = concurrency, warmup
        self._control = RunControl()
        n_callers = min(concurrency, len(plan.to_make))
        self._callers = [Caller(engine, self._control, timeout) for _ in range(n_callers)]
        self._held: list[_Failed] = []
        # The shortest text that the engine has spoken with these settings, in any run.
        self._known_good = min(plan.kept, key=_length, default=None)
        self._lock = threading.Lock()
        self._events: queue.SimpleQueue[PlannedClip | BaseException | None] = queue.SimpleQueue()
        self.failures: dict[str, str] = {}  # the cause, by the clip's label
        self.n_made = 0

    def run(self) -> Generator[PlannedClip, None, None]:
        """Make the clips, and yield each when its call is over."""
        workers: list[threading.Thread] = []
        try:
            yield from self._warm_up()
            for caller in self._callers:
                workers.append(threading.Thread(target=self._work, args=(caller,), daemon=True))
                workers[-1].start()
                time.sleep(_SECONDS_BETWEEN_STARTS)
            yield from self._finished_clips(len(workers))
            if not self._control.n_clips and self._n_new_failures():
                self._check_the_engine(self._callers[0])
            self._count_held_failures()
        finally:
            self._control.interrupted = True
            self._control.stopping.set()
            for worker in workers:
                worker.join()
            for caller in self._callers:
                caller.close()

    def _warm_up(self) -> Iterator[PlannedClip]:
        """Call the engine alone and untimed until it has spoken, and discard that audio.

        Yield each clip on which it fails before that.
        """
        caller = self._callers[0]
        for clip in _in_order_for_warm_up(list(self._pending)) if self._warmup else ():
            try:
                for _ in range(self._warmup):
                    caller.call(clip.inputs)
            except EngineFailure as failure:
                self._hold_failure(clip, failure, caller)
                self._pending.remove(clip)
                yield clip
            else:
                self._note_success(clip)
                return

    def _finished_clips(self, n_workers: int) -> Iterator[PlannedClip]:
        """Yield each clip that a worker finishes. When all workers end, raise their first error.

        After an error, the calls that have started may still finish, because a service may bill
        them.
        """
        first_error = None
        while n_workers:
            try:
                event = self._events.get(timeout=1)  # Windows ignores Ctrl-C in an endless wait.
            except queue.Empty:
                continue
            if event is None:
                n_workers -= 1
            elif isinstance(event, BaseException):
                first_error = first_error or event
            else:
                yield event
        if first_error:
            raise first_error

    def _work(self, caller: Caller) -> None:
        """Make clips until none is left. Report each clip, any error, and None at the end."""
        try:
            with closing(caller):
                while clip := self._next_clip():
                    try:
                        result = caller.call(clip.inputs)
                    except EngineFailure as failure:
                        self._hold_failure(clip, failure, caller)
                    else:
                        self._save(clip, result)
                    self._events.put(clip)
        except RunStopped:
            pass
        except BaseException as error:  # noqa: BLE001 (the main thread raises it)
            self._control.stopping.set()
            self._events.put(error)
        finally:
            self._events.put(None)

    def _next_clip(self) -> PlannedClip | None:
        with self._lock:
            return self._pending.popleft() if self._pending else None

    def _save(self, clip: PlannedClip, result: CallResult) -> None:
        timing = Timing(result.clip.waits, result.clip.elapsed, self._concurrency)
        clip.folder.write_clip(clip.entry, result.clip.wav, timing, result.retries)
        with self._lock:
            self.n_made += 1
        self._note_success(clip)

    def _note_success(self, clip: PlannedClip) -> None:
        """Record that the engine works, so the failures that were held back now count."""
        with self._lock:
            self._known_good = min(self._known_good or clip, clip, key=_length)
        self._count_held_failures()

    def _hold_failure(self, clip: PlannedClip, failure: EngineFailure, caller: Caller) -> None:
        """Hold a failure back. After several in a row, see whether the engine works at all."""
        with self._lock:
            self._held.append((clip, failure))
            if self._known_good is None:
                different = {(held.inputs["text"], cause.kind) for held, cause in self._held}
                n_alike = sum(kind == failure.kind for _, kind in different)
                is_in_doubt = n_alike >= _FAILURES_AT_THE_START
            else:
                is_due = self._n_new_failures() % _FAILURES_IN_A_ROW == 0
                is_in_doubt = is_due and not clip.has_failed_before
        if is_in_doubt:
            self._check_the_engine(caller)

    def _n_new_failures(self) -> int:
        """Return how many held failures could point to a broken setup.

        A text on which a working engine has failed before says nothing about the setup.
        """
        return sum(not (self._known_good and clip.has_failed_before) for clip, _ in self._held)

    def _check_the_engine(self, caller: Caller) -> None:
        """Stop the run, unless the engine can still speak a text that it has spoken before."""
        with self._lock:
            known_good = self._known_good
            if known_good is None:
                clip, failure = self._held[-1]
                raise InputError(
                    f"The engine failed on every text that it was given. For {clip.label!r}, "
                    f"{failure}. Check the engine and its options, such as the model and the voice."
                )
        try:
            caller.call(known_good.inputs)
        except EngineFailure as again:
            raise RunError(
                f"The engine has stopped working: it now fails on {known_good.label!r}, which it "
                f"spoke before ({again}). {RESUME}"
            ) from None
        self._count_held_failures()

    def _count_held_failures(self) -> None:
        """Log the failures that were held back, as failures of the engine."""
        with self._lock:
            held, self._held = self._held, []
        for clip, failure in held:
            clip.folder.write_failure(clip.entry, str(failure))
            self.failures[clip.label] = str(failure)


def _length(clip: PlannedClip) -> int:
    return len(str(clip.inputs["text"]))


def _in_order_for_warm_up(clips: Sequence[PlannedClip]) -> Iterator[PlannedClip]:
    """Yield the shortest text first, as it is the cheapest, and then texts of usual length.

    Texts that have failed before come last.
    """
    for has_failed in (False, True):
        group = [clip for clip in clips if clip.has_failed_before == has_failed]
        by_length = sorted(group, key=_length)
        yield from by_length[:1]
        middle = len(by_length) // 2
        others = sorted(range(1, len(by_length)), key=lambda index: abs(index - middle))
        yield from (by_length[index] for index in others)
