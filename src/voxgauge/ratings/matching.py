"""Matches each clip that a table of ratings names to a clip of the runs.

From the strongest, the evidence is the same file, the same end of the path, the same content,
and the names of the system and the item. Weaker evidence only chooses among the clips that stronger
evidence leaves. A doubtful clip is not matched, because nobody would notice a wrong match.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote, urlsplit

from voxgauge.manifests.paths import is_file, parts_of, stem_of
from voxgauge.ratings.labels import LabelIndex, folded
from voxgauge.ratings.places import RunClips
from voxgauge.ratings.types import ClipName, Place, Rating, Ratings, RatingsTable, Unmatched
from voxgauge.wording import counted, in_words

Parts = tuple[str, ...]  # of a path, without letter case and without the extension

_NO_SYSTEM = "no run has that name or audio"
_NO_ITEM = "the runs have no such item"
_OTHER_FILE = "it is not the file that was scored"
_SEVERAL = "it could be several of the runs' clips"
_CONTESTED = "another rated file matches the same clip"
_HUMAN_LABELS = ("human", "ground truth", "gt", "reference", "ref", "natural", "real", "original")
_SEPARATOR = re.compile(r"[-_. ]+")
_MAX_SUBFOLDERS = 50


def match_table(table: RatingsTable, clips: RunClips) -> Ratings:
    """Return the table's ratings with the clip of each, and the rated clips that match none."""
    names = list(dict.fromkeys(rating.clip for rating in table.ratings))
    matcher = _Matcher(names, clips, table.roots)
    outcomes = matcher.outcomes()
    matched, origins, counts = [], dict[ClipName, str](), Counter[ClipName]()
    for rating in table.ratings:
        if isinstance(place := outcomes[rating.clip], Place):
            matched.append(Rating(rating.listener, rating.value, place))
        else:
            origins.setdefault(rating.clip, rating.origin)
            counts[rating.clip] += 1
    unmatched = [
        Unmatched(matcher.system_of(name), str(name), origin, counts[name], str(outcomes[name]))
        for name, origin in origins.items()
    ]
    notes = (*table.notes, *matcher.notes)
    return Ratings(table.column, matched, unmatched, table.inputs, notes)


