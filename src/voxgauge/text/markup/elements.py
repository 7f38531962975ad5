"""Finds the tags of SSML and HTML, and reads the elements whose content matters.

A text is seldom a well-formed document: it may have one lone tag, beside "x < 5" or "<Enter>". So
each possible tag is given to the standard library's tolerant parser by itself.
"""

import re
from collections.abc import Iterator, Sequence
from html.parser import HTMLParser
from itertools import pairwise

from voxgauge.text.markup.forms import alphabet_of
from voxgauge.text.markup.tables import break_seconds, element_table
from voxgauge.text.markup.types import Directive, Pronunciation, TextRange
from voxgauge.text.normalise import decode_entities

_POSSIBLE_TAG = re.compile(
    r"""</?[A-Za-z][\w:.-]*+(?:\s(?:=\s*"[^"<]*"|=\s*'[^'<]*'|[^<>])*+|/)?>"""
)
_CURLY_QUOTED_VALUE = re.compile(r"(?<==)\s*[“”]([^“”\"]*)[“”]")  # as word processors type it


class _TagParser(HTMLParser):
    """Reads one tag. The name of an end tag starts with "/"."""

    def __init__(self, written: str) -> None:
        super().__init__()
        self.name = ""
        self.attributes: dict[str, str | None] = {}
        self.feed(_CURLY_QUOTED_VALUE.sub(r'"\1"', written))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.name = tag
        self.attributes = dict(attrs)

    def handle_endtag(self, tag: str) -> None:
        if not self.name:  # a tag such as <break/> is reported as a start and then an end
            self.name = f"/{tag}"


def find_tags(text: str) -> Iterator[Directive]:
    """Yield the tags of a text, without words in angle brackets such as "List<String>"."""
    table = element_table()
    parsed = [(match, _TagParser(match[0])) for match in _POSSIBLE_TAG.finditer(text)]
    names = {tag.name for _, tag in parsed}
    for match, tag in parsed:
        name = tag.name.removeprefix("/")
        attributes = {key: value for key, value in tag.attributes.items() if value is not None}
        if len(attributes) < len(tag.attributes):  # as in "a<b and c>d"
            is_tag = bool(attributes) and f"/{name}" in names
        else:
            is_closed = f"/{name}" in names or match[0].endswith("/>")
            is_tag = bool(attributes) or is_closed or name in table["always_tags"]
        if not is_tag:
            continue
        directive = Directive(*match.span(), element=tag.name, attributes=attributes)
        if tag.name in table["breaks"]:
            duration = attributes.get("time") or attributes.get("value", "")
            seconds = break_seconds(duration, attributes.get("strength", "medium"))
            yield directive._replace(kind="break", seconds=seconds)
        elif name in table["inline"]:
            yield directive._replace(spoken="")
        else:
            yield directive


def join_elements(text: str, directives: Sequence[Directive]) -> list[Directive]:
    """Return the directives, with one for each whole element that changes how its content is read.

    The tags of any other element stay as they are.
    """
    end_tags = _end_tags(text, directives)
    joined: list[Directive] = []
    index = 0
    while index < len(directives):
        last = end_tags.get(index, index)
        whole = _read_element(text, directives, index, last)
        if whole is None:
            joined.append(directives[index])
            index += 1
        else:
            joined.extend(whole)
            index = last + 1
    return joined


def _end_tags(text: str, directives: Sequence[Directive]) -> dict[int, int]:
    """Map the index of each start tag to the index of its end tag, where it has one."""
    end_tags = {}
    open_tags: dict[str, int] = {}  # none of the elements that are read can hold itself
    for index, tag in enumerate(directives):
        if tag.element.startswith("/"):
            if tag.element[1:] in open_tags:
                end_tags[open_tags.pop(tag.element[1:])] = index
        elif tag.element and not text.endswith("/>", tag.start, tag.end):
            open_tags[tag.element] = index
    return end_tags


