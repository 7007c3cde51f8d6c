"""How kernels are compiled: on first use, without the GIL, cached on disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar, cast

import numba
from numba.core import event

from simulation_infrastructure.numerics.caching import KernelCache

Function = TypeVar("Function", bound=Callable[..., object])


_REORDERING = {"reassoc", "contract", "nsz"}


def _compile_lazily(function: Function, **options: object) -> Function:
    compiler = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    dispatcher = compiler(function)
    with suppress(RuntimeError):  # Nowhere to write the cache, so compile in every process.
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile with sums free to be reordered, so that loops vectorise. NaN keeps its meaning.

    Write abs(x) < math.inf, not math.isfinite(x): numba tests x - x, which reordering can make 0.
    """
    return _compile_lazily(function, fastmath=_REORDERING)


def kernel_step(function: Function) -> Function:
    """A kernel that only kernels call. It compiles sooner, having no entry from Python."""
    return _compile_lazily(function, fastmath=_REORDERING, no_cpython_wrapper=True)


def exact_kernel(function: Function) -> Function:
    """Compile with NumPy's rounding, for arithmetic that must agree with it to the last bit."""
    return _compile_lazily(function, fastmath=False)


def exact_step(function: Function) -> Function:
    """A part of an exact kernel that only kernels call, and that allocates and returns no array.

    It compiles sooner than a kernel, having no entry from Python and no reference counts.
    """
    bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", fastmath=False, **bare)(function))


@contextmanager
def on_first_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if a kernel has to be compiled, and not if all come from the cache."""
    pending = [announce]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            while pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            """The end of a compilation needs no announcement."""

    with event.install_listener("numba:compile", Listener()):
        yield
