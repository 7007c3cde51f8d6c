"""Every built-in metric. To add one, write its class here and mark it with `@_register`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import ClassVar, NamedTuple, TypeVar, cast

import numpy as np

from simulation_infrastructure.common.calls import Call, as_typed, split_list, value_of
from simulation_infrastructure.common.errors import InputError, check_number, listed
from simulation_infrastructure.metrics.cases import Cases, Confusion, mean_of_defined, ratio
from simulation_infrastructure.metrics.metric import FIT, TRUTH, ConfusionMetric, Metric
from simulation_infrastructure.metrics.operating_points import Constraint, Cuts
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.numerics import Floats, Ints

Kind = TypeVar("Kind", bound=type[Metric])

BUILT_IN: dict[str, Metric] = {}
"""The built-in metrics by name and by alias, each with its default arguments."""

_FLOORS = {"sensitivity": "recall", "ppv": "precision", "recall_0": "specificity"}
"""The other names of the floors."""
_BY_LABEL = "{name}(label={label}), which is for one class"
_OVER_CLASSES = "the mean over the classes, each against the rest"
_EPSILON = float(np.finfo(np.float64).eps)
_LARGEST_SCALE = 0.1
"""The cap on the scale of a mean over all rows. Below it, the scale shrinks with the rare class."""


def _register(kind: Kind) -> Kind:
    BUILT_IN[kind.family] = kind()
    for alias in kind.aliases:
        BUILT_IN[alias] = kind(alias)
        BUILT_IN[alias].meaning = f"{kind.family}: {kind.meaning}"
    return kind


class Rate(ConfusionMetric):
    """A rate at the algorithm's own cut, or at a capacity or a floor as in recall(flag=0.02)."""

    constraints: tuple[str, ...] = ()
    takes_label, with_more_classes = True, _OVER_CLASSES
    largest_difference = 1.0

    def called(self, call: Call) -> Metric:
        spelt = [*self.constraints, *(k for k, v in _FLOORS.items() if v in self.constraints)]
        (name, level), *others = self._numbers(call, spelt).items()
        if others:
            raise InputError(
                f"a metric takes only one capacity or floor, got {listed(call.named)}. Keep one, "
                "or list the metric once for each."
            )
        return AtConstraint(self, name, level)

    def check_argument(self, name: str, value: float) -> None:
        check_number(name, value, 0, 1, "(]")


class AtConstraint(Metric):
    """A rate that is read at a capacity or a floor.

    A capacity flags the same share of each fold. A floor reads the pooled posteriors.
    """

    constraint: Constraint
    largest_difference = 1.0
    for_more_classes = "a cost matrix, or one class against the rest"

    def __init__(self, rate: Rate, argument: str, level: float) -> None:
        super().__init__(f"{rate.name}({argument}={level:.12g})")
        self.family, self.constraint = (
            rate.family,
            Constraint(_FLOORS.get(argument, argument), level),
        )
        self.only_ranks = self.constraint.is_capacity
        where = f"{self.constraint.name} is {level:g}"
        if self.constraint.is_capacity:
            where = f"the highest {100 * level:g}% of the scores are flagged"
        self.meaning = f"{rate.name} where {where}"

    @property
    def column(self) -> str:
        return f"{self.family}({self.constraint.name}={self.constraint.level:.12g})"

    def compute(self, predictions: Predictions) -> Floats:
        parts = predictions.folds if self.constraint.is_capacity else [predictions]
        cells = np.zeros((2, 2, len(predictions.cases)))
        for part in parts:
            y, weights = part.cases.y, part.cases.weights
            for s in np.flatnonzero(part.cases.total):
                cuts = Cuts.of(y[s], part.p[s], None if weights is None else weights[s])
                cells[..., s] += self.constraint.point(cuts).cells
        return cast(Rate, BUILT_IN[self.family]).of(Confusion(cells))


@_register
class Precision(Rate):
    family, aliases, meaning = "precision", ("ppv",), "share of flagged rows that are positive"
    why_no_goal = "flagging a single row can give the best value"
    label = 1
    constraints: tuple[str, ...] = ("flag", "recall")

    def of(self, confusion: Confusion) -> Floats:
        return confusion.over_classes(confusion.precisions, self.label)


@_register
class Recall(Rate):
    family, aliases, meaning = "recall", ("sensitivity",), "share of positives that are flagged"
    why_no_goal = "flagging every row always gives the best value"
    label = 1
    constraints: tuple[str, ...] = ("flag", "precision", "specificity")

    def of(self, confusion: Confusion) -> Floats:
        return confusion.over_classes(confusion.recalls, self.label)


