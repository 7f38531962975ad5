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

COMMIT = re.compile("[0-9a-f]{7,40}")  # A commit's hash may be shortened.


def snapshot(repo: str, layout: FileLayout, manual_advice: str, revision: str = "main") -> Path:
    """Return the folder that holds a model's files, and download them if needed.

    The folder is named after its commit. If the download fails and no copy is cached, raise
    RunError. Its message ends with `manual_advice`, which says how to get the files in another way.
    """
    note = note_path("receipts", repo, revision, layout)
    with suppress(OSError, UnicodeError):
        noted_commit = COMMIT.search(note.read_text())
        if noted_commit and (folder := _cached_snapshot(repo, layout, noted_commit[0])):
            return folder
    cached = _cached_snapshot(repo, layout, revision)
    try:
        with quiet_hub():
            folder = _download(repo, layout, revision, has_cached_copy=cached is not None)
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
    """Download one file into the Hub's cache, and return it. `again` replaces a cached copy."""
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


def _download(repo: str, layout: FileLayout, revision: str, has_cached_copy: bool) -> Path:
    """Download the files that the layout selects, and return their folder in the Hub's cache.

    With `has_cached_copy`, the Hub is asked only once, because a failure does no harm.
    """
    from huggingface_hub import HfApi, errors

    describe = partial(
        HfApi().model_info,
        repo,
        revision=revision,
        timeout=network.ANSWER_SECONDS,
        files_metadata=True,
    )
    try:
        info = describe() if has_cached_copy else with_retries(describe)
    except errors.HFValidationError as error:
        raise InputError(f"{repo!r} is not a Hub id: {error}") from error
    sizes = {sibling.rfilename: sibling.size for sibling in info.siblings or ()}
    if missing := layout.missing_files(sizes):
        raise InputError(
            f"{repo} on the Hub has no {', no '.join(missing)}. Choose another model or revision."
        )
    for name in layout.select(sizes):
        # Weights keep their progress bar, which shows only on a terminal.
        with without_bars() if name.endswith((".json", ".txt")) else nullcontext():
            file = download_file(repo, name, revision)
            if sizes[name] not in (None, file.stat().st_size):  # The cached copy is incomplete.
                download_file(repo, name, revision, again=True)
        layout.check_file(file)
    if not (folder := _cached_snapshot(repo, layout, str(info.sha))):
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


def _cached_snapshot(repo: str, layout: FileLayout, revision: str) -> Path | None:
    """Return the cached folder of a revision, or None if it is absent or incomplete.

    huggingface_hub's own look-up is not used, because it does not accept a shortened commit.
    """
    home = cache_folder(repo)
    with suppress(OSError):
        revision = (home / "refs" / revision).read_text().strip()
    if not COMMIT.fullmatch(revision):
        return None
    for folder in home.glob(f"snapshots/{revision}*"):
        files = filter(Path.is_file, folder.rglob("*"))
        if not layout.missing_files([file.relative_to(folder).as_posix() for file in files]):
            return folder
    return None
