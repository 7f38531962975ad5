"""The result files of webMUSHRA, and its configuration.

A row names a page and a condition. The configuration says which audio file that was.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path
from statistics import median
from typing import Any

import yaml

from voxgauge.errors import InputError
from voxgauge.manifests.columns import plain
from voxgauge.manifests.table import Row
from voxgauge.ratings.cells import text_of
from voxgauge.ratings.columns import Fields, existing_fields, listener_id_columns
from voxgauge.ratings.table import column_names, read_ratings_table
from voxgauge.ratings.types import RatingsTable, listeners_column
from voxgauge.wording import counted

RESULT_FILES = ("mushra.csv", "lms.csv", "lss.csv", "bs1116.csv")
_TEST, _SESSION, _PAGE = "session_test_id", "session_uuid", "trial_id"
_MUSHRA_SCORE = "rating_score"
# The columns of a condition and its rating, on a MUSHRA page, a Likert page and a BS.1116 page.
_LAYOUTS = (
    ("rating_stimulus", _MUSHRA_SCORE),
    ("stimuli", "stimuli_rating"),
    ("rating_non_reference", "rating_non_reference_score"),
    ("rating_reference", "rating_reference_score"),
)
_ANSWERS = frozenset({*chain(*_LAYOUTS), "rating_time", "rating_comment"})
_CHOICE = "choice_answer"  # of a paired comparison
_OWN_NAMES = {plain(name): name for name in (_TEST, _SESSION, _PAGE, _CHOICE, *chain(*_LAYOUTS))}
_MAX_CONFIG_BYTES = 2**24
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # It makes only texts, lists and mappings.

Audio = dict[tuple[str, str], str]  # the path of each page's conditions


def is_webmushra(names: Sequence[str]) -> bool:
    """Return whether these are the columns of a result file of webMUSHRA."""
    own = {_OWN_NAMES.get(plain(name)) for name in names}
    return _PAGE in own and (_CHOICE in own or any(condition in own for condition, _ in _LAYOUTS))


def read_webmushra(
    source: str, rows: Sequence[Row], chosen: Fields, path: Path | None
) -> RatingsTable:
    """Return the ratings in the rows of a result file. `source` names the file in messages.

    The rows are rewritten as an ordinary table, with a row for each rating. If the test's
    configuration is found near `path`, each rating also gets the path of its audio.
    """
    spelt = {name: _OWN_NAMES.get(plain(name), name) for name in column_names(rows)}
    rows = [
        Row(row.origin, {new: row.cells.get(old) for old, new in spelt.items()}) for row in rows
    ]
    names = list(spelt.values())
    if _CHOICE in names:
        raise InputError(
            f"{source} holds webMUSHRA's paired comparisons, which say whether listeners could "
            "tell a clip from the reference. They are not ratings."
        )
    own = existing_fields(source, names, chosen)
    layouts = [layout for layout in _LAYOUTS if layout[0] in names]
    if "rating" in own or "system" in own:
        layouts = [(own.get("system", layouts[0][0]), own.get("rating", layouts[0][1]))]
    if lacking := [score for _, score in layouts if score not in names]:
        raise InputError(f"{source} has no {lacking[0]}. Name the ratings: --column rating=COLUMN.")

    notes = []
    # A questionnaire may ask for an id, but some listeners may have left it out.
    ids = (name for name in (_SESSION, *listener_id_columns(names)) if name in names)
    filled = (name for name in ids if all(text_of(row.cells[name]) for row in rows))
    listener_column = own.get("listener", next(filled, ""))
    listeners: Sequence[object]
    if listener_column:
        listeners = [row.cells.get(listener_column) for row in rows]
    else:
        listeners = _sessions(source, rows, names, layouts[0][0])
        notes.append(
            f"{source} names no listeners. Its rows fall into "
            f"{counted(len(set(listeners)), 'session')}, and each counts as one listener."
        )

    tests = {text_of(row.cells.get(_TEST)) for row in rows}
    config, audio = _find_config(path, tests) if path else (None, {})
    long_rows = []
    for row, listener in zip(rows, listeners, strict=True):
        page = text_of(row.cells.get(own.get("item", _PAGE)))
        for condition_column, score_column in layouts:
            condition = text_of(row.cells.get(condition_column))
            cells = {
                "listener": listener,
                "system": condition,
                "item": page,
                "audio": row.cells.get(own.get("audio", "")) or audio.get((page, condition)),
                "rating": row.cells.get(score_column),
            }
            long_rows.append(Row(row.origin, cells))

    # Paths start from webMUSHRA's own folder, which holds configs/.
    roots = tuple(config.parents)[:3] if config else ()
    table = read_ratings_table(source, long_rows, {}, roots)
    if layouts[0][1] == _MUSHRA_SCORE and all(0 <= one.value <= 100 for one in table.ratings):
        table = table._replace(column=listeners_column("Listeners' MUSHRA", (0, 100)))
    return table._replace(inputs=(config,) if config else (), notes=(*notes, *table.notes))


def _sessions(source: str, rows: Sequence[Row], names: list[str], condition: str) -> list[int]:
    """Number the sessions of a file that has no `session_uuid`, as older releases wrote it.

    A session's rows are written together. They have the same answers to the questionnaire, and
    none rates a condition on one page twice. That may still join two sessions that had different
    pages, so a division into sessions of equal length is preferred where there is one.
    """
    before, after = names[: names.index(_PAGE)], names[names.index(_PAGE) + 1 :]
    questionnaire = [name for name in (after if _TEST in after else before) if name not in _ANSWERS]
    keys = [(text_of(row.cells.get(_PAGE)), text_of(row.cells.get(condition))) for row in rows]
    answers = ([text_of(row.cells.get(name)) for name in questionnaire] for row in rows)
    stretches = [len(list(alike)) for _, alike in groupby(answers)]

    lengths: list[int] = []
    start = 0
    for stretch in stretches:
        lengths += _lengths_without_repeats(keys[start : start + stretch])
        start += stretch
    common = math.gcd(*stretches)
    # A much shorter length would only be a common factor of sessions that differ.
    for length in range(min(common, max(lengths)), int(median(lengths)) // 2, -1):
        starts = range(0, len(keys), length)
        if common % length == 0 and all(len({*keys[at : at + length]}) == length for at in starts):
            lengths = [length] * len(starts)
            break

    sessions = [number for number, length in enumerate(lengths) for _ in range(length)]
    for part in zip(*keys, strict=True):
        # In a file that was sorted, each supposed session has one page, or one condition.
        if len(set(part)) > 1 and len(set(zip(sessions, part, strict=True))) < 1.5 * len(lengths):
            raise InputError(
                f"{source} names no listeners, and its rows do not fall into sessions. Use the "
                "file in the order that webMUSHRA wrote it, or pass --column listener=COLUMN."
            )
    return sessions


def _lengths_without_repeats(keys: Sequence[tuple[str, str]]) -> Iterator[int]:
    """Cut the keys before each one that would come a second time, and yield each part's length."""
    seen: set[tuple[str, str]] = set()
    for key in keys:
        if key in seen:
            yield len(seen)
            seen.clear()
        seen.add(key)
    yield len(seen)


