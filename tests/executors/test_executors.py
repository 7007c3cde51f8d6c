import json
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from pandas.testing import assert_frame_equal

from simulation_infrastructure import load, run

ROOT = Path(__file__).parents[2]
STUDY = """
replicates = 40
seed = 3
dgps = [{ type = "gated.py:Gated", grid = { prevalence = [0.3, 0.1] } }]
algorithms = [
    { type = "SMOTE" },
    { type = "TIR" },
    { type = "sklearn.tree:ExtraTreeClassifier" },
    { type = "gated.py:Guessing" },
]
"""
# For the runs that never end, so that no process spends its time importing scikit-learn.
LIGHT_STUDY = STUDY.replace('{ type = "sklearn.tree:ExtraTreeClassifier" },', "")
PLUG_INS = """
import os, time
from pathlib import Path
import numpy as np
from dgps import GaussianDGP
from gated_sibling import share

class Gated(GaussianDGP):
    def sample(self, seed):
        here = Path(__file__).parent
        (here / f"{os.getpid()}.pid").touch()
        while (here / "gate").exists():
            time.sleep(0.02)
        return super().sample(seed)

class Guessing:
    name = "Guessing"
    def fit(self, X, y):
        self.share = share(y)
    def predict(self, X):
        return (np.random.random(len(X)) < self.share).astype(int)
"""


@pytest.fixture
def study(tmp_path):
    """Workers wait in their first replicate for as long as a file named gate exists."""
    folder = tmp_path / "study"
    folder.mkdir()
    (folder / "gated.py").write_text(PLUG_INS)
    (folder / "gated_sibling.py").write_text("def share(y):\n    return y.mean()\n")
    (folder / "study.toml").write_text(STUDY)
    yield folder / "study.toml"
    (folder / "gate").unlink(missing_ok=True)


@pytest.fixture
def dask(tmp_path):
    """Starts a dask command on loopback, in a folder without the plug-ins."""
    pytest.importorskip("distributed")
    started = []
    program = f"import sys; sys.path.append({str(ROOT)!r}); import dask.__main__ as m; m.main()"

    def start(*arguments):
        command = [sys.executable, "-c", program, *map(str, arguments), "--no-dashboard"]
        command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        started.append(subprocess.Popen(command, cwd=tmp_path))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def start_cluster(dask, wait_for, tmp_path):
    """start_cluster(size) gives the address, the scheduler's process and those of the workers."""

    def start(size):
        card = tmp_path / "scheduler.json"
        scheduler = dask("scheduler", "--port", 0, "--scheduler-file", card)
        options = "--scheduler-file", card, "--nthreads", 1, "--no-nanny"
        wait_for(lambda: card.exists() and card.read_text().rstrip().endswith("}"), scheduler)
        workers = [dask("worker", *options) for _ in range(size)]
        return json.loads(card.read_text())["address"], scheduler, workers

    return start


@pytest.fixture
def start_held(launch, wait_for, study):
    """start_held(*options) returns once `busy` workers are each in the middle of a block."""

    def start(*options, busy=2):
        study.with_name("gate").touch()
        process = launch("run", study, "--out", study.with_name("run"), "--quiet", *options)
        wait_for(lambda: len(list(study.parent.glob("*.pid"))) == busy, process)
        return process

    return start


def assert_ends_as_on_threads(process, study):
    study.with_name("gate").unlink()
    _, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    expected = run(study, executor="threads", quiet=True).rows()
    assert expected.error.isna().all()
    assert_frame_equal(load(study.with_name("run")).rows(), expected, check_exact=True)


def test_processes(start_held, study):
    process = start_held("--executor", "processes", "--workers", 2)
    assert_ends_as_on_threads(process, study)


def test_a_local_cluster_listens_on_loopback_only(start_held, study):
    pytest.importorskip("distributed")
    process = start_held("--executor", "dask", "--workers", 2)
    parent = psutil.Process(process.pid)
    hosts = {
        connection.laddr.ip
        for member in (parent, *parent.children(recursive=True))
        for connection in member.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert hosts == {"127.0.0.1"}
    assert_ends_as_on_threads(process, study)


@pytest.mark.parametrize("executor", ["processes", "dask"])
def test_ctrl_c_ends_busy_workers_quietly(start_held, study, executor):
    if executor == "dask":
        pytest.importorskip("distributed")
    study.write_text(LIGHT_STUDY)
    process = start_held("--executor", executor, "--workers", 2)
    workers = [psutil.Process(int(path.stem)) for path in study.parent.glob("*.pid")]
    for member in (process, *workers):
        member.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=120)
    assert process.returncode == 130
    assert (
        err
        == "imbsim: interrupted: these results are partial. Run the same command again to resume\n"
    )
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            assert worker.status() == psutil.STATUS_ZOMBIE


def test_a_real_cluster_survives_the_loss_of_a_worker(start_held, study, start_cluster):
    address, _, workers = start_cluster(2)
    process = start_held("--scheduler", address)
    parents = {psutil.Process(int(path.stem)).ppid() for path in study.parent.glob("*.pid")}
    assert parents == {worker.pid for worker in workers}
    workers[0].kill()
    assert_ends_as_on_threads(process, study)


def test_a_lost_scheduler_ends_the_run_with_a_message(start_held, study, start_cluster):
    study.write_text(LIGHT_STUDY)
    address, scheduler, _ = start_cluster(1)
    process = start_held("--scheduler", address, busy=1)
    scheduler.kill()
    _, err = process.communicate(timeout=120)
    assert process.returncode == 2
    assert "Check that the scheduler is still running" in err
    assert "Traceback" not in err


def test_an_unreachable_scheduler(cli):
    pytest.importorskip("distributed")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
    done = cli("run", "lecture", "--scheduler", address)
    assert done.status == 2
    assert f"could not reach a Dask scheduler at {address}" in done.err
