"""Defines an item, which is one text with its audio, and a benchmark, which is a set of items."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from voxgauge.audio.types import AudioSource
from voxgauge.records.scores import REGION, Turn

TAKE = "take"  # a key of `Item.extra`


@dataclass(frozen=True, slots=True)
class Item:
    """Holds one checked row of a manifest: a text, the clip to score and their metadata."""

    id: str
    text: str
    lang: str = ""  # a base code such as "en"; empty if neither the row nor the caller gave one
    audio: AudioSource | None = None  # the clip to score
    ref_audio: AudioSource | None = None  # the voice prompt
    gt_audio: AudioSource | None = None  # a human recording of the same text
    text_normalized: str = ""  # the text as it is spoken, with numbers written as words
    ref_text: str = ""  # the words of the voice prompt
    voice_id: str = ""
    subset: str = ""
    transcripts: Mapping[str, str] = field(default_factory=dict)  # made elsewhere, by label
    extra: Mapping[str, str] = field(default_factory=dict)  # the row's other columns
    origin: str = ""  # for messages: "items.csv, row 3"
    output_wav: str = ""  # where the synthesiser was asked to write, under the wav folder
    # A dialogue has turns, and a voice prompt for each speaker under a key such as "ref_audio_S1".
    # Its `ref_audio` is the prompt of the first speaker.
    turns: tuple[Turn, ...] = ()
    prompts: Mapping[str, AudioSource] = field(default_factory=dict)

    @property
    def take(self) -> str:
        """Return the label of this synthesis among repeated ones of the same text, or ""."""
        return self.extra.get(TAKE, "")

    @property
    def language_tag(self) -> str:
        """Return the language, with its region if the row names one: "en" or "en-GB"."""
        return "-".join(filter(None, [self.lang, self.extra.get(REGION)]))

    @property
    def clip_name(self) -> str:
        """Return the name of the clip in messages: its id, with its take if it has one."""
        return f"{self.id} (take {self.take})" if self.take else self.id

    @property
    def sources(self) -> dict[str, AudioSource]:
        """Return all the audio that the item has, by the name of its column."""
        fixed = {"audio": self.audio, "ref_audio": self.ref_audio, "gt_audio": self.gt_audio}
        present = {name: audio for name, audio in fixed.items() if audio is not None}
        return {**present, **self.prompts}


@dataclass(frozen=True, slots=True)
class Benchmark:
    """Holds the items to score, from a published benchmark or from the user's manifest."""

    name: str
    items: tuple[Item, ...]
    n_total: int  # the number of items before subsets were chosen
    protocol: str | None = None  # the protocol that a published benchmark selects
    path: Path | None = None  # the manifest file or folder, if it has one
    normalised_input: bool = False  # whether the clips were synthesised from normalised text
    notes: tuple[str, ...] = ()  # things the user should be told, one line each
    known_as: str = ""  # the name of its definition, such as "seed-tts"; empty for a user's own
    data: Path | None = None  # the local copy of its data, unless that was downloaded
    transcripts_named: bool = False  # whether the user chose the transcripts with --column
    # These patterns say where a clip may be under --wav-dir, without its extension, best first.
    # There are none if the manifest has no ids and no paths.
    layouts: tuple[str, ...] = ("{id}", "{flat_id}")
