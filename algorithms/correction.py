"""The parent classes of the corrections, which wrap a learner and act before or after its fit."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, Self, cast

import numpy as np

from algorithms.firth import Firth
from algorithms.foreign_models import copy_of, may_give_posteriors
from algorithms.inputs import Columns, as_labels, as_table, check_columns, column_names, take_rows
from algorithms.logistic import LR
from simulation_infrastructure.common.errors import InputError, check_integer, listed
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.scans import is_finite
from simulation_infrastructure.protocols import (
    GivesPosteriors,
    RemembersFolds,
    is_built_in,
    offers,
    use_libraries,
)
from simulation_infrastructure.routing.facts import (
    FOLD_FACTS,
    NO_FACTS,
    WEIGHTS,
    RowFacts,
    count_classes,
)
from simulation_infrastructure.routing.handover import fit_with, predict_with, wanted_by
from simulation_infrastructure.routing.seen_classes import SeenClasses, Widened, in_class_order


class Learner(Protocol):
    """A model with `fit` and `predict`. Unlike an AlgorithmProtocol, it needs no name."""

    def fit(self, X: Floats, y: Ints) -> object: ...

    def predict(self, X: Floats) -> Ints: ...


@dataclass(eq=False)
class Correction:
    """A correction wraps a base learner, which is LR by default.

    For speed, the constructors skip their checks of the base where the base is LR.
    """

    base: Learner | type[Learner] = field(default_factory=LR)

    _on_libraries = False
    _columns = cast(Columns, None)

    def __post_init__(self) -> None:
        if isinstance(self.base, type):
            self.base = self.base()
        # The class is checked too, because a StackingClassifier has no predict until it is fitted.
        if type(self.base) is not LR and not (
            offers(self.base, Learner) or offers(type(self.base), Learner)
        ):
            message = f"base must be a classifier with fit and predict, got {self.base!r}."
            if isinstance(self.base, str):
                message += " In a study file, a base's name stands beside type, and not in params."
            raise InputError(message)

    @property
    def name(self) -> str:
        """The name in tables of results, such as TIR or SMOTE+TIR. You can set another."""
        return str(vars(self).get("name", self._default_name))

    @name.setter
    def name(self, name: str) -> None:
        vars(self)["name"] = name

    @property
    def base_(self) -> Any:
        """The fitted copy of the base, after `fit`."""
        return getattr(self, "_fitted")  # noqa: B009 - each kind of correction declares its own.

    def uncorrected(self) -> Learner | type[Learner]:
        """Return the base, which is the reference for ILoss."""
        return self.base

    @property
    def _default_name(self) -> str:
        base = self._base_name
        return self._own_name if base == "LR" else f"{base}+{self._own_name}"

    @property
    def _own_name(self) -> str:
        return type(self).__name__

    @property
    def _base_name(self) -> str:
        return str(getattr(self.base, "name", type(self.base).__name__))

    def _fresh_base(self) -> Any:
        """Copy the base for a fit, so that several corrections can share one base object."""
        if type(self.base) is not LR:
            return copy_of(self.base)
        fresh = object.__new__(LR)
        vars(fresh).update(vars(self.base))
        return fresh

    def _wanted_facts(self) -> frozenset[str]:
        return wanted_by(self.base)

    def _use_libraries(self) -> None:
        self._on_libraries = True
        use_libraries(self.base)


class KeepsPosteriors(Correction):
    """A correction that returns its fitted base's posteriors, and so has the same coefficients."""

    @property
    def coef_(self) -> Floats:
        """The fitted base's slopes. The attribute exists only if the base has it."""
        return np.asarray(self.base_.coef_)

    @property
    def intercept_(self) -> Floats:
        """The fitted base's intercept. The attribute exists only if the base has it."""
        return np.asarray(self.base_.intercept_)


class TrainingCorrection(KeepsPosteriors):
    """A correction that changes the base's training set, and returns the base's predictions."""

    _fitted: Learner

    def fit(self, X: Floats, y: Ints) -> Self:
        """Learn from the rows of `X` and their classes `y`, numbered from 0, and return self."""
        return self._fit_with(X, y, NO_FACTS)

    def _fit_with(self, X: Floats, y: Ints, facts: RowFacts) -> Self:
        training_set = self._training_set(X, y, facts)
        self._fitted, self._columns = self._fresh_base(), column_names(X)
        fit_with(self._fitted, *training_set)
        return self

    def _training_set(self, X: Floats, y: Ints, facts: RowFacts) -> tuple[Floats, Ints, RowFacts]:
        """Return the features, classes and row facts on which to fit the base."""
        return X, y, facts

    def predict(self, X: Floats) -> Ints:
        """Return the predicted class of each row of `X`."""
        return self._predict_with(X, NO_FACTS)

    def _predict_with(self, X: Floats, facts: RowFacts) -> Ints:
        if self._columns is not None:
            check_columns(X, self._columns)
        return np.asarray(predict_with(self._fitted, X, facts))

    def _predictor(self) -> Learner:
        return self._fitted

    @property
    def classes_(self) -> Ints:
        """The fitted base's classes. The attribute exists only if the base has it."""
        return np.asarray(self.base_.classes_)

    @property
    def predict_proba(self) -> Callable[[Floats], Floats]:
        """The base's predict_proba. The method exists only if the base has it."""
        return self._passed_on("predict_proba")

    @property
    def decision_function(self) -> Callable[[Floats], Floats]:
        """The base's decision_function. The method exists only if the base has it."""
        return self._passed_on("decision_function")

    def _passed_on(self, name: str) -> Callable[[Floats], Floats]:
        method: Callable[[Floats], Floats] = getattr(getattr(self, "_fitted", self.base), name)
        if (columns := self._columns) is None:
            return method

        def checked(X: Floats) -> Floats:
            check_columns(X, columns)
            return method(X)

        return checked


