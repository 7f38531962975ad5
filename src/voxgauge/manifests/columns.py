"""Decides what each column of a manifest means, from its name and the user's --column choices.

A column is what the manifest has, under any name. A field is what voxgauge needs, such as `text` or
`ref_audio`. `columns.toml` lists the usual column names for each field.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from voxgauge.errors import InputError
from voxgauge.manifests.item import TAKE
from voxgauge.tables import read_data

_TABLES = read_data("manifests/columns.toml")
NAMES: dict[str, list[str]] = _TABLES["fields"]
AUDIO_OR_TEXT: dict[str, str] = _TABLES["audio_or_text"]
_BEST_RANK, _WORST_RANK = 0, 9
_LONGEST_NAME = 59  # characters
_TRANSCRIPTS = ("hypothesis", "hyp", "predtext", "asrtext", "asrtranscript")
# These may hold another form of the text, so they are transcripts only if there is no clip.
_PERHAPS_TRANSCRIPTS = ("transcript", "prediction", "asr")
# The same is true of `transcript_LABEL` if the label matches this pattern.
_FORM_OF_TEXT = re.compile(
    r"(^|_)(raw|clean|orig|(un)?norm|punct|lower|upper|verbatim|spoken|written|text|phon|roman|"
    r"translat|ref|tru|ground|gold|target|human|manual|correct)|^[a-z]{2}$"
)
_LABELLED_TRANSCRIPT = re.compile(r"transcript[_ -]+(.+)", re.IGNORECASE)
_SPEAKER_PROMPT = re.compile(r"refaudios([0-9]{1,2})")
_NOT_A_RECOGNISER = frozenset({"path", "file", "id", "length", "len", "source", "lang", "language"})

ColumnChoices = tuple[tuple[str, str], ...]  # (field, column) for each --column option
NO_TEXTS = ("text", "")  # This choice says that the clips have no texts.


@dataclass(frozen=True, slots=True)
class Columns:
    """Says which column holds each field, each supplied transcript and each extra value."""

    fields: dict[str, str]  # field -> column
    transcripts: dict[str, str]  # label -> column
    extra: dict[str, str]  # name in the results -> column


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Return a column's name without letter case or separators: `Audio Path` is `audiopath`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


# This gives the field and the rank of each known column name. A lower rank is a better match.
_MEANINGS = {
    plain(name): (field, rank)
    for field, groups in NAMES.items()
    for rank, group in enumerate(groups)
    for name in group.split()
}


def check_choices(columns: Mapping[str, str] | None) -> ColumnChoices:
    """Return the user's choices as pairs, or raise an InputError if one names an unknown field."""
    choices = tuple((columns or {}).items())
    for field, column in choices:
        if field not in (*NAMES, TAKE) and not _LABELLED_TRANSCRIPT.fullmatch(field):
            raise InputError(
                f"--column {field}={column}: there is no field {field!r}. "
                f"Choose from: {', '.join(NAMES)}, {TAKE}, transcript_LABEL."
            )
    return choices


def chosen_transcripts(choices: ColumnChoices) -> dict[str, str]:
    """Return the columns that the user asked to have scored as transcripts, by label."""
    columns = {}
    for field, column in choices:
        if match := _LABELLED_TRANSCRIPT.fullmatch(field):
            columns[_as_label(match[1])] = column
    return columns


def fields_in_header(cells: Iterable[str], choices: ColumnChoices = ()) -> set[str]:
    """Return the fields that these cells would name, if they were a header."""
    names = {plain(cell) for cell in cells if len(cell) <= _LONGEST_NAME}
    chosen = {field for field, column in choices if column and plain(column) in names}
    return chosen | {_MEANINGS[name][0] for name in names if name in _MEANINGS}


@lru_cache(maxsize=256)
def read_columns(
    names: tuple[str, ...], holding_audio: frozenset[str], choices: ColumnChoices
) -> Columns:
    """Return the meaning of each of a row's column names.

    `holding_audio` lists those columns of `AUDIO_OR_TEXT` whose values are audio. The user's
    `choices` win over the usual names.
    """
    by_plain_name = {plain(name): name for name in names if name.strip()}
    chosen = {
        field: by_plain_name[plain(column)]
        for field, column in choices
        if plain(column) in by_plain_name
    }
    others = [name for name in names if name.strip() and name not in chosen.values()]
    fields = {
        field: _best_column(field, candidates)
        for field, candidates in _candidates_by_field(others, holding_audio).items()
        if field not in dict(choices)
    }
    fields |= {field: column for field, column in chosen.items() if field in NAMES}

    transcripts = chosen_transcripts(tuple(chosen.items()))
    has_clip = "audio" in fields or bool(dict(choices).get("audio"))
    # A corpus with a `levenshtein` column has transcripts of its own human recordings.
    finds_transcripts = not chosen_transcripts(choices) and "levenshtein" not in by_plain_name
    extra = {}
    for name in others:
        if name in fields.values():
            continue
        if speaker := _SPEAKER_PROMPT.fullmatch(plain(name)):
            fields[f"ref_audio_S{int(speaker[1])}"] = name
        elif finds_transcripts and (label := _transcript_label(name, has_clip=has_clip)):
            transcripts[label] = name
        else:
            extra[unicodedata.normalize("NFC", name.strip().lower())] = name
    if TAKE in chosen:
        extra[TAKE] = chosen[TAKE]
    return Columns(fields, transcripts, extra)


def _candidates_by_field(
    names: Iterable[str], holding_audio: frozenset[str]
) -> dict[str, list[tuple[int, str]]]:
    """Return, for each field, the rank and the name of every column that could hold it."""
    candidates: dict[str, list[tuple[int, str]]] = {}
    for name in names:
        if name in holding_audio:
            field = AUDIO_OR_TEXT[plain(name)]
            rank = _BEST_RANK if field == "audio" else _WORST_RANK
        elif plain(name) in _MEANINGS:
            field, rank = _MEANINGS[plain(name)]
        else:
            continue
        candidates.setdefault(field, []).append((rank, name))
    return candidates


def _best_column(field: str, candidates: list[tuple[int, str]]) -> str:
    """Return the column of the best rank, or raise an InputError if another is as likely."""
    (best_rank, best), *others = sorted(candidates)
    for rank, other in others:
        # Beside `reference` or `target`, a `transcript` may be a recogniser's hypothesis.
        may_be_hypothesis = (
            plain(best).startswith("transcript")
            and plain(other) in AUDIO_OR_TEXT
            and plain(other) != "prompt"
        )
        if rank == best_rank or may_be_hypothesis:
            raise InputError(
                f"the columns {best!r} and {other!r} could both be `{field}`. "
                f"Name the right one: --column {field}=COLUMN."
            )
    return best


def _transcript_label(name: str, *, has_clip: bool) -> str:
    """Return the label of the transcripts in this column, or "" if it holds no transcripts."""
    if plain(name) in _TRANSCRIPTS or (plain(name) in _PERHAPS_TRANSCRIPTS and not has_clip):
        return "supplied" if plain(name) == "transcript" else _as_label(name)
    labelled = _LABELLED_TRANSCRIPT.fullmatch(name.strip())
    if not labelled or plain(name) in _MEANINGS or plain(labelled[1]) in _NOT_A_RECOGNISER:
        return ""
    label = _as_label(labelled[1])
    return "" if has_clip and _FORM_OF_TEXT.search(label) else label


def _as_label(name: str) -> str:
    return re.sub(r"\W+", "_", name.strip().lower())
