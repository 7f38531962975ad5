"""Words said twice that the transcript has once. Whisper has learnt to tidy a stutter away.

It still hears it: where it passes over one, it comes near to writing the words again.
"""

import math
from collections.abc import Generator
from typing import Any

import regex

from voxgauge.models.interfaces import Echoes, Weigh
from voxgauge.transcription.letters import plain
from voxgauge.transcription.written import following

_WORD = r"[\p{L}\p{M}]+(?:['’-][\p{L}\p{M}]+)*"
_WORD_END = regex.compile(r"(?![\p{L}\p{M}\d]|['’-]\p{L})")
# Of the words, their repetition and the next two together, so a recogniser's mere doubt adds none.
_LEAST_CHANCE = math.log(0.01)


def with_stutters(transcript: str) -> Generator[Echoes | Weigh, Any, str]:
    done = len(transcript) + 1
    for stop, count in sorted((yield Echoes(_LEAST_CHANCE)), reverse=True):
        last = regex.search(rf"(?r)(?<!\S)(?:{_WORD} ){{{count - 1}}}{_WORD}$", transcript[:stop])
        if stop > done or not last or not _WORD_END.match(transcript, stop):
            continue
        before, words, rest = transcript[: last.start()].rstrip(), last[0], transcript[stop:]
        # In a run of one thing the doubt is over how many there are, and the first count stands.
        if plain(before).endswith(plain(words)) or plain(rest).startswith(plain(words)):
            continue
        after, whole = following(transcript, stop)
        for again in dict.fromkeys([words[0].lower() + words[1:], words]):
            twice = f"{transcript[:stop]} {again}"
            if (yield Weigh(twice + after, whole, given=len(before))) >= _LEAST_CHANCE:
                transcript, done = twice + rest, last.start()
                break
    return transcript
