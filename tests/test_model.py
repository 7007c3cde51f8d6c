"""The model that a comparison gives."""

import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from algorithms import LR, SMOTE, Threshold, Unencoded
from simulation_infrastructure import InputError, compare, load, run

QUICK = {"folds": 2, "quiet": True, "workers": 1, "metrics": "gm"}
pytestmark = pytest.mark.filterwarnings("ignore:.*(an identifier|training table too)")


def loans(labels=("good", "bad"), n=240):
    rng = np.random.default_rng(0)
    income, home = rng.normal(50, 10, n), rng.choice(["own", "rent", "None"], n)
    is_bad = income + rng.normal(0, 6, n) - 6 * (home == "None") < 38
    income[::17] = np.nan
    outcome = np.array(labels)[is_bad.astype(int)]
    return pd.DataFrame({"id": range(n), "home": home, "income": income, "outcome": outcome})


def by_hand():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((numbers, ["income"]), (categories, ["home"]))
    return make_pipeline(columns, LogisticRegression(tol=1e-10))


def model_of(data, algorithm=LR, **options):
    return compare(data, {"it": algorithm}, **QUICK, **options).model("it")


@pytest.mark.parametrize("labels", [("good", "bad"), (0, 1), (2, 1), (True, False)])
@pytest.mark.parametrize("algorithm", [LogisticRegression(tol=1e-10), by_hand()])
def test_it_equals_a_pipeline_written_by_hand(labels, algorithm):
    frame = loans(labels)
    ours, theirs = model_of(frame, algorithm), by_hand().fit(frame, frame.outcome)
    new = pd.DataFrame({"income": [20, np.nan, 45], "home": ["own", "rent", "boat"]})
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-6)
    np.testing.assert_array_equal(ours.predict(frame), theirs.predict(frame), strict=True)
    np.testing.assert_array_equal(ours.classes_, theirs.classes_, strict=True)
    assert (ours.positive_class_, ours.cut_) == (labels[1], 0.5)


@pytest.mark.parametrize("labels", [("good", "bad"), (0, 1), (False, True)])
def test_a_file_read_by_pandas_gives_the_same(tmp_path, labels):
    frame = loans(labels)
    frame.to_csv(tmp_path / "loans.csv")
    model, read = model_of(tmp_path / "loans.csv", drop=1), pd.read_csv(tmp_path / "loans.csv")
    expected = model_of(frame).predict_proba(frame)
    for X in (read, read[["income", "home"]], frame[["home", "income"]].to_numpy()):
        np.testing.assert_allclose(model.predict_proba(X), expected)
    assert model.predict(read).dtype == read.outcome.to_numpy().dtype
    with pytest.raises(InputError, match="column 'income'"):
        model.predict(read.drop(columns="income"))
    with pytest.raises(InputError, match="2 features in order"):
        model.predict(np.zeros((2, 3)))


@pytest.mark.parametrize(
    "algorithm", [SMOTE, Threshold, Unencoded(HistGradientBoostingClassifier(max_iter=5))]
)
def test_a_refitted_clone_and_a_pickle_give_the_same(algorithm):
    frame = loans()
    model = model_of(frame, algorithm, seed=3)
    for other in (clone(model).fit(frame, frame.outcome), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.predict_proba(frame), model.predict_proba(frame))
    is_flagged = model.predict_proba(frame)[:, 0] > model.cut_
    np.testing.assert_array_equal(model.predict(frame) == "bad", is_flagged)


def test_smote_is_told_the_categories():
    assert model_of(loans(), SMOTE).estimator_.category_columns == ((1, 4),)


