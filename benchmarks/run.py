"""Prints the benchmark table: .venv/bin/python -X gil=0 benchmarks/run.py [NAME...]"""

import platform
import sys

import fits
import scale
import studies
from tabulate import tabulate

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(studies.gaussian, studies.lecture, studies.carriero, fits.one_fit),
        *(scale.two_threads, studies.library_models, scale.serial_share, scale.contention),
        *(scale.many_replicates, scale.many_scenarios, fits.large_smote),
    )
}


def main(names: list[str]) -> None:
    if not set(names) <= BENCHMARKS.keys():
        raise SystemExit(f"The benchmarks are: {', '.join(BENCHMARKS)}")
    rows = []
    for name in names or BENCHMARKS:
        print(f"measuring {name}", file=sys.stderr)
        rows += [[*line[:-1], "yes" if line.is_met else "no"] for line in BENCHMARKS[name]()]
    gil = "on" if getattr(sys, "_is_gil_enabled", lambda: True)() else "off"
    print(f"Python {platform.python_version()}, GIL {gil}, {platform.machine()}\n")
    header = ["Work", "Measured", "Result", "Target", "Met"]
    print(tabulate(rows, header, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main(sys.argv[1:])
