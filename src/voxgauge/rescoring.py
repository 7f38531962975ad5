"""Scoring a run folder again from its stored evidence."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from voxgauge.benchmarks.inputs import files_of_runs, option_files
from voxgauge.errors import InputError
from voxgauge.files.guard import RUN_FILES, check_targets
from voxgauge.metrics.registry import check_tables, named
from voxgauge.metrics.scoring import score_run
from voxgauge.options import Readings
from voxgauge.protocols import Protocol, load_protocol
from voxgauge.records.imported import is_imported_run, read_imported_run
from voxgauge.records.results import RESULTS, Record, read_record, stored_header
from voxgauge.records.scores import ItemScore, Measured
from voxgauge.records.setup import Setup
from voxgauge.report.destination import Destination, another_run, check_folder, default_destinations
from voxgauge.report.run_folder import save_run, write_run
from voxgauge.run import Run
from voxgauge.text import Lexicon

_OF_MEASURING = ("asr", "asr_by_lang", "labels", "resamplers", "max_new_tokens", "mend_loops")
_LABEL = "rescored with the text rules and averaging of "


def rescore(
    folder: str | Path,
    *,
    protocol: str | Path | None = None,
    out_dir: str | Path | None = None,
    lexicon: Readings = None,
    embed_audio: int = 0,
) -> Run:
    """Rebuild every file of a run folder from its stored evidence.

    `protocol` applies that one's text rules and averaging to the stored transcripts. The run is
    then left as it is, and the result goes to `out_dir`, by default `<folder>_as_<protocol>`.
    """
    folder, other = Path(folder).expanduser(), load_protocol(protocol) if protocol else None
    folder = folder.parent if folder.name == RESULTS else folder
    own = Destination.at(folder)  # before the run is read, so that a later change is noticed
    measured: Sequence[Measured | ItemScore]
    if not (folder / RESULTS).exists() and is_imported_run(folder):
        setup, measured = read_imported_run(folder)
    else:
        stored = read_record(folder)
        setup, measured = stored.setup, stored.items
    if readings := Lexicon.of(lexicon):
        setup = replace(setup, lexicon=readings.entries)
    if other:
        setup = _under(other, setup, folder)
    inputs = tuple(dict.fromkeys([*setup.inputs, *option_files(lexicon, protocol)]))
    record = score_run(replace(setup, inputs=inputs), measured)

    if out_dir:
        destination = _named_destination(Path(out_dir).expanduser(), folder, record)
    elif other:
        place = folder.resolve()
        candidates = default_destinations(place.parent, f"{place.name}_as_{other.name}")
        destination = next(one for one in candidates if _may_replace(one.folder, record))
    else:
        destination = own
    check_folder(destination.folder, ())
    targets = [destination.folder / name for name in RUN_FILES]
    check_targets(targets, files_of_runs([record], targets), own_run=destination.folder)

    run = Run.of(replace(record, folder=destination.folder))
    if destination is not own:
        return save_run(run, destination, embed_audio)
    write_run(run, own, embed_audio)
    return run


def _named_destination(out_dir: Path, source: Path, result: Record) -> Destination:
    destination = Destination.at(out_dir)
    if out_dir.exists() and out_dir.samefile(source):
        raise InputError(
            f"--out-dir {out_dir} is the run that is being rescored. Choose another folder, "
            "or leave --out-dir out."
        )
    if not _may_replace(out_dir, result):
        raise another_run(out_dir, f"it is not an earlier result of rescoring {source}")
    return destination


def _may_replace(folder: Path, result: Record) -> bool:
    """Return whether the folder holds no run, or only an earlier result of the same rescoring."""
    if stored_header(folder) is None:
        return not is_imported_run(folder)
    try:
        earlier = read_record(folder)
    except InputError:
        return False
    old, new = earlier.setup, result.setup
    if (old.name, old.protocol_name, old.departures) != (
        new.name,
        new.protocol_name,
        new.departures,
    ):
        return False
    if [s.measurement for s in earlier.items] == [s.measurement for s in result.items]:
        return True
    # The run has been scored again since. What was derived from its last version is out of date.
    is_derived = any(departure.startswith(_LABEL) for departure in old.departures)
    return is_derived and (old.source, old.selection) == (new.source, new.selection)


def _under(other: Protocol, setup: Setup, folder: Path) -> Setup:
    """The setup with how `other` scores a transcript. How the clips were measured stays."""
    if not setup.recognisers:
        raise InputError(f"{folder} has no transcripts for the text rules of {other.name}.")
    check_tables(other)
    stored = setup.protocol
    measuring = {key: value for key, value in stored.get("wer", {}).items() if key in _OF_MEASURING}
    scoring = named("wer", other).settings.model_dump(mode="json", exclude={*_OF_MEASURING})
    report = other.report.model_dump(mode="json", include={"table", "mean_of_subsets"})
    groups = {key: value for key, value in stored.get("report", {}).items() if key == "groups"}
    keys = {"wer": measuring | scoring, "report": report | groups}
    recipe = other.name + "".join(f" ({departure})" for departure in other.departures)
    label = f"{_LABEL}{recipe}; the models and their settings are still the run's own"
    kept = (departure for departure in setup.departures if not departure.startswith(_LABEL))
    return replace(setup, protocol=stored | keys, departures=(*kept, label))
