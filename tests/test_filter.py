"""`voxgauge filter`: which rows it keeps, and that its files read back as manifests."""

import base64
import csv
import datetime
import json
import shutil
import sys
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import soundfile

import voxgauge
from voxgauge import demo

TEXTS = {"a": '"Well," she said, "no."', "b": "=1+1, or so", "c": "Clicks.", "d": "Nothing."}
CLEAN = "--require", "clicks<=0", "bandwidth>6000"


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """The working folder: a and b are clean, c has clicks, and d is silent."""
    (tmp_path / "wavs").mkdir()
    monkeypatch.chdir(tmp_path)
    speech, rate = soundfile.read(demo.FOLDER / "good" / "price.flac")
    clicked = speech.copy()
    clicked[3000::7000] = 0.9
    for name, samples in zip(TEXTS, (speech, speech[:-4000], clicked, speech * 0), strict=True):
        soundfile.write(f"wavs/{name}.wav", samples, rate)
    return tmp_path


@pytest.fixture
def rows(corpus):
    return [
        {"audio_filepath": f"wavs/{name}.wav", "Sentence": text, "votes": n, "reason": "mine"}
        for n, (name, text) in enumerate(TEXTS.items())
    ]


def scored(manifest, out_dir="run", **options):
    return voxgauge.score(manifest, metrics="signal", lang="en", out_dir=out_dir, **options)


def read_back(manifest, **options):
    run = scored(manifest, f"{manifest}_run", **options)
    return [(score.item.text, Path(score.item.audio).name) for score in run.items]


def expected(names):
    return [(TEXTS[name], f"{name}.wav") for name in names]


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def test_rows_keep_their_columns_and_the_rejected_say_why(cli, rows, write_jsonl):
    scored(write_jsonl(rows))
    done = cli("filter", "run", *CLEAN, "--out", "kept.jsonl", "--rejected", "bad.jsonl")

    assert done.code == 0
    assert "Kept 2 of 4" in done.out
    assert read_jsonl("kept.jsonl") == rows[:2]
    bad = read_jsonl("bad.jsonl")
    clicks, silent = (row.pop("filter_reason") for row in bad)
    assert bad == rows[2:]
    assert clicks.startswith("clicks<=0: clicks")
    assert "silent" in silent


@pytest.mark.parametrize(
    "name", ["x.csv", "away/x.tsv", "away/x.json", "x.xlsx", "x.parquet", "x.txt", "away/x.txt"]
)
def test_every_format_reads_back(cli, rows, write_jsonl, name):
    scored(write_jsonl(rows))
    kept, bad = name.replace("x.", "kept."), name.replace("x.", "bad.")
    done = cli("filter", "run", *CLEAN, "--out", kept, "--rejected", bad)

    assert read_back(kept, wav_dir="wavs" if "--wav-dir" in done.out else None) == expected("ab")
    assert read_back(bad) == expected("cd")


@pytest.mark.parametrize(
    "line", ["{0}|{1}|{1} Said.", "wavs/{0}.wav|7|{1}", "{0}|al|{1}", "wavs/{0}.wav|{1}"]
)
def test_a_list_keeps_its_lines(cli, corpus, line):
    lines = [line.format(*pair) + "\n" for pair in TEXTS.items()]
    Path("metadata.csv").write_text("".join(lines))
    scored("metadata.csv")
    cli("filter", "run", *CLEAN, "--out", "metadata_clean.csv")
    assert Path("metadata_clean.csv").read_text() == "".join(lines[:2])


def test_an_audio_folders_metadata_keeps_its_header(cli, corpus):
    Path("metadata.csv").write_text("file_name,text\nwavs/a.wav,Yes.\nwavs/c.wav,No.\n")
    scored("metadata.csv")
    cli("filter", "run", *CLEAN, "--out", "metadata_clean.csv")
    assert Path("metadata_clean.csv").read_text() == "file_name,text\nwavs/a.wav,Yes.\n"


def test_a_named_column_a_wav_dir_and_a_missing_clip(cli, corpus, write_jsonl):
    manifest = write_jsonl([{"id": name, "words": "Any."} for name in "acz"])
    scored(manifest, wav_dir="wavs", columns={"text": "words"}, allow_missing=True)
    cli("filter", "run", *CLEAN, "--out", "kept.jsonl", "--rejected", "bad.csv")

    assert read_jsonl("kept.jsonl") == [{"id": "a", "words": "Any.", "audio": "wavs/a.wav"}]
    with Path("bad.csv").open() as file:
        assert {row["id"]: "missing" in row["reason"] for row in csv.DictReader(file)} == {
            "c": False,
            "z": True,
        }


