"""Defects in what was said, read from the timed alignment. docs/defects.md states each rule."""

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
from voxgauge.metrics.defects.room import spare_letters
from voxgauge.protocols.thresholds import DefectThresholds
from voxgauge.records.scores import Defect
from voxgauge.text import markup_of, match
from voxgauge.text.codes import language_name
from voxgauge.text.normalise import join_words
from voxgauge.transcription.letters import letters, share_found
from voxgauge.transcription.types import Transcription

_WORD_LETTERS = 8  # a long word or two short ones: less is a mishearing
_BORROWED_SHARE = 0.4  # of extra speech found in the text or the prompt; misheard words vary
_LONGEST_READ_PROMPT = 2000  # characters: two minutes of speech
_MOSTLY = 0.6  # of letters alike
_CUT_WORD_DB = 10.0  # an ending may be this much fainter if its last word was also cut short
_BLUR = 0.15  # s: how far off most words' times may be
_QUOTED = 40  # characters of a reason


class Speech(NamedTuple):
    """What the recogniser that counts made of a clip."""

    steps: Sequence[Step]
    transcription: Transcription
    text: str
    prompt: str
    lang: str
    limits: DefectThresholds


def speech_defects(speech: Speech, sound: Sound) -> list[Defect]:
    steps, hearing, limits = speech.steps, speech.transcription, speech.limits
    found = [
        Defect(
            "wrong_language",
            start,
            end,
            f"The speech is {language_name(lang)}, not {language_name(speech.lang)}",
        )
        for lang, start, end in hearing.foreign
    ]
    if found and sum(end - start for _, start, end in hearing.foreign) > (sound.speech or 0) / 2:
        return found  # its words are a translation, and say nothing of the speech
    slips = find_error_spans(steps)
    prompt = _prompt_words(speech, [slip for slip in slips if _adds_speech(slip, speech)])
    for slip, spare in zip(slips, spare_letters(slips, steps, sound), strict=True):
        found += _slip_defects(slip, speech, prompt, spare)
    if not found and _is_mostly_wrong(steps, limits.share_of_words_wrong):
        found.append(_garbled(steps))
    if not any(tag.kind == "sound" for tag in markup_of(speech.text, speech.lang)):
        found += (
            Defect("babble", *span, "There is sound, but no word") for span in hearing.wordless
        )
    if not {"repeated", "prompt_leak"} & {defect.name for defect in found}:
        for copy in _copied_sound(speech, sound):  # cut words come out as other words
            found = [*(d for d in found if d.name != "babble" or not near(d, copy)), copy]
    is_short = bool(slips) and slips[-1].stop == len(steps) and slips[-1].extra_letters <= 0
    loudest_ending = limits.ending_db - _CUT_WORD_DB if is_short else limits.ending_db
    is_loud = sound.ending is not None and sound.ending > loudest_ending
    # Recognisers complete a word that was cut, so the sound has to show it.
    if is_loud and all(defect.name == "skipped" for defect in found):
        end = sound.silences[-1][0]
        start = min(steps[-1].start or end, end) if steps else end
        found.append(Defect("truncated", start, end, "The sound is cut off while it is still loud"))
    return found


def _slip_defects(slip: ErrorSpan, speech: Speech, prompt: str, spare: float) -> Iterator[Defect]:
    steps = speech.steps
    own = steps[slip.start : slip.stop]
    start, end, is_misreading = own[0].start, own[-1].end, _is_misread_span(slip, steps)
    said, unsaid = _quoted(slip.heard), _quoted(slip.expected)
    if _is_garbled(slip):
        yield from () if is_misreading else [_garbled(own)]
    elif _adds_speech(slip, speech):
        reasons = {
            "repeated": f"{said} is said again",
            "prompt_leak": f"{said} is from the voice prompt",
            "babble": f"{said} is not in the text",
        }
        for name in _sources(slip, steps, prompt):
            if not (is_misreading and (name == "babble" or len(slip.heard) == 1)):
                yield Defect(name, start, end, reasons[name])
    elif _drops_speech(slip, speech.limits.missing_letters):
        if spare >= max(_WORD_LETTERS, -slip.extra_letters * _MOSTLY):  # something was said there
            yield from [_garbled(own)] if letters(slip.expected) >= 2 * _WORD_LETTERS else ()
        elif slip.stop == len(steps) and not _has_last_word(slip):
            yield Defect("truncated", start, end, f"The speech ends before {unsaid}")
        elif not is_misreading or (len(slip.expected) > 1 and not slip.heard):
            reason = f"{unsaid} is cut down to {said}" if slip.heard else f"{unsaid} is not said"
            yield Defect("skipped", start, end, reason)


def _quoted(words: Sequence[str]) -> str:
    text = join_words(list(words))
    return f"“{text[:_QUOTED]}{'…' * (len(text) > _QUOTED)}”"


def _is_garbled(slip: ErrorSpan) -> bool:
    """Several words come out as about as many others, which do not even sound like them."""
    least, most = sorted(map(letters, (slip.expected, slip.heard)))
    return (
        least >= max(2 * _WORD_LETTERS, most / 2)
        and len(slip.expected) > 3
        and fuzz.ratio("".join(slip.expected), "".join(slip.heard)) < 100 * _MOSTLY
    )


def _is_mostly_wrong(steps: Sequence[Step], share: float) -> bool:
    wrong = [step for step in steps if step.operation != "match"]
    # A misread number is several words of one position.
    places = len({step.position for step in wrong})
    return places >= 3 and len(wrong) >= share * sum(bool(step.expected) for step in steps)


