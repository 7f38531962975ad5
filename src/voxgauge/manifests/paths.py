"""From a path as a manifest spells it to the file on this machine."""

import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from voxgauge.errors import InputError

# In order of preference, when a clip exists in several formats.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".opus", ".oga", ".aiff", ".aif", ".m4a", ".aac"),
    *(".webm", ".wma", ".caf", ".au", ".sph", ".w64"),
)
RAW_BYTE = re.compile("[\udc80-\udcff]")  # how Python spells a file name that is not UTF-8
_DRIVE = re.compile(r"[A-Za-z]:/|//")


def names_audio(name: str) -> bool:
    return name.lower().endswith(AUDIO_SUFFIXES)


def stem_of(name: str) -> str:
    """The name without its extension, if that is an audio file's."""
    return name.rpartition(".")[0] if names_audio(name) else name


def parts_of(written: str) -> list[str]:
    return [part for part in written.replace("\\", "/").split("/") if part not in ("", ".")]


def absolute(path: str | Path) -> Path:
    """Links are kept: a Hub snapshot is made of them, and only their names mean anything."""
    whole = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path raises on `~nobody`)
    if ".." not in whole.parts:
        return whole
    if whole.name == "..":
        return Path(os.path.realpath(whole))
    return Path(os.path.realpath(whole.parent), whole.name)


def is_file(path: str | Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path raises on a name that is too long)


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Finder:
    """Finds files whatever the case and accent form of their names. Lists each folder once."""

    def __init__(self) -> None:
        self._listing = cache(_listing)

    def find(self, root: Path, parts: Sequence[str], *, bare: bool = False) -> Path | None:
        """A `bare` name lacks its audio extension."""
        suffixes = AUDIO_SUFFIXES if bare else ("",)
        folder: str | None = str(root)
        for part in parts[:-1]:
            folder = folder and self._entry(folder, part)
        entries = (self._entry(folder, parts[-1] + s) for s in suffixes if folder and parts)
        return next((Path(entry) for entry in entries if entry and is_file(entry)), None)

    def _entry(self, folder: str, name: str) -> str | None:
        if name == "..":
            return os.path.dirname(os.path.realpath(folder))  # noqa: PTH120
        spellings = self._listing(folder).get(_loosely(name), [])
        if len(spellings) > 1:
            composed = unicodedata.normalize("NFC", name)
            spellings = [s for s in spellings if unicodedata.normalize("NFC", s) == composed]
        return os.path.join(folder, min(spellings)) if spellings else None  # noqa: PTH118


def _listing(folder: str) -> dict[str, list[str]]:
    listing: dict[str, list[str]] = {}
    with suppress(OSError):  # its files are then reported as missing
        for name in os.listdir(folder):  # noqa: PTH208
            listing.setdefault(_loosely(name), []).append(name)
    return listing


class Resolver:
    """Makes one column's paths absolute."""

    def __init__(self, roots: tuple[Path, ...], finder: Finder) -> None:
        self._roots, self._finder = roots, finder
        self._root: Path | None = None  # the one that the first file was found under
        self.resolve = cache(self._search)

    def _search(self, written: str) -> Path:
        """The file, or the place where it should have been."""
        spelt = written.replace("\\", "/").removeprefix("file://")
        if spelt.startswith("~/"):
            spelt = str(absolute(spelt))
        if Path(spelt).is_absolute():
            return self._under(self._roots[0], spelt) or absolute(spelt)
        for root in self._roots:
            if found := self._under(root, spelt):
                self._check_root(root, found, spelt)
                return found
            if root == self._root:  # A missing clip must not be taken from another folder.
                break
        return absolute((self._root or self._roots[0]) / spelt)

    def _check_root(self, root: Path, found: Path, written: str) -> None:
        """All paths of one column start from one folder, whatever the order of the rows."""
        if self._root is None:
            self._root = root
        elif root != self._root and not self._has_same_file(self._root, found, written):
            raise InputError(
                f"{written} was found at {found}, but earlier rows' paths start from "
                f"{self._root}. Write all paths from the manifest's folder, or make them absolute."
            )

    def _has_same_file(self, root: Path, file: Path, written: str) -> bool:
        own = self._under(root, written)
        return own is not None and own.samefile(file)

    def _under(self, root: Path, spelt: str) -> Path | None:
        path = root / spelt
        if is_file(path):
            return absolute(path)
        parts = parts_of(spelt)
        if os.name != "nt" and _DRIVE.match(spelt):
            return self._moved_from_windows(root, parts)
        if Path(spelt).is_absolute():
            root, parts = Path(path.anchor), list(path.parts[1:])
        return self._finder.find(root, parts) or self._finder.find(root, parts, bare=True)

    def _moved_from_windows(self, root: Path, parts: list[str]) -> Path | None:
        """A bare file name is too little to go by, so its folder's name has to match as well."""
        for start in range(max(len(parts) - 8, 1), len(parts) - 1):
            if found := self._finder.find(root, parts[start:]):
                return found
        in_root = len(parts) > 1 and _loosely(parts[-2]) == _loosely(root.name)
        return self._finder.find(root, parts[-1:]) if in_root else None
