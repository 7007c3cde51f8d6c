"""Logistic regression: the compiled LR, and two classes that expose the libraries' own objects."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from algorithms import multinomial
from algorithms.inputs import (
    Columns,
    as_features,
    as_labels,
    check_columns,
    classes_in_stack,
    column_names,
)
from algorithms.kernels import newton
from algorithms.kernels.multinomial_newton import fit_multinomial, predict_multinomial
from algorithms.ridge import MANY_FEATURES, tuned_c
from simulation_infrastructure.common.errors import InputError, check_number
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.numerics.scans import weighs_both_classes
from simulation_infrastructure.protocols import Params, Tags, built_in
from simulation_infrastructure.routing.facts import FOLD_FACTS, WEIGHTS, RowFacts

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

# Quasi-Newton steps are cheaper once both features and rows * features**2 reach these numbers.
_WIDE_FEATURES, _WIDE_WORK = 16, 3_000_000

_NOT_FINITE_MESSAGE = "X holds NaN, infinite or overflowing values. Impute, rescale or drop them."
_WARNINGS = {
    newton.SEPARATED: (
        "the fit did not converge: the classes are separable or nearly so, and without a penalty "
        "the coefficients have no finite best value. Use LR with a finite C"
    ),
    newton.STALLED: (
        "the fit did not converge. Rescale the features, or use a smaller C for a stronger penalty"
    ),
}


class ConvergenceWarning(UserWarning):
    """A logistic regression stopped before it reached an optimum."""


@dataclass(eq=False)
class LogisticStack:
    """The logistic fits of a stack of datasets. Each fit holds its slopes, then its intercept.

    With more than two classes, a fit has such a row for each class.
    """

    coefficients: Floats
    unsettled: Bools

    def predict(self, X: Floats) -> tuple[Ints, Floats]:
        predict = newton.predict if self.coefficients.ndim == 2 else predict_multinomial
        return predict(X, self.coefficients, self.unsettled)


class LogisticModel:
    """The parent of LR and Firth. It predicts from linear log-odds, and fits stacks of datasets."""

    _imbsim_tags = Tags(needs_numbers=True)
    _coefficients: Floats
    _columns = cast(Columns, None)
    _library_model = cast("BaseEstimator | None", None)

    def _training_set(
        self, X: Floats, y: Ints, sample_weight: Floats | None
    ) -> tuple[Floats, Ints, list[int], Floats]:
        """Check the input, and return the features, labels, class sizes and row weights."""
        self._columns = column_names(X)
        X = as_features(X)
        y, counts = as_labels(y, len(X))
        if sample_weight is None:
            return X, y, counts, np.ones(len(X))
        return X, y, counts, _as_weights(sample_weight, y, len(counts))

    def _keep_fit(self, coefficients: Floats, statuses: Ints) -> None:
        """Keep the fit of a stack of one dataset, and raise or warn if the fit went wrong."""
        self._coefficients, status = coefficients[0], statuses.item()
        if status == newton.NOT_FINITE:
            raise ValueError(_NOT_FINITE_MESSAGE)
        if status != newton.CONVERGED:
            warnings.warn(self._convergence_warning(status), ConvergenceWarning, stacklevel=3)

    def _convergence_warning(self, status: int) -> str:
        return _WARNINGS[status]

    def predict(self, X: Floats) -> Ints:
        """Return the predicted class of each row of `X`."""
        if self._columns is not None:
            check_columns(X, self._columns)
        if self._library_model is not None:
            return np.asarray(self._library_model.predict(as_features(X)))
        return self._labels_and_p(X)[0]

    def predict_proba(self, X: Floats) -> Floats:
        """Return the posteriors of each row of `X`, with a column for each class."""
        if self._columns is not None:
            check_columns(X, self._columns)
        if self._library_model is not None:
            return np.asarray(self._library_model.predict_proba(as_features(X)))
        p = self._labels_and_p(X)[1]
        if p.ndim == 2:
            return p
        posteriors = np.empty((len(p), 2))
        np.subtract(1, p, out=posteriors[:, 0])
        posteriors[:, 1] = p
        return posteriors

    def _labels_and_p(self, X: Floats) -> tuple[Ints, Floats]:
        X, broken = as_features(X, self._coefficients.shape[-1] - 1), np.zeros(1, np.bool_)
        labels, p = LogisticStack(self._coefficients[None], broken).predict(X[None])
        if broken[0]:
            raise ValueError(_NOT_FINITE_MESSAGE)
        return labels[0], p[0]

    @property
    def coef_(self) -> Floats:
        model = self._library_model
        return np.atleast_2d(self._coefficients)[:, :-1] if model is None else model.coef_

    @property
    def intercept_(self) -> Floats:
        model = self._library_model
        return np.atleast_2d(self._coefficients)[:, -1] if model is None else model.intercept_

    @property
    def classes_(self) -> Ints:
        return np.arange(max(len(self.intercept_), 2))

    def _fits_stacks(self, n_classes: int = 2) -> bool:
        return n_classes == 2

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> LogisticStack:
        return self._fit_weighted_stack(X, y, np.ones((1, y.shape[1])))

    def _fit_weighted_stack(self, X: Floats, y: Ints, weight: Floats) -> LogisticStack:
        sizes, rows = np.full(len(y), y.shape[1]), X.reshape(y.size, X.shape[2])
        return self._fit_joined(rows, y.ravel(), weight, sizes, classes_in_stack(y))

    def _fit_joined(
        self, X: Floats, y: Ints, weight: Floats, sizes: Ints, n_classes: int
    ) -> LogisticStack:
        """Fit several datasets, which have these `sizes` and are joined end to end.

        A dataset that lacks a class is marked as unsettled. `weight` has a row for each dataset, or
        one row that serves them all.
        """
        stops = sizes.cumsum()
        spans = np.column_stack([stops - sizes, stops])
        coefficients, statuses = self._fit_spans(X, y, weight, spans, n_classes)
        return LogisticStack(coefficients, statuses != newton.CONVERGED)

    @abstractmethod
    def _fit_spans(
        self, X: Floats, y: Ints, weight: Floats, spans: Ints, n_classes: int
    ) -> tuple[Floats, Ints]:
        """Return each dataset's coefficients and status. `newton.fit_logistic` has the details."""


