import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn import metrics

from simulation_infrastructure.metrics.library_predictions import LibraryPredictions
from simulation_infrastructure.metrics.predictions import Predictions

pytestmark = pytest.mark.parametrize("kind", [Predictions, LibraryPredictions])


@st.composite
def cases(draw):
    """Labels and two sets of posteriors. Rounding makes ties, and exact zeros and ones."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.sampled_from([40, 200, 7, 2, 1]))
    y = (random.random(rows) < draw(st.sampled_from([0.5, 0.1, 0.9, 0, 1]))).astype(np.int64)
    logits = draw(st.sampled_from([1, 0.1, 4, 30])) * (random.standard_normal((2, rows)) + y - 0.5)
    return y, *special.expit(logits).round(draw(st.sampled_from([15, 1, 0])))


def labels_of(p):
    return (p > 0.5).astype(np.int64)


def stack_of_one(kind, y, p):
    return kind(y[None], labels_of(p)[None], p[None], np.zeros(1))


def bits(p):
    return stats.entropy([p, 1 - p], base=2)


@settings(max_examples=60)
@given(cases())
def test_scores_match_scikit_learn_and_their_definitions(kind, case):
    y, p, other = case
    ours = stack_of_one(kind, y, p)
    ours.truth = other[None]
    expected = {
        "auc": metrics.roc_auc_score(y, p) if 0 < y.sum() < len(y) else math.nan,
        "average_precision": metrics.average_precision_score(y, p) if y.any() else math.nan,
        "brier": np.mean((p - y) ** 2),
        "log_loss": metrics.log_loss(y, p, labels=[0, 1]),
        "proba_error": math.dist(p, other) / math.sqrt(len(y)),
        "iloss": np.mean((labels_of(other) == y) * (bits(p) - bits(other))),
    }
    given = {"iloss": (stack_of_one(kind, y, other),)}
    found = {name: getattr(ours, name)(*given.get(name, ())).item() for name in expected}
    assert found == pytest.approx(expected, abs=1e-10, nan_ok=True)
    acted = y[p > 0.2]
    assert ours.net_benefit(0.2).item() == pytest.approx(
        (acted.sum() - (1 - acted).sum() / 4) / len(y)
    )


@settings(max_examples=100)
@given(cases())
def test_calibration_solves_the_likelihood_equations(kind, case):
    y, p, _ = case
    ours = stack_of_one(kind, y, p)
    intercept, slope = ours.calibration_intercept().item(), ours.calibration_slope().item()
    if y.all() or not y.any():
        assert np.isnan([intercept, slope]).all()
        return
    logits = special.logit(p.clip(1e-10, 1 - 1e-10))
    assert special.expit(logits + intercept).mean() == pytest.approx(y.mean(), abs=1e-8)
    if logits[y == 1].min() >= logits[y == 0].max() or logits[y == 0].min() >= logits[y == 1].max():
        assert math.isnan(slope)
        return
    line = slope * logits
    shift = optimize.brentq(lambda a: special.expit(line + a).sum() - y.sum(), -1e5, 1e5)
    score = np.mean((y - special.expit(line + shift)) * logits)
    assert score == pytest.approx(0, abs=1e-6)


def test_without_a_truth_its_metric_is_undefined(kind):
    assert np.isnan(stack_of_one(kind, np.array([0, 1]), np.array([0.2, 0.7])).proba_error()).all()


def stack(kind, y, p):
    return kind(y, labels_of(p), p, np.zeros(len(y)))


def everything(kind, y, p, other):
    ours = stack(kind, y, p)
    names = [
        "auc",
        "average_precision",
        "brier",
        "log_loss",
        "calibration_intercept",
        "calibration_slope",
    ]
    scores = [getattr(ours, name)() for name in names]
    return np.vstack(
        [ours.counts(), *scores, ours.net_benefit(0.2), ours.iloss(stack(kind, y, other))]
    )


@pytest.mark.parametrize("rows", [3, 77, 1031])
def test_a_value_is_the_same_in_any_stack(kind, rows):
    random = np.random.default_rng(rows)
    y = (random.random((5, rows)) < np.array([[0.1], [0], [0.5], [1], [0.9]])).astype(np.int64)
    p, other = special.expit(random.standard_normal((2, 5, rows)) + y)
    alone = [everything(kind, y[[s]], p[[s]], other[[s]]) for s in range(5)]
    np.testing.assert_array_equal(everything(kind, y, p, other), np.hstack(alone))


@pytest.mark.parametrize("junk", [math.nan, math.inf, -1e300])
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
    assert (ours.auc().item(), ours.average_precision().item()) == pytest.approx(
        expected, abs=1e-12
    )


@pytest.mark.parametrize("shrink", [1e-5, 0.01, 3])
def test_shrinking_the_logits_stretches_the_slope(kind, shrink):
    random = np.random.default_rng(2)
    y = random.integers(0, 2, 300)
    logits = random.standard_normal(300) + 2 * y - 1
    plain, shrunk = (
        stack_of_one(kind, y, special.expit(factor * logits)).calibration_slope().item()
        for factor in (1, shrink)
    )
    assert shrunk * shrink == pytest.approx(plain, rel=1e-8)


def test_equal_posteriors_lose_exactly_no_information(kind):
    random = np.random.default_rng(3)
    y, p = random.integers(0, 2, (4, 203)), random.random((4, 203))
    assert not stack(kind, y, p).iloss(stack(kind, y, p.copy())).any()
