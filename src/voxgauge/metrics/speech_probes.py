"""The probes that rate a clip's speech. The silence at both ends is left out first."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import Any, ClassVar

import numpy as np

from voxgauge.audio.types import Samples
from voxgauge.engine.clips import Clip
from voxgauge.engine.probes import Job, Probe, Request
from voxgauge.models.windows import gathered

_MARGIN = 0.1  # seconds that are kept on each side of the speech
_AUDIOBOX_WINDOW, _DISTILL_MOS_WINDOW = 10.0, 7.68  # seconds


def speech_request(clip: Clip | None, max_seconds: float = math.inf) -> Request | None:
    """Return a request for the clip from its first sound to its last, or None if it failed."""
    if clip is None or clip.sound.status != "ok":
        return None
    (_, start), *_, (end, _) = clip.sound.silences
    return Request(clip, parts=((start, min(end, start + max_seconds)),))


def _speech(job: Job) -> Samples:
    """Return the speech, with margins that are the same whatever the clip's padding."""
    margin = round(_MARGIN * job.rate)
    start, end = (round(time * job.rate) for time in job.parts[0])
    return np.pad(job.samples, margin)[start : end + 2 * margin]


def _audiobox_windows(job: Job) -> list[Samples]:
    """Cut the speech into equal windows that are no longer than Audiobox's."""
    speech = _speech(job)
    return np.array_split(speech, math.ceil(len(speech) / (_AUDIOBOX_WINDOW * job.rate)))


def _distill_mos_windows(job: Job) -> list[Samples]:
    """Cut the speech into equal parts, and fit each part to Distill-MOS's fixed window.

    A longer part gives its middle, and a shorter one is repeated. Each window takes the same time
    to rate, so a second one for the last moments of a sentence would double the time.
    """
    speech, length = _speech(job), round(_DISTILL_MOS_WINDOW * job.rate)
    parts = np.array_split(speech, max(1, round(len(speech) / length)))
    return [np.resize(part[max(0, len(part) - length) // 2 :], length) for part in parts]


@dataclass(frozen=True, kw_only=True)
class AestheticsRater(Probe):
    """Answers with Audiobox's vector: its two ratings, if asked for, and then its features."""

    clips_per_chunk: ClassVar = {"cuda": 200}

    with_ratings: bool = True  # without them, only a third of the layers run

    def examine_all(self, loaded: Any, jobs: Iterable[Job]) -> Iterator[tuple[bytes, Samples]]:
        run = loaded.rate_all if self.with_ratings else loaded.describe_all
        for group in gathered(jobs, lambda job: len(job.samples), loaded.gathered):
            vectors = run([_audiobox_windows(job) for job in group])
            yield from zip((job.key for job in group), vectors, strict=True)

    def encode(self, answer: Samples) -> bytes:
        if not np.isfinite(answer).all():
            raise self.not_finite()
        return answer.astype("<f4").tobytes()

    def decode(self, encoded: bytes) -> Samples:
        return np.frombuffer(encoded, "<f4")


class SpeechQualityRater(Probe):
    """Answers with Distill-MOS's mean rating of the speech's windows."""

    clips_per_chunk: ClassVar = {"cuda": 200}

    def examine_all(self, loaded: Any, jobs: Iterable[Job]) -> Iterator[tuple[bytes, float]]:
        for group in gathered(jobs, lambda job: len(job.samples), loaded.gathered):
            clips = [_distill_mos_windows(job) for job in group]
            ratings = iter(loaded.predict_all([window for clip in clips for window in clip]))
            for job, windows in zip(group, clips, strict=True):
                yield job.key, fmean(islice(ratings, len(windows)))
