"""Reads a lexicon, which holds a user's own readings for brands, names and jargon."""

import hashlib
import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import regex

from voxgauge.errors import InputError
from voxgauge.tables import read_records, stream_lines
from voxgauge.text.normalise import LETTER, tidy

MAX_FILE_BYTES = 20_000_000
MAX_ENTRY_CHARACTERS = 500

_WRITTEN_HEADINGS = {"written", "written form", "word", "term", "text", "grapheme", "from", "name"}
_SPOKEN_HEADING = regex.compile(r"(reading|spoken|pronunciation|alias|say|to)s?( form| as)? ?\d*")
_CONTROL = regex.compile(r"[\p{Cc}\p{Cs}]")
_TOKEN = regex.compile(rf"{LETTER}+|\d+(?:[.,]\d+)*|\S", regex.V1)
_MAX_ROWS_BEFORE_HEADER = 10


class LexiconMatch(NamedTuple):
    """An occurrence of a lexicon's written form in a text, with the readings for it."""

    start: int
    end: int
    readings: list[str]


class _LexiconHeader(NamedTuple):
    """The header row of a lexicon table, and the columns that it names."""

    row_index: int
    written_column: int
    reading_columns: list[int]


class Lexicon:
    """Written forms and the readings that are accepted for them, besides the built-in ones.

    A written form matches whole words, in any letter case. A form that is all in capitals matches
    only in capitals, so an entry for `US` does not apply to "us".
    """

    def __init__(self, entries: Mapping[str, str | Sequence[str]]) -> None:
        merged: dict[str, set[str]] = {}
        for written, readings in entries.items():
            form = _clean(written, entry=written)
            merged.setdefault(form, set()).update(_clean_readings(written, readings))
        self.entries: dict[str, list[str]] = {key: sorted(merged[key]) for key in sorted(merged)}
        self.digest = hashlib.sha256(json.dumps(self.entries).encode()).hexdigest()[:8]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lexicon) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Lexicon":
        """Read JSON, TOML, or a table with a written form and then its readings on each line."""
        path = Path(path)
        parse = {".json": _from_json, ".toml": _from_toml}.get(path.suffix.lower(), _from_table)
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(
                    f"the file is larger than the limit of {MAX_FILE_BYTES:,} bytes; "
                    "keep only the entries that your texts need"
                )
            lexicon = cls(parse("\n".join(stream_lines(path))))
        except OSError as error:
            raise InputError(f"lexicon {path}: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"lexicon {path}: {error}") from error
        if not lexicon.entries:
            raise InputError(
                f"lexicon {path}: the file has no entries; "
                "add a written form with its reading, or score without a lexicon"
            )
        return lexicon

    @classmethod
    def of(
        cls, given: "Lexicon | Mapping[str, str | Sequence[str]] | str | PathLike[str] | None"
    ) -> "Lexicon | None":
        """Return a lexicon from a mapping or a file's path. A lexicon or None stays as it is."""
        if isinstance(given, Mapping):
            return cls(given)
        return cls.load(given) if isinstance(given, str | PathLike) else given

    def find(self, text: str) -> Iterator[LexiconMatch]:
        """Yield each written form that occurs in a tidied text. At one place, the longest wins."""
        tokens = list(_TOKEN.finditer(text))
        words = [token[0] for token in tokens]
        capitals, any_case = self._by_case
        first = 0
        while first < len(words):
            next_first = first + 1
            for size in self._sizes.get(words[first].lower(), ()):
                stop = first + size
                written = " ".join(words[first:stop])
                readings = capitals.get(written, []) + any_case.get(written.lower(), [])
                if readings and stop <= len(words):
                    yield LexiconMatch(tokens[first].start(), tokens[stop - 1].end(), readings)
                    next_first = stop
                    break
            first = next_first

    @cached_property
    def _sizes(self) -> dict[str, list[int]]:
        """For each word that begins a written form, the forms' lengths in words, longest first."""
        sizes: dict[str, set[int]] = {}
        for written in self.entries:
            words = _TOKEN.findall(written)
            sizes.setdefault(words[0].lower(), set()).add(len(words))
        return {word: sorted(counts, reverse=True) for word, counts in sizes.items()}

    @cached_property
    def _by_case(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """The readings of the forms in capitals, and of those that match in any case."""
        capitals: dict[str, list[str]] = {}
        any_case: dict[str, list[str]] = {}
        for written, readings in self.entries.items():
            key = " ".join(_TOKEN.findall(written))
            if written.isupper():
                capitals.setdefault(key, []).extend(readings)
            else:
                any_case.setdefault(key.lower(), []).extend(readings)
        return capitals, any_case


def _clean(value: object, entry: object) -> str:
    """Return a written form or a reading in tidy form. An error names `entry` as its place."""
    cleaned = ""
    if isinstance(value, str):
        cleaned = " ".join(_CONTROL.sub(" ", tidy(value)).split())
    if not cleaned:
        raise InputError(
            f"the entry {entry!r:.60} has the value {value!r:.60}; "
            "give its written form and each reading as text that is not empty"
        )
    if len(cleaned) > MAX_ENTRY_CHARACTERS:
        raise InputError(
            f"the entry {entry!r:.60} is longer than the limit of {MAX_ENTRY_CHARACTERS} "
            "characters; shorten it, or put the whole reading in text_normalized"
        )
    return cleaned


def _clean_readings(written: str, readings: object) -> list[str]:
    """Return the readings of an entry as a list. They may be given as one string or as a list."""
    listed = readings if isinstance(readings, list | tuple) and readings else [readings]
    return [_clean(reading, entry=written) for reading in listed]


def _from_json(text: str) -> dict[str, list[str]]:
    pairs = json.loads(text, object_pairs_hook=tuple)  # A dict would drop repeated keys.
    if not isinstance(pairs, tuple):
        raise InputError(
            'the file must hold one object, such as {"SQL": ["sequel", "ess cue ell"]}'
        )
    entries: dict[str, list[str]] = {}
    for written, readings in pairs:
        entries.setdefault(written, []).extend(_clean_readings(written, readings))
    return entries


def _from_toml(text: str) -> dict[str, list[str]]:
    """Return the entries of a TOML file. They may be in one table, `[lexicon]` or `[readings]`."""
    entries = tomllib.loads(text)
    if list(entries) in (["lexicon"], ["readings"]):
        (only,) = entries.values()
        entries = only if isinstance(only, dict) else entries
    for written, readings in entries.items():
        if isinstance(readings, dict):
            raise InputError(
                f"TOML reads {written!r} as a table; "
                'if a written form has a dot, put it in quotes: "Node.js" = "..."'
            )
    return entries


def _from_table(text: str) -> dict[str, list[str]]:
    """Return the entries of a delimited table. The delimiter is the one that most lines have."""
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("# ")]
    delimiter = max("\t;,=:|", key=lambda mark: sum(mark in line for line in lines))
    # A comment is blanked, not dropped, so that rows keep their numbers.
    uncommented = ("" if line.startswith("# ") else line for line in text.split("\n"))
    rows = [row for row in read_records("the table", uncommented, delimiter) if any(row.cells)]
    header = _find_header([cells for _, cells in rows])
    if header:
        written_column = header.written_column
        rows = rows[header.row_index + 1 :]
    else:
        filled = (column for _, cells in rows for column, cell in enumerate(cells) if cell)
        written_column = min(filled, default=0)

    entries: dict[str, list[str]] = {}
    for line, cells in rows:
        written = cells[written_column] if written_column < len(cells) else ""
        if header:
            spoken = [cells[column] for column in header.reading_columns if column < len(cells)]
        else:
            spoken = list(cells[written_column + 1 :])
        readings = [part for cell in spoken for part in cell.split("|") if part.strip()]
        if not written or not readings:
            raise InputError(
                f"line {line} needs a written form and then a reading; "
                "separate them with a tab or a comma"
            )
        entries.setdefault(written, []).extend(readings)
    return entries


def _find_header(rows: Sequence[Sequence[str]]) -> _LexiconHeader | None:
    """Return the first row that names a column of written forms and one of readings, if any."""
    for row_index, cells in enumerate(rows[:_MAX_ROWS_BEFORE_HEADER]):
        names = [" ".join(cell.lower().replace("_", " ").split()) for cell in cells]
        spoken = [column for column, name in enumerate(names) if _SPOKEN_HEADING.fullmatch(name)]
        written = [column for column, name in enumerate(names) if name in _WRITTEN_HEADINGS]
        if spoken and written:
            # A later column without a heading holds more readings. One with another holds notes.
            unnamed = [
                column
                for column in range(spoken[0], max(map(len, rows)))
                if column >= len(names) or not names[column]
            ]
            return _LexiconHeader(row_index, written[0], spoken + unnamed)
    return None
