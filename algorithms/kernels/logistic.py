"""Logistic regression by Newton's method with step halving.

The objective is scikit-learn's: sum(weight * log loss) + ridge / 2 * |slopes|^2, with ridge = 1/C.
"""

import math

import numpy as np

from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel
from simulation_infrastructure.numerics.elementary import exp_of_negative, logistic_terms

CONVERGED, SEPARATED, STALLED, NOT_FINITE = range(4)

# Newton's method squares the error, so the step after this one would be about 1e-10.
_MARGIN_TOLERANCE = 1e-5
_MAX_STEPS = 200
_MAX_HALVINGS = 50
_ROWS_IN_CACHE = 512


@kernel
def _centres_and_scales(X: Floats, ridge: float) -> tuple[Floats, Floats]:
    """Centres, and factors that bring each column within [-1, 1]: 0 for a constant one.

    A centre is the median of three rows, or NaN if the column is not finite. One far outlier would
    drag a mean so far that the other rows look constant.
    """
    rows, features = X.shape
    centres, scales = np.empty(features), np.empty(features)
    for j in range(features):
        first, middle, last = X[0, j], X[rows // 2, j], X[rows - 1, j]
        centre = max(min(first, middle), min(max(first, middle), last))
        total, reach = 0.0, 0.0
        for i in range(rows):
            total += abs(X[i, j] - centre)
            reach = max(reach, abs(X[i, j] - centre))
        centres[j] = centre if total < math.inf else math.nan
        # The floor keeps the rescaled penalty of a tiny column from overflowing.
        scales[j] = 1 / max(reach, math.sqrt(ridge)) if reach > 1e-300 else 0.0
    return centres, scales


@kernel
def _signed_design(
    X: Floats, y: Ints, weight: Floats, centres: Floats, scales: Floats
) -> tuple[Floats, Floats]:
    """Rescaled columns and an intercept, times +1 or -1 by class, as [chunk, column, row].

    Rows of weight 0 pad the last chunk.
    """
    rows, features = X.shape
    chunks = (rows + _ROWS_IN_CACHE - 1) // _ROWS_IN_CACHE
    length = ((rows + chunks - 1) // chunks + 15) // 16 * 16
    design = np.zeros((chunks, features + 1, length))
    weights = np.zeros((chunks, length))
    for chunk in range(chunks):
        for i in range(min(length, rows - chunk * length)):
            row = chunk * length + i
            sign = 2.0 * y[row] - 1.0
            for j in range(features):
                design[chunk, j, i] = sign * (X[row, j] - centres[j]) * scales[j]
            design[chunk, features, i] = sign
            weights[chunk, i] = weight[row]
    return design, weights


@kernel
def _margins(design: Floats, beta: Floats) -> Floats:
    chunks, columns, length = design.shape
    margins = np.zeros((chunks, length))
    for chunk in range(chunks):
        for j in range(columns):
            coefficient = beta[j]
            for i in range(length):
                margins[chunk, i] += coefficient * design[chunk, j, i]
    return margins


@kernel
def _expand(
    design: Floats, weights: Floats, margins: Floats, beta: Floats, penalty: Floats
) -> tuple[Floats, Floats]:
    """Minus the objective's gradient, and the lower triangle of its Hessian."""
    chunks, columns, length = design.shape
    descent, hessian = np.zeros(columns), np.zeros((columns, columns))
    pull, curvature, curved = np.empty(length), np.empty(length), np.empty(length)
    for chunk in range(chunks):
        for i in range(length):
            _, miss, bend = logistic_terms(margins[chunk, i])
            pull[i] = weights[chunk, i] * miss
            curvature[i] = weights[chunk, i] * bend
        for j in range(columns):
            total = 0.0
            for i in range(length):
                total += pull[i] * design[chunk, j, i]
                curved[i] = curvature[i] * design[chunk, j, i]
            descent[j] += total
            for k in range(j + 1):
                total = 0.0
                for i in range(length):
                    total += curved[i] * design[chunk, k, i]
                hessian[j, k] += total
    for j in range(columns):
        descent[j] -= penalty[j] * beta[j]
        hessian[j, j] += penalty[j]
    return descent, hessian


@kernel
def _objective(weights: Floats, margins: Floats, beta: Floats, penalty: Floats) -> float:
    total = 0.0
    for chunk in range(margins.shape[0]):
        for i in range(margins.shape[1]):
            total += weights[chunk, i] * logistic_terms(margins[chunk, i])[0]
    for j in range(len(beta)):
        total += 0.5 * penalty[j] * beta[j] * beta[j]
    return total


@kernel
def _is_surely_lower(step: Floats, descent: Floats, change: Floats) -> bool:
    """Whether a Newton step lowered the objective, judged without the cost of its logarithms.

    It did if the objective still falls at its end, or if no row's curvature can have doubled.
    """
    slope, far = 0.0, 0
    for j in range(len(step)):
        slope += step[j] * descent[j]
    for chunk in range(change.shape[0]):
        for i in range(change.shape[1]):
            far += not abs(change[chunk, i]) < 0.5
    return slope > 0 or far == 0


@kernel
def _solve(lower: Floats, right: Floats) -> tuple[Floats, float]:
    """Cholesky's method, in place. A column that earlier ones already span gets 0.

    Also returns the gain that such columns still offer, which is 0 if they are truly spanned.
    """
    size, forgone = len(right), 0.0
    inverse_pivots, solution = np.zeros(size), np.zeros(size)
    for j in range(size):
        diagonal, rest = lower[j, j], right[j]
        for k in range(j):
            entry = lower[j, k]
            for earlier in range(k):
                entry -= lower[j, earlier] * lower[k, earlier]
            lower[j, k] = entry * inverse_pivots[k]
            diagonal -= lower[j, k] * lower[j, k]
            rest -= lower[j, k] * solution[k]
        if diagonal > 1e-13 * lower[j, j]:
            inverse_pivots[j] = 1 / math.sqrt(diagonal)
        elif lower[j, j] > 0:
            forgone += rest * rest / lower[j, j]
        solution[j] = rest * inverse_pivots[j]
    for j in range(size - 1, -1, -1):
        solution[j] *= inverse_pivots[j]
        for k in range(j):
            solution[k] -= lower[j, k] * solution[j]
    return solution, forgone


@kernel
def _rows_moved(margins: Floats, change: Floats, tolerance: float) -> int:
    moved = 0
    for chunk in range(margins.shape[0]):
        for i in range(margins.shape[1]):
            moved += not abs(change[chunk, i]) <= tolerance * (1 + abs(margins[chunk, i]))
    return moved


@kernel
def _minimise(
    design: Floats, weights: Floats, beta: Floats, penalty: Floats, ridge: float, mean_weight: float
) -> int:
    """Move `beta` to the minimum and return the status."""
    margins = _margins(design, beta)
    descent, hessian = _expand(design, weights, margins, beta, penalty)
    for _ in range(_MAX_STEPS):
        old_beta, old_margins = beta.copy(), margins
        step, forgone = _solve(hessian, descent)
        change = _margins(design, step)
        gain = 0.0
        for j in range(len(beta)):
            gain += step[j] * descent[j]
            beta[j] += step[j]
        if not _rows_moved(margins, change, _MARGIN_TOLERANCE):
            return CONVERGED if forgone < 1e-18 * mean_weight else STALLED
        # Margins that keep growing for no gain: the likelihood has no maximum.
        if ridge == 0 and gain < 1e-8 * mean_weight and _rows_moved(margins, change, 1e-3):
            return SEPARATED

        for _ in range(_MAX_HALVINGS):
            margins = _margins(design, beta)
            descent, hessian = _expand(design, weights, margins, beta, penalty)
            if _is_surely_lower(step, descent, change):
                break
            before = _objective(weights, old_margins, old_beta, penalty)
            if _objective(weights, margins, beta, penalty) <= before * (1 + 1e-11):
                break
            for j in range(len(beta)):
                step[j] *= 0.5
                beta[j] -= step[j]
        else:
            return STALLED
    return STALLED


@kernel
def fit_logistic(X: Floats, y: Ints, weight: Floats, ridge: float, coefficients: Floats) -> int:
    """Fill `coefficients` with the slopes and then the intercept, and return the status."""
    features = X.shape[1]
    centres, scales = _centres_and_scales(X, ridge)
    beta, penalty = np.zeros(features + 1), np.zeros(features + 1)
    for j in range(features):
        if not abs(centres[j]) < math.inf:
            return NOT_FINITE
        penalty[j] = ridge * scales[j] * scales[j]
    positive, negative = 0.0, 0.0
    for i in range(len(y)):
        positive += weight[i] * y[i]
        negative += weight[i] * (1 - y[i])
    beta[features] = math.log(positive / negative)

    design, weights = _signed_design(X, y, weight, centres, scales)
    status = _minimise(design, weights, beta, penalty, ridge, (positive + negative) / len(y))

    coefficients[features] = beta[features]
    for j in range(features):
        coefficients[j] = beta[j] * scales[j]
        coefficients[features] -= coefficients[j] * centres[j]
    return status


@kernel
def _log_odds(X: Floats, coefficients: Floats) -> Floats:
    rows, features = X.shape
    log_odds = np.empty(rows)
    for i in range(rows):
        total = coefficients[features]
        for j in range(features):
            total += X[i, j] * coefficients[j]
        log_odds[i] = total
    return log_odds


@kernel
def predict_labels(X: Floats, coefficients: Floats, labels: Ints) -> bool:
    """Fill `labels`, and say whether every row was finite."""
    log_odds = _log_odds(X, coefficients)
    broken = 0
    for i in range(len(log_odds)):
        labels[i] = log_odds[i] > 0
        broken += not abs(log_odds[i]) < math.inf
    return broken == 0


@kernel
def predict_posteriors(X: Floats, coefficients: Floats, posteriors: Floats) -> bool:
    """Fill the two columns of `posteriors`, and say whether every row was finite."""
    values = _log_odds(X, coefficients)
    broken = 0
    for i in range(len(values)):
        broken += not abs(values[i]) < math.inf
        tail = exp_of_negative(abs(values[i]))
        values[i] = (1.0 if values[i] > 0 else tail) / (1 + tail)
    for i in range(len(values)):
        posteriors[i, 0] = 1 - values[i]
        posteriors[i, 1] = values[i]
    return broken == 0


@kernel
def predict(X: Floats, coefficients: Floats, labels: Ints, p: Floats, broken: Bools) -> None:
    """Fill `labels` and `p` for each dataset, and mark it `broken` if a row is not finite."""
    posteriors = np.empty((X.shape[1], 2))
    for dataset in range(len(X)):
        broken[dataset] |= not predict_labels(X[dataset], coefficients[dataset], labels[dataset])
        predict_posteriors(X[dataset], coefficients[dataset], posteriors)
        for i in range(len(posteriors)):
            p[dataset, i] = posteriors[i, 1]
