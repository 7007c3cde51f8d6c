"""Logistic regression by Firth's penalised likelihood."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from algorithms.inputs import require_two_classes
from algorithms.kernels.firth_newton import fit_firth
from algorithms.logistic import LogisticModel
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.protocols import built_in

# Each step builds matrices of features by features, which soon dwarf a table with fewer rows.
_MOST_FEATURES_IF_WIDE = 1000


@built_in
@dataclass(eq=False)
class Firth(LogisticModel):
    """Logistic regression with Firth's penalty, which is finite on separable classes too.

    It maximises the log likelihood plus half the log determinant of the information. That removes
    the coefficients' first-order bias, and draws the posteriors towards one half. For two classes
    only. Above 1,000 features, it needs more rows than features.

    Attributes:
        coef_: The slopes after `fit`, of shape (1, features).
        intercept_: The intercept after `fit`, of shape (1,).

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.array([[0.0], [0.0], [1.0], [1.0]]), np.array([0, 0, 1, 1])
        >>> np.exp(imbsim.Firth().fit(X, y).coef_).round(2)
        array([[25.]])
    """

    @property
    def name(self) -> str:
        """The name in tables of results. You can set another."""
        return str(vars(self).get("name", type(self).__name__))

    @name.setter
    def name(self, name: str) -> None:
        vars(self)["name"] = name

    def fit(self, X: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        """Learn from the rows of `X` and their classes `y`, 0 or 1, and return self.

        Args:
            X: The features, with a row for each case.
            y: Each row's class.
            sample_weight: How many times each row counts, 0 or more. None is 1 for all.
        """
        X, y, counts, weight = self._training_set(X, y, sample_weight)
        require_two_classes("Firth", counts)
        if _is_too_wide(len(X), X.shape[1]):
            raise InputError(
                f"Firth cannot fit {X.shape[1]:,} features to {len(X):,} rows: its penalty needs "
                "more rows than features. Select fewer features, or use LR, whose ridge penalty "
                "suits wide data."
            )
        self._keep_fit(*self._fit_spans(X, y, weight[None], np.array([[0, len(X)]]), 2))
        return self

    def uncorrected(self) -> "Firth":
        """Return plain Firth as the reference for ILoss, since a subclass may add a correction."""
        return self if type(self) is Firth else Firth()

    def _require_defined(self, classes: Classes) -> None:
        classes.require_two("Firth", "LR")

    def _convergence_warning(self, status: int) -> str:
        return "the fit did not converge. Use fewer features, or drop features that are collinear"

    def _fit_spans(
        self, X: Floats, y: Ints, weight: Floats, spans: Ints, n_classes: int
    ) -> tuple[Floats, Ints]:
        """Fit the datasets, but skip any that is too wide, so that `fit` can refuse it."""
        spans[_is_too_wide(spans[:, 1] - spans[:, 0], X.shape[1])] = 0
        return fit_firth(X, y, weight, spans)


def _is_too_wide(rows: int | Ints, features: int) -> Bools:
    return np.asarray((rows <= features) & (features > _MOST_FEATURES_IF_WIDE))
