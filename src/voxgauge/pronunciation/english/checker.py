"""Weighing how English words were said."""

from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from voxgauge.audio.types import Samples
from voxgauge.pronunciation.acoustic.clip import AlignedClip, WordFits
from voxgauge.pronunciation.acoustic.model import AcousticModel
from voxgauge.pronunciation.english.candidates import (
    Candidates,
    candidates_of,
    pronunciations_of_words,
)
from voxgauge.pronunciation.english.phonemes import (
    as_ipa,
    english_data,
    has_consonants_of,
    realisations,
    sound_distance,
    stressed_syllable,
    vowel_places,
    with_accents,
    without_stress,
)
from voxgauge.pronunciation.english.prosody import prosody_fit
from voxgauge.pronunciation.types import SpokenWord, WordCheck
from voxgauge.text.lattice import Phonemes

_HOPELESS = -15.0  # a rival whose log-likelihood is this far behind is not looked at further
_RIVALS_LOOKED_AT = 6
_MOST_PROSODY = 8.0  # one badly placed boundary must not decide
# Where any sounds at all fit this much better in a frame, the word is garbled or is another word.
_LARGEST_SHORTFALL = 3.5
_LEAST_LIKENESS = 0.4  # of the phonemes that the recogniser heard to those of some candidate
_LEAST_GAIN = 0.1  # in that likeness, from which a rival explains an extra word


class EnglishChecker:
    def __init__(self) -> None:
        self.model = AcousticModel(Path(__file__).parent / "data/acoustics.npz", realisations())

    def check(self, samples: Samples, words: Sequence[SpokenWord]) -> list[WordCheck | None]:
        all_candidates = [candidates_of(word) for word in words]
        checks: list[WordCheck | None] = [None] * len(words)
        if not any(one.is_checked for one in all_candidates):
            return checks
        clip = AlignedClip.of(self.model, samples, [one.likely for one in all_candidates])
        for number, candidates in enumerate(all_candidates):
            if clip and candidates.is_checked and not _is_other_speech(words[number], candidates):
                checks[number] = _check_word(clip, number, words[number], candidates)
        return checks

    def choose_readings(
        self, samples: Samples, words: Sequence[Sequence[str]]
    ) -> list[dict[str, float]]:
        sounds = [
            {
                form: one
                for one in readings
                for form in with_accents(pronunciations_of_words(one)[:4])
            }
            for readings in words
        ]
        clip = AlignedClip.of(self.model, samples, [list(own) for own in sounds])
        weighed: list[dict[str, float]] = [{} for _ in words]
        for number, own in enumerate(sounds):
            if not clip or len(words[number]) < 2:
                continue
            fits, readings = WordFits(clip, number, list(own)), list(own.values())
            ranked = sorted(fits.log_likelihoods, key=fits.log_likelihoods.__getitem__)
            if ranked and fits.shortfall(ranked[-1]) <= _LARGEST_SHORTFALL:
                scale = english_data()["log_odds"]["acoustics"]
                weighed[number] = {readings[n]: scale * fits.log_likelihoods[n] for n in ranked}
        return weighed


def _is_other_speech(word: SpokenWord, candidates: Candidates) -> bool:
    """Whether the recogniser heard another word, or an extra one. WER counts those."""
    if not candidates.heard:
        return False

    def likeness(pronunciations: Iterable[Phonemes]) -> float:
        pairs = product(map(without_stress, candidates.heard), map(without_stress, pronunciations))
        return max((Levenshtein.normalized_similarity(*pair) for pair in pairs), default=0.0)

    to_right, to_rivals = likeness(candidates.accepted), likeness(candidates.rivals)
    if word.heard.startswith(f"{word.spelling} "):
        return to_rivals < max(to_right + _LEAST_GAIN, _LEAST_LIKENESS)
    return max(to_right, to_rivals) < _LEAST_LIKENESS


def _check_word(
    clip: AlignedClip, number: int, word: SpokenWord, candidates: Candidates
) -> WordCheck | None:
    start, end = clip.seconds(number)
    if not candidates.rivals:
        return WordCheck(start, end)
    pronunciations = [*candidates.accepted, *candidates.rivals]
    fits = WordFits(clip, number, pronunciations)
    scores, weights = fits.log_likelihoods, english_data()["log_odds"]
    right = max(
        (n for n in scores if n < len(candidates.accepted)), key=scores.__getitem__, default=None
    )
    if right is None:
        return None
    log_odds = {
        n: weights["acoustics"] * (scores[n] - scores[right])
        + _prior_log_odds(word, candidates, pronunciations[n])
        for n in scores
        if n >= len(candidates.accepted) and scores[n] - scores[right] > _HOPELESS
    }
    if not log_odds:
        return WordCheck(start, end)

    def prosody(n: int) -> float:
        return prosody_fit(pronunciations[n], fits.phone_powers(n), fits.is_before_pause)

    leading = sorted(log_odds, key=log_odds.__getitem__)[-_RIVALS_LOOKED_AT:]
    if any(phoneme.endswith("1") for phoneme in pronunciations[right]):
        own_prosody = prosody(right)
        for n in leading:
            gain = min(max(prosody(n) - own_prosody, -_MOST_PROSODY), _MOST_PROSODY)
            log_odds[n] += weights["prosody"] * gain
    rival = max(leading, key=log_odds.__getitem__)
    if log_odds[rival] > 0 and fits.shortfall(rival) > _LARGEST_SHORTFALL:
        return None
    expected = pronunciations[0 if word.source == "given" else right]
    return WordCheck(start, end, as_ipa(expected), as_ipa(pronunciations[rival]), log_odds[rival])


def _prior_log_odds(word: SpokenWord, candidates: Candidates, rival: Phonemes) -> float:
    """Return the log odds of a rival against the right pronunciations, before any listening."""
    weights, (kind, oddness) = english_data()["log_odds"], candidates.rivals[rival]
    log_odds: float = weights[kind] + weights["oddness"] * oddness
    if candidates.heard:
        to_rival = min(sound_distance(heard, rival) for heard in candidates.heard)
        to_right = min(
            sound_distance(h, one) for h in candidates.heard for one in candidates.accepted
        )
        log_odds += weights["heard"] if to_rival < to_right else 0
    if kind == "reading":
        return log_odds
    if kind == "spelling" and not has_consonants_of(rival, candidates.accepted):
        log_odds += weights["other_consonants"]
    syllable = stressed_syllable(rival)
    if syllable and syllable == len(vowel_places(rival)) - 1:
        log_odds += weights["final_stress"]
    if word.source == "given" and kind == "stress":
        log_odds += weights["given_stress"]
    return log_odds
