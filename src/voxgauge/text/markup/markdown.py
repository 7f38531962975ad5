"""Finds the marks of Markdown with markdown-it-py.

The parser gives no places inside a line, so its inline rules are wrapped to record them.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter
from markdown_it.token import Token

from voxgauge.text.markup.types import Directive, TextRange

_MASK = "¶"  # to the parser it is punctuation without a meaning
_UNUSUAL_SPACE = re.compile(r"[^\S\n]|\0")
_LONE_CARRIAGE_RETURN = re.compile(r"\r(?!\n)")
_LINE_PREFIX = re.compile(r"[-*+>#_= ]*")
_BLOCK_MARK = re.compile(r"[-*+>#_=]+")
_FENCE = re.compile(r"[ >]*((?:`{3,}|~{3,})[\w+#-]*) *")
_NUMBER_OR_NOTHING = re.compile(r" *(?:[-$€£¥.]?\d|$)")
_OPERAND_END = re.compile(r"[A-Za-z\d)%]")
_ADDRESS = re.compile(r"[/#:]|\w\.[a-z]{2}")


def find_markdown(text: str, other_markup: Sequence[Directive]) -> list[Directive]:
    """Return the marks of Markdown that lie outside the other markup of a text."""
    source = _masked(text, other_markup)
    lines = source.split("\n")
    line_starts = [0, *accumulate(len(line) + 1 for line in lines)]
    contents: dict[int, TextRange] = {}  # for each line that has words, their place in the source
    block_marks: list[TextRange] = []
    inline_marks: list[TextRange] = []
    for token in _parser().parse(source):
        if token.map is None:
            continue
        first, stop = token.map
        if token.type == "fence":  # code is read as it stands
            for number in range(first, stop):
                contents[number] = (line_starts[number], line_starts[number + 1] - 1)
            for number in {first, stop - 1}:
                if fence := _FENCE.fullmatch(source, *contents[number]):
                    block_marks.append(fence.span(1))
        elif token.type == "inline" and token.content:
            for number, line in enumerate(token.content.split("\n"), first):
                start = line_starts[number] + lines[number].rfind(line.strip())
                contents[number] = (start, start + len(line.strip()))
            inline_marks += _inline_marks(source, contents[first][0], contents[number][1])
    block_marks += _line_marks(source, line_starts, contents)
    return [
        *(Directive(start, end) for start, end in block_marks),
        *(Directive(start, end, spoken="") for start, end in inline_marks),
    ]


def _masked(text: str, other_markup: Sequence[Directive]) -> str:
    """Return a text of the same length, with plain white space and the other markup hidden."""
    characters = list(_UNUSUAL_SPACE.sub(" ", _LONE_CARRIAGE_RETURN.sub("\n", text)))
    for directive in other_markup:
        characters[directive.start : directive.end] = _MASK * (directive.end - directive.start)
    return "".join(characters)


def _line_marks(
    source: str, line_starts: Sequence[int], contents: dict[int, TextRange]
) -> Iterator[TextRange]:
    """Yield the marks around the words of each line: of lists, quotes, headings and rules.

    The number of a list item is not among them, because it is read aloud.
    """
    marks: list[re.Match[str]] = []
    for number, (line_start, next_line) in enumerate(pairwise(line_starts)):
        line_end = next_line - 1
        if number in contents:
            start, end = contents[number]
            marks += _BLOCK_MARK.finditer(source, line_start, start)
            marks += _BLOCK_MARK.finditer(source, end, line_end)
        elif _LINE_PREFIX.fullmatch(source, line_start, line_end):
            marks += _BLOCK_MARK.finditer(source, line_start, line_end)
    uses = Counter(mark[0] for mark in marks)
    for mark in marks:
        # "- 5 degrees", "+ 44 20" and "> 5 mg" start with a sign, unless other lines do too.
        is_alone = len(mark[0]) == 1 and uses[mark[0]] == 1
        if not (is_alone and _NUMBER_OR_NOTHING.match(source, mark.end())):
            yield mark.span()


def _inline_marks(source: str, start: int, end: int) -> list[TextRange]:
    """Return the marks of emphasis, links, code and escapes in one paragraph of the source."""
    marks: list[TextRange] = []
    delimiters: list[tuple[Token, TextRange]] = []
    parser = _parser()
    parser.inline.parse(source[start:end], parser, {"marks": marks, "delimiters": delimiters}, [])
    # The parser empties each delimiter that it has paired with another.
    marks += [place for token, place in delimiters if not token.content]
    joined: list[TextRange] = []
    for mark_start, mark_end in sorted(marks):
        if joined and joined[-1][1] == start + mark_start:
            joined[-1] = (joined[-1][0], start + mark_end)
        else:
            joined.append((start + mark_start, start + mark_end))
    return joined


class _SpeechMarkdown(MarkdownIt):
    """A Markdown parser that is stricter about what a link is."""

    def validateLink(self, url: str) -> bool:
        """Accept only an address as a link's target. In "[the mayor](Smith)" all are words."""
        return bool(_ADDRESS.search(url))


