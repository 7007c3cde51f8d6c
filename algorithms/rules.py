"""Posterior rebalancing (Krasanakis et al., 2017): the general rule, TIR, TPlugIn and RMT."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from algorithms.blends import Blend, BlendedStack, Terms, tally
from algorithms.correction import PosteriorCorrection, TrainingCorrection, TuningRows
from algorithms.inputs import require_two_classes
from algorithms.kernels.many_class_rules import search_many
from algorithms.kernels.two_class_rules import search_stack
from algorithms.objectives import (
    Objective,
    ObjectiveChoice,
    facts_read_by,
    objective_metric,
    require_objective_defined,
)
from algorithms.strength_search import TUNERS, Strengths
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import check_choice, check_flag, check_number
from simulation_infrastructure.metrics.functions import entropy
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.protocols import Tags, built_in
from simulation_infrastructure.routing.facts import RowFacts

RebalanceFunction = Callable[[Floats, Floats], Floats]
RowStrength = str | Callable[[Floats], Floats] | None

# The built-in functions t(f, w) that are linear in w, and so can be fitted on a stack.
_LINEAR_FUNCTIONS: dict[str, Callable[[Floats], Terms]] = {
    "w/f": lambda f: Terms(divisor=f),
    "1-f": lambda f: Terms(factor=0.0, offset=1 - f),
    "w*(1-f)": lambda f: Terms(factor=1 - f),
}
FUNCTIONS = (*_LINEAR_FUNCTIONS, "w^f")

# At a strength of 1, t = 1 - f gives every row the same scores.
_JUST_UNDER_ONE = 1 - 1e-6

# RMT's best m is near 1, but Algorithm 1 starts in steps of 10. If those steps all tie, the search
# zooms in on the class ratio, and from a ratio this high it cannot get back to 1.
_RATIO_THAT_STALLS_RMT = 25.0


@dataclass(eq=False)
class Rule(PosteriorCorrection):
    """A rule blends the base's posteriors into new scores, at a given or tuned strength.

    Methods that take `counts` and `hits` serve one dataset and a stack alike. Both arrays have a
    row for each dataset and a column for each class. `counts` holds the training rows, and `hits`
    the training rows that the base predicts correctly.
    """

    _: KW_ONLY
    strength: float | None = field(default=None, metadata={"in_words": "tuned on the training set"})
    objective: ObjectiveChoice = field(default=None, metadata={"in_words": "gm - imb / 2"})
    tuner: str = "algorithm1"
    published_softening: bool = False

    _imbsim_tags = Tags(takes_objective=True, distorts_posteriors=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        objective_metric(self.objective)
        check_choice("tuner", self.tuner, tuple(TUNERS))
        check_flag("published_softening", self.published_softening)
        if self.strength is not None:
            check_number("strength", self.strength, 0, math.inf, "[)")

    def predict(self, X: Floats) -> Ints:
        """Return the class with the largest score, for each row of `X`."""
        return self._predictions(X)[0]

    def predict_proba(self, X: Floats) -> Floats:
        """Return the scores of each row of `X`, scaled to sum to 1. Each class has a column."""
        return self._predictions(X)[1]

    def _predictions(self, X: Floats) -> tuple[Ints, Floats]:
        blend = self._blend(self._softened(self._posteriors(X)))
        return blend.predict(self.strength_, not self._on_libraries)

    def _require_defined(self, classes: Classes) -> None:
        if self.published_softening:
            classes.require_two("published_softening", "the rule without that option")
        require_objective_defined(objective_metric(self.objective), classes)

    def _wanted_facts(self) -> frozenset[str]:
        return super()._wanted_facts() | facts_read_by(objective_metric(self.objective))

    @property
    def _is_tuned(self) -> bool:
        return self.strength is None

    def _settle(self, X: Floats, y: Ints, facts: RowFacts) -> None:
        if self.strength is not None:
            self._orient(None)
            self.strength_ = float(self.strength)
            return
        rows = self._tuning_rows(X, y, facts)
        rows = rows._replace(posteriors=self._softened(rows.posteriors))
        self._orient(rows)
        metric = objective_metric(self.objective)
        objective = Objective.of(rows.y, metric, rows.facts, facts.classes_of(y))
        self.strength_ = self._tuned(rows.posteriors, objective)

    def _tuned(self, posteriors: Floats, objective: Objective) -> float:
        neutral = self._neutral_strengths(np.array([self._counts])).item()
        strengths = Strengths(*self._centre_and_limit(), neutral)
        blend = self._blend(posteriors)
        return TUNERS[self.tuner](blend, objective, strengths, not self._on_libraries)

    def _fits_stacks(self, n_classes: int = 2) -> bool:
        is_usual_search = self.tuner == "algorithm1" and self.objective is None
        is_compiled = self.strength is not None or is_usual_search
        return is_compiled and not self.published_softening and self._needs_only_posteriors()

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> BlendedStack:
        counts, hits, lacks_a_class = tally(X, y)
        packed = self._terms(counts, hits).packed(*counts.shape)
        strengths = self._neutral_strengths(counts)
        if self.strength is not None:
            strengths[:] = self.strength
        elif X.ndim == 2:
            ends = np.empty((4, X.shape[1]))
            search_stack(X, packed, y, *self._centre_and_limit(), ends, strengths)
        else:
            ends = np.empty((2, *X.shape[1:]))
            search_many(X, packed, y, lacks_a_class, *self._centre_and_limit(), ends, strengths)
        return BlendedStack(packed, strengths, lacks_a_class)

    def _softened(self, posteriors: Floats) -> Floats:
        if not self.published_softening:
            return posteriors
        require_two_classes("published_softening", self._counts)
        return soften_as_published(posteriors)

    @abstractmethod
    def _orient(self, rows: TuningRows | None) -> None:
        """Decide which class to favour. `rows` is None where the strength is fixed."""

    @abstractmethod
    def _blend(self, posteriors: Floats) -> Blend:
        """Return the Blend that gives the fitted rule's scores at any strength."""

    @abstractmethod
    def _terms(self, counts: Ints, hits: Ints) -> Terms:
        """Return the terms of the rule's formula for each dataset."""

    def _neutral_strengths(self, counts: Ints) -> Floats:
        """Return, for each dataset, the strength that leaves the base's posteriors unchanged."""
        return np.zeros(len(counts))

    @abstractmethod
    def _centre_and_limit(self) -> tuple[float, float]:
        """Return the strength at which the search starts, and the largest that it may try."""


