"""Timing a worker's attempts from outside, and naming one that is overdue."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, cast

from numba.core import event

from simulation_infrastructure.common.errors import option
from simulation_infrastructure.replicates.attempts import Attempt, Board

_NEVER_OVERDUE_SECONDS = 10
_TIMES_THE_USUAL = 10
_MOST_NOTES_ALIKE = 3
# A longer gap between looks is a suspended run, which is nobody's fault.
_LONGEST_GAP = 1.0
# An import that takes longer than this counts as hanging.
_MOST_LOADING_SECONDS = 300

Usual = dict[str, float]
"""By actor: the longest that a finished attempt was seen to take."""


class Overdue(NamedTuple):
    scenario: str
    actor: str
    replicate: int
    seconds: int


class Stopwatch:
    """Times one block's attempts by looking at the board, which costs the worker nothing."""

    def __init__(self, board: Board, scenario: str, actors: Sequence[str], usual: Usual) -> None:
        self._board, self._scenario, self._actors, self._usual = board, scenario, actors, usual
        self._looked_at = time.monotonic()
        self.attempt: Attempt | None = None
        self._serial, self._is_named = 0, False
        self.seconds = self._loading = 0.0

    def look(self) -> None:
        now = time.monotonic()
        gap, self._looked_at = min(now - self._looked_at, _LONGEST_GAP), now
        serial, attempt = self._board.read()
        if (serial, attempt) != (self._serial, self.attempt):
            if self.attempt is not None:
                actor = self._actors[self.attempt.actor]
                self._usual[actor] = max(self._usual.get(actor, 0), self.seconds)
            self._serial, self.attempt, self._is_named = serial, attempt, False
            self.seconds = self._loading = 0.0
        elif self._board.is_loading and self._loading < _MOST_LOADING_SECONDS:
            self._loading += gap
        elif attempt is not None:
            self.seconds += gap

    def newly_overdue(self) -> Overdue | None:
        if self.attempt is None or self._is_named:
            return None
        actor = self._actors[self.attempt.actor]
        limit = max(_NEVER_OVERDUE_SECONDS, _TIMES_THE_USUAL * self._usual.get(actor, 0))
        if self.seconds < limit:
            return None
        self._is_named = True
        return Overdue(self._scenario, actor, self.attempt.replicate, int(limit))


class OverdueNotes:
    """Words the notes. Few are repeated, since a slow first fit is overdue on every worker."""

    def __init__(self) -> None:
        self._told: Counter[tuple[str, int]] = Counter()

    def about(self, overdue: Iterable[Overdue]) -> list[str]:
        notes = []
        for scenario, actor, replicate, seconds in overdue:
            self._told[actor, seconds] += 1
            if self._told[actor, seconds] <= _MOST_NOTES_ALIKE:
                notes.append(
                    f"scenario {scenario!r}: {actor} is overdue on replicate {replicate}, still "
                    f"running after {seconds} s. The run waits for it. If it hangs, run again with "
                    f"a limit such as {option('timeout', seconds)}, to fail that row and go on."
                )
        return notes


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
