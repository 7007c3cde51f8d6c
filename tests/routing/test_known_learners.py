"""The shortcuts for scikit-learn's classifiers change no row."""

from functools import partial

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import algorithms
from algorithms import ROS, SMOTE
from algorithms.correction import TrainingCorrection
from dgps import GaussianDGP
from simulation_infrastructure import run
from simulation_infrastructure.routing import known_learners
from simulation_infrastructure.studies.names import as_study

# Even numbers of votes, and boosters that can make no split, give many ties.
LEARNERS = [
    RandomForestClassifier(2),
    ExtraTreesClassifier(2),
    DecisionTreeClassifier(),
    KNeighborsClassifier(4),
    KNeighborsClassifier(4, algorithm="brute"),
    KNeighborsClassifier(4, weights="distance"),
    GradientBoostingClassifier(n_estimators=2),
    GradientBoostingClassifier(n_estimators=1, min_samples_split=1000),
    HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=3),
    HistGradientBoostingClassifier(max_iter=1, min_samples_leaf=1000),
]


class Coarse:
    """Repeated rows. Odd seeds leave the first class out of the training set."""

    name, n_train_samples = "coarse", 40

    def __init__(self, n_classes=2):
        self.n_classes, self.weights = n_classes, [1 / n_classes] * n_classes

    def sample(self, seed):
        random = np.random.default_rng(seed)
        X, y = random.integers(4, size=(80, 2)), random.integers(self.n_classes, size=80)
        return X[:40], X[40:], np.maximum(y[:40], seed % 2), y[40:]


def rows(dgp, learners, metrics="accuracy,brier"):
    return run(dgp, learners, metrics=metrics, replicates=2, workers=1, quiet=True).rows()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_results_are_those_of_predict_with_full_validation(n_classes, monkeypatch):
    learners = [*LEARNERS, *map(ROS, LEARNERS)]
    options = {"replicates": 2, "keep_predictions": 2, "workers": 1, "quiet": True}
    study = partial(run, Coarse(n_classes), learners, metrics="accuracy,brier", **options)
    found = study()
    monkeypatch.setattr(known_learners, "_KNOWN", set())
    expected = study()
    assert found.rows().query("replicate == 0")["accuracy"].count() == len(learners)
    assert_frame_equal(found.rows(), expected.rows(), check_exact=True)
    assert_frame_equal(found.predictions(), expected.predictions(), check_exact=True)


def test_neighbours_are_searched_once(monkeypatch):
    searches, search = [], KNeighborsClassifier.kneighbors

    def counted(*arguments, **options):
        searches.append(1)
        return search(*arguments, **options)

    learners = [KNeighborsClassifier(), SMOTE(KNeighborsClassifier())]
    rows(GaussianDGP, learners)  # A call that imports a module may be repeated.
    monkeypatch.setattr(KNeighborsClassifier, "kneighbors", counted)
    rows(GaussianDGP, learners)
    assert len(searches) == 2 * len(learners)


def test_a_subclass_predicts_in_its_own_way():
    def always(self, X):
        return np.ones(len(X), int)

    namesake = type("KNeighborsClassifier", (KNeighborsClassifier,), {"predict": always})

    class Eager(SMOTE):
        predict = always

    learners = [namesake(), SMOTE(namesake()), Eager(KNeighborsClassifier())]
    assert rows(GaussianDGP, learners, "recall,brier")["recall"].tolist() == [1] * 6


def test_no_correction_that_passes_predictions_on_has_its_own():
    kinds = [kind for kind in vars(algorithms).values() if hasattr(kind, "_predictor")]
    assert SMOTE in kinds
    for kind in kinds:
        for method in ("predict", "_predict_with", "predict_proba"):
            assert getattr(kind, method) is getattr(TrainingCorrection, method)


def test_validation_is_skipped_only_where_the_planner_saw_every_argument():
    learners = [
        SMOTE(KNeighborsClassifier()),
        KNeighborsClassifier(metric=np.dot),
        KNeighborsClassifier(metric_params={"p": 3}),
        SMOTE(),
    ]
    plan = as_study(GaussianDGP, learners).plans()[0]
    assert [a.step.is_validated for a in plan.algorithms] == [True, False, False, False]
