"""Reads what `--ratings` names, and matches its ratings to the runs' clips."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from voxgauge.errors import InputError
from voxgauge.listening.folder import DATABASE, SETTINGS, holds_test
from voxgauge.manifests.paths import absolute, is_file
from voxgauge.manifests.structured import read_mappings
from voxgauge.manifests.table import Row, is_blank, some
from voxgauge.ratings.columns import Fields, chosen_fields
from voxgauge.ratings.matching import match_table
from voxgauge.ratings.own_test import read_own_test
from voxgauge.ratings.places import RunClips
from voxgauge.ratings.rows import TABLE_SUFFIXES, read_rows
from voxgauge.ratings.table import column_names, read_ratings_table
from voxgauge.ratings.types import Ratings, RatingsTable, Unmatched
from voxgauge.ratings.webmushra import RESULT_FILES, is_webmushra, read_webmushra
from voxgauge.wording import counted, in_words

RatingsSource = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

_LISTED = 5  # systems or clips in a message


def read_ratings(
    source: RatingsSource, columns: Mapping[str, str] | None, clips: RunClips
) -> Ratings:
    """Read a test's folder, webMUSHRA's results, a table's file, or rows in memory."""
    chosen = chosen_fields(columns)
    if not isinstance(source, str | os.PathLike):
        ratings = match_table(_table(list(read_mappings(source)), chosen, None), clips)
    else:
        ratings = _read_path(absolute(os.fspath(source)), chosen, clips)
    if not ratings.matched:
        ids = some([item.id for item in clips.items], 3)
        raise InputError(
            f"None of the ratings matches a clip: {listed(ratings.unmatched)}. "
            f"The runs are {in_words(clips.names)}, and their items are {ids}."
        )
    return ratings


def _read_path(path: Path, chosen: Fields, clips: RunClips) -> Ratings:
    """Return the ratings in the folder of one of our tests, or else in a table."""
    if folder := _own_test(path):
        if chosen:
            raise InputError(
                f"--column is for a table, and {folder} is a test of voxgauge's own. "
                "Leave --column out."
            )
        return read_own_test(folder, clips)
    file = _find_table(path)
    table = _table(read_rows(file, chosen), chosen, file)
    return match_table(table._replace(inputs=(file, *table.inputs)), clips)


def listed(unmatched: Sequence[Unmatched]) -> str:
    """Return a phrase that lists the unmatched clips, grouped by their system and their reason."""
    groups: dict[tuple[str, str], list[Unmatched]] = defaultdict(list)
    for clip in unmatched:
        groups[clip.system, clip.reason].append(clip)
    phrases = []
    for (system, reason), clips in groups.items():
        names = in_words([clip.clip for clip in clips], _LISTED)
        if system and len(clips) > _LISTED:
            names = f"{counted(len(clips), 'clip')} of {system}, such as {clips[0].clip}"
        phrases.append(f"{names} ({clips[0].origin}: {reason})")
    if len(phrases) > 2 * _LISTED:
        n_more = sum(map(len, list(groups.values())[2 * _LISTED :]))
        phrases[2 * _LISTED :] = [f"and {counted(n_more, 'more clip')}"]
    return "; ".join(phrases)


def _own_test(path: Path) -> Path | None:
    """Return the folder of the test that this path is, or is a file of."""
    folder = path.parent if path.name in (SETTINGS, DATABASE) else path
    if not os.path.isdir(folder):  # noqa: PTH112 (Path raises on a name that is too long)
        return None
    if is_file(folder / DATABASE) and not holds_test(folder):
        raise InputError(f"{folder} has {DATABASE} but no {SETTINGS}. Keep the two together.")
    return folder if holds_test(folder) else None


def _find_table(path: Path) -> Path:
    """Return the path if it is a file, or else the one table of ratings in that folder."""
    if is_file(path):
        return path
    if not os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"--ratings {path} is not a file or a folder that exists.")
    # These are webMUSHRA's folder of one test, its results/, and its own folder.
    patterns = [f"{above}{name}" for above in ("", "*/", "results/*/") for name in RESULT_FILES]
    tables = [file for pattern in patterns for file in path.glob(pattern)]
    tables = tables or [
        file
        for file in path.glob("*")
        if file.suffix.lower() in TABLE_SUFFIXES and not file.name.startswith((".", "~$"))
    ]
    if tables == [path / SETTINGS] or not tables:
        raise InputError(f"{path} holds no table of ratings, and no test's {DATABASE}.")
    if len(tables) > 1:
        names = some(sorted(file.relative_to(path) for file in tables))
        raise InputError(f"{path} holds several tables: {names}. Name the one to use.")
    return tables[0]


def _table(rows: list[Row], chosen: Fields, path: Path | None) -> RatingsTable:
    """Return the ratings in these rows, which may be webMUSHRA's. `path` is their file, if any."""
    source = path.name if path else "The table"
    rows = [row for row in rows if not all(map(is_blank, row.cells.values()))]
    if not rows:
        raise InputError(f"{source} holds no ratings.")
    if is_webmushra(column_names(rows)):
        return read_webmushra(source, rows, chosen, path)
    roots = (path.parent, Path.cwd()) if path else (Path.cwd(),)
    return read_ratings_table(source, rows, chosen, roots)
