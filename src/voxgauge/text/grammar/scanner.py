"""Cutting a text into plain words and spans."""

import re
from collections.abc import Iterator

import regex

from voxgauge.text.grammar import dates, labels, operators
from voxgauge.text.grammar.amounts import is_unspelled, read_amount
from voxgauge.text.grammar.figures import VULGAR
from voxgauge.text.grammar.foreign import other_language
from voxgauge.text.grammar.language import Language
from voxgauge.text.grammar.ranges import DASH, read_range, read_ratio, read_season
from voxgauge.text.grammar.roman import read_roman
from voxgauge.text.grammar.spans import Span, Spot
from voxgauge.text.grammar.templates import Digits, constant, words
from voxgauge.text.grammar.times import read_time
from voxgauge.text.lattice import (
    FIRM,
    SILENT,
    VERBATIM,
    Graded,
    Reading,
    Segment,
    either,
    loose,
)
from voxgauge.text.normalise import CHARACTER, LETTER, is_letter

# After a word comes a space and another word, or something that may bind it into a larger span.
_TOKEN = regex.compile(
    rf"({LETTER}++(?:'{LETTER}++)*+)(?:(?=,? {LETTER})()|(?=['\d$@_°/]|[-.:+][{LETTER}\d/])())?"
    rf"|({CHARACTER})|\.(?=\S)|[^\s.,;\"?:)\[\]“”«»„…。，、¿¡]",
    regex.V1,
)
# Most of a text is rows of words, or of characters, that bind to nothing. Plain ranges of the
# commonest letters find a whole row in less time than `_TOKEN` takes for one word.
_COMMON = "[A-Za-zÀ-ÖØ-öø-ɏΑ-ΡΣ-ώЀ-ҁء-ي\u0900-\u0963Ḁ-ỿ가-힣]"
_ROW = re.compile(
    rf"((?: {_COMMON}++(?=,? {_COMMON})){{1,40}})|[ก-\u0e3aเ-\u0e4eぁ-ゖァ-ヺー一-鿿]{{1,40}}"
)
_OPENS_NUMBER = regex.compile(
    rf"[-–+±(]?(?:\p{{Sc}} ?-?\.?)?[\d{VULGAR}]|\+ \d\d \d|(?<![{LETTER}\d.])\.\d", regex.V1
)
_LONE_NUMBER = re.compile(r"[0-9]{1,5} [^\W\d]")  # no phone number, version or code
# An article before an acronym or an abbreviation: "l'ONU", "l'avv. Rossi".
_ELIDED = regex.compile(r"(\p{L}\p{Ll}{0,5})'(?=\p{Lu}{2}|[aeiou]\p{Ll}{1,3}\. \S)")
_ELIDED_CAPITAL = regex.compile(r"(\p{L}\p{Ll}{0,5})'(\p{Lu}\p{Ll}++)(?![\w'])")
_NUMBER_NEXT = regex.compile(r"\.? ?\d|\.? [IVX]{2,}\b")
_TIMES = regex.compile(
    r"(?<=\d(?: ?\p{L}{1,2})? ?)(?<!\b0|\d\p{L}{1,2}(?<!m))[xX*](?= ?\d)|(?<=\d)x\b"
)
_NUMBER_AND_CAPITAL = regex.compile(r"\d+[A-Z]")
_NEVER_PART_OF_A_CODE = ("unit", "money", "time", "date", "ordinal", "decimal", "address")
_DOT_IN_NAME = regex.compile(r"(?<=\w)\.\p{Ll}")  # "Node.js"
_VOICED = regex.compile(r"[\p{Sc}\p{N}%‰&@§°+×÷=±[∀-⋿--[∗∘∙∣∶∼⋅⋮⋯]]]", regex.V1)
_SILENT_PUNCTUATION = frozenset("!('.")  # `_TOKEN` passes over the marks that never begin a span

_new = tuple.__new__  # twice as quick as a named tuple's own


def scan(text: str, language: Language, *, heard: bool) -> Iterator[Segment]:
    """Every word and span of a tidied text, in order."""
    previous = Segment(0, "", "", SILENT)
    at, plain_word = 0, language.plain_word
    while token := _TOKEN.search(text, at):
        start, at = token.span()
        word, before_word, bound, character = token.groups()
        word = word or character
        # One letter after a number is seldom a word: "3 x 4", "1978 r."
        if word and bound is None and (word[1:] or character or start != previous.end + 1):
            plain = plain_word(word, before_word is not None)
            if plain is not None:
                yield _new(Segment, (start, word, "", plain, ()))
                if row := _ROW.match(text, at):
                    spaced = row[1] is not None
                    for word in row[0].split() if spaced else row[0]:
                        if (plain := plain_word(word, spaced)) is None:
                            break
                        yield _new(Segment, (at + spaced, word, "", plain, ()))
                        at += spaced + len(word)
                continue
        span = _read(Spot(text, start, language, heard), word)
        if span is None or (span.end < at and text[span.end - 1] != "'"):
            if word:  # some languages type an accent as an apostrophe
                accented = word + "'" * (text[at : at + 1] == "'")
                yield Segment(start, word, "", language.word(accented))
            continue
        at = span.end
        reading = loose(span.reading) if _could_fuse(text, previous, start, at) else span.reading
        kind, written = span.kind, text[start:at]
        yield (previous := Segment(start, written, kind, _graded(reading, kind, written)))


