"""Calls a Python function as the speech engine. It returns a clip, or yields it in chunks."""

import asyncio
import inspect
import os
import sys
import threading
import traceback
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from types import CodeType
from typing import Any

from voxgauge.audio.types import Waveform
from voxgauge.errors import InputError
from voxgauge.manifests.embedded import read_audio_value
from voxgauge.manifests.paths import is_file
from voxgauge.synthesis.engine import (
    INPUT_NAMES,
    EngineFailure,
    EngineOptions,
    Inputs,
    PcmFormat,
    Reception,
    SpeechEngine,
    is_input_name,
    quoted,
)

_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class FunctionEngine(SpeechEngine):
    """Calls a function with the text, and with those other inputs that it has parameters for."""

    def __init__(self, function: str | Callable[..., Any], options: EngineOptions) -> None:
        self._function = _imported(function) if isinstance(function, str) else function
        if not callable(self._function):
            raise InputError(
                f"--function: {function} is not a function. Name one that takes a text."
            )
        self._sample_rate = options.sample_rate
        self._fixed = {"model": options.model} if options.model else {}
        self._fixed |= options.fields
        self._read_parameters(options)
        self.settings = _identity(self._function)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def _read_parameters(self, options: EngineOptions) -> None:
        """Find which inputs the function takes, and check that it can be called with them."""
        parameters = list(inspect.signature(self._function).parameters.values())
        if not parameters:
            raise InputError("--function: the function must take the text as its first argument.")
        first, *rest = parameters
        self._text_keyword = first.name if first.kind is first.KEYWORD_ONLY else None
        named = {parameter.name: parameter for parameter in rest if parameter.kind in _BY_NAME}
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        self.input_names = {"text", *filter(is_input_name, named)}
        if takes_any:
            self.input_names |= set(INPUT_NAMES)
        if isinstance(self._function, partial):  # What the user has bound stays as it is.
            self.input_names -= self._function.keywords.keys()
        given = [*self._fixed, "voice"] if options.voice else list(self._fixed)
        for name in given:
            if name not in named and not takes_any:
                raise InputError(
                    f"--function: {name} was given, but the function does not take it. "
                    "Add that parameter, or leave the option out."
                )
        self._required = [name for name, one in named.items() if one.default is one.empty]
        for name in self._required:
            if not (is_input_name(name) or name in self._fixed):
                raise InputError(
                    f"--function: the function needs {name}. Give it with --field {name}=VALUE. "
                    f"After the text, it can also take {', '.join(INPUT_NAMES[1:])}."
                )

    def speak(self, inputs: Inputs, reception: Reception) -> None:
        keywords: dict[str, Any] = dict.fromkeys(self._required)
        keywords |= {name: str(value) for name, value in inputs.items()} | self._fixed
        if "take" in inputs and str(inputs["take"]).isdecimal():
            keywords["take"] = int(str(inputs["take"]))
        text = keywords.pop("text")
        if self._text_keyword:
            call = partial(self._function, **{self._text_keyword: text}, **keywords)
        else:
            call = partial(self._function, text, **keywords)
        reception.start_clock()
        for chunk in self._chunks(call):
            self._receive(chunk, reception)

    def _chunks(self, call: Callable[[], Any]) -> Iterator[Any]:
        """Yield what the function returns or yields. Whatever it raises is the engine's failure."""
        try:
            result = call()
            if inspect.isawaitable(result):
                result = self._awaited(result)
            if isinstance(result, AsyncIterator):
                end = object()
                while (chunk := self._awaited(anext(result, end))) is not end:
                    yield chunk
            elif isinstance(result, Iterator):
                yield from result
            else:
                yield result
        except (Exception, SystemExit) as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            detail = quoted(f"{error} ({Path(frame.filename).name}, line {frame.lineno})")
            raise EngineFailure(f"the function raised {type(error).__name__}", detail) from error

    def _awaited(self, awaitable: Any) -> Any:
        """Wait for an awaitable and return its result.

        All of them run on one event loop, because an asynchronous client belongs to its loop.
        """

        async def wait() -> Any:
            return await awaitable

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_run_loop, args=(self._loop,), daemon=True).start()
        return asyncio.run_coroutine_threadsafe(wait(), self._loop).result()

    def _receive(self, chunk: Any, reception: Reception) -> None:
        """Add one result of the function to the reception: samples, bytes or a file's path."""
        rate = self._sample_rate
        if isinstance(chunk, Mapping) and "audio" in chunk:  # as a transformers pipeline gives it
            chunk, rate = chunk["audio"], chunk.get("sampling_rate", chunk.get("sample_rate", rate))
        if isinstance(chunk, tuple) and len(chunk) == 2 and isinstance(chunk[0], bytes):
            chunk, rate = chunk
        if rate is None and hasattr(chunk, "shape"):
            raise InputError(
                "--function: the function gave samples without their rate. "
                "Return (samples, rate), or pass --sample-rate."
            )
        try:
            audio = read_audio_value(chunk, rate)
        except InputError as error:
            raise EngineFailure("the function gave no audio", quoted(str(error))) from None
        if isinstance(audio, Waveform):
            pcm = PcmFormat(audio.rate, is_float=True)
            if reception.content and reception.pcm != pcm:
                raise EngineFailure("the function changed its sample rate or format within a clip")
            reception.pcm, reception.is_pcm = pcm, True
            reception.add(audio.samples.astype("<f4").tobytes())
        elif isinstance(audio, bytes):
            if audio and not reception.content:
                reception.pcm = PcmFormat(rate) if rate else None
            reception.add(audio)
        elif audio is not None:
            finished = reception.now()
            if not is_file(audio):
                raise EngineFailure("the function gave text that names no file", quoted(audio))
            reception.check(Path(audio).stat().st_size)
            reception.add(Path(audio).read_bytes(), finished)

    def close(self) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)


def _run_loop(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


def _imported(reference: str) -> Any:
    """Return what MODULE:NAME or FILE.py:NAME names. A module may be in the working folder."""
    module, _, name = reference.rpartition(":")
    if not (module and name):
        raise InputError(f"--function {reference}: write MODULE:NAME, such as my_tts:speak.")
    folder = Path.cwd()
    if module.endswith(".py"):
        file = Path(module).expanduser().absolute()
        if not is_file(file):
            raise InputError(f"--function {reference}: {module} does not exist.")
        folder, module = file.parent, file.stem
    if os.fspath(folder) not in sys.path:
        sys.path.insert(0, os.fspath(folder))
    try:
        return reduce(getattr, name.split("."), import_module(module))
    except (Exception, SystemExit) as error:
        cause = quoted(f"{type(error).__name__}: {error}")
        raise InputError(f"--function {reference}: cannot load it. {cause}.") from error


def _identity(function: Any) -> object:
    """Return a description of a function: its name, its code and its default or bound arguments.

    The description is the same in the next process, so that a run can resume.
    """
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return _identity(function.func), _stable_form((function.args, function.keywords))
    if not inspect.isroutine(function):
        function = function.__call__
    parts = (
        getattr(function, name, None) for name in ("__code__", "__defaults__", "__kwdefaults__")
    )
    return function.__qualname__, _stable_form(tuple(parts))


def _stable_form(value: object) -> object:
    """Return the value without anything that differs between processes, such as an address."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _stable_form(value.co_consts)
    if isinstance(value, tuple):
        return [_stable_form(part) for part in value]
    if isinstance(value, dict):
        return {key: _stable_form(part) for key, part in value.items() if isinstance(key, str)}
    return value if isinstance(value, str | bytes | int | float | Path | None) else None
