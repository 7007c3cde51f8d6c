"""What is known about a model's rows besides their features and classes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.routing.row_folds import (
    forward_folds,
    grouped_folds,
    stratified_folds,
)

WEIGHTS, FOLD_FACTS = frozenset({"sample_weight"}), frozenset({"groups", "times", "horizons"})
"""The names of the facts that a weighted fit wants, and those that inner folds want."""
AMOUNTS = frozenset({"amounts"})
_BY_ROW = WEIGHTS | FOLD_FACTS | AMOUNTS

InnerFolds = list[tuple[Ints, Ints]]
"""The training rows and the held-out rows of each fold."""


@dataclass(frozen=True, eq=False)
class RowFacts:
    """The facts about some rows. An array has an entry for each row, or is None if unknown.

    Attributes:
        sample_weight: How much each row counts.
        groups: Rows with the same number must stay on one side of every split.
        times: A row may only be predicted from rows with a smaller number.
        amounts: The columns of the user's table that hold each row's costs, by name.
        horizons: With a gap in time, a row may only be predicted from rows whose number in
            `times` is smaller than the row's horizon.
        classes: The names and costs of the classes. None where they are only numbered.
    """

    sample_weight: Floats | None = None
    groups: Ints | None = None
    times: Ints | None = None
    amounts: Mapping[str, Floats] | None = None
    horizons: Ints | None = None
    classes: Classes | None = None

    @property
    def known(self) -> frozenset[str]:
        """The names of the facts that are known for each row."""
        return frozenset(name for name in _BY_ROW if getattr(self, name) is not None)

    def only(self, names: frozenset[str]) -> Self:
        return replace(self, **dict.fromkeys(self.known - names))

    def take(self, rows: Ints) -> Self:
        if self is NO_FACTS:
            return self
        taken: dict[str, Any] = {
            name: np.asarray(getattr(self, name))[rows] for name in self.known - AMOUNTS
        }
        if self.amounts is not None:
            taken["amounts"] = {name: values[rows] for name, values in self.amounts.items()}
        return replace(self, **taken)

    def with_mean_weight_1(self) -> Self:
        if self.sample_weight is None:
            return self
        return replace(self, sample_weight=self.sample_weight / self.sample_weight.mean())

    def before_gap(self, train: Ints, test: Ints) -> Ints:
        """Return the training rows, without those that are too close in time to the test rows."""
        if self.times is None or self.horizons is None or not len(test):
            return train
        return train[self.times[train] < self.horizons[test].min()]

    def class_totals(self, y: Ints) -> Floats:
        return np.bincount(y, self.sample_weight).astype(np.float64)

    def classes_of(self, y: Ints) -> Classes:
        """Return the classes, with their weighted shares among these rows."""
        totals = self.class_totals(y)
        numbered = Classes.numbered(totals / totals.sum())
        return numbered if self.classes is None else replace(self.classes, shares=numbered.shares)

    def inner_folds(
        self, y: Ints, count: int, random: np.random.Generator, *, two_classes_suffice: bool = False
    ) -> InnerFolds:
        """Make at most `count` folds, which keep groups together and train only on the past.

        A fold is left out if its training rows lack a class. With `two_classes_suffice`, it is left
        out only if they have fewer than two classes. So the list may be empty. With `times`, the
        earliest rows are never held out.
        """
        groups = None if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        if self.times is not None:
            folds = forward_folds(self.times, groups, min(count, len(np.unique(self.times)) - 1))
        elif groups is not None:
            folds = grouped_folds(y, groups, count, random)
        else:
            folds = stratified_folds(y, count, random)
        splits = (fold.rows(len(y)) for fold in folds if len(fold.test))
        spaced = ((self.before_gap(train, test), test) for train, test in splits)
        fewest = 2 if two_classes_suffice else count_classes(y)
        return [(train, test) for train, test in spaced if count_classes(y[train]) >= fewest]

    def allows(self, train: Ints, test: Ints) -> bool:
        """Whether a split keeps groups together and trains on no later row."""
        if self.groups is not None and np.isin(self.groups[test], self.groups[train]).any():
            return False
        return self.times is None or bool(self.times[train].max() <= self.times[test].min())


NO_FACTS = RowFacts()


class KnowsFacts(Protocol):
    """A source of datasets that knows more about its rows than their features and classes."""

    def _facts(self, seed: int, fold: int) -> tuple[RowFacts, RowFacts]:
        """Return the facts about the fold's training rows, and the facts about its test rows."""


def count_classes(y: Ints) -> int:
    return int(np.count_nonzero(np.bincount(y)))


def has_every_class(y: Ints, rows: Ints) -> bool:
    return count_classes(y[rows]) == count_classes(y)
