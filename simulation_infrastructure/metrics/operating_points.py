"""The cuts of a score, and the point among them that meets a capacity or a floor."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from simulation_infrastructure.metrics.cases import Confusion, ratio
from simulation_infrastructure.numerics import Floats, Ints

FEWEST_FLAGGED = 10
"""A floor that is met only by flagging fewer rows than this is met by luck."""


class Cuts(NamedTuple):
    """Every distinct way to flag the rows whose score is above a cut, from no row to all."""

    cuts: Floats
    hits: Floats
    false_alarms: Floats
    rows: Ints
    """The number of flagged rows, whatever their weights."""

    @classmethod
    def of(cls, y: Ints, p: Floats, weights: Floats | None = None) -> Self:
        """List the cuts of `p`, each midway between two neighbouring posteriors.

        The first cut flags no row, and the last cut flags every row.
        """
        order = np.argsort(-p, kind="stable")
        weights = np.ones(len(y)) if weights is None else weights
        order = order[weights[order] > 0]
        ranked, weights, y = p[order], weights[order], y[order]
        ends = np.flatnonzero(np.r_[ranked[1:] != ranked[:-1], True][: len(y)])
        upper, lower = ranked[ends[:-1]], ranked[ends[:-1] + 1]
        # The middle of two neighbouring floats can round up, and would then not flag the upper one.
        between = np.minimum((upper + lower) / 2, np.nextafter(upper, -math.inf))
        last = np.minimum(np.nextafter(ranked[-1:], -math.inf), 0)
        return cls(
            np.r_[ranked.max(initial=1.0), between, last],
            np.r_[0, np.cumsum(weights * y)[ends]],
            np.r_[0, np.cumsum(weights * (1 - y))[ends]],
            np.r_[0, ends + 1],
        )

    def confusion(self, hits: Floats | float, false_alarms: Floats | float) -> Confusion:
        missed, spared = self.hits[-1] - hits, self.false_alarms[-1] - false_alarms
        return Confusion(np.array([[spared, false_alarms], [missed, hits]]))

    @property
    def confusions(self) -> Confusion:
        """The confusion matrix at each cut."""
        return self.confusion(self.hits, self.false_alarms)

    def share(self, name: str) -> Floats:
        """Return each cut's "recall", "specificity", "precision" or "flag" (the share flagged)."""
        flagged = self.hits + self.false_alarms
        top, bottom = {
            "flag": (flagged, flagged[-1]),
            "recall": (self.hits, self.hits[-1]),
            "specificity": (self.false_alarms[-1] - self.false_alarms, self.false_alarms[-1]),
            "precision": (self.hits, flagged),
        }[name]
        # Rounded, so that 4 of 5 reaches 0.8 whatever the unit of the weights.
        return ratio(top, bottom).round(12)


@dataclass(frozen=True)
class Constraint:
    """A capacity, where `name` is "flag", or a floor on "recall", "specificity" or "precision"."""

    name: str
    level: float

    @property
    def is_capacity(self) -> bool:
        return self.name == "flag"

    def point(self, cuts: Cuts) -> Confusion:
        """Return the confusion matrix at the capacity or floor.

        Between two cuts, the counts are interpolated linearly, except for a floor on precision.
        """
        shares = cuts.share(self.name)
        if self.name == "precision":
            found = cuts.hits[shares >= self.level].max(initial=0)
            return cuts.confusion(found, cuts.false_alarms[np.searchsorted(cuts.hits, found)])
        if np.isnan(shares[0]):
            return Confusion(np.full((2, 2), math.nan))
        if self.name == "specificity":
            after = min(int(np.searchsorted(-shares, -self.level, "right")), len(shares) - 1)
        else:
            after = max(int(np.searchsorted(shares, self.level)), 1)
        step = shares[after] - shares[after - 1]
        part = (self.level - shares[after - 1]) / step if step else 1.0
        hits, false_alarms = (
            (1 - part) * counts[after - 1] + part * counts[after]
            for counts in (cuts.hits, cuts.false_alarms)
        )
        return cuts.confusion(hits, false_alarms)

    def cut(self, cuts: Cuts) -> float | None:
        """The cut with the most recall that keeps within the constraint, or None if none does.

        Under a floor on recall, it is the first cut that reaches the floor.
        """
        shares = cuts.share(self.name)
        is_met = shares <= self.level if self.is_capacity else shares >= self.level
        if self.name in ("precision", "specificity"):
            is_met &= cuts.rows >= FEWEST_FLAGGED
        if not len(met := np.flatnonzero(is_met)):
            return None
        if self.name == "precision":
            return float(cuts.cuts[met[cuts.hits[met].argmax()]])
        return float(cuts.cuts[met[0 if self.name == "recall" else -1]])

    def nearest(self, cuts: Cuts) -> tuple[float, float]:
        """Return the cut that comes closest to a floor that none meets, and its level."""
        allowed = np.flatnonzero(cuts.rows >= min(FEWEST_FLAGGED, cuts.rows[-1]))
        best = allowed[np.nan_to_num(cuts.share(self.name)[allowed]).argmax()]
        return float(cuts.cuts[best]), float(cuts.share(self.name)[best])
