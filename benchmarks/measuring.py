"""Timing, and the line of the table that each benchmark returns."""

import os
import statistics
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simulation_infrastructure import Results

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
PYTHON = [sys.executable, *(["-X", "gil=0"] if sysconfig.get_config_var("Py_GIL_DISABLED") else [])]


class Line(NamedTuple):
    work: str
    measured: str
    result: str


class UnavailableError(Exception):
    """What a benchmark compares with is missing here, so it is skipped."""


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    work()
    return clock() - started


def medians(*measures: Callable[[], float], rounds: int = 3) -> list[float]:
    """The median of each measure. They take turns, so that a busy machine slows them all alike."""
    values = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*values, strict=True)]


def in_turns(*works: Callable[[], object], rounds: int = 3) -> list[float]:
    """The median time of each piece of work, measured in turns."""
    return medians(*(lambda work=work: seconds(work) for work in works), rounds=rounds)


def environment(checkout: Path, **variables: str) -> dict[str, str]:
    """The environment in which Python imports imbsim from `checkout`, whatever is installed."""
    return {**os.environ, "PYTHONPATH": str(checkout), **variables}


def process(*arguments: str | Path, checkout: Path = ROOT, **variables: str) -> str:
    """Run a fresh Python and return what it printed."""
    command = [*PYTHON, *map(str, arguments)]
    done = subprocess.run(
        command,
        cwd=checkout,
        env=environment(checkout, **variables),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def duration(value: float) -> str:
    if value < 1e-3:
        return f"{value * 1e6:.0f} µs"
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def speed_up(work: str, ours: float, theirs: float) -> Line:
    return Line(work, f"{duration(ours)} against {duration(theirs)}", f"{theirs / ours:.2f}x")


def require_agreement(ours: Results, theirs: np.ndarray, same_data: bool = True) -> None:
    """Stop if the two sides give different means, because their times could not be compared.

    `theirs` holds the peer's means over as many replicates. If the peer drew other datasets, its
    means have a Monte Carlo error too.
    """
    summary = ours.summary()
    error = summary["mcse"] * (1 if same_data else np.sqrt(2))
    if not np.all(np.abs(summary["mean"] - theirs.ravel()) <= 4 * error + 1e-9):
        raise SystemExit(f"The peer disagrees:\n{summary.assign(peer=theirs.ravel())}")
