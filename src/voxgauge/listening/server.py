"""The web server of a test: Flask, served by Waitress.

Every address starts with the test's secret. None names a file, and none gives results. The
listeners' network addresses are never read.
"""

import hmac
import logging
import math
import os
import socket
from contextlib import suppress
from importlib.resources import files
from typing import Any

import waitress
from flask import Flask, Response, abort, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from limits import RateLimitItem, RateLimitItemPerMinute, RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from werkzeug.exceptions import HTTPException

from voxgauge.errors import InputError, RunError
from voxgauge.listening.sessions import ANY_LANGUAGE, ListeningTest, current_trial
from voxgauge.listening.store import Trial

USUAL_PORT = 8765
MAX_LISTENERS = 5_000
MAX_BODY_BYTES = 2_048
MAX_ID_LENGTH = 128
REQUESTS_OF_A_LISTENER = RateLimitItemPerSecond(100, 5)
REQUESTS_TO_ARRIVE = RateLimitItemPerSecond(1_000, 5)  # for the page and for joining, in all
NEW_LISTENERS = RateLimitItemPerMinute(300)
_MAX_HEADER_BYTES = 32_768
_MAX_CONNECTIONS = 500  # A browser keeps several open.
_IDLE_SECONDS = 20
_TOO_EARLY = 425
_ASSETS = {"listen.css": "text/css", "listen.js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "media-src blob:; img-src data:; base-uri 'none'; form-action 'none'"
    ),
    "Referrer-Policy": "no-referrer",  # The address of the page holds the secret.
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_LOG = logging.getLogger("voxgauge")


def create_app(test: ListeningTest) -> Flask:
    """Return the web application that serves the test's page and audio, and takes the answers."""
    app = Flask(__name__, static_folder=None, template_folder="page")
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    limiter = FixedWindowRateLimiter(MemoryStorage())

    def limit(rate: RateLimitItem, key: str) -> None:
        """Refuse the request if too many with this key have come."""
        if not limiter.hit(rate, key):
            abort(429)

    def trials_of(token: str) -> list[Trial]:
        trials = test.store.trials(token)
        if not trials:
            abort(404)
        limit(REQUESTS_OF_A_LISTENER, token)
        return trials

    def language() -> str:
        lang = request.args.get("lang", ANY_LANGUAGE)
        return lang if lang in test.wording else abort(404)

    @app.url_value_preprocessor
    def check_secret(_: str | None, values: dict[str, Any] | None) -> None:
        """Refuse any request whose address does not start with the test's secret."""
        secret = (values or {}).pop("secret", "")
        if not hmac.compare_digest(secret.encode(), test.settings.secret.encode()):
            abort(404)

    @app.get("/<secret>/")
    def page() -> str:
        limit(REQUESTS_TO_ARRIVE, "all")
        lang = language()
        words, minutes = test.wording[lang], test.minutes[lang]
        return render_template("listen.html", words=words, minutes=minutes, kind=test.kind)

    @app.get("/<secret>")
    def page_without_slash() -> ResponseReturnValue:
        # The address is relative, since a proxy may serve the test under another host and path.
        query = request.query_string.decode("ascii", "ignore")
        return "", 308, {"Location": f"{test.settings.secret}/?{query}"}

    @app.get("/<secret>/page/<name>")
    def asset(name: str) -> Response:
        limit(REQUESTS_TO_ARRIVE, "all")
        if name not in _ASSETS:
            abort(404)
        return Response((files(__package__) / "page" / name).read_bytes(), mimetype=_ASSETS[name])

    @app.post("/<secret>/session")
    def session() -> Response:
        """Resume a listener's session. With `start`, begin one if there is none."""
        limit(REQUESTS_TO_ARRIVE, "all")
        body = _json_body()
        listener_id = body.get("listener")
        if not (isinstance(listener_id, str) and _is_valid_id(listener_id)):
            abort(400)
        token = test.store.token_of(listener_id)
        if token is None and body.get("start") is True:
            if test.store.n_listeners() >= MAX_LISTENERS:
                abort(403)
            limit(NEW_LISTENERS, "all")
            token = test.join(listener_id, language())
        return jsonify(test.state(token) if token else {})

    @app.get("/<secret>/<token>/<int:position>/<int:slot>")
    def audio(token: str, position: int, slot: int) -> Response:
        """Send one clip of the listener's current trial. `slot` is its place in the trial."""
        trial = current_trial(trials_of(token))
        if trial is None or trial.position != position or slot >= len(trial.clips):
            abort(404)
        # A file's own time or tag would tell which clips were made together, so none is sent.
        return Response(test.audio(token, trial, slot), mimetype="audio/wav")

    @app.post("/<secret>/<token>/<int:position>")
    def answer(token: str, position: int) -> ResponseReturnValue:
        """Store the answer to a trial, if its clips had time to play, and send the next state."""
        trials, value = trials_of(token), _json_body().get("answer")
        if position >= len(trials) or type(value) is not int or value not in test.kind.points:
            abort(400)
        trial = trials[position]
        if trial.answer is None:
            wait = test.seconds_until_heard(token, trial)
            if math.isinf(wait):
                abort(409)
            if wait:
                return jsonify(wait=wait), _TOO_EARLY
            test.answer(token, trial, value)
        return jsonify(test.state(token))

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Response:
        return Response(error.name, error.code, mimetype="text/plain")

    @app.errorhandler(RunError)
    def report(error: RunError) -> Response:
        _LOG.error("%s Listeners' pages keep trying.", error)
        return Response("Service Unavailable", 503, mimetype="text/plain")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app


def _json_body() -> dict[str, Any]:
    try:
        body = request.get_json(silent=True)
    except RecursionError:
        body = None
    return body if isinstance(body, dict) else abort(400)


def _is_valid_id(listener_id: str) -> bool:
    """Return whether a listener's id is acceptable.

    One with a brace is a placeholder that the platform did not fill, so many people would share it.
    """
    is_text = 0 < len(listener_id) <= MAX_ID_LENGTH and listener_id.isprintable()
    return is_text and "{" not in listener_id


def open_socket(host: str, port: int | None, last_port: int) -> socket.socket:
    """Return a socket that listens on the port that the user asks for, where 0 is any free one.

    The links of a test that was served before hold its `last_port`, so that one is preferred.
    """
    if port:
        ports = [port]
    elif port == 0:
        ports = [last_port, 0]
    elif last_port:
        ports = [last_port]
    else:
        ports = [USUAL_PORT, 0]
    *preferred, chosen = ports
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for first_choice in preferred:
        with suppress(OSError):
            return socket.create_server((host, first_choice), family=family)
    try:
        return socket.create_server((host, chosen), family=family)
    except OSError as error:
        cause = (
            os.strerror(error.errno) if error.errno and error.errno > 0 else "the host is unknown"
        )
        raise InputError(
            f"Cannot listen on {host}, port {chosen}: {cause}. "
            "If this test is not running already, choose another --host or --port."
        ) from None


def serve(test: ListeningTest, listening_socket: socket.socket) -> None:
    """Answer requests until the user interrupts."""
    logging.getLogger("waitress").setLevel(logging.ERROR)  # It warns whenever requests queue.
    waitress.create_server(
        create_app(test),
        sockets=[listening_socket],
        ident="",
        max_request_body_size=MAX_BODY_BYTES,
        max_request_header_size=_MAX_HEADER_BYTES,
        connection_limit=_MAX_CONNECTIONS,
        channel_timeout=_IDLE_SECONDS,
        cleanup_interval=_IDLE_SECONDS // 4,
        asyncore_use_poll=True,
    ).run()
