"""The kinds of test: their scales, their attention checks, and the rule for dropping a listener."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

KindName = Literal["mos", "similarity", "cmos"]
Version = Literal["intact", "damaged"]

_SHARE_OF_CHECKS_TO_FAIL = 0.25  # A listener may fail this share, as anyone makes mistakes.
_FEWEST_ANSWERS_ALIKE = 10
DROPPING_RULE = (
    "A listener is dropped for failing more than a quarter of the attention checks, "
    f"or for giving one and the same answer {_FEWEST_ANSWERS_ALIKE} times or more and no other."
)


class Check(NamedTuple):
    """An attention check: which versions of one clip are played, and the answers that pass."""

    versions: tuple[Version, ...]
    lowest: int
    highest: int


class Kind(NamedTuple):
    """A kind of test: the two ends of its scale, and the forms of its attention checks."""

    title: str  # of the column in a comparison
    lowest: int
    highest: int
    checks: tuple[Check, ...]

    @property
    def points(self) -> range:
        """The scale from the top down, as it is shown."""
        return range(self.highest, self.lowest - 1, -1)


KINDS: dict[KindName, Kind] = {
    # The absolute category rating of ITU-T P.800, Annex B.
    "mos": Kind("Listeners' MOS", 1, 5, (Check(("damaged",), 1, 2),)),
    # Here the damage is a change of voice, which some listeners still find a little similar.
    "similarity": Kind(
        "Listeners' similarity",
        1,
        5,
        (Check(("intact", "intact"), 4, 5), Check(("intact", "damaged"), 1, 3)),
    ),
    # The comparison category rating of ITU-T P.800, Annex E: the second clip against the first.
    "cmos": Kind(
        "Listeners' CMOS",
        -3,
        3,
        (Check(("intact", "damaged"), -3, -1), Check(("damaged", "intact"), 1, 3)),
    ),
}


def reason_to_drop(answers: Sequence[int], checks_passed: Sequence[bool]) -> str | None:
    """Return why `DROPPING_RULE` drops a listener, or None if it does not.

    `answers` are all of the listener's answers, including those to the checks.
    """
    n_failed = sum(not is_passed for is_passed in checks_passed)
    if n_failed > _SHARE_OF_CHECKS_TO_FAIL * len(checks_passed):
        return f"failed {n_failed} of {len(checks_passed)} attention checks"
    if len(answers) >= _FEWEST_ANSWERS_ALIKE and len(set(answers)) == 1:
        return f"gave the same answer {len(answers)} times"
    return None
