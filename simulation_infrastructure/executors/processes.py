"""The executors for a Python with the GIL: worker processes, at once or when they would pay."""

import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress

import loky

from simulation_infrastructure.errors import InputError
from simulation_infrastructure.executors.shipping import Packer, run_packed
from simulation_infrastructure.executors.threads import Threads
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records import Block
from simulation_infrastructure.streams import print_to_stderr

WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # Keeps a user's own algorithms/ or random.py in the working directory from shadowing ours.
    "PYTHONSAFEPATH": "1",
    # Workers are killed, which would lose what a plug-in has left in C's buffers.
    "PYTHONUNBUFFERED": "1",
}

# About what starting the workers costs.
_SECONDS_BEFORE_PROCESSES = 0.7


def _prepare_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print_to_stderr()

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


class Processes:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.description = f"{workers} process{'es' * (workers > 1)}"
        self._packer = Packer()
        self._pool = loky.ProcessPoolExecutor(
            workers, initializer=_prepare_worker, initargs=(os.getpid(),), env=WORKER_ENVIRONMENT
        )

    def submit(self, plan: Plan, replicates: range, seconds: float) -> Future[Block]:
        packed = self._packer.pack(plan)
        try:
            future: Future[Block] = self._pool.submit(run_packed, packed, replicates, seconds)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        return future

    def greet(self) -> Future[int]:
        """Done once a worker is ready."""
        future: Future[int] = self._pool.submit(os.getpid)
        return future

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


class ThreadThenProcesses:
    """A short study ends before processes could start, and a long one loses nothing by waiting."""

    def __init__(self, workers: int) -> None:
        self.description = f"1 thread, then {workers} processes if the run is long"
        self._wanted = workers
        self._thread = Threads(1)
        self._processes: Processes | None = None
        self._ready: Future[int] = Future()
        self._switch_at = time.perf_counter() + _SECONDS_BEFORE_PROCESSES

    @property
    def workers(self) -> int:
        """The scheduler asks several times a second, which is when the processes are started."""
        if self._processes is None and time.perf_counter() > self._switch_at:
            self._processes = Processes(self._wanted)
            self._ready = self._processes.greet()
        return self._wanted if self._ready.done() else 1

    def submit(self, plan: Plan, replicates: range, seconds: float) -> Future[Block]:
        if self._processes is not None and self._ready.done():
            with suppress(InputError):  # What cannot be sent stays on the thread.
                return self._processes.submit(plan, replicates, seconds)
        return self._thread.submit(plan, replicates, seconds)

    def close(self) -> None:
        self._thread.close()
        if self._processes is not None:
            self._processes.close()
