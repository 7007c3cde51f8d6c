"""Shifting the log-odds so that the expected number of positives equals the observed number."""

import math

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel
from simulation_infrastructure.numerics.elementary import logistic_terms

_MAX_STEPS, _TOLERANCE = 200, 1e-10
# Log-odds lie within 37 of 0, so no shift can be larger.
_REACH = 100.0


@kernel
def fit_intercepts(log_odds: Floats, y: Ints, weights: Floats) -> Floats:
    """Find each dataset's shift by Newton's method. Bisect where a step would leave the bracket."""
    intercepts = np.empty(len(y))
    for dataset in range(len(y)):
        shift, low, high = 0.0, -_REACH, _REACH
        for _ in range(_MAX_STEPS):
            shortfall, curvature = 0.0, 0.0
            for i in range(y.shape[1]):
                sign = 2.0 * y[dataset, i] - 1.0
                terms = logistic_terms(sign * (log_odds[dataset, i] + shift))
                shortfall += weights[i] * sign * terms[1]
                curvature += weights[i] * terms[2]
            step = shortfall / curvature
            if not _TOLERANCE < min(abs(step), high - low) < math.inf:
                break
            low, high = (shift, high) if step > 0 else (low, shift)
            shift = shift + step if low < shift + step < high else (low + high) / 2
        intercepts[dataset] = shift
    return intercepts
