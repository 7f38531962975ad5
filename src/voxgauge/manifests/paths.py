"""Turns a path as a manifest writes it into the path of a file on this machine."""

import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from voxgauge.errors import InputError

# If a clip exists in several formats, the first of these is used.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".opus", ".oga", ".aiff", ".aif", ".m4a", ".aac"),
    *(".webm", ".wma", ".caf", ".au", ".sph", ".w64"),
)
RAW_BYTE = re.compile("[\udc80-\udcff]")  # how Python spells a file name that is not UTF-8
_DRIVE = re.compile(r"[A-Za-z]:/|//")


def names_audio(name: str) -> bool:
    """Return whether the name ends in the extension of an audio file."""
    return name.lower().endswith(AUDIO_SUFFIXES)


def stem_of(name: str) -> str:
    """Return the name without its extension if that is an audio file's, or else unchanged."""
    return name.rpartition(".")[0] if names_audio(name) else name


def parts_of(written: str) -> list[str]:
    """Return the names in a path, which may be written with slashes or backslashes."""
    return [part for part in written.replace("\\", "/").split("/") if part not in ("", ".")]


def absolute(path: str | Path) -> Path:
    """Return the absolute path, with `~` expanded and without any `..`.

    Symbolic links are otherwise kept. A Hugging Face snapshot is made of links, and the files that
    they lead to have only hashes as names.
    """
    whole = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path raises on `~nobody`)
    if ".." not in whole.parts:
        return whole
    if whole.name == "..":
        return Path(os.path.realpath(whole))
    return Path(os.path.realpath(whole.parent), whole.name)


def is_file(path: str | Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path raises on a name that is too long)


def _folded(name: str) -> str:
    """Return the name in a form that ignores letter case and how accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


class FileFinder:
    """Finds files, ignoring letter case and how accents are encoded. It lists each folder once."""

    def __init__(self) -> None:
        self._listing = cache(_listing)

    def find(self, root: Path, parts: Sequence[str], *, any_extension: bool = False) -> Path | None:
        """Return the file at the path `parts` under `root`, or None.

        With `any_extension`, each audio extension in turn is added to the last part.
        """
        if not parts:
            return None
        folder = str(root)
        for part in parts[:-1]:
            subfolder = self._entry(folder, part)
            if subfolder is None:
                return None
            folder = subfolder
        for suffix in AUDIO_SUFFIXES if any_extension else ("",):
            file = self._entry(folder, parts[-1] + suffix)
            if file and is_file(file):
                return Path(file)
        return None

    def _entry(self, folder: str, name: str) -> str | None:
        """Return the path of the folder's entry with this name, or None.

        If several entries match, the letter case must be the same.
        """
        if name == "..":
            return os.path.dirname(os.path.realpath(folder))  # noqa: PTH120
        spellings = self._listing(folder).get(_folded(name), [])
        if len(spellings) > 1:
            composed = unicodedata.normalize("NFC", name)
            spellings = [one for one in spellings if unicodedata.normalize("NFC", one) == composed]
        return os.path.join(folder, min(spellings)) if spellings else None  # noqa: PTH118


def _listing(folder: str) -> dict[str, list[str]]:
    """Return the names in a folder, grouped by their folded form."""
    listing: dict[str, list[str]] = {}
    with suppress(OSError):  # The files of an unreadable folder are reported as missing.
        for name in os.listdir(folder):  # noqa: PTH208
            listing.setdefault(_folded(name), []).append(name)
    return listing


class PathResolver:
    """Makes the paths of one column absolute, with `resolve`.

    `roots` are the folders that a relative path may start from. The first file that is found
    decides which of them the column uses.
    """

    def __init__(self, roots: tuple[Path, ...], finder: FileFinder) -> None:
        self._roots, self._finder = roots, finder
        self._root: Path | None = None  # the root that the first file was found under
        self.resolve = cache(self._search)

    def _search(self, written: str) -> Path:
        """Return the file that a path names or, if there is none, where it should have been."""
        path_text = written.replace("\\", "/").removeprefix("file://")
        if path_text.startswith("~/"):
            path_text = str(absolute(path_text))
        if Path(path_text).is_absolute():
            return self._under(self._roots[0], path_text) or absolute(path_text)
        for root in self._roots:
            if file := self._under(root, path_text):
                self._check_root(root, file, path_text)
                return file
            if root == self._root:  # A missing clip must not be taken from another folder.
                break
        return absolute((self._root or self._roots[0]) / path_text)

    def _check_root(self, root: Path, file: Path, written: str) -> None:
        """Raise an InputError if the file is under another root than the earlier rows' files."""
        if self._root is None:
            self._root = root
        elif root != self._root and not self._has_same_file(self._root, file, written):
            raise InputError(
                f"{written} was found at {file}, but earlier rows' paths start from "
                f"{self._root}. Write all paths from the manifest's folder, or make them absolute."
            )

    def _has_same_file(self, root: Path, file: Path, written: str) -> bool:
        own = self._under(root, written)
        return own is not None and own.samefile(file)

    def _under(self, root: Path, path_text: str) -> Path | None:
        """Return the file that the path names under this root, or None.

        The path may differ in letter case, lack its extension, or come from a Windows machine.
        """
        path = root / path_text
        if is_file(path):
            return absolute(path)
        parts = parts_of(path_text)
        if os.name != "nt" and _DRIVE.match(path_text):
            return self._moved_from_windows(root, parts)
        if Path(path_text).is_absolute():
            root, parts = Path(path.anchor), list(path.parts[1:])
        return self._finder.find(root, parts) or self._finder.find(root, parts, any_extension=True)

    def _moved_from_windows(self, root: Path, parts: list[str]) -> Path | None:
        """Return the file under `root` whose path is the longest end of a Windows path, or None.

        A file's name alone could match by chance, so the name of its folder has to match too.
        """
        for start in range(max(len(parts) - 8, 1), len(parts) - 1):
            if file := self._finder.find(root, parts[start:]):
                return file
        in_root = len(parts) > 1 and _folded(parts[-2]) == _folded(root.name)
        return self._finder.find(root, parts[-1:]) if in_root else None
