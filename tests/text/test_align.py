"""The aligner against slow, obvious twins."""

import random
from fractions import Fraction
from functools import cache

import jiwer
import pytest
from rapidfuzz.distance import Levenshtein

from voxgauge.text import TextRules, align, ends, match
from voxgauge.text.lattice import WORD, Either, Lattice, spoken_paths
from voxgauge.text.transcript import TranscriptLattice

WORDS = ["a", "b", "c", "ab", "bc", "abc", "2", "3", "23"]


def random_reading(rng, depth=2):
    roll = rng.random()
    if depth == 0 or roll < 0.4:
        return rng.choice(WORDS)
    parts = tuple(random_reading(rng, depth - 1) for _ in range(rng.randint(0, 2)))
    return parts if roll < 0.7 else Either((*parts, random_reading(rng, depth - 1)))


def random_pairs(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        text = [random_reading(rng) for _ in range(rng.randint(0, 5))]
        yield text, rng.choices(WORDS, k=rng.randint(0, rng.choice([5, 25])))


def errors(edits):
    return sum(edit.operation != "match" for edit in edits)


def same_letters(ours, theirs):
    joined = "".join(ours)
    return ours == theirs or (joined == "".join(theirs) and joined.isalpha())


def spacing_distance(words, said):
    """`said` is a list of alternatives. Errors fall on the first; any may match."""

    @cache
    def cost(i, j):
        if i == len(words) or j == len(said):
            return len(words) - i + len(said) - j
        best = 1 + min(cost(i + 1, j), cost(i, j + 1), cost(i + 1, j + 1))
        for b in range(j + 1, min(j + 12, len(said)) + 1):
            for theirs in spoken_paths(tuple(said[j:b])):
                for a in range(i + 1, len(words) + 1):
                    if same_letters(words[i:a], theirs):
                        best = min(best, cost(a, b))
        return best

    return cost(0, 0)


@pytest.mark.parametrize("cells", [2**26, 20])
def test_least_errors_over_every_path(cells, monkeypatch):
    monkeypatch.setattr(align, "_CELLS_AT_ONCE", cells)
    for text, said in random_pairs(1, 500):
        paths = set(spoken_paths(tuple(text)))
        edits = align.align(Lattice.of(text), TranscriptLattice(Lattice.of(said)))
        assert errors(edits) == min(Levenshtein.distance(path, said) for path in paths)
        assert tuple(arc[WORD] for edit in edits for arc in edit.arcs) in paths
        assert [at for edit in edits for at in range(edit.start, edit.stop)] == [*range(len(said))]


def test_least_rate_over_every_path():
    for text, said in random_pairs(2, 400):
        text.append("c")
        edits = align.align_by_rate(Lattice.of(text), TranscriptLattice(Lattice.of(said)))
        assert Fraction(errors(edits), sum(len(edit.arcs) for edit in edits)) == min(
            Fraction(Levenshtein.distance(path, said), len(path))
            for path in spoken_paths(tuple(text))
        )


@pytest.mark.parametrize("cells", [2**26, 20])
def test_spaces_are_ignored_with_alternatives_on_both_sides(cells, monkeypatch):
    monkeypatch.setattr(align, "_CELLS_AT_ONCE", cells)
    rng = random.Random(3)
    for text, said in random_pairs(3, 250):
        said = [
            Either((word, tuple(rng.choices(WORDS[:6], k=2)))) if rng.random() < 0.2 else word
            for word in said[:7]
        ]
        edits = align.align(Lattice.of(text), TranscriptLattice(Lattice.of(said), str))
        paths = set(spoken_paths(tuple(text)))
        assert errors(edits) == min(spacing_distance(path, said) for path in paths)


def test_literal_rates_equal_jiwer():
    rng = random.Random(4)
    for _ in range(300):
        text, said = (" ".join(rng.choices(WORDS[:6], k=rng.randint(1, 30))) for _ in range(2))
        found = match(text, said, "en", TextRules(accept="text"))
        assert found.wer == pytest.approx(jiwer.wer(text, said))
        assert found.characters.rate == pytest.approx(jiwer.cer(text, said))


def test_a_transcript_cut_short_is_one_run_of_deletions():
    found = match("the cat sat on the mat by the door", "the cat sat on the", "en")
    assert [step.operation for step in found.alignment] == ["match"] * 5 + ["deletion"] * 4


def test_setting_aside_the_ends_that_match_changes_no_alignment(monkeypatch):
    rng = random.Random(5)
    sentence = "the cat sat on a mat by the door at 7:30 with $5 and some one saw 12 now here"
    pairs = []
    for _ in range(100):
        text = rng.sample(sentence.split(), 10)
        start, stop = sorted(rng.choices(range(11), k=2))
        said = rng.choice([[], text[start:stop] * 2, ["".join(text[start:stop])], ["five", "dog"]])
        pairs.append((" ".join(text), " ".join(text[:start] + said + text[stop:])))
    quick = [match(*pair, "en") for pair in pairs]
    monkeypatch.setattr(ends, "_MAX_ANCHOR_TRIES", 0)
    assert [match(*pair, "en") for pair in pairs] == quick
