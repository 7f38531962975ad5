"""The pronunciation metric, on clips that Piper spoke with right and wrong phonemes."""

import json
import shutil
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import voxgauge
from voxgauge.engine.probes import Job
from voxgauge.metrics.pronunciation import PronunciationProbe
from voxgauge.metrics.wer.misreadings import with_misreadings
from voxgauge.pronunciation import SpokenWord, checker_for
from voxgauge.pronunciation.pieces import pieces_of
from voxgauge.transcription import Transcription

DATA = Path(__file__).parent / "data"
TEXTS = {
    "lead": "The old house still has lead pipes.",
    "salmon": "We had grilled salmon for dinner.",
    "banana": "He ate a banana for breakfast.",
    "louis": "The palace was built by Louis XIV near Paris.",
}


def row(name, **changes):
    """An item whose transcript is its text, as a recogniser's would be."""
    text = TEXTS[name.partition("_")[0]]
    audio = str(DATA / f"{name}.flac")
    return {"id": name, "lang": "en", "text": text, "transcript_a": text, "audio": audio} | changes


def samples_of(name):
    return soundfile.read(DATA / f"{name}.flac", dtype="float32")[0]


def words_of(name):
    words = TEXTS[name].lower().rstrip(".").split()
    return [SpokenWord(word, "dictionary") for word in words]


@pytest.fixture
def score(tmp_path):
    def run(*rows, **options):
        return voxgauge.score(
            list(rows), metrics="pronunciation", out_dir=tmp_path / "run", **options
        )

    return run


def wrong_words(run):
    return [[one.word for one in item.mispronunciations] for item in run.items]


def test_a_wrong_reading_spelling_or_stress_is_flagged_and_a_right_one_is_not(score):
    names = ["lead_wrong", "salmon_wrong", "banana_wrong", "lead_right", "salmon_right"]
    run = score(*map(row, names))

    assert wrong_words(run) == [["lead"], ["salmon"], ["banana"], [], []]
    assert [item.wer for item in run.items] == [0] * 5
    assert [item.values["pronunciation"] for item in run.items[::3]] == [0.75, 1]
    (defect,) = run.items[0].defects
    assert defect.reason == '"lead" sounds like /lid/, and should be /lɛd/'
    assert run.items[0].reward == run.items[3].reward / 2


def test_the_reports_list_the_words(cli, tmp_path, write_jsonl):
    items = write_jsonl([row("lead_wrong"), row("lead_right")])
    done = cli("score", items, "--metrics", "pronunciation", "--out-dir", tmp_path / "run")

    assert "Most often mispronounced: lead as /lid/ for /lɛd/ (1 of 2)." in done.out
    summary = json.loads((tmp_path / "run/summary.json").read_text("utf-8"))
    assert summary["mispronounced_words"] == [
        {"word": "lead", "wrong": 1, "total": 2, "expected": "lɛd", "said": "lid"}
    ]
    assert "/lɛd/ → /lid/" in (tmp_path / "run/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "markup",
    [
        '<phoneme alphabet="ipa" ph="ˈliːd">lead</phoneme>',
        '<phoneme alphabet="cmu-arpabet" ph="L IY1 D">lead</phoneme>',
        "[lead](/lˈid/)",
        "{L IY1 D}",
    ],
)
def test_given_phonemes_overrule_the_context(score, markup):
    text = TEXTS["lead"].replace("lead", markup)
    run = score(row("lead_wrong", text=text), row("lead_right", text=text))
    assert [item.flags for item in run.items] == [(), ("mispronounced",)]


def test_phonemes_may_be_given_for_several_words(score):
    text = 'The old house still has <phoneme ph="L IY1 D P AY2 P S">lead pipes</phoneme>.'
    run = score(row("lead_wrong", text=text), row("lead_right", text=text))
    assert wrong_words(run) == [[], ["lead pipes"]]


def test_a_word_with_phonemes_that_we_cannot_read_is_not_checked(score):
    text = 'The old house still has <phoneme alphabet="x-sampa" ph="li:d">lead</phoneme> pipes.'
    assert wrong_words(score(row("lead_wrong", text=text))) == [[]]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("/ˈsælmən/", [[], ["salmon"]]),
        ("S AE1 L M AH0 N", [[], ["salmon"]]),
        (["ˈsælmən", "ˈsæmən"], [[], []]),
        ("sal mon", [[], []]),
    ],
)
def test_a_lexicon_requires_its_phonemes(score, entry, expected):
    run = score(row("salmon_wrong"), row("salmon_right"), lexicon={"salmon": entry})
    assert wrong_words(run) == expected


