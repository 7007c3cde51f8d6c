"""What the samplers share: a fit on new rows, its seed, its stacks and its ratio."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self, cast

import numpy as np

from algorithms.correction import TrainingCorrection, check_seed, generator
from algorithms.inputs import (
    as_labels,
    as_table,
    column_names,
    take_rows,
)
from algorithms.logistic import LogisticModel, LogisticStack
from simulation_infrastructure.common.errors import check_number
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Params


@dataclass(eq=False)
class Resampler(TrainingCorrection, ABC):
    """Fits the base on the rows that `_resample` gives."""

    def fit(self, X: Floats, y: Ints) -> Self:
        """Resample the rows of `X` and their classes `y`, fit the base on them, and return self."""
        X, self._columns = as_table(X), column_names(X)
        X, y = self._resample(X, *as_labels(y, len(X)))
        self._fitted = self._fresh_base()
        self._fitted.fit(X, y)
        return self

    @abstractmethod
    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> tuple[Floats, Ints]: ...


@dataclass(eq=False)
class RandomResampler(Resampler):
    """Takes a seed, and fits stacks where its base does."""

    _: KW_ONLY
    random_state: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_seed(self.random_state)

    def _fits_stacks(self) -> bool:
        return isinstance(self.base, LogisticModel) and self.base._fits_stacks()

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> LogisticStack:
        X, y, sizes = self._resample_stack(X, y, seeds)
        return cast(LogisticModel, self.base)._fit_joined(X, y, np.ones((1, sizes.max())), sizes)

    def _resample_stack(
        self, X: Floats, y: Ints, seeds: Sequence[int]
    ) -> tuple[Floats, Ints, Ints]:
        """The new datasets laid end to end, and their sizes: 0 where `fit` has to do the work."""
        rows, parts = y.shape[1], []
        for table, labels, ones, seed in zip(X, y, y.sum(axis=1).tolist(), seeds, strict=True):
            if 0 < ones < rows:
                seeded = replace(self, random_state=seed)
                parts.append(seeded._resample(table, labels, [rows - ones, ones]))
            else:
                parts.append((table[:0], labels[:0]))
        tables, classes = zip(*parts, strict=True)
        return np.concatenate(tables), np.concatenate(classes), np.array([*map(len, classes)])


@dataclass(eq=False)
class RatioResampler(RandomResampler):
    """Its counts are rounded as imbalanced-learn rounds them for a `sampling_strategy`."""

    _: KW_ONLY
    ratio: float = field(default=1.0, metadata={"is_float": True})

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("ratio", self.ratio, 0, 1, "(]")

    def _rows_to_add(self, counts: list[int]) -> list[int]:
        return [max(int(max(counts) * self.ratio - count), 0) for count in counts]

    def _rows_to_keep(self, counts: list[int]) -> list[int]:
        return [int(min(min(counts) / self.ratio, count)) for count in counts]

    def _library_options(self, sizes: Iterable[int]) -> Params:
        """For imbalanced-learn's sampler, to give classes of these `sizes`."""
        strategy = "auto" if self.ratio == 1 else dict(enumerate(sizes))
        return {"sampling_strategy": strategy, "random_state": self.random_state}


def draw_rows(y: Ints, sizes: list[int], random_state: int | None) -> list[Ints]:
    """Row numbers drawn with replacement, as many from each class as `sizes` says."""
    random = generator(random_state)
    return [random.choice(np.flatnonzero(y == label), size) for label, size in enumerate(sizes)]


def take_parts(X: Floats, y: Ints, parts: list[Ints]) -> tuple[Floats, Ints]:
    rows = np.concatenate(parts)
    return take_rows(X, rows), y.take(rows)


def snap_categories(X: Floats, category_columns: Sequence[tuple[int, int]]) -> None:
    for start, stop in category_columns:
        group = X[:, start:stop]
        nearest = group.argmax(axis=1)
        # A row of zeros is a category too, where the encoding drops a column.
        has_column = group.max(axis=1) >= 1 - group.sum(axis=1)
        group[:] = 0
        group[np.arange(len(X)), nearest] = has_column
