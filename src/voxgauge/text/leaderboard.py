"""The text recipe of Hugging Face's Open TTS Leaderboard, as at its commit de0d7a7."""

import inspect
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
_MAX_CELLS = 5_000**2  # kaldialign keeps its whole table in memory.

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
_MAX_PERSIAN_DIGITS = 15

# These tables hold the leaderboard's changes to Whisper's English normaliser.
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
# Whisper's mapping of spellings is reversed for these words.
_REVERSED_SPELLINGS = ("archeological", "cancelation", "cancelations", "travelog", "travelogs")
_SINGLE_CHARACTERS = re.compile(r"(?<!\S)[^\W_](?: [^\W_](?!\S))+")


@cache
def check_packages() -> None:
    """Raise an `InputError` if a package that this recipe needs is not installed."""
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


def reconcile(
    expected: list[str], transcribed: list[str], lang: str
) -> tuple[list[str], list[str]]:
    """Return both sides in a form whose plain edit distance is the leaderboard's error count."""
    if lang not in _BY_CHARACTER:
        expected, transcribed = _with_compounds_agreed(expected, transcribed, lang)
    return expected, _with_errors_capped(expected, transcribed)


def _with_errors_capped(expected: list[str], transcribed: list[str]) -> list[str]:
    """Drop the last inserted tokens, until there are no more errors than expected tokens.

    Only insertions can take the errors past that number, so enough of them are always there.
    """
    edits = Levenshtein.editops(expected, transcribed)
    surplus = len(edits) - len(expected)
    if surplus <= 0:
        return transcribed
    inserted = [edit.dest_pos for edit in edits if edit.tag == "insert"]
    dropped = set(inserted[-surplus:])
    return [token for position, token in enumerate(transcribed) if position not in dropped]


def _with_compounds_agreed(
    expected: list[str], transcribed: list[str], lang: str
) -> tuple[list[str], list[str]]:
    """Return both sides, with one spelling for each compound that only one of them splits."""
    from kaldialign import align

    if len(expected) * len(transcribed) > _MAX_CELLS:
        raise InputError(
            f"a text has {len(expected):,} words, and the leaderboard's rules can align "
            f"at most about {_MAX_CELLS**0.5:,.0f}; split it into several items"
        )
    if lang != "en":  # This pass joins the text's words too, which shortens the reference.
        expected, transcribed = _joined_where_equal(expected, transcribed)
    respelt: list[str] = []
    for text_part, transcript_part in align(expected, transcribed, "", merge_compounds=True):
        if text_part.replace(" ", "") == transcript_part.replace(" ", ""):
            respelt += text_part.split()
        else:
            respelt += transcript_part.split()
    return expected, respelt


def _joined_where_equal(expected: list[str], transcribed: list[str]) -> tuple[list[str], list[str]]:
    """Return both sides, with each stretch that differs only in its spaces joined into one word."""
    new_expected: list[str] = []
    new_transcribed: list[str] = []
    opcodes = SequenceMatcher(None, expected, transcribed).get_opcodes()
    for tag, text_start, text_stop, transcript_start, transcript_stop in opcodes:
        text_part = expected[text_start:text_stop]
        transcript_part = transcribed[transcript_start:transcript_stop]
        if tag != "equal" and "".join(text_part) == "".join(transcript_part):
            text_part = transcript_part = ["".join(text_part)]
        new_expected += text_part
        new_transcribed += transcript_part
    return new_expected, new_transcribed


def _cjk_tokens(text: str, lang: str) -> list[str]:
    """Return the characters of a Chinese, Japanese or Korean text, with variants merged."""
    text = unicodedata.normalize("NFKC", text)
    is_chinese = lang not in ("ja", "ko") and not _KANA_OR_HANGUL.search(text)
    if is_chinese:
        text = simplified(text)
    text = regex.sub(r"(?!')[\p{M}\p{S}\p{P}]", "", text.lower())
    text = text.translate(_CHINESE_FOLDS if is_chinese else _KANA_FOLDS)
    return _KOREAN_TOKEN.findall(text) if lang == "ko" else list("".join(text.split()))


