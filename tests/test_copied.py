"""A system that returns its voice prompt or the human recording gets the flag `copied`."""

import shutil
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import voxgauge


def rewritten(suffix, change=lambda samples, rate: (samples, rate)):
    def write(source, stem):
        soundfile.write(stem.with_suffix(suffix), *change(*soundfile.read(source)))
        return stem.with_suffix(suffix)

    return write


COPIES = {
    "bytes": lambda source, stem: shutil.copyfile(source, stem.with_suffix(".flac")),
    "wav": rewritten(".wav"),
    "mp3": rewritten(".mp3"),
    "vorbis": rewritten(".ogg"),
    "resampled": rewritten(".wav", lambda x, rate: (resample_poly(x, 24000, rate), 24000)),
    "telephone": rewritten(".wav", lambda x, rate: (resample_poly(x, 8000, rate), 8000)),
    "turned down": rewritten(".wav", lambda x, rate: (x / 10, rate)),
    "padded": rewritten(".wav", lambda x, rate: (np.pad(x, (1105, rate)), rate)),
    "padded mp3": rewritten(".mp3", lambda x, rate: (np.pad(x, (1105, 500)), rate)),
    "trimmed": rewritten(".wav", lambda x, rate: (x[rate // 4 : -rate // 4], rate)),
    "stereo": rewritten(".wav", lambda x, rate: (np.stack([x, x], 1), rate)),
}


@pytest.mark.parametrize(("column", "name"), [("ref_audio", "prompt"), ("gt_audio", "recording")])
@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_is_flagged(demo_rows, tmp_path, column, name, copy):
    rows = [row | {"gt_audio": row["audio"]} for row in demo_rows[:3]]
    rows = [row | {"audio": COPIES[copy](row[column], tmp_path / row["id"])} for row in rows]
    for score in voxgauge.score(rows, metrics="silence").items:
        assert [name in d.reason for d in score.defects if d.name == "copied"] == [True]


def test_a_copy_fails_a_gate_when_only_wer_is_asked_for(demo_rows, write_jsonl, cli, tmp_path):
    items = write_jsonl([demo_rows[0] | {"audio": demo_rows[0]["ref_audio"]}])
    options = ["--metrics", "wer", "--asr", "openai/whisper-tiny", "--out-dir", tmp_path / "run"]
    done = cli("score", items, *options, "--require", "copied<=0")
    assert (done.code, "FAIL  copied<=0" in done.out) == (1, True)


def test_other_speech_of_the_same_length_is_no_copy(demo_rows):
    clips = [soundfile.read(row["audio"]) for row in demo_rows]
    length, rate = min(len(samples) for samples, _ in clips), clips[0][1]
    cut = [(samples[:length], rate) for samples, _ in clips]
    rows = [
        {"text": "Hello.", "audio": one, "gt_audio": other}
        for number, one in enumerate(cut)
        for other in cut[:number]
    ]
    run = voxgauge.score(rows, lang="en", metrics="silence")
    assert not any("copied" in (*score.flags, *score.unchecked) for score in run.items)


def test_speech_that_goes_on_from_its_prompt_is_no_copy(demo_rows):
    rows = []
    for row, after in pairwise(demo_rows):
        (whole, rate), (new, _) = soundfile.read(row["audio"]), soundfile.read(after["audio"])
        prompt = whole[: len(whole) * 2 // 3]
        clips = {"audio": np.r_[prompt, new[:rate]], "ref_audio": prompt, "gt_audio": whole}
        rows.append({"text": "Hello.", **{name: (clip, rate) for name, clip in clips.items()}})
    run = voxgauge.score(rows, lang="en", metrics="silence")
    assert not any("copied" in (*score.flags, *score.unchecked) for score in run.items)
