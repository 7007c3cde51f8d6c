import numpy as np
import pandas as pd
import pytest
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import BorderlineSMOTE
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from algorithms import (
    LR,
    ROS,
    RUS,
    SMOTE,
    TIR,
    ClassWeights,
    RebalancedClassifier,
    Recalibrate,
    Resampled,
    Threshold,
    TunedThreshold,
    Unencoded,
)
from simulation_infrastructure import InputError, compare
from simulation_infrastructure.routing.facts import RowFacts
from simulation_infrastructure.routing.handover import fit_with

RANDOM = np.random.default_rng(0)
OWNER = RANDOM.permutation(240) // 6
Y = (RANDOM.random(240) < 0.3).astype(np.int64)
# The first feature is far apart between owners, so a synthetic row is nearest to one of them.
X = np.column_stack([100.0 * OWNER, RANDOM.normal(size=240) + Y])
SPLITS = []


class Spy(ClassifierMixin, BaseEstimator):
    """Records the owners of its training rows, beside those of the rows that it predicts."""

    def __init__(self, C=1.0):
        self.C = C

    def fit(self, X, y, sample_weight=None):
        self.owners_, self.classes_ = set(np.round(X[:, 0] / 100)), np.unique(y)
        return self

    def predict_proba(self, X):
        SPLITS.append((self.owners_, set(np.round(X[:, 0] / 100))))
        p = 1 / (1 + np.exp(-X[:, 1]))
        return np.column_stack([1 - p, p])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def search(**options):
    return GridSearchCV(Spy(), {"C": [1, 2]}, **options)


def inner_splits(model, **facts):
    SPLITS.clear()
    fit_with(model, X, Y, RowFacts(**facts))
    assert len(SPLITS) >= 2
    return SPLITS


TUNERS = {
    "cut": lambda: TunedThreshold(Spy()),
    "rule": lambda: TIR(Spy(), cv=3),
    "recalibration": lambda: Recalibrate(Spy(), cv=3),
    "under weights": lambda: ClassWeights(TunedThreshold(Spy())),
    "under RUS": lambda: RUS(TunedThreshold(Spy()), random_state=0),
    "under ROS": lambda: ROS(search(), random_state=0),
    "under SMOTE": lambda: SMOTE(TunedThreshold(Spy()), random_state=0),
    "under a library's sampler": lambda: Resampled(search(), sampler=SMOTEENN(random_state=0)),
    "under another": lambda: Resampled(search(), sampler=BorderlineSMOTE(random_state=0)),
    "unencoded": lambda: Unencoded(search(cv=3)),
    "search under a cut": lambda: Threshold(search(), cut=0.3),
    "search in a pipeline": lambda: make_pipeline(FunctionTransformer(), search()),
    "weighted search": lambda: ClassWeights(search()),
    "calibrator": lambda: CalibratedClassifierCV(Spy()),
    "library's cut": lambda: TunedThresholdClassifierCV(Spy()),
    "meta-estimator": lambda: RebalancedClassifier(Spy(), cv=4),
}


@pytest.mark.parametrize("make", TUNERS.values(), ids=TUNERS)
def test_inner_folds_keep_groups_together_and_train_on_the_past(make):
    # A synthetic row between two owners may round to a third, so only real rows are judged.
    is_synthetic = isinstance(make(), SMOTE | Resampled)
    for train, test in inner_splits(make(), groups=OWNER):
        assert len(train & test) <= is_synthetic * len(test) / 2
    for train, test in inner_splits(make(), times=OWNER):
        assert max(train) < min(test) + 3 * is_synthetic


def test_without_facts_the_folds_do_part_groups():
    assert all(test <= train for train, test in inner_splits(TunedThreshold(Spy())))


def test_a_users_splitter_is_obeyed_where_it_respects_the_facts():
    model = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=GroupKFold(3))
    fit_with(model, X[:, 1:], Y, RowFacts(groups=OWNER))
    expected = cross_val_score(LogisticRegression(), X[:, 1:], Y, groups=OWNER, cv=GroupKFold(3))
    assert model.best_score_ == pytest.approx(expected.mean())
    assert isinstance(model.cv, GroupKFold)
    splits = inner_splits(search(cv=TimeSeriesSplit(3)), times=OWNER)
    assert all(max(train) <= min(test) for train, test in splits)


def test_a_splitter_that_parts_groups_is_replaced_with_a_warning():
    with pytest.warns(UserWarning, match="StratifiedKFold in GridSearchCV splits a group"):
        splits = inner_splits(search(cv=StratifiedKFold(3)), groups=OWNER)
    assert not any(train & test for train, test in splits)


def test_folds_that_cannot_be_kept_right_are_told():
    stacker = StackingClassifier([("spy", Spy())])
    assert not any(train & test for train, test in inner_splits(stacker, groups=OWNER))
    with pytest.warns(UserWarning, match="cannot train on the past alone"):
        inner_splits(stacker, times=OWNER)
    with pytest.warns(UserWarning, match="ignore the groups and times"):
        inner_splits(BaggingClassifier(search(), 2, random_state=0), groups=OWNER)
    with pytest.warns(UserWarning, match="too few groups or periods"):
        fit_with(TunedThreshold(), X, Y, RowFacts(groups=Y))


def test_a_subclass_with_its_own_fit_is_obeyed_with_a_warning():
    class Mine(TunedThreshold):
        def fit(self, X, y):
            self.was_called = True
            return super().fit(X, y)

    with pytest.warns(UserWarning, match="Mine has its own fit"):
        fit_with(model := Mine(), X, Y, RowFacts(groups=OWNER))
    assert model.was_called


def test_a_plain_class_gets_the_facts_that_its_fit_names():
    class Plain:
        def fit(self, X, y, groups=None):
            self.groups = groups

    fit_with(model := Plain(), X, Y, RowFacts(np.ones(240), OWNER, OWNER + 1))
    np.testing.assert_array_equal(model.groups, OWNER)


def customers():
    customer, random = np.arange(480) // 6, np.random.default_rng(1)
    place = random.normal(size=(80, 20))
    bad = random.random(80) < 1 / (1 + np.exp(1.5 - 1.2 * place[:, 0]))
    frame = pd.DataFrame(place[customer] + random.normal(0, 0.05, (480, 20))).add_prefix("x")
    return frame.assign(customer=customer, y=bad[customer])


def test_repeated_rows_no_longer_hide_overfitting_from_tuning():
    cut = TunedThreshold(ExtraTreesClassifier(10), objective="cost(fn=10)")
    options = {"target": "y", "groups": "customer", "folds": 2, "metrics": "recall", "quiet": True}
    results = compare(customers(), {"cut": cut, "ridge": LR("cv")}, **options)
    assert results.summary()["mean"][0] > 0.6
    alone = results.model("ridge").fit(customers(), customers().y)
    assert 20 * results.model("ridge").estimator_.C_ < alone.estimator_.C_


def test_rows_that_were_fitted_without_their_groups_are_not_extended(tmp_path):
    options = {"target": "y", "groups": "customer", "folds": 2, "out": tmp_path, "quiet": True}
    compare(customers(), [TunedThreshold], **options)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"inputs"', '"as in format 2"'))
    with pytest.raises(InputError, match="is now fitted with groups"):
        compare(customers(), [TunedThreshold], replicates=2, **options)
