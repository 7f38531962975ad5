"""From scored runs to the paper's table, with listeners in Chromium."""

import runpy
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = runpy.run_path(str(Path(__file__).parents[2] / "perf" / "reports.py"))["CHROMIUM_FLAGS"]
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
READY = ".play:enabled, #finished:not([hidden])"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


class Listener:
    """One tab, which remembers the addresses of its clips."""

    def __init__(self, context, link):
        self.page, self.clips, self.problems = context.new_page(), {}, []
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on("response", self._remember)
        self.page.goto(link)

    def _remember(self, response):
        if response.url.startswith("http") and response.headers["content-type"] == "audio/wav":
            self.clips[response.url[-1]] = response.url

    def is_finished(self):
        self.page.wait_for_selector(READY)
        return self.page.is_visible("#finished")

    def hear(self, by_touch=False):
        assert self.page.is_disabled("#next")
        assert self.page.is_disabled("#scale input")
        if by_touch:
            self.page.tap(".play")
        else:
            self.page.keyboard.press("Enter")
        self.page.wait_for_selector("#scale:enabled")
        return [self.page.request.get(url).body() for _, url in sorted(self.clips.items())]

    def answer(self, value, by_touch=False):
        if by_touch:
            expect(self.page.locator("#next")).to_be_in_viewport(ratio=1)
            self.page.tap(f"label:has([value='{value}'])")
            self.page.tap("#next")
        else:
            self.page.keyboard.type(f"{value}\n")


@pytest.mark.parametrize(
    ("kind", "on_phone", "title", "scores"),
    [
        ("mos", True, "MOS", ("4.00", "2.00")),
        ("similarity", False, "similarity", ("4.00", "2.00")),
        ("cmos", False, "CMOS", ("0.00", "-2.00")),
    ],
)
def test_one_command_starts_a_test_and_one_gives_the_table(
    browser, command, tone_runs, attentive, served, cli, tmp_path, kind, on_phone, title, scores
):
    runs, folder = tone_runs(tmp_path, n_items=3, human=False), tmp_path / "test"
    options = ("--test", kind, "--out-dir", folder, "--port", 0, "--completion-code", "C0DE")
    link = command(*runs, *options, "--minutes", 0.2).link
    with browser.new_context(**(PHONE if on_phone else {})) as context:
        listener = Listener(context, f"{link}?PROLIFIC_PID=5a9d64&STUDY_ID=1&SESSION_ID=2")
        page = listener.page
        page.wait_for_selector("#start:focus")
        page.keyboard.press("Enter")
        while not listener.is_finished():
            listener.answer(attentive(kind, listener.hear(on_phone)), on_phone)
        expect(page.locator("#code")).to_have_text("C0DE")
        address = page.get_attribute("#prolific:visible", "href")
        assert address == "https://app.prolific.com/submissions/complete?cc=C0DE"
        assert not listener.problems

    others = served(runs, kind)
    assert list(others.test.store.all_trials()) == ["5a9d64"]
    for name in ("anna", "ben", "carla", "dan"):
        others.take(name)
    options = ("--ratings", folder, "--format", "latex", "--out-dir", tmp_path)
    table = cli("compare", *reversed(runs), *options).out
    assert f"crisp is best on listeners' {title}" in table
    assert "by 5 listeners" in table
    numbers = table.replace("$-$", "-")
    assert f"\ncrisp & \\textbf{{{scores[0]}}} " in numbers
    assert f"\nmuddy & {scores[1]} " in numbers


def test_a_reload_a_closed_tab_and_a_killed_server_all_resume(
    browser, command, tone_runs, tmp_path
):
    arguments = (*tone_runs(tmp_path), "--test", "mos", "--out-dir", tmp_path / "test", "--port", 0)
    server = command(*arguments)
    with browser.new_context() as context:
        listener = Listener(context, server.link)
        listener.page.click("#start")
        assert not listener.is_finished()
        listener.hear()
        listener.answer(4)
        expect(listener.page.locator("#progress")).to_have_text("Practice 2 of 3")
        assert not listener.is_finished()
        listener.page.reload()
        assert not listener.is_finished()
        listener.page.close()

        listener = Listener(context, server.link)
        assert not listener.is_finished()
        expect(listener.page.locator("#progress")).to_have_text("Practice 2 of 3")
        listener.hear()
        server.process.kill()
        server.process.wait()
        listener.answer(2)
        expect(listener.page.locator("#status")).to_contain_text("keeps trying")
        expect(listener.page.locator("#progress")).to_have_text("Practice 2 of 3")
        command(*arguments)
        expect(listener.page.locator("#progress")).to_have_text("Practice 3 of 3", timeout=20_000)
        assert not listener.is_finished()
