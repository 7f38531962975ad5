"""Checks how each word was pronounced. A recogniser tells only which word it was.

Each word's right pronunciations are compared with its likely wrong ones, which are called its
*rivals*, on the audio of the known sentence. To add a language, write a `PronunciationChecker` and
list it in `CHECKERS`.
"""

from functools import cache
from pkgutil import resolve_name

from voxgauge.pronunciation.types import PronunciationChecker, SpokenWord, WordCheck

CHECKERS = {"en": "voxgauge.pronunciation.english.checker:EnglishChecker"}

__all__ = ["CHECKERS", "PronunciationChecker", "SpokenWord", "WordCheck", "checker_for"]


@cache
def checker_for(lang: str) -> PronunciationChecker:
    """Return the checker of a language in `CHECKERS`. Its tables load once in each process."""
    checker: PronunciationChecker = resolve_name(CHECKERS[lang])()
    return checker
