"""Looks words up in a pronouncing dictionary: sorted lines of a word, a tab and its entry."""

import gzip
from functools import cache, lru_cache

from voxgauge.text.sounds.accent import DATA

_COMPARED_BYTES = 60  # of a line; this is enough to hold any word of the dictionaries


@lru_cache(maxsize=2**15)
def look_up(dictionary: str, word: str) -> str:
    """Return a word's entry in `data/<dictionary>.txt.gz`, or an empty string if it has none.

    The file's bytes are searched by bisection, which saves the time and memory to parse them.
    """
    table, wanted = _table(dictionary), f"\n{word}\t".encode(errors="replace")
    low, high = 0, len(table) - 1
    while (middle := table.rfind(b"\n", low, (low + high) // 2)) > low:
        if table[middle : middle + _COMPARED_BYTES] < wanted:
            low = middle
        else:
            high = middle
    start = table.find(wanted, low, high + len(wanted))
    if start < 0:
        return ""
    return table[start + len(wanted) : table.index(b"\n", start + 1)].decode()


@cache
def _table(dictionary: str) -> bytes:
    """Return a dictionary's bytes, with a line break before every line, even the first."""
    return b"\n" + gzip.decompress((DATA / f"{dictionary}.txt.gz").read_bytes())
