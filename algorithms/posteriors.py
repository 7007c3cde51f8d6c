"""Corrections made after training, which work on the base's posteriors and share its fit."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np

from algorithms.correction import Correction, check_seed, generator
from algorithms.inputs import as_features, as_labels
from simulation_infrastructure.errors import InputError, check_integer
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.scans import is_finite
from simulation_infrastructure.protocols import GivesPosteriors


@dataclass(eq=False)
class PosteriorCorrection(Correction, ABC):
    _: KW_ONLY
    cv: int | None = None
    random_state: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not hasattr(self.base, "predict_proba"):
            raise InputError(
                f"{self._own_name} needs posteriors, but its base {self._base_name} has no "
                "predict_proba. Add one, or wrap the base in CalibratedClassifierCV."
            )
        check_seed(self.random_state)
        if self.cv is not None:
            check_integer("cv", self.cv, 2)

    def fit(self, X: Floats, y: Ints) -> Self:
        fitted = self._fresh_base()
        fitted.fit(X, y)
        return self.fit_on_base(fitted, X, y)

    def fit_on_base(self, fitted: GivesPosteriors, X: Floats, y: Ints) -> Self:
        y, self._counts = as_labels(y, len(X))
        self._fitted = fitted
        self._settle(X, y)
        return self

    @abstractmethod
    def _settle(self, X: Floats, y: Ints) -> None:
        """Fix whatever the correction learns from the training set."""

    def _posteriors(self, X: Floats, fitted: GivesPosteriors | None = None) -> Floats:
        source = self._fitted if fitted is None else fitted
        posteriors = np.ascontiguousarray(source.predict_proba(X), dtype=np.float64)
        if posteriors.shape != (len(X), len(self._counts)):
            raise ValueError(
                f"the base's predict_proba returned shape {posteriors.shape}, "
                f"not {(len(X), len(self._counts))}"
            )
        # A rule would turn NaN into a confident class 0.
        if not is_finite(posteriors):
            raise ValueError("the base's predict_proba returned NaN or infinite values")
        return posteriors

    def _tuning_posteriors(self, X: Floats, y: Ints) -> Floats:
        """The base's posteriors of the training rows: out of fold, if `cv` asks for that."""
        if self.cv is None:
            return self._posteriors(X)
        if min(self._counts) == 1:
            warnings.warn("only one minority row, so tuning was not out of fold", stacklevel=5)
            return self._posteriors(X)
        X = as_features(X)
        shuffled = generator(self.random_state).permutation(len(y))
        folds = np.empty(len(y), np.int64)
        folds[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % self.cv
        posteriors = np.empty((len(y), len(self._counts)))
        for fold in range(min(self.cv, len(y))):
            held_out = folds == fold
            fitted = self._fresh_base()
            fitted.fit(X[~held_out], y[~held_out])
            posteriors[held_out] = self._posteriors(X[held_out], fitted)
        return posteriors
