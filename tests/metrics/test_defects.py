import random
import sys
import tracemalloc
from dataclasses import asdict, replace

import pytest

from voxgauge.alignment import Step
from voxgauge.audio.types import Silence, Sound
from voxgauge.metrics.base import adapter_for
from voxgauge.metrics.defects import DEFECTS, Defects, Examined
from voxgauge.metrics.defects.speech import AlignedSpeech, speech_defects
from voxgauge.metrics.similarity import Similarity
from voxgauge.metrics.similarity.voices import VoiceMatch, VoiceScale
from voxgauge.metrics.wer import Wer, WerEvidence
from voxgauge.protocols.thresholds import DefectThresholds
from voxgauge.records.scores import ItemInfo, Measured, Measurement, Word
from voxgauge.records.setup import Spread
from voxgauge.transcription.types import ForeignSpeech, Transcription

TEXT = "The farmer carried the basket of apples down to the market"
PROMPT = "My grandmother kept bees behind the old barn."
CLEAN = Sound("ok", 3.4, Silence(0, 0.1, 0.1, 0.2), speech=3.0, ending=-40, repetition=0.5, fade=0)
SCALE = VoiceScale(3, different_speakers=Spread(3, 0.55, 0.45, 0.65), other_voice_below=0.7)


WORD_SECONDS = 0.25


def spoken(transcript, pauses):
    """Return the transcript's words with times, one after another and around the pauses."""
    words, at = [], 0.1
    for text in transcript.split():
        at = next((end for start, end in pauses if start <= at + 0.01 < end), at)
        words.append(Word(text, at, at := at + WORD_SECONDS))
    return tuple(words)


@pytest.fixture
def defects(make_run):
    def find(
        transcript=TEXT, text=TEXT, lang="en", prompt=PROMPT, voice=None, scale=SCALE,
        transcription=(), protocol="quick", **sound,
    ):  # fmt: skip
        lasts = 0.2 + WORD_SECONDS * len(transcript.split())
        sound = replace(CLEAN, **{"duration": lasts} | sound)
        details = Transcription(
            **{"words": spoken(transcript, sound.silence.pauses)} | dict(transcription)
        )
        by_metric = {
            "wer": (Wer, WerEvidence({"asr": transcript}, {"asr": details})),
            "similarity": (Similarity, voice or VoiceMatch(0.9)),
            "defects": (Defects, Examined(sound)),
        }
        evidence = {
            name: adapter_for(metric.Evidence).dump_python(value, mode="json")
            for name, (metric, value) in by_metric.items()
        }
        measurement = Measurement(sound.status, sound.duration, "z", sound.silences, evidence)
        different = scale.different_speakers._asdict() if scale.different_speakers else None
        run = make_run(
            "a",
            [Measured(ItemInfo("a", text, lang, ref_text=prompt), measurement)],
            protocol=protocol,
            measured=("wer", "similarity"),
            voice_scale=asdict(scale) | {"different_speakers": different},
        )
        return run.items[0].defects

    return find


@pytest.fixture
def flags(defects):
    return lambda *a, **k: " ".join(dict.fromkeys(defect.name for defect in defects(*a, **k)))


def pause(start, seconds):
    return {"duration": 30, "silence": Silence(0, 0.1, 0.1, seconds, ((start, start + seconds),))}


