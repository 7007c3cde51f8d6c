"""Every Python name of docs/reference.md, in use."""

import io
import json
import signal

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import Pipeline
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from algorithms import LR, RMT, RUS, SMOTE, TIR, Bayes, RebalancedClassifier, Threshold, TPlugIn
from algorithms.logistic import LogisticRegressionSK, LogisticRegressionSMOTE
from dgps import GaussianDGP, LogisticDGP, SKImbalancedTwoClassesDGP
from simulation_infrastructure import (
    InputError,
    Interrupted,
    Results,
    compare,
    gm,
    grid,
    iloss,
    imb,
    load,
    run,
)
from simulation_infrastructure.protocols import AlgorithmProtocol, DGPProtocol
from simulation_infrastructure.runner import SimulationRunner
from simulation_infrastructure.scenarios import SimulationScenario, scenarios
from tests.released.inputs.faulty import Broken, CtrlC
from tests.released.inputs.plugins import Shifted, mean_risk, missed_cost
from tests.released.support import COUNTS, KEY, QUICK, assert_rows, expected

SMALL = GaussianDGP(n_train_samples=100, n_test_samples=100, prevalence=0.3)


@pytest.fixture(scope="module")
def results():
    cells = grid(SMALL, prevalence=[0.2, 0.3], n_features=[2, 3])
    metrics = ["gm", "iloss", "cost(fp=2,fn=5)", "fit_seconds"]
    return run(
        study=cells, algorithms=[LR, "SMOTE"], replicates=12, seed=1, metrics=metrics, **QUICK
    )


def test_summary_describes_the_rows(results):
    assert isinstance(results, Results)
    assert results.partial is False
    rows, summary = results.rows(), results.summary()
    assert len(rows) == 4 * 2 * 12
    assert (rows["fit_seconds"] > 0).all()
    lines = summary.query("metric == 'gm'").set_index(["scenario", "algorithm"]).sort_index()
    groups = rows.groupby(["scenario", "algorithm"])
    for column, statistic in {
        "mean": "mean",
        "mcse": "sem",
        "median": "median",
        "n": "size",
    }.items():
        np.testing.assert_allclose(lines[column], groups["gm"].agg(statistic))
    assert (lines["median_mcse"] > 0).all()
    assert not lines[["undefined", "failed", "warned", "partial"]].any(axis=None)
    assert set(zip(lines["prevalence"], lines["n_features"], strict=True)) == {
        (0.2, 2),
        (0.2, 3),
        (0.3, 2),
        (0.3, 3),
    }
    costs = summary[summary["metric"].str.startswith("cost")]["mean"]
    assert costs.mean() == pytest.approx((2 * rows["fp"] + 5 * rows["fn"]).mean() / 100)


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_view_pairs_the_rows(results, statistic):
    view = results.view(baseline="LR", margin={"gm": 0.02}, statistic=statistic)
    lines = (
        view.summary()
        .query("metric == 'gm' and algorithm == 'SMOTE'")
        .set_index("scenario")
        .sort_index()
    )
    wide = results.rows().pivot(index=["scenario", "replicate"], columns="algorithm", values="gm")
    differences = (wide["SMOTE"] - wide["LR"]).groupby("scenario")
    np.testing.assert_allclose(lines["difference"], differences.agg(statistic))
    if statistic == "mean":
        np.testing.assert_allclose(lines["difference_mcse"], differences.sem())
    assert lines.eval("low <= difference <= high and pairs == 12 and margin == 0.02").all()
    assert (lines["baseline"] == "LR").all()
    assert lines["verdict"].notna().all()
    assert json.loads(view.to_json())["statistic"] == statistic


def test_text(results):
    assert "SMOTE" in results.to_markdown()
    assert str(results) == results.to_markdown()
    assert "\\begin{" in results.to_latex()
    means = results.summary()["mean"]
    np.testing.assert_allclose(
        pd.read_csv(io.StringIO(results.to_csv()))["mean"], means, rtol=1e-12
    )
    document = json.loads(results.to_json())
    assert {"study", "seed", "engine", "statistic", "partial", "ranks", "notes"} <= set(document)
    assert (document["seed"], document["engine"], document["partial"]) == (1, "compiled", False)
    np.testing.assert_allclose([line["mean"] for line in document["results"]], means)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("metrics", {"metric": "gm", "factor": "prevalence"}),
        ("differences", {"metric": "gm"}),
        ("tradeoff", {}),
        ("nested_loop", {"metric": "gm"}),
        ("datasets", {"scenarios": "gaussian(prevalence=0.2, n_features=2)"}),
    ],
)
def test_figure(results, kind, options):
    figure = results.view(baseline="LR").figure(kind, **options)
    assert any(axes.has_data() for axes in figure.axes)


