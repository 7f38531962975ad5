"""Calls a server that has OpenAI's speech endpoint as the speech engine."""

import ipaddress
import os
import socket
import threading
from contextlib import suppress
from typing import Any

import httpx2

from voxgauge.errors import InputError, RunError
from voxgauge.synthesis.engine import (
    KEY_VARIABLE,
    OPENAI_KEY_VARIABLE,
    EngineBusy,
    EngineFailure,
    EngineOptions,
    EngineUnreachable,
    Inputs,
    Reception,
    SpeechEngine,
    quoted,
)
from voxgauge.synthesis.request_body import RequestBodies
from voxgauge.synthesis.response import CUT_SHORT, error_of, read_audio, retry_after

_ENDPOINT = "/audio/speech"
_EXAMPLE = "http://localhost:8880/v1"
_CONNECT_SECONDS = 10
_CONNECT_ERRORS = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_BAD_REQUEST = (400, 422)


class ServerEngine(SpeechEngine):
    """Posts each text to the server at `url`, and reads the audio as it is streamed back."""

    def __init__(self, url: str, options: EngineOptions) -> None:
        self._url, self._sample_rate = _endpoint(url), options.sample_rate
        self._shown = str(self._url.copy_with(query=None))  # A query may hold a key.
        self._bodies = RequestBodies(options)
        self.settings, self.input_names = str(self._url), self._bodies.input_names
        self._key_variable = key_variable_for(self._url)
        self._headers = {"accept-encoding": "identity"}  # Compression would hold chunks back.
        if self._key_variable:
            self._headers["authorization"] = f"Bearer {_key(self._key_variable)}"
        # A proxy could read the key in plain HTTP, and cannot reach this machine's own servers.
        is_exposed = self._key_variable and self._url.scheme == "http"
        self._may_use_proxy = not (is_exposed or _is_loopback(self._url.host))
        self._tls = httpx2.create_ssl_context()
        self._clients: dict[int, httpx2.Client] = {}  # by thread, so that none waits for a pool
        self._has_answered = self._has_sent_audio = False

    def speak(self, inputs: Inputs, reception: Reception) -> None:
        try:
            self._request(inputs, reception)
        except _CONNECT_ERRORS as error:
            cause = quoted(str(error)) or "it did not answer"
            if self._has_answered:
                raise EngineUnreachable(f"cannot reach {self._shown}", cause) from None
            raise InputError(
                f"Cannot reach {self._shown}: {cause}. Check --url, and that the server is running."
            ) from None
        except httpx2.TimeoutException:
            raise TimeoutError from None
        except httpx2.RequestError as error:
            raise EngineFailure(CUT_SHORT, quoted(str(error)), is_transient=True) from None

    def _request(self, inputs: Inputs, reception: Reception) -> None:
        """Send the text, and send it again without any optional field that the server refuses."""

        def on_event(name: str, details: object) -> None:
            # Opening a connection is left out of the timings, as a real client keeps its own open.
            if name.endswith("send_request_headers.started"):
                reception.start_clock()

        left_out: set[str] = set()
        while True:
            reception.check(0)
            body = self._bodies.body(inputs, left_out)
            with self._client().stream(
                "POST",
                self._url,
                json=body,
                timeout=httpx2.Timeout(reception.max_seconds, connect=_CONNECT_SECONDS),
                extensions={"trace": on_event},
            ) as response:
                self._has_answered = True
                _acknowledge_at_once(response)
                if response.is_success:
                    read_audio(response, reception, self._sample_rate)
                    self._bodies.remember_refused(left_out, inputs)
                    self._has_sent_audio = True
                    return
                message = error_of(response)
            blamed = self._bodies.blamed_by(message, inputs, body)
            if response.status_code not in _BAD_REQUEST or not blamed:
                raise self._failure(response, quoted(message))
            left_out |= blamed

    def _client(self) -> httpx2.Client:
        """Return this thread's HTTP client, and create it on first use."""
        thread = threading.get_ident()
        if thread not in self._clients:
            try:
                self._clients[thread] = httpx2.Client(
                    headers=self._headers,
                    verify=self._tls,
                    trust_env=self._may_use_proxy,
                    follow_redirects=False,  # The key and the texts go only to the given server.
                )
            except (ValueError, httpx2.InvalidURL):
                raise InputError(
                    "A proxy variable, such as HTTPS_PROXY, is not usable. Correct or unset it."
                ) from None
        return self._clients[thread]

    def _failure(self, response: httpx2.Response, message: str) -> Exception:
        """Return the error for a status. It stops the run if the text cannot be the cause."""
        status, wait = response.status_code, retry_after(response.headers)
        answered = f"{self._shown} answered {status}"
        if message:
            answered += f" ({message})"
        if 300 <= status < 400:
            target = quoted(response.headers.get("location", "").partition("?")[0])
            return InputError(
                f"{self._shown} redirects to {target or 'another address'}, and redirects are not "
                "followed. If you trust that address, give it as --url."
            )
        # Once the server has sent audio, 403 and 404 may be about one text or one voice.
        if status in (401, 407) or (status == 403 and not self._has_sent_audio):
            if self._key_variable:
                return InputError(f"{answered}. Check the key in {self._key_variable}.")
            return InputError(f"{answered}. No key was sent: put it in {KEY_VARIABLE}.")
        if status in (404, 405, 501) and not self._has_sent_audio:
            return InputError(
                f"{answered}. Check --model, and that --url is a base address such as {_EXAMPLE}."
            )
        if status == 402 or "insufficient_quota" in message:
            return RunError(f"{answered}. Add credit, and run the same command again.")
        kind = f"the server answered {status}"
        if status == 429 or (status == 503 and wait is not None):
            failure: EngineFailure = EngineBusy(kind, message)
        else:
            failure = EngineFailure(kind, message, is_transient=status >= 500 or status == 408)
        failure.retry_after = wait
        return failure

    def notes(self) -> list[str]:
        return self._bodies.notes()

    def close(self) -> None:
        for client in list(self._clients.values()):
            client.close()