@pytest.mark.parametrize(
    ("transcript", "expected"),
    [
        (TEXT, ""),
        ("A former carried a basket of apple's town to the marked", ""),
        ("The farmer carried basket of apples down to the market", ""),
        ("The farmer carry the bus kit of apples down to the market", ""),
        (TEXT + " you", ""),
        ("The farmer carried the basket of apples down to the", "truncated"),
        ("The farmer carried the basket of app", "truncated"),
        ("The farmer carried the", "truncated"),
        ("The farmer carried the basket down to the market", "skipped"),
        ("The farmer carried the bapples down to the market", "skipped"),
        ("The farmer carried the basket marked", "skipped"),
        ("the basket of apples down to the market", "skipped"),
        ("The farmer carried the apples down", "truncated skipped"),
        ("The farmer carried the the basket of apples down to the market", "repeated"),
        (TEXT.replace("of apples", "of apples, bus kit of apples"), "repeated"),
        (TEXT + " to the market" * 20, "repeated"),
        (f"{TEXT}. {TEXT}.", "repeated"),
        (TEXT + " and so on over the hills", "babble"),
        ("Well, you know, " + TEXT, "babble"),
        (TEXT + " la" * 30, "babble"),
        ("behind the old barn. " + TEXT, "prompt_leak"),
        ("peas behind the cold born. " + TEXT, "prompt_leak"),
        (f"{TEXT}. {PROMPT}", "prompt_leak"),
    ],
)
def test_defects_read_from_the_transcript(flags, transcript, expected):
    assert flags(transcript) == expected


@pytest.mark.parametrize(
    ("transcript", "expected"),
    [
        ("今天天气很好我们去公园散布", ""),
        ("今天天气很好我们去", "truncated"),
        ("今天天气很好公园散步", "skipped"),
        ("今天天气很好我们去公园我们去公园散步", "repeated"),
        ("欢迎收听新闻今天天气很好我们去公园散步", "prompt_leak"),
        ("今天天气很好我们去公园散步谢谢大家观看", "babble"),
    ],
)
def test_a_script_without_spaces(flags, transcript, expected):
    assert flags(transcript, "今天天气很好，我们去公园散步。", "zh", "欢迎收听新闻。") == expected


def test_digits_are_no_defect_under_rules_that_do_not_read_them(flags):
    words, digits = "it was built in nineteen thirty two", "it was built in 1932"
    assert flags(words, digits, protocol="zerobench") == ""
    assert flags(digits, words, protocol="zerobench") == ""


def test_a_prompt_with_the_texts_own_words_could_be_either(flags):
    assert flags(f"{TEXT}. {TEXT}.", prompt=TEXT) == "repeated prompt_leak"


@pytest.mark.parametrize(
    ("said", "expected"),
    [("four hundred seven", ""), ("7,123,456", ""), ("nine", ""), ("", "skipped")],
)
def test_a_misread_number_is_an_error_but_no_defect(flags, said, expected):
    assert flags(f"We counted {said} birds today", "We counted 467 birds today") == expected


def test_a_prompts_numbers_leak_in_words(flags):
    assert flags(f"nineteen thirty two. {TEXT}", prompt="It was built in 1932.") == "prompt_leak"


def test_a_stutter_in_the_sound_counts_unless_the_text_has_those_words_twice(flags):
    at = {"repeated_at": (0.1, 1.1)}
    assert flags(repetition=0.9, **at) == "repeated"
    assert flags(repetition=0.75, **at) == ""
    twice = "Open the garden gate, open the garden gate"
    assert flags(twice, twice, repetition=1.0, **at) == ""
    chinese = "不 能 放 弃 不 能 认 输"
    assert flags(chinese, "不能放弃，不能认输。", "zh", repetition=0.95, **at) == ""


def test_each_defect_has_its_place_and_a_true_reason(defects):
    (skip,) = defects("The farmer carried the basket down to the market")
    assert skip == ("skipped", 1.35, 1.35, "“of apples” is not said")
    (babble,) = defects("Well you know " + TEXT)
    assert babble == ("babble", 0.1, 0.85, "“well you know” is not in the text")
    (early,) = defects("The farmer carried the basket of apples")
    assert early == ("truncated", 1.85, 1.95, "The speech ends before “down to the market”")
    (loud,) = defects(ending=-5)
    assert loud == ("truncated", 2.6, 2.85, "The sound is cut off while it is still loud")