def soften_as_published(posteriors: Floats) -> Floats:
    """Make confident posteriors less extreme, as the paper's code does but its text does not say.

    In a confident row, the likelier class gets (2L + 5) / (2L + 10), where L is its log-odds. A row
    is confident if its entropy is under 0.1 bit and its posteriors are not exactly 0 and 1.
    """
    likelier = posteriors.max(axis=1)
    rows = np.flatnonzero((entropy(posteriors) < 0.1) & (likelier < 1))
    log_odds = np.log(likelier[rows] / (1 - likelier[rows]))
    share = (2 * log_odds + 5) / (2 * log_odds + 10)
    winner = posteriors[rows].argmax(axis=1)
    softened = posteriors.copy()
    softened[rows, winner], softened[rows, 1 - winner] = share, 1 - share
    return softened


@dataclass(eq=False)
class Rebalancer(Rule):
    """A rule in which class i scores (1 - a) * C_i + a * t(f_i, C_i).

    C holds the base's posteriors, f holds the class shares, and a is the strength.
    """

    _: KW_ONLY
    row_strength: RowStrength = None
    inverse: bool | None = field(default=None, metadata={"in_words": "chosen in tuning"})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.row_strength is not None and not callable(self.row_strength):
            check_choice("row_strength", self.row_strength, ("entropy",))
        if self.inverse is not None:
            check_flag("inverse", self.inverse)
        if self.strength is not None and self._function == "1-f":
            check_number("strength", self.strength, 0, 1, "[)")

    @property
    @abstractmethod
    def _function(self) -> str | RebalanceFunction: ...

    def _orient(self, rows: TuningRows | None) -> None:
        inverse = bool(self.inverse)
        if self.inverse is None and rows is not None:
            y, weights = rows.y, rows.facts.sample_weight
            is_right = (rows.posteriors.argmax(axis=1) == y) * (1.0 if weights is None else weights)
            totals, hits = np.bincount(y, weights), np.bincount(y, is_right)
            inverse = _favours_minority(totals[None, totals > 0], hits[None, totals > 0]).item()
        self._set_inverse(inverse)

    def _set_inverse(self, inverse: bool) -> None:
        self.inverse_, self._shares = inverse, _class_shares(np.array(self._counts), inverse)

    def _tuned(self, posteriors: Floats, objective: Objective) -> float:
        if self.objective is None or self.inverse is not None:
            return super()._tuned(posteriors, objective)
        # With another objective, the recalls do not show which class to favour. So try both.
        merits = {}
        for inverse in (self.inverse_, not self.inverse_):
            self._set_inverse(inverse)
            strength = super()._tuned(posteriors, objective)
            labels = self._blend(posteriors).labels(strength)
            merits[inverse, strength] = objective.merits([labels]).item()
        inverse, strength = max(merits, key=merits.__getitem__)
        self._set_inverse(inverse)
        return strength

    def _blend(self, posteriors: Floats) -> Blend:
        function, shares = self._function, self._shares.copy()
        if callable(function):
            target = _checked("function", function(shares, posteriors.copy()), posteriors.shape)
        elif function == "w^f":
            target = posteriors**shares
        else:
            target = _LINEAR_FUNCTIONS[function](shares).target(posteriors)
        if self.row_strength is not None:
            scales = (
                self.row_strength(posteriors.copy())
                if callable(self.row_strength)
                else entropy(posteriors) / math.log2(posteriors.shape[1])
            )
            scales = _checked("row_strength", scales, (len(posteriors),))[:, None]
            target = (1 - scales) * posteriors + scales * target
        return Blend(posteriors, target)

    def _fits_stacks(self, n_classes: int = 2) -> bool:
        is_linear = isinstance(self._function, str) and self._function in _LINEAR_FUNCTIONS
        return is_linear and self.row_strength is None and super()._fits_stacks(n_classes)

    def _terms(self, counts: Ints, hits: Ints) -> Terms:
        is_chosen = self.inverse is None and self.strength is None
        inverse = _favours_minority(counts, hits)[:, None] if is_chosen else bool(self.inverse)
        return _LINEAR_FUNCTIONS[str(self._function)](_class_shares(counts, inverse))

    def _centre_and_limit(self) -> tuple[float, float]:
        return 1.0, _JUST_UNDER_ONE if self._function == "1-f" else 2.0


