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
    given = {"iloss": (labels_of(other)[None], other[None])}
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
