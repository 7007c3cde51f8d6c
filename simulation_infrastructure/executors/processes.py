"""The executors for a Python with the GIL: worker processes, started at once or when needed."""

import queue
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.executors.shipping import Packer
from simulation_infrastructure.executors.supervisor import Order, Supervisor
from simulation_infrastructure.executors.threads import Threads
from simulation_infrastructure.executors.timing import Overdue, OverdueNotes
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records.rows import Block
from simulation_infrastructure.replicates.block import Task

# About how many seconds it takes to start the workers.
_SECONDS_BEFORE_PROCESSES = 0.7


class Processes:
    """Runs blocks in worker processes, each supervised by a thread of this process."""

    def __init__(self, workers: int, timeout: float | None = None) -> None:
        self.workers = workers
        self.description = f"{workers} process{'es' * (workers > 1)}"
        self._packer, self._timeout = Packer(), timeout
        self._pool = ThreadPoolExecutor(workers, "imbsim-supervisor")
        self._supervisors: dict[int, Supervisor] = {}
        self._cancelled = threading.Event()
        self._overdue: queue.SimpleQueue[Overdue] = queue.SimpleQueue()
        self._notes = OverdueNotes()

    def submit(self, plan: Plan, task: Task) -> Future[Block]:
        order = Order.of(plan, self._packer, task, self._timeout)
        future = self._pool.submit(
            lambda: self._supervisor().run(order, self._cancelled.is_set, self._overdue.put)
        )
        return self._notes.learn_from(plan, future)

    def start(self) -> Future[None]:
        """Start all the workers. The future is done once the first worker is ready."""
        starts = [
            self._pool.submit(lambda: self._supervisor().start(self._cancelled.is_set))
            for _ in range(self.workers)
        ]
        return starts[0]

    def notes(self) -> list[str]:
        return self._notes.about(self._overdue.get() for _ in range(self._overdue.qsize()))

    def close(self) -> None:
        self._cancelled.set()
        self._pool.shutdown(cancel_futures=True)
        for supervisor in self._supervisors.values():
            supervisor.close()

    def _supervisor(self) -> Supervisor:
        return self._supervisors.setdefault(threading.get_ident(), Supervisor())


class ThreadThenProcesses:
    """Begins on one thread, and starts processes only if the study lasts long enough."""

    def __init__(self, workers: int) -> None:
        self.description = f"1 thread, then {workers} processes if the run is long"
        self._wanted = workers
        self._thread = Threads(1)
        self._processes: Processes | None = None
        self._ready: Future[None] = Future()
        self._switch_at = time.perf_counter() + _SECONDS_BEFORE_PROCESSES

    @property
    def workers(self) -> int:
        """The number of workers that are ready.

        The runner reads this several times a second, so it also starts the processes when due.
        """
        if self._processes is None and time.perf_counter() > self._switch_at:
            self._processes = Processes(self._wanted)
            self._ready = self._processes.start()
        return self._wanted if self._ready.done() else 1

    def submit(self, plan: Plan, task: Task) -> Future[Block]:
        if self._processes is not None and self._ready.done():
            with suppress(InputError):  # What cannot be sent stays on the thread.
                return self._processes.submit(plan, task)
        return self._thread.submit(plan, task)

    def notes(self) -> list[str]:
        return self._thread.notes() + (self._processes.notes() if self._processes else [])

    def close(self) -> None:
        self._thread.close()
        if self._processes is not None:
            self._processes.close()
