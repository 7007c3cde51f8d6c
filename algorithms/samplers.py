"""Corrections that reweigh or resample the training rows before the base sees them."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from operator import add
from typing import Any, cast

import numpy as np

from algorithms.correction import (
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
    classes_in_stack,
    columns_in_words,
    counts_in_stack,
    is_frame,
    named_like,
    require_two_classes,
    take_rows,
    text_columns,
)
from algorithms.kernels import smote
from algorithms.logistic import LogisticModel, LogisticStack
from algorithms.resampled_facts import Resample, facts_after, weights_at_totals
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import (
    InputError,
    check_flag,
    check_integer,
    check_number,
)
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Params, Sampler, Tags, built_in, offers
from simulation_infrastructure.routing.facts import RowFacts
from simulation_infrastructure.routing.handover import learns_from_weights, wanted_by


@built_in
@dataclass(eq=False)
class ClassWeights(TrainingCorrection):
    """Fits the base with class weights that give every class the same total weight.

    A row's weight is n / (classes * rows in the row's class).

    Args:
        base: A classifier whose fit takes sample_weight, or its class, or a pipeline, search,
            voter or stacker of such classifiers. LR by default. A copy of it is fitted.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> imbsim.ClassWeights().fit(X, y).predict(X)
        array([0, 0, 0, 0, 0, 1, 1, 1])
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not learns_from_weights(self.base):
            raise InputError(
                "ClassWeights needs a base whose fit takes sample_weight, but the fit of "
                f"{self._base_name} does not. Use ROS, which has a similar effect and works with "
                "any base."
            )

    def _training_set(self, X: Floats, y: Ints, facts: RowFacts) -> tuple[Floats, Ints, RowFacts]:
        y, own = as_labels(y, len(X))[0], facts.sample_weight
        weights = _balancing_weights(np.bincount(y, own)).take(y)
        return X, y, replace(facts, sample_weight=weights if own is None else weights * own)

    def _fits_stacks(self, n_classes: int = 2) -> bool:
        return isinstance(self.base, LogisticModel) and self.base._fits_stacks(n_classes)

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> LogisticStack:
        by_class = _balancing_weights(counts_in_stack(y))
        weights = by_class.take(y + by_class.shape[1] * np.arange(len(y))[:, None])
        return cast(LogisticModel, self.base)._fit_weighted_stack(X, y, weights)


def _balancing_weights(counts: Ints | Floats) -> Floats:
    """Return the weight of each class. `counts` has a column for each class, and may be a stack."""
    rows, classes = counts.sum(axis=-1, keepdims=True), counts.shape[-1]
    return np.asarray(rows / (classes * np.where(counts > 0, counts, 1)))


