"""Converts a run of format 1, from release 0.1.0, to format 2. No stored score changes."""

from collections.abc import Sequence
from typing import Any

from voxgauge.records.files import prompt_names
from voxgauge.records.scores import ItemScore

_Json = dict[str, Any]

_FLAGS = (
    "truncated",
    "skipped",
    "repeated",
    "babble",
    "dead_air",
    "clipping",
    "wrong_voice",
    "prompt_leak",
)
# Release 0.1.0 read only the start of such a file, if it was a stream that was written in chunks.
_PARTLY_READ_SUFFIXES = (".mp3", ".ogg", ".oga", ".opus")
# The limits of a column, and the value that a failed clip gets.
_LIMITS_AND_WORST = {
    "similarity": ((-1, 1), 0.0),
    "mos": ((1, 5), 1.0),
    "excess_silence": ((0, None), 5.0),
}
_METRIC_OF_COLUMN = {
    "similarity": "similarity",
    "voice_drift": "similarity",
    "mos": "mos",
    "loudness": "defects",
}
_KIND_OF_MODEL = {"wer": "asr", "similarity": "speaker", "mos": "mos"}


def item(line: _Json, header: _Json) -> _Json:
    """Return an item's line in format 2. `header` is the run's header in format 1."""
    info, setup = dict(line["item"]), header["setup"]
    info["take"] = info["extra"].get("take", "")
    digest = info.pop("reference_digest")
    # Each file is its path and its digest. Format 1 stored the digest of the reference only.
    files = {column: [info.pop(column), ""] for column in ("audio", "ref_audio", "gt_audio")}
    if digest:
        files[setup["against"]][1] = digest
    voice = line["measurement"]["voice"]
    measured = [name for name in setup["measured"] if digest or voice or name != "similarity"]
    details = {"wer_matched_reference": line["reference"], "wer_matched_asr": line["asr"]}
    unchanged = {key: line[key] for key in ("values", "alignment", "spans", "word_errors")}
    return unchanged | {
        "item": info | {"files": {column: file for column, file in files.items() if any(file)}},
        "measurement": _measurement(line["measurement"], measured),
        "human": _measurement(line["human"], measured) if line["human"] else None,
        "counts": {name: list(counts.values()) for name, counts in line["counts"].items()},
        "stretches": {"similarity": [[value] for value in voice["windows"]]} if voice else {},
        "details": details if line["asr"] else {},
        "defects": [[name] for name in line["flags"]],
        "unchecked": [flag for flag in _FLAGS if not _was_checked(flag, line)],
    }


def _was_checked(flag: str, line: _Json) -> bool:
    """Return whether the clip has this flag, or has the measurement that could have shown it."""
    sound, voice = line["measurement"]["sound"], line["measurement"]["voice"]
    if flag in line["flags"]:
        return True
    needed = {"dead_air": sound["silence"], "clipping": sound["envelope"], "wrong_voice": voice}
    # Every other flag needs a transcript.
    return sound["status"] == "ok" and bool(needed.get(flag, line["asr"]))


def _measurement(old: _Json, measured: Sequence[str]) -> _Json:
    """Return a clip's measurement in format 2, with the evidence of the `measured` metrics."""
    sound, voice = old["sound"], old.get("voice")
    silence, duration = sound.get("silence"), sound["duration"]
    if voice:
        voice = voice | {"windows": [[value] for value in voice.get("windows", ())]}
    evidence = {
        "wer": {"transcripts": old["transcripts"]},
        "similarity": voice,
        "mos": old.get("mos"),
        "silence": silence,
    }
    silences = []
    if silence:
        lead, tail = [0, silence["lead"]], [duration - silence["tail"], duration]
        silences = [lead, *silence.get("pauses", ()), tail]
    return {
        "status": sound["status"],
        "duration": duration,
        "envelope": sound.get("envelope", ""),
        "silences": silences,
        "evidence": {name: evidence[name] for name in measured} | {"defects": {"sound": sound}},
    }


def header(old: _Json, scores: Sequence[ItemScore]) -> _Json:
    """Return the header in format 2. `scores` are the run's items, which are already converted."""
    setup, protocol = old["setup"], old["setup"]["protocol"]
    report, published = protocol["report"], protocol["report"]["published"] or {}
    kept = ("name", "benchmark", "n_items", "source", "lexicon", "human", "group_by", "missing")
    new_setup = {key: setup[key] for key in (*kept, "departures", "notes")} | {
        "protocol": protocol | {"wer": protocol["wer"] | {"mend_loops": False}},
        "metrics": [_metric(name, old, scores) for name in (*setup["measured"], "defects")],
        "selection": selection(old),
        "layout": {
            "groups": report["groups"],
            "table": report["table"],
            "published_items": published.get("n_items", 0),
            "published": published.get("systems", {}),
        },
    }
    return old | {"setup": new_setup}


