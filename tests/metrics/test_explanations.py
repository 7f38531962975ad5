"""Every built-in figure and flag is explained, and the manual agrees with the code."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import voxgauge
from voxgauge.metrics import registry
from voxgauge.metrics.describing import described
from voxgauge.protocols import Protocol, builtin_names, load_protocol
from voxgauge.protocols.schema import ReportSection
from voxgauge.protocols.thresholds import DefectThresholds
from voxgauge.records.setup import DEFECTIVE, MetricSetup, ModelUsed, Setup

DOCS = Path(__file__).parents[2] / "docs"
# With these settings, each metric has all the columns that it can have.
FULLEST = {
    "wer": {
        "models": (ModelUsed("asr", "one", "one"), ModelUsed("asr", "two", "two")),
        "run_info": {"long": True},
    },
    "similarity": {
        "reference": "ref_audio",
        "run_info": {"long": True, "dialogue": True, "voice_scale": {"n_voices": 6}},
    },
    "pitch": {"run_info": {"beside": ["prompt", "human"]}},
    "distance": {"reference": "gt_audio"},
}


def fullest_setup(protocol="quick"):
    metrics = [MetricSetup(name=name, **FULLEST.get(name, {})) for name in registry.built_in()]
    keys = load_protocol(protocol).model_dump(mode="json")
    setup = Setup(name="", benchmark="", protocol=keys, metrics=tuple(metrics), n_items=0)
    return described(replace(setup, human=True))[0]


def page(name):
    return (DOCS / name).read_text("utf-8")


def table(name, heading):
    """Return the cells of each row of the first table under a heading, without backticks."""
    section = page(name).split(f"\n## {heading}\n")[1]
    lines = re.search(r"(^\|.*\n)+", section, re.M)[0].replace("`", "").splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]


@pytest.mark.parametrize("protocol", builtin_names())
def test_every_column_has_its_own_explanation(protocol):
    columns = [*fullest_setup(protocol).columns, DEFECTIVE]
    names = {column.name for column in columns}
    assert names >= {"voice_drift", "wer_q4", "voice_ranked_first", "ttfa_p95", "human_wer"}
    for column in columns:
        assert len(column.about.split()) >= 6, column.name
        assert column.about.endswith("."), column.name
    assert len({column.about for column in columns}) == len(columns)


def test_the_manual_names_every_metric_and_column():
    setup = fullest_setup()
    named = set(re.findall(r"`(\w+)`", page("metrics.md")))
    # The manual describes these as families: the quarters, and the columns of each recogniser.
    families = re.compile(r".+_(q2|q3|one|two)")
    columns = [column for column in setup.columns if column.per_clip and not column.beside]
    assert {c.name for c in columns if not families.fullmatch(c.name)} - named == set()
    assert {metric.name for metric in setup.metrics} - named == set()


def test_the_manual_explains_every_flag_as_the_reports_do():
    documented = {flag: meaning for flag, meaning, _ in table("defects.md", "The flags")}
    assert documented == fullest_setup().flags


def test_the_table_of_thresholds_has_the_defaults_of_the_code():
    documented = {}
    for key, default, flags, _ in table("defects.md", "Thresholds"):
        documented[key] = None if default == "The speaker model's" else float(default)
        assert set(flags.split(", ")) <= fullest_setup().flags.keys()
    assert documented == DefectThresholds().model_dump()


def test_the_manual_lists_every_key_of_a_protocol():
    rows = table("protocols.md", "All keys")
    documented = {".".join(key.split(".")[:2]) for row in rows for key in row[0].split(", ")}
    keys = set(Protocol.model_fields) - {"file", "report"}
    keys |= {f"report.{key}" for key in ReportSection.model_fields}
    for name in ("wer", "similarity", "mos", "silence"):
        keys |= {f"{name}.{key}" for key in registry.built_in()[name].Settings.model_fields}
    assert documented == keys | {"extends", "defects.KEY"}


@pytest.fixture
def score_with_example(demo_rows, monkeypatch):
    """Score the demo's clips with one of the plug-ins in the manual. Two texts are questions."""
    examples = {"__name__": "example"}
    for code in re.findall(r"^```python\n(.*?)^```", page("metrics.md"), re.M | re.S):
        exec(code, examples)
    monkeypatch.setattr(registry, "load_plugin", lambda kind, name, base: examples.get(name))
    for row in demo_rows[:2]:
        row["text"] += "?"
    return lambda name: voxgauge.score(demo_rows, metrics=name)


def test_the_plug_ins_of_the_manual_work(score_with_example):
    crests = [score.values["crest"] for score in score_with_example("Crest").items]
    assert all(10 < crest < 30 for crest in crests)

    questions = score_with_example("CrestOfQuestions").summary.overall.figures["crest"]
    assert (questions.value, questions.n) == (pytest.approx(np.mean(crests[:2])), 2)

    spread = score_with_example("CrestSpread").summary.overall.figures["crest_spread"]
    assert spread.value == pytest.approx(np.std(crests))
    assert spread.interval.low < spread.value < spread.interval.high


def test_a_failed_clip_gets_the_worst_value_of_a_plug_in(score_with_example, demo_rows):
    demo_rows[-1]["audio"] = (np.zeros(16_000), 16_000)
    assert score_with_example("CrestOfQuestions").items[-1].values["crest"] == 40
    assert score_with_example("CrestSpread").summary.overall.figures["crest_spread"].n == 11
