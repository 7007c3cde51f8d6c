"""One algorithm's output on one test set, and the compiled metrics of it."""

import math

import numpy as np

from simulation_infrastructure.metrics import kernels
from simulation_infrastructure.numerics import Floats, Ints


class Predictions:
    """Each public method is the metric of that name. What several need is computed once."""

    __slots__ = ("_calibrated", "_sorted", "labels", "p", "reference", "seconds", "truth", "y")

    def __init__(self, y: Ints, labels: Ints, p: Floats, seconds: float = math.nan) -> None:
        """`p` is the posterior of class 1, and is empty where there is none."""
        self.y, self.labels, self.p, self.seconds = y, labels, p, seconds
        self.reference: tuple[Ints, Floats] | None = None
        self.truth: Floats | None = None
        self._sorted: tuple[Floats, Floats] | None = None
        self._calibrated: tuple[Floats, float] | None = None

    def iloss(self) -> float:
        if self.reference is None:
            return math.nan
        return 0.0 if self.reference[1] is self.p else self._iloss(*self.reference)

    def auc(self) -> float:
        positives, everyone = self._ranked()
        return kernels.auc(positives, everyone) if 0 < len(positives) < len(everyone) else math.nan

    def average_precision(self) -> float:
        positives, everyone = self._ranked()
        return kernels.average_precision(positives, everyone) if len(positives) else math.nan

    def brier(self) -> float:
        return kernels.brier(self.y, self.p)

    def log_loss(self) -> float:
        return kernels.log_loss(self.y, self.p)

    def calibration_intercept(self) -> float:
        return self._calibration()[1]

    def calibration_slope(self) -> float:
        logits, intercept = self._calibration()
        if math.isnan(intercept):
            return math.nan
        return kernels.calibration_slope(self.y, logits, intercept)

    def net_benefit(self, t: float) -> float:
        return kernels.net_benefit(self.y, self.p, t)

    def proba_error(self) -> float:
        if self.truth is None:
            return math.nan
        gaps = self.p - self.truth
        return math.sqrt(np.square(gaps, out=gaps).mean())

    def fit_seconds(self) -> float:
        return self.seconds

    def _iloss(self, reference_labels: Ints, reference_p: Floats) -> float:
        return kernels.iloss(self.y, self.p, reference_labels, reference_p)

    def _ranked(self) -> tuple[Floats, Floats]:
        if self._sorted is None:
            self._sorted = np.sort(self.p.compress(self.y == 1)), np.sort(self.p)
        return self._sorted

    def _calibration(self) -> tuple[Floats, float]:
        """The logits, and the intercept that calibrates them."""
        if self._calibrated is None:
            logits = np.empty(len(self.p))
            kernels.fill_logits(self.p, logits)
            share = int(self.y.sum()) / len(self.y)
            intercept = math.nan
            if 0 < share < 1:
                predicted = min(max(float(self.p.mean()), 1e-10), 1 - 1e-10)
                start = math.log(share / (1 - share) * (1 - predicted) / predicted)
                intercept = kernels.calibration_intercept(self.y, logits, start)
            self._calibrated = logits, intercept
        return self._calibrated
