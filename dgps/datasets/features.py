"""What a column is: numbers, dates, categories, or nothing to learn from."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from dgps.datasets import limits
from dgps.datasets.cells import (
    MISSING_AMONG_NUMBERS,
    SPREADSHEET_ERRORS,
    Values,
    among,
    read_categories,
    read_values,
)
from dgps.datasets.dates import read_dates
from dgps.datasets.table import Column, shown
from simulation_infrastructure.errors import InputError, counted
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
    warnings.append(f"Left out {column}: it looks like an identifier. --keep keeps it.")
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
                f"{rows[infinite[0]] + 1:,}. Correct it, mark it with --missing, or --drop the "
                "column."
            )
        return True
    word, n_numbers = shown(cells[words[0]].as_py()), is_number.sum()
    few_words = len(words) <= max(n_numbers / 20, min(2, n_numbers))
    measured = len(np.unique(numbers[is_number])) > max(10, len(pc.unique(cells.take(words))))
    if few_words or measured:
        raise InputError(
            f"{column} holds numbers, but data row {rows[words[0]] + 1:,} has {word} "
            f"({counted(len(words), 'such cell')}). Correct it, mark it with --missing {word}, "
            "or give the column to --categorical or --drop."
        )
    warnings.append(f"Took {column} as categories: it mixes numbers with words such as {word}.")
    return False


def _categorical(column: Column, values: Values, warnings: list[str]) -> Feature:
    codes, keys, spellings = read_categories(values)
    if len(keys) > limits.MAX_CATEGORIES:
        raise InputError(
            f"{column} has {len(keys):,} categories, and the limit is {limits.MAX_CATEGORIES:,}. "
            "Group the rare ones, or leave it out with --drop."
        )
    if merged := next((texts for texts in spellings if len(texts) > 1), None):
        warnings.append(f"Took {shown(merged[0])} and {shown(merged[1])} in {column} as the same.")
    return Feature(column, "categorical", codes, len(keys) + bool(values.cells.null_count))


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
