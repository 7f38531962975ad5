"""Runs a program as the speech engine. It starts once for each text, never through a shell."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from voxgauge.errors import InputError, RunError
from voxgauge.manifests.paths import is_file
from voxgauge.records.files import stamp_of
from voxgauge.synthesis.engine import (
    PLACEHOLDER,
    EngineFailure,
    EngineOptions,
    Inputs,
    PcmFormat,
    Reception,
    SpeechEngine,
    is_input_name,
    placeholders_in,
    quoted,
)

_OWN_PLACEHOLDERS = ("out", "model")  # Their values do not come from the manifest.
_NEEDED_IF_NAMED = {  # what to tell the user if the command has this placeholder and a row no value
    "voice": "Fill in its voice_id, or pass --voice",
    "lang": "Fill in its lang, or pass --lang",
    "ref_audio": "Fill in its ref_audio",
}
_SHELL_OPERATORS = ("|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1")
_RUN_BY_A_SHELL = (".bat", ".cmd")
_WEIGHTS_SUFFIXES = (".onnx", ".pt", ".pth", ".ckpt", ".safetensors", ".gguf", ".bin")
_READ_BYTES = 2**16


class CommandEngine(SpeechEngine):
    """Runs the command in `template`, with each placeholder such as {out} filled in.

    The program gets the text on standard input. It writes its audio to {out} or, if the command has
    none, to standard output.
    """

    def __init__(self, template: str, options: EngineOptions) -> None:
        self._words, self._options = _split(template), options
        self._names = {name for word in self._words for name in _placeholders_of(word)}
        self.input_names = {"text", *filter(is_input_name, self._names)}
        program = shutil.which(self._words[0])
        if program is None:
            raise InputError(
                f"--command: {self._words[0]} is not a program that can be run. "
                "Install it, or give its full path."
            )
        if program.lower().endswith(_RUN_BY_A_SHELL) and self._names - set(_OWN_PLACEHOLDERS):
            raise InputError(
                f"--command: a shell runs {program}, and would read your texts as commands. "
                "Call the program itself, or let it read the text from standard input."
            )
        self._program = program
        self._check_options()
        # The weights are part of the settings, so that new weights make the clips again.
        paths = [options.model or "", *(word.rpartition("=")[2] for word in self._words)]
        weights = [path for path in paths if path.endswith(_WEIGHTS_SUFFIXES) and is_file(path)]
        self.settings = self._words, list(map(stamp_of, weights))

    def _check_options(self) -> None:
        options = self._options
        if options.fields:
            raise InputError(
                "--field works only with --url and --function. Write the option in the command."
            )
        for name, value in (("model", options.model), ("voice", options.voice)):
            if value and name not in self._names:
                raise InputError(
                    f"--{name} has no effect, as --command has no {{{name}}}. "
                    "Add that placeholder, or leave the option out."
                )
        if "model" in self._names and not options.model:
            raise InputError("--command has {model}. Give its value with --model.")

    def check_inputs(self, inputs: Inputs) -> None:
        for name, advice in _NEEDED_IF_NAMED.items():
            if name in self._names and name not in inputs:
                raise InputError(f"--command has {{{name}}}, and this row has none. {advice}.")
        voice = str(inputs.get("voice", ""))
        if voice.startswith("-") and "{voice}" in self._words:
            raise InputError(f"the voice {voice!r} would be read as an option. Rename it.")

    def speak(self, inputs: Inputs, reception: Reception) -> None:
        if self._options.sample_rate:
            reception.pcm = PcmFormat(self._options.sample_rate)
        with tempfile.TemporaryDirectory(prefix="voxgauge-", ignore_cleanup_errors=True) as scratch:
            out, messages, text = (Path(scratch, name) for name in ("clip.wav", "messages", "text"))
            text.write_bytes(f"{inputs['text']}\n".encode())
            reception.watched = [out, messages]
            values = {**inputs, "out": out, "model": self._options.model or ""}
            code = self._run(self._arguments(values), text, messages, reception)
            finished = reception.now()
            if code:
                how = f"exited with code {code}" if code > 0 else f"was ended by signal {-code}"
                raise EngineFailure(f"the command {how}", _last_messages(messages))
            if is_file(out):
                reception.check(out.stat().st_size)
                reception.add(out.read_bytes(), finished)
            if not reception.content:
                place = "{out}" if "out" in self._names else "standard output, and has no {out}"
                raise EngineFailure(
                    f"the command wrote nothing to {place}", _last_messages(messages)
                )

    def _arguments(self, values: Inputs) -> list[str]:
        """Return the command's arguments, with the values in place of the placeholders."""
        arguments = [self._program]
        for word in self._words[1:]:
            argument = PLACEHOLDER.sub(lambda match: self._value(match[1], values), word)
            # The space keeps a text such as "-5 degrees" from being read as an option.
            is_like_an_option = argument.startswith("-") and not word.startswith("-")
            arguments.append(f" {argument}" if is_like_an_option else argument)
        return arguments

    def _value(self, name: str, values: Inputs) -> str:
        """Return a placeholder's value. Braces that are no placeholder stay as they are."""
        return str(values.get(name, "")) if name in self._names else f"{{{name}}}"

    def _run(self, arguments: list[str], text: Path, messages: Path, reception: Reception) -> int:
        """Run the program to its end, and return its exit code."""
        with text.open("rb") as stdin, messages.open("wb") as stderr:
            reception.start_clock()
            try:
                process = subprocess.Popen(
                    arguments,
                    stdin=stdin,
                    stdout=stderr if "out" in self._names else subprocess.PIPE,
                    stderr=stderr,
                    env={"PYTHONIOENCODING": "utf-8", **os.environ},
                    start_new_session=True,  # so that its children can be ended with it
                )
            except (OSError, ValueError) as error:
                raise RunError(f"Cannot start {self._words[0]}: {error}.") from None
        with process:
            reception.on_cancel = lambda: _kill(process)
            try:
                reception.check(0)  # The call may have been cancelled while the program started.
                while process.stdout and (chunk := os.read(process.stdout.fileno(), _READ_BYTES)):
                    reception.add(chunk)
                return process.wait()
            except EngineFailure:
                _kill(process)
                raise


