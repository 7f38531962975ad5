"""The subcommand `voxgauge rescore`."""

from pathlib import Path

from voxgauge.cli.shared import app, show_run
from voxgauge.errors import InputError


@app.command(sort_key=3)
def rescore(
    *runs: Path,
    protocol: str | None = None,
    out_dir: Path | None = None,
    lexicon: Path | None = None,
    embed_audio: int = 0,
    verbose: bool = False,
) -> None:
    """Score stored runs again from their transcripts and other measurements. No model is loaded.

    Args:
        runs: Run folders. They may also come from a published benchmark's own scorer.
        protocol: Apply this protocol's text rules and averaging. The result goes to a new folder,
            RUN_as_PROTOCOL.
        out_dir: Write the result to this folder, and leave the run as it is. The folder must not
            hold another run.
        lexicon: A file of your own readings, to use in place of the run's lexicon.
        embed_audio: Put the audio of this many of the worst items inside report.html.
        verbose: Also print the minor figures, the table of every group, and the signature.
    """
    from voxgauge import rescoring

    if not runs:
        raise InputError("Name at least one run folder.")
    if out_dir and len(runs) > 1:
        raise InputError("--out-dir takes the result of one run. Rescore each by itself.")
    for folder in runs:
        run = rescoring.rescore(
            folder, protocol=protocol, out_dir=out_dir, lexicon=lexicon, embed_audio=embed_audio
        )
        show_run(run, verbose=verbose)
