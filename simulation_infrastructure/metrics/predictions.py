"""One algorithm's output on some cases, and the costly quantities that metrics read from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import Self

import numpy as np

from simulation_infrastructure.metrics import kernels, many_classes
from simulation_infrastructure.metrics.cases import Cases, Confusion, ratio, take
from simulation_infrastructure.numerics import Floats, Ints

_CELLS_PER_POSITIVE = 16  # So that few rows share a cell with a positive when they are ranked.


@dataclass(eq=False)
class Predictions:
    """One algorithm's predictions on a stack of test sets.

    The arrays are indexed like those of `cases`. Each quantity has a value for each test set.

    Attributes:
        labels: The predicted classes.
        p: With two classes, the posterior of class 1, or else the model's score. With more, the
            posteriors, with a last axis for the class.
        seconds: The time of each test set's fit.
        reference: The predictions of the same learner without its correction, for ILoss.
    """

    cases: Cases
    labels: Ints
    p: Floats
    seconds: Floats
    reference: "Predictions | None" = None

    def __post_init__(self) -> None:
        # With any other memory layout, a kernel would add the numbers in another order.
        self.labels, self.p = np.ascontiguousarray(self.labels), np.ascontiguousarray(self.p)
        self._calibrations: dict[bool, Floats] = {}

    @cached_property
    def folds(self) -> list[Self]:
        return [
            type(self)(cases, take(self.labels, rows), take(self.p, rows), self.seconds)
            for rows, cases in self.cases.folds
        ]

    def one_class(self, k: int) -> Self:
        """Relabel the predictions, so that class `k` is class 1 and all the others are class 0."""
        if self.cases.n_classes == 2 and k == 1:
            return self
        p = self.p[..., k] if self.cases.n_classes > 2 else 1 - self.p
        labels = (self.labels == k).astype(np.int64)
        return type(self)(self.cases.one_class(k), labels, p, self.seconds)

    @cached_property
    def confusion(self) -> Confusion:
        if self.cases.n_classes > 2:
            return Confusion.of(self.cases, self.labels)
        cells = np.empty((2, 2, len(self.cases)))
        kernels.count_two_classes(self.cases.y, self.cases.weights, self.labels, cells)
        return Confusion(cells)

    def ranks_within_folds(self) -> Floats:
        """Each score's mid-rank in its fold, as a share of the fold's weight."""
        ranks = np.zeros(self.p.shape)
        for rows, fold in self.cases.folds:
            for s, scores in enumerate(self.p[:, rows]):
                place = np.unique(scores, return_inverse=True)[1]
                tied = np.bincount(place, None if fold.weights is None else fold.weights[s])
                if (up_to := tied.cumsum())[-1] > 0:
                    ranks[s, rows] = ((up_to - tied / 2) / up_to[-1])[place]
        # Equal shares of different folds must tie, whatever the rounding of their weights.
        return ranks.round(12)

    def p_of_own_class(self) -> Floats:
        if self.cases.n_classes == 2:
            return np.where(self.cases.y, self.p, 1 - self.p)
        return np.take_along_axis(self.p, self.cases.y[..., None], axis=2)[..., 0]

    @cached_property
    def sets_with_certain_errors(self) -> list[int]:
        """The test sets in which a row that has weight got a posterior of 0 for its own class."""
        # Most models are never certain, and this is much quicker than a look at each row's class.
        if self.p.min() > 0 and self.p.max() < 1:
            return []
        return np.flatnonzero(self.cases.sum(self.p_of_own_class() == 0)).tolist()

    def mean_gap_to_truth(self, size: Callable[[Floats], Floats]) -> Floats:
        """Average `size(p - true posterior)` over all rows and classes."""
        sizes = size(self.p - (math.nan if self.cases.truth is None else self.cases.truth))
        return self.cases.mean(sizes if sizes.ndim == 2 else sizes.mean(axis=2))

    def mean_squared_error(self) -> Floats:
        """Return the Brier score of class 1, or with more than two classes the sum over them."""
        if self.cases.n_classes == 2:
            return ratio(self._measure(kernels.squared_error, self.p), self.cases.total)
        return self.cases.mean(np.square(self.p - self.cases.outcomes).sum(axis=2))

    def information_loss(self) -> Floats:
        if (reference := self.reference) is None:
            return np.full(len(self.cases), math.nan)
        if reference.p is self.p:
            return np.zeros(len(self.cases))
        return self._entropy_gained_over(reference)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The pairs (a, b) that get an AUC: how well the posterior of class a tells a from b."""
        n_classes = self.cases.n_classes
        return [(1, 0)] if n_classes == 2 else list(permutations(range(n_classes), 2))

    @property
    def pair_weights(self) -> Floats:
        """The weight of all pairs of rows, for each of `pairs`."""
        first, second = self.cases.class_totals[np.transpose(self.pairs)]
        return np.asarray(first * second)

    @property
    def aucs(self) -> Floats:
        """The AUC for each of `pairs`."""
        cases, n_classes = self.cases, self.cases.n_classes
        if n_classes == 2:
            return self._ranking[:1]
        ordered, tally = np.zeros((n_classes, n_classes, len(cases))), np.empty((2, n_classes))
        order = np.argsort(self.p, axis=1)
        many_classes.ordered_pairs(cases.y, cases.row_weights, self.p, order, tally, ordered)
        return ratio(ordered[tuple(np.transpose(self.pairs))], self.pair_weights)

    @property
    def average_precision(self) -> Floats:
        return np.asarray(self._ranking[1])

    def calibration(self, k: int, is_slope: bool) -> Floats:
        """Class `k`'s calibration slope or intercept.

        With more than two classes, both are NaN for class 0.
        """
        if self.cases.n_classes == 2:
            own = self.one_class(k)
            return own.calibration_slope if is_slope else own.calibration_intercept
        if k == 0:
            return np.full(len(self.cases), math.nan)
        if is_slope not in self._calibrations:
            sets = zip(self.cases.y, self.cases.row_weights, self.p, strict=True)
            fits = [many_classes.calibration(*one, is_slope) for one in sets]
            self._calibrations[is_slope] = np.transpose(fits)
        return np.asarray(self._calibrations[is_slope][k])

    @cached_property
    def calibration_intercept(self) -> Floats:
        return self._measure(kernels.calibration_intercept, self.p)

    @cached_property
    def calibration_slope(self) -> Floats:
        start, scratch = self.calibration_intercept, np.empty((2, self.p.shape[1]))
        return self._measure(kernels.calibration_slope, self.p, start, *scratch)

    def _measure(self, kernel: Callable[..., None], *arguments: Floats | Ints) -> Floats:
        values = np.empty(len(self.cases))
        kernel(self.cases.y, self.cases.weights, *arguments, values)
        return values

    def _entropy_gained_over(self, reference: "Predictions") -> Floats:
        ours, theirs = _entropies_of(self.p), reference._entropies
        gained = self._measure(kernels.entropy_gained, ours, reference.labels, theirs)
        return ratio(gained, self.cases.total * math.log(2))

    @cached_property
    def _entropies(self) -> Floats:
        """Each row's entropy, which a reference keeps for every algorithm measured against it."""
        return _entropies_of(self.p)

    @cached_property
    def _ranking(self) -> Floats:
        """A row for AUC and a row for average precision."""
        y, weights = self.cases.y, self.cases.weights
        counts = y.sum(axis=1)
        width = int(counts.max()) + 1
        positives = np.full((len(counts), width), math.inf)
        kernels.take_positives(y, self.p, positives)
        positives.sort()
        below = np.empty(min(_CELLS_PER_POSITIVE * width, y.shape[1]) + 2, np.int64)
        tally = np.empty((2 * width + 1, 2), np.int64 if weights is None else np.float64)
        values = np.empty((2, len(counts)))
        kernels.ranking(y, weights, self.p, positives, counts, below, tally, values)
        return values


def _entropies_of(p: Floats) -> Floats:
    entropies = np.empty(p.shape[:2])
    (kernels if p.ndim == 2 else many_classes).fill_entropies(p, entropies)
    return entropies
