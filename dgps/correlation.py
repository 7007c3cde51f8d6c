"""The correlation matrix that the known-truth DGPs share."""

from functools import lru_cache

import numpy as np

from simulation_infrastructure.arrays import Floats
from simulation_infrastructure.errors import check_integer, check_number


def check_correlation(n_features: int, correlation: float, n_correlated: int | None) -> None:
    check_integer("n_features", n_features, 1, 10_000)
    if n_correlated is not None:
        check_integer("n_correlated", n_correlated, 0, n_features)
    block = n_features if n_correlated is None else n_correlated
    # Below this bound the matrix is not positive definite.
    check_number("correlation", correlation, -1 / max(block - 1, 1), 1, "()")


@lru_cache(maxsize=16)
def cholesky_factor(n_features: int, correlation: float, n_correlated: int | None) -> Floats:
    """Of a unit diagonal with `correlation` among the first `n_correlated` features (None: all)."""
    matrix = np.zeros((n_features, n_features))
    matrix[:n_correlated, :n_correlated] = correlation
    np.fill_diagonal(matrix, 1)
    return np.asarray(np.linalg.cholesky(matrix))
