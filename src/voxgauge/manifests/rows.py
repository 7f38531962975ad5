"""From rows in any format to checked items."""

import json
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from voxgauge.audio.types import AudioSource, Waveform
from voxgauge.errors import InputError
from voxgauge.manifests.columns import NO_TEXTS, Columns, Named, named_transcripts, plain
from voxgauge.manifests.embedded import read_audio_value, store_audio
from voxgauge.manifests.folders import TEXT_SUFFIXES
from voxgauge.manifests.item import Benchmark, Item
from voxgauge.manifests.list_columns import for_table, standard_language
from voxgauge.manifests.paths import RAW_BYTE, Finder, Resolver, is_file, parts_of, stem_of
from voxgauge.manifests.roles import ColumnRoles
from voxgauge.manifests.table import Row, Table, check_row_count, is_blank, is_missing, some
from voxgauge.manifests.turns import PROMPT, turns_of
from voxgauge.records.scores import REGION
from voxgauge.text import check_text, language_code
from voxgauge.text.codes import language_tag

_RATE_OF = {"audio": "sample_rate", "ref_audio": "ref_sample_rate", "gt_audio": "gt_sample_rate"}
_SPREADSHEET_ERRORS = frozenset({"#NAME?", "#REF!", "#VALUE!", "#N/A", "#DIV/0!", "#ERROR!"})
_SURROGATE = re.compile("[\ud800-\udfff]")
_NO_BREAK_SPACE = re.compile(r"(?<!\d)\xa0|\xa0(?!\d)")  # between digits it groups thousands
_URL = re.compile(r"(?!file:)[a-z][a-z0-9]+://")
_MAX_PATH_LENGTH = 4096
_SAME_IN_TAKES = ("text", "text_normalized", "lang", "subset", "voice_id")


def read_items(table: Table, lang: str, store: Path | None, named: Named = ()) -> Benchmark:
    """Embedded audio is written to `store`, or stays in memory if there is none."""
    named = for_table(named, table)
    reader, path = _RowReader(table, lang, store, named), table.path
    source = path or "The data"
    items, audio_names = [], []
    seen: dict[str, object] = {}
    for count, row in enumerate(table.rows, 1):
        check_row_count(count, source)
        if all(map(is_blank, row.cells.values())):
            continue
        try:
            item, audio_name = reader.read(row)
        except InputError as error:
            raise InputError(f"{row.origin}: {error}") from error
        seen.update(row.cells)
        items.append(item)
        audio_names.append(audio_name)
    if not items:
        raise InputError(f"{source} has no rows to score.")
    for field, column in named:
        if column and plain(column) not in map(plain, seen):
            raise InputError(
                f"--column {field}={column}: {source} has no such column, "
                f"only {some(list(seen), 20)}."
            )
    _check_spellings(items, audio_names)
    _check_texts_are_not_files(items, table.roots)
    benchmark = Benchmark(
        name="items" if path is None else path.name if path.is_dir() else path.stem,
        items=tuple(_without_unused_transcripts(_with_ids(items, audio_names))),
        n_total=max(table.n_total, len(items)),
        path=path,
        notes=table.notes,
        transcripts_named=bool(named_transcripts(named)),
    )
    # Row numbers start from 0 as often as from 1, so they cannot be trusted to find clips.
    has_names = any(item.id for item in items) or any(audio_names)
    return benchmark if has_names else replace(benchmark, layouts=())


def check_unique_ids(items: tuple[Item, ...]) -> None:
    first: dict[str, Item] = {}
    takes: dict[tuple[str, str], Item] = {}
    for item in items:
        if (earlier := takes.setdefault((item.id, item.take), item)) is not item:
            raise InputError(
                f"{item.origin}: the id {item.id!r} is repeated from {earlier.origin}. "
                "Give each item its own id, or each take of one its own value in a `take` column."
            )
        earlier = first.setdefault(item.id, item)
        for field in _SAME_IN_TAKES if earlier is not item else ():
            if getattr(item, field) != getattr(earlier, field):
                raise InputError(
                    f"{item.origin}: this take of {item.id!r} has another `{field}` than the one "
                    f"at {earlier.origin}. Give each item its own id."
                )


def with_default_region(items: tuple[Item, ...], lang: str | None) -> tuple[Item, ...]:
    """The region of `--lang` goes to the items in that language that name none."""
    tag = language_tag(lang) if lang else ""
    return tuple(item if item.extra.get(REGION) else _with_region(item, tag) for item in items)


def _with_region(item: Item, tag: str) -> Item:
    """The item with the region of a tag such as en-GB, if that is its language."""
    lang, _, region = tag.partition("-")
    if not region or lang != item.lang:
        return item
    return replace(item, extra={**item.extra, REGION: region})


