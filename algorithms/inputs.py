"""Checks on the arrays that an algorithm is given. The kernels index them without bounds checks."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.scans import count_ones


def as_features(X: ArrayLike, n_features: int | None = None) -> Floats:
    features = np.ascontiguousarray(X, dtype=np.float64)
    if features.ndim != 2:
        raise ValueError(f"X must be a table of rows and features, got shape {features.shape}.")
    if n_features is not None and features.shape[1] != n_features:
        raise ValueError(f"X has {features.shape[1]} features, but the fit had {n_features}.")
    return features


def as_labels(y: ArrayLike, n_rows: int) -> tuple[Ints, list[int]]:
    """The labels as integers, and the number of rows in each class."""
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


def _require_class_numbers(labels: NDArray[np.generic]) -> None:
    allowed = range(len(labels) + 1)
    for label in dict.fromkeys(labels.tolist()):
        if label not in allowed:
            raise ValueError(
                f"labels must be 0, 1, 2 and so on, got {label!r}. "
                "RebalancedClassifier takes any labels."
            )


def require_two_classes(name: str, counts: list[int]) -> None:
    if len(counts) != 2:
        raise ValueError(f"{name} is defined for two classes, but y has {len(counts)}.")
