"""The manual's smallest language file scores any text."""

import tomllib
from functools import cache
from pathlib import Path

import pytest
from pydantic import ValidationError

from voxgauge.text import match, segments, wer
from voxgauge.text.grammar import schema

MANUAL = (Path(__file__).parents[2] / "docs/languages.md").read_text("utf-8")
SMALLEST_FILE = MANUAL.split("```toml")[1].split("```")[0]
CASE_FILES = sorted((Path(__file__).parent / "data/readings").glob("*.tsv"))


@pytest.fixture
def swedish(monkeypatch, tmp_path):
    for file in schema.FOLDER.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    (tmp_path / "sv.toml").write_text(SMALLEST_FILE, "utf-8")
    monkeypatch.setattr(schema, "FOLDER", tmp_path)
    monkeypatch.setattr(segments, "grammar_of", cache(segments.grammar_of.__wrapped__))
    monkeypatch.setattr(segments, "_scanner", cache(segments._scanner.__wrapped__))


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("3,5 km", "tre komma fem kilometer", "tre komma fem meter"),
        ("den 17/5", "den sjuttonde maj", "den sjuttonde juni"),
        ("14:30 för 20 kr", "halv tre för tjugo kronor", "2:30 för 20 kr"),
        ("2023/24", "tvåtusentjugotre tjugofyra", "tvåtusentjugotre tjugofem"),
        ("6/3 = 2", "sex genom tre = två", "sex genom två = två"),
    ],
)
def test_it_tells_a_right_reading_from_a_wrong_one(swedish, text, right, wrong):
    assert wer(text, right, "sv") == 0 < wer(text, wrong, "sv")


def test_it_scores_the_texts_of_every_other_language(swedish):
    lines = [line for file in CASE_FILES for line in file.read_text("utf-8").splitlines()]
    for text in sorted({line.split("\t")[1] for line in lines}):
        assert match(text, text + " ", "sv").wer == 0, text


def test_it_scores_every_sign_in_every_place(swedish):
    for sign in "-–—−+±/:.,;%‰$€°²½#&@_*×x÷=<>≤~^|\\§":
        for layout in ("6{}3", "6 {} 3 = 2", "{}5", "5{}", "a{}b", "2023{}24", "www.a.se/b{}c"):
            text = layout.format(sign)
            assert match(text, text + " ", "sv").wer == 0, text


@pytest.mark.parametrize(
    ("table", "key"), [("symbols", "×"), ("address", "www"), ("forms", "ordinal")]
)
def test_a_file_that_lacks_a_needed_entry_is_refused_with_its_name(table, key):
    data = tomllib.loads(SMALLEST_FILE)
    del data[table][key]
    with pytest.raises(ValidationError, match=f"(?s){table}.*needs an entry for '{key}'"):
        schema.LanguageData.model_validate(data)
