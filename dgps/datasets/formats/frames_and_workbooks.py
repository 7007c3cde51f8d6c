"""Sources whose cells have types: data frames, Parquet and Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dgps.datasets import limits
from dgps.datasets.formats.archives import check_members
from dgps.datasets.formats.raw_table import Column, RawTable, folded
from dgps.datasets.formats.table_bounds import find_table
from simulation_infrastructure.common.errors import (
    InputError,
    counted,
    option,
    require_extra,
    unknown,
)

if TYPE_CHECKING:
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

FORMULA = re.compile(rb"<(\w+:)?f[ >]")
NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal")
MAX_SHEET_ROWS = 1_048_576
RECALCULATE = "Open the workbook in Excel or LibreOffice, recalculate it and save it."


def read_frame(frame: pd.DataFrame) -> RawTable:
    limits.check_shape(*frame.shape)
    columns = [
        _typed_column(number, str(name).strip(), series)
        for number, (name, series) in enumerate(frame.items(), 1)
    ]
    named = [name for name in frame.index.names if name is not None]
    left_out = [
        f"Left out the index {name!r}. To use it as a column, call reset_index() on the data frame."
        for name in named
    ]
    return RawTable(columns, ["a data frame"], left_out)


def _typed_column(number: int, name: str, series: pd.Series) -> Column:
    is_category = isinstance(series.dtype, pd.CategoricalDtype)
    kind = pd.api.types.infer_dtype(series.cat.categories if is_category else series.dropna())
    if kind.startswith("timedelta"):
        series = pd.to_timedelta(series.astype(object)).dt.total_seconds()
    values = series
    if kind == "period":
        values = series.astype(object).map(lambda period: period.start_time, na_action="ignore")
    # Arrow writes the shortest text that gives the same float back, so nothing is lost.
    try:
        cells = pa.table({"cells": values})["cells"].cast(pa.string()).combine_chunks()
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        texts = [str(cell).encode(errors="backslashreplace") for cell in values.astype(object)]
        cells = pa.array(texts, pa.string(), mask=values.isna().to_numpy())
    cells = pc.utf8_trim_whitespace(cells.fill_null(""))
    column = Column(number, name, cells, is_category, typed=series, holds_periods=kind == "period")
    column.holds_durations = kind.startswith("timedelta")
    if series.dtype.kind in "iuf" or kind in NUMBER_KINDS:
        column.decimal, column.holds_numbers = ".", True
    return column


def read_parquet(raw: bytes) -> RawTable:
    try:
        file = pq.ParquetFile(pa.BufferReader(raw))
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        table.validate(full=True)
        frame = table.to_pandas()
    except InputError:
        raise
    except Exception as error:  # Damaged metadata can make pandas raise any error.
        raise InputError(
            f"this is a damaged Parquet file ({error}). Save the table again."
        ) from error
    return replace(read_frame(frame), parsed=["Parquet"])


class _Sheet(NamedTuple):
    rows: list[tuple[object, ...]]
    """The rows that are not empty."""
    uncalculated: Counter[int]
    """For each column's number, how many of its formulas have no saved value."""


def read_workbook(raw: bytes, sheet: str | None, header: bool | None) -> RawTable:
    try:
        # openpyxl warns of styles and extensions, which do not touch the values.
        with warnings.catch_warnings(action="ignore"):
            sheets = _sheets(raw, sheet)
    except InputError:
        raise
    except Exception as error:  # A damaged workbook raises whatever its XML or zip parser does.
        raise InputError(
            f"the file is not a readable xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from error
    title = max(sheets, key=lambda title: len(sheets[title].rows), default="")
    rows, uncalculated = sheets.get(title, _Sheet([], Counter()))
    if uncalculated and len(rows) < 2:
        raise InputError(f"the sheet's formulas have no saved values. {RECALCULATE}")
    if not rows:
        raise InputError("the sheet is empty.")
    values = list(zip_longest(*rows))
    grid = [pa.array(["" if v is None else str(v) for v in cells], pa.string()) for cells in values]
    table = find_table(grid, header)
    for column, cells in zip(table.columns, values, strict=True):
        if any(isinstance(value, float) for value in cells):
            column.decimal = "."
        if count := uncalculated[column.number]:
            column.flaw = (
                f"{column} has {counted(count, 'formula')} with no saved value. {RECALCULATE}"
            )
    table.parsed.insert(0, f"sheet {title!r}")
    if sum(bool(other.rows) for other in sheets.values()) > 1:
        table.warnings.append(
            f"Read the longest sheet, {title!r}. To read another sheet, give {option('sheet')}."
        )
    return table


def _sheets(raw: bytes, wanted: str | None) -> dict[str, _Sheet]:
    """Read the wanted sheet, or every visible sheet if none is wanted."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        check_members(archive, archive.infolist())
        has_formulas = any(FORMULA.search(archive.read(member)) for member in archive.infolist())
    load = partial(require_extra("openpyxl", "excel").load_workbook, read_only=True)
    every = load(io.BytesIO(raw), data_only=True).worksheets
    sheets = [sheet for sheet in every if sheet.sheet_state == "visible"]
    if wanted is not None:
        by_key = {str(number): sheet for number, sheet in enumerate(every, 1)}
        by_key |= {folded(sheet.title): sheet for sheet in every}
        if folded(wanted) not in by_key:
            raise unknown(option("sheet"), wanted, [sheet.title for sheet in every])
        sheets = [by_key[folded(wanted)]]
    # openpyxl gives either formulas or their values. A second reading is slow, so only a workbook
    # with formulas gets one.
    written = load(io.BytesIO(raw)) if has_formulas else None
    return {
        sheet.title: _Sheet(
            _rows(sheet), _uncalculated(sheet, written[sheet.title]) if written else Counter()
        )
        for sheet in sheets
    }


def _rows(sheet: "ReadOnlyWorksheet") -> list[tuple[object, ...]]:
    # Some programs store a wrong size for the sheet.
    sheet.reset_dimensions()
    rows, width = [], 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > MAX_SHEET_ROWS:
            raise ValueError(f"a row's number is past {MAX_SHEET_ROWS:,}")
        if row.count(None) < len(row):
            rows.append(row)
            limits.check_shape(len(rows), width := max(width, len(row)))
    return rows


def _uncalculated(saved: "ReadOnlyWorksheet", written: "ReadOnlyWorksheet") -> Counter[int]:
    """Count, for each column's number, the formulas that have no saved value."""
    written.reset_dimensions()
    absent, zeros, calculated = Counter[int](), Counter[int](), False
    for cells, sources in zip(saved.iter_rows(), written.iter_rows(), strict=True):
        for number, (cell, source) in enumerate(zip(cells, sources, strict=True), 1):
            if source.data_type != "f":
                continue
            if cell.data_type == "n" and not cell.value:
                (absent if cell.value is None else zeros)[number] += 1
            else:
                calculated = True
    # XlsxWriter saves 0 for every formula, so zeros are trusted only beside other results.
    return absent if calculated else absent + zeros
