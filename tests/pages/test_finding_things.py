"""The reader can choose systems, keep their place, and see and copy every cell of a table."""

import pytest
from playwright.sync_api import expect

from voxgauge.comparison.building import compare_runs
from voxgauge.report.html import render_comparison, render_report
from voxgauge.report.run_folder import write_run

# This counts the tables that have a cell outside their box.
CUT_TABLES = """() => [...document.querySelectorAll(".sheet .scroll")]
    .filter((box) => box.checkVisibility())
    .filter((box) => box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight + 1)
    .length"""  # noqa: E501


def ids(page):
    return page.locator(".item-id").all_inner_texts()


@pytest.fixture(scope="module")
def systems(clip, make_run):
    """Four systems on 40 items. The system "broken" drops half of the words of items 0 to 9.

    The MOS of "a" and "b" differs most on item 31, and that of "b" and "c" on item 22.
    """

    def system(name, mos_by_item):
        def one(n):
            transcript = "we walked from the" if name == "broken" and n < 10 else None
            mos = mos_by_item.get(n, 4 + n / 200)
            return clip(n, heard=transcript, mos=mos, lang=["de", "en"][n % 2])

        return make_run(name, map(one, range(40)))

    return [
        system("a", {31: 3.5}),
        system("b", {}),
        system("c", {22: 3.3}),
        system("broken", dict.fromkeys(range(10), 1.0)),
    ]


@pytest.fixture
def linked_comparison(systems, tmp_path):
    """The page of a comparison whose systems have reports to link to."""
    stored = [type(run)(run.setup, run.items, tmp_path / run.name) for run in systems[:2]]
    for run in stored:
        write_run(run, run.folder)
    return render_comparison(compare_runs(stored), tmp_path / "run")


@pytest.mark.parametrize("way_back", ["link", "browser"])
def test_coming_back_from_a_report_keeps_your_place(opened, linked_comparison, way_back):
    with opened(linked_comparison, name="run/comparison.html") as page:
        page.click("#differences summary")
        page.get_by_label("Show", exact=True).select_option("clean")
        page.select_option("[name=sort]", "id")
        for _ in range(2):
            page.click(".next >> nth=0")
        listed = ids(page)
        for report_link, place in (("#leaderboard .report", "#count"), (".item .report", "item")):
            page.locator(report_link).last.click()
            expect(page.locator("nav .back")).to_be_attached()
            if way_back == "link":
                page.click("nav .back")
            else:
                page.go_back()
            expect(page.locator(".page").first).to_have_text("Page 3 of 4")
            assert ids(page) == listed
            expect(page.locator("#differences")).to_have_attribute("open", "")
            if place == "item":
                expect(page.locator(".item").last).to_be_in_viewport()
            elif way_back == "link":
                expect(page.locator(place)).to_be_in_viewport()


def test_a_link_goes_to_its_place_and_back_returns(opened, systems, tmp_path):
    with opened(render_comparison(compare_runs(systems), tmp_path / "run")) as page:
        for follow, target in (
            (lambda: page.click("nav a:text-is('Pairs')"), ".differences"),
            (lambda: page.evaluate("location.hash = 'pairs'"), ".differences"),
            (lambda: page.evaluate("location.hash = 'terms'"), "#terms dl"),
            (lambda: page.evaluate("location.hash = 'show=errors'"), "#count:text('10 of 40')"),
        ):
            follow()
            expect(page.locator(target).first).to_be_in_viewport()
            page.evaluate("history.back()")
            expect(page.locator("h1")).to_be_in_viewport()
            expect(page.locator("#count")).to_have_text("40 of 40 shown")


def test_the_gap_of_a_chosen_system_is_its_gap_to_the_others(opened, systems, tmp_path):
    with opened(render_comparison(compare_runs(systems[:3]), tmp_path / "run")) as page:
        page.select_option("[name=system]", "a")
        page.select_option("[name=sort]", label="Largest gap in Predicted MOS")
        assert ids(page)[:2] == ["item22", "item31"]


