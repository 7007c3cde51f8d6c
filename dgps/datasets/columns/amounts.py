"""Columns in which every row needs a number of 0 or more: weights and costs."""

from typing import NamedTuple, Self

import numpy as np

from dgps.datasets.columns.cells import Values, read_values, settle_decimals
from dgps.datasets.formats.raw_table import Column, RawTable, shown
from simulation_infrastructure.common.errors import InputError, counted
from simulation_infrastructure.numerics import Floats, Ints


class Amounts(NamedTuple):
    column: Column
    values: Values
    meaning: str
    """Either "weight" or "cost"."""

    @classmethod
    def read(
        cls, table: RawTable, column: Column, missing: list[str], decimal: str | None, meaning: str
    ) -> Self:
        if column.flaw:
            raise InputError(column.flaw)
        if problems := settle_decimals(table, [column], decimal):
            raise InputError(problems[column])
        return cls(column, read_values(column, missing), meaning)

    def of(self, rows: Ints) -> Floats:
        """Return the amounts of these rows. Rows that are left out are not checked."""
        numbers = self.values.numbers[rows]
        if len(wrong := rows[~(np.isfinite(numbers) & (numbers >= 0))]):
            cell = self.values.cells[wrong[0]].as_py()
            found = "a missing value" if not cell else shown(cell)
            raise InputError(
                f"{self.column} has {found} in data row {wrong[0] + 1:,}, but a {self.meaning} "
                f"must be a finite number of 0 or more ({counted(len(wrong), 'such row')}). "
                "Correct the value, or remove the row."
            )
        return numbers


def zero_weights_note(count: int) -> str:
    return f"Left out {counted(count, 'row')} of weight 0."


def positive_share(y: Ints, weights: Floats) -> str:
    return f"{np.average(y, weights=weights):.1%} positive by weight"
