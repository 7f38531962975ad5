"""Finds defects in the sound, the transcript and the voice. Every run has this metric."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from voxgauge.alignment import Step
from voxgauge.audio.analyse import ANALYSIS_VERSION
from voxgauge.audio.levels import same_outline
from voxgauge.audio.types import Sound, Span
from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.base import Context
from voxgauge.metrics.defects.pauses import PauseChecker
from voxgauge.metrics.defects.speech import AlignedSpeech, is_near, speech_defects
from voxgauge.metrics.defects.voice import voice_defects
from voxgauge.metrics.flagging import FlaggingMetric
from voxgauge.metrics.similarity import Similarity
from voxgauge.metrics.similarity.voices import VoiceMatch, VoiceScale
from voxgauge.metrics.wer import WerScores
from voxgauge.protocols.thresholds import DefectThresholds
from voxgauge.records.scores import Defect, ItemInfo, Measurement, Scores
from voxgauge.records.setup import Column

DEFECTS = {
    "truncated": "The speech stops before the end of the text, or in the middle of a word",
    "skipped": "Words of the text are left out",
    "repeated": "Words or sounds are said again, although the text has them once",
    "babble": "There is speech or other sound that is not in the text",
    "garbled": "Several words in a row cannot be understood",
    "wrong_language": "The speech is in another language than the text",
    "dead_air": "A silence is too long for its place in the text",
    "missing_pause": "The speech does not pause where the text asks for a break",
    "clipping": "The sound is distorted, because the peaks of the waveform are cut flat",
    "too_quiet": "All or part of the speech is too faint to hear",
    "wrong_voice": "All or part of the speech is not in the voice of the voice prompt",
    "prompt_leak": "Words of the voice prompt are spoken",
    "copied": "The clip is a copy of its voice prompt or of the human recording",
}
_ORDER = {name: position for position, name in enumerate(DEFECTS)}
_AUDIO_NAMES = {"ref_audio": "the voice prompt", "gt_audio": "the human recording"}

_INAUDIBLE = -70.0  # LUFS. This is the absolute gate of ITU-R BS.1770.
_DEAD_AIR = Column(
    "dead_air_seconds",
    "Dead air",
    "s",
    "lower",
    (0, None),
    worst=5.0,  # A failed clip counts as about one sentence of silence.
    role="fault",
    smallest_difference=0.05,
    about=(
        "The seconds by which a clip's silences are too long for their place in the text. "
        "Ordinary padding and natural pauses count as 0."
    ),
)
_LOUDNESS = Column(
    "loudness",
    "Loudness",
    "LUFS",
    worst=_INAUDIBLE,
    decimals=1,
    about=(
        "How loud the clip is, in loudness units relative to full scale (LUFS). "
        "A value nearer to 0 is louder. Broadcast speech is near -23."
    ),
)


@dataclass(frozen=True, slots=True)
class Examined:
    """The evidence of the `defects` metric: what is known about a clip without a model."""

    sound: Sound
    # The manifest column of the audio that the clip is a copy of. It is "" if the clip is no copy,
    # and None if that could not be checked.
    copy_of: str | None = None


class Defects(FlaggingMetric):
    """Most of the flags, with each clip's dead air and loudness.

    It needs no model. It reads the results of `wer` and `similarity`, if the run has them.
    """

    version = 4
    evidence_version = ANALYSIS_VERSION
    needs = ()
    uses = ("wer", "similarity")
    rank = 100
    scores_failures = True
    Settings, Evidence = DefectThresholds, Examined
    flags = DEFECTS

    def columns(self) -> list[Column]:
        return [_DEAD_AIR, _LOUDNESS]

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[Examined]:
        return [Examined(_for_storing(take.sound), _copy_of(take)) for take in takes]

    def score(self, item: ItemInfo, evidence: Examined, context: Context) -> Scores:
        measurement = context.measurement
        sound = _with_pauses(evidence.sound, measurement.silences[1:-1])
        speech = self._aligned_speech(item, context)
        similarity = context.evidence.get("similarity")
        voice = similarity if isinstance(similarity, VoiceMatch) else None
        defects: list[Defect] = []
        dead_air = None
        checked: set[str] = set()
        if measurement.status == "silent":
            defects.append(Defect("dead_air", 0.0, sound.duration, "The whole clip is silent"))
        elif measurement.status == "ok":
            steps = speech.steps if speech else ()
            defects, dead_air = self._sound_defects(item, sound, measurement, steps)
            if speech:
                defects += speech_defects(speech, sound)
            if voice and self._voice_scale:
                is_clipped = sound.clipped >= self.thresholds.share_of_samples_clipped
                defects += voice_defects(voice, self._voice_scale, sound, clipped=is_clipped)
            if evidence.copy_of:
                original = _AUDIO_NAMES.get(evidence.copy_of, f"the audio in {evidence.copy_of}")
                reason = f"The clip is a copy of {original}"
                defects.append(Defect("copied", 0.0, sound.duration, reason))
            checked = _checkable_flags(item, evidence, measurement, speech, voice)
        checked |= {defect.name for defect in defects}
        defects.sort(key=lambda defect: _ORDER[defect.name])
        return Scores(
            values={"dead_air_seconds": dead_air, "loudness": sound.loudness},
            defects=tuple(map(_with_rounded_times, defects)),
            unchecked=tuple(name for name in DEFECTS if name not in checked),
        )

    def _sound_defects(
        self, item: ItemInfo, sound: Sound, measurement: Measurement, steps: Sequence[Step]
    ) -> tuple[list[Defect], float | None]:
        """Return the defects of a clip's pauses and levels, and its seconds of dead air."""
        pauses = PauseChecker(measurement.silences, steps, item.text, item.lang, self.thresholds)
        level_defects = list(_level_defects(sound, steps, self.thresholds))
        # The pause detector takes a faint stretch of speech for a pause, but it is not dead air.
        faint = [defect for defect in level_defects if defect.name == "too_quiet" and defect.start]
        defects = []
        dead_air = 0.0 if sound.silence else None
        for pause, seconds_over in pauses.dead_air():
            if not any(_contains(stretch, pause) for stretch in faint):
                defects.append(pause)
                dead_air = round((dead_air or 0) + seconds_over, 3)
        defects += level_defects
        if sound.silence:
            defects += pauses.missing_pauses()
        return defects, dead_air

    def _aligned_speech(self, item: ItemInfo, context: Context) -> AlignedSpeech | None:
        """Return the clip's transcript as `wer` aligned it, or None if it has no transcript."""
        scores = context.scores.get("wer")
        if not isinstance(scores, WerScores):
            return None
        prompt = f"{item.ref_text or ''} {context.evidence['wer'].prompt}".strip()
        return AlignedSpeech(
            scores.said, scores.transcription, item.text, prompt, item.lang, self.thresholds
        )

    @cached_property
    def _voice_scale(self) -> VoiceScale | None:
        """The run's voice scale, with the protocol's similarity threshold if it sets one."""
        similarity = self.earlier.get("similarity")
        scale = similarity.run_info.voice_scale if isinstance(similarity, Similarity) else None
        if scale and self.thresholds.similarity is not None:
            return replace(scale, other_voice_below=self.thresholds.similarity)
        return scale