def _garbled(steps: Sequence[Step]) -> Defect:
    expected = _quoted([step.expected for step in steps if step.expected])
    heard = _quoted([step.heard for step in steps if step.heard])
    reason = f"{expected} comes out as {heard if any(s.heard for s in steps) else 'no words'}"
    return Defect("garbled", steps[0].start, steps[-1].end, reason)


def _copied_sound(speech: Speech, sound: Sound) -> Iterator[Defect]:
    """A stutter too short to leave a gap between words. The text may have the same words twice."""
    if sound.repetition < speech.limits.likeness_of_a_repetition or not sound.repeated_at:
        return
    steps = speech.steps
    words = [(at, s.expected, s.start, s.end) for at, s in enumerate(steps) if s.expected and s.end]
    first, second = (
        [
            (at, word)
            for at, word, a, b in words
            if start - _BLUR < b and (a or 0) < start + STRETCH_SECONDS + _BLUR
        ]
        for start in sound.repeated_at
    )
    twice = {one for a, one in first for b, other in second if a != b and one == other}
    if words and letters(twice) <= len("the"):
        before, start = sound.repeated_at
        reason = f"The sound at {before:.1f} s comes again"
        yield Defect("repeated", start, round(start + STRETCH_SECONDS, 2), reason)


def near(one: Defect | Step, other: Defect) -> bool:
    gap = max(one.start or 0, other.start or 0) - min(one.end or 0, other.end or 0)
    return gap < STRETCH_SECONDS


def _has_last_word(slip: ErrorSpan) -> bool:
    """An aligner may pair a misheard last word with any of the missing ones."""
    if not slip.heard:
        return False
    likeness = [fuzz.ratio(slip.heard[-1], word) for word in slip.expected]
    return likeness[-1] >= max(60, *likeness)


def _is_misread_span(slip: ErrorSpan, steps: Sequence[Step]) -> bool:
    """Whether the slip lies within one number, date or price, whose misreadings vary in length."""
    inside = {step.position for step in steps[slip.start : slip.stop] if step.expected}
    if slip.start == 0 or slip.stop == len(steps) or len(inside) > 1:
        return False
    # The words that read one span share its position.
    around = steps[max(slip.start - 2, 0) : slip.stop + 2]
    words = Counter(step.position for step in around if step.expected)
    touched = inside or {steps[slip.start - 1].position, steps[slip.stop].position}
    unsaid = 0 if slip.heard else len(slip.expected)
    return any(words[position] > max(1, unsaid) for position in touched)


def _drops_speech(slip: ErrorSpan, least: float) -> bool:
    """Whether words are missing. Among misheard words, it takes more letters to be sure."""
    if slip.heard:
        least += 1 if slip.extra_words < -1 else 3
    return slip.extra_words < 0 and slip.extra_letters <= -least


def _adds_speech(slip: ErrorSpan, speech: Speech) -> bool:
    """Whether there are extra words. One extra among misheard words takes more letters."""
    least = speech.limits.extra_letters
    if slip.expected and slip.extra_words <= 1:
        least += 4
    is_long = slip.extra_words > 0 and slip.extra_letters >= least
    return is_long or _is_stutter(slip, speech.steps)


def _is_stutter(slip: ErrorSpan, steps: Sequence[Step]) -> bool:
    """Whether the slip only says the words beside it again, however short they are."""
    return bool(slip.heard) and not slip.expected and set(slip.heard) <= set(_beside(slip, steps))


def _beside(slip: ErrorSpan, steps: Sequence[Step], margin: int = 0) -> list[str]:
    """The words heard on each side of a slip, as far as a repetition of its length reaches."""
    reach = slip.stop - slip.start + margin
    around = [
        *steps[max(slip.start - reach, 0) : slip.start],
        *steps[slip.stop : slip.stop + reach],
    ]
    return [step.heard for step in around]


def _prompt_words(speech: Speech, additions: Sequence[ErrorSpan]) -> str:
    """The prompt's text, and its numbers in the reading that is nearest to the extra speech."""
    prompt, said = speech.prompt, " ".join(word for slip in additions for word in slip.heard)
    if said and len(prompt) <= _LONGEST_READ_PROMPT and any(map(str.isdigit, prompt)):
        with suppress(InputError):  # a prompt past the limits on a text is taken as written
            prompt += " " + match(prompt, said, speech.lang).reference
    return prompt


def _sources(slip: ErrorSpan, steps: Sequence[Step], prompt: str) -> list[str]:
    """Where extra speech comes from. A prompt that has the text's words leaves it open."""
    said, nearby = " ".join(slip.heard), [*_beside(slip, steps, margin=3), *slip.expected]
    # A word that is misheard is misheard alike when it comes again.
    own = steps[slip.start : slip.stop]
    added, misheard = (" ".join(s.heard for s in own if bool(s.expected) == n) for n in (0, 1))
    again = max(share_found(said, " ".join(nearby)), share_found(added, misheard))
    shares = {
        "repeated": 1.0 if _is_stutter(slip, steps) else again,
        "prompt_leak": share_found(said, prompt) if slip.extra_letters >= _WORD_LETTERS else 0.0,
    }
    least = _BORROWED_SHARE / 2 if slip.start == 0 else _BORROWED_SHARE  # where leaks mostly are
    needed = max(least, *shares.values())
    return [name for name, share in shares.items() if share >= needed] or ["babble"]
