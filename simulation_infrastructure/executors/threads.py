"""The executor that runs blocks on threads."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from simulation_infrastructure.executors.conditions import (
    BLAS_CAP,
    sklearn_settings,
    worker_conditions,
)
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records import Block
from simulation_infrastructure.replicates.block import Task, run_block


class Threads:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.description = f"{workers} thread{'s' * (workers > 1)}"
        self._pool = ThreadPoolExecutor(workers, "imbsim")
        self._cancelled = threading.Event()
        self._settings = sklearn_settings()
        self._cap = ExitStack()
        self._cap.enter_context(BLAS_CAP.held())

    def submit(self, plan: Plan, replicates: range, seconds: float) -> Future[Block]:
        return self._pool.submit(self._run, plan, replicates, seconds)

    def close(self) -> None:
        self._cancelled.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._cap.close()

    def _run(self, plan: Plan, replicates: range, seconds: float) -> Block:
        with worker_conditions(self._settings):
            return run_block(plan, Task(replicates, seconds), cancelled=self._cancelled)
