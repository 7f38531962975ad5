"""Finds a metric by its name, and chooses the metrics of a run."""

import pkgutil
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests.item import Item
from voxgauge.manifests.paths import names_audio
from voxgauge.metrics.base import Metric, ModelMetric, Plan
from voxgauge.metrics.latency import Latency
from voxgauge.metrics.manifest_column import PREFIX, ManifestColumn, manifest_column_setup
from voxgauge.options import Method, names
from voxgauge.plugins import load_plugin, plugin_names
from voxgauge.protocols import Protocol
from voxgauge.records.setup import MetricSetup
from voxgauge.text import Lexicon

_IN_EVERY_RUN = "defects"
# An option that names a model also switches that model's metric on.
_METRIC_OF_OPTION = {"asr": "wer", "speaker": "similarity", "mos": "mos"}
_AUDIO_NAMES = {"ref_audio": "a voice prompt", "gt_audio": "a human recording"}


@cache
def built_in() -> dict[str, type[Metric]]:
    """Return the built-in metrics by name, in the order of their ranks.

    Each module of this package that defines `METRIC` is a metric, and has the module's name.
    """
    classes = {}
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        imported = import_module(f"{__package__}.{module.name}")
        if hasattr(imported, "METRIC"):
            classes[module.name] = imported.METRIC
    return dict(sorted(classes.items(), key=lambda pair: pair[1].rank))


def metric_names() -> list[str]:
    """Return the names of the built-in metrics and of the installed plug-ins."""
    return list(dict.fromkeys([*built_in(), *plugin_names("metric")]))


def create(setup: MetricSetup, protocol: Protocol, lexicon: Lexicon | None = None) -> Metric | None:
    """Return the metric that the setup describes, or None if no such metric is installed."""
    if setup.name.startswith(PREFIX):
        return ManifestColumn(setup, protocol, lexicon)
    metric_class = built_in().get(setup.name) or load_plugin("metric", setup.name, Metric)
    return metric_class(setup, protocol, lexicon) if metric_class else None


def named(name: str, protocol: Protocol, lexicon: Lexicon | None = None) -> Metric:
    """Return a new metric of this name. Raise InputError if there is none."""
    if metric := create(MetricSetup(name=name), protocol, lexicon):
        return metric
    raise InputError(f"No metric is named {name!r}. Choose from {', '.join(metric_names())}.")


def check_tables(protocol: Protocol) -> None:
    """Refuse a protocol with a table that belongs to no metric, or with a wrong key in one."""
    for name in protocol.tables:
        if create(MetricSetup(name=name), protocol) is None:
            keys = [*(key for key in Protocol.model_fields if key != "file"), *metric_names()]
            raise InputError(
                f"{protocol.file}: top level: unknown key {name!r}; the keys are {', '.join(keys)}"
            )


def wanted_metrics(
    protocol: Protocol, method: Method, lexicon: Lexicon | None = None
) -> list[Metric]:
    """Return the metrics that the user or the protocol names, and those that they require."""
    if method.metrics:
        # Names may be in any case. If two differ only in case, the earlier one is meant.
        spellings = {name.lower(): name for name in reversed(metric_names())}
        wanted = [spellings.get(name.lower(), name) for name in names(method.metrics, commas=True)]
    else:
        implied = [name for option, name in _METRIC_OF_OPTION.items() if getattr(method, option)]
        wanted = [*protocol.metrics, *implied]
    metrics = [named(name, protocol, lexicon) for name in dict.fromkeys(wanted)]
    if method.skip_utmos:
        metrics = [metric for metric in metrics if metric.name not in ("mos", "naturalness")]
    for metric in metrics:  # The list grows, so the added metrics get their requirements too.
        lacking = (name for name in metric.requires if name not in [m.name for m in metrics])
        metrics += [named(name, protocol, lexicon) for name in lacking]
    return metrics


