"""Finding words that were said twice, but that the transcript has only once.

Whisper has learnt to leave stutters out. But where it omits one, it gives a high probability to
writing the words again, and that shows the stutter.
"""

import math
from collections.abc import Generator
from typing import Any

import regex

from voxgauge.models.interfaces import LikelihoodQuery, RepetitionQuery
from voxgauge.transcription.letters import plain
from voxgauge.transcription.written import following_context

_WORD = r"[\p{L}\p{M}]+(?:['’-][\p{L}\p{M}]+)*"
_WORD_END = regex.compile(r"(?![\p{L}\p{M}\d]|['’-]\p{L})")
# This probability is required of the words, their repetition and the next two words together. So
# a recogniser that is merely unsure of the words does not add a stutter.
_MIN_LOG_PROBABILITY = math.log(0.01)


def with_stutters(transcript: str) -> Generator[RepetitionQuery | LikelihoodQuery, Any, str]:
    """Return the transcript with its omitted repetitions, of one to three words, written out.

    This generator yields queries about the audio, and the recogniser sends the answer to each.
    """
    candidates = yield RepetitionQuery(_MIN_LOG_PROBABILITY)
    # Candidates are tried from the end, so that an insertion does not move those that are left.
    changed_from = len(transcript) + 1
    for stop, n_words in sorted(candidates, reverse=True):
        last_words = rf"(?r)(?<!\S)(?:{_WORD} ){{{n_words - 1}}}{_WORD}$"
        last = regex.search(last_words, transcript[:stop])
        if stop > changed_from or not last or not _WORD_END.match(transcript, stop):
            continue
        before, words, rest = transcript[: last.start()].rstrip(), last[0], transcript[stop:]
        # If the words are repeated already, Whisper is only unsure how often. Its count is kept.
        if plain(before).endswith(plain(words)) or plain(rest).startswith(plain(words)):
            continue
        after, is_complete = following_context(transcript, stop)
        for repetition in dict.fromkeys([words[0].lower() + words[1:], words]):
            twice = f"{transcript[:stop]} {repetition}"
            log_probability = yield LikelihoodQuery(twice + after, is_complete, given=len(before))
            if log_probability >= _MIN_LOG_PROBABILITY:
                transcript, changed_from = twice + rest, last.start()
                break
    return transcript
