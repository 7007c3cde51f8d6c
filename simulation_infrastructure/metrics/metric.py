"""The type that holds all that is known about a metric. `built_in.py` has the definitions."""

import copy
import math
from collections.abc import Callable, Collection, Mapping
from inspect import signature
from typing import ClassVar, Self, cast

import numpy as np

from simulation_infrastructure.common.calls import Call, value_of
from simulation_infrastructure.common.classes import TWO_CLASSES, Classes
from simulation_infrastructure.common.errors import InputError, check_number, unknown
from simulation_infrastructure.metrics.cases import Cases, Confusion
from simulation_infrastructure.metrics.operating_points import Constraint
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.numerics import Floats, Ints

# What a metric is computed from. Manifests hold these words.
COUNTS, POSTERIORS, TRUTH, FIT, TRIAL = "counts", "posteriors", "truth", "fit", "trial"


class Metric:
    """One quantity to measure. A subclass overrides the attributes and methods that differ.

    Attributes:
        name: What the tables call it, such as "ppv" or "cost(fp=1,fn=5)".
        arguments: The value of each argument in `defaults`.
    """

    family = ""
    """The name of a built-in metric, without an alias or arguments. Empty for a user's own."""
    aliases: tuple[str, ...] = ()
    meaning = ""
    """One line for `imbsim list` and the report."""
    with_more_classes = ""
    """Completes "With more than two classes, it is", where `meaning` does not say enough."""
    needs = POSTERIORS
    better: str | float | None = "higher"
    """The word higher or lower, or the ideal value as a float. None where the user has not said."""
    largest_difference = math.inf
    """A bound on the difference between two values, such as 1 for a share. Intervals stop there."""
    defaults: ClassVar[Mapping[str, float]] = {}
    """The arguments that the metric takes, with their default values."""
    function: Callable[..., float] | None = None
    """The user's function, if the metric is one."""
    constraint: Constraint | None = None
    """The capacity or floor at which the metric is read, ignoring the algorithm's own labels."""
    cost_columns: tuple[str, ...] = ()
    """The columns of the user's table that the metric reads."""
    reads_cost_matrix = False
    """Whether the metric uses the user's cost matrix, if there is one."""
    only_ranks = False
    """Whether the metric reads only the order of the rows, so that it can use scores."""
    pools_fold_ranks = False
    """Whether the metric pools small folds by the rows' ranks, unless "mean of folds" is chosen."""
    is_clipped = False
    """Whether the metric takes the log of a probability, and so has to move a 0 away from 0."""
    needs_reference = False
    """Whether the metric compares the algorithm with the same learner without any correction."""
    for_more_classes = ""
    """The metric to use instead, if this one has no meaning for more than two classes."""
    takes_label = False
    """Whether the metric can be asked for one class, as in recall(label=late)."""
    is_against_class_0 = False
    """Whether, with more than two classes, each other class is measured against class 0."""
    classes = TWO_CLASSES
    """The classes of the scenario at hand, which `on` sets."""
    why_no_goal = ""
    """Why the metric cannot be the goal of a comparison. Empty if it can."""
    why_no_interval = ""
    """Why resampling a table gives no interval for the metric. Empty if it gives one."""
    unbiased_from = 0
    """How many test rows of the rarer class the metric needs, if a small test set biases it."""

    def __init__(self, name: str = "", arguments: Mapping[str, float] | None = None) -> None:
        self.name = name or self.family
        self.arguments = {**self.defaults, **(arguments or {})}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return self.name

    def on(self, classes: Classes) -> Self:
        """A copy that reads its label, its cost matrix and its scale from these classes."""
        bound = copy.copy(self)
        bound.classes = classes
        return bound

    def require_defined(self, classes: Classes) -> None:
        if self.for_more_classes:
            instead = self.for_more_classes.format(name=self.name, label=classes.names[-1])
            classes.require_two(self.name, instead)

    def compute(self, predictions: Predictions) -> Floats:
        """Return a value for each test set of the stack, or NaN where the metric is undefined."""
        raise NotImplementedError

    def compute_for(self, predictions: Predictions, k: int) -> Floats:
        """The metric for class `k` alone."""
        return self.compute(predictions.one_class(k))

    @property
    def takes_weights(self) -> bool:
        return self.function is None or "sample_weight" in signature(self.function).parameters

    def call(self, y: Ints, predicted: Floats | Ints, weights: Floats | None) -> float:
        """Call a user's function on copies of the arrays.

        A function without `sample_weight` gets repeated rows, so the weights must be whole numbers.
        """
        assert self.function is not None
        if self.takes_weights:
            own = np.ones(len(y)) if weights is None else weights.copy()
            return self.function(y.copy(), predicted.copy(), sample_weight=own)
        times = 1 if weights is None else weights.astype(np.int64)
        if weights is not None and np.any(times != weights):
            self.require_weights()
        return self.function(y.repeat(times), predicted.repeat(times, axis=0))

    def notes(self, cases: Cases) -> list[str]:
        """Return notes for the reader about the metric's values on one table's test rows."""
        return []

    def called(self, call: Call) -> "Metric":
        """The metric with the arguments that a user typed after its name."""
        arguments = self.arguments | self._numbers(call, self.defaults)
        listed = ",".join(f"{key}={value:.12g}" for key, value in arguments.items())
        return type(self)(f"{self.name}({listed})", arguments)

    def _numbers(self, call: Call, valid: Collection[str]) -> dict[str, float]:
        numbers = {}
        for key, text in [*((text, "") for text in call.positional), *call.named.items()]:
            if key not in valid:
                raise unknown("argument", key, valid)
            if type(value := value_of(text)) not in (int, float):
                raise InputError(f"{key} must be a number, got {text!r}.")
            self.check_argument(key, cast(float, value))
            numbers[key] = float(cast(float, value))
        return numbers

    def check_argument(self, name: str, value: float) -> None:
        check_number(name, value, 0, math.inf, "[)")

    def scale(self) -> float:
        """The size of a very large difference, or 0 if unknown. The default margin is 1% of it."""
        return 1.0

    def best_cut(self, prevalence: float) -> float:
        """The best cut of true posteriors. Where theory gives none, it is the prevalence."""
        return prevalence

    @property
    def own_cut(self) -> float | None:
        """The cut at which the metric flags rows, if it ignores the algorithm's own labels."""
        return None

    @property
    def column(self) -> str:
        """The name under which the metric is measured and stored, which its aliases share."""
        return self.name if self.arguments or not self.family else self.family

    @property
    def origin(self) -> str:
        """The name of a user's function, which all the keys that the function returns share."""
        return self.function.__name__ if self.function else self.name

    @property
    def needs_posteriors(self) -> bool:
        return self.needs in (POSTERIORS, TRUTH)

    @property
    def reads_labels(self) -> bool:
        """Whether the metric reads only the predicted labels, so a cut can be tuned for it."""
        return self.needs == COUNTS or (
            self.needs == FIT and bool(self.function or self.cost_columns)
        )

    def as_loss(self, values: Floats) -> Floats:
        """The values, turned so that lower is better."""
        if isinstance(self.better, float):
            return np.abs(values - self.better)
        return -values if self.better == "higher" else values

    def require_weights(self) -> None:
        if not (self.needs == TRIAL or self.takes_weights):
            second = "y_proba" if self.needs_posteriors else "y_pred"
            raise InputError(
                f"the rows have weights, and your metric {self.name} would ignore them. Give the "
                "function a parameter sample_weight, as in "
                f"{self.name}(y_true, {second}, sample_weight=None)."
            )

    def require_direction(self) -> None:
        if self.better is None:
            raise InputError(
                f"{self.name} does not say which way is better. Below the function's definition, "
                f'set {self.name}.better = "higher" or "lower".'
            )


class ConfusionMetric(Metric):
    """A metric of the confusion matrix. Rows store the matrix, and the value is derived from it."""

    needs = COUNTS

    def of(self, confusion: Confusion) -> Floats:
        raise NotImplementedError

    def compute(self, predictions: Predictions) -> Floats:
        return self.of(predictions.confusion)
