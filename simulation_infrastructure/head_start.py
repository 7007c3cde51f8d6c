"""Compiles some kernels in a second process, while a study compiles those that it needs first.

numba compiles one function at a time in a process, however many threads wait. The second process
only fills the cache on disk. If it is late or fails, the study compiles those kernels itself.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba import boolean, float64, int64, none

from algorithms.kernels import newton, smote, two_class_rules
from simulation_infrastructure.metrics import kernels

_I1, _I2, _I3 = int64[::1], int64[:, ::1], int64[:, :, ::1]
_F1, _F2, _F3 = float64[::1], float64[:, ::1], float64[:, :, ::1]

LATER_KERNELS: dict[Any, tuple[object, ...]] = {
    newton.predict: (_F3, _F2, boolean[::1]),
    smote.oversample: (_F3, _I2, _I1, int64, _I2, _I1),
    two_class_rules.search_stack: (_F2, _F3, _I2, float64, float64, _F2, _F1),
    two_class_rules.blend_stack: (_F2, _F3, _F1, _F2, _I2, _F2),
    kernels.entropy_gained: (_I2, none, _F2, _I2, _F2, _F1),
    kernels.fill_entropies: (_F2, _F2),
    kernels.count_two_classes: (_I2, none, _I2, _F3),
    two_class_rules.tally_stack: (_F2, _I2, _I3),
}
"""What the default algorithms and metrics call after the first fit, with the arguments' types."""


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Start the second process, and end it when this context ends."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            yield
        finally:
            process.kill()


if __name__ == "__main__":
    for kernel, types in LATER_KERNELS.items():
        kernel.compile(types)
