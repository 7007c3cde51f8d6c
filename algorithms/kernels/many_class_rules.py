"""`Blend` and `algorithm_1`, compiled for more than two classes.

A rule's scores at strength a are (1 - a) * start + a * target. `ends` holds the starts and then the
targets, each by row and class. `terms` is one dataset's part of `Terms.packed`.
"""

import math

import numpy as np

from algorithms.kernels.two_class_rules import MAX_PASSES
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.numerics.compiling import exact_kernel, exact_step


@exact_kernel
def tally_many(p: Floats, y: Ints, tallies: Ints) -> None:
    """Count the rows of each dataset and class, and the rows whose largest posterior is right."""
    for d in range(len(p)):
        for i in range(p.shape[1]):
            label, largest = 0, p[d, i, 0]
            for k in range(1, p.shape[2]):
                if p[d, i, k] > largest:
                    label, largest = k, p[d, i, k]
            tallies[0, d, y[d, i]] += 1
            tallies[1, d, y[d, i]] += label == y[d, i]


@exact_step
def _fill_ends(p: Floats, terms: Floats, ends: Floats) -> None:
    for k in range(p.shape[1]):
        weight, factor, offset, divisor = terms[0, k], terms[1, k], terms[2, k], terms[3, k]
        for i in range(len(p)):
            ends[0, i, k] = weight * p[i, k]
            ends[1, i, k] = (factor * p[i, k] + offset) / divisor


@exact_kernel
def blend_many(
    base: Floats, terms: Floats, strengths: Floats, ends: Floats, labels: Ints, p: Floats
) -> None:
    """Fill `labels` and `p` as `Blend.predict` would for each dataset. `ends` is scratch space."""
    for d in range(len(base)):
        _fill_ends(base[d], terms[d], ends)
        a = strengths[d]
        for i in range(base.shape[1]):
            label, largest, total = 0, -math.inf, 0.0
            for k in range(base.shape[2]):
                score = (1 - a) * ends[0, i, k] + a * ends[1, i, k]
                if score > largest:
                    label, largest = k, score
                p[d, i, k] = score if score > 0 else 0.0
                total += p[d, i, k]
            labels[d, i] = label
            for k in range(base.shape[2]):
                p[d, i, k] = p[d, i, k] / total if total > 0 else 1.0 * (k == label)


@exact_step
def _sort_by_class(ends: Floats, y: Ints, edges: Ints, columns: Floats) -> None:
    """Fill `columns` by end, class and row. Class k gets the rows from edges[k] to edges[k + 1]."""
    for k in range(len(edges)):
        edges[k] = 0
    for i in range(len(y)):
        edges[y[i]] += 1
    for k in range(1, len(edges)):
        edges[k] += edges[k - 1]
    for i in range(len(y)):
        edges[y[i]] -= 1
        for k in range(ends.shape[2]):
            columns[0, k, edges[y[i]]], columns[1, k, edges[y[i]]] = ends[0, i, k], ends[1, i, k]


@exact_step
def _recall(columns: Floats, k: int, first: int, stop: int, a: float, leads: Floats) -> float:
    """Return the recall of class k at strength a. A tie goes to the class with the lower number."""
    start, target = columns[0, k, first:stop], columns[1, k, first:stop]
    for i in range(len(start)):
        leads[i] = (1 - a) * start[i] + a * target[i]
    for j in range(columns.shape[1]):
        if j == k:
            continue
        start, target, wins_tie = columns[0, j, first:stop], columns[1, j, first:stop], k < j
        for i in range(len(start)):
            own, rival = leads[i], (1 - a) * start[i] + a * target[i]
            leads[i] = own if (own > rival) | (wins_tie & (own == rival)) else -math.inf
    hits = 0
    for i in range(len(start)):
        hits += leads[i] > -math.inf
    return hits / len(start)


@exact_step
def _merit(recalls: Floats) -> float:
    """Return gm - imb / 2."""
    n, gm, gaps = len(recalls), 1.0, 0.0
    for k in range(n):
        gm *= recalls[k] ** (1 / n)
        to_earlier = 0.0
        for j in range(k):
            to_earlier += abs(recalls[j] - recalls[k])
        gaps += to_earlier
    return gm - gaps / (n * (n - 1) // 2) / 2


@exact_kernel
def search_many_classes(
    ends: Floats, y: Ints, centre: float, limit: float, neutral: float
) -> float:
    """Find the best strength for gm - imb / 2 by Algorithm 1. Every class must have a row."""
    _, n, n_classes = ends.shape
    columns, edges = np.empty((2, n_classes, n)), np.empty(n_classes + 1, np.int64)
    leads, recalls = np.empty(n), np.empty(n_classes)
    _sort_by_class(ends, y, edges, columns)
    reach, previous = centre, math.nan
    for _ in range(MAX_PASSES):
        best, highest = centre, -math.inf
        for step in range(-10, 11):
            a = centre + reach * (step / 10)
            a = 0.0 if a < 0 else limit if a > limit else a
            for k in range(n_classes):
                recalls[k] = _recall(columns, k, edges[k], edges[k + 1], a, leads)
            merit = _merit(recalls)
            if merit > highest or (merit == highest and abs(a - neutral) < abs(best - neutral)):
                best, highest = a, merit
        centre, reach = best, reach / 10
        if abs(highest - previous) <= 0.001 * abs(previous):
            break
        previous = highest
    return centre


@exact_kernel
def search_many(
    base: Floats,
    terms: Floats,
    y: Ints,
    skipped: Bools,
    centre: float,
    limit: float,
    ends: Floats,
    found: Floats,
) -> None:
    """Run `search_many_classes` on each dataset that is not `skipped`.

    `found` holds the neutral strengths on entry, and the best strengths on return.
    """
    for d in range(len(base)):
        if not skipped[d]:
            _fill_ends(base[d], terms[d], ends)
            found[d] = search_many_classes(ends, y[d], centre, limit, found[d])
