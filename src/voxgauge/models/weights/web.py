"""Files that are published at an address of their own, and pinned by their digest."""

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
    url: str
    member_sha256: str

    @property
    def file_names(self) -> tuple[str, ...]:
        return (self.url.rpartition("/")[2],)

    def locate(self, given: Path | None) -> Path:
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
    """Download to `target`, which appears only once it is whole. `by_hand` is the way out.

    If the digest is known, what a failed or interrupted run has received is kept for the next.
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
    """Use the Hub client's downloader, which takes any address and is given no token here."""
    from huggingface_hub.file_download import http_get

    with partial.open("ab") as file:
        try:
            http_get(url, file, resume_size=file.tell(), displayed_filename=url.rpartition("/")[2])
        except download_errors() as error:
            if status_of(error) != _RANGE_NOT_SATISFIABLE:  # That status says that no more is left.
                raise
