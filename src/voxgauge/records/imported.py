"""Reads a folder that ZeroBench-TTS's own scorer wrote."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from voxgauge.errors import InputError
from voxgauge.protocols import Protocol, load_protocol
from voxgauge.records.scores import AudioFile, ItemInfo, Measured, Measurement
from voxgauge.records.setup import MetricSetup, ModelUsed, Setup
from voxgauge.tables import read_records, stream_lines
from voxgauge.text import language_code

PER_SAMPLE = "per_sample.csv"
_TRANSCRIPT = "transcript_"
# The column that holds each field of `Silence`.
_SILENCES = {"lead": "lead_silence", "tail": "trail_silence", "longest_pause": "max_mid_silence"}
# These are columns of the benchmark, which stay with each item. So does any unknown column.
_ITEM_COLUMNS = ("voice_source", "length_bucket")


def is_imported_run(folder: Path) -> bool:
    """Return whether the folder has a `per_sample.csv` in the layout of ZeroBench's scorer."""
    try:
        with (folder / PER_SAMPLE).open(encoding="utf-8-sig", errors="replace") as file:
            header = file.readline()
    except OSError:
        return False
    return _TRANSCRIPT in header and ("wer_robust" in header or "ssim" in header)


def read_imported_run(folder: Path) -> tuple[Setup, list[Measured]]:
    """Return the setup and the measurements in such a folder, ready to be scored."""
    path, protocol = folder / PER_SAMPLE, load_protocol("zerobench")
    records = read_records(str(path), stream_lines(path), ",")
    (_, header), *rows = (record for record in records if any(record.cells))
    if absent := [column for column in ("id", "text") if column not in header]:
        raise InputError(f"{path} has no {absent[0]} column. It has {', '.join(header)}.")
    if not rows:
        raise InputError(f"{path} has no rows.")
    labels = [name.removeprefix(_TRANSCRIPT) for name in header if name.startswith(_TRANSCRIPT)]
    known = {name.format(asr=label) for name in protocol.report.columns for label in labels}
    extras = [name for name in header if name not in known or name in _ITEM_COLUMNS]
    measured = []
    for number, cells in rows:
        try:
            if len(cells) != len(header):
                raise ValueError("it has more or fewer cells than the header.")
            measured.append(_read_row(dict(zip(header, cells, strict=True)), labels, extras))
        except ValueError as error:
            raise InputError(f"{path}, row {number}: {error}") from None
    return _setup(folder, protocol, labels, measured), measured


def _read_row(row: Mapping[str, str], labels: list[str], extras: list[str]) -> Measured:
    """Return one row as an item with its evidence.

    `labels` name the recognisers. `extras` are the columns that go into `ItemInfo.extra`.
    """

    def number(column: str) -> float | None:
        value = float(row.get(column) or "nan")
        return value if math.isfinite(value) else None

    excess, similarity = number("excess_silence"), number("ssim")
    parts = {part: number(column) or 0.0 for part, column in _SILENCES.items()}
    silence = None if excess is None else {"excess": excess, **parts}
    duration = number("duration_sec") or 0.0
    evidence = {
        "wer": {"transcripts": {label: row[_TRANSCRIPT + label] for label in labels}},
        "similarity": None if similarity is None else {"similarity": similarity},
        "mos": number("utmos"),
        "silence": silence,
        "defects": {"sound": {"status": "ok", "duration": duration, "silence": silence}},
    }
    item = ItemInfo(
        id=row["id"],
        text=row["text"],
        lang=language_code(row.get("lang") or "vi"),
        text_normalized=row.get("text_normalized", ""),
        voice_id=row.get("voice_id", ""),
        subset=row.get("subset", ""),
        files={"audio": AudioFile(row.get("wav_path", ""))},
        extra={column: row[column] for column in extras},
    )
    present = {name: value for name, value in evidence.items() if value is not None}
    edges = ((0.0, parts["lead"]), (duration - parts["tail"], duration)) if silence else ()
    return Measured(item, Measurement("ok", duration, "", edges, present))


def _setup(folder: Path, protocol: Protocol, labels: list[str], rows: Sequence[Measured]) -> Setup:
    """Return the run's setup. What `summary.json` does not say is taken from the protocol."""
    summary, tables = _read_summary(folder / "summary.json"), protocol.tables
    official = {label: name for name, label in tables["wer"]["labels"].items()}
    names = summary.get("asr_models") or []
    if len(names) != len(labels):
        names = [official.get(label, label) for label in labels]
    models = {
        "wer": [ModelUsed("asr", *pair) for pair in zip(labels, names, strict=True)],
        "similarity": [ModelUsed("speaker", "ssim", tables["similarity"]["model"])],
        "mos": [ModelUsed("mos", "utmos", tables["mos"]["model"])],
        "silence": [],
        "defects": [],
    }
    languages = sorted({row.item.lang for row in rows})
    metrics = []
    for name, used in models.items():
        if not any(name in row.measurement.evidence for row in rows):
            continue
        measured_with = {used[0].kind: "+".join(map(str, used))} if used else {}
        metrics.append(
            MetricSetup(
                name=name,
                models=tuple(used),
                measured_with=measured_with | {"measure": "imported"},
                run_info={"languages": languages} if name == "wer" else {},
            )
        )
    # Without a summary, the rows may be only a part of the benchmark, so its full size is assumed.
    n_published = protocol.report.published.n_items if protocol.report.published else 0
    return Setup(
        name=str(summary.get("system") or folder.resolve().name.removesuffix("_zerobench")),
        benchmark=str(summary.get("benchmark") or "zeroweight-ai/ZeroBench-TTS"),
        protocol=protocol.model_dump(mode="json"),
        metrics=tuple(metrics),
        n_items=max(int(summary.get("n_items") or n_published), len(rows)),
        departures=() if set(labels) == set(official) else (f"other models: {', '.join(names)}",),
        notes=("Transcripts and measurements come from ZeroBench-TTS's own scorer.",),
    )


def _read_summary(path: Path) -> dict[str, Any]:
    """Return the keys of the scorer's `summary.json`, or none if the file is absent."""
    if not path.exists():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Remove it and rescore.") from None
