"""Classifiers that decide from the base's posteriors or the true ones, and do not change them."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple, Self, cast

import numpy as np

from algorithms.blends import tally
from algorithms.correction import KeepsPosteriors, PosteriorCorrection
from algorithms.objectives import (
    Objective,
    ObjectiveChoice,
    amounts_for,
    best_candidate,
    facts_read_by,
    objective_metric,
    require_objective_defined,
)
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError, check_choice, check_number
from simulation_infrastructure.metrics.built_in import Accuracy, Cost, RowCost
from simulation_infrastructure.metrics.metric import ConfusionMetric, Metric
from simulation_infrastructure.metrics.one_class import OfClass
from simulation_infrastructure.metrics.operating_points import Constraint, Cuts
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.protocols import Tags, built_in
from simulation_infrastructure.routing.facts import NO_FACTS, RowFacts

_STEPS_OF_EXPONENT = np.arange(-100, 101) / 100
"""Tuning tries the exponent from theory plus each of these offsets."""


def _check_cut(cut: float | str, words: tuple[str, ...]) -> None:
    if isinstance(cut, str):
        check_choice("cut", cut, words)
    else:
        check_number("cut", cut, 0, 1)


def _cut_within(constraint: Constraint, cuts: Cuts) -> float:
    if (cut := constraint.cut(cuts)) is not None:
        return cut
    warnings.warn(
        f"no cut reaches a {constraint.name} of {constraint.level:g} on the training rows, so the "
        "cut that comes closest was used",
        stacklevel=2,
    )
    return constraint.nearest(cuts)[0]


class _CutStack(NamedTuple):
    cuts: Floats
    unsettled: Bools

    def predict(self, X: Floats) -> tuple[Ints, Floats]:
        return np.greater(X, self.cuts[:, None]).astype(np.int64), X.copy()


class _Decision(NamedTuple):
    """A way to choose among any number of classes, from the posteriors p / shares**exponent.

    The class with the largest adjusted posterior is chosen. With a matrix of `costs`, the class
    with the least expected cost is chosen.
    """

    shares: Floats
    exponent: float
    costs: Floats | None = None

    def labels(self, p: Floats) -> Ints:
        """Choose each row's class. A class with a share of 0 gets an adjusted posterior of 0."""
        adjusted = p / np.where(self.shares > 0, self.shares**self.exponent, np.inf)
        merits = adjusted if self.costs is None else -(adjusted @ self.costs)
        return np.asarray(merits.argmax(axis=-1))


class _DecisionStack(NamedTuple):
    decision: _Decision
    unsettled: Bools

    def predict(self, X: Floats) -> tuple[Ints, Floats]:
        return self.decision.labels(X), X.copy()


def _exponent_from_theory(metric: Metric | None) -> float:
    return 0.0 if isinstance(metric, Accuracy | Cost) else 1.0


def _reads_matrix(metric: Metric | None) -> bool:
    return isinstance(metric, Cost) and not metric.has_prices


def _is_served_by_a_cut(metric: Metric | None, classes: Classes) -> bool:
    """Whether flagging the rows above one cut of the posterior can be best for the objective.

    A cut fails under a cost matrix in which the two errors together cost no more than the two right
    decisions. The reader of cost matrices refuses such a matrix for two classes. But it can be part
    of a larger matrix, where a training set has only two of the classes.
    """
    if len(classes) == 2 and classes.costs and _reads_matrix(metric):
        (spared, false_alarm), (missed, hit) = classes.costs
        return false_alarm - spared + missed - hit > 0
    return len(classes) == 2


