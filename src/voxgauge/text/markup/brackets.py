"""Tells whether a bracket is markup or holds words, by the rules of markup_brackets.toml."""

from collections.abc import Callable, Collection
from functools import cache, cached_property

import regex

from voxgauge.text.markup.tables import (
    DURATION,
    bracket_table,
    break_seconds,
    compiled,
    is_listed,
    role_of,
    with_parts,
)
from voxgauge.text.markup.types import Directive
from voxgauge.text.normalise import lower, tidy

OPENING_BRACKETS = "[(<{（【［*"
_WORD = r"[\p{L}\p{M}][\p{L}\p{M}\d_]*"


class Bracket:
    """A pair of brackets or asterisks in a text, with what is between them."""

    def __init__(self, text: str, start: int, end: int, lang: str) -> None:
        self.text = text
        self.start = start
        self.end = end
        self.lang = lang
        self.written = text[start:end]
        self._known_facts: dict[str, bool] = {}

    @cached_property
    def words(self) -> list[str]:
        """The words inside, in lower case, without any duration such as "2s"."""
        inside = compiled(rf"(?<!\w){DURATION}").sub("", self.written)
        # Turkish lower case would turn the English tag "[INHALE]" into another word.
        lang = "en" if inside.isascii() else self.lang
        return list(compiled(_WORD).findall(lower(tidy(inside), lang)))

    @cached_property
    def roles(self) -> set[str | None]:
        """The lists of the vocabulary that the words are in. None stands for an unlisted word."""
        return {role_of(word, self.lang) for word in self.words}

    def holds(self, fact: str) -> bool:
        """Tell whether a fact that the rules name is true of this bracket."""
        if fact not in self._known_facts:
            if fact in _VOCABULARY_FACTS:
                is_true = _VOCABULARY_FACTS[fact](self)
            else:
                is_true = any(map(self._matches, bracket_table()["facts"][fact]))
            self._known_facts[fact] = is_true
        return self._known_facts[fact]

    def _matches(self, entry: dict[str, str]) -> bool:
        """Tell whether every pattern of one entry of a fact matches."""
        for place, source in entry.items():
            pattern = _fact_pattern(place, source)
            if place == "before":
                match = pattern.match(self.text, self.start)
            elif place == "after":
                match = pattern.match(self.text, self.end)
            elif place == "inside":
                match = pattern.fullmatch(self.written[1:-1])
            else:
                match = pattern.fullmatch(" ".join(self.words))
            if match is None:
                return False
        return True


def find_brackets(text: str, lang: str) -> list[Bracket]:
    """Return every bracket of a text, including those inside other brackets."""
    if set(text).isdisjoint(OPENING_BRACKETS):
        return []
    matches = compiled("|".join(bracket_table()["shapes"])).finditer(text, overlapped=True)
    return [Bracket(text, match.start(), match.end(), lang) for match in matches]


def judge_bracket(bracket: Bracket, directing_brackets: Collection[str]) -> Directive | None:
    """Return the directive that a bracket is, or None if it holds words of the sentence.

    `directing_brackets` are the opening brackets of the sounds and breaks known in this text.
    """
    opening = bracket.written[0]

    def holds(fact: str) -> bool:
        if fact == "among_directions":
            return opening in directing_brackets
        return bracket.holds(fact)

    for rule in bracket_table()["rules"]:
        applies = (
            opening in rule.get("brackets", OPENING_BRACKETS)
            and all(map(holds, rule.get("when", ())))
            and not any(map(holds, rule.get("unless", ())))
        )
        if not applies:
            continue
        if rule["kind"] == "words":
            return None
        seconds = 0.0
        if rule["kind"] == "break":
            strength = "x-strong" if "long" in bracket.words else "medium"
            seconds = break_seconds(bracket.written, strength)
        return Directive(bracket.start, bracket.end, rule["kind"], seconds=seconds)
    return None


def is_recogniser_note(bracket: Bracket) -> bool:
    """Tell whether a bracket in a transcript describes the audio, as "[BLANK_AUDIO]" does."""
    if not bracket.words:
        return False
    if bracket.written[0] in "[<［":
        return True
    return bracket.holds("short") and not bracket.roles.isdisjoint(("sounds", "cues", "pauses"))


@cache
def _fact_pattern(place: str, source: str) -> "regex.Pattern[str]":
    pattern = with_parts(source, bracket_table()["parts"])
    return regex.compile(f"(?<={pattern})" if place == "before" else pattern)


def _names_mood_or_noise(bracket: Bracket) -> bool:
    """Tell whether the bracket is a few words of the vocabulary, one of which is a cue."""
    return bracket.holds("short") and None not in bracket.roles and "cues" in bracket.roles


def _has_prose(bracket: Bracket) -> bool:
    """Tell whether the bracket has a word of ordinary notes, such as "see" or "pictured"."""
    return any(is_listed(word, "prose", bracket.lang) for word in bracket.words)


def _ends_in_mood(bracket: Bracket) -> bool:
    """Tell whether English words of the vocabulary lead up to a word such as "wistful"."""
    *others, last = bracket.words
    if bracket.lang != "en" or not is_listed(last, "moods", "en"):
        return False
    return all(role_of(word, "en") for word in others)


_VOCABULARY_FACTS: dict[str, Callable[[Bracket], bool]] = {
    "names_sound": lambda bracket: "sounds" in bracket.roles,
    "names_pause": lambda bracket: "pauses" in bracket.roles,
    "only_cues": lambda bracket: bracket.roles == {"cues"},
    "any_tag_word": lambda bracket: bracket.roles != {None},
    "only_tag_words": lambda bracket: None not in bracket.roles,
    "own_language": lambda bracket: bracket.words == [bracket.lang],
    "starts_with_filler": lambda bracket: role_of(bracket.words[0], bracket.lang) == "fillers",
    "ends_in_manner": lambda bracket: is_listed(bracket.words[-1], "manners", bracket.lang),
    "ends_in_mood": _ends_in_mood,
    "mood_or_noise": _names_mood_or_noise,
    "has_prose": _has_prose,
}
