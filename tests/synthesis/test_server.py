"""`synth --url`, against loopback servers that behave and misbehave."""

import base64
import io
import json
import threading
import time
from email.utils import formatdate
from itertools import repeat
from pathlib import Path

import httpx2
import numpy as np
import pytest
import soundfile

import voxgauge
from voxgauge.manifests.synth_log import read_log
from voxgauge.synthesis import calling
from voxgauge.synthesis.engine import Reception
from voxgauge.synthesis.response import retry_after
from voxgauge.synthesis.server import key_variable_for

KEY = "sk-secret/0123456789"
MANY = [f"text {n}" for n in range(10, 30)]


def encoded(samples, format, rate=22_050):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format=format)
    return file.getvalue()


def event(**fields):
    return b"event: x\r\ndata: " + json.dumps(fields).encode() + b"\r\n\r\n"


def delta(pcm, **fields):
    return event(type="speech.audio.delta", audio=base64.b64encode(pcm).decode(), **fields)


def test_the_request_has_the_voice_the_prompt_and_the_language(serve, items, tone, cli):
    soundfile.write("prompt.wav", tone(), 24_000)
    server = serve()
    manifest = items("Hallo", lang="de", voice_id="ann", ref_audio="prompt.wav", ref_text="Tag")
    options = ["--model", "m", "--field", "speed=1.5", "--field", "seed={take}"]
    assert cli("synth", manifest, "--wav-dir", "out", "--url", server.url, *options).code == 0
    prompt = base64.b64encode(Path("prompt.wav").read_bytes()).decode()
    assert server.requests[-1].path == "/v1/audio/speech"
    assert server.requests[-1].body == {
        **{"input": "Hallo", "model": "m", "voice": "ann", "language": "German"},
        **{"response_format": "pcm", "stream": True, "stream_format": "audio"},
        **{"ref_audio": f"data:audio/wav;base64,{prompt}", "ref_text": "Tag"},
        **{"speed": 1.5, "seed": 1},
    }


def test_a_strict_server_gets_only_the_fields_that_it_takes(serve, items, tone):
    def as_openai(request):
        known = {"input", "model", "voice", "response_format", "stream_format"}
        if unknown := sorted(request.body.keys() - known):
            return request.send({"error": {"message": f"Unknown: '{unknown[0]}'"}}, 400)
        return False

    soundfile.write("prompt.wav", tone(), 24_000)
    server = serve(as_openai)
    manifest = items("one", "three", ref_audio="prompt.wav", ref_text="words")
    result = voxgauge.synth(manifest, "out", url=server.url, voice="alloy")
    assert (result.n_made, server.texts.count("three")) == (2, 1)
    assert server.requests[-1].body.keys() == {"input", "voice", "response_format", "stream_format"}
    assert "language, ref_audio, ref_text and stream" in result.notes[0]


def test_a_refused_language_is_not_taken_from_other_items(serve, write_jsonl):
    server = serve(
        lambda r: r.body.get("language") == "Dutch" and r.send({"detail": "Invalid language"}, 400)
    )
    rows = [{"text": "ja", "lang": "nl"}, {"text": "yes", "lang": "en"}]
    assert voxgauge.synth(write_jsonl(rows), "out", url=server.url).n_made == 2
    assert server.requests[-1].body["language"] == "English"


@pytest.mark.parametrize(
    "form",
    ["plain", "rate", "header", "l16", "wav", "endless wav", "joined wav", "flac", "events"],
)
def test_whatever_the_server_sends_gives_the_same_samples(form, serve, items, tone):
    samples = tone(rate=22_050)
    pcm, wav = samples.tobytes(), encoded(samples, "WAV")
    chunks, headers = {
        "plain": ([pcm[:1001], pcm[1001:]], {}),
        "rate": ([pcm], {"content_type": "audio/pcm;rate=22050"}),
        "header": ([pcm], {"x_audio_sample_rate": 22_050}),
        "l16": ([samples.byteswap().tobytes()], {"content_type": "audio/L16; rate=22050"}),
        "wav": ([wav[:44], wav[44:]], {}),
        "endless wav": ([b"RIFF\xff\xff\xff\xff" + wav[8:40] + b"\xff" * 4, pcm], {}),
        "joined wav": ([encoded(part, "WAV") for part in np.array_split(samples, 3)], {}),
        "flac": ([encoded(samples, "FLAC")], {"content_type": "audio/flac"}),
        "events": (
            [delta(pcm[:4000], sample_rate=22_050), delta(pcm[4000:]), b"data: [DONE]\n\n"],
            {"content_type": "text/event-stream"},
        ),
    }[form]
    voxgauge.synth(items("a"), "out", url=serve(lambda r: r.stream(chunks, **headers)).url)
    written, rate = soundfile.read("out/a.wav", dtype="int16")
    assert rate == (24_000 if form == "plain" else 22_050)
    assert np.array_equal(written, samples)


