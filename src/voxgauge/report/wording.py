"""Sentences and formatted figures that the terminal, the documents and the pages share."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from voxgauge.records.setup import Column
from voxgauge.stats.differences import Difference
from voxgauge.stats.figures import Figure
from voxgauge.stats.intervals import POWER
from voxgauge.stats.results import Results
from voxgauge.stats.subsets import failing_subsets
from voxgauge.stats.summary import GroupSummary
from voxgauge.stats.takes import Failing, Takes, causes_of
from voxgauge.wording import counted, in_words, mid_sentence

METHOD = (
    "Each difference is the second run minus the first; for rates it is in percentage points. "
    "p comes from a paired randomisation test over texts, with Holm's correction over the systems. "
    "The intervals have no correction. "
    f"A true gap of the detectable size would be found about {POWER:.0%} of the time. "
    "The results apply to other texts of the same kind, spoken in the same voices."
)
# These say which transcripts have a wrong word. The keys are those of `WordError.blame`.
BLAME = {
    "all": "missed by every recogniser",
    "some": "missed by some recognisers",
    "one": "missed by one recogniser only",
    "human": "missed in the human recording too",
}
MOS, NATURALNESS = "mos", "naturalness"  # These two columns are predictions of a listening test.
_EXAMPLES_IN_A_LINE = 6
_SUBSETS_LISTED = 12
_KINDS_OF_FAULT_LISTED = 3
_NONE = "n/a"
_SMALLEST_P = 0.001


def arrow(metric: Column) -> str:
    """Return the arrow that points in the better direction."""
    return "↓" if metric.better == "lower" else "↑"


def percent(share: float) -> str:
    """Format a share with enough decimals that it is never rounded to 0% or to 100%."""
    rare = min(share, 1 - share)
    decimals = math.ceil(-math.log10(rare)) - 1 if rare > 1e-9 else 0
    return f"{share:.{decimals}%}"


def title_of(metric: Column) -> str:
    """Return a column's title. A protocol's own name for predicted MOS gets an explanation."""
    if MOS in (metric.source, metric.beside) and "predicted" not in metric.title.lower():
        return f"{metric.title} (predicted MOS)"
    return metric.title


def full_title(metric: Column) -> str:
    """Return a column's title, and for an error rate also how it is averaged."""
    if not metric.counted:
        return metric.title
    return f"{metric.title}, {'pooled' if metric.pooled else 'mean'}"


def in_reading_order(columns: Sequence[Column], primary: Column | None = None) -> list[Column]:
    """Put the primary column first, and naturalness next. The listeners' column is the primary."""
    return sorted(columns, key=lambda c: (c != primary, NATURALNESS not in (c.name, c.beside)))


def ends(metric: Column, figure: Figure) -> str:
    """Return the two ends of a figure's interval, or the reason why it has none."""
    if figure.no_interval:
        return f"none: {figure.no_interval}"
    return " to ".join(map(metric.format, figure.interval or ()))


def beside(metric: Column, group: GroupSummary) -> str:
    """Return the system's figure on the items that have a human recording.

    It is empty unless `metric` measures the human recordings and some items have none.
    """
    own = group.on_same_items.get(metric.name)
    if own is None or group.figures[metric.name].n == group.n:
        return ""
    items = counted(group.figures[metric.name].n, "item")
    return f"system {metric.format(own.value)} on the same {items}"


def signed(metric: Column, value: float) -> str:
    return ("+" if value > 0 else "") + metric.format(value)


def signed_interval(difference: Difference) -> str:
    return " to ".join(signed(difference.metric, end) for end in difference.interval or ()) or _NONE


def verdict(difference: Difference) -> str:
    """Return the verdict on one difference, with the reason if its interval suggests another."""
    metric = difference.metric
    decimals = metric.decimals + 1 if metric.unit == "%" else metric.decimals
    low, high = (round(end, decimals) for end in difference.interval or (0, 0))
    if difference.verdict != "no clear difference" or low <= 0 <= high:
        return difference.verdict
    if abs(difference.difference) < metric.smallest_difference:
        return f"too small to matter (under {metric.format(metric.smallest_difference)})"
    return f"leans to {difference.leader}, but could be chance"


