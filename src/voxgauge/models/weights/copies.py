"""Deciding whether a local folder holds a copy of a model on the Hub."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from voxgauge.models.weights.local import sha256
from voxgauge.tables import read_data

CHECKPOINTS: dict[str, dict[str, Any]] = read_data("models/checkpoints.toml")


def is_copy(folder: Path, files: Iterable[Path], config: dict[str, Any], repo: str) -> bool:
    """Return whether the folder, with these files and this config.json, is a copy of `repo`.

    The first evidence that is available decides: a path inside the Hub's cache, a known digest of
    the weights, a shape that differs, and then the names.
    """
    repo, folder = repo.lower(), folder.resolve()
    if folder.parent.name == "snapshots" and folder.parents[1].name.startswith("models--"):
        return folder.parents[1].name.lower() == f"models--{repo.replace('/', '--')}"
    digests = tuple(map(sha256, files))
    for known, facts in CHECKPOINTS.items():
        if "digest" in facts and any(digest.startswith(facts["digest"]) for digest in digests):
            return known.lower() == repo
    facts = next((facts for known, facts in CHECKPOINTS.items() if known.lower() == repo), {})
    if any(config.get(key) != value for key, value in facts.get("shape", {}).items()):
        return False
    if _plain(folder.name) in (_plain(repo), _plain(repo.rpartition("/")[2])):
        return True
    # A fine-tuned model keeps its base's name in this key, so it counts only if no digest is known.
    return "digest" not in facts and str(config.get("_name_or_path")).lower() == repo


def _plain(name: str) -> str:
    """Return only the letters and digits of a name, in lower case."""
    return re.sub(r"[\W_]", "", name.lower())
