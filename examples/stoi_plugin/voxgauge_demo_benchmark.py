"""A benchmark in one file: the demo's texts, each paired with a good reading of it."""

import csv
from collections.abc import Iterator

from voxgauge import demo
from voxgauge.benchmarks import Definition, Request


def read(request: Request) -> Iterator[dict[str, object]]:
    """Yield rows with a manifest's columns. `request.data` is the folder of `--data`, if any."""
    folder = request.data or demo.FOLDER
    with (folder / "items.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            recording = folder / "good" / f"{row['id']}.flac"
            yield {**row, "ref_audio": folder / row["ref_audio"], "gt_audio": recording}


BENCHMARK = Definition(read=read, protocol="quick")
