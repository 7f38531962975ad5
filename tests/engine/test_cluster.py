"""Every Ray here starts under `loopback_only`."""

import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import psutil
import pytest

import voxgauge
from voxgauge.api import score_with
from voxgauge.engine.probes import Job, Model
from voxgauge.engine.runners import cluster, pool
from voxgauge.engine.runners.cluster import RayRunner, Shares, share_cpus, share_gpus
from voxgauge.engine.runners.local import LocalRunner
from voxgauge.engine.runners.ray_session import (
    LOCAL,
    LOOPBACK,
    QUIET_NODE,
    loopback_only,
    ray_session,
)
from voxgauge.engine.runners.transfer import pack
from voxgauge.errors import RunError
from voxgauge.models import registry
from voxgauge.options import ScoreOptions
from voxgauge.transcription.probe import Transcriber

TINY = "openai/whisper-tiny"


@pytest.fixture(scope="module", autouse=True)
def _private_ray():
    pytest.importorskip("ray")
    # A socket's path may be about 100 bytes long, which pytest's own folders exceed.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        yield


def descendants(title=""):
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE and title in " ".join(process.cmdline()):
                found.append(process)
    return found


def addresses_in_use():
    hosts = set()
    for process in descendants():
        with suppress(psutil.Error):
            ends = (end for link in process.net_connections() for end in (link.laddr, link.raddr))
            hosts |= {end.ip.removeprefix("::ffff:") for end in ends if end}
    return hosts


def wait_until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("gave up waiting")


def assert_same_scores(run, other):
    for mine, theirs in zip(run.items, other.items, strict=True):
        assert mine.measurement.transcripts == theirs.measurement.transcripts
        assert mine.similarity == pytest.approx(theirs.similarity, abs=1e-6)
    assert run.signature == other.signature


def test_a_local_ray_keeps_to_loopback_and_leaves_nothing_behind(demo_rows):
    seen = {}

    def watch(results, total, description):
        for result in results:
            if "resemblyzer" in description and not seen:
                seen.update(hosts=addresses_in_use(), servers=descendants("dashboard.py"))
            yield result

    def callers_state():
        return dict(os.environ), signal.getsignal(signal.SIGTERM), random.getstate()

    state, processes = callers_state(), set(descendants())
    run = score_with(demo_rows[:2], ScoreOptions(metrics="similarity", ray=LOCAL), watch)
    assert seen == {"hosts": {LOOPBACK}, "servers": []}
    assert callers_state() == state
    wait_until(lambda: set(descendants()) <= processes)
    assert_same_scores(run, voxgauge.score(demo_rows[:2], metrics="similarity", no_cache=True))


def test_a_cached_run_starts_no_ray(demo_rows, monkeypatch):
    first = voxgauge.score(demo_rows[:2], metrics="similarity")
    monkeypatch.setattr(cluster, "ray_session", None)
    assert_same_scores(voxgauge.score(demo_rows[:2], metrics="similarity", ray=LOCAL), first)


def test_bad_settings_are_refused(cli, demo_copy, monkeypatch):
    def refusal(*options):
        result = cli("score", "items.csv", "--wav-dir", "good", "--ray", *options)
        assert result.code and "Traceback" not in result.err
        return result.err

    assert "HOST:PORT" in refusal("no-port")
    assert "Use --device cuda" in refusal(LOCAL, "--device", "cuda:1")
    with socket.socket() as unused:
        unused.bind((LOOPBACK, 0))
        assert "Cannot reach Ray" in refusal(f"{LOOPBACK}:{unused.getsockname()[1]}")
    monkeypatch.setitem(sys.modules, "ray", None)
    assert 'pip install ".[ray]"' in refusal(LOCAL)


def test_a_cluster_is_divided_into_workers_that_fit_its_nodes():
    assert share_cpus([16, 6], None) == Shares(5, cpus=4)
    assert share_cpus([2, 8], None) == Shares(5, cpus=2)
    assert share_cpus([16, 6], 2) == Shares(2, cpus=8)
    assert share_cpus([], 3) == Shares(3, cpus=1)
    assert share_gpus(8, None) == Shares(8, cpus=1, gpus=1)
    assert share_gpus(2, 5) == Shares(5, cpus=1, gpus=0.3333)
    assert share_gpus(0, 2) == Shares(2, cpus=1, gpus=1)


