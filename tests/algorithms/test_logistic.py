import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from algorithms import LR, ClassWeights
from algorithms.logistic import ConvergenceWarning, LogisticRegressionSK, LogisticRegressionSMOTE
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.protocols import use_libraries

pytestmark = pytest.mark.filterwarnings("error")
seeds = st.integers(0, 2**32 - 1)
repeatable = settings(max_examples=60, deadline=None, derandomize=True)


def tight(**options):
    return LogisticRegression(solver="newton-cholesky", tol=1e-12, max_iter=1000, **options)


def assert_same_fit(ours, theirs):
    assert_allclose(ours.coef_, theirs.coef_, rtol=0, atol=1e-6)
    assert_allclose(ours.intercept_, theirs.intercept_, rtol=0, atol=1e-6)


@repeatable
@given(
    seed=seeds,
    sizes=st.tuples(st.integers(1, 700), st.integers(1, 700)),
    features=st.integers(1, 12),
    C=st.sampled_from([1e-3, 0.1, 1, 100]),
    weighted=st.booleans(),
)
def test_penalised_coefficients_match_scikit_learn(draw, seed, sizes, features, C, weighted):
    X, y = draw(sizes, features, seed)
    weight = np.random.default_rng(seed).exponential(size=len(y)) if weighted else None
    assert_same_fit(LR(C).fit(X, y, weight), tight(C=C).fit(X, y, weight))


@repeatable
@given(seed=seeds, features=st.integers(1, 4), weighted=st.booleans())
def test_unpenalised_coefficients_match_scikit_learn(draw, seed, features, weighted):
    X, y = draw((500, 100), features, seed)
    weight = np.random.default_rng(seed).integers(0, 4, len(y)) if weighted else None
    assert_same_fit(LR(math.inf).fit(X, y, weight), tight(C=math.inf).fit(X, y, weight))


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_without_a_penalty_only_the_ratios_of_weights_matter(draw, scale):
    X, y = draw()
    assert_same_fit(LR(math.inf).fit(X, y, np.full(len(y), scale)), tight(C=math.inf).fit(X, y))


@pytest.mark.parametrize("sizes", [(270, 30), (200, 60, 40)])
def test_predictions_match_scikit_learn(draw, sizes):
    X, y = draw(sizes)
    reference = tight().fit(X, y)
    model = LR().fit(X, y)
    assert_same_fit(model, reference)
    assert_allclose(model.predict_proba(5 * X), reference.predict_proba(5 * X), atol=1e-8)
    assert_array_equal(model.predict(5 * X), reference.predict(5 * X))


def test_the_library_engine_is_scikit_learn_itself(draw):
    X, y = draw()
    model = LR()
    use_libraries(model)
    assert_array_equal(model.fit(X, y).coef_, LogisticRegression().fit(X, y).coef_)


@pytest.mark.parametrize("C", [1, 1e4, 1e8])
def test_separable_classes_converge_under_a_penalty(draw, C):
    X, y = draw()
    X[:, 0] += 10 * y
    model = LR(C).fit(X, y)
    sign = 2 * y - 1
    residual = sign * expit(-sign * (X @ model.coef_[0] + model.intercept_))
    assert_allclose(C * residual @ X, model.coef_[0], rtol=1e-6)


