"""The text recipes of the published protocols, and ZeroBench-TTS's fixed table of readings.

`data/zerobench_readings.json` is part of that benchmark's definition, by ZeroWeight AI. Its scorer
first replaces a span and then normalises the text. A reading therefore joins into one word with any
letters that touch the span.
"""

import json
import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from importlib.resources import files

import regex

from voxgauge.errors import InputError
from voxgauge.text import leaderboard
from voxgauge.text.lattice import SPELLED, Arc, Lattice
from voxgauge.text.normalise import INVISIBLE, LOOK_ALIKES, simplified

_CML_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+(?:'[\p{L}\p{M}\p{N}]+)*")
_CJK_PUNCTUATION = (
    "＂＃＄％＆＇（）＊＋，－／：；＜＝＞＠［＼］＾＿｀｛｜｝～｟｠｢｣､\u3000、〃〈〉《》「」『』【】"
    "〔〕〖〗〘〙〚〛〜〝〞〟〰〾〿–—‘’‛“”„‟…‧﹏﹑﹔·．！？｡。"
)
_SEED_PUNCTUATION = dict.fromkeys(map(ord, _CJK_PUNCTUATION + string.punctuation.replace("'", "")))
_MAX_FUSED = 500  # Spans with no space between them may join into this many different words.


def _zerobench(text: str, lang: str) -> list[str]:
    return re.sub(r"[^\w\s]", "", unicodedata.normalize("NFC", text.lower())).split()


def _cml_tts(text: str, lang: str) -> list[str]:
    # A hyphen separates words ("peut-être"), and a quotation mark is not an apostrophe.
    text = unicodedata.normalize("NFC", text.lower()).translate(LOOK_ALIKES)
    return list(_CML_WORD.findall(INVISIBLE.sub("", text)))


def _seed_tts(text: str, lang: str) -> list[str]:
    text = text.translate(_SEED_PUNCTUATION)
    return list("".join(text.split())) if lang == "zh" else text.lower().split()


def _as_jiwer_splits(text: str) -> list[str]:
    """Split a text as jiwer does. A single no-break space or tab does not separate two words."""
    return [word for word in re.split(r"\s{2,}| ", text.strip()) if word]


def _f5_tts(text: str, lang: str) -> list[str]:
    return _cv3(text.replace("'", ""), lang)


def _k2_fsa(text: str, lang: str) -> list[str]:
    return re.findall("[a-z0-9']+", re.sub("[‘’]", "'", text).lower())


def _cv3(text: str, lang: str) -> list[str]:
    """Return the tokens of CV3-Eval's recipe.

    This is also MiniMax's recipe, which adds only Cantonese and Thai. CV3-Eval has neither.
    """
    text = text.translate(_SEED_PUNCTUATION)
    if lang in ("zh", "yue", "ja", "ko", "th"):
        return list("".join(text.split()))
    return _as_jiwer_splits(text.lower())


# A recipe is a function that normalises a text and cuts it into the tokens that are counted.
PUBLISHED = {
    "zerobench": _zerobench,
    "cml-tts": _cml_tts,
    "seed-tts": _seed_tts,
    "f5-tts": _f5_tts,
    "k2-fsa": _k2_fsa,
    "cv3": _cv3,
    "leaderboard": leaderboard.words,
}


def prepare_transcript(recipe: str, transcript: str, lang: str) -> str:
    """Apply the step that a recipe has for the transcript alone: simplifying Chinese characters."""
    simplifies = lang == "zh" and recipe in ("seed-tts", "f5-tts", "cv3")
    return simplified(transcript) if simplifies else transcript


def reconcile(
    recipe: str, expected: list[str], transcribed: list[str], lang: str
) -> tuple[list[str], list[str]]:
    """Apply any step that a recipe has for the text's words and the transcript's words together."""
    if recipe == "leaderboard":
        return leaderboard.reconcile(expected, transcribed, lang)
    return expected, transcribed


def check_packages(recipe: str) -> None:
    """Raise an `InputError` if the recipe needs optional packages that are not installed."""
    if recipe == "leaderboard":
        leaderboard.check_packages()


@cache
def _table() -> tuple[dict[str, list[str]], re.Pattern[str]]:
    """Return ZeroBench-TTS's readings by span, and a pattern that finds the longest span."""
    table = json.loads((files("voxgauge.text") / "data/zerobench_readings.json").read_bytes())
    return table, re.compile("|".join(map(re.escape, sorted(table, key=len, reverse=True))))


class TableReadings:
    """All the references that result from replacing a text's spans by readings from the table.

    `split` is the recipe that cuts a text into words. `lattice` has a path for each reference.
    """

    def __init__(self, text: str, split: Callable[[str], list[str]]) -> None:
        table, spans = _table()
        self._split = split
        # A piece is a plain word or a span. Each lists its choices, with the text's own form first.
        self._pieces: list[list[str]] = []
        copied_up_to = 0
        for span in spans.finditer(text):
            self._add_plain(text[copied_up_to : span.start()])
            self._pieces.append(list(dict.fromkeys([span[0], *table[span[0]]])))
            copied_up_to = span.end()
        self._add_plain(text[copied_up_to:] + " ")  # The space completes the last word.
        self.lattice = self._build()

    def _add_plain(self, text: str) -> None:
        """Add a piece with a single choice for each word of a text that has no span."""
        self._pieces += [[piece] for piece in re.findall(r"\S+\s*|\s+", text)]

    def _append(self, pending: str, choice: str) -> tuple[list[str], str]:
        """Append `choice` to an unfinished word. Return the complete words and the new rest."""
        *complete, rest = re.split(r"\s+", pending + choice)
        return self._split(" ".join(complete)), rest

    def _build(self) -> Lattice:
        """Build the lattice piece by piece. A word gets its arc once a space has completed it."""
        lattice = Lattice()
        frontier = {"": [0]}  # for each unfinished word, the nodes that come before it
        position = 0  # the number of complete words so far in the text as written
        literal_pending = ""  # the unfinished word of the text as written
        for choices in self._pieces:
            next_nodes: dict[str, list[int]] = defaultdict(list)
            last_arcs: dict[str, list[Arc]] = defaultdict(list)
            literal, literal_pending = self._append(literal_pending, choices[0])
            for pending, origins in frontier.items():
                # Choices that begin with the same words share the nodes for those words.
                prefixes: dict[tuple[str, ...], list[int]] = {(): origins}
                for choice in choices:
                    words, rest = self._append(pending, choice)
                    if not words:
                        next_nodes[rest] += origins
                    for index, word in enumerate(words):
                        word_position = position + min(index, max(len(literal) - 1, 0))
                        sources = prefixes[tuple(words[:index])]
                        arcs = [(source, word, SPELLED, word_position) for source in sources]
                        if index == len(words) - 1:
                            last_arcs[rest] += arcs
                        elif tuple(words[: index + 1]) not in prefixes:
                            prefixes[tuple(words[: index + 1])] = [lattice.add_node(arcs)]
            for rest, arcs in last_arcs.items():
                next_nodes[rest].append(lattice.add_node(arcs))
            frontier = {rest: list(dict.fromkeys(nodes)) for rest, nodes in next_nodes.items()}
            if len(frontier) > _MAX_FUSED:
                raise InputError(
                    "the text has too many spans of ZeroBench-TTS's table with no space between "
                    "them; put spaces between its numbers and abbreviations"
                )
            position += len(literal)
        lattice.finals = frontier[""]
        return lattice

    def written_reference(self, words: list[str]) -> str:
        """Return the reference, as it is before normalisation, that gives these words."""
        # The key is the number of words that are matched so far, with the unfinished word.
        references = {(0, ""): ""}
        for choices in self._pieces:
            following: dict[tuple[int, str], str] = {}
            for (done, pending), reference in references.items():
                for choice in choices:
                    completed, rest = self._append(pending, choice)
                    if completed == words[done : done + len(completed)]:
                        following.setdefault((done + len(completed), rest), reference + choice)
            references = following
        return references[len(words), ""][:-1]
