"""Choosing an executor."""

from collections.abc import Callable

from simulation_infrastructure.executors.threads import Executor, Threads, is_gil_off

EXECUTORS = ("auto", "threads", "processes", "dask")


def start_executor(
    kind: str, workers: int, scheduler: str | None, warn: Callable[[str], None]
) -> Executor:
    if kind == "dask" or scheduler is not None:
        from simulation_infrastructure.executors.dask import Cluster

        return Cluster(workers, scheduler, warn)
    if kind == "threads" or (kind == "auto" and (is_gil_off() or workers == 1)):
        return Threads(workers)
    from simulation_infrastructure.executors.processes import Processes, ThreadThenProcesses

    return Processes(workers) if kind == "processes" else ThreadThenProcesses(workers)
