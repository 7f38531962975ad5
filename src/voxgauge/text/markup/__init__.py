"""Markup: what in a text directs the synthesiser, or in a transcript describes the audio."""

from voxgauge.text.markup.parsing import (
    ParsedText,
    markup_of,
    parse_text,
    parse_transcript,
    pronunciations_of,
)
from voxgauge.text.markup.types import Directive, Markup, Pronunciation

__all__ = [
    "Directive",
    "Markup",
    "ParsedText",
    "Pronunciation",
    "markup_of",
    "parse_text",
    "parse_transcript",
    "pronunciations_of",
]
