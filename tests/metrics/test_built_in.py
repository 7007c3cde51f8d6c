import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.metrics import geometric_mean_score
from scipy import optimize, special, stats
from sklearn import metrics

from simulation_infrastructure.metrics.built_in import BUILT_IN
from simulation_infrastructure.metrics.cases import Cases, Confusion
from simulation_infrastructure.metrics.library_predictions import LibraryPredictions
from simulation_infrastructure.metrics.lookup import resolve_metrics
from simulation_infrastructure.metrics.predictions import Predictions

pytestmark = pytest.mark.parametrize("kind", [Predictions, LibraryPredictions])

FAMILIES = [name for name, metric in BUILT_IN.items() if name == metric.family != "fit_seconds"]
EVERY_METRIC = resolve_metrics(
    [*FAMILIES, "cost(fp=2,fn=7)", "net_benefit(t=0.2)", "fbeta(beta=2)"]
)


@st.composite
def cases(draw):
    """Labels, two sets of posteriors and any weights. Rounding makes ties, zeros and ones."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.sampled_from([40, 200, 7, 2, 1]))
    y = (random.random(rows) < draw(st.sampled_from([0.5, 0.1, 0.9, 0, 1]))).astype(np.int64)
    logits = draw(st.sampled_from([1, 0.1, 4, 30])) * (random.standard_normal((2, rows)) + y - 0.5)
    weights = random.lognormal(size=rows) if draw(st.booleans()) else None
    return y, *special.expit(logits).round(draw(st.sampled_from([15, 1, 0]))), weights


def labels_of(p):
    return (p > 0.5).astype(np.int64)


def stack(kind, y, p, other, weights=None, fold=None):
    """`other` serves as the true posterior and as ILoss's reference."""
    scored, seconds = Cases(y, weights, fold, truth=other), np.zeros(len(y))
    return kind(scored, labels_of(p), p, seconds, kind(scored, labels_of(other), other, seconds))


def stack_of_one(kind, y, p, other=None, weights=None, fold=None):
    other, weights = p if other is None else other, None if weights is None else weights[None]
    return stack(kind, y[None], p[None], other[None], weights, fold)


def values_of(predictions):
    return {metric.name: metric.compute(predictions).item() for metric in EVERY_METRIC}


def everything(kind, y, p, other):
    return np.array([metric.compute(stack(kind, y, p, other)) for metric in EVERY_METRIC])


def bits(p):
    return stats.entropy([p, 1 - p], base=2)


def from_the_libraries(y, p, other, weights):
    labels, has_both, weighted = labels_of(p), 0 < y.sum() < len(y), {"sample_weight": weights}
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        y, labels, labels=[0, 1], average=None, zero_division=np.nan, **weighted
    )

    def mean(values):
        return np.average(values, weights=weights)

    return {
        **dict(zip(("precision_0", "precision"), precision, strict=True)),
        **dict(zip(("recall_0", "recall"), recall, strict=True)),
        **dict(zip(("f1_0", "f1"), f1, strict=True)),
        "accuracy": metrics.accuracy_score(y, labels, **weighted),
        "mcc": metrics.matthews_corrcoef(y, labels, **weighted),
        "gm": geometric_mean_score(y, labels, **weighted) if has_both else math.nan,
        "am": metrics.balanced_accuracy_score(y, labels, **weighted) if has_both else math.nan,
        "imb": abs(recall[0] - recall[1]),
        "fbeta": f1[1],
        "fbeta(beta=2)": metrics.fbeta_score(y, labels, beta=2, zero_division=np.nan, **weighted),
        "cost": metrics.zero_one_loss(y, labels, **weighted),
        "cost(fp=2,fn=7)": mean(2 * (labels > y) + 7 * (labels < y)),
        "auc": metrics.roc_auc_score(y, p, **weighted) if has_both else math.nan,
        "average_precision": metrics.average_precision_score(y, p, **weighted)
        if y.any()
        else math.nan,
        "brier": metrics.brier_score_loss(y, p, pos_label=1, **weighted),
        "log_loss": metrics.log_loss(y, p, labels=[0, 1], **weighted),
        "net_benefit": mean((p > 0.5) * np.where(y, 1, -1)),
        "net_benefit(t=0.2)": mean((p > 0.2) * np.where(y, 1, -1 / 4)),
        "proba_error": metrics.root_mean_squared_error(other, p, **weighted),
        "mape": metrics.mean_absolute_error(other, p, **weighted),
        "oe_ratio": mean(y) / mean(p) if p.any() else math.nan,
        "iloss": mean((labels_of(other) == y) * (bits(p) - bits(other))),
    }


@settings(max_examples=60)
@given(cases())
def test_every_metric_matches_scikit_learn_or_its_definition(kind, case):
    found = values_of(stack_of_one(kind, *case))
    del found["calibration_intercept"], found["calibration_slope"]  # The next test has these.
    with warnings.catch_warnings(action="ignore"):
        expected = from_the_libraries(*case)
    assert found == pytest.approx(expected, rel=1e-10, abs=1e-10, nan_ok=True)


