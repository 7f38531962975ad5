"""Rebuild pronunciation/english/data/prosody.json: python scripts/build_english_prosody.py CLIPS

CLIPS is a JSON Lines file with the `audio` and `text` of English clips that are read right. The
shipped weights come from the human recordings of LJ Speech, LibriTTS and VCTK in the tuning half of
perf/pronunciation.py, and from the right clips of the first 100 sentences of
perf/pronunciation_sentences/tuning.txt.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
import soxr

from voxgauge.audio.types import MODEL_RATE
from voxgauge.pronunciation.acoustic.clip import AlignedClip, WordFits
from voxgauge.pronunciation.english.candidates import candidates_of
from voxgauge.pronunciation.english.checker import EnglishChecker
from voxgauge.pronunciation.english.prosody import WEIGHTS_FILE, measures, phoneme_traits
from voxgauge.pronunciation.types import SpokenWord


def fitted(words: list[tuple[list[list[str]], list[float]]]) -> dict:
    """Fit a ridge regression to how each phoneme differs from the mean of its word."""
    names = sorted({name for traits, _ in words for own in traits for name in own})
    inputs = [np.array([[name in own for name in names] for own in traits]) for traits, _ in words]
    x = np.vstack([rows - rows.mean(axis=0) for rows in inputs])
    y = np.concatenate([values - np.mean(values) for _, values in words])
    weights = np.linalg.solve(x.T @ x + np.eye(len(names)), x.T @ y)
    return {
        "deviation": round(float(np.std(y - x @ weights)), 3),
        "weights": dict(zip(names, weights.round(3).tolist(), strict=True)),
    }


def main(listing: Path) -> None:
    model, examples = EnglishChecker().model, defaultdict(list)
    for row in map(json.loads, listing.read_text("utf-8").splitlines()):
        if re.search(r"\d", row["text"]):
            continue
        samples, rate = soundfile.read(row["audio"], dtype="float32", always_2d=True)
        spellings = re.findall(r"[a-z]+(?:'[a-z]+)?", row["text"].lower())
        words = [candidates_of(SpokenWord(spelling, "dictionary")) for spelling in spellings]
        samples = soxr.resample(samples.mean(axis=1), rate, MODEL_RATE)
        clip = AlignedClip.of(model, samples, [word.accepted for word in words])
        for number, word in enumerate(words):
            if not (clip and word.is_checked):
                continue
            fits = WordFits(clip, number, word.accepted)
            best = max(fits.log_likelihoods, key=fits.log_likelihoods.get)
            traits = phoneme_traits(word.accepted[best], fits.is_before_pause)
            for name, values in measures(word.accepted[best], fits.phone_powers(best)).items():
                if len(values) > 1:
                    examples[name].append(([traits[at] for at in values], list(values.values())))
    models = {name: fitted(words) for name, words in examples.items()}
    WEIGHTS_FILE.write_text(json.dumps(models, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
