"""Phonemes in a text: a word of that sound is accepted, and a check can ask for them."""

import pytest

from voxgauge.text import arpabet_of, match, pronunciations_of, wer

HOUSTON = "Turn left on {HH AW1 S T AH0 N} Street."
LEAD = 'The <phoneme alphabet="ipa" ph="lɛd">lead</phoneme> pipe.'


@pytest.mark.parametrize(
    ("lang", "text", "right", "wrong"),
    [
        ("en", HOUSTON, "turn left on Houston street", "turn left on Boston street"),
        ("en", HOUSTON, "turn left on Howston street", "turn left on street"),
        ("en", HOUSTON, "turn left on house ton street", "turn left on HH AW1 S T AH0 N street"),
        ("en", "A [B EY1 S] guitar.", "a bass guitar", "a boss guitar"),
        ("en", "In /ˈkɑːntɹæst/.", "in contrast", "in contract"),
        ("zh", "新YI1轮", "新一轮", "新轮"),
        ("en", "One {B AY1 T}.", "one byte", "one bit"),
        ("en", "{AY1} {S IY1} {T UW1}.", "I see 2", "I say 2"),
        ("en", "I [R][EH1][D] it.", "I read it", "I r e d it"),
        ("en", "An <|phoneme_start|>EH N JH AH N IH R<|phoneme_end|>.", "an engineer", "an engine"),
        ("en", "Not [[bɹˈuːs wˈeɪn]].", "not Bruce Wayne", "not Bruce"),
        ("en", "Go to /kriːt/ by /kɑː/.", "go to Crete by car", "go to crate by car"),
        ("en", "The <<ˈ|b|aɪ|u>> flooded.", "the bayou flooded", "the bay flooded"),
        ("en", "A {k1Ast0xm} voice.", "a custom voice", "a custard voice"),
        ("en", "Dr. {S M IH1 TH} came.", "doctor Smith came", "doctor came"),
        ("en", LEAD, "the lead pipe", "the lid pipe"),
        ("en", "  Ａ  " + LEAD, "a the led pipe", "a the lead led pipe"),
        ("en", "A <minute|M AY0 . N UW1 T> part.", "a minute part", "a minute my newt part"),
        ("de", "Sag [[ halˈoː ]] bitte.", "sag hallo bitte", "sag bitte"),
        ("zh", "这条路CHANG2得很", "这条路长得很", "这条路唱得很"),
        ("zh", "这条路CHANG2得很", "这条路常得很", "这条路chang二得很"),
        ("zh", "打ZHE2后SHE2本了", "打折后折本了", "打折后本了"),
        ("zh", "你做DE5很好，受不liao3", "你做得很好受不了", "你做很好受不了"),
        ("zh", "{ni3}{hao3}，<lv4>色", "你好绿色", "你好路色"),
        ("zh", "ni3 hao3世界", "你好世界", "你号世界"),
        ("zh", "报道[j][ǐ]予好评", "报道给予好评", "报道记予好评"),
        ("zh", "银<行|XING2>里", "银形里", "银行形里"),
        ("zh", "买A4纸和SE2手机，排放CO2", "买A四纸和SE二手机排放CO二", "买啊纸和SE二手机排放CO二"),
        ("ja", "料理が<上手|じょうず>だ", "料理が上手だ", "料理が上手じょうずだ"),
    ],
)
def test_a_word_of_the_given_sound_is_accepted(lang, text, right, wrong):
    assert wer(text, right, lang) == 0 < wer(text, wrong, lang)


def test_phonemes_count_as_one_word():
    result = match(HOUSTON, "turn left on Boston street", "en")
    assert result.wer == 1 / 5
    assert [(span.kind, span.correct) for span in result.spans] == [("pronunciation", False)]


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("en", LEAD, ("lead", "lead", "lɛd", "ipa")),
        (
            "en",
            "<phoneme alphabet='cmu-arpabet' ph='R EH1 D'> read </phoneme>",
            ("read", "read", "R EH1 D", "arpabet"),
        ),
        (
            "en",
            """<phoneme alphabet="x-sampa" ph='pI"kA:n'>pecan</phoneme>""",
            ("pecan", "pecan", 'pI"kA:n', "x-sampa"),
        ),
        ("en", "Use [Kokoro](/kˈOkəɹO/).", ("Kokoro", "Kokoro", "kˈOkəɹO", "misaki")),
        ("en", HOUSTON, ("{HH AW1 S T AH0 N}", "", "HH AW1 S T AH0 N", "arpabet")),
        ("en", "I [R][EH1][D] it.", ("[R][EH1][D]", "", "R EH1 D", "arpabet")),
        ("zh", "路CHANG2得很", ("CHANG2", "", "CHANG2", "pinyin")),
        ("ja", "良い<ruby>天気<rt>てんき</rt></ruby>", ("天気", "天気", "てんき", "kana")),
        ("ru", "Мы д+ома.", ("д+ома", "дома", "д+ома", "stress")),
    ],
)
def test_a_pronunciation_has_its_place_word_phonemes_and_alphabet(lang, text, expected):
    (given,) = pronunciations_of(text, lang)
    assert (text[given.start : given.end], given.word, given.phonemes, given.alphabet) == expected


@pytest.mark.parametrize(
    "text", ["[OH] no, [ER] {A B C}.", "Use and/or /usr/bin/ [[Main Page]].", "<a|b> {x1}"]
)
def test_words_that_look_like_phonemes_are_not_pronunciations(text):
    assert pronunciations_of(text, "en") == []


@pytest.mark.parametrize(
    ("phonemes", "alphabet", "expected"),
    [
        ("təˈmeɪtoʊ", "ipa", "T AH0 M EY1 T OW0"),
        ("t͡ʃɝt͡ʃ", "ipa", "CH ER CH"),
        ("kˈOkəɹO", "misaki", "K OW1 K ER0 OW0"),
        ("M AY0 . N UW1 T", "arpabet", "M AY0 N UW1 T"),
        ("ɬan", "ipa", ""),
        ("pI", "x-sampa", ""),
    ],
)
def test_english_phonemes_convert_to_arpabet(phonemes, alphabet, expected):
    assert arpabet_of(phonemes, alphabet) == tuple(expected.split())
