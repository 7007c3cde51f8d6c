"""One algorithm's output on some cases, and the costly quantities that metrics read from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from simulation_infrastructure.metrics import kernels
from simulation_infrastructure.metrics.cases import Cases, Confusion, ratio, take
from simulation_infrastructure.numerics import Floats, Ints

_RANKED_TOGETHER = 1024  # Rows, few enough to stay in the first cache.


@dataclass(eq=False)
class Predictions:
    """Arrays are indexed like those of `cases`. Each quantity has a value for each test set.

    Attributes:
        labels: The predicted classes.
        p: The posterior of class 1, or else the model's score.
        seconds: The time of each test set's fit.
        reference: The predictions of the same learner without its correction, for ILoss.
    """

    cases: Cases
    labels: Ints
    p: Floats
    seconds: Floats
    reference: "Predictions | None" = None

    def __post_init__(self) -> None:
        # On any other layout a kernel would add in another order.
        self.labels, self.p = np.ascontiguousarray(self.labels), np.ascontiguousarray(self.p)

    @cached_property
    def folds(self) -> list[Self]:
        return [
            type(self)(cases, take(self.labels, rows), take(self.p, rows), self.seconds)
            for rows, cases in self.cases.folds
        ]

    @cached_property
    def confusion(self) -> Confusion:
        if self.cases.n_classes > 2:
            return Confusion.of(self.cases, self.labels)
        cells = np.empty((2, 2, len(self.cases)))
        kernels.count_two_classes(self.cases.y, self.cases.weights, self.labels, cells)
        return Confusion(cells)

    def ranks_within_folds(self) -> Floats:
        """Each score's mid-rank in its fold, as a share of the fold's weight."""
        ranks = np.zeros(self.p.shape)
        for rows, fold in self.cases.folds:
            for s, scores in enumerate(self.p[:, rows]):
                place = np.unique(scores, return_inverse=True)[1]
                tied = np.bincount(place, None if fold.weights is None else fold.weights[s])
                if (up_to := tied.cumsum())[-1] > 0:
                    ranks[s, rows] = ((up_to - tied / 2) / up_to[-1])[place]
        # Equal shares of different folds must tie, whatever the rounding of their weights.
        return ranks.round(12)

    def gaps_to_truth(self) -> Floats:
        return self.p - (math.nan if self.cases.truth is None else self.cases.truth)

    def information_loss(self) -> Floats:
        if (reference := self.reference) is None:
            return np.full(len(self.cases), math.nan)
        if reference.p is self.p:
            return np.zeros(len(self.cases))
        return self._entropy_gained_over(reference)

    @property
    def auc(self) -> Floats:
        return np.asarray(self._ranking[0])

    @property
    def average_precision(self) -> Floats:
        return np.asarray(self._ranking[1])

    @cached_property
    def calibration_intercept(self) -> Floats:
        return self._measure(kernels.calibration_intercept, self.p)

    @cached_property
    def calibration_slope(self) -> Floats:
        logits = np.empty(self.p.shape[1])
        return self._measure(kernels.calibration_slope, self.p, self.calibration_intercept, logits)

    def _measure(self, kernel: Callable[..., None], *arguments: Floats | Ints) -> Floats:
        values = np.empty(len(self.cases))
        kernel(self.cases.y, self.cases.weights, *arguments, values)
        return values

    def _entropy_gained_over(self, reference: "Predictions") -> Floats:
        ours, theirs = _entropies_of(self.p), reference._entropies
        gained = self._measure(kernels.entropy_gained, ours, reference.labels, theirs)
        return ratio(gained, self.cases.total * math.log(2))

    @cached_property
    def _entropies(self) -> Floats:
        """A reference keeps these for all the algorithms that are measured against it."""
        return _entropies_of(self.p)

    @cached_property
    def _ranking(self) -> Floats:
        """A row for AUC and a row for average precision."""
        y, weights = self.cases.y, self.cases.weights
        counts = y.sum(axis=1)
        width = int(counts.max()) + 1
        positives = np.full((len(counts), width), math.inf)
        kernels.take_positives(y, self.p, positives)
        positives.sort()
        ranks = np.empty(_RANKED_TOGETHER, np.uint64)
        tally = np.empty((2 * width + 1, 2), np.int64 if weights is None else np.float64)
        values = np.empty((2, len(counts)))
        kernels.ranking(y, weights, self.p, positives, counts, ranks, tally, values)
        return values


def _entropies_of(p: Floats) -> Floats:
    entropies = np.empty(p.shape)
    kernels.fill_entropies(p, entropies)
    return entropies
