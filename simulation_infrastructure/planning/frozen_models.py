"""Reading a model that was fitted beforehand, on the user's own labels, through its `classes_`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metaestimators import available_if

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.building import Builder
from simulation_infrastructure.planning.recipes import Recipe
from simulation_infrastructure.protocols import HasTable


def with_study_classes(recipe: Recipe, table: HasTable) -> Recipe:
    """The recipe of a frozen model, changed if need be to answer in the study's classes.

    A frozen model is one that keeps its fit when it is cloned.
    """
    model = Builder(recipe).build(0, {})
    if not hasattr(model, "classes_") or isinstance(getattr(model, "estimator", 0), Renumbered):
        return recipe
    labels = np.asarray(model.classes_).tolist()
    # If the table's classes were merged into two, 0 and 1 stand for the merged classes, and not for
    # two of the table's labels.
    if labels == [0, 1] and table._merged_classes():
        return recipe
    numbers = table._number_labels(labels)
    # A model whose labels are not the table's may have been fitted on the study's own numbers.
    if labels == list(range(len(labels))) and numbers in (None, labels):
        return recipe
    if numbers is None:
        raise InputError(
            f"the frozen model was fitted on the labels {labels}, and the table's target has "
            "other labels. Fit the model on the table's own labels."
        )
    return Recipe(FrozenEstimator, {"estimator": Renumbered(model, numbers)})


class Renumbered(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted classifier whose kth class is the study's class `numbers[k]`."""

    def __init__(self, model: Any, numbers: list[int]) -> None:
        self.model, self.numbers = model, numbers
        self.classes_ = np.arange(max(1, *numbers) + 1)

    @property
    def name(self) -> str:
        return str(getattr(self.model, "name", type(self.model).__name__))

    def fit(self, X: Floats, y: Ints) -> Self:
        """Do nothing, because the model keeps the fit that it came with."""
        return self

    def predict(self, X: Floats) -> Ints:
        labels = np.asarray(self.model.predict(X))
        return np.asarray(np.take(self.numbers, (labels[:, None] == self.model.classes_).argmax(1)))

    @available_if(lambda self: hasattr(self.model, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Floats) -> Floats:
        """The posteriors of the study's classes. Labels that share a class are added up."""
        return np.asarray(self.model.predict_proba(X) @ np.eye(len(self.classes_))[self.numbers])

    @available_if(  # type: ignore[untyped-decorator]
        lambda self: hasattr(self.model, "decision_function") and sorted(self.numbers) == [0, 1]
    )
    def decision_function(self, X: Floats) -> Floats:
        return np.asarray(self.model.decision_function(X) * (1 if self.numbers[1] else -1))
