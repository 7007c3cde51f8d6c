"""A metric that is 1 where another lies in a range, as in within(calibration_slope, 0.85, 1.15)."""

import math
from collections.abc import Callable
from typing import Self, cast

import numpy as np

from simulation_infrastructure.common.calls import Call, value_of
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.metrics.cases import Cases, Confusion
from simulation_infrastructure.metrics.metric import FIT, TRUTH, ConfusionMetric, Metric
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.numerics import Floats

_SHARED = (
    *("family", "needs", "only_ranks", "pools_fold_ranks", "needs_reference"),
    *("for_more_classes", "unbiased_from", "reads_cost_matrix", "is_clipped"),
)


def within(call: Call, resolve: Callable[[str], Metric]) -> Metric:
    """Make the metric from its typed arguments. `resolve` gives the metric that a text names."""
    names = ("metric", "low", "high")
    given = dict(zip(names, call.positional, strict=False)) | call.named
    if given.keys() != set(names) or len(call.positional) + len(call.named) != len(names):
        raise InputError("give a metric and two bounds, as in within(calibration_slope, 0.9, 1.1).")
    inner = resolve(str(value_of(given["metric"])))
    if not inner.family or inner.needs == FIT:
        raise InputError(
            "within takes a built-in metric, other than fit_seconds or a cost for each row, got "
            f"{inner.name}. Write a metric of your own that returns 0 or 1."
        )
    low, high = (cast(float, value_of(given[name])) for name in names[1:])
    if not ({type(low), type(high)} <= {int, float} and low <= high):
        raise InputError(
            f"the bounds must be two numbers, the lower first, got {given['low']} and "
            f"{given['high']}. For an open end, write inf or -inf."
        )
    return (ConfusionWithin if isinstance(inner, ConfusionMetric) else Within)(inner, low, high)


class Within(Metric):
    """The bounds are inside the range, and an undefined value is outside it."""

    meaning = "1 where the metric lies from low to high, and else 0"
    why_no_goal = "on one table its value is only 0 or 1, which cannot rank the algorithms"
    largest_difference = 1.0

    def __init__(self, inner: Metric, low: float, high: float) -> None:
        self.inner, self.low, self.high = inner, low, high
        super().__init__(self._around(inner.name))
        vars(self).update({name: getattr(inner, name) for name in _SHARED})
        self.meaning = f"1 where {inner.name} lies from {low:g} to {high:g}, and else 0"

    def _around(self, name: str) -> str:
        return f"within({name},{self.low:.12g},{self.high:.12g})"

    @property
    def column(self) -> str:
        return self._around(self.inner.column)

    def on(self, classes: Classes) -> Self:
        bound = super().on(classes)
        bound.inner = self.inner.on(classes)
        return bound

    def require_defined(self, classes: Classes) -> None:
        self.inner.require_defined(classes)

    def compute(self, predictions: Predictions) -> Floats:
        lacks_truth = self.needs == TRUTH and predictions.cases.truth is None
        if lacks_truth or (self.needs_reference and predictions.reference is None):
            return np.full(len(predictions.cases), math.nan)
        return self._holds(self.inner.compute(predictions))

    def _holds(self, values: Floats) -> Floats:
        return np.asarray((self.low <= values) & (values <= self.high), np.float64)

    def notes(self, cases: Cases) -> list[str]:
        return self.inner.notes(cases)


class ConfusionWithin(Within, ConfusionMetric):
    def of(self, confusion: Confusion) -> Floats:
        """A failed fit has no counts, and so no value."""
        values = cast(ConfusionMetric, self.inner).of(confusion)
        return np.where(np.isnan(confusion.total), math.nan, self._holds(values))
