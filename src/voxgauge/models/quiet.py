"""Keeping libraries' advice and logs out of the user's terminal."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

ROOT_LOGGER = ""


@contextmanager
def quiet(*libraries: str) -> Iterator[None]:
    """Hide all Python warnings, and the logs of the named libraries, in this block."""
    with ExitStack() as restore, warnings.catch_warnings(action="ignore"):
        for logger in map(logging.getLogger, libraries):
            # With a handler in place, a stray `logging.info` does not configure the root logger.
            handler = logging.NullHandler()
            restore.callback(logger.removeHandler, handler)
            restore.callback(logger.setLevel, logger.level)
            logger.addHandler(handler)
            logger.setLevel(logging.CRITICAL)
        yield
