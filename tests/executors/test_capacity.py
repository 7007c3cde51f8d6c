import sys
import tracemalloc

import psutil
import pytest

from algorithms import LR
from dgps import GaussianDGP
from simulation_infrastructure import InputError, run
from simulation_infrastructure.executors import capacity
from simulation_infrastructure.planning.planner import working_bytes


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


@pytest.mark.parametrize(
    ("listed", "root", "limit", "usage", "cached"),
    [
        ("0::/job/step\n", "", "memory.max", "memory.current", "inactive_file"),
        (
            "4:memory:/job/step\n1:cpu:/\n0::/\n",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ),
    ],
)
@pytest.mark.parametrize("limited", ["", "job", "job/step"])
def test_a_cgroup_has_its_limit_less_what_it_cannot_give_back(
    tmp_path, monkeypatch, listed, root, limit, usage, cached, limited
):
    (tmp_path / root / "job/step").mkdir(parents=True)
    (tmp_path / root / "job/step" / limit).write_text("max\n")
    for name, text in {limit: "9000\n", usage: "7000\n", "memory.stat": f"{cached} 500\n"}.items():
        (tmp_path / root / limited / name).write_text(text)
    (tmp_path / "own").write_text(listed)
    monkeypatch.setattr(capacity, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(capacity, "_CGROUPS", tmp_path)
    assert capacity.available_bytes() == 2500


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_limit_on_addresses_bounds_the_memory_and_the_workers(monkeypatch):
    limit = psutil.Process().memory_info().vms + 400_000_000
    monkeypatch.setattr("resource.getrlimit", lambda _: (limit, limit))
    said = []
    assert capacity.affordable_workers([(10, "a")], 64, said.append) == 3
    assert "ulimit -v" in said[0]
    with pytest.raises(InputError, match=r"0\.\d+ GB of memory is available"):
        capacity.affordable_workers([(10**9, "a")], 1, said.append)


def test_the_default_is_as_many_workers_as_the_cpu_quota_allows(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda _: 1)
    assert capacity.affordable_workers([], None, print) == 1
