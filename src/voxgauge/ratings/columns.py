"""Finds the columns of a table that hold the listener, the clip and the rating."""

import re
from collections.abc import Mapping, Sequence

from voxgauge.errors import InputError
from voxgauge.manifests.columns import plain
from voxgauge.manifests.table import some
from voxgauge.tables import read_data

Fields = dict[str, str]  # the column of each field. An empty one says that there is none.

_NAMES: dict[str, list[str]] = read_data("ratings/columns.toml")["fields"]
# For each known column name: its field, and its rank among that field's names, where 0 is surest.
_MEANINGS = {
    plain(name): (field, rank)
    for field, groups in _NAMES.items()
    for rank, group in enumerate(groups)
    for name in group.split()
}
RATING_NAMES = [name for name, (field, _) in _MEANINGS.items() if field == "rating"]
_ONE_LISTENER = re.compile(r"(listener|rater|evaluator|participant|judge|subject|annotator)\d+")


def chosen_fields(columns: Mapping[str, str] | None) -> Fields:
    """Return the user's `--column` options by field. A field may go by any of its usual names."""
    chosen = {}
    for name, column in (columns or {}).items():
        if plain(name) not in _MEANINGS:
            raise InputError(
                f"--column {name}={column}: a table of ratings has no field {name!r}. "
                f"Choose from: {', '.join(_NAMES)}."
            )
        chosen[_MEANINGS[plain(name)][0]] = column
    return chosen


def header_score(cells: Sequence[str], chosen: Fields) -> int:
    """Return how many fields these cells would name, if they were the header."""
    names = {plain(cell) for cell in cells}
    fields = {_MEANINGS[name][0] for name in names if name in _MEANINGS}
    fields |= {field for field, column in chosen.items() if column and plain(column) in names}
    n_fields = len(fields)
    if listener_columns(cells):
        n_fields += 1
    return n_fields


def listener_columns(names: Sequence[str]) -> list[str]:
    """Return the columns that each hold one listener's ratings, such as `rater_1`."""
    return [name for name in names if _ONE_LISTENER.fullmatch(plain(name))]


def listener_id_columns(names: Sequence[str]) -> list[str]:
    """Return the columns whose names can only mean the listener."""
    return [name for name in names if _MEANINGS.get(plain(name)) == ("listener", 0)]


def existing_fields(source: str, names: Sequence[str], chosen: Fields) -> Fields:
    """Return the user's choices, with each column spelt as the table spells it."""
    spelt = {plain(name): name for name in names} | {name: name for name in names}
    fields = {}
    for field, column in chosen.items():
        fields[field] = column and spelt.get(column, spelt.get(plain(column), ""))
        if column and not fields[field]:
            raise InputError(
                f"--column {field}={column}: {source} has no such column. It has {some(names, 20)}."
            )
    return fields


def find_fields(source: str, names: Sequence[str], chosen: Fields) -> Fields:
    """Return the column of each field that the table has. Raise InputError if it lacks one.

    `names` are the table's columns, `chosen` are the user's choices, and `source` names the table
    in messages. A table with a column for each listener needs no listener or rating field.
    """
    fields = existing_fields(source, names, chosen)
    candidates: dict[str, list[tuple[int, str]]] = {}
    for name in names:
        if plain(name) in _MEANINGS and name not in fields.values():
            field, rank = _MEANINGS[plain(name)]
            candidates.setdefault(field, []).append((rank, name))
    # A wide table has a column for each listener. There, a column such as `mos` is their mean.
    is_wide = (
        bool(listener_columns(names))
        and "listener" not in candidates
        and "listener" not in fields
        and "rating" not in fields
    )
    for field, ranked in candidates.items():
        if field in fields or (is_wide and field == "rating"):
            continue
        (rank, best), *others = sorted(ranked, key=lambda candidate: candidate[0])
        if others and others[0][0] == rank and field in ("listener", "rating", "system"):
            raise InputError(
                f"{source}: the columns {best!r} and {others[0][1]!r} could both be the {field}. "
                f"Name the right one: --column {field}=COLUMN."
            )
        fields[field] = best

    def missing(what: str, advice: str) -> InputError:
        return InputError(f"{source} has no column for {what}. It has {some(names, 20)}. {advice}")

    if not (is_wide or fields.get("rating")):
        raise missing("the rating", "Name it with --column rating=COLUMN.")
    if not (is_wide or "listener" in fields):
        raise missing(
            "the listener",
            "Name it with --column listener=COLUMN. If that is not known, pass --column listener= "
            "and each rating counts as another listener's.",
        )
    if not (fields.get("audio") or fields.get("item")):
        raise missing(
            "the clip",
            "Name it with --column audio=COLUMN, or with --column system=COLUMN and "
            "--column item=COLUMN.",
        )
    return fields
