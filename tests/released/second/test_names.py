"""The names, parameters, attributes, options and figures that the release added."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from algorithms import (
    LR,
    ROS,
    RUS,
    SMOTE,
    TIR,
    ClassWeights,
    Firth,
    Recalibrate,
    Threshold,
    TunedThreshold,
    Unencoded,
)
from dgps import GaussianDGP, LogisticDGP
from simulation_infrastructure import InputError, Trial, compare, grid, run, solve
from tests.released.second.support import (
    ALIASES,
    CLAIMS,
    CLOSE,
    EVERY_METRIC,
    HERE,
    READING,
    command,
    signature_of,
)
from tests.released.support import KEY, QUICK, imbsim

SIGNATURES = json.loads((HERE / "expected" / "signatures.json").read_text(encoding="utf-8"))
OPTIONS = json.loads((HERE / "expected" / "options.json").read_text(encoding="utf-8"))
SMALL = GaussianDGP(n_train_samples=100, n_test_samples=100, prevalence=0.3)


@pytest.fixture(scope="module")
def results():
    cells = grid(SMALL, prevalence=[0.2, 0.3], n_features=[2, 3])
    options = {"name": "Cells", "aim": "See them all.", "baseline": "LR", "keep_predictions": 2}
    return run(cells, [LR, RUS], replicates=4, metrics=["gm", "auc"], **options, **QUICK)


@pytest.mark.parametrize("name", SIGNATURES)
def test_signature(name):
    """Later releases may add parameters, but not before a positional one."""
    now, was = signature_of(name), SIGNATURES[name]
    assert now["positional"][: len(was["positional"])] == was["positional"]
    assert set(was["keyword"]) <= set(now["keyword"])


@pytest.mark.parametrize("name", OPTIONS)
def test_options(name):
    assert set(OPTIONS[name]) <= set(re.findall(r"--[a-z][a-z-]+", imbsim(name, "--help").out))


def test_list():
    names = {"goorbergh", "data", "Firth", "Recalibrate", "TunedThreshold", "Unencoded"}
    names |= {"AllPositive", "AllNegative", "Prevalence", *ALIASES}
    names |= {metric.partition("(")[0] for metric in EVERY_METRIC}
    assert names <= set(re.findall(r"^\s+(\w+)", imbsim("list").out, re.MULTILINE))


def test_aliases():
    aliased, plain = (
        run(SMALL, LR, replicates=2, metrics=list(names), **QUICK)
        for names in (ALIASES, ALIASES.values())
    )
    assert list(aliased.summary()["metric"]) == list(ALIASES)
    np.testing.assert_allclose(aliased.summary()["mean"], plain.summary()["mean"], **CLOSE)


def test_attributes_of_algorithms():
    X, _, y, _ = SMALL.sample(0)

    def fitted(model):
        model.fit(X, y)
        return model

    for model in map(fitted, (LR(C=0.5), LR(C="cv"), Firth())):
        p = 1 / (1 + np.exp(-(X @ model.coef_[0] + model.intercept_[0])))
        np.testing.assert_allclose(model.predict_proba(X)[:, 1], p, **CLOSE)
    assert fitted(LR(C=0.5)).C_ == 0.5
    tuned = fitted(LR(C="cv"))
    np.testing.assert_allclose(tuned.coef_, fitted(LR(C=tuned.C_)).coef_, atol=1e-5)
    for model in map(fitted, (SMOTE(), RUS(), ROS(), ClassWeights(), Threshold())):
        np.testing.assert_array_equal(model.coef_, model.base_.coef_)
        np.testing.assert_array_equal(model.intercept_, model.base_.intercept_)
    np.testing.assert_allclose(fitted(TIR()).base_.coef_, fitted(LR()).coef_, **CLOSE)
    cut = fitted(TunedThreshold(random_state=0))
    np.testing.assert_array_equal(cut.predict(X), cut.predict_proba(X)[:, 1] > cut.cut_)
    model = fitted(Recalibrate(ClassWeights(), method="logistic"))
    logit = np.diff(np.log(model.base_.predict_proba(X)))[:, 0]
    p = 1 / (1 + np.exp(-(model.intercept_ + model.slope_ * logit)))
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], p, **CLOSE)


def test_attributes_of_the_logistic_dgp():
    dgp = LogisticDGP(beta=[-2, 1, 0.5], n_noise_features=1)
    assert (dgp.intercept, list(dgp.coefficients)) == (-2, [1, 0.5, 0])


def test_a_metric_of_one_parameter_gets_a_trial():
    def is_trial(trial):
        return float(isinstance(trial, Trial))

    assert run(SMALL, LR, replicates=2, metrics=[is_trial], **QUICK).rows()["is_trial"].eq(1).all()


def test_unencoded_gets_the_tables_own_columns():
    class Large:
        name = "Large"

        def fit(self, X, y):
            assert isinstance(X["channel"].dtype, pd.CategoricalDtype)
            assert X["amount"].hasnans

        def predict(self, X):
            return (X["amount"] > 250).to_numpy(int)

    rows = compare(CLAIMS, Unencoded(Large()), folds=2, metrics="gm", **READING, **QUICK).rows()
    assert rows["tp"][0] + rows["fp"][0] == (pd.read_csv(CLAIMS)["amount"] > 250).sum()


def test_predictions_give_the_counts(results):
    kept = results.predictions()
    assert {*KEY, "row", "y", "label", "p"} <= set(kept)
    found = kept.assign(tp=kept["y"] * kept["label"]).groupby(KEY)["tp"].sum()
    assert found.to_dict() == results.rows().query("replicate < 2").set_index(KEY)["tp"].to_dict()
    assert results.recommended is None


def test_view(results):
    view = results.view(statistic="sd", layout="wide")
    found = view.summary().query("metric == 'gm'").set_index(["scenario", "algorithm"])["sd"]
    wanted = results.rows().groupby(["scenario", "algorithm"])["gm"].std()
    np.testing.assert_allclose(found[wanted.index], wanted, **CLOSE)
    assert view.to_markdown() != results.view(statistic="sd", layout="long").to_markdown()
    assert json.loads(view.to_json())["study"] == "Cells"


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("map", {"metric": "gm", "factors": ["prevalence", "n_features"], "algorithm": "RUS"}),
        ("distribution", {"metric": "gm"}),
        *(
            (kind, {"scenarios": "gaussian(prevalence=0.2, n_features=2)"})
            for kind in ("calibration", "decision", "roc", "precision_recall")
        ),
    ],
)
def test_figure(results, kind, options):
    assert any(axes.has_data() for axes in results.figure(kind, **options).axes)


def test_a_target_out_of_reach():
    with pytest.warns(Warning, match="."):
        found = solve(SMALL, LR, {"auc": (0.6, 0.7)}, {"auc": 0.95}, **QUICK)
    assert found.outcome == "none"
    assert np.isnan(found.value)
    assert found.notes


def test_several_positive_labels(work):
    options = ["--target", "channel", "--positive", "web", "--positive", "shop", "--folds", 2]
    command("compare", CLAIMS, "--drop", "customer", *options, "--metrics", "gm", "--out", "run")
    rows = pd.read_parquet("run/rows")
    positives = pd.read_csv(CLAIMS)["channel"].isin(["web", "shop"]).sum()
    assert (rows["tp"] + rows["fn"] == positives).all()
    assert not rows["machine-failure"].any()


def test_study_file_names_a_sheet_and_a_timeout(work):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter("claims.xlsx") as book:
        pd.read_csv(CLAIMS).to_excel(book, sheet_name="all", index=False)
        pd.read_csv(CLAIMS).head(80).to_excel(book, sheet_name="some", index=False)
    Path("more.toml").write_text('sheet = "some"\ntimeout = 600\nfolds = 2\n', encoding="utf-8")
    rows = compare("claims.xlsx", LR, study="more.toml", workers=1, quiet=True, **READING).rows()
    assert rows[["tp", "fp", "fn", "tn"]].sum(axis=None) == 80


def test_a_goal_that_needs_no_skill_is_refused():
    with pytest.raises(InputError):
        compare(CLAIMS, goal="recall", **READING, **QUICK)
