"""Blending and tuning of posterior rules. algorithms.tuning has the readable NumPy version.

A rule's scores at strength a are (1 - a) * start + a * target.
"""

import math

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import exact_kernel

MAX_PASSES = 16


@exact_kernel
def blend_labels(start: Floats, target: Floats, strength: float, labels: Ints) -> None:
    """Fill `labels` with the class of the largest score, the first on a tie."""
    for i in range(len(start)):
        best, largest = 0, -math.inf
        for j in range(start.shape[1]):
            score = (1 - strength) * start[i, j] + strength * target[i, j]
            best = j if score > largest else best
            largest = max(score, largest)
        labels[i] = best


@exact_kernel
def blend_posteriors(start: Floats, target: Floats, strength: float, posteriors: Floats) -> None:
    """Fill `posteriors` with the scores, clipped at 0 and normalised.

    Where no score is positive, the largest takes all, so that labels and posteriors agree.
    """
    classes = start.shape[1]
    for i in range(len(start)):
        total, best, largest = 0.0, 0, -math.inf
        for j in range(classes):
            score = (1 - strength) * start[i, j] + strength * target[i, j]
            best = j if score > largest else best
            largest = max(score, largest)
            posteriors[i, j] = max(score, 0.0)
            total += posteriors[i, j]
        for j in range(classes):
            posteriors[i, j] = posteriors[i, j] / total if total > 0 else 1.0 * (j == best)


@exact_kernel
def favours_class(posteriors: Floats, y: Ints, favoured: int, other: int) -> bool:
    """Whether predicting the largest posterior recalls `favoured` better than `other`."""
    classes = posteriors.shape[1]
    hits, rows = np.zeros(classes), np.zeros(classes)
    for i in range(len(y)):
        best = 0
        for j in range(1, classes):
            best = j if posteriors[i, j] > posteriors[i, best] else best
        rows[y[i]] += 1
        hits[y[i]] += best == y[i]
    return bool(hits[favoured] * rows[other] > hits[other] * rows[favoured])


@exact_kernel
def _called_positive(columns: Floats, strength: float) -> int:
    count = 0
    for i in range(columns.shape[1]):
        negative = (1 - strength) * columns[0, i] + strength * columns[2, i]
        positive = (1 - strength) * columns[1, i] + strength * columns[3, i]
        count += positive > negative
    return count


@exact_kernel
def _columns_of_class(start: Floats, target: Floats, y: Ints, label: int, rows: int) -> Floats:
    columns = np.empty((4, rows))
    filled = 0
    for i in range(len(y)):
        if y[i] == label:
            columns[0, filled], columns[1, filled] = start[i, 0], start[i, 1]
            columns[2, filled], columns[3, filled] = target[i, 0], target[i, 1]
            filled += 1
    return columns


@exact_kernel
def search_two_classes(
    start: Floats, target: Floats, y: Ints, centre: float, limit: float, neutral: float
) -> float:
    """Algorithm 1. Vectorised counting of a few dozen candidates is cheaper than one sort."""
    n_positive = y.sum()
    n_negative = len(y) - n_positive
    negatives = _columns_of_class(start, target, y, np.int64(0), n_negative)  # type: ignore[arg-type]
    positives = _columns_of_class(start, target, y, np.int64(1), n_positive)  # type: ignore[arg-type]

    reach, previous = centre, math.nan
    for _ in range(MAX_PASSES):
        best, highest = centre, -math.inf
        for step in range(-10, 11):
            candidate = min(max(centre + reach * (step / 10), 0.0), limit)
            recall_0 = (n_negative - _called_positive(negatives, candidate)) / n_negative
            recall_1 = _called_positive(positives, candidate) / n_positive
            objective = math.sqrt(recall_0 * recall_1) - abs(recall_0 - recall_1) / 2
            edits_less = abs(candidate - neutral) < abs(best - neutral)
            if objective > highest or (objective == highest and edits_less):
                best, highest = candidate, objective
        centre, reach = best, reach / 10
        if abs(highest - previous) <= 0.001 * abs(previous):
            break
        previous = highest
    return centre
