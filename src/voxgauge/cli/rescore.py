"""`voxgauge rescore`."""

from pathlib import Path

from voxgauge.cli.shared import app, show
from voxgauge.errors import InputError


@app.command(sort_key=3)
def rescore(
    *runs: Path,
    protocol: str | None = None,
    out_dir: Path | None = None,
    lexicon: Path | None = None,
    embed_audio: int = 0,
) -> None:
    """Rebuild run folders from their stored transcripts, with no model.

    Args:
        runs: Run folders, ours or a published scorer's.
        protocol: Apply this protocol's text rules and averaging, in a new folder RUN_as_PROTOCOL.
        out_dir: Write the result here, and leave the run as it is. Not another run's folder.
        lexicon: A file of your own readings, in place of the run's.
        embed_audio: Put the audio of this many worst items inside report.html.
    """
    from voxgauge import rescoring

    if not runs:
        raise InputError("Name at least one run folder.")
    if out_dir and len(runs) > 1:
        raise InputError("--out-dir takes the result of one run. Rescore each by itself.")
    for folder in runs:
        show(
            rescoring.rescore(
                folder, protocol=protocol, out_dir=out_dir, lexicon=lexicon, embed_audio=embed_audio
            )
        )