def _checkable_flags(
    item: ItemInfo,
    evidence: Examined,
    measurement: Measurement,
    speech: AlignedSpeech | None,
    voice: VoiceMatch | None,
) -> set[str]:
    """Return the flags that the measurements of this clip could show."""
    flags = set()
    if speech:
        flags |= {"truncated", "skipped", "repeated", "babble", "garbled"}
        if item.ref_text or "ref_audio" in item.files:
            flags.add("prompt_leak")
        if speech.transcription.words:
            flags.add("wrong_language")
    if evidence.sound.silence:
        flags |= {"dead_air", "missing_pause"}
    if measurement.envelope:  # A run from another scorer has no waveform.
        flags.add("clipping")
    if evidence.sound.fade is not None:
        flags.add("too_quiet")
    if voice:
        flags.add("wrong_voice")
    if evidence.copy_of is not None:
        flags.add("copied")
    return flags


def _level_defects(
    sound: Sound, steps: Sequence[Step], thresholds: DefectThresholds
) -> Iterator[Defect]:
    """Yield the `clipping` and `too_quiet` defects."""
    if sound.clipped >= thresholds.share_of_samples_clipped:
        reason = f"{sound.clipped:.2%} of the samples are flat at the peak"
        start, end = sound.clipped_at or (None, None)
        yield Defect("clipping", start, end, reason)
    if (sound.loudness or 0) <= thresholds.loudness_lufs:
        yield Defect("too_quiet", 0.0, sound.duration, f"Loudness is {sound.loudness:.0f} LUFS")
    elif (sound.fade or 0) >= thresholds.fade_db:
        reason = f"The voice falls {sound.fade:.0f} dB under the rest of the clip"
        start, end = sound.faded_at or (None, None)
        faint = Defect("too_quiet", start, end, reason)
        if _may_hold_words(faint, steps):  # A murmur in a pause is not a defect.
            yield faint


def _may_hold_words(faint: Defect, steps: Sequence[Step]) -> bool:
    """Return whether a word, transcribed or missing, lies in the faint stretch.

    Without the times of the words, the answer is always True.
    """
    timed = [step for step in steps if step.end is not None]
    if not timed:
        return True
    for step in timed:
        is_missing_nearby = not step.heard and is_near(step, faint)
        if is_missing_nearby or _contains(faint, step) or _contains(step, faint):
            return True
    return False


def _contains(outer: Defect | Step, inner: Defect | Step) -> bool:
    """Return whether the middle of `inner` lies in `outer`."""
    middle = ((inner.start or 0) + (inner.end or 0)) / 2
    return (outer.start or 0) <= middle <= (outer.end or 0)


def _with_rounded_times(defect: Defect) -> Defect:
    start = None if defect.start is None else round(defect.start, 2)
    end = None if defect.end is None else round(defect.end, 2)
    return defect._replace(start=start, end=end)


def _for_storing(sound: Sound) -> Sound:
    """Return the sound without its largest parts.

    `Measurement` already stores the envelope and the pauses. Only `_copy_of` needs the peaks.
    """
    return replace(_with_pauses(sound, ()), envelope="", peaks="")


def _with_pauses(sound: Sound, pauses: Sequence[Span]) -> Sound:
    if sound.silence is None:
        return sound
    return replace(sound, silence=replace(sound.silence, pauses=tuple(pauses)))


def _copy_of(take: Take) -> str | None:
    """Return the value of `Examined.copy_of`. A copy in another format or level counts too."""
    others = {column: clip for column, clip in take.clips.items() if column != "audio"}
    if take.human or not others or take.sound.status != "ok" or take.clip is None:
        return None
    for column, clip in others.items():
        if same_outline(clip.sound, take.sound):
            return column
    return ""


METRIC = Defects
