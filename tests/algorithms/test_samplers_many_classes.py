import math
import warnings

import numpy as np
import pandas as pd
import pytest
from imblearn import over_sampling, under_sampling
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

from algorithms import LR, ROS, RUS, SMOTE, ClassWeights, Resampled, Threshold
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.protocols import use_libraries
from simulation_infrastructure.routing.facts import RowFacts
from simulation_infrastructure.routing.handover import fit_with

pytestmark = pytest.mark.filterwarnings("error")
SIZES = (30, 100, 10, 60)
ENGINES = pytest.mark.parametrize("on_libraries", [False, True])


class Recorder:
    def fit(self, X, y, sample_weight=None, groups=None):
        self.X, self.y, self.weight, self.groups = X, y, sample_weight, groups
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


def seen(kind, X, y, on_libraries=False, facts=None, **options):
    model = kind(Recorder(), random_state=0, **options)
    if on_libraries:
        use_libraries(model)
    fit_with(model, X, y, facts or RowFacts())
    return model.base_


@ENGINES
@pytest.mark.parametrize(
    ("kind", "ratio", "expected"),
    [
        (SMOTE, 1, [100] * 4),
        (ROS, 1, [100] * 4),
        (RUS, 1, [10] * 4),
        (SMOTE, 0.5, [50, 100, 50, 60]),
        (ROS, 0.5, [50, 100, 50, 60]),
        (RUS, 0.25, [30, 40, 10, 40]),
        (SMOTE, 0.05, SIZES),
        (RUS, 0.05, SIZES),
    ],
)
def test_the_sizes_of_the_classes(draw, kind, ratio, expected, on_libraries):
    X, y = draw(SIZES)
    assert_array_equal(np.bincount(seen(kind, X, y, on_libraries, ratio=ratio).y), expected)
    equal = seen(kind, X, y, on_libraries, RowFacts(np.full(len(y), 3.0)), ratio=ratio)
    assert_array_equal(np.bincount(equal.y), expected)
    assert_allclose(equal.weight, equal.weight[0])


@pytest.mark.parametrize(
    ("kind", "theirs"),
    [
        (SMOTE, over_sampling.SMOTE),
        (ROS, over_sampling.RandomOverSampler),
        (RUS, under_sampling.RandomUnderSampler),
    ],
)
def test_the_library_engine_gives_imbalanced_learns_rows(draw, kind, theirs):
    X, y = draw(SIZES)
    ours, (X_all, y_all) = seen(kind, X, y, True), theirs(random_state=0).fit_resample(X, y)
    assert_array_equal(ours.X, X_all)
    assert_array_equal(ours.y, y_all)


def test_a_new_row_lies_between_neighbours_of_its_own_class(draw):
    X, y = draw(SIZES, 3)
    after = seen(SMOTE, X, y)
    for row, label in zip(after.X[len(y) :], after.y[len(y) :], strict=True):
        points = X[y == label]
        ends = points[NearestNeighbors(n_neighbors=5).fit(points).kneighbors()[1]]
        starts = points[:, None]
        legs = np.linalg.norm(starts - row, axis=2) + np.linalg.norm(ends - row, axis=2)
        assert (legs - np.linalg.norm(ends - starts, axis=2)).min() < 1e-12


def test_each_class_has_its_own_random_numbers():
    points = np.random.default_rng(0).normal(size=(10, 2))
    after = seen(SMOTE, np.tile(points, (5, 1)), np.repeat([0, 1, 2, 2, 2], 10))
    assert not np.allclose(after.X[after.y == 0], after.X[after.y == 1])


@ENGINES
@pytest.mark.parametrize("kind", [SMOTE, ROS, RUS])
def test_classes_of_one_two_and_three_rows(draw, kind, on_libraries):
    X, y = draw((1, 40, 2, 3, 12))
    with warnings.catch_warnings(record=True, action="always") as heard:
        after = seen(kind, X, y, on_libraries)
    assert len({str(warning.message) for warning in heard}) == (2 if kind is SMOTE else 0)
    assert_array_equal(np.bincount(after.y), [1 if kind is RUS else 40] * 5)
    assert (after.X[after.y == 0] == X[y == 0]).all()


