"""Fitting a plan's steps on a stack: all datasets at once if possible, or else one by one."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from time import perf_counter
from typing import NamedTuple, cast

import numpy as np

from simulation_infrastructure.metrics.cases import Array, Cases
from simulation_infrastructure.metrics.trial import Trial
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.plan import Plan, Step
from simulation_infrastructure.planning.seeds import algorithm_seed
from simulation_infrastructure.protocols import (
    AlgorithmProtocol,
    FitsStacks,
    FittedStack,
    GivesPosteriors,
    GivesScores,
    Tunes,
    is_built_in,
    offers,
    tags_of,
    use_libraries,
)
from simulation_infrastructure.replicates.drawing import STACK_BYTES, Stack
from simulation_infrastructure.replicates.incidents import Incidents
from simulation_infrastructure.replicates.outputs import (
    Dataset,
    checked_labels,
    checked_posteriors,
    posteriors_from,
    scores_from,
)
from simulation_infrastructure.replicates.population import once_for_each_class, population_cases
from simulation_infrastructure.replicates.training_classes import TrainingClasses
from simulation_infrastructure.routing.handover import fit_on_base_with, fit_with, predict_with
from simulation_infrastructure.routing.known_learners import known_learner_in, labels_from
from simulation_infrastructure.routing.seen_classes import SeenClasses


@dataclass
class Outcomes:
    """What a step gave on each dataset of a stack. Where it failed, the arrays mean nothing."""

    labels: Ints
    p: Floats
    """The posteriors or scores, laid out like `Predictions.p`. Empty unless measured or kept."""
    seconds: Floats
    errors: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, tuple[str, ...]] = field(default_factory=dict)
    measured: dict[int, dict[tuple[str, str], float]] = field(default_factory=dict)
    """What the metrics that take a Trial returned, by the function's name and the key."""
    chosen: dict[int, str] = field(default_factory=dict)
    """The arguments that tuning chose, with a line for each fold."""

    def once_for_each_class(self, n_classes: int) -> "Outcomes":
        labels = once_for_each_class(self.labels, n_classes)
        return replace(self, labels=labels, p=once_for_each_class(self.p, n_classes))


class _SharedFit:
    """A fitted base that several rules share.

    It remembers its posteriors on the dataset's training and test rows, so they are computed once.
    """

    __slots__ = ("_data", "_folds", "_model", "_test", "_train", "_train_seconds", "seconds_saved")

    def __init__(self, model: GivesPosteriors, data: Dataset, test: Floats, X: Floats) -> None:
        self._model, self._data, self._test = model, data, test
        started = perf_counter()
        self._train = posteriors_from(model, X, test.shape[1])
        self._train_seconds = perf_counter() - started
        self.seconds_saved = 0.0
        self._folds: dict[object, tuple[Floats, float]] = {}

    def __deepcopy__(self, memo: dict[int, object]) -> GivesPosteriors:
        """A copy of a rule gets the fitted base itself."""
        return deepcopy(self._model, memo)

    def _remembered(self, folds: object, work: Callable[[], Floats]) -> Floats:
        if folds in self._folds:
            self.seconds_saved += self._folds[folds][1]
        else:
            started = perf_counter()
            self._folds[folds] = work(), perf_counter() - started
        return self._folds[folds][0]

    def predict_proba(self, X: Floats) -> Floats:
        if X is self._data.X_test:
            return self._test
        if X is self._data.X_train:
            self.seconds_saved = self._train_seconds
            return self._train
        return posteriors_from(self._model, X.copy(), self._test.shape[1])


class _Narrowed(NamedTuple):
    """A shared fit that has all the study's classes, narrowed to those that a rule saw."""

    shared: _SharedFit
    seen: SeenClasses

    def predict_proba(self, X: Floats) -> Floats:
        return self.seen.narrowed(self.shared.predict_proba(X))


class _SharedStack(NamedTuple):
    """A base fitted on a whole stack, with its training posteriors and its seconds per dataset."""

    fitted: FittedStack
    train: Floats
    seconds: float


