"""Between single datasets and stacks of them."""

import math

import numpy as np

from simulation_infrastructure.common.errors import check_integer
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import DrawsStacks, Split


def sample_one(dgp: DrawsStacks, seed: int, most_seed: float = math.inf) -> Split:
    check_integer("seed", seed, 0, most_seed)
    X_train, X_test, y_train, y_test = dgp._sample_stack([seed])
    return X_train[0], X_test[0], y_train[0], y_test[0]


def split_at(n_train: int, X: Floats, y: Ints) -> Split:
    """A stack of one is not copied, as its parts are contiguous already."""
    packed = np.ascontiguousarray
    train, test = np.s_[:, :n_train], np.s_[:, n_train:]
    return packed(X[train]), packed(X[test]), packed(y[train]), packed(y[test])
