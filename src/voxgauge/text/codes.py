"""Turns any usual spelling of a language, such as a tag or a name, into its code."""

import difflib
import re
import unicodedata
from functools import cache, lru_cache

from voxgauge.errors import InputError

_WHISPER_CODES = {"fil": "tl", "jv": "jw", "nb": "no"}  # where Whisper departs from CLDR
_EVERYDAY_NAMES = {
    "mandarin": "zh",
    "mandarin chinese": "zh",
    "普通话": "zh",
    "汉语": "zh",
    "bengali": "bn",
    "castilian": "es",
    "castellano": "es",
    "farsi": "fa",
    "myanmar": "my",
    "viet": "vi",
}
_NOT_LANGUAGES = {"und", "mul", "zxx", "root"}


def cldr_code(lang: str) -> str:
    """Return CLDR's code for a language, given the code that Whisper uses."""
    return {"tl": "fil", "jw": "jv"}.get(lang, lang)


@lru_cache(maxsize=1024)
def language_code(spelling: str) -> str:
    """Return the code that Whisper uses for a spelling such as `en-US`, `deu` or `Tiếng Việt`.

    An unknown spelling raises an `InputError` that suggests similar languages.
    """
    name = _folded(spelling[:100])
    code = (
        _from_tag(name) or _from_name(name, _english_names()) or _from_name(name, _native_names())
    )
    if code:
        return _WHISPER_CODES.get(code, code)
    similar_names = difflib.get_close_matches(name, _english_names(), n=3, cutoff=0.7)
    codes = filter(None, [_language_of_country(name), *map(language_code, similar_names)])
    choices = ", ".join(f"{code} ({language_name(code)})" for code in dict.fromkeys(codes))
    hint = f"did you mean {choices}?" if choices else "give a code or name such as en, vi or German"
    raise InputError(f"unknown language {spelling[:100]!r}: {hint}")


@lru_cache(maxsize=1024)
def language_tag(spelling: str) -> str:
    """Return the code with any region: `en-GB` for `en_gb`, `en-UK` or `British English`."""
    from babel import Locale
    from babel.core import get_global

    code, name = language_code(spelling), _folded(spelling[:100])
    regions = Locale("en").territories
    if _from_tag(name):
        # A lone letter opens an extension, as in "en-u-nu-latn".
        without_extension = re.split(r"\.|[-_]\w[-_]", name)[0]
        candidates = re.split(r"[-_]", without_extension.upper())[1:]
    else:
        # A name may imply a region, as "British English" does, or give one: "English (UK)".
        tags = [tag for tag, known in _cldr_languages().items() if _folded(known) == name]
        place = "".join(re.findall(r"[(,] ?([^()]+)", name)[:1])
        candidates = [tag.rpartition("_")[2] for tag in tags] + [place.upper()]
        candidates += [region for region, known in regions.items() if _folded(known) == place]
    aliases = {**get_global("territory_aliases"), "UK": ["GB"]}
    for candidate in candidates:
        region = candidate if candidate in regions else aliases.get(candidate, [""])[0]
        if region in regions:
            return f"{code}-{region}"
    return code


def language_name(lang: str) -> str:
    """Return the English name of a language, or its code if it has no name."""
    return _cldr_languages().get(cldr_code(lang), lang)


def _language_of_country(country: str) -> str | None:
    """Return the main language of a country, because people write `vn` or `jp` for a language."""
    from babel.core import get_global

    likely: str | None = get_global("likely_subtags").get(f"und_{country.upper()}")
    return likely.split("_")[0] if likely else None


def _folded(name: str) -> str:
    """Return a name in lower case and without accents."""
    letters = unicodedata.normalize("NFD", name.strip().casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _from_name(name: str, codes_by_name: dict[str, str]) -> str | None:
    """Look up a language's name, with or without a region after it, as in "english (uk)"."""
    return codes_by_name.get(name) or codes_by_name.get(re.sub(r"\s*[(,].*", "", name))


def _from_tag(tag: str) -> str | None:
    """Return the language of a tag such as "en-us" or "deu", or None if it is not a known tag."""
    from babel.core import get_global

    if not re.fullmatch(r"[a-z]{2,3}([-_.][a-z0-9]{1,8})*", tag):
        return None
    base = re.split(r"[-_.]", tag.removeprefix("zh-") if tag.startswith("zh-yue") else tag)[0]
    if base not in _cldr_languages():
        base = get_global("language_aliases").get(base, "").split("_")[0]
    return base if base in _cldr_languages() else None


@cache
def _cldr_languages() -> dict[str, str]:
    """Return the English name of each language in CLDR, by its code."""
    from babel import Locale

    return {
        code: name for code, name in Locale("en").languages.items() if code not in _NOT_LANGUAGES
    }


@cache
def _english_names() -> dict[str, str]:
    """Return the code of each language, by its English or everyday name."""
    return {
        _folded(name): code.split("_")[0] for code, name in _cldr_languages().items()
    } | _EVERYDAY_NAMES


@cache
def _native_names() -> dict[str, str]:
    """Return the code of each language that has a two-letter code, by its own name for itself."""
    from babel import Locale, localedata

    codes = [code for code in _cldr_languages() if len(code) == 2 and localedata.exists(code)]
    return {_folded(Locale(code).languages.get(code, code)): code for code in codes}
