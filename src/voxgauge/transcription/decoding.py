"""Clips to hearings, with any recogniser: in pieces if they are long, and again where it erred."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from voxgauge.audio.pauses import Spans
from voxgauge.audio.split import split_at_pauses
from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.models.interfaces import Heard, Listener, Recogniser, Utterance
from voxgauge.records.scores import Word
from voxgauge.transcription import gaps
from voxgauge.transcription.loops import is_loop
from voxgauge.transcription.redecoding import redecode_loop
from voxgauge.transcription.types import DecodeRequests, ForeignSpeech, Transcription

_DIGITAL_SILENCE = 1e-4  # of the clip's peak: 80 dB down
_STEP = MODEL_RATE // 50


@dataclass
class _Clip:
    key: bytes
    whole: Utterance
    pieces: Sequence[slice]
    offset: int  # samples of the original clip that come before `whole`
    heard: dict[int, Transcription] = field(default_factory=dict)

    def joined(self) -> Transcription:
        starts = ((self.offset + piece.start) / MODEL_RATE for piece in self.pieces)
        return Transcription.joined((at, self.heard[n]) for n, at in enumerate(starts))


@dataclass
class _Request:
    """What the listening to one of a clip's pieces has asked to hear."""

    clip: _Clip
    number: int
    listening: DecodeRequests
    asked: Sequence[Samples]
    draft: str = ""
    answers: dict[int, tuple[Transcription, list[slice]]] = field(default_factory=dict)


def transcribe_clips(
    model: Recogniser,
    clips: Iterable[tuple[bytes, Utterance]],
    *,
    mend_loops: bool,
    trim: bool = False,
) -> Iterator[tuple[bytes, Transcription]]:
    """Yield each clip's transcription as it finishes. A clip may be longer than the model's window.

    With `trim`, digital silence at the ends is left out, so that padding changes nothing.
    """
    unread = iter(clips)
    speechless: list[bytes] = []
    waiting: deque[tuple[_Request, int]] = deque()
    sent: dict[int, tuple[_Request, int, Future[Spans]]] = {}
    aside = ThreadPoolExecutor(2)  # off the thread that drives a GPU; its threads end with it

    def queue(request: _Request) -> None:
        waiting.extend((request, n) for n in range(len(request.asked)))

    def utterances() -> Iterator[Utterance]:
        for position in count():
            while not waiting:
                if (unheard := next(unread, None)) is None:
                    return
                key, whole = unheard
                samples, offset = _trimmed(whole.samples) if trim else (whole.samples, 0)
                pieces = split_at_pauses(samples, model.max_seconds)
                clip = _Clip(key, replace(whole, samples=samples), pieces, offset)
                if not clip.pieces:
                    speechless.append(clip.key)
                for number, piece in enumerate(clip.pieces):
                    listening = _listen_to(clip.whole.samples[piece], mend_loops)
                    queue(_Request(clip, number, listening, next(listening), clip.whole.draft))
            request, n = waiting.popleft()
            sent[position] = request, n, aside.submit(gaps.speech_in, request.asked[n])
            yield replace(request.clip.whole, samples=request.asked[n], draft=request.draft)

    # The last clips may ask for more after the recogniser has found its stream empty.
    while True:
        for position, heard in _listen(model, utterances()):
            request, n, speech = sent.pop(position)
            clip, answers = request.clip, request.answers
            answers[n] = _examined(heard, request.asked[n], speech.result())
            if len(answers) < len(request.asked):
                continue
            try:
                asked = request.listening.send([answers[n] for n in sorted(answers)])
                queue(_Request(clip, request.number, request.listening, asked))
            except StopIteration as finished:
                clip.heard[request.number] = finished.value
            if len(clip.heard) == len(clip.pieces):
                yield clip.key, clip.joined()
        if not waiting:
            break
    yield from ((key, Transcription()) for key in speechless)


def _trimmed(samples: Samples) -> tuple[Samples, int]:
    """Return the clip without the digital silence at its ends, and where that part starts.

    The cuts lie a whole number of steps from the loudest sample, even if that takes a few zeros
    more. So the part is the same however the clip was padded before it was resampled.
    """
    levels = np.abs(samples)
    peak = int(levels.argmax())
    sounding = np.flatnonzero(levels >= _DIGITAL_SILENCE * levels[peak])
    start = peak - math.ceil((peak - sounding[0]) / _STEP) * _STEP
    stop = peak + math.ceil((sounding[-1] + 1 - peak) / _STEP) * _STEP
    return np.pad(samples, _STEP)[start + _STEP : stop + _STEP], start


def _listen_to(samples: Samples, mend_loops: bool) -> DecodeRequests:
    [(hearing, missed)] = yield [samples]
    if not is_loop(hearing, samples):
        return (yield from gaps.fill(samples, hearing, missed)) if missed else hearing
    return (
        (yield from redecode_loop(samples, hearing))
        if mend_loops
        else replace(hearing, looped=True)
    )


def _listen(model: Recogniser, utterances: Iterable[Utterance]) -> Iterator[tuple[int, Heard]]:
    if isinstance(model, Listener):
        return model.listen(utterances)
    return ((position, Heard(transcript)) for position, transcript in model.transcribe(utterances))


def _examined(heard: Heard, samples: Samples, speech: Spans) -> tuple[Transcription, list[slice]]:
    """With the stretches of speech that its words do not cover."""
    words, missed = gaps.fit([Word(*word) for word in heard.words], speech)
    span = (words[0].start, words[-1].end) if words else (0.0, len(samples) / MODEL_RATE)
    foreign = (ForeignSpeech(heard.other_language, *span),) if heard.other_language else ()
    return Transcription(
        heard.transcript, heard.spoken, words, (), foreign, tokens=heard.tokens
    ), missed
