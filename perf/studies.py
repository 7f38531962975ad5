"""Published listening tests, read from disk, for perf/listeners.py.

TABLES is a folder with two files:

- `ranked_scores.csv`: study, system, score, interval (95% half-width, if any), kind, repository.
- `ranked_clips.csv`: study, system, item, text, lang, audio, ref_audio. `human` is the recording.

AUDIO holds a checkout of each repository, at OWNER/NAME. A study is named PAPER or PAPER_PART.
"""

import ast
import csv
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import yaml

HUMAN = "human"
_CLEAR_GAP = 0.2  # between two scores that have no intervals
_FEWEST_RATINGS = 5  # of a clip


class Study(NamedTuple):
    name: str
    kind: str  # such as "MOS naturalness"
    scores: dict[str, float]  # by system
    intervals: dict[str, float | None]
    rows: dict[str, list[dict[str, str]]]  # each system's manifest
    ratings: dict[tuple[str, str], float]  # by system and item, if single ratings were published

    @property
    def paper(self) -> str:
        return self.name.partition("_")[0]

    def clear_pairs(self) -> Iterator[tuple[str, str]]:
        """Yield each (better, worse) pair of systems that listeners clearly separated."""
        for better, worse in permutations(self.scores, 2):
            margins = self.intervals[better], self.intervals[worse]
            needed = _CLEAR_GAP if None in margins else sum(margins)
            if self.scores[better] - self.scores[worse] > needed + 1e-9:
                yield better, worse


def _table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def ranked_studies(tables: Path, audio: Path) -> list[Study]:
    studies, folders = {}, {}
    for row in _table(tables / "ranked_scores.csv"):
        name = row["study"]
        study = studies.setdefault(name, Study(name, row["kind"], {}, {}, defaultdict(list), {}))
        study.scores[row["system"]] = float(row["score"])
        study.intervals[row["system"]] = float(row["interval"]) if row["interval"] else None
        folders[name] = audio / row["repository"]
    for row in _table(tables / "ranked_clips.csv"):
        paths = {c: str(folders[row["study"]] / row[c]) for c in ("audio", "ref_audio") if row[c]}
        line = {"id": row["item"], "text": row["text"], "lang": row["lang"], **paths}
        studies[row["study"]].rows[row["system"]].append(line)
    return list(studies.values())


def rated_studies(audio: Path) -> Iterator[Study]:
    """Yield the two MUSHRA tests with single ratings, if they are there."""
    if (folder := audio / "LordOfLuck" / "webMUSHRA").is_dir():
        yield _with_single_ratings("speedyspeech", _speedyspeech(folder))
    folder = audio / "BenjSta" / "bernoulli-var-speech-codec" / "mushra_results_dataset"
    if folder.is_dir():
        yield _with_single_ratings("codecs", _codecs(folder))


def _with_single_ratings(name: str, clips: Iterator[tuple[str, str, Path, list[float]]]) -> Study:
    study = Study(name, "MUSHRA", {}, {}, defaultdict(list), {})
    for system, item, path, ratings in clips:
        if len(ratings) >= _FEWEST_RATINGS and path.is_file():
            study.rows[system].append({"id": item, "text": "", "lang": "en", "audio": str(path)})
            study.ratings[system, item] = fmean(ratings)
    return study


def _speedyspeech(folder: Path) -> Iterator[tuple[str, str, Path, list[float]]]:
    configuration = yaml.safe_load((folder / "configs" / "tts_experiment.yaml").read_bytes())
    pages = {page.get("id"): page for page in configuration["pages"]}
    ratings = defaultdict(list)
    for row in _table(folder / "results" / "tts_experiment" / "mushra.csv"):
        ratings[row["trial_id"], row["rating_stimulus"]].append(float(row["rating_score"]))
    for (trial, system), scores in ratings.items():
        if system == "reference":
            yield HUMAN, trial, folder / pages[trial]["reference"], scores
        else:
            yield system, trial, folder / pages[trial]["stimuli"][system], scores


def _codecs(folder: Path) -> Iterator[tuple[str, str, Path, list[float]]]:
    for row in _table(folder / "ratings_formated_filtered.csv"):
        system = HUMAN if row["file"].endswith("ref.wav") else row["condition"]
        yield (
            system,
            row["signal"],
            folder / "audio" / row["file"],
            ast.literal_eval(row["ratings"]),
        )
