"""Another way to write the same speech is accepted, and a real defect counts as an error."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from voxgauge.errors import InputError
from voxgauge.text import TextRules, check_text, language_code, language_note, match, wer
from voxgauge.text.grammar.schema import language_codes
from voxgauge.text.normalise import lower

DATA = Path(__file__).parent / "data"


def labelled_cases():
    """Yield each model-labelled case: language, text, transcript, and whether it is accepted."""
    for line in (DATA / "cases.jsonl").read_text("utf-8").splitlines():
        lang, _, text, transcript, label, _ = json.loads(line).values()
        yield lang, text, transcript, label == "free"
    for path in sorted(DATA.glob("readings/*.tsv")):
        for line in path.read_text("utf-8").splitlines():
            _, text, transcript, label = line.split("\t")
            assert label in ("accepted", "error"), line
            yield path.stem, text, transcript, label == "accepted"


CASES = list(labelled_cases())


@pytest.mark.parametrize("lang", sorted({case[0] for case in CASES}))
def test_labelled_cases(lang):
    wrong = [
        (text, transcript, is_accepted)
        for own, text, transcript, is_accepted in CASES
        if own == lang and (wer(text, transcript, lang) == 0) != is_accepted
    ]
    assert wrong == []


@pytest.mark.parametrize("lang", sorted({case[0] for case in CASES} - {"zh"}))
def test_a_sentence_in_capitals_scores_as_in_lower_case(lang):
    def both(text):
        loud = (text.replace("i", "İ") if lang == "tr" else text).upper()
        return loud, lower(loud, lang)

    for own, text, transcript, _ in CASES[::3]:
        if own == lang and sum(map(str.isalpha, transcript.split())) > 2:
            assert len({wer(text, said, lang) for said in both(transcript)}) == 1, transcript
        if own == lang and sum(map(str.isalpha, text.split())) > 2:
            assert len({wer(one, transcript, lang) for one in both(text)}) == 1, text


@pytest.mark.parametrize(("long", "short"), [("refugee", "REFUGE"), ("thee", "THE"), ("may", "MA")])
@pytest.mark.parametrize("around", ["{}", "He is a {}", "HE IS A {}"])
def test_a_word_in_capitals_is_not_half_spelled_out(long, short, around):
    long, short = around.lower().format(long), around.format(short)
    assert wer(long, short, "en") == wer(long, short.lower(), "en") > 0
    assert wer(short, long, "en") == wer(short.lower(), long, "en") > 0


def test_capitals_lose_no_numeral_and_no_lexicon_entry():
    assert wer("HENRY VIII WAS KING", "Henry the Eighth was king", "en") == 0
    assert wer("WE RUN SQL", "we run sequel", "en", lexicon={"SQL": "sequel"}) == 0
    assert wer("tell America", "TELL US", "en", lexicon={"US": "America"}) == 0.5


def test_every_language_has_labelled_cases():
    assert set(language_codes()) <= {case[0] for case in CASES}


@pytest.mark.parametrize(
    ("lang", "text", "transcript", "rate"),
    [
        ("vi", "Tăng 16%", "tăng mười sáu phần trăm", 0),
        ("vi", "sảnh", "sa\u0309nh", 0),
        ("vi", "Xin chào bạn", "xin chào bạn" + " ạ" * 300, 100),
        ("en", "It has fifty turns", "it has 50 turns", 0),
        ("en", "It has fifty turns", "it has 15 turns", 0.25),
        ("en", "It has 50 turns", "it has 15 turns", 0.25),
        ("en", "woodcutters; ChatGPT", "wood cutters; chat GPT", 0),
        ("en", "go (quickly) home", "go home", 1 / 3),
        ("en", "It costs $7.25", "IT COSTS SEVEN TWENTY FIVE", 0),
        ("de", "Es sind 47 Kühe", "es sind sie benund vier zig kühe", 0),
        ("de", "Es sind 47 Kühe", "es sind 74 kühe", 0.25),
        ("hi", "दिल", "दाल", 1),
        ("zh", "今天很好", "今天很早", 0.25),
        ("th", "กินข้าว", "กินข่าว", 1 / 7),
        ("sw", "2 3", "23", 1),
    ],
)
def test_exact_rates(lang, text, transcript, rate):
    assert wer(text, transcript, lang) == pytest.approx(rate)


@pytest.mark.parametrize(
    ("text", "transcript"),
    [("3,2%", "32%"), ("1/11", "11/1"), ("-5", "5"), ("$5", "€5"), ("2-3", "23"), ("5%", "5")],
)
@pytest.mark.parametrize("lang", [*language_codes(), "ru", "sw"])
@pytest.mark.parametrize("accept", ["text", "readings"])
def test_punctuation_that_is_spoken_counts(text, transcript, lang, accept):
    assert match(text, transcript, lang, TextRules(accept=accept)).wer > 0
    assert match(transcript, text, lang, TextRules(accept=accept)).wer > 0


def test_literal_rules_forgive_only_case_and_silent_punctuation():
    literal = TextRules(accept="text")
    assert match("Well-known, isn’t it?", "well known isn't it", "en", literal).wer == 0
    assert match("50 woodcutters", "fifty wood cutters", "en", literal).words.errors == 3


def test_the_same_speech_scores_the_same_however_it_is_written():
    rates = {
        wer(text, said, "en")
        for text in ("We sold 342 pears", "We sold three hundred forty-two pears")
        for said in ("we sold 343 pears", "we sold three hundred forty three pears")
    }
    assert rates == {1 / 7}


def test_the_denominator_depends_on_the_text_alone():
    text = "Dinner at 6:30 costs $7.25."
    said = ["dinner at half past six costs seven twenty five", "dinner at 6:30", "", text]
    found = [match(text, transcript, "en") for transcript in said]
    assert len({(one.words.length, one.characters.length) for one in found}) == 1
    assert found[2].words.deletions == found[2].words.errors == found[2].words.length == 10
    assert found[2].characters.rate == 1
    assert found[0].characters.errors == 0


def test_spans_say_which_kind_was_misread():
    text = "On 25/08/2027 we paid $50 for 3 km of cable."
    found = match(text, "on August 25th, 2027 we paid $150 for three kilometres of cable", "en")
    assert found.spans == (
        ("date", "25/08/2027", True),
        ("money", "$50", False),
        ("unit", "3 km", True),
    )


@pytest.mark.parametrize(
    ("said", "correct"),
    [
        ("pay $1.45 now", False),
        ("pay one hundred forty five dollars now", False),
        ("pay $45.10 now", False),
        ("pay me $45 right now", True),
    ],
)
def test_a_span_that_gains_words_is_misread(said, correct):
    assert match("Pay $45 now", said, "en").spans[0].correct == correct


def test_positions_agree_between_transcripts():
    text = "In 2019 the bridge fell"
    positions = {
        step.position
        for said in (
            "in 2019 the fridge fell",
            "in two thousand and nineteen the fell",
        )
        for step in match(text, said, "en").alignment
        if step.operation != "match"
    }
    assert positions == {3}


def test_normalised_text_is_accepted_whole_or_in_part():
    text, normalized = "Xobni hired Siobhan.", "zob nee hired shiv awn"
    for said in (normalized, "Xobni hired shiv awn", "zob nee hired Siobhan"):
        assert wer(text, said, "en", text_normalized=normalized) == 0
    assert wer(text, "hired shiv awn", "en", text_normalized=normalized) == pytest.approx(1 / 3)


def test_half_of_a_move_in_the_normalised_text_is_an_error():
    text, normalized = "then we all went home", "we all went home then"
    assert wer(text, "We all went home then.", "en", text_normalized=normalized) == 0
    assert wer(text, "we all went home", "en", text_normalized=normalized) > 0
    assert wer(text, "then we all went home then", "en", text_normalized=normalized) > 0


def test_other_languages_say_what_they_get():
    assert language_note("vi") is None
    assert "only whole numbers" in language_note("Swedish")
    assert "numbers are not" in language_note("yo")


def test_limits():
    check_text("word " * 20_000)
    with pytest.raises(InputError, match="100,000"):
        wer("word " * 20_001, "word", "en")
    with pytest.raises(InputError, match="30,000"):
        check_text("好" * 30_001)
    with pytest.raises(InputError, match="1,000 digits"):
        check_text("7" * 1001)
    assert wer("seven", "7" * 5000, "en") > 0


@pytest.mark.parametrize(
    ("spelling", "code"),
    [
        ("en-US", "en"), ("VI", "vi"), ("German", "de"), ("deu", "de"), ("pt_BR", "pt"),
        ("Tiếng Việt", "vi"), ("zh-Hant-TW", "zh"), ("Mandarin", "zh"), (" français ", "fr"),
        ("English (UK)", "en"), ("fil", "tl"), ("jv", "jw"), ("nb_NO", "no"), ("yue", "yue"),
    ],
)  # fmt: skip
def test_language_spellings(spelling, code):
    assert language_code(spelling) == code


def test_a_mistyped_language_gets_choices():
    with pytest.raises(InputError, match=r"de \(German\)"):
        language_code("Germn")
    with pytest.raises(InputError, match=r"vi \(Vietnamese\)"):
        language_code("vn")


def test_importing_loads_no_language_data():
    check = (
        "import sys, voxgauge.text; assert not {'babel', 'unicode_rbnf', 'torch'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
