"""Multinomial logistic regression by Newton's method with step halving.

The objective is scikit-learn's: sum(weight * log loss) + ridge / 2 * |slopes|^2, over the slopes of
every class. Only differences between classes change the loss, so the search is over the log-odds
against the heaviest class. Here that class is numbered last, and `beta` has no row for it.
The design is held as in `newton.py`, and log-odds as [class, chunk, row].
"""

import math

import numpy as np

from algorithms.kernels.newton import (
    CONVERGED,
    NOT_FINITE,
    ONE_CLASS,
    SEPARATED,
    STALLED,
    multiply,
    rows_moved,
    signed_design,
    solve,
)
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel
from simulation_infrastructure.numerics.elementary import exp_of_negative, log

_MAX_STEPS, _MAX_HALVINGS = 200, 50
_ROWS_AT_A_TIME = 256
# With fewer features, a loop over one row's features costs more to start than to run.
_FEATURES_TO_VECTORISE = 12


@kernel
def loss_and_posteriors(
    log_odds: Floats, labels: Ints, weights: Floats, p: Floats, not_p: Floats
) -> float:
    """Return the weighted log loss, and fill `p` with the posteriors and `not_p` with 1 - p.

    `not_p` is computed separately, so that it stays accurate where p is close to 1.
    """
    free, chunks, length = log_odds.shape
    top, own, others = np.empty(length), np.empty(length), np.empty(length)
    likeliest, loss = np.empty(length, np.int64), 0.0
    for chunk in range(chunks):
        for i in range(length):
            top[i], own[i], likeliest[i] = 0.0, 0.0, free
        for k in range(free):
            for i in range(length):
                value, best = log_odds[k, chunk, i], top[i]
                likeliest[i] += (value > best) * (k - likeliest[i])
                top[i] = value if value > best else best
            for i in range(length):
                own[i] += log_odds[k, chunk, i] * (labels[chunk, i] == k)
        for i in range(length):
            others[i] = exp_of_negative(top[i]) * (likeliest[i] != free)
        for k in range(free):
            for i in range(length):
                odds = exp_of_negative(top[i] - log_odds[k, chunk, i])
                p[k, chunk, i] = odds
                others[i] += odds * (likeliest[i] != k)
        for i in range(length):
            tail = others[i]
            softplus = tail * (1 - 0.5 * tail) if tail < 1e-5 else log(1 + tail)
            # A sum of two terms, so that reordering cannot lose the small one among the log-odds.
            loss += weights[chunk, i] * (softplus + abs(top[i] - own[i]))
            top[i] = 1 / (1 + tail)
        for k in range(free):
            for i in range(length):
                share, tail = p[k, chunk, i] * top[i], others[i] * top[i]
                p[k, chunk, i] = share
                not_p[k, chunk, i] = tail if likeliest[i] == k else 1 - share
    return loss


@kernel
def expand(
    design: Floats,
    labels: Ints,
    weights: Floats,
    p: Floats,
    not_p: Floats,
    descent: Floats,
    hessian: Floats,
) -> None:
    """Add minus the loss's gradient to `descent`, and its Hessian to `hessian`.

    `hessian` is indexed by class, column, class and column. Each block is symmetric, so only the
    lower triangles of the lower blocks are summed.
    """
    chunks, columns, length = design.shape
    factor, curved = np.empty(length), np.empty(length)
    for chunk in range(chunks):
        for k in range(len(p)):
            for i in range(length):
                hit, miss = not_p[k, chunk, i], -p[k, chunk, i]
                factor[i] = weights[chunk, i] * (hit if labels[chunk, i] == k else miss)
            for j in range(columns):
                total = 0.0
                for i in range(length):
                    total += factor[i] * design[chunk, j, i]
                descent[k, j] += total
            for other in range(k + 1):
                partner, sign = (not_p, 1.0) if other == k else (p, -1.0)
                for i in range(length):
                    factor[i] = sign * weights[chunk, i] * p[k, chunk, i] * partner[other, chunk, i]
                for j in range(columns):
                    total = 0.0
                    for i in range(length):
                        entry = design[chunk, j, i]
                        total += factor[i] * entry * entry
                        curved[i] = factor[i] * entry
                    hessian[k, j, other, j] += total
                    # Two columns at a time, as loading takes longer than multiplying.
                    for m in range(0, j, 2):
                        total, second = 0.0, 0.0
                        for i in range(length):
                            total += curved[i] * design[chunk, m, i]
                            second += curved[i] * design[chunk, m + 1, i]
                        hessian[k, j, other, m] += total
                        if m + 1 < j:
                            hessian[k, j, other, m + 1] += second
    for k in range(len(p)):
        for other in range(k):
            for j in range(columns):
                for m in range(j):
                    hessian[k, m, other, j] = hessian[k, j, other, m]


