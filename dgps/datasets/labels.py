"""The target column, as labels of 0 and 1."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dgps.datasets import limits
from dgps.datasets.cells import (
    Categories,
    Values,
    category_key,
    check_no_hashes,
    parse_numbers,
    read_categories,
    read_values,
    unquoted,
)
from dgps.datasets.table import Column, shown
from simulation_infrastructure.errors import InputError, counted, option, unknown
from simulation_infrastructure.numerics import Ints


class Labels(NamedTuple):
    rows: Ints
    """Those that have a label."""
    y: Ints
    understood: list[str]


def read_labels(
    column: Column, positive: list[str], missing: list[str], warnings: list[str]
) -> Labels:
    """The `positive` classes, or else the smallest, against the rest. Adds to `warnings`."""
    values = read_values(column, missing)
    check_no_hashes(column, values)
    _check_is_classes(column, values)
    classes = read_categories(values, column.declared)
    if not classes.keys:
        raise InputError(
            f"the target, {column}, has no labels. Choose another with {option('target')}."
        )
    names = [shown(unquoted(texts[0]) if texts[1:] else texts[0]) for texts in classes.spellings]
    for name, texts in zip(names, classes.spellings, strict=True):
        if len({text == unquoted(text) for text in texts}) > 1:
            warnings.append(f"Took {name} in {column} as one class, with or without quotes.")
    chosen = sorted({_find_class(column, classes, label) for label in positive})
    codes, is_blank = classes.codes, pc.equal(column.cells, "").to_numpy(zero_copy_only=False)
    if len(chosen) == len(names) and is_blank.any():
        codes = np.where(is_blank, len(names), codes)
        names.append("the blank cells")
    if len(names) < 2 or len(chosen) == len(names):
        raise _no_other_class(column, classes, int(is_blank.sum()))
    rows = np.flatnonzero(~np.isnan(codes))
    if unlabelled := len(codes) - len(rows):
        warnings.append(f"Left out {counted(unlabelled, 'row')} with no label in {column}.")
    chosen = chosen or [_smallest(codes[rows].astype(np.int64), names, warnings)]
    y = np.isin(codes[rows], chosen).astype(np.int64)
    ones, zeros = y.sum(), len(y) - y.sum()
    named = " or ".join(names[code] for code in chosen)
    if ones > zeros:
        warnings.append(f"The positive class, {named}, is the majority.")
    others = [name for code, name in enumerate(names) if code not in chosen]
    rest = others[0] if len(others) == 1 else f"the other {len(others)} classes"
    understood = [
        f"Target: {column}. Positive class: {named}, against {rest}",
        f"Class ratio: {zeros:,} to {ones:,} ({ones / len(rows):.1%} positive)",
    ]
    return Labels(rows, y, understood)


def _smallest(codes: Ints, names: list[str], warnings: list[str]) -> int:
    """The last of a tie, so that 1, "yes" and "true" win over their opposites."""
    counts = np.bincount(codes)
    *tied, chosen = map(int, np.flatnonzero(counts == counts.min()))
    if tied:
        warnings.append(
            f"{names[tied[-1]]} and {names[chosen]} tie for the smallest class. "
            f"Took {names[chosen]}; {option('positive')} chooses another."
        )
    return chosen


def _no_other_class(column: Column, classes: Categories, n_blank: int) -> InputError:
    if len(classes.keys) > 1:
        return InputError(f"{option('positive')} names every class of {column}. Leave one out.")
    label = classes.spellings[0][0]
    found = f"the target, {column}, has only one class, {shown(label)}"
    if not n_blank:
        return InputError(f"{found}. Choose another with {option('target')}.")
    return InputError(
        f"{found}, and {counted(n_blank, 'blank cell')}. The blanks may be the other class: "
        f"{option('positive', label)} makes them so. Or choose another {option('target')}."
    )


def _check_is_classes(column: Column, values: Values) -> None:
    known = values.cells.drop_null()
    distinct = len(pc.unique(known))
    numbers = values.numbers[~np.isnan(values.numbers)]
    if np.isinf(numbers).any():
        raise InputError(
            f"the target, {column}, has infinite values. Mark them with {option('missing')}, or "
            f"choose another with {option('target')}."
        )
    fractions = (numbers != np.round(numbers)).any()
    scattered = distinct > 10 and (fractions or distinct > len(known) / 2)
    if distinct > limits.MAX_CLASSES or (scattered and not column.is_category):
        kind = "continuous" if len(numbers) > len(known) / 2 else "like free text"
        raise InputError(
            f"the target, {column}, looks {kind}: {distinct:,} different values in "
            f"{len(known):,} rows. Choose the column of classes with {option('target')}. If these "
            f"are classes, at most {limits.MAX_CLASSES}, give the column to "
            f"{option('categorical')} too."
        )


def _find_class(column: Column, classes: Categories, positive: str) -> int:
    if [positive.strip()] in classes.spellings:
        return classes.spellings.index([positive.strip()])
    bare = unquoted(positive.strip())
    for text in (positive.strip(), bare, f"'{bare}'", f'"{bare}"'):
        for decimal in (column.decimal, "."):
            key = category_key(text, parse_numbers(pa.array([text]), decimal)[0])
            if key in classes.keys:
                return classes.keys.index(key)
    raise unknown(
        f"{option('positive')} class", positive, [texts[0] for texts in classes.spellings]
    )
