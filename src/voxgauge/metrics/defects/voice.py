"""Finds speech in another voice: a whole clip, a dialogue's turn, or part of a long clip."""

from collections.abc import Iterator

from voxgauge.audio.types import Sound
from voxgauge.metrics.similarity.voices import VoiceMatch, VoiceScale, threshold_for_short_speech
from voxgauge.records.scores import Defect

_CLIPPED_THRESHOLD_SHARE = 0.75  # Clipping lowers the similarity of the right voice too.


def voice_defects(
    voice: VoiceMatch, scale: VoiceScale, sound: Sound, *, clipped: bool
) -> Iterator[Defect]:
    """Yield one `wrong_voice` defect for the whole clip, or else one for each wrong stretch."""
    is_dialogue = voice.speaker_accuracy is not None
    if not is_dialogue and _is_wrong_voice(voice, scale, sound, clipped=clipped):
        start, end = 0.0, sound.duration
        if sound.silences:  # The silence at each end is left out.
            start, end = sound.silences[0][1], sound.silences[-1][0]
        reason = f"Similarity is {voice.similarity:.2f}, as low as another person's"
        yield Defect("wrong_voice", start, end, reason)
    else:
        for stretch in voice.strangers:
            yield Defect("wrong_voice", stretch.start, stretch.end, stretch.label)


def _is_wrong_voice(voice: VoiceMatch, scale: VoiceScale, sound: Sound, *, clipped: bool) -> bool:
    """Return whether the clip as a whole is in another person's voice."""
    if clipped and voice.rank == 1:  # No other voice fits better, so clipping may be the cause.
        return False
    lead_of_other_voice = (voice.nearest_other_similarity or -1.0) - voice.similarity
    threshold = scale.other_voice_below
    if threshold is None:
        # Without a threshold, another voice must fit better, and the similarity must be in the
        # range of different speakers.
        different = scale.different_speakers
        if different is None:
            return False
        return lead_of_other_voice > 0 and voice.similarity <= different.high
    same_voice_range = 1 - threshold
    if lead_of_other_voice > same_voice_range / 3:  # A far better fit decides a doubtful case.
        threshold += same_voice_range / 4
    if clipped and voice.rank is None:
        threshold *= _CLIPPED_THRESHOLD_SHARE
    seconds = sound.duration if sound.speech is None else sound.speech
    return voice.similarity < threshold_for_short_speech(threshold, seconds)
