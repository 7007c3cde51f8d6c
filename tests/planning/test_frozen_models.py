import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, recall_score, roc_auc_score
from sklearn.svm import LinearSVC

from algorithms import Threshold
from simulation_infrastructure import InputError, compare

RANDOM = np.random.default_rng(0)
IS_RARE = RANDOM.random(300) < 0.2
X = pd.DataFrame({"a": RANDOM.normal(size=300) + 1.5 * IS_RARE, "b": RANDOM.normal(size=300)})


def scores(labels, algorithms, **options):
    results = compare(X.assign(y=labels), algorithms, folds=2, quiet=True, **options)
    return results, results.summary().set_index(["algorithm", "metric"])["mean"]


@pytest.mark.parametrize(
    ("rare", "common"),
    [(0, 1), (1, 0), ("bad", "good"), ("yes", "no"), (False, True), (2, 1), (-1, 1), ("a", "bc")],
)
def test_a_frozen_model_is_read_through_its_own_labels(rare, common):
    others = RANDOM.choice(list(common), 300) if common == "bc" else common
    labels = np.where(IS_RARE, rare, others)
    fitted = LogisticRegression().fit(X, labels)
    frozen, p = FrozenEstimator(fitted), fitted.predict_proba(X)[:, [*fitted.classes_].index(rare)]
    models = {
        "own": frozen,
        "cut": Threshold(frozen, cut=0.2),
        "cal": CalibratedClassifierCV(frozen),
    }
    results, found = scores(labels, models, metrics="brier,recall")
    assert found["own", "brier"] == pytest.approx(brier_score_loss(IS_RARE, p))
    assert found["own", "recall"] == pytest.approx(recall_score(IS_RARE, fitted.predict(X) == rare))
    assert found["cut", "recall"] == pytest.approx(recall_score(IS_RARE, p > 0.2))
    assert found["cal", "brier"] == pytest.approx(found["own", "brier"], abs=0.01)
    np.testing.assert_array_equal(results.model("cut").predict(X) == rare, p > 0.2)


def test_the_scores_of_a_frozen_model_are_turned_too():
    fitted = LinearSVC().fit(X, 1 - IS_RARE)
    found = scores(1 - IS_RARE, [FrozenEstimator(fitted)], metrics="auc")[1].item()
    assert found == pytest.approx(roc_auc_score(IS_RARE, -fitted.decision_function(X)), abs=0.01)


def test_a_frozen_model_with_foreign_labels_is_refused():
    frozen = FrozenEstimator(LogisticRegression().fit(X, np.where(IS_RARE, "x", "y")))
    with pytest.raises(InputError, match=r"fitted on the labels \['x', 'y'\]"):
        scores(IS_RARE, [frozen])


@pytest.mark.parametrize("rare", [0, 1, 2])
def test_a_frozen_model_of_one_class_against_the_rest_keeps_its_sides(rare):
    labels = np.where(IS_RARE, rare, (rare + 1 + np.arange(300) % 2) % 3)
    fitted = LogisticRegression().fit(X, IS_RARE.astype(int))
    found = scores(labels, [FrozenEstimator(fitted)], metrics="brier", positive=rare)[1].item()
    assert found == pytest.approx(brier_score_loss(IS_RARE, fitted.predict_proba(X)[:, 1]))