def test_a_run_is_enough_when_its_manifest_has_changed(cli, rows, write_jsonl):
    scored(write_jsonl(rows))
    write_jsonl([row | {"Sentence": "Edited since."} for row in rows])
    assert "as the run stored them" in cli("filter", "run", *CLEAN, "--out", "kept.csv").out
    assert read_back("kept.csv") == expected("ab")


def test_clips_without_texts_give_a_list_of_paths(cli, corpus):
    scored("wavs")
    cli("filter", "run", *CLEAN, "--out", "kept.txt")
    assert Path("kept.txt").read_text() == "wavs/a.wav\nwavs/b.wav\n"


def test_embedded_audio_outlives_the_cache(cli, corpus):
    audio = [{"bytes": Path(f"wavs/{name}.wav").read_bytes(), "path": name} for name in "ac"]
    pyarrow.parquet.write_table(pyarrow.table({"audio": audio, "text": ["A.", "C."]}), "in.parquet")
    cached = Path(scored("in.parquet").items[0].item.audio).parent
    cli("filter", "run", *CLEAN, "--out", "kept.jsonl")
    shutil.rmtree(cached)

    (row,) = read_jsonl("kept.jsonl")
    assert Path(row["audio"]).read_bytes() == audio[0]["bytes"]


@pytest.mark.parametrize(
    ("condition", "kept"),
    [("defects<=0", "ab"), ("clicks>0", "c"), ("duration_sec>0", "abc"), ("reward>0.6", "ab")],
)
def test_conditions_and_a_failed_clip_meets_none(cli, rows, write_jsonl, condition, kept):
    scored(write_jsonl(rows))
    cli("filter", "run", "--require", condition, "--out", "kept.csv")
    assert read_back("kept.csv") == expected(kept)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--require", "wer<0.1", "--out", "kept.csv"), "names nothing"),
        (("--require", "wrong_voice<=0", "--out", "kept.csv"), "no row"),
        ((*CLEAN, "--out", "items.jsonl"), "the data that was scored"),
        ((*CLEAN, "--out", "run/results.jsonl"), "part of the run"),
        ((*CLEAN, "--out", "kept.csv", "--rejected", "./kept.csv"), "the same file"),
        ((*CLEAN, "--out", "kept.pdf"), ".parquet"),
    ],
)
def test_what_is_refused_writes_nothing(cli, rows, write_jsonl, arguments, cause):
    scored(write_jsonl(rows))
    done = cli("filter", "run", *arguments)
    assert (done.code, cause in done.err) == (2, True)
    assert not list(Path().glob("*kept*"))
    assert read_jsonl("items.jsonl") == rows


def test_nemos_manifest_stays_json_lines_with_numbers(cli, rows, write_jsonl):
    rows = [row | {"duration": 3.0, "scores": {"snr": [12.5]}} for row in rows]
    scored(write_jsonl(rows, "train.json"))
    for name in ("kept.json", "kept.parquet"):
        cli("filter", "run", *CLEAN, "--out", name)
    assert read_jsonl("kept.json") == rows[:2]
    assert pyarrow.parquet.read_table("kept.parquet").to_pylist() == rows[:2]


def test_a_header_of_pipes_is_kept(cli, corpus):
    lines = ["audio_file|text|speaker_name\n", "wavs/a.wav|Yes, sir.|al\n", "wavs/c.wav|No.|al\n"]
    Path("metadata_train.csv").write_text("".join(lines))
    scored("metadata_train.csv")
    cli("filter", "run", *CLEAN, "--out", "metadata_clean.csv")
    assert Path("metadata_clean.csv").read_text() == "".join(lines[:2])


def test_a_seed_tts_lists_prompts_are_not_taken_for_texts(cli, corpus):
    Path("meta.lst").write_text("a|Yes.|wavs/b.wav\n")
    scored("meta.lst", wav_dir="wavs")
    cli("filter", "run", *CLEAN, "--out", "kept.txt")
    assert Path("kept.txt").read_text() == "a|Yes.|Yes.\n"


