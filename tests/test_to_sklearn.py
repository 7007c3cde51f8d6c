"""`to_sklearn` gives the same model where imbsim cannot be imported, or says why it cannot."""

import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from algorithms import (
    LR,
    RUS,
    SMOTE,
    TIR,
    AllNegative,
    AllPositive,
    ClassWeights,
    Firth,
    Prevalence,
    RebalancedClassifier,
    Recalibrate,
    Threshold,
    TunedThreshold,
    Unencoded,
)
from simulation_infrastructure import compare
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.common.version import PACKAGES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RELEASED = Path(__file__).parent / "released" / "second"
WITHOUT_IMBSIM = """
import pickle, sys, warnings
from pathlib import Path

sys.modules.update(dict.fromkeys(sys.argv[2:]))
path, answers = Path(sys.argv[1]), {}
cases = pickle.loads(path.read_bytes())
warnings.simplefilter("error")
for name, (pipeline, method, rows) in cases.items():
    answers[name] = pipeline.classes_, pipeline.predict(rows), getattr(pipeline, method)(rows)
path.write_bytes(pickle.dumps(answers))
"""


class Own(LR):
    pass


def table(n=240, seed=0, labels=("no", "yes")):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    return pd.DataFrame(
        {
            "channel": rng.choice(np.array(["web", "Shop", "None", None], object), n),
            "x": x,
            "income": np.where(rng.random(n) < 0.2, np.nan, rng.lognormal(8, 1, n)),
            "urgent": rng.random(n) < 0.3,
            "code": pd.Categorical(rng.choice([3, 10, 200], n)),
            "items": rng.integers(0, 4, n),
            "flag": rng.integers(0, 2, n),
            "constant": 7.0,
            "y": np.where(x + rng.logistic(size=n) > 1.5, labels[1], labels[0]),
        }
    )


def new_rows():
    rows = table(200, seed=1).iloc[:, ::-1].assign(extra="text", constant=9.0)
    rows = rows.astype({"channel": object, "urgent": object, "code": float, "items": "Int64"})
    rows.loc[:5, "channel"] = ["phone", None, np.nan, " WEB", "N/A", ""]
    rows.loc[6:9, "urgent"] = [None, 1, "no", "perhaps"]
    rows.loc[10:11, "code"] = [np.nan, 4]
    rows.loc[12, "items"] = pd.NA
    rows["x"] = rows["x"].astype(object).where(rows.index != 13, None)
    return rows.assign(flag=rows["flag"] == 1).set_axis(np.arange(200)[::-1] // 2)


def model_of(algorithm, data=None, **options):
    data = table() if data is None else data
    options = {"target": "y", "folds": 2, "intervals": "none", "workers": 1} | options
    return compare(data, algorithms={"it": algorithm}, **options).model("it")


def forest():
    return RandomForestClassifier(5, random_state=0)


def assert_same_without_imbsim(models, rows, tmp_path):
    cases = {}
    for name, model in models.items():
        method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
        pipeline = model.to_sklearn()
        cases[name, "all"], cases[name, "one"] = (
            (pipeline, method, rows),
            (pipeline, method, rows[1:2]),
        )
    (path := tmp_path / "cases.pickle").write_bytes(pickle.dumps(cases))
    subprocess.run([sys.executable, "-c", WITHOUT_IMBSIM, path, *PACKAGES], check=True)
    answers = pickle.loads(path.read_bytes())
    for (name, size), (_, method, given) in cases.items():
        model, (classes, labels, scores) = models[name], answers[name, size]
        np.testing.assert_array_equal(classes, model.classes_, err_msg=name, strict=True)
        np.testing.assert_array_equal(labels, model.predict(given), err_msg=name, strict=True)
        np.testing.assert_allclose(scores, getattr(model, method)(given), 0, 1e-12, err_msg=name)


def test_gives_the_same_answers_without_imbsim(tmp_path):
    boosting = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5)
    with_codes = clone(boosting).set_params(categorical_features=["items"])
    first, numbers = (
        table(labels=("ok", "fraud")),
        table().drop(columns=["channel", "urgent", "code"]),
    )
    table().to_csv(tmp_path / "table.csv", index=False)
    models = {
        "file": model_of(LR(), tmp_path / "table.csv", categorical=["code"]),
        "indicator": model_of(TunedThreshold(SMOTE()), first, impute="indicator"),
        "firth": model_of(Threshold(Firth()), table(labels=(False, True))),
        "cut under a sampler": model_of(RUS(Threshold(cut=0.7)), table(labels=(2, 1))),
        "ties": model_of(Threshold(forest(), cut=0.2)),
        "ties, positive first": model_of(ClassWeights(forest()), first).set_params(cut=0.2),
        "zero": model_of(forest(), first).set_params(cut=0),
        "plain forest": model_of(RandomForestClassifier(4, random_state=0), first),
        "raw": model_of(Unencoded(boosting), first),
        "scaled": model_of(with_codes, numbers, impute="indicator"),
        "only categories": model_of(LR(), table()[["channel", "code", "y"]]),
        "scores": model_of(LinearSVC(), first),
        "recalibrated": model_of(Threshold(Recalibrate(RUS(), method="logistic")), first),
        "recalibrated forest": model_of(Recalibrate(forest())),
        "weights": model_of(
            Threshold(), table().assign(w=np.arange(240) % 3 + 1), sample_weight="w"
        ),
        "capacity": model_of(LR(), goal="recall(flag=0.1)"),
        "floor": model_of(LR(), goal="precision(recall=0.8)", test=table(seed=2), folds=None),
        **{rule.name: model_of(rule(), first) for rule in (AllPositive, AllNegative, Prevalence)},
    }
    assert (models["ties"].predict_proba(new_rows())[:, 1] == 0.2).any()
    assert (models["ties, positive first"].predict_proba(new_rows())[:, 0] == 0.2).any()
    assert_same_without_imbsim(models, new_rows(), tmp_path)


