"""The warnings and exceptions of one thread, so that each counts against its own algorithm."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from simulation_infrastructure.planning.plan import Step

Log = list[warnings.WarningMessage]
OnError = Callable[[Step | None, BaseException], None]
"""Sees each exception before it becomes a result. It gets no step for a failure of the DGP."""

# Python hides these by default, and imports raise them in whichever replicate comes first.
_IGNORED = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)


def _report_all() -> None:
    """With a single filter, since scikit-learn reinstalls every filter for each tree it grows."""
    warnings.resetwarnings()
    warnings.simplefilter("always")


class _SharedHook:
    """Where filters are process-wide: one hook for all threads, removed by the last to leave."""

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
    def __init__(self, log: Log, on_error: OnError | None = None) -> None:
        self.log, self._on_error = log, on_error

    def warnings(self) -> tuple[str, ...]:
        """The distinct messages since the last call, each cut to one line."""
        heard = (entry.message for entry in self.log if not issubclass(entry.category, _IGNORED))
        texts = (_one_line(str(message).strip().partition("\n")[0]) for message in heard)
        distinct = tuple(dict.fromkeys(map(sys.intern, texts)))
        self.log.clear()
        return distinct

    def cause(self, step: Step | None, error: BaseException) -> str:
        if self._on_error is not None:
            self._on_error(step, error)
        return _one_line(f"{type(error).__name__}: {error}")


@contextmanager
def recording_incidents(on_error: OnError | None) -> Iterator[Incidents]:
    if getattr(sys.flags, "context_aware_warnings", False):
        with warnings.catch_warnings(record=True) as log:
            _report_all()
            yield Incidents(log, on_error)
    else:
        with _HOOK.recording() as log:
            yield Incidents(log, on_error)


def _one_line(text: str) -> str:
    joined = " ".join(text.encode(errors="replace").decode().split())
    return joined if len(joined) <= 300 else joined[:297] + "..."
