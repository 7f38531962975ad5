"""Runs of short tones, whose pitch tells a simulated listener which system made them."""

import io
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from voxgauge.listening.building import open_or_build
from voxgauge.listening.server import create_app
from voxgauge.listening.sessions import ListeningTest
from voxgauge.records.scores import AudioFile
from voxgauge.report.run_folder import write_run
from voxgauge.run import load_run

# Each source differs in pitch, and also in all that must not reach a listener.
SOURCES = {
    "crisp": {"pitch": 300, "rate": 24_000, "level": 0.5, "suffix": "wav"},
    "muddy": {"pitch": 400, "rate": 16_000, "level": 0.02, "suffix": "flac"},
    "tinny": {"pitch": 460, "rate": 22_050, "level": 0.2, "suffix": "wav"},
    "human": {"pitch": 600, "rate": 22_050, "level": 0.1, "suffix": "flac"},
    "prompt": {"pitch": 700, "rate": 16_000, "level": 0.3, "suffix": "wav"},
}
OPINIONS = {"crisp": 4, "muddy": 2, "tinny": 3, "human": 5, "prompt": 5, "damaged": 1}


def _source_of(content):
    samples, rate = soundfile.read(io.BytesIO(content))
    power = np.abs(np.fft.rfft(samples * np.hanning(len(samples)))) ** 2
    pitch = power.argmax() * rate / len(samples)
    is_clean = power.any() and np.sort(power)[-5:].sum() > 0.95 * power.sum()
    near = [name for name, source in SOURCES.items() if abs(source["pitch"] - pitch) < 25]
    return near[0] if near and is_clean else "damaged"


@pytest.fixture(scope="session")
def source_of():
    """Names the source of a served clip from its sound alone."""
    return _source_of


@pytest.fixture(scope="session")
def attentive():
    """The answer of a listener who hears these clips."""

    def answer(kind, clips):
        *first, last = (OPINIONS[_source_of(content)] for content in clips)
        return int(np.clip(last - first[0], -3, 3)) if kind == "cmos" else last

    return answer


@pytest.fixture(scope="session")
def tone_runs(clip, make_run):
    """Writes run folders, with their audio, and returns their paths."""

    def write(
        folder, systems=("crisp", "muddy"), n_items=4, seconds=0.12, human=True, changes=None
    ):
        def audio(name, number):
            source = SOURCES[name]
            path = folder / name / f"item{number}.{source['suffix']}"
            path.parent.mkdir(parents=True, exist_ok=True)
            times = np.arange(int(seconds * source["rate"])) / source["rate"]
            tone = source["level"] * np.sin(2 * np.pi * source["pitch"] * times + number)
            with soundfile.SoundFile(path, "w", source["rate"], 1) as file:
                file.title = name
                file.write(tone)
            return str(path)

        def one(name, number):
            paths = {"audio": audio(name, number), "ref_audio": audio("prompt", number)}
            measured = clip(number, **paths, **(changes(name, number) if changes else {}))
            if human:
                files = measured.item.files | {"gt_audio": AudioFile(audio("human", number))}
                measured = measured._replace(item=replace(measured.item, files=files))
            return measured

        for name in systems:
            run = make_run(name, [one(name, number) for number in range(n_items)])
            write_run(run, folder / f"{name}_quick")
        return [folder / f"{name}_quick" for name in systems]

    return write


@pytest.fixture
def served(tmp_path, attentive):
    """Builds a test, and serves it in this process with a clock that the test moves."""

    def serve(runs, kind, **options):
        folder, now = tmp_path / "test", [1e9]
        settings = open_or_build(folder, [load_run(run) for run in runs], kind, **options)
        test = ListeningTest(folder, settings, lambda: now[0])
        stack.callback(test.store.close)
        test.store._database.execute("PRAGMA synchronous = OFF")  # Waiting for the disk is slow.
        client, base = create_app(test).test_client(), f"/{settings.secret}/"

        def join(listener, query=""):
            body = {"listener": listener, "start": True}
            return client.post(f"{base}session{query}", json=body).json

        def take(listener, answer=attentive, stop_at=None):
            state = join(listener)
            while "code" not in state and state["position"] != stop_at:
                address = f"{base}{state['token']}/{state['position']}"
                slots = range(1 if kind == "mos" else 2)
                clips = [client.get(f"{address}/{slot}").data for slot in slots]
                now[0] += 10
                state = client.post(address, json={"answer": answer(kind, clips)}).json
            return state

        return SimpleNamespace(
            folder=folder, test=test, client=client, base=base, now=now, join=join, take=take
        )

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def command():
    """Starts `voxgauge listen` as a process of its own, and waits until it has printed its link."""
    processes = []

    def start(*arguments):
        line = [sys.executable, "-m", "voxgauge", "listen", *map(str, arguments)]
        process = subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=os.environ)
        processes.append(process)
        printed = ""
        while "Ctrl+C" not in printed:
            printed += (last := process.stdout.readline())
            assert last, printed
        link = re.search(r"http://\S+", printed)[0]
        return SimpleNamespace(process=process, link=link, printed=printed)

    yield start
    for process in processes:
        process.kill()
        process.communicate()
