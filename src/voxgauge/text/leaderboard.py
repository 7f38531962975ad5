"""The text recipe of Hugging Face's Open TTS Leaderboard, as at its commit de0d7a7."""

import re
import unicodedata
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import cache
from importlib.util import find_spec

import regex
from rapidfuzz.distance import Levenshtein

from voxgauge.errors import InputError
from voxgauge.text.normalise import simplified

_PACKAGES = ("kaldialign", "num2words", "whisper_normalizer")
_CJK = ("zh", "yue", "ja", "ko")
_BY_CHARACTER = (*_CJK, "th", "fa")
_MAX_CELLS = 5_000**2  # kaldialign keeps its whole table

_KANA_OR_HANGUL = re.compile("[\u3040-\u30ff\uac00-\ud7af]")
_NUMERALS = str.maketrans("0123456789〇", "零一二三四五六七八九零")
_CHINESE_FOLDS = _NUMERALS | str.maketrans("地得她它", "的的他他")
_KANA_FOLDS = _NUMERALS | {katakana: katakana - 0x60 for katakana in range(0x30A1, 0x30F7)}
_KOREAN_TOKEN = re.compile(r"[a-z]+|\S")

_SOUND = r"\s*(?:laugh(?:s|ing|ter)?|cough(?:s|ing)?|unk)\s*"
_BRACKETS = zip("([<（［＜", ")]>）］＞", strict=True)
_SOUND_TAG = re.compile("|".join(re.escape(a) + _SOUND + re.escape(b) for a, b in _BRACKETS))
# Whisper's normaliser deletes what is in brackets, but takes braces for plain punctuation.
_AS_BRACES = str.maketrans("([<)]>", "{{{}}}")

_ARABIC_MARKS = re.compile("[\u064b-\u0655\u0670\u0640\u0621]")  # vowels, tatweel and hamza
_ARABIC_LETTERS = str.maketrans(
    dict.fromkeys("أإآٱٲٳ", "ا") | dict.fromkeys("ىئ", "ي") | {"ؤ": "و", "ة": "ه"}
)
_PERSIAN_MARKS = re.compile("[\u0610-\u061a\u0640\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06ed]")
_PERSIAN_LETTERS = str.maketrans("يىكۀ", "ییکه")
_PERSIAN_DIGITS = str.maketrans("۰۱۲۳۴۵۶۷۸۹" + "٠١٢٣٤٥٦٧٨٩" + "٫−", "0123456789" * 2 + ".-")
_PERSIAN_NUMBER = re.compile(r"(?<!\w)(?P<sign>-?)(?P<whole>\d+)(?:\.(?P<fraction>\d+))?")
_MOST_PERSIAN_DIGITS = 15

# How its English departs from Whisper's normaliser.
_FILLERS = "ah aha ahh ahm eh ehehe em hm hmm huh hum mhm mhum mm mmm uh uhm uhuh um umm"
_BEFORE_IS = "he here how it she that there this what when where who why"
_JOINED = {"et cetera": "etc", "all? right": "alright", "o k": "okay"} | {
    words: words.replace(" ", "")
    for words in (
        *("how ever", "wi fi", "hi fi", "lo fi", "sci fi", "e mail", "e book", "e commerce"),
        *("x ray", "t shirt", "a m", "p m"),
    )
}
_RESPELT = {
    "ok": "okay",
    "kay": "okay",
    "etcetera": "etc",
    "mm": "hmm",
    "flyer": "flier",
    "archaeology": "archeology",
    "snowploughs": "snowplows",
    "pummelled": "pummeled",
    "pummelling": "pummeling",
}
_TURNED_ROUND = ("archeological", "cancelation", "cancelations", "travelog", "travelogs")
_SINGLE_CHARACTERS = re.compile(r"(?<!\S)[^\W_](?: [^\W_](?!\S))+")