def _read(spot: Spot, word: str | None) -> Span | None:
    span = _read_own(spot, word)
    if span and (other := other_language(spot, span)):
        same = _read_own(Spot(spot.text, spot.start, other, spot.heard), word)
        if same and spot.text[same.end : span.end] in ("", ".") and same.end <= span.end:
            return span._replace(reading=either(span.reading, loose(same.reading)))
    return span


def _read_own(spot: Spot, word: str | None) -> Span | None:
    text, start = spot.text, spot.start
    if text[start] in "xX*" and _TIMES.match(text, start):
        return Span(start + 1, "symbol", constant(spot.data.symbols["×"]))
    if text[start] in "-–—~" and spot.stands("link", start + 1):  # "3天-5天" has no minus
        link = spot.say(spot.data.numbers.range, start + 1, first=SILENT, second=SILENT)
        return Span(start + 1, "range", link or SILENT)
    if word is None:
        number = _read_number(spot) if _OPENS_NUMBER.match(text, start) else None
        return number or _read_symbol(spot)
    if elided := _ELIDED.match(text, start):
        return Span(elided.end(), "", elided[1].lower())
    joined = _ELIDED_CAPITAL.match(text, start)
    if joined and joined[2][0] in spot.data.spelling.capitals:  # it may have lost its accent
        apart = (joined[1].lower(), spot.language.spelling.word(joined[2]))
        return Span(joined.end(), "", either(joined[0].lower(), apart))
    return _read_word(spot)


def _graded(reading: Reading, kind: str, written: str) -> Reading:
    if kind in ("acronym", "abbreviation") or (not kind and written.replace("'", "").isalpha()):
        return reading  # these are spelled out in letters already
    # As written, a span matches itself whatever its surroundings made of it on the other side.
    verbatim = Graded(VERBATIM, written if kind == "unit" else written.lower())
    return either(Graded(FIRM, reading), verbatim if kind or written[0].isdecimal() else None)


def _could_fuse(text: str, previous: Segment, start: int, end: int) -> bool:
    """Whether two numbers in a row, as in "20, 5", would sound like another."""
    first, second = previous.written, text[start:end]
    if not (first.isdecimal() and second.isdecimal()) or text[previous.end : start].strip(" ,.;-"):
        return False
    return len(second) <= len(first) - len(first.rstrip("0")) + (first in ("60", "80"))


def _best(spans: list[Span]) -> Span | None:
    """The longest span. Readers that end at the same place pool their readings.

    A reader leaves the kind empty if it is unsure, and then its readings come last.
    """
    if len(spans) < 2:
        return spans[0] if spans else None
    end = max(span.end for span in spans)
    longest = [span for span in spans if span.end == end]
    longest.sort(key=lambda span: not span.kind)
    chosen = [span for span in longest if span.only][:1] or longest
    return Span(end, chosen[0].kind, either(*(span.reading for span in chosen)), chosen[0].only)


def _read_patterns(spot: Spot) -> list[Span]:
    spans = []
    other_side = "text" if spot.heard else "transcript"
    text, start = spot.text, spot.start
    for expression, pattern in spot.language.patterns_at(text[start]):
        if (found := expression.match(text, start)) and pattern.side != other_side:
            slots = {
                name: _slot(spot, value)
                for name, value in found.groupdict().items()
                if value is not None
            }
            if said := spot.say(pattern.say, found.end(), **slots):
                spans.append(Span(found.end(), pattern.kind, said, pattern.only))
    return spans


def _slot(spot: Spot, captured: str) -> "Reading | Digits":
    digits = "".join(filter(str.isdecimal, captured))
    return Digits(digits) if digits else labels.as_written(spot, captured) if captured else SILENT


def _read_single(spot: Spot) -> list[Span]:
    spans = _read_patterns(spot)
    if spot.text[spot.start].isdecimal():
        spans += dates.read_date(spot) + read_time(spot)
        return spans + read_amount(spot) + read_ratio(spot)
    return spans + read_amount(spot) + read_roman(spot)


