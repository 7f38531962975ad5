"""Several systems or takes in one command, one clip, and clips with no texts."""

import io
import json
import shutil
from pathlib import Path

import pytest
import soundfile
from rich.console import Console

import voxgauge
from voxgauge.benchmarks import Definition
from voxgauge.engine.runners.local import LocalRunner
from voxgauge.errors import InputError
from voxgauge.report.text_table import TextTable, print_table

TINY = "openai/whisper-tiny"
SILENCE = ("--metrics", "silence")
BOTH = ("--wav-dir", "good", "--wav-dir", "faulty")


@pytest.fixture(autouse=True)
def _no_benchmark_is_downloaded(monkeypatch):
    def refuse():
        raise AssertionError("tried to download a benchmark")

    monkeypatch.setattr("voxgauge.benchmarks.zerobench._download", refuse)


def read(path):
    return json.loads(Path(path).read_text("utf-8"))


def test_each_model_measures_every_system_at_once(demo_copy, model_work):
    Path("two.csv").write_text("\n".join(Path("items.csv").read_text().splitlines()[:3]))
    options = {"metrics": "similarity,mos", "no_cache": True}
    comparison = voxgauge.score_systems("two.csv", ["good", "faulty"], **options)
    assert len(model_work) == len(dict(model_work)) == 2
    alone = voxgauge.score("two.csv", wav_dir="faulty", out_dir="alone", metrics="similarity,mos")
    assert comparison.runs[1].signature == alone.signature
    for ours, theirs in zip(comparison.runs[1].items, alone.items, strict=True):
        assert ours.values == pytest.approx(theirs.values, abs=1e-4)


def test_several_folders_are_scored_compared_and_gated(demo_copy, cli):
    options = [*BOTH, *SILENCE, "--out-dir", "out", "--baseline", "faulty/"]
    shown = cli("score", "items.csv", *options, "--require", "dead_air<=0")
    assert (shown.code, shown.out.count("PASS"), shown.out.count("FAIL")) == (1, 1, 1)
    document = read("out/comparison.json")
    assert shown.out.startswith(document["verdict"])
    assert document["baseline"] == "faulty"
    for row in document["leaderboard"]:
        run = voxgauge.load_run(f"out/{row['name']}_quick")
        assert row["values"]["excess_silence"] == pytest.approx(run.value("excess_silence"))


def test_folders_of_one_name_are_named_by_what_differs(demo_copy, cli):
    for step, system in ((2000, "good"), (500, "faulty")):
        shutil.copytree(system, f"step{step}/wavs")
    Path("step500/wavs/price.flac").unlink()
    folders = ["--wav-dir", "step2000/wavs", "--wav-dir", "step500/wavs"]
    shown = cli("score", "items.csv", *folders, *SILENCE, "--allow-missing")
    assert read("comparison.json")["steps"] == {"step500": 500, "step2000": 2000}
    assert "Clips are missing from step500" in shown.out
    assert "the 11 items that all runs have in common" in shown.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("items.csv --wav-dir good --wav-dir ./good", "twice"),
        ("items.csv --wav-dir good --wav-dir faulty --name x", "--name is for one system"),
        ("items.csv --wav-dir good --wav-dir faulty --primary wer", "Choose from"),
        ("items.csv --wav-dir good --wav-dir faulty --baseline other", "not a run folder"),
        ("items.csv --wav-dir good --wav-dir prompts", "12 of 12 clips are missing"),
        ("items.csv --wav-dir good --primary mos", "a --wav-dir for each"),
        ("items.csv --wav-dir good --takes", "a --wav-dir for each take"),
        ("items.csv --text Hello", "--text is for one clip"),
        ("items.csv --wav-dir good --ref-audio prompts/john.flac", "ref_audio column"),
        ("--text Hello --wav-dir good", "clip.wav --text"),
        ("none.wav --text Hello", "none.wav does not exist"),
        ("good/price.flac --text Grüße", "--lang"),
        ("good/price.flac --text Hello --ref-audio none.wav", "none.wav is not a file"),
        ("good --metrics wer", "no texts"),
        ("items.csv faulty", "takes one source, not also faulty"),
        ("good --require wer<5%", "no texts"),
    ],
)
def test_refusals_come_before_any_model(demo_copy, cli, monkeypatch, arguments, message):
    monkeypatch.setattr(LocalRunner, "run", None)
    refused = cli("score", *arguments.split(), "--metrics", "mos")
    message = "names nothing" if "--require" in arguments else message
    assert (refused.code, message in refused.err) == (2, True), refused.err


