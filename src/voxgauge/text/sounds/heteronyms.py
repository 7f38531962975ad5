"""Chooses the reading of an English heteronym, such as "lead" or "record", from its sentence.

Each reading is scored by a logistic regression. Its inputs are how well the reading's part of
speech fits the sentence, the words near it, and its capital. scripts/build_english_heteronyms.py
fits it.
"""

import gzip
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from voxgauge.text.lattice import Phonemes, Segment
from voxgauge.text.markup import parse_text
from voxgauge.text.normalise import tidy
from voxgauge.text.sounds.accent import DATA
from voxgauge.text.sounds.english import dictionary_entry

_SURE = 0.9  # the probability from which a reading is required
_CONTEXT_TOKENS = 25  # on each side
_SENTENCE_ENDS = (".", "?", "!")
_MAX_CUES = 2
PARTICIPLE = "Q"  # the tag for a verb in the past after "be", where an adjective fits as well
_FORMS_OF_BE = frozenset(["am", "is", "are", "was", "were", "be", "been", "being", "'re", "'m"])


class HeteronymReading(NamedTuple):
    """One meaning of a heteronym, with the pronunciations that are right for it."""

    name: str  # as in the Wikipedia homograph data: "lead_nou"
    accepted: tuple[Phonemes, ...]  # its own, and any others that speakers use for this meaning


class HeteronymContext(NamedTuple):
    """What the sentence says about a heteronym."""

    tags: dict[str, float]  # the probability of each part of speech
    features: list[str]  # those that have a weight for each reading
    neighbours: set[str]  # the other words; "x_" is directly before it, and "_x" directly after


def is_heteronym(word: str, lang: str) -> bool:
    return lang.partition("-")[0] == "en" and word in _table()["words"]


def heteronym_readings(
    text: str, parts: Sequence[Segment], lang: str
) -> dict[int, HeteronymReading | None]:
    """Return the reading of each heteronym among a text's segments, by the segment's position.

    The reading is None where the context does not decide. A word with given phonemes is left out.
    """
    positions: dict[str, list[int]] = {}
    for position, part in enumerate(parts):
        word = part.written.lower()
        if is_heteronym(word, lang):
            positions.setdefault(word, []).append(position)
    readings: dict[int, HeteronymReading | None] = {}
    for word, own_positions in positions.items():
        tokens, places = _tokens_of(text)
        # The counts differ where the word is also part of something longer, such as an address.
        is_placed = len(places[word]) == len(own_positions)
        for number, position in enumerate(own_positions):
            if not (parts[position].kind or parts[position].sounds):
                readings[position] = (
                    choose_reading(tokens, places[word][number]) if is_placed else None
                )
    return readings


def sounds_like_heteronym(transcribed: str, word: str, reading: HeteronymReading | None) -> bool:
    """Tell whether a transcribed word sounds like this reading of `word`, or like any if None."""
    accepted = reading.accepted if reading else dictionary_entry(word).pronunciations
    return not set(dictionary_entry(transcribed).pronunciations[:1]).isdisjoint(accepted)


def choose_reading(tokens: Sequence[str], place: int) -> HeteronymReading | None:
    """Return the reading of the heteronym at `place` among a text's tokens, or None if unsure."""
    neighbours = (*tokens[:place][-1:], *tokens[place + 1 : place + 2])
    if not any(token[-1].isalnum() for token in neighbours):
        return None  # The word stands alone, as in a list of words.
    context, table = context_of(tokens, place), _table()
    readings = table["words"][tokens[place].lower()]
    odds = []
    for reading in readings:
        shared = zip(table["weights"], shared_inputs(reading, context), strict=True)
        own = table["features"].get(reading["weights"], {})
        score = sum(weight * value for weight, value in shared)
        odds.append(math.exp(score + sum(own.get(name, 0.0) for name in context.features)))
    if max(odds) < _SURE * sum(odds):
        return None
    best = readings[odds.index(max(odds))]
    return HeteronymReading(best["name"], tuple(tuple(one.split()) for one in best["accepted"]))


