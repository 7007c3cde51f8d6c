"""Dates in a format of strptime, such as %d%m%Y, and numbers that may be such dates."""

import re
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from dgps.datasets.columns.centuries import choose_first_year, in_full
from dgps.datasets.formats.raw_table import Column
from simulation_infrastructure.common.errors import InputError, option
from simulation_infrastructure.numerics import Floats

# Formats whose dates are valid numbers, and need not sort as those numbers do.
_NUMBER_LIKE = (
    *("%m.%Y", "%Y.%m", "%m%Y", "%d%m%Y", "%m%d%Y"),
    *("%m,%Y", "%Y,%m", "%Y%m", "%V.%G", "%V,%G", "%V%G"),
    *("%G.%V", "%G,%V", "%Y%d%m"),
    *("%d%m%Y%H%M", "%m%d%Y%H%M", "%d%m%Y%H%M%S", "%m%d%Y%H%M%S"),
    *("%d%m%y", "%m%d%y", "%y%m%d", "%m.%y", "%m%y", "%y%m"),
)
_YEAR_FIRST = {
    **{"%Y%m": 6, "%G%V": 6, "%y%m%d": 6, "%Y%j": 7, "%Y%m%d": 8},
    **{"%Y%m%d%H": 10, "%Y%m%d%H%M": 12, "%Y%m%d%H%M%S": 14},
}
"""The formats that start with the year, each with its number of digits."""


def format_option(column: Column, form: str = "FORMAT") -> str:
    return option("date_format", f"{column.name_or_number}={form}")


def check_format(name: str, form: str) -> None:
    """Refuse a format that cannot read back a date that it wrote."""
    given = option("date_format", f"{name}={form}")
    try:
        written = datetime(2024, 11, 23, 10, 45, 56, tzinfo=UTC).strftime(form)
        read = parse(pd.Series([written]), form).dt.strftime(form)[0]
        is_usable = read == written != form
    except (ValueError, re.error):
        is_usable = False
    if not is_usable:
        raise InputError(
            f"{given} does not give a usable date format. Use the codes of Python's "
            "strptime, such as %d/%m/%Y for 31/01/2024 or %b-%y for Jan-24."
        )
    if "%M" in form and "%H" not in form and "%I" not in form:
        raise InputError(f"{given} has minutes, %M, but no hours. Write %m for the month.")


def parse(texts: "pd.Series[str]", form: str, day_first: bool = False) -> "pd.Series[pd.Timestamp]":
    """Return the dates in UTC, with NaT for a text that does not fit the format."""
    # Whatever the format, pandas would read these two words as the current time.
    texts = texts.mask(texts.isin(["now", "today"]))
    # strptime reads a week only together with a weekday, so a week alone is given its Monday.
    if re.search("%[UVW]", form) and not re.search("%[aAdjuw]", form):
        texts, form = texts + " 1", form + " %w"
    dates = pd.to_datetime(texts, format=form, dayfirst=day_first, utc=True, errors="coerce")
    return dates.dt.tz_localize(None).dt.as_unit("us")


def parse_formatted(
    texts: "pd.Series[str]", form: str, first_year: int | None
) -> "tuple[pd.Series[pd.Timestamp], int]":
    """Return the dates, and the first of the 100 years in which two-digit years are placed.

    If `first_year` is None, it is chosen from the dates.
    """
    dates = parse(_with_lost_zeros(texts, form), form)
    years = dates.dropna().dt.year
    full, none = np.asarray(years, np.int64), np.empty(0, np.int64)
    if "%y" not in form:
        return dates, first_year or choose_first_year(none, full)
    first_year = first_year or choose_first_year(full % 100, none)
    shifts = in_full(full % 100, first_year) - full
    for shift in np.unique(shifts[shifts != 0]).tolist():
        moved = years.index[shifts == shift]
        dates[moved] += pd.DateOffset(years=shift)
    return dates, first_year


