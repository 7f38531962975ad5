"""Reads a protocol file, which is built in or the user's own."""

import tomllib
from pathlib import Path
from typing import Any

from voxgauge.errors import InputError
from voxgauge.protocols.schema import Protocol

_BUILTIN = Path(__file__).parent
_Table = dict[str, Any]


def builtin_names() -> list[str]:
    return sorted(path.stem for path in _BUILTIN.glob("*.toml"))


def load_protocol(name: str | Path) -> Protocol:
    """Return the built-in protocol of this name, or else the protocol in this file."""
    path = _locate(str(name), Path())
    return Protocol.read(_read(path, seen=()) | {"file": str(path)}, path)


def _locate(name: str, folder: Path) -> Path:
    """Return the protocol's file. A relative path starts from `folder`."""
    builtin = name.lower().replace("_", "-")
    if builtin in builtin_names():
        return _BUILTIN / f"{builtin}.toml"
    path = folder / Path(name).expanduser()
    if not path.is_file():
        raise InputError(
            f"No protocol is named {name!r}. "
            f"Choose from {', '.join(builtin_names())}, or give the path of a TOML file."
        )
    return path.resolve()


def _read(path: Path, seen: tuple[Path, ...]) -> _Table:
    """Return the file's keys, merged into those of the protocol that it extends.

    `seen` are the files that led to this one, so that a cycle is noticed.
    """
    if path in seen:
        raise InputError(f"{path} extends itself. Name another protocol in its `extends` key.")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
    if not table:
        raise InputError(f'{path} is empty. A protocol file may start with extends = "quick".')
    table.setdefault("name", path.stem)
    _resolve_model_paths(table, path.parent)
    if "extends" not in table:
        return table
    parent = _read(_locate(str(table.pop("extends")), path.parent), (*seen, path))
    # The published results and the description are true only of the unchanged protocol.
    parent.get("report", {}).pop("published", None)
    parent.pop("description", None)
    # A new `asr` is meant for every language.
    if isinstance(table.get("wer"), dict) and "asr" in table["wer"]:
        parent.get("wer", {}).pop("asr_by_lang", None)
    return _merge(parent, table)


def _merge(parent: _Table, child: _Table) -> _Table:
    """Return the keys of both. Tables merge key by key, and any other value is the child's."""
    merged = dict(parent)
    for key, value in child.items():
        both_tables = isinstance(value, dict) and isinstance(parent.get(key), dict)
        merged[key] = _merge(parent[key], value) if both_tables else value
    return merged


def _resolve_model_paths(table: _Table, folder: Path) -> None:
    """Replace each model name that is a path from the protocol's folder with the full path."""

    def resolve(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: resolve(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [resolve(inner) for inner in value]
        is_path = isinstance(value, str) and value and (folder / value).exists()
        return str(folder / value) if is_path else value

    for section in table.values():
        if isinstance(section, dict):
            for key in section.keys() & {"asr", "asr_by_lang", "model"}:
                section[key] = resolve(section[key])
