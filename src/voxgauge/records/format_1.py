"""Format 1, of release 0.1.0, as format 2. Every stored score is kept as it was."""

from collections.abc import Sequence
from typing import Any

from voxgauge.records.files import prompt_names
from voxgauge.records.scores import ItemScore

_Json = dict[str, Any]

_FLAGS = "truncated skipped repeated babble dead_air clipping wrong_voice prompt_leak".split()  # noqa: SIM905
# Release 0.1.0 read these only in part where a stream had been written in chunks.
_READ_IN_PART = (".mp3", ".ogg", ".oga", ".opus")
_RANGES = {"similarity": ((-1, 1), 0.0), "mos": ((1, 5), 1.0), "excess_silence": ((0, None), 5.0)}
_OWNERS = {
    "similarity": "similarity",
    "voice_drift": "similarity",
    "mos": "mos",
    "loudness": "defects",
}


def item(line: _Json, header: _Json) -> _Json:
    info, setup = dict(line["item"]), header["setup"]
    info["take"] = info["extra"].get("take", "")
    digest = info.pop("reference_digest")
    files = {column: [info.pop(column), ""] for column in ("audio", "ref_audio", "gt_audio")}
    if digest:
        files[setup["against"]][1] = digest
    sound, voice = line["measurement"]["sound"], line["measurement"]["voice"]
    measured = [name for name in setup["measured"] if digest or voice or name != "similarity"]
    inputs = {"dead_air": sound["silence"], "clipping": sound["envelope"], "wrong_voice": voice}
    details = {"wer_matched_reference": line["reference"], "wer_matched_asr": line["asr"]}
    return {key: line[key] for key in ("values", "alignment", "spans", "word_errors")} | {
        "item": info | {"files": {column: file for column, file in files.items() if any(file)}},
        "measurement": _measurement(line["measurement"], measured),
        "human": line["human"] and _measurement(line["human"], measured),
        "counts": {name: list(counts.values()) for name, counts in line["counts"].items()},
        "stretches": {"similarity": [[w] for w in voice["windows"]]} if voice else {},
        "details": details if line["asr"] else {},
        "defects": [[name] for name in line["flags"]],
        "unchecked": [
            flag
            for flag in _FLAGS
            if flag not in line["flags"]
            and not (sound["status"] == "ok" and inputs.get(flag, line["asr"]))
        ],
    }


def _measurement(old: _Json, measured: Sequence[str]) -> _Json:
    sound, voice = old["sound"], old.get("voice")
    silence, duration = sound.get("silence"), sound["duration"]
    evidence = {
        "wer": {"transcripts": old["transcripts"]},
        "similarity": voice and voice | {"windows": [[w] for w in voice.get("windows", ())]},
        "mos": old.get("mos"),
        "silence": silence,
    }
    edges = silence and [[0, silence["lead"]], [duration - silence["tail"], duration]]
    return {
        "status": sound["status"],
        "duration": duration,
        "envelope": sound.get("envelope", ""),
        "silences": [edges[0], *silence.get("pauses", ()), edges[1]] if silence else [],
        "evidence": {name: evidence[name] for name in measured} | {"defects": {"sound": sound}},
    }


def header(old: _Json, scores: Sequence[ItemScore]) -> _Json:
    setup, protocol = old["setup"], old["setup"]["protocol"]
    report, published = protocol["report"], protocol["report"]["published"] or {}
    kept = ("name", "benchmark", "n_items", "source", "lexicon", "human", "group_by", "missing")
    return old | {
        "setup": {key: setup[key] for key in (*kept, "departures", "notes")}
        | {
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
    }


def selection(old: _Json) -> str:
    n_chosen = old["n_scored"] + len(old["setup"]["missing"])
    return "some subsets" if n_chosen < old["setup"]["n_items"] else ""


def _metric(name: str, old: _Json, scores: Sequence[ItemScore]) -> _Json:
    setup = old["setup"]
    signed = dict(field.split(":", 1) for field in old["signature"].split("|"))
    kind = {"wer": "asr", "similarity": "speaker", "mos": "mos"}.get(name, "")
    used = setup["recognisers"] if name == "wer" else [setup[kind]] if kind else []
    has_probe = any(revision for *_, revision in used)
    reference = setup["against"] if name == "similarity" else ""
    measured = {
        kind: signed.get(kind, "").partition("/")[0],
        "against": reference,
        "resampler": (reference and setup["protocol"][name]["resampler"]) or signed["resampler"],
        "precision": has_probe and setup["precision"],
        "measure": signed["measure"] + ".1" * has_probe,
        "detector": name == "silence" and signed["silence"],
        "decoder": any(score.item.audio.lower().endswith(_READ_IN_PART) for score in scores)
        and "v1",
    }
    if signed["measure"] == "imported":  # another scorer's measurements, of which we know no more
        measured, reference = {kind: measured[kind], "measure": "imported"}, ""
    metric: _Json = {
        "name": name,
        "reference": reference,
        "models": [[kind, *model] for model in used],
        "measured_with": {key: value for key, value in measured.items() if value},
        "scored_with": {"score": "v1"},
        "columns": [_column(column, old) for column in old["metrics"] if _owner(column) == name],
    }
    if name == "wer":
        headline, version, checksum = signed["text"].split(".")
        metric["facts"] = {"languages": (languages := sorted({s.item.lang for s in scores}))}
        metric["scored_with"] |= (
            {"text": f"{headline}.{checksum}"}
            | {key: signed[key] for key in ("average", "lexicon") if key in signed}
            | {f"rules.{lang}": version for lang in languages}
        )
    elif name == "similarity":
        metric["facts"] = {"voice_scale": setup["voice_scale"]}
        unnamed = {s.item.id: s.item.file(setup["against"]) for s in scores if not s.item.voice_id}
        metric["facts"] |= {"prompt_names": prompt_names(unnamed)} if unnamed else {}
    elif name == "defects":
        metric["scored_with"] |= {key: signed[key] for key in ("asr", "speaker") if key in signed}
        metric["flags"] = dict.fromkeys(_FLAGS, "")
    return metric


def _owner(column: _Json) -> str:
    name = column["name"].removeprefix("human_")
    return _OWNERS.get(name, "silence" if column["unit"] == "s" else "wer")


def _column(old: _Json, header: _Json) -> _Json:
    name, unit = old["name"].removeprefix("human_"), old["unit"]
    limits, worst = _RANGES.get(name, ((0, None), 1.0 if old["counted"] else None))
    scale = header["setup"]["voice_scale"] if old["name"] == "similarity" else None
    spreads = {key: (scale or {}).get(key) for key in ("different_speakers", "same_speaker")}
    return old | {
        "heading": old["column"],
        "unit": "words/s" if unit == "/s" else unit,
        "decimals": 1 if unit in ("/s", "LUFS") else 3,
        "limits": (None, None) if unit == "LUFS" else limits,
        "worst": -70.0 if unit == "LUFS" else worst,
        "tested": old["name"] == "cer",
        "beside": name if name != old["name"] else "",
        "scale": {k.replace("_", " ").capitalize(): v for k, v in spreads.items() if v},
    }
