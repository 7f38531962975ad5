"""The pages are tested in real browsers."""

import runpy
import shutil
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import Error, sync_playwright

from voxgauge.records.scores import Defect

PROGRAMS = {"chromium": ["chromium", "chromium-browser"], "firefox": ["firefox-esr", "firefox"]}
PERF = runpy.run_path(str(Path(__file__).parents[2] / "perf" / "reports.py"))
# Playwright loses a page that Firefox restores from memory, so Back loads it again.
FIREFOX_SETTINGS = {"browser.sessionhistory.max_total_viewers": 0}
OPTIONS = {
    "chromium": {"args": PERF["CHROMIUM_FLAGS"]},
    "firefox": {"channel": "moz-firefox", "firefox_user_prefs": FIREFOX_SETTINGS},
}
PASTE_INTO = """() => document.body.append(Object.assign(document.createElement("textarea"), {
    id: "pasted",
    onpaste: ({ clipboardData: d }) => window.copied = [d.getData("text/plain"), d.getData("text/html")],
}))"""  # noqa: E501


@pytest.fixture(scope="module")
def tab():
    """Each browser's one tab: a new one for each test would take longer than the test."""
    tabs = {}

    def of(name):
        if not (path := next(filter(None, map(shutil.which, PROGRAMS[name])), None)):
            pytest.skip(f"there is no {name} on PATH")
        if name not in tabs:
            browser = getattr(playwright, name).launch(executable_path=path, **OPTIONS[name])
            tabs[name] = _new_tab(browser)
        return tabs[name] or pytest.skip(f"this Playwright is too new for this {name}")

    with sync_playwright() as playwright:
        yield of


def _new_tab(browser):
    try:
        return browser.new_context().new_page()
    except Error as error:
        # From 1.65, Playwright sends a command that Firefox ESR 153 does not have.
        if "unknown command" not in error.message:
            raise
        return browser.close()


@pytest.fixture
def browser_name():
    return "chromium"


@pytest.fixture
def opened(tab, browser_name, tmp_path):
    """Shows a page, and fails if it raises an error or asks for anything from another site."""

    @contextmanager
    def show(html, width=1280, site=None, name="run/page.html", color_scheme="light"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(html, encoding="utf-8")
        page, errors, requests = tab(browser_name), [], []
        page.set_viewport_size({"width": width, "height": 720})
        page.emulate_media(media="null", color_scheme=color_scheme)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"{site}/{name}" if site else path.as_uri())
        yield page
        page.goto("about:blank")
        assert not errors
        assert all(url.startswith((site or "file:///", "data:", "blob:")) for url in requests)

    return show


@pytest.fixture
def audio(tmp_path):
    """A clip of 6 s and a voice prompt of 8 s whose paths need quoting, as arguments for `clip`."""
    folder = tmp_path / "my clips #1"
    folder.mkdir()
    paths = {"audio": folder / "giá 5%20?.wav", "ref_audio": folder / "a&b.flac"}
    for path, seconds in zip(paths.values(), (6, 8), strict=True):
        soundfile.write(path, 0.3 * np.sin(np.arange(48_000 * seconds) / 20), 48_000)
    return {column: str(path) for column, path in paths.items()}


@pytest.fixture
def runs(clip, make_run, audio):
    """A good and a faulty system on 30 items."""
    faults = {
        7: {"status": "empty file"},
        3: {"heard": "we walked from the"},
        12: {"pause": 3.0},
        20: {"heard": lambda text: text.replace("walked", "talked")},
    }

    def system(name, faults):
        groups = [{"subset": "ab"[at % 2], "lang": "en" if at < 20 else "de"} for at in range(30)]
        clips = (
            clip(at, mos=3 + at / 20, **group, **audio, **faults.get(at, {}))
            for at, group in enumerate(groups)
        )
        return make_run(name, clips)

    return system("good", {}), system("faulty", faults)


@pytest.fixture
def with_scores():
    """A run whose first item has other scores."""

    def changed(run, **scores):
        return type(run)(run.setup, (replace(run.items[0], **scores), *run.items[1:]), run.folder)

    return changed


@pytest.fixture
def timed(clip, make_run, audio, with_scores):
    """One clip of 6 s in which word n starts at n s. The fourth is wrong."""
    text = "we walked to market before dark"
    heard = text.replace("market", "basket")
    run = make_run("timed", [clip(0, text=text, heard=heard, pause=3.0, **audio)])
    steps = (s._replace(start=n, end=n + 0.95) for n, s in enumerate(run.items[0].alignment))
    defects = (Defect("dead_air", 1.5, 4.5, "A pause inside a phrase"),)
    return with_scores(run, alignment=tuple(steps), defects=defects)


@pytest.fixture
def pasted():
    """A function that returns what is on a page's clipboard, as plain text and as HTML."""

    def paste(page):
        page.evaluate(PASTE_INTO)
        page.press("#pasted", "Control+v")
        page.evaluate("pasted.remove()")
        return page.evaluate("window.copied")

    return paste
