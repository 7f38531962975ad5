"""What a reader does with a page, in each browser."""

import re
import threading
import zlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from voxgauge.comparison.building import compare_runs
from voxgauge.report.html import render_comparison, render_report

pytestmark = pytest.mark.parametrize("browser_name", ["chromium", "firefox"])


@pytest.fixture
def server(tmp_path):
    """What `python -m http.server` runs, which ignores requests for a range."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def played_from(page, action):
    """Where in the audio an action starts to play."""
    page.evaluate("""() => {
        audio.pause();
        window.from = null;
        audio.addEventListener("play", () => window.from = audio.currentTime, { once: true });
    }""")
    action()
    page.wait_for_function("window.from !== null && !audio.seeking")
    return pytest.approx(page.evaluate("window.from"), abs=0.3)


def sheets(pdf):
    """Firefox compresses the objects that Chromium writes plainly."""
    packed = re.findall(rb"/Type\s*/ObjStm.*?stream\r?\n(.*?)endstream", pdf, re.S)
    objects = pdf + b"".join(zlib.decompressobj().decompress(stream) for stream in packed)
    return len(re.findall(rb"/Type\s*/Page\b", objects))


def test_back_and_a_copied_address_restore_the_view(opened, runs, tmp_path):
    def shows(page, subset, query, ids):
        expect(page.locator(".item-id")).to_have_text(ids)
        expect(page.get_by_label("subset")).to_have_value(subset)
        expect(page.locator("#search")).to_have_value(query)

    with opened(render_report(runs[1], tmp_path / "run")) as page:
        page.get_by_label("Show").select_option("faulty")
        page.get_by_label("subset").select_option("b")
        page.locator("#search").press_sequentially("item3")
        address = page.evaluate("location.href")
        page.click("nav a:text-is('Figures')")

        (tmp_path / "run" / "other.html").write_text("<p id=other>Another page")
        page.evaluate("location.href = 'other.html'")
        expect(page.locator("#other")).to_be_visible()
        page.evaluate("history.back()")
        shows(page, "b", "item3", ["item3"])
        page.evaluate("history.go(-2)")  # The link to the figures made an entry too.
        shows(page, "b", "", ["item7", "item3"])

        with page.context.new_page() as sent:
            sent.goto(address)
            shows(sent, "b", "item3", ["item3"])
            expect(sent.locator(".item")).to_be_in_viewport()


@pytest.mark.parametrize("served", [False, True])
def test_a_word_a_defect_and_the_waveform_play_from_there(opened, timed, server, tmp_path, served):
    with opened(render_report(timed, tmp_path / "run"), site=served and server) as page:
        wave, defect = page.get_by_label("Place in clip"), page.locator(".flags .cue")
        assert played_from(page, page.locator(".item .word.substitution").click) == 3
        assert played_from(page, defect.click) == 1.5
        assert played_from(page, page.locator(".alignment .cue:text-is('to')").click) == 2
        expect(page.locator(".lit")).to_have_text("basket")
        assert played_from(page, wave.click) == 3
        assert played_from(page, page.get_by_label("Place in Voice prompt").click) == 4

        expect(defect).to_have_text("dead air 1.5 s to 4.5 s A pause inside a phrase")
        whole = wave.bounding_box()
        for mark, times in ((".flagged", (1.5, 3)), (".error", (3, 0.95))):
            box = wave.locator(mark).bounding_box()
            found = [6 * size / whole["width"] for size in (box["x"] - whole["x"], box["width"])]
            assert found == pytest.approx(times, abs=0.05)


def test_the_keyboard_alone_plays_and_seeks(opened, timed, tmp_path):
    with opened(render_report(timed, tmp_path / "run")) as page:
        focused, press = page.locator(":focus"), page.keyboard.press
        page.get_by_label("Place in Voice prompt").focus()
        press("Tab")
        expect(focused).to_have_text("market basket")
        assert played_from(page, lambda: press("Enter")) == 3
        for _ in ("the defect", "the transcript", "the button"):
            press("Tab")
        expect(focused).to_have_attribute("aria-label", "Pause clip")
        press("Space")
        expect(focused).to_have_attribute("aria-label", "Play clip")
        for key in ("Tab", "Home", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
            press(key)
        expect(focused).to_have_attribute("aria-valuenow", "2.0")
        expect(page.locator(".lit")).to_have_text("to")
        assert played_from(page, lambda: press("Space")) == 2


def test_the_focus_follows_to_the_list(opened, runs, tmp_path):
    with opened(render_report(runs[1], tmp_path / "run")) as page:
        for control in (".next >> nth=1", ".defect >> nth=0"):
            page.press(control, "Enter")
            page.keyboard.press("Tab")
            expect(page.locator("#search")).to_be_focused()
            expect(page.locator(".item").first).to_be_in_viewport()


def test_a_table_is_copied_as_rows_without_colours(opened, runs, pasted, tmp_path):
    comparison = compare_runs(runs)
    with opened(render_comparison(comparison, tmp_path / "run"), color_scheme="dark") as page:
        page.click("#leaderboard .copy")
        text, html = pasted(page)
        header, *rows = (line.split("\t") for line in text.splitlines())
        assert header[:2] == ["System", "WER, pooled (%)"]
        assert [row[0] for row in rows] == ["good", "faulty (1 clip failed)"]
        assert {len(row) for row in rows} == {len(header)}
        assert rows[1][1] == f"{100 * runs[1].value('wer'):.2f}"
        assert "<b>0.00</b>" in html
        assert "color" not in html

        page.click("h1")
        page.evaluate("getSelection().selectAllChildren(document.querySelector('table'))")
        page.keyboard.press("Control+c")
        assert pasted(page)[0] == text


def test_names_can_be_told_apart_on_a_phone(opened, clip, make_run, tmp_path):
    names = [f"a_large_multilingual_model_finetuned_on_books_step{step}k" for step in (200, 400)]
    runs = [make_run(name, (clip(n, mos=3 + n / 9) for n in range(9))) for name in names]
    with opened(render_comparison(compare_runs(runs), tmp_path / "run"), width=360) as page:
        page.click("#pairs summary")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        # Nothing that holds a name or a figure is cut, or has to be scrolled to.
        cut = "all => all.filter(node => node.scrollWidth > node.clientWidth + 1).length"
        assert page.locator(".scroll, tbody th, td, .system").evaluate_all(cut) == 0
        expect(page.locator("#leaderboard tbody th")).to_have_text(names)


@pytest.mark.parametrize("page_of", ["report", "comparison"])
def test_a_page_prints_on_a_few_sheets(opened, runs, tmp_path, browser_name, page_of):
    if page_of == "report":
        html = render_report(runs[1], tmp_path / "run")
    else:
        html = render_comparison(compare_runs(runs), tmp_path / "run")
    with opened(html, width=700, color_scheme="dark") as page:
        assert 1 <= sheets(page.pdf(format="A4")) <= 3
        if browser_name == "chromium":  # which alone can show its print styles on screen
            page.emulate_media(media="print")
            page.evaluate("dispatchEvent(new Event('beforeprint'))")
            expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
            expect(page.locator("body")).to_have_css("color", "rgb(21, 26, 35)")
            expect(page.locator("tbody tr").first).to_have_css("display", "table-row")
            expect(page.locator(".toolbar:visible, .copy:visible")).to_have_count(0)
