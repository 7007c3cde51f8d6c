"""imbsim's version, and the others that the numbers depend on."""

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
    """imbsim's own comes with a hash of its code, since users add to a checkout and edit it."""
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
    """Of the distributions that provide these top-level packages, beyond those in `versions`."""
    others = packages - {*PACKAGES, *_LIBRARIES, *sys.stdlib_module_names}
    if not others:
        return {}
    from importlib import metadata

    return {name: metadata.version(name) for name in sorted(_providers(frozenset(others)))}


@cache
def _providers(packages: frozenset[str]) -> set[str]:
    """Slow, since it reads every installed distribution's list of files."""
    from importlib import metadata

    providers = metadata.packages_distributions()
    return {name for package in packages for name in providers.get(package, ()) if name}
