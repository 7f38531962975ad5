"""Connecting to a Ray cluster, or starting one that contacts nothing outside this machine."""

import logging
import os
import pkgutil
import random
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from types import ModuleType
from urllib.parse import urlsplit

from voxgauge.errors import InputError, RunError

LOCAL = "local"
LOOPBACK = "127.0.0.1"
QUIET_NODE = {
    "include_dashboard": False,
    "resources": {"TPU": 0},  # If Ray finds a TPU, it asks Google's metadata server about it.
}
_ANSWER_SECONDS = 10


def is_connected() -> bool:
    """Return whether this process has called `ray.init`, without importing Ray."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@contextmanager
def ray_session(address: str) -> Iterator[None]:
    """Connect to Ray for the length of this block. With "local", start a Ray for it.

    The caller's SIGTERM handler and random state are the same afterwards.
    """
    import ray

    on_loopback = address == LOCAL or _reachable_host(address) in (LOOPBACK, "localhost")
    options = {"_node_ip_address": LOOPBACK, **QUIET_NODE} if address == LOCAL else {}
    failures = (OSError, RuntimeError, ValueError, ImportError, ray.exceptions.RayError)
    with ExitStack() as session:
        if threading.current_thread() is threading.main_thread():
            session.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        session.callback(_shut_down, ray)
        try:
            with (
                _random_state_kept(),
                loopback_only() if on_loopback else nullcontext(),
                # Under `uv run`, Ray would upload the working folder, clips and all.
                _patched("ray._private.ray_constants", "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
            ):
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except failures as error:
            raise RunError(f"Cannot use Ray at {address}: {error.__cause__ or error}") from error
        yield


@contextmanager
def loopback_only() -> Iterator[None]:
    """Make the Ray nodes that start in this block listen on loopback and contact nothing else.

    It patches private names of Ray. If one is missing, it fails before Ray has opened a socket.
    """
    # Despite its name, this switch works on Linux too. Without it, Ray swaps 127.0.0.1 for the
    # address that routes to a public DNS server, and listens on every interface.
    # Ray reads the variable when it is imported, so the resulting constant is patched too.
    environment = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        _patched("ray._private.ray_constants", "ENABLE_RAY_CLUSTER", False),
        _in_environment(environment),
        # With the dashboard and usage statistics both off, Ray still starts this server, which
        # then probes the metadata addresses of three clouds. No option stops it.
        _patched("ray._private.node.Node", "start_api_server", lambda *_, **__: None),
    ):
        yield


@contextmanager
def _patched(owner_name: str, name: str, value: object) -> Iterator[None]:
    """Set an attribute of a module or class of Ray to `value`, for the length of this block."""
    try:
        owner = pkgutil.resolve_name(owner_name)
        original = getattr(owner, name)
    except (ImportError, AttributeError):
        raise RunError(
            f"This Ray has no {owner_name}.{name}, without which it cannot be kept from "
            "contacting other machines. Install an earlier Ray, or use --workers."
        ) from None
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextmanager
def _in_environment(variables: dict[str, str]) -> Iterator[None]:
    """Set environment variables for this block. Afterwards, also undo any that Ray has set."""
    earlier = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - earlier:
            del os.environ[name]
        os.environ.update(earlier)


@contextmanager
def _random_state_kept() -> Iterator[None]:
    """Restore Python's global random state, which Ray uses when it starts and when it stops."""
    state = random.getstate()
    try:
        yield
    finally:
        random.setstate(state)


def _reachable_host(address: str) -> str | None:
    """Return the host in an address, after checking that it answers. For "auto", return None.

    Without this check, Ray would keep trying for minutes where nothing listens.
    """
    if address == "auto":
        return None
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise InputError(f"--ray takes local, auto, HOST:PORT or ray://HOST:PORT, not {address!r}.")
    try:
        socket.create_connection((host, port), _ANSWER_SECONDS).close()
    except OSError as error:
        raise RunError(
            f"Cannot reach Ray at {address}: {error.strerror or error}. "
            "Check the address, and that the cluster is running."
        ) from error
    return host


def _shut_down(ray: ModuleType) -> None:
    """Stop Ray, and leave the program's random state as it was."""
    with _random_state_kept():
        ray.shutdown()
