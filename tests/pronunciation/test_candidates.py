"""Which pronunciations of an English word count as right, and which are tried as wrong."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voxgauge.pronunciation import SpokenWord
from voxgauge.pronunciation.english.candidates import candidates_of
from voxgauge.pronunciation.english.phonemes import as_ipa, realisations
from voxgauge.text import arpabet_of


def in_ipa(word):
    candidates = candidates_of(word)
    return set(map(as_ipa, candidates.accepted)), set(map(as_ipa, candidates.rivals))


@pytest.mark.parametrize(
    ("word", "forms"),
    [
        ("tomato", {"təmˈeɪtoʊ", "təmˈɑtoʊ"}),
        ("schedule", {"skˈɛdʒul", "ʃˈɛdjul"}),
        ("herb", {"ɝb", "hɝb"}),
        ("lieutenant", {"lutˈɛnənt", "lɛftˈɛnənt"}),
        ("cart", {"kɑɹt", "kɑt"}),
    ],
)
def test_american_and_british_forms_are_right(word, forms):
    accepted, rivals = in_ipa(SpokenWord(word, "dictionary"))
    assert forms <= accepted - rivals


@pytest.mark.parametrize(
    ("word", "wrong"),
    [("sword", "swɔɹd"), ("epitome", "ˈɛpɪtoʊm"), ("chef", "tʃɛf"), ("banana", "bˈænənə")],
)
def test_the_spelling_and_another_stress_are_tried(word, wrong):
    assert wrong in in_ipa(SpokenWord(word, "dictionary"))[1]


@pytest.mark.parametrize("phonemes", ["ˈrekɔːd", "ˈɹɛkɚd"])
def test_given_phonemes_accept_the_other_accent_but_not_the_other_reading(phonemes):
    accepted, rivals = in_ipa(SpokenWord("record", "given", (arpabet_of(phonemes, "ipa"),)))
    assert {"ɹˈɛkɚd", "ɹˈɛkɔd"} <= accepted
    assert "ɹəkˈɔɹd" in rivals


@pytest.mark.parametrize("word", ["would", "zorblatt", "the", "leads"])
def test_some_words_have_no_wrong_pronunciations(word):
    assert not candidates_of(SpokenWord(word, "dictionary")).rivals


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("abcegioquxy' é5漢", max_size=40), st.sampled_from([(), (("S",),), (("AH", "IY"),)]))
def test_any_word_has_phonemes_that_the_model_knows(spelling, required):
    candidates = candidates_of(
        SpokenWord(spelling, "given" if required else "dictionary", required)
    )
    assert candidates.likely
    for phonemes in (*candidates.accepted, *candidates.rivals):
        assert phonemes
        assert set(phonemes) <= realisations().keys()
