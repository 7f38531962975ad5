"""Languages that are written in two scripts, such as Serbian in Cyrillic and in Latin letters."""

from collections.abc import Callable
from functools import cache, lru_cache

from voxgauge.tables import read_data
from voxgauge.text.rewriting import Rewriter, parse_rules


@cache
def script_key(lang: str) -> Callable[[str], str]:
    """Return a function that gives a word the same key in each script of the language."""
    for row in read_data("text/data/scripts.toml")["scripts"]:
        if lang in row["languages"]:
            return _key_function(Rewriter(parse_rules(row["rules"])))
    return str


def _key_function(transliterate: Rewriter) -> Callable[[str], str]:
    @lru_cache(maxsize=2**16)
    def key(word: str) -> str:
        return transliterate(word) or word  # the aligner cannot look up an empty key

    return key
