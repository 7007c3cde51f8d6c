import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_curve

from algorithms import LR, Bayes, Threshold
from dgps import GaussianDGP
from simulation_infrastructure import InputError, gm, imb


@pytest.mark.parametrize("cut", ["prevalence", 0.3])
def test_only_the_cut_moves(cut):
    X, X_test, y, _ = GaussianDGP().sample(0)
    model, plain = Threshold(cut=cut).fit(X, y), LR().fit(X, y).predict_proba(X_test)
    np.testing.assert_array_equal(model.predict_proba(X_test), plain)
    expected = plain[:, 1] > (y.mean() if cut == "prevalence" else cut)
    np.testing.assert_array_equal(model.predict(X_test), expected)


@pytest.mark.parametrize("seed", range(5))
def test_the_tuned_cut_is_the_best_point_of_the_roc_curve(seed):
    X, _, y, _ = GaussianDGP().sample(seed)
    model = Threshold(cut="tuned").fit(X.round(), y)
    fpr, tpr, _ = roc_curve(y, model.predict_proba(X.round())[:, 1], drop_intermediate=False)
    best = np.max(np.sqrt(tpr * (1 - fpr)) - np.abs(tpr - 1 + fpr) / 2)
    labels = model.predict(X.round())
    assert gm(y, labels) - imb(y, labels) / 2 == pytest.approx(best)


def test_bayes_attains_the_closed_form_and_threshold_loses_no_certainty(simulate):
    dgp = GaussianDGP(n_test_samples=2000)
    metrics = ["am", "proba_error", "iloss"]
    results = simulate([Threshold, Bayes("prevalence")], dgp, replicates=200, metrics=metrics)
    table = results.summary().set_index(["algorithm", "metric"])
    am = table.loc["Bayes", "am"]
    assert am["mean"] == pytest.approx(norm.cdf(norm.ppf(0.85) / np.sqrt(2)), abs=4 * am["mcse"])
    assert table["mean"]["Bayes", "proba_error"] == table["mean"]["Threshold", "iloss"] == 0
    assert table["mean"]["Threshold", "proba_error"] > 0


def test_without_a_true_posterior(simulate, plain_dgp):
    assert "the DGP has no true_posterior" in str(simulate(LR, plain_dgp, metrics="proba_error"))
    with pytest.raises(InputError, match="true_posterior"):
        simulate([LR, Bayes], plain_dgp)
