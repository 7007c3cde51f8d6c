"""Calibration, decision, ROC and precision-recall curves, from kept predictions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.common.errors import InputError, option
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.records.rows import Kept
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord


class Curve(NamedTuple):
    x: Floats
    y: Floats

    def thinned(self, steps: int) -> "Curve":
        """Divide the curve into equal steps, and keep only the points next to each step's end."""
        if len(self.x) <= 2 * steps:
            return self
        along = np.r_[0, np.cumsum(np.abs(np.diff(self.x)) + np.abs(np.diff(self.y)))]
        after = np.searchsorted(along, np.linspace(0, along[-1], steps)[1:])
        chosen = np.unique(np.r_[0, np.maximum(after - 1, 0), after, len(along) - 1])
        return Curve(self.x[chosen], self.y[chosen])


def with_predictions(scenarios: Sequence[ScenarioRecord]) -> list[ScenarioRecord]:
    """The scenarios that have kept predictions. Raise an InputError if none has."""
    if having := [s for s in scenarios if any(algorithm.kept for algorithm in s.algorithms)]:
        return having
    raise InputError(
        f"no predictions were kept. Run the study again with {option('keep_predictions', 1)}, "
        "or with a larger number to keep the predictions of more replicates. A stored run "
        "computes only what it lacks."
    )


def pooled(algorithm: AlgorithmRecord) -> Kept:
    """The algorithm's predictions, pooled over its kept replicates. It must have at least one."""
    return Kept.joined([algorithm.kept[replicate] for replicate in sorted(algorithm.kept)])


def roc(kept: Kept) -> Curve:
    """Recall against the false positive rate. Like every curve here, it uses the rows' weights."""
    cuts = kept.cuts
    return Curve(1 - cuts.share("specificity"), cuts.share("recall"))


def precision_recall(kept: Kept) -> Curve:
    """Precision against recall. It starts at (0, 1), as scikit-learn's does."""
    cuts = kept.cuts
    return Curve(cuts.share("recall"), np.r_[1, cuts.share("precision")[1:]])


def net_benefit(kept: Kept, thresholds: Floats) -> Curve:
    """The net benefit of flagging the rows at or above each cut (Vickers and Elkin, 2006)."""
    cuts = kept.cuts
    treated = len(kept.p) - np.searchsorted(np.sort(kept.p), thresholds)
    places = np.searchsorted(cuts.rows, treated)
    gains = cuts.hits[places] - cuts.false_alarms[places] * thresholds / (1 - thresholds)
    return Curve(thresholds, gains / kept.cases.total)


def calibration(kept: Kept, bins: int) -> Curve:
    """The share of positives against the mean posterior, between quantiles of the posteriors."""
    levels = np.linspace(0, 1, bins + 1)[1:-1] * 100
    if kept.weight is None:
        weights, edges = np.ones(len(kept.p)), np.percentile(kept.p, levels)
    else:
        weights = kept.weight
        edges = np.percentile(kept.p, levels, weights=weights, method="inverted_cdf")
    owner = np.searchsorted(edges, kept.p)
    sizes, p, y = (np.bincount(owner, weights * values) for values in (1, kept.p, kept.y))
    return Curve(p[sizes > 0] / sizes[sizes > 0], y[sizes > 0] / sizes[sizes > 0])
