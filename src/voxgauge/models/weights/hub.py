"""Models from the Hugging Face Hub, which huggingface_hub downloads and keeps in its usual cache.

A finished download leaves a note of its commit. While that commit is cached the Hub is not asked
again, so a name keeps meaning the same weights.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from voxgauge.errors import InputError, RunError
from voxgauge.models.weights import network
from voxgauge.models.weights.layouts import FileLayout
from voxgauge.models.weights.local import note_path, remember
from voxgauge.models.weights.network import cause_of, download_errors, quiet_hub, with_retries

COMMIT = re.compile("[0-9a-f]{7,40}")  # whole or shortened


def snapshot(repo: str, layout: FileLayout, manual_advice: str, revision: str = "main") -> Path:
    """The folder, named by its commit, that holds the files. `by_hand` is the way out."""
    note = note_path("receipts", repo, revision, layout)
    with suppress(OSError, UnicodeError):
        noted = COMMIT.search(note.read_text())
        if noted and (folder := _cached(repo, layout, noted[0])):
            return folder
    cached = _cached(repo, layout, revision)
    try:
        with quiet_hub():
            folder = _download(repo, layout, revision, can_do_without=cached is not None)
    except InputError:
        raise
    except download_errors() as error:
        if cached is None:
            raise RunError(
                f"Cannot download {repo} from the Hugging Face Hub: {cause_of(error)}.\n"
                "Check the name and the connection, and run again. A private or gated model needs "
                f"HF_TOKEN, and a mirror HF_ENDPOINT.\nOr {manual_advice}."
            ) from error
        folder = cached
    remember(note, folder.name)
    return folder


def cache_folder(repo: str, repo_type: str = "model") -> Path:
    """Return the folder of the Hub's cache that holds all revisions of a repository."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"{repo_type}s--{repo.replace('/', '--')}")


def download_file(
    repo: str, name: str, revision: str, repo_type: str = "model", *, again: bool = False
) -> Path:
    """Have one file in the Hub's cache, and return it. With `again`, replace a cached copy."""
    from huggingface_hub import hf_hub_download

    download = partial(
        hf_hub_download,
        repo,
        name,
        repo_type=repo_type,
        revision=revision,
        etag_timeout=network.ANSWER_SECONDS,
        force_download=again,
    )
    return Path(with_retries(download, cache_folder(repo, repo_type) / "blobs"))


def _download(repo: str, layout: FileLayout, revision: str, can_do_without: bool) -> Path:
    from huggingface_hub import HfApi, errors

    describe = partial(
        HfApi().model_info,
        repo,
        revision=revision,
        timeout=network.ANSWER_SECONDS,
        files_metadata=True,
    )
    try:
        info = describe() if can_do_without else with_retries(describe)
    except errors.HFValidationError as error:
        raise InputError(f"{repo!r} is not a Hub id: {error}") from error
    sizes = {sibling.rfilename: sibling.size for sibling in info.siblings or ()}
    if missing := layout.missing_files(sizes):
        raise InputError(f"{repo} on the Hub has no {', no '.join(missing)}.")
    for name in layout.select(sizes):
        # Weights keep their progress bar, which shows only on a terminal.
        with without_bars() if name.endswith((".json", ".txt")) else nullcontext():
            file = download_file(repo, name, revision)
            if sizes[name] not in (None, file.stat().st_size):  # a cache that was copied in part
                download_file(repo, name, revision, again=True)
        layout.check_file(file)
    if not (folder := _cached(repo, layout, str(info.sha))):
        raise OSError("it changed during the download")
    return folder


@contextmanager
def without_bars() -> Iterator[None]:
    """Hide the progress bars of huggingface_hub, which would show one for each small file."""
    from huggingface_hub.utils.tqdm import (
        are_progress_bars_disabled,
        disable_progress_bars,
        enable_progress_bars,
    )

    had_bars = not are_progress_bars_disabled()
    disable_progress_bars()
    try:
        yield
    finally:
        if had_bars:
            enable_progress_bars()


def _cached(repo: str, layout: FileLayout, revision: str) -> Path | None:
    """The snapshot, if it is whole. huggingface_hub's own look-up knows no shortened commit."""
    home = cache_folder(repo)
    with suppress(OSError):
        revision = (home / "refs" / revision).read_text().strip()
    for folder in home.glob(f"snapshots/{revision}*") if COMMIT.fullmatch(revision) else ():
        files = filter(Path.is_file, folder.rglob("*"))
        if not layout.missing_files([file.relative_to(folder).as_posix() for file in files]):
            return folder
    return None
