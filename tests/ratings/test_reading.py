"""Other people's tables of ratings, and finding their clips in the runs."""

import json
import shutil
from dataclasses import replace
from statistics import fmean

import numpy as np
import pandas
import pytest
import yaml

import voxgauge
from voxgauge.errors import InputError
from voxgauge.records.scores import AudioFile

SYSTEMS = ("F5-TTS", "base")
WORDS = {5: "Excellent", 4: "Good", 3: "Fair", 2: "Poor", 1: "Bad"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("study")


@pytest.fixture(scope="module")
def runs(run_of, folder):
    return [run_of(folder, name) for name in SYSTEMS]


@pytest.fixture(scope="module")
def rows(panel):
    return panel({"F5-TTS": 4, "base": 2.8})


@pytest.fixture(scope="module")
def same_as_rows(runs, rows):
    """Checks that a table gives the plain means of `rows`, with their listeners and items."""

    def check(ratings, own_runs=runs, **options):
        comparison = voxgauge.compare(*own_runs, ratings=ratings, **options)
        means = [fmean(row[3] for row in rows if row[1] == system) for system in SYSTEMS]
        assert comparison.values["listeners"] == pytest.approx(means)
        assert comparison.size == (60, 5, 6)
        clip_mean = fmean(row[3] for row in rows if row[1:3] == ("base", 4))
        assert comparison.items[4][1].values["listeners"] == pytest.approx(clip_mean)
        return comparison

    return check


@pytest.mark.parametrize(
    "spelling",
    [
        "{folder}/{system}/item{item}.wav",
        "{system}/item{item}.wav",
        "./{system}/item{item}",
        "C:\\Users\\me\\test\\{system}\\item{item}.WAV",
        "https://example.invalid/bucket/{system}/item{item}.mp3?signature=1",
        "/elsewhere/{system}/wavs/item{item}.wav",
        "audio/item{item}/{system}.wav",
        "{system}_item{item}.wav",
        "item{item}-{system}.wav",
    ],
)
def test_paths(write_csv, rows, folder, same_as_rows, spelling):
    table = [(spelling.format(folder=folder, system=s, item=i), who, v) for who, s, i, v in rows]
    assert not same_as_rows(write_csv("audio_path,evaluator_id,score", table)).ratings.unmatched


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("listener,system,item,rating", lambda w, s, i, v: (w, s, f"item{i}", v)),
        ("Rater ID,Model,Utterance,MOS", lambda w, s, i, v: (w, s.replace("-", "_"), i, v)),
        ("worker,condition,file,vote", lambda w, s, i, v: (w, s.upper(), f"item{i}.wav", WORDS[v])),
        (
            "id,user,system,clip,answer",
            lambda w, s, i, v: (v, w, s, f"item{i}", f"{v} - {WORDS[v]}"),
        ),
        ("judge,system,item,score", lambda w, s, i, v: (w, f"{s}_quick", f"{i}.0", f"{v},0")),
    ],
)
def test_names(write_csv, rows, same_as_rows, header, row):
    same_as_rows(write_csv(header, [row(*one) for one in rows], delimiter=";", encoding="utf-16"))


@pytest.mark.parametrize(
    "listed", [str, json.dumps, lambda cells: str(np.array(cells)), lambda c: ";".join(map(str, c))]
)
def test_lists_in_a_cell(write_csv, rows, same_as_rows, listed):
    table = []
    for system, item in dict.fromkeys(row[1:3] for row in rows):
        own = [row for row in rows if row[1:3] == (system, item)]
        table.append(
            (f"item{item}", system, listed([r[3] for r in own]), listed([r[0] for r in own]))
        )
    same_as_rows(write_csv("signal,condition,ratings,participant_ids", table))


def test_other_formats_and_a_column_for_each_listener(rows, same_as_rows, tmp_path):
    frame = pandas.DataFrame(rows, columns=["listener", "system", "item", "rating"])
    frame.to_excel(tmp_path / "r.xlsx", startrow=2)
    frame.to_parquet(tmp_path / "r.parquet")
    frame.to_json(tmp_path / "r.json")
    frame.to_json(tmp_path / "r.jsonl", orient="records", lines=True)
    wide = frame.pivot_table("rating", ["system", "item"], "listener")
    wide.rename(columns=lambda name: name.replace("w", "rater_")).assign(mos=1).to_csv(
        tmp_path / "wide.csv"
    )
    for source in (frame, *tmp_path.iterdir()):
        same_as_rows(source)


