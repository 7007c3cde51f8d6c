import numpy as np
import pytest
from imblearn.over_sampling import ADASYN
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler, TomekLinks
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.class_weight import compute_sample_weight

from algorithms import (
    RMT,
    ROS,
    RUS,
    SMOTE,
    TIR,
    ClassWeights,
    Recalibrate,
    Resampled,
    Resampling,
    Threshold,
    TPlugIn,
)
from dgps import GaussianDGP
from simulation_infrastructure import InputError
from simulation_infrastructure.routing.facts import RowFacts
from simulation_infrastructure.routing.handover import fit_with

X, X_TEST, Y, _ = GaussianDGP(n_train_samples=200, n_features=2, prevalence=0.2).sample(0)
TIMES = np.random.default_rng(0).integers(1, 5, 200)


def hits(y_true, y_pred):
    return np.sum(y_true & y_pred)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        TunedThresholdClassifierCV(LogisticRegression()),
        RFECV(LogisticRegression(), min_features_to_select=2),
        GridSearchCV(LogisticRegression(), {"C": [1]}, scoring="f1"),
        GridSearchCV(LogisticRegression(), {"C": [1]}, scoring=["f1", "roc_auc"], refit="f1"),
        TunedThresholdClassifierCV(LogisticRegression(), scoring=make_scorer(hits)),
    ],
)
def test_class_weights_reach_the_learner_inside_a_wrapper(model, routing):
    expected = LogisticRegression().fit(X, Y, compute_sample_weight("balanced", Y))
    with config_context(enable_metadata_routing=routing):
        found = ClassWeights(model).fit(X, Y).predict_proba(X_TEST)
    assert_allclose(found, expected.predict_proba(X_TEST))


def test_a_learner_that_would_ignore_the_weights_is_refused_under_a_cut_too():
    with pytest.raises(InputError, match="takes sample_weight"):
        ClassWeights(Threshold(KNeighborsClassifier()))


def test_a_pipeline_whose_sampler_would_misalign_the_weights_is_refused():
    with pytest.raises(InputError, match="takes sample_weight"):
        ClassWeights(make_pipeline(RandomUnderSampler(), LogisticRegression()))


@pytest.mark.parametrize(
    "make",
    [
        *(ClassWeights, Threshold, TIR, TPlugIn, RMT, Recalibrate),
        lambda: Recalibrate(method="logistic"),
        lambda: Threshold(cut="tuned", objective="f1"),
        lambda: TIR(tuner="exact", objective="cost(fn=3)"),
    ],
)
def test_whole_weights_equal_repeated_rows(make):
    fit_with(weighted := make(), X, Y, RowFacts(TIMES.astype(float)))
    repeated = make().fit(X.repeat(TIMES, axis=0), Y.repeat(TIMES))
    assert_allclose(weighted.predict_proba(X_TEST), repeated.predict_proba(X_TEST), atol=1e-6)
    assert_allclose(weighted.predict(X_TEST), repeated.predict(X_TEST))


class Keeps:
    def fit(self, X, y, sample_weight=None):
        self.X, self.y, self.weights = X, y, sample_weight

    def predict(self, X):
        return np.zeros(len(X), int)


def training_set(sampler, weights):
    fit_with(sampler, X, Y, RowFacts(weights))
    return sampler.base_


@pytest.mark.parametrize(
    ("sampler", "ratio"),
    [
        (SMOTE(Keeps(), ratio=0.5), 0.5),
        (ROS(Keeps()), 1),
        (RUS(Keeps(), ratio=0.8), 0.8),
        (Resampling(Keeps()), 1),
        (Resampled(Keeps(), sampler=ADASYN(sampling_strategy=0.7)), 0.7),
        (Resampled(Keeps(), sampler=RandomUnderSampler()), 1),
    ],
)
def test_a_row_keeps_its_weight_and_each_class_is_scaled_to_the_ratio(sampler, ratio):
    got = training_set(sampler, TIMES.astype(float))
    zeros, ones = np.bincount(got.y, got.weights)
    assert (ones / zeros, got.weights.mean()) == pytest.approx((ratio, 1))
    assert not np.array_equal(got.y, Y)
    own = dict(zip(X[:, 0], TIMES, strict=True))
    for label in (0, 1):
        rows = got.y == label
        before = [own.get(x, TIMES[label == Y].mean()) for x in got.X[rows, 0]]
        assert np.ptp(got.weights[rows] / before) < 1e-12


def test_no_row_is_added_where_the_class_that_is_rare_by_weight_has_more_rows():
    got = training_set(SMOTE(Keeps()), np.where(Y == 1, 100.0, 1.0))
    assert len(got.y) == len(Y)
    assert_allclose(np.bincount(got.y, got.weights), [100, 100])


def test_a_cleaning_sampler_leaves_the_weights_as_they_are():
    got = training_set(Resampled(Keeps(), sampler=TomekLinks()), np.where(Y == 1, 1.0, 20.0))
    assert len(got.y) < len(Y)
    assert_allclose(got.weights, np.where(got.y == 1, 1, 20))


@pytest.mark.parametrize("strategy", [{0: 100}, lambda y: {0: 100}])
def test_a_sampler_that_is_told_how_many_rows_to_keep_leaves_the_weights_as_they_are(strategy):
    sampler = RandomUnderSampler(sampling_strategy=strategy)
    got = training_set(Resampled(Keeps(), sampler=sampler), np.where(Y == 1, 1.0, 20.0))
    assert np.bincount(got.y).tolist() == [100, Y.sum()]
    assert_allclose(got.weights, np.where(got.y == 1, 1, 20))


def test_a_sampler_leaves_alone_the_classes_that_weights_have_balanced():
    features = np.random.default_rng(0).normal(size=(200, 2))
    for positives in range(20, 32):
        labels = (np.arange(200) < positives).astype(int)
        both = ClassWeights(RUS(random_state=0)).fit(features, labels)
        expected = ClassWeights().fit(features, labels).predict_proba(features)
        np.testing.assert_allclose(both.predict_proba(features), expected)
