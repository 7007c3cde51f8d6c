"""Sobol points of a standard normal, which cover it far more evenly than random rows do.

`shifted_points` are random, and stand for a population when a model is scored on it.
`normal_points` are fixed, and integrate a DGP's AUC or its classes' shares.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from dgps.seeds import Seed, check_seed
from simulation_infrastructure.common.errors import check_integer
from simulation_infrastructure.numerics import Floats

Population = tuple[Floats, Floats]
"""The points, and their weights, which sum to 1."""

_BITS = 30


def shifted_points(seed: Seed, n: int, directions: Floats, parts: int = 1) -> Floats:
    """Return about `n` standard normal points in all, indexed by part, point and feature.

    Each row of `directions` is a direction in which the posterior changes. The first Sobol axes
    are the most even, so the points are rotated until these axes span the directions.
    """
    from scipy.special import ndtri

    check_seed(seed)
    check_integer("n", n, 1)
    n_features = directions.shape[1]
    digits = _sobol_digits(max(round(math.log2(n / parts)), 1), n_features)
    # A random digital shift leaves each point uniform, and costs far less than a new scrambling.
    shifts = np.random.default_rng(seed).integers(2**_BITS, size=(parts, 1, n_features))
    normals = ndtri(((digits ^ shifts) + 0.5) / 2**_BITS)
    return np.asarray(normals @ _axes_along(directions.tobytes(), n_features))


def equally_weighted(points: Floats) -> Population:
    return points, np.full(len(points), 1 / len(points))


def weighted_by_class(
    by_class: Floats, shares: Sequence[float], posterior: Callable[[Floats], Floats]
) -> Population:
    """Make a population from equally many points of each class, so that a rare class is covered.

    A point's weight is the population's density divided by the density of an equal mixture of the
    classes. Clusters can take the place of the classes.
    """
    points = np.concatenate(by_class)
    p, inverses = posterior(points), 1 / np.asarray(shares)
    weights = 1 / (p @ inverses if p.ndim == 2 else (1 - p) * inverses[0] + p * inverses[1])
    return points, weights / weights.sum()


@lru_cache(maxsize=8)
def normal_points(dimensions: int, log2_count: int) -> tuple[Floats, Floats]:
    """Return fixed points, indexed by dimension and point, and their masses, which sum to 1.

    The points are spread wider than the normal, to cover the tails, where a rare class may lie.
    The masses correct for that spread.
    """
    from scipy.special import ndtri, softmax
    from scipy.stats import qmc

    variance = 1 + 4 / dimensions
    cells = qmc.Sobol(dimensions, scramble=False).random_base2(log2_count)
    points = np.ascontiguousarray(ndtri(cells.T + 0.5 / len(cells))) * np.sqrt(variance)
    return points, softmax(np.square(points).sum(axis=0) * (1 / variance - 1) / 2)


def in_own_span(vectors: Floats) -> Floats:
    """Rewrite the row vectors in at most as many dimensions as there are vectors.

    Their lengths and angles stay the same, and so does the joint distribution of their products
    with a standard normal.
    """
    directions, lengths, _ = np.linalg.svd(vectors, full_matrices=False)
    # Each direction's sign is arbitrary, and would otherwise depend on the machine.
    largest = np.take_along_axis(directions, np.abs(directions).argmax(axis=0)[None], axis=0)
    return np.asarray(directions * np.sign(largest) * lengths)


@lru_cache(maxsize=8)
def _sobol_digits(power: int, n_features: int) -> NDArray[np.int64]:
    from scipy.stats import qmc

    uniforms = qmc.Sobol(n_features, bits=_BITS, seed=0).random_base2(power)
    return np.asarray(uniforms * 2**_BITS, np.int64)


@lru_cache(maxsize=32)
def _axes_along(directions: bytes, n_features: int) -> Floats:
    """Return an orthonormal basis, as rows, whose first rows span the directions."""
    columns = np.frombuffer(directions).reshape(-1, n_features).T
    return np.ascontiguousarray(np.linalg.qr(columns, mode="complete")[0].T)