def _class_shares(counts: Ints, inverse: Bools | bool) -> Floats:
    """Return the f of t(f, w): each class's share of the rows, or 1 - share for an inverse rule."""
    shares = counts / counts.sum(axis=-1, keepdims=True)
    return np.where(inverse, 1 - shares, shares)


def _favours_minority(counts: Ints | Floats, hits: Ints | Floats) -> Bools:
    """For each dataset, whether the base recalls the smallest class better than the largest."""
    datasets = np.arange(len(counts))
    minority, majority = (datasets, counts.argmin(axis=1)), (datasets, counts.argmax(axis=1))
    return np.asarray(hits[minority] * counts[majority] > hits[majority] * counts[minority])


def _checked(name: str, values: Floats, shape: tuple[int, ...]) -> Floats:
    try:
        checked = np.array(np.broadcast_to(values, shape), dtype=np.float64, order="C")
    except ValueError:
        raise ValueError(f"{name} must return shape {shape}, got {np.shape(values)}") from None
    if not np.isfinite(checked).all():
        raise ValueError(f"{name} returned NaN or infinite values")
    return checked


@built_in
@dataclass(eq=False)
class Rebalance(Rebalancer):
    """Rebalances the base's posteriors w by any function t(f, w) of them and the class shares f.

    For the base's posteriors C and the training set's class shares f, class i scores

        R_i = (1 - a) * C_i + a * t(f_i, C_i)

    Scores are clipped at 0 and normalised, and the largest is predicted. The strength a is tuned in
    [0, 2], or in [0, 1) for the function "1-f".

    Args:
        base: A classifier with predict_proba, or its class. LR by default. A copy of it is fitted.
        cv: The number of inner folds, to tune on out-of-fold posteriors. None tunes on the base's
            posteriors for its own training rows.
        random_state: The seed of the inner folds. A study supplies one.
        strength: A fixed strength a, 0 or more. None tunes it on the training set.
        objective: What tuning optimises: a metric of the labels, such as "cost(fn=20)", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2.
        tuner: "algorithm1", the paper's zooming search, or "exact", which tries every distinct set
            of predictions.
        published_softening: Soften confident posteriors first, as the paper's code does. For two
            classes only.
        row_strength: Scales a in each row: "entropy", or a function from the posteriors to a factor
            for each row.
        inverse: Whether to favour the large classes, by using t(1 - f, w). With None, a tuned rule
            does so if the base recalls the minority better than the majority, or if that is better
            for the `objective`.
        function: "w/f", "1-f", "w*(1-f)", "w^f", or your own t(f, w), which gets the array of class
            shares and the table of posteriors. t should fall as f rises, and not fall as w rises.

    Attributes:
        strength_: The strength a in use, after `fit`.
        inverse_: Whether t(1 - f, w) is in use, after `fit`.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> imbsim.Rebalance(function=lambda f, w: w / f, strength=1).fit(X, y).predict(X)
        array([0, 0, 0, 0, 0, 1, 1, 1])
    """

    _: KW_ONLY
    function: str | RebalanceFunction = "w/f"

    def __post_init__(self) -> None:
        if not callable(self.function):
            check_choice("function", self.function, FUNCTIONS)
        super().__post_init__()

    @property
    def _function(self) -> str | RebalanceFunction:
        return self.function


