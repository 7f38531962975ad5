"""Cuts a text without markup into segments: plain words and spans, each with its readings.

The grammar is slow to import, so the functions here import it when they first need it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

import regex

from voxgauge.text.codes import language_code, language_name
from voxgauge.text.lattice import GivenSound, Reading, Segment, either
from voxgauge.text.lexicon import Lexicon, LexiconMatch
from voxgauge.text.normalise import lower, tidy
from voxgauge.text.scripts import script_key

if TYPE_CHECKING:
    from voxgauge.text.grammar.language import Language

_DIGIT = regex.compile(r"\d")
_LONE_ROMAN_NUMERAL = regex.compile(r"\W*+[IVX]{2,}+\W*+")
# This includes letters that have no case, so a Chinese sentence with "GDP" is not all in capitals.
_NON_CAPITAL_LETTER = regex.compile(r"[\p{Ll}\p{Lo}--[ªºß]]", regex.V1)


class _LexiconGroup(NamedTuple):
    """Matches of a lexicon, and the segments from `first` up to `stop` that they overlap."""

    first: int
    stop: int
    matches: list[LexiconMatch]


@cache
def grammar_of(lang: str) -> "Language | None":
    """Return the grammar for a tag such as `en` or `en-GB`, or None if the language has no file."""
    from voxgauge.text.grammar.language import load_language
    from voxgauge.text.grammar.schema import language_codes

    code, _, region = lang.partition("-")
    if code not in language_codes():
        return None
    language = load_language(code)
    return language.in_region(region) if region else language


def language_note(lang: str) -> str | None:
    """Return a note for the user if the language has no grammar, and otherwise None."""
    from voxgauge.text.grammar.plain import integer_speller
    from voxgauge.text.grammar.schema import language_codes

    lang = language_code(lang)
    if lang in language_codes():
        return None
    covered = "only whole numbers are" if integer_speller(lang) else "numbers are not"
    return (
        f"{language_name(lang)} ({lang}) has no grammar in voxgauge, so {covered} accepted in "
        "words. To accept other readings, give them in text_normalized or in a lexicon."
    )


def spelling_key(lang: str) -> Callable[[str], str]:
    """Return a function that gives equivalent spellings of a word, like "color", the same key."""
    grammar = grammar_of(lang)
    return grammar.spelling.key if grammar else script_key(language_code(lang))


def number_words(lang: str) -> frozenset[str]:
    """Return the words that the language's cardinal numbers are made of."""
    grammar = grammar_of(lang)
    return grammar.number_words if grammar else frozenset()


def is_number_word(word: str, lang: str) -> bool:
    return word.isdigit() or word in number_words(lang)


def segments(text: str, lang: str, lexicon: Lexicon | None, *, heard: bool) -> list[Segment]:
    """Return the words and spans of a text that has no markup, each with its readings.

    `heard` is true if the text is a transcript. The context of a span then rules out none of its
    readings, because a recogniser writes "Dr." or "250" however it was said.
    """
    original = prepared(text, lang)
    text = lower(original, language_code(lang)) if _is_all_capitals(original, heard) else original
    scanned = list(_scanner(lang, heard)(text))
    if lexicon is None:
        return scanned
    # A lexicon entry in capitals applies even where the whole text is in capitals.
    searched = text if heard else original
    return _with_lexicon(searched, scanned, _prepared_lexicon(lexicon, lang), lang, heard)


def reading_of(text: str, lang: str) -> Reading:
    """Return the readings of a short text without markup, as one expression."""
    return tuple(segment.reading for segment in segments(text, lang, None, heard=False))


def prepared(text: str, lang: str) -> str:
    """Return the text as the grammar reads it. `Segment.start` is an offset into this text."""
    grammar = grammar_of(lang)
    text = " ".join(tidy(text).split())
    return grammar.spelling.prepare(text) if grammar else text


