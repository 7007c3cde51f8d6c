"""The options for reading a table: checking them, and warning of those that changed nothing."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
import pyarrow.compute as pc

from dgps.datasets.columns.cells import read_values
from dgps.datasets.columns.date_formats import check_format
from dgps.datasets.columns.dates import DAY_AND_MONTH, has_typed_dates
from dgps.datasets.formats.raw_table import Column, RawTable, shown
from simulation_infrastructure.common.errors import (
    InputError,
    check_choice,
    check_flag,
    check_number,
    no_effect,
    option,
)

Several = Iterable[str | int] | str | int


_FORMATS = {
    "delimiter": "delimited text",
    "header": "delimited text and workbooks",
    "encoding": "text files",
    "sheet": "workbooks",
}


class Options(NamedTuple):
    """The options of `read_dataset`, in the form that a stored run keeps."""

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
    date_format: list[str]
    groups: str | None
    time: str | None
    impute: str | None
    """None stands for the default, "median", which stored runs leave out."""
    sample_weight: str | None
    gap: float | None
    multiclass: bool

    def check(self) -> None:
        for name in ("delimiter", "decimal", "encoding", "date_order"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"{option(name)} takes text, got {value!r}.")
        if self.date_order is not None:
            check_choice(option("date_order"), self.date_order, ("dmy", "mdy"))
        if self.impute is not None:
            check_choice(option("impute"), self.impute, ("median", "indicator"))
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{option('decimal')} takes '.' or ',', got {self.decimal!r}.")
        if self.header is not None:
            check_flag("header", self.header)
        check_flag("multiclass", self.multiclass)
        if self.multiclass and self.positive is not None:
            raise InputError(
                f"{option('positive')} sets one class against the rest, and "
                f"{option('multiclass', True)} keeps every class. Give one of the two. To score "
                "one class among many, use a metric such as recall(label=...)."
            )
        if self.gap is not None and self.time is None:
            raise InputError(
                f"{option('gap')} is the time between the training rows and the test rows. Name "
                f"the column of times with {option('time')}, or leave the gap out."
            )


def as_gap(value: Any) -> float | None:
    """Check the gap and make it a float, so that Python and the command line store one value."""
    if value is None:
        return None
    check_number(option("gap"), value, 0, math.inf, "[)")
    return float(value)


def as_text(name: str, value: object) -> str | None:
    # A tuple is the name of a column under several rows of headers.
    if pd.api.types.is_list_like(value) and not isinstance(value, tuple):
        raise InputError(
            f"{option(name)} takes a name or a number, not a value of type {type(value).__name__}."
        )
    return None if value is None else str(value)


def as_list(name: str, values: object) -> list[str]:
    if isinstance(values, Iterable) and pd.api.types.is_list_like(values):
        return [str(as_text(name, value)) for value in values]
    return [] if values is None else [str(values)]


def as_texts(name: str, values: object) -> list[str]:
    return [text.strip() for text in as_list(name, values)]


def as_markers(missing: object) -> list[str]:
    """List the markers as the command line gives them: {"age": [-1, 9]} is age=-1 and age=9."""
    if not isinstance(missing, Mapping):
        return as_texts("missing", missing)
    return [f"{name}={text}" for name in missing for text in as_texts("missing", missing[name])]


def as_positive(value: object) -> str | list[str] | None:
    """Return the positive labels in sorted order. A single label is returned without a list."""
    labels = sorted(set(as_list("positive", value)))
    if value is not None and not labels:
        raise InputError(f"{option('positive')} is empty. Name a class, or leave the option out.")
    return labels if labels[1:] else next(iter(labels), None)


def as_date_formats(value: object) -> list[str]:
    """List the formats as the command line gives them: {"when": "%d%m%Y"} is when=%d%m%Y."""
    if isinstance(value, Mapping):
        pairs = list(value.items())
    else:
        pairs = [text.rpartition("=")[::2] for text in as_list("date_format", value)]
    formats = set()
    for column, form in pairs:
        if not (name := str(column).strip()) or not isinstance(form, str) or "=" in form:
            raise InputError(
                f"{option('date_format')} takes a column and its format, as in "
                f"{option('date_format', 'born=%d/%m/%Y')}, got {form!r}."
            )
        check_format(name, form)
        formats.add(f"{name}={form}")
    return sorted(formats)


def unused_options(
    tables: Sequence[RawTable], cost_table: RawTable | None, options: Options
) -> Iterator[str]:
    """Warn of each option that changed nothing.

    `tables` are the data and any test table. Only `encoding` and `decimal` apply to `cost_table`.
    """
    used = {name for table in tables for name in table.form_options}
    if cost_table and "encoding" in cost_table.form_options:
        used.add("encoding")
    for name, formats in _FORMATS.items():
        if options._asdict()[name] is not None and name not in used:
            yield no_effect(name, f"here: the option is only for {formats}.")
    columns = [column for table in tables for column in table.columns]
    unformatted = [column for column in columns if not column.date_format]
    if options.date_order and not _any_cell(unformatted, f"^{DAY_AND_MONTH.pattern}"):
        yield no_effect("date_order", "here: no cell is a date like 01/02/2024.")
    with_costs = columns + (cost_table.columns if cost_table else [])
    texts = [c for c in with_costs if c.typed is None or c.typed.dtype.kind not in "fiu"]
    if options.decimal and not _any_cell(texts, r"\d[.,]|[.,]\d"):
        yield no_effect("decimal", "here: no number is written with a point or a comma.")
    for marker in options.missing:
        if not any(_marker_occurs(marker, table) for table in tables):
            is_misspelt = "=" in marker and tables[0].split_marker(marker)[0] is None
            cause = ", and the part before = names no column" * is_misspelt
            yield no_effect("missing", f"for {shown(marker)}: no cell holds that value{cause}.")
    dropped = {tables[0].find(wanted, option("drop")) for wanted in options.drop}
    for name, wanted in (("keep", options.keep), ("categorical", options.categorical)):
        for column in (tables[0].find(text, option(name)) for text in wanted):
            if column in dropped:
                yield no_effect(name, f"for {column}, which {option('drop')} leaves out.")
    kept = {tables[0].find(wanted, option("keep")) for wanted in options.keep} - dropped
    for role, given in (("groups", options.groups), ("time", options.time)):
        if given is not None and (column := tables[0].find(given, option(role))) in kept:
            yield no_effect(
                "keep",
                f"for {column}: the column of {option(role)} is never a feature. To use its values "
                "as a feature too, add a copy of the column under another name.",
            )
    for column in (column for column in tables[0].columns if column.date_format):
        if column in dropped:
            yield no_effect("date_format", f"for {column}, which {option('drop')} leaves out.")
        elif has_typed_dates(column):
            yield no_effect("date_format", f"for {column}, which holds dates and not text.")


def _any_cell(columns: Sequence[Column], pattern: str) -> bool:
    return any(pc.match_substring_regex(column.cells, pattern).true_count for column in columns)


def _marker_occurs(given: str, table: RawTable) -> bool:
    """Whether any cell holds the marker, as text in any letter case or as the same number."""
    only, marker = table.split_marker(given)
    columns = [replace(c, missing=(), misfit="") for c in ([only] if only else table.columns)]
    return any(
        pc.equal(pc.utf8_lower(column.cells), marker.lower()).true_count for column in columns
    ) or any(
        read_values(column, [marker]).cells.null_count > read_values(column, []).cells.null_count
        for column in columns
    )
