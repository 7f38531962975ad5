"""Clarity, naturalness, the distance to real speech and the reward, with real small models."""

import numpy as np
import pytest
import soundfile
import soxr

import voxgauge
from voxgauge import demo
from voxgauge.models import registry
from voxgauge.models.interfaces import ModelOptions

TINY = "openai/whisper-tiny"
VOICE = demo.FOLDER.parents[2] / "tests" / "models" / "data" / "voice2.flac"
TEXTS = {
    "window": "Please close the window before you leave the room.",
    "price": "Each ticket will cost $45 at the door.",
}


@pytest.fixture(scope="module")
def scorer():
    with voxgauge.Scorer(lang="en", asr=TINY) as one:
        yield one


@pytest.fixture(scope="module")
def reading():
    """Two sentences with a pause between them: the samples, their rate, and the text."""
    (one, rate), (other, _) = (soundfile.read(demo.FOLDER / "good" / f"{n}.flac") for n in TEXTS)
    return np.r_[one, np.zeros(rate // 2), other], rate, " ".join(TEXTS.values())


def test_audiobox_gives_the_ratings_of_its_published_code():
    spec = registry.find("aesthetics", "audiobox-aesthetics")
    spec.fetch()
    model, (samples, _) = spec.load(ModelOptions()), soundfile.read(VOICE, dtype="float32")
    (rated,), (described,) = model.rate_all([[samples]]), model.describe_all([[samples]])
    assert rated[:2] == pytest.approx([6.269747, 7.502823], abs=1e-4)
    assert rated[2:] == pytest.approx(described, abs=1e-6)


def test_padding_changes_nothing_and_rushing_or_cutting_pauses_loses(scorer, reading):
    samples, rate, text = reading
    padding = np.zeros(int(0.4 * rate))
    usual = scorer.score(samples, rate, text=text)
    speech = np.ones(len(samples), bool)
    for start, end in usual.measurement.silences[1:-1]:
        speech[int(start * rate) : int(end * rate)] = False
    changed = [np.r_[padding, samples, padding], samples[speech], soxr.resample(samples, 1.4, 1)]
    padded, cut, fast = scorer.score_many(changed, rate, text=text).items
    for name in ("naturalness", "clarity", "dead_air_seconds"):
        assert padded.values[name] == pytest.approx(usual.values[name], abs=0.003)
    assert padded.reward == pytest.approx(usual.reward, abs=0.001)
    assert max(cut.reward, fast.reward) < usual.reward


def test_the_reward_does_not_depend_on_length(scorer, reading):
    samples, rate, text = reading
    once = np.r_[samples, np.zeros(rate // 2)]
    short, long = scorer.score_many(
        [once, np.tile(once, 5)], rate, texts=[text, " ".join([text] * 5)]
    ).items
    assert long.measurement.duration > 30
    # Repeating the reading raises Whisper's confidence and the human likeness a little.
    assert -0.02 < long.reward - short.reward < 0.08


def test_one_defect_weighs_less_in_a_long_reading(clip, make_run):
    from voxgauge.metrics.reward import reward_of
    from voxgauge.records.scores import Defect, Measurement, Scores

    def reward(seconds, *starts):
        defects = tuple(Defect("clicks", start, start + 0.1) for start in starts)
        return reward_of(Scores(defects=defects), Measurement(duration=seconds))

    assert reward(4, 1) == reward(10, 1) == reward(30, 1, 11, 21) == 0.5
    assert 0.5 < reward(30, 1) < reward(30) == 1


def test_gibberish_and_a_wrong_sentence_are_not_clear(scorer, reading):
    samples, rate, text = reading
    pieces = np.array_split(samples, 30)
    shuffled = np.concatenate([pieces[at] for at in np.random.default_rng(0).permutation(30)])
    usual, gibberish, wrong = scorer.score_many(
        [samples, shuffled, samples],
        rate,
        texts=[text, text, "My grandmother kept her bees behind an old barn near our village."],
    ).items
    assert gibberish.naturalness < usual.naturalness - 1
    assert max(gibberish.clarity, wrong.clarity) < usual.clarity / 3
    assert wrong.naturalness == usual.naturalness


@pytest.mark.parametrize("lang", [None, "tn"])
def test_naturalness_needs_neither_a_text_nor_a_language_that_whisper_knows(scorer, lang):
    clip = demo.FOLDER / "good" / "window.flac"
    (alone,) = voxgauge.score(clip, metrics="naturalness", asr=TINY, lang=lang).items
    expected = scorer.score(clip, text=TEXTS["window"]).naturalness
    assert alone.naturalness == pytest.approx(expected, abs=0.005)


def test_each_model_hears_a_clip_once_without_a_cache(demo_rows, model_work):
    voxgauge.score(demo_rows[:1], metrics="wer,naturalness,distance", asr=TINY, no_cache=True)
    labels = [
        "whisper_tiny",
        "audiobox_aesthetics",
        "naturalness",
        "audiobox_aesthetics real speech",
    ]
    assert model_work == [(label, 1) for label in labels]


def test_the_distance_is_to_the_recording_or_else_to_the_prompt(scorer):
    clip, prompt = demo.FOLDER / "good" / "window.flac", demo.FOLDER / "prompts" / "john.flac"
    samples, rate = soundfile.read(clip)
    noisy = samples + np.random.default_rng(0).normal(0, 0.02, len(samples))
    clips = [samples, noisy, soxr.resample(samples, 1.25, 1)]
    run = scorer.score_many(clips, rate, text=TEXTS["window"], ref_audio=prompt, gt_audio=clip)
    same, with_noise, fast = (score.values for score in run.items)
    assert same["distance"] == pytest.approx(0, abs=0.001) == same["pitch_distance"]
    assert with_noise["distance"] > 0.3
    assert fast["rate_distance"] == pytest.approx(0.25, abs=0.04)
    (column,) = (column for column in run.columns if column.name == "distance")
    assert column.decides

    prompted = scorer.score_many([samples], rate, text=TEXTS["window"], ref_audio=prompt)
    (column,) = (column for column in prompted.columns if column.name == "distance")
    assert (column.decides, prompted.value("distance") > 0.3) == (False, True)
    assert "distance" not in scorer.score(clip, text=TEXTS["window"]).values


def test_beside_naturalness_predicted_mos_and_silence_only_describe(scorer, demo_rows):
    rows = [row | {"id": row["id"]} for row in demo_rows[6:8]]
    run = scorer.score_items(rows)
    comparison = voxgauge.compare(run, run)
    described = {column.name for column in comparison.metrics if not column.decides}
    assert described == {"mos", "excess_silence"}
    assert voxgauge.compare(run, run, metrics="mos").metrics[0].decides


def test_the_interval_of_clarity_stays_between_0_and_1(scorer, reading):
    samples, rate, text = reading
    texts = [text, "Nothing of this was said.", "Nor was any of that.", f"{text} Yes."]
    low, high = (
        scorer.score_many([samples] * 4, rate, texts=texts)
        .summary.overall.figures["clarity"]
        .interval
    )
    assert 0 <= low < high <= 1