def selection(old: _Json) -> str:
    """Return `Setup.selection` for a header. Format 1 did not store which subsets were chosen."""
    n_chosen = old["n_scored"] + len(old["setup"]["missing"])
    return "some subsets" if n_chosen < old["setup"]["n_items"] else ""


def _metric(name: str, old: _Json, scores: Sequence[ItemScore]) -> _Json:
    """Return one metric's setup. Format 1 had one signature for the whole run, which is split."""
    setup = old["setup"]
    signature = dict(field.split(":", 1) for field in old["signature"].split("|"))
    kind = _KIND_OF_MODEL.get(name, "")
    models = []
    if name == "wer":
        models = setup["recognisers"]
    elif kind:
        models = [setup[kind]]
    is_imported = signature["measure"] == "imported"
    reference = setup["against"] if name == "similarity" and not is_imported else ""

    measured_with = {kind: signature.get(kind, "").partition("/")[0]}
    if is_imported:  # Another scorer measured the clips, and we know only its models.
        measured_with["measure"] = "imported"
    else:
        ran_a_model = any(revision for *_, revision in models)
        own_resampler = setup["protocol"][name]["resampler"] if reference else None
        is_partly_read = any(s.item.audio.lower().endswith(_PARTLY_READ_SUFFIXES) for s in scores)
        measured_with |= {
            "against": reference,
            "resampler": own_resampler or signature["resampler"],
            "precision": setup["precision"] if ran_a_model else "",
            # Format 2 adds the version of the probe that ran the model.
            "measure": signature["measure"] + (".1" if ran_a_model else ""),
            "detector": signature["silence"] if name == "silence" else "",
            "decoder": "v1" if is_partly_read else "",
        }

    columns = [column for column in old["metrics"] if _metric_of(column) == name]
    scored_with = {"score": "v1"}
    metric: _Json = {
        "name": name,
        "reference": reference,
        "models": [[kind, *model] for model in models],
        "measured_with": {key: value for key, value in measured_with.items() if value},
        "scored_with": scored_with,
        "columns": [_column(column, old) for column in columns],
    }
    if name == "wer":
        headline, version, checksum = signature["text"].split(".")
        languages = sorted({score.item.lang for score in scores})
        metric["facts"] = {"languages": languages}
        scored_with["text"] = f"{headline}.{checksum}"
        scored_with |= {key: signature[key] for key in ("average", "lexicon") if key in signature}
        scored_with |= {f"rules.{lang}": version for lang in languages}
    elif name == "similarity":
        metric["facts"] = {"voice_scale": setup["voice_scale"]}
        unnamed = {s.item.id: s.item.file(setup["against"]) for s in scores if not s.item.voice_id}
        if unnamed:
            metric["facts"]["prompt_names"] = prompt_names(unnamed)
    elif name == "defects":
        scored_with |= {key: signature[key] for key in ("asr", "speaker") if key in signature}
        metric["flags"] = dict.fromkeys(_FLAGS, "")
    return metric


def _metric_of(column: _Json) -> str:
    """Return the name of the metric that a column belongs to."""
    name = column["name"].removeprefix("human_")
    if name in _METRIC_OF_COLUMN:
        return _METRIC_OF_COLUMN[name]
    return "silence" if column["unit"] == "s" else "wer"


def _column(old: _Json, header: _Json) -> _Json:
    """Return a column in format 2, with the properties that release 0.1.0 had in its code."""
    name, unit = old["name"].removeprefix("human_"), old["unit"]
    limits, worst = _LIMITS_AND_WORST.get(name, ((0, None), 1.0 if old["counted"] else None))
    scale = {}
    voice_scale = header["setup"]["voice_scale"]
    if old["name"] == "similarity" and voice_scale:
        titles = {"different_speakers": "Different speakers", "same_speaker": "Same speaker"}
        scale = {title: voice_scale[key] for key, title in titles.items() if voice_scale.get(key)}
    return old | {
        "heading": old["column"],
        "unit": "words/s" if unit == "/s" else unit,
        "decimals": 1 if unit in ("/s", "LUFS") else 3,
        "limits": (None, None) if unit == "LUFS" else limits,
        "worst": -70.0 if unit == "LUFS" else worst,
        "tested": old["name"] == "cer",
        "beside": name if name != old["name"] else "",
        "scale": scale,
    }
