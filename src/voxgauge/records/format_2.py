"""Converts a run of format 2, from release 0.2.0, to format 3. No stored score changes."""

import math
from typing import Any

_Json = dict[str, Any]

# Format 2 did not store these properties of its columns.
_FAULTS = ("wer", "cer", "speaker_accuracy")
_SMALLEST_DIFFERENCES = {
    "wer": 0.002,
    "cer": 0.001,
    "similarity": 0.003,
    "speaker_accuracy": 0.01,
    "mos": 0.05,
    "excess_silence": 0.05,
}
_WEIGHTS = {"wer": 1.0, "similarity": 1.0, "mos": 1.0, "excess_silence": 0.0}


def header(old: _Json) -> _Json:
    """Return the header in format 3."""
    metrics = [_metric(metric) for metric in old["setup"]["metrics"]]
    return old | {"setup": old["setup"] | {"metrics": metrics}}


def item(line: _Json) -> _Json:
    """Return an item's line in format 3, which adds the reward.

    Format 2 stored None as the evidence of a clip in which the speaker model found no voice. In
    format 3, None means that the metric does not apply, so such a clip gets "no voice".
    """
    for measurement in filter(None, [line["measurement"], line.get("human")]):
        evidence = measurement["evidence"]
        had_audio = measurement["status"] == "ok" and measurement["envelope"]
        if had_audio and "similarity" in evidence and evidence["similarity"] is None:
            evidence["similarity"] = "no voice"
    return line | {"reward": _reward(line)}


def _reward(line: _Json) -> float:
    """Return the reward that release 0.2.0 worked out from the stored scores."""
    if line["measurement"]["status"] != "ok":
        return 0.0
    values = {name: value for name, value in line["values"].items() if value is not None}
    factors = [
        math.exp(-3 * values.get("wer", 0)),
        values.get("similarity", 1),
        values.get("speaker_accuracy", 1),
        values.get("mos", 5) / 5,
        math.exp(-values.get("excess_silence", 0) / 5),
        0.5 ** len({defect[0] for defect in line["defects"]}),
    ]
    return float(math.prod(min(max(factor, 0), 1) for factor in factors))


def _metric(old: _Json) -> _Json:
    """Return a metric's setup in format 3."""
    columns = old.get("columns", ())
    return old | {
        "run_info": old.get("facts", {}),
        "columns": [_column(column) for column in columns],
        "scales": {column["name"]: column["scale"] for column in columns if column.get("scale")},
    }


def _column(old: _Json) -> _Json:
    """Return a column in format 3, with its role, aggregate, weight and smallest difference."""
    if not (old.get("tested") or old.get("headline")):
        role = "description"
    elif old["name"] in _FAULTS:
        role = "fault"
    else:
        role = "quality"
    return old | {
        "role": role,
        "aggregate": "pooled" if old.get("pooled") and old.get("counted") else "mean",
        "weight": _WEIGHTS.get(old["name"]),
        "smallest_difference": _SMALLEST_DIFFERENCES.get(old["name"], 0.0),
    }
