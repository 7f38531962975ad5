"""The text recipes of the published protocols, and ZeroBench-TTS's fixed table of readings.

`data/zerobench_readings.json` is part of that benchmark's definition, by ZeroWeight AI. Its scorer
normalises after replacing, so a reading can fuse with whatever touches it.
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
_MAX_FUSED = 500  # different words that spans with no space between them may fuse into


def _zerobench(text: str, lang: str) -> list[str]:
    return re.sub(r"[^\w\s]", "", unicodedata.normalize("NFC", text.lower())).split()


def _cml_tts(text: str, lang: str) -> list[str]:
    # A hyphen parts words ("peut-être", "disse-lhe"), and a quotation mark is no apostrophe.
    text = unicodedata.normalize("NFC", text.lower()).translate(LOOK_ALIKES)
    return list(_CML_WORD.findall(INVISIBLE.sub("", text)))


def _seed_tts(text: str, lang: str) -> list[str]:
    text = text.translate(_SEED_PUNCTUATION)
    return list("".join(text.split())) if lang == "zh" else text.lower().split()


def _as_jiwer_splits(text: str) -> list[str]:
    """A lone no-break space or tab parts no words."""
    return [word for word in re.split(r"\s{2,}| ", text.strip()) if word]


def _f5_tts(text: str, lang: str) -> list[str]:
    return _cv3(text.replace("'", ""), lang)


def _k2_fsa(text: str, lang: str) -> list[str]:
    return re.findall("[a-z0-9']+", re.sub("[‘’]", "'", text).lower())


def _cv3(text: str, lang: str) -> list[str]:
    """CV3-Eval has no Cantonese or Thai, which are all that MiniMax's recipe adds."""
    text = text.translate(_SEED_PUNCTUATION)
    if lang in ("zh", "yue", "ja", "ko", "th"):
        return list("".join(text.split()))
    return _as_jiwer_splits(text.lower())


PUBLISHED = {
    "zerobench": _zerobench,
    "cml-tts": _cml_tts,
    "seed-tts": _seed_tts,
    "f5-tts": _f5_tts,
    "k2-fsa": _k2_fsa,
    "cv3": _cv3,
    "leaderboard": leaderboard.words,
}


def as_heard(recipe: str, transcript: str, lang: str) -> str:
    """The one step that a recipe applies to the transcript alone."""
    simplifies = lang == "zh" and recipe in ("seed-tts", "f5-tts", "cv3")
    return simplified(transcript) if simplifies else transcript


def reconciled(
    recipe: str, expected: list[str], said: list[str], lang: str
) -> tuple[list[str], list[str]]:
    """The one step that a recipe applies to the text's words and the transcript's together."""
    if recipe == "leaderboard":
        return leaderboard.reconciled(expected, said, lang)
    return expected, said


def check_packages(recipe: str) -> None:
    if recipe == "leaderboard":
        leaderboard.check_packages()


@cache
def _table() -> tuple[dict[str, list[str]], re.Pattern[str]]:
    table = json.loads((files("voxgauge.text") / "data/zerobench_readings.json").read_bytes())
    return table, re.compile("|".join(map(re.escape, sorted(table, key=len, reverse=True))))


class TableReadings:
    """Every way to replace each of a text's spans by one of its readings in the table."""

    def __init__(self, text: str, split: Callable[[str], list[str]]) -> None:
        table, spans = _table()
        self._split = split
        self._pieces: list[list[str]] = []  # the choices for each, the text's own first
        at = 0
        for span in spans.finditer(text):
            self._add_plain(text[at : span.start()])
            self._pieces.append(list(dict.fromkeys([span[0], *table[span[0]]])))
            at = span.end()
        self._add_plain(text[at:] + " ")  # the space completes the last word
        self.lattice = self._build()

    def _add_plain(self, text: str) -> None:
        self._pieces += [[piece] for piece in re.findall(r"\S+\s*|\s+", text)]

    def _step(self, pending: str, choice: str) -> tuple[list[str], str]:
        """The words that `choice` completes, and the unfinished word after them."""
        *complete, rest = re.split(r"\s+", pending + choice)
        return self._split(" ".join(complete)), rest

    def _build(self) -> Lattice:
        lattice = Lattice()
        frontier = {"": [0]}
        position = 0  # words of the plain text so far
        literal_pending = ""
        for choices in self._pieces:
            skips: dict[str, list[int]] = defaultdict(list)
            last_arcs: dict[str, list[Arc]] = defaultdict(list)
            literal, literal_pending = self._step(literal_pending, choices[0])
            for pending, origins in frontier.items():
                prefixes: dict[tuple[str, ...], list[int]] = {(): origins}
                for choice in choices:
                    words, rest = self._step(pending, choice)
                    if not words:
                        skips[rest] += origins
                    for index, word in enumerate(words):
                        at = position + min(index, max(len(literal) - 1, 0))
                        arcs = [(n, word, SPELLED, at) for n in prefixes[tuple(words[:index])]]
                        if index == len(words) - 1:
                            last_arcs[rest] += arcs
                        elif tuple(words[: index + 1]) not in prefixes:
                            prefixes[tuple(words[: index + 1])] = [lattice.add_node(arcs)]
            for rest, arcs in last_arcs.items():
                skips[rest].append(lattice.add_node(arcs))
            frontier = {rest: list(dict.fromkeys(nodes)) for rest, nodes in skips.items()}
            if len(frontier) > _MAX_FUSED:
                raise InputError("the text has too many of ZeroBench's spans with no space between")
            position += len(literal)
        lattice.finals = frontier[""]
        return lattice

    def written(self, words: list[str]) -> str:
        """The reference, before normalisation, that gives these words."""
        references = {(0, ""): ""}
        for choices in self._pieces:
            following: dict[tuple[int, str], str] = {}
            for (done, pending), reference in references.items():
                for choice in choices:
                    completed, rest = self._step(pending, choice)
                    if completed == words[done : done + len(completed)]:
                        following.setdefault((done + len(completed), rest), reference + choice)
            references = following
        return references[len(words), ""][:-1]
