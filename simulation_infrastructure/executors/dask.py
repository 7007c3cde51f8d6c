"""The Dask executor: a local cluster on loopback, or the user's own scheduler."""

import logging
import math
import os
import signal
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial
from types import ModuleType
from typing import Any

from simulation_infrastructure.errors import InputError, require_extra
from simulation_infrastructure.executors.processes import WORKER_ENVIRONMENT
from simulation_infrastructure.executors.shipping import Packer, run_packed
from simulation_infrastructure.planning.global_random import is_dask_worker
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records import Block
from simulation_infrastructure.version import versions

_CONNECT_SECONDS = 5
_RECOUNT_SECONDS = 2
_LOOPBACK = "127.0.0.1"
# A plug-in's prints stay out of the results, and Ctrl-C is for the runner to handle.
_PREPARE_WORKER = "import os, signal; os.dup2(2, 1); signal.signal(signal.SIGINT, signal.SIG_IGN)"


def _run_checked(
    expected: Mapping[str, str], packed: bytes, replicates: range, seconds: float
) -> Block:
    for name, version in versions().items():
        if name != "python" and version != expected[name]:
            raise InputError(
                f"a Dask worker has {name} {version}, and this machine {expected[name]}. "
                "Their numbers could differ, so install the same versions on both."
            )
    is_dask_worker.set()
    return run_packed(packed, replicates, seconds)


class Dask:
    def __init__(self, workers: int, address: str | None, warn: Callable[[str], None]) -> None:
        distributed = require_extra("distributed", "dask")
        self._packer = Packer()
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
            self._client, self._resources = client, resources.pop_all()
        self.description = f"{self.workers} Dask worker threads"
        if not self._threads:
            warn(f"the scheduler at {address} has no workers yet, so the run waits for some")

    @property
    def workers(self) -> int:
        """Counted again and again, as a cluster grows and shrinks."""
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            with suppress(OSError, RuntimeError):  # A lost scheduler fails the running blocks.
                self._threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return max(self._threads, 1)

    def submit(self, plan: Plan, replicates: range, seconds: float) -> Future[Block]:
        local: Future[Block] = Future()
        task = partial(_run_checked, versions(), self._packer.pack(plan), replicates, seconds)
        try:
            remote = self._client.submit(task, pure=False)
        except Exception as error:
            raise _failure(error) from error
        self._pending.add(remote)
        remote.add_done_callback(partial(self._relay, local))
        return local

    def close(self) -> None:
        self._is_busy = bool(self._pending)
        self._resources.close()

    def _end_busy_workers(self, cluster: Any) -> None:
        """Dask would wait seconds for their blocks, and then log its own tracebacks."""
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
    """A lost scheduler is reported in a sentence, which the client's tracebacks would bury."""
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
