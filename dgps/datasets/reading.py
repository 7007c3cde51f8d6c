"""Reading a user's file or data frame into a LabelledTable."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

import pandas as pd

from dgps.datasets.columns.interpreting import interpret, role_columns, weight_column, weights_of
from dgps.datasets.columns.roles import with_roles
from dgps.datasets.columns.schema import Schema
from dgps.datasets.columns.source import Source, joined
from dgps.datasets.cost_matrix import with_cost_table
from dgps.datasets.formats.files import read_file
from dgps.datasets.formats.frames_and_workbooks import read_frame
from dgps.datasets.formats.raw_table import RawTable
from dgps.datasets.formats.table_bounds import check_one_header
from dgps.datasets.labelled import LabelledTable
from dgps.datasets.options import (
    Options,
    Several,
    as_date_formats,
    as_gap,
    as_markers,
    as_positive,
    as_text,
    as_texts,
    unused_options,
)
from dgps.datasets.splits.test_table import with_test_rows
from simulation_infrastructure.common.errors import InputError, located, option


def read_dataset(
    source: str | Path | pd.DataFrame,
    *,
    target: str | int | None = None,
    positive: object = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    missing: Several | Mapping[str | int, object] = (),
    categorical: Several = (),
    drop: Several = (),
    keep: Several = (),
    date_order: str | None = None,
    date_format: Mapping[str, str] | Mapping[int, str] | Several = (),
    groups: str | int | None = None,
    time: str | int | None = None,
    test: str | Path | pd.DataFrame | None = None,
    impute: str = "median",
    sample_weight: str | int | None = None,
    gap: float | None = None,
    multiclass: bool | None = False,
    costs: str | Path | pd.DataFrame | None = None,
) -> LabelledTable:
    """Read a table. A column is given by its name, or by its number from 1.

    Args:
        source: A file's path, or a data frame.
        target: The column of classes. By default the last, or the one that the file declares.
        positive: The class, or a list of classes, set against the rest. By default the smallest.
        delimiter: One character, "tab" or "space". By default it is detected.
        decimal: The decimal mark, "." or ",". By default it is detected.
        header: Whether the first row holds names. By default this is detected.
        encoding: The text encoding. By default it is detected.
        sheet: A workbook's sheet, by name or number. By default the longest.
        missing: Other markers of a missing value. "age=999" or {"age": 999} is for one column.
        categorical: Columns whose numbers are codes for categories.
        drop: Columns to leave out.
        keep: Columns to keep although they look like identifiers.
        date_order: "dmy" or "mdy": how to read 01/02/2024. By default, as other cells show.
        date_format: For each column, how its dates are written, as in {"when": "%d%m%Y"}.
        groups: A column, not used as a feature. Rows with the same value in this column stay on
            one side of every split.
        time: A column of dates or numbers, not used as a feature. Each model is trained only on
            rows that are earlier than its test rows.
        test: A table to test on, which is read as `source` is. Its rows come last.
        impute: "median" fills in missing numbers. "indicator" also adds a 0/1 column for each
            numeric feature that has missing values.
        sample_weight: A column, not used as a feature, of how many cases each row stands for.
        gap: With `time`, the least time between a training row and a test row. The gap is in
            days for dates, and otherwise in the column's unit.
        multiclass: Keep every class, numbered from 0 in sorted order.
        costs: A table of what each decision costs, with a row for each true class and a column
            for each decision. The rows and the columns are headed by the classes' labels.

    Example:
        >>> frame = pd.DataFrame({"age": [31, 47, 52], "ill": ["no", "yes", "no"]})
        >>> read_dataset(frame, target="ill").y.tolist()
        [0, 1, 0]
    """
    options = Options(
        target=as_text("target", target),
        positive=as_positive(positive),
        decimal=decimal,
        missing=as_markers(missing),
        categorical=as_texts("categorical", categorical),
        drop=as_texts("drop", drop),
        keep=as_texts("keep", keep),
        delimiter=delimiter,
        header=header,
        encoding=encoding,
        sheet=as_text("sheet", sheet),
        date_order=date_order,
        date_format=as_date_formats(date_format),
        groups=as_text("groups", groups),
        time=as_text("time", time),
        impute=None if impute == "median" else as_text("impute", impute),
        sample_weight=as_text("sample_weight", sample_weight),
        gap=as_gap(gap),
        multiclass=False if multiclass is None else multiclass,
    )
    options.check()
    for name, other in (("test", test), ("costs", costs)):
        if not isinstance(other, str | os.PathLike | pd.DataFrame | None):
            raise InputError(
                f"{option(name)} takes a path or a DataFrame, got {type(other).__name__}."
            )
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError(
            f"data must be a path or a DataFrame, got {type(source).__name__}. For arrays, give "
            "pandas.DataFrame(X).assign(y=y)."
        )
    with located("the data frame" if isinstance(source, pd.DataFrame) else str(source)):
        name, table = _open(source, options)
        for column in missing if isinstance(missing, Mapping) else ():
            table.find(str(column), option("missing"))
        dataset = interpret(name, table, options)
    tables = [table]
    if test is not None:
        is_frame = isinstance(test, pd.DataFrame)
        with located("the test frame" if is_frame else option("test", str(test))):
            has_header = any(cast(Schema, dataset.schema).header)
            tables.append(_open(test, options._replace(header=has_header))[1])
            dataset = _add_test(dataset, table, tables[1], options)
    cost_table = None
    if isinstance(costs, pd.DataFrame):
        with located("the frame of costs"):
            cost_table = read_frame(costs)
            dataset = with_cost_table(dataset, cost_table, options.decimal)
    elif costs is not None:
        with located(option("costs", str(costs))):
            _, cost_table = read_file(_path(costs), None, True, options.encoding, None, [])
            dataset = with_cost_table(dataset, cost_table, options.decimal)
    dataset = replace(
        dataset,
        warnings=(*dataset.warnings, *unused_options(tables, cost_table, options)),
        source=Source(table, cast(Schema, dataset.schema), options, *tables[1:]),
    )
    if isinstance(source, pd.DataFrame) or isinstance(test, pd.DataFrame):
        return dataset
    given = {key: value for key, value in options._asdict().items() if value not in (None, [])}
    if dataset.n_classes == 2:
        del given["multiclass"]
    arguments = {"source": str(_path(source).absolute()), **given}
    if test is not None:
        arguments["test"] = str(_path(test).absolute())
    return replace(dataset, reader="dgps.datasets.reading:read_dataset", arguments=arguments)


def _path(source: str | Path) -> Path:
    return Path(os.path.expanduser(source))


def _open(source: str | Path | pd.DataFrame, options: Options) -> tuple[str, RawTable]:
    if isinstance(source, pd.DataFrame):
        name, table = "data", read_frame(source)
    else:
        layout = options.delimiter, options.header, options.encoding, options.sheet
        name, table = read_file(_path(source), *layout, options.missing)
    check_one_header(table)
    return name, table


def _add_test(
    dataset: LabelledTable, training: RawTable, table: RawTable, options: Options
) -> LabelledTable:
    schema = cast(Schema, dataset.schema)
    weights = table.weights
    if options.sample_weight is not None and (own := weight_column(training, options)):
        if weights:
            raise InputError(
                "the rows of this ARFF file end in weights in braces, but "
                f"{option('sample_weight')} names a column of weights. Remove the weights in "
                "braces."
            )
        weights = schema.counterpart(own, table)
        weights.missing, weights.decimal = own.missing, weights.decimal or own.decimal
    both = with_test_rows(dataset, schema, table, weights_of(table, weights, options))
    # Groups and times are numbered over both tables, so that an overlap shows.
    roles = {
        role: joined(column, schema.counterpart(column, table))
        for role, column in role_columns(training, options).items()
    }
    with located("counting the test rows after the rows of the training table"):
        read = with_roles(both, table, roles, options)
    return replace(both, groups=read.groups, times=read.times, gap=read.gap, horizons=read.horizons)
