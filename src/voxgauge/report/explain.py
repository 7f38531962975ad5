"""`voxgauge explain`: the spans of a text, their readings, and a transcript aligned with them."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from voxgauge.text import (
    Lexicon,
    Step,
    TextRules,
    check_text,
    language_note,
    language_tag,
    markup_of,
    match,
    pronunciations_of,
)
from voxgauge.text.lattice import VERBATIM, Either, Graded, Reading, first_path
from voxgauge.text.marked import text_segments
from voxgauge.text.normalise import join_words

_EXAMPLES = 8
_DEEPEST_CHOICE = 8
_MARKS = {
    "match": ("", ""),
    "substitution": ("S", "yellow"),
    "deletion": ("D", "red"),
    "insertion": ("I", "cyan"),
}


def print_explanation(
    text: str,
    transcript: str | None,
    lang: str,
    *,
    text_normalized: str = "",
    lexicon: Lexicon | None = None,
    console: Console,
) -> None:
    check_text(text)
    lang = language_tag(lang)
    if note := language_note(lang):
        console.print(Text(note, style="yellow"))
    for markup in markup_of(text, lang):
        length = f", {markup.seconds:g} s" if markup.kind == "break" else ""
        console.print(Text(f"Markup ({markup.kind}{length}): {_printable(markup.written)}"))
    for given in pronunciations_of(text, lang):
        word = given.word or "a word"
        description = f"Pronunciation of {word} ({given.alphabet}): {given.phonemes}"
        console.print(Text(_printable(description)))
    parts = text_segments(text, lang, lexicon)
    spans = [part for part in parts if part.kind]
    table = Table("Span", "Kind", "Readings", box=None, pad_edge=False)
    for span in spans:
        table.add_row(Text(_printable(span.written)), span.kind, Text(_examples(span.reading)))
    console.print(table if spans else "No spans: the text is read word for word.")
    first = _first(tuple(part.reading for part in parts))
    console.print(Text(f"\nFirst reading ({len(first)} words): {join_words(first)}"))
    if text_normalized:
        console.print(Text(f"Also accepted: {_printable(text_normalized)}"))
    if transcript is None:
        return

    found = match(text, transcript, lang, text_normalized=text_normalized, lexicon=lexicon)
    for line in alignment_lines(found.alignment, console.width):
        console.print(line)
    for result in found.spans:
        if not result.correct:
            console.print(Text(f"Misread {result.kind}: {_printable(result.text)}", style="red"))
    literal = match(text, transcript, lang, TextRules(accept="text"))
    words = found.words
    console.print(
        Text(
            f"WER {found.wer:.1%} ({words.substitutions} substituted, {words.deletions} deleted, "
            f"{words.insertions} inserted, of {words.length} words), "
            f"CER {found.characters.rate:.1%}, literal WER {literal.wer:.1%}"
        )
    )


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _examples(reading: Reading) -> str:
    """The first reading, then some that depart from it in one choice, the largest choices first."""
    examples: dict[str, None] = {}
    for depth in range(_DEEPEST_CHOICE):
        for path in _departures(reading, depth):
            examples[join_words(path) or "(silent)"] = None
            if len(examples) > _EXAMPLES:
                return "\n".join([*list(examples)[:_EXAMPLES], "…"])
    return "\n".join(examples)


def _first(reading: Reading) -> list[str]:
    return [word for word, _ in first_path(reading)]


def _departures(reading: Reading, depth: int) -> Iterator[list[str]]:
    """The first path of each option that lies under `depth` choices."""
    if isinstance(reading, Graded):
        yield from () if reading.grade == VERBATIM else _departures(reading.reading, depth)
    elif depth == 0:
        yield _first(reading)
    elif isinstance(reading, Either):
        for option in reading.options:
            yield from _departures(option, depth - 1)
    elif isinstance(reading, tuple):
        for at, part in enumerate(reading):
            for path in _departures(part, depth):
                yield _first(reading[:at]) + path + _first(reading[at + 1 :])


def alignment_lines(steps: tuple[Step, ...], width: int) -> Iterator[Text]:
    """Rows of text, heard and error marks, wrapped to the terminal."""
    labels = ("text   ", "heard  ", "       ")
    rows = [Text(label) for label in labels]
    for step in steps:
        mark, style = _MARKS[step.operation]
        cells = (step.expected or "*", step.heard or "*", mark)
        size = max(map(cell_len, cells)) + 1
        if rows[0].cell_len + size > width and rows[0].plain != labels[0]:
            yield from _trimmed(rows)
            rows = [Text(label) for label in labels]
        for row, cell in zip(rows, cells, strict=True):
            row.append(cell + " " * (size - cell_len(cell)), style)
    yield from _trimmed(rows)


def _trimmed(rows: list[Text]) -> list[Text]:
    for row in rows:
        row.rstrip()
    return [Text(), *filter(None, rows)]
