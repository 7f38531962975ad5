"""The words that listeners read: ours in English, or the user's own from the test's folder."""

import tomllib
from importlib.resources import files
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.listening.folder import WORDING
from voxgauge.listening.kinds import KindName
from voxgauge.tables import stream_lines

Wording = dict[str, str | list[str]]


def default_wording(kind: KindName) -> str:
    """Return the text of a new test's `wording.toml`."""
    parts = (files(__package__) / "words" / f"{name}.toml" for name in ("start", kind, "common"))
    return "\n".join(part.read_text(encoding="utf-8") for part in parts)


def read_wording(folder: Path, kind: KindName, lang: str = "") -> Wording:
    """Return our words, changed by `wording.toml` and then by `wording.LANG.toml`."""
    wording: Wording = tomllib.loads(default_wording(kind))
    for name in (WORDING, f"wording.{lang}.toml"):
        if (folder / name).is_file():
            wording |= _checked(folder / name, wording)
    return wording


def _checked(path: Path, usual: Wording) -> Wording:
    """Return the words in the user's file. Each key must be one of `usual`, with the same type."""
    try:
        own = tomllib.loads("\n".join(stream_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    for key, value in own.items():
        if key not in usual:
            raise InputError(f"{path}: there is no key {key!r}. Choose from: {', '.join(usual)}.")
        if isinstance(usual[key], str):
            if not isinstance(value, str):
                raise InputError(f"{path}: {key} must be a text in quotes.")
        elif not (isinstance(value, list) and all(isinstance(part, str) for part in value)):
            raise InputError(f"{path}: {key} must be a list of texts in quotes.")
        elif key != "instructions" and len(value) != len(usual[key]):
            raise InputError(f"{path}: {key} must have {len(usual[key])} texts, not {len(value)}.")
    return own
