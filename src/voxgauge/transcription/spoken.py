"""What was said where a transcript has digits, symbols, Roman numerals or abbreviations.

Whisper writes "1987" for "nineteen eighty-seven" and for "one nine eight seven" alike. So it is
asked to go on without such spellings. The words that it then writes replace the span, if they are
a reading of what it first wrote, or if the audio fits them far better than a right reading.
All else stays as first heard, and the text that should have been said plays no part.
"""

import math
from collections.abc import Generator, Iterator
from functools import partial
from heapq import nlargest
from itertools import islice, pairwise, product
from typing import Any

import regex
from rapidfuzz import fuzz

from voxgauge.errors import InputError
from voxgauge.models.interfaces import Question, Respell, Weigh
from voxgauge.text import match
from voxgauge.text.lattice import first_path, spoken_paths
from voxgauge.text.normalise import join_words
from voxgauge.text.segments import is_number_word, number_words, segments
from voxgauge.transcription.letters import plain
from voxgauge.transcription.stutters import with_stutters
from voxgauge.transcription.written import UNIT, Change, changes, following, written_spans

SPOKEN_VERSION = 1  # signs the scores of rules that read what was said, gaps included
# Denied a digit, Whisper writes one of these and loses its way.
_ESCAPES = frozenset([*"-$€£%#", "USD", "EUR"])
_NUMBER = regex.compile(r"\d+(?:[.,]\d+)*")
_INITIALS = regex.compile(r"(?<![\w.])\p{Lu}(?:\.\p{Lu})+(?!\w)")
# Log-likelihood ratios against the best right reading.
_DECISIVE = 3.0  # 20 to 1, which Kass and Raftery (1995) call strong
_SPELT_OUT = -6.0  # "K.M." is so rare a spelling that it loses even where it was said
_AKIN = 60  # per cent of letters alike: a word misspelt, or inflected in a way that we lack
_ALL_BUT_EQUAL = 95  # the same for a whole reading, which may also be divided differently
_FORMS = 24  # of a number under 1,000, in the languages that inflect most


def recover_spoken_form(lang: str, transcript: str) -> Generator[Question, Any, str]:
    transcript = yield from with_stutters(transcript)
    spoken, done = "", 0
    if spans := written_spans(transcript, lang):
        avoided = _ESCAPES.union(*(span.unread for span in spans))
        second = yield Respell(transcript[: spans[0].start].rstrip(), avoided)
        for change in changes(transcript, spans, second, lang):
            spoken += transcript[done : change.span.start]
            spoken += yield from _settled(change, spoken, transcript, lang)
            done = change.span.stop
    return str(_INITIALS.sub(partial(_apart_if_a_title, lang), spoken + transcript[done:]))


def _apart_if_a_title(lang: str, initials: regex.Match[str]) -> str:
    """Whisper writes "M.R." for the letters, and that would pass for "Mr."."""
    is_title = written_spans(initials[0].replace(".", "").title() + ".", lang)
    return _apart(initials) if is_title else str(initials[0])


def _apart(initials: regex.Match[str]) -> str:
    return str(initials[0].replace(".", " "))


def in_words_of(transcript: str, witness: str, lang: str) -> str:
    """Replace the transcript's digits wherever `witness` has a misreading of them in words.

    Words for other digits are left alone: there the two recognisers disagree about the value.
    """
    spoken, done = "", 0
    for span, said, is_in_words in changes(
        transcript, written_spans(transcript, lang), witness, lang
    ):
        written = transcript[span.start : span.stop]
        is_wrong = is_in_words and _nearest_reading(written, said, lang) not in (None, said)
        if is_wrong and _has_digits_of(written, said, lang):
            spoken, done = spoken + transcript[done : span.start] + said, span.stop
    return spoken + transcript[done:]


