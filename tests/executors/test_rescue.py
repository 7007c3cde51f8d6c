import ctypes
import errno
import os
import signal
import sys
from contextlib import closing

import pytest
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_breast_cancer

from algorithms import LR, TIR
from simulation_infrastructure import compare, run
from simulation_infrastructure.executors.processes import Processes
from simulation_infrastructure.replicates.block import Task, run_block
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.study import Study

PLUG_INS = """
import ctypes, os, signal, time
from pathlib import Path
import numpy as np

HERE = Path(__file__).parent

def meet(trouble):
    (HERE / f"{os.getpid()}.pid").touch()
    if (HERE / "calm").exists():
        return
    if trouble == "sleep":
        time.sleep(600)
    if trouble == "hold":
        ctypes.PyDLL(None).sleep(600)
    if trouble == "segfault":
        ctypes.string_at(0)
    if trouble == "exit":
        os._exit(3)
    if trouble == "kill_once":
        (HERE / "calm").touch()
    os.kill(os.getpid(), signal.SIGKILL)

class Marked:
    name, n_train_samples, weights = "Marked", 20, (0.5, 0.5)
    def __init__(self, crashes_on=-1):
        self.crashes_on = crashes_on
    def sample(self, seed):
        if seed == self.crashes_on:
            meet("segfault")
        y = np.arange(30) % 2
        X = np.random.default_rng(seed).standard_normal((30, 2)) + y[:, None]
        X[0, 0] = seed
        return X[:20], X[20:], y[:20], y[20:]

class Troubled:
    name = "Troubled"
    def __init__(self, troubles):
        self.troubles = troubles
    def fit(self, X, y):
        self.seed = int(X[0, 0])
        if trouble := self.troubles.get(self.seed):
            meet(trouble)
    def predict(self, X):
        return (X[:, 0] > 0.5).astype(int) * (self.seed != 7)

def share(y, labels):
    if not labels.any():
        meet("exit")
    return labels.mean()
"""


@pytest.fixture
def study(tmp_path):
    """study(troubles, by replicate) gives a study file. A file named calm ends all trouble."""

    def write(troubles, dgp="", metrics='"gm"'):
        (tmp_path / "troubled.py").write_text(PLUG_INS)
        (tmp_path / "study.toml").write_text(f"""
            replicates = 9
            metrics = [{metrics}]
            dgps = [{{ type = "troubled.py:Marked", params = {{ {dgp} }} }}]
            algorithms = [
                {{ type = "troubled.py:Troubled", params = {{ troubles = {{ {troubles} }} }} }},
                {{ type = "LR" }},
            ]""")
        return tmp_path / "study.toml"

    return write


def plan_of(dgp, algorithms, metrics):
    scenario = SimulationScenario("s", dgp, {}, algorithms, [{} for _ in algorithms], 4)
    return Study("", [scenario]).adjusted(None, None, metrics, None, None).plans()[0]


@pytest.mark.parametrize("pool", ["auto", "dask"], indirect=True)
def test_hangs_and_crashes_cost_only_their_rows(study, pool):
    troubles = '1 = "hold", 2 = "segfault", 4 = "kill"'
    file = study(troubles, "crashes_on = 5", '"gm", "troubled.py:share"')
    rows = run(file, timeout=3, quiet=True, **pool).rows()
    failed = rows[rows.error.notna()]
    crashed = "ChildProcessError: the worker process crashed with SIGSEGV"
    assert dict(
        zip(zip(failed.algorithm, failed.replicate, strict=True), failed.error, strict=True)
    ) == {
        ("Troubled", 1): "TimeoutError: stopped at the timeout of 3 s",
        ("Troubled", 2): crashed,
        ("Troubled", 4): "ChildProcessError: the worker process was killed with SIGKILL, "
        "perhaps for lack of memory",
        ("Troubled", 5): f"the DGP: {crashed}",
        ("LR", 5): f"the DGP: {crashed}",
    }
    file.with_name("calm").touch()
    calm = run(file, executor="threads", quiet=True).rows()
    unscored = (rows.algorithm == "Troubled") & (rows.replicate == 7)
    assert rows["share"][unscored].isna().all()
    assert rows.gm[unscored].equals(calm.gm[unscored])
    untouched, columns = rows.error.isna() & ~unscored, rows.select_dtypes("number").columns
    kept, expected = (frame.loc[untouched, columns].astype(float) for frame in (rows, calm))
    assert_frame_equal(kept, expected, check_exact=True)