def test_words_are_not_called_skipped_where_there_is_speech_for_them(defects):
    def passed_over(count):
        words = spoken(TEXT, ())
        kept = words[:4] + words[4 + count :]
        transcript = " ".join(word.text for word in kept)
        return defects(transcript, transcription={"words": kept}, duration=words[-1].end + 0.1)

    assert passed_over(3) == ()
    (garbled,) = passed_over(5)
    assert garbled.name == "garbled" and garbled.reason.endswith("comes out as no words")


def test_words_too_faint_to_hear_are_flagged_too_quiet(flags):
    transcript, faint = "The farmer carried to the market", {"fade": 40, "faded_at": (0.9, 2.8)}
    words = [
        *spoken(transcript, ())[:3],
        *(Word(w.text, w.start + 2, w.end + 2) for w in spoken(transcript, ())[3:]),
    ]
    words[3] = words[3]._replace(start=0.85)  # it takes the time of the words before it
    silence = Silence(0, 0.1, 0.1, 1.9, ((0.9, 2.8),))
    result = flags(
        transcript, transcription={"words": tuple(words)}, duration=3.7, silence=silence, **faint
    )
    assert result == "skipped too_quiet"


def test_a_long_text_without_punctuation_may_have_clauses(defects):
    text = f"{TEXT} {PROMPT.strip('.')} long ago"
    assert defects(text, text, **pause(1.1, 1.6)) == ()
    (long,) = defects(text, text, **pause(1.1, 2))
    assert long.reason == "2.0 s of silence in a text without punctuation"


def test_a_misheard_word_that_comes_again_is_repeated(flags):
    assert flags(TEXT.replace("market", "mosquito, a mosquito, a mosquito")) == "repeated"


def test_without_times_a_defect_has_no_place(defects):
    (skip,) = defects(
        "The farmer carried the basket down to the market", transcription={"words": ()}
    )
    assert skip[:3] == ("skipped", None, None)


def test_a_cut_inside_the_last_word(flags):
    assert flags(ending=-20) == ""
    assert flags(TEXT.replace("market", "mark"), ending=-20) == "truncated"


@pytest.mark.parametrize(
    "transcript",
    [
        "The farmer moon jelly swift orange pilot to the market",
        "Tea former curried a biscuit off ample town two a marked",
    ],
)
def test_gibberish_is_garbled(flags, transcript):
    assert flags(transcript) == "garbled"


def test_another_language_is_named_and_its_translation_is_not_judged(defects):
    result = defects(
        "The peasant took apples", transcription={"foreign": (ForeignSpeech("es", 0.1, 3.0),)}
    )
    assert result == (("wrong_language", 0.1, 3.0, "The speech is Spanish, not English"),)


def test_a_voice_without_words_is_babble_unless_the_text_asks_for_a_sound(flags):
    transcription = {"wordless": ((3.0, 4.5),)}
    assert flags(transcription=transcription) == "babble"
    assert flags(text=f"{TEXT} [laughs]", transcription=transcription) == ""


@pytest.mark.parametrize(
    ("text", "seconds", "reason"),
    [
        ("He came home and nobody was there", 1.2, None),
        ("He came home and nobody was there", 1.5, "1.5 s of silence within a phrase"),
        ("He came home, and nobody was there", 1.5, None),
        ("He came home, and nobody was there", 2.0, "2.0 s of silence between clauses"),
        ("He came home. And nobody was there.", 2.0, None),
        ("He came home. And nobody was there.", 3.0, "3.0 s of silence between sentences"),
        ("He came. Home and nobody was there.", 2.0, "2.0 s of silence within a phrase"),
        ('He came home <break time="3s"/> and nobody was there', 3.2, None),
        ('He came home <break time="1s"/> and nobody was there', 4,
         "4.0 s of silence at a break of 1 s"),
    ],
)  # fmt: skip
def test_a_pause_is_judged_by_where_it_falls(defects, text, seconds, reason):
    result = defects("He came home and nobody was there", text, **pause(0.85, seconds))
    assert result == ((("dead_air", 0.85, 0.85 + seconds, reason),) if reason else ())


