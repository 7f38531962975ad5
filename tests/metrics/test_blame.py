import pytest

from voxgauge.alignment import Step
from voxgauge.metrics.wer.blame import word_errors
from voxgauge.records.words import WordTally
from voxgauge.text import match

TEXT = "the old bridge still stands"
RIGHT, WRONG = TEXT, "the old fridge still stands"


def errors(transcripts, human=(), text=TEXT):
    matches = {str(n): match(text, transcript, "en") for n, transcript in enumerate(transcripts)}
    steps = [Step(*step) for step in matches["0"].alignment]
    return word_errors(steps, matches, [match(text, transcript, "en") for transcript in human])


@pytest.mark.parametrize(
    ("transcripts", "human", "blame"),
    [
        ([WRONG], [], "unknown"),
        ([WRONG], [RIGHT], "all"),
        ([WRONG, "the old still stands"], [], "all"),
        ([WRONG, "a cold bridge still stands"], [], "one"),
        ([WRONG, WRONG, "a cold bridge still stands"], [], "some"),
        ([WRONG], [WRONG], "human"),
        ([WRONG, WRONG], [WRONG, WRONG], "human"),
        ([WRONG, WRONG], [WRONG, RIGHT], "all"),
    ],
)
def test_the_evidence_decides_the_blame(transcripts, human, blame):
    (error,) = errors(transcripts, human)
    assert (error.word, error.heard, error.blame) == ("bridge", "fridge", blame)


def test_the_same_word_in_another_place_is_another_error():
    (error,) = errors(["go on and so on", "so on and go on"], text="go on and go on")
    assert error.blame == "one"


def test_insertions_are_no_words_error():
    assert errors([TEXT + " today"]) == ()


def test_worst_words_count_only_the_systems_own_errors(clip, make_run):
    def transcribed(at, one, other=None, **options):
        return clip(at, text=TEXT, heard={"one": one, "other": other or one}, **options)

    clips = [
        transcribed(0, WRONG),
        transcribed(1, WRONG),
        transcribed(2, "the old ridge stands"),
        transcribed(3, "the gold bridge still stands", "a old bridge still stand"),
        transcribed(4, "", status="silent"),
    ]
    first, second = make_run("a", clips).summary.worst_words
    assert first == WordTally("bridge", wrong=3, total=4, heard="fridge")
    assert (second.word, second.wrong, second.total) == ("still", 1, 4)
    assert make_run("a", clips[::-1]).summary.worst_words == (first, second)
