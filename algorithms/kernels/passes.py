"""Single passes over X, for the quasi-Newton fit."""

import math

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel
from simulation_infrastructure.numerics.elementary import logistic_terms

_ROWS_IN_CACHE = 32


@kernel
def loss_and_gradient(
    X: Floats,
    y: Ints,
    weight: Floats,
    centres: Floats,
    coefficients: Floats,
    gradient: Floats,
    curvature: Floats,
) -> float:
    """Fill `gradient` (slopes, then intercept) and each row's `curvature`. NaN if X is not finite.

    A few rows at a time, so that each is still in cache when the gradient needs it.
    """
    rows, features = X.shape
    pulls, slopes = np.empty(_ROWS_IN_CACHE), np.zeros(features)
    total, total_pull, broken = 0.0, 0.0, 0
    for first in range(0, rows, _ROWS_IN_CACHE):
        count = min(_ROWS_IN_CACHE, rows - first)
        labels, weights, bends = y[first:], weight[first:], curvature[first:]
        for i in range(count):
            row, log_odds = X[first + i], 0.0
            for j in range(features):
                log_odds += (row[j] - centres[j]) * coefficients[j]
            pulls[i] = log_odds + coefficients[features]
        for i in range(count):
            broken += not abs(pulls[i]) < math.inf
            sign = 2.0 * labels[i] - 1.0
            loss, miss, bend = logistic_terms(sign * pulls[i])
            total += weights[i] * loss
            pulls[i] = -sign * weights[i] * miss
            total_pull += pulls[i]
            bends[i] = weights[i] * bend
        for i in range(count):
            row, pull = X[first + i], pulls[i]
            for j in range(features):
                slopes[j] += pull * (row[j] - centres[j])
    for j in range(features):
        gradient[j] = slopes[j]
    gradient[features] = total_pull
    return math.nan if broken else total


@kernel
def fill_design(X: Floats, centres: Floats, scales: Floats, roots: Floats, design: Floats) -> None:
    """Standardised rows and an intercept, times `roots`: design.T @ design is then the Hessian."""
    features = X.shape[1]
    for i in range(len(X)):
        row, filled, root = X[i], design[i], roots[i]
        for j in range(features):
            filled[j] = (row[j] - centres[j]) * scales[j] * root
        filled[features] = root
