"""Decides what the columns of a list without a header hold, from all of its lines together."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import regex
from rapidfuzz import fuzz

from voxgauge.errors import InputError
from voxgauge.manifests.columns import ColumnChoices, plain
from voxgauge.manifests.paths import names_audio
from voxgauge.manifests.table import ManifestTable
from voxgauge.text import language_code

ListLines = dict[str, list[str]]  # the cells of each line, by its origin
_LANGUAGE_ALIASES = {"jp": "ja", "kr": "ko", "sp": "es"}  # in GPT-SoVITS and its relatives

_Value = TypeVar("_Value")
_POSITION = re.compile(r"column([1-9][0-9]?)")
_LANGUAGE_TAG = re.compile(r"([a-z]{2}|yue)([-_][a-z]{2,4})?", re.IGNORECASE)
_DECIMAL = re.compile(r"\d+\.\d+")
_EAST_ASIAN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_WORD = regex.compile(rf"{_EAST_ASIAN.pattern}|[\p{{L}}\p{{M}}]+")
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…][\p{P}\s]*$")
_NAME_CHARACTERS = regex.compile(r"[\w\s\p{Pd}.,'’·・()#@/&+]+")
_LONGEST_NAME = 40  # characters
_LONGEST_EAST_ASIAN_NAME = 6  # characters
_MOST_NAME_WORDS = 3
_MOST_CAPITALISED_NAME_WORDS = 5
_SAME_TEXT_RATIO = 70  # on RapidFuzz's scale of 0 to 100


def choices_for_table(choices: ColumnChoices, table: ManifestTable) -> ColumnChoices:
    """Return the user's choices, in terms of the column names that the table's rows have.

    The reader of a list has already renamed `column3` to the field that the user chose for it.
    """
    if not table.list_columns:
        return choices
    return tuple(
        (field, column if _position(column) is None else field) for field, column in choices
    )


def names_by_position(choices: ColumnChoices) -> bool:
    """Return whether the user named any column by its position."""
    return any(_position(column) is not None for _, column in choices)


def standard_language(spelling: str) -> str:
    """Return the usual code for a language as a list spells it."""
    return _LANGUAGE_ALIASES.get(spelling.lower(), spelling)


def _position(column: str) -> int | None:
    """Return the position that a name such as `column3` stands for, counted from 0."""
    match = _POSITION.fullmatch(plain(column))
    return int(match[1]) - 1 if match else None


def name_columns(path: Path, lines: ListLines, choices: ColumnChoices) -> tuple[str, ...]:
    """Return the name of each column, or raise an InputError if the lines leave that in doubt."""
    rows = list(lines.values())
    width = max(map(len, rows))
    first = "audio" if any(names_audio(cells[0]) for cells in rows) else "id"
    chosen = {}
    for field, column in choices:
        if (position := _position(column)) is not None:
            chosen[position] = field
    if chosen:
        return _names_as_chosen(path, chosen, first, width)

    names: tuple[str, ...] | None = None
    if min(map(len, rows)) >= 2 and width == 3 and _has_text_and_its_reading(rows):
        names = ("text", "text_normalized")
    else:
        _check_same_width(lines)
        if width == 2:
            names = ("text",)
        elif width == 3:
            names = _name_second_and_third(rows, has_paths=first == "audio")
        elif width == 4 and _has_speaker_and_language(rows):
            names = ("voice_id", "lang", "text")
    if names is None or _text_comes_first(rows):
        origin, cells = next(iter(lines.items()))
        raise _unclear_columns_error(path, origin, cells, clip_is_first=not _text_comes_first(rows))
    return (first, *names)


def _names_as_chosen(path: Path, chosen: dict[int, str], first: str, width: int) -> tuple[str, ...]:
    """Return the names of all `width` columns, given the fields that the user chose by position.

    The first column gets the name `first`, unless the user chose that field or that column.
    """
    if max(chosen) >= width:
        raise InputError(
            f"--column {chosen[max(chosen)]}=column{max(chosen) + 1}: "
            f"the lines of {path} have only {width} columns. Choose one of those."
        )
    if first not in chosen.values():
        chosen = {0: first} | chosen
    return tuple(chosen.get(index, f"column{index + 1}") for index in range(width))


def _check_same_width(lines: ListLines) -> None:
    widths = [len(cells) for cells in lines.values()]
    usual = max(sorted(set(widths)), key=widths.count)
    for origin, cells in lines.items():
        if len(cells) != usual:
            raise InputError(
                f"{origin}: most lines have {usual} columns, but this line has {len(cells)}. "
                "Remove a title or a stray separator, or add a header that names the columns."
            )


def _unclear_columns_error(
    path: Path, origin: str, cells: Sequence[str], *, clip_is_first: bool
) -> InputError:
    if clip_is_first:
        cause = "it is not clear which column holds the text"
    else:
        cause = "its first column is not the clip's name"
    shown = ", ".join(f"column{n} is {cell[:40]!r}" for n, cell in enumerate(cells[:8], 1))
    return InputError(
        f"{path} has no header, and {cause}. In {origin}, {shown}. Name the columns, as in "
        "--column text=column3 --column voice_id=column2, or add a header such as "
        "audio|speaker|text."
    )


def _text_comes_first(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether the first column seems to be the text, and the clip's name comes later."""
    if any(names_audio(cell) for cells in rows for cell in cells[1:2]):
        return True
    has_words_first = _mostly(rows, lambda cells: " " in cells[0] and not names_audio(cells[0]))
    return has_words_first and all(" " not in cells[-1] for cells in rows)


