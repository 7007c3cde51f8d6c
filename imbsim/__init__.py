"""Which correction for class imbalance helps, by how much, and at what cost?

    import imbsim

    print(imbsim.run(imbsim.GaussianDGP, [imbsim.LR, imbsim.SMOTE], metrics="gm"))
    print(imbsim.compare("claims.csv", target="fraud", goal="cost(fn=20)"))

This package has every public name of `simulation_infrastructure`, `algorithms` and `dgps`. Each
name is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from simulation_infrastructure import __version__ as __version__

_PACKAGES = ("simulation_infrastructure", "algorithms", "dgps")

if TYPE_CHECKING:
    from algorithms import *  # noqa: F403
    from dgps import *  # noqa: F403
    from simulation_infrastructure import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return _public_names()
        # Notebooks and debuggers probe for private names, which must not import anything.
        for package in map(import_module, () if name.startswith("_") else _PACKAGES):
            if name in package.__all__:
                return getattr(package, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return ["__version__", *_public_names()]


def _public_names() -> list[str]:
    return [name for package in _PACKAGES for name in import_module(package).__all__]
