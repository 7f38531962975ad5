"""The languages of the MiniMax set, against CLDR's spell-outs and at the edges of their rules."""

import random

import pytest
from unicode_rbnf import RbnfEngine

from voxgauge.text import language_note, wer

MINIMAX = "ar cs de el en es fi fr hi id it ja ko nl pl pt ro ru th tr uk vi yue zh"


def test_every_language_of_the_minimax_set_has_a_grammar():
    assert [lang for lang in MINIMAX.split() if language_note(lang)] == []


@pytest.mark.parametrize("lang", ["ru", "uk", "cs", "el", "ro"])
def test_a_cardinal_is_accepted_in_every_case_and_gender(lang):
    rules, rng = RbnfEngine.for_language(lang), random.Random(lang)
    names = [name for name in rules.rulesets if name.startswith("spellout-cardinal")]
    for name in names:
        for value in (1, 2, 8, 40, *(rng.randrange(10**digits) for digits in (2, 3, 4, 6))):
            said = "".join(rules.iter_format_number(value, name))
            assert wer(str(value), said, lang) == 0, (name, said)
            assert wer(str(value + 1), said, lang) > 0, (name, said)


@pytest.mark.parametrize(
    ("lang", "one", "other"),
    [
        ("ar", "1000", "2000"),  # ألفا is the dual, and also the accusative
        ("ar", "1/5", "5"),
        ("fi", "9 000 000", "11 000 000"),  # both begin as "one" does
        ("uk", "$1,85", "$1,75"),
        ("ru", "20-5", "25"),
        ("tr", "10-5", "15"),
        ("id", "20:15", "8:15"),
        ("yue", "$2.10", "€2.10"),
    ],
)
def test_values_whose_readings_look_alike_do_not_match(lang, one, other):
    assert wer(one, other, lang) > 0
    assert wer(other, one, lang) > 0


@pytest.mark.parametrize("stressed", ["νόμος", "νομός"])
def test_greek_without_accents_may_have_any_stress(stressed):
    assert wer("ο ΝΟΜΟΣ ισχύει", f"ο {stressed} ισχύει", "el") == 0
    assert wer(f"ο {stressed} ισχύει", "Ο ΝΟΜΟΣ ΙΣΧΥΕΙ", "el") == 0
    assert wer("ο νόμος", f"ο {stressed}", "el") == (0 if stressed == "νόμος" else 0.5)


@pytest.mark.parametrize("lang", ["tr", "de", "ru"])
def test_a_dotted_capital_i_is_an_i(lang):
    assert wer("İTÜ ok", "itü ok", lang) == 0
