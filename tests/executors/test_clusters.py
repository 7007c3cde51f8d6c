import threading
import time

import pytest

from algorithms import LR
from simulation_infrastructure import InputError
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.executors import dask

pytest.importorskip("distributed")


def test_a_worker_with_another_python_is_refused(cluster, simulate, monkeypatch):
    here, caller = dask.versions(), threading.current_thread()
    there = {**here, "python": "3.9.1"}
    monkeypatch.setattr(
        dask, "versions", lambda: here if threading.current_thread() is caller else there
    )
    cluster.scale(1)
    with pytest.raises(InputError, match=r"a Dask worker has Python 3\.9\.1, and this machine"):
        simulate(LR, scheduler=cluster.scheduler_address)


def test_a_quiet_run_says_whenever_it_waits_for_workers(
    cluster, simulate, monkeypatch, plain_algorithm
):
    notes, has_emptied = [], threading.Event()

    def answer(_, note):
        notes.append(note)
        cluster.scale(1)

    def empty_once(*_):
        if not has_emptied.is_set():
            has_emptied.set()
            cluster.scale(0)
            # The next worker takes the same name, so the cluster must have let go of this one.
            while cluster.scheduler.workers or cluster.workers:
                time.sleep(0.05)

    monkeypatch.setattr(dask, "_RECOUNT_SECONDS", 0)
    monkeypatch.setattr(Progress, "say", answer)
    monkeypatch.setattr(Progress, "advance", empty_once)
    rows = simulate(
        plain_algorithm, replicates=20, metrics="gm", scheduler=cluster.scheduler_address
    ).rows()
    assert len(rows) == 20
    assert len(notes) == 2
    assert all(f"{cluster.scheduler_address} has no workers" in note for note in notes)


def test_an_adaptive_cluster_grows_to_its_maximum(cluster, simulate, plain_algorithm, tmp_path):
    class Slow(plain_algorithm):
        def fit(self, X, y):
            time.sleep(0.1 * (not (tmp_path / "grown").exists()))
            super().fit(X, y)

    def notice_growth():
        while len(cluster.scheduler.workers) < 3:
            if has_ended.wait(0.1):
                return
        (tmp_path / "grown").touch()

    has_ended = threading.Event()
    threading.Thread(target=notice_growth, daemon=True).start()
    cluster.adapt(minimum=1, maximum=3, interval="200ms")
    simulate(Slow, replicates=400, metrics="gm", scheduler=cluster.scheduler_address)
    has_ended.set()
    assert (tmp_path / "grown").exists()
