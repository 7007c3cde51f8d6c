"""From the target column to one class against the rest."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dgps.datasets import limits
from dgps.datasets.cells import Categories, Values, category_key, read_categories, read_values
from dgps.datasets.numerals import parse_numbers
from dgps.datasets.table import Column, shown
from simulation_infrastructure.errors import InputError, counted, unknown
from simulation_infrastructure.numerics import Ints


class Labels(NamedTuple):
    rows: Ints
    """Those that have a label."""
    y: Ints
    understood: list[str]


def read_labels(
    column: Column, positive: object, missing: list[str], warnings: list[str]
) -> Labels:
    """Adds to `warnings`."""
    values = read_values(column, missing)
    _check_is_classes(column, values)
    classes = read_categories(values)
    names = [shown(texts[0]) for texts in classes.spellings]
    if len(names) < 2:
        found = f"only one class, {names[0]}" if names else "no labels"
        raise InputError(f"the target, {column}, has {found}. Choose another with --target.")
    rows = np.flatnonzero(~np.isnan(classes.codes))
    if unlabelled := len(classes.codes) - len(rows):
        warnings.append(f"Left out {counted(unlabelled, 'row')} with no label in {column}.")
    counts = np.bincount(classes.codes[rows].astype(np.int64))
    if positive is None:
        # The last of a tie, so that 1, "yes" and "true" win over their opposites.
        *tied, chosen = np.flatnonzero(counts == counts.min()).tolist()
        if tied:
            warnings.append(
                f"{names[tied[-1]]} and {names[chosen]} tie for the smallest class. "
                f"Took {names[chosen]}; --positive chooses another."
            )
    else:
        chosen = _find_class(column, classes, str(positive))
    ones, zeros = counts[chosen], len(rows) - counts[chosen]
    if ones > zeros:
        warnings.append(f"The positive class, {names[chosen]}, is the majority.")
    rest = names[1 - chosen] if len(names) == 2 else f"the other {len(names) - 1} classes"
    understood = [
        f"Target: {column}. Positive class: {names[chosen]}, against {rest}",
        f"Class ratio: {zeros:,} to {ones:,} ({ones / len(rows):.1%} positive)",
    ]
    return Labels(rows, (classes.codes[rows] == chosen).astype(np.int64), understood)


def _check_is_classes(column: Column, values: Values) -> None:
    known = values.cells.drop_null()
    distinct = len(pc.unique(known))
    numbers = values.numbers[~np.isnan(values.numbers)]
    if np.isinf(numbers).any():
        raise InputError(
            f"the target, {column}, has infinite values. Mark them with --missing, or choose "
            "another with --target."
        )
    fractions = (numbers != np.round(numbers)).any()
    scattered = distinct > 10 and (fractions or distinct > len(known) / 2)
    if distinct > limits.MAX_CLASSES or (scattered and not column.is_category):
        kind = "continuous" if len(numbers) > len(known) / 2 else "like free text"
        raise InputError(
            f"the target, {column}, looks {kind}: {distinct:,} different values in "
            f"{len(known):,} rows. Choose the column of classes with --target. If these are "
            f"classes, at most {limits.MAX_CLASSES}, give the column to --categorical too."
        )


def _find_class(column: Column, classes: Categories, positive: str) -> int:
    text = pa.array([positive.strip()])
    for decimal in (column.decimal, "."):
        key = category_key(positive, parse_numbers(text, decimal)[0])
        if key in classes.keys:
            return classes.keys.index(key)
    raise unknown("--positive class", positive, [texts[0] for texts in classes.spellings])