@built_in
@dataclass(eq=False)
class LR(LogisticModel):
    """Logistic regression with scikit-learn's L2 penalty. C = inf is no penalty.

    It minimises C * sum(weight * log loss) + |slopes|^2 / 2, with a free intercept, and warns where
    it does not converge. With more than two classes it is the multinomial model, in which every
    class has slopes and an intercept.

    Args:
        C: The inverse of the penalty's strength, above 0. "cv" tries 25 values, with
            1 / (C * rows) from 64 down to 0, and takes the C with the lowest log loss on ten inner
            folds.

    Attributes:
        C_: The C that `fit` used.
        coef_: The slopes after `fit`, of shape (1, features) for two classes, and else
            (classes, features).
        intercept_: The intercept after `fit`, of shape (1,) for two classes, and else (classes,).
        classes_: The classes after `fit`, in the order of the posteriors' columns.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> model = imbsim.LR().fit(X, y)
        >>> model.coef_.round(2), model.predict(X)
        (array([[0.76]]), array([0, 0, 0, 0, 0, 0, 1, 1]))
    """

    C: float | str = 1.0

    name = "LR"
    _on_libraries = False

    def __init_subclass__(cls) -> None:
        if cls.name == "LR" and "name" not in vars(cls):
            cls.name = cls.__name__

    def __post_init__(self) -> None:
        if not isinstance(self.C, str):
            check_number("C", self.C, 0, math.inf, "(]")
        elif self.C != "cv":
            raise InputError(f"C must be a number above 0, or 'cv' to tune it, got {self.C!r}.")

    def fit(self, X: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        """Learn from the rows of `X` and their classes `y`, numbered from 0, and return self.

        Args:
            X: The features, with a row for each case.
            y: Each row's class: 0, 1 and so on.
            sample_weight: Each row's weight, 0 or more. None is 1 for all.
        """
        return self._fit_with(X, y, RowFacts(sample_weight))

    def _wanted_facts(self) -> frozenset[str]:
        return WEIGHTS | FOLD_FACTS if self.C == "cv" else WEIGHTS

    def _fit_with(self, X: Floats, y: Ints, facts: RowFacts) -> Self:
        X, y, counts, weight = self._training_set(X, y, facts.sample_weight)
        compiled = not self._on_libraries
        self.C_ = tuned_c(X, y, weight, facts, compiled) if self.C == "cv" else float(self.C)
        if not compiled:
            from sklearn.linear_model import LogisticRegression

            self._library_model = LogisticRegression(C=self.C_, max_iter=1000).fit(X, y, weight)
            return self
        self._library_model = None
        fit_one = _fit_one if len(counts) == 2 else multinomial.fit_one
        self._keep_fit(*fit_one(X, y, weight, 1 / self.C_))
        return self

    def uncorrected(self) -> "LR":
        """Return plain LR as the reference for ILoss, because a subclass may add a correction."""
        return self if type(self) is LR else LR(self.C)

    def _use_libraries(self) -> None:
        self._on_libraries = True

    def _fits_stacks(self, n_classes: int = 2) -> bool:
        """Decline a stack if C is tuned. Tuning takes hundreds of fits, so a stack saves little."""
        return self.C != "cv"

    def _fit_spans(
        self, X: Floats, y: Ints, weight: Floats, spans: Ints, n_classes: int
    ) -> tuple[Floats, Ints]:
        """Fit the datasets, but skip large or wide ones, for which `fit` has faster methods."""
        rows, features, ridge = spans[:, 1] - spans[:, 0], X.shape[1], 1 / float(self.C)
        if n_classes > 2:
            spans *= multinomial.has_quick_hessian(features, n_classes)
            fits, statuses = fit_multinomial(X, y, weight, spans, np.array([ridge]), n_classes)
            return fits[:, 0], statuses[:, 0]
        spans[rows >= _rows_for_quasi_newton(features)] = 0
        spans[rows < _rows_for_a_hessian(features, ridge)] = 0
        return newton.fit_logistic(X, y, weight, spans, ridge)


def _fit_one(X: Floats, y: Ints, weight: Floats, ridge: float) -> tuple[Floats, Ints]:
    """Fit two classes by the fastest method for X's shape.

    The coefficients and the status are returned as for a stack of one dataset.
    """
    if len(X) >= _rows_for_a_hessian(X.shape[1], ridge):
        return _fit_with_hessians(X, y, weight, ridge)
    from algorithms.many_features import RowSpace, fit_by_gradients

    coefficients, status = fit_by_gradients(X, y, weight, ridge)
    if status != newton.STALLED:
        return coefficients[None], np.array([status])
    if len(X) >= X.shape[1]:
        return _fit_with_hessians(X, y, weight, ridge)
    space = RowSpace(X)
    reduced, statuses = _fit_with_hessians(space.rows, y, weight, ridge)
    return space.restored(reduced[0])[None], statuses


def _fit_with_hessians(X: Floats, y: Ints, weight: Floats, ridge: float) -> tuple[Floats, Ints]:
    if len(X) >= _rows_for_quasi_newton(X.shape[1]):
        from algorithms.quasi_newton import fit_large

        coefficients = np.empty((1, X.shape[1] + 1))
        if fit_large(X, y, weight, ridge, coefficients[0]):
            return coefficients, np.array([newton.CONVERGED])
    return newton.fit_logistic(X, y, weight[None], np.array([[0, len(X)]]), ridge)


def _rows_for_a_hessian(features: int, ridge: float) -> int:
    """Return the number of rows below which gradients alone are faster than Newton's method."""
    if features >= MANY_FEATURES:
        # Without a penalty, gradients can show only that the classes are separable.
        return features * (150 if ridge else 4)
    return features // 2 if features >= 100 and ridge else 0


def _rows_for_quasi_newton(features: int) -> float:
    return _WIDE_WORK / features**2 if features >= _WIDE_FEATURES else math.inf


def _as_weights(sample_weight: Floats, y: Ints, n_classes: int) -> Floats:
    weight = np.ascontiguousarray(sample_weight, dtype=np.float64)
    fits = weight.shape == y.shape
    # At least two classes have weight if the heaviest class and the rest together both have some.
    sides = (y != np.bincount(y, weight).argmax()).astype(np.int64) if fits and n_classes > 2 else y
    if not (fits and weighs_both_classes(weight, sides)):
        raise ValueError(
            "sample_weight must be a finite number, 0 or more, for each row, "
            f"with some weight on {'each class' if n_classes == 2 else 'two classes or more'}."
        )
    if n_classes > 2 and not np.bincount(y, weight).all():
        warnings.warn("a class has no weight, so its probability is 0", stacklevel=5)
    return weight


class _LibraryBacked:
    model: "BaseEstimator"

    def fit(self, X: Floats, y: Ints) -> Self:
        """Learn from the rows of `X` and their classes `y`, numbered from 0, and return self."""
        self.model.fit(X, y)
        return self

    def predict(self, X: Floats) -> Ints:
        """Return the predicted class of each row of `X`."""
        return np.asarray(self.model.predict(X))

    def predict_proba(self, X: Floats) -> Floats:
        """Return the posteriors of each row of `X`, with a column for each class."""
        return np.asarray(self.model.predict_proba(X))

    def uncorrected(self) -> tuple[type, Params]:
        """Return the class and arguments of the plain model, which is the reference for ILoss."""
        return LogisticRegressionSK, {}


class LogisticRegressionSK(_LibraryBacked):
    """scikit-learn's LogisticRegression, which is kept in `model`.

    Args:
        class_weight: None, "balanced", or a dict of each class's weight.
        random_state: The model's seed. A study supplies one.

    Attributes:
        model: The LogisticRegression, which `fit` fits in place.
    """

    def __init__(
        self, class_weight: str | dict[int, float] | None = None, random_state: int | None = None
    ) -> None:
        from sklearn.linear_model import LogisticRegression

        if class_weight not in (None, "balanced") and not isinstance(class_weight, dict):
            raise InputError(
                f"class_weight must be None, 'balanced' or a dict, got {class_weight!r}."
            )
        self.model = LogisticRegression(class_weight=class_weight, random_state=random_state)

    @property
    def name(self) -> str:
        return "LR (sklearn)" if self.model.class_weight is None else "ClassWeights (sklearn)"


class LogisticRegressionSMOTE(_LibraryBacked):
    """imbalanced-learn's pipeline of SMOTE and LogisticRegression, which is kept in `model`.

    Args:
        random_state: The seed of both steps. A study supplies one.

    Attributes:
        model: The Pipeline of "smote" and "classifier", which `fit` fits in place.
    """

    def __init__(self, random_state: int | None = None) -> None:
        from imblearn.over_sampling import SMOTE
        from imblearn.pipeline import Pipeline
        from sklearn.linear_model import LogisticRegression

        classifier = LogisticRegression(random_state=random_state)
        steps = [("smote", SMOTE(random_state=random_state)), ("classifier", classifier)]
        self.model = Pipeline(steps)

    @property
    def name(self) -> str:
        return "SMOTE (imblearn)"
