import math

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from dgps import LogisticDGP
from simulation_infrastructure import InputError

ROWS = 400_000


@pytest.mark.parametrize(
    ("prevalence", "auc", "correlation"),
    [(0.5, 0.7, 0.0), (0.02, 0.85, 0.3), (0.1, 0.999, -0.2), (0.2, 0.5, 0.0)],
)
def test_has_the_auc_and_prevalence_asked_for(prevalence, auc, correlation):
    dgp = LogisticDGP(ROWS, 1, 4, prevalence, auc, correlation, 3)
    X, _, y, _ = dgp.sample(0)
    assert y.mean() == pytest.approx(prevalence, abs=4 * math.sqrt(prevalence / ROWS))
    # The variance of an AUC is at most auc * (1 - auc) over the size of the smaller class.
    bound = 4 * math.sqrt(auc * (1 - auc) / y.sum())
    assert roc_auc_score(y, X.sum(axis=1)) == pytest.approx(auc, abs=bound)


def test_a_large_fit_recovers_the_true_posterior():
    dgp = LogisticDGP(ROWS, 100, 3)
    X, X_test, y, _ = dgp.sample(0)
    fitted = LogisticRegression(C=math.inf, tol=1e-8).fit(X, y).predict_proba(X_test)[:, 1]
    assert fitted == pytest.approx(dgp.true_posterior(X_test), abs=0.01)


@pytest.mark.parametrize(("correlation", "n_correlated"), [(0.0, None), (0.6, None), (-0.7, 2)])
def test_beta_gives_the_model_and_its_prevalence(correlation, n_correlated):
    beta = [-2.5, 1.0, 0.8, -0.3]
    options = {"correlation": correlation, "n_correlated": n_correlated}
    dgp = LogisticDGP(ROWS, 5, beta=beta, n_noise_features=1, **options)
    X, X_test, y, _ = dgp.sample(0)
    fit = LogisticRegression(C=math.inf, tol=1e-8).fit(X, y)
    assert [dgp.intercept, *dgp.coefficients] == [*beta, 0]
    assert [*fit.intercept_, *fit.coef_[0]] == pytest.approx([*beta, 0], abs=0.04)
    assert dgp.weights[1] == pytest.approx(y.mean(), abs=4 * math.sqrt(y.mean() / ROWS))
    assert dgp.true_posterior(X_test) == pytest.approx(expit(beta[0] + X_test[:, :3] @ beta[1:]))


def test_a_solved_design_is_the_same_when_given_as_beta():
    solved = LogisticDGP(n_features=4, prevalence=0.03, correlation=0.3, n_correlated=3)
    beta = np.append(solved.intercept, solved.coefficients)
    given = LogisticDGP(beta=beta, correlation=0.3, n_correlated=3)
    assert given.weights == pytest.approx(solved.weights, abs=1e-10)
    assert (given.n_features, given.slope) == (4, solved.slope)
    assert all(map(np.array_equal, given.sample(1), solved.sample(1)))


def test_noise_leaves_the_other_columns_and_the_labels_alone():
    plain, noisy = (LogisticDGP(20_000, correlation=0.5, n_noise_features=n) for n in (0, 3))
    (X, _, y, _), (wider, _, same, _) = plain.sample(2), noisy.sample(2)
    assert np.array_equal(wider[:, :2], X)
    assert np.array_equal(same, y)
    assert np.cov(wider.T)[2:] == pytest.approx(np.eye(5)[2:], abs=0.04)
    assert noisy.true_posterior(wider) == pytest.approx(plain.true_posterior(X))


def test_a_description_has_only_the_arguments_in_use():
    start = "LogisticDGP(n_train_samples=600, n_test_samples=200, n_features="
    rest = "correlation=0.0, n_correlated=None"
    assert repr(LogisticDGP()) == f"{start}2, prevalence=0.1, auc=0.85, {rest})"
    assert repr(LogisticDGP(beta=[-1, 2])) == f"{start}1, {rest}, beta=(-1.0, 2.0))"
    assert not {"beta", "n_noise_features"} & vars(LogisticDGP()).keys()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"beta": [-1, 1], "auc": 0.7}, "auc = 0.7"),
        ({"beta": [-1, 1], "prevalence": 0.2}, "prevalence = 0.2"),
        ({"beta": [-1, 1, 1, 1], "n_features": 4}, "n_features is 4.*3 coefficients"),
        ({"beta": [-1]}, "the intercept and then"),
        ({"beta": 0.5}, "the intercept and then"),
        ({"beta": "-1, 1"}, "the intercept and then"),
        ({"beta": [-1, [1, 2]]}, "each number in beta"),
        ({"beta": [-1, math.nan]}, "each number in beta"),
        ({"beta": [-40, 1]}, "Move the intercept"),
        ({"n_noise_features": -1}, "n_noise_features"),
    ],
)
def test_bad_designs_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        LogisticDGP(**arguments)