class TuningRows(NamedTuple):
    """The rows that a correction is tuned on."""

    posteriors: Floats
    y: Ints
    facts: RowFacts


@dataclass(eq=False)
class PosteriorCorrection(Correction, ABC):
    """A correction that works on the base's posteriors after training.

    The base is fitted as usual, so several such corrections can share one fit.
    """

    _: KW_ONLY
    cv: int | None = field(default=None, metadata={"in_words": "None (no inner folds)"})
    random_state: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if type(self.base) is not LR and not may_give_posteriors(_source_of_posteriors(self.base)):
            raise self._lack_of_posteriors()
        check_seed(self.random_state)
        if self.cv is not None:
            check_integer("cv", self.cv, 2)

    def fit(self, X: Floats, y: Ints) -> Self:
        """Learn from the rows of `X` and their classes `y`, numbered from 0, and return self."""
        return self._fit_with(X, y, NO_FACTS)

    def fit_on_base(self, fitted: GivesPosteriors, X: Floats, y: Ints) -> Self:
        """Fit only the correction. `fitted` is the base, already fitted on this `X` and `y`."""
        return self._fit_on_base_with(fitted, X, y, NO_FACTS)

    def _fit_with(self, X: Floats, y: Ints, facts: RowFacts) -> Self:
        fitted = self._fresh_base()
        fit_with(fitted, X, y, facts)
        if not offers(fitted, GivesPosteriors):
            raise self._lack_of_posteriors()
        if facts is NO_FACTS:  # A subclass may have its own fit_on_base.
            return self.fit_on_base(fitted, X, y)
        return self._fit_on_base_with(fitted, X, y, facts)

    def _fit_on_base_with(
        self, fitted: GivesPosteriors, X: Floats, y: Ints, facts: RowFacts
    ) -> Self:
        y, _ = as_labels(y, len(X))
        self._counts: list[float] = facts.class_totals(y).tolist()
        self._fitted, self._columns = fitted, column_names(X)
        self._settle(X, y, facts)
        return self

    def _wanted_facts(self) -> frozenset[str]:
        own = WEIGHTS | FOLD_FACTS if self.cv is not None and self._is_tuned else WEIGHTS
        return own | super()._wanted_facts()

    @property
    def _is_tuned(self) -> bool:
        """Whether `_settle` reads the posteriors of the training rows."""
        return True

    def _needs_only_posteriors(self) -> bool:
        """Whether the correction can be fitted from the base's posteriors alone.

        Inner folds need the base to be fitted again, and a flexible base needs a check that it has
        not memorised its training rows.
        """
        return self.cv is None and not _may_memorise(self.base)

    def _lack_of_posteriors(self) -> InputError:
        return InputError(
            f"{self._own_name} needs probabilities, but its base {self._base_name} has no "
            "predict_proba. Add that method to the base, or wrap the base in "
            "CalibratedClassifierCV."
        )

    @abstractmethod
    def _settle(self, X: Floats, y: Ints, facts: RowFacts) -> None:
        """Learn the correction's own parameters, once the base is fitted."""

    def _posteriors(self, X: Floats, fitted: GivesPosteriors | None = None) -> Floats:
        if self._columns is not None:
            check_columns(X, self._columns)
        source = self._fitted if fitted is None else fitted
        posteriors = np.ascontiguousarray(source.predict_proba(X), dtype=np.float64)
        posteriors = in_class_order(source, posteriors, len(self._counts))
        if posteriors.shape != (len(X), len(self._counts)):
            raise ValueError(
                f"the base's predict_proba returned shape {posteriors.shape}, but must return "
                f"{(len(X), len(self._counts))}: a row for each row of X, and a column for each "
                "class"
            )
        # A rule would turn NaN into a confident class 0.
        if not is_finite(posteriors):
            raise ValueError("the base's predict_proba returned NaN or infinite values")
        return posteriors

    def _tuning_rows(self, X: Floats, y: Ints, facts: RowFacts) -> TuningRows:
        """Return the rows to tune on. Their posteriors are out of fold if `cv` asks for that."""
        if self.cv is None:
            posteriors = self._posteriors(X)
            if _may_memorise(self.base):
                warn_if_perfect(posteriors, y, stacklevel=7)
            return TuningRows(posteriors, y, facts)
        if np.count_nonzero(np.bincount(y) > 1) < 2:
            warnings.warn(
                "the training set has only one minority row, so the correction was tuned on the "
                "base's own training rows, and not out of fold",
                stacklevel=6,
            )
            return TuningRows(self._posteriors(X), y, facts)
        work = partial(self._out_of_fold, as_table(X), y, facts, self.cv)
        is_repeatable = self.random_state is not None and is_built_in(type(self))
        if is_repeatable and offers(self._fitted, RemembersFolds):
            posteriors = self._fitted._remembered((self.cv, self.random_state), work)
        else:
            posteriors = work()
        held_out = np.flatnonzero(~np.isnan(posteriors[:, 0]))
        if count_classes(y[held_out]) >= 2:
            _warn_of_classes_left_out(y, held_out, facts)
            return TuningRows(posteriors[held_out], y[held_out], facts.take(held_out))
        warnings.warn(
            "the minority class is in too few groups or periods for inner folds, so the correction "
            "was tuned on the base's own training rows, and not out of fold",
            stacklevel=6,
        )
        return TuningRows(self._posteriors(X), y, facts)

    def _out_of_fold(self, X: Floats, y: Ints, facts: RowFacts, cv: int) -> Floats:
        """Return each training row's posteriors from the inner fold that holds the row out.

        They are NaN for a row that no fold holds out, and for a row whose class its fold never saw.
        """
        posteriors, n_classes = np.full((len(y), len(self._counts)), np.nan), len(self._counts)
        random = generator(self.random_state)
        for train, test in facts.inner_folds(y, cv, random, two_classes_suffice=True):
            fitted = fit_on_rows(self._fresh_base(), X, y, facts, train, n_classes)
            posteriors[test] = self._posteriors(take_rows(X, test), fitted)
            is_seen = np.bincount(y[train], minlength=n_classes) > 0
            posteriors[test[~is_seen[y[test]]]] = np.nan
        return posteriors


