"""What the posterior rules share: blending the scores, and tuning the strength."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from algorithms.blends import Blend, BlendedStack, Terms, tally
from algorithms.correction import PosteriorCorrection
from algorithms.inputs import require_two_classes
from algorithms.kernels.rules import search_stack
from algorithms.objectives import Objective, ObjectiveChoice, objective_metric
from algorithms.tuning import TUNERS, Strengths
from simulation_infrastructure.common.errors import check_choice, check_flag, check_number
from simulation_infrastructure.metrics.functions import entropy
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Tags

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


@dataclass(eq=False)
class Rule(PosteriorCorrection):
    _: KW_ONLY
    strength: float | None = field(default=None, metadata={"in_words": "tuned on the training set"})
    objective: ObjectiveChoice = field(default=None, metadata={"in_words": "gm - imb / 2"})
    tuner: str = "algorithm1"
    published_softening: bool = False

    _imbsim_tags = Tags(takes_objective=True)
    _neutral = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        objective_metric(self.objective)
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
        self.strength_ = self._tuned(posteriors, Objective(y, objective_metric(self.objective)))

    def _tuned(self, posteriors: Floats, objective: Objective) -> float:
        strengths = Strengths(*self._centre_and_limit(), self._neutral)
        blend = self._blend(posteriors)
        return TUNERS[self.tuner](blend, objective, strengths, not self._on_libraries)

    def _fits_stacks(self) -> bool:
        is_usual_search = self.tuner == "algorithm1" and self.objective is None
        is_compiled = self.strength is not None or is_usual_search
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
class Rebalancer(Rule):
    """R_i = (1 - a) * C_i + a * t(f_i, C_i), for posteriors C and class shares f."""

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

    def _orient(self, posteriors: Floats | None, y: Ints) -> None:
        counts = self._counts
        inverse = bool(self.inverse)
        if self.inverse is None and posteriors is not None:
            minority, majority = counts.index(min(counts)), counts.index(max(counts))
            hits = np.bincount(y, posteriors.argmax(axis=1) == y).tolist()
            inverse = hits[minority] * counts[majority] > hits[majority] * counts[minority]
        self._face(inverse)

    def _face(self, inverse: bool) -> None:
        rows = sum(self._counts)
        shares = [count / rows for count in self._counts]
        self.inverse_ = inverse
        self._shares = np.array([1 - share for share in shares] if inverse else shares)

    def _tuned(self, posteriors: Floats, objective: Objective) -> float:
        if self.objective is None or self.inverse is not None:
            return super()._tuned(posteriors, objective)
        # The recalls do not tell which class another objective wants favoured.
        merits = {}
        for inverse in (self.inverse_, not self.inverse_):
            self._face(inverse)
            strength = super()._tuned(posteriors, objective)
            merits[inverse, strength] = objective.merit(self._blend(posteriors).labels(strength))
        inverse, strength = max(merits, key=merits.__getitem__)
        self._face(inverse)
        return strength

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