def _with_ranges(spot: Spot, spans: list[Span]) -> list[Span]:
    ends = {span.end for span in spans if DASH.match(spot.text, span.end)}
    if not ends:
        return spans
    lefts = [_best([span for span in spans if span.end == end]) for end in ends]
    ranges = [left and read_range(spot, left, lambda at: _best(_read_single(at))) for left in lefts]
    return [*spans, *filter(None, ranges)]


def _read_number(spot: Spot) -> Span | None:
    spans = _with_ranges(spot, _read_single(spot))
    if _LONE_NUMBER.match(spot.text, spot.start):
        return _best(spans)
    for phone in labels.read_phone(spot):
        if not any(span.kind == "date" and (span.only or span.end == phone.end) for span in spans):
            spans.insert(0, phone)
    spans += [*labels.read_version(spot), *operators.read_scientific(spot), *read_season(spot)]
    return _or_code(spot, _best(spans))


def _or_code(spot: Spot, best: Span | None) -> Span | None:
    """A span never ends inside a token: "5G" and "A4" are codes, unless a reader knows better."""
    codes = [] if best and _TIMES.match(spot.text, best.end) else labels.read_code(spot)
    if not best or not codes:
        return best or _best(codes)
    if codes[0].end >= best.end and spot.cued("code", codes[0].end):
        return codes[0]
    unsure = not best.kind or _NUMBER_AND_CAPITAL.fullmatch(spot.text, spot.start, best.end)
    if codes[0].end == best.end and unsure:
        return _best([best, *codes])  # "221B" is a house, or 221 billion
    complete = spot.text[best.end : best.end + 1] == "-" and best.kind in _NEVER_PART_OF_A_CODE
    return best if complete or codes[0].end <= best.end else codes[0]


def _read_word(spot: Spot) -> Span | None:
    spans = [*labels.read_address(spot), *dates.read_month_first(spot), *_read_abbreviation(spot)]
    spans += _with_ranges(spot, _read_single(spot))
    spans += [*dates.read_calendar_word(spot), *labels.read_acronym(spot), *_read_lone_mark(spot)]
    return _or_code(spot, _best(spans))


def _read_abbreviation(spot: Spot) -> list[Span]:
    for end, (say, before_number) in spot.language.abbreviations.at(spot.text, spot.start):
        if before_number and not _NUMBER_NEXT.match(spot.text, end):
            continue
        if reading := spot.say(say, end):
            written = spot.text[spot.start : end]
            letters = words(written)
            if spot.cued("expanded", end):
                return [Span(end, "abbreviation", reading, only=True)]
            if isinstance(letters, str) and not written.isupper() and not spot.heard:
                letters = Graded(VERBATIM, letters)  # "e.g." may be spelled out, but not "Mr"
            return [Span(end, "abbreviation", either(reading, letters))]
    return []


def _read_lone_mark(spot: Spot) -> list[Span]:
    """A unit or currency with no digits before it: "five km", "prices in €"."""
    marks, text = spot.language.marks, spot.text
    found = max(
        [*marks.units.at(text, spot.start), *marks.currencies.at(text, spot.start)],
        key=lambda candidate: candidate[0],
        default=None,
    )
    if not found or spot.cued("no_unit", found[0]):
        return []
    end, mark = found
    written = text[spot.start : end]
    names = either(mark.many, mark.one)
    if not written.replace(".", "").isalpha():
        as_word = written.lower() if written.isalnum() else None
        return [Span(end, "symbol", either(names, as_word))]
    # A recogniser writes "9 h", but "neuf h" or "九kw" only for letters that were said.
    is_spelled = len(written) == 1 or not is_letter(spot.previous_word[-1:] or "a")
    if spot.heard and is_spelled and is_unspelled(spot, written):
        return []
    previous = spot.previous_word.lower()  # the end of a compound counts: "hundertzwanzig m"
    counted = any(
        previous[at:] in spot.language.number_words for at in (0, *range(3, len(previous) - 3))
    )
    no_word = len(written) > 1 and set("aeiouy").isdisjoint(written)
    no_word &= not (written.istitle() and written in spot.data.abbreviations)  # "Ms"
    if written.lower() in spot.data.units.words or not (counted or no_word):
        return []
    return [Span(end, "", either(words(written), names))]


def _read_symbol(spot: Spot) -> Span | None:
    text, start = spot.text, spot.start
    symbol = text[start]
    if symbol == "." and _DOT_IN_NAME.match(text, start):
        return Span(start + 1, "", either(SILENT, constant(spot.data.address["."])))
    if typed := operators.read_digraph(spot):
        return typed
    if symbol in _SILENT_PUNCTUATION:
        return None
    if found := _best([*_read_patterns(spot), *_read_abbreviation(spot)]):
        return found
    if found := operators.read_symbol(spot):
        return found
    if marks := _read_lone_mark(spot):
        return marks[0]
    return Span(start + 1, "", symbol) if _VOICED.match(symbol) else None
