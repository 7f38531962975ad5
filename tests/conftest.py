"""Fixtures for all tests: caches, the demo's files, the command, and runs that need no model."""

import csv
import gc
import hashlib
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from voxgauge import demo
from voxgauge.audio.types import Silence, Sound
from voxgauge.engine.cache import DiskCache
from voxgauge.files import cache_dir
from voxgauge.metrics.base import adapter_for
from voxgauge.metrics.defects import Examined
from voxgauge.metrics.registry import built_in
from voxgauge.metrics.scoring import score_run
from voxgauge.metrics.similarity.voices import VoiceMatch
from voxgauge.metrics.wer import WerEvidence
from voxgauge.protocols import load_protocol
from voxgauge.records.scores import AudioFile, ItemInfo, Measured, Measurement, Stretch
from voxgauge.records.setup import MetricSetup, ModelUsed, Setup
from voxgauge.run import Run

NOUNS = ["river", "garden", "window", "market", "forest", "castle", "bridge", "valley", "island"]

# Each test has its own measurement cache, and all share the downloaded weights.
os.environ.setdefault("VOXGAUGE_MODELS", str(cache_dir() / "models"))


@pytest.fixture(scope="module", autouse=True)
def _short_garbage_collections():
    """Hide older objects from the garbage collector, which runs whenever a model is released."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _session_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXGAUGE_CACHE", str(tmp_path_factory.mktemp("session-cache")))
        yield


@pytest.fixture(autouse=True)
def _fresh_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("VOXGAUGE_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def shared_cache(_fresh_cache, tmp_path_factory, monkeypatch):
    """Use one cache with other tests, so that a model measures each of the demo's clips only once.

    A `Scorer` uses it too. It is for tests of results, and not for tests of when a model runs.
    """
    base = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:  # The folders of all workers have the same parent.
        base = base.parent
    folder = base / "shared-cache"
    monkeypatch.setenv("VOXGAUGE_CACHE", str(folder))
    monkeypatch.setattr("voxgauge.scorer.MemoryCache", lambda size: DiskCache(folder))


@pytest.fixture
def demo_copy(tmp_path, monkeypatch):
    """Make a copy of the demo the working folder. It has items.csv, good/, faulty/ and prompts/."""
    folder = tmp_path / "work"
    shutil.copytree(demo.FOLDER, folder, ignore=shutil.ignore_patterns("__*"))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def demo_rows():
    """The demo's rows with the good system's clips, as mappings with absolute paths."""
    with demo.MANIFEST.open(encoding="utf-8") as file:
        return [
            row
            | {
                "audio": str(next((demo.FOLDER / "good").glob(f"{row['id']}.*"))),
                "ref_audio": str(demo.FOLDER / row["ref_audio"]),
            }
            for row in csv.DictReader(file)
        ]


@pytest.fixture
def cli(capsys):
    """Give a function that runs the command in this process. It returns `code`, `out` and `err`."""
    from voxgauge.cli import main

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture
def model_work(monkeypatch):
    """Give a list that gains (label, number of clips) each time a model runs in this process."""
    from voxgauge.engine.runners.local import LocalRunner

    work, run = [], LocalRunner.run

    def recording(self, probe, jobs, n_jobs):
        if probe.model:
            work.append((probe.label, n_jobs))
        return run(self, probe, jobs, n_jobs)

    monkeypatch.setattr(LocalRunner, "run", recording)
    return work


@pytest.fixture
def write_jsonl(tmp_path):
    def write(rows, name="items.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        return path

    return write


@pytest.fixture
def read_csv():
    def read(folder):
        with (folder / "per_sample.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return read


def _file(path, digest=""):
    if Path(path).is_file():
        digest = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return AudioFile(path, digest)


def _measurement(sound, transcripts, has_reference, voice=None, mos=None):
    """Return a clip's measurement as a run stores it, from made-up evidence."""
    by_metric = {
        "wer": WerEvidence(transcripts),
        **({"similarity": voice} if has_reference else {}),
        "mos": mos,
        "silence": sound.silence,
        "defects": Examined(sound, "" if has_reference and sound.status == "ok" else None),
    }
    evidence = {
        name: one and adapter_for(built_in()[name].Evidence).dump_python(one, mode="json")
        for name, one in by_metric.items()
    }
    return Measurement(sound.status, sound.duration, sound.envelope, sound.silences, evidence)


