"""How one column of the training table was read, so that new cells are read the same way."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dgps.datasets.columns.cells import (
    MISSING_AMONG_NUMBERS,
    Categories,
    Values,
    among,
    as_written,
    category_key,
    is_number,
    parse_numbers,
    read_categories,
    read_values,
    units_of,
    unquoted,
)
from dgps.datasets.columns.dates import as_dates
from dgps.datasets.columns.encoding import UNSEEN_CODE
from dgps.datasets.columns.flags import FLAGS, flag_codes
from dgps.datasets.formats.raw_table import Column, shown
from simulation_infrastructure.common.errors import InputError, counted, option
from simulation_infrastructure.numerics import Floats


@dataclass(frozen=True)
class Convention:
    number: int
    name: str
    kind: str
    """One of "numeric", "date" and "categorical"."""
    decimal: str | None
    missing: tuple[str, ...]
    units: frozenset[str] = frozenset()
    date_order: str | None = None
    declared: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    spellings: tuple[tuple[str, ...], ...] = ()
    null_code: int | None = None
    """The category that a frame's NaN stands for, because pandas.read_csv reads None as NaN."""
    is_flag: bool = False
    """Whether the column is numeric, and holds only 0 and 1."""
    date_format: str | None = None
    first_year: int | None = 1976
    """Two-digit years lie in the 100 years from this one. The default is for older models."""
    takes_durations: bool = True
    """Whether new rows may hold durations. False if training had plain numbers, of any unit."""

    @classmethod
    def of(cls, column: Column, kind: str, missing: list[str]) -> Self:
        return cls(column.number, column.name, kind, column.decimal, (*missing, *column.missing))

    def with_categories(self, found: Categories, declared: tuple[str, ...] = ()) -> Self:
        return replace(
            self,
            declared=self.declared + declared,
            keys=(*self.keys, *found.keys),
            spellings=(*self.spellings, *map(tuple, found.spellings)),
        )

    def widened(self, column: Column) -> Self:
        """Return the convention with this column's new categories added after the known ones."""
        if self.kind != "categorical":
            return self
        cells, numbers = self._values(column)
        is_new = self.read(column) == UNSEEN_CODE
        new = Values(cells.filter(is_new), numbers[is_new])
        return self.with_categories(read_categories(new, self.declared))

    def read(self, column: Column, any_flag: bool = True) -> Floats:
        """Read a column of new rows as numbers, with NaN for a missing value.

        A category becomes its number, or UNSEEN_CODE if the training table lacks it.

        With `any_flag`, a column that held True and False also takes 1 and 0, or yes and no.
        """
        values = self._values(column)
        if self.kind == "numeric":
            return self._numbers(column, values)
        if self.kind == "date":
            alike = replace(column, date_format=self.date_format)
            return as_dates(alike, values.cells, self.date_order, self.first_year).seconds
        codes = self._codes(column, values, any_flag)
        if self.null_code is not None and column.typed is not None:
            codes[column.typed.isna().to_numpy()] = self.null_code
        return codes

    def _values(self, column: Column) -> Values:
        decimal, is_category = column.decimal or self.decimal, self.kind == "categorical"
        alike = replace(column, decimal=decimal, is_category=is_category, declared=self.declared)
        if column.holds_periods and (texts := self._period_texts(column)):
            alike.cells = pa.array(texts, pa.string())
        return read_values(replace(alike, missing=()), list(self.missing))

    def _period_texts(self, column: Column) -> list[str] | None:
        """Return pandas' periods as a file would write them, such as 2021Q1.

        Returns None if the training table had dates in this column.
        """
        assert column.typed is not None
        texts = list(map(str, column.typed))
        are_known = not set(texts).isdisjoint(text for known in self.spellings for text in known)
        return texts if are_known or self.kind == "numeric" else None

    def _numbers(self, column: Column, values: Values) -> Floats:
        cells, numbers = values
        if column.holds_durations and (self.units or not self.takes_durations):
            raise InputError(
                f"{column} holds lengths of time, but in the training table it holds numbers. "
                "Convert the column to numbers in the same unit, as with .dt.days for days."
            )
        if self.is_flag:
            words = np.isnan(numbers) & cells.is_valid().to_numpy(zero_copy_only=False)
            keys = _keys(cells.filter(words).to_pylist(), None)
            numbers[words] = [FLAGS.get(key, np.nan) for key in keys]
        is_given = pc.and_(cells.is_valid(), pc.invert(among(cells, MISSING_AMONG_NUMBERS)))
        units = units_of(cells, numbers)
        # 5% may mean 5 or 0.05, so both tables must use percentages, or neither.
        is_vague = ("%" in units) != ("%" in self.units) and np.nan_to_num(numbers).any()
        if len(units | self.units) > 1 or is_vague:
            new, old = (" and ".join(map(shown, sorted(u))) or "none" for u in (units, self.units))
            raise InputError(
                f"the unit of {column} is {new}, but in the training table it is {old}. "
                "Write the values in the same unit as in the training table."
            )
        wrong = np.flatnonzero(is_given.to_numpy(zero_copy_only=False) & ~np.isfinite(numbers))
        if len(wrong):
            mark = " with decimal commas" if self.decimal == "," else ""
            raise InputError(
                f"{column} holds finite numbers{mark} in the training table, but data row "
                f"{wrong[0] + 1:,} has {shown(cells[wrong[0]].as_py())} "
                f"({counted(len(wrong), 'such cell')}). Correct the cell, leave it empty, or mark "
                f"the value with {option('missing')}."
            )
        return numbers

    def _codes(self, column: Column, values: Values, any_flag: bool) -> Floats:
        encoded = values.cells.dictionary_encode()
        texts = encoded.dictionary.to_pylist()
        by_text = {text: code for code, known in enumerate(self.spellings) for text in known}
        by_key = defaultdict(list)
        for code, key in enumerate(_keys([known[0] for known in self.spellings], self.decimal)):
            by_key[key].append(code)
        by_flag = flag_codes(self.keys) if any_flag else {}

        def code_of(text: str, key: str) -> int:
            alike = by_key[key]
            if column.holds_numbers and len(alike) > 1 and not self.declared:
                raise self._ambiguous(column, text, alike)
            if text in by_text:
                return by_text[text]
            if not column.holds_numbers and not self.declared and is_number(unquoted(text)):
                form = as_written(text)
                alike = [code for code in alike if form in map(as_written, self.spellings[code])]
            return alike[0] if len(alike) == 1 else by_flag.get(key, UNSEEN_CODE)

        codes = map(code_of, texts, _keys(texts, column.decimal or self.decimal))
        read: Floats = np.array([*codes, np.nan])[encoded.indices.fill_null(-1).to_numpy()]
        return read

    def _ambiguous(self, column: Column, number: str, codes: list[int]) -> InputError:
        meanings = " or ".join(shown(self.spellings[code][0]) for code in codes)
        return InputError(
            f"{column} has the number {number}, which may be the code {meanings} of the training "
            "table. Give the column as text, as pandas.read_csv(..., dtype=str) reads it."
        )


def _keys(texts: list[str], decimal: str | None) -> list[str]:
    bare = [*map(unquoted, texts)]
    return [*map(category_key, bare, parse_numbers(pa.array(bare, pa.string()), decimal))]