@settings(max_examples=100)
@given(cases())
def test_calibration_solves_the_likelihood_equations(kind, case):
    y, p, _, weights = case
    ours = stack_of_one(kind, *case)
    intercept, slope = ours.calibration_intercept.item(), ours.calibration_slope.item()
    if y.all() or not y.any():
        assert np.isnan([intercept, slope]).all()
        return

    def residual(line, times=1):
        return np.average((y - special.expit(line)) * times, weights=weights)

    logits = special.logit(p.clip(1e-10, 1 - 1e-10))
    assert residual(logits + intercept) == pytest.approx(0, abs=1e-8)
    if logits[y == 1].min() >= logits[y == 0].max() or logits[y == 0].min() >= logits[y == 1].max():
        assert math.isnan(slope)
        return
    shift = optimize.brentq(lambda a: residual(slope * logits + a), -1e5, 1e5)
    assert residual(slope * logits + shift, logits) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("n_folds", [1, 3])
@pytest.mark.parametrize("seed", range(8))
def test_whole_weights_equal_repeated_rows(kind, n_folds, seed):
    random = np.random.default_rng(seed)
    y = (random.random(40) < 0.3).astype(np.int64)
    p, other = special.expit(random.standard_normal((2, 40)) + y).round(1 + seed % 2 * 9)
    times, fold = random.poisson(1, 40), np.arange(40) % n_folds
    weighted = stack_of_one(kind, y, p, other, times.astype(float), fold)
    y, p, other, fold = (array.repeat(times) for array in (y, p, other, fold))
    repeated = stack_of_one(kind, y, p, other, None, fold)
    assert values_of(weighted) == pytest.approx(values_of(repeated), abs=1e-8, nan_ok=True)


def test_a_confusion_of_four_classes_matches_scikit_learn(kind):
    random = np.random.default_rng(0)
    (y, labels), weights = random.integers(4, size=(2, 3, 60)), random.random((3, 60))
    found = kind(Cases(y, weights, n_classes=4), labels, np.empty((3, 0)), np.zeros(3)).confusion
    for s in range(3):
        own, given = Confusion(found.cells[..., s]), {"y_true": y[s], "y_pred": labels[s]}
        given["sample_weight"] = weights[s]
        np.testing.assert_allclose(own.cells, metrics.confusion_matrix(**given))
        assert BUILT_IN["mcc"].of(own) == pytest.approx(metrics.matthews_corrcoef(**given))
        assert BUILT_IN["gm"].of(own) == pytest.approx(geometric_mean_score(**given))


def test_without_a_truth_its_metric_is_undefined(kind):
    y, p = np.array([[0, 1]]), np.array([[0.2, 0.7]])
    assert np.isnan(BUILT_IN["proba_error"].compute(kind(Cases(y), y, p, np.zeros(1)))).all()


@pytest.mark.parametrize("rows", [3, 77, 1031])
def test_a_value_is_the_same_in_any_stack(kind, rows):
    random = np.random.default_rng(rows)
    y = (random.random((5, rows)) < np.array([[0.1], [0], [0.5], [1], [0.9]])).astype(np.int64)
    p, other = special.expit(random.standard_normal((2, 5, rows)) + y)
    alone = [everything(kind, y[[s]], p[[s]], other[[s]]) for s in range(5)]
    np.testing.assert_array_equal(everything(kind, y, p, other), np.hstack(alone))


@pytest.mark.parametrize("junk", [math.nan, math.inf, -1e300])
@np.errstate(over="ignore")
def test_a_failed_fit_leaves_its_neighbours_alone(kind, junk):
    random = np.random.default_rng(0)
    y, p = random.integers(0, 2, (3, 50)), random.random((3, 50))
    expected = everything(kind, y, p, p**2)
    spoilt = p.copy()
    spoilt[1, ::3] = junk
    found = everything(Predictions, y, spoilt, p**2)
    np.testing.assert_allclose(found[:, ::2], expected[:, ::2], atol=1e-8)


@pytest.mark.parametrize("share", [0.02, 0.98])
@pytest.mark.parametrize("digits", [15, 1])
def test_many_scores_of_either_sign_are_ranked(kind, share, digits):
    random = np.random.default_rng(1)
    y = (random.random(2500) < share).astype(np.int64)
    scores = (3 * random.standard_normal(2500) + y).round(digits)
    ours = stack_of_one(kind, y, scores)
    expected = metrics.roc_auc_score(y, scores), metrics.average_precision_score(y, scores)
    assert (ours.aucs.item(), ours.average_precision.item()) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("shrink", [1e-5, 0.01, 3])
def test_shrinking_the_logits_stretches_the_slope(kind, shrink):
    random = np.random.default_rng(2)
    y = random.integers(0, 2, 300)
    logits = random.standard_normal(300) + 2 * y - 1
    plain, shrunk = (
        stack_of_one(kind, y, special.expit(factor * logits)).calibration_slope.item()
        for factor in (1, shrink)
    )
    assert shrunk * shrink == pytest.approx(plain, rel=1e-8)


def test_equal_posteriors_lose_exactly_no_information(kind):
    random = np.random.default_rng(3)
    y, p = random.integers(0, 2, (4, 203)), random.random((4, 203))
    assert not stack(kind, y, p, p.copy()).information_loss().any()