def stall(request):
    request.start(200, content_length=100_000)
    request.wfile.write(bytes(2000))
    return request.server.mock.ended.wait(30)


def trickle(request):
    ended = request.server.mock.ended
    return request.stream(b"\0\0" for _ in iter(lambda: ended.wait(0.02), True))


def unframed_wav(request):
    request.start(200, connection="close")
    request.wfile.write(encoded(np.zeros(20_000), "WAV")[:9000])
    return True


FAULTS = {
    "rejected": (lambda r: r.send({"error": {"message": "too long"}}, 400), "400: too long", 1),
    "500": (lambda r: r.send(b"oops", 500), "500: oops", 3),
    "403 for one text": (lambda r: r.send(b"", 403), "answered 403", 1),
    "stall": (stall, "did not finish in time", 1),
    "trickle": (trickle, "did not finish in time", 1),
    "cut short": (lambda r: r.stream([bytes(9000)], ends=False), "cut short", 3),
    "cut short without framing": (unframed_wav, "cut short", 3),
    "events cut short": (
        lambda r: r.stream([delta(bytes(9000))], content_type="text/event-stream"),
        "cut short",
        3,
    ),
    "error event": (
        lambda r: r.stream([event(error={"message": "OOM"})], content_type="text/event-stream"),
        "OOM",
        3,
    ),
    "json": (lambda r: r.send({"error": "no GPU"}), "text in place of audio: no GPU", 1),
    "json called audio": (lambda r: r.send(b'{"id": 12}'), "text in place of audio", 1),
    "empty": (lambda r: r.send(b""), "no audio", 1),
    "endless": (lambda r: r.stream(repeat(bytes(2**20))), "sent too much", 1),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_text_that_fails_counts_against_the_engine(fault, serve, items, scored, cli):
    answer, cause, n_calls = FAULTS[fault]
    server = serve(lambda request: request.text == "bad text" and answer(request))
    manifest = items("good", "bad text", "later")
    timeout = 1 if "in time" in cause else 60
    result = cli("synth", manifest, "--wav-dir", "out", "--url", server.url, "--timeout", timeout)
    assert (result.code, server.texts.count("bad text")) == (0, n_calls)
    assert cause in result.out
    assert sorted(path.name for path in Path("out").glob("*.wav")) == ["good.wav", "later.wav"]
    scores = scored(manifest)
    assert [one.status == "ok" for one in scores.values()] == [True, False, True]
    assert cause in scores["bad text"].remarks[0]
    assert scores["bad text"].values["ttfa"] is None


def test_a_500_that_passes_is_tried_again_and_remarked_on(serve, items, scored):
    server = serve(lambda r: server.texts == ["a", "a", "bb"] and r.send(b"", 500))
    manifest = items("a", "bb")
    assert not voxgauge.synth(manifest, "out", url=server.url).failures
    assert scored(manifest)["bb"].remarks == ("The engine failed 1 time before this clip",)


def test_retry_after_is_honoured_and_kept_out_of_the_timings(serve, items, monkeypatch):
    # The clock of the timings jumps by an hour during the first request, and so does the pause.
    clock, pauses = [0.0], []
    monkeypatch.setattr(Reception, "start_clock", lambda self: setattr(self, "_started", clock[0]))
    monkeypatch.setattr(Reception, "now", lambda self: clock[0] - self._started)
    monkeypatch.setattr(calling.RunControl, "pause_all", lambda self, s: pauses.append(s))

    def busy_at_first(request):
        is_first = len(server.texts) == 1
        clock[0] += 3600 if is_first else 0.25
        return is_first and request.send(b"", 429, retry_after=7)

    server = serve(busy_at_first)
    voxgauge.synth(items("a"), "out", url=server.url, warmup=0)
    (entry,) = read_log(Path("out").absolute()).entries
    assert (pauses, entry.timing.waits, entry.retries) == ([7], ((0, 0.25),), 0)


def test_no_request_is_sent_before_the_pause_is_over(serve, items):
    times = []

    def busy_at_first(request):
        times.append(time.monotonic())
        return len(times) == 1 and request.send(b"", 429, retry_after=0.2)

    voxgauge.synth(items("a"), "out", url=serve(busy_at_first).url)
    assert times[1] - times[0] >= 0.2


def test_every_form_of_retry_after_is_read():
    assert retry_after({"retry-after-ms": "250", "retry-after": "1"}) == 0.25
    assert 400 < retry_after({"retry-after": formatdate(time.time() + 500, usegmt=True)}) <= 500
    assert [retry_after({"retry-after": word}) for word in ("soon", "nan", "-1")] == [None, None, 0]


@pytest.mark.parametrize(
    ("status", "body", "headers", "code", "advice", "n_calls"),
    [
        (401, b"", {}, 2, "VOXGAUGE_API_KEY", 1),
        (403, b"", {}, 2, "VOXGAUGE_API_KEY", 1),
        (404, b"", {}, 2, "base address", 1),
        (400, {"detail": {"message": "Unsupported model: x"}}, {}, 2, "Unsupported model: x", 3),
        (200, b"<html>Welcome</html>", {"content_type": "text/html"}, 2, "Welcome", 3),
        (429, {"error": {"message": "m", "code": "insufficient_quota"}}, {}, 3, "credit", 1),
        (429, b"", {"retry_after": 86_400}, 3, "86,400 s", 1),
        (429, b"", {}, 3, "stays busy", 9),
    ],
)
def test_a_wrong_setup_stops_the_run(
    status, body, headers, code, advice, n_calls, serve, items, cli
):
    server = serve(lambda request: request.send(body, status, **headers))
    result = cli("synth", items(*MANY), "--wav-dir", "out", "--url", server.url, "--concurrency", 8)
    assert (result.code, len(server.requests)) == (code, n_calls)
    assert advice in result.err
    assert not read_log(Path("out")).entries


def test_a_server_that_is_not_there_stops_the_run(serve, items):
    server = serve()
    server.stop()
    with pytest.raises(voxgauge.InputError, match=r"Cannot reach .* Check --url"):
        voxgauge.synth(items("a"), "out", url=server.url)


@pytest.mark.parametrize("how", ["goes", "fails"])
def test_a_server_that_breaks_midway_is_not_blamed_on_the_texts(how, serve, items):
    def breaks(request):
        if len(server.texts) <= 4:
            return False
        if how == "goes":
            server.stop()
        return request.send(b"", 500, connection="close")

    server = serve(breaks)
    with pytest.raises(voxgauge.RunError, match=r"no longer answers|stopped working"):
        voxgauge.synth(items(*MANY), "out", url=server.url)
    assert [entry.error for entry in read_log(Path("out")).entries] == [""] * 3


def test_many_rejected_texts_in_a_row_do_not_stop_a_working_engine(serve, items):
    server = serve(lambda request: request.text in MANY and request.send(b"", 400))
    manifest = items("a", *MANY)
    assert len(voxgauge.synth(manifest, "out", url=server.url).failures) == len(MANY)
    server.texts.clear()
    assert len(voxgauge.synth(manifest, "out", url=server.url).failures) == len(MANY)
    assert sorted(server.texts) == MANY


def test_requests_are_open_at_once(serve, items):
    together = threading.Barrier(4, timeout=30)
    server = serve(lambda request: len(server.texts) > 1 and together.wait() is None)
    assert voxgauge.synth(items(*MANY), "out", url=server.url, concurrency=4).n_made == len(MANY)


def test_the_key_goes_to_the_server_and_nowhere_else(serve, items, cli, monkeypatch, scored):
    def repeats_the_key(request):
        echo = f"{'x' * 280} {request.headers['authorization']}"
        return request.text == "bad" and request.send(echo.replace("/", "\\/").encode(), 400)

    server, proxy = serve(repeats_the_key), serve()
    monkeypatch.setenv("VOXGAUGE_API_KEY", f"{KEY}\n")
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
    manifest = items("a", "bad")
    result = cli("synth", manifest, "--wav-dir", "out", "--url", server.url)
    scored(manifest)
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    assert "[key]" in result.out and not proxy.requests
    written = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not any(b"sk-secret" in text for text in (*written, (result.out + result.err).encode()))


def test_a_redirect_is_not_followed(serve, items):
    other = serve()
    server = serve(lambda request: request.send(b"", 307, location=f"{other.url}/audio/speech"))
    with pytest.raises(voxgauge.InputError, match="redirects are not followed"):
        voxgauge.synth(items("a"), "out", url=server.url)
    assert not other.requests


def test_openais_key_is_not_chosen_for_other_companies(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    hosts = ["https://api.openai.com", "http://localhost:1", "https://tts.example"]
    chosen = [key_variable_for(httpx2.URL(host)) for host in hosts]
    assert chosen == ["OPENAI_API_KEY", "OPENAI_API_KEY", None]


def test_a_bad_address_or_key_is_refused_without_repeating_it(serve, items, cli, monkeypatch):
    server = serve()
    monkeypatch.setenv("VOXGAUGE_API_KEY", "sk-secret\nmore")
    for url in (server.url[7:], server.url.replace("//", "//me:sk-secret@"), server.url):
        result = cli("synth", items("a"), "--wav-dir", "out", "--url", url)
        assert result.code == 2 and "sk-secret" not in result.err
    assert not server.requests