def test_out_load_and_report(tmp_path):
    options = {"replicates": 3, "metrics": ["gm"], "out": tmp_path / "run", **QUICK}
    rows = run({"a": SMALL, "b": LogisticDGP}, LR, **options).rows()
    results = load(folder=tmp_path / "run", metrics=["mcc"], scenarios=["b"])
    assert_rows(results.rows(), rows.query("scenario == 'b'")[KEY + COUNTS])
    assert "mcc" in set(results.summary()["metric"])
    page = results.report(folder=tmp_path / "page", figures="png")
    assert page == tmp_path / "page" / "report.html"
    assert "mcc" in page.read_text(encoding="utf-8").lower()
    assert list((tmp_path / "page" / "figures").glob("*.png"))


def test_run_takes_a_view():
    view = {"baseline": "LR", "margin": 0.03, "statistic": "median"}
    results = run(SMALL, [LR, RUS], replicates=3, **view, **QUICK)
    line = results.summary().query("algorithm == 'RUS' and metric == 'gm'").iloc[0]
    assert (line["baseline"], line["margin"]) == ("LR", 0.03)
    assert json.loads(results.to_json())["statistic"] == "median"


def test_until():
    results = run(SMALL, LR, until={"gm": 0.012}, min_replicates=10, replicates=500, **QUICK)
    line = results.summary().query("metric == 'gm'").iloc[0]
    assert 10 < line["n"] < 500
    assert line["mcse"] <= 0.012


def test_compare_takes_paths_and_frames(work):
    frame = pd.read_csv("loans.csv")
    data = {"file": work / "loans.csv", "frame": frame}
    options = {"target": "default", "positive": "yes", "seed": 11, "engine": "compiled", **QUICK}
    results = compare(data=data, algorithms=[LR, SMOTE, RUS], folds=3, **options)
    wanted = expected("compare").query("replicate == 0 and algorithm in ['LR', 'SMOTE', 'RUS']")
    assert_rows(results.rows(), pd.concat(wanted[KEY + COUNTS].assign(scenario=n) for n in data))
    assert json.loads(results.to_json())["ranks"]
    assert results.figure("ranks", metric="gm").axes
    assert compare([frame, frame[:120]], LR, **QUICK).rows()[COUNTS].sum(axis=1).tolist() == [
        150,
        120,
    ]


def test_default_scenarios():
    assert all(isinstance(scenario, SimulationScenario) for scenario in scenarios)
    assert_rows(run(scenarios, replicates=2, **QUICK).rows(), expected("default"))


def test_bad_input(results, tmp_path):
    assert issubclass(InputError, ValueError)
    with pytest.raises(InputError):
        run(SMALL, LR, replicates=0, **QUICK)
    with pytest.raises(InputError):
        run("paper", data=tmp_path, **QUICK)
    with pytest.raises(InputError):
        load(tmp_path)
    with pytest.raises(InputError):
        results.figure("ranks")


def test_an_algorithm_fails_alone():
    results = run(SMALL, [LR, Broken], replicates=2, **QUICK)
    failed = results.summary().query("metric == 'gm'").set_index("algorithm")["failed"]
    assert failed.to_dict() == {"LR": 0, "Broken": 2}
    rows = results.rows().query("algorithm == 'Broken'")
    assert rows["error"].str.contains("no fit").all()
    assert rows["gm"].isna().all()


def test_interrupted():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(Interrupted) as stop:
            run(CtrlC, LR, replicates=200, **QUICK)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert isinstance(stop.value, KeyboardInterrupt)
    assert stop.value.results.partial
    assert len(stop.value.results.rows()) < 200


def test_metric_functions():
    labels = {"y_true": list("aaaabb"), "labels": ["a", "b"]}
    assert gm(y_pred=list("aaabab"), **labels) == pytest.approx((0.75 * 0.5) ** 0.5)
    assert imb(y_pred=list("aaabab"), **labels) == pytest.approx(0.25)
    unsure, sure = np.full((6, 2), 0.5), np.tile([1.0, 0.0], (6, 1))
    assert iloss(proba=unsure, reference_proba=sure, **labels) == pytest.approx(4 / 6)
    assert gm([0, 1, 2], [0, 1, 2]) == 1


