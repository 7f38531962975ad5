"""Check `voxgauge synth` against a loopback server of known pace.

    python perf/latency.py

It prints the error of `ttfa` and `underrun` at a concurrency of 1 and of 32, and the time that
voxgauge adds to each request. It exits with 1 if an error is over 20 ms or that time is over 5 ms.
The server runs in a process of its own, and the errors include its own lateness.
"""

import argparse
import asyncio
import http.client
import json
import multiprocessing
import socket
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr

import voxgauge
from voxgauge import demo

RATE = 24_000
LARGEST_ERROR, LARGEST_OVERHEAD = 0.020, 0.005  # seconds

# For each pace: the seconds of silence before the speech, the chunks as (the time of sending, the
# seconds of audio sent until then), and the right `ttfa` and `underrun`.
PACES = {
    "steady": (0.0, [(0.2 + 0.05 * n, 0.1 * (n + 1)) for n in range(20)], 0.2, 0.0),
    "leading silence": (0.3, [(0.1 + 0.05 * n, 0.1 * (n + 1)) for n in range(20)], 0.4, 0.0),
    "silent first chunk": (0.1, [(0.02, 0.1), (0.5, 2.0)], 0.5, 0.0),
    "one stall": (0.0, [(0.15, 0.5), (1.05, 2.0)], 0.15, 0.4),
    "slower than speech": (0.0, [(0.1 + 0.15 * n, 0.1 * (n + 1)) for n in range(10)], 0.1, 0.45),
}
INSTANT = (0.0, [(0.0, 5.0)])


def speech():
    """Return five seconds of real speech, cut so that it is loud from its first sample."""
    samples, rate = soundfile.read(min((demo.FOLDER / "good").iterdir()))
    samples = soxr.resample(samples, rate, RATE)
    start = np.argmax(np.abs(samples) > 0.3 * np.abs(samples).max())
    return (np.resize(samples[start:], 5 * RATE) * 30_000).astype("<i2").tobytes()


def serve(listener):
    pcm = speech()

    async def answer(reader, writer):
        while head := await reader.readline():
            head += await reader.readuntil(b"\r\n\r\n")
            length = int(head.lower().partition(b"content-length:")[2].split()[0])
            text = json.loads(await reader.readexactly(length))["input"]
            started = time.monotonic()
            silence, chunks, *_ = PACES.get(text.partition(",")[0], INSTANT)
            audio, position = bytes(2 * round(silence * RATE)) + pcm, 0
            writer.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            for moment, seconds in chunks:
                await asyncio.sleep(started + moment - time.monotonic())
                chunk = audio[position : (position := 2 * round(seconds * RATE))]
                writer.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            writer.write(b"0\r\n\r\n")
        writer.close()

    async def run():
        server = await asyncio.start_server(answer, sock=listener, backlog=256)
        await server.serve_forever()

    asyncio.run(run())


def rows_of(names, n_each):
    texts = [f"{name}, {n}" for n in range(n_each) for name in names]
    return [{"id": f"r{at}", "text": text, "lang": "en"} for at, text in enumerate(texts)]


def largest_error(url, folder, concurrency, n_each):
    rows = rows_of(PACES, n_each)
    voxgauge.synth(rows, folder, url=url, concurrency=concurrency)
    run = voxgauge.score(rows, wav_dir=folder, metrics="latency", no_cache=True)
    right = np.array([PACES[score.item.text.partition(",")[0]][2:] for score in run.items])
    measured = np.array([[s.values["ttfa"], s.values["underrun"]] for s in run.items])
    errors = np.abs(measured - right)
    for name, own in zip(("ttfa", "underrun"), errors.T * 1000, strict=True):
        print(
            f"concurrency {concurrency:2}, {len(own)} clips: {name} is off by a median of "
            f"{np.median(own):.1f} ms, and at most by {own.max():.1f} ms"
        )
    return errors.max()


def overhead(url, port, folder, n_requests):
    """Return the seconds that a request takes us, beyond what it takes a bare HTTP client.

    Ours includes reading the items, planning, and writing each clip safely to the disk.
    """
    rows = rows_of(["instant"], n_requests)
    connection, started = http.client.HTTPConnection("127.0.0.1", port), time.perf_counter()
    for row in rows:
        connection.request("POST", "/v1/audio/speech", json.dumps({"input": row["text"]}).encode())
        connection.getresponse().read()
    bare = (time.perf_counter() - started) / n_requests
    started, cpu_before = time.perf_counter(), time.process_time()
    voxgauge.synth(rows, folder, url=url)
    ours = (time.perf_counter() - started) / n_requests
    cpu = (time.process_time() - cpu_before) / n_requests
    print(
        f"{n_requests} clips of 5 s: a request takes {ours * 1000:.2f} ms "
        f"({cpu * 1000:.2f} ms of CPU time), and "
        f"{bare * 1000:.2f} ms with http.client. The overhead is {(ours - bare) * 1000:.2f} ms"
    )
    return ours - bare


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--requests", type=int, default=500, help="for the overhead")
    n_requests = parser.parse_args().requests
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    url = f"http://127.0.0.1:{port}/v1"
    multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        errors = [
            largest_error(url, Path(scratch, "alone"), 1, 4),
            largest_error(url, Path(scratch, "crowded"), 32, 64),
        ]
        added = overhead(url, port, Path(scratch, "instant"), n_requests)
    return int(max(errors) > LARGEST_ERROR or added > LARGEST_OVERHEAD)


if __name__ == "__main__":
    sys.exit(main())
