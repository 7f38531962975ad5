"""Clips to hearings, with any recogniser: in pieces if they are long, and again where it erred."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import count

from voxgauge.audio.pauses import Spans
from voxgauge.audio.split import split_at_pauses
from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.models.interfaces import Heard, Listener, Recogniser, Utterance
from voxgauge.records.scores import Word
from voxgauge.transcription import gaps
from voxgauge.transcription.loops import is_loop
from voxgauge.transcription.redecoding import redecode_loop
from voxgauge.transcription.types import DecodeRequests, ForeignSpeech, Transcription


@dataclass
class _Clip:
    key: bytes
    whole: Utterance
    pieces: Sequence[slice]
    heard: dict[int, Transcription] = field(default_factory=dict)

    def joined(self) -> Transcription:
        starts = (piece.start / MODEL_RATE for piece in self.pieces)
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
    model: Recogniser, clips: Iterable[tuple[bytes, Utterance]], *, mend_loops: bool
) -> Iterator[tuple[bytes, Transcription]]:
    """Each clip's hearing as it finishes. A clip may be longer than the model's window."""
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
                clip = _Clip(*unheard, split_at_pauses(unheard[1].samples, model.max_seconds))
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
