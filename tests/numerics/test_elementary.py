import numba
import numpy as np
from numpy.testing import assert_allclose
from scipy.special import expit

from simulation_infrastructure.numerics.compiling import kernel
from simulation_infrastructure.numerics.elementary import exp_of_negative, log, logistic_terms


# Not cached, since the cache would miss edits to the functions under test. They are called from a
# loop with the kernels' own options, because reordered sums could undo their range reduction.
@numba.jit(**kernel(lambda: None).targetoptions)
def evaluate(values):
    results = np.empty((5, len(values)))
    for i in range(len(values)):
        results[0, i] = exp_of_negative(abs(values[i]))
        results[1, i] = log(abs(values[i]))
        results[2, i], results[3, i], results[4, i] = logistic_terms(values[i])
    return results


def test_exp_matches_numpy():
    x = np.concatenate([np.linspace(0, 700, 100_001), np.geomspace(1e-300, 1, 1000)])
    assert_allclose(evaluate(x)[0], np.exp(-x), rtol=1e-15)


def test_exp_stays_tiny_and_positive_past_its_range():
    assert_allclose(evaluate(np.array([701, 1e300, np.inf]))[0], np.exp(-700), rtol=1e-15)


def test_log_matches_numpy():
    near_one = 1 + np.linspace(-1e-9, 1e-9, 1001)
    x = np.concatenate([np.geomspace(1e-307, 1e308, 50_001), np.linspace(0.5, 2, 50_001), near_one])
    assert_allclose(evaluate(x)[1], np.log(x), rtol=1e-15)


def test_log_is_finite_at_zero_and_below_the_normal_range():
    assert_allclose(evaluate(np.array([0, 5e-324, 1e-310]))[1], -709, atol=1)


def test_logistic_terms_match_scipy():
    margin = np.concatenate([np.linspace(-700, 700, 10_001), np.linspace(-40, 40, 10_001)])
    loss, miss, bend = evaluate(margin)[2:]
    # Switching to a series at a tail of 1e-5 costs up to a third of its square.
    assert_allclose(loss, np.logaddexp(0, -margin), rtol=1e-10)
    assert_allclose(miss, expit(-margin), rtol=1e-14)
    assert_allclose(bend, expit(margin) * expit(-margin), rtol=1e-14)
