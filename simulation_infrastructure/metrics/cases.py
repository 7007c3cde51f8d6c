"""What gets scored: weighted cases of K classes, and the confusion matrix of decisions on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from simulation_infrastructure.common.designs import Ranking
from simulation_infrastructure.numerics import Floats, Ints

Array = TypeVar("Array", Floats, Ints)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Divide, with NaN where `bottom` is 0, because an undefined value is not a zero."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def mean_of_defined(values: Floats) -> Floats:
    """Average along the first axis, leaving out NaN. The mean is NaN where all values are."""
    return ratio(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0))


def joined(parts: Sequence[Array]) -> Array:
    """Join the rows of several folds, one fold after another."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def take(array: Array, rows: Ints) -> Array:
    """Take these rows from every test set. An array that was never filled stays empty."""
    return array.take(rows, axis=1) if array.size else array


@dataclass(frozen=True, eq=False)
class Cases:
    """A stack of test sets. Each array is indexed by test set and then by row.

    Attributes:
        y: Each case's class, from 0.
        weights: How much each case counts. None means once each, which kernels score faster.
            In a bootstrap resample, a weight is the number of times that the row was drawn.
        fold: The fold that tested each row, indexed by row alone. None for a single fit.
        truth: The true posteriors, laid out like `Predictions.p`, where the DGP knows them.
        amounts: The columns of the user's table that costs read, by name.
        n_classes: The number of classes, whether or not `y` holds them all.
        ranking: How ranking metrics treat the folds.
    """

    y: Ints
    weights: Floats | None = None
    fold: Ints | None = None
    truth: Floats | None = None
    amounts: Mapping[str, Floats] = field(default_factory=dict)
    n_classes: int = 2
    ranking: Ranking = "within folds"

    @classmethod
    def pooled(cls, folds: Sequence[Self], ranking: Ranking) -> Self:
        """Join the test rows of all folds. `truth` needs no joining: a simulation has one fold."""
        first, sizes = folds[0], [fold.y.shape[1] for fold in folds]
        weights = [fold.weights for fold in folds if fold.weights is not None]
        return replace(
            first,
            y=joined([fold.y for fold in folds]),
            weights=joined(weights) if weights else None,
            fold=np.arange(len(folds)).repeat(sizes) if len(folds) > 1 else None,
            amounts={name: joined([f.amounts[name] for f in folds]) for name in first.amounts},
            ranking=ranking,
        )

    def __len__(self) -> int:
        return len(self.y)

    def select(self, rows: Ints) -> Self:
        """The same test sets with only these rows, such as one fold or one subgroup."""
        return replace(
            self,
            y=take(self.y, rows),
            weights=None if self.weights is None else take(self.weights, rows),
            fold=None if self.fold is None else self.fold[rows],
            truth=None if self.truth is None else take(self.truth, rows),
            amounts={name: take(values, rows) for name, values in self.amounts.items()},
        )

    def one_class(self, k: int) -> Self:
        """Relabel the cases, so that class `k` is class 1 and all the others are class 0."""
        return replace(self, y=(self.y == k).astype(np.int64), truth=None, n_classes=2)

    @property
    def outcomes(self) -> Ints:
        """The posteriors of a perfect model, laid out like `Predictions.p`."""
        return self.y if self.n_classes == 2 else np.eye(self.n_classes, dtype=np.int64)[self.y]

    @property
    def row_weights(self) -> Floats:
        return np.ones(self.y.shape) if self.weights is None else self.weights

    @cached_property
    def folds(self) -> list[tuple[Ints, Self]]:
        """The rows of each fold, and its cases."""
        fold = np.zeros(self.y.shape[1]) if self.fold is None else self.fold
        return [(rows := np.flatnonzero(fold == k), self.select(rows)) for k in np.unique(fold)]

    @cached_property
    def total(self) -> Floats:
        """The weight of each test set."""
        if self.weights is None:
            return np.full(len(self), float(self.y.shape[1]))
        return np.asarray(self.weights.sum(axis=1))

    @cached_property
    def class_totals(self) -> Floats:
        """The weight of each class, indexed by class and then by test set."""
        return np.array([self.sum(self.y == k) for k in range(self.n_classes)])

    def sum(self, values: Floats | Ints) -> Floats:
        """The weighted sum of a value of each case, for each test set."""
        weighted = values if self.weights is None else values * self.weights
        return np.asarray(weighted.sum(axis=1), np.float64)

    def mean(self, values: Floats | Ints) -> Floats:
        return ratio(self.sum(values), self.total)


@dataclass(frozen=True, eq=False)
class Confusion:
    """`cells[k, j]` is the weight of the cases of class k that were predicted as class j.

    Any further axes of `cells` run over test sets, replicates or candidate cuts.
    """

    cells: Floats

    @classmethod
    def of_two_classes(cls, tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Self:
        return cls(np.array([[tn, fp], [fn, tp]], np.float64))

    @classmethod
    def of_hits(cls, hits: Floats, sizes: Floats | Ints) -> Self:
        """Make a matrix from each class's weight and the weight that was predicted correctly.

        `hits` may have more axes. A class's misses are all put in the next class, so with more
        than two classes only the recalls and the accuracy of this matrix are right.
        """
        cells = np.zeros((len(hits), *hits.shape))
        for k, size in enumerate(sizes):
            cells[k, k], cells[k, (k + 1) % len(hits)] = hits[k], size - hits[k]
        return cls(cells)

    @classmethod
    def of(cls, cases: Cases, labels: Ints) -> Self:
        """Count a matrix for each test set of a stack, from the predicted `labels`."""
        shape = cases.n_classes, cases.n_classes, len(cases)
        cell = np.ravel_multi_index((cases.y, labels, np.arange(len(cases))[:, None]), shape)
        weights = None if cases.weights is None else cases.weights.ravel()
        cells = np.bincount(cell.ravel(), weights, int(np.prod(shape)))
        return cls(cells.reshape(shape).astype(np.float64))

    def one_class(self, k: int) -> Self:
        """Return the 2 by 2 matrix in which class `k` is class 1 and the others are class 0."""
        own, others = self.cells[k], np.delete(self.cells, k, axis=0).sum(axis=0)
        missed, spared = (np.delete(row, k, axis=0).sum(axis=0) for row in (own, others))
        return self.of_two_classes(own[k], others[k], missed, spared)

    def over_classes(self, values: Floats, k: int) -> Floats:
        """Return the value of class `k`, or with more than two classes the mean over the classes.

        The mean is over the classes that have cases. An undefined value counts as 0, because
        leaving it out would reward an algorithm for ignoring that class.
        """
        if self.n_classes == 2:
            return np.asarray(values[k])
        return mean_of_defined(np.where(self.actual > 0, np.nan_to_num(values), np.nan))

    @property
    def n_classes(self) -> int:
        return len(self.cells)

    @property
    def hits(self) -> Floats:
        """The weight that was predicted correctly. This and the next four are indexed by class."""
        return np.moveaxis(self.cells.diagonal(), -1, 0)

    @property
    def actual(self) -> Floats:
        return np.asarray(self.cells.sum(axis=1))

    @property
    def predicted(self) -> Floats:
        return np.asarray(self.cells.sum(axis=0))

    @property
    def recalls(self) -> Floats:
        return ratio(self.hits, self.actual)

    @property
    def precisions(self) -> Floats:
        return ratio(self.hits, self.predicted)

    @property
    def total(self) -> Floats:
        return np.asarray(self.actual.sum(axis=0))
