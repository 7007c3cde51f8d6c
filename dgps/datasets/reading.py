"""A user's file or data frame, as a Dataset."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dgps.datasets import limits
from dgps.datasets.arff import is_arff, read_arff
from dgps.datasets.dataset import Dataset
from dgps.datasets.decoding import decode
from dgps.datasets.delimited import read_delimited
from dgps.datasets.features import Feature, read_feature
from dgps.datasets.labels import read_labels
from dgps.datasets.numerals import settle_decimals
from dgps.datasets.table import Table
from dgps.datasets.typed import read_frame, read_parquet, read_workbook
from simulation_infrastructure.errors import InputError, check_flag, counted, located

Several = Iterable[str | int] | str | int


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
) -> Dataset:
    """Read a table. A column is given by its name, or by its number from 1."""
    if decimal not in (None, ".", ","):
        raise InputError(f'--decimal takes "." or ",", got {decimal!r}.')
    if header is not None:
        check_flag("header", header)
    meaning: dict[str, Any] = {
        "target": _text(target),
        "positive": _text(positive),
        "decimal": decimal,
        "missing": _texts(missing),
        "categorical": _texts(categorical),
        "drop": _texts(drop),
        "keep": _texts(keep),
    }
    if isinstance(source, pd.DataFrame):
        with located("the data frame"):
            return _interpret("data", read_frame(source), **meaning)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"data must be a path or a DataFrame, got {type(source).__name__}.")
    path = Path(os.path.expanduser(source))
    form: dict[str, Any] = {
        "delimiter": delimiter,
        "header": header,
        "encoding": encoding,
        "sheet": _text(sheet),
    }
    with located(str(source)):
        dataset = _interpret(path.stem, _read_file(path, **form), **meaning)
    given = {key: value for key, value in (meaning | form).items() if value not in (None, [])}
    arguments = {"source": str(path.absolute()), **given}
    return replace(dataset, reader="dgps.datasets.reading:read_dataset", arguments=arguments)


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _texts(values: object) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [] if values is None else [values]
    return [str(value).strip() for value in values]


def _read_file(
    path: Path, delimiter: str | None, header: bool | None, encoding: str | None, sheet: str | None
) -> Table:
    """By its content, since extensions such as .dat and .data say little."""
    try:
        limits.check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            # A pipe has no size until it is read.
            raw = file.read(limits.MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}.") from error
    limits.check_bytes(len(raw))
    if raw.startswith(b"PAR1\x15"):
        return read_parquet(raw)
    if raw.startswith(b"PK\x03\x04"):
        return read_workbook(raw, sheet, header)
    text, encoding = decode(raw, encoding)
    del raw
    table = read_arff(text) if is_arff(text) else read_delimited(text, delimiter, header)
    table.parsed.insert(1, encoding)
    return table


def _interpret(
    name: str,
    table: Table,
    target: str | None,
    positive: str | None,
    decimal: str | None,
    missing: list[str],
    categorical: list[str],
    drop: list[str],
    keep: list[str],
) -> Dataset:
    if not table.columns or not len(table.columns[0].cells):
        raise InputError("it has no rows of data.")
    dropped = {table.find(wanted, "--drop") for wanted in drop}
    kept = {table.find(wanted, "--keep") for wanted in keep}
    for wanted in categorical:
        table.find(wanted, "--categorical").is_category = True
    # A margin, or a separator at the end of each line, leaves a column with nothing in it.
    columns = [
        column
        for column in table.columns
        if column not in dropped and (column.name or pc.not_equal(column.cells, "").true_count)
    ]
    if not columns:
        raise InputError("no column is left to read. Give fewer to --drop.")
    label = (table.target or columns[-1]) if target is None else table.find(target, "--target")
    if label in dropped:
        raise InputError(f"{label} is the target, so --drop cannot leave it out.")
    settle_decimals(table, columns, decimal)
    warnings = table.warnings
    rows, y, about_labels = read_labels(label, positive, missing, warnings)
    features = [
        feature
        for column in columns
        if column is not label
        and (feature := read_feature(column, rows, missing, column in kept, warnings))
    ]
    if not features:
        raise InputError(" ".join(["it has no feature beside the target.", *warnings[:5]]))
    limits.check_encoded(len(y), [(feature.width, str(feature.column)) for feature in features])
    return Dataset(
        name,
        np.column_stack([feature.values for feature in features]),
        tuple(feature.kind == "categorical" for feature in features),
        y,
        (f"Read as: {', '.join(table.parsed)}", *_described(features), *about_labels),
        tuple(warnings),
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
