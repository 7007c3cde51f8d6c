"""Running blocks in a child process, so that a hang or a crash costs only its own row."""

import math
import mmap
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import BinaryIO, NamedTuple, cast

import psutil

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.executors.child import Request
from simulation_infrastructure.executors.crash_backoff import CrashBackoff
from simulation_infrastructure.executors.shipping import Packer, call_packed, pack_call, run_packed
from simulation_infrastructure.executors.timing import Overdue, Stopwatch, Usual
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records.rows import Block
from simulation_infrastructure.replicates.attempts import Attempt, Board, Result, actors_of
from simulation_infrastructure.replicates.block import Task

WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # Keeps a user's own algorithms/ or random.py in the working directory from shadowing ours.
    "PYTHONSAFEPATH": "1",
}

# The worker's program. multiprocessing would run the user's script again, and Dask forbids it.
# Ctrl-C is for the runner to handle, and a plug-in's prints stay out of the replies.
_PROGRAM = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
import ctypes, pickle, random, subprocess, tempfile
requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDWR), 0)
os.dup2(2, 1)
sys.stdout.reconfigure(line_buffering=True)
board, *sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from simulation_infrastructure.executors.child import serve
serve(requests, replies, board)
"""
_LOOK_SECONDS = 0.02
_MOST_UNEXPLAINED_DEATHS = 3
_SIGNALS = {-number: number.name for number in signal.Signals}


class Order(NamedTuple):
    """A task, with all that a supervisor needs to run it without unpickling the plan."""

    run_id: str
    packed: bytes
    scenario: str
    actors: list[str]
    task: Task
    timeout: float | None

    @staticmethod
    def of(plan: Plan, packer: Packer, task: Task, timeout: float | None) -> "Order":
        actors = list(actors_of(plan).values())
        return Order(packer.run_id, packer.pack(plan), plan.name, actors, task, timeout)


class _WorkerLost(Exception):
    """The worker process has died, or has passed the timeout."""

    def __init__(self, during: Attempt | None, error: Exception, was_killed: bool = False) -> None:
        self.during, self.error, self.was_killed = during, error, was_killed


class _Child:
    def __init__(self) -> None:
        with tempfile.NamedTemporaryFile(prefix="imbsim-", delete=False) as file:
            file.write(bytes(Board.SIZE))
            file.flush()
            self.board, self._path = Board(mmap.mmap(file.fileno(), Board.SIZE)), file.name
        self._process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, self._path, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **WORKER_ENVIRONMENT},
        )
        self._requests = cast(BinaryIO, self._process.stdin)
        self._replies: queue.SimpleQueue[object] = queue.SimpleQueue()
        threading.Thread(target=self._receive, daemon=True).start()

    def ask(self, request: Request, while_waiting: Callable[[], None]) -> object:
        with suppress(OSError):  # A dead child is found below.
            pickle.dump(request, self._requests)
            self._requests.flush()
        while (status := self._process.poll()) is None:
            try:
                reply = self._replies.get(timeout=_LOOK_SECONDS)
            except queue.Empty:
                while_waiting()
                continue
            if isinstance(reply, BaseException):
                raise reply
            return reply
        name = _SIGNALS.get(status)
        how = f"crashed with {name}" if name else f"exited with status {status}"
        if was_killed := name in ("SIGKILL", "SIGTERM"):
            how = f"was killed with {name}, perhaps for lack of memory"
        raise _WorkerLost(
            self.board.read()[1], ChildProcessError(f"the worker process {how}"), was_killed
        )

    def kill(self) -> None:
        """Kill the worker process, and any program that a fit has started."""
        descendants = []
        if self._process.poll() is None:
            with suppress(psutil.Error):
                descendants = psutil.Process(self._process.pid).children(recursive=True)
        for process in (self._process, *descendants):
            with suppress(psutil.Error):
                process.kill()
        self._process.wait()
        for release in (self._requests.close, partial(os.unlink, self._path)):
            with suppress(OSError):
                release()

    def _receive(self) -> None:
        with cast(BinaryIO, self._process.stdout) as replies:
            try:
                while True:
                    self._replies.put(pickle.load(replies))
            except (EOFError, pickle.UnpicklingError):
                return  # The child is dead.
            except Exception as error:
                self._replies.put(error)


class Supervisor:
    """Runs work in one child process, and replaces the child after a crash or a timeout.

    Use a supervisor from one thread only, because Linux ends the child when that thread ends.
    """

    def __init__(self) -> None:
        self._child: _Child | None = None
        self._usual: Usual = {}
        # By run and scenario, since a cluster's supervisors serve many runs.
        self._backoffs: dict[tuple[str, str], CrashBackoff] = defaultdict(CrashBackoff)

    def start(self, is_cancelled: Callable[[], bool]) -> None:
        """Start a child, and return once it is ready."""
        self._ask(Board.read, is_cancelled, lambda: None)

    def run(
        self, order: Order, is_cancelled: Callable[[], bool], tell: Callable[[Overdue], None]
    ) -> Block:
        """Run a block. After each crash or timeout, run it again without the call at fault."""
        backoff = self._backoffs[order.run_id, order.scenario]
        task = backoff.with_skips(order.task, order.actors)
        unexplained, has_retried, is_cut = 0, False, False
        while True:
            try:
                block = self._run_once(order._replace(task=task), is_cancelled, tell)
            except _WorkerLost as lost:
                if lost.during is None:
                    unexplained += 1
                    if unexplained == _MOST_UNEXPLAINED_DEATHS:
                        raise InputError(
                            f"in scenario {order.scenario!r}, {lost.error} outside any fit, "
                            f"{unexplained} times. If memory is short, try fewer workers. "
                            "If the run is stored, run it again to resume."
                        ) from None
                elif lost.was_killed and not has_retried:
                    has_retried = True  # Another program may have used up the memory.
                else:
                    task, is_cut = _skipping(task, lost.during, lost.error, is_cut), True
            else:
                if not task.fitted:  # A task that only scores cannot show whether a fit crashes.
                    backoff.record(block.replicates, task.skipped or {}, order.actors)
                return block

    def call(self, work: Callable[[], Result], timeout: float) -> Result:
        """Make one call in the child. A timeout or a crash is raised as an error."""
        watch = Stopwatch(self._started().board, "", [""], {})

        def look() -> None:
            watch.look()
            _enforce(timeout, watch)

        try:
            return cast(
                Result, self._ask(partial(call_packed, pack_call(work)), lambda: False, look)
            )
        except _WorkerLost as lost:
            raise lost.error from None

    def close(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child = None

    def _run_once(
        self, order: Order, is_cancelled: Callable[[], bool], tell: Callable[[Overdue], None]
    ) -> Block:
        watch = Stopwatch(
            self._started().board, order.scenario, order.actors, self._usual, order.task
        )

        def look() -> None:
            watch.look()
            if order.timeout is not None:
                _enforce(order.timeout, watch)
            elif overdue := watch.newly_overdue():
                tell(overdue)

        block = self._ask(partial(run_packed, order.packed, order.task), is_cancelled, look)
        watch.look()
        return cast(Block, block)

    def _started(self) -> _Child:
        try:
            self._child = self._child or _Child()
        except OSError as error:
            raise InputError(
                f"could not start a worker process: {error}. Check that there is room in the "
                "temporary folder, or try fewer workers."
            ) from error
        return self._child

    def _ask(
        self, request: Request, is_cancelled: Callable[[], bool], look: Callable[[], None]
    ) -> object:
        def while_waiting() -> None:
            if is_cancelled():
                raise CancelledError
            look()

        try:
            return self._started().ask(request, while_waiting)
        except BaseException:
            self.close()
            raise


def _enforce(timeout: float, watch: Stopwatch) -> None:
    if watch.seconds > timeout:
        raise _WorkerLost(watch.attempt, TimeoutError(f"stopped at the timeout of {timeout:g} s"))


def _skipping(task: Task, attempt: Attempt, error: Exception, is_cut: bool) -> Task:
    """Return the task with the crashed call marked to be skipped.

    The task also ends at the replicate of its first crash, so that more crashes repeat little work.
    """
    if not is_cut:
        as_far = range(task.replicates.start, attempt.replicate + 1)
        task = task._replace(replicates=as_far, seconds=math.inf)
    call = {(attempt.actor, attempt.replicate): (attempt.fold, error)}
    return task._replace(skipped={**(task.skipped or {}), **call})
