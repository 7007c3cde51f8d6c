"""Posterior rebalancing (Krasanakis et al., 2017): the general rule, TIR, TPlugIn and RMT."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from algorithms.blends import Blend, BlendedStack, Terms, tally
from algorithms.correction import PosteriorCorrection, TrainingCorrection
from algorithms.inputs import require_two_classes
from algorithms.kernels.rules import search_stack
from algorithms.tuning import TUNERS, Strengths
from simulation_infrastructure.errors import check_choice, check_flag, check_number
from simulation_infrastructure.metrics.recalls import entropy
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import built_in

RebalanceFunction = Callable[[Floats, Floats], Floats]
RowStrength = str | Callable[[Floats], Floats] | None

FUNCTIONS: dict[str, RebalanceFunction] = {
    "w/f": lambda f, w: w / f,
    "1-f": lambda f, w: (1 - f)[None].repeat(len(w), axis=0),
    "w*(1-f)": lambda f, w: w * (1 - f),
    "w^f": lambda f, w: w**f,
}

# Those that are linear in w, which a stack needs.
_TERMS: dict[str, Callable[[Floats], Terms]] = {
    "w/f": lambda f: Terms(divisor=f),
    "1-f": lambda f: Terms(factor=0.0, offset=1 - f),
    "w*(1-f)": lambda f: Terms(factor=1 - f),
}

# At a strength of 1, t = 1 - f gives every row the same scores.
_JUST_UNDER_ONE = 1 - 1e-6

# RMT's best m is near 1, and Algorithm 1 starts in steps of 10. Where those all tie, it zooms in on
# the class ratio, from where a high ratio leaves 1 out of reach.
_RATIO_THAT_STALLS_RMT = 25.0


@dataclass(eq=False)
class _Rule(PosteriorCorrection):
    _: KW_ONLY
    strength: float | None = None
    tuner: str = "algorithm1"
    published_softening: bool = False

    _neutral = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("tuner", self.tuner, tuple(TUNERS))
        check_flag("published_softening", self.published_softening)
        if self.strength is not None:
            check_number("strength", self.strength, 0, math.inf, "[)")

    def predict(self, X: Floats) -> Ints:
        """The class with the largest score, for each row of `X`."""
        return self._predictions(X)[0]

    def predict_proba(self, X: Floats) -> Floats:
        """The normalised scores, with a row for each row of `X` and a column for each class."""
        return self._predictions(X)[1]

    def _predictions(self, X: Floats) -> tuple[Ints, Floats]:
        blend = self._blend(self._softened(self._posteriors(X)))
        return blend.predict(self.strength_, not self._on_libraries)

    def _settle(self, X: Floats, y: Ints) -> None:
        if self.strength is not None:
            self._orient(None, y)
            self.strength_ = float(self.strength)
            return
        posteriors = self._softened(self._tuning_posteriors(X, y))
        self._orient(posteriors, y)
        strengths = Strengths(*self._centre_and_limit(), self._neutral)
        self.strength_ = TUNERS[self.tuner](
            self._blend(posteriors), y, strengths, not self._on_libraries
        )

    def _fits_stacks(self) -> bool:
        is_compiled = self.strength is not None or self.tuner == "algorithm1"
        return is_compiled and not self.published_softening and self._needs_only_posteriors()

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> BlendedStack:
        counts, hits, lacks_a_class = tally(X, y)
        terms, strengths = self._orient_stack(counts, hits)
        packed = terms.packed(len(X))
        if self.strength is None:
            ends = np.empty((4, X.shape[1]))
            search_stack(X, packed, y, *self._centre_and_limit(), ends, strengths)
        else:
            strengths[:] = self.strength
        return BlendedStack(packed, strengths, lacks_a_class)

    def _softened(self, posteriors: Floats) -> Floats:
        if not self.published_softening:
            return posteriors
        require_two_classes("published_softening", self._counts)
        return soften_as_published(posteriors)

    @abstractmethod
    def _orient(self, posteriors: Floats | None, y: Ints) -> None:
        """Decide which class to favour. `posteriors` is None where the strength is fixed."""

    @abstractmethod
    def _blend(self, posteriors: Floats) -> Blend: ...

    @abstractmethod
    def _orient_stack(self, counts: Ints, hits: Ints) -> tuple[Terms, Floats]:
        """`_orient` and `_blend` for each dataset's tally, with its neutral strength."""

    @abstractmethod
    def _centre_and_limit(self) -> tuple[float, float]: ...


