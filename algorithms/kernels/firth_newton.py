"""Firth's logistic regression: the log loss minus half the log determinant of the information.

Its gradient is that of a plain fit in which each row gains half its leverage in either class, so
each step is Newton's for those rows. The design is held as in `kernels.newton`.
"""

import math

import numpy as np

from algorithms.kernels.newton import (
    CONVERGED,
    NOT_FINITE,
    ONE_CLASS,
    STALLED,
    class_totals,
    expand,
    multiply,
    objective,
    signed_design,
    solve,
)
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel
from simulation_infrastructure.numerics.elementary import logistic_terms

# The steps ignore how the leverages change, so convergence is linear and may take many steps.
_MAX_STEPS, _GAIN_TOLERANCE = 5000, 1e-17
# A column is kept only if earlier columns leave this share of its information unexplained.
_LEAST_OWN_SHARE = 1e-11


@kernel
def _drop_spanned_columns(design: Floats, weights: Floats) -> int:
    """Set to 0 each column that earlier columns span, and return how many columns are left.

    Otherwise rounding errors would give the information a determinant above 0.
    """
    chunks, size, length = design.shape
    lower, descent, diagonal = np.zeros((size, size)), np.zeros(size), np.empty(size)
    expand(design, weights, np.zeros((chunks, length)), descent, lower)
    for j in range(size):
        diagonal[j] = lower[j, j]
    solve(lower, descent, np.empty(size))
    rank = 0
    for j in range(size):
        if 0 < lower[j, j] ** 2 * diagonal[j] < 1 / _LEAST_OWN_SHARE:
            rank += 1
            continue
        for chunk in range(chunks):
            for i in range(length):
                design[chunk, j, i] = 0.0
    return rank


@kernel
def _leverages(design: Floats, weights: Floats, margins: Floats, factor: Floats) -> Floats:
    """Return the hat matrix's diagonal. `factor` is the information, as `solve` factorises it."""
    chunks, size, length = design.shape
    leverages, whitened = np.zeros((chunks, length)), np.empty((size, length))
    for chunk in range(chunks):
        for j in range(size):
            inverse_pivot = factor[j, j]
            for i in range(length):
                whitened[j, i] = design[chunk, j, i] * inverse_pivot
            for k in range(j):
                entry = factor[j, k] * inverse_pivot
                for i in range(length):
                    whitened[j, i] -= entry * whitened[k, i]
            for i in range(length):
                leverages[chunk, i] += whitened[j, i] * whitened[j, i]
        for i in range(length):
            leverages[chunk, i] *= weights[chunk, i] * logistic_terms(margins[chunk, i])[2]
    return leverages


@kernel
def _minimise(design: Floats, weights: Floats, beta: Floats, total_weight: float) -> int:
    """Move `beta` to the minimum and return the status."""
    chunks, size, length = design.shape
    rank, lowest = _drop_spanned_columns(design, weights), math.inf
    margins, raised = np.empty((chunks, length)), np.empty((chunks, length))
    step, no_penalty = np.zeros(size), np.zeros(size)
    for _ in range(_MAX_STEPS):
        factor, descent = np.zeros((size, size)), np.zeros(size)
        multiply(design, beta, margins)
        expand(design, weights, margins, descent, factor)
        solve(factor, descent, np.empty(size))
        loss, pivots = objective(weights, margins, beta, no_penalty), 0
        for j in range(size):
            if factor[j, j] > 0:
                loss, pivots = loss + math.log(factor[j, j]), pivots + 1
        if pivots < rank or not loss <= lowest + 1e-11 * (1 + abs(lowest)):
            for j in range(size):
                step[j] *= 0.5
                beta[j] -= step[j]
            continue

        lowest, leverages = loss, _leverages(design, weights, margins, factor)
        hessian, descent = np.zeros((size, size)), np.zeros(size)
        for chunk in range(chunks):
            for i in range(length):
                raised[chunk, i] = weights[chunk, i] + leverages[chunk, i]
            for j in range(size):
                pull = 0.0
                for i in range(length):
                    pull += leverages[chunk, i] * design[chunk, j, i]
                descent[j] -= 0.5 * pull
        expand(design, raised, margins, descent, hessian)
        solve(hessian, descent, step)
        gain = 0.0
        for j in range(size):
            gain += step[j] * descent[j]
            beta[j] += step[j]
        if gain < _GAIN_TOLERANCE * (total_weight + rank):
            return CONVERGED
    return STALLED


@kernel
def fit_firth(X: Floats, y: Ints, weight: Floats, spans: Ints) -> tuple[Floats, Ints]:
    """Fit each dataset, with the arguments and results of `kernels.newton.fit_logistic`.

    A column that earlier columns span gets a slope of 0.
    """
    features = X.shape[1]
    coefficients, statuses = np.zeros((len(spans), features + 1)), np.empty(len(spans), np.int64)
    centres, scales = np.empty(features), np.empty(features)
    for dataset in range(len(spans)):
        rows, beta = slice(spans[dataset, 0], spans[dataset, 1]), coefficients[dataset]
        labels, row_weights = y[rows], weight[dataset % len(weight)]
        positive, negative = class_totals(labels, row_weights)
        if not (positive > 0 and negative > 0):
            statuses[dataset] = ONE_CLASS
            continue
        design, weights = signed_design(X[rows], labels, row_weights, 0.0, centres, scales)
        is_finite = True
        for j in range(features):
            is_finite &= scales[j] < math.inf
        statuses[dataset] = (
            _minimise(design, weights, beta, positive + negative) if is_finite else NOT_FINITE
        )
        for j in range(features):
            beta[j] *= scales[j]
            beta[features] -= beta[j] * centres[j]
    return coefficients, statuses
