"""Finds defects in what was said, from the alignment of the transcript with the text.

Lengths are in letters, which are a rough measure of speaking time. docs/defects.md has each rule.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from rapidfuzz import fuzz

from voxgauge.alignment import Step
from voxgauge.audio.loops import STRETCH_SECONDS
from voxgauge.audio.types import Sound
from voxgauge.errors import InputError
from voxgauge.metrics.defects.error_spans import ErrorSpan, find_error_spans
from voxgauge.metrics.defects.untranscribed import untranscribed_letters
from voxgauge.protocols.thresholds import DefectThresholds
from voxgauge.records.scores import Defect
from voxgauge.text import markup_of, match
from voxgauge.text.codes import language_name
from voxgauge.text.normalise import join_words
from voxgauge.text.segments import is_number_word
from voxgauge.transcription.letters import letters, share_found
from voxgauge.transcription.types import Transcription

_WORD_LETTERS = 8  # This is one long word or two short ones. Less may be a recogniser's error.
_GARBLED_LETTERS = 2 * _WORD_LETTERS
# Extra speech comes from the text or the voice prompt if this share of it occurs there. The share
# is low, because the recogniser may write the same words differently the second time.
_MIN_SHARE_FROM_SOURCE = 0.4
_ALIKE_PERCENT = 60  # Two spellings sound alike if this share of their letters is the same.
_UNTRANSCRIBED_SHARE = 0.6  # Missing words were said if there is speech for this share of them.
_MAX_PROMPT_CHARACTERS = 2000  # This is about two minutes of speech.
_CUT_WORD_DB = 10.0  # The threshold for a loud ending is this much lower if the last word is wrong.
_TIME_ERROR = 0.15  # The times of most words are right to within this many seconds.
_MAX_QUOTED_CHARACTERS = 40


class AlignedSpeech(NamedTuple):
    """A clip's best transcript, aligned with its text, and all else that the rules here need."""

    steps: Sequence[Step]
    transcription: Transcription
    text: str
    prompt: str  # the words of the voice prompt, if they are known
    lang: str
    thresholds: DefectThresholds


def speech_defects(speech: AlignedSpeech, sound: Sound) -> list[Defect]:
    """Return the defects that the transcript shows, alone or together with the sound."""
    steps, transcription = speech.steps, speech.transcription
    defects = []
    for lang, start, end in transcription.foreign:
        reason = f"The speech is {language_name(lang)}, not {language_name(speech.lang)}"
        defects.append(Defect("wrong_language", start, end, reason))
    foreign_seconds = sum(end - start for _, start, end in transcription.foreign)
    if defects and foreign_seconds > (sound.speech or 0) / 2:
        return defects  # The transcript is a translation, so its errors say nothing.

    spans = find_error_spans(steps)
    prompt = _prompt_words(speech, [span for span in spans if _adds_speech(span, speech)])
    for span, untranscribed in zip(spans, untranscribed_letters(spans, steps, sound), strict=True):
        defects += _span_defects(span, speech, prompt, untranscribed)
    if not defects and _is_mostly_wrong(steps, speech.thresholds.share_of_words_wrong):
        defects.append(_garbled(steps))

    # A text that asks for a laugh or another sound may have sound without words.
    if not any(tag.kind == "sound" for tag in markup_of(speech.text, speech.lang)):
        for start, end in transcription.wordless:
            defects.append(Defect("babble", start, end, "There is sound, but no word"))

    has_repeated_words = any(defect.name in ("repeated", "prompt_leak") for defect in defects)
    repetition = None if has_repeated_words else _repeated_sound(speech, sound)
    if repetition:
        # A repeated part of a word is transcribed as another word, which was taken for babble.
        defects = [d for d in defects if not (d.name == "babble" and is_near(d, repetition))]
        defects.append(repetition)

    # Recognisers complete a word that was cut off, so only the sound can show the cut.
    if _ends_loudly(speech, spans, sound) and all(defect.name == "skipped" for defect in defects):
        end = sound.silences[-1][0]
        start = min(steps[-1].start or end, end) if steps else end
        reason = "The sound is cut off while it is still loud"
        defects.append(Defect("truncated", start, end, reason))
    return defects


