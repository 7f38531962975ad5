"""Helpers that put names and counts into English sentences."""

from collections.abc import Sequence


def mid_sentence(title: str) -> str:
    """Return a title as it stands inside a sentence: "similarity", but still "WER"."""
    first_word = title.partition(" ")[0]
    if first_word[1:].islower():
        return title[0].lower() + title[1:]
    return title


def in_words(parts: Sequence[str], most: int | None = None) -> str:
    """Join the parts as in "a, b and c". With `most` set to 2, that may be "a, b and 3 more"."""
    if most and len(parts) > most + 1:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    """Return the count with its noun, as in "1 clip" and "2 clips"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def are(names: Sequence[str], most: int | None = None) -> str:
    """Return the names with the right form of "to be": "a is", or "a and b are"."""
    return f"{in_words(names, most)} {'is' if len(names) == 1 else 'are'}"
