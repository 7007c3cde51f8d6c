"""Cutting rows into folds by class, by group or by time, for outer and inner folds alike."""

import heapq
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.numerics import Ints


class Fold(NamedTuple):
    test: Ints
    train: Ints | None = None
    """None for all the other rows, which leave-one-out could not hold for every fold."""

    def rows(self, n_rows: int) -> tuple[Ints, Ints]:
        train = np.delete(np.arange(n_rows), self.test) if self.train is None else self.train
        return train, self.test


def stratified_folds(y: Ints, count: int, random: np.random.Generator) -> list[Fold]:
    """The shuffled rows are dealt out, class by class."""
    shuffled, fold_of = random.permutation(len(y)), np.empty(len(y), np.int64)
    fold_of[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % count
    return [Fold(np.flatnonzero(fold_of == fold)) for fold in range(min(count, len(y)))]


def grouped_folds(y: Ints, groups: Ints, count: int, seed: int | np.random.Generator) -> list[Fold]:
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


def forward_folds(times: Ints, groups: Ints | None, count: int) -> list[Fold]:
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
