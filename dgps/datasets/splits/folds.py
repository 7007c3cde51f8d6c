"""Which rows of a table train and which test: by class, by group, by time, or by a splitter."""

import copy
import heapq
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from dgps.datasets.labelled import LabelledTable
from simulation_infrastructure.common.errors import InputError, counted, option
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.protocols import Splitter


class Fold(NamedTuple):
    test: Ints
    train: Ints | None = None
    """None for all the other rows, which leave-one-out could not hold for every fold."""

    def rows(self, n_rows: int) -> tuple[Ints, Ints]:
        train = np.delete(np.arange(n_rows), self.test) if self.train is None else self.train
        return train, self.test


@dataclass(frozen=True, eq=False, repr=False)
class OwnSplitter:
    """A user's splitter, whose folds follow from a dataset's seed alone."""

    splitter: Splitter

    def __repr__(self) -> str:
        text = " ".join(repr(self.splitter).split())
        is_readable = " at 0x" not in text and len(text) <= 200
        return text if is_readable else type(self.splitter).__name__

    def __deepcopy__(self, _: object) -> Self:
        """A copy for each replicate would be given another seed."""
        return self

    def folds(self, table: LabelledTable, seed: int) -> list[Fold]:
        """It sees the rows in order of time, where there is one."""
        n_rows = len(table.y)
        order = np.arange(n_rows) if table.times is None else np.argsort(table.times, kind="stable")
        groups = None if table.groups is None else table.groups[order]
        folds: list[Fold] = []
        try:
            splitter = copy.deepcopy(self.splitter)
            if getattr(splitter, "random_state", 0) is None:
                vars(splitter)["random_state"] = seed
            for first, second in splitter.split(table.features[order], table.y[order], groups):
                train, fold = order[first], Fold(order[second])
                check_apart(table, train, fold.test, f"split {len(folds) + 1:,} of {self}")
                is_rest = np.array_equal(train, fold.rows(n_rows)[0])
                folds.append(fold if is_rest else Fold(fold.test, train))
        except InputError:
            raise
        except Exception as error:
            advice = f" If it needs groups, name their column with {option('groups')}."
            raise InputError(
                f"{self} cannot split the {n_rows:,} rows that have a label: "
                f"{str(error).rstrip('.')}.{advice * (groups is None)}"
            ) from error
        return folds


def check_apart(table: LabelledTable, train: Ints, test: Ints, where: str) -> None:
    """Refuse a split that was given to us, if it leaks."""
    if shared := len(np.intersect1d(train, test)):
        raise InputError(
            f"{where} has {counted(shared, 'row')} in both training and test. Keep them apart."
        )
    groups, times = table.groups, table.times
    if groups is not None and (shared := len(np.intersect1d(groups[train], groups[test]))):
        raise InputError(
            f"{where} has {counted(shared, 'group')} in both training and test. Split by group, "
            f"or leave out {option('groups')}."
        )
    if times is None or not len(test):
        return
    if late := int((times[train] >= times[test].min()).sum()):
        raise InputError(
            f"{where} has {counted(late, 'training row')} no earlier than its first test row. "
            f"Split between two times, or leave out {option('time')}."
        )


@lru_cache(maxsize=4)
def folds_of(table: LabelledTable, count: int, own: OwnSplitter | None, seed: int) -> list[Fold]:
    if own is not None:
        return own.folds(table, seed)
    if table.test_start is not None:
        return [Fold(np.arange(table.test_start, len(table.y)))]
    if table.times is not None:
        return _forward(table.times, table.groups, count)
    if table.groups is not None:
        return _grouped(table.y, table.groups, count, seed)
    from sklearn.model_selection import StratifiedKFold

    splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
    return [Fold(test) for _, test in splitter.split(table.y, table.y)]


def _grouped(y: Ints, groups: Ints, count: int, seed: int) -> list[Fold]:
    """Largest first, each group joins the fold with least of the rarer class, or else the other.

    scikit-learn's StratifiedGroupKFold tries every group in every fold, which takes far longer.
    """
    is_rare = y == int(2 * y.sum() <= len(y))
    rare, common = (np.bincount(groups, rows).astype(np.int64) for rows in (is_rare, ~is_rare))
    order = np.lexsort((np.random.default_rng(seed).random(len(rare)), -common, -rare))
    fold_of = np.empty_like(rare)
    loads = [(0, 0, fold) for fold in range(count)]
    for members in (order[rare[order] > 0], order[rare[order] == 0]):
        for group in members.tolist():
            n_rare, n_common, fold = loads[0]
            fold_of[group] = fold
            heapq.heapreplace(loads, (n_rare + rare[group], n_common + common[group], fold))
        loads = sorted((0, n_common, fold) for _, n_common, fold in loads)
    return [Fold(np.flatnonzero(fold_of[groups] == fold)) for fold in range(count)]


def _forward(times: Ints, groups: Ints | None, count: int) -> list[Fold]:
    """TimeSeriesSplit's cuts, each moved to the nearest change of time that is still free."""
    distinct, sizes = np.unique(times, return_counts=True)
    before, size = np.cumsum(sizes) - sizes, len(times) // (count + 1)
    cuts = [0]
    for left in range(count, 0, -1):
        nearest = int(np.abs(before - (len(times) - left * size)).argmin())
        cuts.append(min(max(nearest, cuts[-1] + 1), len(distinct) - left))
    period = np.searchsorted(distinct[cuts], times, side="right") - 1
    folds = []
    for number in range(1, count + 1):
        is_test, is_train = period == number, period < number
        if groups is not None:
            is_train &= ~np.isin(groups, groups[is_test])
        folds.append(Fold(np.flatnonzero(is_test), np.flatnonzero(is_train)))
    return folds


def are_same(first: list[Fold], second: list[Fold]) -> bool:
    def listed(folds: list[Fold]) -> list[list[bytes]]:
        return sorted([rows.tobytes() for rows in fold if rows is not None] for fold in folds)

    return listed(first) == listed(second)
