"""Rules, cuts and trivial rules on more than two classes."""

import copy
from functools import partial

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

from algorithms import (
    TIR,
    Bayes,
    ClassWeights,
    Constant,
    Prevalence,
    Rebalance,
    RebalancedClassifier,
    Threshold,
    TPlugIn,
    TunedThreshold,
)
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.protocols import use_libraries
from simulation_infrastructure.routing.facts import RowFacts
from simulation_infrastructure.routing.handover import fit_with
from tests.algorithms.support import Given

NAMES = ("early", "late", "lost")
COSTS = ((-1.0, 1.0, 2.0), (6.0, 0.5, 1.0), (20.0, 3.0, 0.0))
F1 = partial(metrics.f1_score, zero_division=0)


def drawn(seed, rows=60, shares=(0.65, 0.25, 0.1)):
    """Calibrated posteriors and their labels, with every class at least twice."""
    rng, n = np.random.default_rng(seed), len(shares)
    y = rng.choice(n, rows, p=shares)
    y[: 2 * n] = np.arange(2 * n) % n
    return softmax(np.log(shares) + np.eye(n)[y] + rng.normal(size=(rows, n)), axis=1), y


def fitted(model, X, y, costs=None, weights=None):
    n = y.max() + 1
    fit_with(model, X, y, RowFacts(weights, classes=Classes(NAMES[:n], (1 / n,) * n, costs)))
    return model


def saving(y, labels, sample_weight=None):
    return -np.average(np.array(COSTS)[y, labels], weights=sample_weight)


SCORES = {
    "cost": saving,
    "mcc": metrics.matthews_corrcoef,
    "f1": partial(F1, average="macro"),
    "f1(label=late)": partial(F1, average="macro", labels=[1]),
    "am": metrics.balanced_accuracy_score,
}


@pytest.mark.parametrize("shares", [(0.65, 0.25, 0.1), (0.1, 0.3, 0.05, 0.5, 0.05)])
@pytest.mark.parametrize(
    "rule",
    [TIR(), TPlugIn(), TIR(strength=3.0, inverse=True), Rebalance(function="w*(1-f)"), Threshold()],
    ids=repr,
)
def test_a_stack_a_single_fit_and_the_numpy_rule_agree(rule, shares):
    p, y = map(np.array, zip(*(drawn(seed, 90, shares) for seed in range(25)), strict=True))
    p[::3], p[1::5] = p[::3].round(1), p[1::5, :, ::-1]
    y[-1][y[-1] == 1], p[-2] = 0, np.nan
    assert rule._fits_stacks(len(shares))
    stack = rule._fit_stack(p, y, [])
    assert np.flatnonzero(stack.unsettled).tolist() == [24]
    labels, posteriors = stack.predict(p)
    single, twin = copy.deepcopy(rule), copy.deepcopy(rule)
    use_libraries(twin)
    for k in range(23):
        for model in single, twin:
            model.fit_on_base(Given(), p[k], y[k])
            assert isinstance(rule, Threshold) or model.strength_ == stack.strengths[k]
            assert np.array_equal(model.predict(p[k]), labels[k])
            assert model.predict_proba(p[k]) == pytest.approx(posteriors[k], abs=1e-14)


@pytest.mark.parametrize("objective", SCORES)
@pytest.mark.parametrize("kind", [TIR, TPlugIn])
def test_no_strength_beats_the_exact_one(kind, objective):
    p, y = drawn(1)
    weights = np.random.default_rng(0).uniform(0.5, 3, len(y))
    rule = fitted(kind(Given(), objective=objective, tuner="exact"), p, y, COSTS, weights)
    score = partial(SCORES[objective], y, sample_weight=weights)
    blend = rule._blend(p)
    others = {tuple(blend.labels(a)) for a in np.linspace(0, 2 if kind is TIR else 0.999, 2000)}
    assert score(rule.predict(p)) >= max(score(np.array(labels)) for labels in others) - 1e-12


@pytest.mark.parametrize("kind", [TIR, TunedThreshold])
def test_weights_equal_repeated_rows(kind):
    p, y = drawn(2)
    times = np.arange(len(y)) % 3 + 1
    model = partial(kind, Given(), objective="f1", cv=None)
    weighted = fitted(model(), p, y, weights=times.astype(float))
    repeated = fitted(model(), p.repeat(times, axis=0), y.repeat(times))
    assert np.array_equal(weighted.predict(p), repeated.predict(p))


def test_the_estimator_reads_a_label_and_equals_the_rule():
    p, y = drawn(3)
    names = np.array(NAMES)
    estimator = RebalancedClassifier(GaussianNB(), objective="f1(label=lost)").fit(p, names[y])
    rule = TIR(GaussianNB(), objective="f1(label=2)").fit(p, y)
    assert estimator.strength_ == rule.strength_ > 0
    assert np.array_equal(estimator.predict(p), names[rule.predict(p)])


def test_untuned_decisions_follow_their_formulas():
    p, y = drawn(4, 300)
    by_share = (p / np.bincount(y)).argmax(axis=1)
    expected = {None: by_share, "accuracy": p.argmax(axis=1), "cost": (p @ COSTS).argmin(axis=1)}
    for objective, labels in expected.items():
        model = fitted(Threshold(Given(), objective=objective), p, y, COSTS)
        assert np.array_equal(model.predict(p), labels)
        assert np.array_equal(model.predict_proba(p), p)
    bayes = partial(Bayes, true_posterior=lambda X: X)
    assert np.array_equal(bayes().fit(p, y).predict(p), p.argmax(axis=1))
    assert np.array_equal(bayes("prevalence").fit(p, y).predict(p), by_share)
    assert set(bayes("prevalence").fit(p[y < 2], y[y < 2]).predict(p)) == {0, 1}


