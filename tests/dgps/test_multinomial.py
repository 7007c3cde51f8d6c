import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from dgps import LogisticDGP, MultinomialDGP
from simulation_infrastructure import run
from simulation_infrastructure.common.errors import InputError

BETA = [[-0.4, 0.5, -0.25, 1.0], [-1.7, 0.375, -1.5, 0.0]]


def shares_on_a_grid(beta, steps):
    """The trapezoid rule over the features themselves."""
    beta = np.vstack([np.zeros(len(beta[0])), beta])
    axes = np.meshgrid(*[np.linspace(-8, 8, steps)] * (beta.shape[1] - 1))
    X = np.column_stack([axis.ravel() for axis in axes])
    masses = special.softmax(-np.square(X).sum(axis=1) / 2)
    return masses @ special.softmax(beta[:, 0] + X @ beta[:, 1:].T, axis=1)


@pytest.mark.parametrize(
    ("beta", "steps"),
    [
        (BETA, 49),
        ([[-12, 2, 0], [-30, -5, 5]], 401),
        ([[0, 1], [-2, 3], [-1, -2], [0.5, 0]], 401),
        ([[0, 1, 0, 0], [-2, 1, 1, 0], [-4, 0, -1, 2], [-1, 0.5, 0.5, -1]], 49),
    ],
)
def test_weights_are_the_mean_posteriors(beta, steps):
    assert MultinomialDGP(beta).weights == pytest.approx(shares_on_a_grid(beta, steps), rel=1e-3)


def test_one_row_is_the_logistic_model():
    ours, logistic = MultinomialDGP([[-3, 1, -2]]), LogisticDGP(beta=[-3, 1, -2])
    X = ours.sample(0)[0]
    assert ours.weights == pytest.approx(logistic.weights, abs=1e-8)
    assert ours.true_posterior(X)[:, 1] == pytest.approx(logistic.true_posterior(X))
    rows = run(ours, "Bayes", replicates=2, metrics="proba_error,auc", quiet=True).rows()
    assert (rows.proba_error < 1e-12).all()
    assert (rows.auc > 0.8).all()


def test_scikit_learn_recovers_beta():
    dgp = MultinomialDGP(BETA, 100_000, n_noise_features=1)
    X, X_test, y, _ = dgp.sample(0)
    fit = LogisticRegression(C=1e9, tol=1e-8).fit(X, y)
    assert fit.coef_ - fit.coef_[0] == pytest.approx(dgp.coefficients, abs=0.05)
    assert fit.intercept_ - fit.intercept_[0] == pytest.approx(dgp.intercepts, abs=0.05)
    assert fit.predict_proba(X_test) == pytest.approx(dgp.true_posterior(X_test), abs=0.03)
    assert np.bincount(y) / len(y) == pytest.approx(dgp.weights, abs=0.006)


def test_a_stack_holds_each_seeds_sample_and_noise_changes_nothing_else():
    plain, noisy = MultinomialDGP(BETA, 31, 10), MultinomialDGP(BETA, 31, 10, n_noise_features=2)
    stack = noisy._sample_stack([4, 5, 6])
    for stacked, alone, without in zip(stack, noisy.sample(5), plain.sample(5), strict=True):
        assert np.array_equal(stacked[1], alone)
        assert np.array_equal(alone[:, :3] if alone.ndim == 2 else alone, without)
    assert stack[0].shape == (3, 31, 5)


def test_steep_coefficients_do_not_overflow():
    dgp = MultinomialDGP(np.array([[0, 1000], [0, -1000]]))
    assert dgp.true_posterior([[5], [-5]]).tolist() == [[0, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("beta", "message"),
    [
        ([-1, 1, 0], "a row for each class after class 0"),
        ([], "a row for each class after class 0"),
        ("beta", "a row for each class after class 0"),
        ([[1], [2]], "its intercept and then each coefficient"),
        ([[0, 1, 1], [0, 1]], "row 2 of beta has 2 numbers, but row 1 has 3"),
        ([[0, 1], [0, np.nan]], "row 2 of beta must be a number"),
        ([[0, "1"]], "row 1 of beta must be a number"),
        ([[0, 1], [-40, 1]], "class 2 a share under 1e-06. Raise the intercept of row 2"),
        ([[40, 1], [40, -1]], "class 0 a share under 1e-06. Lower the intercepts"),
    ],
)
def test_a_bad_beta_is_refused(beta, message):
    with pytest.raises(InputError, match=message):
        MultinomialDGP(beta)


def test_the_logistic_dgp_points_to_this_one():
    with pytest.raises(InputError, match="use MultinomialDGP"):
        LogisticDGP(beta=BETA)
