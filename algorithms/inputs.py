"""Checks on the arrays that an algorithm is given. The kernels index them without bounds checks."""

from typing import Any

import numpy as np

from simulation_infrastructure.arrays import Floats, Ints


def as_features(X: Any, n_features: int | None = None) -> Floats:
    features = np.ascontiguousarray(X, dtype=np.float64)
    if features.ndim != 2:
        raise ValueError(f"X must be a table of rows and features, got shape {features.shape}.")
    if n_features is not None and features.shape[1] != n_features:
        raise ValueError(f"X has {features.shape[1]} features, but the fit had {n_features}.")
    return features


def as_labels(y: Any, n_rows: int) -> tuple[Ints, list[int]]:
    """The labels as integers, and the number of rows in each class."""
    given = np.asarray(y)
    if given.shape != (n_rows,):
        raise ValueError(f"y must have a label for each of {n_rows} rows, got shape {given.shape}.")
    try:
        labels = np.ascontiguousarray(given, dtype=np.int64)
        if labels is not given and not np.array_equal(labels, given):
            raise ValueError
        counts: list[int] = np.bincount(labels, minlength=2).tolist()
    except (TypeError, ValueError, MemoryError):
        raise ValueError(
            f"labels must be 0, 1, 2 and so on, got {given[:5].tolist()} among them. "
            "RebalancedClassifier takes any labels."
        ) from None
    if 0 in counts:
        raise ValueError(f"the training set has no rows of class {counts.index(0)}")
    return labels, counts


def require_two_classes(name: str, counts: list[int]) -> None:
    if len(counts) != 2:
        raise ValueError(f"{name} is defined for two classes, but y has {len(counts)}.")
