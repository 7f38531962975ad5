"""Scoring from end to end, with real small models."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from rich.console import Console

import voxgauge

TINY = "openai/whisper-tiny"
CTC = "facebook/wav2vec2-base-960h"


def test_the_demo_tells_the_good_system_from_the_faulty_one(cli, tmp_path, read_csv, shared_cache):
    result = cli("demo", "--out-dir", tmp_path / "demo", "--asr", TINY)

    assert result.code == 0
    good, faulty = (voxgauge.load_run(tmp_path / f"demo/{n}_quick") for n in ("good", "faulty"))
    assert good.value("wer") < 0.05 < 0.15 < faulty.value("wer")
    assert good.value("wer") < good.value("wer_literal")
    assert good.value("similarity") > faulty.value("similarity")
    assert good.value("excess_silence") < faulty.value("excess_silence")
    assert len({flag for score in faulty.items for flag in score.flags}) >= 5
    assert result.out.rstrip().endswith(str(tmp_path / "demo" / "comparison.html"))
    assert good.signature not in result.out
    assert good.signature in (good.folder / "report.txt").read_text("utf-8")
    assert sorted(path.name for path in good.folder.iterdir()) == [
        "per_sample.csv",
        "report.html",
        "report.txt",
        "results.jsonl",
        "summary.json",
    ]
    columns = {"id", "status", "flags", "transcript_whisper_tiny", "wer", "cer", "similarity"}
    assert columns | {"mos", "excess_silence"} <= set(read_csv(good.folder)[0])


def test_the_demo_fits_one_screen_unless_it_is_verbose(cli, tmp_path, monkeypatch, shared_cache):
    def terminal():
        return Console(width=80, force_terminal=True, color_system=None)

    monkeypatch.chdir(tmp_path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("voxgauge.cli.demo.console", terminal)
        patch.setattr("voxgauge.cli.shared.console", terminal)
        lines = cli("demo", "--asr", TINY).out.splitlines()
    # The default recogniser would not cause the two lines that name another model.
    assert len(lines) <= 24 + 2
    assert max(map(len, lines[:-1])) <= 80

    signature = voxgauge.load_run("voxgauge-demo/good_quick").signature
    assert signature in cli("demo", "--asr", TINY, "--verbose").out


def test_minor_figures_and_the_signature_come_on_request(demo_copy, cli):
    scoring = ("score", "items.csv", "--metrics", "silence", "--wav-dir", "good")
    for command in (scoring, ("rescore", "good_quick")):
        short, full = cli(*command).out, cli(*command, "--verbose").out
        for words in ("Loudness", "Signature: "):
            assert (words in short, words in full) == (False, True)
        assert "--verbose" in short
    for command in ((*scoring, "faulty"), ("compare", "good_quick", "faulty_quick")):
        assert "Signature: " not in cli(*command).out
        assert "Signature: " in cli(*command, "--verbose").out


def test_a_repeated_run_and_rescore_import_no_torch(demo_rows, write_jsonl, tmp_path, shared_cache):
    manifest, folder = write_jsonl(demo_rows[:2]), tmp_path / "run"
    first = voxgauge.score(manifest, asr=TINY, out_dir=folder)
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    script = f"""
import sys, voxgauge
voxgauge.score({str(manifest)!r}, asr={TINY!r}, out_dir={str(folder)!r})
voxgauge.rescore({str(folder)!r})
voxgauge.compare({str(folder)!r}, {str(folder)!r})
assert not {{"torch", "transformers"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)

    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before
    assert voxgauge.load_run(folder).items == first.items


def test_only_an_overwritten_clip_is_measured_again(demo_copy, model_work):
    options = {"wav_dir": "good", "metrics": "similarity", "subsets": ["plain"]}
    before = voxgauge.score("items.csv", **options)
    assert model_work == [("resemblyzer", 4 + 3)]  # each of the three prompts once

    shutil.copy(next(demo_copy.glob("good/price.*")), next(demo_copy.glob("good/weather.*")))
    after = voxgauge.score("items.csv", **options)

    assert model_work[1:] == [("resemblyzer", 1)]
    changed = [a.item.id for a, b in zip(before.items, after.items, strict=True) if a != b]
    assert changed == ["weather"]


def test_no_cache_neither_reads_nor_writes(demo_rows, model_work, tmp_path, monkeypatch):
    monkeypatch.setenv("VOXGAUGE_CACHE", str(tmp_path / "cache"))
    voxgauge.score(demo_rows[:1], metrics="mos", no_cache=True)
    assert not (tmp_path / "cache").exists()

    voxgauge.score(demo_rows[:1], metrics="mos")
    voxgauge.score(demo_rows[:1], metrics="mos", no_cache=True)
    assert model_work == [("distill_mos", 1)] * 3


def test_an_interrupted_run_repeats_nothing(demo_rows, write_jsonl, model_work, cli, tmp_path):
    from voxgauge.models.resemblyzer import Resemblyzer

    command = ("score", write_jsonl(demo_rows[:4]), "--metrics", "similarity")
    command += ("--out-dir", tmp_path / "run")
    embed, calls = Resemblyzer.embed_all, []

    def interrupted(self, samples):
        calls.append(1)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return embed(self, samples)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Resemblyzer, "embed_all", interrupted)
        assert cli(*command).code == 130
    assert cli(*command).code == 0
    assert model_work == [("resemblyzer", 7), ("resemblyzer", 2)]


