"""Turns the rows of any manifest format into checked items."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from voxgauge.audio.types import AudioSource, Waveform
from voxgauge.errors import InputError
from voxgauge.manifests.columns import NO_TEXTS, ColumnChoices, Columns, chosen_transcripts, plain
from voxgauge.manifests.embedded import read_audio_value, store_audio
from voxgauge.manifests.folders import TEXT_SUFFIXES
from voxgauge.manifests.item import Benchmark, Item
from voxgauge.manifests.list_columns import choices_for_table, standard_language
from voxgauge.manifests.paths import RAW_BYTE, FileFinder, PathResolver, is_file, parts_of, stem_of
from voxgauge.manifests.roles import ColumnRoles
from voxgauge.manifests.table import (
    ManifestRow,
    ManifestTable,
    check_row_count,
    is_blank,
    is_missing,
    some,
)
from voxgauge.manifests.turns import PROMPT, turns_of
from voxgauge.records.scores import REGION, Turn
from voxgauge.text import check_text, language_code
from voxgauge.text.codes import language_tag

_RATE_OF = {"audio": "sample_rate", "ref_audio": "ref_sample_rate", "gt_audio": "gt_sample_rate"}
_SPREADSHEET_ERRORS = frozenset({"#NAME?", "#REF!", "#VALUE!", "#N/A", "#DIV/0!", "#ERROR!"})
_SURROGATE = re.compile("[\ud800-\udfff]")
_NO_BREAK_SPACE = re.compile(r"(?<!\d)\xa0|\xa0(?!\d)")  # Between digits, it groups thousands.
_URL = re.compile(r"(?!file:)[a-z][a-z0-9]+://")
_MAX_PATH_LENGTH = 4096
_SCALAR = str | int | float | None
_FIELDS_SHARED_BY_TAKES = ("text", "text_normalized", "lang", "subset", "voice_id")


def read_items(
    table: ManifestTable, lang: str, store: Path | None, choices: ColumnChoices = ()
) -> Benchmark:
    """Return a benchmark with an item for each row that is not blank.

    `lang` is the language of rows that name none. Embedded audio is written to the folder `store`,
    or stays in memory if that is None. An error's message starts with the row that caused it.
    """
    choices = choices_for_table(choices, table)
    reader, path = _RowReader(table, lang, store, choices), table.path
    source = path or "The data"
    items, audio_names = [], []
    column_names: dict[str, None] = {}  # This is a set that keeps its order.
    for count, row in enumerate(table.rows, 1):
        check_row_count(count, source)
        if all(map(is_blank, row.cells.values())):
            continue
        try:
            item, audio_name = reader.read(row)
        except InputError as error:
            raise InputError(f"{row.origin}: {error}") from error
        column_names.update(dict.fromkeys(row.cells))
        items.append(item)
        audio_names.append(audio_name)
    if not items:
        raise InputError(f"{source} has no rows to score. Add a row for each clip.")
    for field, column in choices:
        if column and plain(column) not in map(plain, column_names):
            raise InputError(
                f"--column {field}={column}: {source} has no such column, "
                f"only {some(list(column_names), 20)}. Choose one of these."
            )
    _check_spellings(items, audio_names)
    _check_texts_are_not_files(items, table.roots)
    benchmark = Benchmark(
        name=_benchmark_name(path),
        items=tuple(_without_unused_transcripts(_with_ids(items, audio_names))),
        n_total=max(table.n_total, len(items)),
        path=path,
        notes=table.notes,
        transcripts_named=bool(chosen_transcripts(choices)),
    )
    # Row numbers start from 0 as often as from 1, so they cannot be trusted to find clips.
    has_names = any(item.id for item in items) or any(audio_names)
    return benchmark if has_names else replace(benchmark, layouts=())


def _benchmark_name(path: Path | None) -> str:
    if path is None:
        return "items"
    return path.name if path.is_dir() else path.stem


def check_unique_ids(items: tuple[Item, ...]) -> None:
    """Raise an InputError if items share an id, unless they are different takes of one text."""
    first_by_id: dict[str, Item] = {}
    first_by_take: dict[tuple[str, str], Item] = {}
    for item in items:
        earlier = first_by_take.setdefault((item.id, item.take), item)
        if earlier is not item:
            raise InputError(
                f"{item.origin}: the id {item.id!r} is repeated from {earlier.origin}. "
                "Give each item its own id. If the rows are repeated syntheses of one text, "
                "number them in a `take` column."
            )
        earlier = first_by_id.setdefault(item.id, item)
        for field in _FIELDS_SHARED_BY_TAKES:
            if getattr(item, field) != getattr(earlier, field):
                raise InputError(
                    f"{item.origin}: this take of {item.id!r} has another `{field}` than the one "
                    f"at {earlier.origin}. Make them the same, or give each item its own id."
                )


def with_default_region(items: tuple[Item, ...], lang: str | None) -> tuple[Item, ...]:
    """Return the items, with the region of `--lang` added to those that name no region."""
    tag = language_tag(lang) if lang else ""
    return tuple(item if item.extra.get(REGION) else _with_region(item, tag) for item in items)


def _with_region(item: Item, tag: str) -> Item:
    """Return the item with the region of a tag such as en-GB, if the language is the same."""
    lang, _, region = tag.partition("-")
    if not region or lang != item.lang:
        return item
    return replace(item, extra={**item.extra, REGION: region})


class _RowReader:
    """Makes an item of each row of one table."""

    def __init__(
        self, table: ManifestTable, lang: str, store: Path | None, choices: ColumnChoices
    ) -> None:
        finder = FileFinder()
        self._resolvers: dict[str, PathResolver] = defaultdict(
            lambda: PathResolver(table.roots, finder)
        )
        self._lang, self._store, self._choices = lang, store, choices
        self._roles = ColumnRoles(choices)
        self._is_list = bool(table.list_columns)

    def read(self, row: ManifestRow) -> tuple[Item, str]:
        """Return the row's item, and the name of its clip as the row writes it."""
        columns = self._roles.columns_of(row)
        cells = {field: row.cells[name] for field, name in columns.fields.items()}
        cells = {field: value for field, value in cells.items() if not is_blank(value)}

        def words(field: str) -> str:
            return _as_text(cells[field], field) if field in cells else ""

        text = _NO_BREAK_SPACE.sub(" ", words("text"))
        if NO_TEXTS not in self._choices:
            _check_has_text(text, columns, row)
            check_text(text)
        if text_normalized := words("text_normalized"):
            check_text(text_normalized)
        prompts = self._speaker_prompts(cells)
        turns = turns_of(text, [field.removeprefix(PROMPT) for field in prompts])
        language = standard_language(words("lang")) if self._is_list else words("lang")
        item = Item(
            id=words("id"),
            text=text,
            lang=language_code(language) if language else self._lang,
            audio=self._audio("audio", cells),
            ref_audio=self._voice_prompt(cells, turns, prompts),
            turns=turns,
            prompts=prompts,
            gt_audio=self._audio("gt_audio", cells),
            text_normalized=text_normalized,
            ref_text=words("ref_text"),
            voice_id=words("voice_id"),
            subset=words("subset"),
            transcripts={
                label: _as_text(row.cells[column], column)
                for label, column in columns.transcripts.items()
                if not is_missing(row.cells[column])
            },
            extra={
                name: _as_extra_value(row.cells[column]) for name, column in columns.extra.items()
            },
            origin=row.origin,
            output_wav=words("output_wav").replace("\\", "/"),
        )
        if language:
            item = _with_region(item, language_tag(language))
        return item, _audio_name(cells.get("audio")) or item.output_wav

    def _speaker_prompts(self, cells: Mapping[str, object]) -> dict[str, AudioSource]:
        """Return the voice prompt of each speaker of a dialogue, by its field."""
        prompts = {field: self._audio(field, cells) for field in cells if field.startswith(PROMPT)}
        return {field: audio for field, audio in prompts.items() if audio is not None}

    def _voice_prompt(
        self, cells: Mapping[str, object], turns: Sequence[Turn], prompts: Mapping[str, AudioSource]
    ) -> AudioSource | None:
        """Return the row's `ref_audio` or, in a dialogue, the prompt of the first speaker."""
        return prompts[PROMPT + turns[0].speaker] if turns else self._audio("ref_audio", cells)

    def _audio(self, field: str, cells: Mapping[str, object]) -> AudioSource | None:
        """Return the audio of a field: an absolute path, or the audio that the cell holds."""
        value = cells.get(field)
        if isinstance(value, int):  # A spreadsheet turns a file named 12 into a number.
            value = str(value)
        try:
            rate = _RATE_OF.get(field, _RATE_OF["ref_audio"])
            audio = read_audio_value(value, cells.get(rate, cells.get("sample_rate")))
        except InputError as error:
            raise InputError(f"`{field}`: {error}") from error
        if isinstance(audio, str):
            written = _as_path(audio, field)
            if _URL.match(written):
                raise InputError(f"`{field}` is a URL. Download the audio and give its path.")
            if "\0" in written or len(written) > _MAX_PATH_LENGTH:
                raise InputError(
                    f"`{field}` is not a path: {written[:60]!r}. Give the path of an audio file."
                )
            return self._resolvers[field].resolve(written)
        if isinstance(audio, bytes | Waveform) and self._store:
            return store_audio(audio, self._store)
        return audio


