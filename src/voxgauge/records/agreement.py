"""What runs have in common: the metrics that were measured alike, on the same items."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from voxgauge.errors import InputError
from voxgauge.records.scores import REGION, ItemInfo
from voxgauge.records.setup import FROM, MetricSetup, Setup
from voxgauge.wording import in_words

# A field of a signature. Timings at different concurrency answer different questions, and scoring
# again cannot change that. Such a metric is left out, and the runs are compared on the rest.
CONCURRENCY = "concurrency"

_LISTED = 3  # ids in a message
_TRAITS = ("text", "language", "region", "normalised text", "reference audio")
_CHOSEN_BY_THE_USER = ("text", "average", "lexicon", "better")  # `rescore` keeps these fields
_COMMON = " Or `compare --common` takes those that they share."


class Agreement(NamedTuple):
    metrics: tuple[MetricSetup, ...]  # with equal signatures in every run
    others: dict[str, str]  # why each of the rest is left out
    flags: frozenset[str]  # that the defect rate counts
    at_other_concurrency: frozenset[str] = frozenset()  # those of `others` left out for that

    def left_out(self) -> Iterator[str]:
        """A line for each reason."""
        for why in dict.fromkeys(self.others.values()):
            names = [name for name, reason in self.others.items() if reason == why]
            yield f"{in_words(names)} ({why})"


def agree(setups: Mapping[str, Setup], *, strict: bool = False) -> Agreement:
    """Return what the runs can be compared on, and refuse them if that is nothing.

    With `strict`, they are also refused if they measured any deciding metric in different ways.
    """
    by_name: dict[str, dict[str, MetricSetup]] = {}
    for run, setup in setups.items():
        for metric in setup.metrics:
            by_name.setdefault(metric.name, {})[run] = metric
    metrics, others, conflicts = [], {}, {}
    at_other_concurrency = set()
    for name, found in by_name.items():
        first = next(iter(found.values()))
        if len(found) < len(setups):
            others[name] = f"absent in {', '.join(run for run in setups if run not in found)}"
        elif len({metric.signature.get(CONCURRENCY) for metric in found.values()}) > 1:
            levels = [f"{m.signature.get(CONCURRENCY)} in {run}" for run, m in found.items()]
            others[name] = f"timed at different concurrency: {in_words(levels)}"
            at_other_concurrency.add(name)
        elif differences := dict(_differences(found)):
            others[name] = "; ".join(differences.values())
            if _decides(first):
                conflicts[name] = differences
        else:
            metrics.append(first)
    if (strict and conflicts) or not any(map(_decides, metrics)):
        why = "; ".join(f"{name}: {others[name]}" for name in conflicts or others)
        way_out = _way_out([by_name[name] for name in conflicts], conflicts.values())
        raise InputError(
            f"Cannot compare {' with '.join(setups)}, as their signatures differ. {why}. {way_out}"
        )
    flags = frozenset(flag for metric in metrics for flag in metric.flags)
    return Agreement(tuple(metrics), others, flags, frozenset(at_other_concurrency))


def _way_out(
    conflicts: Sequence[Mapping[str, MetricSetup]], differences: Iterable[Iterable[str]]
) -> str:
    """Say how to make the signatures equal, given the fields of each conflict that differ."""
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
    return bool(metric.flags) or any(column.decides for column in metric.columns)


def _differences(metrics: Mapping[str, MetricSetup]) -> Iterator[tuple[str, str]]:
    (first, ours), *rest = ((run, metric.signature) for run, metric in metrics.items())
    for run, theirs in rest:
        for key in ours | theirs:
            if key.startswith(FROM) and not (key in ours and key in theirs):
                continue  # One run lacks a metric that some defects need. The others still count.
            if (one := ours.get(key, "absent")) != (other := theirs.get(key, "absent")):
                yield key, f"{key} is {one} in {first} and {other} in {run}"


def check_items(runs: Mapping[str, Sequence[ItemInfo]], references: Collection[str]) -> None:
    """Refuse runs, given by name, that did not read the same texts in the same voices."""

    def traits(item: ItemInfo) -> tuple[object, ...]:
        prompts = [item.file(column).digest for column in references]
        return item.text, item.lang, item.extra.get(REGION, ""), item.text_normalized, prompts

    described = ((name, {item.id: traits(item) for item in items}) for name, items in runs.items())
    first, ours = next(described)
    for second, theirs in described:
        if ours == theirs:
            continue
        problems = [
            f"only {name} has {_listed(sorted(only))}"
            for name, only in ((first, ours.keys() - theirs), (second, theirs.keys() - ours))
            if only
        ]
        shared, way_out = sorted(ours.keys() & theirs), _COMMON
        for at, title in enumerate(_TRAITS):
            if ids := [id for id in shared if ours[id][at] != theirs[id][at]]:
                problems.append(f"the {title} differs for {_listed(ids)}")
                way_out = ""
        raise InputError(
            f"Cannot compare {first} with {second}, as their items differ: "
            f"{'; '.join(problems)}. Score both on the same items.{way_out if shared else ''}"
        )


def _listed(ids: Sequence[str]) -> str:
    return in_words([*map(repr, ids)], _LISTED)