def test_a_worker_killed_once_costs_nothing(study):
    file = study('3 = "kill_once"')
    assert run(file, executor="processes", workers=1, quiet=True).rows().error.isna().all()
    assert len(list(file.parent.glob("*.pid"))) == 2


def test_a_crash_names_its_fold(tmp_path, plain_algorithm):
    class Third(plain_algorithm):
        def fit(self, X, y):
            with open(tmp_path / str(os.getpid()), "a") as calls:
                calls.write(".")
                if calls.tell() == 3:
                    os._exit(3)
            super().fit(X, y)

    frame = load_breast_cancer(as_frame=True).frame
    options = {"folds": 4, "metrics": "gm", "executor": "processes", "quiet": True}
    (error,) = compare(frame, Third, target="target", workers=1, **options).rows().error
    assert error == "ChildProcessError: the worker process exited with status 3 (fold 2)"


def test_a_crash_on_a_thread_names_the_plug_in(launch, study):
    process = launch("run", study('4 = "segfault"'), "--executor", "threads", "--quiet")
    _, err = process.communicate(timeout=120)
    assert process.returncode == -signal.SIGSEGV
    assert any("replicate 4" in s and "Troubled, scenario 'Marked'" in s for s in err.splitlines())


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the child needs its GIL")
def test_a_hung_worker_ends_with_a_killed_run(launch, wait_for, study):
    file = study('0 = "hold"')
    process = launch("run", file, "--executor", "processes", "--workers", "1", "--quiet")
    wait_for(lambda: any(file.parent.glob("*.pid")), process)
    marks = list(file.parent.glob("*.pid"))
    process.kill()
    process.communicate(timeout=60)  # Its standard error stays open while any worker lives.
    assert int(marks[0].stem) != process.pid


def wrapped(error):
    outer = RuntimeError("the library failed")
    outer.__cause__ = error
    return outer


@pytest.mark.parametrize(
    ("error", "retry"),
    [
        (MemoryError(), {2}),
        (OSError(errno.ENOSPC, "No space left on device"), {2}),
        (wrapped(MemoryError()), {2}),
        (FileNotFoundError(errno.ENOENT, "No such file"), set()),
        (ValueError("singular"), set()),
    ],
)
def test_only_the_machines_failures_are_to_be_retried(plain_dgp, error, retry):
    class Fails(LR):
        def fit(self, X, y):
            if X[0, 0] == 2:
                raise error
            return super().fit(X, y)

    class NoData(plain_dgp):
        def sample(self, seed):
            if seed == 2:
                raise error
            return super().sample(seed)

    def retried(*scenario):
        rows = run_block(plan_of(*scenario), Task(range(4), 60)).rows
        return [own.retry for own in rows.values()]

    assert retried(plain_dgp, [TIR(base=Fails()), LR], "gm") == [retry, set()]
    assert retried(NoData, [TIR, LR], "gm") == [retry, retry]


def test_a_dead_worker_is_to_be_retried(plain_dgp, plain_algorithm):
    class Crashes(plain_algorithm):
        def fit(self, X, y):
            if X[0, 0] == 1:
                ctypes.string_at(0)
            super().fit(X, y)

    with closing(Processes(1)) as processes:
        plan = plan_of(plain_dgp, [Crashes, LR], "gm")
        block = processes.submit(plan, Task(range(4), 60)).result()
    assert block.replicates == range(2)
    assert [rows.retry for rows in block.rows.values()] == [{1}, set()]
