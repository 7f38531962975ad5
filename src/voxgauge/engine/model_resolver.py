"""From a model's name to weights on disk."""

from collections.abc import Iterable
from typing import Any

from voxgauge.engine.probes import Model
from voxgauge.models import registry
from voxgauge.models.interfaces import Kind, ModelSpec


class ModelResolver:
    """Remembers the models it has found, so that a training loop fetches and checks each once."""

    def __init__(self, device: str, fast: bool) -> None:
        self._device, self._fast = device, fast
        self._specs: dict[tuple[Kind, str], ModelSpec[Any]] = {}
        self._ready: dict[tuple[Kind, str, frozenset[str]], Model] = {}

    def find(self, kind: Kind, name: str) -> ModelSpec[Any]:
        """Refuses an unknown model or a missing package, without a download."""
        if (kind, name) not in self._specs:
            spec = registry.find(kind, name)
            registry.check_before_download(spec, self._device)
            self._specs[kind, name] = spec
        return self._specs[kind, name]

    def fetch(self, kind: Kind, name: str, languages: Iterable[str] = ()) -> Model:
        key = kind, name, frozenset(languages)
        if key not in self._ready:
            spec = self.find(kind, name)
            registry.check_before_download(spec, self._device, key[2])
            revision = spec.fetch()
            spec.check(key[2])
            precision = spec.precision(self._device, self._fast)
            self._ready[key] = Model(spec, spec.name, revision, precision, self._fast)
        return self._ready[key]