def _check_has_text(text: str, columns: Columns, row: ManifestRow) -> None:
    """Raise an InputError if the row has no text column, or no real text in it."""
    if "text" not in columns.fields:
        raise InputError(
            f"there is no `text` column, only {some(list(row.cells), 20)}. "
            "Name the column that holds the words to say: --column text=COLUMN. "
            "For clips without texts, pass --column text=."
        )
    if not text:
        filled = [value for value in row.cells.values() if isinstance(value, str) and value]
        raise InputError(
            f"`{columns.fields['text']}` is empty in the row with {some(filled, 3) or 'no words'}. "
            "Fill it in or remove the row."
        )
    if text in _SPREADSHEET_ERRORS:
        raise InputError(
            f"the text is the spreadsheet error {text}. Format the column as Text and retype it."
        )


def _as_text(value: object, column: str) -> str:
    """Return a cell as stripped text in Unicode's composed form. `column` is for messages."""
    if isinstance(value, Mapping | list | tuple | bytes) or getattr(value, "ndim", False):
        raise InputError(
            f"`{column}` must be one piece of text, not {type(value).__name__}. "
            "Give each text a row of its own."
        )
    if isinstance(value, float) and value.is_integer():  # pandas may have turned 7 into 7.0.
        value = int(value)
    text = str(value).strip()
    if not text.isascii() and _SURROGATE.search(text):
        raise InputError(f"`{column}` is not valid Unicode: {text[:60]!a}. Type it again.")
    return unicodedata.normalize("NFC", text)