class _RowReader:
    def __init__(self, table: Table, lang: str, store: Path | None, named: Named) -> None:
        finder = Finder()
        self._resolvers: dict[str, Resolver] = defaultdict(lambda: Resolver(table.roots, finder))
        self._lang, self._store, self._named = lang, store, named
        self._roles = ColumnRoles(named)
        self._is_list = bool(table.listed)

    def read(self, row: Row) -> tuple[Item, str]:
        """The item, and its clip's name as the row spells it."""
        columns = self._roles.columns_of(row)
        cells = {field: row.cells[name] for field, name in columns.fields.items()}
        cells = {field: value for field, value in cells.items() if not is_blank(value)}

        def words(field: str) -> str:
            return _as_text(cells[field], field) if field in cells else ""

        text = _NO_BREAK_SPACE.sub(" ", words("text"))
        if NO_TEXTS not in self._named:
            _check_has_text(text, columns, row)
            check_text(text)
        if text_normalized := words("text_normalized"):
            check_text(text_normalized)
        found = ((f, self._audio(f, cells)) for f in cells if f.startswith(PROMPT))
        prompts = {field: audio for field, audio in found if audio is not None}
        turns = turns_of(text, [field.removeprefix(PROMPT) for field in prompts])
        language = standard_language(words("lang")) if self._is_list else words("lang")
        item = Item(
            id=words("id"),
            text=text,
            lang=language_code(language) if language else self._lang,
            audio=self._audio("audio", cells),
            ref_audio=prompts[PROMPT + turns[0].speaker]
            if turns
            else self._audio("ref_audio", cells),
            turns=turns,
            prompts=prompts,
            gt_audio=self._audio("gt_audio", cells),
            text_normalized=text_normalized,
            ref_text=words("ref_text"),
            voice_id=sys.intern(words("voice_id")),
            subset=sys.intern(words("subset")),
            transcripts={
                label: _as_text(row.cells[column], column)
                for label, column in columns.transcripts.items()
                if not is_missing(row.cells[column])
            },
            extra={name: _as_label(row.cells[column]) for name, column in columns.extra.items()},
            origin=row.origin,
            output_wav=words("output_wav").replace("\\", "/"),
        )
        if language:
            item = _with_region(item, language_tag(language))
        return item, _audio_name(cells.get("audio")) or item.output_wav

    def _audio(self, field: str, cells: Mapping[str, object]) -> AudioSource | None:
        value = cells.get(field)
        if isinstance(value, int):  # a spreadsheet's view of a file named 12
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
                raise InputError(f"`{field}` is not a path: {written[:60]!r}.")
            return self._resolvers[field].resolve(written)
        if isinstance(audio, bytes | Waveform) and self._store:
            return store_audio(audio, self._store)
        return audio


def _check_has_text(text: str, columns: Columns, row: Row) -> None:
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
    if isinstance(value, Mapping | list | tuple | bytes) or getattr(value, "ndim", False):
        raise InputError(f"`{column}` must be one piece of text, not {type(value).__name__}.")
    if isinstance(value, float) and value.is_integer():  # pandas turns 7 into 7.0 beside a gap
        value = int(value)
    text = str(value).strip()
    if not text.isascii() and _SURROGATE.search(text):
        raise InputError(f"`{column}` is not valid Unicode: {text[:60]!a}.")
    return unicodedata.normalize("NFC", text)


def _as_path(written: str, column: str) -> str:
    _as_text(RAW_BYTE.sub("", written), column)
    return unicodedata.normalize("NFC", written.strip())


def _as_label(value: object) -> str:
    """A cell of a column that is only carried along. Bulk data, such as samples, is left out."""
    if isinstance(value, list | tuple | dict):
        small = len(value) <= 20 and all(
            isinstance(part, str | int | float | None)
            for part in ([*value, *value.values()] if isinstance(value, dict) else value)
        )
        value = json.dumps(value, ensure_ascii=False) if small else None
    if is_missing(value) or isinstance(value, bytes | Waveform) or getattr(value, "ndim", False):
        return ""
    return _as_text(value, "a column")


def _audio_name(value: object) -> str:
    if isinstance(value, Mapping):
        value = value.get("path")
    return _as_path(str(value), "audio") if isinstance(value, str | Path) else ""


def _check_spellings(items: list[Item], audio_names: list[str]) -> None:
    """Letter case is forgiven in paths, which must not let a.wav stand in for a missing A.wav."""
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
    if not all(item.text.lower().endswith(TEXT_SUFFIXES) for item in items):
        return
    for item in items:
        if any(is_file(root / item.text.replace("\\", "/")) for root in roots):
            raise InputError(
                f"{item.origin}: the text column names files, such as {item.text}. Put the words "
                "in that column, or put each text file beside its clip and score their folder."
            )


def _with_ids(items: list[Item], audio_names: list[str]) -> list[Item]:
    """An item without an id is named after its clip, or failing that after its position."""
    if all(item.id for item in items):
        return items
    paths = [parts_of(stem_of(name)) for name in audio_names]
    distinct = {tuple(parts) for parts in paths if parts}
    longest = max(map(len, distinct), default=1)
    depth = next(  # as many folders as it takes to tell the clips apart
        (n for n in range(1, min(longest, 8)) if len({p[-n:] for p in distinct}) == len(distinct)),
        longest,
    )
    some_have_ids = any(item.id for item in items)
    uses: Counter[str] = Counter()
    named = []
    for position, (item, parts) in enumerate(zip(items, paths, strict=True), 1):
        if some_have_ids and not item.id and not parts:
            raise InputError(f"{item.origin}: the id is empty. Fill it in or remove the row.")
        name = "/".join(parts[-depth:]) or str(position)
        uses[name] += 1
        made_up = name if uses[name] == 1 else f"{name}#{uses[name]}"
        named.append(item if item.id else replace(item, id=made_up))
    return named


def _without_unused_transcripts(items: list[Item]) -> list[Item]:
    """A transcript column that nobody filled in does not say that every clip was silent."""
    labels = {label for item in items for label in item.transcripts}
    used = {label for item in items for label, text in item.transcripts.items() if text}
    if used == labels or (len(items) == 1 and items[0].audio is None):
        return items
    return [
        replace(item, transcripts={k: v for k, v in item.transcripts.items() if k in used})
        for item in items
    ]