def test_columns_can_be_named(cli, runs, rows, write_csv, tmp_path):
    table = write_csv("wer,was,wo,note,score", [(w, s, i, v, 0) for w, s, i, v in rows])
    line = ["compare", *(run.folder for run in runs), "--ratings", table, "--out-dir", tmp_path]
    assert "no column for the listener" in cli(*line).err
    for choice in ("listener=wer", "system=was", "item=wo", "rating=note"):
        line += ["--column", choice]
    assert "F5-TTS is best on listeners' rating" in cli(*line).out
    assert "has no such column" in cli(*line, "--column", "audio=gone").err


def test_copies_under_other_names_are_known_by_their_content(
    rows, folder, write_csv, same_as_rows, tmp_path
):
    (tmp_path / "audio").mkdir()
    blind = {key: f"{at}.wav" for at, key in enumerate(sorted({row[1:3] for row in rows})[::-1])}
    for (system, item), name in blind.items():
        shutil.copy(folder / system / f"item{item}.wav", tmp_path / "audio" / name)
    same_as_rows(write_csv("file,listener,rating", [(blind[r[1:3]], r[0], r[3]) for r in rows]))


def test_what_matches_no_clip_is_named_and_never_given_to_a_run(
    rows, folder, write_csv, same_as_rows
):
    (folder / "twin").mkdir()
    shutil.copy(folder / "base/item0.wav", folder / "twin")
    strays = ["anchor/item1.wav", "base/item99.wav", "base/old/item2.wav", "twin/item0.wav"]
    table = [(f"{folder}/{s}/item{i}.wav", who, v) for who, s, i, v in rows]
    table += [(f"{folder}/{stray}", "w0", 1) for stray in strays]
    comparison = same_as_rows(write_csv("audio_path,evaluator_id,score", table))
    assert [clip.origin for clip in comparison.ratings.unmatched] == [
        f"ratings.csv, row {number}" for number in range(62, 66)
    ]
    assert all(stray in comparison.notes[0] for stray in strays)


def test_systems_with_similar_names_stay_apart(runs, rows, write_csv, same_as_rows):
    strays = [("w0", name, "item0.wav", 1) for name in ("base+", "ba.se", "other")]
    table = write_csv("listener,system,file,rating", [
        *((who, s, f"item{i}.wav", v) for who, s, i, v in rows), *strays
    ])  # fmt: skip
    assert len(same_as_rows(table).ratings.unmatched) == 3
    assert voxgauge.compare(runs[1], ratings=table).size.ratings == 30


