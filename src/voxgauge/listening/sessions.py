"""The course of a listener's session: joining, hearing a trial's clips, and answering."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from random import SystemRandom
from typing import Any

from voxgauge.errors import InputError, RunError
from voxgauge.listening.assignment import Assigner
from voxgauge.listening.folder import DATABASE, ListeningSettings, clip_path
from voxgauge.listening.kinds import KINDS
from voxgauge.listening.store import RatingStore, Trial
from voxgauge.listening.wording import read_wording

ANY_LANGUAGE = ""
_CLOCK_TOLERANCE = 0.95  # A sound card's clock is not the server's.


class ListeningTest:
    """A test that is open for listeners. Nothing that it tells them depends on a clip's system."""

    def __init__(
        self, folder: Path, settings: ListeningSettings, clock: Callable[[], float] = time.time
    ) -> None:
        self.folder, self.settings, self._clock = folder, settings, clock
        self.kind = KINDS[settings.kind]
        self.store = RatingStore(folder / DATABASE)
        # By token and position, when each slot's clip was first sent.
        self._times_sent: dict[tuple[str, int], dict[int, float]] = {}
        # These trials may have been heard before a restart, and their answers must not be lost.
        self._open_at_start = self.store.open_positions()
        stimuli = list(self.store.stimuli.values())
        for stimulus in stimuli:
            if not (path := clip_path(folder, stimulus.number)).is_file():
                raise InputError(f"{path} is missing, so this test cannot be served. Put it back.")
        self.languages = sorted({stimulus.lang for stimulus in stimuli} - {ANY_LANGUAGE})
        self._assigners = {
            lang: Assigner(
                settings.kind,
                [stimulus for stimulus in stimuli if lang in (ANY_LANGUAGE, stimulus.lang)],
                settings.minutes,
                SystemRandom(),
            )
            for lang in (ANY_LANGUAGE, *self.languages)
        }
        self.wording = {lang: read_wording(folder, settings.kind, lang) for lang in self._assigners}
        self.minutes = {
            lang: max(round(assigner.seconds(assigner.plan({})) / 60), 1)
            for lang, assigner in self._assigners.items()
        }

    def join(self, listener_id: str, lang: str) -> str:
        """Return the listener's token. A new listener gets trials in this language."""
        return self.store.add_listener(listener_id, self._assigners[lang].plan, self._clock())

    def state(self, token: str) -> dict[str, Any]:
        """Return what the page shows next: a trial, or the completion code."""
        trials = self.store.trials(token)
        if (trial := current_trial(trials)) is None:
            return {"token": token, "code": self.settings.completion_code}
        is_practice = trial.purpose == "practice"
        part = [other for other in trials if (other.purpose == "practice") == is_practice]
        return {
            "token": token,
            "position": trial.position,
            "practice": is_practice,
            "number": trial.position - part[0].position + 1,
            "total": len(part),
        }

    def audio(self, token: str, trial: Trial, slot: int) -> bytes:
        """Return the WAV file of one of the trial's clips, and note when it was first sent."""
        path = clip_path(self.folder, trial.clips[slot])
        try:
            content = path.read_bytes()
        except OSError as error:
            raise RunError(f"Cannot read {path}: {error.strerror}.") from error
        self._times_sent.setdefault((token, trial.position), {}).setdefault(slot, self._clock())
        return content

    def seconds_until_heard(self, token: str, trial: Trial) -> float:
        """Return how soon the clips can have played to the end. It is infinite if one is unsent."""
        if self._open_at_start.get(token) == trial.position:
            return 0.0
        times = list(self._times_sent.get((token, trial.position), {}).values())
        if len(times) < len(trial.clips):
            return math.inf
        length = sum(self.store.stimuli[number].seconds for number in trial.clips)
        elapsed = self._clock() - min(times)
        # If the clock was set back, nothing is known, and the listener must not be held up.
        return 0.0 if elapsed < 0 else max(_CLOCK_TOLERANCE * length - elapsed, 0.0)

    def answer(self, token: str, trial: Trial, answer: int) -> None:
        """Store a listener's answer to a trial."""
        self.store.save_answer(token, trial.position, answer, self._clock())
        self._times_sent.pop((token, trial.position), None)


def current_trial(trials: list[Trial]) -> Trial | None:
    """Return the first trial without an answer, or None if the listener has finished."""
    return next((trial for trial in trials if trial.answer is None), None)
