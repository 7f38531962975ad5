"""Where a transcript is not written as it sounds, and what another has in words at those places."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise, product
from typing import NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

from voxgauge.text.lattice import Segment, spoken_paths
from voxgauge.text.normalise import CHARACTER, LETTER, join_words
from voxgauge.text.segments import is_number_word, segments

UNIT = regex.compile(rf"{CHARACTER}|{LETTER}+|\d+|[\p{{S}}%‰&@#]", regex.V1)
_LISTED = 24  # readings of a span: scoring knows them all, but these are the likely ones
_CONTEXT_UNITS = 2


class Written(NamedTuple):
    """Characters `start` to `stop` of a transcript: digits, signs, a numeral or an abbreviation."""

    start: int
    stop: int
    readings: tuple[str, ...]  # some that are right in that place
    unread: frozenset[str]  # its signs and words that are no part of the first


class Change(NamedTuple):
    """One span, or several side by side, and what another transcript has for them."""

    span: Written
    said: str
    is_in_words: bool


def following(transcript: str, stop: int) -> tuple[str, bool]:
    """Enough of what follows to show whether the word before was heard, and if that is all."""
    units = list(islice(UNIT.finditer(transcript, stop), _CONTEXT_UNITS + 1))
    is_all = len(units) <= _CONTEXT_UNITS
    return transcript[stop : None if is_all else units[-2].end()], is_all


def written_spans(transcript: str, lang: str) -> list[Written]:
    found, done, previous = [], 0, ""
    for span in segments(transcript, lang, None, heard=False):
        paths, previous = _readings_if_short(span, previous, lang), span.written
        if paths:
            unread = {unit for unit in UNIT.findall(span.written) if unit.lower() not in paths[0]}
            if unread and (start := transcript.find(span.written, done)) >= 0:
                done = start + len(span.written)
                signs = frozenset(unit for unit in unread if not unit.isdecimal())
                short = {unit.lower() for unit in unread}
                readings = (join_words(list(path)) for path in paths if short.isdisjoint(path))
                found.append(Written(start, done, tuple(readings), signs))
        else:
            done = max(done, transcript.find(span.written, done, done + len(span.written) + 9))
    return found


def _readings_if_short(span: Segment, previous: str, lang: str) -> list[tuple[str, ...]]:
    paths = islice(spoken_paths(span.reading), _LISTED)
    if span.kind:
        return [] if span.kind == "acronym" else list(paths)
    # A unit after a number in words, "nineteen kg", is a plain word that may stand for a long one.
    is_counted = len(span.written) > 1 and is_number_word(previous.lower(), lang)
    return (
        [path for path in paths if len("".join(path)) >= 2 * len(span.written)]
        if is_counted
        else []
    )


def changes(first: str, spans: Sequence[Written], second: str, lang: str) -> Iterator[Change]:
    ours, theirs = list(UNIT.finditer(first)), list(UNIT.finditer(second))
    owner = {at: n for n, span in enumerate(spans) for at in range(span.start, span.stop)}
    unresolved = {at for span in written_spans(second, lang) for at in range(*span[:2])}
    keys = [None if unit.start() in owner else unit[0].casefold() for unit in ours]
    blocks = Levenshtein.opcodes(keys, [unit[0].casefold() for unit in theirs])
    for _, run in groupby(blocks, lambda block: block.tag == "equal"):
        head, *_, tail = [*run] * 2
        if not (own := [n for n in range(head.src_start, tail.src_end) if keys[n] is None]):
            continue
        # The words beside a span stay as first heard, whatever stands for them in `second`.
        before, after = own[0] - head.src_start, tail.src_end - 1 - own[-1]
        other = theirs[head.dest_start + before : max(tail.dest_end - after, 0)]
        span = _joined(first, spans[owner[ours[own[0]].start()] : owner[ours[own[-1]].start()] + 1])
        is_short = any(u.start() in unresolved or _is_short(u, span, first) for u in other)
        said = second[other[0].start() : other[-1].end()] if other else ""
        yield Change(span, said, bool(other) and not is_short)


def _joined(transcript: str, spans: Sequence[Written]) -> Written:
    parts = [spans[0].readings]
    for before, span in pairwise(spans):
        parts += [(transcript[before.stop : span.start],), span.readings]
    readings = tuple(map("".join, islice(product(*parts), _LISTED)))
    unread = frozenset[str]().union(*(span.unread for span in spans))
    return Written(spans[0].start, spans[-1].stop, readings, unread)


def _is_short(unit: regex.Match[str], span: Written, first: str) -> bool:
    """Denied one spelling, Whisper finds another: "kms" for "km", or "USD" for "$"."""
    word: str = unit[0]
    if word[1:] and word.isupper() and not unit.string.isupper() and word not in first:
        return True
    stems = {short.lower().removesuffix("s") for short in span.unread if short[1:]}
    return word.isdecimal() or (bool(word[1:]) and word.lower().removesuffix("s") in stems)
