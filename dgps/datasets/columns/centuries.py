"""The century of a year that is written with two digits. Today's date plays no part."""

import numpy as np

from simulation_infrastructure.numerics import Ints

LATEST_YEAR = 2049


def in_full(short_years: Ints, first_year: int) -> Ints:
    """Place each year in the 100 years that start with `first_year`."""
    return first_year + (short_years - first_year) % 100


def choose_first_year(short_years: Ints, full_years: Ints) -> int:
    """Return the first of the 100 years in which a column's two-digit years are placed.

    The 100 years are centred on the shortest span that holds all the column's years. So 40 to 97
    become 1940 to 1997, and 95 to 05 become 1995 to 2005. Centring leaves room on both sides for
    the years of new rows.
    """
    short_years = np.unique(short_years)
    # Years such as 1900 and 9999 usually stand for "unknown" or "never".
    full_years = np.unique(full_years[(full_years > 1900) & (full_years < 2100)])
    if not len(short_years) and not len(full_years):
        return LATEST_YEAR - 99
    readings = (
        np.concatenate([in_full(short_years, first), full_years])
        for first in range(LATEST_YEAR - 99, LATEST_YEAR - 199, -1)
    )
    shortest = min(readings, key=np.ptp)
    return int(shortest.min() + shortest.max() + 1) // 2 - 50