@pytest.mark.parametrize("kind", [SMOTE, ROS, RUS])
def test_weights_are_balanced_and_groups_follow_their_rows(draw, kind):
    X, y = draw(SIZES)
    weight = np.random.default_rng(0).exponential(size=len(y))
    after = seen(kind, X, y, facts=RowFacts(weight, groups=100 * y + np.arange(len(y)) % 5))
    assert_allclose(np.bincount(after.y, after.weight), len(after.y) / 4)
    assert_array_equal(after.groups // 100, after.y)


def test_new_rows_have_whole_categories(draw):
    X, y = draw(SIZES)
    X = np.column_stack([X, np.eye(3)[np.arange(len(y)) % 3]])
    categories = seen(SMOTE, X, y, category_columns=[(2, 5)]).X[:, 2:]
    assert_array_equal(np.sort(categories), [[0, 0, 1]] * 400)


def test_class_weights_are_scikit_learns(draw):
    X, y = draw(SIZES)
    theirs = LogisticRegression(class_weight="balanced", solver="newton-cholesky", tol=1e-12)
    expected = theirs.fit(X, y).predict_proba(X)
    assert_allclose(ClassWeights().fit(X, y).predict_proba(X), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_class_that_a_sampler_removes_keeps_its_column(draw, as_frame):
    X, y = draw((60, 2, 3, 60))
    X = pd.DataFrame(X, columns=["a", "b"]) if as_frame else X
    with pytest.warns(UserWarning, match="removed every row of a class"):
        model = Resampled(sampler=under_sampling.EditedNearestNeighbours()).fit(X, y)
    assert model.predict_proba(X).shape == (125, 4)


def build(kind, C, seed):
    if kind is LR:
        return LR(C)
    return kind(LR(C)) if kind is ClassWeights else kind(LR(C), random_state=seed, ratio=0.8)


@pytest.mark.parametrize("kind", [LR, ClassWeights, SMOTE, RUS, ROS])
@pytest.mark.parametrize(("features", "C"), [(2, math.inf), (13, 1)])
def test_a_stack_gives_the_bits_of_single_fits(draw, kind, features, C):
    sizes = [(200, 70, 30), (30, 40, 230), (100, 100, 100), (150, 0, 150), (150, 150, 0)]
    X, y = map(np.array, zip(*(draw(each, features) for each in sizes), strict=True))
    X, y = np.append(X, X[:1], axis=0), np.append(y, y[:1], axis=0)
    X[-1, :, 0] = math.nan
    fitted = build(kind, C, 0)._fit_stack(X, y, range(6))
    labels, p = fitted.predict(X)
    assert fitted.unsettled.tolist() == [False] * 3 + [True] * 3
    for index in range(3):
        alone = build(kind, C, index).fit(X[index], y[index])
        assert_array_equal(labels[index], alone.predict(X[index]))
        assert_array_equal(p[index], alone.predict_proba(X[index]))


def test_a_stack_leaves_a_class_with_too_few_neighbours_to_fit(draw):
    X, y = draw((50, 5, 20))
    assert SMOTE()._fit_stack(X[None], y[None], [0]).unsettled.all()


def overlapping(sizes):
    y = np.arange(len(sizes)).repeat(sizes)
    return np.random.default_rng(0).normal(size=(len(y), 2)) + y[:, None] / 2, y


@pytest.mark.parametrize("sampler", [SMOTE, ROS, RUS])
def test_the_base_of_a_sampler_gets_the_cost_matrix(sampler):
    X, y = overlapping([60, 30, 20])
    costs = ((0, 1, 1), (1, 0, 1), (9, 9, 0))
    model = sampler(Threshold(objective="cost"), random_state=0)
    fit_with(model, X, y, RowFacts(classes=Classes(("a", "b", "c"), (0.5, 0.3, 0.2), costs)))
    assert_array_equal(model.predict(X), (model.predict_proba(X) @ costs).argmin(axis=1))


def test_adasyn_raises_the_rare_class_where_another_is_nearly_the_largest():
    X, y = overlapping([100, 99, 20])
    seen = Resampled(Recorder(), sampler=over_sampling.ADASYN(random_state=0)).fit(X, y).base_
    alone = over_sampling.ADASYN(sampling_strategy={2: 100}, random_state=0)
    assert_array_equal(seen.X, alone.fit_resample(X, y)[0])
