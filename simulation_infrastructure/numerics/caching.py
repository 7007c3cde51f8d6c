"""Compiled kernels on disk. A kernel whose file is damaged, stale or missing is compiled again.

numba's own cache misses an edit to an inlined module and runs damaged machine code, and no public
setting changes that. So this module extends numba's internals, and pyproject.toml caps its version.
"""

import hashlib
import linecache
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

_FRAMEWORK = __name__.partition(".")[0]
# Top-level imports, which make the globals that a kernel sees. Parsing would slow the start-up.
_IMPORT = re.compile(r"^(?:from (\S+) )?import (\([^)]*\)|.*)", re.MULTILINE)
_SEAL_BYTES = hashlib.sha256().digest_size


@cache
def _source(module: str) -> str:
    """Read once, so that it stays the text that was imported if the file changes during a run."""
    return "".join(linecache.getlines(getattr(sys.modules.get(module), "__file__", None) or ""))


@cache
def _imports(module: str) -> set[str]:
    """The modules that this one imports from its own package and from the framework."""
    named = set()
    for origin, listed in _IMPORT.findall(_source(module)):
        names = re.findall(r"[\w.]+", listed)
        named |= {origin, *(f"{origin}.{name}" for name in names)} if origin else set(names)
    packages = (module.partition(".")[0], _FRAMEWORK)
    return {name for name in named if name in sys.modules and name.partition(".")[0] in packages}


@cache
def _stamp(module: str) -> bytes:
    """A digest of the module and its direct and indirect imports, which a kernel may inline."""
    reached, pending = set(), {module}
    while pending:
        reached.add(name := pending.pop())
        pending |= _imports(name) - reached
    sources = [_source(name) for name in sorted(reached)]
    return hashlib.sha256("\0".join([numba.__version__, *sources]).encode()).digest()


class _SealedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Each file ends in a digest of its bytes and the sources. Damaged machine code would crash."""

    def save(self, key: object, data: object) -> None:
        super().save(key, (key, data))

    def load(self, key: object) -> object:
        # After a failed save, or two at once, the index can point at another signature's code.
        saved_key, data = super().load(key) or (None, None)
        return data if saved_key == key else None

    def _load_index(self) -> object:
        return self._load_data(self._index_name) or {}

    def _save_index(self, overloads: object) -> None:
        self._save_data(self._index_name, overloads)

    def _load_data(self, name: str) -> object:
        try:
            content = Path(self._data_path(name)).read_bytes()
        except OSError:
            return None
        pickled, seal = content[:-_SEAL_BYTES], content[-_SEAL_BYTES:]
        return pickle.loads(pickled) if seal == self._seal(pickled) else None

    def _save_data(self, name: str, data: object) -> None:
        pickled = self._dump(data)
        with self._open_for_write(self._data_path(name)) as file:
            file.write(pickled + self._seal(pickled))

    def _seal(self, pickled: bytes) -> bytes:
        return hashlib.sha256(self._source_stamp + pickled).digest()


class _WithoutNumbasGlobals(CompileResultCacheImpl):  # type: ignore[misc]
    """Only object mode reads a callee's globals, and loading those of numba's own imports scipy."""

    def reduce(self, compiled: CompileResult) -> tuple[object, ...]:
        *code, callees = super().reduce(compiled)
        kept = [c for c in callees if c.consts or not c.globals["__name__"].startswith("numba.")]
        return (*code, tuple(kept))


class KernelCache(FunctionCache):  # type: ignore[misc]
    """The cache of one kernel, which checks each file against the sources before using it."""

    _impl_class = _WithoutNumbasGlobals

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        stamp = _stamp(function.__module__)
        self._cache_file = _SealedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: object, context: object) -> object:
        # Machine code needs only the runtime. numba's method would first set up the whole
        # compiler, which imports scipy. A compilation does that set-up for itself.
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # A full disk or quota. The kernel is ready to run all the same.
            super().save_overload(signature, compiled)
