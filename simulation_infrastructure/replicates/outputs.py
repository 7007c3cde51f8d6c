"""What a DGP or an algorithm returns, and its checks, which are compiled as they run so often."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.metrics import kernels
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.scans import count_ones, is_finite
from simulation_infrastructure.protocols import GivesPosteriors, GivesScores, Split, Supplies
from simulation_infrastructure.routing.facts import NO_FACTS, RowFacts


class ContractError(ValueError):
    """A plug-in returned something that its protocol does not allow."""


class Dataset(NamedTuple):
    X_train: Floats
    X_test: Floats
    y_train: Ints
    y_test: Ints
    supplies: Supplies
    dgp: object = None
    """The instance that drew it, which may remember what it drew."""
    facts: tuple[RowFacts, RowFacts] = NO_FACTS, NO_FACTS
    """What is known about the training rows, and about the test rows."""


def checked_dataset(drawn: Split, supplies: Supplies) -> Dataset:
    try:
        X_train, X_test, y_train, y_test = drawn
    except (TypeError, ValueError):
        raise ContractError("sample must return X_train, X_test, y_train, y_test") from None
    X_test = _aligned(X_test, X_train)
    X_train, y_train = _checked_part("train", X_train, y_train)
    X_test, y_test = _checked_part("test", X_test, y_test)
    if X_train.shape[1] != X_test.shape[1]:
        raise ContractError(
            f"X_train has {X_train.shape[1]} features, but X_test has {X_test.shape[1]}"
        )
    return Dataset(X_train, X_test, y_train, y_test, supplies)


def _aligned(X_test: Floats, X_train: Floats) -> Floats:
    """A test frame with its columns in the training frame's order."""
    train, test = (list(getattr(X, "columns", ())) for X in (X_train, X_test))
    if not (train and test) or train == test:
        return X_test
    if len(set(train)) < len(train) or Counter(train) != Counter(test):
        raise ContractError(f"X_train has the columns {train}, but X_test has {test}")
    return X_test[train]


def _checked_part(part: str, X: Floats, y: Ints) -> tuple[Floats, Ints]:
    if type(X) is not np.ndarray and np.ma.is_masked(X):
        raise ContractError(f"X_{part} has masked values. Fill them in, or drop their rows")
    X = np.ascontiguousarray(X, dtype=np.float64)
    if X.ndim != 2 or not X.size:
        raise ContractError(
            f"X_{part} has shape {X.shape}, not rows by features. "
            "The order is X_train, X_test, y_train, y_test"
        )
    labels = _as_labels(f"y_{part}", y, len(X))
    if not is_finite(X):
        raise ContractError(f"X_{part} holds NaN or infinite values")
    return X, labels


def _as_labels(what: str, given: Ints, rows: int) -> Ints:
    if type(given) is not np.ndarray and np.ma.is_masked(given):
        raise ContractError(f"{what} has masked values, but labels must be 0 or 1")
    values = np.asarray(given)
    if values.shape != (rows,):
        raise ContractError(f"{what} has shape {values.shape}, not {(rows,)}")
    if values.dtype != np.int64 and not np.all((values == 0) | (values == 1)):
        raise _stray_labels(what, values)
    labels = np.ascontiguousarray(values, dtype=np.int64)
    if count_ones(labels) < 0:
        raise _stray_labels(what, labels)
    return labels


def _stray_labels(what: str, values: Ints) -> ContractError:
    stray = next(value for value in values.tolist() if value not in (0, 1))
    shown = (
        "NaN"
        if stray != stray
        else "fractions"
        if isinstance(stray, float) and stray % 1
        else repr(stray)
    )
    return ContractError(f"{what} holds {shown}, but labels must be 0 or 1")


def checked_labels(predicted: Ints, rows: int) -> Ints:
    return _as_labels("predict's result", predicted, rows)


def posteriors_from(model: GivesPosteriors, X: Floats) -> Floats:
    posteriors = np.ascontiguousarray(model.predict_proba(X), dtype=np.float64)
    if posteriors.shape == (len(X), 2):
        return posteriors
    # A scikit-learn model that saw one class gives one column.
    if posteriors.shape == (len(X), 1) and len(seen := getattr(model, "classes_", [])) == 1:
        return np.asarray(posteriors * np.eye(2)[int(seen[0])])
    raise ContractError(f"predict_proba's result has shape {posteriors.shape}, not {(len(X), 2)}")


def positive_column(posteriors: Floats) -> Floats:
    positive = np.empty(len(posteriors))
    if not kernels.take_positive_column(posteriors, positive):
        has_nan = np.isnan(posteriors).any()
        fault = "holds NaN" if has_nan else "has rows that are negative or do not sum to 1"
        raise ContractError(f"predict_proba's result {fault}")
    return positive


def scores_from(model: GivesScores, X: Floats) -> Floats:
    scores = np.array(model.decision_function(X), dtype=np.float64)
    if scores.shape not in ((len(X),), (len(X), 1)):
        raise ContractError(f"decision_function's result has shape {scores.shape}, not {(len(X),)}")
    if np.isnan(scores).any():
        raise ContractError("decision_function's result holds NaN")
    return scores.ravel()


def checked_truth(given: Floats, rows: int) -> Floats:
    truth = np.array(given, dtype=np.float64)
    if truth.shape != (rows,) or not np.all((truth >= 0) & (truth <= 1)):
        raise ContractError(
            f"true_posterior must give a probability for each of {rows} rows, got shape "
            f"{truth.shape} with values from {truth.min():g} to {truth.max():g}"
        )
    return truth
