"""The subcommand `voxgauge synth`, which calls a speech engine for each item and times it."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from voxgauge.cli.flags import Columns, Several
from voxgauge.cli.shared import app, print_lines
from voxgauge.errors import InputError
from voxgauge.options import names
from voxgauge.wording import counted

_FAILURES_LISTED = 10


@app.command(sort_key=5)
def synth(
    benchmark: str,
    /,
    *,
    wav_dir: Path,
    command: str | None = None,
    url: str | None = None,
    function: str | None = None,
    model: str | None = None,
    voice: str | None = None,
    field: Sequence[str] = (),
    sample_rate: int | None = None,
    revision: str | None = None,
    takes: int | None = None,
    concurrency: int = 1,
    warmup: int = 1,
    timeout: float | None = None,
    lang: str | None = None,
    subsets: Several = None,
    columns: Columns = None,
    data: Path | None = None,
) -> None:
    """Speak each item through a command, a server or a function, and time the engine.

    Args:
        benchmark: A manifest, a benchmark's folder, or a benchmark's name, such as stress.
        wav_dir: Where the clips and their timings go. Clips that are up to date are kept.
        command: A program that reads the text from standard input and writes the file {out},
            as in 'piper -m VOICE -f {out}'. The command may also hold {voice}, {lang}, {ref_audio}
            and {ref_text}.
        url: The base address of an OpenAI-compatible server, such as http://localhost:8880/v1.
            Its key is read from VOXGAUGE_API_KEY.
        function: A Python function or generator, as MODULE:NAME. It takes the text, and returns
            or yields (samples, rate).
        model: The model to ask for.
        voice: The voice for every item. Default: each item's voice_id.
        field: A further field of the request or argument of the function, as in speed=1.2.
            You can repeat this option.
        sample_rate: The rate of audio that has no header. Default for a server: the rate that it
            states, else 24000.
        revision: Any name for the engine's version. Clips of another revision are made again.
        takes: How many times to speak each item. Default: 1, or as many as the folder has.
        concurrency: How many requests to keep open at once. Default: 1.
        warmup: How many untimed calls to make first. Default: 1.
        timeout: The seconds that one text may take. Default: 60, plus 1 for every 4 bytes of text.
        lang: The language of the stress set, or of the rows that do not give one.
        subsets: Speak only these subsets.
        columns: Which column of the manifest holds a field, as in text=sentence. You can
            repeat this option.
        data: A local copy of the named benchmark.
    """
    from voxgauge import synthesis

    result = synthesis.synth(
        benchmark,
        wav_dir,
        command=command,
        url=url,
        function=function,
        model=model,
        voice=voice,
        fields=dict(map(_parse_field, field)),
        sample_rate=sample_rate,
        revision=revision,
        takes=takes,
        concurrency=concurrency,
        warmup=warmup,
        timeout=timeout,
        lang=lang,
        subsets=subsets,
        columns=columns,
        data=data,
    )
    kept = f", and kept {result.n_kept:,} already there" if result.n_kept else ""
    print_lines(f"Made {counted(result.n_made, 'clip')} in {wav_dir}{kept}.", *result.notes)
    if result.failures:
        print_lines(
            f"The engine failed on {counted(len(result.failures), 'clip')}, which scoring counts "
            "against it. The same command tries them again."
        )
        for label, cause in list(result.failures.items())[:_FAILURES_LISTED]:
            print_lines(f"  {label}: {cause}")
    words = ["voxgauge", "score", benchmark, "--wav-dir", str(wav_dir)]
    if lang:
        words += ["--lang", lang]
    if data:
        words += ["--data", str(data)]
    for name, column in (columns or {}).items():
        words += ["--column", f"{name}={column}"]
    if subsets:
        words += ["--subsets", *names(subsets)]
    print_lines(f"Next: {shlex.join(words)}")


def _parse_field(option: str) -> tuple[str, object]:
    """Return the name and the value of NAME=VALUE. A value that is not JSON is text."""
    name, equals, value = option.partition("=")
    if not (name and equals):
        raise InputError("Write --field as NAME=VALUE, such as --field speed=1.2.")
    try:
        return name, json.loads(value, parse_constant=str)
    except ValueError:
        return name, value
