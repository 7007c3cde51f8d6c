"""Dates in their many spellings, as features and as the order of the rows."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

from algorithms import LR
from dgps import FromData
from dgps.datasets.formats.frames_and_workbooks import read_frame
from dgps.datasets.reading import read_dataset
from simulation_infrastructure import InputError, compare
from simulation_infrastructure.cli import main

MONTHS = pd.date_range("2019-01-01", periods=36, freq="MS")
DAYS = pd.date_range("2019-11-20", periods=90, freq="5D")
MONDAYS = pd.date_range("2019-01-07", periods=120, freq="7D")
BIRTHS = pd.date_range("1940-01-13", "1997-12-31", periods=90).normalize()


def frame(when):
    rows = np.arange(len(when))
    return pd.DataFrame({"when": list(when), "x": np.sin(rows), "y": (rows % 3 == 0) * 1})


def seconds(dates):
    return [pd.Timestamp(date).timestamp() for date in dates]


def read_when(when, **options):
    return read_dataset(frame(when), **options).features[:, 0].tolist()


def read_new(data, when):
    return data.schema.read(read_frame(frame(when)))[:, 0].tolist()


@pytest.mark.parametrize(
    "form",
    [
        *("%b-%Y", "%B %Y", "%b%Y", "%b/%Y", "%Y-%b", "%Y %B", "%Y-%b-%d", "%d%b%Y", "%d/%b/%Y"),
        *("%b %d %Y", "%d%b%Y:%H:%M:%S", "%d-%b-%y", "%d%b%y", "%d%b%y:%H:%M", "%d.%m.%y"),
    ],
)
def test_month_names_and_short_forms(form):
    assert read_when(MONTHS.strftime(form).str.upper()) == seconds(MONTHS)
    times = read_dataset(frame(MONTHS.strftime(form)), time="when").times
    assert times.tolist() == list(range(36))


@pytest.mark.parametrize("form", ["%YQ%q", "%Y-Q%q", "%Y q%q", "Q%q %Y", "Q%q%Y", "%qQ%Y"])
def test_a_quarter_is_its_first_day(form):
    quarters = pd.period_range("2019Q1", periods=12, freq="Q")
    assert read_when(quarters.strftime(form)) == seconds(quarters.start_time)


@pytest.mark.parametrize(
    "codes", [["Jan", "May"], ["Model 2019", "Mark-2020"], ["20-45-77", "1.2.10"]]
)
def test_other_words_and_codes_stay_categories(codes):
    assert read_dataset(frame(codes * 15)).is_category[0]


@pytest.mark.parametrize(
    ("dates", "form"),
    [(MONTHS, form) for form in ("%m.%Y", "%m%Y", "%d%m%Y", "%m%y", "%m.%y", "%d%m%y")]
    + [(DAYS, form) for form in ("%d%m%Y", "%m%d%Y", "%m%d%y", "%d%m%Y%H%M")],
)
@pytest.mark.parametrize("stored_as", [str, float])
def test_numbers_that_are_dates_need_a_format(dates, form, stored_as):
    when = [repr(float(text)) if stored_as is float else text for text in dates.strftime(form)]
    with pytest.raises(InputError, match=f"look like dates.*date_format='when={form}'"):
        read_dataset(frame(when), time="when")
    data = read_dataset(frame(when), time="when", date_format={"when": form})
    assert data.times.tolist() == list(range(len(dates)))
    assert read_when(when, date_format={"when": form}) == seconds(dates)


@pytest.mark.parametrize(
    ("dates", "form", "when"),
    [
        (MONTHS, "%m,%Y", MONTHS.strftime("%m,%Y")),
        (MONTHS, "%m,%Y", MONTHS.strftime("%m,%Y").str.strip("0")),
        (MONTHS, "%Y,%m", [f"{month.year},{month.month}" for month in MONTHS]),
        (MONTHS, "%Y%m", [f"{month.year}{month.month}" for month in MONTHS]),
        (MONDAYS, "%V.%G", MONDAYS.strftime("%V.%G").astype(float)),
        (MONDAYS, "%V%G", MONDAYS.strftime("%V%G").astype(int)),
        *((DAYS, form, DAYS.strftime(form)) for form in ("%y/%m/%d", "%y-%m-%d", "%y.%m.%d")),
    ],
)
def test_other_spellings_that_would_sort_wrongly_need_a_format(dates, form, when):
    with pytest.raises(InputError, match=f"date_format='when={form}'"):
        read_dataset(frame(when), time="when")
    assert read_when(when, date_format={"when": form}) == seconds(dates)


@pytest.mark.parametrize("form", ["%G-W%V", "%G%V", "%Y-%W", "%U/%Y", "%G-W%V-%u"])
def test_a_week_is_its_monday(form):
    assert read_when(MONDAYS.strftime(form), date_format={"when": form}) == seconds(MONDAYS)


def test_months_after_a_year_and_a_dot():
    unpadded = [f"{month.year}.{month.month}" for month in MONTHS]
    with pytest.raises(InputError, match=r"when=%Y\.%m"):
        read_dataset(frame(unpadded), time="when")
    for when in (unpadded, MONTHS.strftime("%Y.%m").astype(float)):
        assert read_when(when, date_format={"when": "%Y.%m"}) == seconds(MONTHS)


@pytest.mark.parametrize(
    "when",
    [
        *(DAYS.strftime(form) for form in ("%Y%m%d", "%y%m%d", "%Y%j", "%Y%m%d%H%M")),
        *(MONTHS.strftime(form) for form in ("%Y%m", "%Y%m%d", "%y%m", "%Y.%m")),
        *(range(1990, 2025), range(1, 60), range(100, 1300), range(40100, 41300, 7)),
        *(range(42005, 43100, 30), [101, 102, 201, 202, 301, 302], seconds(DAYS)),
        *(np.round(2010 + np.arange(48) / parts, 2) for parts in (4, 10, 12)),
        np.arange(4, 48) / 4,
        MONDAYS.strftime("%G%V"),
        [f"{year}{quarter}" for year in range(2015, 2022) for quarter in (1, 2, 3, 4)],
    ],
)
def test_numbers_in_their_own_order_need_no_format(when):
    assert read_dataset(frame(when), time="when").times.tolist() == list(range(len(when)))


@pytest.mark.parametrize(
    ("form", "given"),
    [("%d/%m/%y", False), ("%m-%d-%y %H:%M", False), ("%d-%b-%y", False), ("%y%m%d", True)],
)
def test_two_digit_years_take_the_shortest_span_and_new_rows_keep_it(form, given):
    options = {"date_format": {"when": form}} if given else {}
    data = read_dataset(frame(BIRTHS.strftime(form)), **options)
    assert data.features[:, 0].tolist() == seconds(BIRTHS)
    assert "Two-digit years in column 'when': read as 1940 to 1997" in data.understood
    for new in (["1941-03-02", "1944-02-29"], ["1931-05-06", "2004-05-06"]):
        when = pd.DatetimeIndex(new).strftime(form)
        assert read_new(data, when) == seconds(new)
        both = read_dataset(frame(BIRTHS.strftime(form)), test=frame(when), **options)
        assert both.features[-2:, 0].tolist() == seconds(new)


def test_two_digit_years_cross_2000_and_follow_the_full_years():
    assert read_when(["13/01/95", "29/02/00", "13/01/05"]) == seconds(
        ["1995-01-13", "2000-02-29", "2005-01-13"]
    )
    assert read_when(["13/01/25", "13/01/1931", "31/12/9999"])[0] == seconds(["1925-01-13"])[0]
    assert read_new(read_dataset(frame(BIRTHS)), ["13/01/45"]) == seconds(["1945-01-13"])


def test_a_model_saved_without_a_span_reads_years_as_it_did():
    data = read_dataset(frame(BIRTHS.strftime("%d/%m/%y")))
    for name in ("first_year", "date_format"):
        del vars(data.schema.features[0])[name]
    old = pickle.loads(pickle.dumps(data))
    assert read_new(old, ["13/01/75", "13/01/76"]) == seconds(["2075-01-13", "1976-01-13"])


def test_a_model_keeps_the_format_and_takes_typed_dates_too():
    table = frame(DAYS.strftime("%Y-%d-%m"))
    results = compare(table, [LR], folds=2, date_format={"when": "%Y-%d-%m"}, quiet=True)
    model = pickle.loads(pickle.dumps(results.model("LR")))
    expected = (
        compare(frame(DAYS), [LR], folds=2, quiet=True).model("LR").predict_proba(frame(DAYS))
    )
    for rows in (table, frame(DAYS), frame(DAYS.date)):
        np.testing.assert_allclose(model.predict_proba(rows), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"date_format": {"wen": "%d%m%Y"}}, "Did you mean 'when'"),
        ({"date_format": "%d%m%Y"}, "takes a column and its format"),
        ({"date_format": {"when": 3}}, "takes a column and its format"),
        *(
            ({"date_format": {"when": form}}, "strptime")
            for form in ("ddmmyyyy", "", "mixed", "%Q", "%Y%Y", "%Y%")
        ),
        ({"date_format": {"when": "%d%M%Y"}}, "%m for the month"),
        ({"date_format": {"when": "%m%d%Y"}}, "'20112019' in column 'when' does not fit"),
        ({"date_format": ["when=%d%m%Y", "when=%Y"]}, "two formats"),
        ({"date_format": {"when": "%d%m%Y", 1: "%Y"}}, "two formats"),
        ({"date_format": {"y": "%Y"}}, "the column of target="),
        ({"date_format": {"when": "%d%m%Y"}, "groups": "when"}, "the column of groups="),
        ({"date_format": {"when": "%d%m%Y"}, "categorical": "when"}, "the column of categorical="),
    ],
)
def test_a_wrong_format_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        read_dataset(frame(DAYS.strftime("%d%m%Y")), **options)


def test_no_cell_is_read_from_the_clock():
    with pytest.raises(InputError, match="'today' is not one"):
        read_dataset(frame([*DAYS.strftime("%Y-%m-%d"), "today"]))


def test_a_format_that_changes_nothing_is_warned_of():
    for options in ({}, {"drop": "when"}):
        data = read_dataset(frame(DAYS), date_format={"when": "%d%m%Y"}, **options)
        assert "date_format= changes nothing" in data.warnings[-1]


def test_the_format_is_stored_and_replayed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame(DAYS.strftime("%d%m%Y")).to_csv("t.csv", index=False)
    study = '[[algorithms]]\ntype = "LR"\n'
    (tmp_path / "plain.toml").write_text(study)
    (tmp_path / "dated.toml").write_text('date_format = { when = "%d%m%Y" }\n' + study)
    command = ["compare", "t.csv", "--time", "when", "--folds", "2", "--out", "run", "--study"]
    assert main([*command, "plain.toml", "--date-format", "when=%d%m%Y"]) == 0
    first = capsys.readouterr().out
    assert main([*command, "dated.toml"]) == 0
    assert capsys.readouterr().out == first
    manifest = json.loads((tmp_path / "run" / "manifest.json").read_text())
    assert '["when=%d%m%Y"]' in json.dumps(manifest)
    assert main(["replay", "run", "--scenario", "t", "--replicate", "0"]) == 0


def test_from_data_takes_a_format(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame(DAYS.strftime("%d%m%Y")).to_csv("t.csv", index=False)
    (tmp_path / "s.toml").write_text(
        '[[algorithms]]\ntype = "LR"\n[[dgps]]\ntype = "data"\nname = "t"\n'
        'params = { data = "t.csv", date_format = { when = "%d%m%Y" } }\n'
    )
    assert main(["run", "s.toml", "--replicates", "2", "--out", "run"]) == 0
    assert main(["replay", "run", "--scenario", "t", "--replicate", "0"]) == 0
    simulated = FromData(frame(DAYS.strftime("%d%m%Y")), date_format={"when": "%d%m%Y"})
    assert simulated.data.features[:, 0].tolist() == seconds(DAYS)


def test_a_date_that_is_a_feature_is_doubted_only_where_time_splits_the_rows():
    table = frame(DAYS).assign(closed=DAYS + pd.Timedelta(days=3))
    (doubt,) = read_dataset(table, target="y", time="when").warnings
    assert "dates in column 'closed' are a feature" in doubt
    assert not read_dataset(table, target="y").warnings
