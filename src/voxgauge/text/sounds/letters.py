"""Rejects matches that only ignore spaces and that change the sound.

The aligner lets one word match several, as in "woodcutters" and "wood cutters". But "s t o p" does
not sound like "stop", and "now here" does not sound like "nowhere".
"""

from collections.abc import Sequence
from functools import cache

import regex

from voxgauge.text.align import Edit
from voxgauge.text.lattice import POSITION, WORD, Arc, Lattice, Segment
from voxgauge.text.normalise import without_accents
from voxgauge.text.sounds.accent import sound_data
from voxgauge.text.sounds.alike import SegmentedPair, errors_between
from voxgauge.text.sounds.english import is_said_as_letters, sounds_unlike_its_parts

_VOWEL = regex.compile(r"[aeiouyıøæаеиоуыэюяієαεηιουω]")


def reject_false_joins(edits: list[Edit], lang: str, pair: SegmentedPair) -> list[Edit]:
    """Return the edits, with errors in place of each match whose two sides sound different."""
    # A join has at least three words on its two sides together. But "S.T.O.P." counts as one word.
    fewest_words = 2 if any(map(_is_dotted_acronym, pair.transcript)) else 3
    checked = []
    for edit in edits:
        operation, arcs, start, stop = edit
        if (
            len(arcs) + stop - start >= fewest_words
            and operation == "match"
            # Inside another script a Latin word may well be spelled out, as "App" is in Chinese.
            and (_is_in_latin_letters(lang) or not arcs[0][WORD].isascii())
            and _is_false_join(arcs, pair.transcript_arcs[start:stop], pair, lang)
        ):
            checked += errors_between(arcs, start, stop)
        else:
            checked.append(edit)
    return checked


@cache
def _is_in_latin_letters(lang: str) -> bool:
    """Tell whether a language is written in Latin letters. An unknown one is taken to be."""
    from babel.core import get_global

    return "_Latn" in get_global("likely_subtags").get(lang.partition("-")[0], "_Latn")


def _is_false_join(
    text_arcs: Sequence[Arc], transcript_arcs: Sequence[Arc], pair: SegmentedPair, lang: str
) -> bool:
    """Tell whether words that matched by their letters would sound different."""
    segment = pair.text[text_arcs[0][POSITION]]
    transcript_segment = pair.transcript[transcript_arcs[0][POSITION]]
    expected = [arc[WORD] for arc in text_arcs]
    transcribed = [arc[WORD] for arc in transcript_arcs]
    code = lang.partition("-")[0]

    # The transcript spells out one word of the text.
    if len(expected) == 1:
        if _are_letters(transcribed) and len({arc[POSITION] for arc in transcript_arcs}) > 1:
            if segment.kind in ("abbreviation", "roman", "unit"):
                # This is right only if the span has a reading with these letters.
                lattice = Lattice.of([segment.reading])
                own_words = {arc[WORD] for arcs in lattice.incoming for arc in arcs}
                return not own_words.issuperset(transcribed)
            return _is_ordinary_word(segment, expected[0], code)
        if _is_dotted_acronym(transcript_segment):
            return _is_ordinary_word(segment, expected[0], code)
    # The transcript spells out the ending of an ordinal, as in "fourteen t h".
    if segment.kind in ("ordinal", "date") and len(transcribed) > 2 and len(transcribed[0]) > 1:
        return _are_letters(transcribed[-2:])
    # The text spells out letters, and the transcript has them as one word.
    is_joined = len(transcribed) == 1 and len(expected) > 1
    if is_joined and _are_letters(expected) and segment.kind != "acronym":
        # A recogniser that writes no capitals has "fbi" for the letters too.
        writes_capitals = any(other.written.istitle() for other in pair.transcript)
        return writes_capitals and _is_ordinary_word(transcript_segment, transcribed[0], code)
    # One side has an English word, and the other has it in several parts.
    whole, parts = sorted((expected, transcribed), key=len)
    if code != "en" or segment.kind or len(parts) == 1 or whole != ["".join(parts)]:
        return False
    return sounds_unlike_its_parts(whole[0], parts)


def _is_dotted_acronym(segment: Segment) -> bool:
    return segment.kind == "acronym" and "." in segment.written


def _are_letters(words: Sequence[str]) -> bool:
    return all(len(word) == 1 and word.islower() for word in words)


def _is_ordinary_word(segment: Segment, word: str, code: str) -> bool:
    """Tell whether a word is one that nobody would say letter by letter."""
    return (
        not segment.kind
        and (len(word) > 2 or word in sound_data(code).get("short_words", "").split())
        and segment.written[1:].islower()
        and bool(_VOWEL.search(without_accents(word)))
        and not is_said_as_letters(word)
    )
