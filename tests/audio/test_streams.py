"""Files as streaming servers and taggers leave them are decoded whole, or refused by name."""

import io

import numpy as np
import pytest
import soundfile
import soxr

import voxgauge
from voxgauge.audio.decode import BadAudio, as_waveform, decode

RATE = 16_000
MP3_DELAY = 529  # samples of the decoder's own, dropped only where a count leads the frames
ID3V2 = b"ID3\x04\0\0\0\0\x02\0" + b"TIT2\0\0\0\x05\0\0\x03talk".ljust(256, b"\0")
ID3V1 = b"TAG" + b"talk".ljust(124, b"\0") + b"\xff"
APE = b"".join(
    b"APETAGEX\xd0\x07\0\0\x98\0\0\0\x01\0\0\0\0\0\0" + flags + bytes(8) + items
    for flags, items in ((b"\xa0", b"\x90" * 120), (b"\x80", b""))
)


def chunk(name, body):
    return name + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)


LIST = chunk(b"LIST", b"INFO" + chunk(b"ICMT", "é".encode() * 200))


def encoded(samples, format="WAV", subtype=None, rate=RATE):
    file = io.BytesIO()
    samples = samples if rate == RATE else soxr.resample(samples, RATE, rate)
    soundfile.write(file, samples, rate, subtype, format=format)
    return file.getvalue()


def plainly_read(content):
    return soundfile.read(io.BytesIO(content), dtype="float32")[0]


def without_xing(mp3):
    """(The frames after the Xing frame, how many it counts.)"""
    tag = mp3.index(b"Xing")
    return mp3[mp3.index(mp3[:2], tag + 150) :], int.from_bytes(mp3[tag + 8 : tag + 12])


def sized(wav, size):
    riff, data = (min(n, 2**32 - 1).to_bytes(4, "little") for n in (size + 36, size))
    return wav[:4] + riff + wav[8:40] + data + wav[44:]


def likeness(whole, part):
    """The highest correlation of `part` with a stretch of `whole`."""
    n = len(whole) + len(part)
    shared = np.fft.irfft(np.fft.rfft(whole, n) * np.fft.rfft(part, n).conj(), n)
    found = whole[shared.argmax() :][: len(part)]
    return shared.max() / np.linalg.norm(found) / np.linalg.norm(part)


@pytest.fixture(scope="module")
def parts(speech):
    return [speech[name] for name in ("price", "date", "year")]


@pytest.mark.parametrize(
    "kind",
    [
        ("WAV",),
        ("WAV", "FLOAT"),
        ("WAV", "PCM_U8"),
        ("WAVEX", "PCM_24"),
        ("MP3",),
        ("OGG", "VORBIS"),
        ("OGG", "OPUS"),
        ("FLAC",),
        ("AIFF",),
        ("RF64",),
        ("AU",),
        ("CAF",),
    ],
    ids="-".join,
)
def test_joined_files_give_the_samples_of_each(kind, parts, tmp_path):
    files = [encoded(part, *kind) for part in parts]
    expected = np.concatenate([plainly_read(file) for file in files])
    for before, after in ((b"", b""), (ID3V2, ID3V1), (b"", APE)):
        path = tmp_path / "clip"
        path.write_bytes(b"".join(before + file + after for file in files))
        np.testing.assert_allclose(decode(path).samples, expected, atol=1e-6)


@pytest.mark.parametrize("formats", ["MP3 MP3 MP3", "WAV WAV WAV", "OGG WAV MP3", "FLAC OGG FLAC"])
def test_parts_of_differing_rates_channels_and_formats(formats, parts):
    shapes = [(parts[0], 16_000), (np.c_[parts[1], parts[1]], 44_100), (parts[2], 24_000)]
    files = [encoded(x, f, rate=r) for f, (x, r) in zip(formats.split(), shapes, strict=True)]
    waveform = decode(b"".join(files))
    heard = soxr.resample(waveform.samples, waveform.rate, RATE)
    assert (waveform.rate, len(heard)) == (44_100, pytest.approx(sum(map(len, parts)), abs=3))
    assert min(likeness(heard, part) for part in parts) > 0.97


@pytest.mark.parametrize("between", [b"", ID3V1 + ID3V2, bytes(2000)], ids=len)
@pytest.mark.parametrize("with_xing", [(), (0,), (1,), (0, 2)], ids=str)
def test_mp3_whose_frames_are_not_counted(with_xing, between, parts):
    # The decoder guesses a length from the first frame, which is large if it starts on speech.
    parts = [part[np.abs(part).argmax() :] for part in parts]
    files = [encoded(part, "MP3") for part in parts]
    bare, counts = zip(*map(without_xing, files), strict=True)
    heard = decode(between.join(files[i] if i in with_xing else bare[i] for i in range(3))).samples
    assert sum(map(len, parts)) <= len(heard) <= 576 * sum(counts)
    assert min(likeness(heard, part) for part in parts) > 0.97


