"""Groups of items, such as a language or a voice, and the losses that show only in one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from statistics import median_high
from typing import NamedTuple

import numpy as np

from voxgauge.records.scores import ItemInfo
from voxgauge.records.setup import Column
from voxgauge.stats.contest import Contest, Outcomes
from voxgauge.stats.intervals import Labels
from voxgauge.stats.summary import NO_GROUP, group_of
from voxgauge.wording import mid_sentence

_VOICE = "voice_id"
_TITLES = {"lang": "language", _VOICE: "voice"}
_FEWEST_TEXTS = 7  # after a correction, no result on fewer is significant
_TIMES_THE_USUAL_GAP = 2


class Group(NamedTuple):
    """Items that share a language, a subset or a voice, with the tests on those items."""

    title: str  # "language zh"
    keys: tuple[tuple[str, str], ...]  # each column and value that picks exactly these items
    items: Labels
    outcomes: Outcomes


class Regression(NamedTuple):
    """A system's clear loss in one group, which the overall figures hide or play down."""

    system: str
    group: str
    keys: tuple[tuple[str, str], ...]  # the group's columns and values
    metric: Column
    value: float
    rival: str
    rival_value: float
    # If true, the overall figures hide this loss. If false, they show it, but it is largest here.
    against_overall: bool

    def __str__(self) -> str:
        own, rival = map(self.metric.format, (self.value, self.rival_value))
        figures = f"{mid_sentence(self.metric.title)} {own} against {self.rival}'s {rival}"
        return f"{self.system} is worse in {self.group} ({figures})"


def tested_groups(
    items: Sequence[ItemInfo], columns: Sequence[str], contest: Contest
) -> list[Group]:
    """Split the items into groups, and test the systems within each. The largest group is first.

    There is a group for each voice, and for each value of `columns`, that has enough texts.
    """
    members: dict[tuple[str, str], list[int]] = defaultdict(list)
    for number, item in enumerate(items):
        members[_VOICE, item.voice].append(number)
        for column in set(columns) - {_VOICE}:
            members[column, group_of(item, column)].append(number)
    # A language with one voice is the same items twice, and is tested once.
    titles: dict[tuple[int, ...], dict[tuple[str, str], str]] = defaultdict(dict)
    for (column, value), numbers in sorted(members.items()):
        first, name = items[numbers[0]], value or NO_GROUP
        if column == _VOICE and not first.voice_id:
            name = PurePath(first.ref_audio).name or name
        if len(numbers) < len(items) and len(set(contest.clusters.texts[numbers])) >= _FEWEST_TEXTS:
            titles[tuple(numbers)][column, value] = f"{_TITLES.get(column, column)} {name}"
    groups = []
    for same, named in sorted(titles.items(), key=lambda pair: -len(pair[0])):
        chosen = np.array(same)
        groups.append(
            Group(" / ".join(named.values()), (*named,), chosen, contest.outcomes(chosen))
        )
    return groups


def peers_of(group: Group, groups: Sequence[Group]) -> list[Group]:
    """Return all groups of the same kind as this one, such as all languages."""
    column = group.keys[0][0]
    return [other for other in groups if column in dict(other.keys)]


def find_regressions(
    names: Sequence[str],
    contest: Contest,
    overall: Outcomes,
    groups: Sequence[Group],
    baseline: int | None,
) -> Iterator[Regression]:
    """Yield each clear loss in a group, to the baseline or else to the group's best system."""
    covered = np.zeros((len(names), len(contest.columns), len(contest.clusters.texts)), bool)
    for group in groups:
        outcomes, peers = group.outcomes, peers_of(group, groups)
        for system, col in np.ndindex(outcomes.badness.shape):
            rival = min(outcomes.best(col), key=names.__getitem__) if baseline is None else baseline
            # A language's loss is also that of each of its voices, and is reported once.
            if covered[system, col, group.items].all():
                continue
            if not outcomes.beats(rival, system, col, times=len(peers)):
                continue
            # If the system is about as far behind in the other groups, this group is not special.
            others = [peer.outcomes.gaps[rival, system, col] for peer in peers if peer is not group]
            usual_gap, column = median_high(others or [0]), contest.columns[col]
            if outcomes.gaps[rival, system, col] <= _TIMES_THE_USUAL_GAP * usual_gap:
                continue
            loses_overall = overall.beats(rival, system, col)
            if loses_overall:
                # Some group always has the widest gap. So it must be clearly above the overall gap.
                ends = contest.difference_interval(rival, system, col, group.items) or (0,)
                if min(end * column.sign for end in ends) <= overall.gaps[rival, system, col]:
                    continue
            covered[system, col, group.items] = True
            own, theirs = (outcomes.badness[[system, rival], col] * column.sign).tolist()
            yield Regression(
                names[system],
                group.title,
                group.keys,
                column,
                own,
                names[rival],
                theirs,
                not loses_overall,
            )
