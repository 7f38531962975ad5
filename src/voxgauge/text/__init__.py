"""Compares a transcript with the acceptable readings of a text.

`match` in matching.py is the entry point. Under our own rules it takes four steps. First, markup/
finds the tags that are not speech. Second, grammar/ cuts the rest into segments, each with its
readings. Third, align.py aligns the transcript with the nearest reading. Last, sounds/ accepts the
errors that sound the same as the text. The published protocols replace all but the third step with
a recipe from published.py.
"""

from voxgauge.alignment import ErrorCounts, SpanResult, Step
from voxgauge.text.codes import language_code, language_tag
from voxgauge.text.counts import Match
from voxgauge.text.lexicon import Lexicon
from voxgauge.text.markup import Markup, Pronunciation, markup_of, pronunciations_of
from voxgauge.text.matching import match, wer
from voxgauge.text.rules import TextRules, check_text, rules_version
from voxgauge.text.segments import language_note
from voxgauge.text.sounds.phonemes import arpabet_of

__all__ = [
    "ErrorCounts",
    "Lexicon",
    "Markup",
    "Match",
    "Pronunciation",
    "SpanResult",
    "Step",
    "TextRules",
    "arpabet_of",
    "check_text",
    "language_code",
    "language_note",
    "language_tag",
    "markup_of",
    "match",
    "pronunciations_of",
    "rules_version",
    "wer",
]
