"""The rewrite engine: lists of replacements, as the language, sound and script files give them."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import regex

RewriteRule: TypeAlias = tuple[str, str]  # a regular expression, and the text that replaces it
_Replacement: TypeAlias = "str | Callable[[regex.Match[str]], str]"

_LETTER_SET = re.compile(r"\[(.+?)\]")
_LETTER_OR_RANGE = re.compile(r"(.)(?:-(.))?")
_INDENTED_LINE_BREAK = re.compile(r"\n +")


class RuleRewriter:
    """Applies a list of replacements to a text, each to the result of the one before.

    If both sides of a rule begin with a set of letters, as `[a-c]` and `[xyz]` do, each letter of
    the first set is replaced by the letter in the same place in the second.

    The `regex` library compiles the patterns. Rules that need none of its additions may pass
    `re.compile` instead, which is quicker.
    """

    def __init__(
        self, rules: Sequence[RewriteRule], compile_pattern: Callable[[str], Any] = regex.compile
    ) -> None:
        self._rules = rules
        self._compile = compile_pattern

    def __call__(self, text: str) -> str:
        """Return the text after all the replacements."""
        for pattern, replacement in self._compiled_rules:
            if pattern.search(text):  # A search is much quicker than a `sub` that finds nothing.
                text = pattern.sub(replacement, text)
        return text

    def if_needed(self, text: str) -> str:
        """Return the same as a call does, but more quickly where most texts match no rule."""
        if self._rules and self._any_rule.search(text):
            return self(text)
        return text

    @cached_property
    def _compiled_rules(self) -> list[tuple["regex.Pattern[str]", _Replacement]]:
        return [(self._compile(old), _replacement(old, new)) for old, new in self._rules]

    @cached_property
    def _any_rule(self) -> "regex.Pattern[str]":
        # In a "(?|" group each branch numbers its groups from 1, as its rule expects.
        branches = "|".join(pattern for pattern, _ in self._rules)
        return regex.compile(f"(?|{branches})")


def parse_rules(source: str) -> list[RewriteRule]:
    """Read rules that are written one to a line, as `pattern > replacement`.

    An indented line continues the line before it, and a line that starts with "#" is a comment.
    """
    rules = []
    for line in _INDENTED_LINE_BREAK.sub("", source).splitlines():
        if line and not line.startswith("#"):
            pattern, _, replacement = line.partition(" >")
            rules.append((pattern, replacement.strip()))
    return rules


def _replacement(pattern: str, new_text: str) -> _Replacement:
    """Return the new text itself, or a function that swaps letters if both sides are sets."""
    old_set = _LETTER_SET.match(pattern)
    new_set = _LETTER_SET.fullmatch(new_text)
    if old_set is None or new_set is None:
        return new_text
    table = str.maketrans(_letters_of(old_set[1]), _letters_of(new_set[1]))
    return lambda match: match[0].translate(table)


def _letters_of(letter_set: str) -> str:
    """Write out the ranges of a set, so that "a-cx" becomes "abcx"."""
    letters: list[str] = []
    for first, last in _LETTER_OR_RANGE.findall(letter_set):
        letters.extend(map(chr, range(ord(first), ord(last or first) + 1)))
    return "".join(letters)