def test_neither_the_order_nor_other_clips_change_a_score(demo_rows, monkeypatch):
    # This scorer loads each model once, but measures every clip again.
    monkeypatch.setattr("voxgauge.scorer._REMEMBERED_MEASUREMENTS", 0)
    scorer = voxgauge.Scorer(asr=TINY)

    def scores(rows):
        return {score.item.id: score.values for score in scorer.score_items(rows).items}

    together = scores(demo_rows[:3])
    assert scores(demo_rows[2::-1]) == together
    ((name, alone),) = scores(demo_rows[1:2]).items()
    assert alone | {"voice_ranked_first": 1} == together[name]  # a rank needs other voices


def test_the_better_recogniser_counts_and_the_cascade_keeps_the_headline(demo_rows, model_work):
    rows = [demo_rows[8], demo_rows[9] | {"text": "A cup of weak tea helps me think at night."}]
    options = {"asr": [TINY, CTC], "metrics": "wer", "no_cache": True}
    full = voxgauge.score(rows, **options)
    cascade = voxgauge.score(rows, cascade=True, **options)

    for score in full.items:
        own = score.values["wer_whisper_tiny"], score.values["wer_wav2vec2_base_960h"]
        assert score.wer == min(own)
    assert [work for work in model_work if work[0] != "whisper_tiny"] == [
        ("wav2vec2_base_960h", 2),
        ("wav2vec2_base_960h", 1),
    ]
    assert cascade.signature == full.signature
    for name in ("wer", "cer", "wer_literal"):
        assert cascade.value(name) == full.value(name) > 0


def test_the_human_recording_shows_errors_that_are_not_the_systems(demo_rows, shared_cache):
    misprint = "Please close the widow before you leave the room."
    rows = [demo_rows[8] | {"gt_audio": demo_rows[8]["audio"], "text": misprint}]
    run = voxgauge.score(rows, asr=TINY, human=True, metrics="wer,similarity")

    assert run.value("human_wer") == run.value("wer") == pytest.approx(1 / 9)
    assert run.value("human_similarity") == run.value("similarity")
    assert [(e.word, e.blame) for e in run.items[0].word_errors] == [("widow", "human")]
    assert "Human WER" in str(run)


def test_a_broken_clip_stays_in_every_average(demo_rows, tmp_path, shared_cache):
    soundfile.write(tmp_path / "silent.wav", np.zeros(32_000), 16_000)
    (tmp_path / "text.wav").write_text("not audio")
    good = demo_rows[8]
    broken = [good | {"id": n, "audio": str(tmp_path / f"{n}.wav")} for n in ("silent", "text")]
    run = voxgauge.score([good, *broken], asr=TINY)

    assert [score.status for score in run.items] == ["ok", "silent", "unreadable"]
    assert [(s.wer, s.similarity, s.mos) for s in run.items[1:]] == [(1.0, 0.0, 1.0)] * 2
    assert run.value("wer") == pytest.approx(2 / 3)
    assert [score.excess_silence for score in run.items[1:]] == [5, 5]
    assert run.summary.overall.figures["excess_silence"].n_missing == 0
    assert "1 silent, 1 unreadable" in str(run)
    assert "Worst clips:\n  silent: silent\n  text: unreadable\n" in str(run)


def test_a_metric_without_its_input_is_left_out_with_one_line(demo_rows):
    rows = [{"text": row["text"], "audio": row["audio"]} for row in demo_rows[:2]]
    run = voxgauge.score(rows, metrics="similarity,silence")

    assert [column.name for column in run.columns if column.headline] == ["excess_silence"]
    assert (run.summary.flags["dead_air"].mean, run.summary.flags["skipped"].mean) == (0, None)
    assert str(run).count("Similarity is left out: no item has a voice prompt") == 1


def test_a_missing_clip_is_refused_unless_allowed(demo_copy, cli):
    next(demo_copy.glob("good/year.*")).unlink()
    command = ("score", "items.csv", "--wav_dir", "good", "--metrics", "silence")

    refused = cli(*command)
    assert refused.code == 2
    assert "year" in refused.err

    allowed = cli(*command, "--allow_missing")
    summary = json.loads((demo_copy / "good_quick/summary.json").read_text())
    assert "11 of 12" in allowed.out
    assert (summary["n_items"], summary["n_scored"], summary["complete"]) == (12, 11, False)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--metrics", "wer,simlarity"], "wer, clarity, similarity, mos"),
        (["--protocol", "quik"], "accurate, cml-tts, cv3"),
        (["--subsets", "dates", "plane"], "plain"),
        (["--lang", "Englsh"], "English"),
        (["--mos", "distil-mos"], "distill-mos"),
        (["--device", "gpu0"], "cuda"),
        (["--group-by", "dialect"], "voice_id"),
        (["--require", "wre<0.1"], "wer"),
        (["--require", "mos>3", "--skip-utmos"], "mos"),
        (["--not-worse-than", "nowhere"], "not a run folder"),
        (["--lexicon", "absent.tsv"], "absent.tsv"),
        (["--human"], "gt_audio"),
        (["--protocol", "cml-tts"], "--asr"),
        (["--protocol", "zerobench"], "--skip"),
        (["--out-dir", "prompts"], "not a run folder"),
        (["--workers", "0"], "--workers"),
    ],
)
def test_bad_options_are_refused_before_a_model_loads(demo_copy, cli, model_work, flags, message):
    models = [] if "--protocol" in flags else ["--asr", TINY]
    result = cli("score", "items.csv", "--wav-dir", "good", *models, *flags)

    assert (result.code, model_work) == (2, [])
    assert message in result.err
    assert "Traceback" not in result.err