def _without_sound_tags(text: str) -> str:
    """Return the text in lower case, without tags such as "(laughs)". Other brackets stay."""
    text, n_removed = text.lower(), 1
    while n_removed:  # One tag may hold another.
        text, n_removed = _SOUND_TAG.subn(" ", text)
    return text


def _basic(text: str, lang: str) -> str:
    """Normalise a text in a language that has no recipe of its own, and spell out its numbers."""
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
    """Normalise the letters, marks and digits of a Persian text, and spell out its numbers."""
    text = _without_sound_tags(unicodedata.normalize("NFKC", text))
    text = _PERSIAN_MARKS.sub("", text.translate(_PERSIAN_LETTERS | _PERSIAN_DIGITS))
    text = text.replace("ه\u0654", "ه")  # Writing the ezafe is optional.
    text = regex.sub(r"\p{Cf}", "", text.replace("\u200c", " "))
    text = re.sub(r"(?<=\d)[,٬](?=\d{3}(?!\d))", "", text)
    text = _PERSIAN_NUMBER.sub(_persian_number, text).translate(_PERSIAN_LETTERS)
    return str(regex.sub(r"[\p{S}\p{P}\u200c]", " ", text))


def _persian_number(number: re.Match[str]) -> str:
    """Return a signed or decimal number in Persian words. One that is too long stays in digits."""
    whole, fraction = number["whole"], number["fraction"] or ""
    if max(len(whole.lstrip("0")), len(fraction.lstrip("0"))) > _MAX_PERSIAN_DIGITS:
        return number[0]
    parts = ["منفی", whole] if number["sign"] else [whole]
    if fraction:
        parts += ["ممیز", *_fraction_parts(fraction, zero="0")]
    return " ".join(_spelt_out(part, "fa") if part.isdecimal() else part for part in parts)


def _spelt_out(digits: str, lang: str) -> str:
    """Return an integer in words, or its digits if num2words cannot spell it."""
    from num2words import num2words

    try:
        return str(num2words(int(digits), lang=lang))
    except Exception:  # noqa: BLE001 (each of its languages fails in its own way)
        return digits


@cache
def _english() -> Callable[[str], str]:
    """Return Whisper's English normaliser, with the leaderboard's changes."""
    from whisper_normalizer.english import EnglishTextNormalizer

    # Newer releases of the package add rules of their own, unless `compat` switches them off.
    has_own_rules = "compat" in inspect.signature(EnglishTextNormalizer).parameters
    rules = EnglishTextNormalizer(compat="whisper") if has_own_rules else EnglishTextNormalizer()
    rules.ignore_patterns = rf"\b({_FILLERS.replace(' ', '|')})\b"
    is_rule = rf"\b({_BEFORE_IS.replace(' ', '|')})'s\b", r"\1 is"
    # Whisper expands every "'s" to "is". The new rule takes that rule's place in the order.
    rules.replacers = dict(
        is_rule if pattern == r"'s\b" else (pattern, replacement)
        for pattern, replacement in rules.replacers.items()
    )
    numbers, spellings = rules.standardize_numbers, rules.standardize_spellings
    reversed_spellings = {spellings.mapping.pop(word): word for word in _REVERSED_SPELLINGS}
    spellings.mapping |= _RESPELT | reversed_spellings
    rules.standardize_numbers = lambda text: numbers(_join_compounds(text))
    rules.standardize_spellings = lambda text: _SINGLE_CHARACTERS.sub(_acronym, spellings(text))
    normalise: Callable[[str], str] = rules
    return normalise


def _join_compounds(text: str) -> str:
    """Write compounds such as "wi fi" as one word."""
    for parts, whole in _JOINED.items():
        text = re.sub(r"\b" + parts.replace(" ", r"\s+") + r"\b", whole, text)
    return text


def _acronym(run: re.Match[str]) -> str:
    """Join single letters such as "b b c". A pair with the word "a" or "i" stays apart."""
    letters = run[0].split()
    if len(letters) == 2 and ("a" in letters or "i" in letters):
        return run[0]
    return "".join(letters)
