"""Intervals for a mean or a median difference, which many ties do not make falsely narrow."""

import math

import numpy as np

from simulation_infrastructure.analysis.summaries import mean_of
from simulation_infrastructure.numerics import Floats

FEWEST_PAIRS = 10
"""With fewer unequal pairs than this, the spread of the differences is not reliable."""

CONVINCING_TIES = 400
"""If 1% of pairs would differ, this many pairs all tie by chance in under 2% of runs."""

# The mean's skewness is the skewness of the gaps divided by the square root of their number.
_HARMLESS_SKEWNESS = 0.1


def unseen_share(count: int, tail: float) -> float:
    """The largest share of replicates that can differ, though none of `count` did."""
    return -math.expm1(math.log(tail) / count)


def interval(gaps: Floats, statistic: str, tail: float, scale: float) -> tuple[float, float]:
    """Return an interval for the mean or the median of the paired differences, `gaps`.

    Each end is wrong with a chance of `tail`. Both ends are NaN if too few pairs differ. `scale` is
    the size of a rare difference that the replicates may not have shown yet.
    """
    is_thin = np.count_nonzero(gaps) < FEWEST_PAIRS
    if is_thin and len(gaps) < CONVINCING_TIES:
        return math.nan, math.nan
    if statistic == "median":
        return _median_interval(gaps, tail)
    low, high = _mean_interval(gaps, tail)
    largest = float(np.abs(gaps).max())
    if is_thin or np.ptp(gaps) <= 1e-9 * largest:
        allowance = unseen_share(len(gaps), tail) * max(scale, largest)
        return low - allowance, high + allowance
    return low, high


def _mean_interval(gaps: Floats, tail: float) -> tuple[float, float]:
    """Student's t, widened where there are too few gaps to even out a long tail."""
    from scipy.special import stdtrit

    count, (mean, mcse) = len(gaps), mean_of(gaps)
    if not mcse > 0:
        return mean - mcse, mean + mcse
    # If most pairs tie, only the pairs that differ show the spread.
    unequal = int(np.count_nonzero(gaps))
    n_effective = max(unequal, FEWEST_PAIRS) if 2 * unequal <= count else count
    t = -float(stdtrit(n_effective - 1, tail))
    skewness = float(np.mean(((gaps - mean) / gaps.std()) ** 3)) / math.sqrt(count)
    if abs(skewness) <= _HARMLESS_SKEWNESS:
        return mean - t * mcse, mean + t * mcse
    # The Cornish-Fisher term of t's quantile. A run that missed the long tail understates the
    # term, so the term is doubled on that side. A run that caught an outlier may be skewed the
    # wrong way, so the other end moves out too.
    term = abs(skewness) * (2 * t * t + 1) / 6
    below, above = (term, 2 * term) if skewness > 0 else (2 * term, term)
    return mean - (t + below) * mcse, mean + (t + above) * mcse


def _median_interval(gaps: Floats, tail: float) -> tuple[float, float]:
    """The order statistics that the sign test does not reject."""
    from scipy.stats import binom

    below = int(binom.ppf(tail, len(gaps), 0.5))
    if below < 1:
        return math.nan, math.nan
    ordered = np.sort(gaps)
    return float(ordered[below - 1]), float(ordered[-below])