def choose_metrics(plan: Plan, lexicon: Lexicon | None) -> list[Metric]:
    """Return the wanted metrics that the items have the inputs for, in the order of measuring.

    For a metric that is left out, a note with the reason is added to the plan.
    """
    metrics = wanted_metrics(plan.protocol, plan.method, lexicon)
    need_text = _names_needing("text", metrics)
    if need_text and not any(item.text for item in plan.items):
        advice = "Give one clip's --text, or a manifest and the folder as --wav-dir."
        if plan.method.metrics or (plan.method.asr and not _uses_asr_without_text(metrics)):
            raise InputError(f"These clips have no texts, which {need_text} needs. {advice}")
        metrics = [metric for metric in metrics if "text" not in metric.needs]
        plan.notes.append(f"Left out, as the clips have no texts: {need_text}. {advice}")
    items_with_audio = [item for item in plan.items if item.audio is not None]
    need_audio = _names_needing("audio", metrics)
    if need_audio and not items_with_audio:
        metrics = [metric for metric in metrics if "audio" not in metric.needs]
        plan.notes.append(f"Left out, as no item has audio: {need_audio}.")
    metrics = [metric for metric in metrics if _choose_reference(metric, items_with_audio, plan)]
    metrics = _without_unmet_requirements(_with_latency_if_timed(metrics, plan))
    for option in names(plan.method.column_metric):
        setup = manifest_column_setup(option, plan.items)
        metrics.append(ManifestColumn(setup, plan.protocol, lexicon))
    if not metrics:
        raise InputError(" ".join(["Nothing to measure.", *plan.notes]))
    if all(metric.name != _IN_EVERY_RUN for metric in metrics):
        metrics.append(named(_IN_EVERY_RUN, plan.protocol, lexicon))
    return sorted(metrics, key=lambda metric: (metric.rank, metric.name))


def _with_latency_if_timed(metrics: Sequence[Metric], plan: Plan) -> list[Metric]:
    """Return the metrics with latency if the clips have timings, and without it if not."""
    others = [metric for metric in metrics if not isinstance(metric, Latency)]
    latency = Latency(MetricSetup(name="latency"), plan.protocol, None)
    if latency.read_timings(plan):
        return [*others, latency]
    if len(others) < len(metrics):
        plan.notes.append(
            "Latency is left out: these clips have no timings. Make them with `voxgauge synth`."
        )
    return others


def _names_needing(what: str, metrics: Iterable[Metric]) -> str:
    """Return the names of the metrics that need "text" or "audio", as one string."""
    return ", ".join(metric.name for metric in metrics if what in metric.needs)


def _uses_asr_without_text(metrics: Iterable[Metric]) -> bool:
    """Return whether some metric uses the recogniser of `--asr` and needs no text."""
    return any(
        isinstance(metric, ModelMetric) and metric.option == "asr" and "text" not in metric.needs
        for metric in metrics
    )


def _without_unmet_requirements(metrics: Sequence[Metric]) -> list[Metric]:
    """Return the metrics, except those that require a metric which was left out."""
    kept: dict[str, Metric] = {}
    for metric in sorted(metrics, key=lambda metric: metric.rank):
        if all(name in kept for name in metric.requires):
            kept[metric.name] = metric
    return list(kept.values())


def _choose_reference(metric: Metric, items: Sequence[Item], plan: Plan) -> bool:
    """Set `metric.reference` to the manifest column whose audio the clips are compared with.

    Return False if the metric needs such audio and no item has it.
    """
    if not metric.references:
        return True
    preferred = metric.references[0]
    filled = (c for c in metric.references if any(getattr(item, c) is not None for item in items))
    metric.reference = next(filled, "")
    title = metric.columns()[0].title
    if not metric.reference:
        audio = _AUDIO_NAMES.get(preferred, "audio to compare with")
        note = f"{title} is left out: no item has {audio} ({preferred})."
        unused = [name for name, value in items[0].extra.items() if names_audio(value)]
        if unused:
            note += f" If {unused[0]} holds it, add --column {preferred}={unused[0]}."
        plan.notes.append(note)
        return False
    if metric.reference != preferred:
        plan.departures.append(f"{title} is against {metric.reference}: no item has {preferred}")
    return True
