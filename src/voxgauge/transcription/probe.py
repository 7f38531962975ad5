"""The probe that transcribes clips."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from pydantic import TypeAdapter

from voxgauge.engine.probes import Job, Probe, Request
from voxgauge.engine.session import Take
from voxgauge.models.interfaces import Recogniser, Utterance
from voxgauge.text import TextRules, language_note, rules_version
from voxgauge.transcription.decoding import transcribe_clips
from voxgauge.transcription.spoken import SPOKEN_VERSION, recover_spoken_form
from voxgauge.transcription.types import Transcription

_TRANSCRIPTION = TypeAdapter(Transcription)


@dataclass(frozen=True, kw_only=True)
class Transcriber(Probe):
    """Answers each request with the `Transcription` that one recogniser gives for the clip."""

    clips_per_chunk: ClassVar = {"cpu": 32, "cuda": 320}  # A chunk is two of Whisper's batches.

    revision: int = SPOKEN_VERSION
    mend_loops: bool = False  # If true, a clip is decoded again where the recogniser looped.
    trim: bool = False  # If true, the digital silence at the ends of a clip is left out.
    spoken_form: bool = False  # If true, it finds out how numbers and abbreviations were said.

    def request(self, take: Take, lang: str) -> Request:
        """Return the request to transcribe a take. Its `text` is the grammar's version, or empty.

        The spoken form is recovered only in a language that has a grammar. Without one, a correct
        reading could not be told from a wrong one.
        """
        recovers_spoken_form = self.spoken_form and lang and not language_note(lang)
        grammar = rules_version(lang, TextRules()) if recovers_spoken_form else ""
        return Request(take.clip, lang=lang, text=grammar, hint=take.item.text)

    def examine_all(
        self, loaded: Recogniser, jobs: Iterable[Job]
    ) -> Iterator[tuple[bytes, Transcription]]:
        """Yield (job key, transcription) as each clip is finished."""

        def utterance(job: Job) -> Utterance:
            recovery = partial(recover_spoken_form, job.lang) if job.text else None
            return Utterance(job.samples, job.lang, job.hint, recovery)

        clips = ((job.key, utterance(job)) for job in jobs)
        return transcribe_clips(loaded, clips, mend_loops=self.mend_loops, trim=self.trim)

    def encode(self, answer: Transcription) -> bytes:
        return _TRANSCRIPTION.dump_json(answer, exclude_defaults=True)

    def decode(self, encoded: bytes) -> Transcription:
        return _TRANSCRIPTION.validate_json(encoded)
