"""A user's file or data frame, as a LabelledTable."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dgps.datasets import limits
from dgps.datasets.cells import settle_decimals
from dgps.datasets.columns import Feature, read_feature, read_labels
from dgps.datasets.forms import read_file
from dgps.datasets.labelled import LabelledTable
from dgps.datasets.table import Column, RawTable
from dgps.datasets.typed import read_frame
from simulation_infrastructure.errors import InputError, check_flag, counted, located, option

Several = Iterable[str | int] | str | int


class _Options(NamedTuple):
    """Those of `read_dataset`, as a stored run keeps them."""

    target: str | None
    positive: str | None
    decimal: str | None
    missing: list[str]
    categorical: list[str]
    drop: list[str]
    keep: list[str]
    delimiter: str | None
    header: bool | None
    encoding: str | None
    sheet: str | None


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
    missing: Several = (),
    categorical: Several = (),
    drop: Several = (),
    keep: Several = (),
) -> LabelledTable:
    """Read a table. A column is given by its name, or by its number from 1.

    Args:
        source: A file's path, or a data frame.
        target: The column of classes. By default the last, or the one that the file declares.
        positive: The class that is set against the rest. By default the smallest.
        delimiter: One character, "tab" or "space". Detected by default, as are the next three.
        decimal: "." or ",".
        header: Whether the first row holds names.
        encoding: The text encoding.
        sheet: A workbook's sheet, by name or number. By default the longest.
        missing: Other markers of a missing value.
        categorical: Columns whose numbers are codes for categories.
        drop: Columns to leave out.
        keep: Columns to keep although they look like identifiers.

    Example:
        >>> frame = pd.DataFrame({"age": [31, 47, 52], "ill": ["no", "yes", "no"]})
        >>> read_dataset(frame, target="ill").y.tolist()
        [0, 1, 0]
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"{option('decimal')} takes '.' or ',', got {decimal!r}.")
    if header is not None:
        check_flag("header", header)
    options = _Options(
        _text(target),
        _text(positive),
        decimal,
        _texts(missing),
        _texts(categorical),
        _texts(drop),
        _texts(keep),
        delimiter,
        header,
        encoding,
        _text(sheet),
    )
    if isinstance(source, pd.DataFrame):
        with located("the data frame"):
            return _interpret("data", read_frame(source), options)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"data must be a path or a DataFrame, got {type(source).__name__}.")
    path = Path(os.path.expanduser(source))
    with located(str(source)):
        name, table = read_file(
            path, options.delimiter, options.header, encoding, options.sheet, options.missing
        )
        dataset = _interpret(name, table, options)
    given = {key: value for key, value in options._asdict().items() if value not in (None, [])}
    arguments = {"source": str(path.absolute()), **given}
    return replace(dataset, reader="dgps.datasets.reading:read_dataset", arguments=arguments)


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _texts(values: object) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [] if values is None else [values]
    return [str(value).strip() for value in values]


def _interpret(name: str, table: RawTable, options: _Options) -> LabelledTable:
    if not table.columns or not len(table.columns[0].cells):
        raise InputError("it has no rows of data.")
    dropped = {table.find(wanted, option("drop")) for wanted in options.drop}
    kept = {table.find(wanted, option("keep")) for wanted in options.keep}
    for wanted in options.categorical:
        table.find(wanted, option("categorical")).is_category = True
    # A margin, or a separator at the end of each line, leaves a column with nothing in it.
    columns = [
        column
        for column in table.columns
        if column not in dropped and (column.name or pc.not_equal(column.cells, "").true_count)
    ]
    if not columns:
        raise InputError(f"no column is left to read. Give fewer to {option('drop')}.")
    label = table.target or columns[-1]
    if options.target is not None:
        label = table.find(options.target, option("target"))
    if label in dropped:
        raise InputError(f"{label} is the target, so {option('drop')} cannot leave it out.")
    if label.flaw:
        raise InputError(label.flaw)
    settle_decimals(table, columns, options.decimal)
    warnings = table.warnings + [column.flaw for column in columns if column.flaw]
    rows, y, about_labels = read_labels(label, options.positive, options.missing, warnings)
    features = [
        feature
        for column in columns
        if column is not label
        and (feature := read_feature(column, rows, options.missing, column in kept, warnings))
    ]
    if not features:
        raise InputError(" ".join(["it has no feature beside the target.", *warnings[:5]]))
    limits.check_encoded(len(y), [(feature.width, str(feature.column)) for feature in features])
    return LabelledTable(
        name,
        np.column_stack([feature.values for feature in features]),
        tuple(feature.kind == "categorical" for feature in features),
        y,
        (f"Read as: {', '.join(table.parsed)}", *_described(features), *about_labels),
        tuple(warnings),
        columns=_distinct_names([feature.column for feature in features]),
        categories=tuple(feature.categories for feature in features),
    )


def _distinct_names(columns: list[Column]) -> tuple[str, ...]:
    uses = Counter(column.name for column in columns)
    return tuple(
        c.name if c.name and uses[c.name] == 1 else f"{c.name}#{c.number}" for c in columns
    )


def _described(features: list[Feature]) -> list[str]:
    kinds = Counter(feature.kind for feature in features)
    gaps = [n for feature in features if (n := int(np.isnan(feature.values).sum()))]
    return [
        f"{counted(len(features[0].values), 'row')}, {counted(len(features), 'feature')}: "
        + ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()),
        "Missing values: "
        + (f"{sum(gaps):,}, in {counted(len(gaps), 'column')}" if gaps else "none"),
    ]
