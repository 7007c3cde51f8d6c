"""The executor that runs blocks on threads."""

import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from threadpoolctl import LibController, ThreadpoolController

from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records import Block
from simulation_infrastructure.replicates.block import Task, run_block


class OneBlasThread:
    """Caps BLAS and OpenMP. Libraries load at any time, so the cap is renewed after imports."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._modules = 0
        self._capped_threads = threading.local()
        self._original: dict[str, tuple[LibController, int]] = {}
        self._is_lifted = False

    def apply(self) -> None:
        """Call in each worker thread: OpenMP's limit is per thread."""
        if getattr(self._capped_threads, "modules", 0) == len(sys.modules):
            return
        with self._lock:
            if self._is_lifted:
                return
            if self._modules != len(sys.modules):
                self._modules = len(sys.modules)
                self._libraries = ThreadpoolController().lib_controllers
            for library in self._libraries:
                if library.user_api == "blas":
                    self._original.setdefault(library.filepath, (library, library.num_threads))
                library.set_num_threads(1)
            self._capped_threads.modules = self._modules

    def lift(self) -> None:
        with self._lock:
            self._is_lifted = True
            for library, threads in self._original.values():
                library.set_num_threads(threads)


class Threads:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.description = f"{workers} thread{'s' * (workers > 1)}"
        self._pool = ThreadPoolExecutor(workers, "imbsim")
        self._cancelled = threading.Event()
        self._cap = OneBlasThread()

    def submit(self, plan: Plan, replicates: range, seconds: float) -> Future[Block]:
        return self._pool.submit(self._run, plan, replicates, seconds)

    def close(self) -> None:
        self._cancelled.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._cap.lift()

    def _run(self, plan: Plan, replicates: range, seconds: float) -> Block:
        self._cap.apply()
        return run_block(plan, Task(replicates, seconds), cancelled=self._cancelled)