@cache
def _parser() -> MarkdownIt:
    """Return a parser without the rules that would drop words, such as "[1]: Smith"."""
    parser = _SpeechMarkdown("commonmark")
    parser.disable(["code", "reference", "html_block"])
    parser.core.ruler.enableOnly(["block"])
    inline_rules = {
        "escape": _escape,
        "backticks": _code,
        "strikethrough": _strikethrough,
        "emphasis": _emphasis,
        "link": _link,
    }
    for name, rule in inline_rules.items():
        parser.inline.ruler.at(name, rule)
    parser.inline.ruler.enableOnly(["text", *inline_rules])
    parser.inline.ruler2.enableOnly(["balance_pairs", "strikethrough", "emphasis"])
    return parser


# Each rule below tells whether it matched at `state.pos`. If `silent`, the parser only looks ahead.


def _escape(state: StateInline, silent: bool) -> bool:
    """Parse a backslash, and record it if it keeps the next character from being a mark."""
    start = state.pos
    if not rules_inline.escape(state, silent):
        return False
    if not silent and state.src[start + 1] in "*_#`[]":
        state.env["marks"].append((start, start + 1))
    return True


def _code(state: StateInline, silent: bool) -> bool:
    """Parse code in backticks, and record them. After a letter, a backtick is an apostrophe."""
    start = state.pos
    if state.src[start - 1 : start].isalnum() or not rules_inline.backtick(state, silent):
        return False
    written = state.src[start : state.pos]
    if not silent and written.strip("`"):
        length = len(written) - len(written.lstrip("`"))
        state.env["marks"] += [(start, start + length), (state.pos - length, state.pos)]
    return True


def _link(state: StateInline, silent: bool) -> bool:
    """Parse a link or an image, and record all of it but its label."""
    start = state.pos
    if not rules_inline.link(state, silent):
        return False
    if not silent:
        label_end = state.md.helpers.parseLinkLabel(state, start)
        state.env["marks"] += [(start, start + 1), (label_end, state.pos)]
    return True


def _strikethrough(state: StateInline, silent: bool) -> bool:
    """Parse a run of tildes, and record its delimiters."""
    return bool(_delimiters(rules_inline.strikethrough.tokenize, state, silent))


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Parse a run of asterisks or underscores, and record its delimiters."""
    start = state.pos
    delimiters = _delimiters(rules_inline.emphasis.tokenize, state, silent)
    if state.src[start] != "*":
        return bool(delimiters)
    before = state.src[start - 1 : start]
    after = state.src[state.pos : state.pos + 1]
    for delimiter in delimiters:
        if len(delimiters) > 1:
            # CommonMark wants a space beside "**注意：**", which Chinese and Japanese do not have.
            delimiter.open = bool(after.strip())
            delimiter.close = bool(before.strip())
        elif after.isdigit():
            delimiter.close = False
        if _OPERAND_END.match(before):  # "3*4*5" and "x**2" are arithmetic
            delimiter.open = False
    return bool(delimiters)


def _delimiters(
    rule: Callable[[StateInline, bool], bool], state: StateInline, silent: bool
) -> list[Delimiter]:
    """Run a rule that adds delimiters, record the place of each, and return them."""
    count = len(state.delimiters)
    if not rule(state, silent):
        return []
    added = state.delimiters[count:]
    end = state.pos
    for delimiter in reversed(added):
        token = state.tokens[delimiter.token]
        state.env["delimiters"].append((token, (end - len(token.content), end)))
        end -= len(token.content)
    return added