@kernel
def start_from_penalty(beta: Floats, penalty: Floats, descent: Floats, hessian: Floats) -> float:
    """Set `descent` and `hessian` to the penalty's part of them, and return the penalty.

    The penalty is least where a column's slopes sum to 0 over the classes, so it is computed on the
    centred slopes.
    """
    free, columns = beta.shape
    total, entries = 0.0, hessian.ravel()
    for i in range(len(entries)):
        entries[i] = 0.0
    for j in range(columns):
        mean = 0.0
        for k in range(free):
            mean += beta[k, j] / (free + 1)
        total += penalty[j] * mean * mean
        for k in range(free):
            descent[k, j] = -penalty[j] * (beta[k, j] - mean)
            total += penalty[j] * (beta[k, j] - mean) ** 2
            for other in range(k + 1):
                hessian[k, j, other, j] = penalty[j] * ((other == k) - 1 / (free + 1))
    return total / 2


@kernel
def minimise(
    design: Floats,
    labels: Ints,
    weights: Floats,
    beta: Floats,
    penalty: Floats,
    ridge: float,
    mean_weight: float,
) -> int:
    """Move `beta` to the minimum and return the status."""
    (free, columns), (chunks, length), size = beta.shape, weights.shape, beta.size
    step, descent = np.zeros(beta.shape), np.empty(beta.shape)
    hessian, change = np.empty((free, columns, free, columns)), np.empty(weights.shape)
    shape = (free, chunks, length)
    log_odds, p, not_p = np.empty(shape), np.empty(shape), np.empty(shape)
    steps, halvings, before, far = 0, 0, math.inf, 0
    while steps < _MAX_STEPS and halvings < _MAX_HALVINGS:
        for k in range(free):
            multiply(design, beta[k], log_odds[k])
        objective = loss_and_posteriors(log_odds, labels, weights, p, not_p)
        objective += start_from_penalty(beta, penalty, descent, hessian)
        # A short step may gain less than the objective's rounding error, so it is not judged.
        if far and not objective <= before * (1 + 1e-11):
            for k in range(free):
                for j in range(columns):
                    step[k, j] *= 0.5
                    beta[k, j] -= step[k, j]
            halvings += 1
            continue

        expand(design, labels, weights, p, not_p, descent, hessian)
        forgone = solve(hessian.reshape(size, size), descent.ravel(), step.ravel())[0]
        steps, halvings, before = steps + 1, 0, objective
        gain, moved, far = 0.0, 0, 0
        for k in range(free):
            for j in range(columns):
                gain += step[k, j] * descent[k, j]
                beta[k, j] += step[k, j]
            multiply(design, step[k], change)
            at_all, clearly, a_long_way = rows_moved(log_odds[k], change)
            moved, far = moved + at_all, far + clearly + a_long_way
        if not moved:
            return CONVERGED if forgone < 1e-18 * mean_weight else STALLED
        # If the log-odds keep growing for no gain, the likelihood has no maximum.
        if ridge == 0 and gain < 1e-8 * mean_weight and far:
            return SEPARATED
    return STALLED


