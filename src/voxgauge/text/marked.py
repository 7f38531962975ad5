"""Cuts a text that may hold markup into segments, and applies what the markup asks for."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

from rapidfuzz.distance import Levenshtein

from voxgauge.text.codes import language_code
from voxgauge.text.lattice import SILENT, Reading, Segment, either
from voxgauge.text.lexicon import Lexicon
from voxgauge.text.markup import (
    Directive,
    ParsedText,
    Pronunciation,
    parse_text,
    parse_transcript,
)
from voxgauge.text.markup.tables import any_of, vocabulary
from voxgauge.text.normalise import WORD, tidy
from voxgauge.text.say_as import required_reading, unambiguous_text
from voxgauge.text.segments import prepared, reading_of, segments
from voxgauge.text.sounds.phonemes import SPELLED_ALPHABETS, phoneme_words, whole_sound

_MAX_NOISE_WORDS = 8  # One tag, such as "[laughs]", may be transcribed as "ha" this many times.
_TAG_WORD = re.compile(r"[^\s\[\](){}<>*（）【】［］]+")

# Each kind of noise has a pattern for its tags, and the words that the transcript has for it.
Noises: TypeAlias = tuple[tuple[str, tuple[str, ...]], ...]


class _PronouncedWords(NamedTuple):
    """Written words with a given pronunciation, and their place in a run of plain text."""

    start: int
    end: int
    pronunciation: Pronunciation


def noises_in(transcript: str, text: str, lang: str) -> Noises:
    """Return the words, such as "haha", in which a recogniser may have written a text's sounds."""
    if not any(directive.kind == "sound" for directive in parse_text(text, lang).directives):
        return ()
    words = dict.fromkeys(WORD.findall(tidy(transcript).lower()))
    noises = []
    for noise in vocabulary()["noises"]:
        noise_words = [word for word in words if any_of(noise["written"]).fullmatch(word)]
        if noise_words:
            noises.append((noise["tags"], tuple(noise_words[:_MAX_NOISE_WORDS])))
    return tuple(noises)


def text_segments(
    text: str, lang: str, lexicon: Lexicon | None, noises: Noises = ()
) -> list[Segment]:
    """Return the words and spans of a text, each with the readings that are accepted for it."""
    parts = _segments(parse_text(text, lang), lang, lexicon, noises, is_transcript=False)
    hesitations = _hesitations(lang)
    if not hesitations:
        return parts
    positions = [
        position
        for position, part in enumerate(parts)
        if not part.kind and part.written.lower() in hesitations
    ]
    if len(positions) < len(parts):  # In a text that is only "Hmm.", the word must be said.
        for position in positions:
            reading = either(parts[position].reading, *hesitations, SILENT)
            parts[position] = parts[position]._replace(reading=reading)
    return parts


def transcript_segments(
    transcript: str, text: str, lang: str, lexicon: Lexicon | None
) -> list[Segment]:
    """Return the words and spans of a transcript of `text`, without the recogniser's own tags."""
    return _segments(
        parse_transcript(transcript, text, lang), lang, lexicon, (), is_transcript=True
    )


def normalized_segments(text_normalized: str, lang: str, lexicon: Lexicon | None) -> list[Segment]:
    """Return the segments of a normalised text, read as a transcript that equals it would be."""
    return _segments(parse_text(text_normalized, lang), lang, lexicon, (), is_transcript=True)


def without_markup(parsed: ParsedText, lang: str) -> str:
    """Return the text that is left to read aloud. Phonemes without a word stay as they are."""
    pieces = []
    for piece in parsed.pieces():
        if isinstance(piece, str):
            pieces.append(piece)
        elif piece.pronunciation and not piece.pronunciation.word:
            pieces += [f" {word.written} " for word in phoneme_words(piece.pronunciation, lang)]
        else:
            pieces.append(unambiguous_text(piece, lang))
    return "".join(pieces)


@cache
def _hesitations(lang: str) -> dict[str, None]:
    """Return the hesitations of a language, such as "um", as an ordered set."""
    listed = vocabulary().get(language_code(lang), {}).get("hesitations", "")
    return dict.fromkeys(listed.split())


