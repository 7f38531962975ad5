"""Describes the listening test of a comparison: in sentences, as a table and in JSON."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeGuard

from voxgauge.comparison.systems import Comparison
from voxgauge.records.choices import LISTENERS
from voxgauge.report.text_table import TextTable
from voxgauge.report.wording import METHOD, signed, title_of
from voxgauge.stats.intervals import POWER
from voxgauge.wording import counted, in_words

if TYPE_CHECKING:  # A comparison without ratings does not need this slow import.
    from voxgauge.ratings.comparison import RatedComparison

RATINGS_TEST = "t-test with a two-way cluster jackknife over listeners and texts, two-sided"
AGREEMENT_TITLE = "Agreement with the listeners"
AGREEMENT_LEGEND = (
    "Spearman's correlation is 1 if the metric gives the listeners' order, and -1 for the reverse. "
    "A clear pair is two systems that the listeners clearly tell apart."
)
_LISTED = 3  # At most this many ties, or pairs of systems, get a sentence.


def has_ratings(comparison: Comparison) -> TypeGuard["RatedComparison"]:
    return hasattr(comparison, "ratings")


def method(comparison: Comparison) -> str:
    """Say how the pairs were tested."""
    if has_ratings(comparison):
        return f"{METHOD} For the listeners' ratings, p comes from a {RATINGS_TEST}."
    return METHOD


def listener_lines(comparison: Comparison) -> Iterator[str]:
    """Describe the listening test. These lines name no listener, as they go into papers."""
    if not has_ratings(comparison):
        return
    size, ratings = comparison.size, comparison.ratings
    yield (
        f"{counted(size.ratings, 'rating')} by {counted(size.listeners, 'listener')}, "
        f"on {counted(size.texts, 'text')}. "
        "Their intervals and tests count both listeners and texts."
    )
    if ratings.rule:
        n_all = size.listeners + len(ratings.dropped)
        yield f"Dropped: {len(ratings.dropped):,} of {counted(n_all, 'listener')}. {ratings.rule}"
    yield _reliability(comparison)
    if ratings.is_paired:
        yield f"{ratings.column.title}: {ratings.column.about}"
    for first, second, *votes in comparison.preferences[:_LISTED]:
        shares = [f"{count / sum(votes):.0%}" for count in votes]
        yield (
            f"Listeners preferred {first} in {shares[0]} of {counted(sum(votes), 'rating')}, "
            f"{second} in {shares[2]}, and neither in {shares[1]}."
        )
    if comparison.against_human:
        difference, interval = comparison.against_human
        ends = " to ".join(signed(ratings.column, end) for end in interval or ())
        line = f"{comparison.leaderboard.rows[0].name} is {signed(ratings.column, difference)}"
        yield f"{line} ({ends or 'no interval'}) against the human recordings."
    for first, second, gap, more in comparison.ties[:_LISTED]:
        if not more.ratings:
            yield (
                f"The tie of {first} and {second} needs no more ratings. These are enough to find "
                f"a gap of {ratings.column.format(gap)}, so any true gap is probably smaller."
            )
            continue
        texts = f"with {counted(more.texts, 'more text')}" if more.texts else "on the same texts"
        yield (
            f"To settle the tie of {first} and {second}, collect about "
            f"{counted(more.ratings, 'more rating')}: {counted(more.listeners, 'more listener')}, "
            f"{texts}. The chance of finding a true gap of {ratings.column.format(gap)} "
            f"is then about {POWER:.0%}."
        )
    if more_ties := comparison.ties[_LISTED:]:
        yield f"comparison.json has {counted(len(more_ties), 'more tie')}."


def _reliability(comparison: "RatedComparison") -> str:
    """Return the sentences on how well the listeners agree with each other."""
    alpha, median, n_correlated, n_contrary = comparison.reliability
    levels = {"single clips": alpha, "their means for each system": comparison.alpha_by_system}
    known = [f"{value:.2f} on {level}" for level, value in levels.items() if value is not None]
    if not known:
        return "Reliability is unknown: it needs varied ratings by two listeners or more."
    line = f"Reliability: the listeners' agreement (Krippendorff's alpha) is {in_words(known)}."
    if median is None:
        return line
    line += f" The median listener's correlation with the others is {median:.2f}"
    if n_contrary:
        line += f", and for {n_contrary:,} of {counted(n_correlated, 'listener')} it is 0 or less"
    return f"{line}."


def dropped_line(comparison: Comparison) -> str | None:
    """Name the dropped listeners, for the terminal only."""
    if not (has_ratings(comparison) and comparison.ratings.dropped):
        return None
    listeners = [f"{name} ({reason})" for name, reason in comparison.ratings.dropped.items()]
    return f"The dropped listeners are {in_words(listeners, 10)}."


def agreement_table(comparison: Comparison) -> TextTable | None:
    """Return how well each metric agrees with the listeners, or None without ratings."""
    if not (has_ratings(comparison) and comparison.metric_agreement):
        return None

    def shown(correlation: float | None) -> str:
        return "n/a" if correlation is None else f"{correlation:.2f}"

    rows = [
        [
            title_of(one.metric),
            shown(one.by_clip),
            shown(one.by_system),
            f"{one.n_pairs_in_order} of {one.n_pairs}" if one.n_pairs else "n/a",
        ]
        for one in comparison.metric_agreement
    ]
    header = ["Metric", "Spearman by clip", "Spearman by system", "Clear pairs in order"]
    return TextTable(header, rows)


def listeners_json(comparison: Comparison) -> dict[str, Any]:
    """Return the further keys of `comparison.json`, which has none without ratings."""
    if not has_ratings(comparison):
        return {}
    ratings, size, zero = comparison.ratings, comparison.size, comparison.contest.zero
    human = comparison.against_human
    return {
        LISTENERS: {
            "title": ratings.column.title,
            "n_ratings": size.ratings,
            "n_listeners": size.listeners,
            "n_texts": size.texts,
            "test": RATINGS_TEST,
            "relative_to": None if zero is None else [*comparison.names, "Human"][zero],
            "dropping_rule": ratings.rule or None,
            "dropped": ratings.dropped,
            "reliability": comparison.reliability._asdict()
            | {"alpha_by_system": comparison.alpha_by_system},
            "agreement": {
                one.metric.heading: {k: v for k, v in one._asdict().items() if k != "metric"}
                for one in comparison.metric_agreement
            },
            "ties": [tie._asdict() | {"more": tie.more._asdict()} for tie in comparison.ties],
            "preferences": [preference._asdict() for preference in comparison.preferences],
            "against_human": {"difference": human[0], "ci": human[1]} if human else None,
            "unmatched": [clip._asdict() for clip in ratings.unmatched],
        }
    }
