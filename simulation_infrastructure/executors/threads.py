"""The executor that runs blocks on threads."""

import faulthandler
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from simulation_infrastructure.executors.conditions import (
    BLAS_CAP,
    sklearn_settings,
    worker_conditions,
)
from simulation_infrastructure.executors.timing import Loading, OverdueNotes, Stopwatch, Usual
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records.rows import Block
from simulation_infrastructure.replicates.attempts import Board, actors_of
from simulation_infrastructure.replicates.block import Task, run_block

_STANDARD_ERROR = 2


class Threads:
    """Runs blocks on threads.

    A thread cannot be stopped, and its crash ends the run. So a call that hangs or crashes is named
    in a message.
    """

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.description = f"{workers} thread{'s' * (workers > 1)}"
        self._pool = ThreadPoolExecutor(workers, "imbsim")
        self._cancelled = threading.Event()
        self._settings = sklearn_settings()
        self._watches: dict[Future[Block], Stopwatch] = {}
        self._usual: Usual = {}
        self._notes = OverdueNotes()
        self._is_compiling = False
        self._held = ExitStack()
        self._held.enter_context(BLAS_CAP.held())
        loading = Loading(partial(setattr, self, "_is_compiling"))
        self._held.enter_context(loading.listening_to_numba())
        if not faulthandler.is_enabled():
            faulthandler.enable(_STANDARD_ERROR, all_threads=False)
            self._held.callback(faulthandler.disable)

    def submit(self, plan: Plan, task: Task) -> Future[Block]:
        board, actors = Board(), list(actors_of(plan).values())
        future = self._pool.submit(self._run, plan, task, board)
        self._watches[future] = Stopwatch(board, plan.name, actors, self._usual, task)
        return self._notes.learn_from(plan, future)

    def notes(self) -> list[str]:
        if self._is_compiling:
            return []
        for future, watch in list(self._watches.items()):
            watch.look()
            if future.done():
                del self._watches[future]
        return self._notes.about(filter(None, map(Stopwatch.newly_overdue, self._watches.values())))

    def close(self) -> None:
        self._cancelled.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._held.close()

    def _run(self, plan: Plan, task: Task, board: Board) -> Block:
        with worker_conditions(self._settings):
            return run_block(plan, task, board, self._cancelled)
