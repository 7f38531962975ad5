"""Reads a speech server's response: the audio as it arrives, or the server's error message."""

import base64
import json
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.message import Message
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx2

from voxgauge.errors import InputError
from voxgauge.synthesis.engine import EngineFailure, PcmFormat, Reception, quoted

CUT_SHORT = "the stream was cut short"
_DEFAULT_RATE = 24_000  # Hz, as OpenAI and Kokoro send PCM
_LONGEST_ERROR = 2**16  # bytes that are read of an error's body
_UNKNOWN_WAV_SIZE = 10**9  # A streamed WAV file claims no length, or one like this or larger.


def read_audio(response: httpx2.Response, reception: Reception, sample_rate: int | None) -> None:
    """Add the body of a successful response to the reception. The user's `sample_rate` wins."""
    header = Message()
    header["content-type"] = response.headers.get("content-type", "application/octet-stream")
    kind = header.get_content_type()
    stated = {name: header.get_param(name) for name in ("rate", "channels")}
    for prefix in ("x-", "x-audio-"):  # as SGLang-Omni and vLLM-Omni state the format
        for name, key in (("sample-rate", "rate"), ("channels", "channels"), ("bit-depth", "bits")):
            stated[key] = response.headers.get(prefix + name) or stated.get(key)
    reception.pcm = PcmFormat(
        sample_rate or _number(stated["rate"], "sample rate") or _DEFAULT_RATE,
        _number(stated["channels"], "number of channels") or 1,
        may_be_big_endian=kind == "audio/l16",
    )
    if kind == "text/event-stream":
        _read_events(response, reception, sample_rate)
        return
    if kind.endswith(("json", "html", "xml")):
        raise EngineFailure("the engine sent text in place of audio", quoted(error_of(response)))
    for chunk in response.iter_bytes():
        reception.add(chunk)
    is_wav = reception.content.startswith(b"RIFF")
    if not is_wav and _number(stated["bits"], "bit depth") not in (None, 16):
        raise InputError(
            f"The server sends PCM of {stated['bits']} bits, and only 16 bits can be read. "
            "Ask it for WAV: --field response_format=wav"
        )
    # Without a length or chunks, HTTP cannot tell a broken connection from the end of the body.
    if is_wav and not {"content-length", "transfer-encoding"} & response.headers.keys():
        claimed = int.from_bytes(reception.content[4:8], "little")
        if len(reception.content) < claimed < _UNKNOWN_WAV_SIZE:
            raise EngineFailure(CUT_SHORT, "its WAV header promised more", is_transient=True)


def _number(value: object, what: str) -> int | None:
    """Return a header's value as an integer, or None if it is absent. `what` is for messages."""
    if value is None:
        return None
    try:
        return round(float(str(value)))
    except (ValueError, OverflowError):
        raise EngineFailure(f"the server stated no usable {what}", quoted(str(value))) from None


def _read_events(response: httpx2.Response, reception: Reception, sample_rate: int | None) -> None:
    """Read OpenAI's server-sent events, each of which holds a chunk of audio in base64."""
    is_done = False
    for data in _event_data(response, reception):
        if data == b"[DONE]":
            is_done = True
            continue
        arrived = reception.now()
        try:
            event = dict(json.loads(data))
            audio = base64.b64decode(event["audio"]) if event.get("audio") else b""
        except (ValueError, TypeError, RecursionError):
            detail = quoted(data[:_LONGEST_ERROR].decode(errors="replace"))
            raise EngineFailure("the server sent an event that holds no audio", detail) from None
        if event.get("error"):
            detail = quoted(_message_in(event))
            raise EngineFailure("the server failed within the stream", detail, is_transient=True)
        if pcm := reception.pcm:
            rate = sample_rate or _number(event.get("sample_rate"), "sample rate") or pcm.rate
            channels = _number(event.get("channels"), "number of channels") or pcm.channels
            reception.pcm = PcmFormat(rate, channels)
        reception.add(audio, arrived)
        is_done = is_done or event.get("type") == "speech.audio.done"
    if not is_done:
        raise EngineFailure(CUT_SHORT, "it has no closing event", is_transient=True)


def _event_data(response: httpx2.Response, reception: Reception) -> Iterator[bytes]:
    """Yield the value of each `data:` line. The library's line reader refuses lines this long."""
    unfinished, n_bytes = bytearray(), 0
    for chunk in response.iter_bytes():
        n_bytes += len(chunk)
        reception.check(n_bytes)
        unfinished += chunk
        if b"\n" in chunk:
            *lines, unfinished = unfinished.split(b"\n")
            yield from (bytes(line[5:].strip()) for line in lines if line.startswith(b"data:"))
    if unfinished.startswith(b"data:") and unfinished.endswith((b"}", b"]")):
        yield bytes(unfinished[5:].strip())


def error_of(response: httpx2.Response) -> str:
    """Return the message in a response's body, or all of the body if it has no known layout."""
    body = bytearray()
    with suppress(httpx2.RequestError):  # The status says enough.
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) >= _LONGEST_ERROR:
                break
    text = body.decode(errors="replace")
    try:
        return _message_in(json.loads(text))
    except (ValueError, RecursionError):
        return text


def _message_in(error: Any) -> str:
    """Find the message in an error as OpenAI or FastAPI lays it out.

    FastAPI repeats the request, which is left out here: it would name every field.
    """
    if isinstance(error, list):
        return "; ".join(map(_message_in, error))
    if not isinstance(error, dict):
        return str(error)
    for key in ("message", "msg", "detail", "error"):
        if error.get(key):
            place = error.get("loc") or error.get("param")
            field = place[-1] if isinstance(place, list) else place
            remarks = [str(part) for part in (field, error.get("code")) if isinstance(part, str)]
            message = _message_in(error[key])
            return f"{message} ({', '.join(remarks)})" if remarks else message
    return json.dumps(error, ensure_ascii=False)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that the server asks us to wait, if it says."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            seconds = float(headers[name]) * unit
            if math.isfinite(seconds):
                return max(seconds, 0.0)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(mktime_tz(date) - time.time(), 0.0)
    return None
