"""Margins that follow the prevalence, and ties that do not pass for precision."""

import json
import math

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import log_loss

from algorithms import LR, SMOTE, Threshold
from checks import verdicts
from dgps import GaussianDGP
from simulation_infrastructure.analysis.intervals import interval
from simulation_infrastructure.analysis.summaries import mean_of

RARE = GaussianDGP(prevalence=0.02)
SCALED = "accuracy,brier,log_loss,net_benefit,proba_error,cost,cost(fp=1,fn=5),cost(fp=0.01,fn=99)"


def paired(results):
    return results.summary().dropna(subset="verdict").set_index("metric")


def test_default_margins_follow_the_prevalence(simulate):
    options = {"metrics": SCALED + ",gm,calibration_slope", "baseline": "LR"}
    rare = paired(simulate([LR, SMOTE], GaussianDGP(prevalence=0.01), **options))["margin"]
    constant = log_loss([1] + [0] * 99, [0.01] * 100)
    at_stake = [0.01, 0.0099, constant, 0.01, 0.01, 0.01, 0.05, 0.0099, 1, 5]
    assert rare.tolist() == pytest.approx(np.divide(at_stake, 100))
    even = paired(simulate([LR, SMOTE], GaussianDGP(prevalence=0.5), **options))["margin"]
    assert even.tolist() == pytest.approx([0.001] * 7 + [0.00005, 0.01, 0.05])


def test_margins_follow_the_test_sets_where_the_stated_weights_are_wrong(simulate, plain_dgp):
    class Misstated(plain_dgp):
        weights = (0.99, 0.01)

    results = simulate([LR, SMOTE], Misstated, metrics="brier", baseline="LR")
    assert paired(results)["margin"].tolist() == [0.001]


def test_a_useless_model_is_worse_where_the_minority_is_rare(simulate):
    dgp = GaussianDGP(n_train_samples=5000, n_test_samples=5000, prevalence=0.01)
    options = {"metrics": "brier,net_benefit(t=0.1)", "baseline": "LR", "replicates": 40}
    assert set(paired(simulate([LR, DummyClassifier()], dgp, **options))["verdict"]) == {"worse"}


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_a_few_unequal_pairs_decide_nothing(simulate, statistic):
    options = {"metrics": "recall", "baseline": "LR", "statistic": statistic, "replicates": 20}
    results = simulate([LR, Threshold(cut=0.4)], RARE, **options)
    assert paired(results)["verdict"].tolist() == ["undecided"]
    assert "% tied)" in str(results)


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_identical_algorithms_are_equivalent_in_the_end(simulate, statistic):
    def flagged(y, labels):
        return labels.mean()

    metrics = [*SCALED.split(",")[:6], "recall", "gm", "auc", "iloss", flagged]
    options = {"metrics": metrics, "baseline": "a", "statistic": statistic, "replicates": 1000}
    results = simulate({"a": LR, "b": LR}, RARE, **options)
    assert set(paired(results)["verdict"]) == {"equivalent"}
    assert "1,000 (100% tied)" in str(results)
    (notes,) = json.loads(results.to_json())["notes"].values()
    assert "b: 100% of the pairs on gm are tied." in notes


def test_a_difference_that_never_varied_is_not_exact():
    assert mean_of(np.full(20, 0.1)).mcse == 0
    unseen = 1 - 0.025 ** (1 / 20)
    assert interval(np.full(20, 0.005), "mean", 0.025, 1) == pytest.approx(
        (0.005 - unseen, 0.005 + unseen)
    )
    assert interval(np.ones(20), "mean", 0.025, 1)[0] > 0
    assert math.isnan(interval(np.zeros(399), "mean", 0.025, 1)[0])


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_until_does_not_stop_at_a_metric_that_has_not_varied(simulate, statistic):
    options = {"until": {"recall": 0.01}, "min_replicates": 20, "statistic": statistic}
    assert len(simulate(Threshold(cut=1.0), replicates=None, **options).rows()) in range(400, 420)
    with pytest.warns(UserWarning, match="is the same in 50 of 50"):
        simulate(Threshold(cut=1.0), replicates=50, **options)


def test_until_does_not_wait_for_the_references_own_iloss(simulate):
    assert len(simulate(LR, until={"iloss": 1e-6}, replicates=None).rows()) == 100


def test_verdicts_are_seldom_false_and_clear_differences_are_called():
    assert verdicts.check([0.02], [20, 100], replicates=1500, runs=60)


def test_that_check_fails_an_interval_that_trusts_ties(monkeypatch):
    def plain(gaps, *_):
        mean, mcse = mean_of(gaps)
        return mean - 2.1 * mcse, mean + 2.1 * mcse

    monkeypatch.setattr(verdicts, "interval", plain)
    assert not verdicts.check([0.02], [20], replicates=500, runs=30)
