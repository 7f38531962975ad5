"""What runs inside a worker, on this machine or another."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from voxgauge import __version__
from voxgauge.engine.probes import Job, Model, Probe, Results
from voxgauge.engine.runners.local import LocalRunner
from voxgauge.engine.runners.parcel import Parcel
from voxgauge.errors import InputError, RunError
from voxgauge.models.registry import check_before_download


class Worker:
    """Its methods are called one at a time, in the order in which they were sent."""

    def __init__(self, device: str) -> None:
        self._runner = LocalRunner(device)
        self._probe: Probe
        self._results: Results

    def greet(self, version: str) -> None:
        with _naming_the_machine():
            if version != __version__:
                raise RunError(f"It has voxgauge {__version__}. Install {version} on every node.")

    def load(self, probe: Probe, parcel: Parcel | None) -> None:
        with _naming_the_machine():
            if probe.model:
                check_before_download(probe.model.spec, self._runner.device_kind())
            self._probe = replace(probe, model=probe.model and _here(probe.model, parcel))
            self._runner.load(self._probe)

    def begin(self, jobs: list[Job]) -> None:
        self._results = self._runner.run(self._probe, jobs, len(jobs))

    def next_result(self) -> tuple[bytes, bytes] | None:
        return next(self._results, None)


def _here(model: Model, parcel: Parcel | None) -> Model:
    """The model with this machine's copy of its weights."""
    spec = parcel.unpack(model.spec, model.revision) if parcel else model.spec
    if (revision := spec.fetch()) != model.revision:
        raise RunError(
            f"It has revision {revision} of {model.name}, and the run has {model.revision}. "
            "Give every node the same weights: name a Hub model as NAME@COMMIT, or give the "
            "model as a local path."
        )
    return replace(model, spec=spec)


@contextmanager
def _naming_the_machine() -> Iterator[None]:
    try:
        yield
    except (InputError, RunError) as error:
        raise type(error)(f"A worker on {platform.node()} cannot measure. {error}") from error