class _Matcher:
    """Finds the `Place` in the runs of each of a table's clips."""

    def __init__(self, names: Sequence[ClipName], clips: RunClips, roots: Sequence[Path]) -> None:
        self.notes: list[str] = []
        self._names, self._clips = names, clips
        self._endings: dict[int, dict[Parts, set[Place]]] = {}  # by their length
        self._parts = {name: _parts(name.path) for name in names}
        # The folders that all rated files share say nothing about any of them.
        levels = zip(*(parts[:-1] for parts in self._parts.values() if parts), strict=False)
        self._n_shared = len(list(takewhile(lambda at: len(set(at)) == 1, levels)))
        systems_of: dict[Parts, set[str]] = defaultdict(set)
        for name in names:
            systems_of[self._parts[name]].add(folded(name.system))
        # A path such as 1.wav, which several systems have, does not say whose clip it is.
        self._has_vague_paths = {
            system for parts, own in systems_of.items() if parts and len(own) > 1 for system in own
        }
        finder = _FileFinder(roots)
        self._files = {name: finder.find(name.path) for name in names if self._has_path(name)}
        self._systems = LabelIndex(clips.system_labels, looked_up=(n.system for n in names))
        self._human = LabelIndex([_HUMAN_LABELS] if clips.has_human else [])

    def outcomes(self) -> dict[ClipName, Place | str]:
        """Return each clip's place, or the reason that it has none."""
        by_path = {name: self._same_file(name) or self._same_ending(name) for name in self._names}
        # Two systems may have made identical audio, so a run that paths have found is taken.
        taken = {p.system for places in by_path.values() if len(places) == 1 for p in places}
        outcomes: dict[ClipName, Place | str] = {}
        by_name_alone = []
        for name, places in by_path.items():
            if len(places) != 1:
                copies = self._same_content(name)
                places = _narrowed(places or {p for p in copies if p.system not in taken}, copies)
            if len(places) == 1:
                outcomes[name] = min(places)
                continue
            if not places:
                by_name_alone.append(name)
            outcomes[name] = self._by_names(name, places, taken)
        self._drop_contested(outcomes, by_name_alone)
        self._note_other_audio(outcomes, by_name_alone)
        return outcomes

    def system_of(self, name: ClipName) -> str:
        """Return what to call the clip's system in a message."""
        return name.system or "/".join(parts_of(name.path)[self._n_shared : -1])

    def _has_path(self, name: ClipName) -> bool:
        """Return whether the table gives a path that can identify this clip."""
        return bool(self._parts[name]) and folded(name.system) not in self._has_vague_paths

    def _same_file(self, name: ClipName) -> set[Place]:
        """Return the clips of the runs that were scored from this very file."""
        file = self._files.get(name)
        return self._clips.with_file(file) if file else set()

    def _same_ending(self, name: ClipName) -> set[Place]:
        """Return the clips whose paths share the longest ending with this one.

        The ending must hold all that tells this path from the table's other paths.
        """
        parts = self._parts[name]
        if self._has_path(name):
            for start in range(self._n_shared + 1):
                if places := self._by_ending(len(parts) - start).get(parts[start:]):
                    is_bare = len(parts) - start == 1 and bool(name.system)
                    return set() if is_bare else places
        return set()

    def _by_ending(self, length: int) -> dict[Parts, set[Place]]:
        """Return the clips of the runs by the last `length` parts of their paths."""
        if length not in self._endings:
            self._endings[length] = defaultdict(set)
            for place, parts in self._run_paths.items():
                self._endings[length][parts[-length:]].add(place)
        return self._endings[length]

    @cached_property
    def _run_paths(self) -> dict[Place, Parts]:
        return {place: _parts(file.path) for place, file in self._clips.files.items()}

    def _same_content(self, name: ClipName) -> set[Place]:
        """Return the clips of the runs whose files have the same bytes as the rated file."""
        if file := self._files.get(name):
            with suppress(OSError), file.open("rb") as content:
                return self._clips.with_digest(hashlib.file_digest(content, "sha256").hexdigest())
        return set()

    def _by_names(self, name: ClipName, candidates: set[Place], taken: set[int]) -> Place | str:
        """Return the clip that the system's and item's names lead to, or the reason that none is.

        The choice is among the `candidates`, or among all clips if there are none. `taken` are the
        runs whose clips have already been found by their paths.
        """
        systems, items = self._named(name)
        is_named_by_path = self._has_path(name) and not self._systems.find(name.system)
        # The path has a run's name in it, but that run's own files are rated under other paths.
        if is_named_by_path and not candidates and items and systems and systems <= taken:
            return _OTHER_FILE
        if candidates:
            places = _narrowed(candidates, {p for p in candidates if p.system in systems})
            places = _narrowed(places, {p for p in places if p.item in items})
        elif not systems:
            return _NO_SYSTEM
        else:
            places = {
                p for system in systems for item in items for p in self._clips.of(system, item)
            }
        # A run of the human recordings comes before the recordings themselves.
        places = _narrowed(places, {p for p in places if p.system != self._clips.human})
        if not places:
            return _NO_ITEM
        # A name that does not say which take was rated stands for the first.
        return min(places) if len({place[:2] for place in places}) == 1 else _SEVERAL

    def _named(self, name: ClipName) -> tuple[set[int], set[int]]:
        """Return the systems and the items that the clip's names and path stand for."""
        parts = self._parts[name]
        own_parts = parts[max(min(self._n_shared, len(parts) - 2), 0) :]
        labels = [name.system, *reversed(own_parts)]
        # A label that several runs have, such as the folder "wavs", gives way to a sharper one.
        systems = min(filter(None, map(self._systems.find, labels)), key=len, default=set())
        if not systems and any(map(self._human.find, [name.system] if name.system else parts[-2:])):
            systems = {self._clips.human}
        items = self._items.get(name, set())
        if parts and not (systems and items):
            for system, item in _halves(parts[-1]):
                both = self._systems.find(system), self._item_index.find(item)
                if all(both):
                    return both
        if not (systems or name.system or len(parts) > 1) and self._clips.human == 1:
            systems = {0}  # A table that names no system is about the only run.
        return systems, items

    @cached_property
    def _item_index(self) -> LabelIndex:
        return LabelIndex(self._clips.item_labels)

    @cached_property
    def _items(self) -> dict[ClipName, set[int]]:
        """The items that each rated clip may be.

        They are looked up by the item cell or by one part of the path, whichever finds the most
        clips. If no name is found, the numbers in the names are tried.
        """
        sources = [{name: stem_of(name.item) for name in self._names}]
        for back in range(1, max(map(len, self._parts.values())) - self._n_shared + 1):
            sources.append({n: p[-back] for n, p in self._parts.items() if len(p) >= back})

        def looked_up(
            index: LabelIndex, labels: Mapping[ClipName, str]
        ) -> dict[ClipName, set[int]]:
            return {name: items for name, label in labels.items() if (items := index.find(label))}

        if best := max((looked_up(self._item_index, labels) for labels in sources), key=len):
            return best
        by_number = self._item_index.by_number()
        for labels in sources:
            if by_number.tells_apart(labels.values()) and (best := looked_up(by_number, labels)):
                name, items = next(iter(best.items()))
                example = f"{labels[name]!r} is {self._clips.items[min(items)].id!r}"
                self.notes.append(f"Rated items were matched by their numbers, so {example}.")
                return best
        return {}

    def _drop_contested(
        self, outcomes: dict[ClipName, Place | str], by_name_alone: Sequence[ClipName]
    ) -> None:
        """Undo matches by name where different files, such as a/x/1 and a/y/1, lead to one clip."""
        claims: dict[Place | str, set[Parts]] = defaultdict(set)
        for name, place in outcomes.items():
            claims[place].add(self._parts[name])
        for name in by_name_alone:
            place, own = outcomes[name], self._parts[name]
            if isinstance(place, Place) and len(self._clips.of(*place[:2])) == 1:
                others = (parts for parts in claims[place] if parts and own)
                if any(parts[-len(own) :] != own[-len(parts) :] for parts in others):
                    outcomes[name] = _CONTESTED

    def _note_other_audio(
        self, outcomes: Mapping[ClipName, Place | str], by_name_alone: Sequence[ClipName]
    ) -> None:
        """Add a note on the clips that match by name, although their audio differs."""
        differing = [
            str(name)
            for name in by_name_alone
            if isinstance(place := outcomes[name], Place)
            and self._files.get(name)
            and self._clips.files[place].digest
            and place not in self._same_content(name)
        ]
        if differing:
            self.notes.append(
                f"For {counted(len(differing), 'clip')}, the rated file is not a copy of the "
                f"scored one, and they were matched by name: {in_words(differing, 2)}."
            )


