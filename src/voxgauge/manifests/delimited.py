"""Reads CSV, TSV and similar text files, whose header may come after a title or blank lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from voxgauge.errors import InputError
from voxgauge.manifests.columns import NO_TEXTS, ColumnChoices, fields_in_header, plain
from voxgauge.manifests.paths import names_audio
from voxgauge.manifests.table import ManifestRow, some
from voxgauge.tables import read_records, split_line

HEADER_SEARCH_ROWS = 50
_SENTENCE_ENDS = (".", "!", "?")


class HeaderLine(NamedTuple):
    """Says where a file's header is, and which character separates the cells."""

    position: int  # among the file's lines, counted from 0
    delimiter: str


def header_score(cells: Sequence[str], choices: ColumnChoices) -> int:
    """Return how many fields these cells name, or 0 if they cannot be the header.

    A header must name the text or, if the clips have no texts, the clip or its id.
    """
    if any(map(names_audio, cells)):
        return 0
    # A cell such as "Text." is a sentence, and not the name of a column.
    names = [cell for cell in cells if not cell.endswith(_SENTENCE_ENDS)]
    fields = fields_in_header(names, choices)
    needed = {"audio", "id"} if NO_TEXTS in choices else {"text"}
    return len(fields) if needed & fields else 0


def find_header(lines: list[str], choices: ColumnChoices) -> HeaderLine | None:
    """Return the line near the top that names the most fields, or None if none is a header."""
    first = next((position for position, line in enumerate(lines) if line.strip()), 0)
    top = lines[: first + HEADER_SEARCH_ROWS]
    # Sentences hold commas but no tabs or pipes. If most lines have one, it is the delimiter.
    n_filled = sum(1 for line in top if line)
    common = [mark for mark in "\t|" if 2 * sum(mark in line for line in top) > n_filled]

    best, best_quality = None, (0, False)
    for position, line in enumerate(top):
        delimiters = [mark for mark in common if mark in line.strip()] or list(",\t;|")
        for delimiter in delimiters:
            cells = split_line(line, delimiter)
            score = header_score(cells, choices)
            if score == 1 and len(cells) > 1 and any(map(str.isdigit, cells[0])):
                continue  # This is a row with an id and a text of one word.
            is_in_doubt = position > first or line.rstrip().endswith(_SENTENCE_ENDS)
            if is_in_doubt and _may_be_a_row(line, delimiter, score, len(cells)):
                continue
            quality = (score, len(cells) > 1)
            if score and quality > best_quality:
                best, best_quality = HeaderLine(position, delimiter), quality
    return best


def _may_be_a_row(line: str, delimiter: str, score: int, n_cells: int) -> bool:
    """Return whether the `score` column names in this line could also be words of a text."""
    if delimiter in "\t|":
        return score == 1
    is_spaced_like_prose = line.count(delimiter) == line.count(delimiter + " ")
    return is_spaced_like_prose and 2 * score <= n_cells


def read_delimited(path: Path, lines: list[str], header: HeaderLine) -> Iterator[ManifestRow]:
    """Return the rows below the header."""
    position, delimiter = header
    names, body = split_line(lines[position], delimiter), lines[position + 1 :]
    first_number = position + 2  # Rows are numbered as an editor numbers lines.
    if len(names) > 1 or "audio" in fields_in_header(names):
        records = read_records(path.name, body, delimiter, width=len(names), start=first_number)
        return name_cells(path.name, names, records)

    # The only column is the text, so each line is a sentence and its commas separate nothing.
    words = (word for line in body[:HEADER_SEARCH_ROWS] for word in re.split(r"[\s,;|]", line))
    if any(names_audio(word.strip('"')) for word in words):
        raise no_header_error(path, lines)
    sentences = ([_as_one_cell(line, delimiter)] for line in body)
    return name_cells(path.name, names, enumerate(sentences, first_number))


def _as_one_cell(line: str, delimiter: str) -> str:
    """Return the whole line, without its CSV quoting if it is one quoted cell."""
    cells = split_line(line, delimiter)
    return cells[0] if len(cells) == 1 else line


def name_cells(
    source: str, header: Sequence[str], records: Iterable[tuple[int, Sequence[object]]]
) -> Iterator[ManifestRow]:
    """Yield a row for each (row number, cells), with the cells under the header's names.

    `source` names the file in messages. A row that is too short gets empty cells.
    """
    names = [name.strip() for name in header]
    while names and not names[-1]:
        names.pop()
    comparable = [plain(name) or name for name in names if name]
    if len(set(comparable)) < len(comparable):
        raise InputError(
            f"{source}: the header names a column twice: {some(names, 20)}. Give each column its "
            "own name. Letter case and punctuation do not make two names different."
        )
    for number, cells in records:
        origin = f"{source}, row {number}"
        if any(str(cell).strip() for cell in cells[len(names) :]):
            raise InputError(
                f"{origin}: it has more cells than the header's {len(names)}. If a text holds the "
                "separator, put that text in quotes. Otherwise, name every column in the header."
            )
        padded = [*cells[: len(names)], *[""] * (len(names) - len(cells))]
        if padded != names:  # Files that were joined end to end repeat their header.
            yield ManifestRow(origin, dict(zip(names, padded, strict=True)))


def no_header_error(path: Path, lines: Sequence[str]) -> InputError:
    """Return the error for a text file in which no header was found."""
    first = next((line for line in lines if line.strip()), None)
    if first is None:
        return InputError(f"{path} is empty. Add a header, such as text,audio, and a row per clip.")
    return InputError(
        f"{path}: found no header with a `text` column. The file starts with {first[:100]!r}. "
        "Name the columns in the first row, as in id,text,audio, or pass --column text=COLUMN. "
        "For clips without texts, pass --column text=."
    )
