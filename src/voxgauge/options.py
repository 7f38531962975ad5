"""The options of `score`, which the command and the Python functions share.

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
    """The options that say how to score. `Scorer` takes these."""

    protocol: str | Path | None = None
    """The name of a built-in protocol, or a TOML file. Default: the benchmark's own, else quick."""
    lang: str | None = None
    """The language of the texts, such as en, for the rows that do not give one."""
    metrics: Names = None
    """What to measure: any of wer, clarity, pronunciation, similarity, naturalness, mos,
    distance, silence, pitch, signal, latency and plug-ins. Default: the protocol's."""
    column_metric: Names = None
    """A numeric column of the manifest to use as a metric, as NAME:lower if lower values are
    better, or else as NAME:higher. You can repeat this option."""
    asr: Names = None
    """A Whisper or CTC recogniser, as a Hugging Face id or a folder. If you repeat this option,
    the best transcript of each clip counts."""
    speaker: str | None = None
    """The speaker model, which measures similarity."""
    mos: str | None = None
    """The model for predicted MOS."""
    skip_utmos: bool = False
    """Leave out predicted MOS, and naturalness, which is built on it."""
    lexicon: Readings = None
    """A file of your own readings for names and brands."""
    human: bool = False
    """Also score the human recordings (gt_audio), to show what real speech scores."""
    cascade: bool = False
    """To save time, skip the later recognisers for a clip whose transcript is already perfect."""
    group_by: Names = None
    """Also give the results for each value of this column of the manifest."""
    device: str | None = None
    """Where the models run: cpu, cuda, cuda:1 and so on. Default: cuda if there is a GPU."""
    fast: bool = False
    """Run the models faster and less exactly. Scores may change slightly, and the run says so."""

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Build the options from a function's `locals()`, which must have a value for each."""
        return cls(**{option.name: arguments[option.name] for option in fields(cls)})


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Method):
    """All options of `score`: those of `Method`, and those that name its input and output."""

    wav_dir: Folders = None
    """The folder of the clips, which are found by the items' ids. Default: the manifest's audio
    column. Repeat this option to score several systems and compare them."""
    takes: bool = False
    """Treat the folders of --wav-dir as repeated syntheses by one system."""
    text: str | None = None
    """What a single clip should say."""
    text_file: str | Path | None = None
    """A text file with what a single clip should say."""
    ref_audio: str | Path | None = None
    """The voice prompt of a single clip, or of a folder with no texts."""
    out_dir: str | Path | None = None
    """The run folder. Default: NAME_PROTOCOL, beside --wav-dir or else in the working folder.
    With several systems, this folder gets their runs and the comparison."""
    name: str | None = None
    """The system's name. Default: the name of --wav-dir, or else of the manifest."""
    subsets: Names = None
    """Score only these subsets."""
    columns: Mapping[str, str] | None = None
    """Which column of the manifest holds a field, as in text=sentence. You can repeat it."""
    data: str | Path | None = None
    """A local copy of the named benchmark."""
    allow_missing: bool = False
    """Score the clips that exist, even if some are missing. The run is then labelled partial."""
    normalized: bool = False
    """Label the run as synthesised from normalised text."""
    no_cache: bool = False
    """Neither read nor write cached measurements."""
    workers: int = 1
    """The number of processes that measure. They share this machine's GPUs or cores."""
    ray: str | None = None
    """Measure on the Ray cluster at this address. The address local starts a cluster."""
    embed_audio: int = 0
    """Put the audio of the N worst items inside report.html, so that the page can be shared."""

    @property
    def wav_dirs(self) -> list[Path]:
        return [Path(folder).expanduser() for folder in _as_list(self.wav_dir) if folder]


def names(value: str | Path | Sequence[str | Path] | None, *, commas: bool = False) -> list[str]:
    """Return one name or several as a list without repeats. With `commas`, "a,b" is two names."""
    parts = [str(name) for name in _as_list(value)]
    if commas:
        parts = [part for name in parts for part in name.split(",")]
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


def _as_list(value: str | Path | Sequence[str | Path] | None) -> list[str | Path]:
    if isinstance(value, str | Path):
        return [value]
    return list(value or ())
