"""SMOTE's neighbour search and interpolation."""

import math

import numpy as np

from simulation_infrastructure.arrays import Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel


@kernel
def nearest_neighbours(points: Floats, draws: Floats, neighbours: Ints) -> None:
    """Fill the row of `neighbours`, nearest first, of each point that `draws` starts from.

    Distances are held for one point at a time, so memory stays linear.
    """
    count, features = points.shape
    k = neighbours.shape[1]
    columns = np.empty((features, count))
    for i in range(count):
        neighbours[i, 0] = -1
        for j in range(features):
            columns[j, i] = points[i, j]
    distances, nearest = np.empty(count), np.empty(k)
    for draw in range(draws.shape[1]):
        point = int(draws[0, draw] * count)
        if neighbours[point, 0] >= 0:
            continue
        for i in range(count):
            distances[i] = 0.0
        for j in range(features):
            coordinate = points[point, j]
            for i in range(count):
                distances[i] += (columns[j, i] - coordinate) ** 2
        distances[point] = math.inf
        for place in range(k):
            nearest[place] = math.inf
            neighbours[point, place] = point
        for i in range(count):
            if distances[i] < nearest[k - 1]:
                place = k - 1
                while place > 0 and distances[i] < nearest[place - 1]:
                    nearest[place] = nearest[place - 1]
                    neighbours[point, place] = neighbours[point, place - 1]
                    place -= 1
                nearest[place] = distances[i]
                neighbours[point, place] = i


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
