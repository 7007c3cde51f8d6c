"""The pool of workers, which cuts replicates into blocks and keeps every worker busy."""

import math
import platform
import queue
import signal
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, cast

from simulation_infrastructure.common.designs import Resamples
from simulation_infrastructure.common.errors import (
    InputError,
    check_choice,
    check_integer,
    check_number,
    first_few,
    option,
)
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.executors import EXECUTORS, Executor, start_executor
from simulation_infrastructure.executors.capacity import affordable_workers, is_gil_off
from simulation_infrastructure.executors.threads import Threads
from simulation_infrastructure.head_start import compiling_ahead
from simulation_infrastructure.numerics.compiling import on_first_compile
from simulation_infrastructure.planning.global_random import global_state_kept
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.remarks import remark_on
from simulation_infrastructure.protocols import DGPProtocol, Params
from simulation_infrastructure.records.rows import Block
from simulation_infrastructure.replicates.block import FittedBlock, Task
from simulation_infrastructure.replicates.ledger import Job, Ledger
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.study import Study

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["SimulationRunner"]

_MOST_WORKERS = 1024
# Each pair is the number of blocks sent to a worker at once, and the seconds of the shortest block.
# An adaptive cluster grows only while it holds more than five seconds of work for each worker.
_ON_THIS_MACHINE, _ON_A_CLUSTER = (2, 0.25), (6, 2.5)
# A block lasts 1% of the run's time so far, up to this limit. An interruption then loses little,
# and there are few files to store.
_LONGEST_BLOCK = 30.0
_MOST_IN_A_BLOCK = 20_000

OnBlock = Callable[[Plan, Block], list[Job]]
"""A function that gets each finished block, on the calling thread, and returns further jobs."""


@dataclass(frozen=True)
class Pool:
    """The workers that compute replicates. None of these settings changes a number."""

    workers: int | None = None
    executor: str = "auto"
    scheduler: str | None = None
    progress: Progress = field(default_factory=Progress)
    timeout: float | None = None

    def __post_init__(self) -> None:
        if self.workers is not None:
            check_integer("the number of workers", self.workers, 1, _MOST_WORKERS)
        check_choice("executor", self.executor, EXECUTORS)
        if not isinstance(self.scheduler, str | None):
            raise InputError(
                f"scheduler must be an address such as 'tcp://host:8786', got {self.scheduler!r}. "
                f"To set the number of workers, write for example {option('workers', 3)}."
            )
        if self.scheduler is not None and self.executor not in ("auto", "dask"):
            raise InputError(
                f"a scheduler needs the dask executor, not {self.executor}. Leave out either "
                f"{option('scheduler')} or {option('executor')}."
            )
        if self.scheduler == "":
            raise InputError("scheduler is empty. Give it a value, or leave it out.")
        if self.timeout is not None:
            check_number("the timeout, in seconds,", self.timeout, 0, math.inf, "()")
            if self.executor == "threads":
                raise InputError(
                    f"a timeout cannot work with {option('executor', 'threads')}, since nothing "
                    f"can stop a thread. Use {option('executor', 'processes')}, or leave out "
                    f"{option('timeout')}."
                )

    @global_state_kept()
    def run_jobs(self, jobs: Sequence[Job], on_block: OnBlock) -> None:
        """Start the workers and keep them busy, until the jobs are done or Ctrl-C is pressed."""
        progress = self.progress
        plans = [job.plan for job in jobs]
        # A cluster's workers do not use this machine's memory.
        needs = [] if self.scheduler else [(p.source.working_bytes, p.name) for p in plans]
        workers = affordable_workers(needs, self.workers, progress.warn)
        executor = start_executor(self.executor, workers, self.scheduler, self.timeout)
        helpers = ExitStack()

        def begin_compiling() -> None:
            progress.inform("compiling kernels, which takes a few seconds the first time")
            if workers > 1:
                with suppress(OSError):  # No process can start, so this one compiles them all.
                    helpers.enter_context(compiling_ahead())

        with (
            closing(executor),
            closing(progress),
            helpers,
            on_first_compile(begin_compiling),
        ):
            progress.start(
                sum(len(job.replicates) for job in jobs),
                f"{executor.description}, {plans[0].engine} engine, "
                f"GIL {'off' if is_gil_off() else 'on'} (Python {platform.python_version()})",
            )
            _Feed(jobs, executor, on_block, self).run()
        if isinstance(executor, Threads) and workers > 1:
            _report_serial_calls(plans, progress)


