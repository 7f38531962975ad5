"""The words around a span, and the region, choose among its readings."""

import re
from pathlib import Path

import pytest

from voxgauge.text import wer
from voxgauge.text.codes import language_tag
from voxgauge.text.grammar import schema

DATA = Path(__file__).parent / "data"
MISREAD = [line.split("\t") for line in (DATA / "misread.tsv").read_text("utf-8").splitlines()[1:]]


@pytest.mark.parametrize(("text", "right", "wrong"), MISREAD)
def test_the_right_value_said_the_wrong_way_is_an_error(text, right, wrong):
    assert wer(text, right, "en") == 0 < wer(text, wrong, "en")


@pytest.mark.parametrize("lang", schema.language_codes())
def test_templates_name_only_cues_that_the_file_defines(lang):
    named = re.findall(r"\{(?:if|unless) (\w+)\}", str(schema.read_language_file(lang)))
    assert set(named) <= {
        *schema.read_language_file(lang).get("cues", ()),
        *schema.read_language_file("common")["cues"],
    }


@pytest.mark.parametrize(
    ("spelling", "tag"),
    [
        ("en", "en"),
        ("German", "de"),
        ("EN_gb", "en-GB"),
        ("en-UK", "en-GB"),
        ("en_GB.UTF-8", "en-GB"),
        ("British English", "en-GB"),
        ("English (United Kingdom)", "en-GB"),
        ("zh-Hant-TW", "zh-TW"),
        ("zh-Hans", "zh"),
        ("es-419", "es-419"),
        ("en-u-ca-gregory", "en"),
        ("fil-PH", "tl-PH"),
    ],
)
def test_a_tag_keeps_its_region(spelling, tag):
    assert language_tag(spelling) == language_tag(tag) == tag
