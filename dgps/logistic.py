"""A logistic model on Gaussian features, specified by AUC and prevalence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from dgps import pcg64
from dgps.correlation import CorrelatedFeatures
from dgps.stacks import sample_one, split_at
from simulation_infrastructure.errors import check_integer, check_number
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Split, built_in, is_built_in

# The standardised score's values, to integrate over. Fine enough for the steepest slope allowed.
_SCORES = np.linspace(-9, 9, 9001)
# Far more than rounding can put between two formulas for the posterior.
_CLOSE_CALL = 1e-9


@built_in
@dataclass(eq=False)
class LogisticDGP(CorrelatedFeatures):
    """X is N(0, S), and logit P(y = 1) is intercept + slope * the sum of the features.

    S has a unit diagonal, and `correlation` among the first `n_correlated` features. Each label is
    drawn at random, so a small training set may lack a class.

    Args:
        n_train_samples: The rows of each training set.
        n_test_samples: The rows of each test set.
        n_features: The number of features.
        prevalence: The probability that a row is of class 1.
        auc: The AUC of the true posterior, from 0.5 to 0.999.
        correlation: The correlation between any two of the correlated features.
        n_correlated: How many features, from the first, are correlated. None is all.

    Attributes:
        weights: The expected shares of class 0 and class 1.
        intercept: Solved numerically, with the slope, to give `prevalence` and `auc`.
        slope: The coefficient of every feature.

    Example:
        >>> import numpy as np
        >>> LogisticDGP(prevalence=0.5).true_posterior(np.zeros((1, 2))).round(3)
        array([0.5])
    """

    n_train_samples: int = 600
    n_test_samples: int = 200
    n_features: int = 2
    prevalence: float = 0.1
    auc: float = 0.85
    correlation: float = 0.0
    n_correlated: int | None = None

    name = "logistic"

    def __post_init__(self) -> None:
        check_integer("n_train_samples", self.n_train_samples, 2)
        check_integer("n_test_samples", self.n_test_samples, 1)
        check_number("prevalence", self.prevalence, 1e-6, 1 - 1e-6)
        check_number("auc", self.auc, 0.5, 0.999)
        self._check_correlation()

    @property
    def weights(self) -> tuple[float, float]:
        return 1 - self.prevalence, self.prevalence

    @property
    def intercept(self) -> float:
        return _solve(self.prevalence, self.auc)[0]

    @property
    def slope(self) -> float:
        """The coefficient of every feature."""
        block = self._block
        variance_of_sum = self.n_features + block * (block - 1) * self.correlation
        return _solve(self.prevalence, self.auc)[1] / math.sqrt(variance_of_sum)

    def sample(self, seed: int) -> Split:
        """Draw X_train, X_test, y_train and y_test. The same `seed` gives the same data."""
        return sample_one(self, seed)

    def _sample_stack(self, seeds: Sequence[int]) -> Split:
        rows = self.n_train_samples + self.n_test_samples
        streams = pcg64.Streams(seeds)
        X = self._features(streams.draw(normals=rows * self.n_features)[1])
        *_, uniforms = streams.draw(uniforms=rows)
        y = self._labels(X.reshape(uniforms.size, -1), uniforms.ravel())
        return split_at(self.n_train_samples, X, y.reshape(uniforms.shape))

    def _labels(self, X: Floats, uniforms: Floats) -> Ints:
        """Whether each uniform is below `true_posterior`, which is slow, so settles close calls."""
        if is_built_in(type(self)):  # A subclass may have another posterior.
            excess = X @ np.full(self.n_features, -self.slope)
            excess -= self.intercept
            with np.errstate(over="ignore", under="ignore"):
                np.exp(excess, out=excess)
                excess += 1
                np.reciprocal(excess, out=excess)
            excess -= uniforms
            is_positive = excess > 0
            closest = np.abs(excess, out=excess).min()
            del excess
            if closest > _CLOSE_CALL:
                return np.asarray(is_positive, np.int64)
        return (uniforms < self.true_posterior(X)).astype(np.int64)

    def true_posterior(self, X: Floats) -> Floats:
        """P(y = 1 given x) for each row of `X`."""
        return np.asarray(np.exp(-np.logaddexp(0, -self.intercept - self.slope * X.sum(axis=1))))


@cache
def _solve(prevalence: float, auc: float) -> tuple[float, float]:
    """The intercept, and the slope on a standard normal score."""
    from scipy.optimize import brentq
    from scipy.special import expit

    mass = np.exp(-np.square(_SCORES) / 2)
    mass /= mass.sum()

    def intercept_for(slope: float) -> float:
        reach = 9 * slope + 20
        return float(
            brentq(lambda a: mass @ expit(a + slope * _SCORES) - prevalence, -reach, reach)
        )

    def excess_auc(slope: float) -> float:
        positives = mass * expit(intercept_for(slope) + slope * _SCORES)
        negatives = mass - positives
        below = negatives.cumsum() - negatives / 2
        return float(positives @ below / (positives.sum() * negatives.sum())) - auc

    slope = float(brentq(excess_auc, 0, 200, xtol=1e-9)) if auc > 0.5 + 1e-9 else 0.0
    return intercept_for(slope), slope
