"""A saved model's reading and encoding of its table, as fitted scikit-learn transformers."""

import re
from collections.abc import Sequence
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, OneHotEncoder, StandardScaler

from dgps.datasets.columns.cells import MISSING, SPREADSHEET_ERRORS, unquoted
from dgps.datasets.columns.conventions import Convention
from dgps.datasets.columns.encoding import MISSING_CODE, Encoding, indicator_names
from dgps.datasets.columns.flags import FLAGS
from dgps.datasets.columns.schema import Schema
from dgps.datasets.formats.frames_and_workbooks import read_frame
from dgps.datasets.formats.raw_table import shown
from dgps.datasets.labelled import as_frame
from simulation_infrastructure.common.errors import InputError, first_few
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.planning.table_forms import Form

_NULL = "<na>"
"""The text under which None and NaN are looked up."""

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:")
"""Matches a date that was read as a category. pandas would write that date in another way."""

_Part = tuple[str, Any, list[str]]
"""A ColumnTransformer's entry: a name, a transformer and its columns."""


def exported_encoding(
    schema: Schema, encoding: Encoding, form: Form, code_columns: Sequence[str]
) -> Pipeline:
    """Build the pipeline that turns a data frame of new rows into the algorithm's input."""
    _refuse_parsed_columns(schema)
    names = list(schema.names)
    numbers = [known.name for known in schema.features if known.kind == "numeric"]
    categories = [known for known in schema.features if known.kind == "categorical"]
    if form == "raw":
        parts = _raw_parts(numbers, categories)
    elif form == "scaled":
        names += indicator_names(names, encoding.indicated)
        parts = _scaled_parts(numbers, names, list(code_columns))
    else:
        parts = _encoded_parts(numbers, categories, encoding.codes)
    columns = ColumnTransformer(parts, sparse_threshold=0, verbose_feature_names_out=False)
    columns.set_output(transform="default" if form == "encoded" else "pandas")
    columns.fit(_example_rows(schema, encoding))
    if numbers and form != "raw":
        _copy_statistics(encoding, columns.named_transformers_["numbers"])
    if form == "encoded":
        return make_pipeline(columns)
    # The columns come out unnamed, with the categories or codes after the numbers.
    last = [known.name for known in categories] if form == "raw" else list(code_columns)
    naming = _call("set_axis", [name for name in names if name not in last] + last, axis=1)
    return make_pipeline(columns, naming, FunctionTransformer(itemgetter(names)))


def _refuse_parsed_columns(schema: Schema) -> None:
    problems = [
        f"column {shown(known.name) if known.name else known.number} {problem}"
        for known, name in zip(schema.features, schema.names, strict=True)
        if (problem := _why_not_plain(known, name, schema.header))
    ]
    if problems:
        raise InputError(
            "scikit-learn cannot repeat how imbsim parsed the table: "
            f"{first_few(problems, 10)}. Make the changes in brackets in a data frame, give that "
            "frame to compare, and prepare new rows in the same way."
        )


def _why_not_plain(known: Convention, name: str, header: Sequence[str]) -> str | None:
    """Say why scikit-learn cannot read this column and what to change, or None if it can."""
    if name != known.name:
        return "has no name of its own (give it one)"
    if known.kind == "date" or any(_TIMESTAMP.match(texts[0]) for texts in known.spellings):
        return "holds dates (turn them into numbers, such as days since a fixed date)"
    # Skip markers of the form COLUMN=TEXT: the column that they name also lists TEXT alone.
    prefixes = tuple(f"{other}=" for other in header if other)
    if markers := [text for text in known.missing if not text.startswith(prefixes)]:
        return f"has the missing marker {shown(markers[0])} (write NaN, and give no marker)"
    if known.units:
        return f"has the unit {shown(min(known.units))} (write plain numbers)"
    if known.kind == "numeric":
        return "has decimal commas (write plain numbers)" if known.decimal == "," else None
    for texts in known.spellings:
        if len(texts) > 1:
            return f"spells one category as {shown(texts[0])} and {shown(texts[1])} (choose one)"
    # pandas reads 042 and 42 as one number, and the lookup ignores case.
    folded = pd.Series([texts[0].casefold() for texts in known.spellings])
    if folded.duplicated().any() or _as_numbers(known).duplicated().any():
        return "has categories that are equal as numbers or differ only in case (rename them)"
    return None


def _call(method: str, *arguments: object, **keywords: object) -> FunctionTransformer:
    """A step that calls a data frame's method, and so can be loaded without imbsim."""
    return FunctionTransformer(methodcaller(method, *arguments, **keywords))


