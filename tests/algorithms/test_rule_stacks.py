"""A stack, a single fit and the NumPy twin give the same rule."""

import copy

import numpy as np
import pytest
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

from algorithms import RMT, TIR, Rebalance, Threshold, TPlugIn
from simulation_infrastructure.protocols import use_libraries

RULES = [
    TIR(),
    TIR(inverse=True),
    TIR(strength=3.0, inverse=True),
    TPlugIn(),
    TPlugIn(strength=0.5),
    RMT(),
    RMT(strength=0),
    Rebalance(function="w*(1-f)"),
    Rebalance(function="w*(1-f)", strength=2),
    Threshold(),
    Threshold(cut=0.25),
    Threshold(cut="tuned"),
]


class Given:
    """A fitted base whose one feature is its posterior."""

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])


def awkward_stack(seed, datasets, rows):
    """Either class rare, a base that leans either way, ties, and posteriors of 0 and 1."""
    rng = np.random.default_rng(seed)
    y = (rng.random((datasets, rows)) < rng.choice([0.5, 0.2, 0.01, 0.9], (datasets, 1))) * 1
    y[:, :2] = 0, 1
    y[::7] = np.arange(rows) % 2
    log_odds = rng.normal(y * rng.uniform(-1, 3, (datasets, 1)) + rng.normal(-1, 2, (datasets, 1)))
    p = expit(log_odds * rng.choice([0.01, 1, 1, 3, 300], (datasets, 1)))
    p[::3] = p[::3].round(1)
    p[1::5] = (p[1::5] * 4).round() / 4
    return p, y


@pytest.mark.parametrize("rule", RULES, ids=repr)
@pytest.mark.parametrize("rows", [10, 120])
def test_a_stack_a_single_fit_and_the_twin_agree(rule, rows):
    p, y = awkward_stack(rows, 40, rows)
    p_test, _ = awkward_stack(1, 40, 37)
    assert rule._fits_stacks()
    fitted = rule._fit_stack(p, y, [])
    labels, posteriors = fitted.predict(p_test)
    assert not fitted.unsettled.any()
    assert not np.shares_memory(posteriors, p_test)
    single, twin = copy.deepcopy(rule), copy.deepcopy(rule)
    use_libraries(twin)
    for k in range(len(p)):
        alone = rule._fit_stack(p[[k]], y[[k]], []).predict(p_test[[k]])
        np.testing.assert_array_equal(alone, [labels[[k]], posteriors[[k]]])
        for model in single, twin:
            model.fit_on_base(Given(), p[k, :, None], y[k])
            if isinstance(rule, Threshold):
                assert model.cut_ == fitted.cuts[k]
            else:
                assert model.strength_ == fitted.strengths[k]
            X = p_test[k, :, None]
            np.testing.assert_array_equal(model.predict(X), labels[k])
            np.testing.assert_array_equal(model.predict_proba(X)[:, 1], posteriors[k])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_a_bad_dataset_leaves_the_rest_of_its_stack_alone(rule):
    p, y = awkward_stack(2, 7, 50)
    expected = rule._fit_stack(p[5:], y[5:], []).predict(p[5:])
    y[0], y[1], p[2], p[3, ::2], p[4] = 0, 1, np.nan, np.inf, -1e300
    fitted = rule._fit_stack(p, y, [])
    assert fitted.unsettled[:2].all()
    assert not fitted.unsettled[5:].any()
    np.testing.assert_array_equal(np.array(fitted.predict(p))[:, 5:], expected)


@pytest.mark.parametrize(
    "rule",
    [
        TIR(cv=3),
        TIR(tuner="exact"),
        TIR(row_strength="entropy"),
        TIR(DecisionTreeClassifier()),
        RMT(published_softening=True),
        Rebalance(function="w^f"),
        Rebalance(function=np.multiply),
        Threshold(cut="tuned", cv=3),
    ],
    ids=repr,
)
def test_settings_that_the_kernels_lack_are_fitted_singly(rule):
    assert not rule._fits_stacks()
