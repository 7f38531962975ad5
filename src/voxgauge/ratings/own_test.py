"""Reads the ratings in the folder of a test that `voxgauge listen` has served."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from voxgauge.comparison.leaderboard import HUMAN_ROW
from voxgauge.errors import InputError
from voxgauge.listening.folder import DATABASE, SETTINGS, read_settings
from voxgauge.listening.kinds import DROPPING_RULE, KINDS, reason_to_drop
from voxgauge.listening.store import RatingStore, Stimulus, Trial
from voxgauge.ratings.places import RunClips
from voxgauge.ratings.types import Place, Rating, Ratings, Unmatched, listeners_column
from voxgauge.wording import counted

_NO_RUN = "no run has the audio that the listeners heard"


def read_own_test(folder: Path, clips: RunClips) -> Ratings:
    """Return the test's ratings, matched to the runs' clips.

    Practice trials and attention checks are left out, and so are the listeners who are dropped.
    """
    settings = read_settings(folder)
    with closing(RatingStore(folder / DATABASE)) as store:
        stimuli, sessions = store.stimuli, store.all_trials()
    kind, is_paired = KINDS[settings.kind], settings.kind == "cmos"
    places = _places(stimuli.values(), clips)
    matched = []
    dropped = {}
    lost = Counter[int]()  # the number of ratings of each clip that is in no run
    n_unfinished = 0
    for listener, trials in sessions.items():
        answers = [(trial, trial.answer) for trial in trials if trial.answer is not None]
        answers = [(trial, answer) for trial, answer in answers if trial.purpose != "practice"]
        if reason := _reason_to_drop(answers):
            dropped[listener] = reason
            continue
        if answers and trials[-1].answer is None:
            n_unfinished += 1
        for trial, answer in answers:
            if trial.purpose != "rating":
                continue
            rated = [trial.clip, *trial.clips[:1]] if is_paired else [trial.clip]
            if missing := [number for number in rated if number not in places]:
                lost[missing[0]] += 1
            else:
                matched.append(Rating(listener, float(answer), *(places[n] for n in rated)))
    if not (matched or lost):
        why = f" All of its listeners were dropped. {DROPPING_RULE}" if dropped else ""
        raise InputError(f"{folder} holds no ratings that count yet.{why}")

    unmatched = []
    for number, count in sorted(lost.items()):
        system = stimuli[number].system or HUMAN_ROW
        clip = f"{system} / {stimuli[number].id}"
        unmatched.append(Unmatched(system, clip, f"{DATABASE}, clip {number}", count, _NO_RUN))
    notes = list(settings.notes)
    if n_unfinished:
        notes.append(f"{counted(n_unfinished, 'listener')} did not finish. Their ratings count.")
    # The difference of two scores from pairs is not bound to the ends of the scale.
    limits = (None, None) if is_paired else (kind.lowest, kind.highest)
    column, inputs = listeners_column(kind.title, limits), (folder / SETTINGS, folder / DATABASE)
    return Ratings(column, matched, unmatched, inputs, tuple(notes), DROPPING_RULE, dropped)


def _reason_to_drop(answers: list[tuple[Trial, int]]) -> str | None:
    """Return why the listener who gave these answers is dropped, or None if they count."""
    checks = [trial.is_passed for trial, _ in answers if trial.purpose == "check"]
    return reason_to_drop([answer for _, answer in answers], checks)


def _places(stimuli: Iterable[Stimulus], clips: RunClips) -> dict[int, Place]:
    """Return the place in the runs of each of the test's clips, by the clip's number.

    Clips are found by their content, because a run can be renamed or rescored.
    """
    by_audio: dict[tuple[str, str], list[Place]] = defaultdict(list)
    for place, file in clips.files.items():
        by_audio[clips.infos[place].id, file.digest or file.path].append(place)
    candidates = {
        stimulus: by_audio.get((stimulus.id, stimulus.digest or stimulus.path), [])
        for stimulus in stimuli
        if stimulus.role in ("system", "human")
    }

    # Systems can share some clips, so each system of the test goes to the run that has the most.
    n_shared = Counter(
        (stimulus.system, system)
        for stimulus, places in candidates.items()
        for system in {place.system for place in places}
    )
    names = [*clips.names, ""]  # The human recordings have no system's name in either.
    run_of: dict[str, int] = {}

    def priority(pair: tuple[str, int]) -> tuple[int, bool, str]:
        """Put the most shared clips first. In a tie, a run with the system's own name wins."""
        tested, system = pair
        return -n_shared[pair], tested != names[system], names[system]

    for tested, system in sorted(n_shared, key=priority):
        if tested not in run_of and system not in run_of.values():
            run_of[tested] = system

    places = {}
    for stimulus, own in candidates.items():
        if in_run := [place for place in own if place.system == run_of.get(stimulus.system)]:
            same_take = [place for place in in_run if clips.infos[place].take == stimulus.take]
            places[stimulus.number] = (same_take or in_run)[0]
    return places
