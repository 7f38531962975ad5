"""Shows a text's spans and their readings, and how a transcript aligns with them."""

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

_MOST_EXAMPLES = 8
_DEEPEST_CHOICE = 8
# Each operation of an alignment has a letter and a colour.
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
    """Print the text's markup and readings, and the alignment and WER of any transcript."""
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
    first = _first_words(tuple(part.reading for part in parts))
    console.print(Text(f"\nFirst reading ({len(first)} words): {join_words(first)}"))
    if text_normalized:
        console.print(Text(f"Also accepted: {_printable(text_normalized)}"))
    if transcript is None:
        return

    matched = match(text, transcript, lang, text_normalized=text_normalized, lexicon=lexicon)
    for line in alignment_lines(matched.alignment, console.width):
        console.print(line)
    for result in matched.spans:
        if not result.correct:
            console.print(Text(f"Misread {result.kind}: {_printable(result.text)}", style="red"))
    literal = match(text, transcript, lang, TextRules(accept="text"))
    words = matched.words
    console.print(
        Text(
            f"WER {matched.wer:.1%} ({words.substitutions} substituted, {words.deletions} deleted, "
            f"{words.insertions} inserted, of {words.length} words), "
            f"CER {matched.characters.rate:.1%}, literal WER {literal.wer:.1%}"
        )
    )


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _examples(reading: Reading) -> str:
    """Return the first reading, and some that differ from it in one choice, one on each line.

    Choices between whole phrases come before the choices inside a phrase.
    """
    examples: dict[str, None] = {}
    for depth in range(_DEEPEST_CHOICE):
        for path in _alternatives(reading, depth):
            examples[join_words(path) or "(silent)"] = None
            if len(examples) > _MOST_EXAMPLES:
                return "\n".join([*list(examples)[:_MOST_EXAMPLES], "…"])
    return "\n".join(examples)


def _first_words(reading: Reading) -> list[str]:
    return [word for word, _ in first_path(reading)]


def _alternatives(reading: Reading, depth: int) -> Iterator[list[str]]:
    """Yield the words of one reading for each option that is nested `depth` choices deep."""
    if isinstance(reading, Graded):
        if reading.grade != VERBATIM:  # The written form itself is no example of a reading.
            yield from _alternatives(reading.reading, depth)
    elif depth == 0:
        yield _first_words(reading)
    elif isinstance(reading, Either):
        for option in reading.options:
            yield from _alternatives(option, depth - 1)
    elif isinstance(reading, tuple):
        for at, part in enumerate(reading):
            for path in _alternatives(part, depth):
                yield _first_words(reading[:at]) + path + _first_words(reading[at + 1 :])


def alignment_lines(steps: tuple[Step, ...], width: int) -> Iterator[Text]:
    """Yield lines in threes: the text, the transcript and the error marks, wrapped to `width`."""
    labels = ("text        ", "transcript  ", "            ")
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
    """Return a blank line, and then the rows that are not empty, without spaces at their ends."""
    for row in rows:
        row.rstrip()
    return [Text(), *filter(None, rows)]
