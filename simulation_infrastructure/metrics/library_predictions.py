"""The same metrics from scikit-learn, SciPy and NumPy: the readable version, and the check."""

import math

import numpy as np
from scipy import optimize, special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from simulation_infrastructure.metrics.kernels import CALIBRATION_CLIP
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.metrics.recalls import entropy
from simulation_infrastructure.numerics import Floats, Ints


class LibraryPredictions(Predictions):
    __slots__ = ()

    def auc(self) -> float:
        return float(metrics.roc_auc_score(self.y, self.p)) if self._has_both else math.nan

    def average_precision(self) -> float:
        return float(metrics.average_precision_score(self.y, self.p)) if self.y.any() else math.nan

    def brier(self) -> float:
        return float(metrics.brier_score_loss(self.y, self.p, pos_label=1))

    def log_loss(self) -> float:
        return float(metrics.log_loss(self.y, self.p, labels=[0, 1]))

    def calibration_intercept(self) -> float:
        """The shift of the logits at which the posteriors sum to the number of positives."""
        if not self._has_both:
            return math.nan
        logits, positives = self._logits, self.y.sum()
        return float(
            optimize.brentq(lambda a: special.expit(logits + a).sum() - positives, -60, 60)
        )

    def calibration_slope(self) -> float:
        logits = self._logits
        negative, positive = logits[self.y == 0], logits[self.y == 1]
        if not (
            self._has_both and positive.min() < negative.max() and negative.min() < positive.max()
        ):
            return math.nan
        line = LogisticRegression(C=math.inf, solver="newton-cholesky", tol=1e-12, max_iter=500)
        standardised = (logits - logits.mean()) / logits.std()
        return float(line.fit(standardised[:, None], self.y).coef_[0, 0] / logits.std())

    def net_benefit(self, t: float) -> float:
        return float(np.mean((self.p > t) * np.where(self.y == 1, 1, -t / (1 - t))))

    def _iloss(self, reference_labels: Ints, reference_p: Floats) -> float:
        ours, theirs = (entropy(np.column_stack([1 - p, p])) for p in (self.p, reference_p))
        return float(np.mean((reference_labels == self.y) * (ours - theirs)))

    @property
    def _has_both(self) -> bool:
        return bool(self.y.any() and not self.y.all())

    @property
    def _logits(self) -> Floats:
        return np.asarray(special.logit(np.clip(self.p, CALIBRATION_CLIP, 1 - CALIBRATION_CLIP)))
