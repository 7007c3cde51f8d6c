"""Which rows of a table train and which test: by class, by group, by time, or by a splitter."""

import copy
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from dgps.datasets.labelled import LabelledTable
from simulation_infrastructure.common.errors import InputError, counted, option
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.protocols import Splitter
from simulation_infrastructure.routing.facts import RowFacts
from simulation_infrastructure.routing.row_folds import Fold, forward_folds, grouped_folds


@dataclass(frozen=True, eq=False, repr=False)
class OwnSplitter:
    """A user's splitter, whose folds follow from a dataset's seed alone."""

    splitter: Splitter

    def __repr__(self) -> str:
        text = " ".join(repr(self.splitter).split())
        is_readable = " at 0x" not in text and len(text) <= 200
        return text if is_readable else type(self.splitter).__name__

    def __deepcopy__(self, _: object) -> Self:
        """Share the splitter, because a copy for each replicate would be given another seed."""
        return self

    def folds(self, table: LabelledTable, seed: int) -> list[Fold]:
        """Return the splitter's folds. It gets the rows in order of time, if they have times."""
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
            advice = f" If the splitter needs groups, name their column with {option('groups')}."
            raise InputError(
                f"{self} cannot split the {n_rows:,} rows that have a label: "
                f"{str(error).rstrip('.')}.{advice * (groups is None)}"
            ) from error
        return folds


def check_apart(table: LabelledTable, train: Ints, test: Ints, where: str) -> None:
    """Refuse a user's split if a row or group is on both sides, or if training is not earlier."""
    if shared := len(np.intersect1d(train, test)):
        raise InputError(
            f"{where} has {counted(shared, 'row')} in both training and test. Use a splitter that "
            "never tests on a training row."
        )
    groups, times = table.groups, table.times
    if groups is not None and (shared := len(np.intersect1d(groups[train], groups[test]))):
        raise InputError(
            f"{where} has {counted(shared, 'group')} in both training and test. Keep all the "
            f"rows of a group on one side of the split, or leave out {option('groups')}."
        )
    if times is None or not len(test):
        return
    if late := int((times[train] >= times[test].min()).sum()):
        raise InputError(
            f"{where} has {counted(late, 'training row')} no earlier than its first test row. "
            f"Make every training row earlier than every test row, or leave out {option('time')}."
        )


@lru_cache(maxsize=4)
def folds_of(table: LabelledTable, count: int, own: OwnSplitter | None, seed: int) -> list[Fold]:
    folds = _without_gap(table, count, own, seed)
    if table.horizons is None:
        return folds
    facts = RowFacts(times=table.times, horizons=table.horizons)
    return [Fold(fold.test, facts.before_gap(*fold.rows(len(table.y)))) for fold in folds]


def _without_gap(
    table: LabelledTable, count: int, own: OwnSplitter | None, seed: int
) -> list[Fold]:
    if own is not None:
        return own.folds(table, seed)
    if table.test_start is not None:
        return [Fold(np.arange(table.test_start, len(table.y)))]
    if table.times is not None:
        return forward_folds(table.times, table.groups, count)
    if table.groups is not None:
        return grouped_folds(table.y, table.groups, count, seed)
    from sklearn.model_selection import StratifiedKFold

    splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
    splits = splitter.split(table.y, table.y)
    if table.n_classes == 2 or np.bincount(table.y).min() >= count:
        return [Fold(test) for _, test in splits]
    # The folds are scored together, so a class need not be in each of them.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return [Fold(test) for _, test in splits]


def are_same(first: list[Fold], second: list[Fold]) -> bool:
    def listed(folds: list[Fold]) -> list[list[bytes]]:
        return sorted([rows.tobytes() for rows in fold if rows is not None] for fold in folds)

    return listed(first) == listed(second)
