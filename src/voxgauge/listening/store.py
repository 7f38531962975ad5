"""The database of a test: its clips, its listeners, and each listener's trials and answers.

Every change is one transaction, which is on the disk before its method returns.
"""

import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple

from voxgauge.errors import InputError, RunError
from voxgauge.listening.folder import FORMAT_VERSION, check_version

ClipRole = Literal["system", "human", "reference", "damaged"]
Purpose = Literal["practice", "rating", "check"]
Usage = dict[tuple[int | None, int], int]  # how many listeners have each `first` and `clip`

_BUSY_SECONDS = 30  # to wait for another process, such as `compare`, to finish with the file
_ABANDONED_SECONDS = 3600  # after which a listener's open trials are offered to others again
_TRIAL = "purpose, first, clip, lowest, highest, position, answer"


class Stimulus(NamedTuple):
    """A row of the table `clips`, which `schema.sql` describes."""

    number: int
    role: ClipRole
    system: str
    item: str
    id: str
    take: str
    lang: str
    path: str
    digest: str
    seconds: float
    original: int | None = None


class Trial(NamedTuple):
    """One question to one listener: a row of the table `trials`."""

    purpose: Purpose
    first: int | None
    clip: int
    lowest: int | None = None
    highest: int | None = None
    position: int = 0
    answer: int | None = None

    @property
    def clips(self) -> list[int]:
        """The numbers of its clips, in the order of playing."""
        return [self.clip] if self.first is None else [self.first, self.clip]

    @property
    def is_passed(self) -> bool:
        """Whether the answer to this attention check is one that passes."""
        assert self.lowest is not None and self.highest is not None and self.answer is not None
        return self.lowest <= self.answer <= self.highest


def create_database(path: Path, stimuli: Sequence[Stimulus]) -> None:
    """Create a test's database, with its clips and no listeners."""
    schema = (files(__package__) / "schema.sql").read_text(encoding="utf-8")
    places = ", ".join("?" for _ in Stimulus._fields)
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(f"BEGIN; {schema} PRAGMA user_version = {FORMAT_VERSION};")
            database.executemany(f"INSERT INTO clips VALUES ({places})", stimuli)
    except sqlite3.Error as error:
        raise RunError(f"Cannot write {path}: {error}.") from error


class RatingStore:
    """An open database, which several threads may share."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        try:
            # SQLite's default journal is kept: unlike WAL, it leaves every rating in the one file.
            self._database = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode=rw",
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
            self._database.execute("PRAGMA synchronous = EXTRA")
            check_version(self._database.execute("PRAGMA user_version").fetchone()[0], path)
            rows = self._database.execute("SELECT * FROM clips ORDER BY number")
            self.stimuli = {row[0]: Stimulus(*row) for row in rows}
        except sqlite3.Error as error:
            raise InputError(f"Cannot open {path}: {error}.") from None

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def token_of(self, listener_id: str) -> str | None:
        """Return the token that stands for this listener in requests, or None for a new one."""
        with self._transaction() as database:
            return _token_of(database, listener_id)

    def n_listeners(self) -> int:
        with self._transaction() as database:
            return int(database.execute("SELECT count(*) FROM listeners").fetchone()[0])

    def add_listener(
        self, listener_id: str, plan: Callable[[Usage], Sequence[Trial]], now: float
    ) -> str:
        """Store a listener with the trials that `plan` gives, and return the listener's token.

        A listener who is already there keeps the earlier trials and token.
        """
        with self._transaction(writes=True) as database:
            if token := _token_of(database, listener_id):
                return token
            counts = database.execute(
                """SELECT first, clip, count(*) FROM trials JOIN listeners ON number = listener
                WHERE purpose = 'rating' AND (answer IS NOT NULL OR started > ?)
                GROUP BY first, clip""",
                [now - _ABANDONED_SECONDS],
            )
            trials = plan({(first, clip): count for first, clip, count in counts})
            token = secrets.token_hex(16)
            number = database.execute(
                "INSERT INTO listeners (id, token, started) VALUES (?, ?, ?)",
                [listener_id, token, now],
            ).lastrowid
            database.executemany(
                f"INSERT INTO trials (listener, {_TRIAL}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [(number, *trial._replace(position=at)) for at, trial in enumerate(trials)],
            )
            return token

    def trials(self, token: str) -> list[Trial]:
        """Return a listener's trials in order. An unknown token has none."""
        with self._transaction() as database:
            rows = database.execute(
                f"""SELECT {_TRIAL} FROM trials JOIN listeners ON number = listener
                WHERE token = ? ORDER BY position""",
                [token],
            )
            return [Trial(*row) for row in rows]

    def open_positions(self) -> dict[str, int]:
        """Return the position of each listener's first unanswered trial, by token."""
        with self._transaction() as database:
            return dict(
                database.execute(
                    """SELECT token, min(position) FROM trials JOIN listeners ON number = listener
                    WHERE answer IS NULL GROUP BY token"""
                )
            )

    def save_answer(self, token: str, position: int, answer: int, now: float) -> None:
        """Store an answer. If the trial already has one, that one stands."""
        with self._transaction(writes=True) as database:
            database.execute(
                """UPDATE trials SET answer = ?, answered = ? WHERE answer IS NULL
                AND position = ? AND listener = (SELECT number FROM listeners WHERE token = ?)""",
                [answer, now, position, token],
            )

    def all_trials(self) -> dict[str, list[Trial]]:
        """Return each listener's trials, by the listener's id."""
        by_listener: dict[str, list[Trial]] = {}
        with self._transaction() as database:
            for listener_id, *row in database.execute(
                f"""SELECT id, {_TRIAL} FROM trials JOIN listeners ON number = listener
                ORDER BY listener, position"""
            ):
                by_listener.setdefault(listener_id, []).append(Trial(*row))
        return by_listener

    @contextmanager
    def _transaction(self, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
        """Run the block as one transaction, and turn a database error into a RunError."""
        try:
            with self._lock, self._database:
                self._database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield self._database
        except sqlite3.Error as error:
            action = "write" if writes else "read"
            raise RunError(f"Cannot {action} {self._path}: {error}.") from error


def _token_of(database: sqlite3.Connection, listener_id: str) -> str | None:
    row = database.execute("SELECT token FROM listeners WHERE id = ?", [listener_id]).fetchone()
    return str(row[0]) if row else None
