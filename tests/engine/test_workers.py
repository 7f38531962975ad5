import os
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import numpy as np
import psutil
import pytest

import voxgauge
from voxgauge.engine.probes import Job, Model
from voxgauge.engine.runners import processes
from voxgauge.engine.runners.processes import ProcessRunner
from voxgauge.errors import InputError, RunError
from voxgauge.metrics.mos import Rater
from voxgauge.models.interfaces import ModelSpec

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # workers cannot import this file


@dataclass
class Echo(ModelSpec):
    """Rates a clip as its first sample, and logs what it does and in which process."""

    folder: Path
    name: str = "echo"
    fatal_clip: int | None = None
    deaths: int = 0
    held_clip: int | None = None  # waits for a file named "go"

    def fetch(self):
        return "r1"

    def load(self, options):
        self.log("load")
        return self

    def predict(self, samples):
        clip = samples[0]
        if clip == self.fatal_clip and len(self.logged("death")) < self.deaths:
            self.log("death")
            os.kill(os.getpid(), signal.SIGKILL)
        while clip == self.held_clip and not (self.folder / "go").exists():
            time.sleep(0.01)
        self.log("rated")
        return clip

    def log(self, event):
        with (self.folder / f"{self.name}.{event}").open("a") as file:
            print(os.getpid(), file=file)

    def logged(self, event):
        path = self.folder / f"{self.name}.{event}"
        return list(map(int, path.read_text().split())) if path.exists() else []


def rater(spec, revision="r1"):
    return Rater(model=Model(spec, spec.name, revision, "float32"))


def jobs(count):
    return (Job(b"%d" % n, np.full(4, n, np.float32)) for n in range(count))


def expected(count):
    return sorted((b"%d" % n, b"%d.0" % n) for n in range(count))


def alive(children):
    _, left = psutil.wait_procs(children, timeout=0.1)
    return [process for process in left if process.status() != psutil.STATUS_ZOMBIE]


@pytest.fixture(scope="module")
def runner():
    with closing(ProcessRunner("cpu", 2)) as runner:
        yield runner


def test_a_slow_clip_holds_up_neither_other_workers_nor_its_own_finished_clips(runner, tmp_path):
    spec = Echo(tmp_path, "slow", held_clip=9)
    results = runner.run(rater(spec), jobs(20), 20)
    early = [next(results) for _ in range(19)]
    (tmp_path / "go").touch()
    assert list(results) == [(b"9", b"9.0")]
    assert len(dict(early)) == 19
    assert sorted(Counter(spec.logged("rated")).values()) == [10, 10]


def test_each_worker_loads_a_model_once_and_jobs_are_read_little_ahead(runner, tmp_path):
    spec, read, results = Echo(tmp_path, "many"), [], []
    for result in runner.run(rater(spec), (read.append(job) or job for job in jobs(300)), 300):
        results.append(result)
        assert len(read) - len(results) <= 2 * 2 * 16  # two chunks a worker
    assert sorted(results) == expected(300)
    assert sorted(runner.run(rater(spec), jobs(5), 5)) == expected(5)
    assert set(Counter(spec.logged("load")).values()) == {1}


def test_a_worker_holds_its_next_clips_before_it_has_finished_these(runner, tmp_path):
    spec, read = Echo(tmp_path, "fed"), []
    results = runner.run(rater(spec), (read.append(job) or job for job in jobs(96)), 96)
    first = next(results)
    assert len(read) >= 32
    assert sorted([first, *results]) == expected(96)


def test_workers_that_load_ahead_do_not_load_again(runner, tmp_path):
    spec = Echo(tmp_path, "early")
    runner.load(rater(spec))
    assert sorted(runner.run(rater(spec), jobs(40), 40)) == expected(40)
    assert set(Counter(spec.logged("load")).values()) == {1}


def test_a_lost_workers_unfinished_clips_are_measured_once_elsewhere(runner, tmp_path):
    spec = Echo(tmp_path, "mortal", fatal_clip=3, deaths=1)
    assert sorted(runner.run(rater(spec), jobs(40), 40)) == expected(40)
    assert len(spec.logged("death")) == 1
    assert len(spec.logged("rated")) <= 41  # the last result may have died with its worker


