"""The kernels' quantities, computed by scikit-learn and SciPy. Tests compare the two versions."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import optimize, special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from simulation_infrastructure.metrics.kernels import CALIBRATION_CLIP
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.numerics import Floats, Ints


class LibraryPredictions(Predictions):
    @property
    def aucs(self) -> Floats:
        cases, aucs = self.cases, []
        for k, other in self.pairs:
            in_pair = replace(cases, weights=cases.row_weights * np.isin(cases.y, (k, other)))
            aucs.append(replace(self, cases=in_pair).one_class(k)._each(_auc))
        return np.array(aucs)

    @property
    def average_precision(self) -> Floats:
        return self._each(_average_precision)

    @cached_property
    def calibration_intercept(self) -> Floats:
        return self._each(_calibration_intercept)

    @cached_property
    def calibration_slope(self) -> Floats:
        return self._each(_calibration_slope)

    def mean_squared_error(self) -> Floats:
        squares = np.square(self.p - self.cases.outcomes)
        return self.cases.mean(squares if squares.ndim == 2 else squares.sum(axis=2))

    def _entropy_gained_over(self, reference: Predictions) -> Floats:
        ours, theirs = _entropies(self.p), _entropies(reference.p)
        return self.cases.mean((reference.labels == self.cases.y) * (ours - theirs)) / math.log(2)

    def _each(self, function: Callable[[Ints, Floats, Floats], float]) -> Floats:
        """Call `function` on the rows of each test set that have any weight."""
        sets = zip(self.cases.y, self.p, self.cases.row_weights, strict=True)
        return np.array([function(y[w > 0], p[w > 0], w[w > 0]) for y, p, w in sets], np.float64)


def _entropies(p: Floats) -> Floats:
    posteriors = np.stack([p, 1 - p], axis=2) if p.ndim == 2 else p
    return np.asarray(special.entr(posteriors).sum(axis=2))


def _has_both(y: Ints) -> bool:
    return bool(y.any() and not y.all())


def _logits(p: Floats) -> Floats:
    return np.asarray(special.logit(np.clip(p, CALIBRATION_CLIP, 1 - CALIBRATION_CLIP)))


def _auc(y: Ints, p: Floats, weights: Floats) -> float:
    return float(metrics.roc_auc_score(y, p, sample_weight=weights)) if _has_both(y) else math.nan


def _average_precision(y: Ints, p: Floats, weights: Floats) -> float:
    if not y.any():
        return math.nan
    return float(metrics.average_precision_score(y, p, sample_weight=weights))


def _calibration_intercept(y: Ints, p: Floats, weights: Floats) -> float:
    """The shift of the logits at which the posteriors sum to the number of positives."""
    if not _has_both(y):
        return math.nan
    logits = _logits(p)
    return float(optimize.brentq(lambda a: weights @ (special.expit(logits + a) - y), -60, 60))


def _calibration_slope(y: Ints, p: Floats, weights: Floats) -> float:
    logits = _logits(p)
    negative, positive = logits[y == 0], logits[y == 1]
    if not (_has_both(y) and positive.min() < negative.max() and negative.min() < positive.max()):
        return math.nan
    line = LogisticRegression(C=math.inf, solver="newton-cholesky", tol=1e-12, max_iter=500)
    standardised = (logits - logits.mean()) / logits.std()
    return float(line.fit(standardised[:, None], y, weights).coef_[0, 0] / logits.std())
