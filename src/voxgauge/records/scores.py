"""One item of a run: a line of `results.jsonl`. Times are in seconds, or None if unknown."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from voxgauge.alignment import ErrorCounts, SpanResult, Step

GROUP_COLUMNS = ("subset", "lang", "voice_id", "take")  # besides the manifest's own
REGION = "voxgauge_region"  # in an item's `extra`: the GB of en-GB. `region` may be the user's
Time = float | None
NOT_THE_SYSTEMS = ("one", "human")  # the blames of a wrong word that lie with a recogniser


class AudioFile(NamedTuple):
    path: str = ""  # absolute; empty for audio held in memory
    digest: str = ""  # SHA-256 of what was scored, if known
    stamp: str = ""  # size and time of change: while they stand, so does the digest


class Turn(NamedTuple):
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
    extra: dict[str, str] = field(default_factory=dict)

    def file(self, column: str) -> AudioFile:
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
        """What items in the same voice have in common; empty if nothing says."""
        return self.voice_id or self.file("ref_audio").digest

    @property
    def language_tag(self) -> str:
        """The language with its region, if the row names one: "en-GB"."""
        return "-".join(filter(None, [self.lang, self.extra.get(REGION)]))

    def column(self, name: str) -> str:
        """The value of a column that results can be grouped by."""
        return str(getattr(self, name)) if name in GROUP_COLUMNS else self.extra.get(name, "")


@dataclass(frozen=True, slots=True)
class Measurement:
    """All that was learnt from one clip. Scores are pure functions of it."""

    status: str = "ok"  # or why the clip cannot be scored, such as "silent"
    duration: float = 0.0
    envelope: str = ""  # peak levels, one base-36 digit each
    silences: tuple[tuple[float, float], ...] = ()  # the lead, each pause, and the tail
    evidence: dict[str, Any] = field(default_factory=dict)  # by metric, which alone reads it

    @property
    def sounding(self) -> float:
        """Seconds from the first sound to the last."""
        return self.silences[-1][0] - self.silences[0][1] if self.silences else 0.0

    @property
    def transcripts(self) -> dict[str, str]:
        """By recogniser."""
        return dict((self.evidence.get("wer") or {}).get("transcripts", {}))


class Measured(NamedTuple):
    """An item before it is scored."""

    item: ItemInfo
    measurement: Measurement
    human: Measurement | None = None  # of `gt_audio`


@dataclass(frozen=True, slots=True)
class WordError:
    """A wrong word, and the evidence on whose error it is."""

    position: int  # as in `Step`
    word: str
    heard: str
    blame: Literal["all", "one", "some", "human", "unknown"]
    start: Time = None
    end: Time = None


class Word(NamedTuple):
    text: str
    start: float
    end: float


class Defect(NamedTuple):
    name: str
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
    """What a metric makes of its evidence. Most give only `values`."""

    # By column. None, or no entry, means that the column does not apply to this clip.
    values: dict[str, float | None] = field(default_factory=dict)
    # By column, the clip's row of the array that the column's aggregate function gets.
    statistics: dict[str, tuple[float, ...]] = field(default_factory=dict)
    counts: dict[str, ErrorCounts] = field(default_factory=dict)  # for the error rates in `values`
    stretches: dict[str, tuple[Stretch, ...]] = field(default_factory=dict)  # by column
    details: dict[str, str | int] = field(default_factory=dict)  # further cells of the CSV
    remarks: tuple[str, ...] = ()  # what a listener should be told about this clip
    defects: tuple[Defect, ...] = ()
    unchecked: tuple[str, ...] = ()  # flags that nothing measured on this clip could have shown
    words: tuple[Word, ...] = ()  # as heard
    alignment: tuple[Step, ...] = ()
    spans: tuple[SpanResult, ...] = ()
    word_errors: tuple[WordError, ...] = ()
    mispronunciations: tuple[Mispronunciation, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class ItemScore(Scores):
    """Every metric's scores for one take of an item."""

    item: ItemInfo
    measurement: Measurement
    human: Measurement | None = None  # of `gt_audio`
    reward: float = 0.0  # from 0 to 1; metrics/reward.py defines it

    @property
    def status(self) -> str:
        return self.measurement.status

    @property
    def flags(self) -> tuple[str, ...]:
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
