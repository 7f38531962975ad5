"""Loads a published benchmark by its name, or any manifest. Each benchmark has a file here."""

from voxgauge.benchmarks.definition import BenchmarkRequest, Definition, built_in
from voxgauge.benchmarks.loading import load_benchmark
from voxgauge.benchmarks.writing import write_manifest

__all__ = [
    "DEFAULT",
    "BenchmarkRequest",
    "Definition",
    "Request",
    "load_benchmark",
    "write_manifest",
]

Request = BenchmarkRequest  # Plug-ins import it under this name too.

DEFAULT = next(definition for definition in built_in() if definition.is_default)
