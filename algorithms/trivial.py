"""Rules that ignore the features. A model is of use only where it beats them."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Tags, built_in


class _Constant:
    _imbsim_tags = Tags(ignores_features=True)

    def fit(self, X: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        """Set every row's posterior, from `y` and `sample_weight` at most. `X` is not used."""
        self._p = self._posterior(float(np.average(y, weights=sample_weight)))
        return self

    def predict(self, X: Floats) -> Ints:
        """The likelier class, which is the same for each row of `X`."""
        return np.full(len(X), self._p > 0.5, np.int64)

    def predict_proba(self, X: Floats) -> Floats:
        """The posteriors, with a row for each row of `X` and a column for each class."""
        return np.tile([1 - self._p, self._p], (len(X), 1))

    def uncorrected(self) -> Self:
        """The rule itself. It corrects no learner, and so has no ILoss."""
        return self

    @abstractmethod
    def _posterior(self, prevalence: float) -> float: ...


@built_in
@dataclass(eq=False)
class AllPositive(_Constant):
    """Flags every row, with a posterior of 1."""

    name = "AllPositive"

    def _require_defined(self, classes: Classes) -> None:
        classes.require_two("AllPositive", "Constant")

    def _posterior(self, prevalence: float) -> float:
        return 1.0


@built_in
@dataclass(eq=False)
class AllNegative(_Constant):
    """Flags no row, with a posterior of 0."""

    name = "AllNegative"

    def _require_defined(self, classes: Classes) -> None:
        classes.require_two("AllNegative", "Constant")

    def _posterior(self, prevalence: float) -> float:
        return 0.0


@built_in
@dataclass(eq=False)
class Prevalence(_Constant):
    """Gives every row the training set's prevalence as its posterior.

    Example:
        >>> import numpy as np
        >>> X, y = np.arange(4.0)[:, None], np.array([0, 0, 0, 1])
        >>> Prevalence().fit(X, y).predict_proba(X[:1])
        array([[0.75, 0.25]])
    """

    name = "Prevalence"

    def _posterior(self, prevalence: float) -> float:
        return prevalence
