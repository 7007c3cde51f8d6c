"""Cutting rows into folds by class, by group or by time, for outer and inner folds alike."""

import heapq
from operator import add
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.numerics import Ints


class Fold(NamedTuple):
    test: Ints
    train: Ints | None = None
    """The training rows. None means all other rows, which saves memory in leave-one-out."""

    def rows(self, n_rows: int) -> tuple[Ints, Ints]:
        train = np.delete(np.arange(n_rows), self.test) if self.train is None else self.train
        return train, self.test


def stratified_folds(y: Ints, count: int, random: np.random.Generator) -> list[Fold]:
    """Shuffle the rows, and deal them out to the folds one class after another."""
    shuffled, fold_of = random.permutation(len(y)), np.empty(len(y), np.int64)
    fold_of[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % count
    return [Fold(np.flatnonzero(fold_of == fold)) for fold in range(min(count, len(y)))]


def grouped_folds(y: Ints, groups: Ints, count: int, seed: int | np.random.Generator) -> list[Fold]:
    """Make folds that keep each group whole, and that have similar shares of the classes.

    The groups are placed largest first. Each joins the fold that has the fewest rows of the group's
    rarest class. scikit-learn's StratifiedGroupKFold tries every group in every fold, which takes
    far longer.
    """
    sizes = np.bincount(y, minlength=2)
    rarest_first = sorted(range(len(sizes)), key=lambda k: (sizes[k], -k))
    counts = np.array([np.bincount(groups, y == k) for k in rarest_first], np.int64)
    order = np.lexsort((np.random.default_rng(seed).random(counts.shape[1]), *-counts[::-1]))
    rarest, fold_of = (counts > 0).argmax(axis=0), np.empty_like(order)
    # A fold's rows of each class that is still to be dealt out, and then the fold's number.
    loads = [(*[0] * len(sizes), fold) for fold in range(count)]
    for rank in range(len(sizes)):
        members = order[rarest[order] == rank]
        for group, own in zip(members.tolist(), counts[rank:, members].T.tolist(), strict=True):
            *load, fold_of[group] = loads[0]
            heapq.heapreplace(loads, (*map(add, load, own), loads[0][-1]))
        loads = sorted(load[1:] for load in loads)
    return [Fold(np.flatnonzero(fold_of[groups] == fold)) for fold in range(count)]


def forward_folds(times: Ints, groups: Ints | None, count: int) -> list[Fold]:
    """Make folds that train only on earlier rows, as TimeSeriesSplit does.

    Each boundary moves to the nearest change of time that no other boundary uses, so that rows with
    the same time stay together.
    """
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
