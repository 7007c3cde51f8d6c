from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split

from dgps import SKImbalancedTwoClassesDGP
from dgps.make_classification_stream import split_by_class
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.protocols import use_libraries


def assert_same_split(ours, theirs):
    for our_part, their_part in zip(ours, theirs, strict=True):
        assert_array_equal(our_part, their_part, strict=True)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32 - 1),
    train=st.integers(2, 300),
    test=st.integers(2, 300),
    positives=st.sampled_from([0.01, 0.05, 0.1, 1 / 3, 0.5, 0.8]),
    informative=st.integers(1, 9),
    noise=st.integers(0, 3),
    clusters=st.integers(1, 4),
    flip_y=st.sampled_from([0, 0.01, 0.5]),
    class_sep=st.sampled_from([0.1, 1, 2.7]),
)
def test_datasets_equal_scikit_learns(
    assert_same_draws, seed, train, test, positives, informative, noise, clusters, flip_y, class_sep
):
    weights, features = [1 - positives, positives], informative + noise
    shared = {
        "n_informative": informative,
        "n_redundant": 0,
        "n_clusters_per_class": min(clusters, 2 ** (informative - 1)),
        "flip_y": flip_y,
        "class_sep": class_sep,
    }
    X, y = make_classification(train + test, features, weights=weights, random_state=seed, **shared)
    assume(np.bincount(y, minlength=2).min() > 1)
    expected = train_test_split(X, y, test_size=test, stratify=y, random_state=seed)
    dgp = SKImbalancedTwoClassesDGP(train, test, weights, features, **shared)
    assert_same_draws(dgp.sample(seed), expected)


@pytest.mark.parametrize(
    "extra",
    [{"n_redundant": 1}, {"n_repeated": 1}, {"hypercube": False}, {"shift": 2}, {"scale": 3}],
)
def test_every_parameter_reaches_make_classification(extra):
    options = {"n_redundant": 0, **extra}
    X, y = make_classification(800, 3, weights=[0.9, 0.1], random_state=1, **options)
    expected = train_test_split(X, y, test_size=200, stratify=y, random_state=1)
    assert_same_split(SKImbalancedTwoClassesDGP(num_features=3, **extra).sample(1), expected)


@pytest.mark.parametrize(
    ("train", "test", "weights"),
    [
        (450, 150, (0.5, 0.5)),
        (450, 150, (0.9, 0.1)),
        (600, 1000, (0.99, 0.01)),
        (50, 50, (0.99, 0.01)),
        (40, 10, (0.99, 0.01)),
        (2, 1, (0.5, 0.5)),
        (10, 5, (1, 0)),
    ],
)
def test_both_engines_give_the_same_data_in_the_sizes_asked_for(
    assert_same_draws, train, test, weights
):
    fast, reference = (SKImbalancedTwoClassesDGP(train, test, weights) for _ in range(2))
    use_libraries(reference)
    for seed in range(25):
        split = fast.sample(seed)
        assert [part.shape for part in split] == [(train, 2), (test, 2), (train,), (test,)]
        assert len(np.unique(np.vstack(split[:2]), axis=0)) == train + test
        assert_same_draws(split, reference.sample(seed))


def test_threads_do_not_share_a_random_stream():
    dgp = SKImbalancedTwoClassesDGP()
    with ThreadPoolExecutor(4) as pool:
        for seed, split in enumerate(list(pool.map(dgp.sample, range(100)))):
            assert_same_split(split, dgp.sample(seed))


def test_a_single_feature_is_informative():
    dgp = SKImbalancedTwoClassesDGP(num_features=1, n_clusters_per_class=1)
    assert dgp.sample(0)[0].shape == (600, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": (0.9, 0.2)}, "must sum to 1"),
        ({"weights": (0.5, 0.3, 0.2)}, "shares of the two classes"),
        ({"weights": (1.1, -0.1)}, "each of the weights"),
        ({"weights": {0: 0.9, 1: 0.1}}, "a list in class order"),
        ({"n_train_samples": 1}, "n_train_samples must be"),
        ({"n_test_samples": 0.25}, "n_test_samples must be a whole number"),
        ({"flip_y": 2}, "flip_y must be"),
        ({"n_redundant": 1}, "add up to 3"),
        ({"n_clusters_per_class": 3}, "too few hypercube corners"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        SKImbalancedTwoClassesDGP(**options)


@pytest.mark.parametrize(("rows", "negatives", "train"), [(10, 5, 5), (40, 30, 22), (49, 7, 14)])
def test_remainders_are_settled_as_by_scikit_learn(rows, negatives, train):
    y = (np.arange(rows) >= negatives).astype(np.uint8)
    for seed, picked in enumerate(split_by_class(range(10), np.tile(y, (10, 1)), train)):
        parts = train_test_split(np.arange(rows), train_size=train, stratify=y, random_state=seed)
        assert_array_equal(picked, np.concatenate(parts))


def test_a_set_of_weights_is_read_in_the_order_that_a_warning_names():
    with pytest.warns(UserWarning, match=r"was read as \(0.8, 0.2\)"):
        dgp = SKImbalancedTwoClassesDGP(weights={0.8: "a", 0.2: "b"}.keys(), flip_y=0)
    assert dgp.sample(0)[2].mean() == pytest.approx(0.2)
