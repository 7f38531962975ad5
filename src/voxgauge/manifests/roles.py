"""Checks that each column of a manifest has one meaning in all of its rows."""

from collections.abc import Collection, Mapping
from numbers import Real

from voxgauge.errors import InputError
from voxgauge.manifests.columns import AUDIO_OR_TEXT, ColumnChoices, Columns, plain, read_columns
from voxgauge.manifests.paths import names_audio
from voxgauge.manifests.table import ManifestRow, is_blank, some


class ColumnRoles:
    """Says what each row's columns mean, and refuses a column whose meaning changes.

    Rows of JSON or from Python may have different keys. If one row lacks `text`, its `transcript`
    must not become the text, because it would then be scored against itself.
    """

    def __init__(self, choices: ColumnChoices) -> None:
        self._choices = choices
        self._holding_audio: frozenset[str] = frozenset()
        self._checked: set[tuple[object, ...]] = set()
        self._first_roles: dict[str, tuple[str, str]] = {}  # a column's role, and where it had it

    def columns_of(self, row: ManifestRow) -> Columns:
        """Return what the row's columns mean, or raise an InputError if a meaning has changed."""
        names = tuple(row.cells)
        if not all(isinstance(name, str) for name in names):
            raise InputError(
                f"columns need names such as `text`, but these are {some(names)}. Rename them."
            )
        blank = self._note_audio(row.cells)
        columns = read_columns(names, self._holding_audio, self._choices)
        shape = (names, self._holding_audio, blank)
        if shape not in self._checked:
            self._check(columns, blank, row.origin)
            self._checked.add(shape)
        return columns

    def _note_audio(self, cells: Mapping[str, object]) -> frozenset[str]:
        """Note which columns such as `reference` hold audio, and return those that are blank."""
        blank = set()
        for name, value in cells.items():
            if plain(name) not in AUDIO_OR_TEXT:
                continue
            if is_blank(value):
                blank.add(name)
            elif _looks_like_audio(value):
                self._holding_audio |= {name}
            else:
                self._holding_audio -= {name}
        return frozenset(blank)

    def _check(self, columns: Columns, blank: Collection[str], origin: str) -> None:
        """Raise an InputError if a column that is not blank had another role in an earlier row."""
        roles = dict.fromkeys(columns.extra.values(), "an extra column")
        roles |= dict.fromkeys(columns.transcripts.values(), "a transcript of the clip")
        roles |= {column: f"`{field}`" for field, column in columns.fields.items()}
        for column, role in roles.items():
            if column in blank:
                continue
            first_role, first_origin = self._first_roles.setdefault(column, (role, origin))
            if role != first_role:
                raise InputError(
                    f"the column {column!r} would be {role} here, but {first_role} in "
                    f"{first_origin}. Give all rows the same columns and the same kind of value, "
                    "or name the columns with --column FIELD=COLUMN."
                )


def _looks_like_audio(value: object) -> bool:
    """Return whether a cell is the path of a clip, or anything but a text or a number."""
    if isinstance(value, str):
        return names_audio(value.strip())
    return not isinstance(value, Real)
