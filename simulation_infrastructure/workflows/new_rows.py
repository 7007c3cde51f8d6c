"""Reads the `X` and the `sample_weight` that a saved model is given."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse

from dgps.datasets import limits
from dgps.datasets.formats.frames_and_workbooks import read_frame
from dgps.datasets.formats.raw_table import RawTable
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.numerics import Floats


def as_table(X: Any) -> RawTable:
    """Read any form of `X` as a table. Columns that have names keep them."""
    try:
        named = _named_frame(X)
        frame = pd.DataFrame(_rows_by_columns(X)) if named is None else named
    except InputError:
        raise
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise InputError(
            f"this {type(X).__name__} cannot be read as a table ({error}). Give a data frame. "
            "For one row, give pandas.DataFrame([row])."
        ) from error
    if not len(frame):
        raise InputError("the table has no rows. Give at least one row.")
    if frame.columns.dtype.kind == "i":
        # pandas numbers the columns of a file with no header, so the numbers give their order.
        frame = frame.sort_index(axis=1)
    table = read_frame(frame.infer_objects())
    if named is None:
        table.columns = [replace(column, name="") for column in table.columns]
    return table


def as_weights(given: Any, n_rows: int) -> Floats:
    try:
        weights = np.asarray(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight takes a number for each row: {error}.") from error
    if weights.shape != (n_rows,):
        raise InputError(
            f"sample_weight has the shape {weights.shape}. Give one weight for each of the "
            f"{n_rows:,} rows."
        )
    if len(wrong := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise InputError(
            f"sample_weight is {weights[wrong[0]]} in row {wrong[0] + 1:,}, but a weight must be a "
            "finite number of 0 or more."
        )
    if not weights.any():
        raise InputError("every sample_weight is zero. Give weights above 0.")
    return weights


def _named_frame(X: Any) -> pd.DataFrame | None:
    """Return `X` as a data frame if its columns have names, and otherwise None."""
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, pd.Series):
        return None
    if hasattr(X, "__arrow_c_stream__"):
        frame: pd.DataFrame = pa.table(X).to_pandas(integer_object_nulls=True)
        return frame
    if hasattr(X, "columns"):
        return pd.DataFrame(np.asarray(X, object), columns=list(X.columns))
    if issparse(X):
        return None
    first = X[0] if isinstance(X, list | tuple) and X else None
    has_named_rows = isinstance(first, Mapping | pd.Series) or hasattr(first, "_fields")
    if has_named_rows:
        return pd.DataFrame(list(X))
    is_structured = isinstance(X, np.ndarray) and X.dtype.names
    return pd.DataFrame(X) if isinstance(X, Mapping) or is_structured else None


def _rows_by_columns(X: Any) -> Any:
    if issparse(X) and X.ndim == 2:
        limits.check_shape(*X.shape)
        return X.toarray()
    cells = np.asarray(X, object)
    if cells.ndim == 2:
        return cells
    lengths = {len(row) for row in cells.flat if pd.api.types.is_list_like(row)}
    if len(lengths) > 1:
        raise InputError(
            f"the rows have from {min(lengths):,} to {max(lengths):,} values. Give every row all "
            "the features, with None for a missing value."
        )
    raise InputError(
        f"the model needs a data frame or an array of rows by columns, but this {type(X).__name__} "
        f"has the shape {cells.shape}. For one row, give pandas.DataFrame([row])."
    )
