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
    """In nats."""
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
def _derivatives(
    y: Ints, weights: Floats, logits: Floats, line: Floats, q: Floats, pull: Floats, bend: Floats
) -> float:
    """The loss of the model a_k + b_k * logit_k. Adds minus its gradient, and its Hessian.

    `line` holds each class's a_k and b_k, and `q` is scratch for one row's probabilities.
    """
    rows, n_classes = logits.shape
    loss = 0.0
    for i in range(rows):
        top, total = -math.inf, 0.0
        for k in range(n_classes):
            q[k] = line[k, 0] + line[k, 1] * logits[i, k]
            top = max(top, q[k])
        shortfall = top - q[y[i]]
        for k in range(n_classes):
            q[k] = exp_of_negative(top - q[k])
            total += q[k]
        loss += weights[i] * (shortfall + log(total))
        for k in range(1, n_classes):
            x, own = logits[i, k], q[k] / total
            residual = weights[i] * ((y[i] == k) - own)
            pull[k, 0] += residual
            pull[k, 1] += residual * x
            for j in range(1, n_classes):
                spread = weights[i] * own * ((j == k) - q[j] / total)
                bend[k, 0, j, 0] += spread
                bend[k, 0, j, 1] += spread * logits[i, j]
                bend[k, 1, j, 0] += spread * x
                bend[k, 1, j, 1] += spread * x * logits[i, j]
    return loss


def calibration(y: Ints, weights: Floats, p: Floats, fits_slopes: bool) -> Floats:
    """For one test set, each class's intercept with the slopes fixed at 1, or else its slope.

    It is NaN for class 0, for a class that the rows lack, and where no estimate exists.
    """
    values = np.full(p.shape[1], math.nan)
    totals = np.bincount(y, weights, p.shape[1])
    if not totals[0] or len(present := np.flatnonzero(totals)) < 2:
        return values
    y, p, weights = y[weights > 0], p[weights > 0][:, present], weights[weights > 0] / totals.sum()
    logs = np.log(p.clip(CALIBRATION_CLIP))
    logits = np.ascontiguousarray(logs - logs[:, :1])
    line, is_free = np.zeros((len(present), 2)), np.zeros((len(present), 2), bool)
    is_free[1:, 0] = True
    if fits_slopes:
        # A class with a constant posterior, such as one that the training set lacked, has no slope.
        line[:, 0], is_free[1:, 1] = np.log(totals[present] / totals[0]), np.ptp(p, axis=0)[1:] > 0
    else:
        line[:, 1] = 1
    curvature = _newton(np.searchsorted(present, y), weights, logits, line, is_free)
    # Where the classes do not overlap, the slopes grow until the loss is flat.
    if curvature > (_LEAST_CURVATURE if fits_slopes else -math.inf):
        values[present] = np.where(is_free, line, math.nan)[:, int(fits_slopes)]
    return values


def _newton(y: Ints, weights: Floats, logits: Floats, line: Floats, is_free: np.ndarray) -> float:
    """Move the free entries of `line` to the least loss. Returns the least curvature, or NaN."""
    best, step = math.inf, np.zeros(is_free.sum())
    for _ in range(_MOST_STEPS):
        pull, bend = np.zeros(line.shape), np.zeros(line.shape * 2)
        loss = _derivatives(y, weights, logits, line, np.empty(len(line)), pull, bend)
        if not loss <= best + 1e-12:
            step /= 2
            line[is_free] -= step
            continue
        curvatures, axes = np.linalg.eigh(bend[is_free][:, is_free])
        best, step = loss, axes @ (pull[is_free] @ axes / curvatures.clip(1e-14))
        step /= max(np.abs(step).max() / _LONGEST_STEP, 1)
        line[is_free] += step
        if np.abs(step).max() < 1e-5:  # What remains is about its square.
            return float(curvatures[0])
    return math.nan