@built_in
@dataclass(eq=False)
class TIR(Rebalancer):
    """Mixes each posterior with that posterior divided by its class's share, at a tuned strength.

    For the base's posteriors C and the training set's class shares f, class i scores

        R_i = (1 - a) * C_i + a * C_i / f_i

    This is Rebalance with t(f, w) = w / f. The strength a is tuned in [0, 2]. Scores are clipped at
    0 and normalised, and the largest is predicted.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. A copy of it is fitted.
        cv: The number of inner folds, to tune on out-of-fold posteriors. None tunes on the base's
            posteriors for its own training rows.
        random_state: The seed of the inner folds. A study supplies one.
        strength: A fixed strength a, 0 or more. None tunes it on the training set.
        objective: What tuning optimises: a metric of the labels, such as "cost(fn=20)", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2.
        tuner: "algorithm1", the paper's zooming search, or "exact", which tries every distinct set
            of predictions.
        published_softening: Soften confident posteriors first, as the paper's code does. For two
            classes only.
        row_strength: Scales a in each row: "entropy", or a function from the posteriors to a factor
            for each row.
        inverse: Whether to favour the large classes, by using t(1 - f, w). With None, a tuned rule
            does so if the base recalls the minority better than the majority, or if that is better
            for the `objective`.

    Attributes:
        strength_: The strength a in use, after `fit`.
        inverse_: Whether t(1 - f, w) is in use, after `fit`.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> imbsim.TIR(strength=0).fit(X, y).predict(X)
        array([0, 0, 0, 0, 0, 0, 1, 1])
        >>> imbsim.TIR().fit(X, y).predict(X)
        array([0, 0, 0, 0, 0, 1, 1, 1])
    """

    _function = "w/f"


