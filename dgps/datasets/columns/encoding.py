"""Imputing, scaling and one-hot encoding: learnt from some rows, and then applied to any."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from simulation_infrastructure.numerics import Bools, Floats

MISSING_CODE = -1
UNSEEN_CODE = -2
"""In new rows, a category that the training table lacks."""


@dataclass(frozen=True, eq=False)
class Encoding:
    """The imputing, scaling and one-hot encoding that were learnt from some training rows.

    A number becomes (number / size - mean) / deviation. The encoded numbers come first. Then come
    the indicators of missing values, which are scaled in the same way, and then the categories.
    """

    is_category: Bools
    medians: Floats
    sizes: Floats
    means: Floats
    deviations: Floats
    codes: tuple[Floats, ...]
    """For each categorical feature, the numbers of the categories that get a 0/1 column."""
    indicated: tuple[int, ...] = ()
    """The features that get a 0/1 column for whether their value is missing."""

    @classmethod
    def learn(
        cls,
        rows: Floats,
        is_category: Bools,
        may_be_missing: Bools,
        indicated: tuple[int, ...] = (),
    ) -> Self:
        """Learn the encoding. Medians are slow, so only features that `may_be_missing` get one."""
        numbers = _numbers(rows, is_category, indicated)
        medians = np.full(numbers.shape[1], np.nan)
        for j in np.flatnonzero(may_be_missing[~is_category]):
            missing = np.isnan(numbers[:, j])
            medians[j] = 0.0 if missing.all() else np.median(numbers[~missing, j])
            numbers[missing, j] = medians[j]
        varies = numbers.min(axis=0) < numbers.max(axis=0)
        # The numbers are first brought near 1, so that their squares neither overflow nor vanish.
        numbers /= (sizes := np.where(varies, np.abs(numbers).max(axis=0), np.inf))
        numbers -= (means := numbers.mean(axis=0))
        deviations = np.where(varies, numbers.std(axis=0), 1.0)
        codes = tuple(map(np.unique, _codes(rows, is_category)))
        return cls(is_category, medians, sizes, means, deviations, codes, indicated)

    @property
    def category_columns(self) -> tuple[tuple[int, int], ...]:
        """The (start, stop) columns of each one-hot group."""
        return tuple(pairwise(accumulate(map(len, self.codes), initial=len(self.means))))

    def apply(self, rows: Floats) -> Floats:
        numbers = _numbers(rows, self.is_category, self.indicated)
        np.copyto(numbers, self.medians, where=np.isnan(numbers))
        numbers /= self.sizes
        numbers -= self.means
        numbers /= self.deviations
        pairs = zip(_codes(rows, self.is_category), self.codes, strict=True)
        flags = [codes[:, None] == known for codes, known in pairs]
        return np.hstack([numbers, *flags], dtype=np.float64)


def numbers_with_gaps(rows: Floats, is_category: Bools) -> tuple[int, ...]:
    return tuple(np.flatnonzero(np.isnan(rows).any(axis=0) & ~is_category).tolist())


def indicator_names(names: Sequence[str], indicated: tuple[int, ...]) -> list[str]:
    """Name each indicator, as income_missing for income. A name that is taken gets a final _."""
    taken, added = set(names), []
    for feature in indicated:
        name = f"{names[feature]}_missing"
        while name in taken:
            name += "_"
        taken.add(name)
        added.append(name)
    return added


def _numbers(rows: Floats, is_category: Bools, indicated: tuple[int, ...]) -> Floats:
    numbers = rows[:, ~is_category]
    return np.hstack([numbers, np.isnan(rows[:, indicated])]) if indicated else numbers


def _codes(rows: Floats, is_category: Bools) -> Floats:
    """Return the categories' numbers, with a missing value as a category of its own."""
    return np.nan_to_num(rows[:, is_category].T, nan=MISSING_CODE)
