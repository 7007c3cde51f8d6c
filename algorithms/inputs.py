"""Checks on the arrays that an algorithm is given. The kernels do not check array bounds."""

import sys
from collections.abc import Sized
from typing import TYPE_CHECKING, TypeGuard, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simulation_infrastructure.common.errors import InputError, first_few
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.scans import count_ones

if TYPE_CHECKING:
    from pandas import DataFrame

Columns = list[str] | None

_MOST_NAMED = 10


def is_frame(X: object) -> "TypeGuard[DataFrame]":
    """Whether X is a data frame. This check does not import pandas.

    Another thread may be half-way through importing pandas, so DataFrame may not exist yet.
    """
    return isinstance(X, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def as_table(X: Floats) -> Floats:
    """Return X in a form that `take_rows` accepts. A data frame is kept, for the base to read."""
    return cast(Floats, X) if type(X) is not np.ndarray and is_frame(X) else as_features(X)


def take_rows(X: Floats, rows: Ints) -> Floats:
    if type(X) is np.ndarray:
        return X.take(rows, axis=0)
    return cast(Floats, cast("DataFrame", X).take(rows).reset_index(drop=True))


def text_columns(X: object) -> list[str]:
    """Name the columns of a data frame that do not hold numbers, such as text or categories."""
    if not is_frame(X):
        return []
    return [str(name) for name, dtype in X.dtypes.items() if dtype.kind not in "biuf"]


def named_like(X: object, values: Floats) -> Floats:
    """Give `values` the column names of `X`, if `X` is a data frame."""
    return cast(Floats, type(X)(values, columns=X.columns)) if is_frame(X) else values


def column_names(X: object) -> Columns:
    """Return the column names of `X`. As in scikit-learn, they count only if all are text."""
    if type(X) is np.ndarray:
        return None
    names = list(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def columns_in_words(names: list[str]) -> str:
    """Name the columns for a message, as in "the column 'age'"."""
    return f"the column{'s' * (len(names) > 1)} {first_few(map(repr, names), _MOST_NAMED)}"


def check_columns(X: object, fitted: list[str]) -> None:
    given = column_names(X)
    if given is None or given == fitted:
        return
    unseen = [name for name in given if name not in fitted]
    missing = [name for name in fitted if name not in given]
    faults = [
        f"X {verb} {columns_in_words(names)}"
        for verb, names in (("adds", unseen), ("lacks", missing))
        if names
    ]
    raise InputError(
        "the columns of X must be the same as in the fit, but "
        f"{', and '.join(faults) or 'their order differs'}. Give X {columns_in_words(fitted)}, in "
        "the order of the fit."
    )


def as_features(X: ArrayLike, n_features: int | None = None) -> Floats:
    features = np.ascontiguousarray(X, dtype=np.float64)
    if features.ndim != 2:
        raise ValueError(f"X must be a table of rows and features, got shape {features.shape}.")
    if n_features is not None and features.shape[1] != n_features:
        raise ValueError(f"X has {features.shape[1]} features, but the fit had {n_features}.")
    return features


def as_labels(y: ArrayLike, n_rows: int) -> tuple[Ints, list[int]]:
    """Check the labels, and return them as integers with the number of rows in each class."""
    given = np.asarray(y)
    if given.shape != (n_rows,):
        raise ValueError(f"y must have a label for each of {n_rows} rows, got shape {given.shape}.")
    if given.dtype != np.int64:
        _require_class_numbers(given)
    labels = np.ascontiguousarray(given, dtype=np.int64)
    ones = count_ones(labels)
    counts = [n_rows - ones, ones]
    if ones < 0:
        _require_class_numbers(labels)
        counts = np.bincount(labels).tolist()
    if 0 in counts:
        raise ValueError(f"the training set has no rows of class {counts.index(0)}")
    return labels, counts


def classes_in_stack(y: Ints) -> int:
    return max(int(y.max()) + 1, 2)


def counts_in_stack(y: Ints) -> Ints:
    """Count the rows of each class in each dataset. The result is indexed by dataset and class."""
    size, classes = len(y), classes_in_stack(y)
    if classes == 2:  # A sum is several times as fast as counting.
        ones = y.sum(axis=1)
        return np.column_stack([y.shape[1] - ones, ones])
    cells = y + classes * np.arange(size)[:, None]
    return np.bincount(cells.ravel(), minlength=size * classes).reshape(size, classes)


def _require_class_numbers(labels: NDArray[np.generic]) -> None:
    allowed = range(len(labels) + 1)
    for label in dict.fromkeys(labels.tolist()):
        if label not in allowed:
            raise ValueError(
                f"labels must be 0, 1, 2 and so on, got {label!r}. "
                "Number the classes from 0, or use RebalancedClassifier, which takes any labels."
            )


def require_two_classes(name: str, counts: Sized) -> None:
    if len(counts) != 2:
        raise ValueError(f"{name} is defined for two classes, but y has {len(counts)}.")
