"""Judging, before a dataset is drawn, how many of them fit in memory at once."""

import numbers
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from simulation_infrastructure.errors import InputError

# Below this for all workers together, the question is not worth the import.
_NEGLIGIBLE_BYTES = 200_000_000


def working_bytes(dgp: Any) -> int:
    """What one replicate needs, from the sizes that the DGP has as attributes.

    Oversampling doubles the training rows and a fit copies them. Each algorithm keeps a few
    numbers for each row.
    """

    def size(*names: str) -> int:
        found = (getattr(dgp, name, None) for name in names)
        return next((int(value) for value in found if isinstance(value, numbers.Integral)), 0)

    features = size("n_features", "num_features") or 1
    train, test = size("n_train_samples"), size("n_test_samples")
    return 8 * (train * (6 * features + 24) + test * (3 * features + 24))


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
    needs: Sequence[tuple[int, str]], workers: int, warn: Callable[[str], None]
) -> int:
    """`needs` holds each scenario's working bytes and name."""
    needed, name = max(needs)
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
