"""`Scorer` scores arrays and tensors in memory, and keeps its models loaded."""

import random

import numpy as np
import pytest
import soundfile
import torch

import voxgauge
from voxgauge.engine.probes import Probe
from voxgauge.files import cache_dir

TINY = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def scorer():
    with voxgauge.Scorer("quick", asr=TINY, lang="en") as scorer:
        yield scorer


def test_arrays_and_tensors_score_as_their_files_do(scorer, demo_rows):
    row = demo_rows[0]
    (audio, rate), (prompt, prompt_rate) = (
        soundfile.read(row[column], dtype="float32") for column in ("audio", "ref_audio")
    )
    from_files = scorer.score(row["audio"], text=row["text"], ref_audio=row["ref_audio"])
    tensor = torch.from_numpy(audio)[None].requires_grad_()
    given = {"text": row["text"], "ref_audio": prompt, "ref_sample_rate": prompt_rate}

    assert from_files.wer == 0
    assert scorer.score(audio, rate, **given).values == from_files.values
    assert scorer.score(tensor, rate, **given).values == from_files.values
    assert list(cache_dir().iterdir()) == []


def test_a_loop_loads_each_model_and_embeds_each_prompt_once(demo_rows, model_work, monkeypatch):
    loads, load = [], Probe.load
    monkeypatch.setattr(Probe, "load", lambda self, on: loads.append(1) or load(self, on))
    scorer = voxgauge.Scorer(metrics="similarity,mos")
    audio, rate = soundfile.read(demo_rows[0]["audio"])
    for gain in (1.0, 0.9, 0.8):
        scorer.score(audio * gain, rate, text="Any.", ref_audio=demo_rows[0]["ref_audio"])

    assert len(loads) == 2
    assert [n for label, n in model_work if label == "resemblyzer"] == [2, 1, 1]


def test_the_callers_state_is_left_alone(demo_rows):
    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist()
        return (*generators, torch.get_rng_state().tolist(), torch.get_num_threads())

    before = state()
    voxgauge.Scorer(asr=TINY).score_items(demo_rows[:1])

    assert state() == before
    assert torch.is_grad_enabled()


def test_many_clips_give_a_run_with_a_frame_and_a_notebook_table(scorer, demo_rows):
    audio, rate = soundfile.read(demo_rows[0]["audio"])
    texts = [demo_rows[0]["text"], "<b>Nothing</b> was said."]
    run = scorer.score_many(np.stack([audio, np.zeros_like(audio)]), rate, texts=texts)

    frame = run.to_pandas()
    assert frame["wer"].tolist() == [0.0, 1.0]
    assert frame["status"].tolist() == ["ok", "silent"]
    assert "<table>" in run._repr_html_()
    assert "WER" in repr(run)


def test_the_same_clip_twice_in_a_batch_is_scored_twice(scorer, demo_rows):
    path, text = demo_rows[0]["audio"], demo_rows[0]["text"]
    run = scorer.score_many([path, path], texts=[text, text])
    assert [score.wer for score in run.items] == [0.0, 0.0]


def test_an_array_needs_its_rate_and_each_clip_a_text(scorer):
    with pytest.raises(voxgauge.InputError, match="sample_rate"):
        scorer.score(np.zeros(100), text="Hello.")
    with pytest.raises(voxgauge.InputError, match="one text"):
        scorer.score_many([np.zeros(100)], 16_000, texts=[])


def test_a_batch_is_not_mixed_into_one_clip_but_stereo_is(demo_rows):
    scorer = voxgauge.Scorer(metrics="silence")
    (first, rate), (second, _) = (
        soundfile.read(row["audio"], frames=30_000) for row in demo_rows[:2]
    )

    assert scorer.score(np.stack([first, first / 2]), rate, text="Any.").status == "ok"
    with pytest.raises(voxgauge.InputError, match="score_many"):
        scorer.score(torch.tensor(np.stack([first, second]))[:, None], rate, text="Any.")


def test_floats_at_16_bit_scale_score_as_the_integers_do(demo_rows):
    scorer = voxgauge.Scorer(metrics="silence")
    pcm, rate = soundfile.read(demo_rows[0]["audio"], dtype="int16")
    as_floats = scorer.score(pcm.astype("float32"), rate, text="Any.")
    assert as_floats.values == scorer.score(pcm, rate, text="Any.").values


def test_the_reward_picks_the_clean_one_of_many_candidates(scorer, demo_rows):
    row = demo_rows[-1]
    clean, rate = soundfile.read(row["audio"])
    half, clicked = len(clean) // 2, clean.copy()
    clicked[5000::9000] = 0.9
    damaged = [clean[:half], np.insert(clean, half, np.zeros(2 * rate)), clicked, clean * 0]

    run = scorer.score_many([clean, *damaged], rate, text=row["text"], ref_audio=row["ref_audio"])

    best, *others = (score.reward for score in run.items)
    assert 0.4 < best < 1
    assert max(others) < 0.6 * best
    assert others[-1] == 0


@pytest.mark.parametrize(
    "worse", [{"heard": "we walked"}, {"similarity": -0.2}, {"mos": 3.9}, {"pause": 2.0}]
)
def test_each_fault_lowers_the_reward(make_run, clip, worse):
    good, bad = make_run("a", [clip(0), clip(1, **worse)]).items
    assert 0 <= bad.reward < good.reward == pytest.approx(0.85 * 4 / 5)


def test_a_stored_run_gives_flat_floats_for_a_logger(tmp_path):
    rows = [
        {"text": "Good morning.", "transcript_a": "good evening", "subset": "short"},
        {"text": "It has fifty turns.", "transcript_a": "it has 50 turns", "subset": "long"},
    ]
    run = voxgauge.score(rows, lang="en", out_dir=tmp_path / "run")
    logged = voxgauge.load_run(tmp_path / "run").to_dict()

    assert logged == run.to_dict()
    assert {type(value) for value in logged.values()} == {float}
    assert (logged["wer"], logged["subset/short/wer"]) == (1 / 6, 0.5)
    assert logged["reward"] == pytest.approx((np.exp(-1.5) + 1) / 2)
    assert "loudness" not in logged


def test_metrics_that_need_no_text_take_none(scorer, demo_rows):
    audio, rate = soundfile.read(demo_rows[0]["audio"])
    without = voxgauge.Scorer(metrics="silence")
    assert without.score(audio.tolist(), rate).values == without.score(audio, rate).values
    assert len(without.score_many([audio, audio / 2], rate).items) == 2
    for needs_one in (scorer, voxgauge.Scorer(metrics="wer", asr=TINY)):
        with pytest.raises(voxgauge.InputError, match="text"):
            needs_one.score(audio, rate)


def test_one_and_several_are_not_mistaken_for_each_other(scorer):
    for one in (np.zeros(800), torch.zeros(800), "clip.wav"):
        with pytest.raises(voxgauge.InputError, match="For one, use score"):
            scorer.score_many(one, 16_000, text="Any.")
    with pytest.raises(voxgauge.InputError, match="ref_audios with one for each"):
        scorer.score_many(["a.wav", "b.wav"], text="Any.", ref_audio=["c.wav", "d.wav"])