@_register
class F1(ConfusionMetric):
    family, meaning = "f1", "harmonic mean of precision and recall"
    with_more_classes = _OVER_CLASSES
    label, takes_label = 1, True
    largest_difference = 1.0

    def of(self, confusion: Confusion) -> Floats:
        scores = ratio(2 * confusion.hits, confusion.actual + confusion.predicted)
        return confusion.over_classes(scores, self.label)


@_register
class Precision0(Precision):
    family, aliases, meaning = "precision_0", ("npv",), "precision of class 0"
    why_no_goal = "flagging all rows but one can give the best value"
    label, constraints = 0, ()
    takes_label, for_more_classes = False, _BY_LABEL.replace("{name}", "precision")


@_register
class Recall0(Recall):
    family, aliases, meaning = "recall_0", ("specificity",), "recall of class 0"
    why_no_goal = "flagging no row always gives the best value"
    label, constraints = 0, ("recall",)
    takes_label, for_more_classes = False, _BY_LABEL.replace("{name}", "recall")


@_register
class F10(F1):
    family, meaning = "f1_0", "F1 of class 0"
    label = 0
    takes_label, for_more_classes = False, _BY_LABEL.replace("{name}", "f1")


@_register
class Accuracy(ConfusionMetric):
    family, meaning = "accuracy", "share of rows predicted correctly"
    largest_difference = 1.0

    def of(self, confusion: Confusion) -> Floats:
        return ratio(confusion.hits.sum(axis=0), confusion.total)

    def scale(self) -> float:
        return min(1 - max(self.classes.shares), _LARGEST_SCALE)

    def best_cut(self, prevalence: float) -> float:
        return 0.5


@_register
class GeometricMean(ConfusionMetric):
    family, meaning = "gm", "geometric mean of the classes' recalls"
    largest_difference = 1.0

    def of(self, confusion: Confusion) -> Floats:
        recalls = confusion.recalls
        if len(recalls) == 2:
            return np.asarray(np.sqrt(recalls[0] * recalls[1]))
        # The roots come first, because a product of many recalls can underflow.
        return np.asarray(np.prod(recalls ** (1 / len(recalls)), axis=0))


@_register
class ArithmeticMean(ConfusionMetric):
    family, aliases, meaning = (
        "am",
        ("balanced_accuracy",),
        "arithmetic mean of the classes' recalls",
    )
    largest_difference = 1.0

    def of(self, confusion: Confusion) -> Floats:
        return np.asarray(confusion.recalls.mean(axis=0))


@_register
class Imbalance(ConfusionMetric):
    """The mean of abs(recall_i - recall_j) over all pairs of classes."""

    family, better, meaning = "imb", "lower", "gap between the classes' recalls"
    with_more_classes = "the mean gap over all pairs of classes"
    why_no_goal = "tossing a coin gives the best value"
    largest_difference = 1.0

    def of(self, confusion: Confusion) -> Floats:
        recalls = confusion.recalls
        gaps = sum(np.abs(recalls[:k] - recalls[k]).sum(axis=0) for k in range(1, len(recalls)))
        return np.asarray(gaps / math.comb(len(recalls), 2))


@_register
class Matthews(ConfusionMetric):
    family, meaning = "mcc", "Matthews correlation coefficient"
    largest_difference = 2.0

    def of(self, confusion: Confusion) -> Floats:
        """A constant prediction gets 0, as in scikit-learn."""
        actual, predicted = confusion.actual, confusion.predicted
        covariance = (confusion.hits * confusion.total - actual * predicted).sum(axis=0)
        first, second = ((own * (own.sum(axis=0) - own)).sum(axis=0) for own in (actual, predicted))
        spread = np.sqrt(first * second)
        return np.where(spread == 0, 0.0, ratio(covariance, spread))


