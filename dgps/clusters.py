"""Classes made of normal clusters, with an argument each for small disjuncts, overlap and noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from dgps import pcg64, sobol
from dgps.arguments import RAREST, check_ordered_weights, items_in_order
from dgps.seeds import Seed
from dgps.stacks import choices, sample_one, softmax_in_place, split_at, with_noise
from simulation_infrastructure.common.errors import InputError, check_integer, check_number, counted
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Split, built_in

_MOST_CLUSTERS = 100
_LOG2_POINTS_IN_A_CLASS, _LOG2_FEWEST_POINTS = 15, 11


@built_in
@dataclass(eq=False)
class ClustersDGP:
    """Each class is an equal mixture of standard normal clusters.

    The centres are standard normal draws from the seed `layout`, and are the same in every
    replicate. They are scaled so that the true posterior has the requested `auc`. Each label is
    drawn at random, so a small training set may lack a class.

    Args:
        n_train_samples: The rows of each training set.
        n_test_samples: The rows of each test set.
        n_features: The number of features, not counting the noise features.
        weights: The expected share of each class. Three shares give three classes.
        n_clusters: The number of clusters in every class, or a list with a number for each class.
        auc: The AUC of the true posterior before label noise, from 0.5 to 0.999. With more than
            two classes it is the mean over pairs of classes, like the metric `auc`.
        label_noise: The share of labels that are drawn afresh from `weights`, in the training and
            the test rows. The classes keep their shares, and the AUC falls.
        n_noise_features: The number of extra features that have no effect. They are independent,
            standard normal and come last. Adding them changes no other feature and no label.
        layout: The seed of the centres.

    Attributes:
        centres: An array for each class, with a row for each of its clusters.

    Example:
        >>> import imbsim
        >>> dgp = imbsim.ClustersDGP(weights=(0.7, 0.2, 0.1), n_clusters=(1, 2, 4))
        >>> [centres.shape for centres in dgp.centres]
        [(1, 2), (2, 2), (4, 2)]
        >>> dgp.true_posterior(dgp.sample(seed=0)[1]).shape
        (200, 3)
    """

    n_train_samples: int = 600
    n_test_samples: int = 200
    n_features: int = 2
    weights: Sequence[float] = (0.9, 0.1)
    n_clusters: int | Sequence[int] = 2
    auc: float = 0.85
    label_noise: float = 0.0
    n_noise_features: int = 0
    layout: int = 0

    name = "clusters"

    def __post_init__(self) -> None:
        check_integer("n_train_samples", self.n_train_samples, 2)
        check_integer("n_test_samples", self.n_test_samples, 1)
        check_integer("n_features", self.n_features, 1, 10_000)
        check_ordered_weights(self.weights)
        self.weights = tuple(map(float, self.weights))
        check_number("each of the weights", min(self.weights), RAREST, 1)
        self._check_clusters()
        check_number("auc", self.auc, 0.5, 0.999)
        check_number("label_noise", self.label_noise, 0, 1)
        check_integer("n_noise_features", self.n_noise_features, 0, 10_000)
        check_integer("layout", self.layout, 0)

    def _check_clusters(self) -> None:
        if counts := items_in_order(self.n_clusters):
            if len(counts) != len(self.weights):
                raise InputError(
                    f"n_clusters has {counted(len(counts), 'number')}, but weights has "
                    f"{len(self.weights)} classes. Give one number for all the classes, or a "
                    "list with one number for each class."
                )
            self.n_clusters = tuple(counts)
        for count in counts or [self.n_clusters]:
            check_integer("n_clusters", count, 1, _MOST_CLUSTERS)

    @property
    def _mixture(self) -> "_Mixture":
        counts = items_in_order(self.n_clusters) or [self.n_clusters] * len(self.weights)
        return _mixture_with_auc(
            tuple(self.weights), tuple(counts), self.n_features, self.auc, self.layout
        )

    @property
    def centres(self) -> list[Floats]:
        mixture = self._mixture
        return [mixture.centres[mixture.owners == k] for k in range(len(self.weights))]

    def sample(self, seed: Seed) -> Split:
        """Draw X_train, X_test, y_train and y_test. The same `seed` gives the same data.

        A seed of None gives fresh data on every call.
        """
        return sample_one(self, seed)

    def _sample_stack(self, seeds: Sequence[Seed]) -> Split:
        rows, mixture = self.n_train_samples + self.n_test_samples, self._mixture
        streams = pcg64.Streams(seeds)
        is_redrawn, normals, uniforms = streams.draw(
            coins=rows, chance=self.label_noise, normals=rows * self.n_features, uniforms=2 * rows
        )
        clusters = choices(mixture.shares, uniforms[:, :rows])
        X = normals.reshape(len(seeds), rows, -1) + mixture.centres[clusters]
        redrawn = choices(np.array(self.weights), uniforms[:, rows:])
        y = np.where(is_redrawn, redrawn, mixture.owners[clusters])
        return split_at(self.n_train_samples, with_noise(X, streams, self.n_noise_features), y)

    def population(self, seed: Seed, n: int) -> sobol.Population:
        """Return about `n` points that stand for the features' distribution, and their weights.

        Each `seed` gives other points.
        """
        mixture = self._mixture
        centres = np.pad(mixture.centres, ((0, 0), (0, self.n_noise_features)))
        points = sobol.shifted_points(seed, n, centres[1:] - centres[0], parts=len(centres))
        clusters = _Mixture(centres, np.arange(len(centres)), mixture.shares)
        return sobol.weighted_by_class(
            points + centres[:, None], mixture.shares.tolist(), lambda X: clusters.posteriors(X.T).T
        )

    def true_posterior(self, X: Floats) -> Floats:
        """P(y = 1 given x) for each row of `X`, or with more than two classes a column for each.

        This posterior includes the effect of `label_noise`.
        """
        clean = self._mixture.posteriors(np.asarray(X, dtype=np.float64)[:, : self.n_features].T)
        noisy = (1 - self.label_noise) * clean.T + self.label_noise * np.array(self.weights)
        posteriors: Floats = noisy.clip(0, 1)  # A sum over clusters can be rounded to just over 1.
        return posteriors[:, 1] if len(self.weights) == 2 else posteriors


@dataclass(frozen=True)
class _Mixture:
    """Each cluster's centre, class and share of the rows."""

    centres: Floats
    owners: Ints
    shares: Floats

    def scaled(self, factor: float) -> "_Mixture":
        return _Mixture(self.centres * factor, self.owners, self.shares)

    def posteriors(self, points: Floats) -> Floats:
        """Return the posteriors by class and point. `points` is indexed by feature and point."""
        scores = self.centres @ points
        scores += (np.log(self.shares) - np.square(self.centres).sum(axis=1) / 2)[:, None]
        is_owner = self.owners == np.unique(self.owners)[:, None]
        return np.asarray(is_owner @ softmax_in_place(scores))

    def auc(self) -> float:
        """The mean, over ordered pairs of classes a and b, of how often p_a ranks a above b."""
        classes = np.unique(self.owners)
        posteriors, masses = zip(*map(self._posteriors_in_class, classes), strict=True)
        areas = [
            _share_above(posteriors[a][a], masses[a], posteriors[b][a], masses[b])
            for a in classes
            for b in classes[classes != a]
        ]
        return float(np.mean(areas))

    def _posteriors_in_class(self, k: int) -> tuple[Floats, Floats]:
        """The posteriors at points that cover class k, and the masses of those points."""
        own = self.centres[self.owners == k]
        log2_count = max(_LOG2_POINTS_IN_A_CLASS - int(math.log2(len(own))), _LOG2_FEWEST_POINTS)
        points, masses = sobol.normal_points(self.centres.shape[1], log2_count)
        parts = [self.posteriors(points + centre[:, None]) for centre in own]
        return np.hstack(parts), np.tile(masses, len(own))


