import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from dgps.datasets.labelled import LabelledTable, encode_fold

TRAIN, TEST = np.arange(10, 50), np.arange(10)


def encoded(features, is_category=(False, True, False, True)):
    dataset = LabelledTable("d", features, is_category, np.arange(50) % 2)
    return encode_fold(dataset, TRAIN, TEST)


@pytest.fixture
def features():
    rng = np.random.default_rng(0)
    values = rng.normal(5, 3, (50, 4))
    values[:, [1, 3]] = rng.integers(0, 3, (50, 2))
    values[rng.random((50, 4)) < 0.15] = np.nan
    values[0, 1] = 7
    return values


def test_matches_scikit_learn(features):
    numbers, codes = features[:, [0, 2]], np.nan_to_num(features[:, [1, 3]], nan=-1)
    scale = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(numbers[TRAIN])
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(codes[TRAIN])
    expected = np.hstack([scale.transform(numbers), one_hot.transform(codes)])
    X_train, X_test, groups = encoded(features)
    np.testing.assert_allclose(X_train, expected[TRAIN], atol=1e-12)
    np.testing.assert_allclose(X_test, expected[TEST], atol=1e-12)
    assert groups == ((2, 6), (6, 10))


def test_a_test_row_affects_no_other_row(features):
    X_train, X_test, _ = encoded(features)
    features[TEST[1:]] = [1e9, 9, np.nan, 8]
    again_train, again_test, _ = encoded(features)
    np.testing.assert_array_equal(again_train, X_train)
    np.testing.assert_array_equal(again_test[0], X_test[0])


def test_the_dataset_is_unchanged(features):
    before = features.copy()
    encoded(features)
    np.testing.assert_array_equal(features, before)


@pytest.mark.parametrize("value", [0.1, np.nan])
def test_a_column_that_training_never_saw_vary_is_zero(value):
    column = np.full((50, 1), value)
    column[TEST] = 3
    X_train, X_test, _ = encoded(column, (False,))
    assert not X_train.any()
    assert not X_test.any()


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_extreme_scales_give_the_same_columns(features, scale):
    np.testing.assert_allclose(
        encoded(features * [scale, 1, 1, 1])[0], encoded(features)[0], atol=1e-12
    )