@pytest.mark.parametrize("transfer", [shutil.copytree, shutil.move])
def test_a_run_finds_the_manifest_that_went_with_it(cli, rows, write_jsonl, transfer):
    manifest = write_jsonl(rows, "old/items.jsonl")
    shutil.move("wavs", "old")
    scored(manifest, "old/run")
    transfer("old", "new")
    cli("filter", "new/run", *CLEAN, "--out", "new/kept.jsonl")
    assert read_jsonl("new/kept.jsonl") == rows[:2]


def test_a_clip_is_not_kept_on_the_scores_of_the_one_it_replaced(cli, rows, write_jsonl):
    scored(write_jsonl(rows))
    shutil.copy("wavs/c.wav", "wavs/a.wav")
    Path("wavs/b.wav").touch()
    assert "1  the clip has changed" in cli("filter", "run", *CLEAN, "--out", "kept.csv").out
    assert read_back("kept.csv") == expected("b")


@pytest.mark.parametrize("name", ["metadata.csv", "kept.jsonl", "kept.xlsx"])
def test_a_table_of_clips_without_texts_reads_back(cli, corpus, name):
    scored("wavs")
    cli("filter", "run", *CLEAN, "--out", name)
    assert read_back(name, columns={"text": ""}) == [("", "a.wav"), ("", "b.wav")]


@pytest.mark.skipif(sys.platform != "linux", reason="others allow no such name")
@pytest.mark.parametrize("name", ["kept.csv", "kept.xlsx", "kept.parquet"])
def test_a_path_that_the_format_cannot_hold_is_refused(cli, corpus, name):
    scored(Path("wavs").rename("caf\udce9"))
    done = cli("filter", "run", *CLEAN, "--out", name)
    assert (done.code, "not UTF-8" in done.err, Path(name).exists()) == (2, True, False)


def test_a_deleted_clip_is_rejected(cli, rows, write_jsonl):
    scored(write_jsonl(rows))
    Path("wavs/a.wav").unlink()
    done = cli("filter", "run", *CLEAN, "--out", "kept.jsonl", "--rejected", "bad.jsonl")
    assert "Kept 1 of 4" in done.out
    assert read_jsonl("kept.jsonl") == rows[1:2]
    assert "deleted" in read_jsonl("bad.jsonl")[0]["filter_reason"]


@pytest.fixture
def typed_table(corpus):
    """Rows a to d, with types that Python's own values do not keep."""
    columns = {
        "audio": [{"bytes": Path(f"wavs/{n}.wav").read_bytes(), "path": f"{n}.wav"} for n in TEXTS],
        "text": pyarrow.array(TEXTS.values(), pyarrow.large_string()),
        "blob": [b"\0\xff", None, b"", b"x"],
        "vector": pyarrow.array([[0.1, 0.2]] * 4, pyarrow.list_(pyarrow.float32())),
        "votes": pyarrow.array([1, None, 3, 4], pyarrow.uint8()),
        "mood": pyarrow.array(["sad", "calm"] * 2).dictionary_encode(),
        "when": pyarrow.array([1, 2, 3, 4], pyarrow.timestamp("ms", "UTC")),
        "nothing": pyarrow.nulls(4, pyarrow.int16()),
    }
    return pyarrow.table(columns, metadata={"huggingface": "{}"})


@pytest.mark.parametrize("audio", ["embedded", "bytes", "paths", "structs of paths"])
def test_parquet_keeps_its_values_and_types(cli, typed_table, audio, monkeypatch):
    paths = [f"wavs/{name}.wav" for name in TEXTS]
    embedded = typed_table["audio"].combine_chunks()
    column = {
        "embedded": embedded,
        "bytes": embedded.field("bytes"),
        "paths": pyarrow.array(paths),
        "structs of paths": pyarrow.array([{"path": path} for path in paths], embedded.type),
    }[audio]
    table = typed_table.set_column(0, "audio", column)
    Path("data").mkdir()
    for n, part in enumerate((table.take([2, 0]), table.take([1, 3]))):
        pyarrow.parquet.write_table(part, f"data/train-0000{n}-of-00002.parquet")
    source = pyarrow.parquet.read_table("data")
    scored("data")
    shutil.rmtree(voxgauge.files.cache_dir())
    monkeypatch.setenv("VOXGAUGE_CACHE", "another_cache")
    cli("filter", "run", *CLEAN, "--out", "kept.parquet", "--rejected", "bad.parquet")

    kept, bad = (pyarrow.parquet.read_table(f"{name}.parquet") for name in ("kept", "bad"))
    assert kept.schema.equals(source.schema, check_metadata=True)
    assert kept.to_pylist() == source.take([1, 2]).to_pylist()
    assert bad.drop_columns("reason").to_pylist() == source.take([0, 3]).to_pylist()
    cli("filter", "run", *CLEAN, "--out", "away/kept.parquet")
    assert pyarrow.parquet.read_schema("away/kept.parquet").equals(source.schema)
    assert [score.status for score in scored("away/kept.parquet", "again").items] == ["ok"] * 2


