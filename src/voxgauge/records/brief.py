"""A run without what a comparison never shows, in a third of the memory. It cannot be rescored."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasPath, Field, TypeAdapter

from voxgauge.records.files import follow_move
from voxgauge.records.results import (
    FORMAT_VERSION,
    RESULTS,
    Header,
    Record,
    read_record,
    stored_header,
)
from voxgauge.records.scores import ItemScore, Measurement, Time

_Unread = Annotated[Any, Field(validation_alias="no such key")]
_Transcripts = Annotated[
    dict[str, str], Field(validation_alias=AliasPath("evidence", "wer", "transcripts"))
]


@dataclass(frozen=True, slots=True)
class _Measurement(Measurement):
    evidence: _Unread = None
    transcripts: _Transcripts = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Score(ItemScore):
    measurement: _Measurement
    human: _Measurement | None = None
    # Plain tuples, as each `ErrorCounts` or `Step` costs a call into Python.
    counts: dict[str, tuple[int, int, int, int]] = field(default_factory=dict)  # type: ignore[assignment]
    alignment: tuple[tuple[str, str, str, int, Time, Time], ...] = ()  # type: ignore[assignment]
    words: _Unread = ()  # the alignment has them too
    spans: _Unread = ()
    details: _Unread = None


_BUFFER = 2**20  # bytes: the default holds only a line or two
_SCORE = TypeAdapter(_Score)


def read_brief(folder: Path) -> Record:
    """An older or damaged run goes to `read_record`, which migrates it or names the damage."""
    stored = stored_header(folder)
    if stored and stored["format_version"] == FORMAT_VERSION:
        with suppress(ValueError, OSError), (folder / RESULTS).open("rb", _BUFFER) as file:
            header = TypeAdapter(Header).validate_json(file.readline())
            scores: tuple[ItemScore, ...] = tuple(map(_SCORE.validate_json, file))
            if len(scores) == header.n_scored:
                old = Path(header.folder)
                return Record(*follow_move(header.setup, scores, old, folder.resolve()), folder)
    return read_record(folder)
