"""Prints the benchmark table: .venv/bin/python -X gil=0 benchmarks/run.py [NAME...]"""

import platform
import sys
import time

import fits
import floor
import intervals
import release
import scale
import studies
from measuring import Line, UnavailableError
from tabulate import tabulate

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(release.replicates, release.whole_process, release.first_compile, release.memory),
        *(studies.jax, studies.gaussian, studies.carriero, studies.lecture, studies.library_models),
        studies.three_classes,
        floor.random_numbers,
        intervals.halving,
        *(scale.two_threads, scale.one_file, scale.serial_share, scale.contention),
        *(scale.many_replicates, scale.many_scenarios, fits.one_fit, fits.large_smote),
        *(fits.wide_fit, fits.tuned_ridge),
    )
}


def _measure(name: str) -> list[Line]:
    print(f"measuring {name}", end="", file=sys.stderr, flush=True)
    started = time.perf_counter()
    try:
        return list(BENCHMARKS[name]())
    except UnavailableError as reason:
        return [Line(name, str(reason), "skipped")]
    finally:
        print(f": {time.perf_counter() - started:.0f} s", file=sys.stderr)


def main(names: list[str]) -> None:
    if not set(names) <= BENCHMARKS.keys():
        raise SystemExit(f"The benchmarks are: {', '.join(BENCHMARKS)}")
    lines = [line for name in names or BENCHMARKS for line in _measure(name)]
    gil = "on" if getattr(sys, "_is_gil_enabled", lambda: True)() else "off"
    print(f"Python {platform.python_version()}, GIL {gil}, {platform.machine()}\n")
    header = ["Work", "Measured", "Result"]
    print(tabulate(lines, header, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main(sys.argv[1:])
