"""Checks that writing a comparison will replace none of its inputs."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from voxgauge.benchmarks.inputs import files_of_runs
from voxgauge.files.guard import check_targets
from voxgauge.records.results import Record
from voxgauge.report.comparison import COMPARISON_JSON
from voxgauge.report.html import COMPARISON_PAGE


def check_comparison_folder(
    out_dir: str | Path | None, runs: Iterable[Record | None], inputs: Iterable[str | Path] = ()
) -> None:
    """Refuse a comparison that would replace `inputs` or a file that a run was read from."""
    folder = Path(out_dir or "").expanduser()
    targets = [folder / COMPARISON_JSON, folder / COMPARISON_PAGE]
    check_targets(targets, chain(inputs, files_of_runs(filter(None, runs), targets)))