def _segments(
    parsed: ParsedText, lang: str, lexicon: Lexicon | None, noises: Noises, *, is_transcript: bool
) -> list[Segment]:
    """Cut a parsed text into segments.

    Most directives only leave some text in their place. That is read together with the text
    around it, because a span such as a date may reach across a tag.
    """
    if not parsed.directives:
        return segments(parsed.text, lang, lexicon, heard=is_transcript)
    parts: list[Segment] = []
    run = ""
    pronounced: list[_PronouncedWords] = []
    for piece in parsed.pieces():
        if isinstance(piece, str):
            run += piece
            continue
        own_parts = _own_segments(piece, parsed.text, lang, noises, is_transcript=is_transcript)
        if own_parts:
            run_parts = segments(run, lang, lexicon, heard=is_transcript)
            parts += _with_sounds(run_parts, run, pronounced, lang) + own_parts
            run, pronounced = "", []
            continue
        start = len(run)
        run += unambiguous_text(piece, lang)
        if piece.pronunciation:
            pronounced.append(_PronouncedWords(start, len(run), piece.pronunciation))
    run_parts = segments(run, lang, lexicon, heard=is_transcript)
    return parts + _with_sounds(run_parts, run, pronounced, lang)


def _own_segments(
    directive: Directive, text: str, lang: str, noises: Noises, *, is_transcript: bool
) -> list[Segment]:
    """Return the segments of a directive that has readings of its own, or else an empty list."""
    written = text[directive.start : directive.end]
    pronunciation = directive.pronunciation
    if pronunciation and not pronunciation.word:
        return list(_phoneme_segments(directive, pronunciation, written, lang))
    if is_transcript:
        return []
    if pronunciation and pronunciation.alphabet in SPELLED_ALPHABETS:
        readings = [reading_of(one, lang) for one in (pronunciation.word, pronunciation.phonemes)]
        return [Segment(directive.start, pronunciation.word, "", either(*readings))]
    if directive.kind == "sound":
        return [Segment(directive.start, " ", "", _noise_reading(written, noises))]
    if directive.is_optional:
        reading = either(reading_of(directive.spoken, lang), SILENT)
        return [Segment(directive.start, directive.spoken, "", reading)]
    if required := required_reading(directive, lang):
        return [Segment(directive.start, directive.spoken, "code", required)]
    return []


def _phoneme_segments(
    directive: Directive, pronunciation: Pronunciation, written: str, lang: str
) -> Iterator[Segment]:
    """Yield a segment for each word that is given only as phonemes.

    Its reading is the phonemes, which no transcript has. The sound rules match a word to it.
    """
    if pronunciation.alphabet in SPELLED_ALPHABETS:
        reading = reading_of(pronunciation.phonemes, lang)
        yield Segment(directive.start, pronunciation.phonemes, "", reading)
        return
    for word in phoneme_words(pronunciation, lang):
        reading = word.written
        if directive.may_be_words:
            reading = either(reading, reading_of(written, lang))
        yield Segment(directive.start, word.written, "pronunciation", reading, (word.sound,))


def _with_sounds(
    parts: list[Segment], run: str, pronounced: Sequence[_PronouncedWords], lang: str
) -> list[Segment]:
    """Give each pronounced word among the segments of `run` the sound that the text asks for."""
    if not pronounced:
        return parts
    # Segments have offsets into the prepared text, which differs from `run` in a few characters.
    blocks = Levenshtein.opcodes(run, prepared(run, lang)).as_list()
    block_starts = [block[1] for block in blocks]
    part_starts = [part.start for part in parts]

    def first_part_from(place: int) -> int:
        """Return the position of the first segment that starts at or after this offset in `run`."""
        _, run_start, _, start, end = blocks[bisect_right(block_starts, place) - 1]
        return bisect_left(part_starts, min(start + place - run_start, end))

    # The loop runs backwards, so that joining segments does not move those still to come.
    for start, end, pronunciation in reversed(pronounced):
        first, stop = first_part_from(start), first_part_from(end)
        sounds = [word.sound for word in phoneme_words(pronunciation, lang)]
        if len(sounds) == stop - first:
            for position, sound in enumerate(sounds, first):
                parts[position] = parts[position]._replace(sounds=(sound,))
        elif first < stop and language_code(lang) == "en":
            # The phonemes cannot be divided among the words, so the words become one segment.
            covered = parts[first:stop]
            written = " ".join(part.written for part in covered)
            reading = tuple(part.reading for part in covered)
            kind = max(part.kind for part in covered)  # It is empty only if all are plain words.
            sound = whole_sound(pronunciation, lang)
            parts[first:stop] = [Segment(covered[0].start, written, kind, reading, (sound,))]
    return parts


def _noise_reading(tag: str, noises: Noises) -> Reading:
    """Return the readings of a sound's tag: silence, or a few of the transcript's words for it."""
    tag_words = _TAG_WORD.findall(tag.lower())
    for tag_pattern, noise_words in noises:
        if any(any_of(tag_pattern).match(word) for word in tag_words):
            reading = SILENT
            for _ in range(_MAX_NOISE_WORDS):
                reading = either(SILENT, (either(*noise_words), reading))
            return reading
    return SILENT
