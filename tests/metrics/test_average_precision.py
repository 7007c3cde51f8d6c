import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score

from simulation_infrastructure import compare
from simulation_infrastructure.metrics.built_in import BUILT_IN
from simulation_infrastructure.metrics.cases import Cases
from simulation_infrastructure.metrics.predictions import Predictions

METRIC = BUILT_IN["average_precision"]


def over_folds(y, p, fold, **options):
    cases = Cases(y[None], fold=fold, **options)
    return METRIC.compute(Predictions(cases, y[None], p[None], np.zeros(1))).item()


def folds_with(positives, rows, count=10):
    return np.tile(np.arange(rows) < positives, count) * 1, np.arange(count).repeat(rows)


def test_small_folds_are_pooled_by_their_mid_ranks():
    (y, fold), random = folds_with(3, 45), np.random.default_rng(0)
    p = (random.normal(size=450) + y + 10 * fold).round(1)
    ranks = np.concatenate([(rankdata(p[fold == k]) - 0.5) / 45 for k in range(10)])
    assert over_folds(y, p, fold) == pytest.approx(average_precision_score(y, ranks))


def test_noise_gains_little_over_a_constant_model():
    (y, fold), random = folds_with(3, 45), np.random.default_rng(0)
    assert over_folds(y, fold / 10, fold) == pytest.approx(y.mean())
    noise = random.random((100, 450))
    assert np.mean([over_folds(y, p, fold) for p in noise]) < y.mean() + 0.02
    assert (
        np.mean([over_folds(y, p, fold, ranking="mean of folds") for p in noise]) > y.mean() + 0.05
    )


def test_large_folds_keep_their_mean_and_tiny_ones_are_undefined():
    y, fold = folds_with(50, 120, 3)
    p = np.random.default_rng(0).random(360) + y / 3
    expected = np.mean([average_precision_score(y[fold == k], p[fold == k]) for k in range(3)])
    assert over_folds(y, p, fold) == pytest.approx(expected)
    assert np.isnan(over_folds(y, p, np.arange(360) // 9))


def test_a_low_ceiling_is_noted():
    random = np.random.default_rng(0)
    y = random.random(400) < np.linspace(0.05, 0.6, 400) ** 2 + 0.05
    table = pd.DataFrame({"x": random.normal(size=400) + y, "day": np.arange(400), "y": y})
    options = {"metrics": "pr_auc", "folds": 4, "quiet": True}
    assert "even a perfect model" in str(compare(table, "LR", time="day", **options))
    assert "even a perfect model" not in str(compare(table, "LR", drop="day", **options))
