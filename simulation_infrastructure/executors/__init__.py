"""The executors, which run blocks on threads, on processes or on Dask."""

from concurrent.futures import Future
from typing import Protocol

from simulation_infrastructure.executors.capacity import is_gil_off
from simulation_infrastructure.executors.threads import Threads
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records.rows import Block
from simulation_infrastructure.replicates.block import Task

EXECUTORS = ("auto", "threads", "processes", "dask")


class Executor(Protocol):
    @property
    def workers(self) -> int: ...

    @property
    def description(self) -> str: ...

    def submit(self, plan: Plan, task: Task) -> Future[Block]:
        """Have a worker call `run_block(plan, task)`."""

    def notes(self) -> list[str]:
        """Return new messages about what the run waits for. The runner calls this often."""

    def close(self) -> None:
        """Stop at once, without waiting for running blocks."""


def start_executor(
    kind: str, workers: int, scheduler: str | None, timeout: float | None
) -> Executor:
    if kind == "dask" or scheduler is not None:
        from simulation_infrastructure.executors.dask import Dask

        return Dask(workers, scheduler, timeout)
    if timeout is not None:
        kind = "processes"  # Nothing can stop a thread.
    if kind == "threads" or (kind == "auto" and (is_gil_off() or workers == 1)):
        return Threads(workers)
    from simulation_infrastructure.executors.processes import Processes, ThreadThenProcesses

    return Processes(workers, timeout) if kind == "processes" else ThreadThenProcesses(workers)
