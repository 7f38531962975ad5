"""Reads the cells of a table of ratings: names, numbers, and lists of either."""

import math
import re
import unicodedata

from voxgauge.errors import InputError
from voxgauge.manifests.table import is_missing
from voxgauge.tables import read_data

_LABELS: dict[str, int] = read_data("ratings/columns.toml")["labels"]
_NOT_RATED = frozenset({"", "na", "n/a", "#n/a", "nan", "none", "null", "-", "–", "—"})
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_WORDS = r"[^\W\d][^\d]*"
# A number alone, or with its label, as in "4 - Good" and "Good (4)".
_RATING = re.compile(rf"({_NUMBER})(?:[\s:=(–-]+{_WORDS})?|{_WORDS}\(({_NUMBER})\)")
_MAX_RATING_CHARACTERS = 100
_BRACKETED = re.compile(r"[\[({](.*)[\])}]", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_WHOLE_FLOAT = re.compile(r"(\d+)\.0")
_ENTRY = re.compile(r"""'[^']*'|"[^"]*"|\S+""")


def text_of(cell: object) -> str:
    """Return a cell as text. A spreadsheet or pandas may have turned the id 7 into 7.0."""
    if is_missing(cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", str(cell)).strip()


def id_of(cell: object) -> str:
    """Return a listener's or an item's id, where "7.0" is the same as "7"."""
    text = text_of(cell)
    whole = _WHOLE_FLOAT.fullmatch(text)
    return whole[1] if whole else text


def number_of(cell: object, origin: str) -> float | None:
    """Return the rating in a cell, or None if it has none. "Good" and "4 - Good" are both 4.

    Raise InputError for any other text. `origin` names the file and the row in that message.
    """
    text = unicodedata.normalize("NFKC", text_of(cell)).casefold().replace("−", "-")
    if text in _NOT_RATED:
        return None
    if text in _LABELS:
        return float(_LABELS[text])
    match = _RATING.fullmatch(text) if len(text) <= _MAX_RATING_CHARACTERS else None
    if match:
        value = float((match[1] or match[2]).replace(",", "."))
        if math.isfinite(value * value):  # The statistics need its square.
            return value
    raise InputError(
        f"{origin}: the rating {text_of(cell)[:40]!r} is not a number. "
        "Correct it or, if the ratings are in another column, pass --column rating=COLUMN."
    )


def bracketed_list(cell: object) -> list[object] | None:
    """Return the entries of a list, or of a printed one such as "[4, 5]". Else return None."""
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, list | tuple):
        return list(cell)
    if isinstance(cell, str) and (inside := _BRACKETED.fullmatch(cell.strip())):
        return bare_list(_NUMPY_SCALAR.sub(r"\1", inside[1]))
    return None


def bare_list(text: str) -> list[object]:
    """Split a text at the first of the usual separators that it has, or else at spaces."""
    separator = next((mark for mark in ";|," if mark in text), None)
    entries = text.split(separator) if separator else _ENTRY.findall(text)
    return [entry.strip().strip("'\"") for entry in entries]


def is_list_of_numbers(entries: list[object]) -> bool:
    return len(entries) > 1 and all(re.fullmatch(_NUMBER, str(entry)) for entry in entries)
