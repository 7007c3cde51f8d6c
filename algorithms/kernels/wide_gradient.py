"""The log loss and its gradient for long rows, where the time goes into reading X from memory."""

import math

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel
from simulation_infrastructure.numerics.elementary import logistic_terms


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
    """Return the log loss, and fill `gradient` (intercept last) and each row's `curvature`.

    The loss is NaN if X is not finite. X is read once, four rows at a time. While the next four
    rows load, the previous four are added to the gradient.
    """
    rows, features = X.shape
    last, intercept = rows - 1, coefficients[features]
    slopes, pulls = np.zeros(features), np.zeros(4)
    for j in range(features):
        intercept -= centres[j] * coefficients[j]
    total, total_pull, broken = 0.0, 0.0, 0
    a = b = c = d = X[0]
    for top in range(0, rows + 4, 4):
        old_a, old_b, old_c, old_d = a, b, c, d
        pull_a, pull_b, pull_c, pull_d = pulls[0], pulls[1], pulls[2], pulls[3]
        a, b = X[min(top, last)], X[min(top + 1, last)]
        c, d = X[min(top + 2, last)], X[min(top + 3, last)]
        of_a, of_b, of_c, of_d = intercept, intercept, intercept, intercept
        for j in range(features):
            of_a += a[j] * coefficients[j]
            of_b += b[j] * coefficients[j]
            of_c += c[j] * coefficients[j]
            of_d += d[j] * coefficients[j]
            slopes[j] += (
                pull_a * old_a[j] + pull_b * old_b[j] + pull_c * old_c[j] + pull_d * old_d[j]
            )
        for i, log_odds in enumerate((of_a, of_b, of_c, of_d)):
            row, pulls[i] = top + i, 0.0
            if row <= last:
                broken += not abs(log_odds) < math.inf
                sign = 2.0 * y[row] - 1.0
                loss, miss, bend = logistic_terms(sign * log_odds)
                pulls[i], curvature[row] = -sign * weight[row] * miss, weight[row] * bend
                total += weight[row] * loss
                total_pull += pulls[i]
    for j in range(features):
        gradient[j] = slopes[j] - total_pull * centres[j]
    gradient[features] = total_pull
    return math.nan if broken else total
