import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.naive_bayes import GaussianNB

from algorithms import LR, ROS, RUS, SMOTE, ClassWeights, Resampling
from algorithms.kernels.smote import nearest_neighbours

CORRECTIONS = [ClassWeights, SMOTE, RUS, ROS, Resampling]


def build(kind, C=1.0, seed=0):
    if kind is LR:
        return LR(C)
    return kind(LR(C)) if kind is ClassWeights else kind(LR(C), random_state=seed)


def alone(model, X, y, X_test):
    """None where it warns or raises."""
    with warnings.catch_warnings(action="error"):
        try:
            return model.fit(X, y).predict(X_test), model.predict_proba(X_test)[:, 1]
        except (ValueError, UserWarning):
            return None


@pytest.mark.parametrize("kind", [LR, *CORRECTIONS])
@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32 - 1),
    size=st.integers(1, 7),
    rows=st.sampled_from([2, 13, 64, 301, 1400]),
    features=st.sampled_from([1, 2, 3, 8, 17]),
    C=st.sampled_from([0.01, 1, math.inf]),
)
def test_a_stack_gives_the_bits_of_single_fits(kind, seed, size, rows, features, C):
    random = np.random.default_rng(seed)
    shares = random.choice([0, 0.01, 0.1, 0.3, 0.5, 0.8, 1], (size, 1))
    y = (random.random((size, rows)) < shares).astype(np.int64)
    shifts = random.choice([0.3, 1, 6], (size, 1, 1))
    X = random.standard_normal((size, rows, features)) + shifts * y[..., None]
    X_test = random.standard_normal((size, random.integers(1, 900), features))
    for table in (*X, *X_test):
        if random.random() < 0.1:
            table[random.integers(len(table)), -1] = random.choice([math.nan, math.inf])
    seeds = random.integers(2**32, size=size).tolist()

    fitted = build(kind, C)._fit_stack(X, y, seeds)
    labels, p = fitted.predict(X_test)
    for index in range(size):
        expected = alone(build(kind, C, seeds[index]), X[index], y[index], X_test[index])
        if expected is not None and not fitted.unsettled[index]:
            assert_array_equal(labels[index], expected[0])
            assert_array_equal(p[index], expected[1])
        else:
            assert fitted.unsettled[index]
            # With equal classes, a single SMOTE needs no neighbours and so does not warn.
            assert expected is None or (kind is SMOTE and rows == 2)


def test_a_fit_for_quasi_newton_steps_is_left_unsettled(draw):
    X, y = draw((1000, 1000), 40)
    assert LR()._fit_stack(X[None], y[None], [0]).unsettled.all()


@pytest.mark.parametrize("kind", CORRECTIONS)
def test_only_a_correction_of_lr_itself_fits_stacks(kind):
    assert kind()._fits_stacks()
    assert not kind(GaussianNB())._fits_stacks()


def test_smote_with_categories_fits_no_stacks():
    assert not SMOTE(category_columns=[(0, 2)])._fits_stacks()


@pytest.mark.parametrize("jitter", [0, 2.0**-46])
def test_tied_and_nearly_tied_neighbours_keep_their_order(jitter):
    random = np.random.default_rng(0)
    points = random.integers(0, 30, (90, 1)) + jitter * random.integers(0, 4, (90, 1))
    distances = np.square(points - points.T, dtype=float) + np.diag(np.full(90, np.inf))
    found = np.empty((90, 5), np.int64)
    nearest_neighbours(points.astype(float), (np.arange(90)[None] + 0.5) / 90, found)
    assert_array_equal(found, distances.argsort(kind="stable")[:, :5])