@pytest.mark.parametrize("costs", [((-1, 2), (9, 1)), ((3, 0), (0, 5)), ((1, 0), (1, 0))])
def test_any_cost_matrix_of_two_classes_gives_the_least_expected_cost(costs):
    p, y = drawn(5, 200, (0.7, 0.3))
    model = fitted(Threshold(Given(), objective="cost"), p, y, costs)
    assert np.array_equal(model.predict(p), (p @ costs).argmin(axis=1))


def test_two_classes_take_a_label_and_a_truth_of_two_columns():
    p, y = drawn(6, 200, (0.7, 0.3))
    tuned = (TunedThreshold(Given(), objective=o, cv=None) for o in ("f1(label=early)", "f1_0"))
    by_label, by_number = (fitted(model, p, y) for model in tuned)
    assert by_label.cut_ == by_number.cut_
    bayes = Bayes(0.3, true_posterior=lambda X: X).fit(p, y)
    assert np.array_equal(bayes.predict(p), p[:, 1] > 0.3)


@pytest.mark.parametrize("objective", ["cost", "f1"])
def test_the_exponent_is_the_best_out_of_fold(objective):
    X, y = drawn(7, 120)
    model = fitted(TunedThreshold(GaussianNB(), objective=objective, random_state=0), X, y, COSTS)
    folds = RowFacts().inner_folds(y, 5, np.random.default_rng(0))
    p = cross_val_predict(GaussianNB(), X, y, cv=folds, method="predict_proba")

    def score(exponent):
        adjusted = p / (np.bincount(y) / len(y)) ** exponent
        merits = -adjusted @ COSTS if objective == "cost" else adjusted
        return SCORES[objective](y, merits.argmax(axis=1))

    exponents = np.linspace(0, 2, 201) - (objective == "cost")
    assert score(model.exponent_) == pytest.approx(max(map(score, exponents)))


def test_trivial_rules():
    p, y = drawn(8, 200)
    weights = np.where(y == 1, 9.0, 1.0)
    cheapest = np.argmax([saving(y, k) for k in range(3)])
    assert set(fitted(Constant("cost"), p, y, COSTS).predict(p)) == {cheapest} != {0}
    assert set(Constant("gm").fit(p, y).predict(p)) == {0}
    assert set(Constant("accuracy").fit(p, y, weights).predict(p)) == {1}
    shares = np.bincount(y, weights) / weights.sum()
    assert Prevalence().fit(p, y, weights).predict_proba(p)[0] == pytest.approx(shares)


def test_an_objective_keeps_its_meaning_where_training_lacks_a_class():
    p, y = drawn(9, 200, (0.7, 0.3))
    facts = RowFacts(classes=Classes(NAMES, (0.2, 0.6, 0.2)).only([1, 2]))

    def macro(y_true, y_pred):
        return F1(y_true, y_pred, labels=[1, 2], average="macro")

    macro.better = "higher"
    by_name, by_function = (TIR(Given(), objective=o) for o in ("f1", macro))
    for model in by_name, by_function:
        fit_with(model, p, y, facts)
    assert np.array_equal(by_name.predict(p), by_function.predict(p))
    constant = Constant("f1(label=lost)")
    fit_with(constant, p, y, facts)
    assert set(constant.predict(p)) == {1}


@pytest.mark.parametrize("wrap", [lambda forest: forest, ClassWeights])
@pytest.mark.parametrize("fact", ["", "groups", "times"])
def test_a_class_that_cannot_be_held_out_leaves_the_others_out_of_fold(fact, wrap):
    X, y = drawn(10, 150, (0.6, 0.1, 0.3))
    y[y == 1] = 0
    y[-3 if fact else -1 :] = 1
    facts = RowFacts(**{fact: np.arange(150) // 5} if fact else {})
    model = TIR(wrap(RandomForestClassifier(8, random_state=0)), cv=3, random_state=0)
    with pytest.warns(UserWarning, match="class 1 has too few rows"):
        fit_with(model, X, y, facts)
    with pytest.warns(UserWarning, match="used only the other classes"):
        rows = model._tuning_rows(X, y, facts)
    assert set(rows.y) == {0, 2}
    assert 0.55 < np.mean(rows.posteriors.argmax(axis=1) == rows.y) < 0.9


def test_a_class_of_one_row_does_not_spoil_the_tuning_of_the_estimator():
    y = np.arange(4).repeat([200, 40, 20, 1])
    X = np.random.default_rng(0).normal(size=(len(y), 4)) + np.eye(4)[y] * [1, 1, 1, 6]
    seen = []

    def recall_of_the_single_row(y_true, y_pred):
        seen.append(float(y_pred[y_true == 3].item() == 3))
        return seen[-1]

    recall_of_the_single_row.better = "higher"
    estimator = RebalancedClassifier(cv=3, objective=recall_of_the_single_row)
    with (
        pytest.warns(UserWarning, match="least populated"),
        pytest.warns(UserWarning, match="an inner fold has no training rows of class 3,"),
    ):
        estimator.fit(X, y)
    assert np.mean(seen) > 0.5
