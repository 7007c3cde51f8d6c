"""Sparing a run the cost of a plug-in that crashes or hangs on every replicate."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from simulation_infrastructure.replicates.attempts import Doomed
from simulation_infrastructure.replicates.block import Task

_LOSSES_BEFORE_SKIPPING = 8
# It is still tried, ever more rarely, so that bad luck at the start does not cost all its rows.
_GROWTH_OF_SKIPS = 8


@dataclass
class _Streak:
    lost: set[int] = field(default_factory=set)
    has_survived: bool = False
    to_skip: int = 0
    excuse: Exception = field(default_factory=Exception)


class Streaks:
    """One worker's losses to each actor of one scenario, until that actor survives a replicate."""

    def __init__(self) -> None:
        self._streaks: dict[str, _Streak] = defaultdict(_Streak)

    def sparing(self, task: Task, actors: Sequence[str]) -> Task:
        """The task, with the attempts that are to be skipped doomed."""
        streaks = enumerate(self._streaks[actor] for actor in actors)
        skipped = {index: streak for index, streak in streaks if streak.to_skip > 0}
        if not skipped:
            return task
        replicates = task.replicates[: min(streak.to_skip for streak in skipped.values())]
        doomed = {(i, number): (0, s.excuse) for i, s in skipped.items() for number in replicates}
        return task._replace(replicates=replicates, doomed=doomed)

    def note(self, done: range, doomed: Doomed, actors: Sequence[str]) -> None:
        """Take in a finished block of a task that came from `sparing`."""
        for index, actor in enumerate(actors):
            streak = self._streaks[actor]
            if streak.to_skip > 0:
                streak.to_skip -= len(done)
            elif streak.has_survived or any((index, number) not in doomed for number in done):
                streak.has_survived = True
            else:
                streak.lost.update(done)
                if (beyond := len(streak.lost) - _LOSSES_BEFORE_SKIPPING) >= 0:
                    _, error = doomed[index, done[-1]]
                    streak.to_skip = _GROWTH_OF_SKIPS ** (beyond + 1)
                    streak.excuse = type(error)(
                        f"not tried, since every earlier try on this worker ended so: {error}"
                    )
