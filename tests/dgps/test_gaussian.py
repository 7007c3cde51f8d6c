import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal, norm
from sklearn.metrics import roc_auc_score

from dgps import GaussianDGP
from simulation_infrastructure.common.errors import InputError


def carriero(features, **options):
    block = {"correlation": 0.2, "n_correlated": features * 3 // 4}
    return GaussianDGP(n_features=features, variance_ratio=0.7, **block, **options)


def covariance(dgp):
    block = dgp.n_features if dgp.n_correlated is None else dgp.n_correlated
    inside = np.arange(dgp.n_features) < block
    return np.where(np.eye(dgp.n_features), 1, dgp.correlation * np.outer(inside, inside))


@pytest.mark.parametrize(("features", "shift"), [(8, 0.6043), (16, 0.4854)])
def test_carrieros_shifts(features, shift):
    assert round(carriero(features).shift, 4) == shift


@pytest.mark.parametrize(
    "dgp",
    [
        GaussianDGP(200_000),
        GaussianDGP(200_000, n_features=3, prevalence=0.5, auc=0.6, correlation=-0.3),
        carriero(8, n_train_samples=200_000, prevalence=0.2),
    ],
)
def test_a_large_sample_has_what_was_asked_for(dgp):
    X, _, y, _ = dgp.sample(0)
    S = covariance(dgp)
    # Each tolerance is about four standard errors in its worst case.
    assert y.mean() == pytest.approx(dgp.prevalence, abs=0.0045)
    assert roc_auc_score(y, np.linalg.solve(S, X.T).sum(axis=0)) == pytest.approx(
        dgp.auc, abs=0.006
    )
    assert_allclose(np.cov(X[y == 0].T), S, atol=0.02)
    assert_allclose(np.cov(X[y == 1].T), dgp.variance_ratio * S, atol=0.04)
    assert_allclose(X[y == 1].mean(axis=0), dgp.shift, atol=0.03)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    features=st.integers(1, 8),
    block=st.none() | st.integers(0, 8),
    prevalence=st.floats(0.001, 0.999),
    auc=st.floats(0.5, 0.999),
    ratio=st.floats(0.2, 5),
    correlation=st.floats(-0.1, 0.9),
)
def test_shift_and_true_posterior_match_scipy(features, block, prevalence, auc, ratio, correlation):
    block = block and min(block, features)
    dgp = GaussianDGP(50, 1, features, prevalence, auc, ratio, correlation, block)
    S, mean, X = covariance(dgp), np.full(features, dgp.shift), dgp.sample(0)[0]
    assert norm.cdf(np.sqrt(mean @ np.linalg.solve((1 + ratio) * S, mean))) == pytest.approx(auc)
    negative = (1 - prevalence) * multivariate_normal(0 * mean, S).pdf(X)
    positive = prevalence * multivariate_normal(mean, ratio * S).pdf(X)
    assert_allclose(dgp.true_posterior(X), positive / (negative + positive), rtol=1e-9)


def test_sizes_and_seeds():
    dgp = GaussianDGP(50, 7, 3, prevalence=0.01)
    assert [part.shape for part in dgp.sample(0)] == [(50, 3), (7, 3), (50,), (7,)]
    assert dgp.weights == (0.99, 0.01)
    assert_array_equal(dgp.sample(1)[0], dgp.sample(1)[0])
    assert not np.isin(dgp.sample(1)[0], dgp.sample(2)[0]).any()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("prevalence", 0),
        ("prevalence", 10),
        ("auc", 1),
        ("auc", 0.4),
        ("variance_ratio", 0),
        ("correlation", -0.5),
        ("n_correlated", 4),
        ("n_features", 0),
        ("n_train_samples", "600"),
    ],
)
def test_bad_arguments_are_refused(name, value):
    with pytest.raises(InputError, match=f"{name} must be .* got {value!r}"):
        GaussianDGP(**{"n_features": 3, name: value})


def test_label_shift_moves_only_the_test_rows_and_their_posterior():
    rows = 200_000
    shifted = GaussianDGP(500, rows, variance_ratio=0.7, test_prevalence=0.4)
    X, X_test, y, y_test = shifted.sample(0)
    plain = GaussianDGP(500, rows, variance_ratio=0.7).sample(0)
    assert np.array_equal(X, plain[0])
    assert np.array_equal(y, plain[2])
    assert shifted.weights == (0.9, 0.1)
    assert y_test.mean() == pytest.approx(0.4, abs=4 * np.sqrt(0.24 / rows))
    p = shifted.true_posterior(X_test)
    for part in (p < 0.3, p > 0.6):
        assert y_test[part].mean() == pytest.approx(p[part].mean(), abs=2 / np.sqrt(part.sum()))
    assert repr(shifted).endswith("n_correlated=None, test_prevalence=0.4)")
    assert repr(GaussianDGP()).endswith("n_correlated=None)")
    with pytest.raises(InputError, match="test_prevalence"):
        GaussianDGP(test_prevalence=0)


def test_noise_features_change_nothing_else():
    options = {"variance_ratio": 2, "correlation": 0.3, "test_prevalence": 0.3}
    plain, noisy = GaussianDGP(5000, **options), GaussianDGP(5000, **options, n_noise_features=3)
    (X, _, y, _), (wider, _, labels, _) = plain.sample(0), noisy.sample(0)
    assert np.array_equal(wider[:, :2], X)
    assert np.array_equal(labels, y)
    assert np.array_equal(noisy.true_posterior(wider), plain.true_posterior(X))
    assert np.cov(wider[y == 1, 2:].T) == pytest.approx(np.eye(3), abs=0.2)
    assert "n_noise_features" not in repr(plain) + str(vars(plain))
