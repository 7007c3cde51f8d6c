"""The warnings and exceptions of one thread, so that each counts against its own algorithm."""

import errno
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from simulation_infrastructure.planning.plan import Plan, PlannedAlgorithm, Step
from simulation_infrastructure.replicates.attempts import Attempts, Result

Log = list[warnings.WarningMessage]
OnError = Callable[[Step | None, BaseException], None]
"""A function that sees each exception before it becomes a result. The DGP's step is None."""

# Python hides these by default, and imports raise them in whichever replicate comes first.
_IGNORED = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)

_MACHINE_ERRORS = (MemoryError, TimeoutError, ChildProcessError, ConnectionError, BrokenExecutor)
_MACHINE_CODES = {
    *(errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.ESTALE),
    *(errno.ENOMEM, errno.EAGAIN, errno.EMFILE, errno.ENFILE),
}


def _report_all() -> None:
    """Show all warnings. Use one filter, as scikit-learn copies the filters for each tree."""
    warnings.resetwarnings()
    warnings.simplefilter("always")


class _SharedHook:
    """One warning hook for all threads, on a Python whose warning filters are process-wide.

    The last thread to leave removes the hook.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._logs: dict[int, Log] = {}
        self._installed = ExitStack()

    @contextmanager
    def recording(self) -> Iterator[Log]:
        log: Log = []
        with self._lock:
            if not self._logs:
                self._installed.enter_context(warnings.catch_warnings())
                self._show, warnings.showwarning = warnings.showwarning, self._route
            _report_all()
            self._logs[threading.get_ident()] = log
        try:
            yield log
        finally:
            with self._lock:
                del self._logs[threading.get_ident()]
                if not self._logs:
                    self._installed.close()

    def _route(self, *details: Any, **more: Any) -> None:
        log = self._logs.get(threading.get_ident())
        if log is None:
            self._show(*details, **more)
        else:
            log.append(warnings.WarningMessage(*details, **more))


_HOOK = _SharedHook()


class Incidents:
    """Makes one block's calls, and collects their warnings and the failures of the machine."""

    def __init__(self, log: Log, attempts: Attempts, on_error: OnError | None = None) -> None:
        self.log, self._attempts, self._on_error = log, attempts, on_error
        self._machine_failures: set[tuple[Step | None, int]] = set()

    def attempt(
        self,
        step: Step | None,
        replicate: int,
        work: Callable[[], Result],
        fold: int = 0,
        metric: str = "",
    ) -> Result:
        """Call the DGP, fit a step, or call a user's metric on a step's predictions.

        `step` is None for the DGP, and `metric` is the column of the user's metric.
        A call that has already crashed a worker is not made again. Its error is raised instead.
        """
        try:
            return self._attempts.make((step, metric), replicate, fold, work)
        except Exception as error:
            if _is_machine_failure(error):
                self._machine_failures.add((step, replicate))
            raise

    def to_retry(self, plan: Plan, algorithm: PlannedAlgorithm) -> set[int]:
        """Return the replicates that failed because of the machine, such as for lack of memory."""
        needed: list[Step | None] = [None, algorithm.step]
        if plan.measures_iloss and algorithm.step.gives_posteriors:
            needed.append(algorithm.reference)
        for step in needed:
            if step is not None:
                needed.append(step.base)
        return {replicate for step, replicate in self._machine_failures if step in needed}

    def warnings(self) -> tuple[str, ...]:
        """Return the distinct warnings since the last call, one line each, and clear the log."""
        heard = (entry.message for entry in self.log if not issubclass(entry.category, _IGNORED))
        texts = (_one_line(str(message).strip().partition("\n")[0]) for message in heard)
        distinct = tuple(dict.fromkeys(map(sys.intern, texts)))
        self.log.clear()
        return distinct

    def cause(self, step: Step | None, error: BaseException) -> str:
        """Pass the error to `on_error`, and return it as one line of text."""
        if self._on_error is not None:
            self._on_error(step, error)
        return _one_line(f"{type(error).__name__}: {error}")


@contextmanager
def recording_incidents(attempts: Attempts, on_error: OnError | None) -> Iterator[Incidents]:
    if getattr(sys.flags, "context_aware_warnings", False):
        with warnings.catch_warnings(record=True) as log:
            _report_all()
            yield Incidents(log, attempts, on_error)
    else:
        with _HOOK.recording() as log:
            yield Incidents(log, attempts, on_error)


def _is_machine_failure(error: BaseException | None) -> bool:
    """Whether the machine is at fault. Libraries wrap errors, so all the causes are looked at."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        frames = traceback.walk_tb(error.__traceback__)
        if (
            isinstance(error, _MACHINE_ERRORS)
            or (isinstance(error, OSError) and error.errno in _MACHINE_CODES)
            or any(frame.f_globals.get("__name__") == "numba.core.caching" for frame, _ in frames)
        ):
            return True
        error = error.__cause__ or error.__context__
    return False


def _one_line(text: str) -> str:
    joined = " ".join(text.encode(errors="replace").decode().split())
    return joined if len(joined) <= 300 else joined[:297] + "..."
