"""Trying a plug-in ever more rarely when it crashes or hangs on every replicate."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from simulation_infrastructure.replicates.attempts import SkippedCalls
from simulation_infrastructure.replicates.block import Task

_CRASHES_BEFORE_SKIPPING = 8
# The plug-in is still tried now and then, so that bad luck at the start does not cost all its rows.
_GROWTH_OF_SKIPS = 8


@dataclass
class _History:
    crashed_replicates: set[int] = field(default_factory=set)
    has_survived: bool = False
    to_skip: int = 0
    skip_error: Exception = field(default_factory=Exception)


class CrashBackoff:
    """Counts each actor's crashes on one worker, in one scenario.

    An actor that has once finished a replicate is never skipped.
    """

    def __init__(self) -> None:
        self._histories: dict[str, _History] = defaultdict(_History)

    def with_skips(self, task: Task, actors: Sequence[str]) -> Task:
        """Mark the calls that keep crashing, so that the worker skips them."""
        histories = enumerate(self._histories[actor] for actor in actors)
        failing = {index: history for index, history in histories if history.to_skip > 0}
        if not failing:
            return task
        replicates = task.replicates[: min(history.to_skip for history in failing.values())]
        skipped = {
            (index, number): (0, history.skip_error)
            for index, history in failing.items()
            for number in replicates
        }
        return task._replace(replicates=replicates, skipped=skipped)

    def record(self, done: range, skipped: SkippedCalls, actors: Sequence[str]) -> None:
        """Update the counts from a finished block, whose task came from `with_skips`."""
        for index, actor in enumerate(actors):
            history = self._histories[actor]
            if history.to_skip > 0:
                history.to_skip -= len(done)
            elif history.has_survived or any((index, number) not in skipped for number in done):
                history.has_survived = True
            else:
                history.crashed_replicates.update(done)
                if (beyond := len(history.crashed_replicates) - _CRASHES_BEFORE_SKIPPING) >= 0:
                    _, error = skipped[index, done[-1]]
                    history.to_skip = _GROWTH_OF_SKIPS ** (beyond + 1)
                    history.skip_error = type(error)(
                        f"not tried, since every earlier try on this worker crashed or timed out: "
                        f"{error}"
                    )
