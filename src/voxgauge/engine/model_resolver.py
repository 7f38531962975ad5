"""Turning a model's name into checked weights on disk."""

from collections.abc import Iterable
from typing import Any

from voxgauge.engine.probes import Model
from voxgauge.models import registry
from voxgauge.models.interfaces import Kind, ModelSpec


class ModelResolver:
    """Finds and fetches models by name, each only once, however often a training loop asks."""

    def __init__(self, device: str, fast: bool) -> None:
        self._device, self._fast = device, fast
        self._specs: dict[tuple[Kind, str], ModelSpec[Any]] = {}
        self._ready: dict[tuple[Kind, str, frozenset[str]], Model] = {}

    def find(self, kind: Kind, name: str) -> ModelSpec[Any]:
        """Return the model's spec, without a download.

        Raise InputError if the name is unknown, or if a package that the model needs is missing.
        """
        if (kind, name) not in self._specs:
            spec = registry.find(kind, name)
            registry.check_before_download(spec, self._device)
            self._specs[kind, name] = spec
        return self._specs[kind, name]

    def fetch(self, kind: Kind, name: str, languages: Iterable[str] = ()) -> Model:
        """Download the model if needed, check that it knows the languages, and return it."""
        wanted = frozenset(languages)
        key = kind, name, wanted
        if key not in self._ready:
            spec = self.find(kind, name)
            registry.check_before_download(spec, self._device, wanted)
            revision = spec.fetch()
            spec.check(wanted)
            precision = spec.precision(self._device, self._fast)
            self._ready[key] = Model(spec, spec.name, revision, precision, self._fast)
        return self._ready[key]
