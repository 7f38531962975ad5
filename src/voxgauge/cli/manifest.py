"""The subcommands `voxgauge manifest` and `voxgauge protocols`, which prepare for scoring."""

from pathlib import Path

from voxgauge.cli.flags import Columns, Several
from voxgauge.cli.shared import app, console, print_lines
from voxgauge.errors import InputError
from voxgauge.options import names


@app.command(sort_key=6)
def manifest(
    benchmark: str | None = None,
    *,
    out: Path = Path("manifest.jsonl"),
    subsets: Several = None,
    lang: str | None = None,
    columns: Columns = None,
    data: Path | None = None,
    normalized: bool = False,
    seed: int = 0,
    sentences: int = 1000,
) -> None:
    """List the texts to synthesise for a benchmark, with one line of JSON for each item.

    Args:
        benchmark: A manifest, a benchmark's folder, or a benchmark's name.
        out: The file to write. Default: manifest.jsonl.
        subsets: List only these subsets.
        lang: The language of the stress set, or of the rows that do not give one.
        columns: Which column of the manifest holds a field, as in text=sentence. You can
            repeat this option.
        data: A local copy of the named benchmark.
        normalized: List the normalised texts, which have numbers and the like written as words.
            The results are then labelled as an ablation.
        seed: The random seed for the stress set, or for the sample of CML-TTS. Default: 0.
        sentences: How many sentences to sample for each language of CML-TTS. Default: 1000.
    """
    from voxgauge.benchmarks import DEFAULT, write_manifest

    written = write_manifest(
        benchmark or DEFAULT.name,
        out,
        columns=columns,
        data=data,
        subsets=names(subsets) or None,
        lang=lang,
        normalized=normalized,
        seed=seed,
        sentences=sentences,
    )
    print_lines(*written.notes, f"Wrote {len(written.items)} items to {out}")


@app.command(sort_key=7)
def protocols(*protocol: str, fetch: bool = False, lang: Several = None) -> None:
    """List the protocols with their models, or download the models' weights in advance.

    Args:
        protocol: The names of built-in protocols, or TOML files. Default: all that are built in.
        fetch: Download the named protocols' weights, to score without a network later.
        lang: List or download only the recognisers for these languages.
    """
    from voxgauge.report.protocols import print_protocols

    if fetch and not protocol:
        raise InputError(
            "Name the protocols to fetch, for example: voxgauge protocols quick --fetch"
        )
    print_protocols(protocol, names(lang, commas=True), console(), fetch=fetch)