@_register
class Cost(ConfusionMetric):
    family, better, meaning = "cost", "lower", "mean cost of the errors, per row"
    with_more_classes = "the mean cost of a row, by the cost matrix or else at 1 for each error"
    defaults: ClassVar[Mapping[str, float]] = {"fp": 1.0, "fn": 1.0}

    def __init__(self, name: str = "", arguments: Mapping[str, float] | None = None) -> None:
        super().__init__(name, arguments)
        self.has_prices = bool(arguments)
        self.reads_cost_matrix = not self.has_prices
        if self.has_prices:
            self.for_more_classes = "cost, with a cost matrix"
        if not all(self.arguments.values()):
            self.why_no_goal = "one kind of error is free, so a trivial rule gives the best value"

    @property
    def matrix(self) -> Floats:
        """What each decision costs, by true class and then by decision."""
        if self.has_prices:
            return np.array([[0, self.arguments["fp"]], [self.arguments["fn"], 0]])
        if self.classes.costs is None:
            return 1 - np.eye(len(self.classes))
        return np.array(self.classes.costs, np.float64)

    def called(self, call: Call) -> Metric:
        prices = {k: _price(text) for k, text in call.named.items() if k in self.defaults}
        if not any(price.column for price in prices.values()):
            return super().called(call)
        factors = {key: repr(price.factor) for key, price in prices.items()}
        self._numbers(call._replace(named=call.named | factors), self.defaults)
        return RowCost(**{"fp": Price(1.0), "fn": Price(1.0)} | prices)

    def of(self, confusion: Confusion) -> Floats:
        charges = np.moveaxis(confusion.cells, (0, 1), (-2, -1)) * self.matrix
        return ratio(charges.sum(axis=(-2, -1)), confusion.total)

    def scale(self) -> float:
        """How much more the best constant decision costs than perfect decisions do."""
        regrets = self.matrix - self.matrix.min(axis=1, keepdims=True)
        return min(float((np.array(self.classes.shares) @ regrets).min()), _LARGEST_SCALE)

    def best_cut(self, prevalence: float) -> float:
        (spared, false_alarm), (missed, hit) = self.matrix.tolist()
        fp, fn = false_alarm - spared, missed - hit
        return float(fp / (fp + fn)) if fp + fn else prevalence


class Price(NamedTuple):
    """What one kind of error costs: a number, or that number times a column of the table."""

    factor: float
    column: str = ""

    def __str__(self) -> str:
        if not self.column:
            return f"{self.factor:.12g}"
        return f"{self.factor:.12g}*" * (self.factor != 1) + as_typed(self.column)

    def of(self, amounts: Mapping[str, Floats]) -> Floats | float:
        return self.factor * amounts[self.column] if self.column else self.factor


def _price(text: str) -> Price:
    terms = [value_of(term) for term in split_list(text, "*")]
    columns = [term for term in terms if isinstance(term, str)]
    numbers = [cast(float, term) for term in terms if type(term) in (int, float)]
    if not terms or columns[1:] or "" in columns or len(columns) + len(numbers) < len(terms):
        raise InputError(
            "a cost must be a number, a column, or a number times a column, such as 0.6*amount, "
            f"got {text!r}."
        )
    return Price(float(math.prod(numbers)), *columns)


class RowCost(Metric):
    """The weighted mean of each row's own cost of its error, as in cost(fn=0.6*amount)."""

    family, better, meaning = "cost", "lower", "mean cost of the errors, at each row's own costs"
    needs = FIT
    for_more_classes = "cost, with a cost matrix"

    def __init__(self, fp: Price, fn: Price) -> None:
        super().__init__(f"cost(fp={fp},fn={fn})")
        self.fp, self.fn = fp, fn
        self.cost_columns = tuple(dict.fromkeys(price.column for price in (fp, fn) if price.column))
        self.why_no_goal = Cost("", {"fp": fp.factor, "fn": fn.factor}).why_no_goal

    @property
    def column(self) -> str:
        return self.name

    def errors(self, y: Ints, amounts: Mapping[str, Floats]) -> Floats:
        """What it would cost to predict each row wrongly."""
        return np.where(y, self.fn.of(amounts), self.fp.of(amounts))

    def stakes(self, p: Floats, amounts: Mapping[str, Floats]) -> Floats:
        """Each row's score, which is above one half where p * fn > (1 - p) * fp."""
        missed, wasted = p * self.fn.of(amounts), (1 - p) * self.fp.of(amounts)
        return np.nan_to_num(ratio(missed, missed + wasted))

    def compute(self, predictions: Predictions) -> Floats:
        cases = predictions.cases
        return cases.mean((predictions.labels != cases.y) * self.errors(cases.y, cases.amounts))

    def scale(self) -> float:
        return _LARGEST_SCALE


@_register
class InformationLoss(Metric):
    family, better, meaning = "iloss", "lower", "bits of certainty lost by the correction"
    needs_reference = True
    why_no_goal = "a model that is certain of every row gives the best value, even if it is wrong"

    def compute(self, predictions: Predictions) -> Floats:
        return predictions.information_loss()


