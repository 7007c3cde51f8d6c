import os
import platform
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings

from dgps import GaussianDGP
from simulation_infrastructure import run
from simulation_infrastructure.cli import main

# The same examples on every run, and no deadline, since a first call may compile.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def _hear_ctrl_c():
    """A shell's background job ignores SIGINT, and every process it starts would inherit that."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture(scope="session")
def assert_same_draws():
    """Compares lists of our arrays with a library's, bit for bit except on ARM.

    There the libraries' compilers fuse multiplies with adds, which changes the last bits.
    """
    is_arm = platform.machine().lower().startswith(("arm", "aarch"))

    def check(ours, theirs):
        for our_part, their_part in zip(ours, theirs, strict=True):
            if is_arm and our_part.dtype.kind == "f":
                np.testing.assert_allclose(our_part, their_part, 1e-11, 1e-11, strict=True)
            else:
                np.testing.assert_array_equal(our_part, their_part, strict=True)

    return check


@pytest.fixture(scope="session")
def small_dgp():
    return GaussianDGP(n_train_samples=80, n_test_samples=60, prevalence=0.3)


@pytest.fixture(scope="session")
def simulate(small_dgp):
    """`run` on a small study: simulate(algorithms, dgp=small_dgp, **options) gives Results."""

    def results(algorithms, dgp=small_dgp, **options):
        return run(dgp, algorithms, **{"replicates": 6, "workers": 2, "quiet": True, **options})

    return results


@pytest.fixture(scope="session")
def plain_algorithm():
    """A class with only the required members, to use or to subclass."""

    class Plain:
        name = "Plain"

        def fit(self, X, y):
            self.cut = X[:, 0].mean()

        def predict(self, X):
            return (X[:, 0] > self.cut).astype(int)

    return Plain


@pytest.fixture(scope="session")
def plain_dgp():
    """A class with only the required members. X_train[0, 0] is the seed, to tell datasets apart."""

    class Marked:
        name, n_train_samples, weights = "Marked", 20, (0.5, 0.5)

        def sample(self, seed):
            y = np.arange(30) % 2
            X = np.random.default_rng(seed).standard_normal((30, 2)) + y[:, None]
            X[0, 0] = seed
            return X[:20], X[20:], y[:20], y[20:]

    return Marked


@pytest.fixture(scope="session")
def paper_data():
    """The folder of the paper's datasets, which are not part of the repository."""
    if not (folder := os.environ.get("IMBSIM_PAPER_DATA")):
        pytest.skip("set IMBSIM_PAPER_DATA to a folder with the paper's datasets")
    return Path(folder)


@pytest.fixture
def cli(capsys, monkeypatch):
    """The command line in this process: cli(*arguments) gives status, out and err."""
    # main sets these, and they must not leak into other tests.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.setenv(variable, "1")

    def call(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Finished(status, *capsys.readouterr())

    return call


@pytest.fixture
def launch():
    """The command line as a real process, with piped text. Killed at the end of the test."""
    script, started = Path(__file__).parents[1] / "main.py", []

    def start(*arguments):
        command = [sys.executable, script, *map(str, arguments)]
        pipe = subprocess.PIPE
        started.append(subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def wait_for():
    """wait_for(condition, process) returns once condition() holds, and fails if process ends."""

    def wait(condition, process):
        deadline = time.monotonic() + 300
        while not condition():
            assert process.poll() is None, process.communicate()
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait
