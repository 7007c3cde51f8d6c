"""The cells that a table was read from, so that any column can be looked up later."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dgps.datasets.columns.cells import (
    MISSING_AMONG_NUMBERS,
    Values,
    among,
    read_categories,
    read_values,
    settle_decimals,
)
from dgps.datasets.columns.dates import has_typed_dates, read_dates
from dgps.datasets.columns.schema import Schema
from dgps.datasets.formats.raw_table import Column, RawTable
from dgps.datasets.labelled import as_typed
from dgps.datasets.options import Options
from simulation_infrastructure.common.errors import InputError, located, option
from simulation_infrastructure.numerics import Ints


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    table: RawTable
    schema: Schema
    options: Options
    test: RawTable | None = None

    def values(self, name: str, rows: Ints, asker: str) -> "pd.Series[Any]":
        """Return the values of a column in these rows, as dates, numbers or categories.

        `rows` count through the training table and then on through the test table.
        """
        own = self.table.find(name, asker)
        if problems := settle_decimals(self.table, [own], self.options.decimal):
            raise InputError(problems[own])
        with located(option("test")):
            column = joined(own, self.schema.counterpart(own, self.test)) if self.test else own
        if column.flaw:
            raise InputError(column.flaw)
        cells, numbers = read_values(column, self.options.missing)
        values = Values(cells.take(rows), numbers[rows])
        time, groups = (
            None if wanted is None else self.table.find(wanted, asker)
            for wanted in (self.options.time, self.options.groups)
        )
        is_dated = own is time or own.date_format or has_typed_dates(own)
        typed: pd.Series[Any]
        if is_dated and (dates := read_dates(column, values.cells, self.options.date_order)):
            typed = pd.Series(pd.to_datetime(dates.seconds, unit="s"))
        elif own.is_category or own is groups or not _are_numbers(values):
            typed = _as_categories(values, own.declared)
        else:
            typed = pd.Series(values.numbers)
        return typed.convert_dtypes().rename(str(own.name_or_number))


def joined(training: Column, test: Column) -> Column:
    return replace(training, cells=pa.concat_arrays([training.cells, test.cells]), typed=None)


def _are_numbers(values: Values) -> bool:
    """Whether the column holds numbers. Codes too long for a float to hold exactly do not count."""
    words = values.cells.filter(~(np.abs(values.numbers) < 2**53)).drop_null()
    has_numbers = not np.isnan(values.numbers).all()
    return has_numbers and not pc.invert(among(words, MISSING_AMONG_NUMBERS)).true_count


def _as_categories(values: Values, declared: tuple[str, ...]) -> "pd.Series[Any]":
    """Return each row's category, with one spelling for all the rows of a category."""
    codes, _, spellings = read_categories(values, declared)
    labels = np.array([*as_typed([texts[0] for texts in spellings]), None], object)
    return pd.Series(labels[np.nan_to_num(codes, nan=-1).astype(np.int64)])
