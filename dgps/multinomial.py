"""A multinomial logistic model on independent normal features, for any number of classes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from dgps import pcg64, sobol
from dgps.arguments import LARGEST_COEFFICIENT, RAREST, items_in_order
from dgps.seeds import Seed
from dgps.stacks import choices, sample_one, softmax_in_place, split_at, with_noise
from simulation_infrastructure.common.errors import InputError, check_integer, check_number, counted
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.protocols import Split, built_in

_Beta = tuple[tuple[float, ...], ...]

_LOG2_POINTS = 18


@built_in
@dataclass(eq=False)
class MultinomialDGP:
    """X is standard normal, and each class's log-odds against class 0 are linear in X.

    Each label is drawn at random, so a small training set may lack a class.

    Args:
        beta: A row for each class after class 0: its intercept, then each feature's coefficient.
            Two rows give three classes.
        n_train_samples: The rows of each training set.
        n_test_samples: The rows of each test set.
        n_noise_features: The number of extra features that have no effect. They are independent,
            standard normal and come last. Adding them changes no other feature and no label.

    Attributes:
        weights: The expected share of each class, by numerical integration.
        intercepts: One for each class, and 0 for class 0.
        coefficients: A row for each class and a column for each column of X. Class 0 and the
            noise features have zeros.

    Example:
        >>> import imbsim
        >>> dgp = imbsim.MultinomialDGP([[-1, 1, 0], [-2.5, 0, 1]])
        >>> [round(share, 3) for share in dgp.weights]
        [0.64, 0.283, 0.077]
        >>> dgp.true_posterior([[1, 2.5]]).round(3)
        array([[0.333, 0.333, 0.333]])
    """

    beta: Sequence[Sequence[float]] = ((-1.0, 1.0, 0.0), (-2.5, 0.0, 1.0))
    n_train_samples: int = 600
    n_test_samples: int = 200
    n_noise_features: int = field(default=0, kw_only=True)

    name = "multinomial"

    def __post_init__(self) -> None:
        self.beta = _as_beta(self.beta)
        check_integer("n_train_samples", self.n_train_samples, 2)
        check_integer("n_test_samples", self.n_test_samples, 1)
        check_integer("n_noise_features", self.n_noise_features, 0, 10_000)
        if min(shares := self.weights) < RAREST:
            rarest = shares.index(min(shares))
            fix = f"Raise the intercept of row {rarest}" if rarest else "Lower the intercepts"
            raise InputError(
                f"beta gives class {rarest} a share under {RAREST:g}. {fix}. "
                "An intercept is the first number of a row."
            )

    @property
    def weights(self) -> tuple[float, ...]:
        return _shares(tuple(map(tuple, self.beta)))

    @property
    def intercepts(self) -> Floats:
        return np.array([0, *(row[0] for row in self.beta)], dtype=np.float64)

    @property
    def coefficients(self) -> Floats:
        values = np.zeros((len(self.beta) + 1, self._n_features + self.n_noise_features))
        values[1:, : self._n_features] = [row[1:] for row in self.beta]
        return values

    @property
    def _n_features(self) -> int:
        return len(self.beta[0]) - 1

    def sample(self, seed: Seed) -> Split:
        """Draw X_train, X_test, y_train and y_test. The same `seed` gives the same data.

        A seed of None gives fresh data on every call.
        """
        return sample_one(self, seed)

    def _sample_stack(self, seeds: Sequence[Seed]) -> Split:
        rows = self.n_train_samples + self.n_test_samples
        streams = pcg64.Streams(seeds)
        _, normals, uniforms = streams.draw(normals=rows * self._n_features, uniforms=rows)
        X = with_noise(normals.reshape(len(seeds), rows, -1), streams, self.n_noise_features)
        y = choices(self.true_posterior(X.reshape(uniforms.size, -1)).T, uniforms.ravel())
        return split_at(self.n_train_samples, X, y.reshape(uniforms.shape))

    def population(self, seed: Seed, n: int) -> sobol.Population:
        """Return about `n` points that stand for the features' distribution, and their weights.

        Each `seed` gives other points.
        """
        return sobol.equally_weighted(sobol.shifted_points(seed, n, self.coefficients[1:])[0])

    def true_posterior(self, X: Floats) -> Floats:
        """A row for each row of `X`, with the probability of each class."""
        scores = self.coefficients @ np.asarray(X, dtype=np.float64).T
        scores += self.intercepts[:, None]
        return softmax_in_place(scores).T


def _as_beta(given: object) -> _Beta:
    rows = [items_in_order(row) for row in items_in_order(given)]
    if not rows or min(map(len, rows)) < 2:
        raise InputError(
            "beta must have a row for each class after class 0, with its intercept and then each "
            f"coefficient, such as [[-1, 1, 0], [-2.5, 0, 1]] for three classes, got {given!r}."
        )
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(
                f"row {number} of beta has {counted(len(row), 'number')}, but row 1 has "
                f"{len(rows[0])}. Give every class an intercept and a coefficient for each "
                "feature, with 0 for no effect."
            )
        for value in row:
            name = f"each number in row {number} of beta"
            check_number(name, value, -LARGEST_COEFFICIENT, LARGEST_COEFFICIENT)
    return tuple(tuple(map(float, row)) for row in rows)


@cache
def _shares(beta: _Beta) -> tuple[float, ...]:
    given = np.array(beta)
    slopes = sobol.in_own_span(given[:, 1:])
    points, masses = sobol.normal_points(slopes.shape[1], _LOG2_POINTS)
    scores = np.zeros((len(given) + 1, len(masses)))
    scores[1:] = given[:, :1] + slopes @ points
    with np.errstate(under="ignore"):
        return tuple((softmax_in_place(scores) @ masses).tolist())
