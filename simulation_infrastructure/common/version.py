"""The versions of imbsim and of the libraries that the numbers depend on."""

import hashlib
import platform
import sys
from functools import cache
from pathlib import Path

__version__ = "0.1.0"

PACKAGES = ("algorithms", "dgps", "simulation_infrastructure")
_LIBRARIES = {name: name for name in ("numpy", "scipy", "numba")}
_LIBRARIES |= {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}


@cache
def versions() -> dict[str, str]:
    """The versions of imbsim, Python and the main libraries.

    imbsim's version includes a hash of its code, because users may edit a checkout.
    """
    from importlib import metadata

    digest = hashlib.sha256()
    for package in PACKAGES:
        for path in sorted((Path(__file__).parents[2] / package).rglob("*.py")):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return {
        "imbsim": f"{__version__}+{digest.hexdigest()[:8]}",
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in _LIBRARIES.values()},
    }


def library_versions(packages: set[str]) -> dict[str, str]:
    """The versions of the libraries that provide these packages, unless `versions` has them."""
    others = packages - {*PACKAGES, *_LIBRARIES, *sys.stdlib_module_names}
    if not others:
        return {}
    from importlib import metadata

    return {name: metadata.version(name) for name in sorted(_providers(frozenset(others)))}


@cache
def _providers(packages: frozenset[str]) -> set[str]:
    """The distributions that provide the packages. Finding them is slow, so it is cached."""
    from importlib import metadata

    providers = metadata.packages_distributions()
    return {name for package in packages for name in providers.get(package, ()) if name}
