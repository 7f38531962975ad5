"""Texts, their acceptable readings, and how far a transcript is from the nearest one."""

from voxgauge.alignment import ErrorCounts, SpanResult, Step
from voxgauge.text.codes import language_code, language_tag
from voxgauge.text.counts import Match
from voxgauge.text.lexicon import Lexicon
from voxgauge.text.markup import Markup, markup_of
from voxgauge.text.matching import match, wer
from voxgauge.text.rules import TextRules, check_text, rules_version
from voxgauge.text.segments import language_note

__all__ = [
    "ErrorCounts",
    "Lexicon",
    "Markup",
    "Match",
    "SpanResult",
    "Step",
    "TextRules",
    "check_text",
    "language_code",
    "language_note",
    "language_tag",
    "markup_of",
    "match",
    "rules_version",
    "wer",
]
