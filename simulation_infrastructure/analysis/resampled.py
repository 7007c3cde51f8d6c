"""A difference's standard error on real data, from the halves or the bootstrap of its rows."""

import math
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.analysis.intervals import CONVINCING_TIES, unseen_share
from simulation_infrastructure.analysis.summaries import Z_95
from simulation_infrastructure.common.designs import Resamples
from simulation_infrastructure.numerics import Floats

FEWEST_POSITIVES, ENOUGH_POSITIVES = 20, 40
"""The rows of the rarest class that an interval needs, and that it needs not to be called rough."""

_LEAST_DEFINED = 0.8


class Spread(NamedTuple):
    error: float = math.nan
    half_width: float = math.nan
    caveat: str = ""
    """Why there is no interval, or why the interval is doubtful."""


def spread_of(gaps: Floats, design: Resamples, scale: float) -> Spread:
    """Estimate a difference's standard error, and the half-width of its 95% interval.

    `gaps` has the difference in every resample, in order, with NaN where a fit failed or the metric
    is undefined. `scale` is the size of a rare difference that the rows may not have shown.
    """
    draws = gaps.reshape(-1, design.draw_size)
    defined = draws[~np.isnan(draws).any(axis=1)]
    # The resamples that failed tend to be the extreme ones, so the rest understate the spread.
    lost = (
        f"a fit failed or the metric was undefined in {len(draws) - len(defined)} of "
        f"{len(draws)} {design.draws_name}"
    )
    if len(defined) < _LEAST_DEFINED * len(draws):
        return Spread(caveat=f"No interval, because {lost}")
    caveat = f"The interval may be too narrow, because {lost}" if len(defined) < len(draws) else ""
    # Two halves are compared with each other, and single draws with all the other draws.
    error = math.sqrt(defined.var(ddof=1, axis=1 if design.draw_size > 1 else 0).mean())
    error *= design.widening
    tied, largest = float(np.mean(defined == 0)), float(np.abs(defined).max())
    if tied < design.telling_ties and error > 1e-9 * largest:
        return Spread(error, Z_95 * error, caveat)
    allowance = unseen_share(design.minority, 0.025) * max(scale, largest)
    if not allowance or (tied >= 0.5 and design.minority < CONVINCING_TIES):
        return Spread(
            caveat="No interval, because the two algorithms tie in most resamples, and may still "
            "differ on new rows"
        )
    widened = (
        "The interval is widened, because many resamples give the same difference, and new rows "
        "may give another"
    )
    return Spread(error, Z_95 * error + allowance, caveat or widened)
