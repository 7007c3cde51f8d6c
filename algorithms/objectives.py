"""What tuning maximises: gm - imb / 2, a metric of the confusion counts, or a user's function."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

import numpy as np

from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError, located
from simulation_infrastructure.metrics.built_in import (
    Cost,
    GeometricMean,
    Imbalance,
    RowCost,
)
from simulation_infrastructure.metrics.cases import Confusion
from simulation_infrastructure.metrics.lookup import resolve_metrics
from simulation_infrastructure.metrics.metric import ConfusionMetric, Metric
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.routing.facts import AMOUNTS, RowFacts

ObjectiveChoice = str | Callable[..., float] | None
Side = Literal["left", "right"]

_CALLS_PER_PASS = 101


def objective_metric(choice: ObjectiveChoice, for_a_cut: bool = False) -> Metric | None:
    """Only a cut can aim at a capacity or a floor."""
    if choice is None:
        return None
    with located("objective"):
        metric, *others = resolve_metrics(choice)
        if others or not (metric.reads_labels or (for_a_cut and metric.constraint)):
            raise InputError(
                "this must be one metric of the predicted labels, such as 'f1' or 'cost(fn=20)', "
                f"or a function of (y_true, y_pred), got {choice!r}."
            )
        metric.require_direction()
    return metric


def require_objective_defined(metric: Metric | None, classes: Classes) -> None:
    if metric:
        with located("objective"):
            metric.require_defined(classes)


def facts_read_by(metric: Metric | None) -> frozenset[str]:
    return AMOUNTS if metric and metric.cost_columns else frozenset()


def amounts_for(metric: Metric, facts: RowFacts) -> Mapping[str, Floats]:
    if facts.amounts is None:
        raise InputError(
            f"{metric.name} reads each row's own cost from a table, so it works only in compare "
            "and in the model that compare gives."
        )
    return facts.amounts


def best_candidate(candidates: Floats, merits: Floats, neutral: float) -> float:
    tied = candidates[merits == merits.max()]
    return float(tied[np.abs(tied - neutral).argmin()])


class Objective(NamedTuple):
    """The merit of predictions of `y`. Higher is better, and an undefined value is the worst."""

    y: Ints
    metric: Metric | None
    """None is gm - imb / 2."""
    weights: Floats | None = None

    @staticmethod
    def of(y: Ints, metric: Metric | None, facts: RowFacts) -> "Objective":
        """Costs for each row are the same as plain errors, on rows that weigh what they cost."""
        weights = facts.sample_weight
        if not isinstance(metric, RowCost):
            return Objective(y, metric, weights)
        costs = metric.errors(y, amounts_for(metric, facts))
        return Objective(y, Cost(), costs if weights is None else costs * weights)

    def weight_below(self, values: Floats, rows: Bools, cuts: Floats, side: Side) -> Floats:
        """For each cut, the weight of those `rows` whose value lies before it in sorted order."""
        order = np.argsort(values[rows])
        counts = np.searchsorted(values[rows][order], cuts, side)
        if self.weights is None:
            return counts.astype(np.float64)
        return np.append(0.0, self.weights[rows][order].cumsum())[counts]

    def merit(self, labels: Ints) -> float:
        if self.metric is None or self.metric.function is None:
            is_right = (labels == self.y) * (1.0 if self.weights is None else self.weights)
            return float(self._of_hits(np.bincount(self.y, is_right)))
        value = float(self.metric.call(self.y, labels, self.weights))
        return float(_as_merit(np.array(value), self.metric))

    def best(
        self, candidates: Floats, hits: Floats, predict: Callable[[float], Ints], neutral: float
    ) -> float:
        """`hits` is the weight of the rows that are right, by candidate and class.

        A user's function needs the labels themselves, so it is tried on ever finer grids.
        """
        if self.metric is None or self.metric.function is None:
            return best_candidate(candidates, self._of_hits(hits), neutral)
        left = np.unique(candidates)
        while True:
            tried = left[np.unique(np.linspace(0, len(left) - 1, _CALLS_PER_PASS).astype(int))]
            best = best_candidate(tried, np.array([self.merit(predict(c)) for c in tried]), neutral)
            if len(tried) == len(left):
                return best
            place, reach = int(np.searchsorted(left, best)), len(left) // 20
            left = left[max(place - reach, 0) : place + reach + 1]

    def _of_hits(self, hits: Floats) -> Floats:
        confusion, metric = (
            Confusion.of_hits(hits.T, np.bincount(self.y, self.weights)),
            self.metric,
        )
        if not isinstance(metric, ConfusionMetric):
            return GeometricMean().of(confusion) - Imbalance().of(confusion) / 2
        if confusion.n_classes > 2 and metric.family not in (
            others := ("accuracy", "gm", "am", "imb")
        ):
            raise InputError(
                f"the objective {metric.name} is defined for two classes, but y has "
                f"{confusion.n_classes}. Use {', '.join(others)} or a function of your own."
            )
        return _as_merit(metric.of(confusion), metric)


def _as_merit(values: Floats, metric: Metric) -> Floats:
    return np.where(np.isnan(values), -np.inf, -metric.as_loss(values))
