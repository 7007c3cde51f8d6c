"""Calibration, decision, ROC and precision-recall curves, from kept predictions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.common.errors import InputError, option
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.records.rows import Kept
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord


class Curve(NamedTuple):
    x: Floats
    y: Floats

    def thinned(self, steps: int) -> "Curve":
        """The points on both sides of each of so many equal steps along it."""
        if len(self.x) <= 2 * steps:
            return self
        along = np.r_[0, np.cumsum(np.abs(np.diff(self.x)) + np.abs(np.diff(self.y)))]
        after = np.searchsorted(along, np.linspace(0, along[-1], steps)[1:])
        chosen = np.unique(np.r_[0, np.maximum(after - 1, 0), after, len(along) - 1])
        return Curve(self.x[chosen], self.y[chosen])


def with_predictions(scenarios: Sequence[ScenarioRecord]) -> list[ScenarioRecord]:
    """Those that have any, and an InputError where none does."""
    if having := [s for s in scenarios if any(algorithm.kept for algorithm in s.algorithms)]:
        return having
    raise InputError(
        f"no predictions were kept. Run the study again with {option('keep_predictions', 1)}, "
        "or more for more replicates. A stored run computes only what it lacks."
    )


def pooled(algorithm: AlgorithmRecord) -> Kept:
    """Over its kept replicates, of which there must be one."""
    return Kept.joined([algorithm.kept[replicate] for replicate in sorted(algorithm.kept)])


def _flagged(y: Bools, p: Floats) -> tuple[Ints, Ints]:
    """The true and the false positives at each distinct cut, from the highest down."""
    order = np.argsort(-p, kind="stable")
    ranked = p[order]
    ends = np.flatnonzero(np.r_[ranked[1:] != ranked[:-1], True])
    hits = np.cumsum(y[order])[ends]
    return hits, ends + 1 - hits


def roc(y: Bools, p: Floats) -> Curve:
    """Recall against the false positive rate."""
    tp, fp = _flagged(y, p)
    return Curve(np.r_[0, fp / fp[-1]], np.r_[0, tp / tp[-1]])


def precision_recall(y: Bools, p: Floats) -> Curve:
    """Precision against recall. It starts at (0, 1), as scikit-learn's does."""
    tp, fp = _flagged(y, p)
    return Curve(np.r_[0, tp / tp[-1]], np.r_[1, tp / (tp + fp)])


def net_benefit(y: Bools, p: Floats, thresholds: Floats) -> Curve:
    """Of acting where p is at least each threshold (Vickers and Elkin, 2006)."""
    tp, fp = (len(own) - np.searchsorted(np.sort(own), thresholds) for own in (p[y], p[~y]))
    return Curve(thresholds, (tp - fp * thresholds / (1 - thresholds)) / len(y))


def calibration(y: Bools, p: Floats, bins: int) -> Curve:
    """The share of positives against the mean posterior, between quantiles of the posteriors."""
    owner = np.searchsorted(np.percentile(p, np.linspace(0, 1, bins + 1)[1:-1] * 100), p)
    sizes = np.bincount(owner)
    return Curve(*(np.bincount(owner, values)[sizes > 0] / sizes[sizes > 0] for values in (p, y)))
