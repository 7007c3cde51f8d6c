"""More threads, more replicates and more scenarios."""

import json
import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import numpy as np
from measuring import Line, duration, in_turns, process

from dgps import GaussianDGP
from simulation_infrastructure import grid, run
from simulation_infrastructure.analysis.summaries import median_of
from simulation_infrastructure.executors import Executor
from simulation_infrastructure.executors.processes import Processes
from simulation_infrastructure.executors.threads import Threads
from simulation_infrastructure.replicates.block import Task
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.study import Study

# In a process of its own, so that the peak is this study's. Linux's VmHWM is not inherited.
_WHOLE_STUDY = """
import json, re, sys, time
from dgps import GaussianDGP
from simulation_infrastructure import run
run(GaussianDGP, replicates=10, quiet=True)
started = time.perf_counter()
out = sys.argv[2] if sys.argv[2:] else None
run(GaussianDGP, replicates=int(sys.argv[1]), workers=2, out=out, quiet=True).to_markdown()
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([time.perf_counter() - started, int(peak) * 1024]))
"""


def _gaussian(replicates: int, workers: int, **options) -> None:
    run(GaussianDGP, replicates=replicates, workers=workers, quiet=True, **options).to_markdown()


def two_threads() -> Iterator[Line]:
    _gaussian(100, 2)
    one, two = in_turns(partial(_gaussian, 6000, 1), partial(_gaussian, 6000, 2), rounds=5)
    measured = f"{duration(two)} against {duration(one)}"
    yield Line("Two threads against one", measured, f"{one / two:.2f}x", "1.8x", one / two >= 1.8)


def serial_share() -> Iterator[Line]:
    """The calling thread's share of the CPU time."""
    for is_stored in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            _gaussian(10, 2, out=f"{folder}/warm" if is_stored else None)
            own, whole = time.thread_time(), time.process_time()
            _gaussian(30_000, 2, out=f"{folder}/run" if is_stored else None)
            own, whole = time.thread_time() - own, time.process_time() - whole
        work = "Serial share: the calling thread" + ", stored" * is_stored
        measured = f"{duration(own)} of {duration(whole)} of CPU time"
        yield Line(work, measured, f"{own / whole:.2%}", "under 2%", own / whole < 0.02)


def contention() -> Iterator[Line]:
    """What a second thread costs the first, beyond what a second process would.

    Processes share the hardware as threads do, but no locks or objects. Short blocks in turn keep
    the machine's drift out of the ratio.
    """
    (plan,) = Study("", [SimulationScenario("gaussian", GaussianDGP)]).plans()

    def block_seconds(executor: Executor, at_once: int) -> float:
        blocks = [executor.submit(plan, Task(range(100), math.inf)) for _ in range(at_once)]
        return np.mean([block.result().seconds for block in blocks])

    with closing(Threads(2)) as threads, closing(Processes(2)) as processes:
        turns = [
            [block_seconds(e, n) for e in (threads, processes) for n in (1, 2)] for _ in range(130)
        ]
    one_thread, two_threads, one_process, two_processes = np.log(turns[10:]).T
    excess = (two_threads - one_thread) - (two_processes - one_process)
    share, error = median_of(excess)
    measured = f"standard error {error:.1%}"
    yield Line(
        "Serial share: locks and shared objects", measured, f"{share:.1%}", "under 2%", share < 0.02
    )


def many_replicates() -> Iterator[Line]:
    for is_stored in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            (small, _), (large, peak) = (
                json.loads(process("-c", _WHOLE_STUDY, str(n), *[f"{folder}/{n}"] * is_stored))
                for n in (10_000, 100_000)
            )
        stored = ", stored" * is_stored
        measured, growth = f"{duration(large)} against {duration(small)}", large / small
        yield Line(
            f"100,000 replicates against 10,000{stored}",
            measured,
            f"{growth:.1f}x",
            "at most 11x",
            growth <= 11,
        )
        yield Line(
            f"Peak memory of 100,000{stored}",
            "",
            f"{peak / 1e6:.0f} MB",
            "under 700 MB",
            peak < 7e8,
        )


def many_scenarios() -> Iterator[Line]:
    dgps = grid(GaussianDGP, prevalence=np.linspace(0.1, 0.49, 40), auc=np.linspace(0.7, 0.94, 25))
    _gaussian(100, 2)
    wall, cpu = time.perf_counter(), time.process_time()
    run(dgps, replicates=20, workers=2, quiet=True).to_markdown()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    work = "1,000 scenarios of 20 replicates, with tables"
    yield Line(work, duration(wall), f"{cpu / wall:.2f} cores busy", "1.8 cores", cpu / wall >= 1.8)
