"""Dates, as seconds since 1970. pandas converts, once the day and the month are told apart."""

import re

import numpy as np
import pandas as pd

from dgps.datasets.columns.cells import other_uses
from dgps.datasets.formats.raw_table import Cells, Column, shown
from simulation_infrastructure.common.errors import InputError, option
from simulation_infrastructure.numerics import Floats

DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -]\d{4}|[A-Za-z]{3,9} \d\d?, \d{4})([ T]\d\d?:\d\d.*)?"
)
DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.]")


def read_dates(column: Column, cells: Cells, order: str | None) -> tuple[Floats, str | None] | None:
    """None unless most cells are dates."""
    sample = cells.drop_null()[:200].to_pylist()
    if sum(bool(DATE.fullmatch(cell)) for cell in sample) <= len(sample) / 2:
        return None
    return as_seconds(column, cells, order)


def as_seconds(column: Column, cells: Cells, order: str | None) -> tuple[Floats, str | None]:
    """The dates, and the order of day and month, if that was given or the cells settle it."""
    if cells.null_count == len(cells):
        return np.full(len(cells), np.nan), order
    encoded = cells.dictionary_encode()
    texts = pd.Series(encoded.dictionary.to_pylist())
    seconds = _seconds(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))
    others = texts[np.isnan(seconds) & texts.map(lambda text: bool(DATE.fullmatch(text)))]
    if len(others):
        day_first = _is_day_first(column, list(others), order)
        if any(map(DAY_AND_MONTH.match, others)):
            order = "dmy" if day_first else "mdy"
        seconds[others.index] = _seconds(
            pd.to_datetime(others, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
        )
    if np.isnan(seconds).any():
        raise InputError(
            f"{column} holds dates, but {shown(texts[np.isnan(seconds)].iloc[0])} is not one. "
            f"Correct it, mark it with {option('missing')}, or {other_uses()}."
        )
    dates: Floats = np.append(seconds, np.nan)[encoded.indices.fill_null(-1).to_numpy()]
    return dates, order


def _seconds(dates: "pd.Series[pd.Timestamp]") -> Floats:
    microseconds = dates.dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.array((microseconds - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def _is_day_first(column: Column, texts: list[str], order: str | None) -> bool:
    found = [parts for text in texts if (parts := DAY_AND_MONTH.match(text))]
    if not found:
        return False
    only_dmy = next((parts.string for parts in found if int(parts[1]) > 12), None)
    only_mdy = next((parts.string for parts in found if int(parts[3]) > 12), None)
    if only_dmy and only_mdy:
        raise InputError(
            f"{column} has either the day or the month first: both {shown(only_dmy)} and "
            f"{shown(only_mdy)}. Write dates as 2024-01-31, or {other_uses()}."
        )
    # pandas would swap the day and the month of that cell alone.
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
