"""The baseline "uncorrected", and wins over several datasets."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wilcoxon
from sklearn.linear_model import RidgeClassifier

from algorithms import LR, SMOTE, ClassWeights, Firth, Threshold
from dgps import GaussianDGP
from simulation_infrastructure import InputError, compare, grid, load, run
from simulation_infrastructure.analysis.wins import holm

QUICK = {"workers": 1, "quiet": True}
STRONG = LR(C=0.001)
CROSSED = {"LR": LR, "SMOTE": SMOTE, "Strong": STRONG, "Strong+W": ClassWeights(STRONG)}


def simulate(algorithms, dgp=GaussianDGP, **options):
    return run(dgp, algorithms, **{"replicates": 12, "metrics": "gm", **QUICK, **options})


def baselines(results):
    summary = results.summary()
    return dict(zip(summary["algorithm"], summary["baseline"], strict=True))


@pytest.fixture(scope="module")
def crossed():
    dgps = grid(GaussianDGP, prevalence=[0.1, 0.2], auc=[0.7, 0.8])
    return simulate(CROSSED, dgps, baseline="uncorrected")


def test_each_correction_is_paired_with_its_own_learner(crossed):
    gm = crossed.rows().pivot(index=["scenario", "replicate"], columns="algorithm", values="gm")
    summary = crossed.summary().set_index(["algorithm", "scenario"])
    for name, learner in [("SMOTE", "LR"), ("Strong+W", "Strong")]:
        expected = (gm[name] - gm[learner]).groupby("scenario").mean().to_dict()
        assert summary.loc[name, "difference"].to_dict() == pytest.approx(expected)
        assert set(summary.loc[name, "baseline"]) == {learner}
        assert summary.loc[learner, "verdict"].isna().all()


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_the_tables_name_each_baseline(crossed, layout):
    assert "Strong is the baseline of Strong+W." in crossed.view(layout=layout).to_markdown()


def test_the_figures_show_only_the_corrections(crossed):
    labels = {t.get_text() for t in crossed.figure("differences").axes[0].get_yticklabels()}
    assert labels & CROSSED.keys() == {"SMOTE", "Strong+W"}
    assert "Strong+W minus Strong" in crossed.figure("map", algorithm="Strong+W").get_suptitle()
    with pytest.raises(InputError, match="Strong is the baseline"):
        crossed.figure("map", algorithm="Strong")


def test_a_missing_learner_gets_a_row_and_changes_no_other(tmp_path):
    algorithms = {
        "A": SMOTE,
        "B": Threshold(Firth()),
        "C": RidgeClassifier(class_weight="balanced"),
    }
    before = simulate(algorithms, out=tmp_path)
    for results in (before, load(tmp_path)):
        with pytest.raises(InputError, match="no row for the plain learner under A, B and C"):
            results.view(baseline="uncorrected")
    after = simulate(algorithms, baseline="uncorrected", out=tmp_path)
    assert list(baselines(after).values()) == ["LR", "Firth", "RidgeClassifier"] * 2
    assert after.summary()["mean"][:3].tolist() == before.summary()["mean"].tolist()
    assert load(tmp_path).to_csv() == after.to_csv()


def test_an_added_learner_takes_no_name_from_a_listed_row():
    results = simulate([RidgeClassifier(class_weight="balanced")], baseline="uncorrected")
    assert baselines(results)["RidgeClassifier"] == "RidgeClassifier (uncorrected)"


def test_a_folder_that_noted_no_learners_finds_them(tmp_path):
    expected = simulate(CROSSED, out=tmp_path).view(baseline="uncorrected").to_csv()
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    for entry in manifest["scenarios"][0]["algorithms"]:
        del entry["uncorrected"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert load(tmp_path).view(baseline="uncorrected").to_csv() == expected


def test_an_algorithm_called_uncorrected_wins():
    results = simulate({"SMOTE": SMOTE, "uncorrected": STRONG}, baseline="uncorrected")
    assert baselines(results) == {"SMOTE": "uncorrected", "uncorrected": "uncorrected"}


class Own:
    name = "Own"

    def fit(self, X, y):
        self.model = LR().fit(X, y)
        return self

    def predict(self, X):
        return self.model.predict(X)


def test_a_plug_in_is_plain_where_a_row_corrects_it_and_is_else_warned_of():
    results = simulate({"LR": LR, "Own": Own, "S": SMOTE(Own())}, baseline="uncorrected")
    assert baselines(results) == {"LR": "LR", "Own": "Own", "S": "Own"}
    with pytest.warns(UserWarning, match="Own has no uncorrected.*first algorithm, LR"):
        simulate([LR, Own], baseline="uncorrected")


def test_until_decided_runs_each_learner_as_long_as_its_corrections():
    results = simulate(CROSSED, baseline="uncorrected", until="decided", replicates=200)
    summary = results.summary().set_index("algorithm")
    assert summary["verdict"].dropna().to_dict() == {"SMOTE": "better", "Strong+W": "better"}
    assert summary["n"]["LR"] == summary["n"]["SMOTE"] < 200


def table(seed):
    random = np.random.default_rng(seed)
    y = np.arange(120) < 15 + 5 * seed
    return pd.DataFrame(random.normal(size=(120, 2)) + y[:, None], columns=["a", "b"]).assign(y=y)


@pytest.fixture(scope="module")
def datasets():
    tables = {f"t{seed}": table(seed) for seed in range(7)}
    metrics = "gm,brier,calibration_slope"
    return compare(tables, CROSSED, folds=3, metrics=metrics, **QUICK)


@pytest.mark.parametrize("margin", [0, 0.03])
@pytest.mark.parametrize("metric", ["gm", "brier", "calibration_slope"])
def test_wins_equal_scipy_and_holm_by_hand(datasets, metric, margin):
    summary = datasets.summary().query("metric == @metric")
    values = summary.pivot(index="scenario", columns="algorithm", values="mean")
    values = (values - 1).abs() if metric == "calibration_slope" else values
    gaps = values.drop(columns="LR").sub(values["LR"], axis=0)
    gains = gaps.mask(gaps.abs() <= margin, 0) * (1 if metric == "gm" else -1)
    p = {name: wilcoxon(gains[name]).pvalue if gains[name].any() else 1 for name in gains}
    first, second, third = sorted(p, key=p.get)
    corrected = {first: min(1, 3 * p[first])}
    corrected[second] = min(1, max(corrected[first], 2 * p[second]))
    corrected[third] = max(corrected[second], p[third])

    found = datasets.view(baseline="LR", margin=margin).wins().set_index(["metric", "algorithm"])
    found = found.loc[metric]
    assert found["wins"].to_dict() == (gains > 0).sum().to_dict()
    assert found["ties"].to_dict() == (gains == 0).sum().to_dict()
    assert found["losses"].to_dict() == (gains < 0).sum().to_dict()
    assert found["median_difference"].to_dict() == pytest.approx(gaps.median().to_dict())
    assert found["p"].to_dict() == pytest.approx(p)
    assert found["p_holm"].to_dict() == pytest.approx(corrected)


def test_holm_never_falls_and_skips_what_was_not_tested():
    corrected = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9]))
    np.testing.assert_allclose(corrected, [0.09, np.nan, 0.04, 0.09, 0.9])


def test_an_undefined_value_is_left_out_and_counted():
    dgps = grid(GaussianDGP, prevalence=[0.5, 0.05])
    results = simulate({"LR": LR, "Flat": LR(C=1e-3)}, dgps, metrics=[flagged_share_or_nan])
    (found,) = results.wins("LR").itertuples()
    assert (found.wins + found.ties + found.losses, found.left_out) == (1, 1)


def flagged_share_or_nan(y_true, y_pred):
    return y_pred.mean() if y_pred.any() else np.nan


flagged_share_or_nan.better = "higher"


def test_wins_are_in_every_format(datasets, tmp_path):
    results = datasets.view(baseline="uncorrected")
    title = "Wins, ties and losses against uncorrected"
    assert title in results.to_markdown()
    assert title in results.to_latex()
    page = results.report(tmp_path).read_text()
    assert title in page
    assert "Strong+W beats Strong on 7 datasets" in page
    assert json.loads(results.to_json())["wins"] == results.wins().to_dict("records")


def test_wins_need_a_baseline_and_are_printed_for_datasets_alone(datasets, crossed):
    with pytest.raises(InputError, match="against a baseline"):
        datasets.wins()
    assert "Wins" not in datasets.to_markdown() + crossed.to_markdown()
    assert crossed.wins()["wins"].tolist() == [4, 4]


def test_a_note_says_when_no_result_could_pass_holms_correction(datasets):
    n_datasets = datasets.rows()["scenario"].nunique()
    best = wilcoxon(np.arange(1, n_datasets + 1)).pvalue
    assert 3 * best < 0.05 < 4 * best
    assert "even a win" not in datasets.view(baseline="LR").to_markdown()
    X, _, y, _ = GaussianDGP(n_train_samples=100, prevalence=0.3).sample(0)
    tables = {f"t{k}": pd.DataFrame(X + k).assign(y=y) for k in range(n_datasets)}
    # The fourth rival gives no probabilities, so brier has only three tests.
    algorithms = CROSSED | {"Ridge": RidgeClassifier()}
    options = {"metrics": "gm,brier", "baseline": "LR", "intervals": "none", **QUICK}
    assert "For gm, even a win" in compare(tables, algorithms, **options).to_markdown()