def test_rescoring_needs_no_audio_and_a_new_entry_drops_the_flag(score, tmp_path):
    audio = shutil.copy(DATA / "salmon_wrong.flac", tmp_path)
    folder = score(row("salmon_wrong", audio=audio)).folder
    Path(audio).unlink()

    assert wrong_words(voxgauge.rescore(folder)) == [["salmon"]]
    assert wrong_words(voxgauge.rescore(folder, lexicon={"salmon": "/ˈsælmən/"})) == [[]]


def test_other_languages_get_no_value_and_a_failed_english_clip_the_worst(score, tmp_path):
    silent = str(tmp_path / "silent.wav")
    soundfile.write(silent, np.zeros(16_000), 16_000)
    run = score(
        row("lead_wrong", lang="de"),
        row("lead_wrong", id="failed_de", lang="de", audio=silent),
        row("lead_wrong", id="failed_en", audio=silent),
    )

    assert [item.values["pronunciation"] for item in run.items] == [None, None, 0]
    assert "mispronounced" in run.items[0].unchecked
    assert "Pronunciation is checked only in English, and not in German." in run.notes


def test_a_clip_of_another_text_is_not_called_mispronounced(score):
    rows = [
        row("louis_right", id=name, text=TEXTS[name], transcript_a=TEXTS["louis"])
        for name in ("lead", "salmon")
    ]
    assert wrong_words(score(*rows)) == [[], []]


def test_more_words_than_the_audio_can_hold_are_not_checked():
    checks = checker_for("en").check(samples_of("salmon_wrong")[:800], words_of("salmon"))
    assert checks == [None] * 6


def test_a_long_clip_is_checked_in_pieces():
    right, wrong = (np.pad(samples_of(f"salmon_{said}"), (0, 8000)) for said in ("right", "wrong"))
    clips = [*[right] * 14, wrong, right]
    edges = np.cumsum([0, *map(len, clips)]) / 16_000
    times = [
        (start + n * (end - 0.5 - start) / 6, start + (n + 1) * (end - 0.5 - start) / 6)
        for start, end in pairwise(edges)
        for n in range(6)
    ]
    pieces = pieces_of(times, edges[-1])
    question = json.dumps([words_of("salmon") * len(clips), pieces])

    checks = PronunciationProbe().examine(
        None, Job(b"", np.concatenate(clips), lang="en", text=question)
    )

    assert (len(pieces) > 1, len(checks)) == (True, len(times))
    (flagged,) = (check for check in checks if check and (check.log_odds or 0) > 0.8)
    assert edges[14] < flagged.start < flagged.end < edges[15]


@pytest.mark.parametrize(
    ("said", "expected"), [("right", "Louis XIV"), ("wrong", "Louis fourteen")]
)
def test_a_misreading_that_the_transcript_hides_is_put_into_words(said, expected):
    samples = samples_of(f"louis_{said}")
    sound = SimpleNamespace(duration=len(samples) / 16_000)
    take = SimpleNamespace(item=SimpleNamespace(lang="en"), clip=None, sound=sound)

    def ask(probe, requests):
        return [probe.examine(None, Job(b"", samples, lang="en", text=r.text)) for r in requests]

    (transcription,) = with_misreadings([take], [Transcription(TEXTS["louis"])], ask)
    assert transcription.said == f"The palace was built by {expected} near Paris."


def test_words_are_found_where_pocketsphinx_finds_them():
    pocketsphinx = pytest.importorskip("pocketsphinx")
    samples, words = samples_of("lead_right"), words_of("lead")
    decoder = pocketsphinx.Decoder(lm=None, loglevel="FATAL")
    decoder.set_align_text(" ".join(word.spelling for word in words))
    decoder.start_utt()
    decoder.process_raw((samples * 32767).astype("<i2").tobytes(), full_utt=True)
    decoder.end_utt()
    starts = {
        segment.word.partition("(")[0]: segment.start_frame / 100 for segment in decoder.seg()
    }

    checks = checker_for("en").check(samples, words)

    ours = {word.spelling: check.start for word, check in zip(words, checks, strict=True) if check}
    assert len(ours) == 4
    assert ours == pytest.approx({word: starts[word] for word in ours}, abs=0.04)