def _read_element(
    text: str, directives: Sequence[Directive], first: int, last: int
) -> list[Directive] | None:
    """Read the element from the tag at `first` to that at `last`. None means it is ordinary."""
    table = element_table()
    name, attributes = directives[first].element, directives[first].attributes
    start, end = directives[first].start, directives[last].end
    if name == "phoneme" and attributes.get("ph", "").strip():
        return [_read_phoneme(text, directives[first : last + 1])]
    if first == last:
        return None
    if name in table["unspoken"] or attributes.get("interpret-as") in table["say_as"]["bleeped"]:
        return [Directive(start, end)]
    if name == "ruby":
        return _read_ruby(text, directives[first : last + 1])
    if name == "sub" and "alias" in attributes:
        content = _content(directives[first : last + 1])
        return [Directive(start, end, spoken=attributes["alias"], kept=content)]

    following = [tag.element for tag in directives[first + 1 : first + 3]]
    if name == "audio" and following == ["desc", "/desc"]:
        first += 2
    if name not in ("say-as", "spell", "audio") or last != first + 1:
        return None
    content = _content(directives[first : last + 1])
    # The words of `audio` are said only if the recording cannot be played.
    whole = Directive(start, end, spoken=_words(text, content), kept=content)
    return [whole._replace(element=name, attributes=attributes, is_optional=name == "audio")]


def _read_phoneme(text: str, tags: Sequence[Directive]) -> Directive:
    """Read a `phoneme` element from its tags and any between them."""
    attributes = tags[0].attributes
    phonemes = attributes["ph"].strip()
    alphabet = attributes.get("alphabet", "").lower() or alphabet_of(phonemes) or "ipa"
    alphabet = element_table()["alphabets"].get(alphabet, alphabet)
    return _pronounced(text, (tags[0].start, tags[-1].end), _content(tags), phonemes, alphabet)


def _read_ruby(text: str, tags: Sequence[Directive]) -> list[Directive]:
    """Read a `ruby` element: one or more base texts, each followed by its reading in `rt`."""
    directives = []
    start = tags[0].start
    base: list[TextRange] = []
    for tag, content in zip(tags, _between(tags), strict=False):
        if tag.element == "rt":
            reading = _words(text, [content]).strip()
            alphabet = alphabet_of(reading) or "words"
            directives.append(_pronounced(text, (start, content[1]), base, reading, alphabet))
            start, base = content[1], []
        elif tag.element != "rp" and text[slice(*content)].strip():
            base.append(content)
    directives.append(Directive(start, tags[-1].end, spoken=_words(text, base), kept=tuple(base)))
    return directives


def _pronounced(
    text: str, whole: TextRange, content: Sequence[TextRange], phonemes: str, alphabet: str
) -> Directive:
    """Build the directive for content with a pronunciation. The content may be empty."""
    spoken = _words(text, content)
    if not phonemes:
        return Directive(*whole, spoken=spoken, kept=tuple(content))
    start, end = whole
    if spoken.strip():
        written = text[content[0][0] : content[-1][1]]
        start = content[-1][1] - len(written.lstrip())
        end = content[0][0] + len(written.rstrip())
    pronunciation = Pronunciation(start, end, spoken.strip(), phonemes, alphabet)
    return Directive(*whole, "pronunciation", spoken, tuple(content), pronunciation=pronunciation)


def _between(tags: Sequence[Directive]) -> list[TextRange]:
    """Return the range between each tag and the next, even if it is empty."""
    return [(tag.end, following.start) for tag, following in pairwise(tags)]


def _content(tags: Sequence[Directive]) -> tuple[TextRange, ...]:
    """Return the ranges of text between these tags."""
    return tuple((start, end) for start, end in _between(tags) if start < end)


def _words(text: str, ranges: Sequence[TextRange]) -> str:
    """Return the text in these ranges, with its entities decoded."""
    return decode_entities("".join(text[start:end] for start, end in ranges))
