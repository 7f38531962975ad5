"""The types that store one item of a run, which is one line of `results.jsonl`.

Times are in seconds from the start of the clip, or None if they are unknown.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from voxgauge.alignment import ErrorCounts, SpanResult, Step

# Results can be grouped by these fields of an item, and by the manifest's own columns.
GROUP_COLUMNS = ("subset", "lang", "voice_id", "take")
# This key of an item's `extra` holds the region of its language, such as the GB of en-GB. It is
# not called "region", because the user's manifest may have a column of that name.
REGION = "voxgauge_region"
# These values of `WordError.blame` mean that the error is a recogniser's, and not the system's.
NOT_THE_SYSTEMS = ("one", "human")
Time = float | None


class AudioFile(NamedTuple):
    """A file that a run read, with what is needed to tell whether it has changed since."""

    path: str = ""  # absolute; empty for audio held in memory
    digest: str = ""  # SHA-256 of what was scored, if known
    stamp: str = ""  # its size and time of change; while they are the same, the digest is trusted


class Turn(NamedTuple):
    """What one speaker of a dialogue says before the next one speaks."""

    speaker: str
    text: str


@dataclass(frozen=True, slots=True)
class ItemInfo:
    """A manifest row without its audio."""

    id: str
    text: str
    lang: str = ""
    text_normalized: str = ""
    ref_text: str = ""
    voice_id: str = ""
    subset: str = ""
    take: str = ""  # tells repeated syntheses of one id apart
    turns: tuple[Turn, ...] = ()  # of a dialogue
    files: dict[str, AudioFile] = field(default_factory=dict)  # by manifest column
    extra: dict[str, str] = field(default_factory=dict)  # the manifest's other columns

    def file(self, column: str) -> AudioFile:
        """Return the file in a manifest column. It is empty if the item has none there."""
        return self.files.get(column) or AudioFile()

    @property
    def audio(self) -> str:
        return self.file("audio").path

    @property
    def ref_audio(self) -> str:
        return self.file("ref_audio").path

    @property
    def gt_audio(self) -> str:
        return self.file("gt_audio").path

    @property
    def voice(self) -> str:
        """The `voice_id`, or else the digest of the voice prompt. It is empty without both."""
        return self.voice_id or self.file("ref_audio").digest

    @property
    def language_tag(self) -> str:
        """The language with its region, if the row names one: "en-GB"."""
        return "-".join(filter(None, [self.lang, self.extra.get(REGION)]))

    def column(self, name: str) -> str:
        """Return the item's value in a column that results can be grouped by."""
        return str(getattr(self, name)) if name in GROUP_COLUMNS else self.extra.get(name, "")


@dataclass(frozen=True, slots=True)
class Measurement:
    """All that was measured on one clip. Scoring needs this, and not the audio."""

    status: str = "ok"  # or why the clip cannot be scored, such as "silent"
    duration: float = 0.0
    envelope: str = ""  # the waveform that pages draw: peak levels, one base-36 digit each
    # The start and end of the silence before the speech, of each pause, and of the silence after.
    silences: tuple[tuple[float, float], ...] = ()
    evidence: dict[str, Any] = field(default_factory=dict)  # each metric's evidence, as JSON

    @property
    def sounding(self) -> float:
        """The seconds from the first sound to the last."""
        return self.silences[-1][0] - self.silences[0][1] if self.silences else 0.0

    @property
    def transcripts(self) -> dict[str, str]:
        """The clip's transcripts, by the label of the recogniser."""
        return dict((self.evidence.get("wer") or {}).get("transcripts", {}))


class Measured(NamedTuple):
    """An item that has been measured, but not yet scored."""

    item: ItemInfo
    measurement: Measurement
    human: Measurement | None = None  # of the human recording


@dataclass(frozen=True, slots=True)
class WordError:
    """A word of the text that the transcript has wrong or lacks."""

    position: int  # as in `Step`
    word: str
    heard: str  # what the transcript has in its place; empty if nothing
    # Which recognisers missed the word, or "human" if they missed it in the human recording too.
    blame: Literal["all", "one", "some", "human", "unknown"]
    start: Time = None
    end: Time = None


class Word(NamedTuple):
    """A word of a transcript, and when it is said."""

    text: str
    start: float
    end: float


class Defect(NamedTuple):
    """A named fault in a clip, with its time and a sentence that explains it."""

    name: str  # its flag
    start: Time = None
    end: Time = None
    reason: str = ""


class Mispronunciation(NamedTuple):
    """A word that was said in a wrong way, with both pronunciations in the IPA."""

    word: str
    expected: str
    said: str


class Stretch(NamedTuple):
    """A column's value for part of a clip, such as a turn."""

    value: float
    start: Time = None
    end: Time = None
    label: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Scores:
    """One metric's results for one clip. Most metrics give only `values`."""

    # By column. None, or no entry, means that the column does not apply to this clip.
    values: dict[str, float | None] = field(default_factory=dict)
    # By column, the clip's row of the array that the column's aggregate function gets.
    statistics: dict[str, tuple[float, ...]] = field(default_factory=dict)
    counts: dict[str, ErrorCounts] = field(default_factory=dict)  # for the error rates in `values`
    stretches: dict[str, tuple[Stretch, ...]] = field(default_factory=dict)  # by column
    details: dict[str, str | int] = field(default_factory=dict)  # further cells of the CSV
    remarks: tuple[str, ...] = ()  # notes on this clip, for the reader of the report
    defects: tuple[Defect, ...] = ()
    unchecked: tuple[str, ...] = ()  # flags that could not be checked on this clip
    words: tuple[Word, ...] = ()  # of the transcript
    alignment: tuple[Step, ...] = ()
    spans: tuple[SpanResult, ...] = ()  # the text's numbers, dates and the like
    word_errors: tuple[WordError, ...] = ()
    mispronunciations: tuple[Mispronunciation, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class ItemScore(Scores):
    """Every metric's scores for one take of an item."""

    item: ItemInfo
    measurement: Measurement
    human: Measurement | None = None  # of the human recording
    reward: float = 0.0  # from 0 to 1; metrics/reward.py defines it

    @property
    def status(self) -> str:
        return self.measurement.status

    @property
    def flags(self) -> tuple[str, ...]:
        """The names of the clip's defects, each once."""
        return tuple(dict.fromkeys(defect.name for defect in self.defects))

    @property
    def wer(self) -> float | None:
        return self.values.get("wer")

    @property
    def cer(self) -> float | None:
        return self.values.get("cer")

    @property
    def similarity(self) -> float | None:
        return self.values.get("similarity")

    @property
    def mos(self) -> float | None:
        return self.values.get("mos")

    @property
    def clarity(self) -> float | None:
        return self.values.get("clarity")

    @property
    def naturalness(self) -> float | None:
        return self.values.get("naturalness")

    @property
    def excess_silence(self) -> float | None:
        return self.values.get("excess_silence")