def _mean_over_folds(
    predictions: Predictions,
    value: Callable[[Predictions], Floats],
    weight: Callable[[Predictions], Floats],
) -> Floats:
    """Compute `value` within each fold, and return the weighted mean over the folds.

    Scores of different fits cannot be ranked against each other (Forman and Scholz, 2010).
    """
    if predictions.cases.fold is None or predictions.cases.ranking == "pooled scores":
        return value(predictions)
    values = np.array([value(fold) for fold in predictions.folds])
    weights = np.array([weight(fold) for fold in predictions.folds]) * ~np.isnan(values)
    return ratio((weights * np.nan_to_num(values)).sum(axis=0), weights.sum(axis=0))


@_register
class AUC(Metric):
    """The AUC, over the pairs of rows that are of different classes and in the same fold.

    With more than two classes, it is Hand and Till's (2001) mean over the pairs of classes.
    """

    family, aliases, meaning = "auc", ("roc_auc",), "area under the ROC curve"
    with_more_classes = "Hand and Till's mean over all pairs of classes"
    only_ranks = takes_label = True
    largest_difference = 1.0

    def compute(self, predictions: Predictions) -> Floats:
        return mean_of_defined(
            _mean_over_folds(predictions, lambda fold: fold.aucs, lambda fold: fold.pair_weights)
        )


@_register
class AveragePrecision(Metric):
    """The mean over the folds, or for small folds the value on all their rows together.

    A mean over small folds is far too high, so their rows are pooled by rank within the fold.
    """

    family, aliases = "average_precision", ("pr_auc",)
    meaning = "area under the precision-recall steps"
    with_more_classes = _OVER_CLASSES
    only_ranks = pools_fold_ranks = takes_label = True
    largest_difference = 1.0

    _ENOUGH_POSITIVES, _FEWEST_ROWS, _NOTE_CEILING_BELOW = 50, 10, 0.95

    def compute(self, predictions: Predictions) -> Floats:
        cases = predictions.cases
        if cases.n_classes > 2:
            each = [self.compute_for(predictions, k) for k in range(cases.n_classes)]
            return mean_of_defined(np.array(each))
        if not self._pools(cases):
            alike = np.ones(len(cases))
            return _mean_over_folds(predictions, lambda f: f.average_precision, lambda _: alike)
        if self._has_tiny_folds(cases):
            return np.full(len(cases), math.nan)
        return replace(predictions, p=predictions.ranks_within_folds()).average_precision

    def notes(self, cases: Cases) -> list[str]:
        sides = range(cases.n_classes) if cases.n_classes > 2 else [1]
        if not any(self._pools(cases.one_class(k)) for k in sides):
            return []
        if self._has_tiny_folds(cases):
            return [
                f"{self.name} needs folds of {self._FEWEST_ROWS} rows or more. Use fewer folds."
            ]
        # A perfect model puts every positive first, and its scores do not tie.
        outcomes = cases.outcomes
        perfect = outcomes + np.linspace(0, 0.5, outcomes.size).reshape(outcomes.shape)
        ceiling = self.compute(Predictions(cases, cases.y, perfect, np.zeros(1))).item()
        note = (
            f"The folds differ in prevalence, so even a perfect model would get only "
            f"{ceiling:.2f} for {self.name}."
        )
        return [note] if ceiling < self._NOTE_CEILING_BELOW else []

    def _pools(self, cases: Cases) -> bool:
        if cases.fold is None or cases.ranking != "within folds":
            return False
        return any(fold.y.sum(axis=1).min() < self._ENOUGH_POSITIVES for _, fold in cases.folds)

    def _has_tiny_folds(self, cases: Cases) -> bool:
        return len(cases.y[0]) < self._FEWEST_ROWS * len(cases.folds)


@_register
class Brier(Metric):
    family, better, meaning = "brier", "lower", "mean squared error of the probability"
    with_more_classes = "summed over the classes"

    def compute(self, predictions: Predictions) -> Floats:
        return predictions.mean_squared_error()

    def scale(self) -> float:
        shares = self.classes.shares if len(self.classes) > 2 else self.classes.shares[1:]
        return min(sum(share * (1 - share) for share in shares), _LARGEST_SCALE)


@_register
class LogLoss(Metric):
    family, better, meaning = "log_loss", "lower", "mean negative log likelihood"
    is_clipped = True

    def compute(self, predictions: Predictions) -> Floats:
        likelihoods = predictions.p_of_own_class().clip(_EPSILON, 1 - _EPSILON)
        return predictions.cases.mean(-np.log(likelihoods))

    def scale(self) -> float:
        shares = (share for share in self.classes.shares if share > 0)
        return min(sum(-share * math.log(share) for share in shares), _LARGEST_SCALE)


