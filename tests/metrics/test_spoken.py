"""The spoken form, with a scripted recogniser: what each answer makes of a transcript."""

import pytest

import voxgauge
from voxgauge.models.interfaces import RedecodeQuery, RepetitionQuery
from voxgauge.transcription.spoken import recover_spoken_form


def spoken(first, second, lang="en", fits="", repetitions=()):
    """The audio fits a transcript well only if that holds `fits`."""
    questions, answer = recover_spoken_form(lang, first), None
    try:
        while True:
            asked = questions.send(answer)
            known = {RedecodeQuery: second, RepetitionQuery: repetitions}
            answer = (
                known[type(asked)] if type(asked) in known else -20.0 * (fits not in asked.prefix)
            )
    except StopIteration as stop:
        return stop.value


def test_a_transcript_in_words_is_asked_nothing():
    questions = recover_spoken_form("en", "Nothing here is short for anything, says NASA.")
    assert isinstance(next(questions), RepetitionQuery)  # which the first pass has answered
    with pytest.raises(StopIteration):
        questions.send(set())


@pytest.mark.parametrize(
    ("first", "upto", "count", "expected"),
    [
        ("Then we left.", "Then we", 1, "Then we we left."),
        ("Then we left.", "Then we", 2, "Then we then we left."),
        ("Then we left.", "Then we left", 1, "Then we left left."),
        ("Then we left.", "Then we", 3, None),
        ("Then we left.", "Then we le", 1, None),
        ("Wait, we left.", "Wait, we", 2, None),
        ("No no, stay here.", "No no", 1, None),
    ],
)
def test_words_that_nearly_came_again_were_said_twice(first, upto, count, expected):
    assert spoken(first, "", repetitions={(len(upto), count)}) == (expected or first)


def test_a_next_word_that_only_begins_alike_is_no_stutter():
    questions = recover_spoken_form("en", "Give it to Tim today.")
    next(questions)
    asked = questions.send({(len("Give it to"), 1)})
    assert asked == ("Give it to to Tim today.", True, len("Give it"))
    with pytest.raises(StopIteration, match="it to Tim"):
        questions.send(-12.0)


@pytest.mark.parametrize(
    ("first", "second", "lang"),
    [
        ("Born in 1987.", "Born in nineteen eighty-seven.", "en"),
        ("It made $2.5 million then.", "It made two point five million dollars then.", "en"),
        ("Dr. Lee met Henry VIII.", "Doctor. Lee met Henry the Eighth.", "en"),
        ("一共10元。", "一共十元。", "zh"),
    ],
)
def test_a_reading_of_what_was_first_written_replaces_it(first, second, lang):
    assert spoken(first, second, lang) == second


def test_other_words_count_only_if_the_audio_fits_them_far_better():
    first, second = "It has 250 seats.", "It has twenty five nought seats."
    assert spoken(first, second, fits="twenty five") == second
    assert spoken(first, second, fits="seats") == first  # no better than the nearest reading


@pytest.mark.parametrize(
    ("first", "second", "lang", "fits"),
    [
        ("一共10元。", "一共十一元。", "zh", "十元"),
        ("Có 9 người.", "Có chính người.", "vi", "chính"),
        ("It has 65 seats.", "It has six to five seats.", "en", "six to"),
        ("We leave at 7.45 today.", "We leave at seven four to five today.", "en", "four to"),
        ("It starts at 8.05 today.", "It starts at eight o'clock today.", "en", "o'clock"),
        ("Due in 2026.", "Due in twenty six.", "en", "in twenty six"),
        ("Es sind 45 Kinder.", "Es sind fünfund viertzig Kinder.", "de", "viertzig"),
        ("It costs $86 now.", "It costs USD eighty six now.", "en", "USD"),
        ("It has 250 seats.", "", "en", ""),
        ("It has 250 seats.", "It has 2５0 seats.", "en", ""),
    ],
)
def test_the_second_decoding_adds_no_error_of_its_own(first, second, lang, fits):
    assert spoken(first, second, lang, fits) == first


@pytest.mark.parametrize(
    ("first", "second", "letters", "expected"),
    [
        ("It is 18km away.", "It is eighteen kms away.", "K.M.", "It is eighteen K M. away."),
        ("It is nine km away.", "It is nine kms away.", "K.M.", "It is nine K M. away."),
        ("Read Chapter IV now.", "Read Chapter I.V. now.", "I.V.", "Read Chapter I V. now."),
        ("MRS Lee came.", "and Mr. S Lee came.", "M.R.S.", "M R S. Lee came."),
    ],
)
def test_an_abbreviation_said_as_letters_is_an_error(first, second, letters, expected):
    assert spoken(first, second, fits=letters) == expected
    text = first.replace("MRS", "Mrs.").replace("nine", "9")
    assert voxgauge.wer(text, expected, "en") > 0


def test_digit_by_digit_is_tried_when_the_second_decoding_loses_its_way():
    first = "It opened in 1976 at last."
    assert spoken(first, "It opened in", fits="one nine") == first.replace(
        "1976", "one nine seven six"
    )
    assert spoken(first, "It opened in", fits="nineteen") == first


def test_an_abbreviation_that_the_audio_shows_in_full_stays():
    assert spoken("It is 18km away.", "It is eighteen kms away.", fits="kilo") == "It is 18km away."


def test_initials_do_not_pass_for_a_title():
    assert voxgauge.wer("Mr. Hall came.", spoken("M.R. Hall came.", ""), "en") > 0
    assert voxgauge.wer("The United States won.", spoken("The U.S. won.", ""), "en") == 0


def test_words_outside_a_span_stay_as_first_transcribed():
    said = spoken("We sold 40 of the old boats.", "We sold forty of the gold coats and more.")
    assert said == "We sold forty of the old boats."
    assert spoken("We sold 40 boats.", "We told forty goats.") == "We sold forty boats."


@pytest.mark.parametrize(
    ("words", "is_error"),
    [
        ("ONE NINE EIGHT SEVEN", True),
        ("NINETEEN EIGHTY SEVEN", False),
        ("NINETEN EIGHTY SEVN", False),
    ],
)
def test_one_recognisers_digits_do_not_hide_a_misreading_in_words(words, is_error):
    row = {"text": "She was born in 1987.", "transcript_a": "She was born in 1987."}
    run = voxgauge.score([row | {"transcript_b": f"SHE WAS BORN IN {words}"}], lang="en")
    assert bool(run.value("wer")) == is_error


@pytest.mark.parametrize(
    ("other", "is_wrong"),
    [
        ("she was born in nineteen eighty six", False),
        ("she was born in one nine eight seven", True),
    ],
)
def test_another_recogniser_shows_a_misreading_but_not_another_value(other, is_wrong):
    text = "She was born in 1987."
    row = {"text": text, "lang": "en", "transcript_a": text, "transcript_b": other}
    assert (voxgauge.score([row]).value("wer") > 0) == is_wrong


def test_the_cascade_asks_a_recogniser_that_could_show_a_misreading(demo_rows):
    row = next(row for row in demo_rows if row["id"] == "price")
    row |= {"audio": row["audio"].replace("/good/", "/faulty/"), "transcript_a": row["text"]}
    options = {"asr": "facebook/wav2vec2-base-960h", "metrics": "wer"}
    full, cascade = (voxgauge.score([row], cascade=is_on, **options) for is_on in (False, True))
    assert cascade.items == full.items
