"""Prints the benchmark table: .venv/bin/python -X gil=0 benchmarks/run.py [--quick] [NAME...]

With --quick, a benchmark runs at a small size. That shows that it works, but its figure is rough.
"""

import inspect
import platform
import sys
import time

import answers
import fits
import floor
import intervals
import library
import release
import scale
import studies
from measuring import Line, UnavailableError
from tabulate import tabulate

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(release.replicates, release.whole_process, release.first_compile, release.memory),
        *(studies.jax, studies.gaussian, studies.carriero, studies.lecture, studies.three_classes),
        *(library.forest, library.boosting, library.neighbours, library.library_mean),
        *(answers.population_mcse, answers.population_cost, answers.decided),
        floor.random_numbers,
        intervals.halving,
        *(scale.two_threads, scale.one_file, scale.serial_share, scale.contention),
        *(scale.many_replicates, scale.many_scenarios, fits.one_fit, fits.large_smote),
        *(fits.wide_fit, fits.tuned_ridge),
    )
}
_HAVE_A_QUICK_SIZE = [
    name for name, work in BENCHMARKS.items() if "quick" in inspect.signature(work).parameters
]


def _measure(name: str, quick: bool) -> list[Line]:
    print(f"measuring {name}", end="", file=sys.stderr, flush=True)
    started = time.perf_counter()
    try:
        return list(BENCHMARKS[name](quick=True) if quick else BENCHMARKS[name]())
    except UnavailableError as reason:
        return [Line(name, str(reason), "skipped")]
    finally:
        print(f": {time.perf_counter() - started:.0f} s", file=sys.stderr)


def main(arguments: list[str]) -> None:
    quick, names = "--quick" in arguments, [name for name in arguments if name != "--quick"]
    offered = _HAVE_A_QUICK_SIZE if quick else list(BENCHMARKS)
    if not set(names) <= set(offered):
        raise SystemExit(f"The {'quick ' * quick}benchmarks are: {', '.join(offered)}")
    lines = [line for name in names or offered for line in _measure(name, quick)]
    gil = "on" if getattr(sys, "_is_gil_enabled", lambda: True)() else "off"
    print(f"Python {platform.python_version()}, GIL {gil}, {platform.machine()}\n")
    header = ["Work", "Measured", "Result"]
    print(tabulate(lines, header, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main(sys.argv[1:])