def test_vbr_mp3_with_no_xing_frame_or_an_empty_one(parts):
    mp3 = encoded(np.r_[np.random.default_rng(0).normal(0, 0.2, 2000), parts[0], [0] * RATE], "MP3")
    bare, n_frames = without_xing(mp3)
    assert len(plainly_read(bare)) < 576 * n_frames * 0.8
    count = mp3.index(b"Xing") + 8
    for content in (bare, mp3[:count] + bytes(8) + mp3[count + 8 :]):
        assert len(decode(content).samples) == 576 * n_frames - MP3_DELAY


@pytest.mark.parametrize(
    "padding",
    [bytes(3), bytes(70_000), b"\r\n", b"\xff" * 99, ID3V2 + bytes(500), ID3V2 * 2],
    ids=len,
)
def test_mp3_with_padding_around_its_frames(padding, parts):
    mp3 = encoded(parts[0], "MP3")
    np.testing.assert_allclose(
        decode(padding + mp3 + padding).samples, plainly_read(mp3), atol=1e-6
    )


@pytest.mark.parametrize("size", [0, 2, 4001, 32_000, 2**32 - 1])
@pytest.mark.parametrize("trailer", [b"", LIST, chunk(b"id3 ", ID3V2), ID3V1, ID3V2, APE], ids=len)
def test_a_wav_whose_header_gives_another_size(size, trailer, parts):
    wav = encoded(parts[0])
    streamed = sized(wav, size) + trailer
    np.testing.assert_array_equal(decode(streamed).samples, plainly_read(wav))
    np.testing.assert_array_equal(decode(streamed * 2).samples, np.tile(plainly_read(wav), 2))


@pytest.mark.parametrize(
    "trailer",
    [
        LIST + chunk(b"cue ", b"\x90" * 99) + chunk(b"C2PA", bytes(range(256)) * 40),
        LIST[:-100],
        b"_PMX\x65\0\0\0" + b"\x90" * 101 + LIST,
        b"\n",
        bytes(512),
        b'\r\n--boundary\r\nContent-Type: application/json\r\n\r\n{"finish_reason": "stop"}\r\n',
        encoded(np.zeros(0)),
        encoded(np.zeros(0))[:30],
    ],
    ids=len,
)
def test_what_follows_a_wavs_samples_does_not_become_noise(trailer, parts):
    for wav in (encoded(parts[0]), encoded(parts[0][:30_001], subtype="PCM_24")):
        np.testing.assert_array_equal(decode(wav + trailer).samples, plainly_read(wav))


def test_silence_past_a_wavs_first_chunk_is_still_dead_air(parts):
    assert len(decode(encoded(parts[0]) + bytes(2 * RATE)).samples) == len(parts[0]) + RATE


@pytest.mark.parametrize("format", ["WAV", "MP3", "OGG", "FLAC"])
def test_a_file_that_stops_inside_a_frame_is_heard_up_to_there(format, parts):
    first, last = encoded(parts[0], format), encoded(np.concatenate(parts), format)
    whole = np.r_[plainly_read(first), plainly_read(last)]
    for cut in (1, 301, len(last) - last.rfind(b"OggS") - 8 if format == "OGG" else 999):
        heard = decode(first + last[:-cut]).samples
        assert len(heard) > len(whole) - 2 * RATE
        np.testing.assert_allclose(heard, whole[: len(heard)], atol=1e-6)


def test_a_flac_whose_header_counts_only_its_first_chunk(parts):
    flac = encoded(parts[0], "FLAC")
    kept_header = b"\x02\0\0\x30riff" + encoded(np.zeros(0))  # as --keep-foreign-metadata leaves
    streamed = flac[:22] + (4096).to_bytes(4) + flac[26:42] + kept_header + flac[42:]
    for padding in (b"", bytes(50_000)):
        np.testing.assert_array_equal(decode(streamed + padding).samples, plainly_read(flac))


def test_a_streamed_rf64(parts):
    rf64 = encoded(parts[0], "RF64")
    streamed = rf64[:20] + bytes(24) + rf64[44:]
    np.testing.assert_array_equal(decode(streamed * 2).samples, np.tile(plainly_read(rf64), 2))


def test_damage_inside_a_flac_is_not_taken_for_its_end(parts):
    flac = encoded(np.concatenate(parts), "FLAC")
    with pytest.raises(BadAudio, match="unreadable"):
        decode(flac[:30_000] + bytes(5000) + flac[35_000:])


def test_joined_parts_count_towards_the_longest_clip():
    part = io.BytesIO()
    soundfile.write(part, np.zeros(4000 * 1000, np.int16), 4000, format="FLAC")
    with pytest.raises(BadAudio, match="too long"):
        decode(part.getvalue() * 1000)


