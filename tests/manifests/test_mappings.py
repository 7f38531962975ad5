import io
import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile

from voxgauge.audio.types import Waveform
from voxgauge.benchmarks import load_benchmark, write_manifest
from voxgauge.errors import InputError
from voxgauge.manifests import table

SAMPLES = np.linspace(-0.5, 0.5, 100, dtype=np.float32)


class Decoder:
    """What torchcodec's AudioDecoder offers."""

    def get_all_samples(self):
        return SimpleNamespace(data=SAMPLES[None], sample_rate=24_000)


@pytest.mark.parametrize(
    "cells",
    [
        {"audio": Waveform(SAMPLES, 24_000)},
        {"audio": (SAMPLES, 24_000)},
        {"audio": (np.int64(24_000), SAMPLES)},
        {"audio": {"array": SAMPLES.tolist(), "sampling_rate": 24_000, "path": None}},
        {"audio": Decoder()},
        {"audio": SAMPLES, "sample_rate": 24_000.0},
    ],
)
def test_samples_in_every_usual_form(cells):
    (item,) = load_benchmark([{"text": "Hi", **cells}]).items
    assert (item.audio.rate, item.audio.samples.tolist()) == (24_000, SAMPLES.tolist())
    assert item.extra == {}


def test_bytes_stay_in_memory_and_paths_start_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        {"text": "A", "audio": {"bytes": b"RIFF", "path": "a.wav"}},
        {"text": "B", "audio": {"bytes": None, "path": "b.wav"}},
    ]
    items = load_benchmark(iter(rows)).items
    assert [(i.id, i.audio) for i in items] == [("a", b"RIFF"), ("b", tmp_path / "b.wav")]


def test_a_frame_with_gaps():
    frame = pd.DataFrame(
        {"id": [7, 8], "text": ["A", "B"], "speaker": [3, None], "ref_audio": [pd.NA, np.nan]}
    )
    items = load_benchmark(frame.set_index("id")).items
    assert [(i.id, i.voice_id, i.ref_audio) for i in items] == [("7", "3", None), ("8", "", None)]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([{"text": "Hi", "audio": SAMPLES}], "row 1: `audio`: samples need their rate"),
        ([{"text": "Hi", "audio": (SAMPLES, "fast")}], "row 1: `audio`"),
        ([{"text": "Hi", "audio": object()}], "object is not audio"),
        ([{"words": "Hi"}], "no `text` column, only words"),
        (["Hi"], "row 1: a row must have named fields"),
        ({"train": [], "test": []}, "pass one of its splits"),
        ([], "no rows"),
        (None, "Expected a path or rows"),
    ],
)
def test_bad_rows(source, message):
    with pytest.raises(InputError, match=message):
        load_benchmark(source)


def test_an_endless_source_meets_the_limit(monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 10)
    with pytest.raises(InputError, match="more than 10 rows"):
        load_benchmark(itertools.repeat({"text": "Hi"}))


def test_a_manifest_of_samples_has_them_beside_it(tmp_path):
    write_manifest([{"text": "Hi", "ref_audio": (SAMPLES, 24_000)}], tmp_path / "m.jsonl")
    prompt = load_benchmark(tmp_path / "m.jsonl").items[0].ref_audio
    samples, rate = soundfile.read(io.BytesIO(prompt.read_bytes()), dtype="float32")
    assert (prompt.parent.name, rate, samples.tolist()) == ("m_audio", 24_000, SAMPLES.tolist())
