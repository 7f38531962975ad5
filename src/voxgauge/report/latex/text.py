"""Escapes text for LaTeX, and estimates how wide it will be."""

import re
import unicodedata

from voxgauge.report.controls import harmless

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these two would be read as options of the line break before them.
        "[": "{[}",
        "*": "{*}",
        "`": r"\textasciigrave{}",
        "\u00a0": "~",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
        "↓": r"$\downarrow$",
        "↑": r"$\uparrow$",
    }
)
_UNKNOWN_TO_PDFLATEX = re.compile(r"[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ý†‡↓↑\u00a0]+")
_MINUS_SIGN = re.compile(r"(?<!\S)-(?=\d)")
# A name may continue on the next line after a space or after one of these marks.
_UNBROKEN_PIECE = re.compile(r"[^ /_-]*[ /_-]|[^ /_-]+")
_LONGEST_WORD = 8.0  # In running text, a word that is wider than this many em may be broken.


def escaped(text: str) -> str:
    """Return the text in a form that LaTeX prints as it is."""
    text = _MINUS_SIGN.sub("$-$", harmless(text).translate(_ESCAPES))
    text = re.sub("-(?=-)", "-{}", text)  # Two hyphens would become a dash.
    return _UNKNOWN_TO_PDFLATEX.sub(_for_any_engine, text)


def escaped_paragraph(text: str) -> str:
    """Escape running text, and let LaTeX break its long words, such as the names of models."""
    words = (map(escaped, wrapped(word, _LONGEST_WORD)) for word in text.split())
    return " ".join(r"\allowbreak{}".join(pieces) for pieces in words)


def _for_any_engine(match: re.Match[str]) -> str:
    """Give XeLaTeX and LuaLaTeX the characters as they are, and pdfLaTeX a spelling in ASCII."""
    return rf"{{\ifdefined\Umathchar {match[0]}\else {_in_ascii(match)}\fi}}"


def _in_ascii(match: re.Match[str]) -> str:
    """Return Latin letters without their accents, and other characters by their code points."""
    letters = (c for c in unicodedata.normalize("NFD", match[0]) if not unicodedata.combining(c))
    return "".join(c if c.isascii() and c.isalpha() else f"(U+{ord(c):04X})" for c in letters)


def width_of(text: str) -> float:
    """Return about how many em the text takes in a small size of LaTeX's default font.

    That font is wider than Times, which most journals use.
    """
    return sum(map(_width_of_character, _UNKNOWN_TO_PDFLATEX.sub(_in_ascii, text)))


def _width_of_character(character: str) -> float:
    if character in " \u00a0.,:;'[]ijl":
        return 0.33
    if character in "()-frst":
        return 0.43
    if character in "MWmw":
        return 1.05
    if character.isupper() or character in "%&+#@<>=":
        return 0.8
    return 0.55


def wrapped(text: str, room: float) -> list[str]:
    """Split the text into lines of at most `room` em, between its words where that is possible."""
    pieces: list[str] = []
    for piece in _UNBROKEN_PIECE.findall(text):
        pieces += [piece] if width_of(piece.strip()) <= room else list(piece)
    lines = [""]
    for piece in pieces:
        if lines[-1] and width_of((lines[-1] + piece).strip()) > room:
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines]
