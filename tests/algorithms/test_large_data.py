import math

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

from algorithms import LR
from algorithms.kernels.smote import find_neighbours, uniforms
from algorithms.quasi_newton import fit_large
from dgps import GaussianDGP

pytestmark = pytest.mark.filterwarnings("error")


def tight_fit(X, y, C, weight=None):
    model = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-13, max_iter=200)
    model.fit(X, y, weight)
    return np.append(model.coef_, model.intercept_)


@pytest.mark.parametrize("seed", range(12))
def test_the_quasi_newton_fit_matches_a_tight_scikit_learn(seed):
    random = np.random.default_rng(seed)
    rows, features = [(150, 200), (1500, 60), (20_000, 20)][seed % 3]
    C = [1.0, 0.01, 30.0, math.inf if rows > 150 else 1.0][seed % 4]
    X, _, y, _ = GaussianDGP(rows, 1, features, 0.2, correlation=random.uniform(0, 0.9)).sample(
        seed
    )
    X = X * random.uniform(0.3, 5, features) + random.normal(size=features)
    weight, found = random.uniform(0.2, 3, rows), np.empty(features + 1)
    assert fit_large(X, y, weight, 1 / C, found)
    np.testing.assert_allclose(found, tight_fit(X, y, C, weight), rtol=0, atol=1e-6)


@pytest.fixture
def large():
    X, _, y, _ = GaussianDGP(12_000, 1, 20, 0.2).sample(0)
    return X, y


def test_large_awkward_columns_still_converge(large):
    X, y = large
    X[:, 0], X[:, 1], X[:, 2] = 7, X[:, 3], X[:, 2] * 100
    X[:, 4] = np.isin(np.arange(len(y)), [*np.flatnonzero(y)[1:3], *np.flatnonzero(1 - y)[1:3]])
    model = LR().fit(X, y)
    np.testing.assert_allclose(model.coef_[0], tight_fit(X, y, 1.0)[:-1], rtol=0, atol=1e-6)


@pytest.mark.parametrize("separating_rows", [3, 60, 3000])
def test_large_separable_data_is_reported(large, separating_rows):
    X, y = large
    X[:, 0] = np.isin(np.arange(len(y)), np.flatnonzero(y)[:separating_rows])
    with pytest.warns(UserWarning, match="separable"):
        LR(math.inf).fit(X, y)


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_large_data_that_is_not_finite_is_refused(large, value):
    X, y = large
    X[5001, 3] = value
    with pytest.raises(ValueError, match="NaN"):
        LR().fit(X, y)


@pytest.mark.parametrize("features", [3, 12])
def test_neighbours_of_many_rows_match_scikit_learn(features):
    points = 1000 + np.random.default_rng(0).standard_normal((2300, features))
    expected = NearestNeighbors(algorithm="ball_tree").fit(points).kneighbors()[1]
    np.testing.assert_array_equal(find_neighbours(points, 5, np.empty((3, 0))), expected)


def test_smotes_random_numbers_are_splitmix64s_and_uniform():
    # The first output for seed 0, from the generator's reference implementation.
    assert uniforms(0, 1)[0, 0] == (0xE220A8397B1DCDAF >> 11) / 2**53
    assert stats.kstest(np.ravel([uniforms(seed, 20) for seed in range(500)]), "uniform")[1] > 1e-3
