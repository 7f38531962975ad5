"""No command replaces its own inputs or another run, even if the user names them as output."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import voxgauge
from voxgauge import demo, rescoring
from voxgauge.files import lock

SILENCE = ("--metrics", "silence")
FILTER = ("--require", "duration_sec>=0")
FROZEN = Path(__file__).parent / "report" / "frozen"


@pytest.fixture(autouse=True)
def _work(tmp_path, monkeypatch):
    """The working folder has two systems of two clips, and a manifest of transcripts."""
    monkeypatch.chdir(tmp_path)
    for system in ("good", "faulty"):
        Path(system).mkdir()
        for name in ("date.flac", "year.flac"):
            shutil.copy(demo.FOLDER / system / name, system)
    put("items.csv", "id,text,subset\ndate,A date.,x\nyear,A year.,y\n")
    put("said.csv", "id,text,lang,transcript_a\na,Try nginx,en,try engine x\n")


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def refuses(cli):
    def check(*command, saying="part of"):
        before = snapshot()
        done = cli(*command)
        assert (done.code, saying in done.err) == (2, True), done.err
        assert snapshot() == before

    return check


def forget_inputs(folder):
    """Make the run as the releases wrote it that did not store its inputs."""
    header, *items = Path(folder, "results.jsonl").read_text("utf-8").splitlines(keepends=True)
    header = json.loads(header)
    del header["setup"]["inputs"]
    put(f"{folder}/results.jsonl", "".join([json.dumps(header) + "\n", *items]))


def hub_folder():
    Path("hf/data").mkdir(parents=True)
    for split, name in (("train", "date"), ("test", "year")):
        audio = {"bytes": Path(f"good/{name}.flac").read_bytes(), "path": f"{name}.flac"}
        table = pyarrow.table({"audio": [audio], "text": ["Hi."]})
        pyarrow.parquet.write_table(table, f"hf/data/{split}-00000-of-00001.parquet")
    return ["hf", "--subsets", "train"], sorted(Path("hf/data").iterdir())


def text_files():
    texts = ["good/date.original.txt", "good/date.normalized.txt", "good/year.txt"]
    for name in texts:
        put(name, "Hi.")
    return ["good"], texts


def texts_without_clips():
    put("texts/date.txt", "Hi.")
    return ["texts", "--wav-dir", "good"], ["texts/date.txt"]


def manifest_in_a_folder():
    put("good/metadata.csv", "date|Hi.\n")
    return ["good"], ["good/metadata.csv"]


def published_benchmark():
    put("seed/en/meta.lst", "date|Hi.|../../faulty/year.flac|Hi.\n")
    put("seed/zh/hardcase.lst", "year|Hi.|../../faulty/year.flac|你好。\n")
    arguments = ["seed-tts", "--data", "seed", "--wav-dir", "good", "--subsets", "en"]
    return arguments, ["seed/en/meta.lst", "seed/zh/hardcase.lst"]


def prompt_with_its_text():
    put("faulty/year.txt", "Hi.")
    put("own.csv", "audio,text,ref_audio\ngood/date.flac,Hi.,faulty/year.flac\n")
    return ["own.csv"], ["own.csv", "faulty/year.txt"]


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        hub_folder,
        text_files,
        texts_without_clips,
        manifest_in_a_folder,
        published_benchmark,
        prompt_with_its_text,
    ],
)
def test_filter_replaces_no_file_of_the_data_set(cli, refuses, make, is_old):
    arguments, files = make()
    assert cli("score", *arguments, *SILENCE, "--out-dir", "run").code == 0
    if is_old:
        forget_inputs("run")
    for file in files:
        refuses("filter", "run", *FILTER, "--out", file)
        refuses("filter", "run", *FILTER, "--out", "kept.csv", "--rejected", file)


def test_filter_replaces_no_file_that_an_option_named(cli, refuses):
    files = {"chapter.txt": "Hi.", "names.tsv": "nginx\tengine x", "mine.txt": 'extends = "quick"'}
    for name, text in files.items():
        put(name, text)
    options = ["--text-file", "chapter.txt", "--lexicon", "names.tsv", "--protocol", "mine.txt"]
    assert cli("score", "good/date.flac", *options, *SILENCE, "--out-dir", "run").code == 0
    put("later.tsv", "SQL\tsequel")
    assert cli("rescore", "run", "--lexicon", "later.tsv").code == 0
    put("later.tsv", "Edited\tsince")
    for name in [*files, "later.tsv"]:
        refuses("filter", "run", *FILTER, "--out", name)


def test_a_run_of_format_1_guards_its_manifest_and_its_lexicon(refuses):
    header, *items = (FROZEN.parent / "format_1/results.jsonl").read_text("utf-8").splitlines()
    header = json.loads(header)
    header["setup"]["source"] = str(Path("said.csv").resolve())
    header["folder"] = str(Path("run").resolve())
    put("run/results.jsonl", "\n".join([json.dumps(header), *items]))
    put("names.tsv", "km\tclicks\nadded\tsince\n")
    for name in ("said.csv", "names.tsv", "run/results.jsonl"):
        refuses("filter", "run", *FILTER, "--out", name)


def test_an_input_is_known_under_any_other_name(cli, refuses, monkeypatch):
    put("set/own.jsonl", '{"text": "Hi.", "audio": "../good/date.flac", "output_wav": "a.wav"}')
    cli("score", "set/own.jsonl", *SILENCE, "--out-dir", "run")
    Path("soft.jsonl").symlink_to("set/own.jsonl")
    Path("folder").symlink_to("set")
    os.link("set/own.jsonl", "hard.jsonl")
    os.link("good/date.flac", "clip.jsonl")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    names = ["soft.jsonl", "hard.jsonl", "clip.jsonl", "folder/own.jsonl", "~/set/own.jsonl"]
    for name in [*names, "good/../set/own.jsonl", "SET/Own.JSONL"]:
        refuses("filter", "run", *FILTER, "--out", name)
        refuses("manifest", "set/own.jsonl", "--out", name)
    refuses("filter", "run", *FILTER, "--out", "a.csv", "--rejected", "A.csv", saying="same file")


def test_a_manifest_that_is_a_link_guards_the_file_behind_it(cli, refuses):
    Path("link.csv").symlink_to("said.csv")
    cli("score", "link.csv", "--metrics", "wer", "--out-dir", "run")
    for name in ("link.csv", "said.csv"):
        refuses("filter", "run", *FILTER, "--out", name)


def test_no_command_writes_into_another_run(cli, refuses):
    cli("score", "items.csv", "--wav-dir", "good", "faulty", *SILENCE)
    Path("theirs").mkdir()
    shutil.copy(FROZEN / "imported.csv", "theirs/per_sample.csv")
    put("theirs/summary.json", "{}")
    refuses("filter", "good_quick", *FILTER, "--out", "theirs/per_sample.csv")
    refuses("rescore", "good_quick", "--out-dir", "theirs", saying="another run")
    assert cli("rescore", "theirs").code == 0
    for name in ("faulty_quick/results.jsonl", "faulty_quick/summary.json"):
        refuses("manifest", "items.csv", "--out", name)
        refuses("filter", "good_quick", *FILTER, "--out", name)
    refuses("filter", "good_quick", *FILTER, "--out", "theirs/original/per_sample.csv")


def test_a_commands_own_earlier_output_is_replaced(cli):
    text_files()
    put("names.tsv", "date\tday")
    commands = [
        ("score", "good", *SILENCE, "--lexicon", "names.tsv", "--out-dir", "good"),
        ("filter", "good", *FILTER, "--out", "good/kept.csv", "--rejected", "results.jsonl"),
        ("manifest", "good", "--out", "good/todo.jsonl"),
        ("rescore", "good", "--out-dir", "copy"),
        ("compare", "good", "copy", "--out-dir", "good"),
    ]
    assert [cli(*command).code for command in commands * 2] == [0] * 10


def test_score_does_not_replace_its_manifest_or_its_lexicon(cli, refuses):
    cli("score", "said.csv", "--metrics", "wer", "--out-dir", "run")
    again = ("--name", "said", "--metrics", "wer", "--out-dir", "run")
    refuses("score", "run/per_sample.csv", *again, saying="another run")
    put("run/summary.json", '{"nginx": "engine x"}')
    refuses("score", "said.csv", *again, "--lexicon", "run/summary.json")
    refuses("rescore", "run", "--lexicon", "run/summary.json")


def test_a_comparison_does_not_replace_a_manifest(cli, refuses):
    put("comparison.json", '[{"id": "date", "text": "Hi."}, {"id": "year", "text": "Ho."}]')
    both = ("score", "comparison.json", "--wav-dir", "good", "faulty", *SILENCE)
    refuses(*both)
    assert cli(*both, "--out-dir", "out").code == 0
    refuses("compare", "out/good_quick", "out/faulty_quick")
    refuses("score", "items.csv", *both[2:], "--baseline", "out/good_quick")


@pytest.mark.parametrize(
    ("arguments", "difference"),
    [
        ("items.csv --wav-dir faulty", "its system is 'good'"),
        ("items.csv --wav-dir other/good", "other clips"),
        ("other/items.csv --wav-dir good", "it was scored from"),
        ("items.csv --wav-dir good --subsets x", "items that this run lacks"),
        ("items.csv --wav-dir good --protocol accurate", "its protocol is quick"),
    ],
)
def test_score_does_not_replace_another_run(cli, refuses, arguments, difference):
    shutil.copytree("faulty", "other/good")
    put("other/items.csv", "id,text\ndate,Another date.\n")
    cli("score", "items.csv", "--wav-dir", "good", *SILENCE, "--out-dir", "run")
    refuses("score", *arguments.split(), *SILENCE, "--out-dir", "run", saying=difference)


def test_score_replaces_its_own_run_after_new_clips_a_copy_or_damage(cli, monkeypatch, tmp_path):
    command = ("score", "items.csv", "--wav-dir", "good", *SILENCE, "--out-dir", "run")
    cli(*command)
    shutil.copy("faulty/year.flac", "good")
    assert cli(*command).code == 0
    monkeypatch.chdir(shutil.copytree(".", tmp_path.with_name(f"{tmp_path.name}_copy")))
    assert cli(*command).code == 0
    put("run/results.jsonl", Path("run/results.jsonl").read_text("utf-8")[:-99])
    assert cli(*command).code == 0
    assert len(voxgauge.load_run("run").items) == 2


def test_the_demo_does_not_replace_another_run(cli, refuses):
    cli("score", "items.csv", "--wav-dir", "good", *SILENCE)
    refuses("demo", "--out-dir", ".", saying="another run")


def test_rescore_replaces_only_its_own_earlier_result(cli, refuses):
    cli("score", "said.csv", "--metrics", "wer", "--out-dir", "b")
    put("said.csv", "id,text,lang,transcript_a\na,Try nginx,en,try this\n")
    cli("score", "said.csv", "--metrics", "wer", "--out-dir", "a")
    refuses("rescore", "a", "--out-dir", "b", saying="another run")
    command = ("rescore", "a", "--protocol", "cv3")
    refuses(*command, "--out-dir", "b", saying="another run")
    refuses(*command, "--out-dir", "b/../a", saying="is being rescored")
    assert [cli(*command, "--out-dir", "c").code for _ in range(2)] == [0, 0]
    refuses("rescore", "c", "--protocol", "quick", "--out-dir", "a", saying="another run")

    Path("b").rename("a_as_cv3")
    folders = [voxgauge.rescore("a", protocol="cv3").folder.name for _ in range(2)]
    assert folders == ["a_as_cv3_2"] * 2


def test_rescore_does_not_undo_a_run_that_was_scored_meanwhile(monkeypatch):
    voxgauge.score("said.csv", metrics="wer", out_dir="run")
    score_run = rescoring.score_run

    def score_again_first(setup, measured):
        put("said.csv", "id,text,lang,transcript_a\na,Try nginx,en,newer\n")
        voxgauge.score("said.csv", metrics="wer", out_dir="run")
        return score_run(setup, measured)

    monkeypatch.setattr(rescoring, "score_run", score_again_first)
    with pytest.raises(voxgauge.RunError, match="in the meantime"):
        voxgauge.rescore("run")
    assert voxgauge.load_run("run").items[0].measurement.transcripts == {"a": "newer"}


def test_another_scorers_second_set_of_files_is_kept_too():
    Path("theirs").mkdir()
    for name in ("first", "second"):
        Path("theirs/results.jsonl").unlink(missing_ok=True)
        shutil.copy(FROZEN / "imported.csv", "theirs/per_sample.csv")
        put("theirs/report.txt", name)
        voxgauge.rescore("theirs")
    kept = sorted(Path("theirs/original").glob("report*.txt"))
    assert [file.read_text() for file in kept] == ["first", "second"]


# Each process waits before it writes until all have chosen their folders.
TOGETHER = """
import sys, time, json, os, pathlib, voxgauge, voxgauge.api.scoring