def context_of(tokens: Sequence[str], place: int) -> HeteronymContext:
    """Return the regression's inputs for the heteronym at `place` among a text's tokens."""
    from voxgauge.text.sounds.tagger import tag_probabilities

    start, stop = _sentence_around(tokens, place)
    sentence, place = list(tokens[start:stop]), place - start
    long_words = [token for token in sentence[1:] if token.isalpha() and len(token) > 3]
    is_heading = len(long_words) > 1 and not any(token.islower() for token in long_words)
    capitals_mean_nothing = is_heading or sentence[place].isupper()
    if capitals_mean_nothing:
        sentence = [sentence[0].title(), *(token.lower() for token in sentence[1:])]
    words = [token.lower() for token in sentence]
    before = words[place - 1] if place else ""
    after = words[place + 1] if place + 1 < len(words) else ""
    features = ["bias", f"{before}_", f"_{after}"]
    if not capitals_mean_nothing:
        has_capital = sentence[place][0].isupper()
        if before not in ("", '"', ":"):
            features.append("capital" if has_capital else "no capital")
        elif has_capital:
            features.append("first")
    neighbours = {*words[:place], *words[place + 1 :], f"{before}_", f"_{after}"}
    neighbours.add("_".join([*words[:place][-2:], ""]))
    neighbours |= {word.removesuffix(ending) for word in neighbours for ending in ("s", "es")}
    tags = tag_probabilities(sentence, place) | {PARTICIPLE: 0.0}
    if _FORMS_OF_BE.intersection(words[:place][-2:]):
        tags |= {PARTICIPLE: tags["P"], "P": 0.0}
    return HeteronymContext(tags, features, neighbours)


def shared_inputs(reading: dict[str, Any], context: HeteronymContext) -> tuple[float, float]:
    """Return the inputs whose weights are the same for all readings: grammar and cues."""
    fit = sum(context.tags[tag] for tag in reading["tags"])
    n_cues = len(context.neighbours.intersection(reading["cues"]))
    return math.log(fit + 1e-4), min(n_cues, _MAX_CUES)


def tokenised(text: str) -> Iterator[str]:
    """Yield the words, numbers and signs of a text, as the part-of-speech tagger takes them."""
    from voxgauge.text.sounds.tagger import TOKEN

    return (token[0] for token in TOKEN.finditer(tidy(text)))


def _sentence_around(tokens: Sequence[str], place: int) -> tuple[int, int]:
    """Return the start and stop of the sentence that has this token, cut short if it is long."""
    earliest, latest = max(place - _CONTEXT_TOKENS, 0), min(place + _CONTEXT_TOKENS, len(tokens))
    start, stop = place, place + 1
    while start > earliest and not _ends_a_sentence(tokens, start - 1):
        start -= 1
    while stop < latest and not _ends_a_sentence(tokens, stop - 1):
        stop += 1
    return start, stop


def _ends_a_sentence(tokens: Sequence[str], place: int) -> bool:
    """Tell whether a token ends a sentence. The full stop of "Mr." or of "1.5" does not."""
    is_title = place > 0 and tokens[place - 1].istitle() and len(tokens[place - 1]) <= 3
    is_inside = place + 1 < len(tokens) and tokens[place + 1][0].isdigit()
    return tokens[place] in _SENTENCE_ENDS and not is_title and not is_inside


@lru_cache(maxsize=16)
def _tokens_of(text: str) -> tuple[list[str], dict[str, list[int]]]:
    """Return the tokens that are left of a text without its markup, and the places of each."""
    pieces = parse_text(text, "en").pieces()
    spoken = "".join(piece if isinstance(piece, str) else piece.spoken for piece in pieces)
    tokens = list(tokenised(spoken))
    places = defaultdict(list)
    for place, token in enumerate(tokens):
        places[token.lower()].append(place)
    return tokens, places


@cache
def _table() -> dict[str, Any]:
    """Return the fitted model: each heteronym's readings, and the regression's weights."""
    table: dict[str, Any] = json.loads(
        gzip.decompress((DATA / "en_heteronyms.json.gz").read_bytes())
    )
    return table
