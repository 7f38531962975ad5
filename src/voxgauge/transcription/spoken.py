"""Recovering the words that were said where a transcript has digits, symbols or abbreviations.

Whisper writes "1987" both for "nineteen eighty-seven" and for "one nine eight seven". So it decodes
the audio again, with such spellings forbidden. The new words replace the written span if they are
a correct reading of it, or if the audio fits them far better than a correct reading. The rest of
the first transcript is kept, and the item's text is never used.
"""

import math
from collections.abc import Generator, Iterator
from functools import partial
from itertools import islice, pairwise, product
from typing import Any

import regex
from rapidfuzz import fuzz

from voxgauge.errors import InputError
from voxgauge.models.interfaces import DecoderQuery, LikelihoodQuery, RedecodeQuery
from voxgauge.text import match
from voxgauge.text.lattice import first_path, spoken_paths
from voxgauge.text.normalise import join_words
from voxgauge.text.segments import is_number_word, number_words, segments
from voxgauge.transcription.letters import plain
from voxgauge.transcription.stutters import with_stutters
from voxgauge.transcription.written import (
    UNIT,
    SpanReplacement,
    following_context,
    span_replacements,
    written_spans,
)

# This version is in the signature of scores that use the spoken form. It covers `gaps` too.
SPOKEN_VERSION = 1
# When digits are forbidden, Whisper tends to write one of these and then loses its place.
_ALSO_FORBIDDEN = frozenset([*"-$€£%#", "USD", "EUR"])
_NUMBER = regex.compile(r"\d+(?:[.,]\d+)*")
_INITIALS = regex.compile(r"(?<![\w.])\p{Lu}(?:\.\p{Lu})+(?!\w)")
# A misreading is taken if its log-likelihood, less that of the best correct reading, reaches its
# margin. The usual margin is 20 to 1, which Kass and Raftery (1995) call strong evidence.
_USUAL_MARGIN = 3.0
_SPELT_OUT_MARGIN = -6.0  # "K.M." is so rare a spelling that it loses even where it was said.
# Words that are this similar, in per cent, differ only in spelling or in an unlisted inflection.
_SIMILAR_WORD = 60
_SIMILAR_READING = 95  # This is the same limit for a whole reading, whose word breaks may differ.
_MAX_NUMBER_FORMS = 24  # This covers a number under 1,000 in the languages that inflect most.


def recover_spoken_form(lang: str, transcript: str) -> Generator[DecoderQuery, Any, str]:
    """Return the transcript as it was said: with its stutters, and its written spans in words.

    This generator yields queries about the audio, and the recogniser sends the answer to each.
    """
    transcript = yield from with_stutters(transcript)
    spoken, offset = "", 0
    if spans := written_spans(transcript, lang):
        forbidden = _ALSO_FORBIDDEN.union(*(span.short_forms for span in spans))
        second = yield RedecodeQuery(transcript[: spans[0].start].rstrip(), forbidden)
        for replacement in span_replacements(transcript, spans, second, lang):
            spoken += transcript[offset : replacement.span.start]
            spoken += yield from _choose_words(replacement, spoken, transcript, lang)
            offset = replacement.span.stop
    spoken += transcript[offset:]
    return str(_INITIALS.sub(partial(_separate_letters_of_title, lang), spoken))


def _separate_letters_of_title(lang: str, initials: regex.Match[str]) -> str:
    """Return "M R" for "M.R", and other initials as they are.

    Whisper writes "M.R." if the letters were said, and that must not be accepted as "Mr.".
    """
    is_title = written_spans(initials[0].replace(".", "").title() + ".", lang)
    return _separate_letters(initials) if is_title else str(initials[0])


def _separate_letters(initials: regex.Match[str]) -> str:
    return str(initials[0].replace(".", " "))


