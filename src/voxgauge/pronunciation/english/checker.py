"""Checks English words, by comparing their right and wrong pronunciations on the audio."""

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

_LOWEST_GAIN = -15.0  # a rival whose log-likelihood is this far behind is not looked at further
_RIVALS_LOOKED_AT = 6
_MOST_PROSODY = 8.0  # one badly placed boundary must not decide
# Where any sounds at all fit this much better in a frame, the word is garbled or is another word.
_LARGEST_SHORTFALL = 3.5
_LEAST_LIKENESS = 0.4  # of the phonemes of the transcribed word to those of some candidate
_LEAST_GAIN = 0.1  # in that likeness, from which a rival explains an extra word


class EnglishChecker:
    """The `PronunciationChecker` for English."""

    def __init__(self) -> None:
        self.model = AcousticModel(Path(__file__).parent / "data/acoustics.npz", realisations())

    def check(self, samples: Samples, words: Sequence[SpokenWord]) -> list[WordCheck | None]:
        """Return a check of each word of the audio, or None where it cannot be checked."""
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
        """Score the readings of each word that has several. A higher score is a better fit."""
        readings_by_sound = [
            {
                phonemes: reading
                for reading in readings
                for phonemes in with_accents(pronunciations_of_words(reading)[:4])
            }
            for readings in words
        ]
        clip = AlignedClip.of(self.model, samples, [list(own) for own in readings_by_sound])
        all_scores: list[dict[str, float]] = [{} for _ in words]
        for number, own in enumerate(readings_by_sound):
            if not clip or len(words[number]) < 2:
                continue
            fits, readings = WordFits(clip, number, list(own)), list(own.values())
            ranked = sorted(fits.log_likelihoods, key=fits.log_likelihoods.__getitem__)
            if ranked and fits.shortfall(ranked[-1]) <= _LARGEST_SHORTFALL:
                scale = english_data()["log_odds"]["acoustics"]
                for index in ranked:  # The best pronunciation of a reading comes last, and stays.
                    all_scores[number][readings[index]] = scale * fits.log_likelihoods[index]
        return all_scores


def _is_other_speech(word: SpokenWord, candidates: Candidates) -> bool:
    """Tell whether the transcript has a different or an extra word here. WER counts those."""
    if not candidates.transcribed:
        return False

    def likeness(pronunciations: Iterable[Phonemes]) -> float:
        pairs = product(
            map(without_stress, candidates.transcribed), map(without_stress, pronunciations)
        )
        return max((Levenshtein.normalized_similarity(*pair) for pair in pairs), default=0.0)

    to_right, to_rivals = likeness(candidates.accepted), likeness(candidates.rivals)
    if word.heard.startswith(f"{word.spelling} "):
        return to_rivals < max(to_right + _LEAST_GAIN, _LEAST_LIKENESS)
    return max(to_right, to_rivals) < _LEAST_LIKENESS


def _check_word(
    clip: AlignedClip, number: int, word: SpokenWord, candidates: Candidates
) -> WordCheck | None:
    """Compare the best right pronunciation of the clip's word `number` with its rivals.

    Return None if the audio fits none of them, as when the word is garbled.
    """
    start, end = clip.seconds(number)
    if not candidates.rivals:
        return WordCheck(start, end)
    pronunciations = [*candidates.accepted, *candidates.rivals]
    fits = WordFits(clip, number, pronunciations)
    scores, weights = fits.log_likelihoods, english_data()["log_odds"]
    right = max(
        (index for index in scores if index < len(candidates.accepted)),
        key=scores.__getitem__,
        default=None,
    )
    if right is None:
        return None
    log_odds = {
        index: weights["acoustics"] * (scores[index] - scores[right])
        + _prior_log_odds(word, candidates, pronunciations[index])
        for index in scores
        if index >= len(candidates.accepted) and scores[index] - scores[right] > _LOWEST_GAIN
    }
    if not log_odds:
        return WordCheck(start, end)

    def prosody(index: int) -> float:
        return prosody_fit(pronunciations[index], fits.phone_powers(index), fits.is_before_pause)

    leading = sorted(log_odds, key=log_odds.__getitem__)[-_RIVALS_LOOKED_AT:]
    if any(phoneme.endswith("1") for phoneme in pronunciations[right]):
        own_prosody = prosody(right)
        for index in leading:
            gain = min(max(prosody(index) - own_prosody, -_MOST_PROSODY), _MOST_PROSODY)
            log_odds[index] += weights["prosody"] * gain
    rival = max(leading, key=log_odds.__getitem__)
    if log_odds[rival] > 0 and fits.shortfall(rival) > _LARGEST_SHORTFALL:
        return None
    expected = pronunciations[0 if word.source == "given" else right]
    return WordCheck(start, end, as_ipa(expected), as_ipa(pronunciations[rival]), log_odds[rival])


def _prior_log_odds(word: SpokenWord, candidates: Candidates, rival: Phonemes) -> float:
    """Return the log odds of a rival against the right pronunciations, before the audio is used."""
    weights, (kind, oddness) = english_data()["log_odds"], candidates.rivals[rival]
    log_odds: float = weights[kind] + weights["oddness"] * oddness
    if candidates.transcribed:
        to_rival = min(sound_distance(phonemes, rival) for phonemes in candidates.transcribed)
        pairs = product(candidates.transcribed, candidates.accepted)
        if to_rival < min(sound_distance(*pair) for pair in pairs):
            log_odds += weights["heard"]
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
