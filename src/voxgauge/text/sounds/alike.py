"""Turning errors into matches where both sides sound the same."""

import importlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import accumulate
from typing import NamedTuple

import regex

from voxgauge.text.align import Edit
from voxgauge.text.lattice import GRADE, POSITION, SPELLED, WORD, Arc, Segment
from voxgauge.text.sounds.accent import Accent, Side, Unit, sound_data
from voxgauge.text.sounds.foreign import Script
from voxgauge.text.sounds.heteronyms import (
    HeteronymReading,
    heteronym_readings,
    is_heteronym,
    sounds_like_heteronym,
)

# Languages that need a dictionary, which loads at their first error.
_CLASSES = {"en": "English", "zh": "Mandarin", "yue": "Cantonese", "ja": "Japanese"}
_MOST_EDITS = 32  # looked at together, so that the work grows with the text and no faster
_MOST_DRIFT = 4
_MOST_UNITS = 8  # of one side, in one stretch that sounds like the other's
_INSIDE_SENTENCE = regex.compile(
    r"\p{Lu}(?<=(?:[\p{L}\d,)](?:[ '’-]| [(\"“«] ?)|\b\p{Lu}\p{Ll}{0,2}\. ).)[\p{L}\p{M}'’]*"
)


class Sides(NamedTuple):
    """The segments of a text and of a transcript, and the transcript's arc in each column."""

    written: Sequence[Segment]
    heard: Sequence[Segment]
    heard_arcs: Sequence[Arc]


class _Block(NamedTuple):
    """Words of the text from `first` to `last` that are those heard from `start` to `stop`."""

    first: int
    last: int
    start: int
    stop: int


@cache
def _accent(lang: str) -> Accent:
    code, _, region = lang.partition("-")
    if code not in _CLASSES:
        return Accent(code, region)
    module = importlib.import_module(f"voxgauge.text.sounds.{_CLASSES[code].lower()}")
    accent: Accent = getattr(module, _CLASSES[code])(code, region)
    return accent


@cache
def _script(lang: str) -> Script | None:
    code = lang.partition("-")[0]
    return Script(code) if "script" in sound_data(code) else None


def forgive(edits: list[Edit], text: str, lang: str, sides: Sides) -> list[Edit]:
    """The edits, with a match in place of the errors of each stretch that sounds as it should."""
    errors = [at for at, edit in enumerate(edits) if edit.operation != "match"]
    if not errors or not sides.heard_arcs:
        return edits
    return _Listener(edits, errors, text, lang, sides).forgiven()


