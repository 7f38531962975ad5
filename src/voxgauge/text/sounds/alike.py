"""Turns the errors of an alignment into matches where the text and the transcript sound the same.

Each run of errors is a *window*. Inside it, several tests propose *blocks*: some words of the text
with the words of the transcript that sound like them. The chain of blocks that leaves the fewest
errors then replaces the window's edits.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import accumulate
from pkgutil import resolve_name
from typing import NamedTuple

import regex

from voxgauge.text.align import Edit
from voxgauge.text.lattice import GRADE, POSITION, SPELLED, WORD, Arc, Segment
from voxgauge.text.sounds.accent import Accent, WordSequence, sound_data
from voxgauge.text.sounds.blocks import (
    WordBlock,
    best_chain,
    is_near_diagonal,
    transcript_stretches,
)
from voxgauge.text.sounds.foreign import Transliterator
from voxgauge.text.sounds.heteronyms import (
    HeteronymReading,
    heteronym_readings,
    is_heteronym,
    sounds_like_heteronym,
)
from voxgauge.text.sounds.homophones import homophone_blocks

# These languages need a dictionary, which is imported and loaded at their first error.
_ACCENT_CLASSES = {
    "en": "voxgauge.text.sounds.english:English",
    "zh": "voxgauge.text.sounds.mandarin:Mandarin",
    "yue": "voxgauge.text.sounds.cantonese:Cantonese",
    "ja": "voxgauge.text.sounds.japanese:Japanese",
}
_MAX_WINDOW_EDITS = 32  # With this limit, the work grows only in proportion to the text.
_CAPITAL_INSIDE_SENTENCE = regex.compile(
    r"\p{Lu}(?<=(?:[\p{L}\d,)](?:[ '’-]| [(\"“«] ?)|\b\p{Lu}\p{Ll}{0,2}\. ).)[\p{L}\p{M}'’]*"
)


class SegmentedPair(NamedTuple):
    """The segments of a text and of its transcript, and the arcs of the transcript's first path."""

    text: Sequence[Segment]
    transcript: Sequence[Segment]
    transcript_arcs: Sequence[Arc]


def accept_same_sounds(edits: list[Edit], text: str, lang: str, pair: SegmentedPair) -> list[Edit]:
    """Return the edits, with matches in place of the errors that sound the same as the text."""
    error_indexes = [index for index, edit in enumerate(edits) if edit.operation != "match"]
    if not error_indexes or not pair.transcript_arcs:
        return edits
    return _SoundAligner(edits, error_indexes, text, lang, pair).realigned()


def errors_between(arcs: Sequence[Arc], start: int, stop: int) -> list[Edit]:
    """Return the errors that turn these arcs into the transcript's words from `start` to `stop`."""
    n_pairs = min(len(arcs), stop - start)
    substituted = enumerate(arcs[:n_pairs], start)
    return [
        *(Edit("substitution", (arc,), column, column + 1) for column, arc in substituted),
        *(Edit("deletion", (arc,), stop, stop) for arc in arcs[n_pairs:]),
        *(Edit("insertion", (), column, column + 1) for column in range(start + n_pairs, stop)),
    ]


