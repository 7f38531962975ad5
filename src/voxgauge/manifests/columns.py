"""What a manifest's columns mean, under the names that people give them."""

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
TWO_SIDED: dict[str, str] = _TABLES["two_sided"]
_TRANSCRIPTS = ("hypothesis", "hyp", "predtext", "asrtext", "asrtranscript")
# These may as well hold the text in another form, so they never stand in for hearing a clip.
_PERHAPS_TRANSCRIPTS = ("transcript", "prediction", "asr")
_FORM_OF_TEXT = re.compile(
    r"(^|_)(raw|clean|orig|(un)?norm|punct|lower|upper|verbatim|spoken|written|text|phon|roman|"
    r"translat|ref|tru|ground|gold|target|human|manual|correct)|^[a-z]{2}$"
)
_LABELLED_TRANSCRIPT = re.compile(r"transcript[_ -]+(.+)", re.IGNORECASE)
_SPEAKER_PROMPT = re.compile(r"refaudios([0-9]{1,2})")
_NOT_A_RECOGNISER = frozenset({"path", "file", "id", "length", "len", "source", "lang", "language"})
Named = tuple[tuple[str, str], ...]  # the user's own choices: a field, and its column
NO_TEXTS = ("text", "")  # among them, it says that the clips have no texts


@dataclass(frozen=True, slots=True)
class Columns:
    fields: dict[str, str]  # field -> column
    transcripts: dict[str, str]  # label -> column
    extra: dict[str, str]  # name in the results -> column


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column's name without letter case or separators: `Audio Path` is `audio_path`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


_MEANINGS = {
    plain(name): (field, rank)
    for field, groups in NAMES.items()
    for rank, group in enumerate(groups)
    for name in group.split()
}


def check_named(columns: Mapping[str, str] | None) -> Named:
    for field, column in (columns or {}).items():
        if field not in (*NAMES, TAKE) and not _LABELLED_TRANSCRIPT.fullmatch(field):
            raise InputError(
                f"--column {field}={column}: there is no field {field!r}. "
                f"Choose from: {', '.join(NAMES)}, {TAKE}, transcript_LABEL."
            )
    return tuple((columns or {}).items())


def named_transcripts(named: Named) -> dict[str, str]:
    """The columns that the user asked to have scored as transcripts, by label."""
    return {_label(m[1]): column for f, column in named if (m := _LABELLED_TRANSCRIPT.fullmatch(f))}


def fields_named(cells: Iterable[str], named: Named = ()) -> set[str]:
    """The fields that these cells would name, if they were a header."""
    names = {plain(cell) for cell in cells if len(cell) < 60}
    own = {field for field, column in named if column and plain(column) in names}
    return own | {_MEANINGS[name][0] for name in names if name in _MEANINGS}


@lru_cache(maxsize=256)
def read_columns(names: tuple[str, ...], holding_audio: frozenset[str], named: Named) -> Columns:
    spelt = {plain(name): name for name in names if name.strip()}
    chosen = tuple((f, spelt[plain(column)]) for f, column in named if plain(column) in spelt)
    free = [name for name in names if name.strip() and name not in dict(chosen).values()]
    ranked: dict[str, list[tuple[int, str]]] = {}
    for name in free:
        if name in holding_audio:
            field = TWO_SIDED[plain(name)]
            ranked.setdefault(field, []).append((0 if field == "audio" else 9, name))
        elif plain(name) in _MEANINGS:
            field, rank = _MEANINGS[plain(name)]
            ranked.setdefault(field, []).append((rank, name))
    fields = {f: _best(f, sorted(found)) for f, found in ranked.items() if f not in dict(named)}
    fields |= {field: column for field, column in chosen if field in NAMES}

    # Beside `levenshtein`, a transcript is a corpus's check of its own human recordings.
    transcripts, extra = named_transcripts(chosen), {}
    has_clip = "audio" in fields or bool(dict(named).get("audio"))
    by_name = not named_transcripts(named) and "levenshtein" not in spelt
    for name in free:
        if name in fields.values():
            continue
        if speaker := _SPEAKER_PROMPT.fullmatch(plain(name)):
            fields[f"ref_audio_S{int(speaker[1])}"] = name
        elif by_name and (label := _transcript_label(name, has_clip=has_clip)):
            transcripts[label] = name
        else:
            extra[unicodedata.normalize("NFC", name.strip().lower())] = name
    extra |= {field: column for field, column in chosen if field == TAKE}
    return Columns(fields, transcripts, extra)


def _best(field: str, found: list[tuple[int, str]]) -> str:
    (rank, best), *others = found
    for other_rank, other in others:
        # Beside `reference` or `target`, a transcript may be what a recogniser heard.
        heard = plain(best).startswith("transcript") and plain(other) in TWO_SIDED
        if other_rank == rank or (heard and plain(other) != "prompt"):
            raise InputError(
                f"the columns {best!r} and {other!r} could both be `{field}`. "
                f"Name the right one: --column {field}=COLUMN."
            )
    return best


def _transcript_label(name: str, *, has_clip: bool) -> str:
    if plain(name) in _TRANSCRIPTS or (plain(name) in _PERHAPS_TRANSCRIPTS and not has_clip):
        return "supplied" if plain(name) == "transcript" else _label(name)
    labelled = _LABELLED_TRANSCRIPT.fullmatch(name.strip())
    if not labelled or plain(name) in _MEANINGS or plain(labelled[1]) in _NOT_A_RECOGNISER:
        return ""
    return "" if has_clip and _FORM_OF_TEXT.search(_label(labelled[1])) else _label(labelled[1])


def _label(name: str) -> str:
    return re.sub(r"\W+", "_", name.strip().lower())
