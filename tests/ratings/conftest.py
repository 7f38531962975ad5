import csv

import numpy as np
import pytest

from voxgauge.report.run_folder import write_run
from voxgauge.run import load_run


@pytest.fixture(scope="session")
def run_of(clip, make_run):
    """A run whose clip N is FOLDER/NAME/itemN.wav. Each file holds only its own name."""

    def make(folder, name, n_items=6, mos=lambda number: 4.0, **info):
        def one(number):
            path = folder / name / f"item{number}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{name} {number}")
            own = {key: value(number) for key, value in info.items()}
            return clip(number, audio=str(path), mos=mos(number), **own)

        write_run(make_run(name, map(one, range(n_items))), folder / f"{name}_quick")
        return load_run(folder / f"{name}_quick")

    return make


@pytest.fixture(scope="session")
def panel():
    """Rows of listener, system, item number and rating, from listeners of uneven strictness."""

    def rate(quality, n_listeners=5, n_items=6, seed=0):
        random = np.random.default_rng(seed)
        strictness = random.normal(0, 0.5, n_listeners)
        return [
            (f"w{who}", system, item, int(np.clip(round(random.normal(mean - bias, 0.6)), 1, 5)))
            for who, bias in enumerate(strictness)
            for item in range(n_items)
            for system, mean in quality.items()
        ]

    return rate


@pytest.fixture
def write_csv(tmp_path):
    def write(header, rows, name="ratings.csv", encoding="utf-8", **dialect):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, **dialect).writerows([header.split(","), *rows])
        return path

    return write
