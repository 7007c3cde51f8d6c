"""One algorithm's output on a stack of test sets, and the compiled metrics of it."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from simulation_infrastructure.metrics import kernels
from simulation_infrastructure.numerics import Floats, Ints


class Predictions:
    """Arrays have a row for each test set. Each method named for a metric gives a value for each.

    `p` is the posterior of class 1, or its score. What several metrics need is computed once.
    """

    truth: Floats | None = None

    def __init__(self, y: Ints, labels: Ints, p: Floats, seconds: Floats) -> None:
        self.y, self.labels, self.p, self.seconds = y, labels, p, seconds

    def counts(self) -> Floats:
        """A row for each of TP, FP, FN and TN."""
        return each(kernels.confusion, self.y, self.labels).T

    def iloss(self, reference_labels: Ints, reference_p: Floats) -> Floats:
        if reference_p is self.p:
            return np.zeros(len(self.y))
        return each(kernels.iloss, self.y, self.p, reference_labels, reference_p)

    def auc(self) -> Floats:
        return np.array(
            [kernels.auc(a, b) if 0 < len(a) < len(b) else math.nan for a, b in self._ranked]
        )

    def average_precision(self) -> Floats:
        return np.array(
            [kernels.average_precision(a, b) if len(a) else math.nan for a, b in self._ranked]
        )

    def brier(self) -> Floats:
        return each(kernels.brier, self.y, self.p)

    def log_loss(self) -> Floats:
        return each(kernels.log_loss, self.y, self.p)

    def calibration_intercept(self) -> Floats:
        return self._calibration[1]

    def calibration_slope(self) -> Floats:
        return each(kernels.calibration_slope, self.y, *self._calibration)

    def net_benefit(self, t: float) -> Floats:
        return each(lambda y, p: kernels.net_benefit(y, p, t), self.y, self.p)

    def proba_error(self) -> Floats:
        if self.truth is None:
            return np.full(len(self.y), math.nan)
        return np.asarray(np.sqrt(np.square(self.p - self.truth).mean(axis=1)))

    def fit_seconds(self) -> Floats:
        return self.seconds

    @cached_property
    def _ranked(self) -> list[tuple[Floats, Floats]]:
        pairs = zip(self.y, self.p, strict=True)
        return [(np.sort(p.compress(y == 1)), np.sort(p)) for y, p in pairs]

    @cached_property
    def _calibration(self) -> tuple[Floats, Floats]:
        """The logits, and the intercepts that calibrate them."""
        logits = np.empty(self.p.shape)
        return logits, each(_calibrate, self.y, self.p, logits)


def each(function: Callable[..., object], *stacks: Floats | Ints) -> Floats:
    return np.array(list(map(function, *stacks)), np.float64)


def _calibrate(y: Ints, p: Floats, logits: Floats) -> float:
    kernels.fill_logits(p, logits)
    if not 0 < (share := int(y.sum()) / len(y)) < 1:
        return math.nan
    predicted = min(max(float(p.mean()), 1e-10), 1 - 1e-10)
    start = math.log(share / (1 - share) * (1 - predicted) / predicted)
    return kernels.calibration_intercept(y, logits, start)
