"""The columns of groups and times. They are not features, but say how the rows may be split."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dgps.datasets.columns.cells import (
    Values,
    check_no_hashes,
    read_categories,
    read_values,
    settle_decimals,
)
from dgps.datasets.columns.date_formats import (
    format_option,
    formats_in_another_order,
    formats_with_year_first,
    two_spellings,
)
from dgps.datasets.columns.dates import read_dates
from dgps.datasets.formats.raw_table import Column, RawTable, shown
from dgps.datasets.labelled import LabelledTable
from dgps.datasets.options import Options
from simulation_infrastructure.common.errors import InputError, counted, listed, option
from simulation_infrastructure.numerics import Floats, Ints

SECONDS_IN_A_DAY = 86_400


class _Times(NamedTuple):
    numbers: Floats
    """The time of each row. Dates are in seconds since 1970."""
    are_dates: bool
    lines: list[str]


def with_roles(
    dataset: LabelledTable, table: RawTable, roles: dict[str, Column], options: Options
) -> LabelledTable:
    """Return the dataset with its groups and times, from `roles["groups"]` and `roles["time"]`."""
    rows, lines, warnings = dataset.positions, [*dataset.understood], [*dataset.warnings]
    groups = times = horizons = None
    gap = ""
    if column := roles.get("groups"):
        groups, line = _read_groups(column, rows, options.missing, warnings)
        lines.append(line)
    if column := roles.get("time"):
        if problems := settle_decimals(table, [column], options.decimal):
            raise InputError(problems[column])
        read = _read_times(column, rows, options)
        distinct, times = np.unique(read.numbers, return_inverse=True)
        lines += read.lines
        if options.gap:
            in_days = read.are_dates or column.holds_durations
            horizons = _horizons(distinct, options.gap * (SECONDS_IN_A_DAY if in_days else 1))[
                times
            ]
            unit = ("day" if options.gap == 1 else "days") if in_days else f"in {column}"
            gap = f"{options.gap:,.12g} {unit}"
    return replace(
        dataset,
        groups=groups,
        times=times,
        gap=gap,
        horizons=horizons,
        understood=tuple(lines),
        warnings=tuple(warnings),
    )


def _horizons(distinct: Floats, gap: float) -> Ints:
    """Count, for each of the sorted times, how many of the times lie at least `gap` before it."""
    # In floats, 0.3 - 0.2 is less than 0.1. This allowance keeps 0.1 early enough for that gap.
    rounding = 2 * np.spacing(np.abs(distinct).max())
    early_enough = np.searchsorted(distinct, distinct - gap + rounding, side="right")
    return np.asarray(np.minimum(early_enough, np.arange(len(distinct))))


def _read_groups(
    column: Column, rows: Ints, missing: list[str], warnings: list[str]
) -> tuple[Ints, str]:
    """Return each row's group, numbered from 0, and a line that describes the groups.

    Any warning is added to `warnings`.
    """
    codes = read_categories(_values(column, rows, missing), column.declared).codes
    is_unknown = np.isnan(codes)
    if is_unknown.all():
        raise InputError(f"{column} has no values. Give another column to {option('groups')}.")
    if unknown := int(is_unknown.sum()):
        codes[is_unknown] = np.nanmax(codes) + 1 + np.arange(unknown)
        warnings.append(
            f"Took each row with no value in {column} as a group of its own "
            f"({counted(unknown, 'row')}). If some belong together, fill in their group."
        )
    groups = codes.astype(np.int64)
    sizes = np.bincount(groups)
    return groups, (
        f"Groups: {len(sizes):,} in {column}. The largest has {counted(int(sizes.max()), 'row')}"
    )


def _read_times(column: Column, rows: Ints, options: Options) -> _Times:
    cells, numbers = _values(column, rows, options.missing)
    if cells.null_count:
        first = rows[cells.is_null().index(True).as_py()]
        raise InputError(
            f"{column} has no time in {counted(cells.null_count, 'row')}, first in data row "
            f"{first + 1:,}. {option('time')} needs a time in every row. Fill in the missing "
            "times, or remove those rows."
        )
    dates = None
    if column.date_format or np.isnan(numbers).any():
        days = pc.replace_substring_regex(cells, r"^(\d{4}-\d\d)$", r"\1-01")
        if dates := read_dates(column, cells if column.date_format else days, options.date_order):
            numbers = dates.seconds
    else:
        _check_not_dates(column, Values(cells, numbers), bool(options.gap))
    if len(unread := np.flatnonzero(~np.isfinite(numbers))):
        raise InputError(
            f"{option('time')} takes dates or numbers, but {column} has "
            f"{shown(cells[unread[0]].as_py())} in data row {rows[unread[0]] + 1:,}. "
            f"If the column holds dates, say how they are written with {format_option(column)}, "
            "where FORMAT is like %d/%m/%Y. Otherwise number the periods 1, 2, 3 and so on."
        )
    earliest, latest = (shown(cells[row].as_py()) for row in (numbers.argmin(), numbers.argmax()))
    line = f"Times: {len(np.unique(numbers)):,} in {column}, from {earliest} to {latest}"
    return _Times(numbers, dates is not None, [line, *(dates.notes if dates else ())])


def _check_not_dates(column: Column, values: Values, has_gap: bool) -> None:
    """Refuse numbers such as 31082021, whose order as dates is not their order as numbers."""
    encoded = values.cells.dictionary_encode()
    texts = pd.Series(encoded.dictionary.to_pylist())
    numbers = np.empty(len(texts))
    numbers[encoded.indices.to_numpy()] = values.numbers
    if formats := formats_in_another_order(texts, numbers):
        choices = listed((format_option(column, form) for form in formats), "or")
        raise InputError(
            f"{column} has numbers that look like dates, such as {shown(texts.iloc[-1])}, and as "
            f"dates they come in another order. Say how they are written, with {choices}. If "
            "they are not dates, number the periods 1, 2, 3 and so on."
        )
    if twins := two_spellings(texts):
        raise InputError(
            f"{column} has both {shown(twins[0])} and {shown(twins[1])}, which are one number. If "
            f"they are two dates, say how they are written with {format_option(column)}, where "
            "FORMAT is like %Y.%m for months or %G.%V for weeks. If they are the same time, write "
            "both in the same way."
        )
    if has_gap and (formats := formats_with_year_first(texts)):
        choices = listed((format_option(column, form) for form in formats), "or")
        raise InputError(
            f"{column} has numbers that look like dates, such as {shown(texts.iloc[-1])}, and "
            f"the difference between two such numbers is not a length of time. Give {choices}, and "
            f"give {option('gap')} in days. If the numbers are not dates, number the periods 1, 2, "
            "3 and so on."
        )


def _values(column: Column, rows: Ints, missing: list[str]) -> Values:
    if column.flaw:
        raise InputError(column.flaw)
    cells, numbers = read_values(column, missing)
    values = Values(cells.take(rows), numbers[rows])
    check_no_hashes(column, values)
    return values
