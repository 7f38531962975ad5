"""What the manual of each release showed still works.

The text files beside this one hold the Python examples, the commands, the options and the names
of a release. Examples and commands that an earlier release already had are not repeated. Never
edit these files. Add new ones for a new release.
"""

import re
import shlex
import tomllib
from importlib import import_module
from importlib.resources import files
from pathlib import Path

import pytest

import voxgauge
from voxgauge.cli import _with_each_condition_flagged, app

HERE = Path(__file__).parent


def lines_of(kind):
    paths = sorted(HERE.glob(f"{kind}-*.txt"))
    return [line for path in paths for line in path.read_text("utf-8").splitlines()]


def lists_of(kind):
    """Read lines such as `owner: a b c` as test cases of an owner and its words."""
    pairs = (line.split(": ") for line in lines_of(kind))
    return [pytest.param(owner, words.split(), id=owner) for owner, words in pairs]


@pytest.mark.parametrize("path", sorted(HERE.glob("examples-*.txt")), ids=lambda path: path.stem)
def test_the_python_examples_run(path, demo_copy, shared_cache):
    exec(compile(path.read_text("utf-8"), path.name, "exec"), {"__name__": "example"})


@pytest.mark.parametrize("command", lines_of("commands"))
def test_the_commands_parse(command):
    function, *_ = app.parse_args(
        _with_each_condition_flagged(shlex.split(command)), exit_on_error=False
    )
    assert function is app[command.split()[0]].default_command


@pytest.mark.parametrize(("command", "options"), lists_of("options"))
def test_the_options_exist(cli, command, options):
    assert set(options) <= set(re.findall(r"--[\w-]+", cli(command, "--help").out))


@pytest.mark.parametrize(("module", "names"), lists_of("names"))
def test_the_names_can_be_imported(module, names):
    assert [name for name in names if not hasattr(import_module(module), name)] == []


def test_results_have_the_attributes_of_release_0_2_0(make_run, clip):
    run = make_run("one", [clip(0, heard="we walked", pause=3.0)])
    (score,) = run.items
    promised = [
        (run, "value summary items to_dict to_pandas signature complete labels folder"),
        (run.summary, "overall groups flags span_kinds worst_words"),
        (run.summary.overall.figures["wer"], "value interval mean median pooled n_missing"),
        (score, "wer cer similarity mos excess_silence reward status flags alignment values"),
        (score, "item words defects stretches measurement"),
        (score.defects[0], "name start end reason"),
        (voxgauge.Scorer, "score score_many score_items close"),
    ]
    for owner, names in promised:
        assert [name for name in names.split() if not hasattr(owner, name)] == []


def test_the_licence_covers_the_data_that_ships():
    project = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    ships_table = (files("voxgauge.text") / "data" / "zerobench_readings.json").is_file()
    licences = project["license"].split(" AND ")
    assert "MIT" in licences and ("CC-BY-NC-4.0" in licences) == ships_table
    assert "BSD-2-Clause" in licences  # the English pronunciations
