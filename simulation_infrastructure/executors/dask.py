"""The Dask executor: a local cluster on loopback, or the user's own scheduler."""

import logging
import math
import os
import queue
import signal
import threading
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial
from types import ModuleType
from typing import Any

from simulation_infrastructure.common.errors import InputError, counted, require_extra
from simulation_infrastructure.common.version import versions
from simulation_infrastructure.executors.shipping import Packer
from simulation_infrastructure.executors.supervisor import WORKER_ENVIRONMENT, Order, Supervisor
from simulation_infrastructure.executors.timing import Overdue, OverdueNotes
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records.rows import Block
from simulation_infrastructure.replicates.block import Task

_CONNECT_SECONDS = 5
_RECOUNT_SECONDS = 2
_LOOPBACK = "127.0.0.1"
# A worker's prints stay out of the results, and Ctrl-C is for the runner to handle.
_PREPARE_WORKER = "import os, signal; os.dup2(2, 1); signal.signal(signal.SIGINT, signal.SIG_IGN)"


_of_this_thread = threading.local()


def _run_on_a_worker(expected: Mapping[str, str], order: Order, topic: str) -> Block:
    """Run the block in a child process, since Dask cannot stop a hang or survive a crash."""
    _check_versions(expected)
    worker = require_extra("distributed", "dask").get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    supervisor: Supervisor = vars(_of_this_thread).setdefault("supervisor", Supervisor())
    return supervisor.run(
        order,
        lambda: state.state == "cancelled",
        lambda overdue: worker.log_event(topic, list(overdue)),
    )


def _check_versions(expected: Mapping[str, str]) -> None:
    own = versions()
    if own["python"].split(".")[:2] != expected["python"].split(".")[:2]:
        raise InputError(
            f"a Dask worker has Python {own['python']}, and this machine has {expected['python']}. "
            "Code cannot be sent from one to the other, so use the same Python on both."
        )
    for name, version in own.items():
        if name != "python" and version != expected[name]:
            raise InputError(
                f"a Dask worker has {name} {version}, and this machine has {expected[name]}. "
                "Their numbers could differ, so install the same versions on both."
            )


class Dask:
    def __init__(self, workers: int, address: str | None, timeout: float | None) -> None:
        distributed = require_extra("distributed", "dask")
        self._packer, self._timeout = Packer(), timeout
        self._topic = f"imbsim-{uuid.uuid4().hex}"
        self._overdue: queue.SimpleQueue[Overdue] = queue.SimpleQueue()
        self._notes = OverdueNotes()
        self._is_waiting = False
        self._counted_at, self._threads = -math.inf, 0
        self._pending: set[object] = set()
        self._is_busy = False
        with ExitStack() as resources:
            # Starting a cluster sets its workers' variables in this process too.
            resources.callback(_restore_environment, dict(os.environ))
            log = logging.getLogger("distributed.client")
            log.addFilter(_is_not_a_traceback)
            resources.callback(log.removeFilter, _is_not_a_traceback)
            target = address or resources.enter_context(_local_cluster(distributed, workers))
            if not address:
                resources.callback(self._end_busy_workers, target)
            try:
                client = distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"could not reach a Dask scheduler at {address}: {error}. "
                    "Check that it is running, and that the address is like tcp://host:8786."
                ) from error
            resources.callback(client.close, timeout=_CONNECT_SECONDS)
            client.subscribe_topic(self._topic, lambda event: self._overdue.put(Overdue(*event[1])))
            self._address = client.scheduler.address
            self._client, self._resources = client, resources.pop_all()
        self.description = counted(self.workers, "Dask worker thread")

    @property
    def workers(self) -> int:
        return max(self._count(), 1)

    def notes(self) -> list[str]:
        notes = self._notes.about(self._overdue.get() for _ in range(self._overdue.qsize()))
        was_waiting, self._is_waiting = self._is_waiting, not self._count()
        if self._is_waiting and not was_waiting:
            notes.append(
                f"the scheduler at {self._address} has no workers, so the run waits for some. "
                f"Start one with: dask worker {self._address}"
            )
        return notes

    def _count(self) -> int:
        """Count the worker threads. A cluster can resize, so the count expires after seconds."""
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            with suppress(OSError, RuntimeError):  # A lost scheduler fails the running blocks.
                self._threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return self._threads

    def submit(self, plan: Plan, task: Task) -> Future[Block]:
        local: Future[Block] = Future()
        order = Order.of(plan, self._packer, task, self._timeout)
        work = partial(_run_on_a_worker, versions(), order, self._topic)
        try:
            remote = self._client.submit(work, pure=False)
        except Exception as error:
            raise _failure(error) from error
        self._pending.add(remote)
        # All of Dask's callbacks share one thread. A result that is being fetched when its client
        # closes never arrives, and would block that thread for every later run in this process.
        relay = threading.Thread(target=self._relay, args=(local, remote), daemon=True)
        remote.add_done_callback(lambda _: relay.start())
        return self._notes.learn_from(plan, local)

    def close(self) -> None:
        self._is_busy = bool(self._pending)
        self._resources.close()

    def _end_busy_workers(self, cluster: Any) -> None:
        """End busy local workers. Dask would wait seconds for their blocks, then log tracebacks."""
        nannies = list(cluster.workers.values()) if self._is_busy else []
        for nanny in nannies:
            nanny.close_gracefully()  # Or it would start another worker.
            if nanny.pid:
                with suppress(OSError):
                    os.kill(nanny.pid, signal.SIGTERM)
        for nanny in nannies:
            with suppress(TimeoutError):
                cluster.sync(nanny.finished, callback_timeout=_CONNECT_SECONDS)

    def _relay(self, local: Future[Block], remote: Any) -> None:
        try:
            local.set_result(remote.result())
        except BaseException as error:
            local.set_exception(error if isinstance(error, InputError) else _failure(error))
        self._pending.discard(remote)


def _restore_environment(before: Mapping[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)


def _is_not_a_traceback(record: logging.LogRecord) -> bool:
    """Filter out the client's tracebacks, which would hide our message on a lost scheduler."""
    return not record.exc_info


def _failure(error: BaseException) -> InputError:
    cause = " ".join(str(error).split())[:300]
    return InputError(
        f"the Dask cluster could not finish a block ({type(error).__name__}: {cause}). Check that "
        "the scheduler is still running, and that it and its workers have imbsim installed."
    )


def _local_cluster(distributed: ModuleType, workers: int) -> Any:
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=_LOOPBACK,
        # Without these addresses, the HTTP servers listen on every interface.
        dashboard_address=f"{_LOOPBACK}:0",
        worker_dashboard_address=f"{_LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.ERROR,
        memory_limit=0,
        env=WORKER_ENVIRONMENT,
        preload=[_PREPARE_WORKER],
    )