def _settled(change: Change, before: str, first: str, lang: str) -> Generator[Weigh, float, str]:
    """What stands for a span: a reading, a misreading that the audio shows, or what was written."""
    (start, stop, listed, unread), said, is_in_words = change
    written = first[start:stop]
    readings = [*listed[:1], *nlargest(1, listed, key=partial(fuzz.ratio, said.lower()))]
    if is_in_words and plain(said) in map(plain, listed):
        return str(_INITIALS.sub(_apart, said))  # "fourteen T.H." has the letters of a reading
    margins = {}
    if is_in_words and (nearest := _nearest_reading(written, said, lang)):
        if plain(nearest) not in map(plain, (written, said)):  # alone, "V" is read as a letter
            readings.append(nearest)
        if _has_digits_of(written, said, lang):
            margins[said] = _DECISIVE
    if written.isdecimal():  # the second hearing may have lost its way, so try the usual slips
        slips = (
            join_words([*map(partial(_read_alone, lang), part)]) for part in (written, [written])
        )
        margins |= {slip: _DECISIVE for slip in slips if slip not in listed}
    if short := [word for word in unread if word.isalpha() and word[1:]]:
        margins[_spelt_out(written, short, said, lang)] = _SPELT_OUT
    if not (margins and readings):
        return written

    after, whole = following(first, stop)
    if written[0].isupper() or not before.strip():
        readings += [words[:1].upper() + words[1:] for words in readings]
    # An abbreviation's stop may or may not end the sentence.
    ends = {after, after.removeprefix(".")} if short else {after}
    right = -math.inf
    for words, end in product(dict.fromkeys(readings), sorted(ends)):
        right = max(right, (yield Weigh(before + words + end, whole)))
    for words, margin in margins.items():
        words = words.removesuffix(".") if after.startswith(".") else words
        if (yield Weigh(before + words + after, whole)) - right >= margin:
            return str(_INITIALS.sub(_apart, words))
    return written


def _spelt_out(written: str, short: list[str], said: str, lang: str) -> str:
    """With its numbers in words and its abbreviations in letters: "twelve K.M." for "12km"."""

    def spelt(found: regex.Match[str]) -> str:
        if found[0] in short:
            return f" {'.'.join(found[0].upper())}. "
        number = _NUMBER.fullmatch(found[0]) and match(found[0], said, lang).reference
        return f" {number} " if number else str(found[0])

    units = regex.compile(f"{_NUMBER.pattern}|{UNIT.pattern}", regex.V1)
    return " ".join(units.sub(spelt, written.rstrip(".")).split())


def _has_digits_of(written: str, said: str, lang: str) -> bool:
    """A misreading says the same digits in another form. Other digits were misheard."""
    digits, unused = "".join(filter(str.isdecimal, written)), plain(said)
    while digits := digits.lstrip("0"):
        first = digits[0]
        numbers = [(digits[:2], 2), (first, 1), (f"{first}0", 1), (f"{first}00", 1)]
        found = ((w, size) for n, size in numbers for w in _forms(n, lang) if w in unused)
        words, size = next(found, ("", 0))
        if not size:
            return False
        digits, unused = digits[size:], unused.replace(words, " ", 1)
    return True


def _read_alone(lang: str, digits: str) -> str:
    spans = segments(digits, lang, None, heard=True)
    return join_words([word for span in spans for word, _ in first_path(span.reading)])


def _forms(number: str, lang: str) -> Iterator[str]:
    reading = tuple(span.reading for span in segments(number, lang, None, heard=True))
    return (plain("".join(path)) for path in islice(spoken_paths(reading), _FORMS))


def _nearest_reading(written: str, said: str, lang: str) -> str | None:
    """`said` if it is a reading of `written`. Else the nearest, spelt like it where they agree.

    None if the two differ only in how a word is spelt or divided.
    """
    try:
        found = match(written, said, lang)
    except InputError:  # a loop of digits, past the limits on a text
        return None
    if not (errors := [step for step in found.alignment if step.operation != "match"]):
        return said
    strange = [e for e in errors if e.heard and not is_number_word(e.heard, lang)]
    if (
        (strange == errors and all(fuzz.ratio(e.expected, e.heard) >= _AKIN for e in errors))
        or (strange and fuzz.ratio(plain(found.reference), plain(said)) >= _ALL_BUT_EQUAL)
        or any(_is_reading(written, whole, lang) for whole in _rejoined(said, lang))
    ):
        return None
    spelt = {unit.lower(): unit for unit in UNIT.findall(said)}
    reading = join_words([spelt.get(s.expected, s.expected) for s in found.alignment if s.expected])
    return reading[:1].upper() + reading[1:] if said[:1].isupper() else reading


def _rejoined(said: str, lang: str) -> Iterator[str]:
    """With a number word that was heard as two, such as "four to" for "forty", made whole."""
    for head, tail in pairwise(UNIT.finditer(said.lower())):
        if is_number_word(head[0], lang) and len(tail[0]) > 1 and not is_number_word(tail[0], lang):
            both = head[0] + tail[0]
            yield from (
                head.string[: head.start()] + word + head.string[tail.end() :]
                for word in number_words(lang) - {head[0], both}
                if abs(len(word) - len(both)) <= 1 and fuzz.ratio(word, both) >= _AKIN
            )


def _is_reading(written: str, said: str, lang: str) -> bool:
    # As a transcript, "7.45" may also be a time.
    return all(step.operation == "match" for step in match(said, written, lang).alignment)