def _scaling() -> list[Any]:
    """Steps that impute and scale numbers.

    Two scalers repeat the arithmetic of `Encoding` exactly, since rounding could send a row down
    another branch of a tree.
    """
    imputer = SimpleImputer(strategy="median", add_indicator=True)
    return [_call("astype", "float64"), imputer, MaxAbsScaler(), StandardScaler()]


def _encoded_parts(
    numbers: list[str], categories: list[Convention], codes: Sequence[Floats]
) -> list[_Part]:
    parts: list[_Part] = [("numbers", make_pipeline(*_scaling()), numbers)]
    for known, used in zip(categories, codes, strict=True):
        one_hot = OneHotEncoder(categories=[used], handle_unknown="ignore", sparse_output=False)
        steps = make_pipeline(*_looking_up(_codes_by_text(known)), one_hot)
        parts.append((f"column{known.number}", steps, [known.name]))
    return parts


def _scaled_parts(numbers: list[str], names: list[str], code_columns: list[str]) -> list[_Part]:
    naming = _call("set_axis", names, axis=1), _call("drop", columns=code_columns)
    whole = _call("astype", "float64"), _call("apply", pd.to_numeric, downcast="integer")
    return [
        ("numbers", make_pipeline(*_scaling(), *naming), numbers),
        ("codes", make_pipeline(*whole), code_columns),
    ]


def _raw_parts(numbers: list[str], categories: list[Convention]) -> list[_Part]:
    parts: list[_Part] = [("numbers", _call("astype", "float64"), numbers)]
    for known in categories:
        codes, texts = _codes_by_text(known), [texts[0] for texts in known.spellings]
        typed = as_frame(np.array(codes, np.float64)[:, None], [known.name], [texts])[known.name]
        steps = make_pipeline(*_looking_up(typed.set_axis(codes.index)))
        parts.append((f"column{known.number}", steps, [known.name]))
    return parts


def _looking_up(by_text: "pd.Series[Any]") -> list[FunctionTransformer]:
    """Steps that look a category up by its text, whatever the column's type. New ones give NaN."""
    return [
        _call("astype", "string"),
        _call("fillna", _NULL),
        _call("map", str.strip),
        _call("map", str.casefold),
        _call("apply", methodcaller("map", by_text)),
    ]


def _codes_by_text(known: Convention) -> "pd.Series[float]":
    """The code that imbsim's own reader gives to each usual way of writing a value."""
    spellings = [texts[0] for texts in known.spellings]
    others = [*MISSING, *SPREADSHEET_ERRORS, *FLAGS, "0", "1", *map(unquoted, spellings)]
    codes = dict(zip(map(str.casefold, others), _read(known, others), strict=True))
    numbers = _as_numbers(known).tolist()
    for number, code in zip(numbers, _read(known, numbers), strict=True):
        codes[str(number)] = codes[str(number).removesuffix(".0")] = code
    codes |= {text.casefold(): float(code) for code, text in enumerate(spellings)}
    (codes[_NULL],) = _read(known, [None])
    return pd.Series(codes)


def _as_numbers(known: Convention) -> "pd.Series[float]":
    """The categories that a data frame may hold as numbers, without losing a digit."""
    numbers = pd.to_numeric(pd.Series([texts[0] for texts in known.spellings]), errors="coerce")
    return numbers[numbers.abs() < 2**53].astype(float)


def _read(known: Convention, values: Sequence[object]) -> Floats:
    if not values:
        return np.empty(0)
    (column,) = read_frame(pd.DataFrame({known.name: values})).columns
    return np.nan_to_num(known.read(column), nan=MISSING_CODE)


def _example_rows(schema: Schema, encoding: Encoding) -> pd.DataFrame:
    """Two rows to fit the transformers on, with NaN in each column that needs an indicator."""
    rows = np.zeros((2, len(schema.names)))
    rows[1, list(encoding.indicated)] = np.nan
    return pd.DataFrame(rows, columns=list(schema.names))


def _copy_statistics(encoding: Encoding, steps: Pipeline) -> None:
    imputer, sizer, scaler = steps["simpleimputer"], steps["maxabsscaler"], steps["standardscaler"]
    imputer.statistics_ = encoding.medians[: imputer.n_features_in_].copy()
    sizer.scale_ = sizer.max_abs_ = encoding.sizes.copy()
    scaler.mean_, scaler.scale_ = encoding.means.copy(), encoding.deviations.copy()
    scaler.var_ = encoding.deviations**2
