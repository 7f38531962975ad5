"""Cuts a text into plain words and spans. readers.py decides what each span is."""

import re
from collections.abc import Iterator

import regex

from voxgauge.text.grammar.language import Language
from voxgauge.text.grammar.readers import read_span
from voxgauge.text.grammar.spans import ScanContext
from voxgauge.text.lattice import FIRM, SILENT, VERBATIM, Graded, Reading, Segment, either, loose
from voxgauge.text.normalise import CHARACTER, LETTER

# A token is a word, a character of a script without spaces, or a sign that may begin a span. Two
# empty groups tell what follows a word: another word, or a sign that may bind it into a span.
_TOKEN = regex.compile(
    rf"(?<word>{LETTER}++(?:'{LETTER}++)*+)"
    rf"(?:(?=,? {LETTER})(?<before_word>)|(?=['\d$@_°/]|[-.:+][{LETTER}\d/])(?<bound>))?"
    rf"|(?<character>{CHARACTER})|\.(?=\S)|[^\s.,;\"?:)\[\]“”«»„…。，、¿¡]",
    regex.V1,
)
# Most of a text is runs of words, or of characters, that no sign binds. With plain ranges of the
# commonest letters, a whole run is found in less time than `_TOKEN` takes for one word.
_COMMON_LETTER = "[A-Za-zÀ-ÖØ-öø-ɏΑ-ΡΣ-ώЀ-ҁء-ي\u0900-\u0963Ḁ-ỿ가-힣]"
_RUN_OF_WORDS = re.compile(
    rf"(?P<spaced>(?: {_COMMON_LETTER}++(?=,? {_COMMON_LETTER})){{1,40}})"
    r"|[ก-\u0e3aเ-\u0e4eぁ-ゖァ-ヺー一-鿿]{1,40}"
)


def scan(text: str, language: Language, *, is_transcript: bool) -> Iterator[Segment]:
    """Yield every word and span of a tidied text, in order, each with its readings."""
    last_span = Segment(0, "", "", SILENT)
    offset = 0
    while token := _TOKEN.search(text, offset):
        start, offset = token.span()
        word, before_word, bound, character = token.groups()
        # One letter directly after a span is seldom a word, as in "3 x 4" or "1978 r."
        is_letter_after_span = word is not None and len(word) == 1 and start == last_span.end + 1
        word = word or character
        if word and bound is None and not is_letter_after_span:
            reading = language.plain_word_reading(word, before_word is not None)
            if reading is not None:
                plain_words = [Segment(start, word, "", reading)]
                plain_words += _plain_words_at(text, offset, language)
                yield from plain_words
                offset = plain_words[-1].end
                continue

        span = read_span(ScanContext(text, start, language, is_transcript), word)
        # A span may end inside the token only after an elided article, as in "l'ONU".
        if span is None or (span.end < offset and text[span.end - 1] != "'"):
            if word:
                # Some languages type a final accent as an apostrophe.
                typed = f"{word}'" if text.startswith("'", offset) else word
                yield Segment(start, word, "", language.word_reading(typed))
            continue
        offset = span.end
        written, reading = text[start:offset], span.reading
        if _could_merge(text, last_span, start, offset):
            reading = loose(reading)
        last_span = Segment(start, written, span.kind, _graded(reading, span.kind, written))
        yield last_span


def _plain_words_at(text: str, offset: int, language: Language) -> list[Segment]:
    """Return the run of plain words at `offset`, up to the first word that may begin a span."""
    run = _RUN_OF_WORDS.match(text, offset)
    if not run:
        return []
    is_spaced = run["spaced"] is not None
    words, gap = (run[0].split(), 1) if is_spaced else (list(run[0]), 0)
    segments = []
    for word in words:
        reading = language.plain_word_reading(word, is_spaced)
        if reading is None:
            break
        segments.append(Segment(offset + gap, word, "", reading))
        offset += gap + len(word)
    return segments


def _graded(reading: Reading, kind: str, written: str) -> Reading:
    """Give a span's readings the grade FIRM, and add the span as it is written.

    The written form lets a span match itself, even if its context in the transcript gives it other
    readings. A span that is already in letters is returned unchanged.
    """
    if kind in ("acronym", "abbreviation") or (not kind and written.replace("'", "").isalpha()):
        return reading
    if not kind and not written[0].isdecimal():
        return Graded(FIRM, reading)
    verbatim = written if kind == "unit" else written.lower()
    return either(Graded(FIRM, reading), Graded(VERBATIM, verbatim))


def _could_merge(text: str, previous: Segment, start: int, end: int) -> bool:
    """Tell whether a span and the one before it sound like one number, as "20, 5" like "25"."""
    first, second = previous.written, text[start:end]
    if not (first.isdecimal() and second.isdecimal()) or text[previous.end : start].strip(" ,.;-"):
        return False
    open_digits = len(first) - len(first.rstrip("0"))
    if first in ("60", "80"):  # French says 75 as "sixty fifteen".
        open_digits += 1
    return len(second) <= open_digits
