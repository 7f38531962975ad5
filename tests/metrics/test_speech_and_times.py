"""What was said and when, with real small models on the demo's clips."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import voxgauge
from voxgauge import demo
from voxgauge.models.catalogue import BUILT_IN
from voxgauge.records.scores import Word
from voxgauge.transcription import gaps
from voxgauge.transcription.types import Transcription

TINY, CTC, RATE = "openai/whisper-tiny", "facebook/wav2vec2-base-960h", 16_000
with demo.MANIFEST.open(encoding="utf-8") as file:
    ROWS = {row["id"]: row for row in csv.DictReader(file)}


def said(*parts):
    """Join audio from parts, each of which is the id of a demo clip or a pause in seconds."""

    def samples(part):
        if not isinstance(part, str):
            return np.zeros(int(part * RATE))
        return soxr.resample(*soundfile.read(demo.FOLDER / "good" / f"{part}.flac"), RATE)

    return np.concatenate([samples(part) for part in parts]), RATE


def seconds(*parts):
    return len(said(*parts)[0]) / RATE


def by(voice):
    return [name for name, row in ROWS.items() if row["voice_id"] == voice]


def prompt(voice):
    return demo.FOLDER / "prompts" / f"{voice}.flac"


def score(rows, metrics="wer", asr=TINY, **options):
    return voxgauge.score(rows, lang="en", asr=asr, metrics=metrics, **options).items


def test_numbers_are_scored_as_said_and_the_transcript_stays_plain():
    (item,) = score([{"text": ROWS["price"]["text"], "audio": said("price")}])
    assert "$45" in item.measurement.transcripts["whisper_tiny"]
    assert "forty five dollars" in " ".join(w.text for w in item.words).lower().replace("-", " ")
    assert item.wer == 0


@pytest.mark.parametrize("protocol", ["quick", "seed-tts"])
def test_a_stutter_that_whisper_leaves_out_is_found(protocol):
    clip, text = Path(__file__).with_name("stutter.flac"), "They went to the market after lunch."
    texts = (text, text.replace("to the", "to the to the"))
    unasked, asked = score([{"text": t, "audio": clip} for t in texts], protocol=protocol)
    assert unasked.measurement.transcripts["whisper_tiny"] == text
    assert unasked.wer == pytest.approx(2 / 7 if protocol == "quick" else 0)
    assert (unasked.flags, asked.flags) == (("repeated",), ())
    assert unasked.defects[0].start == pytest.approx(0.5, abs=0.3)


def test_whispers_times_agree_with_ctcs():
    rows = [{"text": ROWS[name]["text"], "audio": said(0.5, name)} for name in ("window", "letter")]
    ours, theirs = (
        {(s.item.id, w.position): w.start for s in run for w in s.alignment if w.expected}
        for run in (score(rows), score(rows, asr=CTC))
    )
    gaps = [abs(ours[word] - theirs[word]) for word in ours.keys() & theirs]
    assert len(gaps) > 12
    assert np.median(gaps) <= 0.08 and np.percentile(gaps, 95) <= 0.25


@pytest.mark.parametrize("protocol", ["quick", "seed-tts"])
def test_speech_that_whisper_leaves_out_is_found(protocol):
    text, length = ROWS["coffee"]["text"], seconds("coffee")
    rows = [{"text": text, "audio": said("coffee", 0.2, "coffee", 0.2, "coffee")}]
    (item,) = score(rows, asr="openai/whisper-base", protocol=protocol)
    written = voxgauge.wer(text, item.measurement.transcripts["whisper_base"], "en")
    assert written < 2  # Otherwise this case would test nothing.
    assert item.wer == pytest.approx(2 if protocol == "quick" else written, abs=0.25)
    assert item.flags == ("repeated",)
    assert sum(d.end - d.start for d in item.defects) == pytest.approx(2 * length, abs=1)


def test_a_chapters_faults_are_placed_and_its_quarters_show_them():
    own, (stranger, other, *_) = by("john"), by("linda")
    before, after = [*own, *own[:2]], [*own[2:], *own]
    spoken = [*before, stranger, other, *after]
    text = " ".join(ROWS[name]["text"] for name in [*spoken[:-1], "letter", spoken[-1]])
    rows = [{"text": text, "audio": said(*spoken), "ref_audio": prompt("john")}]
    (item,) = score(rows, "wer,similarity")

    places = {defect.name: (defect.start, defect.end) for defect in item.defects}
    changed = seconds(*before), seconds(*before, stranger, other)
    assert places["wrong_voice"] == pytest.approx(changed, abs=2)
    assert places["skipped"] == pytest.approx([seconds(*spoken[:-1])] * 2, abs=1)
    assert item.values["wer_q4"] > item.values["wer_q1"] + 0.1
    first, *middle, _ = (item.values[f"similarity_q{n}"] for n in (1, 2, 3, 4))
    assert min(middle) < first - 0.01


@pytest.mark.parametrize("calibrated", [True, False])
def test_a_third_person_in_a_dialogue_is_a_wrong_voice(calibrated, monkeypatch):
    if not calibrated:
        model = replace(BUILT_IN["resemblyzer"], other_voice_below=None)
        monkeypatch.setitem(BUILT_IN, "resemblyzer", model)
    turns = [by("john")[0], by("linda")[0], by("john")[1], by("cori")[0]]
    text = " ".join(f"[S{at % 2 + 1}] {ROWS[name]['text']}" for at, name in enumerate(turns))
    prompts = {"ref_audio_S1": prompt("john"), "ref_audio_S2": prompt("linda")}
    (item,) = score([{"text": text, "audio": said(*turns), **prompts}], "wer,similarity")
    (defect,) = (defect for defect in item.defects if defect.name == "wrong_voice")
    assert defect.start == pytest.approx(seconds(0, *turns[:3]), abs=0.4)
    assert 0.6 < item.values["speaker_accuracy"] < 0.85


def test_a_dialogues_turns_are_compared_with_their_own_prompts():
    one, two = by("john"), by("linda")
    turns = [one[0], two[0], one[1], two[1]]
    text = " ".join(f"[S{at % 2 + 1}] {ROWS[name]['text']}" for at, name in enumerate(turns))
    row = {"text": text, "audio": said(*turns)}
    john, linda = prompt("john"), prompt("linda")
    single = {"text": ROWS["window"]["text"], "audio": said("window"), "ref_audio": john}
    right, swapped, alone = score(
        [
            row | {"ref_audio_S1": john, "ref_audio_S2": linda},
            row | {"ref_audio_S1": linda, "ref_audio_S2": john},
            single,
        ],
        "wer,similarity",
    )
    assert [s.values["speaker_accuracy"] for s in (right, swapped, alone)] == [1, 0, None]
    assert right.similarity > swapped.similarity + 0.15
    assert "wrong_voice" in set(swapped.flags) - set(right.flags)
    stretches = right.stretches["similarity"]
    assert [turn.label for turn in stretches] == ["S1", "S2", "S1", "S2"]
    starts = [seconds(0, *turns[:at]) for at in range(4)]
    assert [turn.start for turn in stretches] == pytest.approx(starts, abs=0.4)


@pytest.mark.parametrize(
    ("text", "metrics", "message"),
    [
        ("[S1] Hello. [S3] Hi.", "wer,similarity", "no ref_audio_S3"),
        ("Hello. [S2] Hi.", "wer,similarity", "must start with a tag"),
        ("[S1] Hello. [S2] Hi.", "similarity", "Measure wer too"),
    ],
)
def test_a_dialogue_that_cannot_be_cut_is_refused(text, metrics, message):
    prompts = {"ref_audio_S1": prompt("john"), "ref_audio_S2": prompt("linda")}
    with pytest.raises(voxgauge.InputError, match=message):
        score([{"text": text, "audio": said("window"), **prompts}], metrics)


@pytest.mark.parametrize(
    ("written", "is_covered"),
    [("SMYTHWICK", True), ("www.bbc.com", True), ("Q-X-B-R-T", True), ("Smythwick", False)],
)
def test_a_word_that_can_be_spelt_out_has_time_for_it(written, is_covered):
    starts = {"Please": 0, "write": 0.45, "this": 0.85, "down": 1.15, written: 1.5, "today": 4}
    words = [Word(text, start, start + 0.3) for text, start in starts.items()]
    _, missed = gaps.fit(words, np.array([[0, int(4.4 * RATE)]]))
    assert bool(missed) != is_covered


def test_a_misread_price_is_no_repetition():
    clip = demo.FOLDER / "faulty" / "price.flac"  # "dollar forty-five"
    (item,) = score([{"text": ROWS["price"]["text"], "audio": clip}])
    assert (item.wer > 0, item.flags) == (True, ())


def test_words_whose_times_leave_all_the_speech_uncovered_are_kept():
    samples, first = said("coffee")[0].astype(np.float32), Transcription("you")
    requests = gaps.fill(samples, first, [slice(0, len(samples))])

    with pytest.raises(StopIteration) as finished:
        next(requests)
    assert finished.value.value is first
