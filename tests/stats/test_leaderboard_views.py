import io
import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

import voxgauge
from voxgauge.records.scores import Defect
from voxgauge.report.comparison import print_comparison
from voxgauge.report.faults import defects_of, wrong_words_of
from voxgauge.report.wording import percent, where_it_breaks

NAMES = ["F5-TTS_v1", "XTTS & co", "Nguyễn's", "模型", "[x]^2 ~5%", "café", "a", "b", "c", "d"]


@pytest.fixture(scope="module")
def ten(clip, make_run):
    """Only the first two have a MOS of 4.4, and the second collapses in German."""
    random, runs = np.random.default_rng(0), []
    for place, name in enumerate(NAMES):
        clips = [
            clip(
                at,
                lang=["en", "de", "fr"][at % 3],
                mos=(4.4 if place < 2 else 4.0) + random.normal(0, 0.02),
                similarity=random.normal(0.7 if (place, at % 3) == (1, 1) else 0.8, 0.002),
                heard=(lambda text: text.replace("dark", "bark")) if at % 7 == 0 else None,
                human=(lambda text: text) if place == 0 and at else None,
            )
            for at in range(60)
        ]
        runs.append(make_run(name, clips))
    return runs


@pytest.fixture(scope="module")
def comparison(ten):
    return voxgauge.compare(*ten)


def printed(comparison, format, width=80, **details):
    text = io.StringIO()
    print_comparison(comparison, format, Console(file=text, width=width), **details)
    return text.getvalue()


@pytest.mark.parametrize("width", [80, 120, 200])
def test_ten_systems_fit_one_screen(comparison, width):
    lines = printed(comparison, "terminal", width).splitlines()
    assert sum(max(-(-len(line) // width), 1) for line in lines) <= 24
    assert lines[0].startswith("F5-TTS_v1 is best overall. ")
    assert "XTTS & co falls behind mainly in language de on similarity" in lines[0]
    starred = [line.partition("*")[0].strip() for line in lines if re.search(r"\*4\.\d{3}", line)]
    assert starred == NAMES[:2]
    assert any(line.startswith("Human") for line in lines)
    assert re.search(r"\*1\.50", lines[5])


def test_groups_and_pairs_come_on_request(comparison):
    assert "lang de" not in (usual := printed(comparison, "terminal"))
    assert "Detectable" not in usual
    assert "lang de (20 items)" in printed(comparison, "terminal", groups=True)
    assert printed(comparison, "markdown", pairs=True).count("| Detectable |") == 45


def test_markdown_and_json_agree_on_who_is_tied(ten, comparison, tmp_path):
    voxgauge.compare(*ten, out_dir=tmp_path)
    document = json.loads((tmp_path / "comparison.json").read_text("utf-8"))
    boards = [document["leaderboard"], *document["by_lang"].values()]
    page = MarkdownIt().enable("table").render(printed(comparison, "markdown"))
    for board, table in zip(boards, page.split("<tbody>")[1:], strict=True):
        for row, shown in zip(board, table.split("</tbody>")[0].split("<tr>")[1:], strict=False):
            cells = zip(document["better"], shown.split("<td")[2:], strict=True)
            assert [metric for metric, cell in cells if "<strong>" in cell] == row["tied_with_best"]
    assert [r["name"] for r in boards[0] if "mos" in r["tied_with_best"]] == NAMES[:2]
    assert [r["name"] for r in boards[1] if "similarity" not in r["tied_with_best"]] == [NAMES[1]]
    assert (document["human"]["n"], document["human"]["values"]["wer"]) == (59, 0)
    assert {(r["system"], r["group"]) for r in document["regressions"]} == {
        (NAMES[1], "language de")
    }


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_the_latex_compiles(ten, tmp_path):
    table = printed(voxgauge.compare(*ten, baseline="a"), "latex", pairs=True)
    source = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{table}"
    (tmp_path / "paper.tex").write_text(source + r"\end{document}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout[-1000:]


@pytest.mark.parametrize("broken", [[], ["s1"], ["s0", "s1", "s2", "s3"]])
def test_where_a_system_breaks(clip, make_run, broken):
    def heard(at):
        wrong = 4 * (f"s{at % 6}" in broken) + (at % 5 == 0)
        return lambda text: " ".join(["hm"] * wrong + text.split()[wrong:])

    run = make_run("one", [clip(at, subset=f"s{at % 6}", heard=heard(at)) for at in range(60)])
    line = where_it_breaks(run)
    assert sorted(re.findall(r"(s\d) \(WER 4\d\.\d\d%\)", line)) == broken
    assert line.startswith("Breaks on" if broken else "None of the 6 subsets")
    assert str(run).splitlines()[2] == line


def test_a_rare_share_is_not_rounded_away():
    shares = [0, 1 / 10_000, 2 / 590, 1 / 12, 1 / 6, 0.999, 1]
    assert " ".join(map(percent, shares)) == "0% 0.010% 0.34% 8.3% 17% 99.90% 100%"


def test_faults_have_their_times_where_known(clip, make_run):
    (score,) = make_run("one", [clip(0, heard="we talked from the river to the river")]).items
    assert list(wrong_words_of(score)) == ['"walked" heard as "talked"', '"before dark" not heard']
    errors = tuple(replace(error, start=error.position / 2) for error in score.word_errors)
    timed = replace(score, word_errors=errors, defects=(Defect("clicks", 1.0, 2.25, "Two."),))
    assert [said.partition(" at ")[2] for said in wrong_words_of(timed)] == ["0.5 s", "4.0 s"]
    assert list(defects_of(timed, reasons=True)) == ["clicks at 1.0 to 2.2 s: Two."]
