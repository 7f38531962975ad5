"""The reading of a heteronym, and phonemes in a lexicon, as WER sees them."""

import pytest

from voxgauge import wer
from voxgauge.text.marked import text_segments
from voxgauge.text.sounds.heteronyms import heteronym_readings


def readings(text):
    chosen = heteronym_readings(text, text_segments(text, "en", None), "en")
    return [reading and reading.name for _, reading in sorted(chosen.items())]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("They will record a new record.", ["record_vrb", "record_nou"]),
        ("We caught a bass in the lake. He plays bass guitar.", ["bass_corp", "bass"]),
        ('Please <emphasis>close</emphasis> the <break time="1s"/> door.', ["close_vrb"]),
        ("She objects to these objects.", ["object_vrb", "object_nou"]),
        ("I AM POLISH.", ["polish_geo"]),
        ("Live, lead, tear.", [None, None, None]),
        ("They read books.", [None]),
    ],
)
def test_the_sentence_chooses_the_reading(text, names):
    assert readings(text) == names


@pytest.mark.parametrize(
    ("text", "transcript", "errors"),
    [
        ("The lead pipes burst.", "the led pipes burst", 0),
        ("You must lead them.", "you must led them", 1),
        ("I have read it.", "I have red it", 0),
        ("I will read it.", "I will red it", 1),
        ("I will read it.", "I will reed it", 0),
        ("She plays bass guitar.", "she plays base guitar", 0),
        ('<phoneme ph="liːd">Lead</phoneme> pipes can burst.', "led pipes can burst", 1),
    ],
)
def test_a_word_that_sounds_like_the_right_reading_is_accepted(text, transcript, errors):
    assert wer(text, transcript, lang="en") == errors / 4


@pytest.mark.parametrize("entry", ["/kiː/", "kiː", "K IY1", "{K IY}", "[kiː]"])
def test_a_lexicon_may_give_phonemes(entry):
    lexicon = {"Qyi": entry}
    assert wer("Ask Qyi.", "ask key", lang="en", lexicon=lexicon) == 0
    assert wer("Ask Qyi.", "ask Qyi", lang="en", lexicon=lexicon) == 0
    assert wer("Ask Qyi.", "ask cow", lang="en", lexicon=lexicon) == 0.5


def test_letters_in_a_lexicon_stay_letters():
    assert wer("Ask Qyi.", "ask B D", lang="en", lexicon={"Qyi": "B D"}) == 0
