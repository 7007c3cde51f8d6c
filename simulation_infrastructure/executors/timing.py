"""Timing a worker's attempts from outside, and naming one that is overdue."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import NamedTuple, cast

from numba.core import event

from simulation_infrastructure.common.errors import option
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records.rows import Block
from simulation_infrastructure.replicates.attempts import Attempt, Board, actors_of
from simulation_infrastructure.replicates.block import Task

_NEVER_OVERDUE_SECONDS = 10
_TIMES_THE_USUAL = 10
_MOST_NOTES_ALIKE = 3
# If no such call has finished yet, a call gets a note only after this many seconds.
_LONG_FIRST_SECONDS = 300
# A longer gap between two checks means that the run was suspended, and counts against no call.
_LONGEST_GAP = 1.0
# An import that takes longer than this counts as hanging.
_MOST_LOADING_SECONDS = 300

Usual = dict[tuple[str, str], float]
"""The seconds of the longest finished call, by scenario and actor."""


class Overdue(NamedTuple):
    scenario: str
    actor: str
    replicate: int
    seconds: int
    is_first: bool
    """Whether the worker has seen no such call finish, so that this one may be merely slow."""


class Stopwatch:
    """Times one block's attempts by looking at the board, which costs the worker nothing."""

    def __init__(
        self,
        board: Board,
        scenario: str,
        actors: Sequence[str],
        usual: Usual,
        task: Task | None = None,
    ) -> None:
        self._board, self._scenario, self._actors, self._usual = board, scenario, actors, usual
        self._start = (task.replicates.start, task.fold or 0) if task else (0, 0)
        self._looked_at = time.monotonic()
        self.attempt: Attempt | None = None
        self._serial, self._next_told = 0, 0.0
        self.seconds = self._loading = 0.0

    def look(self) -> None:
        now = time.monotonic()
        gap, self._looked_at = min(now - self._looked_at, _LONGEST_GAP), now
        serial, attempt = self._board.read()
        if (serial, attempt) != (self._serial, self.attempt):
            if self.attempt is not None:
                key = self._scenario, self._actors[self.attempt.actor]
                self._usual[key] = max(self._usual.get(key, 0), self.seconds)
            if attempt is not None and (attempt.replicate, attempt.fold) != self._start:
                # Earlier calls have finished, though perhaps too quickly to be seen.
                self._usual.setdefault((self._scenario, self._actors[attempt.actor]), 0)
            self._serial, self.attempt, self._next_told = serial, attempt, 0
            self.seconds = self._loading = 0.0
        elif self._board.is_loading and self._loading < _MOST_LOADING_SECONDS:
            self._loading += gap
        elif attempt is not None:
            self.seconds += gap

    def newly_overdue(self) -> Overdue | None:
        """Return the running call if it has just become overdue.

        A worker's first call is returned again every few seconds, since other workers may meanwhile
        finish a call to compare it with.
        """
        if self.attempt is None:
            return None
        actor = self._actors[self.attempt.actor]
        usual = self._usual.get((self._scenario, actor))
        if self.seconds < (limit := max(_limit(usual or 0), self._next_told)):
            return None
        self._next_told = limit + _NEVER_OVERDUE_SECONDS if usual is None else math.inf
        return Overdue(self._scenario, actor, self.attempt.replicate, int(limit), usual is None)


class OverdueNotes:
    """Writes the notes on overdue calls.

    It also judges a call whose own worker has no finished call to compare it with.
    """

    def __init__(self) -> None:
        self._usual: Usual = {}
        self._named: set[tuple[str, str, int]] = set()
        self._told: Counter[tuple[str, int]] = Counter()

    def learn_from(self, plan: Plan, future: Future[Block]) -> Future[Block]:
        """Once the block is finished, the time of one of its replicates counts as usual."""

        def learn(_: object) -> None:
            if future.cancelled() or future.exception():
                return
            seconds = future.result().seconds / len(future.result().replicates)
            for key in ((plan.name, actor) for actor in actors_of(plan).values()):
                self._usual[key] = max(self._usual.get(key, 0), seconds)

        future.add_done_callback(learn)
        return future

    def about(self, overdue: Iterable[Overdue]) -> list[str]:
        notes = []
        for scenario, actor, replicate, seconds, is_first in overdue:
            usual = self._usual.get((scenario, actor)) if is_first else 0
            limit = _LONG_FIRST_SECONDS if usual is None else _limit(usual)
            if seconds < int(limit) or (scenario, actor, replicate) in self._named:
                continue
            self._named.add((scenario, actor, replicate))
            self._told[actor, seconds] += 1
            if self._told[actor, seconds] <= _MOST_NOTES_ALIKE:
                state = "has yet to finish its first call" if usual is None else "is overdue"
                notes.append(
                    f"scenario {scenario!r}: {actor} {state} on replicate {replicate}, still "
                    f"running after {seconds} s. The run waits for this call. If the call never "
                    f"ends, run again with a limit such as {option('timeout', seconds)}. A call "
                    "that passes the limit counts as failed, and the run goes on."
                )
        return notes


def _limit(usual: float) -> float:
    return max(_NEVER_OVERDUE_SECONDS, _TIMES_THE_USUAL * usual)


class Loading(event.Listener):  # type: ignore[misc]
    """Tells whether code is being compiled or imported, which is no part of a fit's time."""

    def __init__(self, tell: Callable[[bool], None]) -> None:
        self._tell, self._depth, self._lock = tell, 0, threading.Lock()

    def listening_to_numba(self) -> AbstractContextManager[None]:
        """Listen to numba's compiler lock, which is also held while a cached kernel loads."""
        listening = event.install_listener("numba:compiler_lock", self)
        return cast(AbstractContextManager[None], listening)

    def on_start(self, _: object = None) -> None:
        self._move(1)

    def on_end(self, _: object = None) -> None:
        self._move(-1)

    def _move(self, change: int) -> None:
        with self._lock:
            self._depth = max(self._depth + change, 0)
            self._tell(self._depth > 0)
