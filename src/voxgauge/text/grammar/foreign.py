"""Detects code-switching: beside a foreign word, a number may be read in that word's language."""

from functools import cache, lru_cache

import regex

from voxgauge.text.grammar.language import Language, file_pattern, load_language
from voxgauge.text.grammar.schema import common_data
from voxgauge.text.grammar.spans import ScanContext, Span

_SWITCHING_KINDS = ("cardinal", "year", "decimal", "percent", "money", "code", "")
# A span keeps its own language if it has no digit, or if its value differs between languages, as
# that of "1.500", "1,5" and "3/4" does.
_NEVER_SWITCHES = regex.compile(r"\d[,/:]\d|\.\d{3}|\d \d|^\D+$")
_LETTERS = regex.compile(r"\p{L}+")
_WORD_BEFORE = regex.compile(
    r"(\p{Latin}+|[\p{L}\p{M}--\p{Latin}]+)[ -]?", regex.V1 | regex.REVERSE
)
_WORD_AFTER = regex.compile(r"[ -]?(\p{Latin}+|[\p{L}\p{M}--\p{Latin}]+)", regex.V1)
_LONGEST_WORD = 30


def foreign_language(context: ScanContext, span: Span) -> Language | None:
    """Return the language of a foreign word in or beside a number's span, or None."""
    text, own_language = context.text, context.language
    written = text[context.start : span.end]
    if span.kind not in _SWITCHING_KINDS or _NEVER_SWITCHES.search(written):
        return None
    before = _WORD_BEFORE.match(text, max(context.start - _LONGEST_WORD, 0), context.start)
    after = _WORD_AFTER.match(text, span.end, span.end + _LONGEST_WORD)
    inside = _LETTERS.findall(written) if span.kind == "code" else []
    neighbours = [match[1] for match in (before, after) if match]
    for word in inside + neighbours:
        code = _language_by_script(word)
        if not code or code == own_language.code:
            continue
        if not file_pattern(own_language.script).search(word):
            return load_language(code)
        # The word is in the text's own script, so it needs another sign of being English.
        if code == "en" and (len("".join(inside)) > 1 or _looks_english(word, own_language)):
            return load_language(code)
    return None


def _looks_english(word: str, own_language: Language) -> bool:
    """Tell whether a word has an inner capital, is listed as English, or has a foreign spelling."""
    return bool(_english_pattern(own_language.data.numbers.foreign).search(word))


@cache
def _english_pattern(foreign_spellings: str) -> "regex.Pattern[str]":
    listed = "|".join(common_data().english)
    return file_pattern(rf"(?-i:\p{{Ll}}\p{{Lu}})|^(?:{listed})$|{foreign_spellings}")


@lru_cache(maxsize=4096)
def _language_by_script(word: str) -> str | None:
    """Return the main language of the script that a word is written in, or None."""
    for code, script in common_data().scripts.items():
        if file_pattern(script).search(word):
            return code
    return None
