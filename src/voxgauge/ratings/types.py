"""Ratings as a table names them, and as they stand once they are matched to the clips of runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from voxgauge.records.choices import LISTENERS
from voxgauge.records.setup import Column


class ClipName(NamedTuple):
    """What a table says about a rated clip. Any part may be empty."""

    system: str = ""
    item: str = ""
    path: str = ""

    def __str__(self) -> str:
        return self.path or " / ".join(filter(None, [self.system, self.item]))


class TableRating(NamedTuple):
    """One rating as a table gives it, before it is matched to a clip of the runs."""

    listener: str
    clip: ClipName
    value: float
    origin: str  # "ratings.csv, row 3"


class RatingsTable(NamedTuple):
    """All the ratings of a table, and the column that will show them."""

    ratings: list[TableRating]
    column: Column
    roots: tuple[Path, ...]  # the folders that the clips' paths may start from
    inputs: tuple[Path, ...] = ()  # the files that were read
    notes: tuple[str, ...] = ()


class Place(NamedTuple):
    """A clip in a comparison, by numbers. The human recordings are the system after the runs."""

    system: int
    item: int
    clip: int  # among the system's clips, where an item may have several takes


class Rating(NamedTuple):
    """One rating that is matched to a clip of the runs."""

    listener: str
    value: float
    place: Place
    rival: Place | None = None  # the clip that it was compared with, if any


class Unmatched(NamedTuple):
    """A rated clip that is none of the runs' clips."""

    system: str
    clip: str
    origin: str  # where its first rating stands
    n_ratings: int
    reason: str


@dataclass(frozen=True)
class Ratings:
    """All the ratings of a test or a table, after matching."""

    column: Column
    matched: Sequence[Rating]
    unmatched: Sequence[Unmatched]
    inputs: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    rule: str = ""  # by which listeners were dropped; empty for a table, where none is
    dropped: dict[str, str] = field(default_factory=dict)  # why, by the listener's id

    @property
    def is_paired(self) -> bool:
        """Whether each rating compares two clips, as in a CMOS test."""
        return self.matched[0].rival is not None


def listeners_column(title: str, limits: tuple[float | None, float | None]) -> Column:
    """Return the leaderboard's column for the listeners' score, on a scale with these limits."""
    about = "The mean of the listeners' ratings. Its interval counts both listeners and texts."
    return Column(LISTENERS, title, "", "higher", limits, headline=True, decimals=2, about=about)
