"""The subcommand `voxgauge demo`."""

from pathlib import Path

from voxgauge.cli.shared import app, console, print_lines, show_comparison, show_run
from voxgauge.options import ScoreOptions


@app.command(sort_key=0)
def demo(
    *, out_dir: Path = Path("voxgauge-demo"), asr: str | None = None, verbose: bool = False
) -> None:
    """Score and compare two small systems that come with voxgauge.

    Args:
        out_dir: The folder for the two runs and their comparison. Default: voxgauge-demo.
        asr: A recogniser to use in place of the one that the quick protocol names.
        verbose: Print every figure of both runs, and the signature.
    """
    from voxgauge import api
    from voxgauge.demo import FOLDER, MANIFEST, SYSTEMS
    from voxgauge.report.progress import with_bar
    from voxgauge.report.terminal import print_outline

    runs = []
    for system in SYSTEMS:
        options = ScoreOptions(
            wav_dir=FOLDER / system, out_dir=out_dir / f"{system}_quick", asr=asr
        )
        runs.append(api.score_with(MANIFEST, options, with_bar))
    comparison = api.compare(*runs, out_dir=out_dir)
    for run in runs:
        if verbose:
            show_run(run, verbose=True)
            print()
        else:
            print_outline(run, console())
    if not verbose:
        print_lines(*dict.fromkeys(note for run in runs for note in run.notes), "")
    show_comparison(comparison, out_dir, verbose=verbose)
