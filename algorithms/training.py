"""Corrections made while training, which leave the base's predictions as they come."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from algorithms.correction import Correction
from algorithms.inputs import as_labels
from algorithms.logistic import LR
from simulation_infrastructure.errors import InputError
from simulation_infrastructure.numerics import Floats, Ints


class TrainingCorrection(Correction):
    _fitted: Any = None

    def predict(self, X: Floats) -> Ints:
        return np.asarray(self._fitted.predict(X))

    @property
    def predict_proba(self) -> Callable[[Floats], Floats]:
        """The base's method. Like it, this is absent where the base gives no posteriors."""
        source = self.base if self._fitted is None else self._fitted
        return source.predict_proba  # type: ignore[no-any-return]


@dataclass(eq=False)
class ClassWeights(TrainingCorrection):
    """The base, fitted with row weights n / (classes * rows in the row's class)."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keyword = "sample_weight" if type(self.base) is LR else _weight_keyword(self.base)

    def fit(self, X: Floats, y: Ints) -> Self:
        y, counts = as_labels(y, len(X))
        class_weights = np.array([len(y) / (len(counts) * count) for count in counts])
        self._fitted = self._fresh_base()
        self._fitted.fit(X, y, **{self._keyword: class_weights.take(y)})
        return self


def _weight_keyword(learner: Any) -> str:
    if hasattr(learner, "steps"):
        step, final = learner.steps[-1]
        return f"{step}__{_weight_keyword(final)}"
    if "sample_weight" not in inspect.signature(learner.fit).parameters:
        raise InputError(
            f"ClassWeights needs a base whose fit takes sample_weight, and "
            f"{type(learner).__name__}'s does not. ROS has much the same effect on any base."
        )
    return "sample_weight"