@built_in
@dataclass(eq=False)
class TPlugIn(Rebalancer):
    """Mixes each posterior with 1 minus its class's share, at a tuned strength.

    For the base's posteriors C and the training set's class shares f, class i scores

        R_i = (1 - a) * C_i + a * (1 - f_i)

    This is Rebalance with t(f, w) = 1 - f. The strength a is tuned in [0, 1). Scores are clipped at
    0 and normalised, and the largest is predicted.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. A copy of it is fitted.
        cv: The number of inner folds, to tune on out-of-fold posteriors. None tunes on the base's
            posteriors for its own training rows.
        random_state: The seed of the inner folds. A study supplies one.
        strength: A fixed strength a, in [0, 1). None tunes it on the training set.
        objective: What tuning optimises: a metric of the labels, such as "cost(fn=20)", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2.
        tuner: "algorithm1", the paper's zooming search, or "exact", which tries every distinct set
            of predictions.
        published_softening: Soften confident posteriors first, as the paper's code does. For two
            classes only.
        row_strength: Scales a in each row: "entropy", or a function from the posteriors to a factor
            for each row.
        inverse: Whether to favour the large classes, by using t(1 - f, w). With None, a tuned rule
            does so if the base recalls the minority better than the majority, or if that is better
            for the `objective`.

    Attributes:
        strength_: The strength a in use, after `fit`.
        inverse_: Whether t(1 - f, w) is in use, after `fit`.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> imbsim.TPlugIn().fit(X, y).predict(X)
        array([0, 0, 0, 0, 0, 1, 1, 1])
    """

    _function = "1-f"


@built_in
@dataclass(eq=False)
class RMT(Rule):
    """Multiplies the minority's posterior by the class ratio, and the majority's by a tuned m.

    The strength m is tuned in [0, 200]. The two scores are normalised, and the larger is predicted.
    For two classes only.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. A copy of it is fitted.
        cv: The number of inner folds, to tune on out-of-fold posteriors. None tunes on the base's
            posteriors for its own training rows.
        random_state: The seed of the inner folds. A study supplies one.
        strength: A fixed strength m, 0 or more. None tunes it on the training set.
        objective: What tuning optimises: a metric of the labels, such as "cost(fn=20)", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2.
        tuner: "algorithm1", the paper's zooming search, or "exact", which tries every distinct set
            of predictions.
        published_softening: Soften confident posteriors first, as the paper's code does. For two
            classes only.

    Attributes:
        strength_: The strength m in use, after `fit`.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> imbsim.RMT(strength=1).fit(X, y).predict(X)
        array([0, 0, 0, 0, 0, 1, 1, 1])
    """

    def _require_defined(self, classes: Classes) -> None:
        classes.require_two("RMT", "TIR or TPlugIn")
        super()._require_defined(classes)

    def _orient(self, rows: TuningRows | None) -> None:
        require_two_classes("RMT", self._counts)

    def _blend(self, posteriors: Floats) -> Blend:
        terms = self._terms(np.array([self._counts]))
        return Blend(terms.start(posteriors), terms.target(posteriors))

    def _terms(self, counts: Ints, hits: Ints | None = None) -> Terms:
        is_minority = (counts[:, 1:] <= counts[:, :1]) == (False, True)
        weights = self._neutral_strengths(counts)[:, None] * is_minority
        return Terms(weight=weights, factor=np.maximum(weights, 1.0))

    def _neutral_strengths(self, counts: Ints) -> Floats:
        """Return the class ratio, at which both posteriors are multiplied by the same number."""
        return np.asarray(counts.max(axis=1) / counts.min(axis=1))

    def _centre_and_limit(self) -> tuple[float, float]:
        return 100.0, 200.0

    def _stalling_ratio(self) -> float:
        """Return the class ratio from which the search may miss the best m, or else infinity."""
        is_searched = self.strength is None and self.tuner == "algorithm1"
        # Over a base that was trained on balanced classes, the best m is near the ratio itself.
        is_balanced = isinstance(self.base, TrainingCorrection)
        return _RATIO_THAT_STALLS_RMT if is_searched and not is_balanced else math.inf
