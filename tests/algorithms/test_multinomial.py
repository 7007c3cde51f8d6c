import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from algorithms import LR
from algorithms.kernels.newton import CONVERGED
from algorithms.logistic import ConvergenceWarning
from algorithms.many_coefficients import fit_without_hessians
from algorithms.ridge import candidates, compiled_losses, folds_of
from simulation_infrastructure.protocols import use_libraries

pytestmark = pytest.mark.filterwarnings("error")
# The first has few enough coefficients for a Hessian, and the second too many.
BOTH_METHODS = pytest.mark.parametrize("features", [4, 105])


def tight(C=1.0):
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12, max_iter=1000)


def overlapping(sizes, features, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(len(sizes)).repeat(sizes))
    centres = random.standard_normal((len(sizes), features)) / math.sqrt(features)
    return random.standard_normal((len(y), features)) + centres[y], y


def assert_same_posteriors(ours, theirs):
    assert_allclose(ours, theirs, rtol=0, atol=1e-6)


def steepest_slope(model, X, y, C=1.0):
    """The largest entry of the objective's gradient, for columns of unit spread."""
    misses = model.predict_proba(X) - np.eye(y.max() + 1)[y]
    slopes = (misses.T @ (X - X.mean(axis=0)) + model.coef_ / C) / np.maximum(X.std(axis=0), 1)
    return max(np.abs(slopes).max(), np.abs(misses.sum(axis=0)).max())


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("sizes", "features", "C"),
    [
        ((300, 150, 50), 5, 1),
        ((40, 900, 300, 70), 13, math.inf),
        ((1, 2, 3, 200), 3, 100),
        ((1, 1, 1), 1, 1),
        ((30,) * 12, 2, 1e-3),
        ((20, 10, 5), 150, 1),
        ((700, 500, 400), 105, math.inf),
        ((2, 60) * 12, 10, 10),
    ],
)
def test_the_fit_is_scikit_learns(sizes, features, C, weighted):
    X, y = overlapping(sizes, features)
    weight = np.random.default_rng(1).exponential(size=len(y)) if weighted else None
    ours, theirs = LR(C).fit(X, y, weight), tight(C).fit(X, y, weight)
    new = overlapping((300, 1, 1), features, seed=2)[0]
    assert_same_posteriors(ours.predict_proba(new), theirs.predict_proba(new))
    assert_array_equal(ours.predict(new), theirs.predict(new))
    assert_array_equal(ours.classes_, theirs.classes_)
    assert_allclose(ours.coef_, theirs.coef_, rtol=0, atol=1e-6, strict=True)
    assert_allclose(ours.intercept_, theirs.intercept_, rtol=0, atol=1e-6, strict=True)


@BOTH_METHODS
def test_without_a_penalty_units_and_redundant_columns_change_nothing(features):
    X, y = overlapping((600, 500, 400), features)
    one_hot = np.eye(3)[np.arange(len(y)) % 3]
    plain = np.column_stack([X, one_hot[:, 1:]])
    rescaled = (X + 1000) * np.logspace(-8, 8, features)
    awkward = np.column_stack([rescaled, one_hot, X[:, 0], np.full(len(y), 0.1)])
    expected = tight(math.inf).fit(plain, y).predict_proba(plain)
    assert_same_posteriors(LR(math.inf).fit(awkward, y).predict_proba(awkward), expected)


@BOTH_METHODS
def test_badly_scaled_columns_converge_under_a_penalty(features):
    X, y = overlapping((300, 100, 20), features)
    X = np.column_stack([(X + 5) * np.logspace(-6, 6, features), np.eye(3)[np.arange(420) % 3]])
    assert steepest_slope(LR().fit(X, y), X, y) < 1e-6


@BOTH_METHODS
@pytest.mark.parametrize("apart", [[0], [2], [0, 1, 2]])
def test_a_separable_class_warns_only_without_a_penalty(features, apart):
    X, y = overlapping((500, 400, 300), features)
    X[:, apart] += 20 * (y[:, None] == apart)
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LR(math.inf).fit(X, y)
    assert_array_equal(model.predict(X) == apart[0], y == apart[0])
    assert steepest_slope(LR(1e4).fit(X, y), X, y, 1e4) < 1e-6


@pytest.mark.parametrize(
    ("sizes", "features"), [((30, 20, 10), 8000), ((5,) * 150, 40), ((600, 300, 110), 1010)]
)
def test_many_features_or_classes_need_no_hessian(sizes, features):
    X, y = overlapping(sizes, features)
    tracemalloc.start()
    model = LR().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * ((len(sizes) - 1) * features) ** 2
    assert steepest_slope(model, X, y) < 1e-6


@BOTH_METHODS
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_a_value_that_is_not_finite_is_refused(features, value):
    X, y = overlapping((30, 20, 10), features)
    model = LR().fit(X, y)
    X[7, 1] = value
    with pytest.raises(ValueError, match="NaN, infinite"):
        model.predict(X)
    with pytest.raises(ValueError, match="NaN, infinite"):
        LR().fit(X, y)


@pytest.mark.parametrize("unweighted", [0, 1, 3])
def test_a_class_without_weight_gets_a_posterior_of_0(unweighted):
    X, y = overlapping((50, 40, 30, 20), 3)
    kept = y != unweighted
    with pytest.warns(UserWarning, match="no weight"):
        p = LR().fit(X, y, kept).predict_proba(X)
    expected = tight().fit(X[kept], y[kept]).predict_proba(X)
    assert_same_posteriors(p, np.insert(expected, unweighted, 0, axis=1))
    with pytest.raises(ValueError, match="two classes or more"):
        LR().fit(X, y, ~kept)


def test_the_losses_that_tune_c_are_scikit_learns():
    X, y = overlapping((90, 40, 20), 3)
    weight = np.random.default_rng(0).exponential(size=len(y))
    folds, grid = folds_of(y), candidates(weight.sum())
    losses = compiled_losses(X, y, weight, folds, grid)
    for point in (0, 12, 24):
        expected = 0
        for train, test in folds:
            p = tight(grid[point]).fit(X[train], y[train], weight[train]).predict_proba(X[test])
            expected += log_loss(y[test], p, sample_weight=weight[test], normalize=False)
        assert losses[point] == pytest.approx(expected, rel=1e-7)
    assert grid[losses.argmin()] == LR("cv").fit(X, y, weight).C_


def test_a_path_without_hessians_ends_at_each_optimum():
    X, y = overlapping((90, 40, 20), 6)
    ridges = np.array([1e4, 1, 1e-3, 0])
    fits, statuses = fit_without_hessians(X, y, np.ones(len(y)), ridges)
    assert (statuses == CONVERGED).all()
    for fit, C in zip(fits, [1e-4, 1, 1e3, math.inf], strict=True):
        assert_allclose(fit[:, :-1], tight(C).fit(X, y).coef_, rtol=0, atol=1e-6)


def test_both_engines_tune_c_beside_a_class_of_one_row():
    X, y = overlapping((40, 1, 3), 1)
    ours, twin = LR("cv"), LR("cv")
    use_libraries(twin)
    assert ours.fit(X, y).C_ == twin.fit(X, y).C_ != 1
    assert_allclose(ours.predict_proba(X), twin.predict_proba(X), atol=5e-3)
    assert_array_equal(twin.classes_, [0, 1, 2])
