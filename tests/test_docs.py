"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

from voxgauge.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, demo_copy, request):
    if not any("workers=" in code for code in blocks(page, "python")):  # Workers must have work.
        request.getfixturevalue("shared_cache")
    namespace = {"__name__": "example"}
    for code in blocks(page, "python"):
        exec(compile(code, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", pages_with("(?:sh|bash|console)"))
def test_commands_parse(page):
    script = "".join(blocks(page, "(?:sh|bash|console)")).replace("\\\n", " ")
    for command in re.findall(r"^(?:\$ )?(?:\.venv/bin/)?voxgauge (.*)", script, re.M):
        app.parse_args(re.split(r" +[#>|]", command)[0], exit_on_error=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_training_loop_example_sees_its_model_improve(shared_cache):
    example = runpy.run_path(str(ROOT / "examples" / "training_loop.py"))
    first, *_, last = example["train"](asr="openai/whisper-tiny", n_texts=1)
    assert last.value("mos") > first.value("mos")
    assert last.value("similarity") > first.value("similarity")
