import tracemalloc

import pytest

from algorithms import LR
from dgps import GaussianDGP
from simulation_infrastructure import InputError, run
from simulation_infrastructure.executors import capacity
from simulation_infrastructure.planning.plan import working_bytes


def test_a_dataset_too_large_for_memory_is_refused_before_it_is_drawn(simulate):
    with pytest.raises(InputError, match=r"needs about [\d,.]+ GB.*fewer rows"):
        simulate(LR, GaussianDGP(n_train_samples=10**12))


def test_fewer_workers_run_where_not_all_fit(monkeypatch):
    monkeypatch.setattr(capacity, "available_bytes", lambda: 10**9)
    said = []
    assert capacity.affordable_workers([(10, "a"), (3 * 10**8, "b")], 8, said.append) == 3
    assert "'b'" in said[0]
    assert capacity.affordable_workers([(3 * 10**8, "b")], 2, said.append) == 2


@pytest.mark.parametrize("features", [2, 40])
def test_the_estimate_is_of_the_size_that_a_replicate_takes(features):
    dgp = GaussianDGP(20_000, 10_000, features, prevalence=0.02)
    run(dgp, replicates=1, workers=1, quiet=True)
    tracemalloc.start()
    run(dgp, replicates=1, workers=1, quiet=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak / 1.5 < working_bytes(dgp) < 3 * peak
