"""What the server sends, accepts and keeps."""

import json
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import httpx2
import pytest

import voxgauge
from voxgauge.errors import InputError
from voxgauge.listening import server


@pytest.fixture(scope="module")
def runs(tone_runs, tmp_path_factory):
    return tone_runs(tmp_path_factory.mktemp("runs"))


def query(folder, statement):
    with closing(sqlite3.connect(folder / "ratings.sqlite")) as database:
        return database.execute(statement).fetchall()


def test_nothing_but_the_sound_tells_the_system(served, runs, source_of):
    one = served(runs, "mos")
    received = [
        one.client.get(one.base + n).text for n in ("", "page/listen.js", "page/listen.css")
    ]
    state, forms, sources = one.join("anna"), set(), set()
    while "code" not in state:
        address = f"{one.base}{state['token']}/{state['position']}"
        reply = one.client.get(f"{address}/0")
        forms.add((tuple(reply.headers), reply.data[:44], tuple(state)))
        sources.add(source_of(reply.data))
        received += [json.dumps(state), str(reply.headers), reply.data.decode("latin-1")]
        one.now[0] += 1
        state = one.client.post(address, json={"answer": 3}).json
    assert sources == {"crisp", "muddy", "human", "damaged"}
    assert len(forms) == 1
    for word in ("crisp", "muddy", "human", "item0", "damaged", one.test.settings.completion_code):
        assert not any(word in text for text in received)


def test_a_clip_must_be_heard_and_an_answer_counts_once(served, runs):
    one = served(runs, "cmos")
    start = f"{one.base}{one.join('anna')['token']}"

    def answer(value, position=0):
        return one.client.post(f"{start}/{position}", json={"answer": value})

    one.client.get(f"{start}/0/0")
    assert answer(1).status_code == 409
    one.client.get(f"{start}/0/1")
    one.now[0] += 0.15  # It is time enough for one of the two clips.
    assert answer(1).status_code == 425
    assert one.client.get(f"{start}/1/0").status_code == 404
    assert answer(1, position=1).status_code == 409
    one.now[0] += 0.1
    assert {answer(value).status_code for value in (4, 1.5, "1", True, None)} == {400}
    assert [answer(value).json["position"] for value in (-2, -2, 3)] == [1, 1, 1]
    assert query(one.folder, "SELECT answer FROM trials WHERE answer IS NOT NULL") == [(-2,)]
    assert one.join("anna")["position"] == 1


def test_only_the_tests_own_pages_are_served_and_only_with_the_secret(served, runs):
    one = served(runs, "mos")
    token = one.join("anna")["token"]
    paths = ["test.json", "ratings.sqlite", "clips/1.wav", "page/listen.html", "page/../test.json"]
    paths += ["page/..%2Fschema.sql", "nobody/0/0", f"{token}/0/1"]
    addresses = ["/", "/wrong/", "/é/", f"/wrong/{token}/0/0", *(one.base + path for path in paths)]
    assert {one.client.get(address).status_code for address in addresses} == {404}
    assert one.client.post("/wrong/session", json={"listener": "x"}).status_code == 404
    assert one.client.get(one.base).headers["Referrer-Policy"] == "no-referrer"
    assert one.client.get(f"{one.base[:-1]}?listener=a").location.endswith("/?listener=a")


def test_sizes_and_rates_are_limited(served, runs, monkeypatch):
    one = served(runs, "mos")

    def status(listener):
        body = {"listener": listener, "start": True}
        return one.client.post(f"{one.base}session", json=body).status_code

    assert [status(name) for name in ("", "x" * 200, "{{%PROLIFIC_PID%}}", "a\0", 7)] == [400] * 5
    assert status("x" * 5000) == 413
    assert one.client.post(f"{one.base}session", json={"listener": "visitor"}).json == {}
    assert one.test.store.n_listeners() == 0

    anna, ben = (f"{one.base}{one.join(name)['token']}/0/0" for name in ("anna", "ben"))
    monkeypatch.setattr(server, "REQUESTS_OF_A_LISTENER", server.RateLimitItemPerMinute(3))
    assert [one.client.get(anna).status_code for _ in range(4)] == [200, 200, 200, 429]
    assert one.client.get(ben).status_code == 200
    monkeypatch.setattr(server, "MAX_LISTENERS", 2)
    assert (status("carla"), status("anna")) == (403, 200)


