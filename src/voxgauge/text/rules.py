"""The text rules that a protocol chooses, and the limits on a text."""

from typing import Literal

import regex
from pydantic import BaseModel, ConfigDict, Field, model_validator

from voxgauge.errors import InputError
from voxgauge.text.codes import language_code
from voxgauge.text.normalise import CHARACTER, LETTER, literal_words
from voxgauge.text.published import PUBLISHED

# Raise this with any change to the code or its data that can change a score under our own rules.
# For a change inside one language's file, raise that file's `version` instead.
_ENGINE_VERSION = 6
RECIPES = {"voxgauge": literal_words, **PUBLISHED}
_PUBLISHED_VERSIONS = {"leaderboard": "2"}  # The other published recipes are at their first.

MAX_TEXT_CHARACTERS = 100_000  # about two hours of English speech
MAX_TEXT_WORDS = 30_000  # The time to align grows with the product of the two sides' lengths.
MAX_NUMBER_DIGITS = 1_000
_LONG_NUMBER = regex.compile(rf"(?<!\d)\d{{{MAX_NUMBER_DIGITS + 1}}}")
_WORD = regex.compile(rf"{LETTER}+|{CHARACTER}|[\d\p{{S}}%&@]", regex.V1)


class TextRules(BaseModel):
    """The settings that decide how a transcript is compared with a text."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # This names the recipe that cuts both sides into words.
    normalise: Literal[*RECIPES] = "voxgauge"  # type: ignore[valid-type]
    # This names the references: the text alone; the text or `text_normalized`; `text_normalized`
    # alone; either of them or a reading from ZeroBench-TTS's table; or all our own readings.
    accept: Literal["text", "normalized", "normalized_only", "table", "readings"] = "readings"
    minimise: Literal["errors", "rate"] = "errors"  # what the best reference has least of
    cap: float | None = Field(default=None, gt=0)  # the highest WER that a clip can have
    decimals: int | None = Field(default=None, ge=0)  # the places to which its WER is rounded

    @model_validator(mode="after")
    def _readings_need_our_rules(self) -> "TextRules":
        if self.accept == "readings" and (self.normalise, self.minimise) != ("voxgauge", "errors"):
            raise ValueError(
                'accept = "readings" needs normalise = "voxgauge" and minimise = "errors"; '
                'with other settings choose accept = "text", "normalized" or "table"'
            )
        return self


def rules_version(lang: str, rules: TextRules) -> str:
    """Return a version for signatures, which changes whenever a score in this language can."""
    from voxgauge.text.grammar.schema import language_codes, read_language_file

    if rules.normalise in PUBLISHED:
        return _PUBLISHED_VERSIONS.get(rules.normalise, "1")
    lang = language_code(lang)
    language_version = read_language_file(lang)["version"] if lang in language_codes() else 0
    return f"{_ENGINE_VERSION}.{language_version}"


def check_text(text: str) -> None:
    """Raise an `InputError` if a text is too long, or has a number with too many digits."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(
            f"the text has {len(text):,} characters and the limit is {MAX_TEXT_CHARACTERS:,}; "
            "split it into several items"
        )
    # A text with few characters cannot have too many words, so they are not counted.
    words = len(_WORD.findall(text)) if len(text) > MAX_TEXT_WORDS else 0
    if words > MAX_TEXT_WORDS:
        raise InputError(
            f"the text has {words:,} words, counting each digit, symbol and character of a script "
            f"without spaces, and the limit is {MAX_TEXT_WORDS:,}; split it into several items"
        )
    if len(text) > MAX_NUMBER_DIGITS and _LONG_NUMBER.search(text):
        raise InputError(
            f"the text has a number of more than {MAX_NUMBER_DIGITS:,} digits; "
            "shorten the number, or break it up with spaces"
        )
