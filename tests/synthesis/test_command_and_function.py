"""`synth --command` and `synth --function`."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile

import voxgauge

ENGINE = """
import json, os, shutil, sys, time
text = sys.stdin.read()
with open("calls.jsonl", "a") as calls:
    print(json.dumps([text, sys.argv[2:], os.getpid()]), file=calls)
if text == "nothing\\n":
    sys.exit()
if text == "crash\\n":
    sys.exit("no phonemes")
if text == "hang\\n" and not os.path.exists("mended"):
    time.sleep(60)
if text == "junk\\n":
    open(sys.argv[1], "w").write('{"error": "busy"}')
elif sys.argv[1] == "-":
    sys.stdout.buffer.write(open("tone.wav", "rb").read()[44:])
else:
    shutil.copy("tone.wav", sys.argv[1])
"""


@pytest.fixture
def program(tone):
    Path("engine.py").write_text(ENGINE)
    soundfile.write("tone.wav", tone(rate=16_000), 16_000)
    return f"{shlex.quote(sys.executable)} -S engine.py"


def calls():
    return [json.loads(line) for line in Path("calls.jsonl").read_text().splitlines()]


def test_a_text_stays_text(program, write_jsonl, scored):
    text = "-5 $(touch x); `touch x` {out} \"é\" 'you' | 你好"
    manifest = write_jsonl([{"id": "a", "text": text, "lang": "en", "voice_id": "b; touch x"}])
    voxgauge.synth(manifest, "out", command=program + " {out} {text} --voice={voice} {lang}")
    assert calls()[-1][:2] == [f"{text}\n", [f" {text}", "--voice=b; touch x", "en"]]
    assert not Path("x").exists()
    assert Path("out/a.wav").read_bytes() == Path("tone.wav").read_bytes()
    assert scored(manifest)["a"].values["underrun"] == 0


def test_a_command_that_fails_on_a_text_is_charged_for_it(program, items, scored):
    manifest = items("a", "nothing", "crash", "hang", "junk")
    failures = voxgauge.synth(manifest, "out", command=program + " {out}", timeout=2).failures
    assert failures == {
        "nothing": "the command wrote nothing to {out}",
        "crash": "the command exited with code 1: no phonemes",
        "hang": "the engine did not finish in time: the limit was 2 s, which --timeout changes",
        "junk": 'the engine sent text in place of audio: {"error": "busy"}',
    }
    assert not any(psutil.pid_exists(pid) for _, _, pid in calls())
    assert [id for id, score in scored(manifest).items() if score.status == "ok"] == ["a"]


def test_raw_audio_on_standard_output_needs_its_rate(program, items):
    with pytest.raises(voxgauge.InputError, match="--sample-rate"):
        voxgauge.synth(items("a"), "out", command=program + " -")
    voxgauge.synth(items("a"), "out", command=program + " -", sample_rate=16_000)
    assert Path("out/a.wav").read_bytes() == Path("tone.wav").read_bytes()


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("no-such-program {out}", "not a program"),
        ("PROGRAM {output}", "no placeholder {output}"),
        ("PROGRAM - > {out}", "no shell"),
        ("PROGRAM 'say {text}' {out}", "could run it as code"),
        ("PROGRAM {out} {ref_audio}", "row 1: --command has {ref_audio}"),
        ("PROGRAM '{out}", "no closing quotation"),
        ("PROGRAM/missing.py {out}", "can't open file"),
    ],
)
def test_a_wrong_command_stops_the_run(template, cause, program, items, cli):
    command = template.replace("PROGRAM", program)
    result = cli("synth", items(*"abcdef"), "--wav-dir", "out", "--command", command)
    assert result.code == 2 and cause in result.err
    assert not Path("calls.jsonl").exists()


def test_new_weights_at_the_same_path_make_the_clips_again(program, items):
    made = []
    for weights in (b"old", None, b"newer"):
        if weights:
            Path("voice.onnx").write_bytes(weights)
        command = program + " {out} --model=voice.onnx"
        made.append(voxgauge.synth(items("a"), "out", command=command).n_made)
    assert made == [1, 0, 1]


def test_a_killed_run_calls_the_engine_only_for_what_is_missing(program, items, cli, scored):
    manifest = items("a", "bb", "hang", "later")
    arguments = ["synth", str(manifest), "--wav-dir", "out", "--command", program + " {out}"]
    Path("calls.jsonl").touch()
    own_scratch = os.environ | {"TMPDIR": str(Path.cwd())}
    with subprocess.Popen([sys.executable, "-m", "voxgauge", *arguments], env=own_scratch) as run:
        while run.poll() is None and Path("calls.jsonl").read_text().count("\n") < 4:
            threading.Event().wait(0.02)
        run.kill()
    psutil.Process(calls()[-1][2]).kill()
    assert sorted(path.name for path in Path("out").glob("*.wav")) == ["a.wav", "bb.wav"]

    Path("mended").touch()
    Path("calls.jsonl").unlink()
    assert "Made 2 clips in out, and kept 2" in cli(*arguments).out
    assert [text for text, *_ in calls()] == ["hang\n", "hang\n", "later\n"]  # with the warm-up
    assert all(score.values["ttfa"] > 0 for score in scored(manifest).values())


def test_every_kind_of_function_gives_the_same_clip(items, tone):
    samples = tone()
    soundfile.write("made.wav", samples, 24_000)

    def generator(text):
        yield from ((part / 32768, 24_000) for part in np.array_split(samples, 3))

    async def coroutine(text):
        await asyncio.sleep(0)
        return samples, 24_000

    async def async_generator(*, text):
        for part in np.array_split(samples, 3):
            yield part.tobytes(), 24_000

    functions = [
        *(generator, coroutine, async_generator),
        lambda text: (24_000, samples),
        lambda text: {"audio": samples[None] / 32768, "sampling_rate": 24_000},
        lambda text: Path("made.wav"),
        lambda text: Path("made.wav").read_bytes(),
    ]
    for at, function in enumerate(functions):
        voxgauge.synth(items("a"), f"out{at}", function=function)
        assert Path(f"out{at}/a.wav").read_bytes() == Path("made.wav").read_bytes()


def test_a_function_gets_what_it_asks_for(items, tone):
    given = []

    def speak(words, lang, ref_text, speed, voice="own", take=0):
        given.append((words, lang, ref_text, speed, voice, take))
        return tone()

    manifest = items("a", subset="s")
    with pytest.raises(voxgauge.InputError, match="needs speed"):
        voxgauge.synth(manifest, "out", function=speak)
    with pytest.raises(voxgauge.InputError, match="without their rate"):
        voxgauge.synth(manifest, "out", function=speak, fields={"speed": 2})
    voxgauge.synth(manifest, "out", function=partial(speak, speed=2), sample_rate=24_000, takes=2)
    assert given[-2:] == [("a", "en", None, 2, "own", take) for take in (1, 2)]


def test_a_function_that_raises_hangs_or_gives_nan_is_charged_for_it(items, tone):
    released = threading.Event()

    def speak(text):
        if text == "hangs":
            released.wait(60)
        if text == "raises":
            yield tone(), 24_000
            raise ValueError("no such word")
        yield np.full(9000, np.nan) if text == "nan" else tone(), 24_000

    result = voxgauge.synth(
        items("a", "hangs", "raises", "nan", "ok"), "out", function=speak, timeout=1
    )
    released.set()
    assert result.n_made == 2
    assert "in time" in result.failures["hangs"] and "NaN" in result.failures["nan"]
    assert "ValueError: no such word (test_command" in result.failures["raises"]


def test_a_function_is_found_by_name_and_resumes_in_another_process(items, cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    code = "def speak(text, known=frozenset('abc')):\n    return [0.1, -0.1] * 4000, 8000\n"
    Path("tiny_tts.py").write_text(code)
    arguments = ["synth", str(items("a")), "--wav-dir", "out", "--function"]
    assert "has no attribute 'talk'" in cli(*arguments, "tiny_tts:talk").err
    assert "Made 1 clip" in cli(*arguments, "tiny_tts:speak").out
    command = [sys.executable, "-m", "voxgauge", *arguments, f".{os.sep}tiny_tts.py:speak"]
    assert b"Made 0 clips" in subprocess.check_output(command)


def test_synth_stays_a_function_and_scoring_imports_no_engine(items, tone):
    voxgauge.synth(items("a"), "out", function=lambda text: (tone(), 24_000))
    code = """
import sys, voxgauge.cli
assert voxgauge.cli.main(["score", "items.jsonl", "--wav-dir", "out", "--metrics", "latency"]) == 0
assert not [name for name in sys.modules if name.startswith(("httpx", "voxgauge.synthesis"))]
import voxgauge.synthesis.server, voxgauge.cli.synth
assert callable(voxgauge.synth)
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
