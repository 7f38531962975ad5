"""Finds the markup that its shape alone identifies, by the rows of markup_forms.toml."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import regex

from voxgauge.text.markup.tables import break_seconds, form_table, with_parts
from voxgauge.text.markup.types import Directive, Pronunciation


class MarkupForm(NamedTuple):
    """One row of the table. The named groups of its pattern tell what kind of markup it is."""

    example: str
    pattern: str
    needs: str  # a text without one of these characters is not searched
    hint: str = ""  # nor is a text without this small pattern, which spares compiling `pattern`
    languages: list[str] | None = None  # None stands for every language
    alphabet: str = ""
    may_be_words: bool = False


@cache
def forms_of(lang: str) -> list[MarkupForm]:
    """Return the forms that apply to a language, in the order of the table."""
    forms = [MarkupForm(**row) for row in form_table()["forms"]]
    return [form for form in forms if form.languages is None or lang in form.languages]


def find_forms(text: str, lang: str) -> Iterator[Directive]:
    """Yield every match of every form, row by row. Matches of different rows may overlap."""
    characters = set(text)
    for form in forms_of(lang):
        if not characters.isdisjoint(form.needs) and re.search(form.hint, text):
            for match in _expression(form.pattern).finditer(text):
                yield _directive(form, match)


def alphabet_of(phonemes: str) -> str | None:
    """Return the alphabet that these phonemes are surely in, or None if their shape is unknown."""
    table = form_table()
    for name, pattern in table["alphabets"].items():
        if _expression(pattern).fullmatch(phonemes):
            return str(name)
    return None


@cache
def _expression(pattern: str) -> "regex.Pattern[str]":
    """Compile a pattern of the table."""
    return regex.compile(with_parts(pattern, form_table()["parts"]))


def _directive(form: MarkupForm, match: "regex.Match[str]") -> Directive:
    """Build the directive that a match stands for, from the groups that it captured."""
    start, end = match.span()
    groups = {name: captures for name, captures in match.capturesdict().items() if captures}
    if "speaker" in groups:
        return Directive(start, end, "speaker", speaker=match["speaker"])
    if "seconds" in groups:
        return Directive(start, end, "break", seconds=float(match["seconds"]))
    if "milliseconds" in groups:
        return Directive(start, end, "break", seconds=float(match["milliseconds"]) / 1000)
    if "strength" in groups:
        return Directive(start, end, "break", seconds=break_seconds("", match["strength"]))

    directive = Directive(start, end, may_be_words=form.may_be_words)
    word = "".join(groups.get("word", []))
    if word:
        directive = directive._replace(spoken=word, kept=tuple(match.spans("word")))
        start, end = directive.kept[0][0], directive.kept[-1][1]
    if "phonemes" not in groups:
        return directive
    separator = " " if form.alphabet == "arpabet" else ""
    phonemes = separator.join(groups["phonemes"]).strip()
    alphabet = form.alphabet or alphabet_of(phonemes) or "ipa"
    pronunciation = Pronunciation(start, end, word, phonemes, alphabet)
    return directive._replace(kind="pronunciation", pronunciation=pronunciation)
