"""Beside a trainer that pins old libraries, the scores are the same and downloads work."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

import voxgauge
from voxgauge.models.weights.local import models_dir

ROOT = Path(__file__).parent.parent
PYTHON = ROOT / ".venv" / "lowest" / "bin" / "python"
RECOGNISERS = ["openai/whisper-tiny", "facebook/wav2vec2-base-960h"]  # ours, and transformers'


def test_the_versions_that_are_tested_are_the_floors():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {*project["dependencies"], *project["optional-dependencies"]["pandas"]}
    pins = (ROOT / "tests" / "lowest-versions.txt").read_text("utf-8")
    floors = re.findall(r"^(\w+)==(\d+(?:\.[1-9]\d*)?)", pins, re.M)
    assert len(floors) == pins.count("==")
    assert {f"{name}>={version}" for name, version in floors} <= declared


@pytest.mark.skipif(not PYTHON.exists(), reason="`make test` builds this environment")
def test_they_give_the_same_scores(demo_rows, write_jsonl, tmp_path, shared_cache):
    manifest = write_jsonl(demo_rows[:2])
    newest = voxgauge.score(manifest, asr=RECOGNISERS, out_dir=tmp_path / "newest")
    # The records of earlier downloads are left out, so that the Hub's client is tested too.
    (weights := tmp_path / "weights").mkdir()
    for file in filter(Path.is_file, models_dir().iterdir()):
        (weights / file.name).symlink_to(file)
    command = [PYTHON, "-m", "voxgauge", "score", manifest, "--no-cache"]
    command += [f"--asr={name}" for name in RECOGNISERS]
    changes = {"PYTHONPATH": str(ROOT / "src"), "VOXGAUGE_MODELS": str(weights)}
    subprocess.run(
        [*command, "--out-dir", tmp_path / "lowest"], env=os.environ | changes, check=True
    )

    lowest = voxgauge.load_run(tmp_path / "lowest")
    assert lowest.signature == newest.signature
    for old, new in zip(lowest.items, newest.items, strict=True):
        assert old.measurement.transcripts == new.measurement.transcripts
        assert old.values == pytest.approx(new.values, abs=1e-4)
        assert old.flags == new.flags


def run_tests(environment, *arguments):
    """Run some of our other tests with the older libraries of `.venv/ENVIRONMENT`."""
    python = ROOT / ".venv" / environment / "bin" / "python"
    if not python.exists():
        pytest.skip("`make test` builds this environment")
    # The newest huggingface_hub registers a plug-in for pytest that the older ones lack.
    changes = {"PYTHONPATH": str(ROOT / "src"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [python, "-m", "pytest", "--quiet", "-p", "no:cacheprovider", *arguments]
    subprocess.run(command, cwd=ROOT, env=os.environ | changes, check=True)


@pytest.mark.parametrize("environment", ["lowest", "hub-1"])
def test_downloads_work_with_every_release_line_of_the_hubs_client(environment):
    run_tests(environment, "tests/models/test_downloads.py")


def test_our_batched_layers_are_used_under_transformers_4():
    chosen = "pass_their_trial or xvectors_equal_transformers"
    run_tests("lowest", "tests/models/test_scores.py", "-k", chosen)
