import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from algorithms import RMT, TIR, RebalancedClassifier, TPlugIn
from simulation_infrastructure import gm


def imbalanced(weights):
    classes = len(weights)
    return make_classification(
        1600, 6, n_informative=4, n_classes=classes, weights=weights, random_state=0
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{}, {"rule": "TPlugIn"}, {"rule": "RMT"}, {"rule": "w^f"}])
def test_passes_scikit_learns_checks(options):
    findings = check_estimator(RebalancedClassifier(**options), on_fail=None)
    assert len(findings) > 40
    assert [(f["check_name"], f["exception"]) for f in findings if f["status"] == "failed"] == []


@pytest.mark.parametrize("rule", [TIR, TPlugIn, RMT])
def test_equals_the_rule_of_the_same_name(rule):
    X, y = imbalanced([0.9, 0.1])
    estimator = RebalancedClassifier(rule=rule.__name__).fit(X, y)
    expected = rule(LogisticRegression()).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(estimator.predict_proba(X), expected)


def test_grid_search_in_a_pipeline_with_string_labels_and_a_frame():
    X, y = imbalanced([0.8, 0.15, 0.05])
    frame, labels = pd.DataFrame(X, columns=list("abcdef")), np.array(["z", "common", "rare"])[y]
    pipeline = make_pipeline(StandardScaler(), RebalancedClassifier(LogisticRegression()))
    grid = {"rebalancedclassifier__strength": [0, None], "rebalancedclassifier__estimator__C": [1]}
    search = GridSearchCV(pipeline, grid, scoring=make_scorer(gm), cv=3).fit(frame, labels)
    assert search.best_params_["rebalancedclassifier__strength"] is None
    assert set(search.predict(frame)) == {"z", "common", "rare"}
    assert list(RebalancedClassifier().fit(frame, labels).feature_names_in_) == list("abcdef")


def test_out_of_fold_tuning_helps_a_forest():
    X, y = imbalanced([0.93, 0.07])
    forest = RandomForestClassifier(40, random_state=0)
    with pytest.warns(UserWarning, match="fits its training rows perfectly"):
        plain = RebalancedClassifier(forest).fit(X[:800], y[:800])
    out_of_fold = RebalancedClassifier(forest, cv=3).fit(X[:800], y[:800])
    assert gm(y[800:], out_of_fold.predict(X[800:])) > gm(y[800:], plain.predict(X[800:]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": LinearSVC()}, "no predict_proba"),
        ({"rule": "tir2"}, "Did you mean 'TIR'"),
        ({"rule": "RMT", "inverse": True}, "RMT has no"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        RebalancedClassifier(**options).fit(*imbalanced([0.9, 0.1]))
