"""From a clip to what was said in it: the transcript, each word's time, and the confidence.

A recogniser's first transcript is checked against the audio. The clip is decoded again where the
recogniser looped, left speech out, or wrote digits for words. A metric asks for the result through
`voxgauge.metrics.TranscriptMetric`.
"""

from voxgauge.transcription.types import Transcription

__all__ = ["Transcription"]