class _FileFinder:
    """Finds a rated file on the disk: under one of the roots, or under one subfolder of them."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots
        self._subfolders: list[Path] = []
        with suppress(OSError):
            subfolders = [path for root in roots[:1] for path in root.iterdir() if path.is_dir()]
            self._subfolders = subfolders if len(subfolders) <= _MAX_SUBFOLDERS else []

    def find(self, written: str) -> Path | None:
        """Return the file that a path in the table means, or None if there is not exactly one."""
        spelt = written.replace("\\", "/")
        # On Windows, a look at //host/share would open a connection to a host that a table names.
        if spelt.startswith("//") or "://" in spelt:
            return None
        if file := next((root / spelt for root in self._roots if is_file(root / spelt)), None):
            return file
        files = [folder / spelt for folder in self._subfolders if is_file(folder / spelt)]
        return files[0] if len(files) == 1 else None


def _parts(path: str) -> Parts:
    """Split a path or a URL into its folders and its name, in lower case and with no extension."""
    if path.startswith(("http://", "https://")):
        with suppress(ValueError):
            path = unquote(urlsplit(path).path)
    return tuple(part for part in parts_of(folded(stem_of(path))) if part != "..")


def _halves(stem: str) -> Iterator[tuple[str, str]]:
    """Yield each way to read a name such as tacotron_utt7 as a system and an item."""
    for separator in _SEPARATOR.finditer(stem):
        before, after = stem[: separator.start()], stem[separator.end() :]
        yield before, after
        yield after, before


def _narrowed(places: set[Place], preferred: Iterable[Place]) -> set[Place]:
    """Return the places that are preferred, or all of them if none is."""
    return places.intersection(preferred) or places
