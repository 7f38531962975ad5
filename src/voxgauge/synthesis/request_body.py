"""Builds the JSON that is sent to a speech server, and remembers the fields that it refused.

OpenAI defines `input`, `model`, `voice`, `response_format` and `stream_format`, and allows no other
field. Kokoro-FastAPI and vLLM-Omni add `stream`. vLLM-Omni also takes `language` as an English
name, and a voice prompt as `ref_audio` and `ref_text`, but some of its models refuse those.
"""

import base64
import mimetypes
import re
from collections.abc import Collection
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from babel import Locale

from voxgauge.synthesis.engine import PLACEHOLDER, EngineOptions, Inputs, placeholders_in
from voxgauge.wording import in_words

_PROMPT = ("ref_audio", "ref_text")


class RequestBodies:
    """Builds each request's JSON, with all of an item's fields but those that the server refused.

    A refusal is remembered with the field's value. If one voice prompt is too short, or the model
    lacks one language, the other items are still sent with theirs.
    """

    def __init__(self, options: EngineOptions) -> None:
        self._options = options
        self._refused: set[tuple[str, object]] = set()
        self.input_names = {"text", "voice", "lang", *_PROMPT}
        for value in options.fields.values():
            if isinstance(value, str):
                self.input_names.update(placeholders_in(value, "--field"))

    def _optional(self, inputs: Inputs) -> dict[str, object]:
        """Return the fields that the request can do without. None of them is the user's own."""
        fields: dict[str, object] = {"stream": True, "stream_format": "audio"}
        if "lang" in inputs:
            fields["language"] = _language_name(str(inputs["lang"]))
        is_prompt_removed = self._options.fields.get("ref_audio", "") is None
        if "ref_audio" in inputs and not is_prompt_removed:
            fields |= {name: inputs[name] for name in _PROMPT if name in inputs}
            # Beside a prompt, a voice_id may be only the label of a speaker.
            if "voice" in inputs and not self._options.voice:
                fields["voice"] = inputs["voice"]
        return {name: value for name, value in fields.items() if name not in self._options.fields}

    def body(self, inputs: Inputs, without: Collection[str] = ()) -> dict[str, Any]:
        """Return the JSON for one text. `without` names optional fields to leave out."""
        fields: dict[str, object] = {
            "input": inputs["text"],
            "model": self._options.model,
            "voice": inputs.get("voice"),
            "response_format": "pcm",
        }
        for name, value in self._optional(inputs).items():
            is_left_out = name in without or (name, value) in self._refused
            fields[name] = None if is_left_out else _as_json(value)
        fields |= {name: _filled(value, inputs) for name, value in self._options.fields.items()}
        return {name: value for name, value in fields.items() if value is not None}

    def blamed_by(self, message: str, inputs: Inputs, body: Collection[str]) -> set[str]:
        """Return the optional fields of the body that the server's error message names."""
        sent = self._optional(inputs).keys() & set(body)
        blamed = {name for name in sent if re.search(rf"\b{name}\b", message, re.IGNORECASE)}
        return blamed | (sent & set(_PROMPT)) if "ref_audio" in blamed else blamed

    def remember_refused(self, names: Collection[str], inputs: Inputs) -> None:
        """Leave these fields out of later requests in which they have the same values.

        Call this only if the request worked without them, which shows that they were the cause.
        """
        optional = self._optional(inputs)
        self._refused.update((name, optional[name]) for name in names)

    def notes(self) -> list[str]:
        names = sorted({name for name, _ in self._refused})
        if not names:
            return []
        return [f"Where the server refused {in_words(names)}, the text was sent without."]


def _filled(value: object, inputs: Inputs) -> object:
    """Return the value of a `--field` with the item's inputs in place of its placeholders."""
    if not isinstance(value, str):
        return value
    if whole := PLACEHOLDER.fullmatch(value):
        own = inputs.get(whole[1])
        return int(str(own)) if whole[1] == "take" and str(own).isdecimal() else _as_json(own)
    return PLACEHOLDER.sub(lambda match: str(inputs.get(match[1], "")), value)


def _as_json(value: object) -> object:
    """Return a file as a data URL, and any other value unchanged."""
    return _data_url(value, value.stat().st_mtime_ns) if isinstance(value, Path) else value


@lru_cache(maxsize=8)
def _data_url(prompt: Path, changed_at: int) -> str:
    """Return a voice prompt as a base64 data URL. `changed_at` is only part of the cache key."""
    kind = "audio/wav" if prompt.suffix.lower() == ".wav" else mimetypes.guess_type(prompt.name)[0]
    return f"data:{kind or 'audio/wav'};base64,{base64.b64encode(prompt.read_bytes()).decode()}"


@cache
def _language_name(code: str) -> str:
    return str(Locale("en").languages.get(code, code))