def test_folders_as_takes(demo_copy, cli, read_csv):
    for seed, system in enumerate(["good", "faulty"]):
        shutil.copytree(system, f"ours_seed{seed}")
    folders = ["--wav-dir", "ours_seed0", "--wav-dir", "ours_seed1"]
    shown = cli("score", "items.csv", *folders, "--takes", *SILENCE)
    run, rows = voxgauge.load_run("ours_quick"), read_csv(Path("ours_quick"))
    assert (run.complete, len({(row["id"], row["take"]) for row in rows})) == (True, 24)
    alone = voxgauge.score("items.csv", wav_dir="faulty", metrics="silence")
    takes = read("ours_quick/summary.json")["takes"]
    assert takes["spread"]["excess_silence"]["values"][1] == alone.value("excess_silence")
    flagged = {score.item.id for score in alone.items if score.flags}
    assert {item["id"] for item in takes["sometimes"]} == flagged != set()
    assert "Fail in every take: none." in shown.out
    assert voxgauge.compare(run, alone).n_items == 12
    with pytest.raises(InputError, match="score_systems"):
        voxgauge.score("items.csv", wav_dir=["good", "faulty"])


def test_a_take_column(demo_copy, cli):
    rows = [f"{id},Some {id}.,{take}" for id in ("price", "date") for take in ("good", "faulty")]
    Path("own.csv").write_text("\n".join(["id,text,seed", *rows]))
    options = ["--wav-dir", ".", *SILENCE, "--out-dir", "run"]
    assert "`take` column" in cli("score", "own.csv", *options).err
    assert cli("score", "own.csv", *options, "--column", "take=seed").code == 0
    run = voxgauge.load_run("run")
    assert [Path(s.item.audio).parent.name for s in run.items] == ["good", "faulty"] * 2
    assert run.takes.n_items == 2
    Path("own.csv").write_text("id,text,take\nprice,One.,good\nprice,Two.,faulty\n")
    assert "row 3: this take of 'price' has another `text`" in cli("score", "own.csv").err


@pytest.mark.parametrize("condition", ["failed<=0", "dead_air<=0", "defects<5%", "loudness<0"])
def test_a_missing_clip_does_not_help_a_gate(demo_copy, cli, condition):
    command = ["score", "items.csv", "--wav-dir", "good", *SILENCE, "--allow-missing", "--require"]
    assert cli(*command, condition).code == 0
    Path("good/price.flac").write_bytes(b"")
    broken = cli(*command, condition).code
    Path("good/price.flac").unlink()
    assert cli(*command, condition).code == broken == (condition != "loudness<0")


def test_a_missing_clip_counts_as_errors_for_all_its_words(demo_copy, cli, write_jsonl):
    short = [{"text": "Go on.", "transcript_a": "go on", "audio": "good/price.flac"}] * 20
    rows = [*short, {"text": "Go on. " * 20, "transcript_a": "go", "audio": "lost.wav"}]
    path = shutil.copy(write_jsonl(rows), "own.jsonl")
    command = ["score", path, "--lang", "en", "--metrics", "wer", "--allow-missing", "--require"]
    assert [cli(*command, f"wer<{limit}%").code for limit in (45, 60)] == [1, 0]


def test_one_clip(demo_copy, cli):
    before = set(Path().iterdir())
    samples, rate = soundfile.read("good/window.flac")
    soundfile.write("good/window.flac", [*samples, *[0] * 4 * rate], rate)
    options = [
        "--asr",
        TINY,
        "--metrics",
        "wer,similarity,silence",
        "--ref-audio",
        "prompts/john.flac",
    ]
    shown = cli("score", "good/window.flac", "--text", "Please close the piano.", *options)
    assert shown.code == 0
    for part in (
        "text        please close the piano",
        '"piano" heard as',
        "  dead_air",
        "Similarity 0.",
    ):
        assert part in shown.out
    assert set(Path().iterdir()) == before
    assert "Signature" not in shown.out
    assert "Signature" in cli("score", "good/window.flac", *SILENCE, "--verbose").out


def test_a_folder_with_no_texts(demo_copy, cli, shared_cache):
    Path("good/more").mkdir()
    Path("good/price.flac").rename("good/more/price.flac")
    Path("good/log.txt").write_text("Loaded the model.")
    Path("good/empty.wav").touch()
    shown = cli("score", "good", "--skip-utmos", "--asr", TINY)
    run = voxgauge.load_run("good_quick")
    assert "Left out, as the clips have no texts: wer, pronunciation." in shown.out
    assert len(run.items) == 13
    assert {s.item.id: s.status != "ok" for s in run.items}.items() >= {
        ("more/price", False),
        ("empty", True),
    }
    assert run.summary.overall.figures["excess_silence"].interval

    Path("faulty/config.json").write_text('{"seed": 1}')
    assert "No manifest was used" in cli("score", "faulty", *SILENCE).out
    assert "11 items" in cli("compare", "good_quick", "faulty_quick", "--common").out
    Path("faulty/config.json").rename("faulty/metadata.json")
    assert cli("score", "faulty", *SILENCE).code == 2


