"""The page of a comparison."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import voxgauge
from voxgauge.comparison.building import compare_runs
from voxgauge.report.html import render_comparison, render_report
from voxgauge.report.run_folder import write_run
from voxgauge.stats.intervals import Interval


def ids(page):
    return page.locator(".item-id").all_inner_texts()


@pytest.fixture(scope="module")
def four(clip, make_run):
    """v1 sounds worse than the rest, and v3 misreads every German text."""

    def system(version):
        def one(n):
            lang = "de" if n < 30 else "en"
            is_wrong = version == 3 and lang == "de"
            heard = (lambda text: text.replace("walked", "talked")) if is_wrong else None
            mos = 3 + (version > 1) + (n * version % 7) / 50
            return clip(n, lang=lang, heard=heard, mos=mos, human=lambda text: text)

        return make_run(f"v{version}", map(one, range(120)))

    return compare_runs([system(version) for version in (1, 2, 3, 4)])


def test_the_first_screen_names_the_best_and_what_regressed(opened, four, tmp_path):
    with opened(render_comparison(four, tmp_path / "run")) as page:
        board = page.locator("#leaderboard table")
        for part in (board, page.locator(".verdict"), page.locator(".regressions li").first):
            expect(part).to_be_in_viewport(ratio=1)
        names = [re.compile("v[24]")] * 2 + ["v1", "v3 worse in language de", re.compile("Human")]
        expect(board.locator("tbody th")).to_have_text(names, use_inner_text=True)
        titles = [title[:-2] for title in board.locator("thead b").all_inner_texts()]
        for title, marks in {
            "Predicted MOS": [1, 1, 0, 1, 0],
            "Similarity": [1, 1, 1, 1, 0],
        }.items():
            cells = board.locator(f"td:nth-of-type({titles.index(title) + 1})").all_inner_texts()
            assert ["tied" in cell for cell in cells] == marks
        expect(page.locator(".differences").first).to_be_hidden()

        expect(page.locator(".by-group .regressed")).to_have_text(re.compile(r"10\.00%"))
        page.locator(".regressions a").first.click()
        expect(page.locator("#count")).to_have_text("30 of 120 shown")
        expect(page.locator("[name=system]")).to_have_value("v3")


def test_checkpoints_are_plotted_with_their_intervals(opened, four, tmp_path):
    with opened(render_comparison(four, tmp_path / "run")) as page:
        plot = page.locator(".plots figure", has_text="MOS")
        expect(plot.locator(".interval")).to_have_count(4)
        points = [circle.bounding_box() for circle in plot.locator("circle").all()]
        assert [point["x"] for point in points] == sorted(point["x"] for point in points)
        assert points[0]["y"] > max(point["y"] for point in points[1:]) + 50


def test_every_item_is_listed_and_counted(opened, four, tmp_path):
    with opened(render_comparison(four, tmp_path / "run")) as page:
        expect(page.locator("#count")).to_have_text("120 of 120 shown")
        page.fill("#search", "item119")
        expect(page.locator(".take .system")).to_have_text(["v1", "v2", "v3", "v4"])
        page.click("#clear")
        page.get_by_label("Show").select_option(label="With wrong words (30)")
        page.select_option("[name=system]", "v2")
        expect(page.locator("#count")).to_have_text("0 of 120 shown")


def test_the_items_that_differ_most_come_first(opened, runs, tmp_path):
    with opened(render_comparison(compare_runs(runs), tmp_path / "run")) as page:
        assert ids(page)[0] == "item7"
        assert set(ids(page)[:4]) == {"item7", "item3", "item12", "item20"}
        page.select_option("[name=sort]", label="Largest gap in Excess silence")
        assert ids(page)[:2] == ["item7", "item12"]


def test_a_pair_never_contradicts_itself(opened, four, tmp_path):
    wer = four.differences[0]
    fall = replace(wer, difference=-0.02, interval=Interval(-0.03, -0.01), p_corrected=0.2)
    fall = replace(fall, identical=False)
    comparison = replace(four)
    vars(comparison)["pairs"] = four.pairs | {("v1", "v2"): [fall, *four.pairs["v1", "v2"][1:]]}
    with opened(render_comparison(comparison, tmp_path / "run")) as page:
        page.click("#pairs summary")
        row = page.locator(".differences tbody tr").first
        expect(row).not_to_contain_text("no clear difference")
        expect(row).to_contain_text("leans to v2")
        axis, point = (row.locator(part).bounding_box() for part in (".range", ".range b"))
        assert point["x"] + point["width"] < axis["x"] + axis["width"] / 2


def test_a_system_links_to_its_report_and_back(opened, runs, tmp_path):
    stored = [type(run)(run.setup, run.items, tmp_path / f"{run.name} #1?") for run in runs]
    for run in stored:
        write_run(run, run.folder)
    html = render_comparison(compare_runs(stored), tmp_path / "all runs")
    with opened(html, name="all runs/comparison.html") as page:
        page.click("#leaderboard a:has-text('faulty')")
        expect(page.locator("h1")).to_be_in_viewport()
        expect(page.locator("h1")).to_have_text("faulty")
        page.click(".defect >> nth=0")
        report = page.url.split("#")[0]
        page.click("nav .back")
        expect(page.locator("#leaderboard")).to_be_visible()

        for elsewhere in ("javascript:alert(1)", "//example.invalid/a", "%5C%5Cexample.invalid"):
            page.goto("about:blank")
            page.goto(f"{report}#from={elsewhere}")
            expect(page.locator("nav .back")).to_have_count(0)


@pytest.mark.parametrize("page_of", ["report", "comparison"])
def test_takes_name_the_texts_that_fail(opened, clip, make_run, tmp_path, page_of):
    failing = {(0, "1"), (0, "2"), (1, "2")}
    clips = [
        clip(n, take=take, heard="we walked" if (n, take) in failing else None)
        for n in range(4)
        for take in "12"
    ]
    run = make_run("a", clips)
    if page_of == "report":
        html = render_report(run, tmp_path / "run")
    else:
        html = render_comparison(compare_runs([run, run]), tmp_path / "run")
    with opened(html) as page:
        always, sometimes = page.locator(".failing").all()[:2]
        expect(always.locator("a")).to_have_text([clips[0].item.text])
        expect(sometimes).to_contain_text("1 of 2 takes")
        sometimes.locator("a").click()
        assert ids(page) == ["item1", "item1"]


def test_groups_too_small_to_test_get_no_all_clear(opened, clip, make_run, tmp_path):
    run = make_run("a", (clip(n, subset=f"set{n % 4}") for n in range(12)))
    with opened(render_comparison(compare_runs([run, run]), tmp_path / "run")) as page:
        expect(page.locator("#leaderboard .hint")).to_have_text("The groups are too small to test.")


@pytest.mark.parametrize("width", [360, 1280])
def test_listeners_lead_the_page(opened, runs, tmp_path, width):
    ratings = [
        {"listener": who, "system": system, "item": f"item{n}", "rating": mean + (who + n) % 2}
        for who in range(6)
        for n in range(20)
        for system, mean in {"good": 2, "faulty": 4, "<b>other</b>": 1}.items()
    ]
    html = render_comparison(voxgauge.compare(*runs, ratings=ratings), tmp_path / "run")
    with opened(html, width=width) as page:
        expect(page.locator(".verdict")).to_contain_text("faulty is best on listeners' rating")
        first = page.locator("#leaderboard tbody tr").first
        expect(first.locator("th")).to_contain_text("faulty")
        expect(first.locator("td").first).to_contain_text(re.compile(r"4\.50\s+best"))
        expect(page.locator(".caveats")).to_contain_text("20 clips of <b>other</b>")
        expect(page.locator("#listeners")).to_contain_text("240 ratings by 6 listeners")
        expect(page.locator("#listeners tr", has_text="WER")).to_contain_text("0 of 1")
        expect(page.locator(".take .values").first).to_contain_text("Listeners' rating")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