@dataclass(eq=False)
class Resampler(TrainingCorrection, ABC):
    """A correction that fits the base on the rows that `_resample` returns."""

    def _training_set(self, X: Floats, y: Ints, facts: RowFacts) -> tuple[Floats, Ints, RowFacts]:
        X, (y, counts) = as_table(X), as_labels(y, len(X))
        facts = facts.only(wanted_by(self.base)) if facts.known else facts
        if not facts.known:
            return *self._resample(X, y, counts)[:2], facts
        totals = facts.class_totals(y)
        ratio = None if facts.sample_weight is None else self._ratio_asked(totals)
        # Allow for rounding, in case the weights already balance the classes.
        if ratio is not None and totals.min() >= (1 - 1e-9) * ratio * totals.max():
            return X, y, facts
        # Where negatives were sampled, the class that is rare by weight can have the most rows.
        if ratio is None or counts[totals.argmin()] <= counts[totals.argmax()]:
            resample = self._resample(X, y, counts)
            X, y, facts = resample.X, resample.y, facts_after(resample, X, y, facts)
        if ratio is not None and facts.sample_weight is not None:
            weights = weights_at_totals(y, facts.sample_weight, self._totals_asked(totals, ratio))
            facts = replace(facts, sample_weight=weights)
        return X, y, facts

    @abstractmethod
    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> Resample: ...

    @abstractmethod
    def _ratio_asked(self, totals: Floats) -> float | None:
        """Return the wanted ratio of the rarest class's total weight to the largest class's.

        None means that the sampler aims at no ratio.
        """

    def _totals_asked(self, totals: Floats, ratio: float) -> Floats:
        """Return each class's wanted total weight, up to a factor. Small classes are raised."""
        return np.asarray(np.maximum(totals, ratio * totals.max()))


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
        base, n_classes = cast(LogisticModel, self.base), classes_in_stack(y)
        X, y, sizes = self._resample_stack(X, y, seeds)
        return base._fit_joined(X, y, np.ones((1, sizes.max())), sizes, n_classes)

    def _resample_stack(
        self, X: Floats, y: Ints, seeds: Sequence[int]
    ) -> tuple[Floats, Ints, Ints]:
        """Resample each dataset, and return the results joined end to end, with their sizes.

        A size of 0 marks a dataset that is skipped here, and must be fitted by `fit`.
        """
        parts = []
        for table, labels, counts, seed in zip(
            X, y, counts_in_stack(y).tolist(), seeds, strict=True
        ):
            if all(counts):
                seeded = replace(self, random_state=seed)
                parts.append(seeded._resample(table, labels, counts)[:2])
            else:
                parts.append((table[:0], labels[:0]))
        tables, classes = zip(*parts, strict=True)
        return np.concatenate(tables), np.concatenate(classes), np.array([*map(len, classes)])


@dataclass(eq=False)
class RatioResampler(RandomResampler):
    """A sampler that aims at a class ratio, and rounds class sizes as imbalanced-learn does."""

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
        """Return the arguments that make imbalanced-learn give classes of these `sizes`."""
        strategy = "auto" if self.ratio == 1 else dict(enumerate(sizes))
        return {"sampling_strategy": strategy, "random_state": self.random_state}