def _ends_loudly(speech: AlignedSpeech, spans: Sequence[ErrorSpan], sound: Sound) -> bool:
    """Return whether the sound stops at a level at which natural speech does not."""
    threshold = speech.thresholds.ending_db
    if spans and spans[-1].stop == len(speech.steps) and spans[-1].extra_letters <= 0:
        threshold -= _CUT_WORD_DB
    return sound.ending is not None and sound.ending > threshold


def _span_defects(
    span: ErrorSpan, speech: AlignedSpeech, prompt: str, untranscribed: float
) -> Iterator[Defect]:
    """Yield the defects that one error span shows. Most spans are ordinary errors, and show none.

    `untranscribed` is the number of further letters that the speech in the span has time for.
    """
    if _is_garbled(span):
        if not _is_misreading(span, speech.steps):
            yield _garbled(speech.steps[span.start : span.stop])
    elif _adds_speech(span, speech):
        if not _regroups_a_number(span, speech):
            yield from _extra_speech_defects(span, speech.steps, prompt)
    elif _drops_speech(span, speech.thresholds.missing_letters):
        yield from _missing_speech_defects(span, speech.steps, untranscribed)


def _extra_speech_defects(span: ErrorSpan, steps: Sequence[Step], prompt: str) -> Iterator[Defect]:
    """Yield `repeated`, `prompt_leak` or `babble` for a span with more words than the text."""
    said = _quoted(span.transcribed)
    reasons = {
        "repeated": f"{said} is said again",
        "prompt_leak": f"{said} is from the voice prompt",
        "babble": f"{said} is not in the text",
    }
    for flag in _flags_of_extra_speech(span, steps, prompt):
        # A misread number often has extra words. Only several words that come again are a defect.
        may_be_misreading = flag == "babble" or len(span.transcribed) == 1
        if not (may_be_misreading and _is_misreading(span, steps)):
            yield Defect(flag, steps[span.start].start, steps[span.stop - 1].end, reasons[flag])


def _missing_speech_defects(
    span: ErrorSpan, steps: Sequence[Step], untranscribed: float
) -> Iterator[Defect]:
    """Yield `truncated`, `skipped` or `garbled` for a span with fewer words than the text."""
    start, end = steps[span.start].start, steps[span.stop - 1].end
    expected = _quoted(span.expected)
    lacks_several_words = len(span.expected) > 1 and not span.transcribed
    if untranscribed >= max(_WORD_LETTERS, -span.extra_letters * _UNTRANSCRIBED_SHARE):
        # Something was said there, although the recogniser wrote no words for it.
        if letters(span.expected) >= _GARBLED_LETTERS:
            yield _garbled(steps[span.start : span.stop])
    elif span.stop == len(steps) and not _has_last_word(span):
        yield Defect("truncated", start, end, f"The speech ends before {expected}")
    elif lacks_several_words or not _is_misreading(span, steps):
        if span.transcribed:
            reason = f"{expected} is shortened to {_quoted(span.transcribed)}"
        else:
            reason = f"{expected} is not said"
        yield Defect("skipped", start, end, reason)


def _quoted(words: Sequence[str]) -> str:
    """Return the words in quotation marks, shortened if they are many."""
    text = join_words(list(words))
    if len(text) > _MAX_QUOTED_CHARACTERS:
        text = text[:_MAX_QUOTED_CHARACTERS] + "…"
    return f"“{text}”"


def _is_garbled(span: ErrorSpan) -> bool:
    """Return whether four or more words became others of a similar length that sound different."""
    shorter, longer = sorted([letters(span.expected), letters(span.transcribed)])
    return (
        shorter >= max(_GARBLED_LETTERS, longer / 2)
        and len(span.expected) > 3
        and fuzz.ratio("".join(span.expected), "".join(span.transcribed)) < _ALIKE_PERCENT
    )


