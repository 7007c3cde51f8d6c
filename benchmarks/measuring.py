"""Timing, and the line of the table that each benchmark returns."""

import statistics
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PYTHON = [sys.executable, *(["-X", "gil=0"] if sysconfig.get_config_var("Py_GIL_DISABLED") else [])]


class Line(NamedTuple):
    work: str
    measured: str
    result: str
    target: str
    is_met: bool


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(*works: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each one's median time. Taking turns spreads the machine's moods over all of them."""
    timings = [[seconds(work) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*timings, strict=True)]


def process(*arguments: str | Path) -> str:
    """Run a fresh Python and return what it printed."""
    command = [*PYTHON, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def duration(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def against_peer(work: str, ours: float, theirs: float, target: float) -> Line:
    measured = f"{duration(ours)} against {duration(theirs)}"
    return Line(work, measured, f"{theirs / ours:.2f}x", f"{target:.3g}x", theirs / ours >= target)
