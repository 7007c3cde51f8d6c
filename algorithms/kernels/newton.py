"""Logistic regression by Newton's method with step halving.

The objective is scikit-learn's: sum(weight * log loss) + ridge / 2 * |slopes|^2, with ridge = 1/C.
A design is held as [chunk, column, row], so that loops over rows vectorise and stay in cache.
"""

import math

import numpy as np

from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel, kernel_step
from simulation_infrastructure.numerics.elementary import exp_of_negative, logistic_terms

CONVERGED, SEPARATED, STALLED, NOT_FINITE, ONE_CLASS = range(5)

# Newton's method squares the error, so the step after this one would be about 1e-10.
_MARGIN_TOLERANCE = 1e-5
_MAX_STEPS, _MAX_HALVINGS = 200, 50
# Below this curvature, in units of the mean row weight, the result may depend on the start.
_FIRM_CURVATURE = 0.05
_NUMBERS_IN_CACHE, _ROWS_AT_A_TIME, _ROWS_IN_REGISTERS = 3600, 320, 32
# With fewer features, a loop over one row's features costs more to start than to run.
_FEATURES_TO_VECTORISE = 5


@kernel_step
def class_totals(y: Ints, weight: Floats) -> tuple[float, float]:
    """Return the total weight of class 1, and that of class 0."""
    positive, negative = 0.0, 0.0
    for i in range(len(y)):
        positive += weight[i] * y[i]
        negative += weight[i] * (1 - y[i])
    return positive, negative


