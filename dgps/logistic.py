"""A logistic model on Gaussian features, specified by AUC and prevalence or by coefficients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from dgps import pcg64
from dgps.arguments import LARGEST_COEFFICIENT, RAREST, items_in_order
from dgps.correlation import CorrelatedFeatures
from dgps.seeds import Seed
from dgps.sobol import Population, equally_weighted, shifted_points
from dgps.stacks import sample_one, split_at, with_noise
from simulation_infrastructure.common.errors import InputError, check_integer, check_number, counted
from simulation_infrastructure.compat.later_arguments import described, forget_unused
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Split, built_in, is_built_in

# The grid on which the standardised score is integrated. It is fine enough for the steepest slope.
_SCORES = np.linspace(-9, 9, 9001)
# Rounding makes two formulas for the posterior differ by far less than this.
_CLOSE_CALL = 1e-9


@built_in
@dataclass(eq=False)
class LogisticDGP(CorrelatedFeatures):
    """X is N(0, S), and logit P(y = 1) is intercept + X @ coefficients.

    S has a unit diagonal, and `correlation` among the first `n_correlated` features. Each label is
    drawn at random, so a small training set may lack a class.

    Args:
        n_train_samples: The rows of each training set.
        n_test_samples: The rows of each test set.
        n_features: The number of features, not counting the noise features. With `beta`, the
            number of coefficients is used.
        prevalence: The probability that a row is of class 1.
        auc: The AUC of the true posterior, from 0.5 to 0.999.
        correlation: The correlation between any two of the correlated features.
        n_correlated: How many features, from the first, are correlated. None means all.
        beta: The intercept and then each feature's coefficient, in place of `auc` and `prevalence`.
            The attributes `auc` and `prevalence` are then unused. Read `weights[1]` instead.
        n_noise_features: The number of extra features that have no effect. They are independent,
            standard normal and come last. Adding them changes no other feature and no label.

    Attributes:
        weights: The expected shares of class 0 and class 1.
        intercept: The first number of `beta`. Without `beta`, the intercept and the slope are
            found numerically, so that they give `prevalence` and `auc`.
        coefficients: One for each column of X, and 0 for a noise feature.
        slope: The coefficient that the features share. It does not exist if the coefficients in
            `beta` differ.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> imbsim.LogisticDGP(prevalence=0.5).true_posterior(np.zeros((1, 2))).round(3)
        array([0.5])
        >>> imbsim.LogisticDGP(beta=[-2, 0.5, 1, -1], n_noise_features=1).coefficients.tolist()
        [0.5, 1.0, -1.0, 0.0]
    """

    n_train_samples: int = 600
    n_test_samples: int = 200
    n_features: int = 2
    prevalence: float = 0.1
    auc: float = 0.85
    correlation: float = 0.0
    n_correlated: int | None = field(default=None, metadata={"in_words": "all features"})
    beta: Sequence[float] | None = field(
        default=None,
        kw_only=True,
        repr=False,
        metadata={"replaces": ("n_features", "prevalence", "auc")},
    )
    n_noise_features: int = field(default=0, kw_only=True, repr=False)

    name = "logistic"

    def __post_init__(self) -> None:
        check_integer("n_train_samples", self.n_train_samples, 2)
        check_integer("n_test_samples", self.n_test_samples, 1)
        check_number("prevalence", self.prevalence, RAREST, 1 - RAREST)
        check_number("auc", self.auc, 0.5, 0.999)
        check_integer("n_noise_features", self.n_noise_features, 0, 10_000)
        if self.beta is not None:
            self.beta = _as_beta(self.beta)
            self._refuse_clashes(len(self.beta) - 1)
            self.n_features = len(self.beta) - 1
        self._check_correlation()
        if self.beta is not None and min(self.weights) < RAREST:
            raise InputError(
                f"beta = {list(self.beta)} gives one class a share under {RAREST:g}. "
                "Move the intercept, which is the first number of beta, toward 0."
            )
        forget_unused(self, "beta", "n_noise_features")

    def _refuse_clashes(self, n_coefficients: int) -> None:
        for name in ("auc", "prevalence"):
            if (value := getattr(self, name)) != getattr(LogisticDGP, name):
                raise InputError(
                    f"beta decides the {name}, so {name} = {value!r} cannot hold too. "
                    f"Leave out {name} or beta."
                )
        if self.n_features not in (LogisticDGP.n_features, n_coefficients):
            raise InputError(
                f"n_features is {self.n_features!r}, but beta has an intercept and then "
                f"{counted(n_coefficients, 'coefficient')}. Leave n_features out. "
                "For features with no effect, give n_noise_features."
            )

    def __repr__(self) -> str:
        return described(self, () if self.beta is None else ("prevalence", "auc"))

    @property
    def weights(self) -> tuple[float, float]:
        if self.beta is None:
            return 1 - self.prevalence, self.prevalence
        own = np.array(self.beta[1:])
        block = own[: self._block]
        variance = own @ own + self.correlation * (block.sum() ** 2 - block @ block)
        prevalence = _prevalence(self.intercept, math.sqrt(variance))
        return 1 - prevalence, prevalence

    @property
    def intercept(self) -> float:
        return _solve(self.prevalence, self.auc)[0] if self.beta is None else self.beta[0]

    @property
    def coefficients(self) -> Floats:
        values = np.zeros(self.n_features + self.n_noise_features)
        values[: self.n_features] = self.slope if self.beta is None else self.beta[1:]
        return values

    @property
    def slope(self) -> float:
        """The coefficient that the features share."""
        if self.beta is not None:
            if len(set(self.beta[1:])) > 1:
                raise AttributeError(
                    "there is no single slope, because the coefficients in beta differ. "
                    "Use the attribute coefficients."
                )
            return self.beta[1]
        block = self._block
        variance_of_sum = self.n_features + block * (block - 1) * self.correlation
        return _solve(self.prevalence, self.auc)[1] / math.sqrt(variance_of_sum)

    def sample(self, seed: Seed) -> Split:
        """Draw X_train, X_test, y_train and y_test. The same `seed` gives the same data.

        A seed of None gives fresh data on every call.
        """
        return sample_one(self, seed)

    def _sample_stack(self, seeds: Sequence[Seed]) -> Split:
        rows = self.n_train_samples + self.n_test_samples
        streams = pcg64.Streams(seeds)
        X = self._features(streams.draw(normals=rows * self.n_features)[1])
        *_, uniforms = streams.draw(uniforms=rows)
        X = with_noise(X, streams, self.n_noise_features)
        y = self._labels(X.reshape(uniforms.size, -1), uniforms.ravel())
        return split_at(self.n_train_samples, X, y.reshape(uniforms.shape))

    def _labels(self, X: Floats, uniforms: Floats) -> Ints:
        """Label a row 1 where its uniform draw is below its true posterior.

        `true_posterior` is slow, so it is called only to settle close cases.
        """
        if is_built_in(type(self)):  # A subclass may have another posterior.
            excess = X @ -self.coefficients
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

    def population(self, seed: Seed, n: int) -> Population:
        """Return about `n` points that stand for the features' distribution, and their weights.

        Each `seed` gives other points.
        """
        own, direction = np.s_[: self.n_features], self.coefficients
        direction[own] = direction[own] @ self._cholesky
        (points,) = shifted_points(seed, n, direction[None])
        points[:, own] = self._features(points[None, :, own])[0]
        return equally_weighted(points)

    def true_posterior(self, X: Floats) -> Floats:
        """P(y = 1 given x) for each row of `X`."""
        is_plain_sum = self.beta is None and not self.n_noise_features
        score = self.slope * X.sum(axis=1) if is_plain_sum else X @ self.coefficients
        return np.asarray(np.exp(-np.logaddexp(0, -self.intercept - score)))


def _as_beta(given: object) -> tuple[float, ...]:
    values = items_in_order(given)
    if len(values) < 2:
        raise InputError(
            "beta must be a list of the intercept and then each coefficient, such as "
            f"[-2, 0.5, 0.5], got {given!r}."
        )
    if all(map(items_in_order, values)):
        raise InputError(
            f"beta must be one list of numbers, got {given!r}. For more than two classes, use "
            'MultinomialDGP, which is type = "multinomial" in a study file.'
        )
    for value in values:
        check_number("each number in beta", value, -LARGEST_COEFFICIENT, LARGEST_COEFFICIENT)
    return tuple(map(float, values))


@cache
def _masses() -> Floats:
    """The probability masses of the standard normal at `_SCORES`."""
    mass = np.exp(-np.square(_SCORES) / 2)
    return np.asarray(mass / mass.sum())


@cache
def _prevalence(intercept: float, slope: float) -> float:
    """The prevalence when the log-odds are normal, with this mean and standard deviation."""
    with np.errstate(under="ignore"):
        return float(_masses() @ np.exp(-np.logaddexp(0, -intercept - slope * _SCORES)))


@cache
def _solve(prevalence: float, auc: float) -> tuple[float, float]:
    """Find the intercept and slope of a standard normal score with this prevalence and AUC."""
    from scipy.optimize import brentq
    from scipy.special import expit

    mass = _masses()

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
