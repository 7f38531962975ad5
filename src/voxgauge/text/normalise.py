"""Normalises the characters of a text, and cuts a text into words for literal WER."""

import html
import re
import unicodedata
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import regex

if TYPE_CHECKING:
    from opencc import OpenCC

# These scripts are written without spaces, so each CHARACTER of them counts as a word. In all other
# scripts, a word is a sequence of LETTERs.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
CHARACTER = rf"[{UNSPACED}&&[\p{{L}}\p{{M}}\p{{Nl}}]]"
LETTER = rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]"
WORD = regex.compile(rf"{LETTER}+|{CHARACTER}", regex.V1)

_SPACE_BY_CHARACTER = regex.compile(rf" (?={CHARACTER})|(?<={CHARACTER}) ", regex.V1)
# These two patterns are quick tests, which let `join_words` skip the slow pattern above.
_MAY_BE_UNSPACED = re.compile("[\u0e00-\u1dff\u2000-\uabff\uf900-\U0010ffff]")
_MAY_BE_SPACED = re.compile("(?<![ぁ-ゖァ-ヺー一-鿿]) (?![ぁ-ゖァ-ヺー一-鿿])")
_SPOKEN = rf"[{LETTER}\p{{N}}\p{{Sc}}%‰&@#§°+×÷=±<>≤≥≈]"
# A literal word keeps the punctuation that is spoken: a minus sign, or a mark between two digits.
LITERAL_WORD = regex.compile(
    rf"(?:(?<!{_SPOKEN}|[.-])(?:-(?=[\p{{Sc}}.]?\d))?(?:\.(?=\d))?)?"
    rf"{_SPOKEN}+(?:(?:(?<=\d)[-–.,:/](?=\d)|'){_SPOKEN}+)*|{CHARACTER}",
    regex.V1,
)
LOOK_ALIKES = str.maketrans(
    dict.fromkeys("’‘ʼ`´′", "'") | dict.fromkeys("‐‑‒−", "-") | {"⁄": "/", "″": '"', "〜": "~"}
)
INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}\u0640]")
# Only these characters, which differ from ordinary ones in shape alone, are normalised with NFKC.
# On a whole text, NFKC would turn "2½" and "10²" into other numbers.
_SHAPED = regex.compile(
    r"[\p{Zs}--[ ]]|[\uff01-\uff0b\uff0d-\uffee\ufb00-\ufdff\ufe70-\ufefc\u2160-\u217f"
    r"\u3380-\u33df\U0001d400-\U0001d7ff℃℉ĳĲµ]+",
    regex.V1,
)
# Writers of Hebrew and Arabic script may leave out the vowel points, and recognisers always do.
_VOWEL_POINT = regex.compile(r"[[\u0591-\u05c7&&\p{Mn}]\u064b-\u0652]+", regex.V1)
_OTHER_DIGIT = regex.compile(r"[\d--[0-9]]", regex.V1)
# This matches all but the commonest letters and marks, which the patterns above never change.
_MAY_BE_UNTIDY = re.compile("[^\t\n -_a-~¡«»¿À-ıĴ-ɏЀ-ӿḀ-ỿ–—“”„…、。「」ぁ-ヿ一-鿿가-힣，]")
_ENTITY = re.compile(r"&#?\w{1,8};")
_ACCENT = re.compile("[\u0300-\u036f]")
_SURROGATE = re.compile(r"[\0\ud800-\udfff]")  # OpenCC accepts only well-formed C strings.


def decode_entities(text: str) -> str:
    """Return the text with each reference such as "&amp;" replaced by its character."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def tidy(text: str) -> str:
    """Return the text with one form for characters that differ only in how they look.

    This covers widths, ligatures, the digits of other scripts and Unicode composition (NFC).
    Invisible characters and vowel points are removed.
    """
    if text.isascii():
        return text.replace("`", "'")
    if not _MAY_BE_UNTIDY.search(text):
        return unicodedata.normalize("NFC", text)
    text = INVISIBLE.sub("", text)
    text = _SHAPED.sub(lambda shaped: unicodedata.normalize("NFKC", shaped[0]), text)
    text = _VOWEL_POINT.sub("", text)
    text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], 0)), text)
    return unicodedata.normalize("NFC", text).translate(LOOK_ALIKES)


@lru_cache(maxsize=4096)
def is_letter(character: str) -> bool:
    """Tell whether a character is a letter of a script that is written with spaces."""
    return bool(regex.fullmatch(LETTER, character, regex.V1))


def lower(text: str, lang: str) -> str:
    """Return the text in lower case, with the dotless i of Turkish and Azerbaijani."""
    if lang in ("tr", "az"):
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


def without_accents(word: str) -> str:
    if word.isascii():
        return word
    letters = unicodedata.normalize("NFD", word)
    return unicodedata.normalize("NFC", _ACCENT.sub("", letters))


def simplified(text: str) -> str:
    """Return the text with traditional Chinese characters replaced by simplified ones."""
    return text if text.isascii() else str(_converter().convert(_SURROGATE.sub(" ", text)))


@cache
def _converter() -> "OpenCC":
    from opencc import OpenCC

    return OpenCC("t2s")


def join_words(words: list[str]) -> str:
    """Join words into running text, with no spaces in scripts that have none."""
    text = " ".join(words)
    if text.isascii() or not _MAY_BE_UNSPACED.search(text):
        return text
    if _MAY_BE_SPACED.search(text):
        return str(_SPACE_BY_CHARACTER.sub("", text))
    return text.replace(" ", "")


def literal_words(text: str, lang: str) -> list[str]:
    """Return the words of a text as written, in lower case and without silent punctuation."""
    return list(LITERAL_WORD.findall(lower(tidy(text), lang)))
