"""The subcommand `voxgauge filter`."""

from pathlib import Path

from voxgauge.cli.flags import Several
from voxgauge.cli.shared import app, print_lines


@app.command(name="filter", sort_key=4)
def filter_rows(run: Path, /, *, require: Several, out: Path, rejected: Path | None = None) -> None:
    """Keep the rows of a run that meet every condition, to clean a corpus.

    Args:
        run: A run folder.
        require: The conditions that a row must meet, such as 'wer<0.1' 'mos>3.5' 'defects<=0'.
        out: The file for the kept rows. Its ending sets the format: .csv, .tsv, .jsonl, .json,
            .xlsx or .parquet. The endings .txt, .list and .lst, and the name metadata.csv, give a
            list without a header. A file that the run was read from is never replaced.
        rejected: The file for the other rows. Each gets the reason why it was rejected.
    """
    from voxgauge.filtering import filter_run
    from voxgauge.run import load_run

    print_lines(*filter_run(load_run(run), require or (), out, rejected))
