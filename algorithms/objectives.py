"""What tuning maximises: gm - imb / 2, a metric of the confusion counts, or a user's function."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

import numpy as np

from simulation_infrastructure.common.classes import TWO_CLASSES, Classes
from simulation_infrastructure.common.errors import InputError, located
from simulation_infrastructure.metrics.built_in import Cost, GeometricMean, Imbalance, RowCost
from simulation_infrastructure.metrics.cases import Confusion
from simulation_infrastructure.metrics.lookup import resolve_metrics
from simulation_infrastructure.metrics.metric import ConfusionMetric, Metric
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.routing.facts import AMOUNTS, RowFacts

ObjectiveChoice = str | Callable[..., float] | None
Side = Literal["left", "right"]

_CALLS_PER_PASS = 101
_OF_HITS_ALONE = ("accuracy", "gm", "am", "imb")


def objective_metric(choice: ObjectiveChoice, for_a_cut: bool = False) -> Metric | None:
    """Look up the objective's metric. A capacity or a floor is allowed only `for_a_cut`."""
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
            metric.require_defined(classes.in_study)


def facts_read_by(metric: Metric | None) -> frozenset[str]:
    return AMOUNTS if metric and metric.cost_columns else frozenset()


def amounts_for(metric: Metric, facts: RowFacts) -> Mapping[str, Floats]:
    if facts.amounts is None:
        raise InputError(
            f"{metric.name} reads each row's own cost from a table, so it works only in compare "
            "and in the model that compare gives. Elsewhere, give each cost as a number, as in "
            "cost(fn=20)."
        )
    return facts.amounts


def best_candidate(candidates: Floats, merits: Floats, neutral: float) -> float:
    """Return the candidate with the highest merit. A tie goes to the one nearest to `neutral`."""
    tied = candidates[merits == merits.max()]
    return float(tied[np.abs(tied - neutral).argmin()])


class Objective(NamedTuple):
    """Gives a merit to predictions of `y`. Higher is better, and an undefined value is the worst.

    Attributes:
        y: The classes of the rows. A class that has none is left out of the merit.
        metric: The metric, already bound to the study's classes. None is gm - imb / 2.
        weights: How much each row counts.
        classes: The classes in the model's training set.
    """

    y: Ints
    metric: Metric | None
    weights: Floats | None = None
    classes: Classes = TWO_CLASSES

    @staticmethod
    def of(y: Ints, metric: Metric | None, facts: RowFacts, classes: Classes) -> "Objective":
        """Build the objective. Costs for each row become row weights, with a cost of 1 an error."""
        require_objective_defined(metric, classes)
        weights = facts.sample_weight
        if not isinstance(metric, RowCost):
            return Objective(y, metric and metric.on(classes.in_study), weights, classes)
        costs = metric.errors(y, amounts_for(metric, facts))
        return Objective(y, Cost(), costs if weights is None else costs * weights)

    @property
    def tells_errors_apart(self) -> bool:
        """Whether the merit depends on which wrong class is chosen, and so on all the cells."""
        return len(self.classes) > 2 and self._reads_errors

    @property
    def _reads_errors(self) -> bool:
        return isinstance(self.metric, ConfusionMetric) and self.metric.family not in _OF_HITS_ALONE

    def weight_below(self, values: Floats, rows: Bools, cuts: Floats, side: Side) -> Floats:
        """For each cut, sum the weights of the `rows` whose value is below the cut.

        With `side` "right", a value that equals the cut counts too.
        """
        order = np.argsort(values[rows])
        counts = np.searchsorted(values[rows][order], cuts, side)
        if self.weights is None:
            return counts.astype(np.float64)
        return np.append(0.0, self.weights[rows][order].cumsum())[counts]

    def merits(self, predictions: Iterable[Ints]) -> Floats:
        """Return the merit of each array of predicted labels."""
        y, metric, weights, classes = self
        if metric and metric.function:
            numbers = np.array(classes.study_numbers)
            values = [metric.call(numbers[y], numbers[labels], weights) for labels in predictions]
            return _as_merit(np.array(values, np.float64), metric)
        if self.tells_errors_apart:
            return self.of_cells(np.stack([self.cells(labels) for labels in predictions], axis=-1))
        each = 1.0 if weights is None else weights
        hits = [np.bincount(y, (labels == y) * each, len(classes)) for labels in predictions]
        return self._of_hits(np.array(hits))

    def cells(self, labels: Ints) -> Floats:
        """Return the weighted confusion matrix, by true class and then by predicted class."""
        n = len(self.classes)
        return np.bincount(self.y * n + labels, self.weights, n * n).reshape(n, n).astype(float)

    def of_cells(self, cells: Floats) -> Floats:
        """Return the merit of each confusion matrix. The last axis of `cells` runs over them."""
        assert isinstance(self.metric, ConfusionMetric)
        if (n := len(self.classes.in_study)) > len(cells):
            seen, cells = cells, np.zeros((n, n, *cells.shape[2:]))
            cells[np.ix_(self.classes.study_numbers, self.classes.study_numbers)] = seen
        return _as_merit(self.metric.of(Confusion(cells)), self.metric)

    def best(
        self, candidates: Floats, hits: Floats, predict: Callable[[float], Ints], neutral: float
    ) -> float:
        """Return the candidate with the highest merit.

        `hits` holds the weight of the correctly predicted rows, by candidate and class. A user's
        function needs the labels themselves, so it is called on ever finer grids of candidates.
        """
        if self.metric is None or self.metric.function is None:
            return best_candidate(candidates, self._of_hits(hits), neutral)
        left = np.unique(candidates)
        while True:
            tried = left[np.unique(np.linspace(0, len(left) - 1, _CALLS_PER_PASS).astype(int))]
            best = best_candidate(tried, self.merits(map(predict, tried)), neutral)
            if len(tried) == len(left):
                return best
            place, reach = int(np.searchsorted(left, best)), len(left) // 20
            left = left[max(place - reach, 0) : place + reach + 1]

    def _of_hits(self, hits: Floats) -> Floats:
        sizes = np.bincount(self.y, self.weights, len(self.classes))
        if self._reads_errors:  # With two classes, the hits give the errors too.
            return self.of_cells(Confusion.of_hits(hits.T, sizes).cells)
        present = np.flatnonzero(sizes) if len(sizes) > 2 else slice(None)
        confusion = Confusion.of_hits(hits.T[present], sizes[present])
        if isinstance(self.metric, ConfusionMetric):
            return _as_merit(self.metric.of(confusion), self.metric)
        return GeometricMean().of(confusion) - Imbalance().of(confusion) / 2


def _as_merit(values: Floats, metric: Metric) -> Floats:
    return np.where(np.isnan(values), -np.inf, -metric.as_loss(values))
