"""Nearest neighbours for SMOTE, by whichever exact method is fastest. All need linear memory."""

import numpy as np

from algorithms.kernels.smote import merge_tile, nearest_neighbours
from simulation_infrastructure.numerics import Floats, Ints

_MOST_ROWS_TO_SCAN = 2000
_MOST_FEATURES_FOR_A_TREE = 7
_TILE_ROWS, _TILE_COLUMNS = 256, 256


def find_neighbours(points: Floats, k: int, draws: Floats) -> Ints:
    """The k nearest other points, at least of each point that `draws` starts from."""
    neighbours = np.zeros((len(points), max(k, 1)), np.int64)
    if len(points) > _MOST_ROWS_TO_SCAN:
        by_tree = points.shape[1] <= _MOST_FEATURES_FOR_A_TREE
        return _from_tree(points, k) if by_tree else _from_products(points, neighbours)
    if k:
        nearest_neighbours(points, draws, neighbours)
    return neighbours


def _from_tree(points: Floats, k: int) -> Ints:
    from scipy.spatial import KDTree

    # The nearest is the point itself, or an exact copy, which comes to the same.
    return np.ascontiguousarray(KDTree(points).query(points, k + 1)[1][:, 1:], dtype=np.int64)


def _from_products(points: Floats, neighbours: Ints) -> Ints:
    """Seen from a, b's distance is in the order of |b|^2 - 2 a.b, which BLAS computes in tiles."""
    centred = points - points.mean(axis=0)
    left_side = np.column_stack([-2 * centred, np.ones(len(points))])
    right_side = np.column_stack([centred, np.square(centred).sum(axis=1)])
    nearest = np.full(neighbours.shape, np.inf)
    for top in range(0, len(points), _TILE_ROWS):
        for left in range(0, len(points), _TILE_COLUMNS):
            tile = left_side[top : top + _TILE_ROWS] @ right_side[left : left + _TILE_COLUMNS].T
            merge_tile(tile, top, left, nearest, neighbours)
    return neighbours
