"""From a string to its words: small transforms, and our own recipe built from them."""

import html
import re
import unicodedata
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import regex

if TYPE_CHECKING:
    from opencc import OpenCC

# Scripts written without spaces, in which every character counts as a word.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
CHARACTER = rf"[{UNSPACED}&&[\p{{L}}\p{{M}}\p{{Nl}}]]"
LETTER = rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]"
WORD = regex.compile(rf"{LETTER}+|{CHARACTER}", regex.V1)

_SPACE_BY_CHARACTER = regex.compile(rf" (?={CHARACTER})|(?<={CHARACTER}) ", regex.V1)
_MAY_BE_UNSPACED = re.compile("[\u0e00-\u1dff\u2000-\uabff\uf900-\U0010ffff]")
_MAY_BE_SPACED = re.compile("(?<![ぁ-ゖァ-ヺー一-鿿]) (?![ぁ-ゖァ-ヺー一-鿿])")
_VOICED = rf"[{LETTER}\p{{N}}\p{{Sc}}%‰&@#§°+×÷=±<>≤≥≈]"
# Punctuation stays where it is heard: a sign, or a mark between two digits.
LITERAL_WORD = regex.compile(
    rf"(?:(?<!{_VOICED}|[.-])(?:-(?=[\p{{Sc}}.]?\d))?(?:\.(?=\d))?)?"
    rf"{_VOICED}+(?:(?:(?<=\d)[-–.,:/](?=\d)|'){_VOICED}+)*|{CHARACTER}",
    regex.V1,
)
LOOK_ALIKES = str.maketrans(
    dict.fromkeys("’‘ʼ`´′", "'") | dict.fromkeys("‐‑‒−", "-") | {"⁄": "/", "″": '"', "〜": "~"}
)
INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}\u0640]")
# Full NFKC would make "2½" and "10²" other numbers, so only forms that merely differ in shape.
_SHAPED = regex.compile(
    r"[\p{Zs}--[ ]]|[\uff01-\uff0b\uff0d-\uffee\ufb00-\ufdff\ufe70-\ufefc\u2160-\u217f"
    r"\u3380-\u33df\U0001d400-\U0001d7ff℃℉ĳĲµ]+",
    regex.V1,
)
# Hebrew and Arabic script leave them out at will, and recognisers always do.
_VOWEL_POINT = regex.compile(r"[[\u0591-\u05c7&&\p{Mn}]\u064b-\u0652]+", regex.V1)
_OTHER_DIGIT = regex.compile(r"[\d--[0-9]]", regex.V1)
# Whatever is not among the commonest letters and marks, none of which these change.
_MAY_BE_UNTIDY = re.compile("[^\t\n -_a-~¡«»¿À-ıĴ-ɏЀ-ӿḀ-ỿ–—“”„…、。「」ぁ-ヿ一-鿿가-힣，]")
_ENTITY = re.compile(r"&#?\w{1,8};")


def decode_entities(text: str) -> str:
    """Return the text with each reference such as "&amp;" replaced by its character."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def tidy(text: str) -> str:
    """One spelling for what only looks different: widths, ligatures, vowel points, digits, NFC."""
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
    """Whether this is part of a word in a script that has spaces."""
    return bool(regex.fullmatch(LETTER, character, regex.V1))


def lower(text: str, lang: str) -> str:
    if lang in ("tr", "az"):
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


def without_accents(word: str) -> str:
    if word.isascii():
        return word
    letters = unicodedata.normalize("NFD", word)
    return unicodedata.normalize("NFC", _ACCENT.sub("", letters))


_ACCENT = re.compile("[\u0300-\u036f]")


def simplified(text: str) -> str:
    """Traditional Chinese characters as simplified ones."""
    return text if text.isascii() else str(_converter().convert(_SURROGATE.sub(" ", text)))


_SURROGATE = re.compile(r"[\0\ud800-\udfff]")  # the converter takes well-formed C strings only


@cache
def _converter() -> "OpenCC":
    from opencc import OpenCC

    return OpenCC("t2s")


def join_words(words: list[str]) -> str:
    """Words as running text: no spaces in scripts that have none."""
    text = " ".join(words)
    if text.isascii() or not _MAY_BE_UNSPACED.search(text):
        return text
    if _MAY_BE_SPACED.search(text):
        return str(_SPACE_BY_CHARACTER.sub("", text))
    return text.replace(" ", "")


def literal_words(text: str, lang: str) -> list[str]:
    return list(LITERAL_WORD.findall(lower(tidy(text), lang)))
