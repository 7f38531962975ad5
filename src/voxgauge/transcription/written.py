"""Finding a transcript's written spans, and the words that another transcript has in their place.

A written span is not spelt as it sounds: it has digits, signs, a Roman numeral or an abbreviation.
A unit is one word, one run of digits, one sign, or one character of a script without spaces.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise, product
from typing import NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

from voxgauge.text.lattice import Segment, spoken_paths
from voxgauge.text.normalise import CHARACTER, LETTER, join_words
from voxgauge.text.segments import is_number_word, segments

UNIT = regex.compile(rf"{CHARACTER}|{LETTER}+|\d+|[\p{{S}}%‰&@#]", regex.V1)
_MAX_READINGS = 24  # Scoring accepts every reading of a span. Here the likely ones are enough.
_CONTEXT_UNITS = 2
_SEARCH_CHARACTERS = 9  # A plain word is looked for at most this far ahead in the transcript.


class WrittenSpan(NamedTuple):
    """The characters from `start` to `stop` of a transcript, which are not spelt as they sound."""

    start: int
    stop: int
    readings: tuple[str, ...]  # These are some of its correct readings in that context.
    short_forms: frozenset[str]  # These are its signs and abbreviations, such as "$" and "km".


class SpanReplacement(NamedTuple):
    """One written span, or several neighbours, and what another transcript has in that place."""

    span: WrittenSpan
    said: str
    is_in_words: bool  # It is false if `said` is empty, or has digits or abbreviations itself.


def following_context(transcript: str, stop: int) -> tuple[str, bool]:
    """Return the text of the two units after `stop`, and whether the transcript ends with them.

    The likelihood of those units shows whether the words before them fit the audio.
    """
    units = list(islice(UNIT.finditer(transcript, stop), _CONTEXT_UNITS + 1))
    if len(units) <= _CONTEXT_UNITS:
        return transcript[stop:], True
    return transcript[stop : units[_CONTEXT_UNITS - 1].end()], False


def written_spans(transcript: str, lang: str) -> list[WrittenSpan]:
    """Return the transcript's written spans, in order."""
    spans = []
    offset, previous = 0, ""
    for segment in segments(transcript, lang, None, heard=False):
        written = segment.written
        paths = _readings_of_short_form(segment, previous, lang)
        previous = written
        if not paths:
            limit = offset + len(written) + _SEARCH_CHARACTERS
            offset = max(offset, transcript.find(written, offset, limit))
            continue
        unspoken = {unit for unit in UNIT.findall(written) if unit.lower() not in paths[0]}
        start = transcript.find(written, offset)
        if unspoken and start >= 0:
            offset = start + len(written)
            short_forms = frozenset(unit for unit in unspoken if not unit.isdecimal())
            lowered = {unit.lower() for unit in unspoken}
            readings = tuple(join_words(list(path)) for path in paths if lowered.isdisjoint(path))
            spans.append(WrittenSpan(start, offset, readings, short_forms))
    return spans


def _readings_of_short_form(segment: Segment, previous: str, lang: str) -> list[tuple[str, ...]]:
    """Return some readings of a segment, as words. A plain word or an acronym gets none."""
    if segment.kind == "acronym":
        return []
    paths = islice(spoken_paths(segment.reading), _MAX_READINGS)
    if segment.kind:
        return list(paths)
    # After a number in words, as in "nineteen kg", a plain word may stand for a much longer one.
    if len(segment.written) > 1 and is_number_word(previous.lower(), lang):
        return [path for path in paths if len("".join(path)) >= 2 * len(segment.written)]
    return []


def span_replacements(
    first: str, spans: Sequence[WrittenSpan], second: str, lang: str
) -> Iterator[SpanReplacement]:
    """Align two transcripts, and yield what `second` has for each of the `spans` of `first`.

    Spans that have no matching word between them are yielded as one.
    """
    first_units, second_units = list(UNIT.finditer(first)), list(UNIT.finditer(second))
    span_at = {at: index for index, span in enumerate(spans) for at in range(span.start, span.stop)}
    still_written = {
        at for span in written_spans(second, lang) for at in range(span.start, span.stop)
    }
    # The units of a span get the key None, which matches nothing in `second`.
    keys = [None if unit.start() in span_at else unit[0].casefold() for unit in first_units]
    opcodes = Levenshtein.opcodes(keys, [unit[0].casefold() for unit in second_units])
    for _, group in groupby(opcodes, lambda block: block.tag == "equal"):
        blocks = list(group)
        head, tail = blocks[0], blocks[-1]
        in_spans = [index for index in range(head.src_start, tail.src_end) if keys[index] is None]
        if not in_spans:
            continue
        # The words beside a span keep their first spelling, whatever `second` has for them.
        n_before, n_after = in_spans[0] - head.src_start, tail.src_end - 1 - in_spans[-1]
        units = second_units[head.dest_start + n_before : max(tail.dest_end - n_after, 0)]
        first_span = span_at[first_units[in_spans[0]].start()]
        last_span = span_at[first_units[in_spans[-1]].start()]
        span = _joined(first, spans[first_span : last_span + 1])
        has_short_form = any(
            unit.start() in still_written or _is_other_short_form(unit[0], span, first, second)
            for unit in units
        )
        said = second[units[0].start() : units[-1].end()] if units else ""
        yield SpanReplacement(span, said, is_in_words=bool(units) and not has_short_form)


def _joined(transcript: str, spans: Sequence[WrittenSpan]) -> WrittenSpan:
    """Return one span that covers all the given spans, and the text between them."""
    parts = [spans[0].readings]
    for before, span in pairwise(spans):
        parts += [(transcript[before.stop : span.start],), span.readings]
    readings = tuple(map("".join, islice(product(*parts), _MAX_READINGS)))
    short_forms = frozenset[str]().union(*(span.short_forms for span in spans))
    return WrittenSpan(spans[0].start, spans[-1].stop, readings, short_forms)


def _is_other_short_form(word: str, span: WrittenSpan, first: str, second: str) -> bool:
    """Return whether a word of `second` is only another short spelling for the span of `first`.

    When one spelling is forbidden, Whisper may find another: "kms" for "km", or "USD" for "$".
    """
    if word.isdecimal():
        return True
    if len(word) == 1:
        return False
    is_new_code = word.isupper() and not second.isupper() and word not in first
    stems = {form.lower().removesuffix("s") for form in span.short_forms if len(form) > 1}
    return is_new_code or word.lower().removesuffix("s") in stems