def fit_on_rows(model: Any, X: Floats, y: Ints, facts: RowFacts, rows: Ints, n_classes: int) -> Any:
    """Fit the model on some of the rows, and return a model that gives its posteriors.

    If those rows lack a class, the other classes keep their numbers in the returned model.
    """
    labels, own = y[rows], facts.take(rows)
    seen = SeenClasses.of(labels, n_classes)
    if len(seen.numbers) == n_classes or not hasattr(model, "_wanted_facts"):
        fit_with(model, take_rows(X, rows), labels, own)
        return model
    own = replace(own, classes=facts.classes_of(y).only(seen.numbers.tolist()))
    fit_with(model, take_rows(X, rows), seen.renumbered(labels), own)
    return Widened(model, seen)


def _warn_of_classes_left_out(y: Ints, held_out: Ints, facts: RowFacts) -> None:
    if count_classes(y[held_out]) < count_classes(y):
        names = facts.classes_of(y).names
        lacking = [names[k] for k in SeenClasses.of(y[held_out], len(names)).lacking]
        subject = f"classes {listed(lacking)} have" if lacking[1:] else f"class {lacking[0]} has"
        warnings.warn(
            f"{subject} too few rows, groups or periods for the inner folds, so tuning used only "
            "the other classes",
            stacklevel=7,
        )


def _source_of_posteriors(learner: object) -> object:
    """Look under samplers and class weights for the model that would give the posteriors."""
    while isinstance(learner, TrainingCorrection) and not offers(learner, GivesPosteriors):
        learner = learner.base
    return learner


def _may_memorise(learner: object) -> bool:
    """Whether the base may memorise its training rows.

    A logistic regression does not: it fits perfectly only if the classes really are separable.
    """
    while isinstance(learner, Correction):
        learner = learner.base
    return type(learner) not in (LR, Firth)


def warn_if_perfect(posteriors: Floats, y: Ints, stacklevel: int) -> None:
    if np.all(posteriors.argmax(axis=1) == y):
        warnings.warn(
            "the base fits its training rows perfectly, so the correction cannot be tuned on "
            "those rows. Give the correction cv=5, to tune it out of fold",
            stacklevel=stacklevel,
        )


def check_seed(random_state: int | None) -> None:
    if random_state is not None:
        check_integer("random_state", random_state, 0, 2**32 - 1)


def seed_from(random_state: int | None) -> int:
    """Return the seed. As in scikit-learn, None draws a seed from NumPy's global generator."""
    return int(np.random.randint(2**31) if random_state is None else random_state)


def generator(random_state: int | None) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(seed_from(random_state)))
