"""Reads a run without the parts that a comparison never shows.

Such a run needs about a third of the memory. It lacks the evidence, so it cannot be rescored.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasPath, Field, TypeAdapter

from voxgauge.records.files import follow_move
from voxgauge.records.results import (
    FORMAT_VERSION,
    RESULTS,
    Record,
    RunHeader,
    read_record,
    stored_header,
)
from voxgauge.records.scores import ItemScore, Measurement, Time

# Pydantic looks for a field of this type under a key that no line has, so the default stays.
_Unread = Annotated[Any, Field(validation_alias="no such key")]
_Transcripts = Annotated[
    dict[str, str], Field(validation_alias=AliasPath("evidence", "wer", "transcripts"))
]


@dataclass(frozen=True, slots=True)
class _BriefMeasurement(Measurement):
    """A measurement that keeps only the transcripts of its evidence."""

    evidence: _Unread = None
    transcripts: _Transcripts = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class _BriefScore(ItemScore):
    """An item's scores without its words, spans and details."""

    measurement: _BriefMeasurement
    human: _BriefMeasurement | None = None
    # These are plain tuples, because pydantic reads those much faster than named tuples.
    counts: dict[str, tuple[int, int, int, int]] = field(default_factory=dict)  # type: ignore[assignment]
    alignment: tuple[tuple[str, str, str, int, Time, Time], ...] = ()  # type: ignore[assignment]
    words: _Unread = ()  # The alignment has the words too.
    spans: _Unread = ()
    details: _Unread = None


_BUFFER = 2**20  # bytes. The default buffer holds only a line or two.
_SCORE = TypeAdapter(_BriefScore)


def read_brief(folder: Path) -> Record:
    """Return the run in a folder, without the parts that a comparison never shows.

    An older or damaged run is left to `read_record`, which migrates it or reports the damage.
    """
    stored = stored_header(folder)
    if stored and stored["format_version"] == FORMAT_VERSION:
        with suppress(ValueError, OSError), (folder / RESULTS).open("rb", _BUFFER) as file:
            header = TypeAdapter(RunHeader).validate_json(file.readline())
            scores: tuple[ItemScore, ...] = tuple(map(_SCORE.validate_json, file))
            if len(scores) == header.n_scored:
                old_folder = Path(header.folder)
                setup, scores = follow_move(header.setup, scores, old_folder, folder.resolve())
                return Record(setup, scores, folder)
    return read_record(folder)
