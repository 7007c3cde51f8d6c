"""The target column, as class numbers from 0."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dgps.datasets import limits
from dgps.datasets.columns.amounts import Amounts, positive_share, zero_weights_note
from dgps.datasets.columns.cells import (
    Categories,
    Values,
    category_key,
    check_no_hashes,
    parse_numbers,
    read_categories,
    read_values,
    unquoted,
)
from dgps.datasets.columns.conventions import Convention
from dgps.datasets.columns.encoding import UNSEEN_CODE
from dgps.datasets.formats.raw_table import Column, shown
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError, counted, first_few, option, unknown
from simulation_infrastructure.numerics import Floats, Ints

FEW_ROWS = 10
"""A class with fewer rows than this gets a warning."""


@dataclass(frozen=True)
class Target:
    """How the classes were read, so that new labels are read the same way."""

    convention: Convention
    positive: tuple[int, ...]
    """The numbers of the positive classes. Empty where more than two classes are all kept."""
    blank_is_class: bool
    names: tuple[object, ...]
    """What to call each class: the user's own label, unless several labels were merged."""
    positive_is_rarer: bool
    costs: tuple[tuple[float, ...], ...] | None = None
    """The user's cost of each decision, by true class and then by decision."""

    @property
    def merges_labels(self) -> bool:
        return len(self.convention.spellings) + self.blank_is_class > len(self.names)

    def classes(self, shares: Iterable[float]) -> Classes:
        return Classes(tuple(map(str, self.names)), tuple(map(float, shares)), self.costs)

    def read(self, column: Column, any_flag: bool = False) -> Floats:
        """Return the class of each row, or NaN for a row with no label.

        Without `any_flag`, 1 is not read as yes, because in Python it may mean the positive class.
        """
        codes = self.convention.read(column, any_flag)
        if len(unseen := np.flatnonzero(codes == UNSEEN_CODE)):
            known = first_few((shown(texts[0]) for texts in self.convention.spellings), 20)
            raise InputError(
                f"{column} has the label {shown(column.cells[unseen[0]].as_py())} in data row "
                f"{unseen[0] + 1:,}, but the training table has only {known}. Correct the label, "
                f"or leave such rows out by giving the label to {option('missing')}."
            )
        if not self.positive:
            return codes
        y = np.where(np.isnan(codes), np.nan, np.isin(codes, self.positive))
        if self.blank_is_class:
            y[pc.equal(column.cells, "").to_numpy(zero_copy_only=False)] = 0
        return y


class Labels(NamedTuple):
    rows: Ints
    """The rows that have a label, and a weight above 0."""
    y: Ints
    understood: list[str]
    target: Target
    weights: Floats | None