def soften_as_published(posteriors: Floats) -> Floats:
    """The undocumented step in the paper's code: confident rows get (2L + 5) / (2L + 10).

    L is the likelier class's log-odds. Confident means under 0.1 bit, and not exactly 0 or 1.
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
class _Rebalancer(_Rule):
    """R_i = (1 - a) * C_i + a * t(f_i, C_i), for posteriors C and class shares f."""

    _: KW_ONLY
    row_strength: RowStrength = None
    inverse: bool | None = None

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

    def _orient(self, posteriors: Floats | None, y: Ints) -> None:
        counts = self._counts
        self.inverse_ = bool(self.inverse)
        if self.inverse is None and posteriors is not None:
            minority, majority = counts.index(min(counts)), counts.index(max(counts))
            hits = np.bincount(y, posteriors.argmax(axis=1) == y).tolist()
            self.inverse_ = hits[minority] * counts[majority] > hits[majority] * counts[minority]
        shares = [count / len(y) for count in counts]
        self._shares = np.array([1 - share for share in shares] if self.inverse_ else shares)

    def _blend(self, posteriors: Floats) -> Blend:
        function = self._function
        if isinstance(function, str):
            target = FUNCTIONS[function](self._shares, posteriors)
        else:
            given = function(self._shares.copy(), posteriors.copy())
            target = _checked("function", given, posteriors.shape)
        if self.row_strength is not None:
            scales = (
                self.row_strength(posteriors.copy())
                if callable(self.row_strength)
                else entropy(posteriors) / math.log2(posteriors.shape[1])
            )
            scales = _checked("row_strength", scales, (len(posteriors),))[:, None]
            target = (1 - scales) * posteriors + scales * target
        return Blend(posteriors, target)

    def _fits_stacks(self) -> bool:
        is_linear = isinstance(self._function, str) and self._function in _TERMS
        return is_linear and self.row_strength is None and super()._fits_stacks()

    def _orient_stack(self, counts: Ints, hits: Ints) -> tuple[Terms, Floats]:
        negatives, positives = counts[:, :1], counts[:, 1:]
        shares = counts / (negatives + positives)
        if self.inverse is None and self.strength is None:
            lead_of_positives = hits[:, 1:] * negatives - hits[:, :1] * positives
            is_inverse = np.sign(negatives - positives) * lead_of_positives > 0
            shares = np.where(is_inverse, 1 - shares, shares)
        elif self.inverse:
            shares = 1 - shares
        return _TERMS[str(self._function)](shares), np.full(len(counts), self._neutral)

    def _centre_and_limit(self) -> tuple[float, float]:
        return 1.0, _JUST_UNDER_ONE if self._function == "1-f" else 2.0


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
class Rebalance(_Rebalancer):
    """The general rule. `function` is "w/f", "1-f", "w*(1-f)", "w^f" or your own t(f, w).

    For the base's posteriors C and the training set's class shares f, class i scores

        R_i = (1 - a) * C_i + a * t(f_i, C_i)

    Scores are clipped at 0 and normalised, and the largest is predicted. a is tuned in [0, 2], or
    in [0, 1) for "1-f".

    Args:
        base: A classifier with predict_proba, or its class. LR by default. It is not changed.
        cv: Tune on out-of-fold posteriors from this many folds. None tunes on the base's own fit.
        random_state: The seed of those folds. A study supplies one.
        strength: A fixed a, 0 or more. None tunes it to maximise gm - imb / 2 on the training set.
        tuner: "algorithm1", the paper's zooming search, or "exact", which tries every distinct set
            of predictions.
        published_softening: Soften confident posteriors first, as the paper's code does. For two
            classes only.
        row_strength: Scales a in each row: "entropy", or a function from the posteriors to a factor
            for each row.
        inverse: Use t(1 - f, w). With None, a tuned rule does so where the base recalls the
            minority better than the majority.
        function: One of those names, or t(f, w) on the array of shares and the table of posteriors.
            It should fall with f, and not fall with w.

    Attributes:
        strength_: The a in use, after `fit`.
        inverse_: Whether t(1 - f, w) is in use, after `fit`.

    Example:
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> Rebalance(function=lambda f, w: w / f, strength=1).fit(X, y).predict(X)
        array([0, 0, 0, 0, 0, 1, 1, 1])
    """

    _: KW_ONLY
    function: str | RebalanceFunction = "w/f"

    def __post_init__(self) -> None:
        if not callable(self.function):
            check_choice("function", self.function, tuple(FUNCTIONS))
        super().__post_init__()

    @property
    def _function(self) -> str | RebalanceFunction:
        return self.function


@built_in
@dataclass(eq=False)
class TIR(_Rebalancer):
    """The rule t(f, w) = w / f, with a strength tuned in [0, 2].

    For the base's posteriors C and the training set's class shares f, class i scores

        R_i = (1 - a) * C_i + a * C_i / f_i

    Scores are clipped at 0 and normalised, and the largest is predicted.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. It is not changed.
        cv: Tune on out-of-fold posteriors from this many folds. None tunes on the base's own fit.
        random_state: The seed of those folds. A study supplies one.
        strength: A fixed a, 0 or more. None tunes it to maximise gm - imb / 2 on the training set.
        tuner: "algorithm1", the paper's zooming search, or "exact", which tries every distinct set
            of predictions.
        published_softening: Soften confident posteriors first, as the paper's code does. For two
            classes only.
        row_strength: Scales a in each row: "entropy", or a function from the posteriors to a factor
            for each row.
        inverse: Use t(1 - f, w). With None, a tuned rule does so where the base recalls the
            minority better than the majority.

    Attributes:
        strength_: The a in use, after `fit`.
        inverse_: Whether t(1 - f, w) is in use, after `fit`.

    Example:
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> TIR(strength=0).fit(X, y).predict(X)
        array([0, 0, 0, 0, 0, 0, 1, 1])
        >>> TIR().fit(X, y).predict(X)
        array([0, 0, 0, 0, 0, 1, 1, 1])
    """

    _function = "w/f"


@built_in
@dataclass(eq=False)
class TPlugIn(_Rebalancer):
    """The rule t(f, w) = 1 - f, with a strength tuned in [0, 1).

    For the base's posteriors C and the training set's class shares f, class i scores

        R_i = (1 - a) * C_i + a * (1 - f_i)

    Scores are clipped at 0 and normalised, and the largest is predicted.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. It is not changed.
        cv: Tune on out-of-fold posteriors from this many folds. None tunes on the base's own fit.
        random_state: The seed of those folds. A study supplies one.
        strength: A fixed a, in [0, 1). None tunes it to maximise gm - imb / 2 on the training set.
        tuner: "algorithm1", the paper's zooming search, or "exact", which tries every distinct set
            of predictions.
        published_softening: Soften confident posteriors first, as the paper's code does. For two
            classes only.
        row_strength: Scales a in each row: "entropy", or a function from the posteriors to a factor
            for each row.
        inverse: Use t(1 - f, w). With None, a tuned rule does so where the base recalls the
            minority better than the majority.

    Attributes:
        strength_: The a in use, after `fit`.
        inverse_: Whether t(1 - f, w) is in use, after `fit`.
    """

    _function = "1-f"


@built_in
@dataclass(eq=False)
class RMT(_Rule):
    """Multiplies the minority's posterior by the class ratio, the majority's by m in [0, 200].

    The two scores are normalised, and the larger is predicted. For two classes only.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. It is not changed.
        cv: Tune on out-of-fold posteriors from this many folds. None tunes on the base's own fit.
        random_state: The seed of those folds. A study supplies one.
        strength: A fixed m, 0 or more. None tunes it to maximise gm - imb / 2 on the training set.
        tuner: "algorithm1", the paper's zooming search, or "exact", which tries every distinct set
            of predictions.
        published_softening: Soften confident posteriors first, as the paper's code does. For two
            classes only.

    Attributes:
        strength_: The m in use, after `fit`.
    """

    def _orient(self, posteriors: Floats | None, y: Ints) -> None:
        require_two_classes("RMT", self._counts)
        self._ratio = self._neutral = max(self._counts) / min(self._counts)
        self._minority = int(self._counts[1] <= self._counts[0])

    def _blend(self, posteriors: Floats) -> Blend:
        start, target = np.zeros(posteriors.shape), posteriors.copy()
        start[:, self._minority] = target[:, self._minority] = (
            posteriors[:, self._minority] * self._ratio
        )
        return Blend(start, target)

    def _orient_stack(self, counts: Ints, hits: Ints) -> tuple[Terms, Floats]:
        negatives, positives = counts[:, :1], counts[:, 1:]
        ratios = np.maximum(negatives / positives, positives / negatives)
        weights = ratios * ((positives <= negatives) == (False, True))
        return Terms(weights, np.maximum(weights, 1.0)), ratios[:, 0]

    def _centre_and_limit(self) -> tuple[float, float]:
        return 100.0, 200.0

    def _stalling_ratio(self) -> float:
        is_searched = self.strength is None and self.tuner == "algorithm1"
        # Over a base that was trained on balanced classes, the best m is near the ratio itself.
        is_balanced = isinstance(self.base, TrainingCorrection)
        return _RATIO_THAT_STALLS_RMT if is_searched and not is_balanced else math.inf
