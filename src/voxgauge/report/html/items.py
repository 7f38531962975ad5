"""The items of a page, as data for its script.

Only the index, which the menus count, is parsed when the page opens. An item has two more lines,
parsed when they are needed: what the search and the orders read, and what its card shows.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, zip_longest
from operator import sub
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pydantic import TypeAdapter

from voxgauge.alignment import Step
from voxgauge.records.results import dumped
from voxgauge.records.scores import NOT_THE_SYSTEMS, ItemInfo, ItemScore, Measurement, Time
from voxgauge.records.setup import Column
from voxgauge.report.html.sources import Sources
from voxgauge.report.ranking import Row
from voxgauge.text.normalise import join_words

_DECIMALS = 5
_SHORTEST_PAUSE = 0.3  # seconds; less is the ordinary rhythm of speech
_SPEAKER = "ref_audio_"  # starts the column of each speaker's prompt in a dialogue
_NO_STEPS = ((),) * len(Step._fields)
_NOT_HEARD = Measurement()
_JSON: TypeAdapter[Any] = TypeAdapter(Any)

_Key = TypeVar("_Key", bound=Hashable)


class _Numbers(dict[_Key, int]):
    """Numbers each key as it is first looked up, so that what repeats is written once."""

    def __missing__(self, key: _Key) -> int:
        return self.setdefault(key, len(self))


class Listing(NamedTuple):
    lines: list[str]  # the index, then two for each item; safe in an HTML comment
    phrases: list[str]  # which they give by number


def listing(
    rows: Sequence[Row],
    metrics: Sequence[Column],
    columns: Sequence[str],
    sources: Sources,
    embed_audio: int,
) -> Listing:
    """`columns` are those of the manifest to show and filter by. The first rows get embedded."""
    index, names, phrases = [], [metric.name for metric in metrics], _Numbers[str]()
    lines: list[str] = []
    for place, row in enumerate(rows):
        item, embed, card = row[0].item, place < embed_audio, _Card(phrases)
        clips = [card.clip(s, sources.number(s.item.file("audio"), embed=embed)) for s in row]
        human = next((score.human for score in row if score.human), _NOT_HEARD)
        values = [[*map(s.values.get, names), s.measurement.duration] for s in row]
        facts = {
            "text": item.text,
            "said": list(card.said),
            "values": np.array(values, float).round(_DECIMALS).tolist(),  # NaN is written as null
            "wrong": [_wrong_words(score) for score in row],
        }
        detail = {
            "clips": clips,
            "alignments": [list(_runs(*alignment)) for alignment in card.alignments],
            "others": list(_others(item, human, sources, embed)),
            "turns": item.turns,
            "human": list(human.transcripts.items()),
        }
        index.append([item.id, [tag(item, column) for column in columns], card.faults])
        lines += _line(facts), _line(detail)
    return Listing([_line(index), *lines], list(phrases))


def _line(content: object) -> str:
    return dumped(_JSON, content).replace("<", "\\u003c").replace(">", "\\u003e")


def tag(item: ItemInfo, column: str) -> str:
    """An item's value in a column. A voice with no id goes by the name of its reference."""
    return item.column(column) or (PurePath(item.ref_audio).name if column == "voice_id" else "")


class _Card:
    """One item's clips. Systems mostly say the same, so they share transcripts and alignments."""

    def __init__(self, phrases: _Numbers[str]) -> None:
        self.phrases = phrases
        self.said: _Numbers[str] = _Numbers()
        self.alignments: _Numbers[Any] = _Numbers()
        self.faults: list[list[str]] = []  # of each clip

    def clip(self, score: ItemScore, source: int | None) -> list[Any]:
        measurement, phrases = score.measurement, self.phrases
        steps = score.alignment or [Step("match", w.text, w.text, -1, *w[1:]) for w in score.words]
        operations, expected, heard, positions, starts, ends = (
            tuple(zip(*steps, strict=True)) or _NO_STEPS
        )
        faults: list[str] = []
        rare: dict[str, Any] = {}
        blame: Any = ()
        if measurement.status != "ok":
            faults.append("failed")
            rare["failure"] = measurement.status
        elif score.word_errors:
            blame = tuple((error.position, error.blame) for error in score.word_errors)
        if score.alignment and operations.count("match") < len(operations):
            faults.append("errors")
        if score.defects:
            faults += score.flags
            rare["defects"] = [
                [phrases[name], phrases[reason], _ticks(span)]
                for name, *span, reason in score.defects
            ]
        if score.remarks:
            rare["remarks"] = [phrases[remark] for remark in score.remarks]
        for start, end in measurement.silences:
            if end - start >= _SHORTEST_PAUSE:
                rare.setdefault("pauses", []).append(_ticks((start, end)))
        for name, stretches in score.stretches.items():
            if stretches:
                strip = [
                    [round(value, 3), label, _ticks(span)] for value, *span, label in stretches
                ]
                rare.setdefault("stretches", []).append([name, strip])
        self.faults.append(faults)
        times = [*starts, *ends]
        times[::2], times[1::2] = starts, ends
        return [
            source,
            measurement.envelope,
            self.alignments[operations, expected, heard, positions, blame],
            _ticks(times) if any(ends) else [],
            [[phrases[name], self.said[text]] for name, text in measurement.transcripts.items()],
            rare,
        ]


def _wrong_words(score: ItemScore) -> list[str]:
    """As the tally of wrong words counts them."""
    if not score.word_errors or score.status != "ok":
        return []
    return [error.word for error in score.word_errors if error.blame not in NOT_THE_SYSTEMS]


def _ticks(times: Iterable[Time]) -> list[int]:
    """Hundredths of a second from each time to the next."""
    ticks = [0, *map(_tick, times)]
    return [*map(sub, ticks[1:], ticks)]


@lru_cache(maxsize=2**16)  # the same times recur, and a look-up needs no call into Python
def _tick(time: Time) -> int:
    return -1 if time is None else max(int(100 * time + 0.5), 0)


def _runs(
    operations: Sequence[str],
    expected: Sequence[str],
    heard: Sequence[str],
    positions: Sequence[int],
    blame: Sequence[tuple[int, str]],
) -> Iterator[list[Any]]:
    """An alignment as runs of like steps: [operation, whose error, expected, heard]."""
    whose = dict(blame)
    kinds = [
        (operation, whose.get(position, "") if operation in ("substitution", "deletion") else "")
        for operation, position in zip(operations, positions, strict=True)
    ]
    for kind, group in groupby(range(len(kinds)), kinds.__getitem__):
        places = list(group)
        run = slice(places[0], places[-1] + 1)
        yield [*kind, _spaced(expected[run]), [] if kind[0] == "match" else _spaced(heard[run])]


def _spaced(words: Sequence[str]) -> list[str]:
    """Each word with the space after it, in scripts that have one."""
    return [
        word + " " * bool(after and " " in join_words([word[-1:], after[0]]))
        for word, after in zip_longest(words, words[1:])
    ]


def _others(
    item: ItemInfo, human: Measurement, sources: Sources, embed: bool
) -> Iterator[list[Any]]:
    """The audio that a clip is judged against: [label, source, envelope]."""
    speakers = sorted(column for column in item.files if column.startswith(_SPEAKER))
    labels = {column: f"Reference {column.removeprefix(_SPEAKER)}" for column in speakers}
    labels = labels or {"ref_audio": "Reference"}
    for column, label in (labels | {"gt_audio": "Human"}).items():
        if (source := sources.number(item.file(column), embed=embed)) is not None:
            yield [label, source, "" if column in labels else human.envelope]