def _with_lost_zeros(texts: "pd.Series[str]", form: str) -> "pd.Series[str]":
    """Restore the zeros that a date loses when a program stores it as a number.

    Without its first zero, 01082021 would be read as 10 August.
    """
    if re.fullmatch(r"(%[YGymdjUVWHMS])+", form):
        texts = texts.str.replace(r"\.0+$", "", regex=True)
        width = len(datetime(2024, 1, 1).strftime(form))
        return texts if form.startswith(("%Y", "%G")) else texts.str.zfill(width)
    if re.fullmatch("%[mUVW][.,]%[YG]", form):
        return texts.map(lambda text: re.sub(r"[.,]\d+$", lambda year: year[0].ljust(5, "0"), text))
    # Beside 2021.09, the month of 2021.1 is October.
    is_year_first = re.fullmatch("%[YG][.,]%[mUVW]", form)
    if form == "%m.%y" or (is_year_first and texts.str.contains(r"[.,]0\d$").any()):
        return texts.str.replace(r"([.,]\d)$", r"\g<1>0", regex=True)
    return texts


def formats_in_another_order(texts: "pd.Series[str]", numbers: Floats) -> list[str]:
    """Return the date formats that these distinct numbers fit.

    The list is empty if every such format sorts the rows in the same order as the numbers do.
    """
    fitting, is_reordered = [], False
    # Dates in the first twelve days of a month fit both %Y%m%d and %Y%d%m. The usual order wins.
    is_usual = parse_formatted(texts, "%Y%m%d", None)[0].notna().all()
    for form in (form for form in _NUMBER_LIKE if not (is_usual and form == "%Y%d%m")):
        # A few cells rule out most formats, and much sooner than all the cells would.
        if _plausible_dates(texts[:: len(texts) // 200 + 1], form) is None:
            continue
        if (dates := _plausible_dates(texts, form)) is not None:
            fitting.append(form)
            as_numbers = pd.Series(numbers[dates.index]).rank()
            is_reordered |= not np.array_equal(dates.rank(), as_numbers)
    return fitting if is_reordered else []


def formats_with_year_first(texts: "pd.Series[str]") -> list[str]:
    """Return the date formats that numbers such as 20210831 fit.

    Such numbers sort as their dates do, but their differences are not lengths of time.
    """
    lengths = set(texts.str.replace(r"\.0+$", "", regex=True).str.len())
    return [
        form
        for form, length in _YEAR_FIRST.items()
        if lengths == {length} and _plausible_dates(texts, form) is not None
    ]


def _plausible_dates(texts: "pd.Series[str]", form: str) -> "pd.Series[pd.Timestamp] | None":
    """Return the cells that are dates in this format, or None if the fit may well be chance."""
    dates = parse_formatted(texts, form, None)[0]
    dates = dates[dates.dt.year.between(1900, 2100)]
    if len(dates) < 0.9 * len(texts):
        return None
    if "%y" not in form:
        return dates
    # Any two digits are a year, so counters fit too. Their "years" fill the century.
    years, days = dates.dt.year, 100 * dates.dt.month + dates.dt.day
    is_varied = days.nunique() >= 6 or _are_months_apart(dates)
    return dates if years.max() - years.min() < 30 and is_varied else None


def _are_months_apart(dates: "pd.Series[pd.Timestamp]") -> bool:
    """Whether most of the dates follow the one before by a quarter, four months or half a year."""
    steps = np.diff(np.sort(12 * dates.dt.year + dates.dt.month))
    return len(steps) >= 4 and any(np.mean(steps == step) > 0.7 for step in (3, 4, 6))


def two_spellings(texts: "pd.Series[str]") -> list[str]:
    """Find two cells such as 2020.1 and 2020.10, which are one number but may be two times."""
    fractions = texts[texts.str.fullmatch(r"\d+[.,]\d*[1-9]0*")]
    shortest = fractions.str.rstrip("0")
    repeated = shortest[shortest.duplicated()]
    return fractions[shortest == repeated.iloc[0]].tolist()[:2] if len(repeated) else []
