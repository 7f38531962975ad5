"""Transcribing clips of any length with any recogniser.

A long clip is cut into pieces. Parts of a piece are decoded again if the recogniser looped or left
speech out. All of these requests, from all clips, share the recogniser's batches.
"""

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
from voxgauge.models.interfaces import AsrResult, Recogniser, TimedRecogniser, Utterance
from voxgauge.records.scores import Word
from voxgauge.transcription import gaps
from voxgauge.transcription.loops import is_loop
from voxgauge.transcription.redecoding import redecode_loop
from voxgauge.transcription.types import DecodedAudio, DecodeRequests, ForeignSpeech, Transcription

_DIGITAL_SILENCE = 1e-4  # It is a share of the clip's peak: 80 dB below it.
_TRIM_STEP = MODEL_RATE // 50  # This is 20 ms, in samples.


@dataclass
class _ClipInProgress:
    """A clip, its pieces, and the transcriptions of the pieces that are finished."""

    key: bytes
    utterance: Utterance
    pieces: Sequence[slice]
    offset: int  # This many samples were trimmed from the start of the original clip.
    finished: dict[int, Transcription] = field(default_factory=dict)  # The key is a piece's index.

    def joined(self) -> Transcription:
        """Return the whole clip's transcription, with times in the original clip."""
        return Transcription.joined(
            ((self.offset + piece.start) / MODEL_RATE, self.finished[index])
            for index, piece in enumerate(self.pieces)
        )


@dataclass
class _PieceRequest:
    """The stretches of audio that must be decoded before the work on one piece can continue."""

    clip: _ClipInProgress
    piece_index: int
    requests: DecodeRequests  # This generator asked for the stretches, and waits for the answers.
    stretches: Sequence[Samples]
    draft: str = ""
    answers: dict[int, DecodedAudio] = field(default_factory=dict)  # The key is a stretch's index.


def transcribe_clips(
    model: Recogniser,
    clips: Iterable[tuple[bytes, Utterance]],
    *,
    mend_loops: bool,
    trim: bool = False,
) -> Iterator[tuple[bytes, Transcription]]:
    """Take (key, utterance) pairs, and yield (key, transcription) as each clip is finished.

    A clip may be longer than the model's window. With `mend_loops`, a piece on which the recogniser
    looped is decoded again. With `trim`, digital silence at the ends of a clip is left out, so that
    padding changes nothing.
    """
    unread = iter(clips)
    speechless: list[bytes] = []
    waiting: deque[tuple[_PieceRequest, int]] = deque()  # Each entry names one stretch.
    # For each position in the recogniser's stream, this has the stretch and its spans of speech.
    sent: dict[int, tuple[_PieceRequest, int, Future[Spans]]] = {}
    # Speech is detected in other threads, so that this one can keep a GPU busy.
    speech_detection = ThreadPoolExecutor(2)

    def queue(request: _PieceRequest) -> None:
        waiting.extend((request, index) for index in range(len(request.stretches)))

    def start_clip(key: bytes, utterance: Utterance) -> None:
        """Cut a clip into pieces, and queue the first request of each."""
        samples, offset = _trimmed(utterance.samples) if trim else (utterance.samples, 0)
        pieces = split_at_pauses(samples, model.max_seconds)
        clip = _ClipInProgress(key, replace(utterance, samples=samples), pieces, offset)
        if not pieces:
            speechless.append(key)
        for index, piece in enumerate(pieces):
            requests = _transcribe_piece(samples[piece], mend_loops)
            queue(_PieceRequest(clip, index, requests, next(requests), utterance.draft))

    def utterances() -> Iterator[Utterance]:
        """Yield the waiting stretches to the recogniser. Start a new clip when none is waiting."""
        for position in count():
            while not waiting:
                next_clip = next(unread, None)
                if next_clip is None:
                    return
                start_clip(*next_clip)
            request, index = waiting.popleft()
            samples = request.stretches[index]
            sent[position] = request, index, speech_detection.submit(gaps.speech_in, samples)
            yield replace(request.clip.utterance, samples=samples, draft=request.draft)

    # The last clips may make new requests after the recogniser has reached the end of its stream.
    while True:
        for position, result in _recognise(model, utterances()):
            request, index, speech = sent.pop(position)
            clip, answers = request.clip, request.answers
            answers[index] = _fitted_to_speech(result, request.stretches[index], speech.result())
            if len(answers) < len(request.stretches):
                continue
            try:
                stretches = request.requests.send([answers[n] for n in sorted(answers)])
                queue(_PieceRequest(clip, request.piece_index, request.requests, stretches))
            except StopIteration as finished:
                clip.finished[request.piece_index] = finished.value
            if len(clip.finished) == len(clip.pieces):
                yield clip.key, clip.joined()
        if not waiting:
            break
    for key in speechless:
        yield key, Transcription()


def _trimmed(samples: Samples) -> tuple[Samples, int]:
    """Return the clip without the digital silence at its ends, and where that part starts.

    The cuts lie a whole number of steps from the loudest sample, even if that adds a few zeros. So
    the part is the same however the clip was padded before it was resampled.
    """
    levels = np.abs(samples)
    peak = int(levels.argmax())
    audible = np.flatnonzero(levels >= _DIGITAL_SILENCE * levels[peak])
    start = peak - math.ceil((peak - audible[0]) / _TRIM_STEP) * _TRIM_STEP
    stop = peak + math.ceil((audible[-1] + 1 - peak) / _TRIM_STEP) * _TRIM_STEP
    return np.pad(samples, _TRIM_STEP)[start + _TRIM_STEP : stop + _TRIM_STEP], start


def _transcribe_piece(samples: Samples, redecodes_loops: bool) -> DecodeRequests:
    """Return the transcription of one piece, corrected for a loop or for speech that it omits."""
    [(transcription, uncovered)] = yield [samples]
    if is_loop(transcription, samples):
        if redecodes_loops:
            return (yield from redecode_loop(samples, transcription))
        return replace(transcription, looped=True)
    if uncovered:
        return (yield from gaps.fill(samples, transcription, uncovered))
    return transcription


def _recognise(
    model: Recogniser, utterances: Iterable[Utterance]
) -> Iterator[tuple[int, AsrResult]]:
    """Run the recogniser on the utterances, with word times if it can give them."""
    if isinstance(model, TimedRecogniser):
        return model.listen(utterances)
    return ((position, AsrResult(text)) for position, text in model.transcribe(utterances))


def _fitted_to_speech(result: AsrResult, samples: Samples, speech: Spans) -> DecodedAudio:
    """Return the result as a transcription, with the speech that none of its words covers."""
    words, uncovered = gaps.fit([Word(*word) for word in result.words], speech)
    span = (words[0].start, words[-1].end) if words else (0.0, len(samples) / MODEL_RATE)
    foreign = (ForeignSpeech(result.other_language, *span),) if result.other_language else ()
    transcription = Transcription(
        result.transcript, result.spoken, words, foreign=foreign, tokens=result.tokens
    )
    return DecodedAudio(transcription, uncovered)
