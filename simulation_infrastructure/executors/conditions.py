"""The thread limits and scikit-learn settings under which a worker runs a block."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import TypeVar

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

from simulation_infrastructure.protocols import Params

Result = TypeVar("Result")


def _on_a_new_thread(work: Callable[[], Result]) -> Result:
    """Call `work` on a new thread, where it cannot see or change this thread's library settings."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def _set_limit(library: LibController, threads: int) -> None:
    """Limit a library's threads, from any thread.

    threadpoolctl would silently ignore every thread but the first that has set OpenBLAS's limit.
    """
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(threads)
    OpenBLASController.clear_controlling_thread()


class _OneBlasThread:
    """Caps BLAS and OpenMP at one thread, and renews the cap whenever more modules are imported."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = self._modules = 0
        self._capped_threads = threading.local()
        self._original: dict[str, tuple[LibController, int]] = {}

    @contextmanager
    def held(self) -> Iterator[None]:
        """Allow the cap within this context. Of runs that overlap, the last restores the limits."""
        with self._lock:
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._capped_threads = threading.local()
                    _on_a_new_thread(self._restore)

    def apply(self) -> None:
        """Apply the cap. Call this in each worker thread.

        OpenMP's limit is per thread, and so is the limit of a BLAS that is built on OpenMP.
        """
        if getattr(self._capped_threads, "modules", 0) == len(sys.modules):
            return
        with self._lock:
            if not self._holders:
                return
            if self._modules != len(sys.modules):
                self._modules = len(sys.modules)
                self._libraries = ThreadpoolController().lib_controllers
            _on_a_new_thread(self._remember)
            for library in self._libraries:
                _set_limit(library, 1)
            self._capped_threads.modules = self._modules

    def _remember(self) -> None:
        for library in self._libraries:
            self._original.setdefault(library.filepath, (library, library.num_threads))

    def _restore(self) -> None:
        while self._original:
            _, (library, threads) = self._original.popitem()
            _set_limit(library, threads)


BLAS_CAP = _OneBlasThread()


def sklearn_settings() -> Params:
    """Return the scikit-learn settings that this thread has changed.

    If there are none, the workers need not import scikit-learn.
    """
    if "sklearn" not in sys.modules:
        return {}
    get_config = import_module("sklearn").get_config
    defaults = _on_a_new_thread(get_config)
    return {name: value for name, value in get_config().items() if value != defaults[name]}


@contextmanager
def worker_conditions(settings: Params) -> Iterator[None]:
    """Apply scikit-learn's `settings` and the thread cap. The caller must hold `BLAS_CAP`."""
    with import_module("sklearn").config_context(**settings) if settings else nullcontext():
        BLAS_CAP.apply()
        yield
