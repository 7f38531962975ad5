"""The text rules that a protocol chooses, and the limits on a text."""

from typing import Literal

import regex
from pydantic import BaseModel, ConfigDict, Field, model_validator

from voxgauge.errors import InputError
from voxgauge.text.codes import language_code
from voxgauge.text.normalise import CHARACTER, LETTER, literal_words
from voxgauge.text.published import PUBLISHED

# Raise it with any change to the code or its data, outside one language's file, that
# can move a score under our rules.
_ENGINE_VERSION = 6
RECIPES = {"voxgauge": literal_words, **PUBLISHED}
_PUBLISHED_VERSIONS = {"leaderboard": "2"}  # The other published recipes are at their first.

MAX_TEXT_CHARACTERS = 100_000  # about two hours of English speech
MAX_TEXT_WORDS = 30_000  # aligning takes time in proportion to the text's times the transcript's
MAX_NUMBER_DIGITS = 1_000
_LONG_NUMBER = regex.compile(rf"(?<!\d)\d{{{MAX_NUMBER_DIGITS + 1}}}")
_WORD = regex.compile(rf"{LETTER}+|{CHARACTER}|[\d\p{{S}}%&@]", regex.V1)


class TextRules(BaseModel):
    """How a transcript is compared with a text."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    normalise: Literal[*RECIPES] = "voxgauge"  # type: ignore[valid-type]
    accept: Literal["text", "normalized", "normalized_only", "table", "readings"] = "readings"
    minimise: Literal["errors", "rate"] = "errors"
    cap: float | None = Field(default=None, gt=0)
    decimals: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _readings_need_our_rules(self) -> "TextRules":
        if self.accept == "readings" and (self.normalise, self.minimise) != ("voxgauge", "errors"):
            raise ValueError(
                'accept = "readings" needs normalise = "voxgauge" and minimise = "errors"; '
                'with other settings choose accept = "text", "normalized" or "table"'
            )
        return self


def rules_version(lang: str, rules: TextRules) -> str:
    """For signatures: it changes whenever a score in this language under these rules can."""
    from voxgauge.text.grammar.schema import language_codes, read

    if rules.normalise in PUBLISHED:
        return _PUBLISHED_VERSIONS.get(rules.normalise, "1")
    lang = language_code(lang)
    return f"{_ENGINE_VERSION}.{read(lang)['version'] if lang in language_codes() else 0}"


def check_text(text: str) -> None:
    """Refuse a text past the stated limits."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(
            f"the text has {len(text):,} characters and the limit is {MAX_TEXT_CHARACTERS:,}; "
            "split it into several items"
        )
    if len(text) > MAX_TEXT_WORDS and (words := len(_WORD.findall(text))) > MAX_TEXT_WORDS:
        raise InputError(
            f"the text has {words:,} words, counting each digit, symbol and character of a script "
            f"without spaces, and the limit is {MAX_TEXT_WORDS:,}; split it into several items"
        )
    if len(text) > MAX_NUMBER_DIGITS and _LONG_NUMBER.search(text):
        raise InputError(f"the text has a number of more than {MAX_NUMBER_DIGITS:,} digits")
