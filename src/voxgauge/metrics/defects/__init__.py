"""Named defects, from the sound and from the other metrics' evidence. Part of every run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from voxgauge.alignment import Step
from voxgauge.audio.analyse import ANALYSIS_VERSION
from voxgauge.audio.levels import same_outline
from voxgauge.audio.types import Sound, Span
from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.base import Context
from voxgauge.metrics.defects.pauses import Pauses
from voxgauge.metrics.defects.speech import Speech, near, speech_defects
from voxgauge.metrics.defects.voice import voice_defects
from voxgauge.metrics.flagging import FlaggingMetric
from voxgauge.metrics.similarity import Similarity
from voxgauge.metrics.similarity.voices import VoiceMatch, VoiceScale
from voxgauge.metrics.wer import WerScores
from voxgauge.protocols.thresholds import DefectThresholds
from voxgauge.records.scores import Defect, ItemInfo, Scores
from voxgauge.records.setup import Column

DEFECTS = {
    "truncated": "The speech ends too soon",
    "skipped": "Words are left out",
    "repeated": "Words are said again",
    "babble": "There is speech beyond the text",
    "garbled": "Words cannot be made out",
    "wrong_language": "The speech is in another language",
    "dead_air": "There is a long silence",
    "missing_pause": "The speech does not pause where the text asks for a break",
    "clipping": "The waveform's peaks are cut flat",
    "too_quiet": "All or part of the speech is too faint to hear",
    "wrong_voice": "All or part of the speech is not in the reference's voice",
    "prompt_leak": "Words of the voice prompt are spoken",
    "copied": "The clip is a copy of its prompt or of the human recording",
}
_ORDER = {name: place for place, name in enumerate(DEFECTS)}

_INAUDIBLE = -70.0  # LUFS: the absolute gate of ITU-R BS.1770
_DEAD_AIR = Column(
    "dead_air_seconds",
    "Dead air",
    "s",
    "lower",
    (0, None),
    worst=5.0,  # a failed clip counts as a sentence's worth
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
    about="How loud the clip is. Broadcast speech is near -23 LUFS.",
)


@dataclass(frozen=True, slots=True)
class Examined:
    sound: Sound
    copy_of: str | None = None  # a reference column; empty if none, None if none was there


class Defects(FlaggingMetric):
    version, evidence_version = 4, ANALYSIS_VERSION
    needs, rank, scores_failures = (), 100, True
    Settings, Evidence = DefectThresholds, Examined
    flags, uses = DEFECTS, ("wer", "similarity")

    def columns(self) -> list[Column]:
        return [_DEAD_AIR, _LOUDNESS]

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[Examined]:
        return [Examined(_stored(take.sound), _copy_of(take)) for take in takes]

    def score(self, item: ItemInfo, evidence: Examined, context: Context) -> Scores:
        measurement = context.measurement
        sound = _with_pauses(evidence.sound, measurement.silences[1:-1])
        speech, voice = self._speech(item, context), context.evidence.get("similarity")
        voice = voice if isinstance(voice, VoiceMatch) else None
        defects: list[Defect] = []
        dead_air = 0.0 if measurement.status == "ok" and sound.silence else None
        if measurement.status == "silent":
            defects.append(Defect("dead_air", 0.0, sound.duration, "The whole clip is silent"))
        elif measurement.status == "ok":
            steps = speech.steps if speech else ()
            pauses = Pauses(measurement.silences, steps, item.text, item.lang, self.limits)
            levels = list(_level_defects(sound, steps, self.limits))
            # Faint speech is a pause to the detector, but it is not silence.
            faint = [defect for defect in levels if defect.name == "too_quiet" and defect.start]
            for pause, seconds_over in pauses.dead_air():
                if not any(_holds(stretch, pause) for stretch in faint):
                    defects.append(pause)
                    dead_air = round((dead_air or 0) + seconds_over, 3)
            defects += [*levels, *pauses.missing()] if sound.silence else levels
            if speech:
                defects += speech_defects(speech, sound)
            if voice and self._scale:
                is_clipped = sound.clipped >= self.limits.share_of_samples_clipped
                defects += voice_defects(voice, self._scale, sound, clipped=is_clipped)
            if evidence.copy_of:
                reason = f"It is a copy of {evidence.copy_of}"
                defects.append(Defect("copied", 0.0, sound.duration, reason))
        # What each flag needs, other than a transcript.
        inputs = {
            "prompt_leak": speech and (item.ref_text or "ref_audio" in item.files),
            "wrong_language": speech and speech.transcription.words,
            "dead_air": sound.silence,
            "missing_pause": sound.silence,
            "clipping": measurement.envelope,
            "too_quiet": sound.fade is not None,
            "wrong_voice": voice,
            "copied": evidence.copy_of is not None,
        }
        checked = {defect.name for defect in defects}
        if measurement.status == "ok":
            checked |= {name for name in DEFECTS if inputs.get(name, speech)}
        defects.sort(key=lambda defect: _ORDER[defect.name])
        return Scores(
            values={"dead_air_seconds": dead_air, "loudness": sound.loudness},
            defects=tuple(map(_rounded, defects)),
            unchecked=tuple(name for name in DEFECTS if name not in checked),
        )

    def _speech(self, item: ItemInfo, context: Context) -> Speech | None:
        scores = context.scores.get("wer")
        if not isinstance(scores, WerScores):
            return None
        prompt = f"{item.ref_text or ''} {context.evidence['wer'].prompt}".strip()
        return Speech(scores.said, scores.transcription, item.text, prompt, item.lang, self.limits)

    @cached_property
    def _scale(self) -> VoiceScale | None:
        """The run's scale of similarity, with the protocol's limit if it sets one."""
        similarity = self.earlier.get("similarity")
        scale = similarity.run_info.voice_scale if isinstance(similarity, Similarity) else None
        if scale and self.limits.similarity is not None:
            return replace(scale, other_voice_below=self.limits.similarity)
        return scale


def _holds(outer: Defect | Step, inner: Defect | Step) -> bool:
    """Whether the middle of `inner` lies in `outer`."""
    return (outer.start or 0) <= ((inner.start or 0) + (inner.end or 0)) / 2 <= (outer.end or 0)


def _level_defects(
    sound: Sound, steps: Sequence[Step], limits: DefectThresholds
) -> Iterator[Defect]:
    if sound.clipped >= limits.share_of_samples_clipped:
        reason = f"{sound.clipped:.2%} of the samples are flat at the peak"
        start, end = sound.clipped_at or (None, None)
        yield Defect("clipping", start, end, reason)
    if (sound.loudness or 0) <= limits.loudness_lufs:
        yield Defect("too_quiet", 0.0, sound.duration, f"Loudness is {sound.loudness:.0f} LUFS")
    elif (sound.fade or 0) >= limits.fade_db:
        reason = f"The voice falls {sound.fade:.0f} dB under the rest"
        start, end = sound.faded_at or (None, None)
        faint = Defect("too_quiet", start, end, reason)
        # A murmur in a pause is no part of the text.
        timed = [step for step in steps if step.end is not None]
        if not timed or any(
            _holds(faint, step) or _holds(step, faint) or (not step.heard and near(step, faint))
            for step in timed
        ):
            yield faint


def _rounded(defect: Defect) -> Defect:
    name, start, end, reason = defect
    return Defect(name, start and round(start, 2), end and round(end, 2), reason)


def _stored(sound: Sound) -> Sound:
    """The outline and the pauses are stored once, for the views. The peaks have served."""
    return replace(_with_pauses(sound, ()), envelope="", peaks="")


def _with_pauses(sound: Sound, pauses: Sequence[Span]) -> Sound:
    return replace(sound, silence=sound.silence and replace(sound.silence, pauses=tuple(pauses)))


def _copy_of(take: Take) -> str | None:
    """A copy in another file format or at another level is a copy too."""
    others = {name: clip for name, clip in take.clips.items() if name != "audio"}
    if take.human or not others or take.sound.status != "ok" or take.clip is None:
        return None
    return next((name for name, clip in others.items() if same_outline(clip.sound, take.sound)), "")


METRIC = Defects
