"""Score text-to-speech: intelligibility, speaker similarity, naturalness and dead air."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from voxgauge.api import compare, score, score_systems
    from voxgauge.errors import InputError, RunError, VoxgaugeError
    from voxgauge.records.scores import ItemScore
    from voxgauge.rescoring import rescore
    from voxgauge.run import Run, load_run
    from voxgauge.scorer import Scorer
    from voxgauge.synthesis import synth
    from voxgauge.text import wer

__all__ = [
    "InputError",
    "ItemScore",
    "Run",
    "RunError",
    "Scorer",
    "VoxgaugeError",
    "compare",
    "load_run",
    "rescore",
    "score",
    "score_systems",
    "synth",
    "wer",
]

_NAMES_BY_MODULE = {
    "api": ("compare", "score", "score_systems"),
    "rescoring": ("rescore",),
    "errors": ("InputError", "RunError", "VoxgaugeError"),
    "records.scores": ("ItemScore",),
    "run": ("Run", "load_run"),
    "scorer": ("Scorer",),
    "synthesis": ("synth",),
    "text": ("wer",),
}


def __getattr__(name: str) -> Any:
    """Import each public name when it is first used, so that `voxgauge --help` stays quick."""
    for module, public_names in _NAMES_BY_MODULE.items():
        if name in public_names:
            globals()[name] = getattr(import_module(f"voxgauge.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'voxgauge' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
