"""A recogniser's loop is not the speaker's error, and the speaker's own loop still is.

The two clips are by Piper's en_US-ljspeech and en_US-john voices, which are public domain.
"""

from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

import voxgauge
from voxgauge.metrics.registry import named
from voxgauge.models.interfaces import Utterance
from voxgauge.protocols import builtin_names, load_protocol
from voxgauge.records.scores import Word
from voxgauge.transcription.decoding import transcribe_clips
from voxgauge.transcription.loops import is_loop
from voxgauge.transcription.types import Transcription

HERE = Path(__file__).parent
DATE = "The hearing was moved to 03/04/2025."
RATE = 16000
WORDS = ["garden", "window", "letter", "morning", "harbour", "teacher", "quietly", "evening"]


@pytest.fixture
def score(tmp_path, read_csv):
    def run(clip, text, protocol="quick"):
        rows = [{"id": "a", "text": text, "lang": "en", "audio": str(HERE / clip)}]
        options = {"asr": "openai/whisper-base", "metrics": ["wer"], "out_dir": tmp_path / protocol}
        result = voxgauge.score(rows, protocol=protocol, **options)
        return result.items[0], read_csv(tmp_path / protocol)[0]

    return run


def test_whisper_s_loop_is_decoded_again_by_our_protocol_and_noted_by_a_published_one(score):
    ours, row = score("date_that_loops.flac", DATE)
    assert ours.wer < 1  # Piper says "zero three slash", which counts as an error
    assert "babble" not in ours.flags
    assert "2025" in row["transcript_whisper_base"]
    assert row["note"] == "whisper_base looped, so the clip was transcribed again in pieces"

    _, row = score("date_that_loops.flac", DATE, "seed-tts")
    assert "0-" * 100 in row["transcript_whisper_base"]
    assert row["note"] == "whisper_base may have looped: its transcript was scored as it is"


def test_babble_that_makes_whisper_loop_still_counts_as_errors(score):
    item, _ = score("babble_that_loops.flac", "The door is open.")
    assert 2 < item.wer < 8  # sixteen syllables follow the four words
    assert "babble" in item.flags


def test_only_our_protocols_decode_loops_again():
    decoding_again = {
        name for name in builtin_names() if named("wer", load_protocol(name)).settings.mend_loops
    }
    assert decoding_again - {"longeval", "zipvoice-dialog"} == {"quick", "accurate"}


def speak(words):
    """Return audio in which each word is 0.3 s of its own tone, with a pause around it."""
    time = np.arange(int(0.3 * RATE)) / RATE
    tones = [np.sin(2 * np.pi * 300 * (1 + WORDS.index(word)) * time) for word in words]
    return np.concatenate([np.pad(0.3 * tone, 2000) for tone in tones]).astype(np.float32)


