"""Checks on every dataset and fit. On small arrays, NumPy's reductions cost more than the scan."""

import math

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel


@kernel
def count_ones(labels: Ints) -> int:
    """The number of labels that are 1, or -1 if any label is neither 0 nor 1."""
    ones, strays = 0, 0
    for i in range(len(labels)):
        ones += labels[i]
        strays |= labels[i] & ~1
    return -1 if strays else ones


@kernel
def is_finite(table: Floats) -> bool:
    values = table.ravel()
    broken = 0
    for i in range(len(values)):
        broken += not abs(values[i]) < math.inf
    return broken == 0


@kernel
def weighs_both_classes(weight: Floats, y: Ints) -> bool:
    """Whether the weights are finite and not negative, with some on class 0 and some elsewhere."""
    broken, on_first, on_others = 0, 0, 0
    for i in range(len(y)):
        broken += not ((weight[i] >= 0) & (weight[i] < math.inf))
        on_first += (weight[i] > 0) & (y[i] == 0)
        on_others += (weight[i] > 0) & (y[i] != 0)
    return broken == 0 and on_first > 0 and on_others > 0
