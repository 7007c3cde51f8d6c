import numpy as np
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="session")
def draw():
    """A function that gives overlapping Gaussian classes of the given sizes, in random order."""

    def classes(sizes=(270, 30), features=2, seed=0):
        random = np.random.default_rng(seed)
        y = random.permutation(np.arange(len(sizes)).repeat(sizes))
        return random.standard_normal((len(y), features)) + y[:, None], y

    return classes


@pytest.fixture(scope="module", autouse=True)
def _one_blas_thread():
    """As in a run. On busy cores, the threads of many small fits only wait for each other."""
    with threadpool_limits(1):
        yield
