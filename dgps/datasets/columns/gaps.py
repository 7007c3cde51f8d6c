"""Finding missing values that the median handles badly.

These are missing values that are written as numbers, such as -999, and those that tell the class.
"""

import re
from itertools import product, takewhile

import numpy as np
from scipy.special import chdtrc

from dgps.datasets.columns.leaks import FALSE_ALARMS
from simulation_infrastructure.numerics import Floats, Ints

USUAL_CODE = re.compile(r"9+|9+[678]|7{3,}|8{3,}")
"""The digits of the numbers that surveys and instruments write for a missing value."""
MOST_CODES = 3
"""How many such codes each end of a column can have, as with 997, 998 and 999."""
MANY_VALUES = 10
FAR = 10
"""The distance at which a value stands apart, as a multiple of the range of the other values."""
LEAST_DIFFERENCE = 0.2
"""The least difference between two classes' shares of missing values that gets a warning."""


def find_sentinels(numbers: Floats) -> dict[float, int]:
    """Find the extreme values, such as -999, that seem to mean missing, and count their cells."""
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    n = len(distinct)

    def may_be_one(i: int) -> bool:
        return bool(counts[i] > 1 or (abs(distinct[i]) >= 999 and _is_usual_code(distinct[i])))

    lowest = list(takewhile(may_be_one, range(n)[:MOST_CODES]))
    highest = list(takewhile(may_be_one, range(n)[::-1][:MOST_CODES]))
    found: list[int] = []
    for low, high in product(range(len(lowest) + 1), range(len(highest) + 1)):
        ends, others = lowest[:low] + highest[:high], distinct[low : n - high]
        if len(ends) <= len(found) or len(others) < 2:
            continue
        if all(_stands_apart(float(distinct[i]), others) for i in ends):
            found = ends
    return {float(distinct[i]): int(counts[i]) for i in sorted(found)}


def _is_usual_code(value: float) -> bool:
    return bool(USUAL_CODE.fullmatch(f"{abs(value):.15g}".replace(".", "")))


def _stands_apart(value: float, others: Floats) -> bool:
    """Whether the value is so far from the sorted, distinct `others` that it may mean missing."""
    low, high, are_many = float(others[0]), float(others[-1]), len(others) >= MANY_VALUES
    distance, is_only_negative = max(low - value, value - high), value < 0 <= low
    if _is_usual_code(value):
        return is_only_negative or distance > high - low
    return are_many and ((value == -1 and is_only_negative) or distance > FAR * (high - low))


def gaps_tell_the_class(numbers: Floats, y: Ints, n_columns: int) -> bool:
    """Whether one class has far more missing values than the other, by a chi-squared test."""
    is_missing = np.isnan(numbers)
    if not is_missing.any():
        return False
    difference = abs(is_missing[y == 1].mean() - is_missing[y == 0].mean())
    if difference < LEAST_DIFFERENCE:
        return False
    # Yates's correction, since the rare class may have few rows.
    excess = max(difference * len(y) * y.var() - 0.5, 0)
    statistic = excess**2 / (len(y) * y.var() * is_missing.var())
    return bool(chdtrc(1, statistic) < FALSE_ALARMS / n_columns)