class Fitter:
    """Fits all of a plan's steps on one stack, and keeps what each step predicted."""

    def __init__(self, plan: Plan, stack: Stack, incidents: Incidents) -> None:
        self._plan, self._stack, self._incidents = plan, stack, incidents
        self.outcomes: dict[Step, Outcomes] = {}
        self._shared_fits: dict[tuple[Step, int], _SharedFit] = {}
        self._shared_stacks: dict[Step, _SharedStack] = {}
        self._models: dict[tuple[Step, int], AlgorithmProtocol] = {}

    def fit_all(self) -> list[Outcomes]:
        """Fit the plan's steps in order. An error fails only that step, on that dataset."""
        for step in self._plan.steps:
            keys, stream = self._stack.keys, step.builder.stream
            calls = [
                (algorithm_seed(keys[index], stream), partial(self._fit_and_record, step, index))
                for index in self._fit_at_once(step)
            ]
            with self._validating_once(step):
                step.guard.call_each(calls)
        return list(self.outcomes.values())

    def trial(self, step: Step, index: int) -> Trial:
        """Return the Trial of one fit, with the predictions that the built-in metrics score."""
        if (step, index) not in self._models:
            # The step was fitted on the whole stack at once, which leaves no model to ask.
            self._fit_one(step, index)
        model, outcomes, p = self._models[step, index], self.outcomes[step], None
        X_train, X_test, y_train, y_test = self._stack.dataset_for(step, index)[:4]
        if step.gives_posteriors and self._plan.keeps_p(step):
            p = outcomes.p[index]
        elif step.gives_posteriors:
            widened = TrainingClasses(self._plan, step, y_train).widened(model)
            p = self._p_of(step, widened, X_test.copy())
        dgp, labels = self._stack.dgps[index], outcomes.labels[index]
        weights = self._stack.facts[index][1].sample_weight
        if self._plan.design.points:
            n_classes, truth = self._plan.n_classes, cast(Floats, self._stack.truth)[[index]]
            points = Cases(y_test[None], cast(Floats, weights)[None], None, truth, {}, n_classes)
            cases, rows = population_cases(points), np.tile(np.arange(len(labels)), n_classes)
            X_test, y_test, weights = X_test.take(rows, axis=0), cases.y[0], cases.row_weights[0]
            labels, p = labels[rows], None if p is None else p[rows]
        return Trial(model, dgp, X_train, y_train, X_test, y_test, labels, p, weights)

    def _validating_once(self, step: Step) -> AbstractContextManager[object]:
        """Skip scikit-learn's checks of arguments that the planner has already checked.

        The data are still checked, since a tree refuses numbers too large for float32.
        """
        if not step.is_validated or self._plan.on_libraries:
            return nullcontext()
        skipping = import_module("sklearn").config_context(skip_parameter_validation=True)
        return cast(AbstractContextManager[object], skipping)

    def _fit_at_once(self, step: Step) -> Iterable[int]:
        """Fit the step on the whole stack if possible. Return the datasets still to be fitted."""
        stack, (size, rows) = self._stack, self._stack.y_test.shape
        base = self._shared_stacks.get(step.base) if step.base else None
        # A large dataset gains nothing, and needs the care that single fits get.
        is_small = stack.X_train[0].nbytes <= STACK_BYTES
        if (
            step.fits_stacks
            and is_small
            and (self._plan.n_classes == 2 or stack.y_train.max() == self._plan.n_classes - 1)
            and (base or not step.base)
            and not self._plan.on_libraries
        ):
            # A failure of the machine will happen again in the single fits, which record it in the
            # right rows.
            with suppress(MemoryError, OSError):
                return self._fit_stack(step, base)
        shape = self._plan.shape_of_p(rows * (self._plan.keeps_p(step) or self._is_kept(0)))
        p = np.full((size, *shape), 0.5)
        self.outcomes[step] = Outcomes(np.zeros((size, rows), np.int64), p, np.zeros(size))
        return range(size)

    def _fit_stack(self, step: Step, base: _SharedStack | None) -> list[int]:
        stack, size = self._stack, len(self._stack.keys)
        X_test = stack.X_test if step.base is None else self.outcomes[step.base].p
        model: FitsStacks = step.builder.build(0, {})
        seeds = step.builder.seeds(stack.keys)
        started = perf_counter()
        fitted = model._fit_stack(base.train if base else stack.X_train, stack.y_train, seeds)
        seconds = (perf_counter() - started) / size + (base.seconds if base else 0)
        self.outcomes[step] = Outcomes(*fitted.predict(X_test), np.full(size, seconds))
        if step in self._plan.bases and step.base is None:
            started = perf_counter()
            train = fitted.predict(stack.X_train)[1]
            seconds += (perf_counter() - started) / size
            self._shared_stacks[step] = _SharedStack(fitted, train, seconds)
        unsettled = fitted.unsettled | base.fitted.unsettled if base else fitted.unsettled
        return np.flatnonzero(unsettled).tolist()

    def _fit_and_record(self, step: Step, index: int) -> None:
        """Fit the step on one dataset, and record the predictions or the error.

        The guard may repeat this call, so each call replaces what the previous one recorded.
        """
        stack, outcomes, incidents = self._stack, self.outcomes[step], self._incidents
        outcomes.errors.pop(index, None)
        outcomes.warnings.pop(index, None)
        base = None if step.base is None else self.outcomes[step.base]
        if base is not None and index in base.errors:
            outcomes.errors[index] = base.errors[index]
        else:
            try:
                work = partial(self._fit_one, step, index)
                fitted = incidents.attempt(step, stack.replicates[index], work, stack.fold)
                labels, p, outcomes.seconds[index] = fitted
                outcomes.labels[index] = labels
                if p is not None:
                    outcomes.p[index] = p
            except (Exception, SystemExit) as error:
                outcomes.errors[index] = incidents.cause(step, error)
        if index in outcomes.errors:
            outcomes.labels[index], outcomes.p[index] = 0, 0.5
        inherited = base.warnings.get(index, ()) if base else ()
        if (incidents.log or inherited) and (heard := inherited + incidents.warnings()):
            outcomes.warnings[index] = tuple(dict.fromkeys(heard))

    def _fit_one(self, step: Step, index: int) -> tuple[Ints, Floats | None, float]:
        """Return the labels, the posteriors or scores if they are wanted, and the fit's seconds."""
        data = self._stack.dataset_for(step, index)
        own = _copy if step.may_edit_input else _unchanged
        model: AlgorithmProtocol = step.builder.build(self._stack.keys[index], data.supplies)
        if self._plan.on_libraries:
            use_libraries(model)
        classes = TrainingClasses(self._plan, step, data.y_train)
        seen, n_classes = classes.renumbering, self._plan.n_classes
        X, y = own(data.X_train), seen.renumbered(data.y_train) if seen else own(data.y_train)
        training_facts, test_facts = self._stack.facts[index]
        facts = classes.added_to(training_facts)
        classes.warn_of_lacking()
        if step.base is None:
            started = perf_counter()
            fit_with(model, X, y, facts)
        else:
            base = self._shared_fit(step.base, index)
            base.seconds_saved, started = 0.0, perf_counter()
            fit_on_base_with(model, _Narrowed(base, seen) if seen else base, X, y, facts)
            started -= self.outcomes[step.base].seconds[index] + base.seconds_saved
        seconds = perf_counter() - started

        fitted, posteriors, labels, p = classes.widened(model), None, None, None
        if self._plan.keeps_p(step) and (known := known_learner_in(model, n_classes)) is not None:
            posteriors = posteriors_from(fitted, own(data.X_test), n_classes)
            labels = labels_from(known, posteriors)
        if labels is None:
            predicted = predict_with(model, own(data.X_test), test_facts)
            labels = own(checked_labels(predicted, len(data.y_test), n_classes))
            labels = seen.numbers[labels] if seen else labels
        if self._plan.keeps_p(step) and step.gives_scores:
            p = self._p_of(step, model, own(data.X_test))
        elif self._plan.keeps_p(step):
            if posteriors is None:
                posteriors = own(posteriors_from(fitted, own(data.X_test), n_classes))
            p = checked_posteriors(posteriors)
            if step in self._plan.bases:
                shared = _SharedFit(fitted, data, posteriors, own(data.X_train))
                self._shared_fits[step, index] = shared
        elif self._plan.wants_posteriors and not step.gives_posteriors:
            _warn_of_late_posteriors(model)
        if p is None and self._is_kept(index):
            p = self._p_to_keep(step, fitted, own(data.X_test))
        if self._plan.trial_metrics:
            self._models[step, index] = model
        inherited = self.outcomes[step.base].chosen.get(index) if step.base else None
        if chosen := inherited or _chosen_in(model):
            self.outcomes[step].chosen[index] = chosen
        return labels, p, seconds

    def _p_of(self, step: Step, model: object, X: Floats) -> Floats:
        """Return the posteriors, or the scores if the step gives no posteriors."""
        if not step.gives_posteriors:
            return scores_from(cast(GivesScores, model), X)
        source = cast(GivesPosteriors, model)
        return checked_posteriors(posteriors_from(source, X, self._plan.n_classes))

    def _is_kept(self, index: int) -> bool:
        return self._stack.replicates[index] < self._plan.keep_predictions

    def _p_to_keep(self, step: Step, model: object, X: Floats) -> Floats:
        """Return posteriors or scores that are kept, but that no metric reads.

        An error or a warning is dropped here, so that keeping predictions never changes a row.
        """
        p, heard = np.full(self._plan.shape_of_p(len(X)), np.nan), len(self._incidents.log)
        with suppress(Exception, SystemExit):
            if step.gives_posteriors or step.gives_scores:
                p = self._p_of(step, model, X)
        del self._incidents.log[heard:]
        return p

    def _shared_fit(self, base: Step, index: int) -> _SharedFit:
        if (base, index) not in self._shared_fits:
            # The step was fitted on the whole stack at once, which leaves no model to ask.
            self._fit_one(base, index)
        return self._shared_fits[base, index]


def _chosen_in(model: object) -> str:
    """Return the arguments that tuning chose in the model or its base, or "" if none is tuned."""
    while is_built_in(type(model)):
        if tags_of(type(model)).tunes:
            return cast(Tunes, model)._chosen_text()
        model = getattr(model, "base_", None)
    return ""


def _warn_of_late_posteriors(model: object) -> None:
    if offers(model, GivesPosteriors):
        warnings.warn(
            "the model has predict_proba only after it is fitted, so the metrics that need "
            "probabilities are n/a. Define predict_proba as a method of the model's class",
            stacklevel=1,
        )


def _copy(array: Array) -> Array:
    return array.copy()


def _unchanged(array: Array) -> Array:
    return array
