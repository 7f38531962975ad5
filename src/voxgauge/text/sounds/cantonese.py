"""Gives the sounds of Cantonese as Jyutping with tones. ToJyutping chooses them by context."""

from collections.abc import Iterator, Sequence

from ToJyutping import get_jyutping_list

from voxgauge.text.sounds.accent import Accent, SoundUnit

_CONTEXT_CHARACTERS = 4  # on each side


class Cantonese(Accent):
    """The sounds of Cantonese, in which each character is one syllable."""

    def units(
        self, words: Sequence[str], is_transcript: bool, start: int, stop: int
    ) -> Iterator[SoundUnit]:
        """Yield the syllable of each character. Any other word sounds only like itself."""
        first = max(start - _CONTEXT_CHARACTERS, 0)
        # A longer word becomes a space, so that each word takes exactly one character.
        context = words[first : stop + _CONTEXT_CHARACTERS]
        syllables = get_jyutping_list("".join(word if len(word) == 1 else " " for word in context))
        for index in range(start, stop):
            _, syllable = syllables[index - first]
            sound = syllable or f"[{words[index]!r}]"
            yield SoundUnit(index, index + 1, (f"{sound} ",))
