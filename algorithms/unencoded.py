"""A wrapper that gives a model the user's table without any preprocessing."""

from dataclasses import dataclass
from typing import Self

from algorithms.correction import TrainingCorrection
from algorithms.inputs import column_names
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Tags, built_in
from simulation_infrastructure.routing.facts import RowFacts


@built_in
@dataclass(eq=False)
class Unencoded(TrainingCorrection):
    """Under compare, the base gets the table's own columns as a data frame.

    The columns are in the file's order, and neither imputed, scaled nor encoded. Categories have
    pandas' `category` type, and dates are seconds since 1970. In a simulation this changes nothing.

    Args:
        base: A model that does its own preprocessing, or needs none.

    Example:
        >>> import imbsim
        >>> from sklearn.ensemble import HistGradientBoostingClassifier
        >>> imbsim.Unencoded(HistGradientBoostingClassifier()).name
        'HistGradientBoostingClassifier'
    """

    _imbsim_tags = Tags(takes_raw_table=True)

    @property
    def _default_name(self) -> str:
        """The base's name, because this wrapper corrects nothing."""
        return self._base_name

    def fit(self, X: Floats, y: Ints, **params: object) -> Self:
        """Fit the base.

        Args:
            X: The training rows, which the base gets as they are.
            y: Their classes.
            **params: Passed to the base's `fit`.
        """
        fitted = self._fresh_base()
        fitted.fit(X, y, **params)
        self._fitted, self._columns = fitted, column_names(X)
        return self

    def _fit_with(self, X: Floats, y: Ints, facts: RowFacts) -> Self:
        """Repeat the parent's method, so that `takes_facts` does not mistake `fit` for a user's."""
        return super()._fit_with(X, y, facts)
