"""What corrections share: each wraps a base learner, and acts before its fit or after it."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Protocol, Self, cast

import numpy as np

from algorithms.inputs import as_features, as_labels
from algorithms.logistic import LR
from simulation_infrastructure.errors import InputError, check_integer
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.scans import is_finite
from simulation_infrastructure.protocols import GivesPosteriors, offers, use_libraries


class Learner(Protocol):
    """An AlgorithmProtocol that may lack a name, as scikit-learn's classifiers do."""

    def fit(self, X: Floats, y: Ints) -> object: ...

    def predict(self, X: Floats) -> Ints: ...


@dataclass(eq=False)
class Correction:
    """A base learner, LR unless another is given. Constructors ask nothing of LR, for speed."""

    base: Learner | type[Learner] = field(default_factory=LR)

    _on_libraries = False

    def __post_init__(self) -> None:
        if isinstance(self.base, type):
            self.base = self.base()
        if type(self.base) is not LR and not offers(self.base, Learner):
            raise InputError(f"base must be a classifier with fit and predict, got {self.base!r}.")

    @property
    def name(self) -> str:
        """Its row in the tables, such as TIR or SMOTE+TIR. It can be set."""
        base = self._base_name
        usual = self._own_name if base == "LR" else f"{base}+{self._own_name}"
        return str(vars(self).get("name", usual))

    @name.setter
    def name(self, name: str) -> None:
        vars(self)["name"] = name

    def uncorrected(self) -> Learner | type[Learner]:
        """The base, which ILoss is measured against."""
        return self.base

    @property
    def _own_name(self) -> str:
        return type(self).__name__

    @property
    def _base_name(self) -> str:
        return str(getattr(self.base, "name", type(self.base).__name__))

    def _fresh_base(self) -> Any:
        """A copy to fit, so that one base object can serve several corrections.

        It has whichever abilities the correction's constructor asked of the base.
        """
        if type(self.base) is not LR:
            return copy.deepcopy(self.base)
        fresh = object.__new__(LR)
        vars(fresh).update(vars(self.base))
        return fresh

    def _use_libraries(self) -> None:
        self._on_libraries = True
        use_libraries(self.base)


class TrainingCorrection(Correction):
    """Changes what the base is fitted on, and leaves its predictions as they come."""

    _fitted: Learner

    def predict(self, X: Floats) -> Ints:
        """The class of each row of `X`."""
        return np.asarray(self._fitted.predict(X))

    @property
    def predict_proba(self) -> Callable[[Floats], Floats]:
        """The base's method. Like it, this is absent where the base gives no posteriors."""
        return cast(GivesPosteriors, getattr(self, "_fitted", self.base)).predict_proba


@dataclass(eq=False)
class PosteriorCorrection(Correction, ABC):
    """Works on the base's posteriors after training, and so can share the base's fit."""

    _: KW_ONLY
    cv: int | None = None
    random_state: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if type(self.base) is not LR and not offers(self.base, GivesPosteriors):
            raise InputError(
                f"{self._own_name} needs posteriors, but its base {self._base_name} has no "
                "predict_proba. Add one, or wrap the base in CalibratedClassifierCV."
            )
        check_seed(self.random_state)
        if self.cv is not None:
            check_integer("cv", self.cv, 2)

    def fit(self, X: Floats, y: Ints) -> Self:
        """Learn from the rows of `X` and their classes `y`, numbered from 0, and return self."""
        fitted = self._fresh_base()
        fitted.fit(X, y)
        return self.fit_on_base(fitted, X, y)

    def fit_on_base(self, fitted: GivesPosteriors, X: Floats, y: Ints) -> Self:
        """As `fit`, where `fitted` is the base already fitted on this `X` and `y`."""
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


def check_seed(random_state: int | None) -> None:
    if random_state is not None:
        check_integer("random_state", random_state, 0, 2**32 - 1)


def seed_from(random_state: int | None) -> int:
    """As in scikit-learn, no seed means a draw from NumPy's global generator."""
    return int(np.random.randint(2**31) if random_state is None else random_state)


def generator(random_state: int | None) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(seed_from(random_state)))