def _has_text_and_its_reading(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether the third column repeats the second, apart from numbers and abbreviations."""
    pairs = [(cells[1], cells[2]) for cells in rows if len(cells) == 3]
    n_texts, n_readings = len({text for text, _ in pairs}), len({read for _, read in pairs})
    if 2 * min(n_texts, n_readings) <= max(n_texts, n_readings):
        return False  # One value goes with many others, as a speaker does.
    # A text such as "$5" has no word to compare, so it decides nothing.
    comparable = [pair for pair in pairs if pair[0] == pair[1] or _WORD.search(pair[0])]
    n_alike = sum(_is_reading_of(*pair) for pair in comparable)
    return n_alike > 0 and 2 * n_alike >= len(comparable)


def _is_reading_of(text: str, reading: str) -> bool:
    """Return whether `reading` could be `text` with its numbers and abbreviations spelled out."""
    if text == reading:
        return True
    words, read = _WORD.findall(text.casefold()), _WORD.findall(reading.casefold())
    if fuzz.ratio(" ".join(words), " ".join(read)) >= _SAME_TEXT_RATIO:
        return True
    # A number becomes many words, so only the words around it are looked for.
    has_number = _has_digit(text) and not _is_identifier(text)
    return has_number and 2 * len(set(words) & set(read)) >= len(set(words))


def _name_second_and_third(
    rows: Sequence[Sequence[str]], *, has_paths: bool
) -> tuple[str, str] | None:
    """Return the names of the last two of three columns, or None if they are in doubt.

    `has_paths` says whether the first column holds paths of clips, and not ids.
    """
    second, third = [cells[1] for cells in rows], [cells[2] for cells in rows]
    if all(map(_DECIMAL.fullmatch, third)) and _mostly(second, _WORD.search):
        return ("text", "column3")  # It is a duration or a score.
    if not has_paths and _may_be_numbers_and_readings(second, third):
        # In `u1|1999|nineteen ninety-nine`, 1999 could be a speaker. $5 and 3:30 could not.
        has_symbols = not all(_could_be_name(cell) or _DECIMAL.fullmatch(cell) for cell in second)
        return ("text", "text_normalized") if has_symbols else None
    if _are_speakers(second, beside=third):
        return ("voice_id", "text")
    if _are_speakers(third, beside=second):
        return ("text", "voice_id")
    return None


def _may_be_numbers_and_readings(second: Sequence[str], third: Sequence[str]) -> bool:
    """Return whether the second column may hold numbers that the third spells out."""
    varies = 2 * len(set(second)) > len(second) and 2 * len(set(third)) > len(third)
    has_numbers = _mostly(second, _has_digit) and not _mostly(third, _has_digit)
    return varies and has_numbers and not _mostly(third, _ends_as_sentence)


def _are_speakers(names: Sequence[str], beside: Sequence[str]) -> bool:
    """Return whether every one of `names` could be a name, and `beside` plainly holds texts."""
    distinct = set(names) - {""}
    if not all(map(_could_be_name, distinct)):
        return False
    if _mostly(beside, _ends_as_sentence):
        return True
    # Without punctuation, the texts must at least vary as much as the names do.
    n_texts = len(set(beside))
    if n_texts < len(distinct):
        return False
    if _mostly(beside, lambda text: _WORD.search(text) and not _could_be_name(text)):
        return True
    # Short phrases could be names too, but not beside ids or beside single words that recur.
    are_ids = all(map(_is_identifier, distinct))
    are_recurring_words = len(distinct) < n_texts and not any(" " in name for name in distinct)
    are_phrases = _mostly(beside, lambda text: " " in text and not text.istitle())
    return are_phrases and (are_ids or are_recurring_words)


def _has_speaker_and_language(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether four columns are GPT-SoVITS's: clip, speaker, language and text."""
    speakers, languages = {cells[1] for cells in rows} - {""}, {cells[2] for cells in rows}
    has_texts_second = _mostly([cells[1] for cells in rows], _ends_as_sentence)
    if has_texts_second or not all(map(_is_language, languages)):
        return False
    return all(map(_could_be_name, speakers)) or _are_speakers_by_count(rows)


def _are_speakers_by_count(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether the second column has fewer distinct values than the texts have.

    GPT-SoVITS names the speaker after a folder, so the value need not look like a name.
    """
    return len({cells[1] for cells in rows}) < len({cells[3] for cells in rows})


def _is_language(cell: str) -> bool:
    if not _LANGUAGE_TAG.fullmatch(cell):
        return False
    try:
        language_code(standard_language(cell))
    except InputError:
        return False
    return True


def _could_be_name(cell: str) -> bool:
    """Return whether the cell is short and plain enough to be a speaker's name."""
    if len(cell) > _LONGEST_NAME or len(_EAST_ASIAN.findall(cell)) > _LONGEST_EAST_ASIAN_NAME:
        return False
    if _ends_as_sentence(cell) or _DECIMAL.fullmatch(cell) or names_audio(cell):
        return False
    if not _NAME_CHARACTERS.fullmatch(cell):
        return False
    most_words = _MOST_CAPITALISED_NAME_WORDS if cell.istitle() else _MOST_NAME_WORDS
    return len(cell.split()) <= most_words


def _ends_as_sentence(cell: str) -> bool:
    """Return whether the cell ends as a sentence does. "Mary A." and "John Smith Jr." do not."""
    words = cell.split()
    if len(words) > 1 and cell.istitle() and words[-1].endswith(".") and len(words[-1]) <= 3:
        return False
    return bool(_SENTENCE_END.search(cell[-20:]))


def _is_identifier(cell: str) -> bool:
    """Return whether this is an id such as 12, p225 or spk_1."""
    return bool(re.fullmatch(r"[\w-]+", cell, re.ASCII)) and _has_digit(cell)


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _mostly(values: Sequence[_Value], test: Callable[[_Value], object]) -> bool:
    """Return whether more than half of the values pass the test."""
    return 2 * sum(1 for value in values if test(value)) > len(values)
