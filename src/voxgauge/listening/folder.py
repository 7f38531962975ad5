"""A listening test's folder: the names of its files, and the settings in `test.json`."""

import json
from pathlib import Path

from pydantic import BaseModel, ValidationError

from voxgauge.errors import InputError
from voxgauge.files import write_atomically
from voxgauge.listening.kinds import KindName

# Of `test.json` and of the database. Raise it, and add a migration, if either changes in any way
# but gaining a setting with a default.
FORMAT_VERSION = 1
SETTINGS = "test.json"
DATABASE = "ratings.sqlite"
CLIPS = "clips"
WORDING = "wording.toml"


class ListeningSettings(BaseModel, frozen=True):
    """The content of `test.json`."""

    format_version: int = FORMAT_VERSION
    voxgauge: str  # the release that built the test
    kind: KindName
    systems: tuple[str, ...]
    runs_digest: str  # It tells whether a later command names the same runs.
    max_items: int
    minutes: float  # for each listener
    sample_rate: int
    loudness: float  # of every clip, in LUFS
    secret: str
    completion_code: str
    port: int = 0  # where it was last served, so that links keep working after a restart
    notes: tuple[str, ...] = ()


def holds_test(folder: Path) -> bool:
    return (folder / SETTINGS).is_file() and (folder / DATABASE).is_file()


def clip_path(folder: Path, number: int) -> Path:
    return folder / CLIPS / f"{number}.wav"


def read_settings(folder: Path) -> ListeningSettings:
    """Return the test's settings. Raise InputError if the file is damaged or too new."""
    path = folder / SETTINGS
    try:
        stored = json.loads(path.read_bytes())
        version = int(stored["format_version"])
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path} is damaged, or is not a listening test's file.") from None
    check_version(version, path)
    try:
        return ListeningSettings.model_validate(stored)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{path} is damaged at {problem['loc'][0]}: {problem['msg']}.") from None


def write_settings(folder: Path, settings: ListeningSettings) -> None:
    write_atomically(folder / SETTINGS, settings.model_dump_json(indent=2) + "\n")


def check_version(version: int, path: Path) -> None:
    """Raise InputError unless this release can read a file with this format version."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} was written by a newer voxgauge (format {version}). "
            "Upgrade voxgauge to open it."
        )
    if version < 1:
        raise InputError(f"{path} is damaged, or is not a listening test's file.")
