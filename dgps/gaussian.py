"""Two Gaussian classes, specified by AUC and prevalence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from dgps import pcg64
from dgps.correlation import CorrelatedFeatures
from dgps.seeds import Seed
from dgps.sobol import Population, shifted_points, weighted_by_class
from dgps.stacks import sample_one, split_at, with_noise
from simulation_infrastructure.common.errors import check_integer, check_number
from simulation_infrastructure.compat.later_arguments import described, forget_unused
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import exact_kernel
from simulation_infrastructure.protocols import Split, built_in


@built_in
@dataclass(eq=False)
class GaussianDGP(CorrelatedFeatures):
    """Class 0 is N(0, S) and class 1 is N(shift, variance_ratio * S).

    S has a unit diagonal, and `correlation` among the first `n_correlated` features. Each label is
    drawn at random, so a small training set may lack a class. With v the variance ratio, and Phi
    the normal distribution function,

        shift = inverse_Phi(auc) / sqrt(1' inverse((1 + v) * S) 1)

    Args:
        n_train_samples: The rows of each training set.
        n_test_samples: The rows of each test set.
        n_features: The number of features, not counting the noise features.
        prevalence: The probability that a row is of class 1.
        auc: The AUC of the best linear score, in [0.5, 1).
        variance_ratio: Class 1's variance over class 0's.
        correlation: The correlation between any two of the correlated features.
        n_correlated: How many features, from the first, are correlated. None means all.
        test_prevalence: The prevalence of the test rows, for label shift. By default, `prevalence`.
            The classes' distributions and the training rows stay as they are. `true_posterior`
            then uses the test rows' prevalence, because it is applied to the test rows.
        n_noise_features: The number of extra features that have no effect. They are independent,
            standard normal and come last. Adding them changes no other feature and no label.

    Attributes:
        weights: The expected shares of class 0 and class 1 in the training rows.
        shift: The mean of every feature in class 1, except the noise features.

    Example:
        >>> import imbsim
        >>> X_train, X_test, y_train, y_test = imbsim.GaussianDGP(n_features=3).sample(seed=0)
        >>> X_train.shape, y_test.shape
        ((600, 3), (200,))
    """

    n_train_samples: int = 600
    n_test_samples: int = 200
    n_features: int = 2
    prevalence: float = 0.1
    auc: float = 0.85
    variance_ratio: float = 1.0
    correlation: float = 0.0
    n_correlated: int | None = field(default=None, metadata={"in_words": "all features"})
    test_prevalence: float | None = field(
        default=None, kw_only=True, repr=False, metadata={"in_words": "as in training"}
    )
    n_noise_features: int = field(default=0, kw_only=True, repr=False)

    name = "gaussian"

    def __post_init__(self) -> None:
        check_integer("n_train_samples", self.n_train_samples, 2)
        check_integer("n_test_samples", self.n_test_samples, 1)
        check_number("prevalence", self.prevalence, 0, 1, "()")
        check_number("auc", self.auc, 0.5, 1, "[)")
        check_number("variance_ratio", self.variance_ratio, 0, math.inf, "()")
        self._check_correlation()
        if self.test_prevalence is not None:
            check_number("test_prevalence", self.test_prevalence, 0, 1, "()")
        check_integer("n_noise_features", self.n_noise_features, 0, 10_000)
        forget_unused(self, "test_prevalence", "n_noise_features")

    def __repr__(self) -> str:
        return described(self)

    @property
    def weights(self) -> tuple[float, float]:
        return 1 - self.prevalence, self.prevalence

    @property
    def shift(self) -> float:
        """The mean of every feature in class 1, except the noise features."""
        block = self._block
        # The closed form of 1' inverse(S) 1.
        precision = self.n_features - block + block / (1 + (block - 1) * self.correlation)
        return NormalDist().inv_cdf(self.auc) / math.sqrt(precision / (1 + self.variance_ratio))

    def sample(self, seed: Seed) -> Split:
        """Draw X_train, X_test, y_train and y_test. The same `seed` gives the same data.

        A seed of None gives fresh data on every call.
        """
        return sample_one(self, seed)

    def _sample_stack(self, seeds: Sequence[Seed]) -> Split:
        rows = self.n_train_samples + self.n_test_samples
        cells = rows * self.n_features
        streams = pcg64.Streams(seeds)
        if self.test_prevalence is None:
            y, X, _ = streams.draw(coins=rows, chance=self.prevalence, normals=cells)
        else:
            y_train, *_ = streams.draw(coins=self.n_train_samples, chance=self.prevalence)
            y_test, X, _ = streams.draw(
                coins=self.n_test_samples, chance=self.test_prevalence, normals=cells
            )
            y = np.hstack([y_train, y_test])
        X = self._features(X)
        spread = math.sqrt(self.variance_ratio)
        _move_positives(X.reshape(y.size, -1), y.ravel(), spread, self.shift)
        return split_at(self.n_train_samples, with_noise(X, streams, self.n_noise_features), y)

    def population(self, seed: Seed, n: int) -> Population:
        """Return about `n` points that stand for the test rows' distribution, and their weights.

        Each `seed` gives other points.
        """
        own, direction = np.s_[: self.n_features], np.zeros(self.n_features + self.n_noise_features)
        direction[own] = self._whitened(np.ones(self.n_features))
        by_class = shifted_points(seed, n, direction[None], parts=2)
        by_class[..., own] = self._features(by_class[..., own])
        by_class[1, :, own] = by_class[1, :, own] * math.sqrt(self.variance_ratio) + self.shift
        prevalence = self.test_prevalence or self.prevalence
        return weighted_by_class(by_class, (1 - prevalence, prevalence), self.true_posterior)

    def true_posterior(self, X: Floats) -> Floats:
        """P(y = 1 given x) for each row of `X`, at the test rows' prevalence."""
        if self.n_noise_features:
            X = np.asarray(X)[:, : self.n_features]
        prevalence = self.test_prevalence or self.prevalence
        from_negative = _squared_lengths(self._whitened(X))
        from_positive = _squared_lengths(self._whitened(X - self.shift)) / self.variance_ratio
        log_odds = (
            math.log(prevalence / (1 - prevalence))
            - self.n_features / 2 * math.log(self.variance_ratio)
            + (from_negative - from_positive) / 2
        )
        with np.errstate(over="ignore"):
            return np.asarray(1 / (1 + np.exp(-log_odds)))


def _squared_lengths(X: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", X, X))


@exact_kernel
def _move_positives(X: Floats, y: Ints, spread: float, shift: float) -> None:
    for i in range(len(y)):
        if y[i]:
            for j in range(X.shape[1]):
                X[i, j] = X[i, j] * spread + shift
