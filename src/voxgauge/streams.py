"""Keeps a problem with printing from stopping the command or changing its exit code."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO


class _PipeSafeStream:
    """A stream that discards its output after the reader, such as `head`, has closed the pipe."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


@contextmanager
def tolerant_output() -> Iterator[None]:
    """Make standard output and standard error ignore a closed pipe and unprintable characters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A console may lack the text's letters.
    out: Any = _PipeSafeStream(sys.stdout)
    errors: Any = _PipeSafeStream(sys.stderr)
    with redirect_stdout(out), redirect_stderr(errors):
        yield
        out.flush()