def _is_all_capitals(text: str, is_transcript: bool) -> bool:
    """Tell whether a text is written in capitals, so that they mark no acronym, numeral or unit.

    A lone label such as "5 MW" is not such a text. A lone word such as "GDP" is one only in a
    transcript, because some recognisers write everything in capitals.
    """
    if _NON_CAPITAL_LETTER.search(text):
        return False
    words = [word for word in text.split() if word.isupper() and not _DIGIT.search(word)]
    if len(words) > 1 and any(sum(map(str.isalpha, word)) > 1 for word in words):
        return True
    return is_transcript and not _DIGIT.search(text) and not _LONE_ROMAN_NUMERAL.fullmatch(text)


@lru_cache(maxsize=8)
def _prepared_lexicon(lexicon: Lexicon, lang: str) -> Lexicon:
    """Return the lexicon with its written forms prepared in the same way as a text is."""
    entries: dict[str, list[str]] = {}
    for written, readings in lexicon.entries.items():
        entries.setdefault(prepared(written, lang) or written, []).extend(readings)
    return Lexicon(entries)


@cache
def _scanner(lang: str, is_transcript: bool) -> Callable[[str], Iterator[Segment]]:
    """Return the function that cuts a prepared text of this language into segments."""
    from voxgauge.text.grammar import plain, scanner

    if grammar := grammar_of(lang):
        return partial(scanner.scan, language=grammar, is_transcript=is_transcript)
    return partial(plain.scan, lang=language_code(lang))


def _with_lexicon(
    text: str, scanned: list[Segment], lexicon: Lexicon, lang: str, is_transcript: bool
) -> list[Segment]:
    """Return the segments, with those that a lexicon entry covers merged into one span."""
    starts = [segment.start for segment in scanned]
    ends = [segment.end for segment in scanned]
    groups: list[_LexiconGroup] = []
    for match in lexicon.find(text):
        first, stop = bisect_right(ends, match.start), bisect_left(starts, match.end)
        if groups and first < groups[-1].stop:  # One span, such as an address, has two entries.
            groups[-1] = _LexiconGroup(groups[-1].first, stop, [*groups[-1].matches, match])
        else:
            groups.append(_LexiconGroup(first, stop, [match]))

    merged: list[Segment] = []
    n_copied = 0
    for first, stop, matches in groups:
        merged += scanned[n_copied:first]
        merged.append(_lexicon_span(text, scanned[first:stop], matches, lang, is_transcript))
        n_copied = stop
    return merged + scanned[n_copied:]


def _lexicon_span(
    text: str, covered: list[Segment], matches: list[LexiconMatch], lang: str, is_transcript: bool
) -> Segment:
    """Return one span with the readings of the `covered` segments and those of the lexicon.

    The user has said that an entry and its readings sound the same, so this is done in a
    transcript as well as in a text.
    """
    from voxgauge.text.sounds.phonemes import lexicon_sound

    def read(piece: str) -> Reading:
        scan = _scanner(lang, is_transcript)
        return tuple(segment.reading for segment in scan(prepared(piece, lang)))

    start, end = matches[0].start, matches[-1].end
    if covered:
        start, end = min(start, covered[0].start), max(end, covered[-1].end)
    parts: list[Reading] = []
    sounds: tuple[GivenSound, ...] = ()
    read_up_to = start
    for match in matches:
        sound_of = {reading: lexicon_sound(reading, lang) for reading in match.readings}
        in_words = [reading for reading, sound in sound_of.items() if sound is None]
        choices = either(*map(read, in_words), read(text[match.start : match.end]))
        if (match.start, match.end) == (start, end) and not is_transcript:
            sounds = tuple(sound for sound in sound_of.values() if sound is not None)
            if sounds and in_words:  # The readings in words are right too, with an unknown sound.
                sounds += (GivenSound(),)
        parts += [read(text[read_up_to : match.start]), choices]
        read_up_to = match.end
    built_in = tuple(segment.reading for segment in covered)
    reading = either(built_in, (*parts, read(text[read_up_to:end])))
    return Segment(start, text[start:end], "lexicon", reading, sounds)
