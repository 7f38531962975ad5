"""The commands in docs/jobs.md do their jobs. test_docs.py runs its Python."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import voxgauge

PAGE = (Path(__file__).parent.parent / "docs" / "jobs.md").read_text("utf-8")
COMMANDS = {
    section.partition("\n")[0]: [
        shlex.split(c) for c in re.findall("^voxgauge (.*)", section, re.M)
    ]
    for section in PAGE.split("\n## ")
}
TINY = "--asr", "openai/whisper-tiny"


@pytest.fixture
def run(cli, demo_copy, shared_cache):
    def run(command, *more):
        done = cli(*command, *more)
        assert done.code == 0, done.err
        return done.out

    return run


def test_one_clip(run):
    (command,) = COMMANDS["Check one clip"]
    assert re.search("transcript .*ticket", run(command, *TINY, "--metrics", "wer"), re.I)


def test_clips_without_texts(run):
    (command,) = COMMANDS["Score clips that have no texts"]
    for clip in sorted(Path("good").iterdir())[2:]:
        clip.unlink()
    run(command, "--out-dir", "run")
    logged = voxgauge.load_run("run").to_dict()
    assert logged.keys() >= {"mos", "excess_silence", "pitch_spread", "bandwidth"}
    assert "wer" not in logged


def test_the_stress_set(run):
    write, score = COMMANDS["Find where a model breaks, with no test set"]
    run(write)
    rows = map(json.loads, Path("stress.jsonl").read_text("utf-8").splitlines())
    Path("clips").mkdir()
    money = next(row for row in rows if row["subset"] == "money")
    shutil.copy("good/window.flac", Path("clips", money["output_wav"]))
    run(score, *TINY, "--metrics", "wer", "--allow-missing", "--out-dir", "run")
    assert voxgauge.load_run("run").summary.span_kinds == {"money": (0, 1)}


def test_cleaning_a_corpus(run):
    score, clean = COMMANDS["Clean a corpus"]
    header, *lines = Path("items.csv").read_text("utf-8").splitlines(keepends=True)
    chosen = [line for line in lines if line.startswith(("price,", "window,"))]
    Path("items.csv").write_text("".join([header, *chosen]), "utf-8")
    shutil.copy("good/window.flac", "faulty")
    run(score, *TINY, "--metrics", "wer")
    run(clean)
    for file, ids in {"kept.csv": ["window"], "rejected.csv": ["price"]}.items():
        with Path(file).open(encoding="utf-8") as rows:
            assert [row["id"] for row in csv.DictReader(rows)] == ids


@pytest.mark.parametrize(
    ("arguments", "n_items"),
    [("--wav-dir good", 12), ("--wav-dir good --subsets plain dates items.csv", 8)],
)
def test_ones_own_clips_never_ask_for_a_benchmark(run, arguments, n_items):
    run(["score", "--metrics", "silence", "--out-dir", "run"], *arguments.split())
    assert len(voxgauge.load_run("run").items) == n_items


def test_require_takes_several_conditions_in_every_command(cli, demo_copy):
    require = "--require", "loudness>-40", "loudness<-39"
    scored = cli("score", *require, "good", "--metrics", "silence", "--out-dir", "run")
    for done in (scored, cli("gate", *require, "run")):
        assert (done.code, re.findall("^(PASS|FAIL)", done.out, re.M)) == (1, ["PASS", "FAIL"])
