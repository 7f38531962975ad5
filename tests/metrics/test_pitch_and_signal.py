"""Pitch and signal, on voices whose true values are known and on damaged speech."""

import numpy as np
import pytest
import soundfile
import soxr

import voxgauge

RATE = 24_000
SIGNAL_FLAGS = {"monotone", "narrowband", "clicks"}


@pytest.fixture(scope="module")
def scorer():
    return voxgauge.Scorer(metrics="pitch,signal")


def voice(semitones, base=140.0):
    """Return buzzing syllables whose pitch follows `semitones`, which has a value per sample."""
    phase = 2 * np.pi * np.cumsum(base * 2 ** (semitones / 12)) / RATE
    syllables = np.sin(np.pi * 4 * np.arange(len(phase)) / RATE) ** 2
    return 0.2 * syllables * sum(np.sin(k * phase) / k for k in range(1, 30))


def contour(spread, seconds=4):
    """Return a slowly rising pitch contour whose values are normally distributed."""
    from scipy.stats import norm

    return spread * norm.ppf(np.linspace(0.002, 0.998, seconds * RATE))


def named(score, name):
    return [defect for defect in score.defects if defect.name == name]


@pytest.mark.parametrize(("base", "spread"), [(90, 1.5), (140, 3), (260, 4)])
def test_pitch_spread_is_the_standard_deviation_in_semitones(scorer, base, spread):
    score = scorer.score(voice(contour(spread), base), RATE, text="Any.")
    assert score.values["pitch_spread"] == pytest.approx(spread, rel=0.1)
    assert "monotone" not in score.flags


def test_the_prompt_and_the_human_recording_stand_beside_the_clip(scorer):
    own, prompt, human = ((voice(contour(spread)), RATE) for spread in (0, 2, 3))
    row = {"text": "Any.", "audio": own, "ref_audio": prompt, "gt_audio": human}
    frame = scorer.score_items([row]).to_pandas()
    spreads = frame[["pitch_spread", "prompt_pitch_spread", "human_pitch_spread"]]
    assert spreads.iloc[0].tolist() == pytest.approx([0, 2, 3], abs=0.3)
    assert "monotone" in frame["flags"][0]


