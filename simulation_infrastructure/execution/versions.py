"""The versions that the numbers depend on."""

import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from simulation_infrastructure.version import __version__

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "imbalanced-learn")


@cache
def versions() -> dict[str, str]:
    """imbsim's own comes with a hash of its code, since users add to a checkout and edit it."""
    root = Path(__file__).parents[2]
    digest = hashlib.sha256()
    for package in ("algorithms", "dgps", "simulation_infrastructure"):
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return {
        "imbsim": f"{__version__}+{digest.hexdigest()[:8]}",
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in _LIBRARIES},
    }
