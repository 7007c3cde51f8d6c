"""Compiled checks and metrics. `library_predictions` holds the readable versions."""

import math

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel
from simulation_infrastructure.numerics.elementary import log, logistic_terms

CALIBRATION_CLIP = 1e-10
_EPSILON = float(np.finfo(np.float64).eps)


@kernel
def confusion(y: Ints, labels: Ints) -> tuple[int, int, int, int]:
    """TP, FP, FN and TN. TP is -1 where a label is neither 0 nor 1."""
    hits, called, positives, strays = 0, 0, 0, 0
    for i in range(len(y)):
        hits += y[i] & labels[i]
        called += labels[i]
        positives += y[i]
        strays |= labels[i] & ~1
    rejected = len(y) - called - positives + hits
    return -1 if strays else hits, called - hits, positives - hits, rejected


@kernel
def take_positive_column(posteriors: Floats, positive: Floats) -> bool:
    """Fill `positive` with the second column, and say whether every row is a distribution."""
    broken = 0
    for i in range(len(positive)):
        first, second = posteriors[i, 0], posteriors[i, 1]
        broken += not ((first >= -1e-9) & (second >= -1e-9) & (abs(first + second - 1) <= 1e-4))
        positive[i] = min(max(second, 0.0), 1.0)
    return broken == 0


@kernel
def iloss(y: Ints, p: Floats, reference_labels: Ints, reference_p: Floats) -> float:
    total = 0.0
    for i in range(len(y)):
        ours, theirs = p[i], reference_p[i]
        entropy = -ours * log(ours) - (1 - ours) * log(1 - ours)
        reference_entropy = -theirs * log(theirs) - (1 - theirs) * log(1 - theirs)
        counts = (reference_labels[i] == y[i]) & (ours != theirs)
        total += entropy - reference_entropy if counts else 0.0
    return total / (len(y) * math.log(2))


@kernel
def brier(y: Ints, p: Floats) -> float:
    total = 0.0
    for i in range(len(y)):
        total += (p[i] - y[i]) ** 2
    return total / len(y)


@kernel
def log_loss(y: Ints, p: Floats) -> float:
    total = 0.0
    for i in range(len(y)):
        given = p[i] if y[i] else 1 - p[i]
        total -= log(min(max(given, _EPSILON), 1 - _EPSILON))
    return total / len(y)


@kernel
def net_benefit(y: Ints, p: Floats, threshold: float) -> float:
    hits, acted = 0, 0
    for i in range(len(y)):
        acted += p[i] > threshold
        hits += y[i] & (p[i] > threshold)
    return (hits - (acted - hits) * threshold / (1 - threshold)) / len(y)


@kernel
def auc(positives: Floats, everyone: Floats) -> float:
    """From the sorted scores of class 1 and of all rows, by the sum of midranks."""
    below, through, ranks = 0, 0, 0.0
    for score in positives:
        while everyone[below] < score:
            below += 1
        through = max(through, below)
        while through < len(everyone) and everyone[through] <= score:
            through += 1
        ranks += (below + through + 1) / 2
    count = len(positives)
    return (ranks - count * (count + 1) / 2) / (count * (len(everyone) - count))


@kernel
def average_precision(positives: Floats, everyone: Floats) -> float:
    """From the same sorted scores: the mean, over class 1, of the precision at its score."""
    below, positives_below, total = 0, 0, 0.0
    for score in positives:
        while everyone[below] < score:
            below += 1
        while positives[positives_below] < score:
            positives_below += 1
        total += (len(positives) - positives_below) / (len(everyone) - below)
    return total / len(positives)


@kernel
def fill_logits(p: Floats, logits: Floats) -> None:
    for i in range(len(p)):
        clipped = min(max(p[i], CALIBRATION_CLIP), 1 - CALIBRATION_CLIP)
        logits[i] = log(clipped / (1 - clipped))


@kernel
def _calibration_terms(
    y: Ints, logits: Floats, intercept: float, slope: float
) -> tuple[float, float, float, float, float, float]:
    """The loss of a line in the logits, minus its gradient, and its Hessian."""
    loss = pull_0 = pull_1 = bend_00 = bend_01 = bend_11 = 0.0
    for i in range(len(y)):
        sign, x = 1.0 if y[i] else -1.0, logits[i]
        row_loss, miss, bend = logistic_terms(sign * (intercept + slope * x))
        loss += row_loss
        pull_0 += sign * miss
        pull_1 += sign * miss * x
        bend_00 += bend
        bend_01 += bend * x
        bend_11 += bend * x * x
    return loss, pull_0, pull_1, bend_00, bend_01, bend_11


@kernel
def calibration_intercept(y: Ints, logits: Floats, start: float) -> float:
    """Newton's method on the score, kept inside a bracket. Needs both classes."""
    intercept, low, high = start, -60.0, 60.0
    for _ in range(200):
        _, pull, _, bend, _, _ = _calibration_terms(y, logits, intercept, 1.0)
        step = pull / bend
        if abs(step) < 1e-5:
            return intercept + step
        low, high = (intercept, high) if pull > 0 else (low, intercept)
        intercept = intercept + step if low < intercept + step < high else (low + high) / 2
    return intercept


@kernel
def calibration_slope(y: Ints, logits: Floats, intercept: float) -> float:
    """Newton's method with step halving. NaN where the classes do not overlap: no slope exists."""
    least_0 = least_1 = math.inf
    most_0 = most_1 = -math.inf
    for i in range(len(y)):
        if y[i]:
            least_1, most_1 = min(least_1, logits[i]), max(most_1, logits[i])
        else:
            least_0, most_0 = min(least_0, logits[i]), max(most_0, logits[i])
    if not (least_1 < most_0 and least_0 < most_1):
        return math.nan

    reach = max(max(most_0, most_1), -min(least_0, least_1))
    slope = 1.0 if reach < 20 else 0.1  # Clipped posteriors: a slope of 1 has no curvature.
    intercept *= slope
    before, step_0, step_1 = math.inf, 0.0, 0.0
    for _ in range(500):
        loss, pull_0, pull_1, bend_00, bend_01, bend_11 = _calibration_terms(
            y, logits, intercept, slope
        )
        if not loss <= before * (1 + 1e-11):
            step_0, step_1 = step_0 / 2, step_1 / 2
            intercept, slope = intercept - step_0, slope - step_1
            continue
        before = loss
        determinant = bend_00 * bend_11 - bend_01 * bend_01
        step_0 = (bend_11 * pull_0 - bend_01 * pull_1) / determinant
        step_1 = (bend_00 * pull_1 - bend_01 * pull_0) / determinant
        intercept, slope = intercept + step_0, slope + step_1
        if abs(step_0) + abs(step_1) * reach < 1e-4 * (1 + abs(slope)):
            return slope
    return math.nan
