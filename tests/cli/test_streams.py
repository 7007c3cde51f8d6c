import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and /dev/full")

ROOT = Path(__file__).parents[2]
PYTHON = shlex.quote(sys.executable)
IMBSIM = f"{PYTHON} {shlex.quote(str(ROOT / 'main.py'))}"
RUN = f"{IMBSIM} run study.toml --format csv --workers 1"
STUDY = """
replicates = 2
metrics = ["gm"]
dgps = [{ type = "gaussian" }]
algorithms = [{ type = "noisy.py:Noisy" }]
"""
NOISY = """
import atexit, ctypes, os, subprocess

class Noisy:
    name = "Gr\\u00f6\\u00dfe"

    def fit(self, X, y):
        os.write(1, b"noise from a descriptor\\n")
        subprocess.run(["echo", "noise from a child"], check=True)
        print("noise from Python")
        ctypes.CDLL(None).puts(b"noise from C")
        atexit.register(print, "noise at exit")

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)
"""
SCRIPT = """
from dgps import GaussianDGP
from noisy import Noisy
from simulation_infrastructure import run

print(run(GaussianDGP(), Noisy(), replicates=2, workers=1, executor="processes").to_csv())
"""


@pytest.fixture
def shell(tmp_path):
    """shell(command) runs it beside the study, with standard error a pipe nobody reads if asked."""
    for name, text in {"study.toml": STUDY, "noisy.py": NOISY, "script.py": SCRIPT}.items():
        (tmp_path / name).write_text(text)
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": ""}

    def call(command, unread=False):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer) as dead:
            streams = {"stdout": subprocess.PIPE, "stderr": dead if unread else subprocess.PIPE}
            return subprocess.run(
                command, shell=True, cwd=tmp_path, env=environment, encoding="utf-8", **streams
            )

    return call


def assert_only_the_table(done):
    assert done.returncode == 0, done.stderr
    assert "Größe" in done.stdout
    assert "noise" not in done.stdout


@pytest.mark.parametrize("executor", ["threads", "processes"])
def test_the_table_is_utf_8_and_all_that_a_plug_in_prints_is_a_message(shell, executor):
    done = shell(f"LC_ALL=C PYTHONIOENCODING=ascii {RUN} --executor {executor}")
    assert_only_the_table(done)
    for source in ("a descriptor", "a child", "Python", "C"):
        assert f"noise from {source}" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        f"{RUN} --quiet",
        f"{RUN} --quiet 2>/dev/full",
        f"{RUN} --executor processes 2>&-",
        f"{PYTHON} script.py",
        f"{PYTHON} script.py 2>&-",
    ],
)
def test_the_table_outlives_standard_error(shell, command):
    assert_only_the_table(shell(command, unread=True))


@pytest.mark.parametrize(
    "command", [f"{RUN} --quiet >/dev/full", f"{IMBSIM} --help >/dev/full", f"{IMBSIM} --help >&-"]
)
def test_results_that_cannot_be_written_are_one_line_and_status_2(shell, command):
    done = shell(command)
    [line] = [line for line in done.stderr.splitlines() if "noise" not in line]
    assert "cannot write to standard output" in line
    assert done.returncode == 2