def test_choosing_a_system_does_not_undo_the_order_by_gap(opened, runs, tmp_path):
    with opened(render_comparison(compare_runs(runs), tmp_path / "run")) as page:
        page.select_option("[name=system]", "good")
        page.select_option("[name=sort]", label="Largest gap in WER")
        assert ids(page)[:3] == ["item7", "item3", "item20"]


def test_the_reader_chooses_the_systems_to_listen_to(opened, systems, tmp_path):
    with opened(render_comparison(compare_runs(systems), tmp_path / "run")) as page:
        assert set(ids(page)) == {f"item{n}" for n in range(10)}
        for name in ("broken", "c"):
            page.get_by_role("checkbox", name=name, exact=True).uncheck()
        assert ids(page)[0] == "item31"
        expect(page.locator(".item").first.locator(".system")).to_have_text(["a", "b"])
        expect(page.locator("[name=show] option")).to_have_text(
            ["All items", "Without a fault (40)"]
        )

        page.click("nav a:text-is('Pairs')")
        page.locator(".differences").nth(3).get_by_text("Listen to this pair").click()
        expect(page.locator(".item").first.locator(".system")).to_have_text(["b", "c"])
        assert ids(page)[0] == "item22"


def test_the_next_page_is_a_few_keys_from_the_search(opened, systems, tmp_path):
    with opened(render_report(systems[0], tmp_path / "run")) as page:
        page.focus("#search")
        for _ in ("Show", "language", "Sort", "Next"):
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator(".page")).to_have_text(["Page 2 of 2"] * 2)
        expect(page.locator(".previous").first).to_be_focused()


def test_a_copied_group_names_its_metric_and_group(opened, systems, pasted, tmp_path):
    def copied(button):
        page.click(button)
        return [line.split("\t") for line in pasted(page)[0].splitlines()]

    comparison = compare_runs(systems)
    cell = comparison.by_group["lang"]["de"].rows[-1].cells["wer"]
    numbers = [f"{100 * number:.2f}" for number in (cell.value, *cell.interval)]
    with opened(render_comparison(comparison, tmp_path / "run")) as page:
        header, german, _ = copied(".by-group .copy")
        title = "WER, pooled (%) of broken"
        assert [header[0], *header[-3:]] == [
            "Language",
            title,
            f"{title}, 95% low",
            f"{title}, 95% high",
        ]
        assert [german[0], *german[-3:]] == ["de", *numbers]

        page.click("#groups summary")
        header, *rows = copied("#groups details .copy >> nth=0")
        assert header[:3] == ["Language", "System", "WER, pooled (%)"]
        assert rows[-1][:5] == ["de", "broken", *numbers]

        page.click("#differences summary")
        for row in copied(".differences .copy >> nth=2")[1:]:
            assert all(float(number) < 100 for number in row[1:-1] if number)

    with opened(render_report(systems[-1], tmp_path / "run")) as page:
        header, german, _ = copied(".groups .copy")
        assert header[:3] == ["Language", "Items", "WER, pooled (%)"]
        assert german[:3] == ["de", "20", numbers[0]]


@pytest.mark.parametrize(("n_systems", "n_subsets"), [(2, 24), (14, 3)])
def test_every_group_can_be_seen_on_a_phone_and_on_paper(
    opened, clip, make_run, tmp_path, n_systems, n_subsets
):
    clips = [clip(n, subset=f"set{n % n_subsets}", mos=3 + n / 99) for n in range(3 * n_subsets)]
    runs = [make_run(f"system_{letter}", clips) for letter in "abcdefghijklmn"[:n_systems]]
    pages = {
        ".by-group": render_comparison(compare_runs(runs, baseline=runs[0]), tmp_path / "run"),
        ".groups": render_report(runs[0], tmp_path / "run"),
    }
    for table, html in pages.items():
        with opened(html, width=390) as page:
            expect(page.locator(f"{table} tbody tr")).to_have_count(n_subsets)
            assert page.evaluate(CUT_TABLES) == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 390

            page.set_viewport_size({"width": 703, "height": 1000})  # A4 without its margins
            page.emulate_media(media="print")
            page.evaluate("dispatchEvent(new Event('beforeprint'))")
            assert page.evaluate(CUT_TABLES) == 0