@kernel_step
def signed_design(
    X: Floats, y: Ints, weight: Floats, ridge: float, centres: Floats, scales: Floats
) -> tuple[Floats, Floats]:
    """Return the design matrix and the row weights, both cut into chunks.

    The design has the features, scaled into [-1, 1], and an intercept. Each row is multiplied by +1
    for class 1 and by -1 for class 0. Rows of weight 0 pad the last chunk.

    `centres` is filled with the median of three rows. A mean is not used, because one far outlier
    would move it so far that the other rows look constant. `scales` is filled with each column's
    factor, which is 0 for a constant column and NaN for a column that is not finite.
    """
    rows, features = X.shape
    chunks = (rows - 1) // max(_NUMBERS_IN_CACHE // (features + 1), _ROWS_AT_A_TIME) + 1
    length = ((rows - 1) // (chunks * _ROWS_IN_REGISTERS) + 1) * _ROWS_IN_REGISTERS
    design, weights = np.empty((chunks, features + 1, length)), np.empty((chunks, length))
    for j in range(features):
        first, middle, last = X[0, j], X[rows // 2, j], X[rows - 1, j]
        centres[j] = max(min(first, middle), min(max(first, middle), last))
    for chunk in range(chunks):
        top, count = np.uint64(chunk * length), max(min(length, rows - chunk * length), 0)
        for i in range(count):
            design[chunk, features, i] = 2.0 * y[top + np.uint64(i)] - 1.0
            weights[chunk, i] = weight[top + np.uint64(i)]
        for j in range(features):
            centre = centres[j]
            for i in range(count):
                design[chunk, j, i] = X[top + np.uint64(i), j] - centre
        for i in range(count, length):
            weights[chunk, i] = 0.0
            for j in range(features + 1):
                design[chunk, j, i] = 0.0
    for j in range(features):
        total, reach_bits = 0.0, 0
        for chunk in range(chunks):
            for i in range(length):
                size = np.float64(abs(design[chunk, j, i]))
                total += float(size)
                # Non-negative floats sort as their bits do, and a maximum of integers vectorises.
                reach_bits = max(reach_bits, int(size.view(np.int64)))
        reach = float(np.int64(reach_bits).view(np.float64))
        # The floor keeps the rescaled penalty of a tiny column from overflowing.
        scale = 1 / max(reach, math.sqrt(ridge)) if reach > 1e-300 else 0.0
        scales[j] = scale if total < math.inf else math.nan
        for chunk in range(chunks):
            for i in range(length):
                design[chunk, j, i] *= scale * design[chunk, features, i]
    return design, weights


@kernel_step
def multiply(design: Floats, beta: Floats, margins: Floats) -> None:
    chunks, columns, length = design.shape
    for chunk in range(chunks):
        coefficient = beta[0]
        for i in range(length):
            margins[chunk, i] = coefficient * design[chunk, 0, i]
        for j in range(1, columns):
            coefficient = beta[j]
            for i in range(length):
                margins[chunk, i] += coefficient * design[chunk, j, i]


@kernel_step
def expand(
    design: Floats, weights: Floats, margins: Floats, descent: Floats, hessian: Floats
) -> None:
    """Add minus the loss's gradient to `descent`, and its Hessian to the lower triangle."""
    chunks, columns, length = design.shape
    pull, curvature, curved = np.empty(length), np.empty(length), np.empty(length)
    for chunk in range(chunks):
        for i in range(length):
            _, miss, bend = logistic_terms(margins[chunk, i])
            pull[i] = weights[chunk, i] * miss
            curvature[i] = weights[chunk, i] * bend
        for j in range(columns):
            total, other = 0.0, 0.0
            for i in range(length):
                entry = design[chunk, j, i]
                total += pull[i] * entry
                other += curvature[i] * entry * entry
                curved[i] = curvature[i] * entry
            descent[j] += total
            hessian[j, j] += other
            # Two columns at a time, as loading the numbers takes longer than multiplying them.
            for k in range(0, j, 2):
                total, other = 0.0, 0.0
                for i in range(length):
                    total += curved[i] * design[chunk, k, i]
                    other += curved[i] * design[chunk, k + 1, i]
                hessian[j, k] += total
                if k + 1 < j:
                    hessian[j, k + 1] += other


@kernel_step
def objective(weights: Floats, margins: Floats, beta: Floats, penalty: Floats) -> float:
    total = 0.0
    for chunk in range(margins.shape[0]):
        for i in range(margins.shape[1]):
            total += weights[chunk, i] * logistic_terms(margins[chunk, i])[0]
    for j in range(len(beta)):
        total += 0.5 * penalty[j] * beta[j] * beta[j]
    return total


@kernel_step
def solve(lower: Floats, right: Floats, solution: Floats) -> tuple[float, float]:
    """Solve a linear system by Cholesky's method, in place.

    A column that earlier columns span gets 0 in `solution`. Two numbers are returned. The first is
    the gain that such columns still offer, which is 0 if they are exactly spanned. The second is
    the least curvature that any nonzero column adds to the earlier columns.
    """
    size, forgone, weakest = len(right), 0.0, math.inf
    for j in range(size):
        diagonal, rest = lower[j, j], right[j]
        for k in range(j):
            entry = lower[j, k]
            for earlier in range(k):
                entry -= lower[j, earlier] * lower[k, earlier]
            lower[j, k] = entry * lower[k, k]
            diagonal -= lower[j, k] * lower[j, k]
            rest -= lower[j, k] * solution[k]
        if lower[j, j] > 0 and diagonal < weakest:
            weakest = diagonal
        inverse_pivot = 0.0
        if diagonal > 1e-13 * lower[j, j]:
            inverse_pivot = 1 / math.sqrt(diagonal)
        elif lower[j, j] > 0:
            forgone += rest * rest / lower[j, j]
        lower[j, j], solution[j] = inverse_pivot, rest * inverse_pivot
    for j in range(size - 1, -1, -1):
        solution[j] *= lower[j, j]
        for k in range(j):
            solution[k] -= lower[j, k] * solution[j]
    return forgone, weakest


@kernel_step
def rows_moved(margins: Floats, change: Floats) -> tuple[int, int, int]:
    """Count the rows whose log-odds a step moves: at all, clearly, and far.

    A far move is one that may double the row's curvature.
    """
    moved, clearly, far = 0, 0, 0
    for chunk in range(margins.shape[0]):
        for i in range(margins.shape[1]):
            distance, size = abs(change[chunk, i]), 1 + abs(margins[chunk, i])
            moved += not distance <= _MARGIN_TOLERANCE * size
            clearly += not distance <= 1e-3 * size
            far += not distance < 0.5
    return moved, clearly, far


@kernel_step
def minimise(
    design: Floats,
    weights: Floats,
    beta: Floats,
    penalty: Floats,
    ridge: float,
    mean_weight: float,
    leap: float,
) -> int:
    """Move `beta` to the minimum and return the status.

    From the best fit without slopes, Newton's step points along the linear discriminant, which is
    usually near the minimum. If `leap` is the total weight, the first step is stretched to reach
    that discriminant, and the search returns STALLED as soon as the curvature is weak. If `leap` is
    0, the search takes plain Newton steps.
    """
    size = len(beta)
    step, old_beta, descent = np.empty(size), np.empty(size), np.empty(size)
    margins, old_margins = np.empty(weights.shape), np.empty(weights.shape)
    change, hessian = np.empty(weights.shape), np.empty((size, size))
    steps, halvings, far = 0, 0, 0
    while steps < _MAX_STEPS and halvings < _MAX_HALVINGS:
        for j in range(size):
            for k in range(j):
                hessian[j, k] = 0.0
            descent[j], hessian[j, j] = -penalty[j] * beta[j], penalty[j]
        multiply(design, beta, margins)
        expand(design, weights, margins, descent, hessian)

        # Logarithms are slow, so compute the objective only in doubt. The last step surely lowered
        # it if it still falls at the step's end, or if no row's curvature can have doubled.
        slope = 0.0
        for j in range(size if far else 0):
            slope += step[j] * descent[j]
        if far and not slope > 0:
            before = objective(weights, old_margins, old_beta, penalty)
            if not objective(weights, margins, beta, penalty) <= before * (1 + 1e-11):
                for j in range(size):
                    step[j] *= 0.5
                    beta[j] -= step[j]
                halvings += 1
                continue

        forgone, weakest = solve(hessian, descent, step)
        if leap and not weakest > _FIRM_CURVATURE * mean_weight:
            return STALLED
        gain = 0.0
        for j in range(size):
            gain += step[j] * descent[j]
        steps, halvings = steps + 1, 0
        if leap and steps == 1:
            share, stretch = 1 / (1 + math.exp(-beta[size - 1])), leap / (leap - gain)
            squared_distance = (stretch - 1) / (share * (1 - share))
            for j in range(size):
                beta[j] += stretch * step[j]
            beta[size - 1] -= (0.5 - share) * squared_distance
            continue

        for j in range(size):
            old_beta[j] = beta[j]
            beta[j] += step[j]
        multiply(design, step, change)
        moved, clearly, far = rows_moved(margins, change)
        if not moved:
            return CONVERGED if forgone < 1e-18 * mean_weight else STALLED
        # If the margins keep growing for no gain, the likelihood has no maximum.
        if ridge == 0 and gain < 1e-8 * mean_weight and clearly:
            return SEPARATED
        margins, old_margins = old_margins, margins
    return STALLED


@kernel
def fit_logistic(
    X: Floats, y: Ints, weight: Floats, spans: Ints, ridge: float
) -> tuple[Floats, Ints]:
    """Return each dataset's coefficients, with the intercept last, and its status.

    Each row of `spans` holds one dataset's start and stop in `X` and `y`. `weight` has a row for
    each dataset, or one row that serves them all. A row of `weight` may be longer than its dataset.
    """
    features = X.shape[1]
    coefficients, statuses = np.empty((len(spans), features + 1)), np.empty(len(spans), np.int64)
    centres, scales, penalty = np.empty(features), np.empty(features), np.empty(features + 1)
    for dataset in range(len(spans)):
        rows, beta = slice(spans[dataset, 0], spans[dataset, 1]), coefficients[dataset]
        labels, row_weights = y[rows], weight[dataset % len(weight)]
        positive, negative = class_totals(labels, row_weights)
        for j in range(features + 1):
            beta[j], penalty[j] = 0.0, 0.0
        if not (positive > 0 and negative > 0):
            statuses[dataset] = ONE_CLASS
            continue
        design, weights = signed_design(X[rows], labels, row_weights, ridge, centres, scales)
        status, total = STALLED, positive + negative
        for j in range(features):
            penalty[j] = ridge * scales[j] * scales[j]
            if not scales[j] < math.inf:
                status = NOT_FINITE
        # Without a clear optimum the result depends on the path, so try again with plain steps.
        for leap in (total, 0.0):
            if status in (STALLED, SEPARATED):
                for j in range(features):
                    beta[j] = 0.0
                beta[features] = math.log(positive / negative)
                status = minimise(design, weights, beta, penalty, ridge, total / len(labels), leap)
        statuses[dataset] = status
        for j in range(features):
            beta[j] *= scales[j]
            beta[features] -= beta[j] * centres[j]
    return coefficients, statuses


@kernel
def predict(X: Floats, coefficients: Floats, broken: Bools) -> tuple[Ints, Floats]:
    """Return the labels, and the posteriors of class 1.

    A dataset with a row that is not finite is marked in `broken`.
    """
    size, rows, features = X.shape
    labels, p = np.empty((size, rows), np.int64), np.empty((size, rows))
    log_odds = np.empty(_ROWS_AT_A_TIME)
    for dataset in range(size):
        intercept, strays = coefficients[dataset, features], 0
        for first in range(0, rows, _ROWS_AT_A_TIME):
            top, count = np.uint64(first), min(_ROWS_AT_A_TIME, rows - first)
            for i in range(count):
                log_odds[i] = intercept
            if features < _FEATURES_TO_VECTORISE:
                for j in range(features):
                    slope = coefficients[dataset, j]
                    for i in range(count):
                        log_odds[i] += X[dataset, top + np.uint64(i), j] * slope
            else:
                for i in range(count):
                    total = 0.0
                    for j in range(features):
                        total += X[dataset, top + np.uint64(i), j] * coefficients[dataset, j]
                    log_odds[i] += total
            for i in range(count):
                value, row = log_odds[i], top + np.uint64(i)
                strays += not abs(value) < math.inf
                tail = exp_of_negative(abs(value))
                labels[dataset, row] = value > 0
                p[dataset, row] = (1.0 if value > 0 else tail) / (1 + tail)
        if strays:
            broken[dataset] = True
    return labels, p
