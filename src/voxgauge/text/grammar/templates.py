"""Parses and fills the templates in which language files write readings.

docs/languages.md explains the notation. A template such as "{whole} point {part}" is compiled once
into a function. That function takes the values of the slots, and returns a `Reading`. It returns
None for "no such reading", which removes the alternative that it occurs in.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import regex

from voxgauge.text.lattice import SILENT, Reading, either, loose
from voxgauge.text.normalise import CHARACTER, LETTER

_WORD = regex.compile(rf"{LETTER}+(?:'{LETTER}+)*|{CHARACTER}", regex.V1)
_TOKEN = regex.compile(rf"\{{[^{{}}]*\}}|[\]\[()<>|~!?]|{_WORD.pattern}", regex.V1)
_SLOT = regex.compile(r"\{([\w-]+)(?::(\w+)|=(\d+)(?:-(\d+))?)?\}")
_CUE = regex.compile(r"\{(if|unless) (\w+)\}")
_CLOSING_BRACKETS = {"(": ")", "[": "]", "<": ">"}


class Digits(NamedTuple):
    """A slot's value that is a string of digits. The template turns it into words."""

    text: str


SlotValue: TypeAlias = "Reading | Digits | int | None"
Slots: TypeAlias = Mapping[str, SlotValue]


@dataclass(frozen=True, slots=True)
class TemplateEnvironment:
    """What a template needs to know besides the values of its slots."""

    say_number: Callable[[str, str], "Reading | None"]  # takes the name of a form, and digits
    is_transcript: bool = False
    words_before: Collection[str] = ()  # the word before the span, and what it may be short for
    words_after: Collection[str] = ()
    has_cue: Callable[[str], bool] | None = None  # If it is None, no cue rules out a reading.


NO_ENVIRONMENT = TemplateEnvironment(say_number=lambda form, digits: None)

Template: TypeAlias = Callable[[Slots, TemplateEnvironment], "Reading | None"]
# A part of a template that depends on nothing is compiled directly to its reading.
_Part: TypeAlias = "Reading | Template"


def words_reading(text: str) -> Reading:
    """Return the reading that says the words of a plain text in order, in lower case."""
    words = _WORD.findall(text.lower())
    return words[0] if len(words) == 1 else tuple(words)


def fill_template(source: str, environment: TemplateEnvironment, slots: Slots) -> "Reading | None":
    """Return the readings of a template, or None if none of its alternatives applies."""
    return _filled(parse_template(source), slots, environment)


@lru_cache(maxsize=8192)
def fixed_reading(source: str) -> Reading:
    """Return the readings of a template that has no slots, whatever its cues say."""
    reading = fill_template(source, NO_ENVIRONMENT, {})
    if reading is None:
        raise ValueError(f"the template {source!r} may not have slots; use only words and cues")
    return reading


@lru_cache(maxsize=8192)
def parse_template(source: str) -> _Part:
    """Compile a template. Wrong notation raises a `ValueError`."""
    tokens = _TOKEN.findall(source)[::-1]  # The parser pops the next token from the end.
    options = _parse_options(tokens)
    if tokens:
        raise ValueError(f"{tokens[-1]!r} closes no bracket in the template {source!r}; remove it")
    return _any_of(options)


def _filled(part: _Part, slots: Slots, environment: TemplateEnvironment) -> "Reading | None":
    return part(slots, environment) if callable(part) else part


def _parse_options(tokens: list[str]) -> list[_Part]:
    """Consume alternatives that are separated by "|", up to a closing bracket or the end."""
    options: list[list[_Part]] = [[]]
    while tokens and tokens[-1] not in ")]>":
        if tokens[-1] == "|":
            tokens.pop()
            options.append([])
        else:
            options[-1].append(_parse_item(tokens))
    return [_in_order(parts) for parts in options]