save_run = voxgauge.api.scoring.save_run
for round, (source, options) in enumerate(json.loads(sys.argv[1])):
    def save_together(*arguments):
        pathlib.Path(f"ready{round}_{os.getpid()}").touch()
        deadline = time.monotonic() + 60
        while len(list(pathlib.Path().glob(f"ready{round}_*"))) < 3 and time.monotonic() < deadline:
            time.sleep(0.001)
        return save_run(*arguments)

    voxgauge.api.scoring.save_run = save_together
    print(voxgauge.score(source, metrics="wer", **options).folder)
"""


def test_runs_started_together_get_their_own_folders():
    header, ids = "id,text,lang,subset,transcript_a\n", "abc"
    put("all.csv", header + "".join(f"{id},Hello,en,{id},hello\n" for id in ids))
    processes = []
    for id in ids:
        put(f"{id}/items.csv", f"{header}{id},Hello,en,{id},hello\n")
        own = f"{id}/items.csv"
        rounds = [("all.csv", {"subsets": id}), (own, {}), (own, {"out_dir": "shared"})]
        command = [sys.executable, "-c", TOGETHER, json.dumps(rounds)]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    printed = [process.communicate()[0].split() for process in processes]

    rounds = zip(*printed, strict=True)
    for name, folders in zip(("all_quick", "items_quick", "shared"), rounds, strict=True):
        assert sorted(folders) == [name, f"{name}_2", f"{name}_3"]
        for id, folder in zip(ids, folders, strict=True):
            assert [score.item.id for score in voxgauge.load_run(folder).items] == [id]
            assert f"\n{id}," in Path(folder, "per_sample.csv").read_text("utf-8")
            assert len(list(Path(folder).iterdir())) == 5


def test_the_lock_of_a_killed_run_is_taken_over(monkeypatch):
    monkeypatch.setattr(lock, "_ABANDONED_AFTER_SECONDS", 0.05)
    Path("run/.voxgauge.lock").mkdir(parents=True)
    voxgauge.score("said.csv", metrics="wer", out_dir="run")
    assert len(list(Path("run").iterdir())) == 5