class SimulationRunner:
    """Runs algorithms on each of a DGP's datasets, on a pool of workers.

    Args:
        dgp_type: The DGP's class.
        dgp_kwargs: The DGP's arguments.
        algorithm_types: The algorithms' classes.
        algorithm_kwargs_list: A dict of arguments for each algorithm.
        n_simulations: The number of datasets.
        n_workers: The number of threads, or of processes where Python has the GIL.

    Example:
        >>> import imbsim
        >>> from simulation_infrastructure.runner import SimulationRunner
        >>> algorithms = [imbsim.LR, imbsim.SMOTE]
        >>> rows = SimulationRunner(imbsim.GaussianDGP, {}, algorithms, [{}, {}], 5).run_all()
        >>> len(rows)
        10
    """

    def __init__(
        self,
        dgp_type: type[DGPProtocol],
        dgp_kwargs: Params,
        algorithm_types: Sequence[object],
        algorithm_kwargs_list: Sequence[Params],
        n_simulations: int = 1000,
        n_workers: int = 1,
    ) -> None:
        self.dgp_type = dgp_type
        self.dgp_kwargs = dgp_kwargs
        self.algorithm_types = algorithm_types
        self.algorithm_kwargs_list = algorithm_kwargs_list
        self.n_simulations = n_simulations
        self.n_workers = n_workers
        # Bad arguments are refused now, though the attributes may change before the run.
        Pool(n_workers)
        self._plan()

    def run_all(self) -> "pd.DataFrame":
        """Return a row for each replicate and algorithm."""
        from simulation_infrastructure.reporting.frames import scenario_frame

        pool = Pool(self.n_workers)
        ledger = Ledger(self._plan(), {}, int(self.n_simulations))
        remark_on([ledger.plan], pool.progress)
        pool.run_jobs(ledger.next_jobs(), lambda _, block: ledger.finish(block))
        if (record := ledger.record()).is_partial:
            raise KeyboardInterrupt
        for message in ledger.alerts() + record.failure_messages():
            pool.progress.warn(f"scenario {record.name!r}: {message}")
        return scenario_frame(record, ledger.plan.metrics)

    def _plan(self) -> Plan:
        name = getattr(self.dgp_type, "__name__", type(self.dgp_type).__name__)
        algorithms = self.algorithm_types, self.algorithm_kwargs_list
        scenario = SimulationScenario(
            name, self.dgp_type, self.dgp_kwargs, *algorithms, self.n_simulations
        )
        return Study("study", [scenario]).plans()[0]