def _as_path(written: str, column: str) -> str:
    """Return a cell as a path. Unlike a text, a path may hold bytes that are not UTF-8."""
    _as_text(RAW_BYTE.sub("", written), column)  # This checks the rest of the path.
    return unicodedata.normalize("NFC", written.strip())


def _as_extra_value(value: object) -> str:
    """Return the cell of an extra column as text. Bulk data, such as samples, becomes ""."""
    if isinstance(value, list | tuple | dict):
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        is_small = len(value) <= 20 and all(isinstance(part, _SCALAR) for part in parts)
        value = json.dumps(value, ensure_ascii=False) if is_small else None
    if is_missing(value) or isinstance(value, bytes | Waveform) or getattr(value, "ndim", False):
        return ""
    return _as_text(value, "a column")


def _audio_name(value: object) -> str:
    """Return the path in an audio cell as it is written, or "" if the cell has no path."""
    if isinstance(value, Mapping):
        value = value.get("path")
    return _as_path(str(value), "audio") if isinstance(value, str | Path) else ""


def _check_spellings(items: list[Item], audio_names: list[str]) -> None:
    """Raise an InputError if two rows reach one file by names that differ in letter case.

    Letter case is ignored in paths, so a.wav would otherwise be scored in place of a missing A.wav.
    """
    spellings: dict[Path, str] = {}
    for item, name in zip(items, audio_names, strict=True):
        if isinstance(item.audio, Path):
            own = "".join(parts_of(name)[-1:])
            other = spellings.setdefault(item.audio, own)
            if other != own and other.casefold() == own.casefold():
                raise InputError(
                    f"{item.origin}: {own} and {other} are one file, {item.audio}. "
                    "Give each item a file of its own, or spell the name one way."
                )


def _check_texts_are_not_files(items: list[Item], roots: tuple[Path, ...]) -> None:
    """Raise an InputError if the text column holds the names of text files."""
    if not all(item.text.lower().endswith(TEXT_SUFFIXES) for item in items):
        return
    for item in items:
        if any(is_file(root / item.text.replace("\\", "/")) for root in roots):
            raise InputError(
                f"{item.origin}: the text column names files, such as {item.text}. Put the words "
                "in that column, or put each text file beside its clip and score their folder."
            )


def _with_ids(items: list[Item], audio_names: list[str]) -> list[Item]:
    """Return the items, each with an id. One that has none is named after its clip or position."""
    if all(item.id for item in items):
        return items
    paths = [parts_of(stem_of(name)) for name in audio_names]
    depth = _distinguishing_depth(paths)
    some_have_ids = any(item.id for item in items)
    name_counts: Counter[str] = Counter()
    with_ids = []
    for position, (item, parts) in enumerate(zip(items, paths, strict=True), 1):
        if some_have_ids and not item.id and not parts:
            raise InputError(f"{item.origin}: the id is empty. Fill it in or remove the row.")
        name = "/".join(parts[-depth:]) or str(position)
        name_counts[name] += 1
        new_id = name if name_counts[name] == 1 else f"{name}#{name_counts[name]}"
        with_ids.append(item if item.id else replace(item, id=new_id))
    return with_ids


def _distinguishing_depth(paths: list[list[str]]) -> int:
    """Return how many parts from the end of each path it takes to tell the paths apart."""
    distinct = {tuple(parts) for parts in paths if parts}
    longest = max(map(len, distinct), default=1)
    for depth in range(1, min(longest, 8)):
        if len({parts[-depth:] for parts in distinct}) == len(distinct):
            return depth
    return longest


def _without_unused_transcripts(items: list[Item]) -> list[Item]:
    """Return the items without any transcript column that is empty in all rows.

    Nobody filled such a column in. It does not mean that every clip was silent.
    """
    labels = {label for item in items for label in item.transcripts}
    used = {label for item in items for label, text in item.transcripts.items() if text}
    if used == labels or (len(items) == 1 and items[0].audio is None):
        return items
    kept = []
    for item in items:
        transcripts = {label: text for label, text in item.transcripts.items() if label in used}
        kept.append(replace(item, transcripts=transcripts))
    return kept