def _parse_item(tokens: list[str]) -> _Part:
    """Consume one word, slot or bracket, with any "~", "!" or "?" before it."""
    token = tokens.pop()
    if token == "~":
        return _made_loose(_parse_item(tokens))
    if token in "!?":
        return _on_one_side(_parse_item(tokens), is_transcript=token == "?")
    if token not in _CLOSING_BRACKETS:
        return _parse_slot(token) if token[0] == "{" else token
    tokens_before = tokens[:]
    options = _parse_options(tokens)
    if not tokens or tokens.pop() != _CLOSING_BRACKETS[token]:
        raise ValueError(f"a template has an unclosed {token!r}; add {_CLOSING_BRACKETS[token]!r}")
    if token == "<":
        own_words = frozenset(tokens_before[len(tokens) :])
        ends_reading = not tokens or tokens[-1] in "|)]>"
        return _implied(_any_of(options), own_words, ends_reading=ends_reading)
    return _any_of([SILENT, *options] if token == "[" else options)


def _parse_slot(token: str) -> Template:
    """Compile a token in braces: "{n}", "{n:ordinal}", "{n=1-9}" or "{if cue}"."""
    if cue := _CUE.fullmatch(token):
        return _cue_condition(cue[2], must_hold=cue[1] == "if")
    parsed = _SLOT.fullmatch(token)
    if not parsed:
        raise ValueError(f"the slot {token} is malformed; write {{n}}, {{n:form}} or {{n=1-9}}")
    name, form, low, high = parsed.groups()
    allowed_values = range(int(low), int(high or low) + 1) if low else None

    def slot(slots: Slots, environment: TemplateEnvironment) -> "Reading | None":
        value = slots.get(name)
        if not isinstance(value, int | Digits):
            return None if allowed_values else value
        digits = value.text if isinstance(value, Digits) else str(value)
        if allowed_values:
            return SILENT if int(digits) in allowed_values else None
        return environment.say_number(form or "cardinal", digits)

    return slot


def _cue_condition(name: str, *, must_hold: bool) -> Template:
    """Return a part without words, which removes its alternative if the cue is not as required."""

    def condition(_: Slots, environment: TemplateEnvironment) -> "Reading | None":
        if environment.has_cue is None or environment.has_cue(name) == must_hold:
            return SILENT
        return None

    return condition


def _in_order(parts: list[_Part]) -> _Part:
    """Return a part that says all the parts one after another. It fails if any of them does."""
    if len(parts) == 1:
        return parts[0]
    if not any(map(callable, parts)):
        return tuple(part for part in parts if not callable(part))

    def in_order(slots: Slots, environment: TemplateEnvironment) -> "Reading | None":
        filled = []
        for part in parts:
            reading = part(slots, environment) if callable(part) else part
            if reading is None:
                return None
            if reading:
                filled.append(reading)
        return filled[0] if len(filled) == 1 else tuple(filled)

    return in_order


def _any_of(options: list[_Part]) -> _Part:
    """Return a part that says any one of the options. It fails only if all of them do."""
    if len(options) == 1:
        return options[0]
    if not any(map(callable, options)):
        return either(*(option for option in options if not callable(option)))

    def any_of(slots: Slots, environment: TemplateEnvironment) -> "Reading | None":
        filled = [option(slots, environment) if callable(option) else option for option in options]
        return either(*filled) if filled.count(None) < len(filled) else None

    return any_of


def _made_loose(part: _Part) -> _Part:
    """Return the part with the grade LOOSE, which "~" asks for."""
    if not callable(part):
        return loose(part)

    def made_loose(slots: Slots, environment: TemplateEnvironment) -> "Reading | None":
        reading = part(slots, environment)
        return loose(reading) if reading else reading

    return made_loose


def _on_one_side(part: _Part, *, is_transcript: bool) -> Template:
    """Return a part that applies only in a transcript, or only in a text."""

    def on_one_side(slots: Slots, environment: TemplateEnvironment) -> "Reading | None":
        if environment.is_transcript != is_transcript:
            return None
        return _filled(part, slots, environment)

    return on_one_side


def _implied(part: _Part, own_words: frozenset[str], *, ends_reading: bool) -> Template:
    """Return optional words that a speaker may add, unless the text has one of them beside it.

    They are never added to a transcript, because they would hide a deletion.
    """
    optional = _any_of([SILENT, _on_one_side(part, is_transcript=False)])

    def implied(slots: Slots, environment: TemplateEnvironment) -> "Reading | None":
        if not own_words.isdisjoint(environment.words_before):
            return SILENT
        if ends_reading and not own_words.isdisjoint(environment.words_after):
            return SILENT
        return _filled(optional, slots, environment)

    return implied