class _Listener:
    def __init__(
        self, edits: list[Edit], errors: list[int], text: str, lang: str, sides: Sides
    ) -> None:
        self._given, self._errors, self._text, self._sides = edits, errors, text, sides
        self._lang = lang
        self._accent, self._script = _accent(lang), _script(lang)
        self._arcs = [arc for edit in edits for arc in edit.arcs]
        self._firsts = [0, *accumulate([len(edit.arcs) for edit in edits])]
        self._expected = [arc[WORD] for arc in self._arcs]
        self._heard = [arc[WORD] for arc in sides.heard_arcs]
        places = [self._firsts[at] for at in errors]
        touches = partial(_touches, sides.written, self._arcs)
        self._ours = self._accent.speech(Side(self._expected, False, places, touches))
        places = [edits[at].start for at in errors]
        touches = partial(_touches, sides.heard, sides.heard_arcs)
        self._theirs = self._accent.speech(Side(self._heard, True, places, touches))

    def forgiven(self) -> list[Edit]:
        edits, done = [], 0
        for start, stop in self._windows():
            edits += self._given[done:start]
            edits += self._realigned(self._given[start:stop], self._firsts[start])
            done = stop
        return edits + self._given[done:]

    def _windows(self) -> Iterator[tuple[int, int]]:
        """Runs of errors, widened to whole units."""
        edits, stop = self._given, 0

        def is_inside(at: int) -> bool:
            return self._firsts[at] in self._ours.inside or edits[at].start in self._theirs.inside

        for at in self._errors:
            if at < stop:
                continue
            start = at
            while start > max(stop, at - _MOST_EDITS) and is_inside(start):
                start -= 1
            stop, limit = at + 1, min(at + _MOST_EDITS, len(edits))
            while stop < limit and (edits[stop].operation != "match" or is_inside(stop)):
                stop += 1
            yield start, stop

    def _realigned(self, edits: list[Edit], first: int) -> list[Edit]:
        last, matched = first, []
        for edit in edits:
            if edit.operation == "match":
                matched.append(_Block(last, last + len(edit.arcs), edit.start, edit.stop))
            last += len(edit.arcs)
        whole = _Block(first, last, edits[0].start, edits[-1].stop)
        if first == last or whole.start == whole.stop:
            return edits
        alike = {*self._same_sounds(whole), *self._same_names(whole), *self._same_foreign(whole)}
        alike.update(self._given_sounds(whole), self._same_heteronyms(whole))
        alike = {
            one for one in alike - set(matched) if _is_near(one, whole) and self._keeps_values(one)
        }
        if not alike:
            return edits
        errors, chain = _best_chain(sorted(alike.union(matched)), whole)
        return self._edits(chain, whole) if errors < len(edits) - len(matched) else edits

    def _same_sounds(self, whole: _Block) -> Iterator[_Block]:
        ours = _by_start(self._ours.units(whole.first, whole.last))
        theirs = _by_start(self._theirs.units(whole.start, whole.stop))
        openers = defaultdict(list)
        for start, options in theirs.items():
            for stop, sound in options:
                openers[sound[:1]].append((start, stop, sound))
        for first, options in ours.items():
            for last, sound in options:
                for start, stop, other in openers.get(sound[:1], ()):
                    for ends in _meetings(ours, theirs, (last, sound), (stop, other), _MOST_UNITS):
                        yield _Block(first, ends[0], start, ends[1])

    def _given_sounds(self, whole: _Block) -> Iterator[_Block]:
        """Yield the words heard that have the sound which markup or the lexicon gives."""
        for at in range(whole.first, whole.last):
            position = self._arcs[at][POSITION]
            if at and self._arcs[at - 1][POSITION] == position:
                continue
            part = self._sides.written[position]
            sounds = [one for one in part.sounds if one.is_known or part.kind == "pronunciation"]
            if not sounds:
                continue
            from voxgauge.text.sounds.given import MOST_WORDS, can_sound_like

            last = at + 1
            while last < len(self._arcs) and self._arcs[last][POSITION] == position:
                last += 1
            if last > whole.last or (last > at + 1 and part.kind == "pronunciation"):
                continue  # the errors are only part of a longer reading
            for start in range(whole.start, whole.stop):
                for stop in range(start + 1, min(start + MOST_WORDS, whole.stop) + 1):
                    block = _Block(at, last, start, stop)
                    words = tuple(self._heard[start:stop])
                    if _is_near(block, whole) and any(can_sound_like(s, words) for s in sounds):
                        yield block

    def _same_heteronyms(self, whole: _Block) -> Iterator[_Block]:
        """Yield the words heard that sound as a heteronym should here: "led" for the metal."""
        for at in range(whole.first, whole.last):
            word, position = self._expected[at], self._arcs[at][POSITION]
            if not is_heteronym(word, self._lang) or position not in self._heteronyms:
                continue
            for start in range(whole.start, whole.stop):
                if sounds_like_heteronym(self._heard[start], word, self._heteronyms[position]):
                    yield _Block(at, at + 1, start, start + 1)

    @cached_property
    def _heteronyms(self) -> dict[int, HeteronymReading | None]:
        return heteronym_readings(self._text, self._sides.written, self._lang)

    def _same_names(self, whole: _Block) -> Iterator[_Block]:
        for at in range(whole.first, whole.last) if "names" in self._accent.data else ():
            name = self._expected[at]
            written = self._sides.written[self._arcs[at][POSITION]].written
            if written.lower() == name and self._is_name(at, written):
                for start in range(whole.start, whole.stop):
                    for stop in range(start + 1, min(start + 2, whole.stop) + 1):
                        if self._accent.is_same_name(name, "".join(self._heard[start:stop])):
                            yield _Block(at, at + 1, start, stop)

    def _is_name(self, at: int, written: str) -> bool:
        """A capital marks one inside a sentence, and at its start if the next word has one too.
        A foreign word is spelled by ear as a name is."""
        if written.isupper():
            return False
        if self._accent.is_foreign(self._expected[at]):
            return True
        following = self._arcs[at + 1 : at + 2]
        together = [written, *(self._sides.written[arc[POSITION]].written for arc in following)]
        return written[0].isupper() and not self._capitalised.isdisjoint(together)

    @cached_property
    def _capitalised(self) -> set[str]:
        return set() if self._text.istitle() else set(_INSIDE_SENTENCE.findall(self._text))

    def _same_foreign(self, whole: _Block) -> Iterator[_Block]:
        if script := self._script:
            ours = self._expected[whole.first : whole.last]
            theirs = self._heard[whole.start : whole.stop]
            for at, size, other, other_size in _foreign_matches(script, ours, theirs):
                first, start = whole.first + at, whole.start + other
                yield _Block(first, first + size, start, start + other_size)
            for at, size, other, other_size in _foreign_matches(script, theirs, ours):
                first, start = whole.first + other, whole.start + at
                yield _Block(first, first + other_size, start, start + size)

    def _keeps_values(self, block: _Block) -> bool:
        """Digits on both sides must be the same digits: "20 5" sounds like "25"."""
        arcs = (
            self._arcs[block.first : block.last],
            self._sides.heard_arcs[block.start : block.stop],
        )
        ours, theirs = (
            [segments[arc[POSITION]].written for arc in side if arc[GRADE] != SPELLED]
            for segments, side in zip(self._sides[:2], arcs, strict=True)
        )
        return not (ours and theirs) or set(ours) == set(theirs)

    def _edits(self, chain: list[_Block], whole: _Block) -> list[Edit]:
        edits = []
        at, column = whole.first, whole.start
        for block in (*chain, _Block(whole.last, whole.last, whole.stop, whole.stop)):
            edits += errors_between(self._arcs[at : block.first], column, block.start)
            arcs = tuple(self._arcs[block.first : block.last])
            edits += [Edit("match", arcs, block.start, block.stop)] if arcs else []
            at, column = block.last, block.stop
        return edits


