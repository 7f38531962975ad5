"""Downloads from a loopback server that stalls, drops and fails.

tests/test_lowest_versions.py runs this file again under huggingface_hub 0.36 and 1.x, so it imports
neither torch nor anything that only one of those releases has.
"""

import hashlib
import io
import json
import random
import shutil
import socket
import struct
import tarfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, file_download

from voxgauge.benchmarks.downloads import from_archive, from_hub
from voxgauge.errors import RunError
from voxgauge.models.weights import network
from voxgauge.models.weights.files import HubFile, WheelFile
from voxgauge.models.weights.local import models_dir
from voxgauge.models.weights.web import WebFile

CONTENT = random.Random(0).randbytes(64_000)
DIGEST = hashlib.sha256(CONTENT).hexdigest()
COMMIT = "c" * 40
PART = 4_000  # the bytes that arrive before a fault
EARLY_FAULTS = ["hang up", "no answer", "busy"]


class Unreliable(ThreadingHTTPServer):
    """It serves `files` by their last name, as a Hub, a package index and a plain web server."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {"w.bin": CONTENT}
        self.faults = {"api": [], "HEAD": [], "GET": []}  # for the next requests of each kind
        self.takes_ranges = True
        self.starts, self.authorisations = [], set()  # of the requests for a file's content

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that gave up is no error here."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        kind = "api" if path.startswith(("/api/", "/simple/")) else self.command
        fault = server.faults[kind].pop(0) if server.faults[kind] else None
        if fault == "busy":
            self.send_error(503)
        elif fault == "no answer":
            self.stall()
        elif fault != "hang up":
            self.answer(self.content_of(path), kind, fault)

    def do_HEAD(self):
        self.do_GET()

    def content_of(self, path):
        files = self.server.files
        if path.startswith("/api/"):
            siblings = [{"rfilename": name, "size": len(files[name])} for name in files]
            return json.dumps({"id": "a/b", "sha": COMMIT, "siblings": siblings}).encode()
        if path.startswith("/simple/"):
            return "".join(f'<a href="/{name}">{name}</a>' for name in files).encode()
        return files.get(path.rpartition("/")[2])

    def answer(self, content, kind, fault):
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        if not self.server.takes_ranges:
            start = 0
        if content is None or start >= len(content):
            self.send_error(404 if content is None else 416)
            return
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(content) - start))
        self.send_header("Content-Type", "text/html")
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if kind == "GET":
            self.server.starts.append(start)
            self.server.authorisations.add(self.headers.get("Authorization"))
        if kind != "HEAD":
            self.wfile.write(content[start : start + PART] if fault else content[start:])
        if fault == "stall":
            self.stall()
        elif fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()

    def stall(self):
        """Send nothing more until the client gives up and closes the connection."""
        self.rfile.read(1)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = Unreliable()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DOWNLOAD_TIMEOUT": 0.3,
        "HF_HUB_ETAG_TIMEOUT": constants.DEFAULT_ETAG_TIMEOUT,  # or it would override ours
        "DOWNLOAD_CHUNK_SIZE": 1_000,
    }.items():
        monkeypatch.setattr(constants, name, value)
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE  # Release 0.36 keeps a copy of it.
    monkeypatch.setattr(file_download, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
    look_up = socket.getaddrinfo

    def loopback_only(host, *others, **options):
        assert host == "127.0.0.1"
        return look_up(host, *others, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(network, "ANSWER_SECONDS", 0.3)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
    monkeypatch.setenv("VOXGAUGE_MODELS", str(tmp_path / "models"))
    yield server
    server.stop()


@pytest.fixture
def download(server):
    """For each kind of source, a function that downloads and returns the file with CONTENT."""
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as members:
        members.writestr("toy/toy.pt", CONTENT)
    server.files["toy-1.0-py3-none-any.whl"] = wheel.getvalue()
    wheel_digest = hashlib.sha256(wheel.getvalue()).hexdigest()

    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as members:
        member = tarfile.TarInfo("top/w.bin")
        member.size = len(CONTENT)
        members.addfile(member, io.BytesIO(CONTENT))
    server.files["a.tar.gz"] = archive.getvalue()

    return SimpleNamespace(
        model=lambda: HubFile("a/b", "w.bin").locate(None),
        data_set=lambda: from_hub("a/b", ["w.bin"]) / "w.bin",
        web=lambda: WebFile(f"{server.url}/w.bin", DIGEST).locate(None),
        wheel=lambda: WheelFile("toy", "1.0", wheel_digest, "toy/toy.pt", DIGEST).locate(None),
        archive=lambda: from_archive(f"{server.url}/a.tar.gz", None, models_dir() / "a") / "w.bin",
    )


SOURCES = ["model", "data_set", "web", "wheel", "archive"]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("faults", [["drop", "reset"], ["stall"], ["hang up", "busy"]], ids=str)
def test_a_download_outlasts_faults_and_is_made_once(source, faults, server, download, capfd):
    server.faults["GET"] = list(faults)
    assert getattr(download, source)().read_bytes() == CONTENT
    assert not server.faults["GET"]
    server.stop()
    assert getattr(download, source)().read_bytes() == CONTENT
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("source", ["model", "data_set"])
@pytest.mark.parametrize("request_kind", ["api", "HEAD"])
@pytest.mark.parametrize("fault", EARLY_FAULTS)
def test_the_requests_before_a_download_outlast_faults_too(
    source, request_kind, fault, server, download
):
    server.faults[request_kind] = [fault]
    assert getattr(download, source)().read_bytes() == CONTENT
    assert not server.faults[request_kind]


@pytest.mark.parametrize("source", ["model", "data_set", "web"])
def test_it_goes_on_from_where_it_stopped_as_long_as_bytes_arrive(source, server, download):
    server.faults["GET"] = ["stall", *["drop"] * 9]
    assert getattr(download, source)().read_bytes() == CONTENT
    assert server.starts == sorted(server.starts)
    assert len(set(server.starts)) > 2 * network.ATTEMPTS


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("fault", ["hang up", "busy", "unreachable"])
def test_a_server_that_never_recovers_gives_one_message(source, fault, server, download, capfd):
    server.faults["GET"] = [fault] * 1000
    if fault == "unreachable":
        server.stop()
    cause = {"hang up": "breaking off", "busy": "503|refused", "unreachable": "[Rr]efused"}[fault]
    with pytest.raises(RunError, match=f"^Cannot download .*({cause})"):
        getattr(download, source)()
    assert len(server.faults["GET"]) > 950
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("source", ["model", "data_set"])
@pytest.mark.parametrize("fault", [*EARLY_FAULTS, "unreachable", "offline mode"])
def test_a_copied_cache_works_without_the_hub(source, fault, server, download, monkeypatch):
    expected = getattr(download, source)()
    shutil.rmtree(models_dir(), ignore_errors=True)  # Our own notes were not copied.
    server.faults["api"] = [fault] * 10
    if fault == "unreachable":
        server.stop()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", fault == "offline mode")
    assert getattr(download, source)() == expected
    assert len(server.faults["api"]) >= 9


@pytest.mark.parametrize("source", ["model", "data_set", "web"])
def test_a_file_that_is_not_there_is_not_asked_for_again(source, server, download):
    del server.files["w.bin"]
    server.faults["GET"] = [None] * 10
    with pytest.raises((RunError, ValueError), match=r"has no w\.bin|incomplete|answered 404"):
        getattr(download, source)()
    assert len(server.faults["GET"]) >= 9


def test_the_next_run_continues_a_file_that_this_one_could_not_finish(server, download):
    server.faults["GET"] = ["drop", *["busy"] * 100]
    with pytest.raises(RunError, match=r"(?s)answered 503.*put it in"):
        download.web()
    assert not (models_dir() / "w.bin").exists()
    server.faults["GET"] = []
    assert download.web().read_bytes() == CONTENT
    assert server.starts == [0, PART]


@pytest.mark.parametrize("left", [CONTENT, CONTENT * 2, bytes(PART)], ids=["all", "more", "other"])
def test_whatever_a_killed_run_left_behind_ends_as_the_right_file(left, server, download):
    (folder := models_dir() / ".w.bin.download").mkdir(parents=True)
    (folder / "partial").write_bytes(left)
    assert download.web().read_bytes() == CONTENT
    assert bool(server.starts) == (left != CONTENT)


@pytest.mark.parametrize("source", ["web", "archive"])
def test_a_server_that_cannot_resume_is_asked_for_the_whole_file(source, server, download):
    server.takes_ranges, server.faults["GET"] = False, ["drop"]
    assert getattr(download, source)().read_bytes() == CONTENT


def test_altered_bytes_are_never_used(server, download):
    for name, content in server.files.items():
        server.files[name] = content[:30_000] + b"altered" + content[30_007:]
    with pytest.raises(RunError, match="SHA-256 differs"):
        download.web()
    with pytest.raises(RunError, match=r"Cannot unpack .*CRC"):
        download.archive()
    assert not (models_dir() / "w.bin").exists()
    assert not (models_dir() / "a").exists()


def test_runs_that_start_together_download_a_file_once(server, download):
    server.faults["GET"] = ["stall"]
    with ThreadPoolExecutor(2) as threads:
        files = [threads.submit(download.web) for _ in range(2)]
    assert [file.result().read_bytes() for file in files] == [CONTENT] * 2
    assert server.starts.count(0) == 1


def test_the_hubs_token_goes_to_no_other_server(server, download, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", False)
    monkeypatch.setenv("HF_TOKEN", "made-up")
    download.web()
    assert server.authorisations == {None}
