import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

from algorithms import LR, RMT, TIR, RebalancedClassifier, Threshold, TPlugIn, TunedThreshold
from dgps import GaussianDGP
from simulation_infrastructure import InputError, run

X, _, Y, _ = GaussianDGP(n_train_samples=300, prevalence=0.15).sample(1)
P = LR().fit(X, Y).predict_proba(X)[:, 1]


def cost(labels, fp, fn):
    return np.mean(fp * (labels > Y) + fn * (labels < Y))


def own_f1(y_true, y_pred):
    return 2 * np.sum(y_true & y_pred) / (y_true.sum() + y_pred.sum())


own_f1.better = "higher"


@pytest.mark.parametrize(
    ("objective", "cut"), [("cost(fp=2,fn=6)", 0.25), ("accuracy", 0.5), ("f1", Y.mean())]
)
def test_the_default_cut_is_that_of_theory(objective, cut):
    assert Threshold(objective=objective).fit(X, Y).cut_ == pytest.approx(cut)


@pytest.mark.parametrize("objective", ["f1", own_f1])
def test_a_tuned_cut_reaches_the_top_of_scikit_learns_curve(objective):
    precision, recall, _ = metrics.precision_recall_curve(Y, P)
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12))
    labels = TunedThreshold(objective=objective, cv=None).fit(X, Y).predict(X)
    assert metrics.f1_score(Y, labels) == pytest.approx(best)


@pytest.mark.parametrize(("fp", "fn"), [(1, 20), (1, 1000), (10, 1)])
@pytest.mark.parametrize("rule", [TPlugIn, RMT])
def test_an_exact_rule_finds_the_cheapest_cut_on_either_side(rule, fp, fn):
    cheapest = min(cost(cut < P, fp, fn) for cut in [0, *P])
    fitted = rule(objective=f"cost(fp={fp},fn={fn})", tuner="exact").fit(X, Y)
    assert cost(fitted.predict(X), fp, fn) == pytest.approx(cheapest)


def test_rmt_does_not_stall_at_flagging_every_row():
    labels = RMT(objective="cost(fn=20)").fit(X, Y).predict(X)
    assert cost(labels, 1, 20) < cost(np.ones_like(Y), 1, 20)


def test_a_simulation_gives_the_same_counts_on_both_engines():
    algorithms = [kind(objective="cost(fn=9)") for kind in (Threshold, TunedThreshold)]
    ours, theirs = (
        run(GaussianDGP, algorithms, replicates=4, engine=engine, quiet=True).rows()["tp"]
        for engine in ("compiled", "sklearn")
    )
    assert ours.to_numpy() == pytest.approx(theirs.to_numpy(), abs=1)


def test_more_classes_take_only_an_objective_that_has_a_meaning():
    X, y = load_wine(return_X_y=True)
    X = X[:, :2]
    tuned = RebalancedClassifier(GaussianNB(), objective="accuracy", tuner="exact").fit(X, y)
    assert tuned.score(X, y) >= GaussianNB().fit(X, y).score(X, y)
    with pytest.raises(InputError, match="two classes"):
        RebalancedClassifier(GaussianNB(), objective="cost(fn=5)").fit(X, y)


@pytest.mark.parametrize(
    ("objective", "words"),
    [("auc", "predicted labels"), ("f1,gm", "one metric"), (metrics.f1_score, "which way")],
)
def test_an_objective_that_cannot_be_tuned_for_is_refused(objective, words):
    with pytest.raises(InputError, match=words):
        TIR(objective=objective)