def test_an_obeyed_break_is_no_excess_silence(clip, make_run):
    text = 'Wait <break time="2s"/> now go'
    clips = [clip(0, text=text, heard="wait now go", pause=seconds) for seconds in (2.1, 4)]
    assert [s.excess_silence for s in make_run("a", clips).items] == pytest.approx([0, 1.7])


def test_a_faint_voice_counts_only_where_the_text_is(flags):
    faint = {"loudness": -20, "fade": 40}
    assert flags(**faint, faded_at=(0.5, 1.5)) == "too_quiet"
    assert flags(**faint, faded_at=(0.9, 1.7), **pause(0.85, 1)) == ""


@pytest.mark.parametrize(
    ("sound", "expected"),
    [
        ({"silence": Silence(3, 0.6, 0.6, 1.1)}, ""),
        ({"silence": Silence(1.2, 0, 0, 1.5, ((0.6, 2.1),))}, "dead_air"),
        ({"silence": Silence(0.9, 1, 0, 0)}, ""),
        ({"silence": Silence(1.9, 2, 0, 0)}, "dead_air"),
        ({"silence": Silence(1.9, 0, 2, 0)}, "dead_air"),
        ({"clipped": 0.0001}, ""),
        ({"clipped": 0.01}, "clipping"),
        ({"loudness": -58, "fade": 22}, ""),
        ({"loudness": -70}, "too_quiet"),
        ({"status": "silent", "transcript": ""}, "dead_air"),
        ({"status": "unreadable", "transcript": ""}, ""),
    ],
)
def test_defects_of_the_sound(flags, sound, expected):
    assert flags(**sound) == expected


@pytest.mark.parametrize(
    ("voice", "other", "wrong"),
    [
        (VoiceMatch(0.85), {}, False),
        (VoiceMatch(0.6), {}, True),
        (VoiceMatch(0.6), {"speech": 1.0}, False),
        (VoiceMatch(0.6, 1, "b", 0.4), {"clipped": 0.1}, False),
        (VoiceMatch(0.73, 2, "b", 0.75), {}, False),
        (VoiceMatch(0.73, 2, "b", 0.9), {}, True),
        (VoiceMatch(0.83, 2, "another prompt of the same person", 0.96), {}, False),
        (VoiceMatch(0.6, 2, "b", 0.9), {"scale": replace(SCALE, other_voice_below=None)}, True),
        (VoiceMatch(0.6, 1, "b", 0.5), {"scale": replace(SCALE, other_voice_below=None)}, False),
        (VoiceMatch(0.1), {"scale": VoiceScale(1)}, False),
    ],
)
def test_wrong_voice(flags, voice, other, wrong):
    assert ("wrong_voice" in flags(voice=voice, **other)) == wrong


def test_speaking_rate_counts_what_was_said_while_speaking(clip, make_run):
    def rate(transcript):
        return (
            make_run("a", [clip(0, text=TEXT, heard=transcript)]).items[0].values["speaking_rate"]
        )

    seconds = 2.9  # of a made-up clip, without its lead and tail
    assert rate(TEXT) == pytest.approx(11 / seconds)
    assert rate("The farmer") == pytest.approx(2 / seconds)
    assert rate(TEXT + " no" * 99) == pytest.approx(11 / seconds)
    assert rate("") is None
    assert rate({}) is None


def test_a_defect_shows_only_where_its_evidence_was_measured(clip, make_run):
    def shown(**options):
        return set(DEFECTS) - set(make_run("a", [clip(0, **options)]).items[0].unchecked)

    untimed = set(DEFECTS) - {"wrong_language"}
    assert shown(ref_text=PROMPT) == untimed
    assert shown() == untimed  # the prompt is transcribed if need be
    assert shown(reference_digest="") == untimed - {"prompt_leak", "wrong_voice", "copied"}
    assert shown(reference_digest="", heard={}) == {
        "clipping",
        "dead_air",
        "missing_pause",
        "too_quiet",
    }
    assert shown(status="silent") == {"dead_air"}


