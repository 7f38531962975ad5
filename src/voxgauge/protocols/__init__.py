"""Protocols. Each is a TOML file that names the models and the rules that a run is scored by."""

from voxgauge.protocols.loading import builtin_names, load_protocol
from voxgauge.protocols.schema import Protocol

__all__ = ["Protocol", "builtin_names", "load_protocol"]
