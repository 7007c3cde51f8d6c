"""What counts towards a timeout, and when a fit is overdue."""

import time

import numba
import pytest

from algorithms import LR
from simulation_infrastructure import InputError
from simulation_infrastructure.executors import timing
from simulation_infrastructure.replicates.attempts import Board


def test_importing_and_compiling_do_not_count(tmp_path, monkeypatch, simulate, plain_algorithm):
    (tmp_path / "slow_to_import.py").write_text("import time\ntime.sleep(2)\n")
    monkeypatch.syspath_prepend(tmp_path)

    class Loads(plain_algorithm):
        def fit(self, X, y):
            __import__("slow_to_import")
            with numba.core.compiler_lock.global_compiler_lock:
                time.sleep(2)
            super().fit(X, y)

    assert simulate(Loads, replicates=1, workers=1, timeout=1.5).rows().error.isna().all()


@pytest.mark.parametrize("pool", ["threads", "processes", "dask"], indirect=True)
def test_an_overdue_fit_is_named(
    pool, tmp_path, monkeypatch, capsys, simulate, plain_dgp, plain_algorithm
):
    named, about = tmp_path / "named", timing.OverdueNotes.about

    class Waits(plain_algorithm):
        def fit(self, X, y):
            deadline = time.monotonic() + 120
            while X[0, 0] == 2 and not named.exists() and time.monotonic() < deadline:
                time.sleep(0.02)
            super().fit(X, y)

    def release_once_named(self, overdue):
        if notes := about(self, overdue):
            named.touch()
        return notes

    monkeypatch.setattr(timing.OverdueNotes, "about", release_once_named)
    monkeypatch.setattr(timing, "_NEVER_OVERDUE_SECONDS", 2)
    simulate(Waits, plain_dgp, replicates=4, metrics="gm", **pool)
    (note,) = [line for line in capsys.readouterr().err.splitlines() if "overdue" in line]
    assert "scenario 'Marked': Plain is overdue on replicate 2" in note
    assert "timeout=" in note


def test_overdue_is_judged_against_the_usual_time(monkeypatch):
    clock, board = iter(range(1000)), Board()
    monkeypatch.setattr(timing, "time", type("Clock", (), {"monotonic": clock.__next__}))
    watch, named = timing.Stopwatch(board, "s", ["slow"], {}), []
    for replicate, seconds in enumerate([8, 70, 800]):
        board.post(0, replicate, 0)
        for _ in range(seconds + 1):
            watch.look()
            named.append(watch.newly_overdue())
    assert list(filter(None, named)) == [("s", "slow", 2, 700)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timeout": 5, "executor": "threads"}, "nothing can stop a thread"),
        ({"timeout": 0}, "timeout"),
        ({"timeout": "5"}, "timeout"),
        ({"timeout": float("nan")}, "timeout"),
    ],
)
def test_a_timeout_that_cannot_hold_is_refused(simulate, options, message):
    with pytest.raises(InputError, match=message):
        simulate(LR, **options)
