"""Checks on what a DGP or an algorithm returns. They run very often, so they use kernels."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.common.errors import counted
from simulation_infrastructure.metrics import kernels
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.scans import count_ones, is_finite
from simulation_infrastructure.protocols import GivesPosteriors, GivesScores, Split, Supplies
from simulation_infrastructure.routing.facts import NO_FACTS, RowFacts
from simulation_infrastructure.routing.seen_classes import in_class_order


class ContractError(ValueError):
    """A plug-in returned something that its protocol does not allow."""


class Dataset(NamedTuple):
    X_train: Floats
    X_test: Floats
    y_train: Ints
    y_test: Ints
    supplies: Supplies
    dgp: object = None
    """The DGP instance that drew the dataset. It may remember what it drew."""
    facts: tuple[RowFacts, RowFacts] = NO_FACTS, NO_FACTS
    """What is known about the training rows, and about the test rows."""


def checked_dataset(drawn: Split, supplies: Supplies, n_classes: int) -> Dataset:
    try:
        X_train, X_test, y_train, y_test = drawn
    except (TypeError, ValueError):
        raise ContractError("sample must return X_train, X_test, y_train, y_test") from None
    X_test = _aligned(X_test, X_train)
    X_train, y_train = _checked_part("train", X_train, y_train, n_classes)
    X_test, y_test = _checked_part("test", X_test, y_test, n_classes)
    if X_train.shape[1] != X_test.shape[1]:
        raise ContractError(
            f"X_train has {X_train.shape[1]} features, but X_test has {X_test.shape[1]}"
        )
    return Dataset(X_train, X_test, y_train, y_test, supplies)


def _aligned(X_test: Floats, X_train: Floats) -> Floats:
    """Put the columns of a test data frame in the order of the training data frame."""
    train, test = (list(getattr(X, "columns", ())) for X in (X_train, X_test))
    if not (train and test) or train == test:
        return X_test
    if len(set(train)) < len(train) or Counter(train) != Counter(test):
        raise ContractError(f"X_train has the columns {train}, but X_test has {test}")
    return X_test[train]


def _checked_part(part: str, X: Floats, y: Ints, n_classes: int) -> tuple[Floats, Ints]:
    if type(X) is not np.ndarray and np.ma.is_masked(X):
        raise ContractError(f"X_{part} has masked values. Fill them in, or drop their rows")
    X = np.ascontiguousarray(X, dtype=np.float64)
    if X.ndim != 2 or not X.size:
        raise ContractError(
            f"X_{part} has shape {X.shape}, not rows by features. "
            "Check that sample returns X_train, X_test, y_train, y_test, in this order"
        )
    labels = _as_labels(f"y_{part}", y, len(X), n_classes)
    if not is_finite(X):
        raise ContractError(f"X_{part} holds NaN or infinite values")
    return X, labels


def _as_labels(what: str, given: Ints, rows: int, n_classes: int) -> Ints:
    if type(given) is not np.ndarray and np.ma.is_masked(given):
        raise ContractError(f"{what} has masked values, but labels must be {_numbers(n_classes)}")
    values = np.asarray(given)
    if values.shape != (rows,):
        raise ContractError(f"{what} has shape {values.shape}, not {(rows,)}")
    if values.dtype != np.int64 and not np.any([values == k for k in range(n_classes)], 0).all():
        raise _stray_labels(what, values, n_classes)
    labels = np.ascontiguousarray(values, dtype=np.int64)
    if count_ones(labels) < 0 and not 0 <= labels.min() <= labels.max() < n_classes:
        raise _stray_labels(what, labels, n_classes)
    return labels


def _numbers(n_classes: int) -> str:
    return "0 or 1" if n_classes == 2 else f"0 to {n_classes - 1}"


def _stray_labels(what: str, values: Ints, n_classes: int) -> ContractError:
    stray = next(value for value in values.tolist() if value not in range(n_classes))
    shown = repr(stray)
    if isinstance(stray, float) and stray % 1:
        shown = "NaN" if math.isnan(stray) else "fractions"
    is_drawn_class = what.startswith("y_") and stray == n_classes
    hint = ". For more classes, give the DGP's weights a share for each class" * is_drawn_class
    return ContractError(f"{what} holds {shown}, but labels must be {_numbers(n_classes)}{hint}")


def checked_labels(predicted: Ints, rows: int, n_classes: int = 2) -> Ints:
    return _as_labels("predict's result", predicted, rows, n_classes)


def posteriors_from(model: GivesPosteriors, X: Floats, n_classes: int = 2) -> Floats:
    """Return a column of posteriors for each class, even one that the training set lacked."""
    given = np.ascontiguousarray(model.predict_proba(X), dtype=np.float64)
    if (posteriors := in_class_order(model, given, n_classes)).shape != (len(X), n_classes):
        hint = ". If the training set lacks a class, classes_ must give the class of each column"
        raise ContractError(
            f"predict_proba's result has shape {given.shape}, not {(len(X), n_classes)}"
            + hint * (n_classes > 2)
        )
    return posteriors


def checked_posteriors(posteriors: Floats) -> Floats:
    """Return a checked copy of the posteriors, laid out like `Predictions.p`."""
    if posteriors.shape[1] == 2:
        p = np.empty(len(posteriors))
        is_sound = kernels.take_positive_column(posteriors, p)
    else:
        p, totals = posteriors.clip(0, 1), posteriors.sum(axis=1)
        is_sound = bool(posteriors.min() >= -1e-9 and np.abs(totals - 1).max() <= 1e-4)
    if not is_sound:
        has_nan = np.isnan(posteriors).any()
        fault = "holds NaN" if has_nan else "has rows that are negative or do not sum to 1"
        raise ContractError(f"predict_proba's result {fault}")
    return p


def scores_from(model: GivesScores, X: Floats) -> Floats:
    scores = np.array(model.decision_function(X), dtype=np.float64)
    if scores.shape not in ((len(X),), (len(X), 1)):
        raise ContractError(f"decision_function's result has shape {scores.shape}, not {(len(X),)}")
    if np.isnan(scores).any():
        raise ContractError("decision_function's result holds NaN")
    return scores.ravel()


def checked_population(drawn: tuple[Floats, Floats], n_features: int) -> tuple[Floats, Floats]:
    try:
        X, weights = (np.array(part, dtype=np.float64, order="C") for part in drawn)
    except (TypeError, ValueError):
        raise ContractError("population must return the points and their weights") from None
    if weights.ndim != 1 or X.shape != (len(weights), n_features) or not is_finite(X):
        raise ContractError(
            f"population must return finite points with {counted(n_features, 'feature')}, and a "
            f"weight for each point, but the shapes are {X.shape} and {weights.shape}"
        )
    if not (abs(weights.sum() - 1) <= 1e-6 and weights.min() >= 0):
        raise ContractError(
            f"population's weights must sum to 1 and not be negative, but they sum to "
            f"{weights.sum():g} and the smallest is {weights.min(initial=math.inf):g}"
        )
    return X, weights


def checked_truth(given: Floats, rows: int, n_classes: int) -> Floats:
    """Return the true posteriors, checked and laid out like `Predictions.p`.

    With two classes, the DGP may give both columns or only that of class 1.
    """
    truth = np.array(given, dtype=np.float64, order="C")
    is_table = truth.shape == (rows, n_classes) and np.allclose(truth.sum(axis=1), 1, atol=1e-4)
    is_column = truth.shape == (rows,) and n_classes == 2
    if not ((is_table or is_column) and np.all((truth >= 0) & (truth <= 1))):
        of_classes = f" and {n_classes} classes, summing to 1 in each row" * (n_classes > 2)
        raise ContractError(
            f"true_posterior must give a probability for each of {rows} rows{of_classes}, got "
            f"shape {truth.shape} with values from {truth.min():g} to {truth.max():g}"
        )
    return truth[:, 1] if is_table and n_classes == 2 else truth
