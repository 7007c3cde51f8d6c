"""The compiled parts of scoring that only more than two classes need.

Posteriors are indexed by test set, row and class. A two-class study never compiles these.
"""

import math

import numpy as np

from simulation_infrastructure.metrics.kernels import CALIBRATION_CLIP
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel
from simulation_infrastructure.numerics.elementary import exp_of_negative, log

_MOST_STEPS, _LONGEST_STEP, _LEAST_CURVATURE = 200, 5.0, 1e-10


@kernel
def fill_entropies(p: Floats, entropies: Floats) -> None:
    """Fill `entropies` with the entropy of each row's posteriors, in nats."""
    sets, rows, n_classes = p.shape
    for s in range(sets):
        for i in range(rows):
            entropies[s, i] = 0
        for k in range(n_classes):
            for i in range(rows):
                entropies[s, i] -= p[s, i, k] * log(p[s, i, k])


@kernel
def ordered_pairs(
    y: Ints, weights: Floats, p: Floats, order: Ints, tally: Floats, pairs: Floats
) -> None:
    """Add to `pairs[a, b, s]` the weight of the pairs of rows that p_a ranks a above b.

    A tie counts half. `order` sorts the rows by each class's posterior, and `tally` is scratch.
    """
    sets, rows, n_classes = p.shape
    below, tied = tally[0], tally[1]
    for s in range(sets):
        for a in range(n_classes):
            for b in range(n_classes):
                below[b] = tied[b] = 0
            for place in range(rows):
                i = order[s, place, a]
                tied[y[s, i]] += weights[s, i]
                if place == rows - 1 or p[s, order[s, place + 1, a], a] != p[s, i, a]:
                    own = tied[a]
                    for b in range(n_classes):
                        pairs[a, b, s] += own * (below[b] + tied[b] / 2)
                        below[b] += tied[b]
                        tied[b] = 0


@kernel
def _fill_probabilities(
    y: Ints, weights: Floats, logits: Floats, line: Floats, q: Floats, scratch: Floats
) -> float:
    """Fill `q` from the model a_k + b_k * logit_k, and return its loss.

    `line` holds each class's a_k and b_k. `logits` and `q` are indexed by class and then by row,
    so that each inner loop vectorises.
    """
    n_classes, rows = logits.shape
    top, total, loss = scratch[0], scratch[1], 0.0
    for i in range(rows):
        top[i] = total[i] = 0  # The log-odds of class 0.
    for k in range(n_classes):
        intercept, slope = line[k, 0], line[k, 1]
        for i in range(rows):
            q[k, i] = intercept + slope * logits[k, i]
            top[i] = max(top[i], q[k, i])
    for k in range(n_classes):
        for i in range(rows):
            shortfall = top[i] - q[k, i]
            loss += weights[i] * (y[i] == k) * shortfall
            q[k, i] = exp_of_negative(shortfall)
            total[i] += q[k, i]
    for i in range(rows):
        loss += weights[i] * log(total[i])
    for k in range(n_classes):
        for i in range(rows):
            q[k, i] /= total[i]
    return loss


@kernel
def _fill_derivatives(
    y: Ints, weights: Floats, logits: Floats, q: Floats, pull: Floats, bend: Floats
) -> None:
    """Fill `pull` with minus the loss's gradient and `bend` with its Hessian, at the fit `q`."""
    n_classes, rows = logits.shape
    for k in range(1, n_classes):
        on_intercept = on_slope = 0.0
        for i in range(rows):
            residual = weights[i] * ((y[i] == k) - q[k, i])
            on_intercept += residual
            on_slope += residual * logits[k, i]
        pull[k, 0], pull[k, 1] = on_intercept, on_slope
        for j in range(1, k + 1):
            plain = by_j = by_k = by_both = 0.0
            for i in range(rows):
                spread = weights[i] * q[k, i] * ((j == k) - q[j, i])
                plain += spread
                by_j += spread * logits[j, i]
                by_k += spread * logits[k, i]
                by_both += spread * logits[k, i] * logits[j, i]
            bend[k, 0, j, 0] = bend[j, 0, k, 0] = plain
            bend[k, 0, j, 1] = bend[j, 1, k, 0] = by_j
            bend[k, 1, j, 0] = bend[j, 0, k, 1] = by_k
            bend[k, 1, j, 1] = bend[j, 1, k, 1] = by_both


def calibration(y: Ints, weights: Floats, p: Floats, fits_slopes: bool) -> Floats:
    """Return each class's calibration slope on one test set, or else its calibration intercept.

    The intercepts are fitted with the slopes fixed at 1. A value is NaN for class 0, for a class
    that the rows lack, and where no estimate exists.
    """
    values = np.full(p.shape[1], math.nan)
    totals = np.bincount(y, weights, p.shape[1])
    if not totals[0] or len(present := np.flatnonzero(totals)) < 2:
        return values
    counted = np.flatnonzero(weights)
    y, weights = (np.cumsum(totals > 0) - 1)[y[counted]], weights[counted] / totals.sum()
    p = p.T[present].take(counted, axis=1)
    logs = np.log(p.clip(CALIBRATION_CLIP))
    logits = np.ascontiguousarray(logs - logs[0])
    line, is_free = np.zeros((len(present), 2)), np.zeros((len(present), 2), bool)
    is_free[1:, 0] = True
    if fits_slopes:
        # A class with a constant posterior, such as one that the training set lacked, has no slope.
        line[:, 0], is_free[1:, 1] = np.log(totals[present] / totals[0]), np.ptp(p, axis=1)[1:] > 0
    else:
        line[:, 1] = 1
    curvature = _newton(y, weights, logits, line, is_free)
    # Where the classes do not overlap, the slopes grow until the loss is flat.
    if curvature > (_LEAST_CURVATURE if fits_slopes else -math.inf):
        values[present] = np.where(is_free, line, math.nan)[:, int(fits_slopes)]
    return values


def _newton(y: Ints, weights: Floats, logits: Floats, line: Floats, is_free: np.ndarray) -> float:
    """Move the free entries of `line` to the least loss. Return the least curvature, or NaN."""
    best, step = math.inf, np.zeros(is_free.sum())
    q, scratch = np.empty(logits.shape), np.empty((2, len(y)))
    pull, bend = np.zeros(line.shape), np.zeros(line.shape * 2)
    for _ in range(_MOST_STEPS):
        loss = _fill_probabilities(y, weights, logits, line, q, scratch)
        if not loss <= best + 1e-12:
            step /= 2
            line[is_free] -= step
            continue
        _fill_derivatives(y, weights, logits, q, pull, bend)
        curvatures, axes = np.linalg.eigh(bend[is_free][:, is_free])
        best, step = loss, axes @ (pull[is_free] @ axes / curvatures.clip(1e-14))
        step /= max(np.abs(step).max() / _LONGEST_STEP, 1)
        line[is_free] += step
        if np.abs(step).max() < 1e-5:  # The remaining error is about the square of this step.
            return float(curvatures[0])
    return math.nan
