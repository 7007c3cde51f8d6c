"""How many workers the machine's cores and memory allow."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from simulation_infrastructure.common.errors import InputError, option

# If all workers together need fewer bytes than this, the data will not exhaust the memory.
_NEGLIGIBLE_BYTES = 20_000_000
# The bytes of one kept prediction, and of its copy on the way to or from a file.
_PREDICTION_BYTES = 36
# A thread reserves addresses for its stack, its malloc arena and a BLAS buffer.
_THREAD_ADDRESS_BYTES = (8 + 64 + 32) * 2**20

_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each cgroup controller (blank in cgroup version 2): the file of the limit, the file of the
# usage, and the prefix in memory.stat.
_MEMORY_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def is_gil_off() -> bool:
    return not getattr(sys, "_is_gil_enabled", lambda: True)()


def usable_cores() -> int:
    """Return the number of cores within the process's affinity and a container's CPU quota."""
    import loky

    return int(loky.cpu_count())


def _room_in_cgroups() -> Iterator[int]:
    """Yield the bytes left under each memory limit of this process's cgroup and its parents."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, own = line.split(":", 2)
            if controllers not in _MEMORY_FILES:
                continue
            limit, usage, prefix = _MEMORY_FILES[controllers]
            group = Path(own.lstrip("/"))
            for folder in (_CGROUPS / controllers / name for name in (group, *group.parents)):
                with suppress(OSError, ValueError):  # No such group in a container, or no limit.
                    allowed = int((folder / limit).read_text())
                    yield allowed
                    room = allowed - int((folder / usage).read_text())
                    yield room + _cached_file_bytes(folder, prefix)


def _cached_file_bytes(group: Path, prefix: str) -> int:
    """Cached files count as used memory, but the system frees them when memory is needed."""
    with suppress(OSError):
        counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        return sum(int(counts.get(prefix + kind, 0)) for kind in ("active_file", "inactive_file"))
    return 0


def _room_in_address_space() -> int:
    """Return the bytes left under `ulimit -v`, which only Linux enforces."""
    if sys.platform == "linux":
        import resource

        import psutil

        limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        if limit != resource.RLIM_INFINITY:
            return limit - int(psutil.Process().memory_info().vms)
    return sys.maxsize


def available_bytes() -> int:
    """Return the free memory, within any limit of a container, a batch job or `ulimit -v`."""
    import psutil

    free = int(psutil.virtual_memory().available)
    return max(min(free, _room_in_address_space(), *_room_in_cgroups()), 0)


def check_room_for_predictions(count: int) -> None:
    needed = count * _PREDICTION_BYTES
    if needed > _NEGLIGIBLE_BYTES and needed > (free := available_bytes()):
        raise InputError(
            f"keeping about {count:,} predictions needs {needed / 1e9:,.2f} GB, and "
            f"{free / 1e9:,.2f} GB of memory is available. Lower {option('keep_predictions')}."
        )


def affordable_workers(
    needs: Sequence[tuple[int, str]], workers: int | None, warn: Callable[[str], None]
) -> int:
    """Return the number of workers to use, which is lowered with a warning if memory is short.

    `needs` holds, for each scenario, the bytes that one worker needs and the scenario's name.
    """
    workers = workers or usable_cores()
    needed, name = max(needs, default=(0, ""))
    addressable = max(_room_in_address_space() // (needed + _THREAD_ADDRESS_BYTES), 1)
    if addressable < workers:
        warn(f"ulimit -v limits the memory, so the run uses {addressable} of {workers} workers")
        workers = addressable
    if needed * workers < _NEGLIGIBLE_BYTES or needed * workers <= (free := available_bytes()):
        return workers
    sizes = f"scenario {name!r} needs about {needed / 1e9:,.2f} GB for one dataset"
    sizes += f", and {free / 1e9:,.2f} GB of memory is available"
    # The estimate allows for oversampling. A study without oversampling needs only half as much.
    if needed / 2 > free:
        raise InputError(f"{sizes}. Use fewer rows or features.")
    fewer = max(free // needed, 1)
    outcome = f"uses {fewer} of {workers} workers" if fewer < workers else "may run out of memory"
    warn(f"{sizes}, so the run {outcome}")
    return fewer