def in_words_of(transcript: str, other: str, lang: str) -> str:
    """Return the transcript, with its digits replaced where `other` shows a misreading of them.

    `other` is another recogniser's transcript. Where its words name other digits, nothing is
    replaced, because the two recognisers then disagree about the value.
    """
    spoken, offset = "", 0
    spans = written_spans(transcript, lang)
    for span, said, is_in_words in span_replacements(transcript, spans, other, lang):
        written = transcript[span.start : span.stop]
        is_wrong = is_in_words and _nearest_reading(written, said, lang) not in (None, said)
        if is_wrong and _has_digits_of(written, said, lang):
            spoken += transcript[offset : span.start] + said
            offset = span.stop
    return spoken + transcript[offset:]


def _choose_words(
    replacement: SpanReplacement, before: str, transcript: str, lang: str
) -> Generator[LikelihoodQuery, float, str]:
    """Return what was said for one written span. `before` is the spoken form up to the span.

    The result is the second decoding's words if they are a correct reading. Otherwise it is a
    misreading that fits the audio well enough or, if there is none, the span as it was written.
    """
    span, said, is_in_words = replacement
    written = transcript[span.start : span.stop]
    if is_in_words and plain(said) in map(plain, span.readings):
        # The letters are separated, so that "fourteen T.H." is not accepted as "fourteenth".
        return str(_INITIALS.sub(_separate_letters, said))
    correct, misreadings = _candidates(replacement, written, lang)
    if not (correct and misreadings):
        return written

    after, is_complete = following_context(transcript, span.stop)
    if written[0].isupper() or not before.strip():
        correct += [words[:1].upper() + words[1:] for words in correct]
    endings = {after}
    if _abbreviations(replacement):  # The full stop after one may or may not end the sentence.
        endings.add(after.removeprefix("."))
    best_correct = -math.inf
    for words, ending in product(dict.fromkeys(correct), sorted(endings)):
        log_likelihood = yield LikelihoodQuery(before + words + ending, is_complete)
        best_correct = max(best_correct, log_likelihood)
    for words, margin in misreadings.items():
        if after.startswith("."):
            words = words.removesuffix(".")
        log_likelihood = yield LikelihoodQuery(before + words + after, is_complete)
        if log_likelihood - best_correct >= margin:
            return str(_INITIALS.sub(_separate_letters, words))
    return written


def _candidates(
    replacement: SpanReplacement, written: str, lang: str
) -> tuple[list[str], dict[str, float]]:
    """Return some correct readings of a span, and its possible misreadings with their margins."""
    span, said, is_in_words = replacement
    correct = []
    if span.readings:
        correct = [span.readings[0], max(span.readings, key=partial(fuzz.ratio, said.lower()))]
    misreadings = {}
    if is_in_words and (nearest := _nearest_reading(written, said, lang)):
        # The nearest reading may be no real one: out of its context, "V" is read as a letter.
        if plain(nearest) not in (plain(written), plain(said)):
            correct.append(nearest)
        if _has_digits_of(written, said, lang):
            misreadings[said] = _USUAL_MARGIN
    if written.isdecimal():  # The second decoding may have failed, so try the usual misreadings.
        digit_by_digit = join_words([_read_alone(digit, lang) for digit in written])
        without_context = join_words([_read_alone(written, lang)])
        for words in (digit_by_digit, without_context):
            if words not in span.readings:
                misreadings[words] = _USUAL_MARGIN
    if abbreviations := _abbreviations(replacement):
        misreadings[_spelt_out(written, abbreviations, said, lang)] = _SPELT_OUT_MARGIN
    return correct, misreadings


def _abbreviations(replacement: SpanReplacement) -> list[str]:
    """Return the span's short forms that have two letters or more, such as "km" and "IV"."""
    return [form for form in replacement.span.short_forms if form.isalpha() and len(form) > 1]


def _spelt_out(written: str, abbreviations: list[str], said: str, lang: str) -> str:
    """Return the span with numbers in words and abbreviations as letters: "twelve K.M."."""

    def spell(unit: regex.Match[str]) -> str:
        if unit[0] in abbreviations:
            return f" {'.'.join(unit[0].upper())}. "
        if _NUMBER.fullmatch(unit[0]) and (words := match(unit[0], said, lang).reference):
            return f" {words} "
        return str(unit[0])

    units = regex.compile(f"{_NUMBER.pattern}|{UNIT.pattern}", regex.V1)
    return " ".join(units.sub(spell, written.rstrip(".")).split())


