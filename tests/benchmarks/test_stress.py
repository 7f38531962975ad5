"""The stress set, and its expected readings held against the grammar."""

import json
import re
from collections import Counter

import pytest

import voxgauge
from voxgauge.benchmarks import load_benchmark
from voxgauge.pronunciation.english.candidates import candidates_of
from voxgauge.pronunciation.words import words_of
from voxgauge.tables import read_data
from voxgauge.text import match

LANGUAGES = ["de", "en", "es", "fr", "it", "nl", "pl", "pt", "vi", "zh"]
SUBSETS = {"money", "date", "one_word", "question", "repeated_words", "tongue_twister", "long"}


def texts(lang, seed):
    return [item.text for item in load_benchmark("stress", lang=lang, seed=seed).items]


@pytest.mark.parametrize("lang", LANGUAGES)
def test_each_language_has_a_set_whose_readings_add_no_leniency(lang):
    items = load_benchmark("stress", lang=lang).items

    assert len({item.text for item in items}) == len(items) >= 100
    assert {item.subset for item in items} >= SUBSETS
    for item in items:
        assert not re.search(r"[\d\[\]{}<>|%$€]", item.text_normalized)
        assert not re.search(r"[\[\]{}<>|]", item.text)
        # The grammar accepts it unaided, so giving it to the scorer frees nothing more.
        assert voxgauge.wer(item.text, item.text_normalized, lang=lang) == 0, item.text


@pytest.mark.parametrize("lang", LANGUAGES)
def test_a_seed_gives_one_set_and_another_seed_a_new_one(lang):
    first = texts(lang, 0)
    assert first == texts(lang, 0)
    assert len(set(first) - set(texts(lang, 1))) > len(first) / 2


def test_the_english_subsets_on_pronunciation_can_all_be_checked():
    patterns = read_data("benchmarks/stress_sentences/en.toml")["pronunciations"]
    subsets = Counter(item.subset for item in load_benchmark("stress", lang="en").items)
    assert [subsets[name] for name in patterns] == [10, 10, 10]

    for subset, sentences in patterns.items():
        for text in sentences:
            words = [
                w.spoken for w in words_of(text, "en", None, match(text, text, "en").alignment)
            ]
            if subset == "heteronym":
                words = [word for word in words if word.source == "context"]
            assert any(candidates_of(word).rivals for word in words), text


def test_a_system_that_misreads_prices_breaks_on_money_alone(cli, tmp_path, write_jsonl):
    out = tmp_path / "stress.jsonl"
    assert cli("manifest", "stress", "--lang", "en", "--seed", 3, "--out", out).code == 0
    rows = [json.loads(line) for line in out.read_text("utf-8").splitlines()]
    for row in rows:
        said = row["text_normalized"]
        row["transcript_a"] = re.sub(r"costs (\S+) dollars", r"costs dollar \1", said)

    run = voxgauge.score(write_jsonl(rows), out_dir=tmp_path / "run")

    wrong = Counter(span.kind for s in run.items for span in s.spans if not span.correct)
    assert list(wrong) == ["money"]
    assert run.complete


@pytest.mark.parametrize("lang", [(), ("--lang", "sw")])
def test_the_language_must_be_one_that_it_has(cli, tmp_path, lang):
    done = cli("manifest", "stress", *lang, "--out", tmp_path / "stress.jsonl")
    assert (done.code, "de, en, es" in done.err) == (2, True)
