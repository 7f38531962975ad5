"""What there is to score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from voxgauge.audio.types import AudioSource
from voxgauge.records.scores import REGION, Turn

TAKE = "take"  # a key of `Item.extra`


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    text: str
    lang: str = ""  # a base code such as "en"; empty if neither the row nor the caller gave one
    audio: AudioSource | None = None
    ref_audio: AudioSource | None = None  # the voice prompt
    gt_audio: AudioSource | None = None  # a human reading of the same text
    text_normalized: str = ""
    ref_text: str = ""  # the words of the prompt
    voice_id: str = ""
    subset: str = ""
    transcripts: Mapping[str, str] = field(default_factory=dict)  # made elsewhere, by label
    extra: Mapping[str, str] = field(default_factory=dict)  # the row's other columns
    origin: str = ""  # for messages: "items.csv, row 3"
    output_wav: str = ""  # where the synthesiser was asked to write, under the wav folder
    turns: tuple[Turn, ...] = ()  # of a dialogue, whose `ref_audio` is its first speaker's
    prompts: Mapping[str, AudioSource] = field(default_factory=dict)  # by column: "ref_audio_S1"

    @property
    def take(self) -> str:
        """Tells repeated syntheses apart."""
        return self.extra.get(TAKE, "")

    @property
    def language_tag(self) -> str:
        """The language with its region, if the row names one: "en-GB"."""
        return "-".join(filter(None, [self.lang, self.extra.get(REGION)]))

    @property
    def clip_name(self) -> str:
        return f"{self.id} (take {self.take})" if self.take else self.id

    @property
    def sources(self) -> dict[str, AudioSource]:
        """All its audio, by column."""
        own = {"audio": self.audio, "ref_audio": self.ref_audio, "gt_audio": self.gt_audio}
        return {name: found for name, found in own.items() if found is not None} | {**self.prompts}


@dataclass(frozen=True, slots=True)
class Benchmark:
    name: str
    items: tuple[Item, ...]
    n_total: int  # before subsets were chosen
    protocol: str | None = None  # the one that a known benchmark selects
    path: Path | None = None  # the manifest file or folder, if it has one
    normalised_input: bool = False  # the manifest asked for synthesis from normalised text
    notes: tuple[str, ...] = ()  # things the user should be told, one line each
    known_as: str = ""  # the name that finds a known benchmark
    data: Path | None = None  # its local copy, unless it was downloaded
    transcripts_named: bool = False  # the user asked for them, whichever clips are scored
    # Where a clip may be under the wav folder, without its extension, best first.
    layouts: tuple[str, ...] = ("{id}", "{flat_id}")