ADTS = b"\xff\xf1\x60\x40\x0d\x1f\xfc" + bytes(97)
OGG_PAGE = b"OggS\0\x02" + bytes(20) + b"\x01\x50"


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c") + bytes(99), "WMA"),
        (b".SoX\x2c\0\0\0" + bytes(99), "SoX"),
        (ID3V2 + ADTS * 9, "AAC"),
        (ID3V2 + bytes(64) + ADTS * 9, "AAC"),
        (encoded(np.zeros(RATE), "MP3") + ADTS * 9, "AAC"),
        (b"#!AMR\n" + b"\x3c" * 99, "AMR"),
        (OGG_PAGE + b"Speex   " + bytes(99), "Speex"),
        ((OGG_PAGE + b"OpusHead" + bytes(72)) * 2, "several tracks"),
        (encoded(np.zeros(99)).replace(b"\x01\0\x01\0", b"\x8f\x02\x01\0"), r"G\.722"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 9\n", "git lfs pull"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_audio_that_we_cannot_decode_stops_the_run(content, name, tmp_path):
    (tmp_path / "clip.wav").write_bytes(content)
    with pytest.raises(voxgauge.InputError, match=rf"clip\.wav.*{name}"):
        voxgauge.score([{"text": "Hi", "audio": str(tmp_path / "clip.wav")}], metrics="silence")


@pytest.mark.parametrize(
    "content",
    [b"Gateway Timeout\n" * 99, b"TAG", ID3V2, bytes(9999), np.random.default_rng(0).bytes(10**6)],
    ids=len,
)
def test_what_is_not_audio_stays_the_clips_failure(content):
    with pytest.raises(BadAudio, match="unreadable"):
        decode(content)


def test_damaged_streams_decode_or_say_why_not(parts):
    rng = np.random.default_rng(0)
    files = [encoded(parts[0][8000:16_000], format) for format in ("WAV", "MP3", "OGG", "FLAC")]
    pieces, n_decoded = [*files, ID3V1, ID3V2, APE, LIST, bytes(50)], 0
    for _ in range(300):
        chosen = [pieces[i] for i in rng.integers(0, len(pieces), 3)]
        content = b"".join(piece[: int(len(piece) * rng.uniform(0, 1.5) ** 3)] for piece in chosen)
        try:
            n_decoded += len(decode(content).samples) > 0
        except BadAudio as bad:
            assert bad.status in ("unreadable", "no samples", "empty file")
        except voxgauge.InputError as refusal:  # a frame that is cut short hides the next header
            assert "some audio may be lost" in str(refusal)
    assert n_decoded > 100


@pytest.mark.parametrize("gains", [(1, -1), (1, -0.8), (1, -1, 1, -1), (0, 1, -1)])
def test_channels_in_opposite_phase_are_heard(gains, parts):
    frames = np.tile(parts[0], 12)[:, None] * gains + 0.01  # several blocks, with an offset
    expected = np.tile(parts[0], 12) * np.abs(gains).mean()
    for source in (encoded(frames, subtype="FLOAT"), as_waveform(frames.T, RATE)):
        heard = decode(source).samples
        assert abs(heard @ expected) / (expected @ expected) == pytest.approx(1, abs=0.01)


def test_ordinary_stereo_keeps_its_exact_average(parts):
    left = parts[0][:30_000]
    for right in (left, left * 0, parts[1][:30_000], np.roll(left, 20), np.roll(left, 200)):
        for source in (
            encoded(np.c_[left, right], subtype="FLOAT"),
            as_waveform([left, right], RATE),
        ):
            np.testing.assert_array_equal(decode(source).samples, (left + right) / 2)


def test_streamed_clips_score_as_the_plain_one(parts, tmp_path):
    price, thirds = parts[0], np.array_split(parts[0], 3)
    contents = [
        *(b"".join(encoded(x, format) for x in thirds) for format in ("WAV", "MP3", "OGG")),
        sized(encoded(price), 2 * len(thirds[0])),
        encoded(np.c_[price, -price]),
    ]
    paths = [tmp_path / f"{number}.wav" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    rows = [{"text": "Each ticket will cost $45 at the door.", "audio": str(p)} for p in paths]
    run = voxgauge.score(rows, lang="en", asr="openai/whisper-tiny", metrics="wer")
    assert [(item.status, item.wer) for item in run.items] == [("ok", 0)] * len(paths)


@pytest.mark.parametrize("step", ["soundfile.SoundFile.read", "numpy.pad", "numpy.fft.rfft"])
def test_running_out_of_memory_names_the_clip_and_is_not_charged(
    step, parts, tmp_path, monkeypatch
):
    def fail(*_, **__):
        raise MemoryError

    path = tmp_path / "long.wav"
    path.write_bytes(encoded(parts[0] * (1 - len(step) / 100), rate=24_000))
    rows = [{"text": "Hi", "audio": str(path)}]
    with monkeypatch.context() as patch:
        patch.setattr(step, fail)
        with pytest.raises(voxgauge.RunError, match=r"Out of memory.*long\.wav"):
            voxgauge.score(rows, metrics="silence")
    assert voxgauge.score(rows, metrics="silence").items[0].status == "ok"
