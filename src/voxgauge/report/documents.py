"""A comparison as Markdown or LaTeX, to paste into a document."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from voxgauge.report.controls import harmless
from voxgauge.report.listeners import AGREEMENT_LEGEND, AGREEMENT_TITLE, agreement_table, method
from voxgauge.report.tables import Entry, group_boards, legend, lines_of, pair_table, remarks
from voxgauge.report.wording import arrow
from voxgauge.stats.comparison import Comparison
from voxgauge.stats.leaderboard import Board

MARKS = {"better": "✓", "worse": "✗", "": ""}
_LATEX_MARKS = {"better": r"$\dagger$", "worse": r"$\ddagger$", "": ""}
_BEYOND_PDFLATEX = re.compile(r"[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ý]+")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#]")
_LIST_MARK = re.compile(r"^(\d*)((?<!\d)[-+]|(?<=\d)[.)])(?= )")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # these two would be read as options of the line break before them
        "*": "{*}",
        "`": r"\textasciigrave{}",
        "†": _LATEX_MARKS["better"],
        "‡": _LATEX_MARKS["worse"],
        "↓": r"$\downarrow$",
        "↑": r"$\uparrow$",
    }
)


def markdown(comparison: Comparison, *, pairs: bool) -> Iterator[str]:
    yield f"**{_for_markdown(comparison.verdict)}**\n"
    yield from _markdown_board(comparison.leaderboard)
    key = legend(comparison, "Bold", "95% intervals in brackets", MARKS["better"], MARKS["worse"])
    yield from (f"{_for_markdown(line)}\n" for line in (key, *remarks(comparison)))
    if agreement := agreement_table(comparison):
        header, rows = agreement
        yield f"**{AGREEMENT_TITLE}**\n"
        rule = ["---", *("---:" for _ in header[1:])]
        yield from _markdown_table(header, rule, (map(_for_markdown, row) for row in rows))
        yield AGREEMENT_LEGEND + "\n"
    for title, board in group_boards(comparison):
        yield f"**{_for_markdown(title)}**\n"
        yield from _markdown_board(board)
    if pairs:
        for found, verdict in zip(comparison.pairs.values(), comparison.verdicts, strict=True):
            header, rows = pair_table(found)
            yield f"**{_for_markdown(verdict)}**\n"
            rule = ["---", *["---:"] * (len(header) - 2), "---"]
            yield from _markdown_table(header, rule, (map(_for_markdown, row) for row in rows))
        yield method(comparison) + "\n"
    yield _for_markdown(f"Signature: {comparison.signature}")


def _for_markdown(text: str) -> str:
    return _LIST_MARK.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", harmless(text).strip()))


def _markdown_board(board: Board) -> Iterator[str]:
    def cell(entry: Entry) -> str:
        value = f"**{entry.value}**" if entry.bold else entry.value
        interval = entry.low and f"({entry.low} to {entry.high})"
        return " ".join(filter(None, [value, interval, MARKS[entry.change]]))

    titles = (f"{m.title}{f' ({m.unit})' * bool(m.unit)} {arrow(m)}" for m in board.metrics)
    rows = ([_for_markdown(line.name), *map(cell, line.entries)] for line in lines_of(board))
    return _markdown_table(["System", *titles], ["---", *["---:"] * len(board.metrics)], rows)


def _markdown_table(
    header: Sequence[str], rule: Sequence[str], rows: Iterable[Iterable[str]]
) -> Iterator[str]:
    yield from (f"| {' | '.join(row)} |" for row in (map(_for_markdown, header), rule, *rows))
    yield ""


def latex(comparison: Comparison, *, pairs: bool) -> Iterator[str]:
    comments = ("Needs the booktabs package.", f"Signature: {comparison.signature}")
    yield from (f"% {harmless(comment)}" for comment in comments)
    yield _paragraph(comparison.verdict)
    yield from _latex_board(comparison.leaderboard)
    key = legend(comparison, "Bold", "Small figures reach the ends of the 95% interval", "†", "‡")
    yield from map(_paragraph, (key, *remarks(comparison)))
    if agreement := agreement_table(comparison):
        yield _paragraph(f"{AGREEMENT_TITLE}. {AGREEMENT_LEGEND}")
        yield from _latex_table("lrrr", *agreement)
    for title, board in group_boards(comparison):
        yield _paragraph(title)
        yield from _latex_board(board)
    if pairs:
        for found, verdict in zip(comparison.pairs.values(), comparison.verdicts, strict=True):
            header, rows = pair_table(found)
            yield _paragraph(verdict)
            yield from _latex_table(f"l{'r' * (len(header) - 2)}l", header, rows)
        yield _paragraph(method(comparison))


def _for_latex(text: str) -> str:
    escaped = re.sub(r"(?<!\S)-(?=\d)", "$-$", harmless(text).translate(_LATEX))
    apart = re.sub("-(?=-)", "-{}", escaped)  # or -- is a dash
    return _BEYOND_PDFLATEX.sub(_for_any_engine, apart)


def _for_any_engine(found: re.Match[str]) -> str:
    """As it is for XeLaTeX and LuaLaTeX. pdfLaTeX gets it without accents, or by its numbers."""
    bare = (c for c in unicodedata.normalize("NFD", found[0]) if not unicodedata.combining(c))
    spelt = "".join(c if c.isascii() and c.isalpha() else f"(U+{ord(c):04X})" for c in bare)
    return rf"{{\ifdefined\Umathchar {found[0]}\else {spelt}\fi}}"


def _paragraph(text: str) -> str:
    return f"\n\\medskip\\noindent {_for_latex(text)}"


def _latex_board(board: Board) -> Iterator[str]:
    def cell(entry: Entry) -> str:
        value = rf"\mathbf{{{entry.value}}}" if entry.bold else entry.value
        reach = entry.low and f"^{{+{entry.above}}}_{{-{entry.below}}}"
        return entry.value and f"{_LATEX_MARKS[entry.change]} ${value}{reach}$".strip()

    titles = ["System", *(metric.title for metric in board.metrics)]
    units = ["", *(f"{m.unit} {arrow(m)}".strip() for m in board.metrics)]
    systems: list[str] = []
    humans: list[str] = []
    for line in lines_of(board):
        row = _row([_for_latex(line.name), *map(cell, line.entries)])
        (humans if line.is_human else systems).append(row)
    header = [_row(map(_for_latex, row)) for row in (titles, units)]
    return _tabular("l" + "r" * len(board.metrics), header, systems, humans)


def _latex_table(
    columns: str, header: Sequence[str], rows: Sequence[Sequence[str]]
) -> Iterator[str]:
    parts = ([_row(map(_for_latex, row)) for row in part] for part in ([header], rows))
    return _tabular(columns, *parts)


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _tabular(columns: str, header: Sequence[str], *parts: Sequence[str]) -> Iterator[str]:
    yield "\n" + r"\nobreak\smallskip\noindent{\footnotesize\tabcolsep=3pt\def\arraystretch{1.5}%"
    yield from (rf"\begin{{tabular}}{{{columns}}}", r"\toprule", *header)
    yield from (line for part in parts if part for line in (r"\midrule", *part))
    yield from (r"\bottomrule", r"\end{tabular}}")