class ToneRecogniser:
    """A recogniser for the tones of `speak`. It reads one utterance ahead, as a real one may.

    `distort` turns the words that it recognises into its transcript.
    """

    max_seconds = 30.0

    def __init__(self, distort=" ".join):
        self.distort, self.utterances, self.busy, self.streams = distort, [], False, 0

    def transcribe(self, utterances):
        assert not self.busy
        self.busy, self.streams, waiting = True, self.streams + 1, []
        for position, utterance in enumerate(utterances):
            self.utterances.append(utterance)
            yield from waiting
            waiting = [(position, self.distort(self.words(utterance.samples)))]
        yield from waiting
        self.busy = False

    @staticmethod
    def words(samples):
        frames = samples[: len(samples) // 160 * 160].reshape(-1, 160)
        peaks = np.abs(np.fft.rfft(frames)).argmax(1)
        tones = (peak for peak, run in groupby(peaks) if peak and len(list(run)) > 15)
        return [WORDS[peak // 3 - 1] for peak in tones]


def transcribe_all(model, *clips, mend_loops=True):
    stream = ((n, Utterance(speak(words), "en", " ".join(words))) for n, words in enumerate(clips))
    results = dict(transcribe_clips(model, stream, mend_loops=mend_loops))
    return [(results[n].transcript, results[n].looped) for n in range(len(clips))]


def looping(loop):
    return lambda words: " ".join(words) if len(words) < 7 else f"{words[0]} {loop}"


LOOPS = {
    "words": "and so " * 150,
    "within a word": "0-" * 200,
    "counting": " ".join(map(str, range(1990, 2090))),
    "cut short by a cap": "0-" * 14,
    "a phrase cut short": "the hearing was moved again " * 3 + "the hear",
    "ended by itself": "la " * 40 + "and that is all",
    "punctuation": "." * 100,
    "chinese": "谢谢大家" * 8,
    "hindi": "और फिर " * 20,
    "thai": "ครับ" * 20,
}


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_any_recogniser_s_loop_is_decoded_again_without_the_text(loop):
    model = ToneRecogniser(looping(loop))
    assert transcribe_all(model, WORDS) == [(" ".join(WORDS), True)]
    assert not any(utterance.draft for utterance in model.utterances[1:])

    model = ToneRecogniser(looping(loop))
    assert transcribe_all(model, WORDS, mend_loops=False) == [(f"garden {loop}", True)]
    assert len(model.utterances) == 1


def test_words_that_come_again_with_no_time_to_be_said_in_are_a_loop():
    def transcription(rest, seconds):
        first = [Word(word, n / 2, (n + 1) / 2) for n, word in enumerate(WORDS)]
        more = [Word(word, 4 + n * seconds, 4 + (n + 1) * seconds) for n, word in enumerate(rest)]
        return Transcription(" ".join([*WORDS, *rest]), words=(*first, *more))

    assert is_loop(transcription(WORDS[:6], 0.02), speak(WORDS))
    assert not is_loop(transcription(WORDS[:6], 0.2), speak(WORDS))
    assert not is_loop(
        transcription(["quite", "different", "things", "follow"], 0.02), speak(WORDS)
    )


def test_a_loop_in_one_piece_of_a_long_clip():
    words = [WORDS[n] for n in np.random.default_rng(0).integers(7, size=100)]
    words[50] = "evening"

    def loop_on_evening(piece):
        return looping("0-" * 99)(piece) if "evening" in piece else " ".join(piece)

    model = ToneRecogniser(loop_on_evening)
    assert transcribe_all(model, words) == [(" ".join(words), True)]


def test_many_loops_among_ordinary_clips():
    clips = [WORDS, WORDS[:2]] * 70
    model = ToneRecogniser(looping("0-" * 200))
    results = transcribe_all(model, *clips)
    assert model.streams <= 3  # Second decodes share one stream, so they can share batches.
    assert results == [(" ".join(words), words == WORDS) for words in clips]


@pytest.mark.parametrize(
    "written",
    ["It cost $1,000,000,000,000.", "No, no, no, no, no!", "0800 000 000", "哈哈哈哈哈", ""],
)
def test_an_ordinary_clip_is_decoded_once(written):
    model = ToneRecogniser(lambda _: written)
    assert transcribe_all(model, WORDS[:3]) == [(written, False)]
    assert len(model.utterances) == 1


def test_what_was_really_repeated_stays_and_is_no_loop():
    words = WORDS[:3] + ["evening"] * 15
    assert transcribe_all(ToneRecogniser(), words) == [(" ".join(words), False)]


def test_babble_that_the_second_decode_leaves_out_is_still_there():
    def skip_babble(words):
        if len(words) > 12:
            return " ".join(words[:4]) + " ba" * 300
        return " ".join(word for word in words if word != "evening")

    ((transcript, _),) = transcribe_all(ToneRecogniser(skip_babble), WORDS[:4] + ["evening"] * 10)
    assert transcript.startswith(" ".join(WORDS[:4]))
    assert 5 < len(transcript.split()) - 4 < 30


def test_a_recogniser_that_always_loops_is_held_to_the_length_of_the_speech():
    ((transcript, looped),) = transcribe_all(ToneRecogniser(lambda _: "again " * 400), WORDS)
    assert looped
    assert 3 < len(transcript.split()) < 16
