"""Format 2, of release 0.2.0, as format 3. Every stored score is kept as it was."""

import math
from typing import Any

_Json = dict[str, Any]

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
    metrics = [_metric(metric) for metric in old["setup"]["metrics"]]
    return old | {"setup": old["setup"] | {"metrics": metrics}}


def item(line: _Json) -> _Json:
    """Add the reward, and mark the clips in which the speaker model found no voice.

    Format 2 stored no evidence for those. That now means that the metric does not apply.
    """
    for measurement in filter(None, [line["measurement"], line.get("human")]):
        evidence = measurement["evidence"]
        had_audio = measurement["status"] == "ok" and measurement["envelope"]
        if had_audio and evidence.get("similarity", "not measured") is None:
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
    columns = old.get("columns", ())
    return old | {
        "run_info": old.get("facts", {}),
        "columns": [_column(column) for column in columns],
        "scales": {column["name"]: column["scale"] for column in columns if column.get("scale")},
    }


def _column(old: _Json) -> _Json:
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