@built_in
@dataclass(eq=False)
class SMOTE(RatioResampler):
    """Adds minority rows between neighbouring ones until the classes are equal, or at `ratio`.

    A new row is x + u * (z - x), for a minority row x, one of its nearest minority neighbours z,
    and u uniform on [0, 1). With more than two classes, every class but the largest is a minority,
    and its neighbours are its own rows.

    Args:
        base: The classifier to correct, or its class. LR by default. A copy of it is fitted.
        random_state: The seed of the random rows. A study supplies one. Elsewhere, None draws it
            from NumPy's global generator.
        ratio: The wanted size of the smallest class divided by the largest, above 0 and at most 1.
            Data that already has a higher ratio is left alone.
        k_neighbors: How many neighbours z is drawn from. With too few minority rows, SMOTE uses
            fewer neighbours and warns.
        category_columns: The (start, stop) columns of each one-hot group. A new row takes each such
            category from the nearer of its two parents. `compare` supplies them.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> imbsim.SMOTE(k_neighbors=1, random_state=0).fit(X, y).predict(np.array([[0.0], [7.0]]))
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
        if text := text_columns(X):
            raise InputError(
                "SMOTE interpolates between numbers, but X has text or categories in "
                f"{columns_in_words(text)}. Encode such columns as numbers first, or use ROS, or "
                "use Resampled with imbalanced-learn's SMOTENC."
            )
        values, y_all = self._interpolated(as_features(X), y, counts)
        origins = np.append(np.arange(len(y)), np.full(len(y_all) - len(y), -1))
        return Resample(named_like(X, values), y_all, origins)

    def _interpolated(self, X: Floats, y: Ints, counts: list[int]) -> tuple[Floats, Ints]:
        added = self._rows_to_add(counts)
        if not any(added):
            return X, y
        y_all = np.append(y, np.arange(len(added)).repeat(added))
        X_all, filled = np.empty((len(y_all), X.shape[1])), len(X)
        X_all[:filled] = X
        for turn, label in enumerate(np.flatnonzero(added).tolist()):
            k, new = self._usable_neighbours(counts[label]), X_all[filled : filled + added[label]]
            filled += len(new)
            if self._on_libraries:
                sampler = self._library_sampler(k, {label: counts[label] + len(new)})
                new[:] = sampler.fit_resample(X, y)[0][len(X) :]
            else:
                points = X.compress(y == label, axis=0)
                seed = seed_from(self.random_state) + turn * smote.NEXT_SEED
                draws = smote.uniforms(seed, len(new))
                smote.interpolate(points, smote.find_neighbours(points, k, draws), draws, new)
        _snap_categories(X_all, self.category_columns)
        return X_all, y_all

    def _library_sampler(self, k: int, sizes: dict[int, int]) -> Sampler:
        """Build a sampler for one class, so that a tiny class does not lower k for the others."""
        from imblearn import over_sampling

        options = {"sampling_strategy": sizes, "random_state": self.random_state}
        if k == 0:
            return cast(Sampler, over_sampling.RandomOverSampler(**options))
        return cast(Sampler, over_sampling.SMOTE(k_neighbors=k, **options))

    def _fits_stacks(self, n_classes: int = 2) -> bool:
        return super()._fits_stacks(n_classes) and len(self.category_columns) == 0

    def _resample_stack(
        self, X: Floats, y: Ints, seeds: Sequence[int]
    ) -> tuple[Floats, Ints, Ints]:
        counts, k = counts_in_stack(y), int(min(self.k_neighbors, y.shape[1]))
        largest = counts.max(axis=1, keepdims=True)
        added = np.maximum(largest * self.ratio - counts, 0).astype(np.int64)
        is_plain = (added == 0) | ((k < counts) & (counts <= smote.MOST_ROWS_TO_SCAN))
        sizes = (counts + added).sum(axis=1) * is_plain.all(axis=1)
        return *smote.oversample(X, y, np.array(seeds, np.int64), k, added, sizes), sizes

    def _usable_neighbours(self, minority_rows: int) -> int:
        if minority_rows == 1:
            warnings.warn(
                "the training set has only one minority row, so SMOTE made copies of that row",
                stacklevel=7,
            )
        elif minority_rows <= self.k_neighbors:
            warnings.warn(
                f"the training set has too few minority rows for {self.k_neighbors} neighbours, so "
                "SMOTE used fewer neighbours",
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
        ratio: The wanted size of the smallest class divided by the largest, above 0 and at most 1.
            Data that already has a higher ratio is left alone.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> imbsim.RUS(random_state=0).fit(X, y).predict(np.array([[0.0], [7.0]]))
        array([0, 1])
    """

    def _totals_asked(self, totals: Floats, ratio: float) -> Floats:
        """Return each class's wanted total weight, up to a factor. Large classes are lowered."""
        raised = totals / totals[totals > 0].min() * (ratio * totals.max())
        return np.asarray(np.minimum(raised, totals.max()))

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
        ratio: The wanted size of the smallest class divided by the largest, above 0 and at most 1.
            Data that already has a higher ratio is left alone.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> imbsim.ROS(random_state=0).fit(X, y).predict(np.array([[0.0], [7.0]]))
        array([0, 1])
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
    """Draws a more balanced bootstrap sample of the training rows, as in Seiffert et al.

    The sample is as large as the training set. Its classes are 50:50 if the majority is less than
    10 times the minority, and else 65:35. For two classes only.

    Args:
        base: The classifier to correct, or its class. LR by default. A copy of it is fitted.
        random_state: The seed of the random rows. A study supplies one. Elsewhere, None draws it
            from NumPy's global generator.
        published_sizes: Use the sizes of the code behind the rebalancing paper's tables. The sample
            is then always 50:50, and is half as large if the class ratio is under 10.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> imbsim.Resampling(random_state=0).fit(X, y).predict(np.array([[0.0], [7.0]]))
        array([0, 1])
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
    """Fits the base on rows from any sampler with `fit_resample`, such as imbalanced-learn's.

    Args:
        base: The classifier to correct, or its class. LR by default. A copy of it is fitted.
        sampler: An object with fit_resample(X, y), or its class. A copy of it is used.
        category_columns: The (start, stop) columns of each one-hot group. A new row takes the
            category with the largest share. `compare` supplies them.

    Example:
        >>> import imbsim
        >>> from imblearn.under_sampling import TomekLinks
        >>> imbsim.Resampled(sampler=TomekLinks()).name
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
        """Read the sampler's ratio. It has none if it only cleans, or is told how many rows."""
        from imblearn.under_sampling.base import BaseCleaningSampler

        strategy = getattr(self.sampler, "sampling_strategy", None)
        counts_rows = isinstance(strategy, dict) or callable(strategy)
        if counts_rows or isinstance(self.sampler, BaseCleaningSampler):
            return None
        return strategy if isinstance(strategy, float) else 1.0

    def _resample(self, X: Floats, y: Ints, counts: list[int]) -> Resample:
        given, has_text = X, bool(text_columns(X))
        if not has_text:
            # imbalanced-learn would truncate the values of new rows in a column of whole numbers.
            X = named_like(given, as_features(X))
        resampled = _sampled_by(copy_of(self.sampler), X, y, counts)
        X, y = _with_every_class(*resampled, X, y) if len(counts) > 2 else resampled
        if has_text:
            return Resample(X, y)
        X = np.array(X, dtype=np.float64)
        _snap_categories(X, self.category_columns)
        return Resample(named_like(given, X), y)


