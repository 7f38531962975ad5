"""Speech in another voice: a whole clip, a dialogue's turn, or a stretch of a long clip."""

from collections.abc import Iterator

from voxgauge.audio.types import Sound
from voxgauge.metrics.similarity.voices import VoiceMatch, VoiceScale, limit_for_short_speech
from voxgauge.records.scores import Defect

_CLIPPED_THRESHOLD_SHARE = 0.75  # clipping lowers similarity too


def voice_defects(
    voice: VoiceMatch, scale: VoiceScale, sound: Sound, *, clipped: bool
) -> Iterator[Defect]:
    if voice.speaker_accuracy is None and _is_wrong_voice(voice, scale, sound, clipped=clipped):
        (_, start), *_, (end, _) = sound.silences or [(0.0, 0.0), (sound.duration, 0.0)]
        reason = f"Similarity is {voice.similarity:.2f}, as low as another person's"
        yield Defect("wrong_voice", start, end, reason)
    else:
        yield from (Defect("wrong_voice", s.start, s.end, s.label) for s in voice.strangers)


def _is_wrong_voice(voice: VoiceMatch, scale: VoiceScale, sound: Sound, *, clipped: bool) -> bool:
    if clipped and voice.rank == 1:
        return False
    outranked_by = (voice.nearest_other_similarity or -1.0) - voice.similarity
    if (threshold := scale.other_voice_below) is None:
        strangers = scale.different_speakers
        return bool(strangers and outranked_by > 0 and voice.similarity <= strangers.high)
    room = 1 - threshold
    if outranked_by > room / 3:  # a rival that fits far better settles a doubtful case
        threshold += room / 4
    if clipped and voice.rank is None:
        threshold *= _CLIPPED_THRESHOLD_SHARE
    seconds = sound.duration if sound.speech is None else sound.speech
    return voice.similarity < limit_for_short_speech(threshold, seconds)
