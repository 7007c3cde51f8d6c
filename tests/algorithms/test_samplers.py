import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn import over_sampling, under_sampling
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ks_2samp
from sklearn.neighbors import NearestNeighbors

from algorithms import ROS, RUS, SMOTE, Resampled, Resampling
from algorithms.kernels.smote import nearest_neighbours
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.planning.recipes import make_recipe
from simulation_infrastructure.planning.specification import seed_text
from simulation_infrastructure.protocols import use_libraries

pytestmark = pytest.mark.filterwarnings("error")
seeds = st.integers(0, 2**32 - 1)
repeatable = settings(max_examples=40, deadline=None, derandomize=True)
SAMPLERS = [SMOTE, RUS, ROS, Resampling]


class Recorder:
    """A base whose prediction is its training set, with the labels as a last column."""

    def fit(self, X, y):
        self.table = np.column_stack([X, y])

    def predict(self, X):
        return self.table


def resample(sampler, X, y, /, on_libraries=False, **options):
    model = sampler(Recorder(), **options)
    if on_libraries:
        use_libraries(model)
    table = model.fit(X, y).predict(X)
    return table[:, :-1], table[:, -1].astype(int)


def labelled_rows(X, y):
    return set(map(tuple, np.column_stack([X, y])))


def distance_to_segments(rows, points, k):
    """Of each row, to the nearest segment from a point to one of its k nearest neighbours."""
    neighbours = NearestNeighbors(n_neighbors=k).fit(points).kneighbors(return_distance=False)
    starts = points.repeat(k, axis=0)
    spans = points[neighbours.ravel()] - starts
    offsets = rows[:, None] - starts
    along = np.clip((offsets * spans).sum(axis=2) / (spans**2).sum(axis=1), 0, 1)
    return np.linalg.norm(offsets - along[..., None] * spans, axis=2).min(axis=1)


@repeatable
@given(seed=seeds, rows=st.integers(8, 200), features=st.integers(1, 10), k=st.integers(1, 7))
def test_neighbours_match_scikit_learn(seed, rows, features, k):
    points = np.random.default_rng(seed).standard_normal((rows, features))
    every_point = (np.arange(rows)[None] + 0.5) / rows
    found = np.empty((rows, k), np.int64)
    nearest_neighbours(points, every_point, found)
    expected = NearestNeighbors(n_neighbors=k).fit(points).kneighbors(return_distance=False)
    assert_array_equal(found, expected)


@repeatable
@given(seed=seeds, rows=st.integers(6, 40), minority=st.integers(0, 1), k=st.integers(1, 5))
def test_smote_adds_rows_between_neighbours(draw, seed, rows, minority, k):
    X, y = draw((100, rows) if minority else (rows, 100), 3, seed)
    X_all, y_all = resample(SMOTE, X, y, k_neighbors=k, random_state=seed)
    assert np.bincount(y_all).tolist() == [100, 100]
    assert_array_equal(X_all[: len(X)], X)
    assert_array_equal(y_all[: len(X)], y)
    assert distance_to_segments(X_all[len(X) :], X[y == minority], k).max() < 1e-12


def test_smote_with_thousands_of_minority_rows(draw):
    X, y = draw((2150, 2100))
    X_all, _ = resample(SMOTE, X, y, random_state=0)
    assert distance_to_segments(X_all[len(X) :], X[y == 1], 5).max() < 1e-12


def test_smote_has_imbalanced_learns_distribution(draw):
    X, y = draw((20_000, 12))
    ours = resample(SMOTE, X, y, random_state=0)[0][len(X) :]
    theirs = over_sampling.SMOTE(random_state=0).fit_resample(X, y)[0][len(X) :]
    for direction in ([1, 0], [0, 1], [1, 1], [1, -1]):
        assert ks_2samp(ours @ direction, theirs @ direction).pvalue > 0.001