def read_labels(
    column: Column,
    positive: list[str],
    missing: list[str],
    warnings: list[str],
    weights: Amounts | None,
    multiclass: bool,
) -> Labels:
    """Number the classes of the target column. Any warning is added to `warnings`.

    With `multiclass`, every class is kept. Otherwise the classes in `positive`, or by default the
    smallest class, are set against the rest.
    """
    values = read_values(column, missing)
    is_void = np.zeros(len(column.cells), np.bool_)
    if weights is not None and (is_void := weights.values.numbers == 0).any():
        if is_void.all():
            raise InputError(f"every weight in {weights.column} is 0. Give weights above 0.")
        warnings.append(zero_weights_note(int(is_void.sum())))
        numbers = np.where(is_void, np.nan, values.numbers)
        values = Values(pc.if_else(is_void, None, values.cells), numbers)
    check_no_hashes(column, values)
    _check_is_classes(column, values, limits.MAX_KEPT_CLASSES if multiclass else limits.MAX_CLASSES)
    classes = read_categories(values, column.declared)
    if not classes.keys:
        raise InputError(
            f"the target, {column}, has no labels. Choose another column with {option('target')}."
        )
    names = [shown(unquoted(texts[0]) if texts[1:] else texts[0]) for texts in classes.spellings]
    for name, texts in zip(names, classes.spellings, strict=True):
        if len({text == unquoted(text) for text in texts}) > 1:
            warnings.append(f"Took {name} in {column} as one class, with or without quotes.")
    chosen = sorted({_find_class(column, classes, label) for label in positive})
    codes, is_blank = classes.codes, pc.equal(column.cells, "").to_numpy(zero_copy_only=False)
    is_blank = is_blank & ~is_void
    if len(chosen) == len(names) and is_blank.any():
        codes = np.where(is_blank, len(names), codes)
        names.append("the blank cells")
    if len(names) < 2 or len(chosen) == len(names):
        raise _no_other_class(column, classes, int(is_blank.sum()))
    rows = np.flatnonzero(~np.isnan(codes))
    if unlabelled := len(codes) - len(rows) - int(is_void.sum()):
        warnings.append(f"Left out {counted(unlabelled, 'row')} with no label in {column}.")
    weight = None if weights is None else weights.of(rows)
    convention = Convention.of(column, "categorical", missing).with_categories(
        classes, column.declared
    )
    about_weights = []
    if weights is not None and weight is not None:
        about_weights = [
            f"Weights: {weights.column}, from {weight.min():,.7g} to {weight.max():,.7g}"
        ]
    if multiclass and len(names) > 2:
        y = codes[rows].astype(np.int64)
        warnings += _small_classes(column, classes, names, y)
        understood = [
            f"Target: {column}, with {len(names)} classes",
            f"Classes: {class_sizes(names, y, weight)}",
        ]
        target = Target(convention, (), False, _of_one_type(_own_labels(column, classes)), False)
        return Labels(rows, y, understood + about_weights, target, weight)
    chosen = chosen or [_smallest(codes[rows].astype(np.int64), weight, names, warnings)]
    y = np.isin(codes[rows], chosen).astype(np.int64)
    ones, zeros = y.sum(), len(y) - y.sum()
    named = " or ".join(names[code] for code in chosen)
    negative_total, positive_total = np.bincount(y, weight)
    if positive_total > negative_total:
        by_weight = " by weight" * (weight is not None)
        warnings.append(f"The positive class, {named}, is the majority{by_weight}.")
    others = [name for code, name in enumerate(names) if code not in chosen]
    rest = others[0] if len(others) == 1 else f"the other {len(others)} classes"
    understood = [
        f"Target: {column}. Positive class: {named}, against {rest}",
        f"Class ratio: {zeros:,} to {ones:,} ({ones / len(rows):.1%} positive)",
    ]
    if weight is not None:
        understood[-1:] = [
            f"Class ratio: {negative_total:,.7g} to {positive_total:,.7g} "
            f"({positive_share(y, weight)}), from {zeros:,} and {ones:,} rows",
            *about_weights,
        ]
    if len(names) > 2 and not positive:
        understood.append(f"To keep all {len(names)} classes, give {option('multiclass', True)}")
    has_blanks = len(names) > len(classes.keys)
    target = Target(
        convention,
        tuple(chosen),
        has_blanks,
        _side_names(_own_labels(column, classes), chosen, has_blanks),
        bool(ones <= zeros),
    )
    return Labels(rows, y, understood, target, weight)


def class_sizes(names: list[str], y: Ints, weights: Floats | None) -> str:
    """Describe the size of each class, as in "'late' 30 (25.0%), 'paid' 90 (75.0%)"."""
    counts, totals = np.bincount(y, None, len(names)), np.bincount(y, weights, len(names))
    by_weight = " by weight" * (weights is not None)
    return ", ".join(
        f"{name} {count:,} ({share:.1%}{by_weight})"
        for name, count, share in zip(names, counts, totals / totals.sum(), strict=True)
    )


def _small_classes(column: Column, classes: Categories, names: list[str], y: Ints) -> Iterator[str]:
    counts = np.bincount(y)
    if small := [k for k in np.argsort(counts, kind="stable") if counts[k] < FEW_ROWS]:
        sizes = first_few((f"{names[k]} has {counted(int(counts[k]), 'row')}" for k in small), 10)
        marker = f"{column.name_or_number}={classes.spellings[small[0]][0]}"
        yield (
            f"Class {sizes}. With fewer than {FEW_ROWS} rows, the scores cannot show how well a "
            "class is predicted, and gm is 0 whenever all the rows of one class are missed. Merge "
            f"such a class with another, or leave it out, as with {option('missing', marker)}."
        )


def _of_one_type(labels: list[object]) -> tuple[object, ...]:
    """Make every label text if any is. scikit-learn sorts the labels, so they need one type."""
    has_text = any(isinstance(label, str) for label in labels)
    return tuple(map(str, labels)) if has_text else tuple(labels)