def _is_mostly_wrong(steps: Sequence[Step], share: float) -> bool:
    """Return whether this share of the words is wrong, in three or more places of the text."""
    errors = [step for step in steps if step.operation != "match"]
    n_places = len({step.position for step in errors})  # All words of one number share a position.
    n_words = sum(bool(step.expected) for step in steps)
    return n_places >= 3 and len(errors) >= share * n_words


def _garbled(steps: Sequence[Step]) -> Defect:
    """Return the `garbled` defect that covers these steps."""
    expected = _quoted([step.expected for step in steps if step.expected])
    transcribed = [step.heard for step in steps if step.heard]
    result = _quoted(transcribed) if transcribed else "no words"
    return Defect("garbled", steps[0].start, steps[-1].end, f"{expected} comes out as {result}")


def _repeated_sound(speech: AlignedSpeech, sound: Sound) -> Defect | None:
    """Return a defect if a short stretch of sound comes twice, and the text does not repeat there.

    This finds a stutter that is too short to show in the transcript.
    """
    if sound.repetition < speech.thresholds.likeness_of_a_repetition or not sound.repeated_at:
        return None
    if not any(step.expected and step.end for step in speech.steps):  # The words have no times.
        return None
    first_start, second_start = sound.repeated_at
    first_words = _words_in_stretch(speech.steps, first_start)
    second_words = _words_in_stretch(speech.steps, second_start)
    twice_in_text = {
        word
        for index, word in first_words.items()
        for other_index, other_word in second_words.items()
        if word == other_word and index != other_index
    }
    if letters(twice_in_text) > len("the"):  # A shorter word cannot fill the stretch.
        return None
    reason = f"The sound at {first_start:.1f} s comes again"
    return Defect("repeated", second_start, round(second_start + STRETCH_SECONDS, 2), reason)


def _words_in_stretch(steps: Sequence[Step], start: float) -> dict[int, str]:
    """Return the text's words that overlap the stretch which starts at this time, by step."""
    earliest, latest = start - _TIME_ERROR, start + STRETCH_SECONDS + _TIME_ERROR
    return {
        index: step.expected
        for index, step in enumerate(steps)
        if step.expected and step.end and earliest < step.end and (step.start or 0) < latest
    }


def is_near(one: Defect | Step, other: Defect) -> bool:
    """Return whether the two overlap in time, or are less than `STRETCH_SECONDS` apart."""
    gap = max(one.start or 0, other.start or 0) - min(one.end or 0, other.end or 0)
    return gap < STRETCH_SECONDS


def _has_last_word(span: ErrorSpan) -> bool:
    """Return whether the span's last transcribed word is most like its last expected word.

    The alignment cannot tell, because it may pair a wrong word with any of the missing ones.
    """
    if not span.transcribed:
        return False
    likenesses = [fuzz.ratio(span.transcribed[-1], word) for word in span.expected]
    return likenesses[-1] >= max(_ALIKE_PERCENT, *likenesses)


def _is_misreading(span: ErrorSpan, steps: Sequence[Step]) -> bool:
    """Return whether the error span lies within the reading of one number, date or price.

    A wrong reading may be longer or shorter than the right one. That is an error, but no defect.
    """
    # All the words that read one number share its position in the text.
    positions = {step.position for step in steps[span.start : span.stop] if step.expected}
    if span.start == 0 or span.stop == len(steps) or len(positions) > 1:
        return False
    if not positions:  # The span only inserts words, so the words on both sides of it count.
        positions = {steps[span.start - 1].position, steps[span.stop].position}
    nearby = steps[max(span.start - 2, 0) : span.stop + 2]
    n_words = Counter(step.position for step in nearby if step.expected)
    # If all the words of a number are missing, it was skipped and not misread.
    n_missing = 0 if span.transcribed else len(span.expected)
    return any(n_words[position] > max(1, n_missing) for position in positions)