def _has_digits_of(written: str, said: str, lang: str) -> bool:
    """Return whether `said` has a number word for every digit of `written`, apart from zeros.

    A misreading says the same digits in another form. Other digits are the recogniser's error.
    """
    digits, unused = "".join(filter(str.isdecimal, written)), plain(said)
    while digits := digits.lstrip("0"):
        words, n_digits = _words_for_first_digits(digits, unused, lang)
        if not n_digits:
            return False
        digits, unused = digits[n_digits:], unused.replace(words, " ", 1)
    return True


def _words_for_first_digits(digits: str, text: str, lang: str) -> tuple[str, int]:
    """Return words in `text` that say the first one or two digits, and how many digits they say.

    A single digit may be said as units, tens or hundreds. The result is ("", 0) if none is there.
    """
    first = digits[0]
    for number, n_digits in [(digits[:2], 2), (first, 1), (f"{first}0", 1), (f"{first}00", 1)]:
        for words in _number_forms(number, lang):
            if words in text:
                return words, n_digits
    return "", 0


def _read_alone(digits: str, lang: str) -> str:
    """Return the usual reading of a number that has no context."""
    spans = segments(digits, lang, None, heard=True)
    return join_words([word for span in spans for word, _ in first_path(span.reading)])


def _number_forms(number: str, lang: str) -> Iterator[str]:
    """Return the ways to say a number, in lower case and without spaces."""
    reading = tuple(span.reading for span in segments(number, lang, None, heard=True))
    return (plain("".join(path)) for path in islice(spoken_paths(reading), _MAX_NUMBER_FORMS))


def _nearest_reading(written: str, said: str, lang: str) -> str | None:
    """Return the correct reading of `written` that is nearest to `said`, which may be `said`.

    Words that the two share keep the capitals of `said`. Return None if they differ only in how a
    word is spelt or divided, because that says nothing about the speech.
    """
    try:
        result = match(written, said, lang)
    except InputError:  # A loop of digits can exceed the limits on a text.
        return None
    errors = [step for step in result.alignment if step.operation != "match"]
    if not errors:
        return said
    not_numbers = [step for step in errors if step.heard and not is_number_word(step.heard, lang)]
    if not_numbers == errors and all(
        fuzz.ratio(step.expected, step.heard) >= _SIMILAR_WORD for step in errors
    ):
        return None
    if not_numbers and fuzz.ratio(plain(result.reference), plain(said)) >= _SIMILAR_READING:
        return None
    if any(_is_reading(written, joined, lang) for joined in _with_split_word_joined(said, lang)):
        return None
    spellings = {unit.lower(): unit for unit in UNIT.findall(said)}
    words = [step.expected for step in result.alignment if step.expected]
    reading = join_words([spellings.get(word, word) for word in words])
    return reading[:1].upper() + reading[1:] if said[:1].isupper() else reading


def _with_split_word_joined(said: str, lang: str) -> Iterator[str]:
    """Yield versions of `said` in which two words, such as "four to", become a number: "forty"."""
    text = said.lower()
    for head, tail in pairwise(UNIT.finditer(text)):
        if is_number_word(head[0], lang) and len(tail[0]) > 1 and not is_number_word(tail[0], lang):
            both = head[0] + tail[0]
            for word in number_words(lang) - {head[0], both}:
                if abs(len(word) - len(both)) <= 1 and fuzz.ratio(word, both) >= _SIMILAR_WORD:
                    yield text[: head.start()] + word + text[tail.end() :]


def _is_reading(written: str, said: str, lang: str) -> bool:
    """Return whether `said` is a correct reading of `written`."""
    # `written` is matched as the transcript, because there "7.45" may also be a time.
    return all(step.operation == "match" for step in match(said, written, lang).alignment)
