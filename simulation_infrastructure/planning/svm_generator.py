"""liblinear's and libsvm's random generators, which are in C and serve the whole process.

Each fit seeds its generator, so it is enough that no two fits overlap.
"""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from types import ModuleType

_ENTRY_POINTS = {
    "sklearn.svm._liblinear": "train_wrap",
    "sklearn.svm._libsvm": "fit",
    "sklearn.svm._libsvm_sparse": "libsvm_sparse_train",
}


class _ThisThread(threading.local):
    fits = 0


class _SerialFits:
    """Puts a lock around the entry points. As an import finder, it sees those that load later."""

    def __init__(self) -> None:
        self.this_thread = _ThisThread()
        self._lock, self._fitting = threading.RLock(), threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    @contextmanager
    def enforced(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
            if self._users == 1:
                # A new list, as another thread may be going through the old one.
                sys.meta_path = [self, *sys.meta_path]
                for name in _ENTRY_POINTS:
                    if module := sys.modules.get(name):
                        self.wrap(module)
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
                    self._undo.close()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _ENTRY_POINTS else None
        if spec and spec.origin:
            spec.loader = _WrappingLoader(name, spec.origin)
        return spec

    def wrap(self, module: ModuleType) -> None:
        name = _ENTRY_POINTS[module.__name__]
        fit: Callable[..., object] = getattr(module, name)

        def fit_alone(*arguments: object, **keywords: object) -> object:
            self.this_thread.fits += 1
            with self._fitting:
                return fit(*arguments, **keywords)

        with self._lock:
            if self._users:
                setattr(module, name, fit_alone)
                self._undo.callback(setattr, module, name, fit)


class _WrappingLoader(ExtensionFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _SERIAL.wrap(module)


_SERIAL = _SerialFits()
svm_fits_one_at_a_time = _SERIAL.enforced


def svm_fits_so_far() -> int:
    """Those that this thread has made under `svm_fits_one_at_a_time`."""
    return _SERIAL.this_thread.fits
