"""The metrics that take a Trial, which are called while the models and features are at hand."""

import math
import warnings
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.metrics.trial import Trial
from simulation_infrastructure.planning.plan import Plan, Step
from simulation_infrastructure.planning.seeds import algorithm_seed
from simulation_infrastructure.replicates.drawing import Stack
from simulation_infrastructure.replicates.fitting import Fitter, Outcomes
from simulation_infrastructure.replicates.incidents import Incidents


def measure_trials(plan: Plan, stack: Stack, fitter: Fitter, incidents: Incidents) -> None:
    """Fill in each outcome's `measured`.

    Call this only after all steps are fitted, so that a metric cannot disturb a fit.
    """

    def measure(metric: Metric, step: Step, index: int) -> tuple[dict[str, float], tuple[str, ...]]:
        work, values = partial(_values, metric, partial(fitter.trial, step, index)), {}
        try:
            replicate = stack.replicates[index]
            values = incidents.attempt(step, replicate, work, stack.fold, metric.column)
        except (Exception, SystemExit) as error:
            cause = incidents.cause(step, error)
            warnings.warn(f"the metric {metric.origin} raised {cause}", stacklevel=1)
        return values, incidents.warnings()

    # A function that returns several keys is called once, under the name of its first key.
    callers = {metric.origin: metric for metric in plan.trial_metrics[::-1]}
    for step in dict.fromkeys(algorithm.step for algorithm in plan.algorithms):
        outcomes = fitter.outcomes[step]
        fitted = [i for i in range(len(stack.keys)) if i not in outcomes.errors]
        seeds = [algorithm_seed(stack.keys[i], step.builder.stream) for i in fitted]
        for origin, metric in reversed(callers.items()):
            works = (partial(measure, metric, step, index) for index in fitted)
            results = plan.trial_guard.call_each(list(zip(seeds, works, strict=True)))
            for index, (values, heard) in zip(fitted, results, strict=True):
                _note(outcomes, index, {(origin, k): v for k, v in values.items()}, heard)


def _note(
    outcomes: Outcomes, index: int, values: dict[tuple[str, str], float], heard: tuple[str, ...]
) -> None:
    outcomes.measured.setdefault(index, {}).update(values)
    if heard:
        outcomes.warnings[index] = tuple(dict.fromkeys(outcomes.warnings.get(index, ()) + heard))


def _values(metric: Metric, trial: Callable[[], Trial]) -> dict[str, float]:
    given = trial()
    result: object = metric.function and metric.function(given)
    if given._has_ignored_weights:
        warnings.warn(
            f"the metric {metric.origin} read trial.y_test but not trial.sample_weight, so it "
            "counts each test row once, though the rows have weights. Use trial.sample_weight in "
            "the metric",
            stacklevel=1,
        )
    if result is None:
        return {}
    named = result if isinstance(result, Mapping) else {metric.origin: result}
    return {str(name): _number(name, value) for name, value in named.items()}


def _number(name: object, value: object) -> float:
    """Convert a metric's value to a number. An array of one element, like `intercept_`, will do."""
    try:
        number = float(np.asarray(value, np.float64).item())
    except (TypeError, ValueError):
        shape = f" of shape {value.shape}" if isinstance(value, np.ndarray) else ""
        kind = type(value).__name__ + shape
        warnings.warn(f"the metric {name} must be one number, got {kind}", stacklevel=1)
        return math.nan
    return number if math.isfinite(number) else math.nan
