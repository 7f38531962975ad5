import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.console import Console
from scipy import stats

from voxgauge.comparison.building import compare_runs
from voxgauge.errors import InputError
from voxgauge.report.comparison import print_comparison, write_comparison


@pytest.fixture(scope="module")
def system(clip, make_run):
    def build(name, seed=0, mos=4.0, similarity=0.85, mumbles=False):
        noise = np.random.default_rng(seed).normal(size=(40, 2)).tolist()
        return make_run(
            name,
            (
                clip(
                    at,
                    mos=mos + 0.1 * a,
                    similarity=similarity + 0.02 * b,
                    heard=(lambda text: text.replace("dark", "bark"))
                    if mumbles and a > 0
                    else None,
                )
                for at, (a, b) in enumerate(noise)
            ),
        )

    return build


def by_metric(comparison):
    return {difference.metric.name: difference for difference in comparison.differences}


def printed(comparison, format, width=80):
    text = io.StringIO()
    print_comparison(comparison, format, Console(file=text, width=width), pairs=True)
    return text.getvalue()


def test_verdicts_follow_each_metrics_direction(system):
    old, new = system("old"), system("new", seed=1, mos=4.3, mumbles=True)
    comparison = compare_runs([old, new])
    found = by_metric(comparison)
    assert found["mos"].verdict == "new is better"
    assert found["wer"].verdict == "old is better"
    assert found["similarity"].verdict == "no clear difference"
    assert found["excess_silence"].verdict == "identical"
    assert comparison.verdicts == ("old is better on WER and CER, and new on predicted MOS.",)
    for name in ("wer", "mos"):
        assert found[name].difference == pytest.approx(new.value(name) - old.value(name))
        assert found[name].interval.low < found[name].difference < found[name].interval.high
    expected = stats.ttest_rel(*([s.similarity for s in run.items] for run in (new, old)))
    assert found["similarity"].interval == pytest.approx(expected.confidence_interval())
    assert found["similarity"].detectable_gap > abs(found["similarity"].difference)


def test_items_are_paired_by_id(system):
    old, new = system("old"), system("new", seed=1)
    shuffled = replace(new, items=new.items[::-1])
    assert compare_runs([old, shuffled]).differences == compare_runs([old, new]).differences


def test_the_correction_grows_with_the_number_of_runs(system):
    runs = [system("a"), system("b", seed=1, mos=4.08), system("c", seed=2, mos=4.07)]
    two, three = compare_runs(runs[:2]), compare_runs(runs)
    assert list(three.pairs) == [("a", "b"), ("a", "c"), ("b", "c")]
    alone = by_metric(two)["mos"]
    among = next(d for d in three.pairs["a", "b"] if d.metric.name == "mos")
    assert alone.p_value == among.p_value == alone.p_corrected < among.p_corrected
    assert alone.detectable_gap < among.detectable_gap


def test_a_broken_clip_never_helps(clip, make_run):
    clips = [clip(at, pause=0.5 + at / 10) for at in range(10)]
    broken = [*clips[:5], *(clip(at, status="empty file") for at in range(5, 10))]
    comparison = compare_runs([make_run("whole", clips), make_run("broken", broken)])
    for difference in comparison.differences:
        assert difference.n == 10
        assert (difference.difference > 0) == (difference.metric.better == "lower")


def test_a_failed_clip_takes_the_stated_worst(clip, make_run):
    whole = make_run("whole", [clip(at, mos=2.0 + at) for at in range(3)])
    holed = make_run(
        "holed", [clip(0, mos=2.0), clip(1, mos=None, status="silent"), clip(2, mos=4.0)]
    )
    comparison = compare_runs([whole, holed])
    assert comparison.values["mos"] == pytest.approx((3.0, 7 / 3))


def test_one_item_settles_nothing(clip, make_run):
    comparison = compare_runs([make_run("a", [clip(0)]), make_run("b", [clip(0, mos=1.5)])])
    assert by_metric(comparison)["mos"].verdict == "too few items"
    assert "n/a" in printed(comparison, "terminal")


def test_other_signatures_are_refused_by_field(clip, make_run):
    runs = [make_run(name, [clip(0)], precision=p) for name, p in (("a", "fp32"), ("b", "bf16"))]
    with pytest.raises(InputError, match=r"differ\. wer: precision is fp32 in a and bf16 in b;"):
        compare_runs(runs)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "other"}, "only a has 'item1'; only b has 'other'"),
        ({"text": "something else"}, "the text differs for 'item1'"),
        ({"reference_digest": "another"}, "or human recording differs for 'item1'"),
    ],
)
def test_other_items_are_refused_by_name(clip, make_run, change, message):
    runs = [make_run("a", [clip(0), clip(1)]), make_run("b", [clip(0), clip(1, **change)])]
    with pytest.raises(InputError, match=message):
        compare_runs(runs)