class _SoundAligner:
    """Aligns the windows of one alignment again, by sound."""

    def __init__(
        self, edits: list[Edit], error_indexes: list[int], text: str, lang: str, pair: SegmentedPair
    ) -> None:
        self._edits = edits
        self._error_indexes = error_indexes
        self._text = text
        self._lang = lang
        self._pair = pair
        self._accent = _accent(lang)
        self._arcs = [arc for edit in edits for arc in edit.arcs]
        # For each edit, this holds the index of its first word of the text.
        self._text_starts = [0, *accumulate([len(edit.arcs) for edit in edits])]
        self._text_words = [arc[WORD] for arc in self._arcs]
        self._transcript_words = [arc[WORD] for arc in pair.transcript_arcs]
        text_sequence = WordSequence(
            self._text_words,
            is_transcript=False,
            error_places=[self._text_starts[index] for index in error_indexes],
            touches_previous=partial(_touches_previous, pair.text, self._arcs),
        )
        transcript_sequence = WordSequence(
            self._transcript_words,
            is_transcript=True,
            error_places=[edits[index].start for index in error_indexes],
            touches_previous=partial(_touches_previous, pair.transcript, pair.transcript_arcs),
        )
        self._text_sounds = self._accent.sounds_of(text_sequence)
        self._transcript_sounds = self._accent.sounds_of(transcript_sequence)

    def realigned(self) -> list[Edit]:
        """Return all the edits, after aligning each window again."""
        edits, n_copied = [], 0
        for start, stop in self._windows():
            edits += self._edits[n_copied:start]
            edits += self._realign_window(self._edits[start:stop], self._text_starts[start])
            n_copied = stop
        return edits + self._edits[n_copied:]

    def _windows(self) -> Iterator[tuple[int, int]]:
        """Yield the start and stop of each run of errors, widened so that it cuts no sound unit."""
        edits, stop = self._edits, 0

        def is_inside_unit(index: int) -> bool:
            return (
                self._text_starts[index] in self._text_sounds.inner_places
                or edits[index].start in self._transcript_sounds.inner_places
            )

        for index in self._error_indexes:
            if index < stop:
                continue
            start = index
            while start > max(stop, index - _MAX_WINDOW_EDITS) and is_inside_unit(start):
                start -= 1
            stop, limit = index + 1, min(index + _MAX_WINDOW_EDITS, len(edits))
            while stop < limit and (edits[stop].operation != "match" or is_inside_unit(stop)):
                stop += 1
            yield start, stop

    def _realign_window(self, edits: list[Edit], text_start: int) -> list[Edit]:
        """Return new edits for one window if they have fewer errors, and otherwise its own."""
        text_stop, matched = text_start, set()
        for edit in edits:
            if edit.operation == "match":
                matched.add(WordBlock(text_stop, text_stop + len(edit.arcs), edit.start, edit.stop))
            text_stop += len(edit.arcs)
        window = WordBlock(text_start, text_stop, edits[0].start, edits[-1].stop)
        if not window.text_range or not window.transcript_range:
            return edits
        proposed = {
            *homophone_blocks(
                self._text_sounds.units(window.text_start, window.text_stop),
                self._transcript_sounds.units(window.transcript_start, window.transcript_stop),
            ),
            *self._name_blocks(window),
            *self._transliteration_blocks(window),
            *self._given_sound_blocks(window),
            *self._heteronym_blocks(window),
        }
        accepted = {
            block
            for block in proposed - matched
            if is_near_diagonal(block, window) and self._keeps_values(block)
        }
        if not accepted:
            return edits
        n_errors, chain = best_chain(sorted(accepted | matched), window)
        return self._edits_of(chain, window) if n_errors < len(edits) - len(matched) else edits

    def _given_sound_blocks(self, window: WordBlock) -> Iterator[WordBlock]:
        """Yield the blocks where the transcript has the sound that markup or the lexicon gives."""
        for index in window.text_range:
            position = self._arcs[index][POSITION]
            if index and self._arcs[index - 1][POSITION] == position:
                continue
            segment = self._pair.text[position]
            is_only_phonemes = segment.kind == "pronunciation"
            sounds = [sound for sound in segment.sounds if sound.is_known or is_only_phonemes]
            if not sounds:
                continue
            from voxgauge.text.sounds.given import MAX_WORDS_FOR_SOUND, can_sound_like

            text_stop = index + 1
            while text_stop < len(self._arcs) and self._arcs[text_stop][POSITION] == position:
                text_stop += 1
            if text_stop > window.text_stop or (text_stop > index + 1 and is_only_phonemes):
                continue  # The errors are only a part of a longer reading.
            for start, stop in transcript_stretches(window, MAX_WORDS_FOR_SOUND):
                block = WordBlock(index, text_stop, start, stop)
                if not is_near_diagonal(block, window):
                    continue
                words = tuple(self._transcript_words[start:stop])
                if any(can_sound_like(sound, words) for sound in sounds):
                    yield block

    def _heteronym_blocks(self, window: WordBlock) -> Iterator[WordBlock]:
        """Yield the blocks where a word sounds as a heteronym should here, as "led" for "lead"."""
        for index in window.text_range:
            word, position = self._text_words[index], self._arcs[index][POSITION]
            if not is_heteronym(word, self._lang) or position not in self._heteronyms:
                continue
            for start in window.transcript_range:
                transcribed = self._transcript_words[start]
                if sounds_like_heteronym(transcribed, word, self._heteronyms[position]):
                    yield WordBlock(index, index + 1, start, start + 1)

    @cached_property
    def _heteronyms(self) -> dict[int, HeteronymReading | None]:
        return heteronym_readings(self._text, self._pair.text, self._lang)

    def _name_blocks(self, window: WordBlock) -> Iterator[WordBlock]:
        """Yield the blocks where one or two words of the transcript spell a name by ear."""
        if "names" not in self._accent.data:
            return
        for index in window.text_range:
            name = self._text_words[index]
            written = self._pair.text[self._arcs[index][POSITION]].written
            if written.lower() != name or not self._is_name(index, written):
                continue
            for start, stop in transcript_stretches(window, max_words=2):
                if self._accent.is_same_name(name, "".join(self._transcript_words[start:stop])):
                    yield WordBlock(index, index + 1, start, stop)

    def _is_name(self, index: int, written: str) -> bool:
        """Tell whether a word of the text is a name, or a foreign word, which is treated as one.

        A capital marks a name inside a sentence, or at its start if the next word has one too.
        """
        if written.isupper():
            return False
        if self._accent.is_foreign(self._text_words[index]):
            return True
        following = self._arcs[index + 1 : index + 2]
        words = [written, *(self._pair.text[arc[POSITION]].written for arc in following)]
        return written[0].isupper() and not self._capitalised_words.isdisjoint(words)

    @cached_property
    def _capitalised_words(self) -> set[str]:
        """The words that have a capital inside a sentence. A text in title case has none."""
        return set() if self._text.istitle() else set(_CAPITAL_INSIDE_SENTENCE.findall(self._text))

    def _transliteration_blocks(self, window: WordBlock) -> Iterator[WordBlock]:
        """Yield the blocks with a word in Latin letters on one side, and respelled on the other."""
        transliterator = _transliterator(self._lang)
        if transliterator is None:
            return
        text = self._text_words[window.text_start : window.text_stop]
        transcript = self._transcript_words[window.transcript_start : window.transcript_stop]
        ranges = list(transliterator.matching_ranges(text, transcript))
        for foreign, native in transliterator.matching_ranges(transcript, text):
            ranges.append((native, foreign))
        for in_text, in_transcript in ranges:
            yield WordBlock(
                window.text_start + in_text.start,
                window.text_start + in_text.stop,
                window.transcript_start + in_transcript.start,
                window.transcript_start + in_transcript.stop,
            )

    def _keeps_values(self, block: WordBlock) -> bool:
        """Tell whether spans on both sides are written alike. "20 5" must not match "25"."""
        pair = self._pair
        text_arcs = self._arcs[block.text_start : block.text_stop]
        transcript_arcs = pair.transcript_arcs[block.transcript_start : block.transcript_stop]
        in_text = _written_spans(pair.text, text_arcs)
        in_transcript = _written_spans(pair.transcript, transcript_arcs)
        return not in_text or not in_transcript or in_text == in_transcript

    def _edits_of(self, chain: list[WordBlock], window: WordBlock) -> list[Edit]:
        """Return a match for each block of a chain, and errors for the words between them."""
        edits = []
        index, column = window.text_start, window.transcript_start
        for block in (*chain, window.end):
            skipped = self._arcs[index : block.text_start]
            edits += errors_between(skipped, column, block.transcript_start)
            if arcs := tuple(self._arcs[block.text_start : block.text_stop]):
                edits.append(Edit("match", arcs, block.transcript_start, block.transcript_stop))
            index, column = block.text_stop, block.transcript_stop
        return edits


@cache
def _accent(lang: str) -> Accent:
    code, _, region = lang.partition("-")
    accent_class = resolve_name(_ACCENT_CLASSES[code]) if code in _ACCENT_CLASSES else Accent
    accent: Accent = accent_class(code, region)
    return accent


@cache
def _transliterator(lang: str) -> Transliterator | None:
    code = lang.partition("-")[0]
    return Transliterator(code) if "script" in sound_data(code) else None


def _touches_previous(segments: Sequence[Segment], arcs: Sequence[Arc], index: int) -> bool:
    """Tell whether a word is written directly after the one before, with nothing between them."""
    previous, own = arcs[index - 1][POSITION], arcs[index][POSITION]
    return previous == own or segments[previous].end == segments[own].start


def _written_spans(segments: Sequence[Segment], arcs: Sequence[Arc]) -> set[str]:
    """Return the written form of each span that these arcs read, unless it is in letters."""
    return {segments[arc[POSITION]].written for arc in arcs if arc[GRADE] != SPELLED}
