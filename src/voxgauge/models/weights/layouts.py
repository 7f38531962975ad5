"""Which files of a repository or folder make up a model."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path


class FileLayout(ABC):
    """Says which files a model needs. Its `repr` keys the note of a finished download."""

    @abstractmethod
    def select(self, names: Collection[str]) -> list[str]:
        """Return those of the `names` to download and use.

        The weights come last, so that a download which has them also has the other files.
        """

    @abstractmethod
    def missing_files(self, names: Collection[str]) -> list[str]:
        """Return the files that the model needs and that are not among the `names`."""

    def check_file(self, file: Path) -> None:  # noqa: B027
        """Raise InputError if a file shows that the rest is not worth downloading."""


@dataclass(frozen=True)
class NamedFiles(FileLayout):
    """A model that consists of a fixed list of files."""

    needed: tuple[str, ...]

    def select(self, names: Collection[str]) -> list[str]:
        return list(self.needed)

    def missing_files(self, names: Collection[str]) -> list[str]:
        return [name for name in self.needed if name not in names]


EXTRACTOR_FILES = ("preprocessor_config.json", "processor_config.json")
VOCABULARY_FILES = ("vocab.json", "tokenizer.json")
SETTINGS_FILES = (
    "config.json",
    "generation_config.json",
    *EXTRACTOR_FILES,
    *VOCABULARY_FILES,
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "normalizer.json",
    "merges.txt",
)


@dataclass(frozen=True)
class TransformersLayout(FileLayout):
    """The files that `save_pretrained` writes, in one weight format and with no language model."""

    has_vocabulary: bool

    def select(self, names: Collection[str]) -> list[str]:
        return [name for name in SETTINGS_FILES if name in names] + weight_files(names)

    def missing_files(self, names: Collection[str]) -> list[str]:
        needs = [("config.json",), EXTRACTOR_FILES]  # One file of each group is enough.
        if self.has_vocabulary:
            needs.append(VOCABULARY_FILES)
        missing = [choices[0] for choices in needs if not any(name in names for name in choices)]
        if not weight_files(names):
            missing.append("model.safetensors or pytorch_model.bin (or all of their shards)")
        return missing


def weight_files(names: Collection[str]) -> list[str]:
    """Return the weights among the `names`: one file, or an index followed by all its shards.

    Safetensors are preferred. The list is empty if neither format is complete.
    """
    for stem, suffix in (("model", "safetensors"), ("pytorch_model", "bin")):
        if (whole := f"{stem}.{suffix}") in names:
            return [whole]
        pattern = re.compile(rf"{stem}-\d+-of-(\d+)\.{suffix}")
        shards = [match for name in sorted(names) if (match := pattern.fullmatch(name))]
        index = f"{whole}.index.json"
        if index in names and shards and len(shards) == int(shards[0][1]):
            return [index, *(shard[0] for shard in shards)]
    return []