@kernel
def fit_path(
    X: Floats, y: Ints, weight: Floats, ridges: Floats, coefficients: Floats, statuses: Ints
) -> None:
    """Fill one dataset's `coefficients` and `statuses`. Each fit starts from the one before."""
    (rows, features), classes = X.shape, coefficients.shape[1]
    totals, free = np.zeros(classes), classes - 1
    for i in range(rows):
        totals[y[i]] += weight[i]
    heaviest, mean_weight, fault = 0, 0.0, CONVERGED
    for k in range(classes):
        mean_weight += totals[k] / rows
        heaviest = k if totals[k] > totals[heaviest] else heaviest
        fault = fault if totals[k] > 0 else ONE_CLASS
    for point in range(len(ridges)):
        statuses[point] = fault
    if fault == ONE_CLASS:
        return

    centres, scales, unsigned = np.empty(features), np.empty(features), np.empty(rows, np.int64)
    for i in range(rows):
        unsigned[i] = 1
    design, weights = signed_design(X, unsigned, weight, ridges[0], centres, scales)
    beta, penalty = np.zeros((free, features + 1)), np.zeros(features + 1)
    places, labels = np.empty(classes, np.int64), np.empty(weights.size, np.int64)
    for k in range(classes):
        places[k] = free if k == heaviest else k - (k > heaviest)
        if k != heaviest:
            beta[places[k], features] = math.log(totals[k] / totals[heaviest])
    for i in range(len(labels)):
        labels[i] = places[y[i]] if i < rows else free

    for point in range(len(ridges)):
        ridge = ridges[point]
        for j in range(features):
            penalty[j] = ridge * scales[j] * scales[j]
            if not scales[j] < math.inf:
                statuses[point] = NOT_FINITE
        if statuses[point] == NOT_FINITE:
            continue
        by_chunk = labels.reshape(weights.shape)
        statuses[point] = minimise(design, by_chunk, weights, beta, penalty, ridge, mean_weight)
        for j in range(features + 1):
            mean = 0.0
            for k in range(free):
                mean += beta[k, j] / classes
            for k in range(classes):
                value = (0.0 if k == heaviest else beta[places[k], j]) - mean
                if j < features:
                    coefficients[point, k, j] = value * scales[j]
                    value *= -scales[j] * centres[j]
                coefficients[point, k, features] += value


@kernel
def fit_multinomial(
    X: Floats, y: Ints, weight: Floats, spans: Ints, ridges: Floats, classes: int
) -> tuple[Floats, Ints]:
    """Return each dataset's coefficients and status at each of the decreasing `ridges`.

    The coefficients have a row for each class, of slopes and then an intercept, and each column
    sums to 0. `weight` and `spans` are as in `newton.fit_logistic`.
    """
    coefficients = np.zeros((len(spans), len(ridges), classes, X.shape[1] + 1))
    statuses = np.empty((len(spans), len(ridges)), np.int64)
    for dataset in range(len(spans)):
        rows, weights = slice(spans[dataset, 0], spans[dataset, 1]), weight[dataset % len(weight)]
        fit_path(X[rows], y[rows], weights, ridges, coefficients[dataset], statuses[dataset])
    return coefficients, statuses


@kernel
def predict_multinomial(X: Floats, coefficients: Floats, broken: Bools) -> tuple[Ints, Floats]:
    """Return the labels, and the posteriors with a column for each class.

    A dataset with a row that is not finite is marked in `broken`.
    """
    (size, rows, features), classes = X.shape, coefficients.shape[1]
    labels, p = np.empty((size, rows), np.int64), np.empty((size, rows, classes))
    scores, columns = np.empty((classes, _ROWS_AT_A_TIME)), np.empty((features, _ROWS_AT_A_TIME))
    top, sums = np.empty(_ROWS_AT_A_TIME), np.empty(_ROWS_AT_A_TIME)
    for dataset in range(size):
        strays = 0
        for first in range(0, rows, _ROWS_AT_A_TIME):
            table, count = X[dataset, first:], min(_ROWS_AT_A_TIME, rows - first)
            likeliest, shares = labels[dataset, first:], p[dataset, first:]
            for j in range(features if features < _FEATURES_TO_VECTORISE else 0):
                for i in range(count):
                    columns[j, i] = table[i, j]
            for i in range(count):
                top[i], sums[i], likeliest[i] = -math.inf, 0.0, 0
            for k in range(classes):
                if features < _FEATURES_TO_VECTORISE:
                    for i in range(count):
                        scores[k, i] = 0.0
                    for j in range(features):
                        slope = coefficients[dataset, k, j]
                        for i in range(count):
                            scores[k, i] += columns[j, i] * slope
                else:
                    for i in range(count):
                        total = 0.0
                        for j in range(features):
                            total += table[i, j] * coefficients[dataset, k, j]
                        scores[k, i] = total
                intercept = coefficients[dataset, k, features]
                for i in range(count):
                    strays += not abs(scores[k, i]) < math.inf
                    value, best = scores[k, i] + intercept, top[i]
                    likeliest[i] += (value > best) * (k - likeliest[i])
                    scores[k, i], top[i] = value, value if value > best else best
            for k in range(classes):
                for i in range(count):
                    gap = top[i] - scores[k, i]
                    scores[k, i] = exp_of_negative(gap) * (gap < math.inf)
                    sums[i] += scores[k, i]
            for i in range(count):
                sums[i] = 1 / sums[i]
            for k in range(classes):
                for i in range(count):
                    shares[i, k] = scores[k, i] * sums[i]
        if strays:
            broken[dataset] = True
    return labels, p