@repeatable
@given(seed=seeds, rows=st.integers(4, 600), is_complete=st.booleans())
def test_separable_classes_warn_without_a_penalty(draw, seed, rows, is_complete):
    X, y = draw((rows, rows // 2), seed=seed)
    marked = (y == 1) & (is_complete or np.cumsum(y) == 1)
    X[:, 0] = X[:, 0] + 20 * y if is_complete else marked
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LR(math.inf).fit(X, y)
    assert model.predict(X)[marked].all()


@pytest.mark.parametrize("C", [1, math.inf])
@pytest.mark.parametrize("value", [0, 0.1, 1e12])
def test_constant_columns_are_ignored(draw, C, value):
    X, y = draw()
    constant = np.full((len(y), 1), value)
    model = LR(C).fit(np.hstack([constant, X]), y)
    assert_allclose(model.coef_[0], [0, *tight(C=C).fit(X, y).coef_[0]], atol=1e-6)
    assert_allclose(LR(C).fit(constant, y).predict_proba(constant)[:, 1], y.mean())


@repeatable
@given(seed=seeds, rows=st.sampled_from([100, 1000, 20_000]))
def test_collinear_columns_converge(draw, seed, rows):
    X, y = draw((rows, rows // 2), seed=seed)
    wide = np.hstack([X, X[:, :1], X @ np.random.default_rng(seed).normal(size=(2, 3))])
    assert_same_fit(LR().fit(wide, y), tight().fit(wide, y))
    expected = tight(C=math.inf).fit(X, y).predict_proba(X)
    assert_allclose(LR(math.inf).fit(wide, y).predict_proba(wide), expected, atol=1e-6)


@repeatable
@given(seed=seeds, powers=st.lists(st.integers(-100, 100), min_size=3, max_size=3))
def test_units_and_offsets_do_not_change_an_unpenalised_fit(draw, seed, powers):
    X, y = draw((200, 100), 3, seed)
    rescaled = (X + np.array([0, 1e6, -1e3])) * 10.0 ** np.array(powers)
    expected = tight(C=math.inf).fit(X, y).predict_proba(X)
    assert_allclose(LR(math.inf).fit(rescaled, y).predict_proba(rescaled), expected, atol=1e-6)


@pytest.mark.parametrize("outlier", [1e3, 1e6, 1e9, 1e12, 1e15])
@pytest.mark.parametrize("C", [1, math.inf])
def test_a_far_outlier_on_its_own_side_changes_nothing_or_warns(draw, C, outlier):
    X, y = draw()
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = LR(C).fit(np.vstack([X, [outlier, 0]]), np.append(y, 1))
    if caught:
        assert outlier > 1e9
        assert [warning.category for warning in caught] == [ConvergenceWarning]
    else:
        assert_same_fit(model, tight(C=C).fit(X, y))


def test_a_difference_too_fine_to_resolve_warns(draw):
    X, y = draw()
    X[:, 1] = X[:, 0] + 1e-8 * X[:, 1]
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        LR(math.inf).fit(X, y)


@settings(repeatable, max_examples=300)
@given(seed=seeds, rows=st.integers(2, 80), features=st.integers(1, 8), spread=st.integers(0, 6))
def test_heavy_tailed_badly_scaled_fits_reach_a_zero_gradient(seed, rows, features, spread):
    random = np.random.default_rng(seed)
    scales = 10 ** random.uniform(-spread, spread, features)
    X = random.standard_cauchy((rows, features)) * scales
    y = np.append([0, 1], random.random(rows - 2) < 0.2)
    model = LR().fit(X, y)
    sign = 2 * y - 1
    residual = sign * expit(-sign * (X @ model.coef_[0] + model.intercept_))
    gradient = residual @ X - model.coef_[0]
    assert np.all(np.abs(gradient) <= 1e-6 * (np.abs(residual) @ np.abs(X)))


def test_lists_integers_and_strided_arrays_are_accepted(draw):
    X, y = draw()
    X = (10 * X).astype(int)
    expected = tight().fit(X, y)
    assert_same_fit(LR().fit(X.tolist(), y.astype(bool).tolist()), expected)
    assert_same_fit(LR().fit(np.asfortranarray(X, np.float32), y.astype(float)), expected)


@pytest.mark.parametrize("C", [0, -1, math.nan, "1", None, True])
def test_a_bad_penalty_is_refused(C):
    with pytest.raises(InputError, match="C must be a number"):
        LR(C)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1, 0], "a label for each of 6 rows"),
        ([0] * 6, "no rows of class 1"),
        ([1] * 6, "no rows of class 0"),
        ([0, 1, 0, 1, 0, -1], "labels must be .* -1"),
        ([0, 1, 0, 1, 0, 0.5], r"labels must be .* 0\.5"),
        ([0, 1, 0, 1, 0, math.nan], "labels must be .* nan"),
        ([0, 1, 0, 1, 0, None], "labels must be .* None"),
        ([0, 1, 0, 1, 0, 10**15], "labels must be .* 1000000000000000"),
        (list("ababab"), "labels must be .*'a'"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        LR().fit(np.eye(6), y)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_values_that_are_not_finite_are_refused(draw, bad):
    X, y = draw()
    model = LR().fit(X, y)
    X[7, 1] = bad
    for call in (model.predict, model.predict_proba, lambda X: LR().fit(X, y)):
        with pytest.raises(ValueError, match="NaN, infinite"):
            call(X)


def test_wrong_shapes_are_refused(draw):
    X, y = draw()
    with pytest.raises(ValueError, match="rows and features"):
        LR().fit(X[:, 0], y)
    with pytest.raises(ValueError, match="1 features, but the fit had 2"):
        LR().fit(X, y).predict(X[:, :1])


@pytest.mark.parametrize("bad", [-1, math.nan, math.inf])
def test_bad_weights_are_refused(bad):
    for weight in ([1, 1, bad, 1], [1, 1, 1, bad], [1, 1, 1]):
        with pytest.raises(ValueError, match="sample_weight must"):
            LR().fit(np.eye(4), [0, 1, 0, 1], weight)


@repeatable
@given(seed=seeds, label=st.integers(0, 1))
def test_a_class_with_no_weight_is_refused(draw, seed, label):
    X, y = draw(seed=seed)
    with pytest.raises(ValueError, match="some weight on each class"):
        LR().fit(X, y, np.random.default_rng(seed).random(len(y)) * (y == label))


@repeatable
@given(seed=seeds, sizes=st.tuples(st.integers(1, 300), st.integers(1, 300)))
def test_class_weights_match_balanced(draw, seed, sizes):
    X, y = draw(sizes, seed=seed)
    expected = tight(class_weight="balanced").fit(X, y).predict_proba(X)
    assert_allclose(ClassWeights().fit(X, y).predict_proba(X), expected, atol=1e-7)


def test_class_weights_reach_the_last_step_of_a_pipeline(draw):
    X, y = draw((200, 60, 40))
    ours = ClassWeights(make_pipeline(StandardScaler(), tight())).fit(X, y)
    theirs = make_pipeline(StandardScaler(), tight(class_weight="balanced")).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_class_weights_need_a_base_that_takes_weights():
    with pytest.raises(InputError, match="the fit of KNeighborsClassifier does not"):
        ClassWeights(KNeighborsClassifier())


def test_a_base_without_posteriors_gives_none():
    assert not hasattr(ClassWeights(LinearSVC()), "predict_proba")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (LogisticRegressionSK(), LogisticRegression()),
        (LogisticRegressionSK("balanced", 1), LogisticRegression(class_weight="balanced")),
        (
            LogisticRegressionSMOTE(3),
            Pipeline([("smote", SMOTE(random_state=3)), ("lr", LogisticRegression())]),
        ),
    ],
)
def test_the_lectures_classes_are_the_libraries_own(draw, ours, theirs):
    X, y = draw()
    assert type(ours.model) is type(theirs)
    assert_array_equal(ours.fit(X, y).predict_proba(X), theirs.fit(X, y).predict_proba(X))
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_the_lectures_classes_have_distinct_names():
    models = [LogisticRegressionSK(), LogisticRegressionSK("balanced"), LogisticRegressionSMOTE()]
    assert len({model.name for model in models}) == 3


def test_a_bad_class_weight_is_refused():
    with pytest.raises(InputError, match="class_weight must be"):
        LogisticRegressionSK("balance")


@pytest.mark.parametrize("seed", range(5))
def test_a_separated_fit_lies_on_plain_newtons_path(draw, seed):
    X, y = draw((12, 8), seed=seed)
    X[:, 0] += 6 * y
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LR(math.inf).fit(X, y)
    design, path = np.column_stack([X, np.ones(len(y))]), [np.array([0, 0, math.log(8 / 12)])]
    for _ in range(30):
        p = expit(design @ path[-1])
        path.append(path[-1] + np.linalg.solve(design.T * p * (1 - p) @ design, (y - p) @ design))
    distances = np.abs(np.array(path) - np.append(model.coef_, model.intercept_)).max(axis=1)
    assert distances.min() < 1e-4
