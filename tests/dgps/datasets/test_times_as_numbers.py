import numpy as np
import pandas as pd
import pytest

from dgps.datasets.reading import read_dataset
from simulation_infrastructure.common.errors import InputError

QUARTERS = pd.date_range("2015-01-01", periods=32, freq="QS")
WEEKS = pd.date_range("2020-01-06", periods=100, freq="7D")
DAYS = pd.date_range("2020-01-01", periods=400)


def read(tmp_path, cells, **options):
    file = tmp_path / "times.csv"
    file.write_text("x,t,y\n" + "".join(f"{i % 7},{t},{i % 2}\n" for i, t in enumerate(cells)))
    return read_dataset(file, time="t", **options)


@pytest.mark.parametrize(
    ("cells", "form"),
    [
        ((QUARTERS + pd.DateOffset(months=2)).strftime("%m.%y"), "%m.%y"),
        (QUARTERS.strftime("%d%m%y"), "%d%m%y"),
        (WEEKS.strftime("%V.%G"), "%V.%G"),
        (WEEKS.strftime("%V%G"), "%V%G"),
        ([f"{week:02}.{year}" for year in (2020, 2021) for week in range(1, 53)], "%V.%G"),
        ([f"{year}.{week}" for year in (2020, 2021) for week in range(1, 53)], "%G.%V"),
        (DAYS.strftime("%Y%d%m"), "%Y%d%m"),
    ],
)
def test_dates_that_would_sort_wrongly_need_their_format(tmp_path, cells, form):
    with pytest.raises(InputError, match=f"date_format='t={form}'"):
        read(tmp_path, cells)
    assert read(tmp_path, cells, date_format={"t": form}).times.tolist() == [*range(len(cells))]


def test_two_spellings_of_one_number_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"both '7.1' and '7.10'.*date_format"):
        read(tmp_path, [f"7.{step}" for step in range(1, 70)])


@pytest.mark.parametrize(
    "cells",
    [
        DAYS.strftime("%Y%m%d"),
        DAYS[DAYS.day <= 12].strftime("%Y%m%d"),
        QUARTERS.strftime("%y%m"),
        WEEKS.strftime("%G.%V"),
        [f"{year}.{quarter}" for year in range(2015, 2023) for quarter in (1, 2, 3, 4)],
        *((2015 + np.arange(60) / steps).round(2) for steps in (2, 4, 10, 12, 52)),
        np.arange(1, 60) / 4,
        np.arange(100, 1300) / 100,
        np.arange(1, 2000),
    ],
)
def test_numbers_in_their_right_order_are_taken(tmp_path, cells):
    assert read(tmp_path, cells).times.tolist() == [*range(len(cells))]
