"""Compares a transcript with a text under a protocol's text rules, and counts the errors."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from os import PathLike

from rapidfuzz.distance import Levenshtein

from voxgauge.alignment import ErrorCounts, Step
from voxgauge.text.align import Edit, align, align_by_rate
from voxgauge.text.codes import language_code, language_tag
from voxgauge.text.counts import Match
from voxgauge.text.lattice import POSITION, SPELLED, WORD, Lattice
from voxgauge.text.lexicon import Lexicon
from voxgauge.text.marked import without_markup
from voxgauge.text.markup import parse_text, parse_transcript
from voxgauge.text.normalise import join_words
from voxgauge.text.published import PUBLISHED, TableReadings, prepare_transcript, reconcile
from voxgauge.text.readings import ReadingAlignment, align_readings
from voxgauge.text.rules import RECIPES, TextRules, check_text
from voxgauge.text.transcript import TranscriptLattice

_OUR_RULES = TextRules()


def wer(
    text: str,
    transcript: str,
    lang: str,
    *,
    text_normalized: str = "",
    lexicon: Lexicon | Mapping[str, str | Sequence[str]] | str | PathLike[str] | None = None,
) -> float:
    """Return the word error rate of `transcript` against the nearest acceptable reading of `text`.

    `text_normalized` is the text in spoken words, and is accepted too. `lexicon` adds readings for
    single words; it is a mapping from written forms to readings, or the path of a lexicon file.
    """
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
        aligned = align_readings(text, transcript, language_tag(lang), text_normalized, lexicon)
        return _score_readings(aligned, rules)
    lang = language_code(lang)
    if rules.normalise not in PUBLISHED:
        transcript = without_markup(parse_transcript(transcript, text, lang), lang)
        text = without_markup(parse_text(text, lang), lang)
        text_normalized = without_markup(parse_text(text_normalized, lang), lang)
    return _match_fixed_references(text, transcript, lang, rules, text_normalized)


def _score_readings(aligned: ReadingAlignment, rules: TextRules) -> Match:
    """Count the word and character errors of an alignment under our own rules.

    Both rates are divided by the length of the first reading, which is the same for every system.
    """
    steps, spans, first_words = aligned
    words = _count_word_errors(steps, len(first_words))
    expected = [step.expected for step in steps if step.expected]
    reference = join_words(expected)
    first_reading = reference if expected == first_words else join_words(first_words)
    characters = ErrorCounts(length=len(first_reading))
    if words.errors:
        # Words that matched add no character errors, however the transcript spells them.
        respelled = [step.expected if step.operation == "match" else step.heard for step in steps]
        hypothesis = join_words([word for word in respelled if word])
        characters = _count_character_errors(reference, hypothesis, len(first_reading))
    return Match(_reported_rate(words, rules), words, characters, reference, steps, spans)


def _match_fixed_references(
    text: str, transcript: str, lang: str, rules: TextRules, text_normalized: str
) -> Match:
    """Return the best match with the references that `rules.accept` names.

    They are the text, the normalised text and the readings of ZeroBench-TTS's table. If two are
    equally good, the earlier one is chosen.
    """
    if rules.accept == "normalized_only" and text_normalized.strip():
        text = text_normalized
    split = RECIPES[rules.normalise]
    transcript_words = split(prepare_transcript(rules.normalise, transcript, lang), lang)
    text_words, transcript_words = reconcile(
        rules.normalise, split(text, lang), transcript_words, lang
    )
    hypothesis = TranscriptLattice(Lattice.of(transcript_words))
    candidates = [(text, Lattice.of(text_words))]
    if rules.accept != "text" and text_normalized.strip() and text_normalized != text:
        lattice = _normalized_lattice(split(text_normalized, lang), text_words)
        candidates.append((text_normalized, lattice))
    table = _table_readings(text, lang, rules.normalise) if rules.accept == "table" else None
    if table:
        candidates.append((text, table.lattice))

    aligner = align_by_rate if rules.minimise == "rate" else align
    scored = []
    for reference, lattice in candidates:
        steps = tuple(_step(edit, transcript_words) for edit in aligner(lattice, hypothesis))
        words = _count_word_errors(steps, sum(bool(step.expected) for step in steps))
        distance = _capped(words.rate, rules) if rules.minimise == "rate" else words.errors
        scored.append((distance, reference, lattice, steps, words))
        if distance == 0:
            break
    _, reference, lattice, steps, words = min(scored, key=lambda candidate: candidate[0])
    expected = [step.expected for step in steps if step.expected]
    if table and lattice is table.lattice:
        reference = table.written_reference(expected)
    joined = join_words(expected)
    characters = _count_character_errors(joined, join_words(transcript_words), len(joined))
    return Match(_reported_rate(words, rules), words, characters, reference, steps)


@lru_cache(maxsize=16)
def _table_readings(text: str, lang: str, recipe: str) -> TableReadings:
    return TableReadings(text, lambda piece: RECIPES[recipe](piece, lang))


def _normalized_lattice(words: list[str], text_words: list[str]) -> Lattice:
    """Return a lattice with one path, the `words` of a normalised text.

    Each arc has the position of the word of the original text that it stands for.
    """
    lattice = Lattice.of(words)
    for block in Levenshtein.opcodes(words, text_words):
        for offset, index in enumerate(range(block.src_start, block.src_end)):
            position = max(min(block.dest_start + offset, block.dest_end - 1), 0)
            lattice.incoming[index + 1] = [(index, words[index], SPELLED, position)]
    return lattice


def _step(edit: Edit, transcript_words: list[str]) -> Step:
    """Turn an edit that has at most one word on each side into a step."""
    transcribed = transcript_words[edit.start] if edit.stop > edit.start else ""
    if not edit.arcs:
        return Step(edit.operation, "", transcribed, -1)
    return Step(edit.operation, edit.arcs[0][WORD], transcribed, edit.arcs[0][POSITION])


def _count_word_errors(steps: tuple[Step, ...], length: int) -> ErrorCounts:
    count = [step.operation for step in steps].count
    return ErrorCounts(count("substitution"), count("deletion"), count("insertion"), length)


def _count_character_errors(reference: str, hypothesis: str, length: int) -> ErrorCounts:
    tags = [edit.tag for edit in Levenshtein.editops(reference, hypothesis)]
    return ErrorCounts(tags.count("replace"), tags.count("delete"), tags.count("insert"), length)


def _capped(rate: float, rules: TextRules) -> float:
    return rate if rules.cap is None else min(rate, rules.cap)


def _reported_rate(words: ErrorCounts, rules: TextRules) -> float:
    """Return the word error rate, capped and rounded where the rules say so."""
    rate = _capped(words.rate, rules)
    return rate if rules.decimals is None else round(rate, rules.decimals)
