"""Gives the sounds of Japanese, from the reading that Sudachi gives each word in its sentence.

The aligner treats each character as a word, so a morpheme usually covers several of its words.
"""

import threading
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, count

import regex
from rapidfuzz.distance import Levenshtein
from sudachipy import Dictionary, Morpheme, SplitMode

from voxgauge.text.sounds.accent import (
    LONGEST_WORD,
    Accent,
    SequenceSounds,
    SoundUnit,
    WordSequence,
)
from voxgauge.text.sounds.dictionary import look_up

_WORDS_AT_ONCE = 300  # Sudachi refuses more than 48 kB
_CONTEXT = 7  # characters on each side of an error
_FIELDS = {"pos", "reading_form", "normalized_form", "split_a"}  # the rest takes time to load
_KANJI = regex.compile(r"\p{Han}")
_FOUR_OR_NINE = regex.compile("(?:ヨン|シ|キュウ)$")
_NUMBER = regex.compile("[一二三四五六七八九十百千万億]+$")
_HIRAGANA = regex.compile("[ぁ-ゖ]")
_GLIDE = regex.compile("(?<=イ)ヤ")  # ダイヤ and ダイア
_LOANWORD = regex.compile(r"[ァ-ヺー]{4,}")
_TO_KATAKANA = {code: code + ord("ア") - ord("あ") for code in range(ord("ぁ"), ord("ゖ") + 1)}

# This maps the index where a morpheme starts to the index where it stops, and the morpheme.
_Morphemes = dict[int, tuple[int, Morpheme]]


class Japanese(Accent):
    """The sounds of Japanese, in katakana."""

    def __init__(self, code: str, region: str) -> None:
        super().__init__(code, region)
        self._dictionary = Dictionary(dict="small")
        self._tokenizer = self._dictionary.tokenizer(SplitMode.A, _FIELDS)
        self._lock = threading.Lock()  # a tokenizer refuses a second thread
        # The counter after 四 or 九 decides how it is read.
        self._before_counters = {
            reading: regex.compile(pattern) for reading, pattern in self.data["counted"].items()
        }
        self._listed_readings = lru_cache(maxsize=2**14)(self._find_listed_readings)

    def sounds_of(self, sequence: WordSequence) -> SequenceSounds:
        """Find the morphemes near the errors, and prepare to give their sounds."""
        morphemes: _Morphemes = {}
        inner_places: set[int] = set()
        for first, last in _stretches_around(sequence.words, sequence.error_places):
            words = [word[:LONGEST_WORD] for word in sequence.words[first:last]]
            index_at_offset = dict(zip(accumulate(map(len, words), initial=0), count(first)))
            with self._lock:
                tokenised = self._tokenizer.tokenize("".join(words))
            stop: int | None = first
            for morpheme in tokenised:
                # A morpheme is skipped if it starts or stops inside one of our words.
                start, stop = stop, index_at_offset.get(morpheme.end())
                if start is not None and stop is not None and start < stop:
                    morphemes[start] = stop, morpheme
                    inner_places.update(range(start + 1, stop))
        return SequenceSounds(partial(self._morpheme_units, sequence, morphemes), inner_places)

    def _morpheme_units(
        self, sequence: WordSequence, morphemes: _Morphemes, start: int, stop: int
    ) -> Iterator[SoundUnit]:
        """Yield the sounds of each morpheme from `start` to `stop`, and of single characters."""
        words = sequence.words
        for index in range(start, stop):
            word = words[index]
            end, morpheme = morphemes.get(index, (stop + 1, None))
            if morpheme and end <= stop:
                readings = self._readings_in_context(sequence, index, end, morpheme)
                yield SoundUnit(index, end, self._sounds(readings))
            # A kana has its own sound, however Sudachi cut the words.
            if end != index + 1 and not _KANJI.match(word):
                yield SoundUnit(index, index + 1, (word.translate(_TO_KATAKANA),))
            if index + 1 < stop and word == words[index + 1]:  # The dictionary has 人々, not 人人.
                readings = self._listed_readings(f"{word}々", False)
                yield SoundUnit(index, index + 2, self._sounds(readings))
            if sequence.is_transcript and _is_in_invented_compound(sequence, index, morphemes):
                yield SoundUnit(index, index + 1, self._sounds(look_up("ja", word).split()))

    def _readings_in_context(
        self, sequence: WordSequence, start: int, stop: int, morpheme: Morpheme
    ) -> list[str]:
        """Return the readings, in kana, of the morpheme that covers these words."""
        words = sequence.words
        readings = self._readings(morpheme)
        if words[stop - 1] in "四九":
            for required, pattern in self._before_counters.items():
                if pattern.match("".join(words[stop - 1 : stop + 2])):
                    readings = [_FOUR_OR_NINE.sub(required, reading) for reading in readings]
        if sequence.is_transcript:
            # A recogniser picks kanji for their sound, so any of their readings may be meant.
            in_compound = (
                start > 0
                and sequence.touches_previous(start)
                and not _HIRAGANA.match(words[start - 1])
            )
            readings += self._listed_readings(morpheme.surface(), in_compound)
        return readings

    def _readings(self, morpheme: Morpheme) -> list[str]:
        """Return Sudachi's reading of a morpheme in kana, and any accepted variants of it."""
        written = morpheme.surface()
        if _KANJI.search(written):
            reading = morpheme.reading_form()
            if _NUMBER.match(written):
                for plain, changed in self.data["in_numbers"].items():
                    reading = reading.replace(plain, changed)
            return [reading, *self.data["also"].get(written, "").split()]
        if written in self.data["particles"] and morpheme.part_of_speech()[0] == "助詞":  # particle
            return [self.data["particles"][written]]
        # Loanwords have accepted variants of one letter: コンピュータ(ー), ギリシア and ギリシャ.
        usual = morpheme.normalized_form()
        is_variant = _LOANWORD.fullmatch(usual) and Levenshtein.distance(written, usual) == 1
        glided = _GLIDE.sub("ア", written)
        return [written, glided, usual] if is_variant else [written, glided]

    def _sounds(self, readings: list[str]) -> tuple[str, ...]:
        """Return each reading in katakana, and also as the sound rules rewrite it."""
        spelled = [kana.translate(_TO_KATAKANA) for kana in readings]
        said = (sound for kana in spelled for sound in self.rules.results(kana))
        return tuple(dict.fromkeys((*spelled, *said)))

    def _find_listed_readings(self, written: str, in_compound: bool) -> list[str]:
        """Return every reading that Sudachi lists for a word with kanji, except as a name."""
        entries = self._dictionary.lookup(written) if _KANJI.search(written) else ()
        not_names = (entry for entry in entries if entry.part_of_speech()[1] != "固有名詞")
        readings = list(dict.fromkeys(entry.reading_form() for entry in not_names))
        if in_compound:
            return readings
        # The first sound of a word becomes voiced only in a compound.
        return [one for one in readings if _unvoiced(one) not in set(readings) - {one}]


