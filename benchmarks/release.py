"""This checkout beside the release, each in a process of its own under the same Python."""

import io
import json
import subprocess
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from measuring import (
    HERE,
    PYTHON,
    ROOT,
    Line,
    UnavailableError,
    duration,
    environment,
    in_turns,
    medians,
    process,
    seconds,
    speed_up,
)
from workloads import SCENARIOS, TITLES

RELEASE = "94f323b"
_REPLICATES_IN_A_TURN = {"gaussian": 8000, "default": 900, "sc6": 240}
_MAIN = ("main.py", "--workers", "2")


@cache
def _release() -> Path:
    """Unpack the release into a folder, which is kept between runs with its compiled kernels."""
    folder = ROOT / ".benchmark_cache" / RELEASE
    if not folder.exists():
        try:
            command = ["git", "archive", "--format=zip", RELEASE]
            archive = subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout
        except (OSError, subprocess.CalledProcessError) as error:
            raise UnavailableError(f"git cannot find commit {RELEASE} here") from error
        unfinished = folder.with_suffix(".unfinished")
        zipfile.ZipFile(io.BytesIO(archive)).extractall(unfinished)
        unfinished.rename(folder)
    return folder


@contextmanager
def worker(checkout: Path) -> Iterator[Callable[..., list[float]]]:
    """Yield a function that runs a study in a warm process. It returns seconds and peak bytes."""
    with subprocess.Popen(
        [*PYTHON, HERE / "workloads.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment(checkout),
        text=True,
    ) as child:

        def ask(name: str, replicates: int, out: str | None = None) -> list[float]:
            print(json.dumps([name, replicates, out]), file=child.stdin, flush=True)
            if not (answer := child.stdout.readline()):
                raise SystemExit(f"The study {name} failed in {checkout}.")
            return [float(number) for number in answer.split()]

        yield ask


def replicates() -> Iterator[Line]:
    def pace(ask: Callable[..., list[float]], name: str, count: int) -> float:
        return ask(name, count)[0] / count / SCENARIOS[name]

    with worker(_release()) as theirs, worker(ROOT) as ours:
        for name, count in _REPLICATES_IN_A_TURN.items():
            turns = partial(pace, ours, name, count), partial(pace, theirs, name, count)
            medians(*turns, rounds=1)
            work = f"{TITLES[name]}, a replicate, against {RELEASE}"
            yield speed_up(work, *medians(*turns, rounds=5))


def whole_process() -> Iterator[Line]:
    def both(*options: str) -> list[Callable[[], str]]:
        return [partial(process, *_MAIN, *options, checkout=c) for c in (ROOT, _release())]

    start_ups = both("--replicates", "1")
    in_turns(*start_ups, rounds=1)
    yield speed_up(f"The default study, whole process, against {RELEASE}", *in_turns(*both()))
    yield speed_up(f"Its start-up (one replicate), against {RELEASE}", *in_turns(*start_ups))


def first_compile() -> Iterator[Line]:
    def first_run(checkout: Path) -> float:
        with tempfile.TemporaryDirectory() as empty:
            options = {"checkout": checkout, "NUMBA_CACHE_DIR": empty}
            return seconds(partial(process, *_MAIN, "--replicates", "1", **options))

    ours, theirs = medians(partial(first_run, ROOT), partial(first_run, _release()))
    yield Line(
        f"The default study's first start, which compiles, against {RELEASE}",
        f"{duration(ours)} against {duration(theirs)}",
        f"{ours / theirs:.2f} of the time",
    )


def memory() -> Iterator[Line]:
    def peak(checkout: Path, name: str, count: int) -> float:
        with worker(checkout) as ask:
            return ask(name, count)[1]

    for name, count in (("gaussian", 10_000), ("sc6", 100)):
        for checkout in (_release(), ROOT):
            peak(checkout, name, 2)  # A compilation would set the peak.
        ours, theirs = peak(ROOT, name, count), peak(_release(), name, count)
        yield Line(
            f"{TITLES[name]}, peak memory of {count:,}, against {RELEASE}",
            f"{ours / 1e6:.0f} MB against {theirs / 1e6:.0f} MB",
            f"{ours / theirs:.2f} of the memory",
        )
