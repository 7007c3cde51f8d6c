"""Reading one column as a feature, or leaving it out if a model has nothing to learn from it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from dgps.datasets import limits
from dgps.datasets.columns import identifiers
from dgps.datasets.columns.cells import (
    MISSING_AMONG_NUMBERS,
    PERHAPS_ZERO,
    SPREADSHEET_ERRORS,
    Values,
    among,
    check_no_hashes,
    other_uses,
    read_categories,
    read_values,
    units_of,
)
from dgps.datasets.columns.conventions import Convention
from dgps.datasets.columns.dates import read_dates
from dgps.datasets.formats.raw_table import Column, shown
from simulation_infrastructure.common.errors import InputError, counted, option
from simulation_infrastructure.numerics import Floats, Ints


class MixedColumnError(InputError):
    """A column has numbers with words among them. All of its cells may be codes."""


class Feature(NamedTuple):
    column: Column
    convention: Convention
    values: Floats
    width: int = 1
    """The number of columns that the feature has after one-hot encoding."""
    notes: tuple[str, ...] = ()
    """Lines that tell the user how the column was read."""

    @property
    def kind(self) -> str:
        return self.convention.kind

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(texts[0] for texts in self.convention.spellings)


class FeatureReader(NamedTuple):
    rows: Ints
    """The rows that have a label."""
    y: Ints | None
    """The classes. None if the target was refused, and columns are read only for their errors."""
    missing: list[str]
    date_order: str | None
    warnings: list[str]
    """The list to which the reader adds its warnings."""

    def read(self, column: Column, keep: bool) -> Feature | None:
        """Return the column as a feature, or None if the column is left out."""
        rows, warnings = self.rows, self.warnings
        cells, numbers = read_values(column, self.missing)
        values = Values(cells.take(rows), numbers[rows])
        if values.cells.null_count == len(rows):
            cause = "the file lacks its values" if column.flaw else "all its values are missing"
            warnings.append(f"Left out {column}: {cause}.")
            return None
        check_no_hashes(column, values)
        if cells.null_count and (errors := among(column.cells, SPREADSHEET_ERRORS).true_count):
            warnings.append(f"Took {counted(errors, 'spreadsheet error')} in {column} as missing.")
        if column.date_format or not column.is_category:
            if not column.date_format and _is_numeric(column, values, rows, warnings):
                return self._numeric(column, values, keep)
            if (dates := read_dates(column, values.cells, self.date_order)) is not None:
                convention = replace(
                    Convention.of(column, "date", self.missing),
                    date_order=dates.order,
                    date_format=column.date_format,
                    first_year=dates.first_year,
                )
                return Feature(column, convention, dates.seconds, notes=dates.notes)
        if not keep and self._leaves_out_text(column, values):
            return None
        return _categorical(column, values, self.missing, warnings)

    def _numeric(self, column: Column, values: Values, keep: bool) -> Feature | None:
        numbers = values.numbers
        if not keep and identifiers.are_whole(numbers):
            if identifiers.numbers_the_rows(column.name, numbers, len(column.cells)):
                self.warnings.append(_as_identifier(column))
                return None
            if identifiers.names_owners(column.name, numbers, self.y, is_text=False):
                self.warnings.append(_as_shared_identifier(column))
                return None
        words = values.cells.filter(np.isnan(numbers))
        for found in pc.value_counts(words.filter(among(words, PERHAPS_ZERO))).to_pylist():
            word = found["values"]
            self.warnings.append(
                f"Took {shown(word)} in {column} as missing ({counted(found['counts'], 'cell')}), "
                f"so those cells get the column's median. If {shown(word)} means zero, write 0 in "
                f"its place, or give the column to {option('categorical')}. To confirm that it "
                f"means a missing value, give {option('missing', word)}."
            )
        convention = Convention.of(column, "numeric", self.missing)
        is_flag = bool((np.isnan(numbers) | (numbers == 0) | (numbers == 1)).all())
        convention = replace(
            convention,
            units=units_of(*values),
            is_flag=is_flag,
            takes_durations=column.holds_durations,
        )
        return Feature(column, convention, numbers)

    def _leaves_out_text(self, column: Column, values: Values) -> bool:
        encoded = values.cells.dictionary_encode()
        counts = len(encoded.dictionary), len(encoded) - encoded.null_count
        codes = encoded.indices.to_numpy(zero_copy_only=False).astype(np.float64)
        names_rows = not column.is_category and identifiers.names_the_rows(column.name, *counts)
        is_shared = counts[0] <= 0.9 * counts[1]
        if is_shared and identifiers.names_owners(column.name, codes, self.y, is_text=True):
            self.warnings.append(_as_shared_identifier(column))
            return True
        if names_rows:
            self.warnings.append(_as_identifier(column))
        return names_rows


def _as_identifier(column: Column) -> str:
    return f"Left out {column}: it looks like an identifier. To keep it, give {option('keep')}."


def _as_shared_identifier(column: Column) -> str:
    return (
        f"Left out {column}: it looks like an identifier that several rows share, such as a "
        "customer number. If one customer's rows are in both training and test, the scores are too "
        f"good. To keep such rows together, give {option('groups', column.name_or_number)}. "
        f"To keep the column as a feature, give {option('keep')}."
    )


def _is_numeric(column: Column, values: Values, rows: Ints, warnings: list[str]) -> bool:
    """Whether the column holds numbers. Numbers with a few stray words are refused."""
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
                f"{rows[infinite[0]] + 1:,}. Correct the cell, mark the value with "
                f"{option('missing')}, or give the column to {option('drop')}."
            )
        return True
    text, n_numbers = cells[words[0]].as_py(), is_number.sum()
    word = shown(text)
    few_words = len(words) <= max(n_numbers / 20, min(2, n_numbers))
    measured = len(np.unique(numbers[is_number])) > max(10, len(pc.unique(cells.take(words))))
    if few_words or measured:
        texts = pc.unique(cells.take(words)).to_pylist()
        # The advice lists the words only if they are few, and each can be printed as it is.
        can_list = len(texts) <= 5 and all(text in shown(text) for text in texts)
        marking = option("missing", (texts if texts[1:] else text) if can_list else None)
        raise MixedColumnError(
            f"{column} holds numbers, but data row {rows[words[0]] + 1:,} has {word} "
            f"({counted(len(words), 'such cell')}). Correct the cell, mark the value with "
            f"{marking}, or {other_uses()}."
        )
    warnings.append(f"Took {column} as categories: it mixes numbers with words such as {word}.")
    return False


def _categorical(
    column: Column, values: Values, missing: list[str], warnings: list[str]
) -> Feature:
    codes, keys, spellings = found = read_categories(values, column.declared)
    if len(keys) > limits.MAX_CATEGORIES:
        raise InputError(
            f"{column} has {len(keys):,} categories, and the limit is {limits.MAX_CATEGORIES:,}. "
            f"Merge the rare categories, or leave the column out with {option('drop')}. If the "
            f"column says which rows belong together, give it to {option('groups')}."
        )
    if merged := next((texts for texts in spellings if len(texts) > 1), None):
        warnings.append(
            f"Took {shown(merged[0])} and {shown(merged[1])} in {column} as the same category."
        )
    width = len(keys) + bool(values.cells.null_count)
    convention = Convention.of(column, "categorical", missing)
    if column.typed is None and not values.cells.null_count and "none" in keys:
        convention = replace(convention, null_code=keys.index("none"))
    return Feature(column, convention.with_categories(found, column.declared), codes, width)
