"""Not charging a recogniser's loop to the speaker.

A shorter stretch of audio leaves a decoder less to get lost in, so the clip is cut at its pauses
and heard again.
"""

from dataclasses import replace
from itertools import accumulate

from voxgauge.audio.pauses import total_length
from voxgauge.audio.split import split_at_pauses
from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.records.scores import Word
from voxgauge.transcription.gaps import fill, speech_in
from voxgauge.transcription.letters import letters, plain
from voxgauge.transcription.loops import (
    SPARSE_PACE,
    USUAL_PACE,
    is_loop,
    longest_run,
    overflows,
    size_of,
)
from voxgauge.transcription.types import DecodeRequests, Transcription

_PIECE_SHARE = 0.75  # of a stretch that is cut: the rest is leeway to find a pause in
_SHORTEST_CUT_SECONDS = 1.5  # pieces of less would not hold a word or two
_WORD_SECONDS = 0.5  # less sound than this may be a breath


def redecode_loop(samples: Samples, first: Transcription) -> DecodeRequests:
    run, unit = map(plain, longest_run(first.transcript))
    second = yield from _hear_in_pieces(samples, first.transcript)
    heard_again = len(unit) * plain(second.transcript).count(unit)
    if not overflows(first.transcript, samples) and 3 * heard_again >= 2 * len(run) > 0:
        return first  # most of the run is there both times: it was really said
    return replace(second, looped=True, foreign=first.foreign)


def _hear_in_pieces(samples: Samples, loop: str) -> DecodeRequests:
    """Cut until every piece has a transcript that is neither a loop nor too little for it.

    Recognisers also pass over babble, and leaving that out would make bad speech perfect. Speech
    that no hearing accounts for stands as the end of the loop, for as long as it lasts.
    """
    cuts = split_at_pauses(samples, _PIECE_SHARE * _seconds(samples))
    pieces = [samples[cut] for cut in cuts]
    answers = yield pieces
    heard = [hearing for hearing, _ in answers]
    for number, (piece, (hearing, missed)) in enumerate(zip(pieces, answers, strict=True)):
        transcript, looped = hearing.transcript, is_loop(hearing, piece)
        speech = total_length(speech_in(piece)) / MODEL_RATE
        if _seconds(piece) >= _SHORTEST_CUT_SECONDS:
            if looped or letters([transcript]) < SPARSE_PACE * speech:
                heard[number] = yield from _hear_in_pieces(piece, loop)
            elif missed:
                heard[number] = yield from fill(piece, hearing, missed)
        elif looped or (speech >= _WORD_SECONDS and not letters([transcript])):
            kept = (
                _as_much_as_fits(transcript, speech)
                if looped
                else _as_much_as_fits(loop[::-1], speech)[::-1]
            )
            words = (Word(kept, 0.0, _seconds(piece)),) if any(one.words for one in heard) else ()
            heard[number] = Transcription(kept, "", words)
    return Transcription.joined(zip((cut.start / MODEL_RATE for cut in cuts), heard, strict=True))


def _as_much_as_fits(transcript: str, seconds: float) -> str:
    sizes = accumulate(map(size_of, transcript))
    return transcript[: sum(size <= USUAL_PACE * seconds for size in sizes)].strip()


def _seconds(samples: Samples) -> float:
    return len(samples) / MODEL_RATE
