"""A user's file or data frame, as a LabelledTable."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dgps.datasets import limits
from dgps.datasets.cells import settle_decimals
from dgps.datasets.columns import Feature, FeatureReader, MixedColumnError
from dgps.datasets.conventions import Convention
from dgps.datasets.forms import read_file
from dgps.datasets.held_out import joined, with_test_rows
from dgps.datasets.identifiers import are_whole, may_name_owners
from dgps.datasets.labelled import LabelledTable
from dgps.datasets.labels import Labels, read_labels
from dgps.datasets.leaks import comes_in_stretches, find_leaks
from dgps.datasets.roles import with_roles
from dgps.datasets.schema import Schema
from dgps.datasets.table import Column, RawTable
from dgps.datasets.typed import read_frame
from simulation_infrastructure.errors import (
    InputError,
    check_choice,
    check_flag,
    counted,
    located,
    option,
)
from simulation_infrastructure.numerics import Ints

Several = Iterable[str | int] | str | int

MOST_LISTED = 50


class _Options(NamedTuple):
    """Those of `read_dataset`, as a stored run keeps them."""

    target: str | None
    positive: str | list[str] | None
    decimal: str | None
    missing: list[str]
    categorical: list[str]
    drop: list[str]
    keep: list[str]
    delimiter: str | None
    header: bool | None
    encoding: str | None
    sheet: str | None
    date_order: str | None
    groups: str | None
    time: str | None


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
    date_order: str | None = None,
    groups: str | int | None = None,
    time: str | int | None = None,
    test: str | Path | pd.DataFrame | None = None,
) -> LabelledTable:
    """Read a table. A column is given by its name, or by its number from 1.

    Args:
        source: A file's path, or a data frame.
        target: The column of classes. By default the last, or the one that the file declares.
        positive: The class, or a list of classes, set against the rest. By default the smallest.
        delimiter: One character, "tab" or "space". Detected by default, as are the next three.
        decimal: "." or ",".
        header: Whether the first row holds names.
        encoding: The text encoding.
        sheet: A workbook's sheet, by name or number. By default the longest.
        missing: Other markers of a missing value.
        categorical: Columns whose numbers are codes for categories.
        drop: Columns to leave out.
        keep: Columns to keep although they look like identifiers.
        date_order: "dmy" or "mdy": how to read 01/02/2024. By default, as other cells show.
        groups: The column whose equal values stay on one side of every split. It is no feature.
        time: The column of dates or numbers by which only earlier rows train. It is no feature.
        test: A table to test on, which is read as `source` is. Its rows come last.

    Example:
        >>> frame = pd.DataFrame({"age": [31, 47, 52], "ill": ["no", "yes", "no"]})
        >>> read_dataset(frame, target="ill").y.tolist()
        [0, 1, 0]
    """
    texts = {
        "delimiter": delimiter,
        "decimal": decimal,
        "encoding": encoding,
        "date_order": date_order,
    }
    for name, value in texts.items():
        if not isinstance(value, str | None):
            raise InputError(f"{option(name)} takes text, got {value!r}.")
    if date_order is not None:
        check_choice(option("date_order"), date_order, ("dmy", "mdy"))
    if decimal not in (None, ".", ","):
        raise InputError(f"{option('decimal')} takes '.' or ',', got {decimal!r}.")
    if header is not None:
        check_flag("header", header)
    options = _Options(
        _text("target", target),
        _positive(positive),
        decimal,
        _texts("missing", missing),
        _texts("categorical", categorical),
        _texts("drop", drop),
        _texts("keep", keep),
        delimiter,
        header,
        encoding,
        _text("sheet", sheet),
        date_order,
        _text("groups", groups),
        _text("time", time),
    )
    if not isinstance(test, str | os.PathLike | pd.DataFrame | None):
        raise InputError(
            f"{option('test')} takes a path or a DataFrame, got {type(test).__name__}."
        )
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError(
            f"data must be a path or a DataFrame, got {type(source).__name__}. For arrays, give "
            "pandas.DataFrame(X).assign(y=y)."
        )
    with located("the data frame" if isinstance(source, pd.DataFrame) else str(source)):
        name, table = _open(source, options)
        dataset = _interpret(name, table, options)
    if test is not None:
        is_frame = isinstance(test, pd.DataFrame)
        with located("the test frame" if is_frame else option("test", str(test))):
            dataset = _add_test(dataset, table, test, options)
    if isinstance(source, pd.DataFrame) or isinstance(test, pd.DataFrame):
        return dataset
    given = {key: value for key, value in options._asdict().items() if value not in (None, [])}
    arguments = {"source": str(_path(source).absolute()), **given}
    if test is not None:
        arguments["test"] = str(_path(test).absolute())
    return replace(dataset, reader="dgps.datasets.reading:read_dataset", arguments=arguments)


def _path(source: str | Path) -> Path:
    return Path(os.path.expanduser(source))


def _open(source: str | Path | pd.DataFrame, options: _Options) -> tuple[str, RawTable]:
    if isinstance(source, pd.DataFrame):
        return "data", read_frame(source)
    layout = options.delimiter, options.header, options.encoding, options.sheet
    return read_file(_path(source), *layout, options.missing)


def _add_test(
    dataset: LabelledTable, training: RawTable, test: str | Path | pd.DataFrame, options: _Options
) -> LabelledTable:
    schema = cast(Schema, dataset.schema)
    _, table = _open(test, options._replace(header=any(schema.header)))
    both = with_test_rows(dataset, schema, table)
    # Groups and times are numbered over both tables, so that an overlap shows.
    roles = {
        role: joined(column, schema.counterpart(column, table))
        for role, column in _roles(training, options).items()
    }
    with located("with its rows counted after the training table's"):
        read = with_roles(both, table, roles, options.missing, options.decimal, options.date_order)
    return replace(both, groups=read.groups, times=read.times)


def _roles(table: RawTable, options: _Options) -> dict[str, Column]:
    asked = {"groups": options.groups, "time": options.time}
    return {r: table.find(name, option(r)) for r, name in asked.items() if name is not None}


def _text(name: str, value: object) -> str | None:
    # A tuple is the name of a column under several rows of headers.
    if pd.api.types.is_list_like(value) and not isinstance(value, tuple):
        raise InputError(
            f"{option(name)} takes a name or a number, not a value of type {type(value).__name__}."
        )
    return None if value is None else str(value)


def _listed(name: str, values: object) -> list[str]:
    if isinstance(values, Mapping) and name == "missing":
        raise InputError(f"{option(name)} takes markers for all columns alike, not a dict.")
    if isinstance(values, Iterable) and pd.api.types.is_list_like(values):
        return [str(_text(name, value)) for value in values]
    return [] if values is None else [str(values)]


def _texts(name: str, values: object) -> list[str]:
    return [text.strip() for text in _listed(name, values)]


def _positive(value: object) -> str | list[str] | None:
    """One label is stored as itself, however it was given."""
    labels = sorted(set(_listed("positive", value)))
    if value is not None and not labels:
        raise InputError(f"{option('positive')} is empty. Name a class, or leave the option out.")
    return labels if labels[1:] else next(iter(labels), None)


def _interpret(name: str, table: RawTable, options: _Options) -> LabelledTable:
    if not table.columns or not len(table.columns[0].cells):
        raise InputError("it has no rows of data.")
    dropped = {table.find(wanted, option("drop")) for wanted in options.drop}
    kept = {table.find(wanted, option("keep")) for wanted in options.keep}
    for wanted in options.categorical:
        kept.add(coded := table.find(wanted, option("categorical")))
        coded.is_category = True
    roles = _roles(table, options)
    dropped |= set(roles.values())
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
    for role, column in roles.items():
        if column is label:
            raise InputError(f"{label} is the target. Give another column to {option(role)}.")
    if label in dropped:
        raise InputError(f"{label} is the target, so {option('drop')} cannot leave it out.")
    if label.flaw:
        raise InputError(label.flaw)
    warnings = table.warnings
    warnings += [column.flaw for column in columns if column.flaw]
    (rows, y, about_labels, target), features = _read_columns(table, columns, label, kept, options)
    if not features:
        raise InputError(" ".join(["it has no feature beside the target.", *warnings[:5]]))
    limits.check_encoded(len(y), [(feature.width, str(feature.column)) for feature in features])
    warnings += _leak_warnings(features, y)
    names = _distinct_names([feature.column for feature in features])
    header = tuple(column.name for column in table.columns)
    dataset = LabelledTable(
        name,
        np.column_stack([feature.values for feature in features]),
        tuple(feature.kind == "categorical" for feature in features),
        y,
        (f"Read as: {', '.join(table.parsed)}", *_described(features), *about_labels),
        tuple(warnings),
        columns=names,
        schema=Schema(header, _conventions(features), names, target),
        categories=tuple(feature.categories for feature in features),
        unlabelled=tuple(np.delete(np.arange(len(label.cells)), rows).tolist()),
    )
    return with_roles(dataset, table, roles, options.missing, options.decimal, options.date_order)


def _read_columns(
    table: RawTable, columns: list[Column], label: Column, kept: set[Column], options: _Options
) -> tuple[Labels, list[Feature]]:
    """Goes on after a column that is refused, so that one message names them all."""
    problems = settle_decimals(table, columns, options.decimal)
    labels, positive = None, _listed("positive", options.positive)
    try:
        labels = read_labels(label, positive, options.missing, table.warnings)
    except InputError as error:
        problems.setdefault(label, str(error))
    rows, y = (labels.rows, labels.y) if labels else (np.arange(len(label.cells)), None)
    reader = FeatureReader(rows, y, options.missing, options.date_order, table.warnings)
    features, mixed = [], []
    for column in columns:
        if column is label or column in problems:
            continue
        try:
            if feature := reader.read(column, column in kept):
                features.append(feature)
        except InputError as error:
            problems[column] = str(error)
            if isinstance(error, MixedColumnError):
                mixed.append(column.name or column.number)
    if problems or labels is None:
        raise _refusal(list(problems.values()), mixed)
    return labels, features


def _refusal(problems: list[str], mixed: list[str | int]) -> InputError:
    if len(problems) == 1:
        return InputError(problems[0])
    lines = [f"{len(problems):,} columns cannot be read as they are."]
    lines += [f"- {problem}" for problem in problems[:MOST_LISTED]]
    if len(problems) > MOST_LISTED:
        lines.append(f"- and {len(problems) - MOST_LISTED:,} more.")
    if mixed:
        lines.append(f"If the numbers with words are codes, give {option('categorical', mixed)}")
    return InputError("\n".join(lines))


def _leak_warnings(features: list[Feature], y: Ints) -> list[str]:
    values, is_category = [f.values for f in features], [f.kind == "categorical" for f in features]
    errors, warnings = dict(find_leaks(values, is_category, y)), []
    for number, (column, _, numbers, *_) in enumerate(features):
        dropping = option("drop", column.name or column.number)
        if number in errors:
            warnings.append(
                f"The label is given away by {column}: alone, it tells the class of "
                f"{len(y) - errors[number]:,} of the {len(y):,} rows. If it is known only after "
                f"the outcome, or is an identifier, give {dropping}."
            )
        elif is_category[number] or not are_whole(numbers):
            continue
        elif comes_in_stretches(numbers, y, len(features)):
            warnings.append(
                f"The classes come in stretches along {column}, whose values hardly repeat. If it "
                "is a serial number or a time stamp, a model learns the order of the rows from it "
                f"and the scores are too good: give {dropping}."
            )
        elif may_name_owners(numbers, y):
            warnings.append(
                f"Rows that share a value of {column} nearly always share their class. If it is an "
                f"identifier, such as a customer's, the scores are too good: give {dropping}."
            )
    return warnings


def _conventions(features: list[Feature]) -> tuple[Convention, ...]:
    """A column of whole numbers takes the decimal mark that the file's other columns agree on."""
    texts = [f.column for f in features if f.kind == "numeric" and f.column.typed is None]
    marks = {column.decimal for column in texts} - {None}
    shared = marks.pop() if len(marks) == 1 else None
    return tuple(
        replace(f.convention, decimal=f.column.decimal or shared)
        if f.kind == "numeric"
        else f.convention
        for f in features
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
