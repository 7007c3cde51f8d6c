"""Corrections that reweigh or resample the training rows before the base sees them."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from operator import add
from typing import Self, cast

import numpy as np

from algorithms.correction import TrainingCorrection, generator, seed_from
from algorithms.inputs import (
    as_features,
    as_labels,
    column_names,
    named_like,
    require_two_classes,
    text_columns,
)
from algorithms.kernels import smote
from algorithms.logistic import LR, LogisticModel, LogisticStack
from algorithms.models import copy_of, fit_weighted, weight_keyword
from algorithms.resampling import (
    RandomResampler,
    RatioResampler,
    Resampler,
    draw_rows,
    snap_categories,
    take_parts,
)
from simulation_infrastructure.common.errors import InputError, check_flag, check_integer
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Sampler, Tags, built_in, offers


@built_in
@dataclass(eq=False)
class ClassWeights(TrainingCorrection):
    """The base, fitted with row weights n / (classes * rows in the row's class).

    Args:
        base: A classifier whose fit takes sample_weight, or its class, or a pipeline, search,
            voter or stacker of such. LR by default. A copy of it is fitted.

    Example:
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> ClassWeights().fit(X, y).predict(X)
        array([0, 0, 0, 0, 0, 1, 1, 1])
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keyword = "sample_weight" if type(self.base) is LR else weight_keyword(self.base)

    def fit(self, X: Floats, y: Ints) -> Self:
        """Learn from the rows of `X` and their classes `y`, numbered from 0, and return self."""
        y, counts = as_labels(y, len(X))
        class_weights = np.array([len(y) / (len(counts) * count) for count in counts])
        self._fitted, self._columns = self._fresh_base(), column_names(X)
        if type(self._fitted) is LR:
            self._fitted.fit(X, y, class_weights.take(y))
        else:
            fit_weighted(self._fitted, X, y, class_weights.take(y), self._keyword)
        return self

    def _fits_stacks(self) -> bool:
        return isinstance(self.base, LogisticModel) and self.base._fits_stacks()

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> LogisticStack:
        rows, ones = y.shape[1], y.sum(axis=1, keepdims=True)
        of_zeros, of_ones = (rows / (2 * np.maximum(count, 1)) for count in (rows - ones, ones))
        return cast(LogisticModel, self.base)._fit_weighted_stack(
            X, y, np.where(y, of_ones, of_zeros)
        )


@built_in
@dataclass(eq=False)
class SMOTE(RatioResampler):
    """Adds minority rows between neighbouring ones until the classes are equal, or at `ratio`.

    A new row is x + u * (z - x), for a minority row x, one of its nearest minority neighbours z,
    and u uniform on [0, 1). For two classes only.

    Args:
        base: The classifier to correct, or its class. LR by default. A copy of it is fitted.
        random_state: The seed of the random rows. A study supplies one. Elsewhere, None draws it
            from NumPy's global generator.
        ratio: Minority over majority afterwards, above 0 and at most 1. Data that is already
            past it is left alone.
        k_neighbors: How many neighbours z is drawn from. With too few minority rows it uses fewer,
            and warns.
        category_columns: The (start, stop) columns of each one-hot group. A new row takes each such
            category from the nearer of its two parents. `compare` supplies them.

    Example:
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> SMOTE(k_neighbors=1, random_state=0).fit(X, y).predict(np.array([[0.0], [7.0]]))
        array([0, 1])
    """

    _: KW_ONLY
    k_neighbors: int = 5
    category_columns: Sequence[tuple[int, int]] = ()

    _imbsim_tags = Tags(needs_numbers=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("k_neighbors", self.k_neighbors, 1)

    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> tuple[Floats, Ints]:
        require_two_classes("SMOTE", counts)
        if type(X) is np.ndarray:
            return self._interpolated(X, y, counts)
        if text := text_columns(X):
            raise InputError(
                f"SMOTE interpolates between numbers, but the columns {text} hold text or "
                "categories. Encode them first, or use ROS, or Resampled with imbalanced-learn's "
                "SMOTENC."
            )
        values, y = self._interpolated(as_features(X), y, counts)
        return named_like(X, values), y

    def _interpolated(self, X: Floats, y: Ints, counts: list[int]) -> tuple[Floats, Ints]:
        minority = int(counts[1] < counts[0])
        added = self._rows_to_add(counts)
        wanted = added[minority]
        if wanted == 0:
            return X, y
        k = self._usable_neighbours(counts[minority])
        if self._on_libraries:
            from imblearn import over_sampling

            options = self._library_options(map(add, counts, added))
            sampler = (
                over_sampling.SMOTE(k_neighbors=k, **options)
                if k
                else over_sampling.RandomOverSampler(**options)
            )
            X_all, y_all = sampler.fit_resample(X, y)
        else:
            X_all = np.empty((len(X) + wanted, X.shape[1]))
            y_all = np.empty(len(X_all), np.int64)
            X_all[: len(X)], y_all[: len(X)], y_all[len(X) :] = X, y, minority
            points = X.compress(y == minority, axis=0)
            draws = smote.uniforms(seed_from(self.random_state), wanted)
            neighbours = smote.find_neighbours(points, k, draws)
            smote.interpolate(points, neighbours, draws, X_all[len(X) :])
        snap_categories(X_all, self.category_columns)
        return X_all, y_all

    def _fits_stacks(self) -> bool:
        return super()._fits_stacks() and len(self.category_columns) == 0

    def _resample_stack(
        self, X: Floats, y: Ints, seeds: Sequence[int]
    ) -> tuple[Floats, Ints, Ints]:
        rows, ones = y.shape[1], y.sum(axis=1)
        minority, k = np.minimum(ones, rows - ones), int(min(self.k_neighbors, rows))
        added = np.maximum((rows - minority) * self.ratio - minority, 0).astype(np.int64)
        sizes = (rows + added) * ((k < minority) & (minority <= smote.MOST_ROWS_TO_SCAN))
        return *smote.oversample(X, y, np.array(seeds, np.int64), k, sizes), sizes

    def _usable_neighbours(self, minority_rows: int) -> int:
        if minority_rows == 1:
            warnings.warn("only one minority row, so SMOTE duplicated it", stacklevel=5)
        elif minority_rows <= self.k_neighbors:
            warnings.warn(
                f"too few minority rows for {self.k_neighbors} neighbours, so SMOTE used fewer",
                stacklevel=5,
            )
        return min(self.k_neighbors, minority_rows - 1)


@built_in
@dataclass(eq=False)
class RUS(RatioResampler):
    """Random undersampling, without replacement, to equal classes or to `ratio`.

    Args:
        base: The classifier to correct, or its class. LR by default. A copy of it is fitted.
        random_state: The seed of the random rows. A study supplies one. Elsewhere, None draws it
            from NumPy's global generator.
        ratio: Minority over majority afterwards, above 0 and at most 1. Data that is already
            past it is left alone.
    """

    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> tuple[Floats, Ints]:
        kept = self._rows_to_keep(counts)
        # At a ratio of 1, equal classes are shuffled: stored runs depend on that.
        if kept == counts and self.ratio < 1:
            return X, y
        if self._on_libraries:
            from imblearn.under_sampling import RandomUnderSampler

            X, y = RandomUnderSampler(**self._library_options(kept)).fit_resample(X, y)
            return X, y
        random = generator(self.random_state)
        classes = (np.flatnonzero(y == label) for label in range(len(counts)))
        return take_parts(X, y, [random.permutation(rows)[: max(kept)] for rows in classes])


@built_in
@dataclass(eq=False)
class ROS(RatioResampler):
    """Random oversampling, with replacement, to equal classes or to `ratio`.

    Args:
        base: The classifier to correct, or its class. LR by default. A copy of it is fitted.
        random_state: The seed of the random rows. A study supplies one. Elsewhere, None draws it
            from NumPy's global generator.
        ratio: Minority over majority afterwards, above 0 and at most 1. Data that is already
            past it is left alone.
    """

    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> tuple[Floats, Ints]:
        added = self._rows_to_add(counts)
        if self._on_libraries:
            from imblearn.over_sampling import RandomOverSampler

            options = self._library_options(map(add, counts, added))
            X, y = RandomOverSampler(**options).fit_resample(X, y)
            return X, y
        extra = draw_rows(y, added, self.random_state)
        return take_parts(X, y, [np.arange(len(y)), *extra])


@built_in
@dataclass(eq=False)
class Resampling(RandomResampler):
    """Seiffert et al.'s bootstrap of the same size: 50:50 under a class ratio of 10, else 65:35.

    For two classes only.

    Args:
        base: The classifier to correct, or its class. LR by default. A copy of it is fitted.
        random_state: The seed of the random rows. A study supplies one. Elsewhere, None draws it
            from NumPy's global generator.
        published_sizes: Copy the code behind the rebalancing paper's tables instead: always 50:50,
            and half the size under a ratio of 10.
    """

    _: KW_ONLY
    published_sizes: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag("published_sizes", self.published_sizes)

    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> tuple[Floats, Ints]:
        require_two_classes("Resampling", counts)
        is_mild = max(counts) < 10 * min(counts)
        total = max(len(y) // 2, 2) if self.published_sizes and is_mild else len(y)
        minority = max(round(total * (0.5 if is_mild or self.published_sizes else 0.35)), 1)
        positives = minority if counts[1] < counts[0] else total - minority
        return take_parts(X, y, draw_rows(y, [total - positives, positives], self.random_state))


@built_in
@dataclass(eq=False)
class Resampled(Resampler):
    """Any sampler with `fit_resample`, such as imbalanced-learn's, in front of the base.

    Args:
        base: The classifier to correct, or its class. LR by default. A copy of it is fitted.
        sampler: An object with fit_resample(X, y), or its class. A copy of it is used.
        category_columns: The (start, stop) columns of each one-hot group. A new row takes the
            category with the largest share. `compare` supplies them.

    Example:
        >>> from imblearn.under_sampling import TomekLinks
        >>> Resampled(sampler=TomekLinks()).name
        'TomekLinks'
    """

    _: KW_ONLY
    sampler: Sampler | type[Sampler]
    category_columns: Sequence[tuple[int, int]] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.sampler, type):
            self.sampler = self.sampler()
        if not offers(self.sampler, Sampler):
            raise InputError(f"sampler must have a fit_resample method, got {self.sampler!r}.")

    @property
    def _own_name(self) -> str:
        return str(getattr(self.sampler, "name", type(self.sampler).__name__))

    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> tuple[Floats, Ints]:
        given, has_text = X, bool(text_columns(X))
        if not has_text:
            # imbalanced-learn would cut new rows down to a column's whole numbers.
            X = named_like(given, as_features(X))
        try:
            X, y = cast(Sampler, copy_of(self.sampler)).fit_resample(X, y)
        except ValueError as error:
            # ADASYN raises this where the classes are already nearly equal.
            if "No samples will be generated" not in str(error):
                raise
            warnings.warn(
                "the sampler had no rows to add, so the data was used as is", stacklevel=3
            )
        if has_text:
            return X, y
        X = np.array(X, dtype=np.float64)
        snap_categories(X, self.category_columns)
        return named_like(given, X), y
