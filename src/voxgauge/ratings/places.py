"""Lists the clips of a comparison, with each name, path and digest that a rating may use."""

import os
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePath

from voxgauge.comparison.systems import Comparison
from voxgauge.ratings.types import Place
from voxgauge.records.scores import AudioFile, ItemInfo


class RunClips:
    """The clips of the compared runs, and the human recordings, each under its `Place`."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self.names, self.items = comparison.names, comparison.paired.items
        self.human = len(self.names)  # the number of the human recordings as a system
        self.files: dict[Place, AudioFile] = {}
        self.infos: dict[Place, ItemInfo] = {}
        self._takes: dict[tuple[int, int], list[Place]] = defaultdict(list)
        for system in sorted(range(self.human), key=self.names.__getitem__):
            scores = comparison.paired.scores[system]
            owners = comparison.contest.samples[system].items.tolist()
            for clip, (item, score) in enumerate(zip(owners, scores, strict=True)):
                self._add(Place(system, item, clip), score.item, "audio")
                if score.item.gt_audio and not self.of(self.human, item):
                    # A take may have an id of its own, but the recording belongs to the item.
                    info = replace(score.item, id=self.items[item].id)
                    self._add(Place(self.human, item, item), info, "gt_audio")

    def _add(self, place: Place, info: ItemInfo, column: str) -> None:
        self.files[place], self.infos[place] = info.file(column), info
        self._takes[place.system, place.item].append(place)

    def of(self, system: int, item: int) -> list[Place]:
        """Return the places of one system's takes of one item."""
        return self._takes.get((system, item), [])

    def with_file(self, path: Path) -> set[Place]:
        """Return the places of the clips that were scored from this file."""
        return self._by_real_path.get(os.path.realpath(path), set())

    def with_digest(self, digest: str) -> set[Place]:
        """Return the places of the clips whose content has this SHA-256 digest."""
        return self._by_digest.get(digest, set())

    @cached_property
    def _by_real_path(self) -> dict[str, set[Place]]:
        places = defaultdict(set)
        for place, file in self.files.items():
            if file.path:
                places[os.path.realpath(file.path)].add(place)
        return places

    @cached_property
    def _by_digest(self) -> dict[str, set[Place]]:
        places = defaultdict(set)
        for place, file in self.files.items():
            places[file.digest].add(place)
        return places

    @property
    def has_human(self) -> bool:
        return any(place.system == self.human for place in self.files)

    @property
    def system_labels(self) -> list[list[str]]:
        """For each run: its name, its folder, and the folder of its clips."""
        labels = []
        for name, run in zip(self.names, self._comparison.compared, strict=True):
            folder = run.folder.absolute().name if run.folder else ""
            stem = folder.removesuffix(f"_{run.setup.protocol_name}")
            parents = {os.path.dirname(score.item.audio) for score in run.items}  # noqa: PTH120
            clips_folder = PurePath(parents.pop()).name if len(parents) == 1 else ""
            labels.append([name, run.name, folder, stem, clips_folder])
        return labels

    @property
    def item_labels(self) -> list[list[str]]:
        """For each item: its id, its text, and the names of its clips' files."""
        stems: list[set[str]] = [set() for _ in self.items]
        for place, file in self.files.items():
            stems[place.item].add(PurePath(file.path).stem)
        # Files that are named after their systems have names that every item shares.
        shared = set.intersection(*stems) if len(stems) > 1 else set()
        return [
            [item.id, item.text, *sorted(own - shared)]
            for item, own in zip(self.items, stems, strict=True)
        ]
