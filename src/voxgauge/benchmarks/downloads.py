"""Downloads a benchmark's data. Once the data is complete, the network is not used again."""

import gzip
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from voxgauge.errors import RunError
from voxgauge.files import cache_dir
from voxgauge.manifests.paths import is_file, parts_of
from voxgauge.models.weights import network
from voxgauge.models.weights.hub import cache_folder, download_file, without_bars
from voxgauge.models.weights.network import cause_of, download_errors, quiet_hub, with_retries
from voxgauge.models.weights.web import download

_FILES_AT_ONCE = 8
_BY_HAND = "download it elsewhere and give its folder as --data"


def home_of(benchmark: str) -> Path:
    """Return the folder in the cache that holds a benchmark's downloaded data."""
    return cache_dir().absolute() / "data" / benchmark


def from_hub(
    repo: str,
    files: Sequence[str],
    is_complete: Callable[[Path], bool] | None = None,
    by_hand: str = "give its folder as --data",
) -> Path:
    """Return a folder with the `files` of a Hugging Face data set, and download them if needed.

    `is_complete` says whether a folder has all that is needed. If it is given, `files` may be glob
    patterns. `by_hand` tells the user what to do with a copy that was downloaded elsewhere.
    """

    def has_all_files(folder: Path) -> bool:
        return all(is_file(folder / name) for name in files)

    is_complete = is_complete or has_all_files
    for folder in _cached_revisions(repo):
        if is_complete(folder):
            return folder
    advice = (
        f"Check the connection, or download https://huggingface.co/datasets/{repo} "
        f"elsewhere and {by_hand}."
    )
    try:
        with quiet_hub():
            folder = _download_from_hub(repo, files)
    except download_errors() as error:
        raise RunError(f"Cannot download {repo} ({cause_of(error)}). {advice}") from error
    if not is_complete(folder):
        raise RunError(f"The download of {repo} is incomplete. {advice}")
    return folder


def _cached_revisions(repo: str) -> list[Path]:
    """Return the data set's folders in the Hub's cache, with that of the main branch first."""
    home, main = cache_folder(repo, "dataset"), ""
    with suppress(OSError):
        main = (home / "refs" / "main").read_text().strip()
    return sorted(home.glob("snapshots/*"), key=lambda folder: (folder.name != main, folder.name))


def _download_from_hub(repo: str, patterns: Sequence[str]) -> Path:
    """Download the files that match the patterns, and return their folder in the Hub's cache.

    `snapshot_download` does the same, but it would wait for ever on a server that stalls.
    """
    from huggingface_hub import HfApi

    api = HfApi()
    info = with_retries(partial(api.dataset_info, repo, timeout=network.ANSWER_SECONDS))
    commit = str(info.sha)
    names = [sibling.rfilename for sibling in info.siblings or ()]
    if not names:  # The Hub's answer need not list the files.
        names = api.list_repo_files(repo, repo_type="dataset", revision=commit)
    wanted = [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]
    download_one = partial(download_file, repo, revision=commit, repo_type="dataset")
    bars = without_bars() if len(wanted) > 1 else nullcontext()
    with bars, ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        list(threads.map(download_one, wanted))
    return cache_folder(repo, "dataset") / "snapshots" / commit


def from_web(url: str, sha256: str | None, folder: Path, by_hand: str = _BY_HAND) -> Path:
    """Return the file of this URL in the folder, and download it if it is not there."""
    file = folder / url.rpartition("/")[2]
    if not is_file(file):
        download(url, sha256, file, by_hand)
    return file


def from_archive(url: str, sha256: str | None, folder: Path) -> Path:
    """Return the folder, and first download and unpack a .tar.gz into it if it is absent."""
    if not folder.is_dir():
        archive = from_web(url, sha256, folder.parent)
        unpacked(archive, folder)
        archive.unlink(missing_ok=True)
    return folder


def unpacked(archive: Path, folder: Path) -> Path:
    """Return `folder`, and first unpack the archive's top folder into it if it is absent.

    Only plain files are unpacked, and none outside the folder. It appears only when it is complete.
    """
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
            gzip.open(archive) as stream,
            tarfile.open(fileobj=stream, mode="r|") as members,
        ):
            unfinished = Path(scratch, "unpacked")
            unfinished.mkdir()
            for member in members:
                target = unfinished.joinpath(*parts_of(member.name)[1:]).resolve()
                is_inside = unfinished.resolve() in target.parents
                if member.isfile() and is_inside and (content := members.extractfile(member)):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as file:
                        shutil.copyfileobj(content, file)
            while stream.read(2**20):  # gzip checks its checksum only at the end.
                pass
            if not folder.is_dir():  # Another run may have unpacked it meanwhile.
                unfinished.rename(folder)
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        raise RunError(
            f"Cannot unpack {archive}: {error}. If it is damaged, delete it and run again."
        ) from error
    return folder


def download_all(*steps: Callable[[], Path]) -> list[Path]:
    """Run every download and return the paths. If any fail, raise one error that names all."""
    paths, failures = [], []
    for step in steps:
        try:
            paths.append(step())
        except RunError as error:
            failures.append(str(error))
    if failures:
        raise RunError("\n".join(failures))
    return paths
