"""The options of `score`, stated once for the command and for Python.

The command's help is built from these docstrings, so this module imports nothing slow.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

Names = str | Sequence[str] | None
Folders = str | Path | Sequence[str | Path] | None
Readings = str | Path | Mapping[str, str | Sequence[str]] | None

# The defaults of the rule on severely damaged clips, which is in stats/severe.py.
SEVERE_WER, SEVERE_EXCESS = 0.5, 3.0


@dataclass(frozen=True, kw_only=True)
class Method:
    """How to score."""

    protocol: str | Path | None = None
    """A built-in protocol or a TOML file. Default: the benchmark's own, else quick."""
    lang: str | None = None
    """The language of rows that name none."""
    metrics: Names = None
    """Any of wer, clarity, pronunciation, similarity, naturalness, mos, distance, silence, pitch,
    signal, latency and plug-ins. Default: the protocol's."""
    column_metric: Names = None
    """A numeric column of the manifest to use as a metric, as NAME:lower or NAME:higher,
    whichever is better. Repeatable."""
    asr: Names = None
    """A Whisper or CTC recogniser: a Hub id or a folder. Repeatable; the better one counts."""
    speaker: str | None = None
    """The speaker encoder."""
    mos: str | None = None
    """The MOS predictor."""
    skip_utmos: bool = False
    """Leave out predicted MOS, and naturalness, which is built on it."""
    lexicon: Readings = None
    """A file of your own readings for names and brands."""
    human: bool = False
    """Also score the human recordings (gt_audio), and show them as the floor."""
    cascade: bool = False
    """Skip later recognisers on items that an earlier one heard exactly right."""
    group_by: Names = None
    """Further columns to break the results down by."""
    device: str | None = None
    """cpu, cuda, cuda:1 and so on. Default: CUDA if there is one, else the CPU."""
    fast: bool = False
    """Trade exactness for speed. Shows in the signature."""

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """The options among a function's arguments, which must have them all."""
        return cls(**{option.name: arguments[option.name] for option in fields(cls)})


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Method):
    """How to score, and where things are."""

    wav_dir: Folders = None
    """The folder of generated clips, found by id. Default: the manifest's audio column.
    Repeat it to score several systems and compare them."""
    takes: bool = False
    """The wav folders are repeated syntheses by one system."""
    text: str | None = None
    """What a single clip should say."""
    text_file: str | Path | None = None
    """A text file with what a single clip should say."""
    ref_audio: str | Path | None = None
    """The voice prompt of a single clip, or of a folder with no texts."""
    out_dir: str | Path | None = None
    """The run folder. Default: NAME_PROTOCOL beside the wav folder, or else here.
    For several systems, the folder that gets their runs and the comparison."""
    name: str | None = None
    """The system's name. Default: the wav folder's or the manifest's."""
    subsets: Names = None
    """Score only these subsets."""
    columns: Mapping[str, str] | None = None
    """Which of the manifest's columns holds a field, as in text=sentence. Repeatable."""
    data: str | Path | None = None
    """A local copy of the named benchmark."""
    allow_missing: bool = False
    """Score the clips that exist. The run is then labelled partial."""
    normalized: bool = False
    """Label the run as synthesised from normalised text."""
    no_cache: bool = False
    """Neither read nor write cached measurements."""
    workers: int = 1
    """Processes to measure with, spread over this machine's GPUs or cores."""
    ray: str | None = None
    """Measure on the Ray cluster at this address; local starts one."""
    embed_audio: int = 0
    """Put the audio of this many worst items inside report.html."""

    @property
    def wav_dirs(self) -> list[Path]:
        given = [self.wav_dir] if isinstance(self.wav_dir, str | Path) else self.wav_dir or []
        return [Path(folder).expanduser() for folder in given if folder]


def names(value: str | Path | Sequence[str | Path] | None, *, commas: bool = False) -> list[str]:
    """One name or several as a list without repeats; with `commas`, "a,b" is two."""
    given = [value] if isinstance(value, str | Path) else value or []
    parts = [part for name in given for part in (str(name).split(",") if commas else [str(name)])]
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))