def _endpoint(base: str) -> httpx2.URL:
    """Return the address to post to. No message repeats `base`, which may hold a secret."""
    try:
        url = httpx2.URL(base.strip())
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65_535:
        raise InputError(f"--url must be an address such as {_EXAMPLE}.")
    if url.userinfo:
        raise InputError(
            f"--url must not hold a name or a password. Put the key in {KEY_VARIABLE}."
        )
    return url.copy_with(path=url.path.rstrip("/").removesuffix(_ENDPOINT) + _ENDPOINT)


def key_variable_for(url: httpx2.URL) -> str | None:
    """Return the variable that holds this server's key, if one does.

    Many people have OpenAI's key set all the time, so it goes to no other company's server.
    """
    variables = [KEY_VARIABLE]
    with suppress(httpx2.InvalidURL):
        openai = httpx2.URL(os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com")
        if _is_loopback(url.host) or (url.scheme, url.netloc) == (openai.scheme, openai.netloc):
            variables.append(OPENAI_KEY_VARIABLE)
    return next((name for name in variables if os.environ.get(name, "").strip()), None)


def _key(variable: str) -> str:
    """Return the API key in an environment variable, if it can be sent in a header."""
    key = os.environ[variable].strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(
            f"The key in {variable} has a line break or a character outside ASCII. Set it again."
        )
    return key


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _acknowledge_at_once(response: httpx2.Response) -> None:
    """Keep our own side from delaying the first chunk.

    Linux waits 40 ms before it acknowledges the headers, and a server that uses Nagle's algorithm
    holds the first chunk back until then.
    """
    stream: Any = response.extensions.get("network_stream")
    if stream and hasattr(socket, "TCP_QUICKACK"):
        with suppress(OSError):
            stream.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