class _Feed:
    """Cuts jobs into blocks, and keeps a few blocks running or queued for each worker."""

    def __init__(
        self, jobs: Sequence[Job], executor: Executor, on_block: OnBlock, pool: Pool
    ) -> None:
        self._waiting = deque(jobs)
        self._unassigned = sum(len(job.replicates) for job in jobs)
        self._executor, self._on_block, self._progress = executor, on_block, pool.progress
        self._depth, self._shortest = _ON_A_CLUSTER if pool.scheduler else _ON_THIS_MACHINE
        self._ready: deque[tuple[Plan, Task]] = deque()
        self._running: dict[Future[Block], tuple[Plan, Task]] = {}
        self._folds: dict[tuple[Plan, range], dict[int, FittedBlock]] = defaultdict(dict)
        self._finished: queue.SimpleQueue[Future[Block] | None] = queue.SimpleQueue()
        self._pace: dict[str, float] = {}
        self._latest_pace = math.inf
        self._started = perf_counter()
        self._is_interrupted = False

    def run(self) -> None:
        with _on_interrupt(self._interrupt):
            while (self._waiting or self._ready or self._running) and not self._is_interrupted:
                self._fill()
                for note in self._executor.notes():
                    self._progress.say(note)
                try:
                    # The timeout lets this thread notice a signal that went to a worker thread.
                    self._collect(self._finished.get(timeout=0.1))
                except queue.Empty:
                    continue
            for future in [future for future in self._running if future.done()]:
                if future.exception() is None:
                    self._collect(future)

    def _interrupt(self) -> None:
        self._is_interrupted = True
        self._finished.put(None)

    def _fill(self) -> None:
        while len(self._running) < self._depth * self._executor.workers:
            if self._waiting and not self._ready:
                self._cut()
            if not self._ready:
                return
            plan, task = self._ready.popleft()
            future = self._executor.submit(plan, task)
            self._running[future] = plan, task
            future.add_done_callback(self._finished.put)

    def _cut(self) -> None:
        """Make the next block from the first waiting job, sized by the seconds per replicate."""
        plan, replicates, fitted = self._waiting.popleft()
        seconds = min(max((perf_counter() - self._started) / 100, self._shortest), _LONGEST_BLOCK)
        pace = self._pace.get(plan.name, self._latest_pace)
        # Towards the end blocks shrink, so that the workers finish together.
        fair_share = max(self._unassigned / (self._depth * self._executor.workers), 0.01 / pace)
        size = max(1, int(min(seconds / pace, fair_share, _MOST_IN_A_BLOCK)))
        # Too few repeats are left to keep every worker busy, so the workers share the folds of one.
        is_shared = plan.design.n_folds > 1 and self._unassigned < 8 * (self._executor.workers - 1)
        size = 1 if is_shared else size
        if not plan.design.refits:
            # Each block of a bootstrap needs all the predictions, or else repeats their fits.
            parts = self._executor.workers if fitted else 1
            size, is_shared = math.ceil(cast(Resamples, plan.design).count / parts), False
        if replicates[size:]:
            self._waiting.appendleft(Job(plan, replicates[size:], fitted))
        task = Task(replicates[:size], 2 * seconds, fitted=fitted)
        self._unassigned -= len(task.replicates)
        folds = range(plan.design.n_folds) if is_shared else [None]
        self._ready += [(plan, task._replace(fold=fold)) for fold in folds]

    def _collect(self, future: Future[Block] | None) -> None:
        if future is None:
            return
        plan, task = self._running.pop(future)
        error = future.exception()
        # Ctrl-C in a terminal reaches the worker processes too, and can end them.
        if isinstance(error, KeyboardInterrupt) or (error and self._is_interrupted):
            self._is_interrupted = True
            return
        block = future.result()
        if task.fold is not None:
            self._gather_fold(plan, task, cast(FittedBlock, block))
            return
        pace = max(block.seconds / len(block.replicates), 1e-6)
        self._pace[plan.name] = self._latest_pace = pace
        left = task.replicates[len(block.replicates) :]
        more = self._on_block(plan, block)
        self._progress.advance(len(block.replicates), sum(len(job.replicates) for job in more))
        for job in more + ([Job(plan, left, task.fitted)] if left else []):
            self._waiting.appendleft(job)
            self._unassigned += len(job.replicates)

    def _gather_fold(self, plan: Plan, task: Task, block: FittedBlock) -> None:
        """Keep one fitted fold. Once a repeat has all its folds, queue their scoring."""
        folds = self._folds[plan, task.replicates]
        folds[task.fold or 0] = block
        if len(folds) == plan.design.n_folds:
            del self._folds[plan, task.replicates]
            fitted = [folds[number] for number in sorted(folds)]
            self._ready.appendleft((plan, task._replace(fold=None, fitted=fitted)))


@contextmanager
def _on_interrupt(handle: Callable[[], None]) -> Iterator[None]:
    """Make Ctrl-C call `handle` and raise nothing, so that it cannot interrupt storing a block."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: handle())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _report_serial_calls(plans: Sequence[Plan], progress: Progress) -> None:
    names = {a.name for plan in plans for a in plan.algorithms if a.step.guard.takes_turns}
    names |= {p.source.builder.recipe.kind.__name__ for p in plans if p.source.guard.takes_turns}
    if names:
        progress.inform(
            f"{first_few(sorted(names), 5)} ran one call at a time, to keep a global random "
            f"generator reproducible. With {option('executor', 'processes')}, the calls would run "
            "in parallel."
        )