@pytest.mark.parametrize("on_libraries", [False, True])
@pytest.mark.parametrize("rows", [2, 3, 4, 5])
def test_smote_uses_fewer_neighbours_and_warns(draw, rows, on_libraries):
    X, y = draw((50, rows))
    with pytest.warns(UserWarning, match="too few minority rows"):
        X_all, y_all = resample(SMOTE, X, y, on_libraries, random_state=0)
    assert np.bincount(y_all).tolist() == [50, 50]
    assert len(np.unique(X_all, axis=0)) == 100
    assert distance_to_segments(X_all[len(X) :], X[y == 1], rows - 1).max() < 1e-12


@pytest.mark.parametrize("on_libraries", [False, True])
def test_smote_duplicates_a_single_row_and_warns(draw, on_libraries):
    X, y = draw((50, 1))
    with pytest.warns(UserWarning, match="only one minority row"):
        X_all, y_all = resample(SMOTE, X, y, on_libraries, random_state=0)
    assert_array_equal(X_all[y_all == 1], X[y == 1].repeat(50, axis=0))


def test_smote_leaves_equal_classes_alone(draw):
    X, y = draw((3, 3))
    assert_array_equal(resample(SMOTE, X, y)[0], X)


@pytest.mark.parametrize("on_libraries", [False, True])
def test_smote_does_not_truncate_integers(draw, on_libraries):
    X, y = draw()
    X_all, _ = resample(SMOTE, (100 * X).astype(int), y, on_libraries, random_state=0)
    assert (X_all[len(X) :] % 1).any(axis=1).all()


@pytest.mark.parametrize("kept", [1, 2, 3])
@pytest.mark.parametrize(
    ("sampler", "options"),
    [(SMOTE, {"random_state": 0}), (Resampled, {"sampler": over_sampling.SMOTE(random_state=0)})],
)
def test_categories_are_neither_invented_nor_changed(draw, sampler, options, kept):
    X, y = draw()
    # With fewer than three columns kept, a row of zeros is a category too.
    X = np.hstack([X, np.eye(3)[np.arange(len(y)) % 3, :kept]])
    X_all, _ = resample(sampler, X, y, category_columns=[(2, 2 + kept)], **options)
    assert_array_equal(X_all[: len(X)], X)
    assert_array_equal(np.unique(X_all[len(X) :, 2:], axis=0), np.unique(X[:, 2:], axis=0))


@repeatable
@given(seed=seeds, sizes=st.lists(st.integers(1, 60), min_size=2, max_size=4))
def test_rus_keeps_distinct_rows_and_ros_keeps_all(draw, seed, sizes):
    X, y = draw(sizes, seed=seed)
    fewer, more = (resample(sampler, X, y, random_state=seed) for sampler in (RUS, ROS))
    assert np.bincount(fewer[1]).tolist() == [min(sizes)] * len(sizes)
    assert np.bincount(more[1]).tolist() == [max(sizes)] * len(sizes)
    assert len(labelled_rows(*fewer)) == len(fewer[1])
    assert labelled_rows(*fewer) <= labelled_rows(X, y) == labelled_rows(*more)


@pytest.mark.parametrize(
    ("sizes", "published", "expected"),
    [
        ((181, 19), False, [100, 100]),
        ((200, 20), False, [143, 77]),
        ((10, 190), False, [70, 130]),
        ((181, 19), True, [50, 50]),
        ((190, 10), True, [100, 100]),
        ((1, 1), True, [1, 1]),
    ],
)
def test_resampling_sizes(draw, sizes, published, expected):
    X, y = draw(sizes)
    X_new, y_new = resample(Resampling, X, y, published_sizes=published, random_state=0)
    assert np.bincount(y_new).tolist() == expected
    assert labelled_rows(X_new, y_new) <= labelled_rows(X, y)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (SMOTE, over_sampling.SMOTE),
        (ROS, over_sampling.RandomOverSampler),
        (RUS, under_sampling.RandomUnderSampler),
    ],
)
def test_the_library_engine_is_imbalanced_learn_itself(draw, ours, theirs):
    X, y = draw()
    expected, _ = theirs(random_state=4).fit_resample(X, y)
    assert_array_equal(resample(ours, X, y, True, random_state=4)[0], expected)
    assert_array_equal(resample(Resampled, X, y, sampler=theirs(random_state=4))[0], expected)


