"""One algorithm's output on a stack of test sets, and the compiled metrics of it."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from simulation_infrastructure.metrics import kernels
from simulation_infrastructure.numerics import Floats, Ints

_RANKED_TOGETHER = 1024  # Rows, few enough to stay in the first cache.


class Predictions:
    """Arrays have a row for each test set. Each method named for a metric gives a value for each.

    `p` is the posterior of class 1, or its score. What several metrics need is computed once.
    """

    truth: Floats | None = None

    def __init__(self, y: Ints, labels: Ints, p: Floats, seconds: Floats) -> None:
        # On any other layout a kernel would add in another order.
        self.y, self.labels = np.ascontiguousarray(y), np.ascontiguousarray(labels)
        self.p, self.seconds = np.ascontiguousarray(p), seconds

    def counts(self) -> Floats:
        """A row for each of TP, FP, FN and TN."""
        counts = np.empty((4, len(self.y)))
        kernels.confusion(self.y, self.labels, counts)
        return counts

    def iloss(self, reference: "Predictions") -> Floats:
        if reference.p is self.p:
            return np.zeros(len(self.y))
        theirs = reference._entropies
        return self._measure(kernels.iloss, _entropies_of(self.p), reference.labels, theirs)

    def auc(self) -> Floats:
        return np.asarray(self._ranking[0])

    def average_precision(self) -> Floats:
        return np.asarray(self._ranking[1])

    def brier(self) -> Floats:
        return self._measure(kernels.brier, self.p)

    def log_loss(self) -> Floats:
        return self._measure(kernels.log_loss, self.p)

    def calibration_intercept(self) -> Floats:
        return self._intercepts

    def calibration_slope(self) -> Floats:
        logits = np.empty(self.y.shape[1])
        return self._measure(kernels.calibration_slope, self.p, self._intercepts, logits)

    def net_benefit(self, t: float) -> Floats:
        return self._measure(kernels.net_benefit, self.p, t)

    def proba_error(self) -> Floats:
        if self.truth is None:
            return np.full(len(self.y), math.nan)
        return np.asarray(np.sqrt(np.square(self.p - self.truth).mean(axis=1)))

    def mape(self) -> Floats:
        values = np.full(len(self.y), math.nan)
        if self.truth is not None:
            kernels.mape(np.ascontiguousarray(self.truth), self.p, values)
        return values

    def oe_ratio(self) -> Floats:
        return self._measure(kernels.oe_ratio, self.p)

    def fit_seconds(self) -> Floats:
        return self.seconds

    def _measure(self, kernel: Callable[..., None], *arguments: Floats | Ints | float) -> Floats:
        values = np.empty(len(self.y))
        kernel(self.y, *arguments, values)
        return values

    @cached_property
    def _entropies(self) -> Floats:
        """Kept by a reference, for all the algorithms that are measured against it."""
        return _entropies_of(self.p)

    @cached_property
    def _ranking(self) -> Floats:
        """A row for AUC and one for average precision."""
        counts = self.y.sum(axis=1)
        width = int(counts.max()) + 1
        positives = np.full((len(counts), width), math.inf)
        kernels.take_positives(self.y, self.p, positives)
        positives.sort()
        scratch = np.empty(_RANKED_TOGETHER, np.uint64), np.empty(2 * width + 1, np.int64)
        values = np.empty((2, len(counts)))
        kernels.ranking(self.p, positives, counts, *scratch, values)
        return values

    @cached_property
    def _intercepts(self) -> Floats:
        return self._measure(kernels.calibration_intercept, self.p)


def _entropies_of(p: Floats) -> Floats:
    entropies = np.empty(p.shape)
    kernels.fill_entropies(p, entropies)
    return entropies