def test_a_weights_file_is_unpacked_once_where_its_path_holds_something_else(tmp_path, monkeypatch):
    monkeypatch.setenv("VOXGAUGE_MODELS", str(tmp_path / "models"))
    (weights := tmp_path / "mine.pt").write_bytes(b"the run's weights")
    spec = registry.find("speaker", f"resemblyzer={weights}")
    revision, get = spec.fetch(), Mock(wraps=bytes)
    transfer = pack(spec, bytes, get)
    assert transfer.unpack(spec, revision) is spec

    weights.write_bytes(b"the node's own")
    for _ in range(2):
        assert transfer.unpack(spec, revision).path.read_bytes() == b"the run's weights"
    assert get.call_count == 1


@pytest.fixture(scope="class")
def ray():
    """Two nodes of one CPU. This process is connected, as a caller with its own Ray is."""
    import ray
    from ray.cluster_utils import Cluster

    nodes = Cluster()
    try:
        with loopback_only():
            for _ in range(2):
                nodes.add_node(node_ip_address=LOOPBACK, object_store_memory=2**28, **QUIET_NODE)
        with ray_session(nodes.address):
            yield ray
    finally:
        nodes.shutdown()


class TestTwoNodes:
    def test_scores_equal_one_processs_when_a_worker_is_killed(self, ray, demo_rows, monkeypatch):
        workers, hosts = [], set()
        monkeypatch.setattr(cluster, "_ActorHandle", starts := Mock(wraps=cluster._ActorHandle))

        def kill_one(results, total, description):
            for result in results:
                # In the first model, so that work is left even if this worker has finished its own.
                if "whisper" in description and not workers:
                    wait_until(lambda: len(descendants("ray::Worker")) == 2)
                    workers.extend(descendants("ray::Worker"))
                    assert workers[0].ppid() != workers[1].ppid()  # one on each node
                    hosts.update(addresses_in_use())
                    (descendants("ray::Worker.next_result") or workers)[0].kill()
                yield result

        options = {"asr": TINY, "metrics": "wer,similarity", "no_cache": True}
        run = score_with(demo_rows[:4], ScoreOptions(ray="auto", **options), kill_one)
        assert_same_scores(run, voxgauge.score(demo_rows[:4], **options))
        assert starts.call_count == 3
        assert hosts == {LOOPBACK}
        assert ray.is_initialized()
        wait_until(lambda: ray.available_resources().get("CPU") == 2)

    def test_the_command_joins_by_address(self, ray, demo_copy):
        address = ray.get_runtime_context().gcs_address
        arguments = ["items.csv", "--wav-dir=good", "--metrics=similarity", f"--ray={address}"]
        subprocess.run([sys.executable, "-m", "voxgauge", "score", *arguments], check=True)
        options = {"wav_dir": "good", "metrics": "similarity"}
        assert_same_scores(
            voxgauge.score("items.csv", **options),  # from what the cluster left in the cache
            voxgauge.score("items.csv", no_cache=True, **options),
        )

    def test_a_model_folder_travels_to_nodes_that_lack_it(self, ray, tmp_path, monkeypatch):
        snapshot, _ = registry.find("asr", TINY)._locate()
        shutil.copytree(snapshot, tmp_path / "mine")
        (tmp_path / "mine" / "optimizer.pt").touch()
        monkeypatch.chdir(tmp_path)  # the nodes work elsewhere, so "mine" means nothing to them
        spec = replace(registry.find("asr", "mine"), source=Path("mine"))
        model = Model(spec, "mine", spec.fetch(), "float32", max_new_tokens=8)
        transcriber = Transcriber(model=model)
        jobs = [Job(b"", np.sin(np.arange(16000, dtype=np.float32)), lang="en")]
        received = Path(os.environ["VOXGAUGE_MODELS"], "received", model.revision)
        try:
            with closing(RayRunner("auto", None)) as runner:
                results = list(runner.run(transcriber, jobs, 1))
            assert results == list(LocalRunner("cpu").run(transcriber, jobs, 1))
            assert (received / "model.safetensors").exists()
            assert not (received / "optimizer.pt").exists()
        finally:
            shutil.rmtree(received, ignore_errors=True)

    def test_a_workers_refusal_arrives_in_plain_words(self, ray, demo_rows, monkeypatch):
        monkeypatch.setattr(pool, "__version__", "0.0.0")
        with pytest.raises(RunError, match=r"^A worker on .* Install 0.0.0 on every node.$"):
            voxgauge.score(demo_rows[:1], metrics="similarity", ray="auto")

    def test_a_cluster_without_room_is_not_waited_on_for_ever(self, ray, demo_rows, monkeypatch):
        monkeypatch.setattr(pool, "START_SECONDS", 0.2)
        with pytest.raises(RunError, match="No worker could start"):
            voxgauge.score(
                demo_rows[:1], metrics="similarity", ray="auto", device="cuda", workers=2
            )
