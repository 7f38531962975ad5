"""Turning the items of a page into lines of JSON, which the page's `items.js` reads.

The first line is the index, which has what the menus count. Only it is parsed when the page opens.
Each item then has two lines, which are parsed when they are needed: its "facts", for searching and
sorting, and its "detail", for drawing its card. Lists stand in for objects to keep the page small.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise, zip_longest
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pydantic import TypeAdapter

from voxgauge.records.results import dumped
from voxgauge.records.scores import ItemInfo, ItemScore, Measurement, Time
from voxgauge.records.setup import WER, Column
from voxgauge.records.words import system_errors
from voxgauge.report.html.sources import AudioSources
from voxgauge.report.ranking import ItemClips
from voxgauge.stats.takes import WRONG_WORDS, causes_of
from voxgauge.text.normalise import join_words

_DECIMALS = 5
_SHORTEST_PAUSE_SECONDS = 0.3  # A shorter pause is part of the ordinary rhythm of speech.
_SPEAKER_PROMPT = "ref_audio_"  # This starts the column of each speaker's prompt in a dialogue.
_JSON: TypeAdapter[Any] = TypeAdapter(Any)

_Key = TypeVar("_Key", bound=Hashable)
# The steps of an alignment without their times: the operation, the word of the text, the word of
# the transcript, and the blame tag of a wrong word.
_Alignment = tuple[tuple[str, str, str, str], ...]


class _Numbering(dict[_Key, int]):
    """Gives each key the next number when it is first looked up, so that it is written once."""

    def __missing__(self, key: _Key) -> int:
        self[key] = len(self)
        return self[key]


class ItemLines(NamedTuple):
    """The items of a page, as its script reads them."""

    lines: list[str]  # They have no "<" or ">", so they are safe in an HTML comment.
    phrases: list[str]  # texts that the lines give by number, such as the names of defects


def item_lines(
    rows: Sequence[ItemClips],
    metrics: Sequence[Column],
    columns: Sequence[str],
    sources: AudioSources,
    embed_audio: int,
) -> ItemLines:
    """Return the lines for these items, and add their audio files to `sources`.

    `metrics` are shown beside each clip. `columns` are the manifest's columns to show and to filter
    by. The audio of the first `embed_audio` items is put inside the page.
    """
    index = []
    lines = []
    phrases = _Numbering[str]()
    for place, scores in enumerate(rows):
        item, embed = scores[0].item, place < embed_audio
        # The systems mostly say the same words, so an item's clips share these.
        transcripts, alignments = _Numbering[str](), _Numbering[_Alignment]()
        source_numbers = [sources.number(s.item.file("audio"), embed=embed) for s in scores]
        clips = [
            _clip(score, source, phrases, transcripts, alignments)
            for score, source in zip(scores, source_numbers, strict=True)
        ]
        human = next((score.human for score in scores if score.human), Measurement())
        facts = {
            "text": item.text,
            "transcripts": list(transcripts),
            "values": _values(scores, metrics),
            "wrongWords": [[word for word, _ in system_errors(score)] for score in scores],
        }
        detail = {
            "clips": clips,
            "alignments": [list(_runs_of_like_steps(alignment)) for alignment in alignments],
            "otherAudio": list(_other_audio(item, human, sources, embed)),
            "turns": item.turns,
            "humanTranscripts": list(human.transcripts.items()),
        }
        tags = [tag(item, column) for column in columns]
        is_embedded = embed and any(map(sources.is_embedded, source_numbers))
        index.append([item.id, tags, [_faults(score) for score in scores], int(is_embedded)])
        lines += [_line(facts), _line(detail)]
    return ItemLines([_line(index), *lines], list(phrases))


def tag(item: ItemInfo, column: str) -> str:
    """Return an item's value in a column. A voice without an id has its prompt's file name."""
    value = item.column(column)
    if not value and column == "voice_id":
        return PurePath(item.ref_audio).name
    return value


def _line(content: object) -> str:
    return dumped(_JSON, content).replace("<", "\\u003c").replace(">", "\\u003e")


def _values(scores: ItemClips, metrics: Sequence[Column]) -> Any:
    """Return a list for each clip: its value of each metric, and then its duration."""
    rows = [
        [*(score.values.get(metric.name) for metric in metrics), score.measurement.duration]
        for score in scores
    ]
    return np.array(rows, float).round(_DECIMALS).tolist()  # NaN is written as null.


def _faults(score: ItemScore) -> list[str]:
    """Return the faults that the verdict counts for a clip: "failed", "errors" or its defects."""
    if score.status != "ok":
        return ["failed"]
    return ["errors" if cause == WRONG_WORDS else cause for cause in causes_of(score)]


def _clip(
    score: ItemScore,
    source: int | None,
    phrases: _Numbering[str],
    transcripts: _Numbering[str],
    alignments: _Numbering[_Alignment],
) -> list[Any]:
    """Return one clip as [source, envelope, alignment, word times, transcripts, extras]."""
    # A run that was opened for a comparison has plain tuples in place of `Step`s.
    steps: Sequence[tuple[str, str, str, int, Time, Time]] = score.alignment
    if not steps:  # The item has no text, so the transcript's words are shown as they are.
        steps = [("match", word.text, word.text, -1, word.start, word.end) for word in score.words]
    blames = {e.position: e.blame for e in score.word_errors} if score.status == "ok" else {}
    alignment = tuple(
        (operation, expected, heard, "" if operation == "match" else blames.get(position, ""))
        for operation, expected, heard, position, _, _ in steps
    )
    times = [time for *_, start, end in steps for time in (start, end)]
    by_recogniser = score.measurement.transcripts
    return [
        source,
        score.measurement.envelope,
        alignments[alignment],
        _ticks(times) if any(times) else [],
        [[phrases[label], transcripts[text]] for label, text in by_recogniser.items()],
        _extras(score, phrases),
    ]


def _extras(score: ItemScore, phrases: _Numbering[str]) -> dict[str, Any]:
    """Return what only some clips have. A key that would be empty is left out."""
    measurement = score.measurement
    extras: dict[str, Any] = {
        "defects": [
            [phrases[defect.name], phrases[defect.reason], _ticks((defect.start, defect.end))]
            for defect in score.defects
        ],
        "remarks": [phrases[remark] for remark in score.remarks],
        "pauses": [
            _ticks((start, end))
            for start, end in measurement.silences
            if end - start >= _SHORTEST_PAUSE_SECONDS
        ],
        "stretches": [
            [name, [[round(s.value, 3), s.label, _ticks((s.start, s.end))] for s in stretches]]
            for name, stretches in score.stretches.items()
            if stretches
        ],
    }
    if score.status != "ok":
        extras["failure"] = score.status
    elif len(measurement.transcripts) > 1:
        extras["rates"] = [score.values.get(f"{WER}_{label}") for label in measurement.transcripts]
    return {key: value for key, value in extras.items() if value}


def _ticks(times: Iterable[Time]) -> list[int]:
    """Return the hundredths of a second from each time to the next, starting from 0.

    An unknown time counts as -1. These small whole numbers take less room than the times.
    """
    ticks = [-1 if time is None else max(int(100 * time + 0.5), 0) for time in times]
    return [later - earlier for earlier, later in pairwise([0, *ticks])]


def _runs_of_like_steps(alignment: _Alignment) -> Iterator[list[Any]]:
    """Yield [operation, blame tag, words of the text, words of the transcript] for each run.

    A match between different words, such as homophones, has the operation "accepted". An exact
    match has no words of the transcript, because they are the same as those of the text.
    """

    def kind_of(step: tuple[str, str, str, str]) -> tuple[str, str]:
        operation, expected, heard, blame = step
        if operation == "match" and heard and heard != expected:
            return "accepted", ""
        return operation, blame

    for (operation, blame), group in groupby(alignment, kind_of):
        _, expected, heard, _ = zip(*group, strict=True)
        written = [] if operation == "match" else _with_spaces(heard)
        yield [operation, blame, _with_spaces(expected), written]


def _with_spaces(words: Sequence[str]) -> list[str]:
    """Return the words, each with a space after it if its script has one before the next word."""
    spaced = []
    for word, next_word in zip_longest(words, words[1:]):
        has_space = next_word and " " in join_words([word[-1:], next_word[0]])
        spaced.append(f"{word} " if has_space else word)
    return spaced


def _other_audio(
    item: ItemInfo, human: Measurement, sources: AudioSources, embed: bool
) -> Iterator[list[Any]]:
    """Yield [label, source, envelope] for each voice prompt, and for the human recording."""
    speakers = sorted(column for column in item.files if column.startswith(_SPEAKER_PROMPT))
    labels = {name: f"Voice prompt {name.removeprefix(_SPEAKER_PROMPT)}" for name in speakers}
    if not labels:
        labels["ref_audio"] = "Voice prompt"
    labels["gt_audio"] = "Human recording"
    for column, label in labels.items():
        source = sources.number(item.file(column), embed=embed)
        if source is not None:
            yield [label, source, human.envelope if column == "gt_audio" else ""]