@cache
def check_packages() -> None:
    if absent := [package for package in _PACKAGES if not find_spec(package)]:
        raise InputError(
            f"The leaderboard's text rules need {', '.join(absent)}. "
            'In a clone of voxgauge, run `pip install ".[leaderboard]"`.'
        )


def words(text: str, lang: str) -> list[str]:
    """Return the tokens that the leaderboard counts: words, or in some languages characters."""
    check_packages()
    if lang in _CJK:
        return _cjk_tokens(text, lang)
    if lang == "en":
        text = _english()(_without_sound_tags(text).translate(_AS_BRACES))
    elif lang == "fa":
        text = _persian(text)
    else:
        text = _basic(text, lang)
    tokens = text.replace("-", " ").split()
    return list("".join(tokens)) if lang in _BY_CHARACTER else tokens


def reconciled(expected: list[str], said: list[str], lang: str) -> tuple[list[str], list[str]]:
    """Return both sides in a form whose plain edit distance is the leaderboard's error count."""
    if lang not in _BY_CHARACTER:
        expected, said = _with_compounds_agreed(expected, said, lang)
    return expected, _with_errors_capped(expected, said)


def _with_errors_capped(expected: list[str], said: list[str]) -> list[str]:
    """Drop the last inserted tokens, until there are no more errors than expected tokens.

    Only insertions can take the errors past that number, so enough of them are always there.
    """
    edits = Levenshtein.editops(expected, said)
    surplus = len(edits) - len(expected)
    if surplus <= 0:
        return said
    inserted = [edit.dest_pos for edit in edits if edit.tag == "insert"]
    dropped = set(inserted[-surplus:])
    return [token for position, token in enumerate(said) if position not in dropped]


def _with_compounds_agreed(
    expected: list[str], said: list[str], lang: str
) -> tuple[list[str], list[str]]:
    """Both sides, with each compound that one splits and the other joins spelt in one way."""
    from kaldialign import align

    if len(expected) * len(said) > _MAX_CELLS:
        raise InputError(
            f"a text has {len(expected):,} words, and the leaderboard's rules take about "
            f"{_MAX_CELLS**0.5:,.0f}; split it into several items"
        )
    if lang != "en":  # this first pass joins the text's words too, so it counts fewer
        expected, said = _joined_where_equal(expected, said)
    respelt: list[str] = []
    for own, heard in align(expected, said, "", merge_compounds=True):
        respelt += (own if own.replace(" ", "") == heard.replace(" ", "") else heard).split()
    return expected, respelt


def _joined_where_equal(expected: list[str], said: list[str]) -> tuple[list[str], list[str]]:
    first: list[str] = []
    second: list[str] = []
    for tag, start, stop, said_start, said_stop in SequenceMatcher(
        None, expected, said
    ).get_opcodes():
        own, heard = expected[start:stop], said[said_start:said_stop]
        if tag != "equal" and "".join(own) == "".join(heard):
            own = heard = ["".join(own)]
        first += own
        second += heard
    return first, second


