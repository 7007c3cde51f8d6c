"""Reading dates as seconds since 1970.

pandas converts them, after this module has settled the order of day and month, and the century.
"""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from dgps.datasets.columns.cells import other_uses
from dgps.datasets.columns.centuries import choose_first_year, in_full
from dgps.datasets.columns.date_formats import format_option, parse, parse_formatted
from dgps.datasets.formats.raw_table import Cells, Column, shown
from simulation_infrastructure.common.errors import InputError, option
from simulation_infrastructure.numerics import Floats

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_YEAR = r"(?:1[89]|2[01])\d\d"
_TIME = r"(?:[ T:]\d\d?:\d\d.*)?"
_UP_TO_12, _UP_TO_31 = "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_BEFORE_SHORT_YEAR = (
    r"\d\d?/\d\d?/",
    # Codes are written with dots and dashes too, so these two must be possible dates.
    rf"{_UP_TO_31}[-.]{_UP_TO_12}[-.]",
    rf"{_UP_TO_12}-{_UP_TO_31}-",
    rf"\d\d?[-/ ]?{_MONTH}[-/ ]?",
    rf"{_MONTH} \d\d?, ",
)
_WITH_FULL_YEAR = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?[ -][a-z]{3,9}[ -]\d{4}",
    r"[a-z]{3,9} \d\d?, \d{4}",
    rf"(?:\d\d?[-/ ]?)?{_MONTH}[-/, ]*{_YEAR}",
    rf"{_MONTH}[-/ ]\d\d?[-/ ]{_YEAR}",
    rf"{_YEAR}[-/ ]{_MONTH}(?:[-/ ]\d\d?)?",
)
_SHORT_YEAR = re.compile(rf"({'|'.join(_BEFORE_SHORT_YEAR)})(\d\d)({_TIME})", re.IGNORECASE)
_QUARTER = re.compile(
    rf"{_YEAR}[-/ ]?Q[1-4]|Q[1-4][-/ ]?{_YEAR}|[1-4]Q[-/ ]?{_YEAR}", re.IGNORECASE
)
DATE = re.compile(
    rf"(?:{'|'.join(_WITH_FULL_YEAR)}){_TIME}|{_SHORT_YEAR.pattern}|{_QUARTER.pattern}",
    re.IGNORECASE,
)
DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.]")


class Dates(NamedTuple):
    seconds: Floats
    order: str | None
    """Either "dmy" or "mdy", if the user gave the order or the cells settle it."""
    first_year: int | None
    """A year of two digits lies in the 100 years that start with this one."""
    notes: tuple[str, ...] = ()
    """Tells the user how years of two digits were read, if there are any."""


def read_dates(column: Column, cells: Cells, order: str | None) -> Dates | None:
    """Read the column as dates if it has a date format or mostly holds dates. Else return None."""
    sample = cells.drop_null()[:200].to_pylist()
    are_dates = sum(bool(DATE.fullmatch(cell)) for cell in sample) > len(sample) / 2
    return as_dates(column, cells, order, None) if column.date_format or are_dates else None


def has_typed_dates(column: Column) -> bool:
    """Whether a frame holds the column as dates, which no format applies to."""
    kinds = ("datetime64", "datetime", "date", "period")
    return column.typed is not None and pd.api.types.infer_dtype(column.typed) in kinds


