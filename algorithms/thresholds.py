"""Classifiers that cut a posterior: the base's (Threshold) or the true one (Bayes)."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple, Self, cast

import numpy as np

from algorithms.blends import tally
from algorithms.correction import KeepsPosteriors, PosteriorCorrection
from algorithms.inputs import require_two_classes
from algorithms.objectives import (
    Objective,
    ObjectiveChoice,
    amounts_for,
    facts_read_by,
    objective_metric,
    require_objective_defined,
)
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError, check_choice, check_number
from simulation_infrastructure.metrics.built_in import RowCost
from simulation_infrastructure.metrics.metric import ConfusionMetric
from simulation_infrastructure.metrics.operating_points import Constraint, Cuts
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.protocols import Tags, built_in
from simulation_infrastructure.routing.facts import (
    NO_FACTS,
    RowFacts,
)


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
        "one that comes closest was taken",
        stacklevel=2,
    )
    return constraint.nearest(cuts)[0]


class _CutStack(NamedTuple):
    cuts: Floats
    unsettled: Bools

    def predict(self, X: Floats) -> tuple[Ints, Floats]:
        return np.greater(X, self.cuts[:, None]).astype(np.int64), X.copy()


@built_in
@dataclass(eq=False)
class Threshold(PosteriorCorrection, KeepsPosteriors):
    """The base's posteriors unchanged, with class 1 predicted above a cut.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. It is not changed.
        cv: Tune the cut on out-of-fold posteriors from this many folds.
        random_state: The seed of those folds. A study supplies one.
        cut: "prevalence" (of the training set), a number from 0 to 1, or "tuned".
        objective: What a tuned cut optimises: a metric of the labels, such as "cost(fn=20)", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2. It
            turns the default cut into the one that theory gives: fp / (fp + fn) for cost, 0.5 for
            accuracy, and else the prevalence.

    Attributes:
        cut_: The cut as a number, after `fit`. None where each row has its own costs.
        factor_: With costs for each row, a row is flagged where p * fn > factor_ * (1 - p) * fp.

    Example:
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> Threshold().fit(X, y).cut_
        0.25
        >>> Threshold(objective="cost(fn=9)").fit(X, y).cut_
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

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_cut(self.cut, ("prevalence", "tuned"))
        self._metric = objective_metric(self.objective, for_a_cut=True)
        if self._metric and self._metric.constraint and not self._is_tuned:
            raise InputError(f"theory gives no cut for {self._metric.name}. Use TunedThreshold.")

    def predict(self, X: Floats) -> Ints:
        """For each row of `X`, 1 where the posterior of class 1 is above the cut, else 0."""
        return self._predict_with(X, NO_FACTS)

    def _predict_with(self, X: Floats, facts: RowFacts) -> Ints:
        p = self._posteriors(X)[:, 1]
        if (costs := self._row_costs) is None:
            return (p > cast(float, self.cut_)).astype(np.int64)
        return (costs.stakes(p, amounts_for(costs, facts)) > self._stake_cut).astype(np.int64)

    @property
    def _row_costs(self) -> RowCost | None:
        """The objective, where it gives each row a cut of its own."""
        is_chosen = isinstance(self.cut, str) and isinstance(self._metric, RowCost)
        return cast(RowCost, self._metric) if is_chosen else None

    def _require_defined(self, classes: Classes) -> None:
        if not isinstance(self.cut, str):
            classes.require_two(f"Threshold(cut={self.cut})", "its default cut, or TunedThreshold")
        require_objective_defined(self._metric, classes)

    def _wanted_facts(self) -> frozenset[str]:
        return super()._wanted_facts() | facts_read_by(self._row_costs)

    def predict_proba(self, X: Floats) -> Floats:
        """The base's posteriors for each row of `X`."""
        return self._posteriors(X)

    @property
    def _is_tuned(self) -> bool:
        return self.cut == "tuned"

    def _settle(self, X: Floats, y: Ints, facts: RowFacts) -> None:
        require_two_classes("Threshold", self._counts)
        costs = self._row_costs
        if self._is_tuned:
            posteriors, y, facts = self._tuning_rows(X, y, facts)
            p = posteriors[:, 1]
            scores = p if costs is None else costs.stakes(p, amounts_for(costs, facts))
            cut = self._tuned(scores, Objective.of(y, self._metric, facts))
        else:
            cut = 0.5 if costs else self._untuned(self._counts[1] / sum(self._counts))
        self.cut_: float | None = None if costs else cut
        if costs:
            self._stake_cut, self.factor_ = cut, max(cut, 0) / (1 - cut) if cut < 1 else math.inf

    def _untuned(self, prevalence: float) -> float:
        if not isinstance(self.cut, str):
            return float(self.cut)
        return self._metric.best_cut(prevalence) if self._metric else prevalence

    def _tuned(self, p: Floats, objective: Objective) -> float:
        """The best cut between neighbouring posteriors. Ties go to the cut nearest the neutral."""
        y, metric, weights = objective
        if metric and metric.constraint:
            return _cut_within(metric.constraint, Cuts.of(y, p, weights))
        distinct = np.unique(p)
        neutral, extremes = 0.5, []
        if metric:
            neutral = metric.best_cut(float(np.average(y, weights=weights)))
            # Flagging every row, or none, can be the best for an objective.
            extremes = [0.0 if distinct[0] > 0 else -np.finfo(float).tiny, 1.0]
        cuts = np.append((distinct[:-1] + distinct[1:]) / 2, [neutral, *extremes])
        spared = objective.weight_below(p, y == 0, cuts, "right")
        found = objective.weight_below(-p, y == 1, -cuts, "left")
        hits = np.column_stack([spared, found])
        return objective.best(cuts, hits, lambda cut: (p > cut).astype(np.int64), neutral)

    def _fits_stacks(self, n_classes: int = 2) -> bool:
        is_plain = self._metric is None or isinstance(self._metric, ConfusionMetric)
        return n_classes == 2 and is_plain and self._needs_only_posteriors()

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> _CutStack:
        counts, _, lacks_a_class = tally(X, y)
        cuts = np.array([self._untuned(share) for share in (counts[:, 1] / y.shape[1]).tolist()])
        if self._is_tuned:
            for index in np.flatnonzero(~lacks_a_class):
                cuts[index] = self._tuned(X[index], Objective(y[index], self._metric))
        return _CutStack(cuts, lacks_a_class)