def _share_above(high: Floats, high_masses: Floats, low: Floats, low_masses: Floats) -> float:
    """The weighted share of pairs in which `high` has the larger value. A tie counts half."""
    order, high_order = low.argsort(), high.argsort()
    below = np.concatenate([[0], low_masses[order].cumsum()]) / low_masses.sum()
    sides = [below[low[order].searchsorted(high[high_order], side)] for side in ("left", "right")]
    return float(np.average(np.mean(sides, axis=0), weights=high_masses[high_order]))


@cache
def _mixture_with_auc(
    weights: tuple[float, ...], counts: tuple[int, ...], n_features: int, auc: float, layout: int
) -> _Mixture:
    owners = np.repeat(np.arange(len(counts)), counts)
    shares = (np.array(weights) / counts)[owners]
    centres = np.random.default_rng(layout).standard_normal((len(owners), n_features))
    scale = _scale_for(_Mixture(sobol.in_own_span(centres), owners, shares), auc)
    return _Mixture(centres * scale, owners, shares)


def _scale_for(mixture: _Mixture, auc: float) -> float:
    """Find the factor on the centres that gives the mixture this AUC."""
    from scipy.optimize import brentq

    @cache
    def excess(scale: float) -> float:
        return (mixture.scaled(scale).auc() if scale else 0.5) - auc

    low, high = 0.0, 1.0
    while excess(high) < 0:
        low, high = high, 2 * high
    # Rounded, so that the last digits of a machine's arithmetic do not change the data.
    return float(f"{brentq(excess, low, high, rtol=1e-6):.4g}")
