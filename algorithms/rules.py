"""Posterior rebalancing (Krasanakis et al., 2017): the general rule, TIR, TPlugIn and RMT."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np

from algorithms.blends import Blend, Terms
from algorithms.correction import TrainingCorrection
from algorithms.inputs import require_two_classes
from algorithms.rebalancing import FUNCTIONS, RebalanceFunction, Rebalancer, Rule
from simulation_infrastructure.common.errors import check_choice
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import built_in

# RMT's best m is near 1, and Algorithm 1 starts in steps of 10. Where those all tie, it zooms in on
# the class ratio, from where a high ratio leaves 1 out of reach.
_RATIO_THAT_STALLS_RMT = 25.0


@built_in
@dataclass(eq=False)
class Rebalance(Rebalancer):
    """The general rule. `function` is "w/f", "1-f", "w*(1-f)", "w^f" or your own t(f, w).

    For the base's posteriors C and the training set's class shares f, class i scores

        R_i = (1 - a) * C_i + a * t(f_i, C_i)

    Scores are clipped at 0 and normalised, and the largest is predicted. a is tuned in [0, 2], or
    in [0, 1) for "1-f".

    Args:
        base: A classifier with predict_proba, or its class. LR by default. It is not changed.
        cv: Tune on out-of-fold posteriors from this many folds. None tunes on the base's own fit.
        random_state: The seed of those folds. A study supplies one.
        strength: A fixed a, 0 or more. None tunes it on the training set.
        objective: What tuning optimises: a metric of the labels, such as "cost(fn=20)", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2.
        tuner: "algorithm1", the paper's zooming search, or "exact", which tries every distinct set
            of predictions.
        published_softening: Soften confident posteriors first, as the paper's code does. For two
            classes only.
        row_strength: Scales a in each row: "entropy", or a function from the posteriors to a factor
            for each row.
        inverse: Use t(1 - f, w). With None, a tuned rule does so where the base recalls the
            minority better than the majority, or where that is better for its `objective`.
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
class TIR(Rebalancer):
    """The rule t(f, w) = w / f, with a strength tuned in [0, 2].

    For the base's posteriors C and the training set's class shares f, class i scores

        R_i = (1 - a) * C_i + a * C_i / f_i

    Scores are clipped at 0 and normalised, and the largest is predicted.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. It is not changed.
        cv: Tune on out-of-fold posteriors from this many folds. None tunes on the base's own fit.
        random_state: The seed of those folds. A study supplies one.
        strength: A fixed a, 0 or more. None tunes it on the training set.
        objective: What tuning optimises: a metric of the labels, such as "cost(fn=20)", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2.
        tuner: "algorithm1", the paper's zooming search, or "exact", which tries every distinct set
            of predictions.
        published_softening: Soften confident posteriors first, as the paper's code does. For two
            classes only.
        row_strength: Scales a in each row: "entropy", or a function from the posteriors to a factor
            for each row.
        inverse: Use t(1 - f, w). With None, a tuned rule does so where the base recalls the
            minority better than the majority, or where that is better for its `objective`.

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
class TPlugIn(Rebalancer):
    """The rule t(f, w) = 1 - f, with a strength tuned in [0, 1).

    For the base's posteriors C and the training set's class shares f, class i scores

        R_i = (1 - a) * C_i + a * (1 - f_i)

    Scores are clipped at 0 and normalised, and the largest is predicted.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. It is not changed.
        cv: Tune on out-of-fold posteriors from this many folds. None tunes on the base's own fit.
        random_state: The seed of those folds. A study supplies one.
        strength: A fixed a, in [0, 1). None tunes it on the training set.
        objective: What tuning optimises: a metric of the labels, such as "cost(fn=20)", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2.
        tuner: "algorithm1", the paper's zooming search, or "exact", which tries every distinct set
            of predictions.
        published_softening: Soften confident posteriors first, as the paper's code does. For two
            classes only.
        row_strength: Scales a in each row: "entropy", or a function from the posteriors to a factor
            for each row.
        inverse: Use t(1 - f, w). With None, a tuned rule does so where the base recalls the
            minority better than the majority, or where that is better for its `objective`.

    Attributes:
        strength_: The a in use, after `fit`.
        inverse_: Whether t(1 - f, w) is in use, after `fit`.
    """

    _function = "1-f"


@built_in
@dataclass(eq=False)
class RMT(Rule):
    """Multiplies the minority's posterior by the class ratio, the majority's by m in [0, 200].

    The two scores are normalised, and the larger is predicted. For two classes only.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. It is not changed.
        cv: Tune on out-of-fold posteriors from this many folds. None tunes on the base's own fit.
        random_state: The seed of those folds. A study supplies one.
        strength: A fixed m, 0 or more. None tunes it on the training set.
        objective: What tuning optimises: a metric of the labels, such as "cost(fn=20)", or a
            function of (y_true, y_pred) with the attribute `better`. None is gm - imb / 2.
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
