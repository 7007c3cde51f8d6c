"""Corrections that reweigh or resample the training rows before the base sees them."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from operator import add
from typing import Any, cast

import numpy as np

from algorithms.correction import (
    PosteriorCorrection,
    TrainingCorrection,
    check_seed,
    generator,
    seed_from,
)
from algorithms.foreign_models import copy_of
from algorithms.inputs import (
    as_features,
    as_labels,
    as_table,
    named_like,
    require_two_classes,
    take_rows,
    text_columns,
)
from algorithms.kernels import smote
from algorithms.logistic import LR, LogisticModel, LogisticStack
from algorithms.resampled_facts import Resample, facts_after, weights_at_ratio
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import (
    InputError,
    check_flag,
    check_integer,
    check_number,
)
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Params, Sampler, Tags, built_in, offers
from simulation_infrastructure.routing.facts import (
    NO_FACTS,
    WEIGHTS,
    RowFacts,
)
from simulation_infrastructure.routing.handover import wanted_by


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
        learner: object = self.base
        while isinstance(learner, PosteriorCorrection):  # Its own use of weights changes no fit.
            learner = learner.base
        if type(learner) is not LR and not wanted_by(learner) >= WEIGHTS:
            raise InputError(
                f"ClassWeights needs a base whose fit takes sample_weight, and {self._base_name}'s "
                "does not. ROS has much the same effect on any base."
            )

    def _training_set(self, X: Floats, y: Ints, facts: RowFacts) -> tuple[Floats, Ints, RowFacts]:
        y, own = as_labels(y, len(X))[0], facts.sample_weight
        weights = _balancing_weights(np.bincount(y, own)).take(y)
        return X, y, replace(facts, sample_weight=weights if own is None else weights * own)

    def _fits_stacks(self, n_classes: int = 2) -> bool:
        return isinstance(self.base, LogisticModel) and self.base._fits_stacks(n_classes)

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> LogisticStack:
        ones = y.sum(axis=1)
        by_class = _balancing_weights(np.column_stack([y.shape[1] - ones, ones]))
        weights = np.where(y, by_class[:, 1:], by_class[:, :1])
        return cast(LogisticModel, self.base)._fit_weighted_stack(X, y, weights)


def _balancing_weights(counts: Ints | Floats) -> Floats:
    """The weight of each class. `counts` has a column for each class, and may be a stack."""
    rows, classes = counts.sum(axis=-1, keepdims=True), counts.shape[-1]
    return np.asarray(rows / (classes * np.where(counts > 0, counts, 1)))


@dataclass(eq=False)
class Resampler(TrainingCorrection, ABC):
    """Fits the base on the rows that `_resample` gives."""

    def _training_set(self, X: Floats, y: Ints, facts: RowFacts) -> tuple[Floats, Ints, RowFacts]:
        X, (y, counts) = as_table(X), as_labels(y, len(X))
        facts = facts.only(wanted_by(self.base)) if facts.known else facts
        if not facts.known:
            return *self._resample(X, y, counts)[:2], NO_FACTS
        totals = facts.class_totals(y)
        ratio = None if facts.sample_weight is None else self._ratio_asked(totals)
        # Weights that balance the classes do so only up to rounding.
        if ratio is not None and totals.min() >= (1 - 1e-9) * ratio * totals.max():
            return X, y, facts
        # Where negatives were sampled, the class that is rare by weight can have the most rows.
        if ratio is None or counts[totals.argmin()] == min(counts):
            resample = self._resample(X, y, counts)
            X, y, facts = resample.X, resample.y, facts_after(resample, X, y, facts)
        if ratio is not None and facts.sample_weight is not None:
            weights = weights_at_ratio(y, facts.sample_weight, totals, ratio)
            facts = replace(facts, sample_weight=weights)
        return X, y, facts

    @abstractmethod
    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> Resample: ...

    @abstractmethod
    def _ratio_asked(self, totals: Floats) -> float | None:
        """The weight of the rarest class over that of the largest, to be reached. None for any."""


@dataclass(eq=False)
class RandomResampler(Resampler):
    """A resampler that takes a seed. It can fit a stack if its base can."""

    _: KW_ONLY
    random_state: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_seed(self.random_state)

    def _fits_stacks(self, n_classes: int = 2) -> bool:
        return isinstance(self.base, LogisticModel) and self.base._fits_stacks(n_classes)

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> LogisticStack:
        X, y, sizes = self._resample_stack(X, y, seeds)
        return cast(LogisticModel, self.base)._fit_joined(X, y, np.ones((1, sizes.max())), sizes)

    def _resample_stack(
        self, X: Floats, y: Ints, seeds: Sequence[int]
    ) -> tuple[Floats, Ints, Ints]:
        """The resampled datasets end to end, and their sizes. Size 0 leaves a dataset to `fit`."""
        rows, parts = y.shape[1], []
        for table, labels, ones, seed in zip(X, y, y.sum(axis=1).tolist(), seeds, strict=True):
            if 0 < ones < rows:
                seeded = replace(self, random_state=seed)
                parts.append(seeded._resample(table, labels, [rows - ones, ones])[:2])
            else:
                parts.append((table[:0], labels[:0]))
        tables, classes = zip(*parts, strict=True)
        return np.concatenate(tables), np.concatenate(classes), np.array([*map(len, classes)])


@dataclass(eq=False)
class RatioResampler(RandomResampler):
    """Resamples to a class ratio, and rounds the class sizes as imbalanced-learn does."""

    _: KW_ONLY
    ratio: float = field(default=1.0, metadata={"is_float": True})

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("ratio", self.ratio, 0, 1, "(]")

    def _ratio_asked(self, totals: Floats) -> float:
        return self.ratio

    def _rows_to_add(self, counts: list[int]) -> list[int]:
        return [max(int(max(counts) * self.ratio - count), 0) for count in counts]

    def _rows_to_keep(self, counts: list[int]) -> list[int]:
        return [int(min(min(counts) / self.ratio, count)) for count in counts]

    def _library_options(self, sizes: Iterable[int]) -> Params:
        """The arguments that make imbalanced-learn's sampler give classes of these `sizes`."""
        strategy = "auto" if self.ratio == 1 else dict(enumerate(sizes))
        return {"sampling_strategy": strategy, "random_state": self.random_state}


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

    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> Resample:
        require_two_classes("SMOTE", counts)
        if text := text_columns(X):
            raise InputError(
                f"SMOTE interpolates between numbers, but the columns {text} hold text or "
                "categories. Encode them first, or use ROS, or Resampled with imbalanced-learn's "
                "SMOTENC."
            )
        values, y_all = self._interpolated(as_features(X), y, counts)
        origins = np.append(np.arange(len(y)), np.full(len(y_all) - len(y), -1))
        return Resample(named_like(X, values), y_all, origins)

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
        _snap_categories(X_all, self.category_columns)
        return X_all, y_all

    def _fits_stacks(self, n_classes: int = 2) -> bool:
        return super()._fits_stacks(n_classes) and len(self.category_columns) == 0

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
            warnings.warn("only one minority row, so SMOTE duplicated it", stacklevel=7)
        elif minority_rows <= self.k_neighbors:
            warnings.warn(
                f"too few minority rows for {self.k_neighbors} neighbours, so SMOTE used fewer",
                stacklevel=7,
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

    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> Resample:
        kept = self._rows_to_keep(counts)
        # At a ratio of 1, equal classes are shuffled: stored runs depend on that.
        if kept == counts and self.ratio < 1:
            return _take_parts(X, y, [np.arange(len(y))])
        if self._on_libraries:
            from imblearn.under_sampling import RandomUnderSampler

            return _taken_by(RandomUnderSampler(**self._library_options(kept)), X, y)
        random = generator(self.random_state)
        classes = (np.flatnonzero(y == label) for label in range(len(counts)))
        return _take_parts(X, y, [random.permutation(rows)[: max(kept)] for rows in classes])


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

    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> Resample:
        added = self._rows_to_add(counts)
        if self._on_libraries:
            from imblearn.over_sampling import RandomOverSampler

            options = self._library_options(map(add, counts, added))
            return _taken_by(RandomOverSampler(**options), X, y)
        extra = _draw_rows(y, added, self.random_state)
        return _take_parts(X, y, [np.arange(len(y)), *extra])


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

    def _require_defined(self, classes: Classes) -> None:
        classes.require_two("Resampling", "ROS or RUS")

    def _ratio_asked(self, totals: Floats) -> float:
        return 1.0 if _is_mild(totals.tolist()) or self.published_sizes else 0.35 / 0.65

    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> Resample:
        require_two_classes("Resampling", counts)
        is_mild = _is_mild(counts)
        total = max(len(y) // 2, 2) if self.published_sizes and is_mild else len(y)
        minority = max(round(total * (0.5 if is_mild or self.published_sizes else 0.35)), 1)
        positives = minority if counts[1] < counts[0] else total - minority
        return _take_parts(X, y, _draw_rows(y, [total - positives, positives], self.random_state))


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

    def _ratio_asked(self, totals: Floats) -> float | None:
        """A sampler that only removes noisy rows, such as TomekLinks, aims at no ratio."""
        from imblearn.under_sampling.base import BaseCleaningSampler

        if isinstance(self.sampler, BaseCleaningSampler):
            return None
        strategy = getattr(self.sampler, "sampling_strategy", None)
        return strategy if isinstance(strategy, float) else 1.0

    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> Resample:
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
                "the sampler had no rows to add, so the data was used as is", stacklevel=5
            )
        if has_text:
            return Resample(X, y)
        X = np.array(X, dtype=np.float64)
        _snap_categories(X, self.category_columns)
        return Resample(named_like(given, X), y)


def _is_mild(sizes: Sequence[float]) -> bool:
    return max(sizes) < 10 * min(sizes)


def _draw_rows(y: Ints, sizes: list[int], random_state: int | None) -> list[Ints]:
    """Row numbers drawn with replacement, as many from each class as `sizes` says."""
    random = generator(random_state)
    return [random.choice(np.flatnonzero(y == label), size) for label, size in enumerate(sizes)]


def _take_parts(X: Floats, y: Ints, parts: list[Ints]) -> Resample:
    rows = np.concatenate(parts)
    return Resample(take_rows(X, rows), y.take(rows), rows)


def _taken_by(sampler: Any, X: Floats, y: Ints) -> Resample:
    """Through one of imbalanced-learn's random samplers."""
    X, y = sampler.fit_resample(X, y)
    return Resample(X, y, sampler.sample_indices_)


def _snap_categories(X: Floats, category_columns: Sequence[tuple[int, int]]) -> None:
    """Round each one-hot group of `X`, in place, to the category with the largest share."""
    for start, stop in category_columns:
        group = X[:, start:stop]
        nearest = group.argmax(axis=1)
        # A row of zeros is a category too, where the encoding drops a column.
        has_column = group.max(axis=1) >= 1 - group.sum(axis=1)
        group[:] = 0
        group[np.arange(len(X)), nearest] = has_column
