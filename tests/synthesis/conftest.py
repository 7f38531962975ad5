import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

import voxgauge
from voxgauge.synthesis import calling

RATE = 24_000


def _tone(seconds=0.5, rate=RATE, lead=0.0):
    times = np.arange(round(seconds * rate)) / rate
    samples = np.r_[np.zeros(round(lead * rate)), 0.3 * np.sin(2 * np.pi * 220 * times)]
    return (samples * 32767).astype("<i2")


@pytest.fixture
def tone():
    """16-bit samples, after `lead` seconds of silence."""
    return _tone


@pytest.fixture(autouse=True)
def _own_folder_no_keys_and_short_pauses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(calling, "FIRST_PAUSE_SECONDS", 0.001)
    for variable in ("VOXGAUGE_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def items(write_jsonl):
    """Write a manifest whose ids are its texts."""

    def write(*texts, **columns):
        return write_jsonl([{"id": text, "text": text, "lang": "en"} | columns for text in texts])

    return write


@pytest.fixture
def scored():
    """Score a folder without a model, and return each item's scores by its id."""

    def score(source, wav_dir="out"):
        run = voxgauge.score(source, wav_dir=wav_dir, metrics="silence")
        return {one.item.id: one for one in run.items}

    return score


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.text, mock = self.body["input"], self.server.mock
        mock.requests.append(SimpleNamespace(body=self.body, headers=self.headers, path=self.path))
        mock.texts.append(self.text)
        with suppress(ConnectionError):
            if not mock.answer(self):
                self.send(_tone().tobytes())

    def send(self, content, status=200, **headers):
        if isinstance(content, dict):
            content = json.dumps(content).encode()
            headers.setdefault("content_type", "application/json")
        self.start(status, content_length=len(content), **headers)
        self.wfile.write(content)
        return True

    def stream(self, chunks, *, ends=True, **headers):
        self.start(200, transfer_encoding="chunked", **headers)
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        if ends:
            self.wfile.write(b"0\r\n\r\n")
        self.close_connection = not ends
        return True

    def start(self, status, **headers):
        self.send_response(status)
        for name, value in ({"content_type": "audio/pcm"} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve():
    """Start a loopback server. It sends a tone, unless `answer` has answered and returns True."""
    mocks = []

    def start(answer=lambda request: False):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)

        def stop():
            mock.ended.set()
            server.shutdown()
            server.server_close()

        url = f"http://127.0.0.1:{server.server_port}/v1"
        mock = server.mock = SimpleNamespace(
            url=url, answer=answer, requests=[], texts=[], ended=threading.Event(), stop=stop
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        mocks.append(mock)
        return mock

    yield start
    for mock in mocks:
        mock.stop()
