"""From a test's folder to the comparison."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pytest

import voxgauge
from voxgauge.errors import InputError
from voxgauge.listening.kinds import KINDS, reason_to_drop
from voxgauge.listening.store import create_database
from voxgauge.records.scores import AudioFile
from voxgauge.run import load_run

FROZEN = Path(__file__).parent / "frozen" / "1_cmos"


@pytest.fixture(scope="module")
def runs(tone_runs, tmp_path_factory):
    return tone_runs(tmp_path_factory.mktemp("runs"), ("crisp", "muddy", "tinny"))


def scores(comparison):
    board = comparison.leaderboard
    return {
        row.name: row.cells["listeners"].value for row in filter(None, [*board.rows, board.human])
    }


@pytest.mark.parametrize("kind", KINDS)
def test_careless_listeners_are_dropped_and_reported(served, runs, cli, tmp_path, kind):
    one = served(runs, kind)
    codes = {one.take(name)["code"] for name in ("anna", "ben", "dora", "emil")}
    one.take("carla", stop_at=9)
    for point in KINDS[kind].points:
        codes.add(one.take(f"always{point}", lambda *_, point=point: point)["code"])
    assert len(codes) == 1

    shown = cli("compare", *runs, "--ratings", one.folder, "--out-dir", tmp_path / "out")
    document = json.loads((tmp_path / "out/comparison.json").read_text("utf-8"))
    assert set(document["listeners"]["dropped"]) == {f"always{p}" for p in KINDS[kind].points}
    assert document["listeners"]["n_listeners"] == 5
    values = [row["values"]["listeners"] for row in (*document["leaderboard"], document["human"])]
    assert values == ([-1, -2, -3, 0] if kind == "cmos" else [4, 3, 2, 5])
    for words in ("crisp is best", "a quarter of the", "always3 (failed", "1 listener did not"):
        assert words in shown.out
    assert "always3" not in (tmp_path / "out/comparison.html").read_text("utf-8")


def test_one_slip_in_four_checks_is_allowed():
    assert reason_to_drop([1, 2, 3], [True, True, False, True]) is None
    assert reason_to_drop([1, 2, 3], [False, True, False, True])
    assert reason_to_drop([4, 4], []) is None


def test_cmos_is_against_the_best_or_the_baseline_in_any_order(served, tone_runs, tmp_path):
    runs = tone_runs(tmp_path, ("crisp", "muddy", "tinny"), human=False)
    one = served(runs, "cmos")
    for name in ("anna", "ben", "carla"):
        one.take(name)
    for order in permutations(runs):
        comparison = voxgauge.compare(*order, ratings=one.folder)
        assert [*scores(comparison).items()] == [("crisp", 0), ("tinny", -1), ("muddy", -2)]
        assert comparison.preferences[0] == ("crisp", "tinny", 12, 0, 0)
    against_muddy = voxgauge.compare(*runs, ratings=one.folder, baseline="muddy")
    assert scores(against_muddy) == {"crisp": 2, "tinny": 1, "muddy": 0}
    assert "crisp and tinny are better" in against_muddy.verdict


def test_runs_are_known_by_their_audio_and_the_rest_is_named(served, runs):
    one = served(runs, "mos")
    one.take("anna")
    crisp, muddy, _ = map(load_run, runs)
    renamed = replace(crisp, setup=replace(crisp.setup, name="tinny"))
    first, *others = muddy.items
    files = first.item.files | {"audio": AudioFile(first.item.audio, "made again")}
    remade = replace(muddy, items=(replace(first, item=replace(first.item, files=files)), *others))
    comparison = voxgauge.compare(renamed, remade, ratings=one.folder)
    assert scores(comparison) == {"tinny": 4, "muddy": 2, "Human": 5}
    assert "5 ratings" in comparison.notes[0]
    assert "muddy / item0" in comparison.notes[0]
    assert comparison.verdict.startswith("The ratings are too few to tell the systems apart")


@pytest.mark.parametrize("kind", ["mos", "cmos"])
def test_one_run_is_compared_with_the_recordings(served, runs, cli, tmp_path, kind):
    one = served(runs[:1], kind)
    with pytest.raises(InputError, match="no ratings that count yet"):
        voxgauge.compare(runs[0], ratings=one.folder)
    for name in ("anna", "ben"):
        one.take(name)
    shown = cli("compare", runs[0], "--ratings", one.folder, "--out-dir", tmp_path, "--pairs")
    assert f"MOS of crisp is {'4.00' if kind == 'mos' else '-1.00'}." in shown.out
    assert "crisp is -1.00 (" in shown.out


@pytest.fixture
def frozen(tmp_path, clip, make_run):
    """A CMOS test of format 1, and runs with the digests that it holds."""

    def run(name):
        def one(number):
            return clip(number, files={"audio": AudioFile("", f"{name}-item{number}")})

        return make_run(name, map(one, range(3)))

    return shutil.copytree(FROZEN, tmp_path / "test"), [run("crisp"), run("muddy")]


def test_a_test_of_format_1_still_opens(frozen):
    folder, runs = frozen
    comparison = voxgauge.compare(*runs, ratings=folder)
    assert scores(comparison) == {"crisp": 0, "muddy": -2}
    assert comparison.size == (7, 3, 3)
    assert comparison.ratings.dropped == {"dan": "failed 4 of 4 attention checks"}


def test_a_change_of_the_tables_needs_a_new_format(frozen, tmp_path):
    def layout(path):
        with closing(sqlite3.connect(path)) as database:
            names = ("clips", "listeners", "trials", "ratings")
            tables = [database.execute(f"PRAGMA table_info({name})").fetchall() for name in names]
            return database.execute("PRAGMA user_version").fetchone(), tables

    create_database(tmp_path / "new.sqlite", [])
    assert layout(tmp_path / "new.sqlite") == layout(frozen[0] / "ratings.sqlite")


def test_a_newer_or_damaged_test_is_refused(frozen):
    folder, runs = frozen
    with closing(sqlite3.connect(folder / "ratings.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match=r"ratings\.sqlite was written by a newer"):
        voxgauge.compare(*runs, ratings=folder)
    (folder / "ratings.sqlite").write_text("This is not a database.")
    with pytest.raises(InputError, match="Cannot open"):
        voxgauge.compare(*runs, ratings=folder)
    (folder / "test.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match=r"test\.json was written by a newer"):
        voxgauge.compare(*runs, ratings=folder)
