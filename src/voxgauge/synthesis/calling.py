"""Calls the engine for one text, with limits on time and size, and tries again if it fails."""

import queue
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import NamedTuple

from voxgauge.errors import RunError
from voxgauge.synthesis.engine import (
    EngineBusy,
    EngineFailure,
    EngineUnreachable,
    Inputs,
    Reception,
    SpeechEngine,
)
from voxgauge.synthesis.playback import ReceivedClip, as_clip

# The limits of a call grow with its text, measured in bytes of UTF-8.
BASE_SECONDS, SECONDS_PER_BYTE = 60.0, 0.25
BASE_SIZE, SIZE_PER_BYTE, LARGEST_SIZE = 16 * 2**20, 64 * 2**10, 2**30

RETRIES = 2  # after a temporary failure, such as status 500
BUSY_RETRIES = 8  # while the server says that it is busy, and makes no clip for anyone
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 30.0
LONGEST_RETRY_AFTER = 600.0  # seconds
_CHECK_SECONDS = 0.1
RESUME = "Run the same command again to continue from here."


class RunStopped(Exception):
    """The run is over, so this text is left for the next one."""


class CallResult(NamedTuple):
    clip: ReceivedClip
    retries: int


class RunControl:
    """Holds the state that all the callers of one run share."""

    def __init__(self) -> None:
        self.stopping = threading.Event()  # No further call starts.
        self.interrupted = False  # The calls that have started are given up too.
        self.n_clips = 0  # the number of calls that have succeeded
        self._paused_until = 0.0
        self._lock = threading.Lock()

    def pause_all(self, seconds: float) -> None:
        """Let no caller start a call for so many seconds."""
        with self._lock:
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def wait_for_turn(self, own_pause: float) -> None:
        """Wait for `own_pause` seconds and for any shared pause, or raise RunStopped."""
        until = time.monotonic() + own_pause
        while not self.stopping.is_set():
            remaining = max(until, self._paused_until) - time.monotonic()
            if remaining <= 0:
                return
            self.stopping.wait(remaining)
        raise RunStopped


_Call = tuple[Inputs, Reception, Future[None]]


class Caller:
    """Makes one call at a time.

    The engine runs in a thread of its own. Python cannot end a thread, so one that hangs is left
    behind, and the next call gets a new one.
    """

    def __init__(self, engine: SpeechEngine, control: RunControl, timeout: float | None) -> None:
        self._engine, self._control, self._timeout = engine, control, timeout
        self._calls: queue.SimpleQueue[_Call | None] | None = None

    def call(self, inputs: Inputs) -> CallResult:
        """Return the clip, or raise the engine's last failure. Only the last try is timed."""
        control, pause = self._control, 0.0
        n_failures = n_busy = 0
        n_clips_seen = control.n_clips
        while True:
            control.wait_for_turn(pause)
            try:
                clip = as_clip(self._try_once(inputs))
            except EngineBusy as failure:
                # The count starts again if another caller has got a clip in the meantime.
                n_busy = n_busy + 1 if control.n_clips == n_clips_seen else 1
                n_clips_seen = control.n_clips
                if n_busy > BUSY_RETRIES:
                    raise RunError(f"The server stays busy ({failure}). {RESUME}") from None
                pause = self._pause_after(failure, n_busy)
            except EngineFailure as failure:
                n_failures += 1
                is_unreachable = isinstance(failure, EngineUnreachable)
                if is_unreachable and n_failures > RETRIES:
                    raise RunError(f"The server no longer answers ({failure}). {RESUME}") from None
                if n_failures > RETRIES or not (failure.is_transient or is_unreachable):
                    raise
                pause = self._pause_after(failure, n_failures)
            else:
                control.n_clips += 1
                return CallResult(clip, n_failures)

    def _pause_after(self, failure: EngineFailure, n_times: int) -> float:
        """Return the seconds that this caller waits after its `n_times`-th failure.

        If the server asked for a pause, all callers get that pause instead.
        """
        if failure.retry_after is None:
            return float(min(FIRST_PAUSE_SECONDS * 2 ** (n_times - 1), LONGEST_PAUSE_SECONDS))
        if failure.retry_after > LONGEST_RETRY_AFTER:
            raise RunError(
                f"The server asks for a pause of {failure.retry_after:,.0f} s ({failure}). {RESUME}"
            )
        self._control.pause_all(failure.retry_after)
        return 0.0

    def _try_once(self, inputs: Inputs) -> Reception:
        """Call the engine once, and return what it sent. A call that overruns is cancelled."""
        length = len(str(inputs["text"]).encode())
        seconds = self._timeout or BASE_SECONDS + SECONDS_PER_BYTE * length
        reception = Reception(seconds, min(BASE_SIZE + SIZE_PER_BYTE * length, LARGEST_SIZE))
        if self._calls is None:
            self._calls = queue.SimpleQueue()
            threading.Thread(target=self._run_calls, args=(self._calls,), daemon=True).start()
        done: Future[None] = Future()
        self._calls.put((inputs, reception, done))
        try:
            self._watch(reception, done)
            done.result()
        except TimeoutError:
            limit = f"the limit was {seconds:g} s, which --timeout changes"
            raise EngineFailure("the engine did not finish in time", limit) from None
        finally:
            if not done.done():
                reception.cancel()
                wait([done], _CHECK_SECONDS)  # A command needs a moment to remove its files.
                self.close()
        return reception

    def _watch(self, reception: Reception, done: Future[None]) -> None:
        """Wait until the call is done. Raise if it is interrupted, too slow or too large."""
        deadline = time.monotonic() + reception.max_seconds
        while wait([done], _CHECK_SECONDS).not_done:
            if self._control.interrupted:
                raise RunStopped
            if time.monotonic() > deadline:
                raise TimeoutError
            for file in reception.watched:
                with suppress(OSError):
                    reception.check(file.stat().st_size)

    def _run_calls(self, calls: "queue.SimpleQueue[_Call | None]") -> None:
        """Make each call from the queue, in the engine's thread, until None arrives."""
        while call := calls.get():
            inputs, reception, done = call
            try:
                self._engine.speak(inputs, reception)
            except BaseException as error:  # noqa: BLE001 (the waiting thread raises it)
                done.set_exception(error)
            else:
                done.set_result(None)

    def close(self) -> None:
        """Let the engine's thread end. The next call starts a new one."""
        if self._calls:
            self._calls.put(None)
            self._calls = None