def test_fitted_attributes():
    X, X_test, y, _ = SMALL.sample(seed=0)
    ours, theirs = LR(C=0.5).fit(X, y), LogisticRegression(C=0.5, tol=1e-10).fit(X, y)
    np.testing.assert_allclose(np.ravel(ours.coef_), theirs.coef_[0], atol=1e-5)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_[0], atol=1e-5)
    np.testing.assert_allclose(ours.predict_proba(X_test), theirs.predict_proba(X_test), atol=1e-5)
    for rule, highest in {TIR: 2, TPlugIn: 1, RMT: 200}.items():
        assert 0 <= rule(base=LR()).fit(X, y).strength_ <= highest
        assert rule(strength=0.25).fit(X, y).strength_ == 0.25
    threshold = Threshold(base=LR(C=0.5)).fit(X, y)
    assert threshold.cut_ == pytest.approx(y.mean())
    assert (threshold.predict(X_test) == (ours.predict_proba(X_test)[:, 1] > y.mean())).all()
    for kind, model in {
        LogisticRegressionSK: LogisticRegression,
        LogisticRegressionSMOTE: Pipeline,
    }.items():
        algorithm = kind(random_state=0)
        algorithm.fit(X, y)
        assert isinstance(algorithm.model, model)
        assert (algorithm.predict(X_test) == algorithm.model.predict(X_test)).all()


def test_rebalanced_classifier_takes_any_labels():
    X, y = load_iris(return_X_y=True)
    y = np.array(["a", "b", "c"])[y]
    model = clone(RebalancedClassifier(GaussianNB(), rule="TPlugIn", cv=3)).fit(X[:120], y[:120])
    assert gm(y, model.predict(X)) > 0.85
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("kind", [GaussianDGP, LogisticDGP, SKImbalancedTwoClassesDGP])
def test_dgp(kind):
    dgp = kind(n_train_samples=50, n_test_samples=30)
    assert [part.shape for part in dgp.sample(seed=1)] == [(50, 2), (30, 2), (50,), (30,)]
    assert (dgp.n_train_samples, tuple(dgp.weights)) == (50, pytest.approx((0.9, 0.1)))
    assert dgp.name in ("gaussian", "logistic", "make_classification")


class Fixed(DGPProtocol):
    def __init__(self):
        self.name, self.n_train_samples, self.weights = "fixed", 4, (0.5, 0.5)

    def sample(self, seed):
        X, y = np.array([[-2.0], [-1.0], [1.0], [2.0]]), np.array([0, 0, 1, 1])
        return X, X + 1.5 * (seed == 1), y, y


class Sign(AlgorithmProtocol):
    name = "Sign"

    def fit(self, X, y):
        pass

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


class Unsure(Sign):
    name = "Unsure"

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)

    def uncorrected(self):
        return self


class Unedited:
    name = "Unedited"

    def __init__(self, base=None):
        self.base = base

    def fit(self, X, y):
        raise AssertionError("fit_on_base stands in for this")

    def fit_on_base(self, fitted, X, y):
        self.fitted = fitted

    def predict_proba(self, X):
        return self.fitted.predict_proba(X)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def test_protocols_and_the_runners_keywords():
    rows = SimulationRunner(
        dgp_type=Fixed,
        dgp_kwargs={},
        algorithm_types=[Sign],
        algorithm_kwargs_list=[{}],
        n_simulations=2,
        n_workers=1,
    ).run_all()
    assert rows[COUNTS].to_numpy().tolist() == [[2, 0, 0, 2], [2, 1, 0, 1]]
    assert rows[["iloss", "error", "warnings"]].isna().all(axis=None)


def test_hooks():
    algorithms = {"LR": LR, "Unsure": Unsure, "Unedited": Unedited(LR()), "Bayes": Bayes}
    metrics = ["iloss", "brier", "proba_error", missed_cost, mean_risk]
    results = run(Shifted, algorithms, replicates=2, metrics=metrics, **QUICK)
    rows = results.rows().set_index("algorithm")
    assert rows["error"].isna().all()
    np.testing.assert_allclose(rows.loc["Unedited", "brier"], rows.loc["LR", "brier"])
    np.testing.assert_allclose(
        rows.loc["Unsure", ["iloss", "mean_risk"]], [[0, 0.5]] * 2, atol=1e-12
    )
    np.testing.assert_allclose(rows.loc["Bayes", "proba_error"], 0, atol=1e-12)
    np.testing.assert_allclose(rows["missed_cost"], (10 * rows["fn"] + rows["fp"]) / 200)


def test_better_gives_a_metric_its_direction():
    def wrong(y_true, y_pred):
        return np.mean(y_true != y_pred)

    algorithms = {"LR": LR, "Reckless": Threshold(cut=0.001)}
    verdicts = []
    for wrong.better in ("lower", "higher"):
        results = run(SMALL, algorithms, replicates=30, metrics=[wrong], baseline="LR", **QUICK)
        verdicts += list(results.summary().query("algorithm == 'Reckless'")["verdict"])
    assert len(set(verdicts)) == 2