def test_parquet_with_no_row_kept_or_with_other_clips(cli, typed_table):
    pyarrow.parquet.write_table(typed_table, "in.parquet")
    scored("in.parquet", wav_dir="wavs")
    cli("filter", "run", "--require", "duration_sec>99", "--out", "none.parquet")
    cli("filter", "run", *CLEAN, "--out", "kept.parquet")
    none, kept = (pyarrow.parquet.read_table(f"{name}.parquet") for name in ("none", "kept"))
    assert (none.num_rows, none.schema) == (0, pyarrow.parquet.read_schema("in.parquet"))
    assert kept["audio"].to_pylist() == ["wavs/a.wav", "wavs/b.wav"]
    assert kept["blob"].to_pylist() == [b"\0\xff", None]


def test_bytes_are_base64_in_a_format_that_has_none(cli, typed_table):
    pyarrow.parquet.write_table(typed_table, "in.parquet")
    scored("in.parquet")
    cli("filter", "run", *CLEAN, "--out", "kept.jsonl")
    assert base64.b64decode(read_jsonl("kept.jsonl")[0]["blob"]) == b"\0\xff"


def test_json_numbers_stay_numbers_in_every_column(cli, rows, write_jsonl):
    rows = [row | {"id": n + 0.5, "sample_rate": 16000.0} for n, row in enumerate(rows)]
    scored(write_jsonl(rows))
    cli("filter", "run", *CLEAN, "--out", "kept.jsonl")
    assert read_jsonl("kept.jsonl") == rows[:2]


def test_a_sheet_keeps_its_dates_and_numbers(cli, corpus):
    cells = [
        ("audio", "text", "recorded", "snr", "checked"),
        ("wavs/a.wav", "Yes.", datetime.datetime(2024, 1, 2), 12.5, True),
    ]
    book = openpyxl.Workbook()
    for row in cells:
        book.active.append(row)
    book.save("items.xlsx")
    scored("items.xlsx")
    cli("filter", "run", *CLEAN, "--out", "kept.xlsx")
    assert list(openpyxl.load_workbook("kept.xlsx").active.values) == cells


@pytest.mark.parametrize(
    ("suffix", "header", "line"),
    [
        (".csv", "audio_file|text\n", "wavs/{}.wav|Yes, sir.\n"),
        (".csv", "audio;text;snr\n", "wavs/{}.wav;Yes, sir.;1,5\n"),
        (".csv", "audio\ttext\n", "wavs/{}.wav\tYes, sir.\n"),
        (".txt", "audio\ttext\n", "wavs/{}.wav\tYes, sir.\n"),
        (".csv", "", "wavs/{}.wav|Mary Ann|Yes, sir.\n"),
        (".csv", "", 'wavs/{}.wav,"Yes, sir."\n'),
        (".tsv", "", "wavs/{}.wav\tYes, sir.\n"),
        (".list", "", "wavs/{}.wav|小明|JP|はい。\n"),
    ],
)
def test_a_file_of_the_same_kind_keeps_its_separator(cli, corpus, suffix, header, line):
    Path(f"train{suffix}").write_text(header + line.format("a") + line.format("c"), "utf-8")
    text = scored(f"train{suffix}").items[0].item.text
    cli("filter", "run", *CLEAN, "--out", f"kept{suffix}", "--rejected", f"bad{suffix}")
    assert Path(f"kept{suffix}").read_text("utf-8") == header + line.format("a")
    assert read_back(f"bad{suffix}") == [(text, "c.wav")]


def test_a_list_whose_columns_were_named_keeps_its_lines(cli, corpus):
    Path("train.txt").write_text("yes|x|wavs/a.wav\nno|y|wavs/c.wav\n")
    scored("train.txt", columns={"text": "column1", "audio": "column3"})
    cli("filter", "run", *CLEAN, "--out", "kept.txt")
    assert Path("kept.txt").read_text() == "yes|x|wavs/a.wav\n"
