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
    clips_per_chunk: ClassVar = {"cpu": 32, "cuda": 320}  # two of Whisper's batches

    revision: int = SPOKEN_VERSION
    mend_loops: bool = False
    trim: bool = False  # leave out the digital silence at the ends
    spoken_form: bool = False  # find out how numbers and abbreviations were said

    def request(self, take: Take, lang: str) -> Request:
        """The spoken form takes a grammar, without which a right reading could not be told."""
        enquires = self.spoken_form and lang and not language_note(lang)
        grammar = rules_version(lang, TextRules()) if enquires else ""
        return Request(take.clip, lang=lang, text=grammar, hint=take.item.text)

    def examine_all(
        self, loaded: Recogniser, jobs: Iterable[Job]
    ) -> Iterator[tuple[bytes, Transcription]]:
        def utterance(job: Job) -> Utterance:
            enquiry = partial(recover_spoken_form, job.lang) if job.text else None
            return Utterance(job.samples, job.lang, job.hint, enquiry)

        clips = ((job.key, utterance(job)) for job in jobs)
        return transcribe_clips(loaded, clips, mend_loops=self.mend_loops, trim=self.trim)

    def encode(self, answer: Transcription) -> bytes:
        return _TRANSCRIPTION.dump_json(answer, exclude_defaults=True)

    def decode(self, encoded: bytes) -> Transcription:
        return _TRANSCRIPTION.validate_json(encoded)
