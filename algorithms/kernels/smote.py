"""SMOTE's neighbour search and interpolation."""

import math

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel, kernel_step

MOST_ROWS_TO_SCAN = 2000
NEXT_SEED = 1 << 40
"""What is added to the seed after each class that gets new rows, so that each has its own draws."""
_INDEX_MASK = (1 << MOST_ROWS_TO_SCAN.bit_length()) - 1
_INFINITY_BITS = 0x7FF << 52
_ROWS_IN_REGISTERS = 32
_MOST_FEATURES_FOR_A_TREE = 7
_TILE_ROWS, _TILE_COLUMNS = 256, 256


@kernel
def uniforms(seed: int, count: int) -> Floats:
    """Draw three rows of `count` uniform numbers with SplitMix64.

    NumPy is not used, because seeding its generator costs as much as a small SMOTE.
    """
    draws = np.empty((3, count))
    state = np.uint64(seed)
    for row in range(3):
        for i in range(count):
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            draws[row, i] = np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53
    return draws


@kernel_step
def keep_nearest(
    distances: Floats, first: int, own: int, nearest: Floats, neighbours: Ints
) -> None:
    """Update the sorted list of the neighbours of point `own`.

    `distances` holds that point's distances to the points numbered from `first`.
    """
    last = len(nearest) - 1
    for i in range(len(distances)):
        if distances[i] < nearest[last] and first + i != own:
            place = last
            while place > 0 and distances[i] < nearest[place - 1]:
                nearest[place], neighbours[place] = nearest[place - 1], neighbours[place - 1]
                place -= 1
            nearest[place], neighbours[place] = distances[i], first + i


@kernel
def merge_tile(tile: Floats, top: int, left: int, nearest: Floats, neighbours: Ints) -> None:
    """Call `keep_nearest` on each row of a tile of distances that holds a nearer point."""
    for row in range(len(tile)):
        point = top + row
        bound, nearer = nearest[point, -1], 0
        for i in range(tile.shape[1]):
            nearer += tile[row, i] < bound
        if nearer:
            keep_nearest(tile[row], left, point, nearest[point], neighbours[point])


