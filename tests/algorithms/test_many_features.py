import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from algorithms import LR, RUS, SMOTE, ClassWeights, Firth
from algorithms.logistic import ConvergenceWarning
from algorithms.many_features import RowSpace, fit_by_gradients, path_losses
from dgps import GaussianDGP
from simulation_infrastructure import InputError

pytestmark = pytest.mark.filterwarnings("error")


def table(rows, features, correlated=False):
    random = np.random.default_rng(rows)
    y = (np.arange(rows) % 4 == 0).astype(np.int64)
    X = random.normal(size=(rows, features)) + 0.1 * y[:, None]
    return X + correlated * random.normal(size=(rows, 1)), y


def tight_fit(X, y, C=1.0, weight=None):
    model = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-13, max_iter=200)
    return model.fit(X, y, weight)


def assert_same_fit(ours, theirs):
    assert_allclose(ours.coef_, theirs.coef_, rtol=0, atol=1e-6)
    assert_allclose(ours.intercept_, theirs.intercept_, rtol=0, atol=1e-6)


@pytest.mark.parametrize("shape", [(21, 120), (50, 400), (262, 260), (903, 260)])
@pytest.mark.parametrize(("C", "correlated"), [(1.0, False), (1.0, True), (0.001, True), (30, 0)])
def test_gradients_alone_reach_the_optimum(shape, C, correlated):
    X, y = table(*shape, correlated)
    weight = np.random.default_rng(0).integers(0, 4, len(y)) / 2
    assert fit_by_gradients(X, y, weight, 1 / C)[1] == 0
    assert_same_fit(LR(C).fit(X, y, weight), tight_fit(X, y, C, weight))


@pytest.mark.parametrize("rows", [60, 320])
def test_awkward_columns_reach_the_optimum(rows):
    X, y = table(rows, 300)
    X *= np.geomspace(0.01, 300, 300)
    X[:, 0], X[:, 1], X[:, 2] = 7, X[:, 3], X[:, 2] + 50
    assert_same_fit(LR().fit(X, y), tight_fit(X, y))


def test_a_fit_in_the_space_of_the_rows_is_the_fit_to_all_features():
    X, y = table(30, 300)
    X[1] = X[0]
    space, expected = RowSpace(X + 2), tight_fit(X + 2, y)
    reduced = tight_fit(space.rows, y)
    found = space.restored(np.append(reduced.coef_, reduced.intercept_))
    assert_allclose(found, np.append(expected.coef_, expected.intercept_), rtol=0, atol=1e-8)


@pytest.mark.parametrize("model", [LR(), LR("cv"), ClassWeights(), SMOTE(), RUS()], ids=repr)
def test_memory_grows_with_the_table_and_not_with_its_width_squared(model):
    X, y = table(40, 8000)
    model.fit(X[:, :300], y)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * X.nbytes


@pytest.mark.parametrize("conflicting", [False, True])
def test_wide_data_without_a_penalty_is_reported_as_separable(conflicting):
    X, y = table(40, 3000)
    if conflicting:
        X[1] = X[0]
    with pytest.warns(ConvergenceWarning, match="separable"):
        p = LR(math.inf).fit(X, y).predict_proba(X)[:, 1]
    assert_allclose(p, [0.5, 0.5, *y[2:]] if conflicting else y, atol=0.01)


@pytest.mark.parametrize("value", [math.nan, math.inf])
@pytest.mark.parametrize("C", [1.0, "cv"])
def test_wide_data_that_is_not_finite_is_refused(value, C):
    X, y = table(40, 3000)
    X[17, 3] = value
    with pytest.raises(ValueError, match="NaN"):
        LR(C).fit(X, y)


@pytest.mark.parametrize("rows", [40, 160])
def test_the_losses_for_tuning_match_scikit_learn(rows):
    (X, y), ridges = table(rows, 260, correlated=True), np.array([1000, 30, 1, 0.01, 0])
    train, test = np.split(np.arange(rows), [rows * 3 // 4])
    losses = path_losses(X, y, np.ones(rows), [(train, test)], ridges)
    fits = [tight_fit(X[train], y[train], 1 / ridge) for ridge in ridges[:-1]]
    expected = [-np.log(fit.predict_proba(X)[test, y[test]]).sum() for fit in fits]
    assert_allclose(losses, [*expected, math.inf], rtol=2e-3)


def test_a_wide_simulation_fits_lr_and_refuses_firth(simulate):
    dgp = GaussianDGP(30, 20, 10_000, prevalence=0.4)
    rows = simulate([LR, Firth], dgp, replicates=2).rows().set_index("algorithm")
    assert rows.loc["LR", "error"].isna().all()
    assert rows.loc["Firth", "error"].str.contains("more rows than features").all()


def test_firth_refuses_a_wide_table():
    with pytest.raises(InputError, match="30,000 features to 40 rows"):
        Firth().fit(*table(40, 30_000))
