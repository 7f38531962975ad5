"""Reads what is said sign by sign: acronyms, codes, versions, phone numbers and addresses."""

from functools import cache, partial

import regex

from voxgauge.text.grammar.language import WORD_END
from voxgauge.text.grammar.schema import common_data
from voxgauge.text.grammar.spans import ScanContext, Span
from voxgauge.text.grammar.templates import Digits, fixed_reading
from voxgauge.text.lattice import LOOSE, SILENT, VERBATIM, Graded, Reading, either, loose
from voxgauge.text.normalise import LETTER

_compile = partial(regex.compile, flags=regex.V1)
_LONGEST_ACRONYM = 8
_ALNUM = rf"[{LETTER}\d]"
# A piece of a code is a row of capitals, a word, a row of digits, or one sign.
_PIECE = _compile(rf"\p{{Lu}}+(?!\p{{Ll}})|\p{{Lu}}?[{LETTER}--\p{{Lu}}]+|\d+|\S")
_ACRONYM_PIECE = _compile(r"\p{Lu}{2,}(?='?s$)|" + _PIECE.pattern)  # "CDs" is "CD" and "s".
_ACRONYM = _compile(rf"\p{{Lu}}(?:\.\p{{Lu}}){{1,7}}{WORD_END}|{LETTER}{{1,40}}+(?:'s)?{WORD_END}")
_CODE = _compile(rf"{_ALNUM}{{1,40}}+(?:(?:-|(?<=\d)\.(?=\d)){_ALNUM}{{1,40}}+){{0,8}}")
# In "10-year-old" and in "mid-1990s", the hyphen separates words and is not part of a code.
_HYPHEN_BETWEEN_WORDS = _compile(r"-(?=\p{L}\p{Ll}{2}|\d+0s$)|(?<=^\p{Ll}{3,})-")
_DIGITS = _compile(r"\d+")
_PHONE = _compile(
    r"(?<!\d[-./])(?:\+ ?)?(?:\(\d{1,5}\)[ -]?|\d{1,15}+[-. /]?){0,7}\d{1,15}+(?<!\d{16})"
    rf"(?![.,:]\d){WORD_END}"
)
_MAY_BE_ADDRESS = _compile(r"[^\s.:@]{0,64}+[.:@]\S")
_V_FOR_VERSION = _compile(r"v\d|V\d+\.\d")
_THOUSANDS = _compile(r"[1-9]\d{0,2}(?:\.\d{3})+")
_VERSION = _compile(r"(?<!\d\.)\d{1,6}(?:\.\d{1,6}){2,7}(?![.,]?\d)")


def say_letters(context: ScanContext, letters: str, bare_grade: int = LOOSE) -> Reading:
    """Return the readings of letters: as one word, or one by one.

    One by one, each is its name ("bee") or the bare letter ("b"), which has the grade `bare_grade`.
    """
    word = letters.lower().replace(".", "")
    if len(word) > _LONGEST_ACRONYM or not word.isalpha():
        return word
    names = context.language.letter_names
    one_by_one = (either(names.get(letter, letter), Graded(bare_grade, letter)) for letter in word)
    return either(word, loose(tuple(one_by_one)))


def say_serial(context: ScanContext, digits: str) -> Reading:
    """Say a number such as a PIN by digits or in groups. Only a round one may be a quantity."""
    numbers = context.numbers
    if len(digits) < 3 or digits.endswith("00"):
        return _say_piece(context, digits)
    return either(
        numbers.say("digits", digits),
        say_in_hundreds(context, digits) if len(digits) < 5 else None,
        loose(numbers.in_chunks(digits, 2)) if len(digits) > 3 else None,
        loose(numbers.in_chunks(digits, 3)) if len(digits) in (6, 9) else None,
    )


def say_in_hundreds(context: ScanContext, digits: str) -> "Reading | None":
    """Return readings like "three oh five" or "two fifty", or None if the language has none."""
    high, low = divmod(int(digits), 100)
    template = context.data.numbers.label
    said = context.fill(template, context.start, n=Digits(digits), high=high, low=low)
    return loose(said) if said and digits[0] != "0" else None


