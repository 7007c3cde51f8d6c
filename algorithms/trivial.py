"""The trivial rules, which ignore the features. A model is useful only if it beats them."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from algorithms.inputs import as_labels
from algorithms.objectives import (
    Objective,
    ObjectiveChoice,
    facts_read_by,
    objective_metric,
    require_objective_defined,
)
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Tags, built_in
from simulation_infrastructure.routing.facts import WEIGHTS, RowFacts


class _Constant:
    _imbsim_tags = Tags(ignores_features=True)
    _p: float | Floats
    """The posterior of class 1, or one for each class."""

    def fit(self, X: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        """Set one posterior for all rows. `y` and `sample_weight` may be read, but `X` is not."""
        self._p = self._posterior(y, RowFacts(sample_weight))
        return self

    def predict(self, X: Floats) -> Ints:
        """Return the likeliest class, which is the same for each row of `X`."""
        return np.full(len(X), self._posteriors.argmax(), np.int64)

    def predict_proba(self, X: Floats) -> Floats:
        """Return the same posteriors for each row of `X`, with a column for each class."""
        return np.tile(self._posteriors, (len(X), 1))

    @property
    def classes_(self) -> Ints:
        """The class of each column of `predict_proba`, after `fit`."""
        return np.arange(len(self._posteriors))

    @property
    def _posteriors(self) -> Floats:
        return np.array([1 - self._p, self._p] if isinstance(self._p, float) else self._p)

    def uncorrected(self) -> Self:
        """Return the trivial rule itself. It corrects no learner, and so has no ILoss."""
        return self

    @abstractmethod
    def _posterior(self, y: Ints, facts: RowFacts) -> float | Floats: ...


@built_in
@dataclass(eq=False)
class AllPositive(_Constant):
    """Flags every row, with a posterior of 1.

    Example:
        >>> import imbsim
        >>> imbsim.AllPositive().fit([[0.0], [1.0]], [0, 1]).predict([[0.0], [1.0]])
        array([1, 1])
    """

    name = "AllPositive"

    def _require_defined(self, classes: Classes) -> None:
        classes.require_two("AllPositive", "Constant")

    def _posterior(self, y: Ints, facts: RowFacts) -> float:
        return 1.0


@built_in
@dataclass(eq=False)
class AllNegative(_Constant):
    """Flags no row, with a posterior of 0.

    Example:
        >>> import imbsim
        >>> imbsim.AllNegative().fit([[0.0], [1.0]], [0, 1]).predict([[0.0], [1.0]])
        array([0, 0])
    """

    name = "AllNegative"

    def _require_defined(self, classes: Classes) -> None:
        classes.require_two("AllNegative", "Constant")

    def _posterior(self, y: Ints, facts: RowFacts) -> float:
        return 0.0


@built_in
@dataclass(eq=False)
class Prevalence(_Constant):
    """Gives every row the training set's share of each class as its posterior.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(4.0)[:, None], np.array([0, 0, 0, 1])
        >>> imbsim.Prevalence().fit(X, y).predict_proba(X[:1])
        array([[0.75, 0.25]])
    """

    name = "Prevalence"

    def _posterior(self, y: Ints, facts: RowFacts) -> float | Floats:
        if np.max(y) > 1:
            return np.array(facts.classes_of(np.asarray(y, np.int64)).shares)
        return float(np.average(y, weights=facts.sample_weight))


@built_in
@dataclass(eq=False)
class Constant(_Constant):
    """Always predicts the one class that is best on the training rows, with a posterior of 1.

    If classes tie, as they all do on gm, the most frequent of them is predicted.

    Args:
        objective: What the choice optimises: a metric of the labels, such as "cost", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(6.0)[:, None], np.array([0, 1, 1, 1, 2, 2])
        >>> imbsim.Constant().fit(X, y).predict(X[:2])
        array([1, 1])
        >>> imbsim.Constant("f1(label=2)").fit(X, y).predict(X[:2])
        array([2, 2])
    """

    objective: ObjectiveChoice = field(default=None, metadata={"in_words": "gm - imb / 2"})

    name = "Constant"
    _imbsim_tags = Tags(ignores_features=True, takes_objective=True)

    def __post_init__(self) -> None:
        objective_metric(self.objective)

    def _require_defined(self, classes: Classes) -> None:
        require_objective_defined(objective_metric(self.objective), classes)

    def _wanted_facts(self) -> frozenset[str]:
        return WEIGHTS | facts_read_by(objective_metric(self.objective))

    def _fit_with(self, X: Floats, y: Ints, facts: RowFacts) -> Self:
        self._p = self._posterior(y, facts)
        return self

    def _posterior(self, y: Ints, facts: RowFacts) -> Floats:
        y, _ = as_labels(y, len(y))
        classes = facts.classes_of(y)
        objective = Objective.of(y, objective_metric(self.objective), facts, classes)
        merits = objective.merits(np.full(len(y), k) for k in range(len(classes)))
        is_best = np.isclose(merits, merits.max(), rtol=1e-12, atol=0)
        return np.asarray(np.eye(len(classes))[np.where(is_best, classes.shares, -1).argmax()])