@built_in
@dataclass(eq=False)
class Threshold(PosteriorCorrection, KeepsPosteriors):
    """Keeps the base's posteriors, and flags the rows whose posterior is above a cut.

    With more than two classes, it predicts the class with the least expected cost for the objective
    "cost", the largest posterior p for "accuracy", and else the largest p / f, where f is the
    class's share of the training set.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. A copy of it is fitted.
        cv: The number of inner folds, to tune the cut on out-of-fold posteriors.
        random_state: The seed of the inner folds. A study supplies one.
        cut: "prevalence" (of the training set), "tuned", or for two classes a number from 0 to 1.
        objective: What a tuned cut optimises: a metric of the labels, such as "cost(fn=20)", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2. With
            the default `cut`, an objective selects the cut that theory gives: fp / (fp + fn) for
            cost, 0.5 for accuracy, and else the prevalence.

    Attributes:
        cut_: The cut as a number, after `fit`. None where no single cut decides.
        exponent_: With more than two classes, the exponent a in p / f**a. Untuned, it is 0 or 1.
        factor_: With costs for each row, a row is flagged where p * fn > factor_ * (1 - p) * fp.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> imbsim.Threshold().fit(X, y).cut_
        0.25
        >>> imbsim.Threshold(objective="cost(fn=9)").fit(X, y).cut_
        0.1
    """

    _: KW_ONLY
    cut: float | str = field(
        default="prevalence",
        metadata={"in_words": "prevalence (or what theory gives for an objective)"},
    )
    objective: ObjectiveChoice = field(
        default=None, metadata={"in_words": "gm - imb / 2 for a tuned cut"}
    )

    _imbsim_tags = Tags(takes_objective=True)
    _decision = cast(_Decision | None, None)

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_cut(self.cut, ("prevalence", "tuned"))
        self._metric = objective_metric(self.objective, for_a_cut=True)
        if self._metric and self._metric.constraint and not self._is_tuned:
            raise InputError(
                f"Threshold has no formula for the best cut for {self._metric.name}. Use "
                "TunedThreshold, which finds that cut from the training rows."
            )

    def predict(self, X: Floats) -> Ints:
        """Return the class of each row of `X`. With two classes, rows above the cut get 1."""
        return self._predict_with(X, NO_FACTS)

    def _predict_with(self, X: Floats, facts: RowFacts) -> Ints:
        if self._decision:
            return self._decision.labels(self._posteriors(X))
        p = self._posteriors(X)[:, 1]
        if (costs := self._row_costs) is None:
            return (p > cast(float, self.cut_)).astype(np.int64)
        return (costs.stakes(p, amounts_for(costs, facts)) > self._stake_cut).astype(np.int64)

    @property
    def _row_costs(self) -> RowCost | None:
        """The objective, if it has a cost for each row and so gives each row its own cut."""
        is_chosen = isinstance(self.cut, str) and isinstance(self._metric, RowCost)
        return cast(RowCost, self._metric) if is_chosen else None

    def _require_defined(self, classes: Classes) -> None:
        if not isinstance(self.cut, str):
            classes.require_two(f"Threshold(cut={self.cut})", "its default cut, or TunedThreshold")
        require_objective_defined(self._metric, classes)

    def _wanted_facts(self) -> frozenset[str]:
        return super()._wanted_facts() | facts_read_by(self._row_costs)

    def predict_proba(self, X: Floats) -> Floats:
        """Return the base's posteriors for each row of `X`."""
        return self._posteriors(X)

    @property
    def _is_tuned(self) -> bool:
        return self.cut == "tuned"

    def _settle(self, X: Floats, y: Ints, facts: RowFacts) -> None:
        classes = facts.classes_of(y)
        self._require_defined(classes)
        if isinstance(self.cut, str) and not _is_served_by_a_cut(self._metric, classes):
            self._decision = self._decided(X, y, facts, classes)
            self.cut_, self.exponent_ = cast(float | None, None), self._decision.exponent
        else:
            self._decision = None
            self._settle_cut(X, y, facts, classes)

    def _decided(self, X: Floats, y: Ints, facts: RowFacts, classes: Classes) -> _Decision:
        metric = self._metric
        costs = metric.on(classes).matrix if isinstance(metric, Cost) and classes.costs else None
        theory = _Decision(np.array(classes.shares), _exponent_from_theory(metric), costs)
        if not self._is_tuned:
            return theory
        p, y, facts = self._tuning_rows(X, y, facts)
        exponents = (0 if isinstance(metric, Cost) else 1) + _STEPS_OF_EXPONENT
        tried = (theory._replace(exponent=exponent).labels(p) for exponent in exponents)
        merits = Objective.of(y, metric, facts, classes).merits(tried)
        return theory._replace(exponent=best_candidate(exponents, merits, theory.exponent))

    def _settle_cut(self, X: Floats, y: Ints, facts: RowFacts, classes: Classes) -> None:
        costs = self._row_costs
        if self._is_tuned:
            posteriors, y, facts = self._tuning_rows(X, y, facts)
            p = posteriors[:, 1]
            scores = p if costs is None else costs.stakes(p, amounts_for(costs, facts))
            cut = self._tuned(scores, Objective.of(y, self._metric, facts, classes))
        else:
            cut = (
                0.5
                if costs
                else self._untuned(classes.prevalence, self._metric and self._metric.on(classes))
            )
        self.cut_ = None if costs else cut
        if costs:
            self._stake_cut, self.factor_ = cut, max(cut, 0) / (1 - cut) if cut < 1 else math.inf

    def _untuned(self, prevalence: float, metric: Metric | None) -> float:
        if not isinstance(self.cut, str):
            return float(self.cut)
        return metric.best_cut(prevalence) if metric else prevalence

    def _tuned(self, p: Floats, objective: Objective) -> float:
        """Return the best of the cuts that lie between neighbouring posteriors.

        A tie goes to the cut that is nearest to the cut from theory, or to 0.5 with no objective.
        """
        y, metric, weights, classes = objective
        if metric and metric.constraint:
            return _cut_within(metric.constraint, Cuts.of(y, p, weights))
        distinct = np.unique(p)
        neutral, extremes = 0.5, []
        if metric:
            neutral = metric.on(classes).best_cut(float(np.average(y, weights=weights)))
            # Flagging every row, or none, can be the best for an objective.
            extremes = [0.0 if distinct[0] > 0 else -np.finfo(float).tiny, 1.0]
        cuts = np.append((distinct[:-1] + distinct[1:]) / 2, [neutral, *extremes])
        spared = objective.weight_below(p, y == 0, cuts, "right")
        found = objective.weight_below(-p, y == 1, -cuts, "left")
        hits = np.column_stack([spared, found])
        return objective.best(cuts, hits, lambda cut: (p > cut).astype(np.int64), neutral)

    def _fits_stacks(self, n_classes: int = 2) -> bool:
        is_plain = self._metric is None or isinstance(self._metric, ConfusionMetric)
        # `_fit_stack` gets neither the names of the classes nor their costs.
        reads_classes = isinstance(self._metric, OfClass) or _reads_matrix(self._metric)
        is_quick = n_classes == 2 or not self._is_tuned
        return is_plain and is_quick and not reads_classes and self._needs_only_posteriors()

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> _CutStack | _DecisionStack:
        counts, _, lacks_a_class = tally(X, y)
        if X.ndim == 3:
            decision = _Decision(counts[:, None] / y.shape[1], _exponent_from_theory(self._metric))
            return _DecisionStack(decision, lacks_a_class)
        shares = (counts[:, 1] / y.shape[1]).tolist()
        cuts = np.array([self._untuned(share, self._metric) for share in shares])
        if self._is_tuned:
            for index in np.flatnonzero(~lacks_a_class):
                cuts[index] = self._tuned(X[index], Objective(y[index], self._metric))
        return _CutStack(cuts, lacks_a_class)