def read_acronym(context: ScanContext) -> list[Span]:
    """Read a lone capital, an acronym such as "GDP", or a word that holds one, like "ChatGPT"."""
    match = _ACRONYM.match(context.text, context.start)
    if not match or match[0] == match[0].lower():
        return []
    written, end = match[0], match.end()
    if len(written) == 1:
        # It is a letter in "vitamin C". A sentence may start with a one-letter word or an initial.
        is_word = context.opens_sentence and context.text[end : end + 1] not in (".", "&")
        return [] if is_word else [Span(end, "", say_letters(context, written))]
    if written.isupper():
        letters = written.replace(".", "")
        if len(letters) > _LONGEST_ACRONYM:
            return []
        return [Span(end, "acronym", _say_acronym(context, letters))]
    pieces = _ACRONYM_PIECE.findall(written.replace("'", ""))
    if not any(piece.isupper() for piece in pieces):
        return []
    said = tuple(_say_acronym(context, piece) for piece in pieces)
    return [Span(end, "acronym", either(written.lower(), said))]


def read_code(context: ScanContext) -> list[Span]:
    """Read a token that has both letters and digits, such as "KT-506", "B2B" or "v2.1"."""
    match = _CODE.match(context.text, context.start)
    if not match:
        return []
    written = _HYPHEN_BETWEEN_WORDS.split(match[0])[0]
    if not (any(map(str.isdecimal, written)) and any(map(str.isalpha, written))):
        return []
    parts: list[Reading] = []
    end = context.start + len(written)
    for piece in _PIECE.findall(written):
        if piece == "-" and context.has_text_cue("model", end):
            continue
        if piece.isdecimal() and context.has_text_cue("serial", end):
            reading = say_serial(context, piece)
        else:
            reading = _say_piece(context, piece)
        if not parts and _V_FOR_VERSION.match(written) and "v" in context.data.before_numbers:
            reading = either(reading, fixed_reading(context.data.before_numbers["v"]))
        may_be_silent = piece == "-" or (piece == "." and "-" in written and written[0].isdecimal())
        parts.append(either(SILENT, reading) if may_be_silent else reading)
    return [Span(end, "code", tuple(parts))]


def read_version(context: ScanContext) -> list[Span]:
    """Read three or more numbers with dots between them, such as "3.11.2", with or without dots."""
    match = _VERSION.match(context.text, context.start)
    if not match or _THOUSANDS.fullmatch(match[0]):
        return []
    with_dots = tuple(_say_piece(context, piece) for piece in _PIECE.findall(match[0]))
    numbers = with_dots[::2]
    return [Span(match.end(), "code", either(with_dots, (numbers[0], loose(numbers[1:]))))]


def read_phone(context: ScanContext) -> list[Span]:
    """Read a phone number: group by group as it is written, in pairs, or digit by digit."""
    match = _PHONE.match(context.text, context.start)
    if not match or len(match[0]) <= 5:
        return []
    written, end = match[0], match.end()
    groups = _DIGITS.findall(written)
    if not _is_phone(written, groups, context.has_cue("phone", end)):
        return []
    dash = SILENT
    if "-" in written and not context.is_transcript:
        dash = either(SILENT, _say_piece(context, "-"))
    is_serial = context.has_text_cue("serial", end)
    say_group = say_serial if is_serial else _say_phone_group
    parts: list[Reading] = []
    for group in groups:
        if parts and dash != SILENT:
            parts.append(dash)
        parts.append(say_group(context, group))
    numbers, digits = context.numbers, "".join(groups)
    regrouped = loose(either(numbers.in_chunks(digits, 2), numbers.say("digits", digits)))
    reading = either(tuple(parts), regrouped)
    if written[0] == "+":
        reading = (fixed_reading(context.data.numbers.signs["+"]), reading)
    is_exclusive = is_serial or context.has_text_cue("phone", end)
    return [Span(end, "phone", reading, is_exclusive)]


def read_address(context: ScanContext) -> list[Span]:
    """Read an e-mail or web address. Its "https://" and its hyphens may be left out."""
    if not _MAY_BE_ADDRESS.match(context.text, context.start):
        return []
    match = _address_pattern().match(context.text, context.start)
    if not match:
        return []
    names = context.data.address
    scheme, _, rest = match[0].rpartition("://")
    parts: list[Reading] = []
    for piece in _PIECE.findall(rest.removesuffix("/").lower()):
        reading = _say_piece(context, piece)
        if piece == "-":
            reading = either(reading, SILENT)
        elif piece.isalpha():
            reading = either(reading, fixed_reading(names.get(piece, piece)))
        parts.append(reading)
    if scheme:
        slash = _say_piece(context, "/")
        signs = (_say_piece(context, ":"), either((slash, slash), fixed_reading(names["//"])))
        parts.insert(0, either((say_letters(context, scheme), either(signs, SILENT)), SILENT))
    return [Span(match.end(), "address", tuple(parts), is_exclusive=len(parts) > 3)]


