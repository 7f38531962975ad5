"""Turns the rows of a table into ratings.

A table may have a row for each rating, lists of ratings in its cells, or a column for each
listener.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests.table import Row, check_row_count, is_blank, some
from voxgauge.ratings.cells import (
    bare_list,
    bracketed_list,
    id_of,
    is_list_of_numbers,
    number_of,
    text_of,
)
from voxgauge.ratings.columns import Fields, find_fields, listener_columns
from voxgauge.ratings.types import ClipName, RatingsTable, TableRating, listeners_column
from voxgauge.wording import counted

_NO_LISTENERS = (
    "The table does not say who gave each rating, so each counts as another listener's. "
    "The intervals are too narrow if some listeners gave several."
)


def column_names(rows: Sequence[Row]) -> list[str]:
    return [str(name) for name in dict.fromkeys(name for row in rows for name in row.cells) if name]


def read_ratings_table(
    source: str, rows: Sequence[Row], chosen: Fields, roots: tuple[Path, ...]
) -> RatingsTable:
    """Read a table that `source` names in messages. Paths in it start from one of `roots`."""
    names = column_names(rows)
    fields = find_fields(source, names, chosen)
    wide_columns = [] if "rating" in fields else listener_columns(names)
    ratings: list[TableRating] = []
    blanks: list[str] = []
    questions: dict[tuple[str, ClipName], str] = {}
    for row in rows:
        cells = {field: row.cells.get(column) for field, column in fields.items() if column}
        clip = ClipName(
            text_of(cells.get("system")), id_of(cells.get("item")), text_of(cells.get("audio"))
        )
        answers = [(name, row.cells.get(name)) for name in wide_columns]
        for listener, cell in answers or _answers(row.origin, cells, len(ratings)):
            if (value := number_of(cell, row.origin)) is None:
                if not wide_columns:
                    blanks.append(row.origin)
                continue
            if not (listener and any(clip)):
                lacking = "clip" if listener else "listener"
                raise InputError(
                    f"{row.origin}: this rating has no {lacking}. Fill it in, or delete the row."
                )
            question = text_of(cells.get("question"))
            if (other := questions.setdefault((listener, clip), question)) != question:
                raise InputError(
                    f"{row.origin}: one listener rated this clip for both {other!r} and "
                    f"{question!r}, which must not be averaged. Keep the rows of one question, "
                    "or pass --column question= if they are the same question."
                )
            ratings.append(TableRating(listener, clip, value, row.origin))
        check_row_count(len(ratings), source)
    if not ratings:
        raise InputError(f"{source} holds no ratings.")

    notes = []
    if fields.get("listener") == "":
        notes.append(_NO_LISTENERS)
    if blanks:
        places = some(list(dict.fromkeys(blanks)), 3)
        notes.append(f"Left out: {counted(len(blanks), 'empty rating')} ({places}).")
    is_five_point = all(1 <= rating.value <= 5 for rating in ratings)
    column = listeners_column("Listeners' rating", (1, 5) if is_five_point else (None, None))
    return RatingsTable(ratings, column, roots, notes=tuple(notes))


def _answers(origin: str, cells: dict[str, object], n_before: int) -> Iterator[tuple[str, object]]:
    """Yield each listener of a row, with the cell or entry that holds the rating.

    If the table names no listeners, each rating gets a new number, counted on from `n_before`.
    """
    cell, who = cells["rating"], cells.get("listener")
    values = bracketed_list(cell)
    if values is None and isinstance(cell, str) and is_list_of_numbers(parts := bare_list(cell)):
        # "4,5" is four and a half, unless the row also lists two listeners.
        is_decimal = len(parts) == 2 and f"{parts[0]},{parts[1]}" == cell.strip()
        if not is_decimal or len(_listed(who)) == 2:
            values = parts
    if "listener" not in cells:
        entries = [cell] if values is None else values
        yield from ((str(number), entry) for number, entry in enumerate(entries, n_before))
    elif values is None:
        yield id_of(who), cell
    elif len(listeners := _listed(who)) == len(values):
        yield from zip(map(id_of, listeners), values, strict=True)
    else:
        raise InputError(
            f"{origin}: it lists {counted(len(values), 'rating')} and "
            f"{counted(len(listeners), 'listener')}. Give one listener for each rating."
        )


def _listed(cell: object) -> list[object]:
    """Return the listeners that a cell names, which may be none, one or several."""
    if is_blank(cell):
        return []
    entries = bracketed_list(cell)
    if entries is not None:
        return entries
    text = text_of(cell)
    # A space alone may be part of one listener's name.
    is_list = any(mark in text for mark in ";|,") or len(text.split()) > 2
    return bare_list(text) if is_list else [text]
