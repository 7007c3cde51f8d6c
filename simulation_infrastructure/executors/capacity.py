"""How many workers the machine has cores for, and memory for their datasets."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from simulation_infrastructure.errors import InputError

# Below this for all workers together, the question is not worth the import.
_NEGLIGIBLE_BYTES = 200_000_000


def is_gil_off() -> bool:
    return not getattr(sys, "_is_gil_enabled", lambda: True)()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def available_bytes() -> int:
    """Within the limit of a container or a batch job, where there is one."""
    import psutil

    available = int(psutil.virtual_memory().available)
    with suppress(OSError):
        own = Path("/proc/self/cgroup").read_text().strip().rpartition(":")[2].lstrip("/")
        for group in (Path(own), *Path(own).parents):
            for limit in (group / "memory.max", "memory" / group / "memory.limit_in_bytes"):
                with suppress(OSError, ValueError):
                    available = min(available, int(("/sys/fs/cgroup" / limit).read_text()))
    return available


def affordable_workers(
    needs: Sequence[tuple[int, str]], workers: int | None, warn: Callable[[str], None]
) -> int:
    """`needs` holds each scenario's working bytes and name."""
    workers = workers or usable_cores()
    needed, name = max(needs, default=(0, ""))
    if needed * workers < _NEGLIGIBLE_BYTES or needed * workers <= (free := available_bytes()):
        return workers
    sizes = f"scenario {name!r} needs about {needed / 1e9:,.1f} GB for one dataset"
    sizes += f", and {free / 1e9:,.1f} GB of memory is available"
    # The estimate allows for oversampling, and a study without it gets by on half.
    if needed / 2 > free:
        raise InputError(f"{sizes}. Use fewer rows or features.")
    fewer = max(free // needed, 1)
    warn(f"{sizes}, so the run uses {fewer} of {workers} workers")
    return fewer
