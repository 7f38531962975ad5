"""A transcript against a text, under a protocol's text rules."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from os import PathLike

from rapidfuzz.distance import Levenshtein

from voxgauge.alignment import ErrorCounts, Step
from voxgauge.text.align import Edit, align, align_by_rate
from voxgauge.text.codes import language_code, language_tag
from voxgauge.text.counts import Match
from voxgauge.text.heard import Heard
from voxgauge.text.lattice import POSITION, SPELLED, WORD, Lattice
from voxgauge.text.lexicon import Lexicon
from voxgauge.text.marked import without_markup
from voxgauge.text.markup import parse_text, parse_transcript
from voxgauge.text.normalise import join_words
from voxgauge.text.published import PUBLISHED, TableReadings, as_heard, reconciled
from voxgauge.text.readings import align_readings
from voxgauge.text.rules import RECIPES, TextRules, check_text

_OUR_RULES = TextRules()


def wer(
    text: str,
    transcript: str,
    lang: str,
    *,
    text_normalized: str = "",
    lexicon: Lexicon | Mapping[str, str | Sequence[str]] | str | PathLike[str] | None = None,
) -> float:
    """The word error rate of `transcript` against the nearest acceptable reading of `text`."""
    lexicon = Lexicon.of(lexicon)
    return match(text, transcript, lang, text_normalized=text_normalized, lexicon=lexicon).wer


def match(
    text: str,
    transcript: str,
    lang: str,
    rules: TextRules = _OUR_RULES,
    *,
    text_normalized: str = "",
    lexicon: Lexicon | None = None,
) -> Match:
    """Align `transcript` with the nearest reading of `text` that `rules` accept."""
    check_text(text)
    check_text(text_normalized)
    if rules.accept == "readings":
        found = align_readings(text, transcript, language_tag(lang), text_normalized, lexicon)
        words = _count(found.steps, len(found.first_reading))
        expected = [step.expected for step in found.steps if step.expected]
        reference = join_words(expected)
        first = reference if expected == found.first_reading else join_words(found.first_reading)
        characters = ErrorCounts(length=len(first))
        if words.errors:  # words that matched are equal by the rules, however they are spelled
            heard = [one.expected if one.operation == "match" else one.heard for one in found.steps]
            characters = _characters(reference, join_words(list(filter(None, heard))), len(first))
        return Match(_rate(words, rules), words, characters, reference, found.steps, found.spans)
    lang = language_code(lang)
    if rules.normalise not in PUBLISHED:
        transcript = without_markup(parse_transcript(transcript, text, lang), lang)
        text = without_markup(parse_text(text, lang), lang)
        text_normalized = without_markup(parse_text(text_normalized, lang), lang)
    return _match_listed(text, transcript, lang, rules, text_normalized)


def _match_listed(
    text: str, transcript: str, lang: str, rules: TextRules, text_normalized: str
) -> Match:
    """Against references that a protocol lists. The earliest wins a tie."""
    if rules.accept == "normalized_only" and text_normalized.strip():
        text = text_normalized
    split = RECIPES[rules.normalise]
    said = split(as_heard(rules.normalise, transcript, lang), lang)
    text_words, said = reconciled(rules.normalise, split(text, lang), said, lang)
    heard = Heard(Lattice.of(said))
    candidates = [(text, Lattice.of(text_words))]
    if rules.accept != "text" and text_normalized.strip() and text_normalized != text:
        candidates.append((text_normalized, _beside(split(text_normalized, lang), text_words)))
    table = _table_readings(text, lang, rules.normalise) if rules.accept == "table" else None
    if table:
        candidates.append((text, table.lattice))

    scored = []
    for reference, lattice in candidates:
        edits = (align_by_rate if rules.minimise == "rate" else align)(lattice, heard)
        steps = tuple(_step(edit, said) for edit in edits)
        words = _count(steps, sum(bool(step.expected) for step in steps))
        cost = _capped(words.rate, rules) if rules.minimise == "rate" else words.errors
        scored.append((cost, reference, lattice, steps, words))
        if not cost:
            break
    _, reference, lattice, steps, words = min(scored, key=lambda candidate: candidate[0])
    expected = [step.expected for step in steps if step.expected]
    if table and lattice is table.lattice:
        reference = table.written(expected)
    letters = join_words(expected)
    characters = _characters(letters, join_words(said), len(letters))
    return Match(_rate(words, rules), words, characters, reference, steps)


@lru_cache(maxsize=16)
def _table_readings(text: str, lang: str, recipe: str) -> TableReadings:
    return TableReadings(text, lambda piece: RECIPES[recipe](piece, lang))


def _beside(words: list[str], text_words: list[str]) -> Lattice:
    """A chain of `words`, each with the position of the text's word that it stands for."""
    lattice = Lattice.of(words)
    for block in Levenshtein.opcodes(words, text_words):
        for at in range(block.src_start, block.src_end):
            position = max(min(block.dest_start + at - block.src_start, block.dest_end - 1), 0)
            lattice.incoming[at + 1] = [(at, words[at], SPELLED, position)]
    return lattice


def _step(edit: Edit, said: list[str]) -> Step:
    heard = said[edit.start] if edit.stop > edit.start else ""
    if not edit.arcs:
        return Step(edit.operation, "", heard, -1)
    return Step(edit.operation, edit.arcs[0][WORD], heard, edit.arcs[0][POSITION])


def _count(steps: tuple[Step, ...], length: int) -> ErrorCounts:
    count = [step.operation for step in steps].count
    return ErrorCounts(count("substitution"), count("deletion"), count("insertion"), length)


def _characters(reference: str, transcript: str, length: int) -> ErrorCounts:
    tags = [edit.tag for edit in Levenshtein.editops(reference, transcript)]
    return ErrorCounts(tags.count("replace"), tags.count("delete"), tags.count("insert"), length)


def _capped(rate: float, rules: TextRules) -> float:
    return rate if rules.cap is None else min(rate, rules.cap)


def _rate(words: ErrorCounts, rules: TextRules) -> float:
    rate = _capped(words.rate, rules)
    return rate if rules.decimals is None else round(rate, rules.decimals)
