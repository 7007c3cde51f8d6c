"""Dates, as seconds since 1970."""

import re

import numpy as np
import pandas as pd

from dgps.datasets.table import Cells, Column, shown
from simulation_infrastructure.errors import InputError
from simulation_infrastructure.numerics import Floats

DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -]\d{4}|[A-Za-z]{3,9} \d\d?, \d{4})([ T]\d\d?:\d\d.*)?"
)
DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.]")


def read_dates(column: Column, cells: Cells) -> Floats | None:
    """None unless most cells are dates."""
    sample = cells.drop_null()[:200].to_pylist()
    if sum(bool(DATE.fullmatch(cell)) for cell in sample) <= len(sample) / 2:
        return None
    encoded = cells.dictionary_encode()
    texts = pd.Series(encoded.dictionary.to_pylist())
    seconds = _seconds(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))
    others = texts[np.isnan(seconds) & texts.map(lambda text: bool(DATE.fullmatch(text)))]
    if len(others):
        day_first = _is_day_first(column, list(others))
        seconds[others.index] = _seconds(
            pd.to_datetime(others, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
        )
    if np.isnan(seconds).any():
        raise InputError(
            f"{column} holds dates, but {shown(texts[np.isnan(seconds)].iloc[0])} is not one. "
            "Correct it, mark it with --missing, or give the column to --drop or --categorical."
        )
    dates: Floats = np.append(seconds, np.nan)[encoded.indices.fill_null(-1).to_numpy()]
    return dates


def _seconds(dates: "pd.Series[pd.Timestamp]") -> Floats:
    microseconds = dates.dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.array((microseconds - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def _is_day_first(column: Column, texts: list[str]) -> bool:
    found = [parts for text in texts if (parts := DAY_AND_MONTH.match(text))]
    day_first = any(int(parts[1]) > 12 or parts[2] == "." for parts in found)
    month_first = any(int(parts[3]) > 12 for parts in found)
    if found and day_first == month_first:
        raise InputError(
            f"{shown(found[0].string)} in {column} may have the day or the month first. "
            "Write dates as 2024-01-31, or give the column to --drop or --categorical."
        )
    return day_first
