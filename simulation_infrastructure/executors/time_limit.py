"""Applying the timeout to the calls that come before and after a run's own blocks."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from simulation_infrastructure.planning.admission import rehearse
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records.rows import Block
from simulation_infrastructure.replicates.attempts import Result
from simulation_infrastructure.replicates.block import Task, run_block

if TYPE_CHECKING:
    from simulation_infrastructure.executors.supervisor import Supervisor

_limit: ContextVar["tuple[Supervisor, float] | None"] = ContextVar("limit", default=None)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Make `call_in_time` and `run_in_time` use a worker process with this timeout.

    If a limit is already in force, that limit stays.
    """
    if seconds is None or _limit.get():
        yield
        return
    from simulation_infrastructure.executors.supervisor import Supervisor

    with closing(Supervisor()) as supervisor:
        limit, rehearsal = _limit.set((supervisor, seconds)), rehearse.set(call_in_time)
        try:
            yield
        finally:
            _limit.reset(limit)
            rehearse.reset(rehearsal)


def call_in_time(work: Callable[[], Result]) -> Result:
    """Make the call. Under a limit, a hang raises TimeoutError and a crash ChildProcessError."""
    if (limit := _limit.get()) is None:
        return work()
    supervisor, seconds = limit
    return supervisor.call(work, seconds)


def run_in_time(plan: Plan, task: Task) -> Block:
    """Run one block. Under a limit, a call that hangs or crashes fails as it does in a run."""
    if (limit := _limit.get()) is None:
        return run_block(plan, task)
    from simulation_infrastructure.executors.shipping import Packer
    from simulation_infrastructure.executors.supervisor import Order

    supervisor, seconds = limit
    return supervisor.run(Order.of(plan, Packer(), task, seconds), lambda: False, lambda _: None)
