"""Reads the plain lists that benchmarks are published as, which have no header or quoting."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests.paths import is_file
from voxgauge.manifests.table import read_lines, some

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_fields(path: Path, delimiter: str | None, *forms: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the origin and the fields of each line. A `delimiter` of None means white space.

    Each form describes one allowed kind of line, such as "an id, a text". Its commas give the
    number of fields, and it is shown in errors. If the only form has two fields, the second is the
    whole rest of the line.
    """
    widths = {form.count(",") + 1 for form in forms}
    max_splits = 1 if widths == {2} else -1
    for number, line in enumerate(map(str.strip, read_lines(path)), 1):
        if not line:
            continue
        origin = f"{path.parent.name}/{path.name}, line {number}"
        fields = [field.strip() for field in line.split(delimiter, max_splits)]
        if len(fields) not in widths:
            separator = {None: "a space", "\t": "tabs"}.get(delimiter, delimiter)
            raise InputError(
                f"{origin}: a line must hold {'; or '.join(forms)}, separated by {separator}. "
                "Use the list as it was published."
            )
        yield origin, [_unquoted(field, all_are_quoted=line.startswith('"')) for field in fields]


def _unquoted(field: str, all_are_quoted: bool) -> str:
    """Return the field without its CSV quoting, if a spreadsheet added that.

    A text may itself open and close with quote marks, but only a spreadsheet doubles those inside.
    """
    quoted = _QUOTED.fullmatch(field)
    if quoted and (all_are_quoted or '""' in quoted[1]):
        return quoted[1].replace('""', '"')
    return field


def note_on_missing(files: Iterable[Path]) -> tuple[str, ...]:
    """Return one note that names the files that do not exist, or no note if all do.

    This is not an error, because a run needs only the audio that its metrics use.
    """
    absent = [file for file in dict.fromkeys(files) if not is_file(file)]
    if not absent:
        return ()
    return (f"This copy lacks {len(absent):,} of the benchmark's recordings: {some(absent, 3)}.",)