def _find_config(results: Path, tests: set[str]) -> tuple[Path | None, Audio]:
    """Return the test's configuration file, and the audio file of each page's conditions.

    It is looked for beside the results, and in a configs/ above them. `tests` are the test ids.
    """
    folder = results.absolute().parent
    patterns = [(folder, "*.y*ml")]
    patterns += [(above, "configs/**/*.y*ml") for above in (folder, *folder.parents)[:3]]
    configs: list[Path] = []
    audio: Audio = {}
    conflicts = set()
    for path in (path for start, pattern in patterns for path in sorted(start.glob(pattern))):
        with suppress(OSError, yaml.YAMLError, RecursionError):  # It is another program's file.
            if path.stat().st_size > _MAX_CONFIG_BYTES:
                continue
            config = yaml.load(path.read_bytes(), _LOADER)
            if isinstance(config, dict) and text_of(config.get("testId")) in tests:
                configs.append(path)
                for key, file in _stimuli(config.get("pages")):
                    if audio.setdefault(key, file) != file:
                        conflicts.add(key)
    # Where two configurations of one test disagree, neither says what the listeners heard.
    agreed = {key: file for key, file in audio.items() if key not in conflicts}
    return configs[0] if configs else None, agreed


def _stimuli(pages: Any) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield each page's id and condition with its file. Pages may stand in nested lists."""
    unread, seen = [pages], set()
    while unread:
        page = unread.pop()
        if id(page) in seen:  # YAML can refer to one list many times, or from inside itself.
            continue
        seen.add(id(page))
        if isinstance(page, list):
            unread += page
        elif isinstance(page, dict) and isinstance(page.get("stimuli"), dict):
            files = {"reference": page.get("reference")} | page["stimuli"]
            for condition, file in files.items():
                if isinstance(file, str):
                    yield (text_of(page.get("id")), text_of(condition)), file
