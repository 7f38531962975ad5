"""Scores a run folder again from its stored measurements, without audio or models."""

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

# These keys of a protocol's [wer] table say how clips are transcribed. Rescoring keeps them.
_MEASURING_KEYS = (
    "asr",
    "asr_by_lang",
    "labels",
    "resamplers",
    "max_new_tokens",
    "mend_loops",
    "short_window",
)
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

    With `protocol`, its text rules and averaging are applied to the stored transcripts. The run is
    then left as it is, and the result goes to `out_dir`, by default `<folder>_as_<protocol>`.
    """
    other_protocol = load_protocol(protocol) if protocol else None
    folder = Path(folder).expanduser()
    if folder.name == RESULTS:
        folder = folder.parent
    # The folder's state is noted before the run is read, so that a later change is noticed.
    in_place = Destination.at(folder)
    measured: Sequence[Measured | ItemScore]
    if not (folder / RESULTS).exists() and is_imported_run(folder):
        setup, measured = read_imported_run(folder)
    else:
        stored = read_record(folder)
        setup, measured = stored.setup, stored.items
    if readings := Lexicon.of(lexicon):
        setup = replace(setup, lexicon=readings.entries)
    if other_protocol:
        setup = _with_text_rules_of(other_protocol, setup, folder)
    inputs = tuple(dict.fromkeys([*setup.inputs, *option_files(lexicon, protocol)]))
    record = score_run(replace(setup, inputs=inputs), measured)

    if out_dir:
        destination = _named_destination(Path(out_dir).expanduser(), folder, record)
    elif other_protocol:
        place = folder.resolve()
        candidates = default_destinations(place.parent, f"{place.name}_as_{other_protocol.name}")
        destination = next(one for one in candidates if _may_replace(one.folder, record))
    else:
        destination = in_place
    check_folder(destination.folder, ())
    targets = [destination.folder / name for name in RUN_FILES]
    check_targets(targets, files_of_runs([record], targets), own_run=destination.folder)

    run = Run.of(replace(record, folder=destination.folder))
    if destination is not in_place:
        return save_run(run, destination, embed_audio)
    write_run(run, in_place, embed_audio)
    return run


def _named_destination(out_dir: Path, source: Path, result: Record) -> Destination:
    """Return the folder that the user named. Refuse it if it holds the source or another run."""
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
    is_same_system = old.name == new.name and old.protocol_name == new.protocol_name
    if not is_same_system or old.departures != new.departures:
        return False
    if [s.measurement for s in earlier.items] == [s.measurement for s in result.items]:
        return True
    # The source run has been measured again since. A result of its last version may be replaced.
    is_derived = any(departure.startswith(_LABEL) for departure in old.departures)
    return is_derived and (old.source, old.selection) == (new.source, new.selection)


def _with_text_rules_of(other: Protocol, setup: Setup, folder: Path) -> Setup:
    """Return the setup with another protocol's text rules and averaging, and its own models."""
    if not setup.recognisers:
        raise InputError(
            f"{folder} has no transcripts for the text rules of {other.name}. "
            "Score its clips again with the metric wer."
        )
    check_tables(other)
    stored = setup.protocol
    stored_wer = stored.get("wer", {})
    measuring = {key: value for key, value in stored_wer.items() if key in _MEASURING_KEYS}
    scoring = named("wer", other).settings.model_dump(mode="json", exclude={*_MEASURING_KEYS})
    report = other.report.model_dump(mode="json", include={"table", "mean_of_subsets"})
    groups = {key: value for key, value in stored.get("report", {}).items() if key == "groups"}
    tables = {"wer": measuring | scoring, "report": report | groups}
    recipe = other.name + "".join(f" ({departure})" for departure in other.departures)
    label = f"{_LABEL}{recipe}; the models and their settings are still the run's own"
    kept = (departure for departure in setup.departures if not departure.startswith(_LABEL))
    return replace(setup, protocol=stored | tables, departures=(*kept, label))
