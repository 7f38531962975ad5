"""Checks that runs can be compared: they need the same items, and equal signatures."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from voxgauge.errors import InputError
from voxgauge.records.scores import REGION, ItemInfo
from voxgauge.records.setup import FROM, MetricSetup, Setup
from voxgauge.wording import in_words

# This is a field of a signature. Timings at different concurrency cannot be compared, and scoring
# again does not change that. Such a metric is left out, and the runs are compared on the rest.
CONCURRENCY = "concurrency"

_MAX_LISTED_IDS = 3
# What must be the same for an item in every run, in the words of a message.
_ITEM_PROPERTIES = (
    "text",
    "language",
    "region",
    "normalised text",
    "voice prompt or human recording",
)
# These fields of a signature come from the user's options, so `rescore` does not make them equal.
_CHOSEN_BY_THE_USER = ("text", "average", "lexicon", "better")


class Agreement(NamedTuple):
    """The metrics on which several runs can be compared, and why not on the others."""

    metrics: tuple[MetricSetup, ...]  # those with equal signatures in every run
    others: dict[str, str]  # for each other metric, the reason that it is left out
    flags: frozenset[str]  # the flags of `metrics`; the defect rate counts only these
    at_other_concurrency: frozenset[str] = frozenset()  # those of `others` that were timed so

    def left_out(self) -> Iterator[str]:
        """Yield one line for each reason, with the metrics that are left out for it."""
        for reason in dict.fromkeys(self.others.values()):
            names = [name for name, own_reason in self.others.items() if own_reason == reason]
            yield f"{in_words(names)} ({reason})"


def agree(setups: Mapping[str, Setup], *, strict: bool = False) -> Agreement:
    """Return what the runs can be compared on, and refuse them if that is nothing.

    With `strict`, they are also refused if they measured any deciding metric in different ways.
    """
    by_name: dict[str, dict[str, MetricSetup]] = {}
    for run, setup in setups.items():
        for metric in setup.metrics:
            by_name.setdefault(metric.name, {})[run] = metric
    metrics = []
    others = {}
    conflicts = {}  # For each deciding metric that was measured in different ways, how it differs.
    at_other_concurrency = set()
    for name, by_run in by_name.items():
        first = next(iter(by_run.values()))
        if len(by_run) < len(setups):
            others[name] = f"absent in {', '.join(run for run in setups if run not in by_run)}"
        elif len({metric.signature.get(CONCURRENCY) for metric in by_run.values()}) > 1:
            levels = [f"{m.signature.get(CONCURRENCY)} in {run}" for run, m in by_run.items()]
            others[name] = f"timed at different concurrency: {in_words(levels)}"
            at_other_concurrency.add(name)
        elif differences := dict(_differences(by_run)):
            others[name] = "; ".join(differences.values())
            if _decides(first):
                conflicts[name] = differences
        else:
            metrics.append(first)
    if (strict and conflicts) or not any(map(_decides, metrics)):
        why = "; ".join(f"{name}: {others[name]}" for name in conflicts or others)
        advice = _advice([by_name[name] for name in conflicts], conflicts.values())
        raise InputError(
            f"Cannot compare {' with '.join(setups)}, as their signatures differ. {why}. {advice}"
        )
    flags = frozenset(flag for metric in metrics for flag in metric.flags)
    return Agreement(tuple(metrics), others, flags, frozenset(at_other_concurrency))


def _advice(
    conflicts: Sequence[Mapping[str, MetricSetup]], differences: Iterable[Iterable[str]]
) -> str:
    """Return advice on how to make the signatures equal.

    For each metric whose signatures differ, `conflicts` has its setup in each run, and
    `differences` has the fields that differ.
    """
    keys = {key for fields in differences for key in fields if not key.startswith(FROM)}
    if keys == {"lexicon"}:
        return "Give them one lexicon: voxgauge rescore RUN RUN --lexicon FILE"
    is_measured_alike = all(
        len({str(sorted(metric.measured_with.items())) for metric in by_run.values()}) == 1
        for by_run in conflicts
    )
    if keys and is_measured_alike and keys.isdisjoint(_CHOSEN_BY_THE_USER):
        return "Bring them to this release's rules: voxgauge rescore RUN RUN"
    return (
        "Score them with the same protocol, options and release, "
        "or name the metrics that agree with --metrics."
    )


def _decides(metric: MetricSetup) -> bool:
    """Return whether the metric can change a verdict, by a column or by a flag."""
    return bool(metric.flags) or any(column.decides for column in metric.columns)


def _differences(metrics: Mapping[str, MetricSetup]) -> Iterator[tuple[str, str]]:
    """Yield each field in which a run's signature differs from the first run's, and how."""
    first_run, *other_runs = metrics
    first = metrics[first_run].signature
    for run in other_runs:
        other = metrics[run].signature
        for key in first | other:
            if key.startswith(FROM) and not (key in first and key in other):
                continue  # One run lacks a metric that some defects need. The others still count.
            first_value, other_value = first.get(key, "absent"), other.get(key, "absent")
            if first_value != other_value:
                yield key, f"{key} is {first_value} in {first_run} and {other_value} in {run}"


def check_items(runs: Mapping[str, Sequence[ItemInfo]], references: Collection[str]) -> None:
    """Raise InputError unless the runs have the same texts in the same voices.

    `runs` holds each run's items by the run's name. `references` are the manifest columns whose
    audio must be the same too.
    """
    first_run, *other_runs = runs
    first = {item.id: _properties(item, references) for item in runs[first_run]}
    for run in other_runs:
        other = {item.id: _properties(item, references) for item in runs[run]}
        if first == other:
            continue
        problems = []
        if only_in_first := sorted(first.keys() - other):
            problems.append(f"only {first_run} has {_listed(only_in_first)}")
        if only_in_other := sorted(other.keys() - first):
            problems.append(f"only {run} has {_listed(only_in_other)}")
        shared = sorted(first.keys() & other)
        can_use_shared = bool(shared)
        for index, title in enumerate(_ITEM_PROPERTIES):
            if ids := [id for id in shared if first[id][index] != other[id][index]]:
                problems.append(f"the {title} differs for {_listed(ids)}")
                can_use_shared = False
        advice = "Score both on the same items."
        if can_use_shared:
            advice += " Or use `compare --common` to compare them on the items that they share."
        raise InputError(
            f"Cannot compare {first_run} with {run}, as their items differ: "
            f"{'; '.join(problems)}. {advice}"
        )


def _properties(item: ItemInfo, references: Collection[str]) -> tuple[object, ...]:
    """Return the item's value for each of `_ITEM_PROPERTIES`."""
    digests = [item.file(column).digest for column in references]
    return item.text, item.lang, item.extra.get(REGION, ""), item.text_normalized, digests


def _listed(ids: Sequence[str]) -> str:
    return in_words([repr(id) for id in ids], _MAX_LISTED_IDS)
