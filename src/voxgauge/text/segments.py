"""A text cut into words and spans, each with its readings. The grammar loads on first use."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

import regex

from voxgauge.text.codes import language_code, language_name
from voxgauge.text.lattice import GivenSound, Reading, Segment, either
from voxgauge.text.lexicon import Lexicon
from voxgauge.text.normalise import lower, tidy
from voxgauge.text.scripts import script_key

if TYPE_CHECKING:
    from voxgauge.text.grammar.language import Language

_DIGIT = regex.compile(r"\d")
_NUMERAL = regex.compile(r"\W*+[IVX]{2,}+\W*+")
# A Chinese sentence that holds "GDP" is not in capitals.
_NO_CAPITAL = regex.compile(r"[\p{Ll}\p{Lo}--[ªºß]]", regex.V1)


@cache
def grammar_of(lang: str) -> "Language | None":
    from voxgauge.text.grammar.language import load
    from voxgauge.text.grammar.schema import language_codes

    code, _, region = lang.partition("-")
    if code not in language_codes():
        return None
    return load(code).in_region(region) if region else load(code)


def language_note(lang: str) -> str | None:
    """The line that tells the user that a language has only plain scoring."""
    from voxgauge.text.grammar.plain import speller
    from voxgauge.text.grammar.schema import language_codes

    lang = language_code(lang)
    if lang in language_codes():
        return None
    covered = "only whole numbers are" if speller(lang) else "numbers are not"
    return (
        f"{language_name(lang)} ({lang}) has plain scoring: {covered} accepted in words. "
        "Give other readings in text_normalized or a lexicon."
    )


def spelling(lang: str) -> Callable[[str], str]:
    """The function that gives two spellings of one sound the same key."""
    grammar = grammar_of(lang)
    return grammar.spelling.key if grammar else script_key(language_code(lang))


def number_words(lang: str) -> frozenset[str]:
    grammar = grammar_of(lang)
    return grammar.number_words if grammar else frozenset()


def is_number_word(word: str, lang: str) -> bool:
    return word.isdigit() or word in number_words(lang)


def segments(text: str, lang: str, lexicon: Lexicon | None, *, heard: bool) -> list[Segment]:
    written = prepared(text, lang)
    text = lower(written, language_code(lang)) if _is_shouted(written, heard) else written
    found = list(_scanner(lang, heard)(text))
    if lexicon is None:
        return found
    # An entry in capitals is the user's word on how the text is read, whatever surrounds it.
    text = text if heard else written
    return _with_lexicon(text, found, _prepared_lexicon(lexicon, lang), lang, heard)


def reading_of(text: str, lang: str) -> Reading:
    """Return the readings of a short text without markup, as one expression."""
    return tuple(part.reading for part in segments(text, lang, None, heard=False))


def _is_shouted(text: str, heard: bool) -> bool:
    """Whether every letter is a capital, so that capitals mark no acronym, numeral or unit.

    They still do in a lone label, as "5 MW" is, and as "GDP" is unless a recogniser wrote it.
    """
    if _NO_CAPITAL.search(text):
        return False
    words = [word for word in text.split() if word.isupper() and not _DIGIT.search(word)]
    is_phrase = len(words) > 1 and any(sum(map(str.isalpha, word)) > 1 for word in words)
    return is_phrase or (heard and not _DIGIT.search(text) and not _NUMERAL.fullmatch(text))


def prepared(text: str, lang: str) -> str:
    """Return the text as the grammar reads it. The places of segments are places in this text."""
    grammar = grammar_of(lang)
    text = " ".join(tidy(text).split())
    return grammar.spelling.prepare(text) if grammar else text


@lru_cache(maxsize=8)
def _prepared_lexicon(lexicon: Lexicon, lang: str) -> Lexicon:
    entries: dict[str, list[str]] = {}
    for written, readings in lexicon.entries.items():
        entries.setdefault(prepared(written, lang) or written, []).extend(readings)
    return Lexicon(entries)


@cache
def _scanner(lang: str, heard: bool) -> Callable[[str], Iterator[Segment]]:
    from voxgauge.text.grammar import plain, scanner

    if grammar := grammar_of(lang):
        return partial(scanner.scan, language=grammar, heard=heard)
    return partial(plain.scan, lang=language_code(lang))


def _with_lexicon(
    text: str, found: list[Segment], lexicon: Lexicon, lang: str, heard: bool
) -> list[Segment]:
    """Merge what each entry covers into one span that has the entry's readings as well."""
    from voxgauge.text.sounds.phonemes import lexicon_sound

    def read(piece: str) -> Reading:
        return tuple(part.reading for part in _scanner(lang, heard)(prepared(piece, lang)))

    starts, ends = [part.start for part in found], [part.end for part in found]
    groups: list[tuple[int, int, list[tuple[int, int, list[str]]]]] = []
    for entry in lexicon.find(text):
        first, stop = bisect_right(ends, entry[0]), bisect_left(starts, entry[1])
        if groups and first < groups[-1][1]:  # two entries inside one span, as in an address
            groups[-1] = (groups[-1][0], stop, [*groups[-1][2], entry])
        else:
            groups.append((first, stop, [entry]))

    merged: list[Segment] = []
    done = 0
    for first, stop, entries in groups:
        covered = found[first:stop]
        start = at = min([entries[0][0], *starts[first:stop][:1]])
        end = max([entries[-1][1], *ends[first:stop][-1:]])
        own: list[Reading] = []
        sounds: tuple[GivenSound, ...] = ()
        for entry_start, entry_end, readings in entries:
            # The lexicon is the user's word that these sound alike, so it holds on both sides.
            given = {reading: lexicon_sound(reading, lang) for reading in readings}
            in_words = [reading for reading, sound in given.items() if sound is None]
            choices = either(*map(read, in_words), read(text[entry_start:entry_end]))
            if (entry_start, entry_end) == (start, end) and not heard:
                sounds = tuple(sound for sound in given.values() if sound is not None)
                if sounds and in_words:  # those words are right too, and their sound is unknown
                    sounds += (GivenSound(),)
            own += [read(text[at:entry_start]), choices]
            at = entry_end
        built_in = tuple(part.reading for part in covered)
        reading = either(built_in, (*own, read(text[at:end])))
        merged += [*found[done:first], Segment(start, text[start:end], "lexicon", reading, sounds)]
        done = stop
    return merged + found[done:]
