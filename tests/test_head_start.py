import subprocess

import pytest
from numba.core import event

from dgps import GaussianDGP
from simulation_infrastructure import head_start, run, runner


def test_the_default_study_calls_each_kernel_with_the_types_compiled_ahead():
    run("default", replicates=1, workers=1, quiet=True)
    for kernel, types in head_start.LATER_KERNELS.items():
        assert types in kernel.signatures, kernel


@pytest.fixture
def processes(monkeypatch):
    started, start = [], subprocess.Popen

    def recorded(command, **options):
        process = start(command, **options)
        if head_start.__name__ in command:
            started.append(process)
        return process

    monkeypatch.setattr(subprocess, "Popen", recorded)
    return started


def run_as_if_compiling(monkeypatch, workers):
    def compile_and_run(feed, run_feed=runner._Feed.run):
        event.start_event("numba:compile")
        event.end_event("numba:compile")
        run_feed(feed)

    monkeypatch.setattr(runner._Feed, "run", compile_and_run)
    return run(GaussianDGP, replicates=2, workers=workers, executor="threads", quiet=True)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_second_worker_allows_a_second_process_which_ends_with_the_run(
    monkeypatch, processes, workers
):
    run_as_if_compiling(monkeypatch, workers)
    assert [process.returncode is not None for process in processes] == [True] * (workers - 1)


def test_a_run_goes_on_where_no_process_can_start(monkeypatch):
    def refuse():
        raise OSError("no more processes")

    monkeypatch.setattr(runner, "compiling_ahead", refuse)
    assert run_as_if_compiling(monkeypatch, 2).summary()["mean"].notna().all()


def test_the_second_process_compiles_without_an_error(processes):
    with head_start.compiling_ahead():
        assert processes[0].wait() == 0