def test_a_flat_passage_is_found_where_it_is_and_one_level_word_is_not(scorer):
    lively = np.tile(contour(3, 2), 5)
    passage = voice(np.concatenate([lively, np.zeros(6 * RATE), lively]))
    (flat,) = named(scorer.score(passage, RATE, text="Any."), "monotone")
    assert (flat.start, flat.end) == pytest.approx((10, 16), abs=1.5)
    assert "monotone" not in scorer.score(voice(np.zeros(RATE // 2)), RATE, text="妈").flags


def test_undamaged_speech_at_16_khz_has_none_of_the_flags(scorer, demo_rows):
    for score in scorer.score_items(demo_rows).items:
        assert not SIGNAL_FLAGS & {*score.flags, *score.unchecked}
        assert 7000 <= score.values["bandwidth"] <= 8000


@pytest.mark.parametrize(("rate", "hiss"), [(8000, 0), (44_100, 0), (24_000, 0.002)])
def test_telephone_audio_is_narrowband_at_any_rate_and_under_hiss(scorer, demo_rows, rate, hiss):
    speech, own_rate = soundfile.read(demo_rows[0]["audio"])
    narrow = soxr.resample(soxr.resample(speech, own_rate, 8000), 8000, rate)
    narrow += np.random.default_rng(0).normal(0, hiss, len(narrow))
    score = scorer.score(np.pad(narrow, rate), rate, text="Any.")
    assert score.values["bandwidth"] == pytest.approx(4000, abs=250)
    assert "Hz" in named(score, "narrowband")[0].reason


@pytest.mark.parametrize("rate", [16_000, 22_050, 48_000])
def test_clicks_are_counted_and_placed(scorer, demo_rows, rate):
    speech, own_rate = soundfile.read(demo_rows[0]["audio"])
    clicked = soxr.resample(speech, own_rate, rate)
    clicked[[int(rate * at) for at in (0.4, 0.7, 2.0)]] += 0.4
    pair, single = named(scorer.score(clicked, rate, text="Any."), "clicks")
    assert (pair.start, pair.end, single.start) == pytest.approx((0.4, 0.7, 2.0), abs=0.003)
    assert "2 clicks" in pair.reason


@pytest.mark.parametrize("rate", [4000, 11_025, 192_000])
def test_odd_clips_are_measured_or_fail(scorer, rate):
    noise = np.random.default_rng(0).normal(0, 0.1, rate // 4)
    square = np.sign(np.sin(np.arange(rate) * 900 / rate)) / 2
    run = scorer.score_many([noise, square, np.pad(square, 11 * rate), noise * 0], rate, text="A.")
    assert all(0 <= score.values["bandwidth"] <= rate / 2 for score in run.items)
    assert run.items[-1].values["bandwidth"] == 0


@pytest.mark.parametrize("rate", [8000, 16_000])
@pytest.mark.parametrize("upsample", ["repeated", "joined by lines"])
def test_the_images_of_crude_upsampling_are_no_bandwidth(scorer, demo_rows, rate, upsample):
    speech, own_rate = soundfile.read(demo_rows[0]["audio"])
    raised = np.repeat(soxr.resample(speech, own_rate, rate), 3)
    if upsample == "joined by lines":
        raised = np.convolve(raised, np.ones(3) / 3)
    score = scorer.score(raised, 3 * rate, text="Any.")
    assert score.values["bandwidth"] == rate / 2
    assert ("narrowband" in score.flags) == (rate == 8000)


def resampled_clicks(speech, rate):
    return soxr.resample(speech + 0.4 * (np.arange(len(speech)) % rate == 4000), rate, 48_000)


@pytest.mark.parametrize(
    ("damage", "is_flagged"),
    [
        (lambda x, rate: (resampled_clicks(x, rate), 48_000), True),
        (lambda x, rate: (x * (np.arange(len(x)) % (rate // 4) > rate // 100), rate), True),
        (lambda x, rate: ((1.3 * x / abs(x).max() + 1) % 2 - 1, rate), True),
        (lambda x, rate: (np.clip(2 * x / abs(x).max(), -1, 1), rate), False),
        (lambda x, rate: (np.pad(x, rate), rate), False),
    ],
    ids=["resampled", "dropouts", "overflow", "clipped", "padded"],
)
def test_other_ways_to_click(scorer, demo_rows, damage, is_flagged):
    samples, rate = damage(*soundfile.read(demo_rows[0]["audio"]))
    assert ("clicks" in scorer.score(samples, rate, text="Any.").flags) == is_flagged


def test_a_stop_consonant_is_no_click(scorer):
    time = np.arange(4 * RATE) % (RATE // 2)
    breath = np.random.default_rng(0).normal(0, 0.02, len(time)) * (time < RATE // 20)
    flags = [
        scorer.score(voice(contour(3)) + 0.3 * (time == 0) + after, RATE, text="Any.").flags
        for after in (breath, 0)
    ]
    assert ["clicks" in own for own in flags] == [False, True]


@pytest.mark.parametrize(
    ("rate", "kind", "is_flagged"),
    [
        (48_000, "", False),
        (48_000, "tone", True),
        (24_000, "tone", True),
        (48_000, "hiss", True),
        (48_000, "faint hiss", False),
        (96_000, "ultrasound", False),
    ],
)
def test_noise_that_the_models_cannot_hear_is_a_defect(scorer, demo_rows, rate, kind, is_flagged):
    speech, own_rate = soundfile.read(demo_rows[0]["audio"])
    speech = soxr.resample(speech, own_rate, rate) / 4
    times, hiss = np.arange(len(speech)) / rate, np.random.default_rng(0).normal(size=len(speech))
    hiss = np.fft.irfft(
        np.fft.rfft(hiss) * (np.fft.rfftfreq(len(hiss), 1 / rate) > 10_000), len(hiss)
    )
    noises = {
        "tone": 2 * np.sin(2 * np.pi * 11_000 * times),
        "ultrasound": 2 * np.sin(2 * np.pi * 30_000 * times),
        "hiss": hiss,
        "faint hiss": hiss / 100,
    }
    score = scorer.score(speech + speech.std() * noises.get(kind, 0), rate)
    assert ("high_noise" in score.flags) == is_flagged
