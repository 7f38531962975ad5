"""Defines what all speech engines have in common: their inputs, their audio and their failures."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import regex

from voxgauge.errors import InputError

KEY_VARIABLE, OPENAI_KEY_VARIABLE = "VOXGAUGE_API_KEY", "OPENAI_API_KEY"
# What an engine can be given for a clip. A dialogue also has ref_audio_S1, ref_audio_S2 and so on.
INPUT_NAMES = ("text", "lang", "voice", "ref_audio", "ref_text", "take")
PLACEHOLDER = regex.compile(r"(?<!\$)\{([A-Za-z_]\w*)\}")
_SPEAKER_PROMPT = regex.compile(r"ref_audio_S\d+")
_LONGEST_QUOTE = 300  # characters of an engine's own message
_SHORTEST_KEY = 6  # A shorter key, such as "none", is a dummy value and no secret.

Inputs = Mapping[str, str | Path]  # by name, without those that the item lacks


def is_input_name(name: str) -> bool:
    return name in INPUT_NAMES or bool(_SPEAKER_PROMPT.fullmatch(name))


@dataclass(frozen=True, kw_only=True)
class EngineOptions:
    """Holds the user's options for an engine, which are the same for every text."""

    model: str | None = None
    voice: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    sample_rate: int | None = None


class EngineFailure(Exception):
    """The engine made no audio for one text.

    Failures of the same `kind` have a similar cause. A transient one may not happen again, so the
    call is repeated.
    """

    def __init__(self, kind: str, detail: str = "", *, is_transient: bool = False) -> None:
        super().__init__(f"{kind}: {detail}" if detail else kind)
        self.kind, self.is_transient = kind, is_transient
        self.retry_after: float | None = None  # seconds, if the server asked for a pause


class EngineBusy(EngineFailure):
    """The server takes no requests for now. This is never the fault of a text."""


class EngineUnreachable(EngineFailure):
    """A server that has answered before does not answer now. This is never the fault of a text."""


class PcmFormat(NamedTuple):
    """Says how to read samples that have no header."""

    rate: int
    channels: int = 1
    is_float: bool = False  # 32-bit floats; otherwise 16-bit integers
    may_be_big_endian: bool = False


class Reception:
    """Collects the audio of one call, and records when each chunk of it arrived."""

    def __init__(self, max_seconds: float, max_bytes: int) -> None:
        self.max_seconds, self.max_bytes = max_seconds, max_bytes
        self.content = bytearray()
        self.arrivals: list[tuple[float, int]] = []  # the time, and the bytes received until then
        self.pcm: PcmFormat | None = None  # for the case that the content has no header
        self.is_pcm = False  # The content is known to have no header.
        self.watched: list[Path] = []  # files that the engine writes, whose size is limited too
        self.on_cancel: Callable[[], None] | None = None
        self.is_cancelled = False
        self.start_clock()

    def start_clock(self) -> None:
        """Mark the moment of the request. An engine calls this once it has prepared the request."""
        self._started = time.perf_counter()

    def now(self) -> float:
        """Return the seconds since the request."""
        return time.perf_counter() - self._started

    def add(self, chunk: bytes, arrived: float | None = None) -> None:
        """Add a chunk of audio, which arrived `arrived` seconds after the request, or just now."""
        arrived = self.now() if arrived is None else arrived
        self.check(len(self.content) + len(chunk))
        if chunk:
            self.content += chunk
            self.arrivals.append((arrived, len(self.content)))

    def check(self, n_bytes: int) -> None:
        """Raise an EngineFailure if the call is over, or its answer has grown too large."""
        if self.is_cancelled:
            raise EngineFailure("the call was cancelled")
        if n_bytes > self.max_bytes:
            limit = f"the limit for this text is {self.max_bytes // 2**20} MB"
            raise EngineFailure("the engine sent too much", limit)

    def cancel(self) -> None:
        self.is_cancelled = True
        if self.on_cancel:
            self.on_cancel()


class SpeechEngine(ABC):
    """Turns a text into audio. Several threads may call `speak` at once."""

    settings: object  # all that can change the audio of every clip; only its hash is stored
    input_names: Collection[str]  # the inputs that it can use

    @abstractmethod
    def speak(self, inputs: Inputs, reception: Reception) -> None:
        """Send one text, and add the audio to `reception` as it arrives.

        Raise an EngineFailure if this text failed, or a VoxgaugeError if no text could work.
        """

    def check_inputs(self, inputs: Inputs) -> None:  # noqa: B027 (optional)
        """Raise an InputError if the engine cannot be called with these. Nothing is called yet."""

    def notes(self) -> list[str]:
        """Return what the user should know after the run."""
        return []

    def close(self) -> None:  # noqa: B027 (optional)
        """Release connections and the like."""


def placeholders_in(template: str, option: str, others: Collection[str] = ()) -> list[str]:
    """Return the names in braces, and refuse one that is neither an input nor in `others`."""
    names: list[str] = PLACEHOLDER.findall(template)
    for name in names:
        if not (is_input_name(name) or name in others):
            choices = ", ".join(f"{{{choice}}}" for choice in (*others, *INPUT_NAMES))
            raise InputError(f"{option} has no placeholder {{{name}}}. Choose from {choices}.")
    return names


def without_keys(message: str) -> str:
    """Return the message with "[key]" in place of any API key from the environment."""
    for variable in (KEY_VARIABLE, OPENAI_KEY_VARIABLE):
        key = os.environ.get(variable, "").strip()
        if len(key) >= _SHORTEST_KEY:
            # A server may repeat the key inside JSON, where some characters get a backslash.
            pattern = "".join(rf"\\*{regex.escape(character)}" for character in key)
            message = regex.sub(pattern, "[key]", message)
    return message


def quoted(message: str, *, keep_end: bool = False) -> str:
    """Return an engine's own words as one short line, without any key that they repeat."""
    line = " ".join(regex.sub(r"\p{Cc}|\p{Cs}", " ", without_keys(message)).split()).rstrip(".")
    if len(line) <= _LONGEST_QUOTE:
        return line
    return f"...{line[-_LONGEST_QUOTE:]}" if keep_end else f"{line[:_LONGEST_QUOTE]}..."
