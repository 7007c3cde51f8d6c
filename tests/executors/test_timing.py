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
    assert list(filter(None, named)) == [("s", "slow", 2, 700, False)]


def notes_on(monkeypatch, calls, usual):
    """`calls` has each call's replicate and seconds, on one worker."""
    clock, board = iter(range(10_000)), Board()
    monkeypatch.setattr(timing, "time", type("Clock", (), {"monotonic": clock.__next__}))
    watch, notes, said = timing.Stopwatch(board, "s", ["slow"], usual), timing.OverdueNotes(), []
    for replicate, seconds in calls:
        board.post(0, replicate, 0)
        for _ in range(seconds + 1):
            watch.look()
            said += notes.about(filter(None, [watch.newly_overdue()]))
    return said


@pytest.mark.parametrize("usual", [{}, {("a small table", "slow"): 0.1}])
def test_fits_that_are_all_slow_get_no_note(monkeypatch, usual):
    assert notes_on(monkeypatch, [(0, 90), (1, 120), (2, 80)], usual) == []


def test_a_first_fit_that_never_ends_gets_one_note(monkeypatch):
    (note,) = notes_on(monkeypatch, [(0, 1000)], {})
    assert "has yet to finish its first call" in note
    assert "after 300 s" in note


def test_a_hang_after_fits_too_quick_to_be_seen_is_overdue(monkeypatch):
    (note,) = notes_on(monkeypatch, [(5, 40)], {})
    assert "overdue on replicate 5, still running after 10 s" in note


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
