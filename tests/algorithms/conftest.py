import numpy as np
import pytest


@pytest.fixture(scope="session")
def draw():
    """A function that gives overlapping Gaussian classes of the given sizes, in random order."""

    def classes(sizes=(270, 30), features=2, seed=0):
        random = np.random.default_rng(seed)
        y = random.permutation(np.arange(len(sizes)).repeat(sizes))
        return random.standard_normal((len(y), features)) + y[:, None], y

    return classes