def _sampled_by(sampler: Any, X: Floats, y: Ints, counts: list[int]) -> tuple[Floats, Ints]:
    """Run the sampler. If it finds no rows to add to one class, run it again without that class.

    ADASYN raises an error where a class is nearly as large as the largest, but the other classes
    still need their new rows.
    """
    try:
        return cast(Sampler, sampler).fit_resample(X, y)
    except ValueError as error:
        if "No samples will be generated" not in str(error):
            raise
    added: dict[int, int] = getattr(sampler, "sampling_strategy_", {})
    if others := sorted(filter(added.get, added), key=lambda k: added[k])[1:]:
        sampler.set_params(sampling_strategy={k: counts[k] + added[k] for k in others})
        return _sampled_by(sampler, X, y, counts)
    warnings.warn(
        "the sampler found no rows to add, so the base was fitted on the original training rows",
        stacklevel=6,
    )
    return X, y


def _with_every_class(new_X: Floats, new_y: Ints, X: Floats, y: Ints) -> tuple[Floats, Ints]:
    """Put back any class that was removed whole. A sampler can mistake a tiny class for noise."""
    lost = np.flatnonzero(~np.isin(y, new_y))
    if len(lost) == 0:
        return new_X, new_y
    warnings.warn(
        "the sampler removed every row of a class, so the rows of that class were put back",
        stacklevel=6,
    )
    tables, labels = [new_X, take_rows(X, lost)], np.append(new_y, y[lost])
    if is_frame(X):
        import pandas as pd

        return cast(Floats, pd.concat(cast(Any, tables), ignore_index=True)), labels
    return np.concatenate(tables), labels


def _is_mild(sizes: Sequence[float]) -> bool:
    return max(sizes) < 10 * min(sizes)


def _draw_rows(y: Ints, sizes: list[int], random_state: int | None) -> list[Ints]:
    """Draw row numbers with replacement: `sizes[k]` of them from class k."""
    random = generator(random_state)
    return [random.choice(np.flatnonzero(y == label), size) for label, size in enumerate(sizes)]


def _take_parts(X: Floats, y: Ints, parts: list[Ints]) -> Resample:
    rows = np.concatenate(parts)
    return Resample(take_rows(X, rows), y.take(rows), rows)


def _taken_by(sampler: Any, X: Floats, y: Ints) -> Resample:
    """Run one of imbalanced-learn's random samplers, and record which rows it took."""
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
