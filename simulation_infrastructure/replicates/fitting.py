"""Every step of a plan on every dataset of a stack: build, fit, predict and check."""

from collections.abc import Sequence
from functools import partial
from time import perf_counter
from typing import TypeVar, cast

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.plan import Plan, Step
from simulation_infrastructure.planning.seeds import algorithm_seed
from simulation_infrastructure.protocols import (
    AlgorithmProtocol,
    GivesPosteriors,
    GivesScores,
    SharesBaseFit,
    use_libraries,
)
from simulation_infrastructure.replicates.drawing import Drawn
from simulation_infrastructure.replicates.incidents import Incidents
from simulation_infrastructure.replicates.outputs import (
    Dataset,
    Outcome,
    checked_labels,
    positive_column,
    posteriors_from,
    scores_from,
)

Array = TypeVar("Array", Floats, Ints)


class SharedFit:
    """A fitted base as the rules see it. It answers for the dataset's own arrays from memory."""

    __slots__ = ("_data", "_model", "_test", "_train", "_train_seconds", "seconds_saved")

    def __init__(self, model: GivesPosteriors, data: Dataset, test: Floats, X: Floats) -> None:
        self._model, self._data, self._test = model, data, test
        started = perf_counter()
        self._train = posteriors_from(model, X)
        self._train_seconds = perf_counter() - started
        self.seconds_saved = 0.0

    def predict_proba(self, X: Floats) -> Floats:
        if X is self._data.X_test:
            return self._test
        if X is self._data.X_train:
            self.seconds_saved = self._train_seconds
            return self._train
        return posteriors_from(self._model, X.copy())


def fit(plan: Plan, stack: Sequence[Drawn], fold: int, incidents: Incidents) -> None:
    """Fill each dataset's `outcomes`. A step that raises fails alone, on that dataset."""
    shared: list[dict[Step, SharedFit]] = [{} for _ in stack]
    for step in plan.steps:
        for drawn, fits in zip(stack, shared, strict=True):
            base = None if step.base is None else drawn.outcomes[step.base]
            if base is not None and base.error is not None:
                drawn.outcomes[step] = base
                continue
            work = partial(fit_step, plan, step, drawn, fits)
            attempt = partial(incidents.attempt, step, drawn.replicate, work, fold)
            try:
                if step.guard.is_needed is False:
                    outcome = attempt()
                else:
                    seed = algorithm_seed(drawn.key, step.builder.stream)
                    outcome = step.guard.call(seed, attempt)
            except (Exception, SystemExit) as error:
                outcome = Outcome(incidents.cause(step, error))
            if incidents.log or (base is not None and base.warnings):
                inherited = base.warnings if base else ()
                outcome.warnings = tuple(dict.fromkeys(inherited + incidents.warnings()))
            drawn.outcomes[step] = outcome


def fit_step(plan: Plan, step: Step, drawn: Drawn, shared: dict[Step, SharedFit]) -> Outcome:
    data, own = drawn.forms[step.form], _copy if step.may_edit_input else _unchanged
    model: AlgorithmProtocol = step.builder.build(drawn.key, data.supplies)
    if plan.on_libraries:
        use_libraries(model)
    outcome = Outcome()
    X, y = own(data.X_train), own(data.y_train)
    started = perf_counter()
    if step.base is None:
        model.fit(X, y)
    else:
        base = shared[step.base]
        base.seconds_saved = 0.0
        cast(SharesBaseFit, model).fit_on_base(base, X, y)
        started -= drawn.outcomes[step.base].seconds + base.seconds_saved
    outcome.seconds = perf_counter() - started

    labels, outcome.counts = checked_labels(model.predict(own(data.X_test)), data.y_test)
    outcome.labels = own(labels)
    is_base = step in plan.bases
    if is_base or (plan.wants_posteriors and step.gives_posteriors):
        fitted = cast(GivesPosteriors, model)
        posteriors = own(posteriors_from(fitted, own(data.X_test)))
        outcome.p = positive_column(posteriors)
        if is_base:
            shared[step] = SharedFit(fitted, data, posteriors, own(data.X_train))
    elif plan.wants_ranks and step.gives_scores:
        outcome.p = scores_from(cast(GivesScores, model), own(data.X_test))
    return outcome


def _copy(array: Array) -> Array:
    return array.copy()


def _unchanged(array: Array) -> Array:
    return array