def p_value(difference: Difference) -> str:
    """Return the corrected p-value as text."""
    if difference.p_corrected is None:
        return _NONE
    if difference.p_corrected < _SMALLEST_P:
        return f"<{_SMALLEST_P}"
    return f"{difference.p_corrected:.3f}"


def gap(difference: Difference) -> str:
    """Return the smallest true difference that these texts would probably show."""
    return difference.metric.format(difference.detectable_gap)


def run_verdict(run: Results) -> str:
    """Return one sentence that says how many clips have a fault, and of which kinds."""
    faults_by_clip = [causes for causes in map(causes_of, run.items) if causes]
    clips = counted(len(run.items), "clip")
    if not faults_by_clip:
        looked_for = "wrong word or defect" if run.setup.recognisers else "defect"
        return f"No {looked_for} was found in {clips}."
    tally = Counter(cause for causes in faults_by_clip for cause in causes).most_common()
    kinds = [f"{cause} in {count:,}" for cause, count in tally[:_KINDS_OF_FAULT_LISTED]]
    if len(tally) > len(kinds):
        kinds.append(counted(len(tally) - len(kinds), "other kind"))
    verb = "has" if len(faults_by_clip) == 1 else "have"
    return f"{len(faults_by_clip):,} of {clips} {verb} a fault: {in_words(kinds)}."


def where_it_breaks(run: Results) -> str:
    """Name the subsets on which the system fails. Empty unless the run has several subsets."""
    groups = run.summary.groups.get("subset", {})
    if len(groups) < 2:
        return ""
    failing = failing_subsets(run)
    if not failing:
        return f"None of the {len(groups)} subsets is clearly worse than the best ones."
    listed = [
        f"{name} ({mid_sentence(column.title)} {column.format(value)})"
        for name, (column, value) in failing.items()
    ]
    return (
        f"Breaks on {len(failing)} of {len(groups)} subsets: {in_words(listed, _SUBSETS_LISTED)}."
    )


def take_differences(takes: Takes, columns: Sequence[Column]) -> Iterator[str]:
    """Say how much the takes of one text differ, and for which texts they are the same."""
    deviations = [
        f"{column.format(spread.per_item)} in {mid_sentence(column.title)}"
        for column in columns
        if (spread := takes.spread.get(column.name)) and spread.per_item is not None
    ]
    if takes.duration_deviation is not None:
        deviations.insert(0, f"{takes.duration_deviation:.2f} s in duration")
    if deviations:
        yield f"The takes of one text differ by {in_words(deviations)} (standard deviations)."
    if takes.identical:
        share = f"{len(takes.identical):,} of {counted(takes.n_items, 'text')}"
        examples = in_words(takes.identical, _EXAMPLES_IN_A_LINE)
        yield (
            f"Two or more takes are identical for {share}: {examples}. "
            "Check that each take has its own seed."
        )


def takes_lines(takes: Takes, columns: Sequence[Column]) -> list[str]:
    """Return sentences on how these columns vary between takes, and on the texts that fail."""

    def listed(items: Sequence[Failing]) -> str:
        each = [f"{i.id} ({i.causes[0]}, {i.n_failing} of {i.n_takes})" for i in items]
        share = f"{len(items):,} of {counted(takes.n_items, 'text')}"
        return f"{share}: {in_words(each, _EXAMPLES_IN_A_LINE)}" if items else "none"

    ranges = [
        f"{mid_sentence(c.title)} {c.format(spread.low)} to {c.format(spread.high)}"
        for c in columns
        if (spread := takes.spread.get(c.name))
    ]
    return [
        f"Over {len(takes.names)} takes, {', '.join(ranges) or 'no figure can be compared'}.",
        *take_differences(takes, columns),
        f"Fail in every take: {listed(takes.always)}.",
        f"Fail in some takes: {listed(takes.sometimes)}.",
    ]
