"""Monte Carlo studies of corrections for class imbalance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from simulation_infrastructure.common.version import __version__ as __version__
from simulation_infrastructure.compat.moved import keep_old_names_importable

if TYPE_CHECKING:
    from simulation_infrastructure.api import Interrupted, compare, grid, load, run, solve
    from simulation_infrastructure.common.errors import InputError
    from simulation_infrastructure.metrics import gm, iloss, imb
    from simulation_infrastructure.metrics.trial import Trial
    from simulation_infrastructure.results import Results

__all__ = [
    "InputError",
    "Interrupted",
    "Results",
    "Trial",
    "compare",
    "gm",
    "grid",
    "iloss",
    "imb",
    "load",
    "run",
    "solve",
]

_HOMES = {
    "InputError": "common.errors",
    "Results": "results",
    "Trial": "metrics.trial",
    **dict.fromkeys(("gm", "iloss", "imb"), "metrics"),
}

keep_old_names_importable()


def __getattr__(name: str) -> Any:
    """Import a name when it is first used, so that --help does not wait for NumPy and numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
