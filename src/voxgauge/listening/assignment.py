"""Chooses a new listener's trials: a balanced, random subset, with practice and checks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, cycle
from random import Random

from voxgauge.listening.kinds import KINDS, KindName
from voxgauge.listening.store import Stimulus, Trial, Usage

_SECONDS_TO_ANSWER = 3
_PRACTICE_TRIALS = 3
_RATINGS_PER_CHECK = 10
_FEWEST_CHECKS = 4
_SHARE_FOR_RATINGS = 0.87  # of a listener's time. Checks and practice take the rest.

System = tuple[str, str]  # a clip's role and system, which tells a run from the human recordings


class Assigner:
    """Plans the trials of listeners who hear these clips."""

    def __init__(
        self, kind: KindName, stimuli: Iterable[Stimulus], minutes: float, random: Random
    ) -> None:
        self._kind, self._random = kind, random
        self._budget = 60 * minutes * _SHARE_FOR_RATINGS
        self._stimuli = {stimulus.number: stimulus for stimulus in stimuli}
        self._damaged = [s for s in self._stimuli.values() if s.role == "damaged"]
        self._references = {s.item: s for s in self._stimuli.values() if s.role == "reference"}
        self._by_item: dict[str, list[Stimulus]] = defaultdict(list)
        for stimulus in self._stimuli.values():
            if stimulus.role in ("system", "human"):
                self._by_item[stimulus.item].append(stimulus)

    def plan(self, usage: Usage) -> list[Trial]:
        """Return one listener's trials. Those that other listeners got least often are chosen."""
        ratings = self._pairs(usage) if self._kind == "cmos" else self._whole_items(usage)
        self._random.shuffle(ratings)
        return [*self._practice(ratings), *self._with_checks(ratings)]

    def seconds(self, trials: Iterable[Trial]) -> float:
        """Return about how long these trials take."""
        return sum(
            _SECONDS_TO_ANSWER + sum(self._stimuli[number].seconds for number in trial.clips)
            for trial in trials
        )

    def _whole_items(self, usage: Usage) -> list[Trial]:
        """Return trials with every system's clip of some items, until the listener's time is used.

        A strict listener then affects all systems alike.
        """
        blocks = []
        for item, clips in self._by_item.items():
            reference = self._references[item].number if item in self._references else None
            blocks.append([Trial("rating", reference, clip.number) for clip in clips])
        self._random.shuffle(blocks)
        blocks.sort(key=lambda block: sum(usage.get(_key(t), 0) for t in block) / len(block))
        chosen: list[Trial] = []
        spent = 0.0
        for block in blocks:
            seconds = self.seconds(block)
            if chosen and spent + seconds / 2 > self._budget:
                break
            chosen += block
            spent += seconds
        return chosen

    def _pairs(self, usage: Usage) -> list[Trial]:
        """Return trials that each compare two clips of one item, to fill the listener's time.

        Each pair of systems comes equally often, and in each order half of the time.
        """
        unheard: dict[tuple[System, System], list[Trial]] = defaultdict(list)
        for clips in self._by_item.values():
            for one, other in combinations(sorted(clips, key=_system), 2):
                trial = Trial("rating", one.number, other.number)
                unheard[_system(one), _system(other)].append(trial)

        def times_used(trial: Trial) -> int:
            return usage.get(_key(trial), 0) + usage.get(_key(_reversed(trial)), 0)

        pools = list(unheard.values())  # Each pool has the trials of one pair of systems.
        self._random.shuffle(pools)
        pools.sort(key=lambda pool: sum(map(times_used, pool)) / len(pool))
        for pool in pools:
            self._random.shuffle(pool)

        chosen: list[Trial] = []
        spent = 0.0
        items_heard = Counter[str]()
        orders_heard = Counter[tuple[System, ...]]()
        while any(pools):
            for pool in filter(None, pools):
                trial = min(pool, key=lambda t: (times_used(t), items_heard[self._item(t)]))
                pool.remove(trial)
                orders = self._random.sample([trial, _reversed(trial)], 2)
                trial = min(
                    orders, key=lambda t: (orders_heard[self._systems(t)], usage.get(_key(t), 0))
                )
                chosen.append(trial)
                items_heard[self._item(trial)] += 1
                orders_heard[self._systems(trial)] += 1
                spent += self.seconds([trial])
                if spent >= self._budget:
                    return chosen
        return chosen

    def _practice(self, ratings: Sequence[Trial]) -> list[Trial]:
        """Choose a few trials of different systems, whose answers do not count."""
        # The last trial of each system is taken, so that it does not come again at once.
        last = {frozenset(self._systems(trial)): trial for trial in ratings}
        chosen = self._random.sample(list(last.values()), min(len(last), _PRACTICE_TRIALS))
        return [trial._replace(purpose="practice") for trial in chosen]

    def _with_checks(self, ratings: Sequence[Trial]) -> Iterator[Trial]:
        """Cut the ratings into equal stretches, and put a check at a random place in each."""
        n_checks = max(round(len(ratings) / _RATINGS_PER_CHECK), _FEWEST_CHECKS)
        checks = self._checks(n_checks) if self._damaged else []
        if not checks:
            yield from ratings
        for index, check in enumerate(checks):
            start = index * len(ratings) // n_checks
            end = (index + 1) * len(ratings) // n_checks
            stretch = list(ratings[start:end])
            stretch.insert(self._random.randint(0, len(stretch)), check)
            yield from stretch

    def _checks(self, count: int) -> list[Trial]:
        """Return this many attention checks, made from the damaged copies, in random order."""
        forms = cycle(KINDS[self._kind].checks)
        copies = cycle(self._random.sample(self._damaged, len(self._damaged)))
        checks = []
        for _, check, copy in zip(range(count), forms, copies, strict=False):
            assert copy.original is not None
            numbers = {"intact": copy.original, "damaged": copy.number}
            *before, clip = (numbers[version] for version in check.versions)
            first = before[0] if before else None
            checks.append(Trial("check", first, clip, check.lowest, check.highest))
        self._random.shuffle(checks)
        return checks

    def _item(self, trial: Trial) -> str:
        return self._stimuli[trial.clip].item

    def _systems(self, trial: Trial) -> tuple[System, ...]:
        return tuple(_system(self._stimuli[number]) for number in trial.clips)


def _system(stimulus: Stimulus) -> System:
    return stimulus.role, stimulus.system


def _key(trial: Trial) -> tuple[int | None, int]:
    """Return the trial's key in `Usage`."""
    return trial.first, trial.clip


def _reversed(trial: Trial) -> Trial:
    """Return the trial with its two clips in the other order."""
    assert trial.first is not None
    return trial._replace(first=trial.clip, clip=trial.first)
