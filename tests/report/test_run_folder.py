"""The run folder, on runs with supplied transcripts, which need no model."""

import json
import shutil
from pathlib import Path

import pytest

import voxgauge
from voxgauge.report import run_folder


def row(name, text, transcript, **columns):
    return {"id": name, "text": text, "lang": "en", "transcript_asr": transcript, **columns}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_mean_and_pooled_are_both_given_and_labelled(tmp_path):
    long = " ".join(["word"] * 18)
    rows = [row("a", "good day", "good night", team="x"), row("b", long, long, team="y")]
    voxgauge.score(rows, out_dir=tmp_path, group_by="team")

    summary = json.loads((tmp_path / "summary.json").read_text())
    report = (tmp_path / "report.txt").read_text()
    assert (summary["overall"]["wer_mean"], summary["overall"]["wer_pooled"]) == (0.25, 0.05)
    assert summary["overall"]["wer_substitutions"] == 1
    assert summary["by_team"]["x"]["wer_pooled"] == 0.5
    line = next(line for line in report.splitlines() if line.startswith("WER, pooled"))
    assert "5.00%" in line
    assert "mean 25.00%" in line


def test_transcripts_that_look_like_values_survive_rescore(tmp_path, read_csv):
    transcripts = ["None", "007", "1.250", "nan"]
    voxgauge.score([row(t, "Some text", t) for t in transcripts], out_dir=tmp_path)
    before = contents(tmp_path)
    for view in before.keys() - {"results.jsonl"}:
        (tmp_path / view).unlink()
    voxgauge.rescore(tmp_path)

    assert contents(tmp_path) == before
    assert [cells["transcript_asr"] for cells in read_csv(tmp_path)] == transcripts


def test_rescore_takes_a_new_lexicon(tmp_path):
    folder, lexicon = tmp_path / "run", tmp_path / "names.tsv"
    before = voxgauge.score([row("a", "Try nginx now", "try engine x now")], out_dir=folder)
    lexicon.write_text("nginx\tengine x\n")
    after = voxgauge.rescore(folder, lexicon=lexicon)
    lexicon.unlink()

    assert before.value("wer") > after.value("wer") == voxgauge.rescore(folder).value("wer") == 0
    assert before.signature != after.signature


def test_users_text_stays_text(tmp_path, read_csv):
    texts = ["=SUM(A1)", "+one", "-two", "@three", "<script>alert(1)</script> [red]\x1b[2J"]
    rows = [row(f"../{n}", text, text, subset=text, wer="mine") for n, text in enumerate(texts)]
    run = voxgauge.score(rows, out_dir=tmp_path / "run", name="[/bold]")

    cells = read_csv(run.folder)
    assert [c["text"] for c in cells[:4]] == [f"'{text}" for text in texts[:4]]
    assert (cells[0]["wer"], cells[0]["manifest_wer"]) == ("0.0", "mine")
    assert "<script>alert" not in (run.folder / "report.html").read_text()
    assert "<script>" not in run._repr_html_()
    assert "[red]" in str(run)
    assert "\x1b" not in str(run)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize("name", ["summary.json", "results.jsonl", "thesis.tex"])
def test_a_folder_that_is_not_a_run_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}\n')
    with pytest.raises(voxgauge.InputError, match=name):
        voxgauge.score([row("a", "Hello", "hello")], out_dir=tmp_path)
    assert contents(tmp_path) == {name: b'{"mine": 1}\n'}


def test_scores_may_go_in_the_folder_that_holds_the_clips(demo_copy):
    run = voxgauge.score("items.csv", wav_dir="good", out_dir=".", metrics="silence")
    assert voxgauge.load_run(demo_copy).items == run.items


def test_manifests_with_one_name_get_separate_default_folders(write_jsonl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (write_jsonl([row("a", "Hello", "hello")], f"{n}/items.jsonl") for n in "ab")
    folders = [voxgauge.score(path).folder.name for path in (first, second, first)]
    assert folders == ["items_quick", "items_quick_2", "items_quick"]


def test_a_failed_write_leaves_the_last_run_whole(tmp_path, monkeypatch):
    voxgauge.score([row("a", "Hello", "hello")], out_dir=tmp_path)
    before = contents(tmp_path)

    def disk_full(run):
        yield "id\n"
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(run_folder, "csv_lines", disk_full)
    with pytest.raises(voxgauge.RunError, match="No space left"):
        voxgauge.score([row("a", "Hello", "goodbye")], out_dir=tmp_path)
    assert contents(tmp_path) == before


def test_a_moved_run_is_rescored_and_finds_the_clips_that_moved_with_it(demo_copy, tmp_path):
    before = voxgauge.score("items.csv", wav_dir="good", metrics="silence")
    alone = shutil.copytree(before.folder, tmp_path / "alone")
    moved = demo_copy.rename(tmp_path / "moved")
    after = voxgauge.rescore(moved / "good_quick")

    assert all(Path(score.item.audio).is_file() for score in after.items)
    assert voxgauge.rescore(alone).summary == after.summary == before.summary


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines[:-1], "1 of 2 items"),
        (lambda lines: [*lines[:-1], lines[-1][:40]], "line 3"),
        (lambda lines: [lines[0].replace('"format_version":3', '"format_version":99')], "newer"),
    ],
)
def test_a_damaged_record_is_refused(tmp_path, damage, message):
    voxgauge.score([row(name, "Hello", "hello") for name in "ab"], out_dir=tmp_path)
    record = tmp_path / "results.jsonl"
    record.write_text("\n".join(damage(record.read_text().splitlines())))
    with pytest.raises(voxgauge.InputError, match=message):
        voxgauge.rescore(tmp_path)


def test_a_run_of_format_1_opens_whole(tmp_path):
    """The stored file is as release 0.1.0 wrote it. Never edit it: add a migration."""
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "run")
    _, *stored = map(json.loads, (folder / "results.jsonl").read_text("utf-8").splitlines())
    opened, rescored = voxgauge.load_run(folder), voxgauge.rescore(folder)

    assert [score.values for score in opened.items] == [line["values"] for line in stored]
    for score, line in zip(rescored.items, stored, strict=True):
        assert score.measurement.transcripts == line["measurement"]["transcripts"]
        assert score.human.transcripts == line["human"]["transcripts"]
        assert (score.similarity, score.mos) == (
            line["values"]["similarity"],
            line["values"]["mos"],
        )
        assert score.item.extra == {"emotion": "calm"}
    assert rescored.setup.lexicon == {"km": ["clicks"]}
