"""What ILoss is measured against: found, named by the user, shown and stored."""

from copy import deepcopy

import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE as LibrarySMOTE
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import BernoulliNB, GaussianNB

from algorithms import LR, SMOTE, TIR, RebalancedClassifier
from dgps import GaussianDGP
from simulation_infrastructure import InputError, compare, grid, iloss, load, run

DGP = GaussianDGP(n_train_samples=200, n_test_samples=200, prevalence=0.2)
FLAT = GaussianNB(priors=[0.5, 0.5])
WEIGHTED = LogisticRegression(class_weight="balanced")
C = [0.01, 1]


def study(algorithms, **options):
    return run(DGP, algorithms, **{"metrics": "iloss", "replicates": 1, "quiet": True} | options)


def losses(results):
    return results.summary().set_index("algorithm")["mean"]


def text(results):
    return " ".join(repr(results).split())


def by_hand(model, reference):
    X, X_test, y, y_test = DGP.sample(0)
    return iloss(y_test, *(m.fit(X, y).predict_proba(X_test) for m in deepcopy((model, reference))))


def search(first, candidates):
    return GridSearchCV(
        Pipeline([("first", first), ("lr", LogisticRegression())]), candidates, cv=2
    )


@pytest.mark.parametrize(
    ("model", "plain"),
    [
        (FLAT, GaussianNB()),
        (LinearDiscriminantAnalysis(priors=[0.5, 0.5]), LinearDiscriminantAnalysis()),
        (BernoulliNB(fit_prior=False), BernoulliNB()),
        (BernoulliNB(class_prior=[0.5, 0.5]), BernoulliNB()),
        (FixedThresholdClassifier(WEIGHTED, threshold=0.9), LogisticRegression()),
        (TunedThresholdClassifierCV(FLAT, cv=2), GaussianNB()),
        (Pipeline([("rule", RebalancedClassifier())]), LogisticRegression()),
        (
            GridSearchCV(
                FixedThresholdClassifier(WEIGHTED),
                {"threshold": [0.3], "estimator__C": [0.1]},
                cv=2,
            ),
            LogisticRegression(C=0.1),
        ),
        (
            search(
                "passthrough",
                {
                    "first": [LibrarySMOTE(random_state=0)],
                    "first__k_neighbors": [3],
                    "lr__C": [0.1],
                },
            ),
            LogisticRegression(C=0.1),
        ),
        (
            search(LibrarySMOTE(), [{"first": [RandomUnderSampler(random_state=0)]}]),
            LogisticRegression(),
        ),
    ],
)
def test_the_reference_is_the_model_without_its_correction(model, plain):
    expected = by_hand(model, plain)
    assert abs(expected) > 0.01
    assert losses(study({"model": model})).item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("library", "name", "correction"),
    [
        ("xgboost", "XGBClassifier", {"scale_pos_weight": 4}),
        ("lightgbm", "LGBMClassifier", {"is_unbalance": True}),
        ("lightgbm", "LGBMClassifier", {"class_weight": "balanced"}),
        ("catboost", "CatBoostClassifier", {"auto_class_weights": "Balanced"}),
    ],
)
def test_a_boosters_reference_is_the_plain_booster(library, name, correction):
    kind = getattr(pytest.importorskip(library), name)
    options = {"n_estimators": 5, "colsample_bytree": 0.5}
    if library == "catboost":
        options = {"n_estimators": 5, "allow_writing_files": False}
    results = study({"plain": kind(**options), "weighted": kind(**options, **correction)})
    assert losses(results)["plain"] == 0 != losses(results)["weighted"]
    assert "of weighted is measured against plain; that of plain is 0 by" in text(results)


def test_an_uncorrected_search_is_its_own_reference():
    model = RandomizedSearchCV(LogisticRegression(), {"C": [1e-3, *C]}, n_iter=1, cv=2)
    results = study({"search": model}, replicates=6)
    assert not results.rows().iloss.any()
    assert "of search is 0 by construction, as it is its own reference." in text(results)


def test_one_note_names_every_reference_but_lr():
    assert "The iloss" not in text(study([LR, SMOTE])) + text(study([SMOTE, TIR]))
    models = {"LR": LR, "SMOTE": SMOTE, "flat": FLAT, "rule": TIR(GaussianNB())}
    assert "The iloss of flat and rule is measured against GaussianNB()." in text(study(models))


@pytest.mark.parametrize("reference", [LR(C=0.01), "ridge"])
def test_the_user_names_a_reference(reference):
    results = study({"flat": FLAT, "ridge": LR(C=0.01)}, references={"flat": reference})
    assert losses(results)["flat"] == pytest.approx(by_hand(FLAT, LR(C=0.01)))
    assert "of flat is measured against ridge" in text(results)


def test_a_grids_name_stands_for_all_its_rows():
    results = study(grid(LR, C=C), references={"LR": GaussianNB})
    assert losses(results).tolist() == pytest.approx([by_hand(LR(c), GaussianNB()) for c in C])


def test_compare_takes_references():
    X, _, y, _ = DGP.sample(0)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    results = compare(
        frame, SMOTE, references={"SMOTE": "SMOTE"}, folds=2, metrics="iloss", quiet=True
    )
    assert losses(results).item() == 0


@pytest.mark.parametrize(
    ("references", "message"),
    [
        ({"SMOT": LR}, "Did you mean 'SMOTE'"),
        ({"SMOTE": "Nobody"}, "unknown reference 'Nobody' for SMOTE"),
        ({"SMOTE": [LR, TIR]}, "one model"),
        ([LR], "must be like"),
    ],
)
def test_bad_references_are_refused(references, message):
    with pytest.raises(InputError, match=message):
        study(SMOTE, references=references)


def test_a_study_file_names_references(tmp_path):
    path = tmp_path / "study.toml"
    entries = """
        [[dgps]]
        type = "gaussian"
        params = { n_train_samples = 200, n_test_samples = 200, prevalence = 0.2 }
        [[algorithms]]
        name = "NB"
        type = "sklearn.naive_bayes:GaussianNB"
        reference = { type = "LR", params = { C = 0.01 } }
        [[algorithms]]
        type = "TIR"
        reference = "NB"
        [[algorithms]]
        name = "Ridge"
        type = "LR"
        grid = { C = [0.01, 1] }
        [[algorithms]]
        type = "sklearn.linear_model:LogisticRegression"
        params = { class_weight = "balanced" }
        reference = "Ridge"
    """
    path.write_text(entries)
    with pytest.raises(InputError, match="a reference must be one"):
        run(path, quiet=True)
    path.write_text(entries + "grid = { C = [0.01, 1] }")
    found = losses(run(path, metrics="iloss", replicates=1, quiet=True))
    assert found["NB"] == pytest.approx(by_hand(GaussianNB(), LR(0.01)))
    assert found["TIR"] == pytest.approx(by_hand(TIR(), GaussianNB()))
    assert found["LogisticRegression(C=1)"] == pytest.approx(by_hand(WEIGHTED, LR()))


def test_a_stored_run_with_another_reference_opens_and_is_never_mixed(tmp_path):
    study({"flat": FLAT}, references={"flat": "flat"}, out=tmp_path)
    with pytest.raises(InputError, match="the iloss reference of algorithm 'flat'"):
        study({"flat": FLAT}, replicates=2, out=tmp_path)
    assert load(tmp_path).rows().iloss.tolist() == [0]
    resumed = study({"flat": FLAT}, references={"flat": "flat"}, replicates=2, out=tmp_path)
    assert resumed.rows().iloss.tolist() == [0, 0]
