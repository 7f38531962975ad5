import itertools
import random
from pathlib import Path

import numpy as np
import pytest

import voxgauge
from voxgauge import demo
from voxgauge.audio.decode import decode
from voxgauge.metrics.similarity.voices import (
    MAX_OTHER_VOICES,
    ClipVoice,
    drift_windows,
    match_voices,
)
from voxgauge.records.scores import Stretch


def unit(vector):
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def made_up_voices(n_voices, references_each, spread=0.8):
    """Return clips and their references. The voices are close enough for the ranks to vary."""
    rng = np.random.default_rng(0)
    clips, references = [], {}
    for voice in range(n_voices):
        centre = rng.normal(size=8)
        for take in range(references_each):
            reference, clip = (unit(centre + spread * rng.normal(size=8)) for _ in range(2))
            references[f"{voice}-{take}"] = reference
            clips.append(ClipVoice(clip, [], f"{voice}-{take}", str(voice)))
    return clips, references


def test_ranks_and_spreads_equal_the_obvious_loops():
    clips, references = made_up_voices(6, 3)
    matches, scale = match_voices(clips, references, 0.7)
    for clip, match in zip(clips, matches, strict=True):
        own = clip.embedding @ references[clip.reference]
        others = {
            voice: np.mean([clip.embedding @ references[f"{voice}-{take}"] for take in range(3)])
            for voice in set("012345") - {clip.voice}
        }
        assert match.similarity == pytest.approx(own, abs=1e-6)
        assert match.rank == 1 + sum(score > own for score in others.values())
        assert match.nearest_other == max(others, key=others.get)
        assert match.nearest_other_similarity == pytest.approx(max(others.values()), abs=1e-6)
    assert len({match.rank for match in matches}) > 1
    for spread, same in ((scale.same_speaker, True), (scale.different_speakers, False)):
        pairs = itertools.combinations(references, 2)
        scores = [references[a] @ references[b] for a, b in pairs if (a[0] == b[0]) == same]
        expected = (len(scores), np.mean(scores), *np.percentile(scores, [5, 95]))
        assert (spread.n, spread.mean, spread.low, spread.high) == pytest.approx(expected, abs=1e-6)
    assert (scale.n_voices, scale.other_voice_below) == (6, 0.7)


@pytest.mark.parametrize(("n_voices", "references_each"), [(5, 90), (MAX_OTHER_VOICES + 200, 1)])
def test_order_does_not_matter_even_when_sampling(n_voices, references_each):
    clips, references = made_up_voices(n_voices, references_each)
    matches, scale = match_voices(clips, references, None)
    order = random.Random(0).sample(range(len(clips)), len(clips))
    shuffled = match_voices([clips[i] for i in order], dict(reversed(references.items())), None)
    assert shuffled == ([matches[i] for i in order], scale)
    assert all(f.nearest_other != clip.voice for clip, f in zip(clips, matches, strict=True))


def test_one_voice_has_no_rank_and_a_clip_without_a_voice_has_no_match():
    ahead, aside = np.eye(2, dtype=np.float32)
    windows = [(ahead, 0.0, 6.0), (aside, 6.0, 12.0)]
    clips = [ClipVoice(ahead, windows, "a", "a"), ClipVoice(None, [], "a", "a"), None]
    (first, *others), scale = match_voices(clips, {"a": ahead}, None)
    assert (first.similarity, first.rank, others) == (1, None, [None] * 2)
    assert first.windows == (Stretch(1, 0, 6), Stretch(0, 6, 12))
    assert (scale.n_voices, scale.same_speaker, scale.different_speakers) == (1, None, None)
    assert match_voices([], {}, None)[0] == []


def test_one_prompt_under_two_names_is_not_two_speakers():
    (clip,), references = made_up_voices(1, 1)
    twin = ClipVoice(clip.embedding, [], clip.reference, "twin")
    matches, scale = match_voices([clip, twin], references, None)
    assert [match.rank for match in matches] == [1, 1]
    assert scale.different_speakers is None


def test_drift_windows_hold_speech_not_silence():
    speech = np.concatenate([decode(p).samples for p in sorted(demo.FOLDER.glob("good/*"))])
    pause = np.zeros(60 * 16_000, np.float32)
    assert drift_windows(speech[: 15 * 16_000]) == []
    assert drift_windows(np.r_[speech[: 5 * 16_000], pause]) == []
    clip = np.r_[speech, pause, speech]
    windows = drift_windows(clip)
    assert len(windows) >= 8
    assert all(np.count_nonzero(clip[window]) >= 6 * 16_000 for window in windows)


def test_a_nearer_voice_with_no_id_is_named_by_its_prompt(demo_rows, tmp_path):
    one, other = sorted({row["ref_audio"] for row in demo_rows})[:2]
    rows = [
        {"id": "a", "text": "Hi.", "audio": other, "ref_audio": one},
        {"id": "b", "text": "Hi.", "audio": one, "ref_audio": Path(other).read_bytes()},
    ]
    run = voxgauge.score(rows, lang="en", metrics="similarity", out_dir=tmp_path / "run")
    for scored in (run, voxgauge.rescore(tmp_path / "run")):
        assert [score.remarks[0].partition(":")[0] for score in scored.items] == [
            "sounds more like the voice prompt of b",
            f"sounds more like {Path(one).name}",
        ]