def _touches(segments: Sequence[Segment], arcs: Sequence[Arc], at: int) -> bool:
    before, own = arcs[at - 1][POSITION], arcs[at][POSITION]
    return before == own or segments[before].end == segments[own].start


def errors_between(arcs: Sequence[Arc], start: int, stop: int) -> list[Edit]:
    """The edits that turn these words into the unrelated ones heard from `start` to `stop`."""
    paired = min(len(arcs), stop - start)
    return [
        *(Edit("substitution", (arcs[at],), start + at, start + at + 1) for at in range(paired)),
        *(Edit("deletion", (arc,), stop, stop) for arc in arcs[paired:]),
        *(Edit("insertion", (), at, at + 1) for at in range(start + paired, stop)),
    ]


_Sound = tuple[int, str]  # where a unit stops, and what is left to match of its sound


def _by_start(units: Iterator[Unit]) -> dict[int, list[_Sound]]:
    table: dict[int, list[_Sound]] = {}
    for start, stop, sounds in units:
        table.setdefault(start, []).extend((stop, sound) for sound in sounds if sound)
    return table


def _meetings(
    ours: dict[int, list[_Sound]],
    theirs: dict[int, list[_Sound]],
    left: _Sound,
    right: _Sound,
    budget: int,
) -> Iterator[tuple[int, int]]:
    """Where both sides first end a unit together, having made the same sounds."""
    if left[1] == right[1]:
        yield left[0], right[0]
    elif budget and left[1].startswith(right[1]):
        rest = (left[0], left[1][len(right[1]) :])
        for following in theirs.get(right[0], ()):
            yield from _meetings(ours, theirs, rest, following, budget - 1)
    elif budget and right[1].startswith(left[1]):
        rest = (right[0], right[1][len(left[1]) :])
        for following in ours.get(left[0], ()):
            yield from _meetings(ours, theirs, following, rest, budget - 1)


def _foreign_matches(
    script: Script, foreign: list[str], native: list[str]
) -> Iterator[tuple[int, int, int, int]]:
    for at, word in enumerate(foreign):
        for other in range(len(native)) if script.is_foreign(word) else ():
            for size, other_size in script.matches(foreign[at:], native[other:]):
                yield at, size, other, other_size


def _is_near(block: _Block, whole: _Block) -> bool:
    """Whether it lies about where the two sides keep step, counted from either end."""
    shifts = whole.start - whole.first, whole.stop - whole.last
    return min(shifts) - _MOST_DRIFT <= block.start - block.first <= max(shifts) + _MOST_DRIFT


def _best_chain(blocks: list[_Block], whole: _Block) -> tuple[int, list[_Block]]:
    """The blocks, in order on both sides, that leave the fewest errors between them."""
    chains: list[tuple[int, int, int, list[_Block]]] = [(0, whole.first, whole.start, [])]
    for block in (*blocks, _Block(whole.last, whole.last, whole.stop, whole.stop)):
        errors, _, chain = min(
            (errors + max(block.first - last, block.start - stop), -len(chain), chain)
            for errors, last, stop, chain in chains
            if last <= block.first and stop <= block.start
        )
        chains.append((errors, block.last, block.stop, [*chain, block]))
    return errors, chain