@pytest.mark.parametrize("content", [None, b"not audio"])
def test_a_bad_voice_prompt_is_refused_before_a_model_loads(demo_copy, cli, model_work, content):
    prompt = demo_copy / "prompts/john.flac"
    if content:
        prompt.write_bytes(content)
    else:
        prompt.unlink()
    result = cli("score", "items.csv", "--wav-dir", "good")

    assert (result.code, model_work) == (2, [])
    assert "items.csv" in result.err
    assert "john.flac" in result.err


def test_no_language_is_refused_before_a_model_loads(demo_rows, model_work):
    with pytest.raises(voxgauge.InputError, match="--lang"):
        voxgauge.score([demo_rows[0] | {"lang": ""}])
    assert model_work == []


def test_our_own_failure_does_not_count_against_the_system_and_has_its_own_exit_code(
    demo_copy, cli, monkeypatch
):
    from voxgauge.models.resemblyzer import Resemblyzer

    def out_of_memory(self, samples):
        raise MemoryError

    monkeypatch.setattr(Resemblyzer, "embed_all", out_of_memory)
    result = cli("score", "items.csv", "--wav-dir", "good", "--metrics", "similarity")

    assert result.code == 3
    assert "Out of memory" in result.err
    assert not (demo_copy / "good_quick").exists()


def test_the_gate_sets_the_exit_code(demo_copy, cli):
    score = ("score", "items.csv", "--metrics", "silence", "--wav-dir")
    assert cli(*score, "good", "--require", "excess_silence<0.3").code == 0
    assert cli(*score, "faulty", "--require", "dead_air<=0").code == 1
    assert cli(*score, "good", "--not-worse-than", "faulty_quick").code == 0
    assert cli("gate", "faulty_quick", "--require", "dead_air<=0").code == 1


def test_help_imports_nothing_heavy():
    script = """
import sys
from voxgauge.cli import main
assert main(["score", "--help"]) == 0
assert not {"numpy", "pydantic", "torch"} & set(sys.modules)
"""
    shown = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert b"--wav-dir" in shown.stdout


def test_a_console_without_the_texts_letters_still_gets_the_report(write_jsonl, tmp_path):
    manifest = write_jsonl([{"text": "Tiếng Việt", "lang": "vi", "transcript_a": "tiếng"}])
    command = [sys.executable, "-m", "voxgauge", "score", manifest, "--out-dir", tmp_path / "run"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    shown = subprocess.run(command, env=environment, check=True, capture_output=True)

    assert b"50.00%" in shown.stdout
    assert "việt" in (tmp_path / "run/report.txt").read_text("utf-8").lower()


def test_two_models_never_share_a_label(demo_rows, shared_cache):
    run = voxgauge.score(demo_rows[8:9], asr=[TINY, f"{TINY}@main"], metrics="wer")
    assert list(run.items[0].measurement.transcripts) == ["whisper_tiny", "whisper_tiny_2"]


def test_a_killed_run_keeps_its_finished_work(demo_rows, write_jsonl, tmp_path, model_work):
    manifest = write_jsonl(demo_rows[:4])
    script = f"""
import itertools, os, signal, threading, voxgauge
from voxgauge.engine.cache import DiskCache
from voxgauge.metrics.mos import Rater

examine_all, write, ratings = Rater.examine_all, DiskCache.write, []

def rate_two_then_hang(self, loaded, jobs):
    yield from itertools.islice(examine_all(self, loaded, jobs), 2)
    threading.Event().wait(60)

def write_then_die(self, values):
    write(self, values)
    ratings.extend(value for value in values.values() if value[:1].isdigit())
    if len(ratings) == 2:
        os.kill(os.getpid(), signal.SIGKILL)

Rater.examine_all, DiskCache.write = rate_two_then_hang, write_then_die
voxgauge.score({str(manifest)!r}, metrics="mos", out_dir={str(tmp_path / "run")!r})
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -9
    resumed = voxgauge.score(manifest, metrics="mos", out_dir=tmp_path / "run")

    assert model_work == [("distill_mos", 2)]
    assert resumed.items == voxgauge.score(demo_rows[:4], metrics="mos", no_cache=True).items
