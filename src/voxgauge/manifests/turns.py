"""Splits the text of a dialogue into turns, and checks that each speaker has a voice prompt."""

from collections.abc import Collection

from voxgauge.errors import InputError
from voxgauge.records.scores import Turn
from voxgauge.text.markup import Directive, ParsedText, parse_text

PROMPT = "ref_audio_"  # A speaker's column is named by this and the speaker: `ref_audio_S1`.
_ANY_LANGUAGE = "en"  # Speaker labels are found in the same way in every language.


def turns_of(text: str, speakers: Collection[str]) -> tuple[Turn, ...]:
    """Cut a text into turns at labels such as "[S1]" or "Speaker 1:".

    `speakers` are those who have a prompt. Without any, the text is no dialogue and has no turns.
    Two labels of one speaker in a row make one turn.
    """
    if not speakers:
        return ()
    parsed = parse_text(text, _ANY_LANGUAGE)
    labels = [directive for directive in parsed.directives if _speaker_name(directive.speaker)]
    if not labels or _has_words_before(labels[0], parsed):
        raise InputError(
            "a text with a prompt for each speaker must start with a tag "
            "such as [S1] or 'Speaker 1:'."
        )
    turns: list[Turn] = []
    ends = [label.start for label in labels[1:]] + [len(text)]
    for label, end in zip(labels, ends, strict=True):
        speaker = _speaker_name(label.speaker)
        if speaker not in speakers:
            written = text[label.start : label.end].strip()
            raise InputError(
                f"the text has the label {written!r}, and the row has no {PROMPT}{speaker}. "
                "Add that column, with this speaker's prompt."
            )
        words = text[label.end : end].strip()
        if turns and turns[-1].speaker == speaker:
            words = f"{turns.pop().text} {words}".strip()
        turns.append(Turn(speaker, words))
    return tuple(turns)


def _speaker_name(label: str) -> str:
    """Return "S2" for the speaker "2", "02" or "B". A name such as "WOMAN" has no column."""
    if label.isdecimal():
        return f"S{int(label)}"
    if len(label) == 1:
        return f"S{ord(label.upper()) - ord('A') + 1}"
    return ""


def _has_words_before(label: Directive, parsed: ParsedText) -> bool:
    """Return whether the text has anything to say before a label, besides its markup."""
    for piece in parsed.pieces():
        if piece is label:
            break
        spoken = piece if isinstance(piece, str) else piece.spoken
        if any(character.isalnum() for character in spoken):
            return True
    return False