@kernel
def nearest_neighbours(points: Floats, draws: Floats, neighbours: Ints) -> None:
    """Fill `neighbours`, nearest first, for each point that `draws` picks as a start.

    Distances are held for one point at a time, so memory stays linear. A key holds a distance's
    bits, with the point's number in place of the last few bits. So one minimum, which vectorises,
    finds both the distance and the point. Where the lost bits leave the order in doubt, the exact
    distances decide.
    """
    count, features = points.shape
    k = neighbours.shape[1]
    padded = ((count - 1) // _ROWS_IN_REGISTERS + 1) * _ROWS_IN_REGISTERS
    columns = np.empty((features, padded))
    for i in range(count):
        neighbours[i, 0] = -1
    for j in range(features):
        for i in range(padded):
            columns[j, i] = points[i, j] if i < count else math.inf
    distances, keys, nearest = np.empty(padded), np.empty(padded, np.int64), np.empty(k)
    for draw in range(draws.shape[1]):
        point = int(draws[0, draw] * count)
        if neighbours[point, 0] >= 0:
            continue
        for i in range(padded):
            distances[i] = 0.0
        for j in range(features):
            coordinate = points[point, j]
            for i in range(padded):
                distances[i] += (columns[j, i] - coordinate) ** 2
        for i in range(padded):
            bits = int(np.float64(abs(distances[i])).view(np.int64))
            keys[i] = _INFINITY_BITS if i == point else bits & ~_INDEX_MASK | i
        key, is_clear = -1, True
        for place in range(k + 1):
            # In unsigned arithmetic, the keys that are already taken wrap round to huge values.
            floor, gap = np.uint64(key + 1), np.uint64(_INFINITY_BITS)
            for i in range(padded):
                gap = min(gap, np.uint64(keys[i]) - floor)
            previous, key = key, int(np.int64(floor + gap))
            is_clear &= key > previous | _INDEX_MASK
            if place < k:
                is_clear &= key < _INFINITY_BITS
                neighbours[point, place] = key & _INDEX_MASK
        if not is_clear:
            for place in range(k):
                nearest[place] = math.inf
                neighbours[point, place] = point
            keep_nearest(distances, 0, point, nearest, neighbours[point])


@kernel
def interpolate(points: Floats, neighbours: Ints, draws: Floats, synthetic: Floats) -> None:
    """Fill `synthetic`. The three rows of uniform `draws` pick a point, a neighbour and a gap."""
    for row in range(len(synthetic)):
        start = int(draws[0, row] * len(points))
        end = neighbours[start, int(draws[1, row] * neighbours.shape[1])]
        for j in range(points.shape[1]):
            synthetic[row, j] = points[start, j] + draws[2, row] * (
                points[end, j] - points[start, j]
            )


@kernel
def oversample(
    X: Floats, y: Ints, seeds: Ints, k: int, added: Ints, sizes: Ints
) -> tuple[Floats, Ints]:
    """Apply SMOTE to each dataset of a stack, and return the results joined end to end.

    A dataset's new rows follow its original rows. `added` holds the number of new rows, by dataset
    and class. `sizes` holds each dataset's total number of rows afterwards, or 0 to skip the
    dataset.
    """
    size, rows, features = X.shape
    total, top = 0, 0
    for dataset in range(size):
        total += sizes[dataset]
    X_all, y_all = np.empty((total, features)), np.empty(total, np.int64)
    members = np.empty(rows, np.int64)
    for dataset in range(size):
        if sizes[dataset] == 0:
            continue
        table, labels = X_all[top : top + sizes[dataset]], y_all[top : top + sizes[dataset]]
        top += sizes[dataset]
        source, target = X[dataset].ravel(), table.ravel()
        for i in range(len(source)):
            target[i] = source[i]
        for i in range(rows):
            labels[i] = y[dataset, i]
        filled, seed = rows, seeds[dataset]
        for label in range(added.shape[1]):
            wanted, count = added[dataset, label], 0
            if wanted == 0:
                continue
            new_labels = labels[filled:]
            for i in range(wanted):
                new_labels[i] = label
            for i in range(rows):
                members[count] = i
                count += labels[i] == label
            points, neighbours = np.empty((count, features)), np.empty((count, k), np.int64)
            for j in range(features):
                for i in range(count):
                    points[i, j] = table[members[i], j]
            draws = uniforms(seed, wanted)
            nearest_neighbours(points, draws, neighbours)
            interpolate(points, neighbours, draws, table[filled : filled + wanted])
            filled, seed = filled + wanted, seed + NEXT_SEED
    return X_all, y_all


def find_neighbours(points: Floats, k: int, draws: Floats) -> Ints:
    """Find the k nearest other points, at least for each point that `draws` picks as a start.

    The fastest of three exact methods is used. Each needs only linear memory.
    """
    neighbours = np.zeros((len(points), max(k, 1)), np.int64)
    if len(points) > MOST_ROWS_TO_SCAN:
        by_tree = points.shape[1] <= _MOST_FEATURES_FOR_A_TREE
        return _from_tree(points, k) if by_tree else _from_products(points, neighbours)
    if k:
        nearest_neighbours(points, draws, neighbours)
    return neighbours


def _from_tree(points: Floats, k: int) -> Ints:
    from scipy.spatial import KDTree

    # Drop the nearest point, which is the point itself or an exact copy of it.
    return np.ascontiguousarray(KDTree(points).query(points, k + 1)[1][:, 1:], dtype=np.int64)


def _from_products(points: Floats, neighbours: Ints) -> Ints:
    """Find the neighbours from matrix products, which BLAS computes one tile at a time.

    For a fixed point a, |b|^2 - 2 a.b orders the points b by their distance from a.
    """
    centred = points - points.mean(axis=0)
    left_side = np.column_stack([-2 * centred, np.ones(len(points))])
    right_side = np.column_stack([centred, np.square(centred).sum(axis=1)])
    nearest = np.full(neighbours.shape, np.inf)
    for top in range(0, len(points), _TILE_ROWS):
        for left in range(0, len(points), _TILE_COLUMNS):
            tile = left_side[top : top + _TILE_ROWS] @ right_side[left : left + _TILE_COLUMNS].T
            merge_tile(tile, top, left, nearest, neighbours)
    return neighbours
