"""Retrying a download, and explaining its failure, with any release of huggingface_hub.

Its release 0.36 uses requests, 1.x uses httpx, and 2.x uses httpx2. Each of them resumes a file
after some kinds of interruption and gives up on others. `with_retries` covers those others.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from http.client import IncompleteRead
from importlib import import_module
from pathlib import Path
from ssl import SSLEOFError
from typing import TypeVar

from voxgauge.models.quiet import quiet

ANSWER_SECONDS = 15  # A server may take this long to answer a small request.
ATTEMPTS = 3  # A download fails after this many attempts in a row that bring no new bytes.
PAUSE_SECONDS = 1

_Result = TypeVar("_Result")


def with_retries(download: Callable[[], _Result], folder: Path | None = None) -> _Result:
    """Return the result of `download`, and call it again whenever it is interrupted.

    `folder` is where its bytes arrive. An attempt that adds bytes there does not count as a
    failure.
    """
    most_bytes, failures = _bytes_in(folder), 0
    while True:
        try:
            return download()
        except download_errors() as error:
            failures += 1
            if (n_bytes := _bytes_in(folder)) > most_bytes:
                most_bytes, failures = n_bytes, 0
            if failures == ATTEMPTS or not _is_interruption(error):
                raise
        time.sleep(PAUSE_SECONDS)


def quiet_hub() -> AbstractContextManager[None]:
    """Keep the log of huggingface_hub off the terminal: our own message names the cause."""
    import_module("huggingface_hub.utils.logging")  # It sets the log level when first imported.
    return quiet("huggingface_hub")


def download_errors() -> tuple[type[Exception], ...]:
    """Return the types of error with which a download fails. Call it in the `except` clause."""
    # The errors of requests are OSErrors. An unusable proxy gives a ValueError or an ImportError.
    return OSError, RuntimeError, ValueError, ImportError, *_httpx_errors("HTTPError", "InvalidURL")


def cause_of(error: Exception) -> str:
    """Return why a download failed, as the end of a sentence."""
    from huggingface_hub import errors

    match error:
        case errors.OfflineModeIsEnabled():
            return "HF_HUB_OFFLINE is set"
        case errors.GatedRepoError():
            return "it is gated"
        case errors.RepositoryNotFoundError():
            return "there is no public repository of that name"
        case errors.RevisionNotFoundError():
            return "it has no such revision"
    if status := status_of(error):
        return f"the server answered {status}"
    if _is_interruption(error):
        return "the connection kept stalling or breaking off"
    return str(error).partition("\n")[0].rstrip(".") or type(error).__name__


def status_of(error: BaseException) -> int | None:
    """Return the HTTP status behind an error, or None if no server answered with one."""
    for cause in _causes(error):
        if status := getattr(getattr(cause, "response", None), "status_code", None):
            return int(status)
    return None


def _is_interruption(error: BaseException) -> bool:
    """Return whether another attempt may work. It will not after a refusal, or with no network."""
    if status := status_of(error):
        return status >= 500
    interruptions = (
        *(TimeoutError, ConnectionResetError, ConnectionAbortedError, IncompleteRead, SSLEOFError),
        *_httpx_errors("TimeoutException", "ReadError", "RemoteProtocolError"),
    )
    return any(isinstance(cause, interruptions) for cause in _causes(error))


def _causes(error: BaseException) -> Iterator[BaseException]:
    """Yield the error and those that it wraps."""
    cause: BaseException | None = error
    while cause is not None:
        yield cause
        cause = cause.__cause__ or cause.__context__


def _httpx_errors(*names: str) -> list[type[Exception]]:
    """Return the exception classes with these names, from httpx and from httpx2."""
    # A library that has not been imported cannot have raised anything.
    libraries = [sys.modules[name] for name in ("httpx", "httpx2") if sys.modules.get(name)]
    return [getattr(library, name) for library in libraries for name in names]


def _bytes_in(folder: Path | None) -> int:
    """Return the total size of the files in a folder, or 0 if there is no folder."""
    n_bytes = 0
    for file in folder.glob("*") if folder else ():
        try:
            n_bytes += file.stat().st_size
        except OSError:  # Another download has just renamed it.
            continue
    return n_bytes