@built_in
@dataclass(eq=False)
class TunedThreshold(Threshold):
    """The base's posteriors unchanged, with the cut that is best out of fold.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. It is not changed.
        cv: The folds of the training rows. None tunes on the base's own fit.
        random_state: The seed of those folds. A study supplies one.
        objective: What the cut optimises: a metric of the labels, such as "cost(fn=20)", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2.

    Attributes:
        cut_: The cut, after `fit`. None where each row has its own costs.
        factor_: With costs for each row, a row is flagged where p * fn > factor_ * (1 - p) * fp.
    """

    _: KW_ONLY
    cv: int | None = 5
    cut: float | str = field(default="tuned", init=False)


@built_in
@dataclass(eq=False)
class Bayes:
    """The DGP's true posterior, with class 1 predicted above `cut`.

    No algorithm has a better expected brier or log_loss. On a metric of the labels, such as
    gm or f1, another cut can beat it.

    Args:
        cut: A number from 0 to 1, or "prevalence" (of the training set). One half is best for
            accuracy, and "prevalence" for the mean of the two recalls.
        true_posterior: A function from X to P(y = 1) for each row. A study supplies the DGP's.

    Attributes:
        cut_: The cut as a number, after `fit`.
    """

    cut: float | str = 0.5
    _: KW_ONLY
    true_posterior: Callable[[Floats], Floats] | None = None

    name = "Bayes"

    def __post_init__(self) -> None:
        _check_cut(self.cut, ("prevalence",))

    def fit(self, X: Floats, y: Ints) -> Self:
        """Fix the cut, from the labels `y` if it is the prevalence. `X` is not used."""
        self.cut_ = float(np.mean(y) if self.cut == "prevalence" else self.cut)
        return self

    def predict(self, X: Floats) -> Ints:
        """For each row of `X`, 1 where the posterior of class 1 is above the cut, else 0."""
        return (self.predict_proba(X)[:, 1] > self.cut_).astype(np.int64)

    def predict_proba(self, X: Floats) -> Floats:
        """The posteriors, with a row for each row of `X` and a column for each class."""
        if self.true_posterior is None:
            raise InputError("Bayes needs true_posterior. A study passes it the DGP's.")
        p = np.asarray(self.true_posterior(X.copy()), dtype=np.float64)
        return p if p.ndim == 2 else np.column_stack([1 - p, p])

    def uncorrected(self) -> Self:
        """Itself, since it corrects nothing. Its ILoss is 0."""
        return self

    def _require_defined(self, classes: Classes) -> None:
        if self.cut not in (0.5, "prevalence"):
            classes.require_two(f"Bayes(cut={self.cut})", 'its default cut, or "prevalence"')
