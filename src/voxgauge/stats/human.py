"""A warning for the metrics on which a system beats the human recordings."""

from collections.abc import Iterable, Iterator

from voxgauge.records.setup import Column
from voxgauge.wording import in_words, mid_sentence

_LISTED = 3  # systems in a sentence


def beats_the_human(column: Column, system: float | None, human: float | None) -> bool:
    """Whether the system's figure is better than the recordings' by a gap that matters."""
    if system is None or human is None or not column.better:
        return False
    return (human - system) * column.sign > column.smallest_difference


def human_warnings(wins: Iterable[tuple[str, Column]]) -> Iterator[str]:
    """Yield one sentence, given each system and column on which it beats the recordings."""
    systems: dict[str, list[str]] = {}
    for name, column in wins:
        systems.setdefault(mid_sentence(column.title), []).append(name)
    if systems:
        listed = [f"{title} ({in_words(names, _LISTED)})" for title, names in systems.items()]
        yield (
            f"Synthetic speech scores better than the human recordings on {in_words(listed)}. "
            "Beyond the human level, a better figure may not mean better speech."
        )