def test_a_clip_that_kills_every_worker_stops_the_run(runner, tmp_path):
    spec = Echo(tmp_path, "doomed", fatal_clip=0, deaths=99)
    with pytest.raises(RunError, match=r"(?s)lost 3 times.*doomed.*SIGKILL"):
        list(runner.run(rater(spec), jobs(1), 1))
    assert len(spec.logged("death")) == 3


def test_a_worker_with_other_weights_is_refused(runner, tmp_path):
    with pytest.raises(RunError, match="revision r1 of echo, and the run has r2"):
        list(runner.run(rater(Echo(tmp_path), "r2"), jobs(1), 1))


def test_a_models_own_error_reaches_the_caller_and_stops_the_workers(runner, tmp_path):
    spec, job = Echo(tmp_path, "faulty"), Job(b"", np.full(4, np.nan, np.float32))
    with pytest.raises(RunError, match="faulty gave NaN"):
        list(runner.run(rater(spec), [job], 1))
    assert not any(map(psutil.pid_exists, spec.logged("load")))


@pytest.mark.parametrize(
    ("device", "limit", "places"),
    [
        ("cuda", "", [("cuda:0", 5), ("cuda:1", 5), ("cuda:0", 5)]),
        ("cuda:1", "", [("cuda:1", 5)] * 3),
        ("cpu", "2", [("cpu", 2)] * 3),
        ("cpu", "16", [("cpu", 5)] * 3),
    ],
)
def test_workers_take_turns_at_gpus_and_divide_the_cores(monkeypatch, device, limit, places):
    monkeypatch.setattr("voxgauge.models.devices._gpus", lambda: (2, None))
    monkeypatch.setattr(processes, "cpu_count", lambda **_: 16)
    monkeypatch.setattr(processes, "ProcessHandle", lambda *place: place)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert list(map(ProcessRunner(device, 3)._start, range(3))) == places


def test_an_unknown_device_is_refused_before_workers_start():
    with pytest.raises(InputError, match="Unknown device"):
        ProcessRunner("tpu", 2).device_kind()


def test_a_script_without_a_main_guard_gets_one_processs_scores(demo_copy, monkeypatch):
    options = {"wav_dir": "good", "metrics": "similarity"}
    script = f"import voxgauge\nprint('ran')\nvoxgauge.score('items.csv', workers=2, **{options})"
    Path("script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "ran\n", "")

    alone = voxgauge.score("items.csv", no_cache=True, out_dir="alone", **options)
    monkeypatch.setattr(processes, "ProcessHandle", None)  # all is cached, so no worker may start
    again = voxgauge.score("items.csv", workers=2, **options)
    assert [s.similarity for s in again.items] == pytest.approx(
        [s.similarity for s in alone.items], abs=1e-6
    )


BUSY_SCRIPT = """
import signal, time, numpy
from voxgauge.engine.probes import Job, Model
from voxgauge.metrics.mos import Rater
from voxgauge.engine.runners.processes import ProcessRunner
from voxgauge.models.interfaces import ModelSpec

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

class Stuck(ModelSpec):
    name = "stuck"
    def fetch(self):
        print("busy", flush=True)
        time.sleep(600)
    def load(self, options): ...

try:
    rater = Rater(model=Model(Stuck(), "", "", "float32"))
    list(ProcessRunner("cpu", 2).run(rater, [Job(b"", numpy.ones(4))], 1))
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize("interrupted", [True, False], ids=["ctrl-c", "killed"])
def test_no_worker_outlives_its_parent(interrupted):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen([sys.executable, "-c", BUSY_SCRIPT], process_group=0, **pipes) as parent:
        assert parent.stdout.readline() == "busy\n"
        children = parent.children(recursive=True)
        if interrupted:
            os.killpg(parent.pid, signal.SIGINT)
        else:
            parent.kill()
        try:
            _, errors = parent.communicate(timeout=60)  # until every holder of the pipes is gone
        except subprocess.TimeoutExpired:
            os.killpg(parent.pid, signal.SIGKILL)
            raise
    assert children
    assert not alive(children)
    assert "Traceback" not in errors
