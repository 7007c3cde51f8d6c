import os
import random
import signal
import sys

import numpy as np
import pytest
import sklearn
from threadpoolctl import threadpool_info, threadpool_limits

from simulation_infrastructure import Interrupted


class Configured:
    name = "Configured"

    def __init__(self):
        np.random.seed(1)

    def fit(self, X, y):
        assert sklearn.get_config()["transform_output"] == "pandas"
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}

    def predict(self, X):
        return np.random.randint(2, size=len(X))


class Interrupting(Configured):
    def __init__(self):
        pass

    def fit(self, X, y):
        raise KeyboardInterrupt


def process_state():
    return (
        {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()},
        dict(os.environ),
        signal.getsignal(signal.SIGINT),
        np.random.get_state()[1].tolist(),
        random.getstate(),
        list(sys.path),
    )


@pytest.mark.parametrize("executor", ["threads", "processes", "dask"])
def test_settings_reach_the_workers_and_the_process_is_left_as_it_was(simulate, executor):
    if executor == "dask":
        pytest.importorskip("distributed")
    with threadpool_limits(3), sklearn.config_context(transform_output="pandas"):
        before = process_state()
        results = simulate(Configured, executor=executor, workers=1)
        assert process_state() == before
    assert results.rows().error.isna().all()


def test_an_interrupted_run_leaves_the_process_as_it_was(simulate):
    with threadpool_limits(3):
        before = process_state()
        with pytest.raises((KeyboardInterrupt, Interrupted)):
            simulate(Interrupting, executor="threads", workers=1)
        assert process_state() == before