def _cjk_tokens(text: str, lang: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    is_chinese = lang not in ("ja", "ko") and not _KANA_OR_HANGUL.search(text)
    text = regex.sub(
        r"(?!')[\p{M}\p{S}\p{P}]", "", (simplified(text) if is_chinese else text).lower()
    )
    text = text.translate(_CHINESE_FOLDS if is_chinese else _KANA_FOLDS)
    return _KOREAN_TOKEN.findall(text) if lang == "ko" else list("".join(text.split()))


def _without_sound_tags(text: str) -> str:
    """Return the text in lower case, without tags such as "(laughs)". Other brackets stay."""
    text, n_removed = text.lower(), 1
    while n_removed:  # One tag may hold another.
        text, n_removed = _SOUND_TAG.subn(" ", text)
    return text


def _basic(text: str, lang: str) -> str:
    if lang == "vi":
        text = _with_vietnamese_number_marks_spelt(text)
    text = unicodedata.normalize("NFKC", _without_sound_tags(text))
    text = regex.sub(r"[\p{S}\p{P}]", " ", text).lower()
    text = " ".join(regex.sub(r"\p{C}", "", " ".join(text.split())).split())
    text = re.sub(r"(\d)\s+(\d{3})\b", r"\1\2", text)
    text = re.sub(r"\d+", lambda digits: _spelt_out(digits[0], lang), text)
    if lang == "ar":
        text = _ARABIC_MARKS.sub("", text).translate(_ARABIC_LETTERS)
    return text


def _with_vietnamese_number_marks_spelt(text: str) -> str:
    """Remove the full stops between thousands, and write the decimal comma and % as words."""

    def decimal(number: re.Match[str]) -> str:
        return " ".join([number[1], "phẩy", *_fraction_parts(number[2], zero="không")])

    text = re.sub(r"(?<=\d)\.(?=\d{3}\b)", "", text)
    return re.sub(r"(\d+),(\d+)", decimal, text).replace("%", " phần trăm")


def _fraction_parts(digits: str, zero: str) -> list[str]:
    """Return a word for each leading zero of a fraction, and then its other digits together."""
    rest = digits.lstrip("0")
    zeros = [zero] * (len(digits) - len(rest))
    return [*zeros, rest] if rest else zeros


def _persian(text: str) -> str:
    text = _without_sound_tags(unicodedata.normalize("NFKC", text))
    text = _PERSIAN_MARKS.sub("", text.translate(_PERSIAN_LETTERS | _PERSIAN_DIGITS))
    text = text.replace("ه\u0654", "ه")  # Writing the ezafe is optional.
    text = regex.sub(r"\p{Cf}", "", text.replace("\u200c", " "))
    text = re.sub(r"(?<=\d)[,٬](?=\d{3}(?!\d))", "", text)
    text = _PERSIAN_NUMBER.sub(_persian_number, text).translate(_PERSIAN_LETTERS)
    return str(regex.sub(r"[\p{S}\p{P}\u200c]", " ", text))


def _persian_number(number: re.Match[str]) -> str:
    whole, fraction = number["whole"], number["fraction"] or ""
    if max(len(whole.lstrip("0")), len(fraction.lstrip("0"))) > _MOST_PERSIAN_DIGITS:
        return number[0]
    parts = ["منفی", whole] if number["sign"] else [whole]
    if fraction:
        parts += ["ممیز", *_fraction_parts(fraction, zero="0")]
    return " ".join(_spelt_out(part, "fa") if part.isdecimal() else part for part in parts)


def _spelt_out(digits: str, lang: str) -> str:
    from num2words import num2words

    try:
        return str(num2words(int(digits), lang=lang))
    except Exception:  # noqa: BLE001 (each of its languages fails in its own way)
        return digits


@cache
def _english() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    rules = EnglishTextNormalizer()
    rules.ignore_patterns = rf"\b({_FILLERS.replace(' ', '|')})\b"
    is_rule = rf"\b({_BEFORE_IS.replace(' ', '|')})'s\b", r"\1 is"
    rules.replacers = dict(is_rule if r[0] == r"'s\b" else r for r in rules.replacers.items())
    numbers, spellings = rules.standardize_numbers, rules.standardize_spellings
    spellings.mapping |= _RESPELT | {spellings.mapping.pop(word): word for word in _TURNED_ROUND}
    rules.standardize_numbers = lambda text: numbers(_join_compounds(text))
    rules.standardize_spellings = lambda text: _SINGLE_CHARACTERS.sub(_acronym, spellings(text))
    normalise: Callable[[str], str] = rules
    return normalise


def _join_compounds(text: str) -> str:
    for parts, whole in _JOINED.items():
        text = re.sub(r"\b" + parts.replace(" ", r"\s+") + r"\b", whole, text)
    return text


def _acronym(run: re.Match[str]) -> str:
    letters = run[0].split()
    return run[0] if len(letters) == 2 and {"a", "i"} & {*letters} else "".join(letters)
