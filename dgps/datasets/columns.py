"""What a column becomes: a feature, the labels, or nothing to learn from."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dgps.datasets import limits
from dgps.datasets.cells import (
    MISSING_AMONG_NUMBERS,
    SPREADSHEET_ERRORS,
    Categories,
    Values,
    among,
    category_key,
    other_uses,
    parse_numbers,
    read_categories,
    read_dates,
    read_values,
)
from dgps.datasets.table import Column, shown
from simulation_infrastructure.errors import InputError, counted, option, unknown
from simulation_infrastructure.numerics import Floats, Ints

IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|idx|row[\W_]?(id|names?|no|number)?|no\.?|#"
    r"|unnamed: \d+)$)|[a-z](Id|ID)$"
)


class Feature(NamedTuple):
    column: Column
    kind: str
    values: Floats
    width: int = 1
    """Its columns after one-hot encoding."""
    categories: tuple[str, ...] = ()


def read_feature(
    column: Column, rows: Ints, missing: list[str], keep: bool, warnings: list[str]
) -> Feature | None:
    """The given rows of a column, or None if it is left out. Adds to `warnings`."""
    cells, numbers = read_values(column, missing)
    values = Values(cells.take(rows), numbers[rows])
    if values.cells.null_count == len(rows):
        warnings.append(f"Left out {column}: all its values are missing.")
        return None
    if cells.null_count and (errors := among(column.cells, SPREADSHEET_ERRORS).true_count):
        warnings.append(f"Took {counted(errors, 'spreadsheet error')} in {column} as missing.")
    if column.is_category:
        return _categorical(column, values, warnings)
    if _is_numeric(column, values, rows, warnings):
        if keep or not _is_numeric_identifier(column, values.numbers, len(cells)):
            return Feature(column, "numeric", values.numbers)
    elif (dates := read_dates(column, values.cells)) is not None:
        return Feature(column, "date", dates)
    elif keep or not _is_text_identifier(column, values):
        return _categorical(column, values, warnings)
    warnings.append(f"Left out {column}: it looks like an identifier. {option('keep')} keeps it.")
    return None


def _is_numeric(column: Column, values: Values, rows: Ints, warnings: list[str]) -> bool:
    """Refuses numbers among which a few cells are something else."""
    cells, numbers = values
    is_number = ~np.isnan(numbers)
    if not is_number.any():
        return False
    others = np.flatnonzero(~is_number & cells.is_valid().to_numpy(zero_copy_only=False))
    blank = among(cells.take(others), MISSING_AMONG_NUMBERS).to_numpy(zero_copy_only=False)
    words = others[~blank]
    if not len(words):
        if len(infinite := np.flatnonzero(np.isinf(numbers))):
            raise InputError(
                f"{column} has an infinite value, {shown(cells[infinite[0]].as_py())}, in data row "
                f"{rows[infinite[0]] + 1:,}. Correct it, mark it with {option('missing')}, or give "
                f"the column to {option('drop')}."
            )
        return True
    text, n_numbers = cells[words[0]].as_py(), is_number.sum()
    word = shown(text)
    few_words = len(words) <= max(n_numbers / 20, min(2, n_numbers))
    measured = len(np.unique(numbers[is_number])) > max(10, len(pc.unique(cells.take(words))))
    if few_words or measured:
        marking = option("missing", text if text in word else None)  # Not if cut or escaped.
        raise InputError(
            f"{column} holds numbers, but data row {rows[words[0]] + 1:,} has {word} "
            f"({counted(len(words), 'such cell')}). Correct it, mark it with {marking}, "
            f"or {other_uses()}."
        )
    warnings.append(f"Took {column} as categories: it mixes numbers with words such as {word}.")
    return False


def _categorical(column: Column, values: Values, warnings: list[str]) -> Feature:
    codes, keys, spellings = read_categories(values, column.declared)
    if len(keys) > limits.MAX_CATEGORIES:
        raise InputError(
            f"{column} has {len(keys):,} categories, and the limit is {limits.MAX_CATEGORIES:,}. "
            f"Group the rare ones, or leave it out with {option('drop')}."
        )
    if merged := next((texts for texts in spellings if len(texts) > 1), None):
        warnings.append(f"Took {shown(merged[0])} and {shown(merged[1])} in {column} as the same.")
    width = len(keys) + bool(values.cells.null_count)
    return Feature(column, "categorical", codes, width, tuple(texts[0] for texts in spellings))


def _is_numeric_identifier(column: Column, numbers: Floats, n_rows: int) -> bool:
    known = numbers[~np.isnan(numbers)]
    if (known != np.round(known)).any():
        return False
    distinct = np.unique(known)
    if IDENTIFIER_NAME.search(column.name):
        return len(distinct) > 0.9 * len(known)
    if len(distinct) < len(numbers):
        return False
    # Being unique or sorted is not enough. It counts the rows, if perhaps with some filtered out,
    # or is so dense that measurements would have repeated ten times. A short run may be ages.
    span = distinct[-1] - distinct[0] + 1
    counts_rows = 0 <= distinct[0] <= 5 and n_rows >= 10 and span <= 3 * n_rows
    return bool(counts_rows or (n_rows >= 200 and n_rows**2 / (2 * span) > 10))


def _is_text_identifier(column: Column, values: Values) -> bool:
    known = values.cells.drop_null()
    share = len(pc.unique(known)) / len(known)
    return share > 0.5 if IDENTIFIER_NAME.search(column.name) else share > 0.9 and len(known) >= 10


class Labels(NamedTuple):
    rows: Ints
    """Those that have a label."""
    y: Ints
    understood: list[str]


def read_labels(
    column: Column, positive: str | None, missing: list[str], warnings: list[str]
) -> Labels:
    """One class against the rest: `positive`, or else the smallest. Adds to `warnings`."""
    values = read_values(column, missing)
    _check_is_classes(column, values)
    classes = read_categories(values, column.declared)
    names = [shown(texts[0]) for texts in classes.spellings]
    if len(names) < 2:
        found = f"only one class, {names[0]}" if names else "no labels"
        raise InputError(
            f"the target, {column}, has {found}. Choose another with {option('target')}."
        )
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
                f"Took {names[chosen]}; {option('positive')} chooses another."
            )
    else:
        chosen = _find_class(column, classes, positive)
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
    text = pa.array([positive.strip()])
    for decimal in (column.decimal, "."):
        key = category_key(positive, parse_numbers(text, decimal)[0])
        if key in classes.keys:
            return classes.keys.index(key)
    raise unknown(
        f"{option('positive')} class", positive, [texts[0] for texts in classes.spellings]
    )
