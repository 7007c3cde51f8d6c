"""Evenly spread points, to average over a standard normal of any dimension."""

from functools import lru_cache

import numpy as np

from simulation_infrastructure.numerics import Floats


@lru_cache(maxsize=8)
def normal_points(dimensions: int, log2_count: int) -> tuple[Floats, Floats]:
    """Points by dimension, and their masses, which sum to 1. They are the same on every call.

    The points are Sobol's, spread wider than the normal and weighted back. That covers the tails,
    where a rare class may lie.
    """
    from scipy.special import ndtri, softmax
    from scipy.stats.qmc import Sobol

    variance = 1 + 4 / dimensions
    cells = Sobol(dimensions, scramble=False).random_base2(log2_count)
    points = np.ascontiguousarray(ndtri(cells.T + 0.5 / len(cells))) * np.sqrt(variance)
    return points, softmax(np.square(points).sum(axis=0) * (1 / variance - 1) / 2)


def in_own_span(vectors: Floats) -> Floats:
    """The rows in no more dimensions than there are rows, with the same lengths and angles.

    Their products with a standard normal keep their joint distribution.
    """
    directions, lengths, _ = np.linalg.svd(vectors, full_matrices=False)
    # Each direction's sign is arbitrary, and would otherwise depend on the machine.
    largest = np.take_along_axis(directions, np.abs(directions).argmax(axis=0)[None], axis=0)
    return np.asarray(directions * np.sign(largest) * lengths)


def softmax_in_place(scores: Floats) -> Floats:
    """Probabilities from log-odds that are indexed by class, and then by row."""
    scores -= scores.max(axis=0)
    with np.errstate(under="ignore"):
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
    return scores
