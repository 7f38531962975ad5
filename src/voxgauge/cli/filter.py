"""`voxgauge filter`."""

from pathlib import Path

from voxgauge.cli.shared import Several, app, tell


@app.command(name="filter", sort_key=4)
def filter_rows(run: Path, /, *, require: Several, out: Path, rejected: Path | None = None) -> None:
    """Keep the rows of a run that meet every condition, to clean a corpus.

    Args:
        run: A run folder.
        require: Conditions on each row, such as 'wer<0.1' 'mos>3.5' 'defects<=0'.
        out: The kept rows: .csv, .tsv, .jsonl, .json, .xlsx, .parquet, or a list without a header
            as metadata.csv, .txt, .list or .lst. It never replaces a file that the run read.
        rejected: The other rows, each with its reason.
    """
    from voxgauge.filtering import filter_run
    from voxgauge.run import load_run

    tell(*filter_run(load_run(run), require or (), out, rejected))
