"""Under the default protocol, damaged speech scores clearly worse than the undamaged speech."""

import numpy as np
import pytest
import soundfile

import voxgauge

# Each has a function of the samples and their times, a metric, and the least change in that metric.
DAMAGE = {
    "reversed": (lambda x, t: x[::-1], "wer", 0.5),
    "said twice": (lambda x, t: np.tile(x, 2), "wer", 0.5),
    "a tone": (lambda x, t: 0.1 * np.sin(2 * np.pi * 330 * t), "wer", 0.5),
    "dropouts": (lambda x, t: x * (t % 0.5 > 0.06), "mos", -0.5),
    "an echo": (lambda x, t: 0.6 * x + 0.3 * np.roll(x, 4000), "mos", -0.5),
    "four bits": (lambda x, t: np.round(x * 8) / 8, "mos", -0.5),
    "a hum": (lambda x, t: 0.6 * x + x.std() * np.sin(2 * np.pi * 100 * t), "similarity", -0.05),
}


@pytest.fixture(scope="module")
def scorers():
    """A scorer for each metric, so that a test runs only the model that it needs."""
    scorers = {
        "wer": voxgauge.Scorer(metrics="wer", asr="openai/whisper-tiny"),
        "mos": voxgauge.Scorer(metrics="mos"),
        "similarity": voxgauge.Scorer(metrics="similarity"),
    }
    yield scorers
    for scorer in scorers.values():
        scorer.close()


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_makes_the_score_worse(scorers, demo_rows, name):
    damage, column, change = DAMAGE[name]
    scorer, row = scorers[column], demo_rows[-1]
    samples, rate = soundfile.read(row["audio"])
    damaged = damage(samples, np.arange(len(samples)) / rate).copy()
    whole, worse = scorer.score_items([row, row | {"id": name, "audio": (damaged, rate)}]).items
    assert (worse.values[column] - whole.values[column]) / change > 1
