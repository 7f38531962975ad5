"""Audio that was saved without a header or without scaling is not blamed on the system."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

import voxgauge
from voxgauge.audio import decode as decoding
from voxgauge.audio.decode import BadAudio, as_waveform, decode


def encoded(samples, subtype, format="WAV", endian="FILE"):
    file = io.BytesIO()
    soundfile.write(file, samples, 16_000, subtype, endian, format)
    return file.getvalue()


def scored(*clips):
    rows = [{"audio": clip} for clip in clips]
    return voxgauge.score(rows, columns={"text": ""}, metrics="silence").items


@pytest.fixture
def values(speech):
    return np.round(speech["price"] * 2**15).astype(np.int16)


@pytest.mark.parametrize(
    "save",
    [
        lambda values: encoded(values.astype(np.int32), "PCM_32"),
        lambda values: encoded(values.astype(np.float32), "FLOAT"),
        lambda values: encoded(values.astype(np.float64), "DOUBLE"),
        lambda values: encoded(np.c_[values + 1, values - 1].astype(np.int32), "PCM_32"),
        lambda values: as_waveform(values.astype(np.int32), 16_000),
        lambda values: as_waveform(values.astype(np.float32), 16_000),
        lambda values: as_waveform(values / 2**31, 16_000),  # as a library reads the int32 file
    ],
)
@pytest.mark.parametrize("divisor", [1, 1000])
def test_16_bit_values_in_a_wider_type_give_the_16_bit_samples(values, save, divisor):
    values = values // divisor
    np.testing.assert_array_equal(decode(save(values)).samples, values / 2**15)


def test_16_bit_values_in_a_24_bit_file_are_heard_and_too_quiet(values):
    (score,) = scored(encoded(values.astype(np.int32) << 8, "PCM_24"))
    assert (score.status, score.flags) == ("ok", ("too_quiet",))


def test_real_silence_is_not_amplified():
    noise = np.random.default_rng(0).standard_normal(16_000)
    clips = [encoded(noise * 2e-6, "FLOAT"), encoded(noise * 2e-6, "PCM_24")]
    clips += [encoded(noise.astype(np.int32), "PCM_32"), encoded(noise * 0, "PCM_32")]
    assert [score.status for score in scored(*clips)] == ["silent"] * 4


def strip_headers(folder, subtype="PCM_16", endian="LITTLE"):
    for clip in list(Path(folder).iterdir()):
        samples, _ = soundfile.read(clip)
        clip.unlink()
        clip.with_suffix(".wav").write_bytes(encoded(samples, subtype, "RAW", endian))


@pytest.mark.parametrize(
    ("subtype", "endian"),
    [
        ("PCM_16", "LITTLE"),
        ("PCM_16", "BIG"),
        ("PCM_24", "LITTLE"),
        ("FLOAT", "LITTLE"),
        ("ULAW", "FILE"),
    ],
)
def test_raw_pcm_stops_the_run_before_any_model(demo_copy, cli, model_work, subtype, endian):
    strip_headers("good", subtype, endian)
    Path("good/price.wav").write_text('{"error": "rate limit"}')
    Path("good/date.wav").write_bytes(b"")
    done = cli("score", "items.csv", "--wav-dir", "good")
    assert (done.code, model_work) == (2, [])
    assert "raw PCM" in done.err
    assert not Path("good_quick").exists()


def test_one_system_of_raw_pcm_stops_the_others_before_any_model(demo_copy, cli, model_work):
    strip_headers("faulty")
    done = cli("score", "items.csv", "--wav-dir", "good", "--wav-dir", "faulty")
    assert (done.code, model_work) == (2, [])
    assert "faulty" in done.err


def test_raw_pcm_among_good_clips_is_that_clips_failure(values):
    scores = scored(values.tobytes(), encoded(values, "PCM_16"))
    assert [score.status for score in scores] == ["unreadable", "ok"]


@pytest.mark.parametrize(
    "content",
    ["Error: 请求过多，请稍后再试。".encode() * 999, np.random.default_rng(0).bytes(50_000)],
    ids=["text", "random"],
)
def test_other_bytes_are_not_called_raw_pcm(content):
    assert scored(content)[0].status == "unreadable"


def test_a_header_without_fixed_bytes_is_not_called_raw_pcm(values):
    assert scored(encoded(values, "PCM_16", "HTK"))[0].status == "ok"


@pytest.mark.skipif(decoding._LIBSNDFILE_VERSION < (1, 2, 1), reason="Windows has a newer one")
def test_no_descriptor_is_left_for_libsndfile_to_close(values, tmp_path, monkeypatch):
    """On Windows, libsndfile never frees a descriptor. The reader here behaves in the same way."""

    class ReaderOnWindows(decoding._ForwardReader):
        def __init__(self, descriptor, closefd=True):
            super().__init__(descriptor, closefd=False)

    def first_free_descriptors():
        descriptors = [os.open(os.devnull, os.O_RDONLY) for _ in range(5)]
        for descriptor in descriptors:
            os.close(descriptor)
        return descriptors

    monkeypatch.setattr(decoding, "_ForwardReader", ReaderOnWindows)
    (clip := tmp_path / "clip.wav").write_bytes(encoded(values, "PCM_16"))
    before = first_free_descriptors()
    assert len(decode(clip).samples) == len(decode(clip.read_bytes()).samples) == len(values)
    with pytest.raises(BadAudio):
        decode(b"This is not audio.")
    assert first_free_descriptors() == before