@pytest.mark.parametrize("folders", [BOTH, ("good", "faulty")], ids=" ".join)
def test_several_folders_with_no_texts(folders, demo_copy, cli):
    shown = cli("score", *folders, *SILENCE)
    together = json.loads(Path("comparison.json").read_text("utf-8"))
    assert (shown.code, together["n_items"]) == (0, 12)
    assert cli("score", "good", *SILENCE).code == cli("score", "faulty", *SILENCE).code == 0
    assert cli("compare", "good_quick", "faulty_quick").code == 0
    assert (
        json.loads(Path("comparison.json").read_text("utf-8"))["leaderboard"]
        == together["leaderboard"]
    )
    assert len(list(Path().glob("*_quick*"))) == 2

    assert cli("score", *folders, *SILENCE, "--takes", "--out-dir", "takes").code == 0
    assert voxgauge.load_run("takes").takes.names == ("good", "faulty")


def test_a_folder_with_no_texts_cannot_leave_out_its_bad_clips(demo_copy):
    Path("faulty/price.flac").unlink()
    with pytest.raises(InputError, match="faulty lacks 1 of the folders' 12 clips: price"):
        voxgauge.score_systems(None, ["good", "faulty"], metrics="silence")
    partly = voxgauge.score_systems(None, ["good", "faulty"], metrics="silence", allow_missing=True)
    assert (partly.n_items, [run.complete for run in partly.runs]) == (11, [True, False])

    Path("good/date.txt").write_text("A date.")
    with pytest.raises(InputError, match="do not have the same text for 'date'"):
        voxgauge.score_systems(None, ["good", "faulty"], metrics="silence", allow_missing=True)


def test_a_benchmarks_rows_repeated_are_takes(demo_copy, monkeypatch):
    rows = [{"id": name, "text": f"A {name}.", "lang": "en"} for name in ("price", "date")]
    known = Definition(name="mine", read=lambda request: rows, protocol="quick")
    monkeypatch.setattr("voxgauge.benchmarks.loading.find_named", {"mine": known}.get)
    again = [
        row | {"id": f"{system}/{row['id']}", "voxgauge_benchmark": "mine"}
        for system in ("good", "faulty")
        for row in rows
    ]
    run = voxgauge.score(again, wav_dir=".", out_dir="run", metrics="silence")
    assert (run.takes.names, run.takes.n_items) == (("1", "2"), 2)


def test_texts_whose_clips_are_elsewhere_in_the_folder_are_not_passed_over(demo_copy, cli):
    shutil.copytree("good", "set/wavs")
    Path("set/price.txt").write_text("Each ticket.")
    assert "--wav-dir" in cli("score", "set", *SILENCE).err


def test_a_shell_pattern_gives_several_folders(demo_copy, cli):
    assert cli("score", "items.csv", "--wav-dir", "good", "faulty", *SILENCE).code == 0
    assert {row["name"] for row in read("comparison.json")["leaderboard"]} == {"good", "faulty"}


def test_a_defect_rate_of_fewer_flags_says_which(demo_copy, cli):
    cli("score", "items.csv", "--wav-dir", "good", *SILENCE)
    cli("score", "items.csv", "--wav-dir", "faulty", "--metrics", "silence,signal")
    assert "The defect rate leaves out clicks, " in cli("compare", "good_quick", "faulty_quick").out


def test_what_a_benchmark_lacks_is_named_once(demo_copy, cli):
    refused = cli("score", "seed-tts", "--data", "nowhere", "--wav-dir", "good", "--asr", "nope")
    lines = refused.err.splitlines()
    assert len(lines) == len(set(lines)) > 1, refused.err


def test_the_command_writes_the_comparison_that_whole_runs_give(demo_copy, cli, shared_cache):
    Path("two.csv").write_text("\n".join(Path("items.csv").read_text().splitlines()[:3]))
    voxgauge.score_systems("two.csv", ["good", "faulty"], metrics="wer,defects", asr=TINY)
    shutil.move("faulty_quick", "moved")
    runs = [voxgauge.load_run(folder) for folder in ("good_quick", "moved")]
    voxgauge.compare(*runs, out_dir="whole")
    assert cli("compare", "good_quick", "moved", "--out-dir", "brief").code == 0
    for name in ("comparison.json", "comparison.html"):
        whole, brief = (Path(side, name).read_text("utf-8") for side in ("whole", "brief"))
        assert whole.replace("whole%2F", "brief%2F") == brief

    before, stale = (voxgauge.compare("good_quick", "moved") for _ in range(2))
    assert [run.items for run in before.runs] == [run.items for run in runs]
    voxgauge.score("two.csv", wav_dir="good", metrics="silence")
    with pytest.raises(InputError, match="good_quick has changed since it was compared"):
        _ = stale.runs


def test_takes_are_not_counted_as_items_on_the_page(demo_copy, cli):
    cli("score", "items.csv", *BOTH, "--takes", *SILENCE, "--out-dir", "run")
    assert "12 items in 2 takes" in Path("run/report.html").read_text("utf-8")


def test_a_wide_table_breaks_no_word():
    header = ["subset", *(f"Human Similarity {n}" for n in range(12))]
    console = Console(file=io.StringIO(), width=100)
    print_table(TextTable(header, [["dates", *["0.061 s"] * 12]]), console)
    shown = console.file.getvalue()
    assert shown.count("Similarity") == shown.count("0.061 s") == 12