@built_in
@dataclass(eq=False)
class TunedThreshold(Threshold):
    """Keeps the base's posteriors, and flags the rows above the cut that is best out of fold.

    With more than two classes, it predicts the class with the largest p / f**a, where p is the
    posterior and f the class's share of the training set. It tunes a from 0 to 2 in steps of 0.01.
    For "cost" it takes the least expected cost after that adjustment, with a from -1 to 1.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. A copy of it is fitted.
        cv: The number of inner folds. None tunes on the base's posteriors for its training rows.
        random_state: The seed of the inner folds. A study supplies one.
        objective: What the cut optimises: a metric of the labels, such as "cost(fn=20)", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2.

    Attributes:
        cut_: The cut, after `fit`. None where no single cut decides.
        exponent_: With more than two classes, the tuned exponent a.
        factor_: With costs for each row, a row is flagged where p * fn > factor_ * (1 - p) * fp.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> imbsim.TunedThreshold(cv=None).fit(X, y).predict(X)
        array([0, 0, 0, 0, 0, 1, 1, 1])
    """

    _: KW_ONLY
    cv: int | None = 5
    cut: float | str = field(default="tuned", init=False)


@built_in
@dataclass(eq=False)
class Bayes:
    """Flags the rows whose true posterior, which the DGP gives, is above `cut`.

    No algorithm has a better expected brier or log_loss. On a metric of the labels, such as
    gm or f1, another cut can beat it.

    With more than two classes, the default cut predicts the largest posterior p, and "prevalence"
    the largest p / f, where f is the class's share of the training set. Other cuts are refused.

    Args:
        cut: A number from 0 to 1, or "prevalence" (of the training set). One half is best for
            accuracy, and "prevalence" for the mean of the two recalls.
        true_posterior: A function from X to P(y = 1) for each row, or to a column for each class.
            A study supplies the DGP's.

    Attributes:
        cut_: The cut as a number, after `fit`. None with more than two classes.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> imbsim.Bayes("prevalence", true_posterior=lambda X: X[:, 0] / 10).fit(X, y).predict(X)
        array([0, 0, 0, 1, 1, 1, 1, 1])
    """

    cut: float | str = 0.5
    _: KW_ONLY
    true_posterior: Callable[[Floats], Floats] | None = None

    name = "Bayes"

    def __post_init__(self) -> None:
        _check_cut(self.cut, ("prevalence",))

    def fit(self, X: Floats, y: Ints) -> Self:
        """Set the cut. Only the cut "prevalence" reads the labels `y`, and `X` is not used."""
        self._shares = np.bincount(np.asarray(y, np.int64)) / len(y)
        cut = float(np.mean(y) if self.cut == "prevalence" else self.cut)
        self.cut_ = cut if len(self._shares) <= 2 else None
        return self

    def predict(self, X: Floats) -> Ints:
        """Return the class of each row of `X`. With two classes, rows above the cut get 1."""
        p = self.predict_proba(X)
        if p.shape[1] == 2:
            return (p[:, 1] > cast(float, self.cut_)).astype(np.int64)
        shares = np.pad(self._shares, (0, p.shape[1] - len(self._shares)))
        self._require_defined(Classes.numbered(shares))
        return _Decision(shares, 1).labels(p) if self.cut == "prevalence" else p.argmax(axis=1)

    def predict_proba(self, X: Floats) -> Floats:
        """Return the true posteriors of each row of `X`, with a column for each class."""
        if self.true_posterior is None:
            raise InputError(
                "Bayes needs the true posterior, which a study takes from its DGP. Outside a "
                "study, give Bayes the argument true_posterior, a function of X."
            )
        p = np.asarray(self.true_posterior(X.copy()), dtype=np.float64)
        return p if p.ndim == 2 else np.column_stack([1 - p, p])

    def uncorrected(self) -> Self:
        """Return this model as its own reference. It corrects nothing, so its ILoss is 0."""
        return self

    def _require_defined(self, classes: Classes) -> None:
        if self.cut not in (0.5, "prevalence"):
            classes.require_two(f"Bayes(cut={self.cut})", 'its default cut, or "prevalence"')
