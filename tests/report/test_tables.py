"""A comparison's tables fit a narrow terminal, and can go into a paper as they are."""

import io
import re
import shutil
import subprocess

import numpy as np
import pytest
from rich.cells import cell_len
from rich.console import Console

import voxgauge
from voxgauge.report.comparison import print_comparison
from voxgauge.report.text_table import say

LONG_NAME = "my-very-long-checkpoint-name_step_120000_ema_final_with_the_new_vocoder_v2"
NAMES = ["clear", "muddy", "模型 & co", LONG_NAME]


@pytest.fixture(scope="module")
def runs(clip, make_run):
    """The systems differ in every metric but silence, and the first has the best predicted MOS."""
    random = np.random.default_rng(0)

    def item(number, place):
        return clip(
            number,
            lang=["en", "de"][number % 2],
            mos=(4.0 if place else 4.4) + random.normal(0, 0.02),
            similarity=random.normal(0.8, 0.01),
            heard=(lambda text: text.replace("dark", "bark")) if number < place else None,
        )

    return [make_run(name, [item(n, at) for n in range(16)]) for at, name in enumerate(NAMES)]


@pytest.fixture(scope="module")
def comparison(runs):
    return voxgauge.compare(*runs)


@pytest.fixture(scope="module")
def rated(runs, tmp_path_factory):
    random = np.random.default_rng(0)
    rows = [
        f"w{listener},{name},item{number},{mean + random.integers(-1, 2)}\n"
        for listener in range(6)
        for name, mean in (("clear", 4), ("muddy", 2))
        for number in range(16)
    ]
    table = tmp_path_factory.mktemp("ratings") / "ratings.csv"
    table.write_text("".join(["listener,system,item,rating\n", *rows]))
    return voxgauge.compare(*runs[:2], ratings=table)


def terminal(width=80):
    return Console(file=io.StringIO(), width=width, force_terminal=True, color_system=None)


def printed(comparison, format, width=80, **options):
    console = terminal(width)
    print_comparison(comparison, format, console, **options)
    return console.file.getvalue()


def caption_of(latex):
    return re.search(r"\\caption\[Results\]\{(.*)\}", latex)[1]


@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize("width", [40, 80])
def test_a_wide_leaderboard_loses_no_name_and_no_figure(comparison, width, verbose):
    lines = printed(comparison, "terminal", width, verbose=verbose).splitlines()
    assert max(map(cell_len, lines)) <= width
    first_column = "".join(line.partition("  ")[0] for line in lines)
    assert all(name in first_column for name in NAMES)
    for row in comparison.leaderboard.rows:
        for metric in ("mos", "similarity"):
            assert any(f"{row.cells[metric].value:.3f}" in line for line in lines)


def test_an_indented_line_stays_indented_where_it_continues():
    console = terminal(20)
    say(console, "  one two three four five six")
    assert [line.rstrip() for line in console.file.getvalue().splitlines()] == [
        "  one two three",
        "    four five six",
    ]


def test_the_caption_names_the_models_and_the_test(comparison):
    latex = printed(comparison, "latex")
    for words in ("the recogniser tiny for WER", "randomisation test", "Holm", "95\\% confidence"):
        assert words in caption_of(latex)
    assert "Predicted MOS is a model's estimate, not listeners' ratings" in caption_of(latex)
    assert "^{" not in latex


def test_only_a_column_with_a_worse_system_has_bold(comparison):
    best_mos = comparison.leaderboard.rows[0].cells["mos"].value
    assert re.findall(r"\\textbf\{(.*?)\}", printed(comparison, "latex")) == [f"{best_mos:.3f}"]


def test_groups_and_pairs_are_further_tables_on_request(comparison):
    def labels(**options):
        return re.findall(r"\\label\{tab:(.*?)\}", printed(comparison, "latex", **options))

    assert labels() == ["voxgauge"]
    assert labels(groups=True, pairs=True) == ["voxgauge", "voxgauge-groups", "voxgauge-pairs"]


def test_with_ratings_the_caption_has_the_listeners_and_their_test(rated):
    caption = caption_of(printed(rated, "latex"))
    assert "192 ratings by 6 listeners" in caption
    assert "t-test" in caption


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_no_table_overflows_the_page(comparison, rated, tmp_path):
    tables = [printed(one, "latex", pairs=True, groups=True) for one in (comparison, rated)]
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    source = "\n".join([start, *tables, r"\end{document}"])
    (tmp_path / "paper.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout[-1000:]
    assert not re.search(b"Overfull|Float too large", done.stdout)
