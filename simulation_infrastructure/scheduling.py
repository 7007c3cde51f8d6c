"""Cutting replicates into blocks, and keeping a bounded number of them in flight."""

import math
import queue
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from time import perf_counter
from typing import NamedTuple

from simulation_infrastructure.errors import InputError
from simulation_infrastructure.executors.threads import Executor
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records import Block

# A block takes 1% of the time so far, within these bounds: little to lose, yet few files to store.
_SHORTEST_BLOCK, _LONGEST_BLOCK = 0.25, 30.0
_MOST_IN_A_BLOCK = 20_000


class Job(NamedTuple):
    plan: Plan
    replicates: range


class Scheduler:
    """`on_block` runs on the calling thread, and may return more jobs."""

    def __init__(
        self, jobs: Iterable[Job], executor: Executor, on_block: Callable[[Plan, Block], list[Job]]
    ) -> None:
        self._waiting = deque(jobs)
        self._unassigned = sum(len(job.replicates) for job in self._waiting)
        self._executor, self._on_block = executor, on_block
        self._running: dict[Future[Block], Job] = {}
        self._finished: queue.SimpleQueue[Future[Block] | None] = queue.SimpleQueue()
        self._pace: dict[str, float] = {}
        self._latest_pace = math.inf
        self._started = perf_counter()
        self._is_interrupted = False

    def run(self) -> None:
        """Until all is done, or Ctrl-C."""
        with _on_interrupt(self._interrupt):
            while (self._waiting or self._running) and not self._is_interrupted:
                while self._waiting and len(self._running) < 2 * self._executor.workers:
                    self._submit()
                try:
                    # With a timeout, so that a signal delivered to a worker thread is noticed.
                    self._collect(self._finished.get(timeout=0.1))
                except queue.Empty:
                    continue
            for future in [future for future in self._running if future.done()]:
                if future.exception() is None:
                    self._collect(future)

    def _interrupt(self) -> None:
        self._is_interrupted = True
        self._finished.put(None)

    def _submit(self) -> None:
        plan, replicates = self._waiting.popleft()
        seconds = min(max((perf_counter() - self._started) / 100, _SHORTEST_BLOCK), _LONGEST_BLOCK)
        pace = self._pace.get(plan.name, self._latest_pace)
        # Towards the end blocks shrink, so that the workers finish together.
        fair_share = max(self._unassigned / (2 * self._executor.workers), 0.01 / pace)
        size = max(1, int(min(seconds / pace, fair_share, _MOST_IN_A_BLOCK)))
        job = Job(plan, replicates[:size])
        if replicates[size:]:
            self._waiting.appendleft(Job(plan, replicates[size:]))
        self._unassigned -= len(job.replicates)
        future = self._executor.submit(*job, 2 * seconds)
        self._running[future] = job
        future.add_done_callback(self._finished.put)

    def _collect(self, future: Future[Block] | None) -> None:
        if future is None:
            return
        plan, asked = self._running.pop(future)
        error = future.exception()
        # Ctrl-C in a terminal reaches the worker processes too, and can end them.
        if isinstance(error, KeyboardInterrupt) or (error and self._is_interrupted):
            self._is_interrupted = True
            return
        if isinstance(error, BrokenExecutor):
            raise InputError(
                f"a worker process died in scenario {plan.name!r}: a crash in a plug-in, "
                "or too little memory. Try fewer workers. A stored run resumes from here."
            ) from error
        block = future.result()
        pace = max(block.seconds / len(block.replicates), 1e-6)
        self._pace[plan.name] = self._latest_pace = pace
        left = asked[len(block.replicates) :]
        for job in self._on_block(plan, block) + ([Job(plan, left)] if left else []):
            self._waiting.appendleft(job)
            self._unassigned += len(job.replicates)


@contextmanager
def _on_interrupt(handle: Callable[[], None]) -> Iterator[None]:
    """Turn Ctrl-C into a call, so that it cannot strike in the middle of storing a block."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: handle())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
