"""The subcommand `voxgauge listen`."""

import re
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from voxgauge.cli.shared import app, print_lines
from voxgauge.errors import InputError
from voxgauge.wording import counted, in_words

if TYPE_CHECKING:
    from voxgauge.listening.sessions import ListeningTest

_MAX_MINUTES = 45  # ITU-T P.800 allows no longer session.


@app.command(sort_key=3)
def listen(
    *runs: Path,
    test: Literal["mos", "similarity", "cmos"] | None = None,
    out_dir: Path,
    host: str = "127.0.0.1",
    port: int | None = None,
    minutes: float | None = None,
    items: int | None = None,
    completion_code: str | None = None,
    common: bool = False,
) -> None:
    """Build a listening test from runs and serve it. The same command resumes it.

    Args:
        runs: Run folders of the same items.
        test: What listeners rate: the quality of a clip (mos), its likeness to the voice prompt
            (similarity), or the better of two clips (cmos).
        out_dir: The folder for the test and its ratings.
        host: The address to listen on. Default: 127.0.0.1, which only this machine can reach.
        port: The port. Default: the one that the test had before, or 8765, or any free one.
        minutes: About how long each listener works. Default: 10.
        items: The largest number of items in the test. They are chosen at random. Default: 100.
        completion_code: The code that listeners get at the end. Default: a random one.
        common: Leave out the items that any run lacks.
    """
    from voxgauge.listening.building import open_or_build
    from voxgauge.listening.folder import write_settings
    from voxgauge.listening.server import open_socket, serve
    from voxgauge.listening.sessions import ListeningTest
    from voxgauge.run import BriefRun

    _check_options(port, minutes, items, completion_code)
    if not host.strip():  # The operating system would take that for every address.
        raise InputError("--host is empty. Give an address, such as 127.0.0.1.")
    folder = out_dir.expanduser()
    opened = [BriefRun.load(run) for run in runs]
    stored = open_or_build(folder, opened, test, max_items=items, common=common)
    with open_socket(host, port, stored.port) as socket:
        address, port = socket.getsockname()[:2]
        changes = {"port": port, "minutes": minutes, "completion_code": completion_code}
        given = {name: value for name, value in changes.items() if value is not None}
        settings = stored.model_copy(update=given)
        served = ListeningTest(folder, settings)
        with closing(served.store):
            write_settings(folder, settings)
            print_lines(*_announcement(served, host, address))
            sys.stdout.flush()
            # A service manager stops a server with SIGTERM, which then acts like Ctrl+C.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt):
                serve(served, socket)
            print_lines("", _progress(served))
    names = " ".join(map(str, runs)) or "RUN..."
    print_lines(f"For the result, run: voxgauge compare {names} --ratings {out_dir}")


def _check_options(
    port: int | None, minutes: float | None, items: int | None, completion_code: str | None
) -> None:
    if port is not None and not 0 <= port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {port}.")
    if minutes is not None and not 0 < minutes <= _MAX_MINUTES:
        raise InputError(f"--minutes must be above 0 and at most {_MAX_MINUTES}, not {minutes:g}.")
    if items is not None and items < 1:
        raise InputError(f"--items must be 1 or more, not {items}.")
    if completion_code is not None and not re.fullmatch(r"[\w-]{1,64}", completion_code):
        raise InputError("--completion-code takes the code alone: letters and digits, no link.")


def _announcement(test: "ListeningTest", host: str, address: str) -> Iterator[str]:
    """Yield the lines that describe the test and give its link. `address` is the IP of `host`."""
    from socket import gethostname

    from voxgauge.listening.kinds import DROPPING_RULE
    from voxgauge.listening.sessions import ANY_LANGUAGE

    settings, stimuli = test.settings, test.store.stimuli.values()
    systems = list(settings.systems)
    if any(stimulus.role == "human" for stimulus in stimuli):
        systems.append("the human recordings")
    size = counted(len({stimulus.item for stimulus in stimuli}), "item")
    yield f"A {settings.kind} test of {in_words(systems)}, on {size}."
    yield f"Each listener needs about {counted(test.minutes[ANY_LANGUAGE], 'minute')}."
    yield from settings.notes
    yield DROPPING_RULE
    if test.store.n_listeners():
        yield _progress(test)

    if ip_address(address).is_unspecified:
        host = gethostname()
    elif ":" in host:
        host = f"[{host}]"
    link = f"http://{host}:{settings.port}/{settings.secret}/"
    yield ""
    yield f"Link: {link}"
    if len(test.languages) > 1:
        yield (
            f"That link mixes the languages {in_words(test.languages)}. "
            f"To give a listener only one, add ?lang={test.languages[0]} or the like."
        )
    yield "For Prolific, add ?PROLIFIC_PID={{%PROLIFIC_PID%}} to the link."
    yield f"Completion code: {settings.completion_code}"
    if ip_address(address).is_loopback:
        yield "Only this machine can open the link. For others, use --host or an HTTPS proxy."
    else:
        yield "Other machines can open the link, and it is not encrypted. Put it behind HTTPS."
    yield "Press Ctrl+C to stop. The same command resumes the test."


def _progress(test: "ListeningTest") -> str:
    """Return a sentence that says how many ratings and listeners the test has so far."""
    sessions = test.store.all_trials().values()
    n_finished = sum(trials[-1].answer is not None for trials in sessions)
    answered = [trial for trials in sessions for trial in trials if trial.answer is not None]
    n_ratings = sum(trial.purpose == "rating" for trial in answered)
    return (
        f"{test.folder} holds {counted(n_ratings, 'rating')} by "
        f"{counted(len(sessions), 'listener')}, of whom {n_finished:,} finished."
    )
