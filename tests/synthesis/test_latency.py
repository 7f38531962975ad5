"""The latency metric, on engines whose clock the test sets, so that nothing here is timed."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import voxgauge
from voxgauge import demo
from voxgauge.audio.decode import decode
from voxgauge.audio.onset import onset_of
from voxgauge.audio.types import Waveform
from voxgauge.synthesis.engine import Reception
from voxgauge.synthesis.playback import as_clip, waits_of

RATE = 24_000
ROWS = [{"id": f"r{n}", "text": f"text {n}", "lang": "en"} for n in range(12)]


@pytest.fixture
def paced(monkeypatch):
    """Make a folder from chunks, each given with the time at which it arrives."""
    clock = {}
    monkeypatch.setattr(Reception, "now", lambda self: clock["now"])

    def make(wav_dir, *chunks, rows=ROWS, **options):
        def speak(text):
            for clock["now"], samples in chunks:
                yield samples, RATE

        voxgauge.synth(rows, wav_dir, function=speak, **options)
        return voxgauge.score(rows, wav_dir=wav_dir, metrics="silence")

    return make


@pytest.mark.parametrize(
    ("chunks", "ttfa", "underrun", "rtf"),
    [
        ([(0.2, 0, 1), (0.5, 0, 1)], 0.2, 0, 0.25),
        ([(0.1, 0.3, 0.7)], 0.4, 0, 0.1),
        ([(0.01, 0.1, 0), (0.5, 0, 0.9)], 0.5, 0, 0.5),
        ([(0.01, 0.1, 0), (0.5, 0.2, 0.7)], 0.7, 0, 0.5),
        ([(0.1, 0, 0.5), (1.0, 0, 0.5), (1.2, 0, 0.5), (2.3, 0, 0.5)], 0.1, 0.7, 1.15),
        ([(0.1, 0, 0.02), (0.3, 0, 0.98)], 0.1, 0.18, 0.3),
    ],
    ids=["steady", "lead", "silent chunk", "both", "two stalls", "tiny first chunk"],
)
def test_the_wait_is_that_of_a_listener(chunks, ttfa, underrun, rtf, paced, tone):
    timed = [(time, tone(seconds, lead=lead)) for time, lead, seconds in chunks]
    values = paced("out", *timed, rows=ROWS[:1]).items[0].values
    measured = [values[name] for name in ("ttfa", "underrun", "rtf")]
    assert measured == pytest.approx([ttfa, underrun, rtf], abs=0.001)


def test_the_waits_agree_with_a_player_that_is_stepped_through():
    generator = np.random.default_rng(0)
    for _ in range(20):
        times, received = generator.integers(1, 300, (2, 8)).cumsum(axis=1)  # milliseconds
        played = starved = now = 0
        while played < received[-1]:
            has_audio = played < max(received[times <= now], default=0)
            played, starved, now = played + has_audio, starved + (not has_audio), now + 1
        waits = waits_of(zip(times / 1000, received / 1000, strict=True))
        assert sum(seconds for _, seconds in waits) == pytest.approx(starved / 1000)


@pytest.mark.parametrize("format", ["WAV", "FLAC"])
def test_a_header_or_compressed_silence_is_counted_for_what_it_holds(format, tone):
    def file_of(samples):
        soundfile.write(file := io.BytesIO(), samples, RATE, format=format)
        return file.getvalue()

    n_silent = 3 * 4096  # whole FLAC frames
    content = file_of(tone(1, lead=n_silent / RATE))
    cut = len(file_of(np.zeros(n_silent, np.int16)))
    reception = Reception(1, 10**6)
    for chunk, time in ((content[:42], 0.01), (content[42:cut], 0.1), (content[cut:], 1.0)):
        reception.add(chunk, time)
    assert np.allclose(as_clip(reception).waits, [(0, 0.1), (0.512, 0.388)], atol=0.001)


def test_hiss_and_a_click_before_real_speech_are_not_its_start():
    for clip in sorted((demo.FOLDER / "good").iterdir())[:4]:
        speech = decode(clip)
        samples = np.r_[np.zeros(speech.rate), speech.samples]
        samples += np.random.default_rng(0).normal(0, 3e-4, len(samples))
        samples[1000] = 0.5
        onset = onset_of(Waveform(samples.astype(np.float32), speech.rate))
        assert onset == pytest.approx(1 + onset_of(speech), abs=0.02)


def test_percentiles_are_in_every_view_and_in_gates(paced, tone, cli, read_csv):
    run = paced("out", (0.3, tone()))
    summary = (run.folder / "summary.json").read_text()
    for name in ("ttfa", "rtf", "underrun"):
        assert f'"{name}_p50"' in summary and f'"{name}_p95"' in summary
    for view in ("report.txt", "report.html"):
        text = (run.folder / view).read_text()
        assert "TTFA, p95" in text and "Underrun, p50" in text
    assert float(read_csv(run.folder)[0]["rtf"]) == pytest.approx(0.6)
    codes = [cli("gate", run.folder, "--require", f"ttfa_p95<{x}").code for x in (0.4, 0.2)]
    assert codes == [0, 1]
    shutil.rmtree("out")
    assert voxgauge.rescore(run.folder).value("ttfa_p95") == run.value("ttfa_p95")


def test_a_failed_clip_cannot_meet_a_threshold(tone, cli):
    voxgauge.synth(ROWS, "out", function=lambda text: (tone(), RATE) if "3" not in text else None)
    run = voxgauge.score(ROWS, wav_dir="out", metrics="latency")
    assert "a failed clip cannot meet this" in cli("gate", run.folder, "--require", "ttfa<60").out


def test_a_gate_catches_a_slower_engine(paced, tone, cli):
    fast, same = paced("fast", (0.2, tone())), paced("same", (0.21, tone()))
    slow = paced("slow", (0.4, tone()))
    assert cli("gate", same.folder, "--not-worse-than", fast.folder).code == 0
    result = cli("gate", slow.folder, "--not-worse-than", fast.folder)
    assert result.code == 1 and "FAIL  TTFA is significantly worse" in result.out


def test_speed_does_not_change_the_order_of_voices(paced, tone, write_jsonl, cli):
    paced("quick", (0.1, np.r_[tone(), tone(0, lead=2)]))
    paced("better", (2.0, tone()))
    cli("score", write_jsonl(ROWS), "--wav-dir", "quick", "better", "--metrics", "silence")
    board = json.loads(Path("comparison.json").read_text())["leaderboard"]
    assert [round(row["values"]["ttfa_p95"], 1) for row in board] == [2.0, 0.1]


def test_runs_at_different_concurrency_are_compared_on_the_rest(paced, tone, cli):
    alone, crowded = paced("alone", (0.2, tone())), paced("crowded", (2, tone()), concurrency=4)
    comparison = voxgauge.compare(alone, crowded)
    assert [column.name for column in comparison.metrics] == [
        "excess_silence",
        "dead_air_seconds",
        "defects",
    ]
    why = "latency (timed at different concurrency: 1 in alone and 4 in crowded)"
    assert f"Not compared: {why}." in comparison.notes
    gate = ["gate", crowded.folder, "--not-worse-than", alone.folder]
    result = cli(*gate)
    assert result.code == 0 and why in result.out
    assert "same concurrency" in cli(*gate, "--metrics", "ttfa").err
    assert why in cli("compare", alone.folder, crowded.folder, "--metrics", "ttfa").err


def test_one_run_never_mixes_two_levels_of_concurrency(paced, tone):
    paced("out", (0.2, tone()), rows=ROWS[:9])
    run = paced("out", (2.0, tone()), concurrency=3)
    assert run.value("ttfa_p95") == pytest.approx(0.2, abs=0.001)
    assert "leaves out 3 clips" in run.setup.notes[0]


def test_timings_follow_the_bytes(paced, tone):
    paced("out", (0.2, tone()))
    shutil.move("out", "moved")
    soundfile.write("moved/r0.wav", tone(0.4), RATE)
    run = voxgauge.score(ROWS, wav_dir="moved", metrics="silence")
    assert [score.values["ttfa"] is None for score in run.items] == [True] + [False] * 11
    assert "1 clip whose audio changed" in run.setup.notes[0]


def test_clips_without_timings_have_no_latency(demo_rows):
    assert "ttfa" not in voxgauge.score(demo_rows[:1], metrics="silence").items[0].values
    with pytest.raises(voxgauge.InputError, match="no timings"):
        voxgauge.score(demo_rows[:1], metrics="latency")
