"""More threads, more replicates and more scenarios."""

import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import numpy as np
import peer
from measuring import ROOT, Line, duration, in_turns, speed_up
from release import worker
from workloads import study

from dgps import GaussianDGP
from dgps.datasets.reading import read_dataset
from simulation_infrastructure import compare, grid, run
from simulation_infrastructure.analysis.summaries import median_of
from simulation_infrastructure.executors import Executor
from simulation_infrastructure.executors.processes import Processes
from simulation_infrastructure.executors.threads import Threads
from simulation_infrastructure.replicates.block import Task
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.study import Study

_gaussian = partial(study, "gaussian")


def two_threads() -> Iterator[Line]:
    _gaussian(100)
    times = in_turns(partial(_gaussian, 20_000, 2), partial(_gaussian, 20_000, 1), rounds=5)
    yield speed_up("Two threads against one", *times)


def one_file() -> Iterator[Line]:
    """One cross-validation of the default algorithms, with and without the reading of the file."""
    X, _, y, _ = peer.gaussian(0, 30_000, 0, features=10)
    with tempfile.TemporaryDirectory() as folder:
        path, header = f"{folder}/data.csv", ",".join([*"abcdefghij", "label"])
        np.savetxt(path, np.column_stack([X, y]), "%.6g", ",", header=header, comments="")
        works = [partial(compare, path, replicates=1, workers=n, quiet=True) for n in (2, 1)]
        works[0]()
        two, one, reading = in_turns(*works, partial(read_dataset, path), rounds=9)
    yield speed_up("`compare` on one file of 30,000 rows, two workers against one", two, one)
    yield speed_up("The same, less the reading of the file", two - reading, one - reading)


def serial_share() -> Iterator[Line]:
    """The calling thread's share of the CPU time."""
    for is_stored in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            _gaussian(10, out=f"{folder}/warm" if is_stored else None)
            own, whole = time.thread_time(), time.process_time()
            _gaussian(50_000, out=f"{folder}/run" if is_stored else None)
            own, whole = time.thread_time() - own, time.process_time() - whole
        work = "Serial share: the calling thread" + ", stored" * is_stored
        yield Line(work, f"{duration(own)} of {duration(whole)} of CPU time", f"{own / whole:.2%}")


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
            [block_seconds(e, n) for e in (threads, processes) for n in (1, 2)] for _ in range(100)
        ]
    one_thread, two_threads, one_process, two_processes = np.log(turns[10:]).T
    excess = (two_threads - one_thread) - (two_processes - one_process)
    share, error = median_of(excess)
    measured = f"standard error {error:.1%}"
    yield Line("Serial share: locks and shared objects", measured, f"{share:.1%}")


def many_replicates() -> Iterator[Line]:
    """Time a large study in a process of its own, so that the peak memory is this study's."""
    _gaussian(10)
    for is_stored in (False, True):
        with tempfile.TemporaryDirectory() as folder, worker(ROOT) as ask:
            _, (small, _), (large, peak) = (
                ask("gaussian", n, f"{folder}/{n}" if is_stored else None)
                for n in (10, 10_000, 100_000)
            )
        stored = ", stored" * is_stored
        yield Line(
            f"100,000 replicates against 10,000{stored}",
            f"{duration(large)} against {duration(small)}",
            f"{large / small:.1f} times as long",
        )
        yield Line(f"Peak memory of 100,000{stored}", "", f"{peak / 1e6:.0f} MB")


def many_scenarios() -> Iterator[Line]:
    dgps = grid(GaussianDGP, prevalence=np.linspace(0.1, 0.49, 40), auc=np.linspace(0.7, 0.94, 25))
    _gaussian(100)
    wall, cpu = time.perf_counter(), time.process_time()
    run(dgps, replicates=20, workers=2, quiet=True).to_markdown()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    work = "1,000 scenarios of 20 replicates, with tables"
    yield Line(work, duration(wall), f"{cpu / wall:.2f} cores busy")
