"""gm, imb and iloss as plain functions, for any number of classes and any labels."""

from collections.abc import Collection
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from simulation_infrastructure.metrics.built_in import GeometricMean, Imbalance
from simulation_infrastructure.metrics.cases import Confusion
from simulation_infrastructure.numerics import Floats


def gm(y_true: ArrayLike, y_pred: ArrayLike, *, labels: ArrayLike | None = None) -> float:
    """The geometric mean of the classes' recalls.

    Args:
        y_true: The true labels.
        y_pred: The predicted labels.
        labels: The classes. By default, all the classes in `y_true` or `y_pred`.

    Returns:
        (recall_1 * ... * recall_k) ** (1 / k), for k classes. NaN if a class is absent from
        `y_true`, or if there is only one class.

    Example:
        >>> import imbsim
        >>> imbsim.gm([0, 0, 0, 0, 1], [0, 1, 1, 1, 1])
        0.5
    """
    return float(GeometricMean().of(_confusion(y_true, y_pred, labels)))


def imb(y_true: ArrayLike, y_pred: ArrayLike, *, labels: ArrayLike | None = None) -> float:
    """The mean absolute difference between two classes' recalls.

    Args:
        y_true: The true labels.
        y_pred: The predicted labels.
        labels: The classes. By default, all the classes in `y_true` or `y_pred`.

    Returns:
        The mean of abs(recall_i - recall_j) over all pairs of classes. NaN if a class is absent
        from `y_true`, or if there is only one class.

    Example:
        >>> import imbsim
        >>> imbsim.imb([0, 0, 0, 0, 1], [0, 1, 1, 1, 1])
        0.75
    """
    return float(Imbalance().of(_confusion(y_true, y_pred, labels)))


def iloss(
    y_true: ArrayLike,
    proba: ArrayLike,
    reference_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
) -> float:
    """The certainty, in bits, that a correction loses on the rows that its learner got right.

    Args:
        y_true: The true labels.
        proba: The correction's posteriors, with a row for each item of `y_true` and a column for
            each class. Each row is first scaled to sum to 1.
        reference_proba: The uncorrected learner's posteriors, in the same form.
        labels: The class of each column. By default, the sorted labels of `y_true`.

    Returns:
        The mean over all rows of [the reference is right] * (entropy - the reference's entropy).
        The value is negative where the correction is more certain than the reference.

    Example:
        >>> import imbsim
        >>> imbsim.iloss([0, 1], [[0.5, 0.5], [0, 1]], [[1, 0], [0, 1]])
        0.5
    """
    truth = np.asarray(y_true)
    classes = np.unique(truth) if labels is None else np.asarray(labels)
    method = _normalised("proba", proba, (len(truth), len(classes)))
    reference = _normalised("reference_proba", reference_proba, method.shape)
    is_right = classes[reference.argmax(axis=1)] == truth
    return float(np.mean(is_right * (entropy(method) - entropy(reference))))


def entropy(posteriors: Floats) -> Floats:
    """Return the entropy of each row, in bits."""
    logs = np.log2(np.where(posteriors > 0, posteriors, 1))
    return np.asarray(-(posteriors * logs).sum(axis=1))


def _confusion(y_true: ArrayLike, y_pred: ArrayLike, labels: ArrayLike | None) -> Confusion:
    truth, predicted = np.asarray(y_true), np.asarray(y_pred)
    if truth.ndim != 1 or truth.shape != predicted.shape:
        raise ValueError(
            f"y_true and y_pred must be one-dimensional and of the same length, got shapes "
            f"{truth.shape} and {predicted.shape}."
        )
    classes = np.union1d(truth, predicted) if labels is None else cast(Collection[object], labels)
    if len(classes) < 2:
        return Confusion(np.zeros((2, 2)))
    are_right = [predicted[truth == label] == label for label in classes]
    hits, sizes = np.array([(right.sum(), len(right)) for right in are_right], np.float64).T
    return Confusion.of_hits(hits, sizes)


def _normalised(name: str, proba: ArrayLike, shape: tuple[int, ...]) -> Floats:
    scores = np.asarray(proba, dtype=np.float64)
    if scores.shape != shape:
        raise ValueError(
            f"{name} must have a row for each item of y_true and a column for each class, which "
            f"is the shape {shape}, got {scores.shape}. If y_true lacks a class, pass labels."
        )
    totals = scores.sum(axis=1, keepdims=True)
    if not (np.all(scores >= 0) and np.all(totals > 0) and np.isfinite(totals).all()):
        raise ValueError(f"{name} must be finite and not negative, and no row may be all zeros.")
    return np.asarray(scores / totals)
