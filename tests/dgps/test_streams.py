import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from dgps import GaussianDGP, LogisticDGP, SKImbalancedTwoClassesDGP, mersenne, pcg64
from simulation_infrastructure.common.errors import InputError

SEEDS = [0, 1, 2**31, 2**32 - 1]


def assert_same(ours, theirs):
    for our_part, their_part in zip(ours, theirs, strict=True):
        assert_array_equal(our_part, their_part, strict=True)


def test_pcg64_gives_numpys_numbers(assert_same_draws):
    seeds = [*SEEDS, np.int32(7), 2**32, 2**64 + 5, 2**128 - 1, 2**128, 3**200]
    drawn = pcg64.Streams(seeds).draw(coins=101, chance=0.3, normals=50_001, uniforms=33)
    assert np.abs(drawn[1]).max() > 4  # In the ziggurat's tail, which has a method of its own.
    for seed, *ours in zip(seeds, *drawn, strict=True):
        random = np.random.default_rng(seed)
        coins = (random.random(101) < 0.3).astype(np.int64)
        assert_same_draws(ours, [coins, random.standard_normal(50_001), random.random(33)])


@numba.njit
def fill_from_mersenne(stream, seed, uniforms, order, normals):
    mersenne.seed(stream, seed)
    mersenne.fill_uniforms(stream, uniforms)
    mersenne.shuffle(stream, order)
    mersenne.fill_normals(stream, normals)


@pytest.mark.parametrize("seed", SEEDS)
def test_mersenne_gives_numpys_numbers(seed, assert_same_draws):
    for size in [0, 1, 2, 3, 311, 312, 512, 513, 624, 1024, 1025, 5000]:
        uniforms, order, normals = np.empty(size), np.arange(size), np.empty(2 * size)
        fill_from_mersenne(mersenne.new_stream(), seed, uniforms, order, normals)
        random = np.random.RandomState(seed)
        expected = random.rand(size), random.permutation(size), random.standard_normal(2 * size)
        assert_same_draws([uniforms, order, normals], expected)


def features_from_numpy(dgp, random, rows):
    X = random.standard_normal((rows, dgp.n_features))
    return X @ dgp._cholesky.T if dgp.correlation else X


def gaussian_from_numpy(dgp, random, rows):
    y = random.random(rows) < dgp.prevalence
    X = features_from_numpy(dgp, random, rows)
    X[y] = X[y] * np.sqrt(dgp.variance_ratio) + dgp.shift
    return X, y.astype(np.int64)


def logistic_from_numpy(dgp, random, rows):
    X = features_from_numpy(dgp, random, rows)
    return X, (random.random(rows) < dgp.true_posterior(X)).astype(np.int64)


def ours_and_numpys(dgp, from_numpy, seed):
    train = dgp.n_train_samples
    X, y = from_numpy(dgp, np.random.default_rng(seed), train + dgp.n_test_samples)
    return dgp.sample(seed), [X[:train], X[train:], y[:train], y[train:]]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32 - 1),
    sizes=st.tuples(st.integers(2, 300), st.integers(1, 300), st.integers(1, 12)),
    prevalence=st.sampled_from([0.02, 0.5]),
    auc=st.sampled_from([0.5, 0.85, 0.999]),
    correlation=st.sampled_from([0, 0.2]),
)
def test_known_truth_datasets_equal_plain_numpys(
    assert_same_draws, seed, sizes, prevalence, auc, correlation
):
    shared = *sizes, prevalence, auc
    assert_same_draws(
        *ours_and_numpys(GaussianDGP(*shared, 0.7, correlation), gaussian_from_numpy, seed)
    )
    assert_same_draws(
        *ours_and_numpys(LogisticDGP(*shared, correlation), logistic_from_numpy, seed)
    )


def test_a_close_call_is_settled_by_the_true_posterior():
    dgp, X = LogisticDGP(), np.random.default_rng(0).normal(size=(500, 2))
    posterior = dgp.true_posterior(X)
    assert not dgp._labels(X, posterior).any()
    assert dgp._labels(X, np.nextafter(posterior, 0)).all()


def test_labels_follow_a_subclasss_posterior():
    class Step(LogisticDGP):
        def true_posterior(self, X):
            return (X[:, 0] > 0).astype(float)

    X, _, y, _ = Step().sample(0)
    assert_array_equal(y, X[:, 0] > 0)


@pytest.mark.parametrize(
    "dgp",
    [
        GaussianDGP(),
        GaussianDGP(31, 1, 9, correlation=0.3, variance_ratio=2),
        LogisticDGP(31, 10, 5, correlation=0.3),
        SKImbalancedTwoClassesDGP(),
        SKImbalancedTwoClassesDGP(20, 11, (0.5, 0.5), 5, n_informative=3, flip_y=0.3),
        SKImbalancedTwoClassesDGP(2, 1),
        SKImbalancedTwoClassesDGP(40, 20, num_features=3, n_redundant=1),
    ],
)
def test_a_stack_holds_each_seeds_sample(dgp):
    seeds = [*SEEDS, *range(20)]
    stack = dgp._sample_stack(seeds)
    assert all(part.flags.c_contiguous for part in stack)
    for seed, *ours in zip(seeds, *stack, strict=True):
        assert_same(ours, dgp.sample(seed))


@pytest.mark.parametrize(
    ("dgp", "seed"),
    [(GaussianDGP(), -1), (LogisticDGP(), 0.5), (SKImbalancedTwoClassesDGP(), 2**32)],
)
def test_a_bad_seed_is_refused(dgp, seed):
    with pytest.raises(InputError, match="seed must be a whole number"):
        dgp.sample(seed)


OTHER_SEEDS = [[1, 2], (3,), np.arange(7), np.random.SeedSequence(5, spawn_key=(2,)), True]


@pytest.mark.parametrize("seed", OTHER_SEEDS)
def test_a_seed_that_numpy_takes_gives_numpys_dataset(seed, assert_same_draws):
    assert_same_draws(*ours_and_numpys(GaussianDGP(), gaussian_from_numpy, seed))
    assert_same_draws(*ours_and_numpys(LogisticDGP(), logistic_from_numpy, seed))


@pytest.mark.parametrize("seed", OTHER_SEEDS)
def test_such_a_seed_repeats_make_classification(seed):
    dgp = SKImbalancedTwoClassesDGP()
    assert_same(dgp.sample(seed), dgp.sample(seed))


@pytest.mark.parametrize(
    "dgp",
    [GaussianDGP(), LogisticDGP(), SKImbalancedTwoClassesDGP(), SKImbalancedTwoClassesDGP(50, 1)],
)
def test_no_seed_draws_a_fresh_dataset(dgp):
    first, second = dgp.sample(seed=None), dgp.sample(seed=None)
    assert [part.shape for part in first] == [part.shape for part in dgp.sample(0)]
    assert not np.array_equal(first[0], second[0])
