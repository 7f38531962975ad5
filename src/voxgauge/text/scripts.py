"""Makes the two spellings of a word equal in languages with two scripts, such as Serbian."""

from collections.abc import Callable
from functools import cache, lru_cache

from voxgauge.tables import read_data
from voxgauge.text.rewriting import RuleRewriter, parse_rules


@cache
def script_key(lang: str) -> Callable[[str], str]:
    """Return a function that gives a word the same key in each script of the language."""
    for row in read_data("text/data/scripts.toml")["scripts"]:
        if lang in row["languages"]:
            return _key_function(RuleRewriter(parse_rules(row["rules"])))
    return str  # A word of any other language is its own key.


def _key_function(transliterate: RuleRewriter) -> Callable[[str], str]:
    """Return a cached function that transliterates a word."""

    @lru_cache(maxsize=2**16)
    def key(word: str) -> str:
        return transliterate(word) or word  # The aligner cannot look up an empty key.

    return key
