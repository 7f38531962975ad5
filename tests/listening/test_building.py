"""Building a test, and planning each listener's trials."""

import shutil
from collections import Counter
from random import Random

import numpy as np
import pyloudnorm
import pytest
import soundfile

from voxgauge.errors import InputError
from voxgauge.listening.assignment import Assigner
from voxgauge.listening.building import open_or_build
from voxgauge.listening.folder import clip_path
from voxgauge.listening.store import Stimulus
from voxgauge.run import load_run


def test_all_clips_have_one_format_and_one_loudness(tone_runs, served, tmp_path):
    one = served(tone_runs(tmp_path, seconds=0.8), "mos")
    roles = Counter(stimulus.role for stimulus in one.test.store.stimuli.values())
    assert roles == {"system": 8, "human": 4, "damaged": 4}
    for path in (one.folder / "clips").iterdir():
        samples, rate = soundfile.read(path)
        assert (rate, path.stat().st_size) == (24_000, 44 + 2 * len(samples))
        assert pyloudnorm.Meter(rate).integrated_loudness(samples) == pytest.approx(-26, abs=0.3)


def test_a_clip_with_high_peaks_lowers_the_level_of_all(clip, make_run, tmp_path):
    tone = 0.03 * np.sin(np.arange(32_000) / 8)
    soundfile.write(tmp_path / "even.wav", tone, 16_000)
    tone[16_000] = 0.95
    soundfile.write(tmp_path / "peaky.wav", tone, 16_000)
    runs = [make_run(n, [clip(0, audio=str(tmp_path / f"{n}.wav"))]) for n in ("even", "peaky")]
    assert open_or_build(tmp_path / "test", runs, "cmos").loudness < -33
    peaks = [np.abs(soundfile.read(path)[0]).max() for path in (tmp_path / "test/clips").iterdir()]
    assert 0.85 < max(peaks) < 0.95


def test_a_failed_clip_is_heard_as_silence(tone_runs, served, tmp_path):
    def changes(name, number):
        return {"status": "empty file"} if (name, number) == ("muddy", 1) else {}

    one = served(tone_runs(tmp_path, changes=changes), "mos")
    (failed,) = (
        s for s in one.test.store.stimuli.values() if (s.system, s.id) == ("muddy", "item1")
    )
    assert not soundfile.read(clip_path(one.folder, failed.number))[0].any()
    assert "1 clip of muddy" in one.test.settings.notes[0]


def test_a_sample_of_the_items_keeps_each_languages_share(tone_runs, served, tmp_path):
    runs = tone_runs(tmp_path, n_items=12, changes=lambda _, n: {"lang": "de" if n < 4 else "en"})
    one = served(runs, "mos", max_items=6)
    stimuli = one.test.store.stimuli
    assert Counter(s.lang for s in stimuli.values() if s.system == "crisp") == {"de": 2, "en": 4}
    trials = one.test.store.trials(one.join("anna", "?lang=de")["token"])
    assert {stimuli[trial.clip].lang for trial in trials} == {"de"}


def test_the_same_runs_resume_and_others_are_refused(tone_runs, tmp_path):
    crisp, muddy, tinny = map(load_run, tone_runs(tmp_path, ("crisp", "muddy", "tinny")))
    folder = tmp_path / "test"
    settings = open_or_build(folder, [crisp, muddy], "mos")
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    assert open_or_build(folder, [muddy, crisp], "mos") == settings
    assert open_or_build(folder, [], None) == settings
    for runs, kind in (([crisp, tinny], "mos"), ([crisp, muddy], "cmos")):
        with pytest.raises(InputError, match="already holds another test"):
            open_or_build(folder, runs, kind)
    (folder / "test.json").rename(tmp_path / "test.json")
    with pytest.raises(InputError, match=r"would replace .*ratings\.sqlite"):
        open_or_build(folder, [crisp, muddy], "mos")
    (tmp_path / "test.json").rename(folder / "test.json")
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


def test_what_cannot_make_a_test_is_refused(cli, tone_runs, clip, make_run, tmp_path):
    crisp, muddy = tone_runs(tmp_path, human=False)
    out = ("--out-dir", tmp_path / "test")
    assert "Give two runs" in cli("listen", crisp, "--test", "cmos", *out).err
    assert "holds no test yet" in cli("listen", crisp, *out).err
    assert "at most 45" in cli("listen", crisp, "--test", "mos", "--minutes", "60", *out).err
    shutil.copy(tmp_path / "muddy/item0.flac", tmp_path / "muddy/item2.flac")
    refused = cli("listen", crisp, muddy, "--test", "mos", *out)
    assert refused.code == 2
    assert "item2.flac, a clip of muddy, is missing or has changed" in refused.err
    with pytest.raises(InputError, match="needs the voice"):
        open_or_build(out[1], [make_run("a", [clip(0, reference_digest="")])], "similarity")
    assert not out[1].exists()


def planned(kind, n_listeners):
    """Plan for four systems that read 60 texts of 5 s."""
    rows = [("system", system, str(item)) for item in range(60) for system in "abcd"]
    stimuli = [Stimulus(at, *row, "", "", "en", "", "", 5.0) for at, row in enumerate(rows)]
    stimuli.append(Stimulus(len(rows), "damaged", "", "0", "", "", "en", "", "", 5.0, 0))
    assigner, usage, sessions = Assigner(kind, stimuli, 10, Random(0)), Counter(), []
    for _ in range(n_listeners):
        sessions.append(trials := assigner.plan(usage))
        usage.update((t.first, t.clip) for t in trials if t.purpose == "rating")
        assert 9 * 60 < assigner.seconds(trials) < 11 * 60
        n_checks = sum(trial.purpose == "check" for trial in trials)
        assert 0.08 < n_checks / len(trials) < 0.12
    return stimuli, usage, [[t for t in trials if t.purpose == "rating"] for trials in sessions]


def test_each_listener_hears_every_system_equally_and_all_clips_are_used_evenly():
    stimuli, usage, sessions = planned("mos", 30)
    for trials in sessions:
        assert len(set(trials)) == len(trials)
        assert len(set(Counter(stimuli[trial.clip].system for trial in trials).values())) == 1
    assert len(usage) == 240
    assert np.ptp(list(usage.values())) <= 1
    assert {stimuli[trials[0].clip].system for trials in sessions} == set("abcd")


def test_pairs_are_balanced_in_systems_and_in_order():
    stimuli, usage, sessions = planned("cmos", 30)
    for trials in sessions:
        assert all(stimuli[trial.first].item == stimuli[trial.clip].item for trial in trials)
        orders = Counter((stimuli[t.first].system, stimuli[t.clip].system) for t in trials)
        assert len(orders) == 12
        assert np.ptp(list(orders.values())) <= 1
    either_order = Counter(frozenset(pair) for pair in usage.elements())
    assert len(either_order) == 360
    assert np.ptp(list(either_order.values())) <= 2