def _split(template: str) -> list[str]:
    """Return the words of a command as a shell would split them, and refuse shell operators."""
    lexer = shlex.shlex(template, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":  # Paths have backslashes there.
        lexer.escape = ""
    try:
        words = list(lexer)
    except ValueError as error:
        raise InputError(
            f"Cannot read --command: {str(error).lower()}. Check its quotes."
        ) from None
    if not words:
        raise InputError("--command is empty. Give one such as 'piper -m VOICE -f {out}'.")
    if operators := [word for word in words if word in _SHELL_OPERATORS]:
        raise InputError(
            f"--command has {operators[0]}, but no shell runs it. The text goes to standard input, "
            "and the audio comes from {out} or standard output. Put a pipeline in a script."
        )
    return [str(Path.home() / word[2:]) if word.startswith("~/") else word for word in words]


def _placeholders_of(word: str) -> list[str]:
    """Return the placeholders of one argument.

    An argument with spaces in it may be a script for `sh -c` or `python -c`. Braces are common in
    those, and a value from the manifest could be run as code.
    """
    if len(word.split()) < 2:
        return placeholders_in(word, "--command", _OWN_PLACEHOLDERS)
    names: list[str] = PLACEHOLDER.findall(word)
    if unsafe := [name for name in names if is_input_name(name)]:
        raise InputError(
            f"--command has {{{unsafe[0]}}} inside a longer argument, where a shell could run it "
            "as code. Make it an argument of its own."
        )
    return [name for name in names if name in _OWN_PLACEHOLDERS]


def _kill(process: subprocess.Popen[bytes]) -> None:
    """End the process and its children, unless it has ended already."""
    if process.returncode is not None:  # Its number may now be another program's.
        return
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def _last_messages(messages: Path) -> str:
    """Return the last of what the program printed, which is where it says what went wrong."""
    with messages.open("rb") as file:
        file.seek(max(messages.stat().st_size - _READ_BYTES, 0))
        return quoted(file.read(_READ_BYTES).decode(errors="replace"), keep_end=True)
