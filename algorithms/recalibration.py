"""Logistic recalibration of a base's posteriors, which undoes the shift that resampling causes."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from algorithms.correction import PosteriorCorrection
from algorithms.inputs import require_two_classes
from algorithms.kernels.intercept_shift import fit_intercepts
from algorithms.logistic import LR, ConvergenceWarning, LogisticStack
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import check_choice
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.protocols import built_in
from simulation_infrastructure.routing.facts import RowFacts

_EPSILON = float(np.finfo(float).eps)


def _log_odds(p: Floats) -> Floats:
    """Return the log-odds, which stay finite even for a posterior of 0 or 1."""
    p = np.clip(p, _EPSILON, 1 - _EPSILON)
    return np.asarray(np.log(p / (1 - p)))


class _RecalibratedStack(NamedTuple):
    lines: LogisticStack

    @property
    def unsettled(self) -> Bools:
        return self.lines.unsettled

    def predict(self, X: Floats) -> tuple[Ints, Floats]:
        return self.lines.predict(_log_odds(X)[..., None])


@built_in
@dataclass(eq=False)
class Recalibrate(PosteriorCorrection):
    """Recalibrates the base's log-odds with a new intercept, and optionally a new slope.

    These are fitted on the training rows as given, before any resampling or class weights in the
    base. A row is flagged if its new posterior is above one half. For two classes only.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. A copy of it is fitted.
        method: "intercept" keeps the slope at 1, and "logistic" fits both.
        cv: The number of inner folds, to fit the intercept and slope on out-of-fold posteriors.
        random_state: The seed of the inner folds. A study supplies one.

    Attributes:
        intercept_: The number that is added to the log-odds, after `fit`.
        slope_: The number by which the log-odds are first multiplied, after `fit`.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> model = imbsim.Recalibrate(imbsim.ClassWeights()).fit(X, y)
        >>> round(float(model.predict_proba(X)[:, 1].mean()), 6)
        0.25
    """

    method: str = "intercept"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("method", self.method, ("intercept", "logistic"))

    def predict(self, X: Floats) -> Ints:
        """Return 1 for each row of `X` whose new posterior is above one half, and else 0."""
        return self._labels_and_p(X)[0]

    def predict_proba(self, X: Floats) -> Floats:
        """Return the new posteriors of each row of `X`, with a column for each class."""
        p = self._labels_and_p(X)[1]
        return np.column_stack([1 - p, p])

    def _require_defined(self, classes: Classes) -> None:
        classes.require_two("Recalibrate", "scikit-learn's CalibratedClassifierCV")

    def _labels_and_p(self, X: Floats) -> tuple[Ints, Floats]:
        labels, p = self._stack.predict(self._posteriors(X)[None, :, 1])
        return labels[0], p[0]

    def _settle(self, X: Floats, y: Ints, facts: RowFacts) -> None:
        require_two_classes("Recalibrate", self._counts)
        posteriors, y, facts = self._tuning_rows(X, y, facts)
        weights = np.ones(len(y)) if facts.sample_weight is None else facts.sample_weight
        self._stack = self._fit_lines(posteriors[None, :, 1], y[None], weights)
        self.slope_, self.intercept_ = self._stack.lines.coefficients[0].tolist()
        if self._stack.unsettled[0]:
            warnings.warn(
                "the recalibration did not converge: the base's probabilities separate the classes "
                "or nearly so, and the slope has no finite best value. Use the method 'intercept', "
                "which fits no slope",
                ConvergenceWarning,
                stacklevel=5,
            )

    def _fits_stacks(self, n_classes: int = 2) -> bool:
        return n_classes == 2 and self._needs_only_posteriors()

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> _RecalibratedStack:
        return self._fit_lines(X, y, np.ones(y.shape[1]))

    def _fit_lines(self, p: Floats, y: Ints, weights: Floats) -> _RecalibratedStack:
        log_odds = _log_odds(p)
        if self.method == "logistic":
            fitted = LR(math.inf)._fit_weighted_stack(log_odds[..., None], y, weights[None])
            return _RecalibratedStack(fitted)
        lines = np.column_stack([np.ones(len(y)), fit_intercepts(log_odds, y, weights)])
        return _RecalibratedStack(LogisticStack(lines, y.min(axis=1) == y.max(axis=1)))
