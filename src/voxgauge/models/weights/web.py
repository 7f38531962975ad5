"""Files that are published at an address of their own, and pinned by their digest."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from voxgauge.errors import RunError
from voxgauge.files import replacing
from voxgauge.models.weights import local
from voxgauge.models.weights.hub import ANSWER_SECONDS, cause_of, download_errors
from voxgauge.models.weights.local import models_dir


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
            by_hand = f"get it on another machine, and put it in {models_dir()}"
            download(self.url, self.member_sha256, file, by_hand)
        elif local.sha256(file) != self.member_sha256:  # Two models' files may have one name.
            raise RunError(
                f"{file} is not the file that is published at {self.url}: its SHA-256 differs. "
                "Move it away, and run again."
            )
        return file


def download(url: str, sha256: str | None, target: Path, by_hand: str) -> None:
    """`target` appears only once it is whole. `by_hand` is the way out."""
    import httpx2
    from tqdm import tqdm

    with replacing(target) as partial, partial.open("wb") as file:
        digest = hashlib.sha256()
        try:
            with httpx2.stream("GET", url, follow_redirects=True, timeout=ANSWER_SECONDS) as answer:
                if answer.is_error:
                    raise OSError(f"the server answered {answer.status_code}")
                size = int(answer.headers.get("Content-Length", 0)) or None
                # The bar shows only on a terminal.
                with tqdm.wrapattr(file, "write", size, desc=target.name, disable=None) as shown:
                    for chunk in answer.iter_bytes():
                        shown.write(chunk)
                        digest.update(chunk)
            if sha256 not in (None, digest.hexdigest()):
                raise OSError("what arrived is cut short or altered (its SHA-256 differs)")
        except download_errors() as error:
            raise RunError(
                f"Cannot download {url}: {cause_of(error)}.\n"
                f"Check the connection and run again. Or {by_hand}."
            ) from error