def _clip(
    number,
    *,
    heard=None,
    similarity=0.85,
    mos=4.0,
    pause=0.0,
    status="ok",
    windows=(),
    human=None,
    audio="",
    ref_audio="",
    reference_digest="prompt",
    **info,
):
    first, second = NOUNS[number % 9], NOUNS[number // 9 % 9]
    files = {"audio": _file(audio)}
    if reference_digest:
        files["ref_audio"] = _file(ref_audio, reference_digest)
    defaults = {"id": f"item{number}", "lang": "en", "files": files}
    defaults["text"] = f"we walked from the {first} to the {second} before dark"
    item = ItemInfo(**defaults | info)

    def measurement(said):
        if said is None:
            said = item.text
        elif callable(said):
            said = said(item.text)
        transcripts = said if isinstance(said, dict) else {"tiny": said}
        if status != "ok":
            sound = Sound(status, silence=Silence(0, 0, 0, 0))
            return _measurement(sound, dict.fromkeys(transcripts, ""), bool(reference_digest))
        pauses = ((1.0, 1.0 + pause),) if pause else ()
        silence = Silence(max(pause - 0.3, 0), 0.05, 0.05, pause, pauses)
        sound = Sound("ok", 3.0 + pause, silence, loudness=-20.0, envelope="05mzk3" * 20, fade=0)
        voice = VoiceMatch(similarity, windows=tuple(map(Stretch, windows)))
        return _measurement(sound, transcripts, bool(reference_digest), voice, mos)

    return Measured(item, measurement(heard), measurement(human) if human else None)


def _run(
    name,
    clips,
    *,
    protocol="quick",
    measured=("wer", "similarity", "mos", "silence"),
    voice_scale=(("n_voices", 1), ("other_voice_below", 0.6)),
    precision="float32",
    **setup,
):
    clips, signature = list(clips), {"precision": precision}
    labels = clips[0].measurement.transcripts
    known = {
        "wer": {
            "models": tuple(ModelUsed("asr", label, label, "1") for label in labels),
            "run_info": {"languages": sorted({clip.item.lang for clip in clips})},
        },
        "similarity": {
            "reference": "ref_audio",
            "run_info": {"voice_scale": voice_scale and dict(voice_scale)},
        },
    }
    metrics = tuple(
        MetricSetup(name=metric, measured_with=signature, **known.get(metric, {}))
        for metric in (*measured, "defects")
    )
    defaults = {
        "n_items": len(clips),
        "benchmark": "items.csv",
        "human": any(clip.human for clip in clips),
    }
    keys = load_protocol(protocol).model_dump(mode="json")
    setup = Setup(name=name, protocol=keys, metrics=metrics, **defaults | setup)

    def narrowed(measurement):
        """Keep only the evidence of this run's metrics."""
        kept = (metric.name for metric in metrics if metric.name in measurement.evidence)
        return replace(measurement, evidence={name: measurement.evidence[name] for name in kept})

    clips = [Measured(item, narrowed(own), human and narrowed(human)) for item, own, human in clips]
    return Run.of(score_run(setup, clips))


@pytest.fixture(scope="session")
def clip():
    """Give a function that makes up one measured item.

    `heard` and `human` are each a transcript, a mapping of transcripts by recogniser, or a function
    that makes either from the text.
    """
    return _clip


@pytest.fixture(scope="session")
def make_run():
    """Give a function that scores the items of `clip` as a run, so that no model is needed."""
    return _run
