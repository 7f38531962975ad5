"""With ratings, the listeners lead and decide in every view."""

import json
from itertools import permutations

import pytest

import voxgauge
from voxgauge.errors import InputError

HEADER = "listener,system,item,rating"


@pytest.fixture(scope="module")
def runs(run_of, tmp_path_factory):
    """The MOS predictor has the listeners' order backwards. Half of the items are German."""
    folder = tmp_path_factory.mktemp("runs")
    return [
        run_of(
            folder,
            name,
            16,
            lambda number, mos=mos: mos + number / 100,
            lang=lambda number: ["en", "de"][number % 2],
        )
        for name, mos in {"liked": 3.0, "close": 3.5, "poor": 4.0, "unheard": 4.5}.items()
    ]


@pytest.fixture
def table(panel, write_csv):
    return write_csv(HEADER, panel({"liked": 4, "close": 3.95, "poor": 2.5}, 12, 16, seed=3))


@pytest.mark.parametrize("format", ["terminal", "markdown", "latex"])
def test_printed_tables(cli, runs, table, tmp_path, format):
    options = ("--ratings", table, "--format", format, "--out-dir", tmp_path, "--pairs", "--groups")
    out = cli("compare", *(run.folder for run in reversed(runs)), *options).out
    assert "liked and close are tied for best on listeners' rating" in out
    lines = [line.lstrip("| ") for line in out.splitlines()]
    names = [line.split()[0] for line in lines if line.startswith(tuple(r.name for r in runs))]
    assert " ".join(names).count("liked close poor unheard") >= 3
    assert out.index("Listeners'") < out.index("Similarity")
    for words in ("576 ratings by 12 listeners", "Krippendorff", "Agreement with", "To settle"):
        assert words in out


def test_json_and_its_independence_of_the_order(runs, table, tmp_path):
    documents = []
    for order in list(permutations(runs))[::5]:
        voxgauge.compare(*order, ratings=table, out_dir=tmp_path)
        documents.append(json.loads((tmp_path / "comparison.json").read_text("utf-8")))
    first = documents[0]
    for other in documents[1:]:
        assert (other["verdict"], other["listeners"]) == (first["verdict"], first["listeners"])
        assert other["leaderboard"] == first["leaderboard"]

    *rated, unheard = first["leaderboard"]
    assert ["listeners" in row["tied_with_best"] for row in rated] == [True, True, False]
    for row in rated:
        assert next(iter(row["values"])) == "listeners" == first["primary"]
        assert row["ci"]["listeners"][0] < row["values"]["listeners"] < row["ci"]["listeners"][1]
    assert (unheard["name"], unheard["values"]["listeners"]) == ("unheard", None)
    assert "poor is clearly behind on listeners' rating;" in first["verdict"]
    agreement = first["listeners"]["agreement"]["mos"]
    assert agreement["by_clip"] < -0.5
    assert [*agreement.values()][1:] == [-1, 2, 0]
    (tie,) = first["listeners"]["ties"]
    assert (tie["first"], tie["second"]) == ("liked", "close")
    assert tie["more"]["ratings"] > 576


def test_a_run_without_ratings_changes_no_test(runs, table):
    with_it, without = (voxgauge.compare(*some, ratings=table) for some in (runs, runs[:3]))
    for pair, (listeners, *_) in without.pairs.items():
        assert with_it.pairs[pair][0].p_corrected == pytest.approx(listeners.p_corrected)


def test_a_loss_in_one_language_is_found(runs, panel, write_csv):
    rows = panel({"liked": 4, "close": 4}, 12, 16)
    rows = [(w, s, i, max(v - 2, 1) if s == "close" and i % 2 else v) for w, s, i, v in rows]
    comparison = voxgauge.compare(*runs[:2], ratings=write_csv(HEADER, rows), metrics="listeners")
    assert [column.name for column in comparison.metrics] == ["listeners"]
    assert [(r.system, r.group) for r in comparison.regressions] == [("close", "language de")]


def test_a_group_or_a_baseline_without_ratings(cli, runs, panel, write_csv, tmp_path):
    rows = [row for row in panel({"liked": 4, "poor": 2}, 6, 16) if row[2] % 2]
    options = ("--ratings", write_csv(HEADER, rows), "--baseline", "unheard", "--groups", "--pairs")
    shown = cli("compare", *(run.folder for run in runs), *options, "--out-dir", tmp_path)
    assert shown.out.startswith("liked is best on listeners' rating")
    assert "The ratings give no score to close and unheard." in shown.out


def test_takes_of_one_text_count_as_one_text(clip, make_run, write_csv, tmp_path):
    keys = [(number, take) for number in range(4) for take in "12"]
    runs = [
        make_run(name, (clip(n, take=t, audio=f"/{name}/seed{t}/{n}.wav") for n, t in keys))
        for name in "ab"
    ]
    rows = [(f"{s}/seed{t}/{n}.wav", who, int(t)) for s in "ab" for n, t in keys for who in "xyz"]
    table = write_csv("audio,listener,rating", rows)
    comparison = voxgauge.compare(*runs, ratings=table, out_dir=tmp_path)
    assert (comparison.size, comparison.reliability.alpha) == ((48, 3, 4), 1)


def test_reliability_is_known_even_if_no_clip_is_shared(runs, write_csv):
    rows = [(n // 4, s, n, v) for n in range(16) for s, v in {"liked": 4, "poor": 2}.items()]
    comparison = voxgauge.compare(*runs, ratings=write_csv(HEADER, rows))
    assert (comparison.reliability.alpha, comparison.alpha_by_system) == (None, 1)


def test_options_that_conflict_with_ratings_are_refused(runs, table):
    with pytest.raises(InputError, match="the listeners decide"):
        voxgauge.compare(*runs, ratings=table, primary="wer")
    with pytest.raises(InputError, match="needs `compare --ratings PATH`"):
        voxgauge.compare(*runs, primary="listeners")
    with pytest.raises(InputError, match="Give --ratings too"):
        voxgauge.compare(*runs, columns={"rating": "score"})
