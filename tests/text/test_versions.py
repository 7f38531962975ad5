"""Which changes move a signature, and what happens when a library changes under us."""

import subprocess
import sys

import pytest
from babel import localedata
from pydantic import ValidationError

from voxgauge.errors import RunError
from voxgauge.text import TextRules, rules_version
from voxgauge.text.grammar import schema
from voxgauge.text.grammar.language import Language

OURS = TextRules()


def test_a_change_to_german_moves_german_alone(monkeypatch):
    before = {lang: rules_version(lang, OURS) for lang in ("de", "en", "sw")}
    monkeypatch.setitem(schema.read_language_file("de"), "version", 99)
    assert [lang for lang in before if rules_version(lang, OURS) != before[lang]] == ["de"]
    assert rules_version("de-AT", OURS) == rules_version("de", OURS)


@pytest.mark.parametrize("recipe", ["zerobench", "cml-tts", "seed-tts"])
def test_published_recipes_never_change(recipe):
    assert rules_version("de", TextRules(normalise=recipe, accept="text")) == "1"


def test_a_version_builds_no_grammar():
    check = (
        "import sys; from voxgauge.text import *; rules_version('de', TextRules());"
        "assert 'voxgauge.text.grammar.language' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


def test_an_unknown_recipe_gets_the_choices():
    with pytest.raises(ValidationError, match="'cml-tts', 'seed-tts'"):
        TextRules(normalise="seed")


@pytest.mark.parametrize("table", ["unit_patterns", "currency_names_plural"])
def test_a_babel_without_a_table_is_named(table, monkeypatch):
    data = dict(localedata.get_locale_data("de"))
    del data[table]
    monkeypatch.setattr(localedata, "get_locale_data", lambda _: data)
    with pytest.raises(RunError, match=f"Babel has no table {table}.*pip install"):
        Language("de").unit_tables.currencies.longest("€", 0)
