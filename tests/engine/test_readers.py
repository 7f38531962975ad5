"""Many clips are read in threads or other processes, and results reach the cache in groups."""

import os
import threading
import time
from contextlib import closing, suppress
from itertools import islice
from unittest.mock import Mock

import pytest

import voxgauge
from voxgauge.engine import readers
from voxgauge.engine.cache import DiskCache, GroupedWrites, cache_key
from voxgauge.engine.runners.local import LocalRunner
from voxgauge.errors import RunError


@pytest.fixture
def many_cores(monkeypatch):
    monkeypatch.setattr(readers, "_CLIPS_PER_PROCESS", 2)
    monkeypatch.setattr(readers, "_CLIPS_PER_BATCH", 2)
    monkeypatch.setattr("loky.cpu_count", lambda: 2)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_processes_give_the_same_scores_and_read_while_the_model_loads(
    demo_rows, request, tmp_path, monkeypatch
):
    (tmp_path / "empty.wav").touch()
    rows = [*demo_rows[:4], demo_rows[4] | {"audio": str(tmp_path / "empty.wav")}]
    options = {"metrics": "similarity,silence"}
    expected = voxgauge.score(rows, no_cache=True, **options)
    request.getfixturevalue("many_cores")
    stored, write, load = [], DiskCache.write, LocalRunner.load
    monkeypatch.setattr(DiskCache, "write", lambda *a: write(*a) or stored.extend(a[1]))
    n_clips = len(rows) + len({row["ref_audio"] for row in rows})
    loaded = []

    def slow_load(runner, probe):
        eventually(lambda: len(stored) >= n_clips)  # It times out unless reading goes on meanwhile.
        loaded.append(len(stored))
        load(runner, probe)

    monkeypatch.setattr(LocalRunner, "load", slow_load)
    monkeypatch.setattr(readers, "ProcessHandle", started := Mock(wraps=readers.ProcessHandle))
    assert voxgauge.score(rows, **options).items == expected.items
    assert (loaded[0], started.call_count) == (n_clips, 2)


def test_a_format_that_we_lack_is_named_from_another_process(demo_rows, many_cores, tmp_path):
    odd = tmp_path / "odd.m4a"
    odd.write_bytes(b"\0\0\0\x20ftypM4A \0\0\0\0M4A mp42isom" + bytes(2000))
    rows = [*demo_rows[:4], demo_rows[4] | {"audio": str(odd)}]
    with pytest.raises(voxgauge.InputError, match=r"Cannot decode .*odd\.m4a"):
        voxgauge.score(rows, metrics="silence")


def test_a_process_that_keeps_dying_is_a_clear_error(many_cores):
    expected = r"died.*reading clips.*LOKY_MAX_CPU_COUNT=1"
    with closing(readers.ReaderPool()) as pool, pytest.raises(RunError, match=expected):
        list(pool.read(os._exit, [1] * 2, [100] * 4))


def test_the_clips_of_a_process_that_dies_once_are_read_by_another(many_cores, tmp_path):
    def read(number):
        if number == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return number

    with closing(readers.ReaderPool()) as pool:
        assert sorted(pool.read(read, range(9), [100] * 9)) == list(range(9))
    assert (tmp_path / "died").exists()


def test_threads_keep_the_order_and_stay_close_behind_a_slow_clip():
    started, go = [], threading.Event()

    def read(number):
        started.append(number)
        if number == 0:
            go.wait(60)
        return number

    with readers.read_ahead(read, range(50), depth=4, threads=2) as results:
        eventually(lambda: len(started) >= 2)  # before anyone asks for a result
        time.sleep(0.1)
        assert len(started) <= 4
        go.set()
        for n_used, number in enumerate(results):
            assert number == n_used
            assert len(started) <= n_used + 1 + 4
    assert sorted(started) == list(range(50))


@pytest.mark.parametrize("n_used", [0, 2, 50])
def test_no_thread_is_left_after_an_error_or_an_early_end(n_used):
    before = set(threading.enumerate())
    reading = readers.read_ahead(lambda number: 1 / (number - 20), range(50))
    with suppress(ZeroDivisionError), reading as results:
        list(islice(results, n_used))
        assert n_used < 20
    assert set(threading.enumerate()) <= before


def test_a_result_is_stored_while_the_next_is_slow_and_many_share_a_commit(tmp_path):
    cache, commits = DiskCache(tmp_path), []
    write = cache.write
    cache.write = lambda values: commits.append(len(values)) or write(values)
    values = {cache_key(n): b"%d" % n for n in range(1000)}
    with closing(GroupedWrites(cache)) as writes:
        writes.add((b"first", b"1"))
        eventually(lambda: DiskCache(tmp_path).read([b"first"]))
        for pair in values.items():
            writes.add(pair)
    assert cache.read(values) == values
    assert len(commits) < 10


def test_a_write_that_fails_in_its_thread_stops_the_run(demo_rows, monkeypatch):
    def refuse(*_):
        raise voxgauge.RunError("no space")

    monkeypatch.setattr(DiskCache, "write", refuse)
    with pytest.raises(voxgauge.RunError, match="no space"):
        voxgauge.score(demo_rows[:2], metrics="silence")