def _own_labels(column: Column, classes: Categories) -> list[object]:
    """Return each class's label as the frame holds it, or as pandas would read it from a file."""
    codes, firsts = np.unique(classes.codes, return_index=True)
    if column.typed is not None:
        return list(column.typed.iloc[firsts[~np.isnan(codes)]].tolist())
    texts = [unquoted(known[0]) if known[1:] else known[0] for known in classes.spellings]
    if sorted(text.lower() for text in texts) == ["false", "true"]:
        return [text.lower() == "true" for text in texts]
    try:
        numbers = pd.to_numeric(pd.Series(texts)).tolist()
    except ValueError:
        return [*texts]
    return [*numbers] if len(set(numbers)) == len(texts) else [*texts]


def _side_names(labels: list[object], chosen: list[int], has_blanks: bool) -> tuple[object, object]:
    """Return the labels of class 0 and class 1. Both are of one type, as scikit-learn requires."""
    positive = labels[chosen[0]]
    rest = [label for code, label in enumerate(labels) if code not in chosen]
    is_one_class = len(rest) == 1 and not has_blanks
    if len(chosen) == 1 and is_one_class and isinstance(positive, str) == isinstance(rest[0], str):
        return rest[0], positive
    if len(chosen) == 1 and isinstance(positive, bool):
        return not positive, positive
    numbers = [label for label in labels if isinstance(label, int | float)]
    if len(chosen) == 1 and len(numbers) == len(labels):
        return min(0, *numbers) - 1, positive
    named = " or ".join(str(labels[code]) for code in chosen)
    return str(rest[0]) if is_one_class else f"not {named}", named


def _smallest(codes: Ints, weights: Floats | None, names: list[str], warnings: list[str]) -> int:
    """Return the smallest class. The last wins a tie, so 1, "yes" and "true" become positive."""
    counts = np.bincount(codes, weights)
    # Sums that differ only by rounding count as a tie, so that the weights' unit changes nothing.
    *tied, chosen = map(int, np.flatnonzero(counts <= counts.min() * (1 + 1e-10)))
    if tied:
        warnings.append(
            f"{names[tied[-1]]} and {names[chosen]} tie for the smallest class. "
            f"Took {names[chosen]} as the positive class. To choose another, give "
            f"{option('positive')}."
        )
    return chosen


def _no_other_class(column: Column, classes: Categories, n_blank: int) -> InputError:
    if len(classes.keys) > 1:
        return InputError(
            f"{option('positive')} names every class of {column}, so no row would be negative. "
            "Leave at least one class out."
        )
    label = classes.spellings[0][0]
    found = f"the target, {column}, has only one class, {shown(label)}"
    if not n_blank:
        return InputError(f"{found}. Choose another column with {option('target')}.")
    return InputError(
        f"{found}, and {counted(n_blank, 'blank cell')}. If the blanks are the other class, give "
        f"{option('positive', label)}. Otherwise choose another column with {option('target')}."
    )


def _check_is_classes(column: Column, values: Values, most: int) -> None:
    known = values.cells.drop_null()
    distinct = len(pc.unique(known))
    numbers = values.numbers[~np.isnan(values.numbers)]
    if np.isinf(numbers).any():
        raise InputError(
            f"the target, {column}, has infinite values. Mark them with {option('missing')}, or "
            f"choose another column with {option('target')}."
        )
    fractions = (numbers != np.round(numbers)).any()
    scattered = distinct > 10 and (fractions or distinct > len(known) / 2)
    if distinct > limits.MAX_CLASSES or (scattered and not column.is_category):
        kind = "continuous" if len(numbers) > len(known) / 2 else "like free text"
        raise InputError(
            f"the target, {column}, looks {kind}: {distinct:,} different values in "
            f"{len(known):,} rows. Choose the column of classes with {option('target')}. If the "
            f"values really are classes, give the column to {option('categorical')} too. A target "
            f"can have at most {most} classes."
        )
    if distinct > most and (count := len(read_categories(values, column.declared).keys)) > most:
        raise InputError(
            f"the target, {column}, has {count} classes, and {option('multiclass', True)} keeps "
            f"at most {most}. If the column is a measurement or an identifier, choose the column "
            f"of classes with {option('target')}. Otherwise merge the smallest classes."
        )


def _find_class(column: Column, classes: Categories, positive: str) -> int:
    for code, texts in enumerate(classes.spellings):
        if positive.strip() in texts:
            return code
    bare = unquoted(positive.strip())
    for text in (positive.strip(), bare, f"'{bare}'", f'"{bare}"'):
        for decimal in (column.decimal, "."):
            key = category_key(text, parse_numbers(pa.array([text]), decimal)[0])
            if key in classes.keys:
                return classes.keys.index(key)
    raise unknown(
        f"{option('positive')} class", positive, [texts[0] for texts in classes.spellings]
    )
