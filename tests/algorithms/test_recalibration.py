import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from algorithms import LR, RUS, Recalibrate
from algorithms.logistic import ConvergenceWarning
from dgps import LogisticDGP
from simulation_infrastructure import run
from simulation_infrastructure.common.errors import InputError

METHODS = ["intercept", "logistic"]


def test_the_intercept_solves_the_score_equation_on_the_original_rows(draw):
    X, y = draw((400, 40), 3)
    base = RUS(random_state=0)
    model = Recalibrate(base).fit(X, y)
    z = logit(base.fit(X, y).predict_proba(X)[:, 1])
    shift = brentq(lambda a: expit(z + a).sum() - y.sum(), -20, 20)
    assert (model.intercept_, model.slope_) == pytest.approx((shift, 1))
    assert_allclose(model.predict_proba(X)[:, 1], expit(z + shift))
    assert_array_equal(model.predict(X), z + shift > 0)


def test_the_slope_is_scikit_learns(draw):
    X, y = draw((400, 40), 3)
    z = logit(LR(0.01).fit(X, y).predict_proba(X)[:, 1:])
    expected = LogisticRegression(C=math.inf, solver="newton-cholesky", tol=1e-12).fit(z, y)
    model = Recalibrate(LR(0.01), "logistic").fit(X, y)
    assert_allclose(model.predict_proba(X), expected.predict_proba(z), atol=1e-8)
    assert model.slope_ == pytest.approx(expected.coef_.item())


@pytest.mark.parametrize("p", [0, 1e-9, 0.5, 1])
def test_a_constant_posterior_becomes_the_prevalence(p):
    X, y = np.full((1, 50), float(p)), (np.arange(50)[None] < 5).astype(np.int64)
    for method in METHODS:
        assert_allclose(Recalibrate(method=method)._fit_stack(X, y, [0]).predict(X)[1], 0.1)


def test_a_base_that_memorises_needs_folds(draw):
    X, y = draw((200, 50), 3)
    tree = DecisionTreeClassifier(random_state=0)
    with pytest.warns(ConvergenceWarning), pytest.warns(UserWarning, match="cv=5"):
        Recalibrate(tree, "logistic").fit(X, y)
    p = Recalibrate(tree, "logistic", cv=5, random_state=0).fit(X, y).predict_proba(X)
    assert p.min() > 0.05


@pytest.mark.parametrize("method", METHODS)
def test_a_stack_gives_the_bits_of_single_fits(draw, method):
    X, y = draw((90, 21), 2)
    single = Recalibrate(LR(0.1), method).fit(X, y)
    p = np.tile(LR(0.1).fit(X, y).predict_proba(X)[:, 1], (3, 1))
    p[0] = math.nan
    fitted = single._fit_stack(p, np.array([y, y, 0 * y]), [0] * 3)
    assert_array_equal(fitted.predict(p)[1][1], single.predict_proba(X)[:, 1])
    assert fitted.unsettled[1:].tolist() == [False, True]


def test_in_a_study_it_shares_the_base_and_is_measured_against_the_plain_learner():
    models = [RUS(), Recalibrate(RUS()), Recalibrate()]
    results = run(LogisticDGP(), models, replicates=5, metrics=["auc", "iloss"], workers=1)
    means = results.summary().set_index(["algorithm", "metric"])["mean"]
    assert means["RUS+Recalibrate", "auc"] == means["RUS", "auc"]
    assert means["Recalibrate", "iloss"] == pytest.approx(0, abs=1e-9)
    assert 0 < means["RUS+Recalibrate", "iloss"] < means["RUS", "iloss"]


def test_bad_input_is_refused(draw):
    with pytest.raises(InputError, match="isotonic"):
        Recalibrate(method="isotonic")
    with pytest.raises(ValueError, match="two classes"):
        Recalibrate().fit(*draw((9, 9, 9), 2))
