"""Showing which DGP, algorithm or user's metric a worker is calling, to catch a hang or crash."""

import copy
import mmap
import struct
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import NamedTuple, TypeVar, cast

from simulation_infrastructure.planning.plan import Plan, Step

Result = TypeVar("Result")

Actor = tuple[Step | None, str]
"""What gets called: (None, "") is the DGP, (step, "") a fit, and (step, column) a user's metric."""

_POSTING = struct.Struct("4q")


class Attempt(NamedTuple):
    """One call that a worker is making."""

    actor: int
    """The position of the actor in `actors_of`."""
    replicate: int
    fold: int


SkippedCalls = Mapping[tuple[int, int], tuple[int, Exception]]
"""The calls to skip after a crash.

Each key is an actor's position and a replicate. Its value is the first fold to skip, and the error
to raise in place of the call.
"""


def actors_of(plan: Plan) -> dict[Actor, str]:
    """Everything that a plan calls, each with the name that messages give it."""
    names: dict[Actor, str] = {(None, ""): plan.design.source_name}
    for algorithm in plan.algorithms:
        names.setdefault((algorithm.step, ""), algorithm.name)
    for algorithm in plan.algorithms:
        for own, role in ((algorithm.step, "base"), (algorithm.reference, "iloss reference")):
            step: Step | None = own
            while step is not None:
                names.setdefault((step, ""), f"the {role} of {algorithm.name}")
                step = step.base
        for metric in plan.metrics:
            if metric.function is not None:
                name = f"the metric {metric.name} of {algorithm.name}"
                names.setdefault((algorithm.step, metric.column), name)
    return names


class Board:
    """What one worker is running, in memory that another thread or process may read."""

    SIZE = _POSTING.size + 1

    def __init__(self, memory: bytearray | mmap.mmap | None = None) -> None:
        self._memory = bytearray(self.SIZE) if memory is None else memory
        self._posted = 0

    def post(self, actor: int, replicate: int, fold: int) -> None:
        self._posted += 1
        _POSTING.pack_into(self._memory, 0, self._posted, actor, replicate, fold)

    def clear(self) -> None:
        _POSTING.pack_into(self._memory, 0, 0, 0, 0, 0)

    def read(self) -> tuple[int, Attempt | None]:
        """Return a serial number and the running call. A repeated call gets a new number."""
        serial, *attempt = _POSTING.unpack_from(self._memory)
        return serial, Attempt(*attempt) if serial else None

    @property
    def is_loading(self) -> bool:
        """Whether the worker is importing or compiling."""
        return bool(self._memory[-1])

    @is_loading.setter
    def is_loading(self, value: bool) -> None:
        self._memory[-1] = value


def _call(work: Callable[[], Result]) -> Result:
    return work()


class Attempts:
    """Makes one block's calls, and posts each on the board while it runs."""

    def __init__(self, plan: Plan, board: Board, skipped: SkippedCalls) -> None:
        self._board, self._skipped = board, skipped
        self._actors = {
            actor: (index, f"{name}, scenario {plan.name!r}" if _is_foreign(plan, actor) else "")
            for index, (actor, name) in enumerate(actors_of(plan).items())
        }

    def make(self, actor: Actor, replicate: int, fold: int, work: Callable[[], Result]) -> Result:
        index, title = self._actors[actor]
        if self._skipped and (skip := self._skipped.get((index, replicate))) and fold >= skip[0]:
            raise copy.copy(skip[1])
        self._board.post(index, replicate, fold)
        try:
            if not title:
                return work()
            # A crash prints only the names of functions and files, so those must name the call.
            code = _call.__code__.replace(co_name=title, co_filename=f"replicate {replicate}")
            return cast(Result, FunctionType(code, globals())(work))
        finally:
            self._board.clear()


def _is_foreign(plan: Plan, actor: Actor) -> bool:
    """Whether the call runs code from outside imbsim."""
    step, metric = actor
    owner = step or plan.source
    return bool(metric) or owner.guard.is_watched or not owner.builder.recipe.is_all_ours
