"""Caching the scores of a large run in blocks of items, so that repeating the run is fast."""

import hashlib
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

import pydantic

from voxgauge.engine.cache import Cache, GroupedWrites, cache_key
from voxgauge.records.files import stamp_of
from voxgauge.records.scores import Measured, Scores

_BLOCK = 500  # A block has this many items. Items after the last full block are not cached.
_MEASURED, _SCORES = pydantic.TypeAdapter(list[Measured]), pydantic.TypeAdapter(list[Scores])


def remembered(
    score: Callable[[Measured], Scores], items: list[Measured], rules: object, store: Cache
) -> Iterator[Scores]:
    """Yield `score(item)` for each item, taking whole blocks of scores from the cache if it can.

    The `repr` of `rules` must hold everything else that a score depends on.
    """
    n_in_blocks = len(items) // _BLOCK * _BLOCK
    blocks = [items[start : start + _BLOCK] for start in range(0, n_in_blocks, _BLOCK)]
    if blocks:
        context = cache_key("scores", _installation(), rules)
        keys = [_key(context, block) for block in blocks]
        cached = store.read(key for key in keys if key)
        with closing(GroupedWrites(store)) as writes:
            for key, block in zip(keys, blocks, strict=True):
                if key in cached:
                    yield from _SCORES.validate_json(zlib.decompress(cached[key]))
                    continue
                scores = list(map(score, block))
                yield from scores
                if key:
                    writes.add((key, zlib.compress(_SCORES.dump_json(scores), 1)))
    yield from map(score, items[n_in_blocks:])


def _key(context: bytes, block: list[Measured]) -> bytes:
    """Return the cache key of a block, or b"" if the block cannot be cached."""
    try:
        return hashlib.sha256(context + _MEASURED.dump_json(block)).digest()
    except ValueError:  # A path or a text is not valid Unicode.
        return b""


@cache
def _installation() -> Sequence[tuple[str, str]]:
    """Return a value that changes if voxgauge is edited, or if any package is installed.

    It lists the stamp of each of voxgauge's files, and of the folder that holds pydantic.
    """
    ours = (path for path in Path(__file__).parents[1].rglob("*.*") if path.suffix != ".pyc")
    paths = [*sorted(ours), Path(pydantic.__file__).parents[1]]
    return [(str(path), stamp_of(path)) for path in paths]
