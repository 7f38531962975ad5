"""Downloading files from any URL, and checking them against their SHA-256."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from voxgauge.errors import RunError
from voxgauge.models.weights import local
from voxgauge.models.weights.local import models_dir
from voxgauge.models.weights.network import (
    cause_of,
    download_errors,
    quiet_hub,
    status_of,
    with_retries,
)

_RANGE_NOT_SATISFIABLE = 416


@dataclass(frozen=True)
class WebFile:
    """Weights that are one file at a URL, with the digest that the file must have."""

    url: str
    member_sha256: str

    @property
    def file_names(self) -> tuple[str, ...]:
        """The names under which a user's own copy is recognised."""
        return (self.url.rpartition("/")[2],)

    def locate(self, given: Path | None) -> Path:
        """Return the path of the weights: `given`, or the file in the models folder.

        That file is downloaded if it is absent.
        """
        if given:
            return given
        file = models_dir() / self.file_names[0]
        if not file.exists():
            manual_advice = f"get it on another machine, and put it in {models_dir()}"
            download(self.url, self.member_sha256, file, manual_advice)
        elif local.sha256(file) != self.member_sha256:  # Two models' files may have one name.
            raise RunError(
                f"{file} is not the file that is published at {self.url}: its SHA-256 differs. "
                "Move it away, and run again."
            )
        return file


def download(url: str, sha256: str | None, target: Path, manual_advice: str) -> None:
    """Download a URL to `target`, which appears only when it is complete.

    If the digest is known, the next run continues an interrupted download. A failure raises
    RunError. Its message ends with `manual_advice`, which says how to get the file in another way.
    """
    from huggingface_hub.utils import WeakFileLock  # type: ignore[attr-defined]

    folder = target.with_name(f".{target.name}.download")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with quiet_hub(), WeakFileLock(folder / "lock"):
            if not target.exists():  # Another run may have finished while this one waited.
                _download_whole(url, sha256, folder / "partial")
                (folder / "partial").replace(target)
    except download_errors() as error:
        raise RunError(
            f"Cannot download {url}: {cause_of(error)}.\n"
            f"Check the connection and run again. Or {manual_advice}."
        ) from error


def _download_whole(url: str, sha256: str | None, partial: Path) -> None:
    """Complete the file `partial` from the URL. Raise OSError if its digest is then wrong."""

    def download_rest() -> None:
        if sha256 is None:  # Nothing could tell whether the old bytes fit the new ones.
            partial.unlink(missing_ok=True)
        _append_rest(url, partial)

    # The second round starts from nothing, in case the first continued a damaged beginning.
    for _ in range(2):
        with_retries(download_rest, partial.parent)
        with partial.open("r+b") as file:
            if sha256 in (None, hashlib.file_digest(file, "sha256").hexdigest()):
                os.fsync(file.fileno())
                return
        partial.unlink()
    raise OSError("what arrived is cut short or altered (its SHA-256 differs)")


def _append_rest(url: str, partial: Path) -> None:
    """Append the bytes of the URL that `partial` does not have yet.

    It uses the downloader of huggingface_hub, which takes any URL. No token is sent.
    """
    from huggingface_hub.file_download import http_get

    with partial.open("ab") as file:
        try:
            http_get(url, file, resume_size=file.tell(), displayed_filename=url.rpartition("/")[2])
        except download_errors() as error:
            if status_of(error) != _RANGE_NOT_SATISFIABLE:  # That status says that no more is left.
                raise