def test_an_answer_that_cannot_be_written_is_not_confirmed(served, runs):
    one = served(runs, "mos")
    address = f"{one.base}{one.join('anna')['token']}/0"
    one.client.get(f"{address}/0")
    one.now[0] += 1
    failing = "CREATE TRIGGER full BEFORE UPDATE ON trials BEGIN SELECT RAISE(FAIL, 'full'); END"
    query(one.folder, failing)
    assert one.client.post(address, json={"answer": 3}).status_code == 503
    query(one.folder, "DROP TRIGGER full")
    assert one.client.post(address, json={"answer": 3}).json["position"] == 1


def test_the_wording_can_be_translated_and_stays_text(served, runs):
    wording = served(runs, "mos").folder / "wording.toml"
    wording.write_text(
        'question = "<b>Qualität</b>"\nscale = ["a", "b", "c", "d", "é"]', "utf-8-sig"
    )
    one = served(runs, "mos")
    page = one.client.get(one.base).text
    assert "&lt;b&gt;Qualität" in page
    assert "<b>" not in page
    assert "Excellent" not in page
    for text, problem in {'scale = ["a"]': "5 texts, not 1", 'titel = "x"': "no key"}.items():
        wording.write_text(text, "utf-8")
        with pytest.raises(InputError, match=problem):
            served(runs, "mos")


def test_a_port_in_use_is_named(cli, runs, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = cli("listen", *runs, "--test", "mos", "--out-dir", tmp_path, "--port", port)
    assert refused.code == 2
    assert f"port {port}: Address already in use" in refused.err


def test_fifty_listeners_lose_and_double_nothing_when_the_server_is_killed(
    command, tone_runs, attentive, tmp_path
):
    runs, folder = tone_runs(tmp_path, n_items=3, human=False), tmp_path / "test"
    arguments = (*runs, "--test", "mos", "--out-dir", folder, "--port", 0)
    first = command(*arguments)
    assert urlsplit(first.link).hostname == "127.0.0.1"
    confirmed, part_way, deadline = {}, threading.Event(), time.monotonic() + 240

    def send(address, body=None):
        """Repeat a request until it is accepted, as the page does."""
        while time.monotonic() < deadline:
            try:
                reply = client.request("POST" if body else "GET", address, json=body)
                if reply.status_code == 200:
                    return reply
                assert reply.status_code in (425, 429)
            except httpx2.TransportError:
                pass
            time.sleep(0.15)
        raise TimeoutError

    def listener(name):
        state = send("session", {"listener": name, "start": True}).json()
        while "code" not in state:
            position, address = state["position"], f"{state['token']}/{state['position']}"
            answer = attentive("mos", [send(f"{address}/0").content])
            state = send(address, {"answer": answer}).json()
            assert (name, position) not in confirmed
            confirmed[name, position] = answer
            if position % 5 == 0:
                send(address, {"answer": 3})  # A repeated request must change nothing.
            if len(confirmed) > 200:
                part_way.set()

    client = httpx2.Client(base_url=first.link, trust_env=False, timeout=60)
    with client, ThreadPoolExecutor(50) as pool:
        listeners = pool.map(listener, [f"listener{number}" for number in range(50)])
        assert part_way.wait(120)
        first.process.kill()
        first.process.wait()
        assert len(confirmed) < 600
        second = command(*arguments)
        assert second.link == first.link
        list(listeners)
    second.process.terminate()
    assert "300 ratings by 50 listeners, of whom 50 finished" in second.process.stdout.read()
    assert second.process.wait() == 0

    rows = query(
        folder, "SELECT id, position, answer FROM trials JOIN listeners ON number=listener"
    )
    assert len(rows) == 600
    assert {(name, position): answer for name, position, answer in rows} == confirmed
    assert voxgauge.compare(*runs, ratings=folder).values["listeners"] == (4, 2)
    assert not any(b"127.0.0.1" in path.read_bytes() for path in folder.glob("*.*"))


def test_scoring_and_comparing_import_no_web_framework(served, runs):
    one = served(runs, "mos")
    one.take("anna")
    script = (
        "import sys, voxgauge, voxgauge.cli, voxgauge.scorer;"
        "voxgauge.score, voxgauge.compare(*sys.argv[2:], ratings=sys.argv[1]).verdict;"
        "assert not {'flask', 'werkzeug', 'waitress', 'limits', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, one.folder, *runs], check=True)
