"""Where noisy estimates along an axis cross zero: between which points, and on a local curve."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, stdtrit

from simulation_infrastructure.analysis.summaries import Z_95

_FEWEST_VALUES = 8
# A few equal values, such as an interval that always covered, do not show that there is no noise.
_FEWEST_EQUAL_VALUES = 64
# Many points are looked at many times, so each look must rarely be wrong.
_FALSE_ALARM = 0.001
_OUTLYING_VARIANCE = 3
# A search stops once its interval is narrow, which favours intervals that are narrow by chance. In
# simulations, this allowance brings the coverage back to 95%.
_Z_AFTER_STOPPING = 1.06 * Z_95
_GRID = 4001


class Point(NamedTuple):
    """The statistic minus its target at one position. Each point has its own datasets."""

    position: float
    gap: float
    mcse: float
    n: int

    @property
    def is_usable(self) -> bool:
        return self.n >= _FEWEST_VALUES and math.isfinite(self.gap + self.mcse)

    @property
    def side(self) -> int:
        """The sign of the gap, or 0 where the gap is too small to tell from the noise."""
        if not self.is_usable or (self.mcse == 0 and self.n < _FEWEST_EQUAL_VALUES):
            return 0
        is_clear = abs(self.gap) > self.mcse * stdtrit(self.n - 1, 1 - _FALSE_ALARM)
        return int(math.copysign(is_clear, self.gap))


class Crossing(NamedTuple):
    position: float
    low: float
    high: float


class Curve(NamedTuple):
    crossing: Crossing | None
    """The curve's root and its interval, or None if there is no root nearby.

    An end of the interval that the points do not bound is infinite.
    """
    fits: bool
    """False if the points stray from the curve by more than their noise, as around a jump."""
    n: int


def brackets(points: Sequence[Point]) -> list[tuple[Point, Point]]:
    """Pairs of neighbouring points on opposite sides of zero. Points with no side are skipped."""
    clear = sorted(point for point in points if point.side)
    return [(left, right) for left, right in pairwise(clear) if left.side != right.side]


def likeliest_step(points: Sequence[Point], left_side: int) -> float:
    """The likeliest position of a jump across zero.

    That is the position with the least evidence of points on the wrong side of it. One outlier
    cannot weigh much.
    """
    usable = sorted(point for point in points if point.is_usable)
    scores = [p.gap / p.mcse if p.mcse else 4.0 * p.side for p in usable]
    evidence = np.cumsum(left_side * np.clip(scores, -4, 4))
    last = int(np.argmax(evidence[:-1]))
    return (usable[last].position + usable[last + 1].position) / 2


def local_curve(points: Sequence[Point], low: float, high: float, left_side: int) -> Curve:
    """A quadratic through the points from `low` to `high`, and its root's 95% interval.

    The interval is Fieller's: the positions at which the curve does not differ from zero.
    """
    near = [point for point in points if point.is_usable and low <= point.position <= high]
    if len(near) < 2:
        return Curve(None, True, sum(point.n for point in near))
    positions, gaps, mcses, counts = np.array(near).T
    total, variances = int(counts.sum()), mcses**2 * counts
    typical = np.median(variances) or np.mean(variances)
    if typical == 0:
        return Curve(None, False, total)
    # A skewed metric's mean and variance err together, so weights from each point's own variance
    # would bias the curve. Only a point with an outlying variance is weighted by its own.
    weights = counts / np.where(variances > _OUTLYING_VARIANCE * typical, variances, typical)
    terms, middle, half = min(3, len(near)), (low + high) / 2, (high - low) / 2
    design = np.vander((positions - middle) / half, terms)
    solver = np.linalg.pinv(design * np.sqrt(weights)[:, None]) * np.sqrt(weights)
    misfit = np.sum((gaps - design @ solver @ gaps) ** 2 * counts / np.maximum(variances, typical))
    fits = len(near) == terms or bool(misfit < chdtri(len(near) - terms, _FALSE_ALARM))

    grid = np.linspace(low, high, _GRID)
    influence = np.vander((grid - middle) / half, terms) @ solver
    curve = left_side * influence @ gaps
    reach = _Z_AFTER_STOPPING * np.sqrt(influence**2 @ mcses**2)
    (roots,) = ((curve[:-1] > 0) & (curve[1:] <= 0)).nonzero()
    if not len(roots):
        return Curve(None, fits, total)
    at = roots[0]
    root = grid[at] + (grid[1] - grid[0]) * curve[at] / (curve[at] - curve[at + 1])
    before, after = grid[(curve > reach) & (grid < root)], grid[(curve < -reach) & (grid > root)]
    ends = before.max(initial=-math.inf), after.min(initial=math.inf)
    return Curve(Crossing(float(root), *map(float, ends)), fits, total)
