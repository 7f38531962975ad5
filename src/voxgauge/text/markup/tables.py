"""Reads the data files that define markup."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import regex

from voxgauge.tables import read_data

_PART_NAME = re.compile(r"%([a-z_]+)%")
_ROLES = ("pauses", "sounds", "cues", "fillers")

DURATION = r"(\d{1,6}(?:\.\d+)?|\.\d+) ?(ms|s(?:ec(?:ond)?s?)?\b)?"

# Patterns are compiled when they are first used, because most texts have no markup.
compiled = cache(regex.compile)


def vocabulary() -> dict[str, Any]:
    """Return the words that tags are made of, by language."""
    return read_data("text/data/markup.toml")


def form_table() -> dict[str, Any]:
    """Return the markup that its shape alone identifies."""
    return read_data("text/data/markup_forms.toml")


def bracket_table() -> dict[str, Any]:
    """Return the rules that tell whether a bracket is markup."""
    return read_data("text/data/markup_brackets.toml")


def element_table() -> dict[str, Any]:
    """Return how the elements of SSML and HTML are read."""
    return read_data("text/data/markup_elements.toml")


def with_parts(pattern: str, parts: Mapping[str, str]) -> str:
    """Return the pattern with each %name% replaced by the alternatives of that part."""

    def alternatives(name: re.Match[str]) -> str:
        joined = "|".join(parts[name[1]].split())
        return f"(?:{with_parts(joined, parts)})"

    return _PART_NAME.sub(alternatives, pattern)


@cache
def any_of(patterns: str) -> re.Pattern[str]:
    """Compile a list of the vocabulary, in which white space separates the alternatives."""
    return re.compile("|".join(patterns.split()))


def is_listed(word: str, list_name: str, lang: str) -> bool:
    """Tell whether a word is in a list of the vocabulary, in this language or in English."""
    own_language = "zh" if lang == "yue" else lang
    for code in (own_language, "en"):
        patterns = vocabulary().get(code, {}).get(list_name, "")
        if any_of(patterns).fullmatch(word):
            return True
    return False


@lru_cache(maxsize=4096)
def role_of(word: str, lang: str) -> str | None:
    """Return "pauses", "sounds", "cues" or "fillers", or None for a word that no tag has."""
    for role in _ROLES:
        if is_listed(word, role, lang):
            return role
    return None


def break_seconds(written: str, strength: str = "medium") -> float:
    """Return the duration that `written` states or, if it has none, that of the strength."""
    duration = compiled(rf"(?<![\w.]){DURATION}").search(written)
    if duration is None:
        strengths = element_table()["strengths"]
        return float(strengths.get(strength, strengths["medium"]))
    if duration[2] == "ms":
        return float(duration[1]) / 1000
    return float(duration[1])
