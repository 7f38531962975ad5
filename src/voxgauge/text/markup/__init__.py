"""Finds markup: tags that direct the synthesiser in a text, or describe audio in a transcript."""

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