def test_one_run_is_refused(system):
    with pytest.raises(InputError, match="two runs or more"):
        compare_runs([system("a")])


def test_runs_of_one_name_stay_apart(system):
    run = system("wavs")
    moved = [replace(run, folder=Path(parent, "wavs_quick")) for parent in ("v1", "v2")]
    assert compare_runs(moved).names == ("wavs (v1)", "wavs (v2)")
    assert compare_runs([run, run]).names == ("wavs (1)", "wavs (2)")
    assert len(set(compare_runs([run, run, system("wavs (1)")]).names)) == 3


def test_the_json_file(system, tmp_path):
    comparison = compare_runs([system("old"), system("new", seed=1, mos=4.3)])
    write_comparison(comparison, tmp_path / "out")
    document = json.loads((tmp_path / "out" / "comparison.json").read_text(encoding="utf-8"))
    (mos,) = (entry for entry in document["differences"] if entry["metric"] == "mos")
    assert mos["better"] == "new"
    assert mos["ci"] == list(by_metric(comparison)["mos"].interval)
    assert document["runs"][1]["values"]["mos"] == mos["second_value"]
    assert (tmp_path / "out" / "comparison.html").is_file()


NASTY = "[red]a|b_\\input{x} 5% & <i>*\x1b[2J\n#"


@pytest.fixture(scope="module")
def nasty(system):
    return compare_runs([system("old"), system(NASTY, seed=1, mos=4.3)])


@pytest.mark.parametrize("width", [80, 200])
def test_the_terminal_table_keeps_names_as_text_and_numbers_whole(system, nasty, width):
    text = printed(nasty, "terminal", width)
    assert "[red]a|b_" in text
    assert "\x1b" not in text
    usual = compare_runs([system("baseline"), system("candidate", seed=1, mumbles=True)])
    low, high = by_metric(usual)["wer"].interval
    assert f"+{low:.2%} to +{high:.2%}" in printed(usual, "terminal", width)


def test_markdown_renders_names_as_text(nasty):
    page = MarkdownIt().enable("table").render(printed(nasty, "markdown"))
    header = re.findall(r"<th\b.*?>(.*)</th>", page)
    assert len(header) == 8 + 8
    assert header[8 + 2] == "[red]a|b_\\input{x} 5% &amp; &lt;i&gt;* [2J #"
    assert page.count("<tr>") == 3 + 1 + len(nasty.differences)
    assert "<i>" not in page


@pytest.mark.parametrize("name", ["1. try", "- try", "a--b\u202e`"])
def test_a_name_is_no_list_no_ligature_and_turns_no_line_round(clip, make_run, name):
    takes = [clip(0, take=take) for take in "ab"]  # so that a remark starts with the name
    comparison = compare_runs([make_run(name, takes), make_run("other", takes)])
    assert "<li>" not in MarkdownIt().render(printed(comparison, "markdown"))
    without_comments = re.sub("(?m)^%.*", "", printed(comparison, "latex"))
    assert not re.search("--|`", without_comments)
    assert "\u202e" not in printed(comparison, "latex")
    assert "\u202e" not in printed(comparison, "terminal")


def test_latex_has_no_command_or_cell_from_a_name(nasty):
    lines = [line for line in printed(nasty, "latex").splitlines() if not line.startswith("%")]
    tables = re.findall(r"\\toprule\n(.*?)\\bottomrule", "\n".join(lines), re.S)
    assert len(tables) >= 2
    for table in tables:
        rows = [line for line in table.splitlines() if line.endswith(r"\\")]
        assert len({len(re.findall(r"(?<!\\)&", row)) for row in rows}) == 1
    assert not re.search(r"\\input|(?<!\\)(%(?!\n)|#|_(?!{-))", "\n".join(lines))


def test_a_verdict_needs_no_system_that_has_every_figure(system):
    def without(column, run):
        items = (replace(score, values=score.values | {column: None}) for score in run.items)
        return replace(run, items=tuple(items))

    high = without("similarity", system("high", mos=4.5))
    for other in (without("mos", system("other")), system("other")):
        assert "other" in compare_runs([high, other]).verdict