def _unvoiced(kana: str) -> str:
    """Return a reading without the voicing mark on its first kana."""
    return unicodedata.normalize("NFD", kana[:1])[:1] + kana[1:]


def _is_in_invented_compound(sequence: WordSequence, index: int, morphemes: _Morphemes) -> bool:
    """Tell whether a kanji stands beside another, and no word of the dictionary has them both."""
    words = sequence.words

    def is_kanji_pair(second: int) -> bool:
        return (
            0 < second < len(words)
            and all(map(_KANJI.match, words[second - 1 : second + 1]))
            and sequence.touches_previous(second)
        )

    if not (is_kanji_pair(index) or is_kanji_pair(index + 1)):
        return False
    for start in range(index, index - _CONTEXT, -1):
        if start in morphemes:
            _, morpheme = morphemes[start]
            return morpheme.is_oov() or len(_KANJI.findall(morpheme.surface())) < 2
    return False


def _stretches_around(words: Sequence[str], places: Sequence[int]) -> list[tuple[int, int]]:
    """Return the ranges of words around these places. Only those are read, to save time."""
    stretches: list[tuple[int, int]] = []
    for place in places:
        first, last = max(place - _CONTEXT, 0), place + 1 + _CONTEXT
        # A loanword is read rightly only if it is whole, and not at an end.
        while first > max(place - LONGEST_WORD, 0) and "ァ" <= words[first] <= "ー":
            first -= 1
        while last < min(place + LONGEST_WORD, len(words)) and "ァ" <= words[last - 2] <= "ー":
            last += 1
        if stretches and first <= stretches[-1][1]:
            if last - stretches[-1][0] > _WORDS_AT_ONCE:
                first = stretches[-1][1]  # The previous stretch is full, so a new one starts.
            else:
                first, _ = stretches.pop()  # The two stretches are merged.
        stretches.append((first, last))
    return stretches