def test_fitting_the_pipeline_again_changes_nothing():
    model, other = model_of(Threshold()), table(seed=3)
    again = clone(model.to_sklearn()).fit(other, other["y"])
    np.testing.assert_allclose(again.predict_proba(other), model.predict_proba(other), 0, 1e-12)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["2024-01-15", "2024-03-20", "2024-05-25"], {}, "holds dates"),
        ([*pd.date_range("2024-01-15", periods=3)], {"categorical": ["odd"]}, "holds dates"),
        (["1,5", "2,25", "3,5"], {}, "decimal commas"),
        (["$1.50", "$2.25", "$3.50"], {}, r"the unit '\$'"),
        ([1.5, 2.5, -999], {"missing": {"odd": "-999"}}, "missing marker '-999'"),
        (["web", "Web", "shop"], {}, "spells one category as 'web' and 'Web'"),
        (["042", "42", "7"], {"categorical": ["odd"]}, "equal as numbers"),
    ],
)
def test_refuses_columns_that_were_parsed(values, options, message):
    model = model_of(LR(), table().assign(odd=values * 80), **options)
    with pytest.raises(InputError, match=f"the table: column 'odd' .*{message}"):
        model.to_sklearn()


@pytest.mark.parametrize(
    ("algorithm", "message"),
    [
        (Threshold(TIR()), "no class for the rule TIR"),
        (SMOTE(Own()), "plug-in"),
        (make_pipeline(StandardScaler(), RebalancedClassifier()), "needs RebalancedClassifier"),
        (FixedThresholdClassifier(forest(), threshold=0.49), r"set_params\(cut=0.5\)"),
    ],
)
def test_refuses_algorithms_that_it_cannot_carry_over(algorithm, message):
    with pytest.raises(InputError, match=message):
        model_of(algorithm).to_sklearn()


def test_refuses_a_frozen_model_whose_labels_are_translated():
    data = table()[["x", "y"]]
    frozen = FrozenEstimator(LogisticRegression().fit(data[["x"]], data["y"]))
    with pytest.raises(InputError, match="the model that you froze"):
        model_of(frozen, data).to_sklearn()


def test_refuses_a_cut_for_each_row():
    data = table().assign(amount=np.arange(240) % 9 + 1.5)
    model = model_of(Threshold(), data, goal="cost(fn=amount, fp=2)")
    with pytest.raises(InputError, match=r"a cut for each row.*p \* fn > 1.0 \*"):
        model.to_sklearn()
    p = model.set_params(cut=0.5).to_sklearn().predict_proba(data)[:, 1]
    flagged = model.set_params(cut=None).predict(data) == "yes"
    np.testing.assert_array_equal(p * data["amount"] > (1 - p) * 2, flagged)


@pytest.mark.parametrize("name", ["cut.joblib", "tuned.pickle", "recalibrated.pickle"])
def test_names_the_dates_of_a_model_from_an_earlier_release(name):
    with pytest.raises(InputError, match="the table: column 'filed' holds dates"):
        joblib.load(RELEASED / "models" / name).to_sklearn()


def test_lengths_of_time_are_given_as_seconds():
    data = table().assign(wait=pd.to_timedelta(np.arange(240) % 7, "D"))
    model = model_of(LR(), data)
    with pytest.raises(TypeError, match=r"(?i)timedelta"):
        model.to_sklearn().predict(data)
    found = model.to_sklearn().predict_proba(data.assign(wait=data["wait"].dt.total_seconds()))
    np.testing.assert_allclose(found, model.predict_proba(data), 0, 1e-12)
