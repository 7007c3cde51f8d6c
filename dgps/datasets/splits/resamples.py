"""The resamples from which a table's intervals come: disjoint halves, or a bootstrap."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from dgps.datasets.labelled import LabelledTable
from dgps.datasets.splits.cross_validation import CrossValidation
from dgps.datasets.splits.folds import folds_of
from simulation_infrastructure.common.designs import Bootstrapped, Design, Splitting, WithinHalves
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.protocols import built_in
from simulation_infrastructure.routing.row_folds import Fold


@built_in
@dataclass(eq=False, repr=False)
class Halves(CrossValidation):
    """Replicates 2k and 2k + 1 cross-validate within the two halves of one random split.

    The split is not stratified, because the number of positives also varies between samples.

    Args:
        dataset: The whole table. A group's rows stay in one half.
        folds: The number of folds within each half.
        first_seed: The seed of replicate 0.
    """

    first_seed: int = field(default=0, kw_only=True)

    def __repr__(self) -> str:
        return f"{self.folds}-fold cross-validation within random halves of {self.dataset!r}"

    @property
    def n_train_samples(self) -> int:
        return max(super().n_train_samples // 2, 1)

    def _design(self) -> Design:
        return WithinHalves(self.folds, self._splitting())

    def _splitting(self) -> Splitting:
        return "" if self.dataset.groups is None else "groups"

    def _folds(self, seed: int) -> list[Fold]:
        return _folds_in_a_half(self.dataset, self.folds, self.first_seed, seed)


@lru_cache(maxsize=4)
def _folds_in_a_half(table: LabelledTable, count: int, first_seed: int, seed: int) -> list[Fold]:
    split, side = divmod((seed - first_seed) % 2**32, 2)
    units = np.arange(len(table.y)) if table.groups is None else table.groups
    order = np.random.default_rng([first_seed, split]).permutation(units.max() + 1)
    half = np.flatnonzero(order[units] % 2 == side)
    groups = None if table.groups is None else _numbered(units[half])
    # Splitting reads no features, so none are copied.
    within = LabelledTable(table.name, table.features[half, :0], (), table.y[half], groups=groups)
    folds = (fold.rows(len(half)) for fold in folds_of(within, count, None, seed))
    return [Fold(half[test], half[train]) for train, test in folds]


@built_in
@dataclass(eq=False, repr=False)
class Bootstrap(CrossValidation):
    """The table's own splits, whose test rows each replicate draws with replacement.

    Args:
        dataset: The whole table. A group's rows are drawn together.
        folds, splitter: The same as in the comparison that the intervals are for.
        first_seed: The seed of replicate 0. Every replicate draws from the folds of that seed.
    """

    first_seed: int = field(default=0, kw_only=True)

    def __repr__(self) -> str:
        return f"Bootstrap of the test rows of {self.dataset!r}"

    @cached_property
    def tested(self) -> list[Ints]:
        """The test rows of each fold."""
        return [self._rows(self.first_seed, fold)[1] for fold in range(self.folds)]

    def _design(self) -> Design:
        return Bootstrapped(self.folds, self._splitting())

    def _times_drawn(self, seed: int) -> Ints:
        rows, groups = np.concatenate(self.tested), self.dataset.groups
        # A splitter may test a row several times, and the row is still drawn as one.
        each_row = np.arange(len(rows)) if self.splitter is None else rows
        units = _numbered(each_row if groups is None else groups[rows])
        count = int(units.max()) + 1
        times = np.bincount(np.random.default_rng(seed).integers(count, size=count), None, count)
        return times[units]


def _numbered(groups: Ints) -> Ints:
    return np.unique(groups, return_inverse=True)[1]