@_register
class CalibrationIntercept(Metric):
    family, better, meaning = "calibration_intercept", 0.0, "shift that calibrates the logits"
    takes_label = is_against_class_0 = is_clipped = True
    for_more_classes = f"{_BY_LABEL}, because the classes' errors would cancel in a mean"

    def compute(self, predictions: Predictions) -> Floats:
        return self.compute_for(predictions, 1 if predictions.cases.n_classes == 2 else 0)

    def compute_for(self, predictions: Predictions, k: int) -> Floats:
        return predictions.calibration(k, is_slope=isinstance(self, CalibrationSlope))

    def scale(self) -> float:
        return 5.0


@_register
class CalibrationSlope(CalibrationIntercept):
    family, better, meaning = "calibration_slope", 1.0, "slope of y on the logits"
    unbiased_from = 400


@_register
class NetBenefit(Metric):
    family, meaning = "net_benefit", "true positives per row, less t/(1 - t) for each false alarm"
    defaults: ClassVar[Mapping[str, float]] = {"t": 0.5}
    for_more_classes = "cost, with a cost matrix"

    def check_argument(self, name: str, value: float) -> None:
        check_number(name, value, 0, 1, "()")

    @property
    def own_cut(self) -> float:
        return self.arguments["t"]

    def compute(self, predictions: Predictions) -> Floats:
        flagged = replace(predictions, labels=(predictions.p > self.own_cut).astype(np.int64))
        return self.of(flagged.confusion)

    def of(self, confusion: Confusion) -> Floats:
        t = self.own_cut
        (_, false_alarms), (_, hits) = confusion.cells
        return ratio(hits - false_alarms * t / (1 - t), confusion.total)

    def scale(self) -> float:
        return min(self.classes.prevalence, _LARGEST_SCALE)


@_register
class ProbaError(Metric):
    family, better, meaning = "proba_error", "lower", "root mean squared gap to the true posterior"
    with_more_classes = "taken over all rows and classes"
    needs = TRUTH
    largest_difference = 1.0
    why_no_goal = "real data has no true posterior"

    def compute(self, predictions: Predictions) -> Floats:
        return np.sqrt(predictions.mean_gap_to_truth(np.square))

    def scale(self) -> float:
        return min(self.classes.prevalence, _LARGEST_SCALE)


@_register
class FitSeconds(Metric):
    family, better, meaning = (
        "fit_seconds",
        "lower",
        "seconds to fit, including the learner under a correction",
    )
    needs = FIT
    why_no_goal = "an algorithm that learns nothing is always the fastest"
    why_no_interval = "resampling the rows does not show how the time of a fit varies"

    def compute(self, predictions: Predictions) -> Floats:
        return predictions.seconds

    def scale(self) -> float:
        return 0.0


CORE = {name: metric for name, metric in BUILT_IN.items() if name == metric.family}
"""The names that no function or grid factor of a user can have. This list is closed.

New metrics go below. A user's program may already use the name of a new metric or of an alias. The
user's function, grid factor or stored column then keeps that name.
"""


@_register
class MeanAbsoluteGap(ProbaError):
    family, meaning = "mape", "mean absolute gap to the true posterior"

    def compute(self, predictions: Predictions) -> Floats:
        return predictions.mean_gap_to_truth(np.abs)


@_register
class ObservedOverExpected(Metric):
    family, better, meaning = "oe_ratio", 1.0, "observed over expected positives"
    why_no_goal = "a constant probability can give the best value"
    for_more_classes = _BY_LABEL.replace("{name}", "calibration_intercept")

    def compute(self, predictions: Predictions) -> Floats:
        cases = predictions.cases
        return ratio(cases.sum(cases.y), cases.sum(predictions.p))


@_register
class FBeta(ConfusionMetric):
    family, meaning = "fbeta", "as f1, but recall counts beta times as much as precision"
    with_more_classes = _OVER_CLASSES
    defaults: ClassVar[Mapping[str, float]] = {"beta": 1.0}
    largest_difference = 1.0
    takes_label = True

    def check_argument(self, name: str, value: float) -> None:
        check_number(name, value, 0, 1e100, "(]")

    def of(self, confusion: Confusion) -> Floats:
        square = self.arguments["beta"] ** 2
        scores = ratio(
            (1 + square) * confusion.hits, square * confusion.actual + confusion.predicted
        )
        return confusion.over_classes(scores, 1)
