"""The same metrics from scikit-learn, SciPy and NumPy: the readable version, and the check."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize, special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from simulation_infrastructure.metrics.kernels import CALIBRATION_CLIP
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.metrics.recalls import entropy
from simulation_infrastructure.numerics import Floats, Ints


class LibraryPredictions(Predictions):
    def iloss(self, reference: Predictions) -> Floats:
        ours, theirs = (_each(_entropies, p) for p in (self.p, reference.p))
        return np.asarray(np.mean((reference.labels == self.y) * (ours - theirs), axis=1))

    def auc(self) -> Floats:
        return _each(_auc, self.y, self.p)

    def average_precision(self) -> Floats:
        return _each(_average_precision, self.y, self.p)

    def brier(self) -> Floats:
        return _each(partial(metrics.brier_score_loss, pos_label=1), self.y, self.p)

    def log_loss(self) -> Floats:
        return _each(partial(metrics.log_loss, labels=[0, 1]), self.y, self.p)

    def calibration_intercept(self) -> Floats:
        return _each(_calibration_intercept, self.y, _logits(self.p))

    def calibration_slope(self) -> Floats:
        return _each(_calibration_slope, self.y, _logits(self.p))

    def mape(self) -> Floats:
        if self.truth is None:
            return np.full(len(self.y), math.nan)
        return _each(metrics.mean_absolute_error, self.truth, self.p)

    def oe_ratio(self) -> Floats:
        expected = self.p.sum(axis=1)
        return np.asarray(self.y.sum(axis=1) / np.where(expected > 0, expected, math.nan))

    def net_benefit(self, t: float) -> Floats:
        return np.asarray(np.mean((self.p > t) * np.where(self.y == 1, 1, -t / (1 - t)), axis=1))


def _each(function: Callable[..., object], *stacks: Floats | Ints) -> Floats:
    return np.array(list(map(function, *stacks)), np.float64)


def _entropies(p: Floats) -> Floats:
    return entropy(np.column_stack([1 - p, p]))


def _has_both(y: Ints) -> bool:
    return bool(y.any() and not y.all())


def _logits(p: Floats) -> Floats:
    return np.asarray(special.logit(np.clip(p, CALIBRATION_CLIP, 1 - CALIBRATION_CLIP)))


def _auc(y: Ints, p: Floats) -> float:
    return float(metrics.roc_auc_score(y, p)) if _has_both(y) else math.nan


def _average_precision(y: Ints, p: Floats) -> float:
    return float(metrics.average_precision_score(y, p)) if y.any() else math.nan


def _calibration_intercept(y: Ints, logits: Floats) -> float:
    """The shift of the logits at which the posteriors sum to the number of positives."""
    if not _has_both(y):
        return math.nan
    return float(optimize.brentq(lambda a: special.expit(logits + a).sum() - y.sum(), -60, 60))


def _calibration_slope(y: Ints, logits: Floats) -> float:
    negative, positive = logits[y == 0], logits[y == 1]
    if not (_has_both(y) and positive.min() < negative.max() and negative.min() < positive.max()):
        return math.nan
    line = LogisticRegression(C=math.inf, solver="newton-cholesky", tol=1e-12, max_iter=500)
    standardised = (logits - logits.mean()) / logits.std()
    return float(line.fit(standardised[:, None], y).coef_[0, 0] / logits.std())