def _regroups_a_number(span: ErrorSpan, speech: AlignedSpeech) -> bool:
    """Return whether the extra words say a number in another form, as "three hundred" for "3 0 0".

    Such words come again in each group of a long number, and look like a repetition. But a true
    repetition has no number word that the right reading lacks.
    """
    nearby = speech.steps[max(span.start - 1, 0) : span.stop + 1]
    positions = {step.position for step in nearby if is_number_word(step.expected, speech.lang)}
    if not positions:
        return False
    reading = {step.expected for step in speech.steps if step.position in positions}
    number_words = [word for word in span.transcribed if is_number_word(word, speech.lang)]
    return 2 * len(number_words) >= len(span.transcribed) and not reading.issuperset(number_words)


def _drops_speech(span: ErrorSpan, min_letters: float) -> bool:
    """Return whether the span lacks words, with at least `min_letters` letters."""
    if span.transcribed:  # The recogniser may have joined words, so more letters must be missing.
        min_letters += 1 if span.extra_words < -1 else 3
    return span.extra_words < 0 and span.extra_letters <= -min_letters


def _adds_speech(span: ErrorSpan, speech: AlignedSpeech) -> bool:
    """Return whether the span has extra words that are long enough to count, or is a stutter."""
    min_letters = speech.thresholds.extra_letters
    if span.expected and span.extra_words <= 1:  # The recogniser may have split a word in two.
        min_letters += 4
    is_long = span.extra_words > 0 and span.extra_letters >= min_letters
    return is_long or _is_stutter(span, speech.steps)


def _is_stutter(span: ErrorSpan, steps: Sequence[Step]) -> bool:
    """Return whether the span only says the words beside it again, however short they are."""
    if span.expected or not span.transcribed:
        return False
    return set(span.transcribed) <= set(_words_beside(span, steps))


def _words_beside(span: ErrorSpan, steps: Sequence[Step], margin: int = 0) -> list[str]:
    """Return the transcribed words on both sides of the span.

    Each side has as many steps as the span, and `margin` more.
    """
    reach = span.stop - span.start + margin
    before = steps[max(span.start - reach, 0) : span.start]
    after = steps[span.stop : span.stop + reach]
    return [step.heard for step in (*before, *after)]


def _prompt_words(speech: AlignedSpeech, additions: Sequence[ErrorSpan]) -> str:
    """Return the words of the voice prompt, in which extra speech is looked for.

    If the prompt has digits, its reading in words that is nearest to the extra speech is added.
    """
    prompt = speech.prompt
    extra_speech = " ".join(word for span in additions for word in span.transcribed)
    if extra_speech and len(prompt) <= _MAX_PROMPT_CHARACTERS and any(map(str.isdigit, prompt)):
        with suppress(InputError):  # A prompt that is past the limits on a text stays as written.
            prompt += " " + match(prompt, extra_speech, speech.lang).reference
    return prompt


def _flags_of_extra_speech(span: ErrorSpan, steps: Sequence[Step], prompt: str) -> list[str]:
    """Return the flag that says where the extra speech comes from.

    If it fits the text and the voice prompt equally well, both flags are returned.
    """
    from_text = _share_repeated(span, steps)
    from_prompt = 0.0
    if span.extra_letters >= _WORD_LETTERS:
        from_prompt = share_found(" ".join(span.transcribed), prompt)
    min_share = _MIN_SHARE_FROM_SOURCE
    if span.start == 0:  # Most leaks are at the start of a clip, so less evidence is needed there.
        min_share /= 2
    best_share = max(from_text, from_prompt)
    if best_share < min_share:
        return ["babble"]
    shares = {"repeated": from_text, "prompt_leak": from_prompt}
    return [flag for flag, share in shares.items() if share == best_share]


def _share_repeated(span: ErrorSpan, steps: Sequence[Step]) -> float:
    """Return the share of the span's transcribed words that repeats the words near it."""
    if _is_stutter(span, steps):
        return 1.0
    nearby = " ".join([*_words_beside(span, steps, margin=3), *span.expected])
    # A word that the recogniser gets wrong is usually wrong in the same way when it comes again.
    own_steps = steps[span.start : span.stop]
    inserted = " ".join(step.heard for step in own_steps if not step.expected)
    aligned = " ".join(step.heard for step in own_steps if step.expected)
    return max(share_found(" ".join(span.transcribed), nearby), share_found(inserted, aligned))