def test_it_cross_validates_in_a_pipeline():
    frame = loans()
    model = make_pipeline(model_of(frame, LogisticRegression(tol=1e-10)))
    for work, options in [
        (cross_val_score, {"scoring": "roc_auc"}),
        (cross_val_predict, {"method": "predict_proba"}),
    ]:
        ours, theirs = (work(m, frame, frame.outcome, cv=3, **options) for m in (model, by_hand()))
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_scores_are_for_the_last_class():
    frame = loans()
    model = model_of(frame, LinearSVC())
    assert roc_auc_score(frame.outcome, model.decision_function(frame)) > 0.8
    assert model.cut_ is None
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize(
    ("labels", "third", "classes"), [(("b", "a"), "c", ["a", "not a"]), ((2, 1), 3, [-1, 1])]
)
def test_several_classes_against_the_rest(labels, third, classes):
    frame = loans(labels)
    frame.loc[frame.income > 58, "outcome"] = third
    model, is_positive = model_of(frame, positive=labels[1]), frame.outcome == labels[1]
    assert model.classes_.tolist() == classes
    assert roc_auc_score(is_positive, model.predict_proba(frame)[:, classes.index(labels[1])]) > 0.8
    accuracy = np.mean((model.predict(frame) == labels[1]) == is_positive)
    assert clone(model).fit(frame, frame.outcome).score(frame, frame.outcome) == accuracy


def test_test_rows_do_not_train_it():
    frame = loans()
    alone = model_of(frame[:160])
    tested = compare(frame[:160], "LR", test=frame[160:], quiet=True, workers=1).model("LR")
    np.testing.assert_array_equal(tested.predict_proba(frame), alone.predict_proba(frame))


def test_a_plug_in_loads_in_another_process(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Poor:\n"
        "    name = 'Poor'\n"
        "    def fit(self, X, y): return self\n"
        "    def predict(self, X): return (X[:, 0] < -1).astype(int)\n"
    )
    (tmp_path / "study.toml").write_text('[[algorithms]]\ntype = "mine.py:Poor"\n')
    model = compare(loans(), study=tmp_path / "study.toml", **QUICK).model("Poor")
    joblib.dump(model, tmp_path / "model.joblib")
    (tmp_path / "mine.py").unlink()
    code = "import joblib, sys; print(*joblib.load(sys.argv[1]).predict([['own', 9], ['own', 70]]))"
    command = [sys.executable, "-c", code, tmp_path / "model.joblib"]
    assert subprocess.check_output(command, text=True).split() == ["bad", "good"]


def test_where_there_is_no_model_it_says_what_to_do(tmp_path):
    results = compare(loans(), "LR", out=tmp_path, **QUICK)
    for asked, name, message in [
        (results, None, "name one of LR"),
        (results, "RL", "unknown algorithm"),
        (load(tmp_path), "LR", "loaded run has no data"),
        (compare([loans(), loans()], "LR", **QUICK), "LR", "one dataset"),
        (run("lecture", replicates=1, workers=1, quiet=True), "LR", "Use compare"),
    ]:
        with pytest.raises(InputError, match=message):
            asked.model(name)


@pytest.mark.parametrize("goal", ["cost(fn=4)", "net_benefit(t=0.2)"])
def test_the_saved_model_is_the_recommended_one(tmp_path, goal):
    frame, path = loans(), tmp_path / "run" / "model.joblib"
    for _ in ("run", "resume"):
        results = compare(frame, "LR", goal=goal, out=path.parent, save_model=path, **QUICK)
    saved, named = joblib.load(path), results.model(results.recommended)
    np.testing.assert_array_equal(saved.predict(frame), named.predict(frame))
    is_flagged = saved.predict_proba(frame)[:, 0] > saved.cut_
    np.testing.assert_array_equal(saved.predict(frame) == "bad", is_flagged)
    assert results.model("LR").cut_ == (0.5 if goal.startswith("cost") else 0.2)


@pytest.mark.parametrize(
    ("name", "goal", "message"),
    [
        ("model.joblib", None, "needs a goal"),
        ("absent/model.joblib", "f1", "cannot write"),
        (".", "f1", "is not a file"),
        ("loans.csv", "f1", "would replace"),
    ],
)
def test_a_model_that_cannot_be_saved_is_refused_before_the_run(tmp_path, name, goal, message):
    loans().to_csv(data := tmp_path / "loans.csv", index=False)
    with pytest.raises(InputError, match=message):
        compare(data, goal=goal, save_model=tmp_path / name, out=tmp_path / "run", **QUICK)
    assert list(tmp_path.iterdir()) == [data]
