"""A run folder written by a release opens whole in every later one.

Each folder in `frozen` is named after its format, and holds a run with the overall figures of its
`summary.json`. Never edit one: add a migration.
"""

import json
import shutil
import statistics
from importlib.resources import files
from pathlib import Path

import pytest
from pydantic import TypeAdapter

import voxgauge
from voxgauge.gate import Gate
from voxgauge.records.results import FORMAT_VERSION, RunHeader, stored_header
from voxgauge.records.scores import ItemScore
from voxgauge.report.summary_json import summary_json

FROZEN = Path(__file__).with_name("frozen")
RUNS = sorted(folder.name for folder in FROZEN.iterdir() if folder.is_dir())


def schema_of_the_types():
    def bare(part):
        if isinstance(part, list):
            return list(map(bare, part))
        if not isinstance(part, dict):
            return part
        # `title` is also the name of a property, whose value is a schema.
        prose = [key for key in ("title", "description") if isinstance(part.get(key), str)]
        return {key: bare(value) for key, value in part.items() if key not in prose}

    return bare(TypeAdapter(RunHeader | ItemScore).json_schema())


def test_the_types_match_the_schema():
    """A field may be added, with a default, to both. Any other change needs a new format."""
    schema = files("voxgauge.records") / f"format-{FORMAT_VERSION}.schema.json"
    stored = json.loads(schema.read_text("utf-8"))
    assert {key: stored[key] for key in ("anyOf", "$defs")} == schema_of_the_types()


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_with_its_figures(name):
    stored = json.loads((FROZEN / name / "overall.json").read_text("utf-8"))
    opened = json.loads(summary_json(voxgauge.load_run(FROZEN / name)))["overall"]
    assert {key: opened.get(key) for key in stored} == pytest.approx(stored)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_compares_gates_and_rescores(name, tmp_path, cli):
    folder = shutil.copytree(FROZEN / name, tmp_path / "run")
    assert cli("compare", folder, FROZEN / name, "--out-dir", tmp_path).code == 0
    assert cli("gate", folder, "--not-worse-than", FROZEN / name).code == 0
    opened, rescored = voxgauge.load_run(folder), voxgauge.rescore(folder)
    for column in ("wer", "similarity", "mos", "stoi"):
        assert [score.values.get(column) for score in rescored.items] == pytest.approx(
            [score.values.get(column) for score in opened.items]
        )
    assert voxgauge.load_run(folder).items == rescored.items


def test_an_old_import_compares_with_a_new_one(tmp_path):
    shutil.copyfile(FROZEN / "imported.csv", tmp_path / "per_sample.csv")
    comparison = voxgauge.compare(FROZEN / "1_imported", voxgauge.rescore(tmp_path))
    differences = {row.metric.name: row.difference for row in comparison.differences}
    assert differences.items() >= {"wer": 0, "similarity": 0, "mos": 0}.items()


def test_a_published_protocols_old_run_compares_with_a_new_one(demo_rows, shared_cache):
    old = voxgauge.load_run(FROZEN / "1_seed_tts")
    rows = [row | {"audio": row["audio"].replace("/good/", "/faulty/")} for row in demo_rows[::3]]
    (model,) = old.setup.metrics[0].models
    models = {"asr": model.name, "speaker": "resemblyzer"}
    comparison = voxgauge.compare(old, voxgauge.score(rows, protocol="seed-tts", **models))
    differences = {row.metric.name: row.difference for row in comparison.differences}
    assert differences == pytest.approx({"wer": 0, "cer": 0, "similarity": 0}, abs=1e-4)


def test_rescore_is_named_where_it_lets_old_and_new_runs_compare(tmp_path):
    lines = (FROZEN / "1_imported" / "results.jsonl").read_text("utf-8")
    (tmp_path / "results.jsonl").write_text(lines, "utf-8")
    baseline = voxgauge.load_run(FROZEN / "1_imported")
    with pytest.raises(voxgauge.InputError, match="voxgauge rescore RUN RUN"):
        Gate.of(baseline=baseline).check(voxgauge.rescore(tmp_path))


def test_every_format_has_a_frozen_run():
    headers = (stored_header(FROZEN / name) for name in RUNS)
    assert {header["format_version"] for header in headers} == set(range(1, FORMAT_VERSION + 1))


def test_a_run_of_format_3_keeps_what_that_format_added():
    run = voxgauge.load_run(FROZEN / "3_with_a_dialogue")
    assert [score.reward for score in run.items] == pytest.approx(
        [0.151, 0.099, 0, 0.594], abs=1e-3
    )
    assert [turn.speaker for turn in run.items[3].item.turns] == ["S1", "S2"]
    assert run.value("wait_p50") == 0.3
    # This figure of the whole set comes from a plug-in that is not installed.
    durations = [score.measurement.duration for score in run.items if score.status == "ok"]
    assert run.value("duration_spread") == pytest.approx(statistics.pstdev(durations))