def as_dates(column: Column, cells: Cells, order: str | None, first_year: int | None) -> Dates:
    """Read every cell as a date. The cells settle `order` and `first_year` where those are None."""
    if cells.null_count == len(cells):
        return Dates(np.full(len(cells), np.nan), order, first_year)
    encoded = cells.dictionary_encode()
    texts = pd.Series(encoded.dictionary.to_pylist())
    form = None if has_typed_dates(column) else column.date_format
    if form:
        dates, first_year = parse_formatted(texts, form, first_year)
        has_short_years = "%y" in form
    else:
        dates, order, first_year, has_short_years = _parse_usual(column, texts, order, first_year)
    if dates.isna().any():
        raise _not_a_date(column, texts[dates.isna()].iloc[0], form)
    seconds = (dates.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    note = f"Two-digit years in {column}: read as {dates.min().year} to {dates.max().year}"
    by_row = np.append(seconds, np.nan)[encoded.indices.fill_null(-1).to_numpy()]
    return Dates(by_row, order, first_year, (note,) if has_short_years else ())


def _not_a_date(column: Column, text: str, form: str | None) -> InputError:
    if form:
        return InputError(
            f"{shown(text)} in {column} does not fit {format_option(column, form)}. Correct the "
            f"cell or the format, or mark the cell with {option('missing')}."
        )
    return InputError(
        f"{column} holds dates, but {shown(text)} is not one. Correct the cell, or mark the value "
        f"with {option('missing')}. If the cell is a date, say how the dates are written with "
        f"{format_option(column)}. If the column is not for dates, {other_uses()}."
    )


def _parse_usual(
    column: Column, texts: "pd.Series[str]", order: str | None, first_year: int | None
) -> "tuple[pd.Series[pd.Timestamp], str | None, int, bool]":
    """Parse dates that have no given format.

    Returns the dates, the order of day and month, the first year as in `Dates`, and whether any
    year has two digits.
    """
    dates = parse(texts, "ISO8601")
    others = {row: text for row, text in texts[dates.isna()].items() if DATE.fullmatch(text)}
    day_first = _is_day_first(column, list(others.values()), order)
    if any(map(DAY_AND_MONTH.match, others.values())):
        order = "dmy" if day_first else "mdy"

    def fill_in(by_row: dict[Hashable, str]) -> None:
        if by_row:
            plain = pd.Series(by_row).map(_as_pandas_reads)
            dates[plain.index] = parse(plain, "mixed", day_first)

    short = {row: parts for row, text in others.items() if (parts := _SHORT_YEAR.fullmatch(text))}
    fill_in({row: text for row, text in others.items() if row not in short})
    short_years = np.array([int(parts[2]) for parts in short.values()], np.int64)
    if first_year is None:
        _check_year_is_last(column, list(short.values()))
        first_year = choose_first_year(short_years, np.asarray(dates.dropna().dt.year, np.int64))
    years = zip(short.items(), in_full(short_years, first_year), strict=True)
    fill_in({row: f"{parts[1]}{year}{parts[3]}" for (row, parts), year in years})
    return dates, order, first_year, bool(short)


def _check_year_is_last(column: Column, dates: list[re.Match[str]]) -> None:
    """Refuse dates such as 24/01/31, whose last numbers run through the days of a month."""
    fields = [parts for date in dates if (parts := DAY_AND_MONTH.match(date[0]))]
    last = {int(date[2]) for date in dates}
    if fields and len(last) >= 28 and last <= set(range(1, 32)):
        year_first, day_first = (fields[0][2].join(f"%{c}" for c in o) for o in ("ymd", "dmy"))
        raise InputError(
            f"{shown(fields[0].string)} in {column} may have the year first, since the last "
            f"numbers run from {min(last)} to {max(last)} as days do. Say how the dates are "
            f"written, as with {format_option(column, year_first)} or "
            f"{format_option(column, day_first)}."
        )


def _as_pandas_reads(text: str) -> str:
    """Rewrite a date for pandas: 2024Q2 as 2024 Apr, and 01JAN2019:10:30 as 01JAN2019 10:30."""
    if not _QUARTER.fullmatch(text):
        return re.sub(r"^([^:]*\d{4}):", r"\1 ", text)
    (year,) = re.findall(_YEAR + r"(?!\d)", text)
    quarter = int(text.replace(year, "").strip("Qq-/ "))
    return f"{year} {('Jan', 'Apr', 'Jul', 'Oct')[quarter - 1]}"


def _is_day_first(column: Column, texts: list[str], order: str | None) -> bool:
    found = [parts for text in texts if (parts := DAY_AND_MONTH.match(text))]
    if not found:
        return False
    only_dmy = next((parts.string for parts in found if int(parts[1]) > 12), None)
    only_mdy = next((parts.string for parts in found if int(parts[3]) > 12), None)
    if only_dmy and only_mdy:
        raise InputError(
            f"{column} mixes two orders: {shown(only_dmy)} has the day first, and "
            f"{shown(only_mdy)} has the month first. Write dates as 2024-01-31, or {other_uses()}."
        )
    # If one cell contradicts the given order, pandas would silently swap its day and month.
    if order and (contrary := only_mdy if order == "dmy" else only_dmy):
        raise InputError(
            f"{shown(contrary)} in {column} does not fit {option('date_order', order)}. Give the "
            f"other order, write dates as 2024-01-31, or {other_uses()}."
        )
    if order:
        return order == "dmy"
    if only_dmy or only_mdy:
        return bool(only_dmy)
    if any(parts[2] == "." for parts in found):
        return True
    raise InputError(
        f"{shown(found[0].string)} in {column} may have the day or the month first. Say which "
        f"with {option('date_order', 'dmy')} or {option('date_order', 'mdy')}."
    )
