"""The studies that are timed, through the public API alone so that the release can run them too.

As a program, it reads JSON lines of [study, replicates, folder], and answers each with its seconds
and the process's peak memory in bytes.
"""

import json
import re
import sys
import time
from pathlib import Path

from dgps import GaussianDGP
from simulation_infrastructure import Results, run
from simulation_infrastructure.scenarios import scenarios

TITLES = {
    "gaussian": "Six algorithms on Gaussian data",
    "default": "The default study",
    "sc6": "Carriero's `sc6` with its four metrics",
}
SCENARIOS = {"gaussian": 1, "default": len(scenarios), "sc6": 1}
_STUDIES = {
    "gaussian": (GaussianDGP, None),
    "default": ("default", None),
    "sc6": ("carriero", "sc6"),
}


def study(name: str, replicates: int, workers: int = 2, **options) -> Results:
    """Run the named study and make its tables."""
    design, only = _STUDIES[name]
    results = run(
        design, scenarios=only, replicates=replicates, workers=workers, quiet=True, **options
    )
    results.to_markdown()
    return results


def _peak_bytes() -> int:
    """Linux's VmHWM, unlike getrusage's peak, is not inherited from the parent."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


if __name__ == "__main__":
    for request in sys.stdin:
        name, replicates, out = json.loads(request)
        started = time.perf_counter()
        study(name, replicates, out=out)
        print(time.perf_counter() - started, _peak_bytes(), flush=True)