def _say_acronym(context: ScanContext, letters: str) -> Reading:
    """Say the letters of an acronym or a code: one by one, or as a word in the local spelling."""
    word, sounds = letters.lower(), context.data.letter_sounds
    said: Reading = word
    if letters.isupper() or len(letters) <= 3:
        # A VERBATIM letter cannot join its neighbours. Otherwise t, h and "ee" would match "thee".
        said = say_letters(context, letters, VERBATIM)
    if not sounds or not 3 < len(letters) <= _LONGEST_ACRONYM:
        return said
    as_word = tuple(either(letter, fixed_reading(sounds.get(letter, letter))) for letter in word)
    return either(said, loose(as_word))


def _say_piece(context: ScanContext, piece: str) -> Reading:
    """Say one piece of a code or an address: digits, letters or a sign."""
    numbers = context.numbers
    if piece.isdecimal():
        year = numbers.say("year", piece) if len(piece) == 4 and piece[0] in "12" else None
        unpadded = numbers.say("plain", piece) if len(piece) == 2 else None
        return either(numbers.say("label", piece), year, unpadded)
    if piece[0].isalpha():
        one_by_one = tuple(piece.lower()) if len(piece) > 3 else None
        return either(_say_acronym(context, piece), one_by_one)
    return fixed_reading(context.data.address[piece]) if piece in context.data.address else SILENT


def _say_phone_group(context: ScanContext, group: str) -> Reading:
    """Say one group of a phone number: digit by digit, whole if it is short, or in chunks."""
    numbers = context.numbers
    whole = None
    if len(group) <= 4:
        whole = numbers.say("group", group) if group[0] == "0" else _say_piece(context, group)
    pairs = numbers.in_chunks(group, 2) if len(group) > 2 else None
    threes = numbers.in_chunks(group, 3) if len(group) > 3 else None
    return either(numbers.say("digits", group), whole, pairs, threes)


def _is_phone(written: str, groups: list[str], has_cue: bool) -> bool:
    """Tell whether groups of digits are a phone number, and not a date, a range or a quantity."""
    sizes = [len(group) for group in groups]
    separators = set(regex.findall(r"(?<=\d)[-. /](?=\d)", written))
    if not 6 <= sum(sizes) <= 19 or (written[0] == "(" and len(groups) < 2):
        return False
    if "." in separators and (len(groups) < 3 or (len(separators) > 1 and written[0] != "+")):
        return False  # These are decimals or times.
    if "/" in separators and written[0] == "0" and sizes[0] < 3:
        return False  # This is a date, because an area code has more digits.
    if written[0] in "+(0":
        return not regex.fullmatch(r"\+\d+(?:[. ]000)+", written)
    if sizes[0] <= 3 and set(sizes[1:]) == {3} and "-" not in separators:  # It may be one number.
        return sizes == [3, 3, 3] and "000" not in groups and separators == {" "}
    if len(groups) == 2:
        are_years = all(1000 <= int(group) < 2100 for group in groups)
        zeros = "00" if has_cue or sizes[0] > sizes[1] else "0"
        are_round = all(group.endswith(zeros) for group in groups)  # like the ends of a range
        if min(sizes) < 3 or are_years or are_round:
            return False
    is_version = "." in separators and min(sizes) == 1
    return len(groups) > 1 and sum(sizes) >= 7 and "/" not in separators and not is_version


@cache
def _address_pattern() -> "regex.Pattern[str]":
    """Return a pattern for an e-mail address, a URL, or a host with a known top-level domain."""
    label = rf"{_ALNUM}[{_ALNUM}-]{{0,62}}+"
    host = rf"(?:{label}\.){{1,6}}"
    path = rf"(?::\d{{1,5}})?(?:/(?:[{_ALNUM}/._~%?=&#+-]{{0,300}}{_ALNUM})?)?"
    return _compile(
        rf"[{_ALNUM}._+-]{{1,64}}+@{host}{LETTER}{{2,20}}"
        rf"|(?i:(?:https?|ftp)://|www\.){host}{label}{path}|(?i:https?://){label}{path}"
        rf"|(?!.\.){host}(?:{'|'.join(common_data().domains)}){WORD_END}{path}"
    )