def work_and_memory(function):
    """Return the lines of Python that are run and the peak bytes, which no machine changes."""
    lines = 0

    def count(*_):
        nonlocal lines
        lines += 1
        return count

    tracer = sys.gettrace()
    tracemalloc.start()
    sys.settrace(count)
    try:
        function()
        return lines, tracemalloc.get_traced_memory()[1]
    finally:
        sys.settrace(tracer)
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("operation_at", "expected"),
    [
        (lambda i: "match" if i < 9 else "deletion", "truncated"),
        (lambda i: "match" if i % 2 else "deletion", "skipped"),
        (lambda i: "match" if i % 8 > 1 else "deletion", "skipped"),
        (lambda i: "match" if i < 9 else "insertion", "babble"),
        (lambda i: "match" if i % 2 else "insertion", "babble"),
        (lambda i: "match" if i % 8 > 1 else "insertion", "babble"),
    ],
)
def test_work_and_memory_grow_linearly_with_the_text_and_the_prompt(operation_at, expected):
    def work_for(n_words):
        rng = random.Random(n_words)
        words = ["".join(rng.choices("abcdefghijklmnopqrst", k=4)) for _ in range(2 * n_words)]
        steps = []
        for i, word in enumerate(words[:n_words]):
            kind = operation_at(i)
            in_text = "" if kind == "insertion" else word
            in_transcript = "" if kind == "deletion" else word
            steps.append(Step(kind, in_text, in_transcript, i))
        text = " ".join(step.expected for step in steps)
        speech = AlignedSpeech(
            steps,
            Transcription(),
            text,
            "In 1932 " + " ".join(words[n_words:]),
            "en",
            DefectThresholds(),
        )
        result = []
        spent = work_and_memory(lambda: result.extend(speech_defects(speech, CLEAN)))
        assert expected in [defect.name for defect in result]
        return spent

    for small, large in zip(work_for(500), work_for(2000), strict=True):
        assert large < 7 * small  # 4 if linear, 16 if quadratic


@pytest.mark.parametrize(
    ("text", "transcript", "expected"),
    [
        (
            "Call us on 358-555-0142 before noon",
            "Call us on three hundred and fifty eight dash five hundred and fifty five dash zero "
            "one four two before noon",
            "",
        ),
        (
            "358-555-2671",
            "three hundred and fifty eight dash five hundred and fifty five dash two thousand six "
            "hundred and seventy one",
            "",
        ),
        (
            "Call us on 358-555-0142 before noon",
            "Call us on three five eight three five eight five five five zero one four two "
            "before noon",
            "repeated",
        ),
    ],
)
def test_a_number_read_in_other_groups_is_no_repetition(flags, text, transcript, expected):
    assert flags(transcript, text) == expected


@pytest.mark.parametrize(
    ("start", "seconds", "expected"),
    [(0.6, 2.9, ""), (0.6, 1.6, ""), (0.6, 0.4, "missing_pause"), (1.1, 1.2, "missing_pause")],
)
def test_a_break_needs_its_pause_in_its_place(flags, start, seconds, expected):
    text = 'Breathe in. <break time="3s"/> Now breathe out.'
    assert flags("Breathe in. Now breathe out.", text, **pause(start, seconds)) == expected


def test_a_break_with_no_pause_is_placed_and_lowers_the_reward(defects, clip, make_run):
    text, transcript = (
        'Breathe in. <break time="3s"/> Now breathe out.',
        "Breathe in. Now breathe out.",
    )
    (defect,) = defects(transcript, text)
    assert defect[:3] == ("missing_pause", 0.35, 0.85)
    clips = [clip(at, text=text, heard=transcript, pause=pause) for at, pause in enumerate((0, 3))]
    without, with_pause = make_run("a", clips).items
    assert without.reward < with_pause.reward