def test_resampled_takes_a_class_and_is_named_after_it(draw):
    _, y = resample(Resampled, *draw(), sampler=over_sampling.RandomOverSampler)
    assert np.bincount(y).tolist() == [270, 270]
    assert Resampled(sampler=over_sampling.ADASYN).name == "ADASYN"


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_seed_decides_the_fit_and_the_input_is_unchanged(draw, sampler):
    X, y = draw()
    first, again, other = (sampler(random_state=s).fit(X, y).predict_proba(X) for s in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert_allclose(first.sum(axis=1), 1)
    assert_array_equal(np.column_stack([X, y]), np.column_stack(draw()))


def test_resampling_refuses_three_classes(draw):
    with pytest.raises(ValueError, match="defined for two classes"):
        Resampling().fit(*draw((20, 10, 10)))


@pytest.mark.parametrize(
    ("sampler", "options", "message"),
    [
        (SMOTE, {"k_neighbors": 0}, "k_neighbors must be"),
        (SMOTE, {"base": "LR"}, "base must be a classifier"),
        (Resampling, {"published_sizes": "yes"}, "published_sizes must be"),
        (Resampled, {"sampler": "SMOTE"}, "fit_resample"),
        *[(sampler, {"random_state": -1}, "random_state must be") for sampler in SAMPLERS],
    ],
)
def test_bad_arguments_are_refused(sampler, options, message):
    with pytest.raises(InputError, match=message):
        sampler(**options)


@pytest.mark.parametrize("on_libraries", [False, True])
@pytest.mark.parametrize("sizes", [(100, 11), (23, 170)])
@pytest.mark.parametrize("ratio", [0.29, 1 / 3, 0.57, 1])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (SMOTE, over_sampling.SMOTE),
        (ROS, over_sampling.RandomOverSampler),
        (RUS, under_sampling.RandomUnderSampler),
    ],
)
def test_a_ratio_gives_imbalanced_learns_counts(draw, ours, theirs, ratio, sizes, on_libraries):
    X, y = draw(sizes)
    expected = theirs(sampling_strategy=ratio, random_state=0).fit_resample(X, y)[1]
    labels = resample(ours, X, y, on_libraries, ratio=ratio, random_state=0)[1]
    assert_array_equal(np.bincount(labels), np.bincount(expected))


@pytest.mark.parametrize("on_libraries", [False, True])
@pytest.mark.parametrize("sampler", [SMOTE, RUS, ROS])
def test_data_past_the_ratio_is_left_alone(draw, sampler, on_libraries):
    X, y = draw((60, 40))
    assert_array_equal(resample(sampler, X, y, on_libraries, ratio=0.5)[0], X)


@pytest.mark.parametrize(("sampler", "expected"), [(RUS, [20, 20, 10]), (ROS, [80, 50, 40])])
def test_a_ratio_holds_between_the_smallest_and_largest_class(draw, sampler, expected):
    assert np.bincount(resample(sampler, *draw((80, 50, 10)), ratio=0.5)[1]).tolist() == expected


@pytest.mark.parametrize("sampler", [SMOTE, RUS, ROS])
def test_a_stack_keeps_the_ratio(draw, sampler):
    datasets = [draw((100 - ones, ones)) for ones in (9, 25, 45, 88)]
    X, y = map(np.array, zip(*datasets, strict=True))
    model = sampler(ratio=0.57, random_state=4)
    p = model._fit_stack(X, y, [4] * 4).predict(X)[1]
    assert_array_equal(p, [model.fit(*data).predict_proba(data[0])[:, 1] for data in datasets])


@pytest.mark.parametrize("ratio", [0, 1.5, float("nan"), "auto", None])
def test_a_bad_ratio_is_refused(ratio):
    with pytest.raises(InputError, match="ratio must be a number"):
        SMOTE(ratio=ratio)


@pytest.mark.parametrize("one", [1, 1.0, np.float64(1)])
def test_a_ratio_of_one_keeps_the_seed_however_it_is_written(one):
    recipes = [make_recipe(RUS), make_recipe(RUS(ratio=one)), make_recipe(RUS, {"ratio": one})]
    assert len(set(map(seed_text, recipes))) == 1
    assert "ratio" not in seed_text(recipes[0])
