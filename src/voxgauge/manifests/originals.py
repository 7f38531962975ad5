"""Recovers the manifest rows that a run scored, with their own column names and values.

`voxgauge filter` writes these rows, so that its output has the same columns as its input.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from voxgauge.audio.types import AudioSource
from voxgauge.errors import InputError
from voxgauge.files import cache_dir
from voxgauge.manifests.columns import NAMES, ColumnChoices, Columns
from voxgauge.manifests.formats import read_table
from voxgauge.manifests.item import TAKE, Item
from voxgauge.manifests.list_columns import choices_for_table
from voxgauge.manifests.roles import ColumnRoles
from voxgauge.manifests.rows import read_items
from voxgauge.manifests.structured import Numeral
from voxgauge.manifests.table import ManifestRow, ManifestTable
from voxgauge.records.scores import ItemInfo
from voxgauge.records.setup import Setup

_AUDIO_FIELDS = ("audio", "ref_audio", "gt_audio")


@dataclass(frozen=True, slots=True)
class Original:
    """Holds one row as its manifest had it."""

    id: str
    cells: dict[str, object]  # without embedded audio, which is in `sources`
    fields: Mapping[str, str] = field(default_factory=dict)  # its column for each field
    sources: Mapping[str, AudioSource] = field(default_factory=dict)
    embedded: frozenset[str] = frozenset()  # the fields whose audio is inside the manifest
    position: int = 0  # among all the rows of the manifest, counted from 0

    def column(self, name: str) -> str:
        """Return the row's own name for the column that holds the field `name`."""
        return self.fields.get(name, name)


class Originals(NamedTuple):
    """Holds the original rows of a run, and says how its manifest is laid out."""

    scored: list[Original]  # one for each item
    missing: list[Original]  # the rows that had no clip
    is_from_manifest: bool  # If not, the rows are as the run stored them.
    delimiter: str = ""
    list_columns: tuple[str, ...] = ()  # the columns of each line, in a list without a header


def find_originals(setup: Setup, items: Sequence[ItemInfo], *, keep_binary: bool) -> Originals:
    """Return the manifest's own rows, or the run's if the manifest no longer has them all.

    Without `keep_binary`, cells that hold bytes are None, so that they do not fill the memory.
    """
    if not setup.source:
        return _as_stored(setup, items, "")
    choices = _stored_choices(setup)
    try:
        table = read_table(Path(setup.source), choices)
        pairs = _items_with_originals(table, choices, keep_binary)
    except (InputError, OSError):
        return _as_stored(setup, items, "")
    by_key = {(item.id, item.text, item.take): row for item, row in pairs}
    scored = []
    for item in items:
        # The run may have given a take to a row that has none in the manifest.
        row = by_key.get((item.id, item.text, item.take)) or by_key.get((item.id, item.text, ""))
        if row is None:
            return _as_stored(setup, items, table.delimiter)
        scored.append(row)
    missing_names = set(setup.missing)
    missing = [row for item, row in pairs if item.clip_name in missing_names]
    return Originals(scored, missing, True, table.delimiter, table.list_columns)


def _stored_choices(setup: Setup) -> ColumnChoices:
    """Return the --column choices that the run was made with."""
    options = (option.partition("=") for option in setup.selection.split(","))
    return tuple(
        (name, column) for name, equals, column in options if equals and name in (*NAMES, TAKE)
    )


def _items_with_originals(
    table: ManifestTable, choices: ColumnChoices, keep_binary: bool
) -> list[tuple[Item, Original]]:
    """Read the table as scoring does, and return each item with the row that it came from."""
    roles = ColumnRoles(choices_for_table(choices, table))
    by_origin: dict[str, Original] = {}

    def recorded_rows() -> Iterator[ManifestRow]:
        """Yield the rows and record each, because they can be read only once."""
        for position, row in enumerate(table.rows):
            by_origin[row.origin] = _original(row, roles.columns_of(row), position, keep_binary)
            yield row

    store = cache_dir().absolute() / "audio"
    items = read_items(replace(table, rows=recorded_rows()), "", store, choices).items
    return [
        (item, replace(by_origin[item.origin], id=item.id, sources=item.sources)) for item in items
    ]


def _original(row: ManifestRow, columns: Columns, position: int, keep_binary: bool) -> Original:
    """Return the row without its embedded audio, and with JSON's decimals as floats again.

    The caller fills in the id and the audio sources.
    """
    cells = dict(row.cells)
    embedded = frozenset(
        name
        for name, column in columns.fields.items()
        if name.startswith(_AUDIO_FIELDS) and _is_embedded(cells[column])
    )
    for name in embedded:
        cells[columns.fields[name]] = None
    carried = set(columns.extra.values())
    for column, value in cells.items():
        if not keep_binary and _holds_bytes(value):
            cells[column] = None
        elif column in carried or _is_exact_float(value):
            cells[column] = _with_numbers(value)
    return Original("", cells, columns.fields, embedded=embedded, position=position)


def _is_embedded(audio: object) -> bool:
    if isinstance(audio, Mapping):
        return audio.get("bytes") is not None or audio.get("array") is not None
    return isinstance(audio, bytes | list)


def _holds_bytes(value: object) -> bool:
    parts = value.values() if isinstance(value, Mapping) else [value]
    return any(isinstance(part, bytes) for part in parts)


def _is_exact_float(value: object) -> bool:
    """Return whether this is a JSON number that is written the same as a float.

    An id or a transcript such as 1.250 is not, so it stays text.
    """
    return isinstance(value, Numeral) and repr(float(value)).removesuffix(".0") == value


def _with_numbers(value: object) -> object:
    """Return the value with every `Numeral` in it, at any depth, turned into a float."""
    if isinstance(value, dict):
        return {key: _with_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    return float(value) if isinstance(value, Numeral) else value


def _as_stored(setup: Setup, items: Sequence[ItemInfo], delimiter: str) -> Originals:
    """Return the rows as the run stored them, under our own column names."""
    fields = ("id", "text", "text_normalized", "lang", "voice_id", "subset", "ref_text")
    scored = []
    for item in items:
        values = {name: getattr(item, name) for name in fields}
        cells: dict[str, object] = {name: value for name, value in values.items() if value}
        scored.append(Original(item.id, cells | item.extra))
    missing = [Original(id, {"id": id}) for id in setup.missing]
    return Originals(scored, missing, False, delimiter)
