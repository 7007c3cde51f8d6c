"""Correlated normal features, which GaussianDGP and LogisticDGP share."""

from functools import lru_cache

import numpy as np

from simulation_infrastructure.common.errors import check_integer, check_number
from simulation_infrastructure.numerics import Floats


class CorrelatedFeatures:
    """A base for a DGP with these three arguments. It checks them and correlates the features."""

    n_features: int
    correlation: float
    n_correlated: int | None

    @property
    def _block(self) -> int:
        return self.n_features if self.n_correlated is None else self.n_correlated

    @property
    def _cholesky(self) -> Floats:
        return _cholesky_factor(self.n_features, self.correlation, self._block)

    def _check_correlation(self) -> None:
        check_integer("n_features", self.n_features, 1, 10_000)
        if self.n_correlated is not None:
            check_integer("n_correlated", self.n_correlated, 0, self.n_features)
        # Below this bound the matrix is not positive definite.
        check_number("correlation", self.correlation, -1 / max(self._block - 1, 1), 1, "()")

    def _features(self, normals: Floats) -> Floats:
        """Turn each dataset's independent normals into features, by dataset, row and feature."""
        X = normals.reshape(len(normals), -1, self.n_features)
        return X @ self._cholesky.T if self.correlation else X

    def _whitened(self, X: Floats) -> Floats:
        """The rows of `X` with their correlation undone."""
        if not self.correlation:
            return np.ascontiguousarray(X, dtype=np.float64)
        return X @ _inverse_factor(self.n_features, self.correlation, self._block).T


@lru_cache(maxsize=16)
def _cholesky_factor(n_features: int, correlation: float, n_correlated: int) -> Floats:
    """Factorise the matrix in which only the first `n_correlated` features are correlated."""
    matrix = np.zeros((n_features, n_features))
    matrix[:n_correlated, :n_correlated] = correlation
    np.fill_diagonal(matrix, 1)
    return np.asarray(np.linalg.cholesky(matrix))


@lru_cache(maxsize=16)
def _inverse_factor(n_features: int, correlation: float, n_correlated: int) -> Floats:
    return np.asarray(np.linalg.inv(_cholesky_factor(n_features, correlation, n_correlated)))
