"""How well the lengths of a word's sounds, and the loudness of its vowels, suit a pronunciation.

The acoustic model knows nothing of stress, and little of length. But a stressed vowel is longer and
louder, and a vowel is longer before "z" than before "s". Both are predicted by a linear regression,
relative to the rest of the word. scripts/build_english_prosody.py fits it.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxgauge.pronunciation.acoustic.features import Floats
from voxgauge.pronunciation.english.phonemes import WEAK_VOWELS, vowel_places
from voxgauge.text.lattice import Phonemes

WEIGHTS_FILE = Path(__file__).parent / "data/prosody.json"
_SONORANTS = ("L", "R", "M", "N", "NG")
_VOICELESS = ("P", "T", "K", "F", "TH", "S", "SH", "CH")
_BANDS = {"low loudness": slice(3, 9), "high loudness": slice(17, 25)}  # of the mel spectrum


def phoneme_traits(phonemes: Phonemes, is_before_pause: bool) -> list[list[str]]:
    """Return, for each phoneme, the names of the things that bear on its length and loudness."""
    vowels, traits = vowel_places(phonemes), []
    for place, (phoneme, following) in enumerate(zip(phonemes, (*phonemes[1:], ""), strict=True)):
        is_vowel, is_late = place in vowels, place >= max(vowels, default=0)
        holds = {
            phoneme.rstrip("012"): True,
            "stressed": phoneme.endswith("1"),
            "weak": phoneme in WEAK_VOWELS,
            "first": place == 0,
            "last syllable": is_late,
            "last syllable before a pause": is_late and is_before_pause,
            "last before a pause": is_before_pause and not following,
            "before voiceless": is_vowel and following in _VOICELESS,
            "before sonorant": is_vowel and following in _SONORANTS,
            "last vowel": is_vowel and not following,
            "before stress": not is_vowel and following.endswith("1"),
            "between consonants": not {place - 1, place, place + 1}.intersection(vowels),
        }
        traits.append([name for name, is_true in holds.items() if is_true])
    return traits


def measures(phonemes: Phonemes, powers: Sequence[Floats]) -> dict[str, dict[int, float]]:
    """Return each measure's logarithm, by the place of the phoneme. `powers` has their frames."""
    values = {"length": {place: float(np.log(len(power))) for place, power in enumerate(powers)}}
    for name, bands in _BANDS.items():
        peaks = {
            place: powers[place][:, bands].sum(axis=1).max() for place in vowel_places(phonemes)
        }
        values[name] = {place: float(np.log(peak + 1e-9)) for place, peak in peaks.items()}
    return values


def prosody_fit(phonemes: Phonemes, powers: Sequence[Floats], is_before_pause: bool) -> float:
    """Return the log-likelihood of the measures, less what a typical word of this size has."""
    traits, fit = phoneme_traits(phonemes, is_before_pause), 0.0
    for name, values in measures(phonemes, powers).items():
        if len(values) < 2:
            continue
        model = _models()[name]
        predicted = [sum(model["weights"].get(trait, 0) for trait in traits[at]) for at in values]
        errors: NDArray[Any] = np.subtract(list(values.values()), predicted) / model["deviation"]
        fit += (len(errors) - 1 - len(errors) * float(errors.var())) / 2
    return fit


@cache
def _models() -> dict[str, Any]:
    models: dict[str, Any] = json.loads(WEIGHTS_FILE.read_text("utf-8"))
    return models
