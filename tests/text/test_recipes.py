"""The papers' text recipes against their own code.

data/recipe_vectors.jsonl has generated pairs, each with what upstream gives under every protocol
that has its language: a WER, or the errors and the words. docs/validation.md says how the
leaderboard's values were made.
"""

import json
from pathlib import Path

import pytest

import voxgauge
from voxgauge.errors import InputError
from voxgauge.text import leaderboard

FILE = Path(__file__).with_name("data") / "recipe_vectors.jsonl"
VECTORS = [json.loads(line) for line in FILE.read_text("utf-8").splitlines()]
# What upstream gives for them all. The leaderboard's is over a subset for each language.
AVERAGES = {
    "librispeech-pc": 0.471140873,
    "librispeech-pc-k2": 0.490967742,
    "cv3": 0.429486746,
    "minimax": 0.424390904,
    "leaderboard": 0.301291407,
}


@pytest.mark.parametrize("protocol", AVERAGES)
def test_text_rules_and_averaging_are_upstreams(protocol, tmp_path):
    vectors = [vector for vector in VECTORS if protocol in vector]
    rows = [
        {"text": v["text"], "lang": v["lang"], "subset": v["lang"], "transcript_x": v["transcript"]}
        for v in vectors
    ]
    without_ours = tmp_path / "quicker.toml"
    without_ours.write_text(f'extends = "{protocol}"\nwer.beside.readings.accept = "text"')
    run = voxgauge.score(rows, protocol=without_ours)

    assert len(vectors) >= 200
    for vector, item in zip(vectors, run.items, strict=True):
        counts, expected = item.counts["wer"], vector[protocol]
        found = [counts.errors, counts.length] if isinstance(expected, list) else item.wer
        assert found == pytest.approx(expected), vector
    of_subsets = run.setup.layout.summary.get("mean_of_subsets", {})
    assert of_subsets.get("wer", run.value("wer")) == pytest.approx(AVERAGES[protocol])


@pytest.mark.parametrize(
    ("lang", "text", "transcript", "errors", "length"),
    [
        ("en", "Good morning.", "good morning" + " and again" * 20, 2, 2),
        ("en", "Good morning, all.", "one more thing to say now", 3, 3),
        ("zh", "你好", "你好" + "啊" * 30, 2, 2),
        ("ko", "새 iPhone 사요", "새 Android 사요", 1, 4),
        ("ko", "smart TV 사요", "smart 사요", 1, 4),
        ("ja", "TVです", "です", 2, 4),
        ("ar", "أحمد إلى المدرسة", "احمد الي المدرسه", 0, 3),
        ("fa", "می\u200cروم كتاب", "میروم کباب", 1, 9),
        ("fa", "۳٫۰۵", "سه ممیز صفر پنج", 0, 12),
        ("vi", "3,5%", "ba phẩy năm phần trăm", 0, 5),
        ("en", "It rained (a lot) today [laughs]", "it rained today", 2, 5),
    ],
)
def test_the_leaderboards_rules_by_example(lang, text, transcript, errors, length):
    rows = [{"text": text, "lang": lang, "transcript_x": transcript}]
    run = voxgauge.score(rows, protocol="leaderboard")
    counts = run.items[0].counts["wer"]
    assert (counts.errors, counts.length) == (errors, length)
    assert run.value("wer") == pytest.approx(errors / length)
    assert run.items[0].measurement.transcripts == {"x": transcript}


@pytest.mark.parametrize("lang", ["fil", "sv", "da", "hu", "ms", "nb", "uk"])
def test_the_leaderboard_gives_some_languages_to_whisper(lang, cli):
    listed = cli("protocols", "leaderboard", "--lang", lang).out
    assert "whisper-large-v3" in listed
    assert "Qwen" not in listed


def test_the_leaderboards_packages_are_asked_for_before_any_work(monkeypatch, demo_rows):
    leaderboard.check_packages.cache_clear()
    monkeypatch.setattr(leaderboard, "find_spec", lambda package: None)
    with pytest.raises(InputError, match=r"kaldialign, num2words.*\.\[leaderboard\]"):
        voxgauge.score(demo_rows, protocol="leaderboard", asr="openai/whisper-tiny", metrics="wer")