def test_recordings_are_the_human_row_unless_a_run_holds_them(runs, rows, write_csv, same_as_rows):
    def with_recording(score):
        files = score.item.files | {"gt_audio": AudioFile(f"/corpus/{score.item.id}.wav")}
        return replace(score, item=replace(score.item, files=files))

    own = [replace(run, items=tuple(map(with_recording, run.items))) for run in runs]
    recordings = [(who, "Ground truth", item, 5) for who, _, item, _ in rows[::2]]
    table = write_csv("listener,system,item,rating", rows + recordings)
    assert voxgauge.compare(*own, ratings=table).leaderboard.human.cells["listeners"].value == 5
    assert same_as_rows(table).ratings.unmatched[0].system == "Ground truth"
    named = replace(own[0], setup=replace(own[0].setup, name="ground_truth"), folder=None)
    table = write_csv("listener,system,item,rating", recordings)
    assert voxgauge.compare(named, own[1], ratings=table).values["listeners"] == (5, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("listener,system,item,rating", "holds no ratings"),
        ("w1,base/item0.wav,4", "found no header"),
        ("listener,audio,rating\nw1,base/item0.wav,4x5", "row 2: the rating '4x5' is not a number"),
        ("listener,audio,rating\n,base/item0.wav,4", "row 2: this rating has no listener"),
        ('listener,audio,rating\n[1],base/item0.wav,"[4, 5]"', "2 ratings and 1 listener"),
        (
            "listener,audio,naturalness,similarity\nw1,base/item0.wav,4,5",
            "could both be the rating",
        ),
        ("listener,audio,rating\nw1,item0.wav,4", "could be several of the runs' clips"),
        ("listener,audio,rating\nw1,x/y.wav,4", r"None of .* x/y\.wav .* runs are F5-TTS and base"),
        ("listener,audio,aspect,rating\n1,a,noise,4\n1,a,voice,2", "both 'noise' and 'voice'"),
        ("session_test_id,trial_id,choice_answer\nt,1,correct", "paired comparisons"),
    ],
)
def test_bad_tables_are_refused(runs, tmp_path, text, message):
    (tmp_path / "r.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        voxgauge.compare(*runs, ratings=tmp_path / "r.csv")


def test_empty_ratings_are_counted(rows, write_csv, same_as_rows):
    table = write_csv("listener,system,item,rating", [*rows, ("w0", "base", 1, "NaN")])
    assert "Left out: 1 empty rating (ratings.csv, row 62)." in same_as_rows(table).notes


def test_the_table_is_never_written_over(runs, rows, tmp_path):
    path = tmp_path / "comparison.json"
    pandas.DataFrame(rows, columns=["listener", "system", "item", "rating"]).to_json(path)
    with pytest.raises(InputError, match="would replace"):
        voxgauge.compare(*runs, ratings=path, out_dir=tmp_path)


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("mushra", "trial_id,rating_stimulus,rating_score", lambda w, *cells: cells),
        ("mushra", "session_uuid,trial_id,rating_stimulus,rating_score", lambda *cells: cells),
        ("lss", "trial_id,stimuli_rating,stimuli", lambda w, page, c, v: (page, f" {v} ", c)),
    ],
)
def test_webmushra(rows, folder, write_csv, same_as_rows, tmp_path, name, header, row):
    """Only the configuration says which files these were, and `Rating` is in the questionnaire."""
    conditions = {"F5-TTS": "C1", "base": "reference"}
    pages = [
        {
            "id": f"page{5 - item}",
            "reference": str(folder / f"base/item{item}.wav"),
            "stimuli": {"C1": str(folder / f"F5-TTS/item{item}.wav")},
        }
        for item in range(6)
    ]
    (tmp_path / "configs").mkdir()
    config = {"testId": "tts", "pages": [{"type": "generic"}, ["random", *pages]]}
    (tmp_path / "configs/any.yaml").write_text(yaml.dump(config))
    (tmp_path / "configs/broken.yaml").write_text("{")
    table = [("tts", "fine", *row(w, f"page{5 - i}", conditions[s], v)) for w, s, i, v in rows]
    path = write_csv(f"session_test_id,Rating,{header}", table, f"results/tts/{name}.csv")
    for source in (path, path.parent, tmp_path):
        same_as_rows(source)


def test_webmushra_sessions_with_different_pages_stay_apart(runs, write_csv):
    header = "session_test_id,age,trial_id,rating_stimulus,rating_score"

    def table(*sessions):
        return [("t", age, p, s, 50) for age, pages in sessions for p in pages for s in SYSTEMS]

    def n_listeners(rows):
        return voxgauge.compare(*runs, ratings=write_csv(header, rows)).size.listeners

    alike = table((20, "012"), (20, "345"), (30, "015"), (20, "024"), (20, "135"), (40, "012"))
    assert n_listeners(alike) == 6
    assert n_listeners(table((20, "01"), (30, "0123"), (30, "0123"), (40, "0123"))) == 4
    with pytest.raises(InputError, match="do not fall into sessions"):
        n_listeners(sorted(alike, key=lambda row: row[2]))


def test_webmushra_bs1116_gives_two_ratings_a_row(runs, write_csv):
    header = "trial_id,rating_reference,rating_non_reference"
    header += ",rating_reference_score,rating_non_reference_score"
    table = write_csv(header, [(f"item{item}", "base", "F5-TTS", 5, 3.5) for item in range(6)] * 2)
    comparison = voxgauge.compare(*runs, ratings=table)
    assert (comparison.values["listeners"], comparison.size) == ((3.5, 5), (24, 2, 6))
