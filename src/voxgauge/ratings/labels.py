"""Looking up a system or an item by a name that someone else has spelt."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from voxgauge.manifests.columns import plain

Labelled = Sequence[Sequence[str]]  # for each thing, its labels from the surest down


def folded(label: str) -> str:
    """Return the label in lower case and in one Unicode form, without spaces around it."""
    return unicodedata.normalize("NFKC", label).casefold().strip()


def _loose(label: str) -> str:
    """Return the label without separators. A plus stays, as "model+" is not "model"."""
    return plain(label.replace("+", "plus"))


def _numbers(label: str) -> str:
    """Return the numbers in a label, without leading zeros: "utt_007" gives "7"."""
    return " ".join(digits.lstrip("0") or "0" for digits in re.findall(r"[0-9]+", label))


class LabelIndex:
    """Finds things by their labels. It ignores letter case first, and then separators too.

    A thing is its index in `labelled`. `looked_up` are all the labels that will be looked up. A
    thing that one of them names exactly is not also found by a looser spelling, so "v1.1" and "v11"
    stay two systems.
    """

    def __init__(
        self,
        labelled: Labelled,
        looked_up: Iterable[str] = (),
        spellings: Sequence[Callable[[str], str]] = (folded, _loose),
    ) -> None:
        self._labelled, self._spellings = labelled, spellings
        # There is a table for each spelling and each rank of label, with the surest first.
        self._tables: list[tuple[Callable[[str], str], dict[str, set[int]]]] = []
        exactly_named = {folded(label) for label in looked_up} - {""}
        for spelling in spellings:
            for rank in range(max(map(len, labelled), default=0)):
                table: dict[str, set[int]] = defaultdict(set)
                for thing, labels in enumerate(labelled):
                    is_taken = spelling is not folded and exactly_named & {*map(folded, labels)}
                    if rank < len(labels) and not is_taken and (key := spelling(labels[rank])):
                        table[key].add(thing)
                self._tables.append((spelling, table))

    def find(self, label: str) -> set[int]:
        """Return the things that have this label, by the strictest spelling that finds any."""
        for spelling, table in self._tables:
            if things := table.get(spelling(label)):
                return things
        return set()

    def by_number(self) -> "LabelIndex":
        """Return an index by the numbers in each first label, where "sentence7" is "007"."""
        return LabelIndex([labels[:1] for labels in self._labelled], spellings=[_numbers])

    def tells_apart(self, labels: Iterable[str]) -> bool:
        """Return whether these labels stay different in this index's loosest spelling."""
        distinct = set(labels) - {""}
        return len(set(map(self._spellings[-1], distinct))) == len(distinct)
