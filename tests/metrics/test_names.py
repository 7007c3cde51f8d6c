"""Other names for a metric, and the user's names that they give way to."""

import numpy as np
import pandas as pd
import pytest
from imblearn.metrics import specificity_score
from sklearn import metrics as library

from algorithms import LR, SMOTE
from dgps import GaussianDGP
from simulation_infrastructure import InputError, grid, load
from simulation_infrastructure.metrics.lookup import resolve_metrics

ALIASES = "sensitivity,specificity,ppv,npv,balanced_accuracy,roc_auc,pr_auc"


def specificity(y, labels):
    return 7.0


def roc_auc(y, p):
    return 8.0


def test_aliases_are_the_libraries_quantities(simulate, small_dgp):
    X, X_test, y, y_test = small_dgp.sample(0)
    model = LR().fit(X, y)
    labels, p = model.predict(X_test), model.predict_proba(X_test)[:, 1]
    results = simulate(LR, metrics=ALIASES + ",auc", replicates=1)
    assert results.summary()["metric"].tolist() == [*ALIASES.split(","), "auc"]
    assert results.rows()[ALIASES.split(",")].iloc[0].tolist() == pytest.approx(
        [
            library.recall_score(y_test, labels),
            specificity_score(y_test, labels),
            library.precision_score(y_test, labels),
            library.precision_score(y_test, labels, pos_label=0),
            library.balanced_accuracy_score(y_test, labels),
            library.roc_auc_score(y_test, p),
            library.average_precision_score(y_test, p),
        ]
    )


@pytest.mark.parametrize(("first", "then"), [("auc", "roc_auc"), ("roc_auc", "auc")])
def test_a_stored_run_opens_and_grows_under_either_name(simulate, cli, tmp_path, first, then):
    pair = [LR, SMOTE]
    stored = simulate(pair, metrics=first, out=tmp_path, baseline="LR", margin={first: 0.3})
    loaded = load(tmp_path, metrics=[then, "npv"])
    np.testing.assert_array_equal(loaded.rows()[then], stored.rows()[first])
    assert loaded.summary()["margin"].dropna().tolist() == [0.3, 0.01]
    grown = simulate(pair, metrics=[then, "ppv"], out=tmp_path, replicates=8)
    np.testing.assert_array_equal(
        grown.rows()[then], simulate(pair, metrics=first, replicates=8).rows()[first]
    )
    assert set(load(tmp_path).summary()["metric"]) == {then, "ppv"}
    assert not set(ALIASES.split(",")) & set(pd.read_parquet(tmp_path / "rows"))
    assert (
        cli("replay", tmp_path, "--scenario", grown.rows().scenario[0], "--replicate", 1).status
        == 0
    )


def test_margins_targets_and_figures_take_either_name(simulate):
    options = {"until": {"specificity": 0.5}, "min_replicates": 12, "replicates": None}
    results = simulate([LR, SMOTE], metrics="recall,roc_auc", baseline="LR", **options)
    margins = results.view(margin={"": 0.1, "sensitivity": 0.2, "auc": 0.3}).summary()["margin"]
    assert margins.dropna().tolist() == [0.2, 0.3, 0.1]
    panel = results.figure("differences", metric="auc").axes[0]
    assert panel.get_title() == "roc_auc"
    with pytest.raises(InputError, match="two margins"):
        results.view(margin={"recall": 0.1, "sensitivity": 0.2})


def test_a_users_function_wins_when_run_stored_and_resumed(simulate, tmp_path):
    options = {"metrics": [specificity, roc_auc, "auc"], "out": tmp_path, "baseline": "LR"}
    simulate([LR, SMOTE], **options)
    simulate([LR, SMOTE], replicates=8, **options)
    table = load(tmp_path, metrics="Specificity,roc_auc").summary()
    assert table["mean"].tolist() == [7, 8, 7, 8]
    assert table["margin"].dropna().tolist() == [0, 0]
    assert set(pd.read_parquet(tmp_path / "rows")["specificity"]) == {7}
    with pytest.raises(InputError, match="would replace your own stored metric 'specificity'"):
        simulate([LR, SMOTE], metrics=["specificity", roc_auc], out=tmp_path)


def test_a_grid_factor_keeps_its_column(simulate, tmp_path):
    class Screened(GaussianDGP):
        def __init__(self, ppv=0):
            super().__init__()

    results = simulate(LR, grid(Screened, ppv=[2, 3]), metrics="ppv", out=tmp_path)
    for table in (results.rows(), results.summary(), pd.read_parquet(tmp_path / "rows")):
        assert set(table["ppv"]) == {2, 3}
    np.testing.assert_array_equal(results.rows()["metric_ppv"], results.rows()["precision_1"])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("specifity", "specificity"),
        ("balanced-accuracy", "balanced_accuracy"),
        ("f1_score", "f1"),
        ("logloss", "log_loss"),
        ("acc", "accuracy"),
        ("auprc", "pr_auc"),
        ("recall_1", "recall"),
        *((other, None) for other in ("f2", "fpr", "mse", "aic", "pauc", "loss", "kappa")),
        *((other, None) for other in ("precision_macro", "top_k_accuracy", "brier_skill")),
    ],
)
def test_only_the_same_quantity_is_suggested(typed, meant):
    with pytest.raises(InputError) as refusal:
        resolve_metrics(typed)
    hint = str(refusal.value).partition("Did you mean ")[2].partition("?")[0]
    assert hint == (repr(meant) if meant else "")
