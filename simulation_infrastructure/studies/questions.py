"""What `solve` is asked: a parameter's range and a metric's target, checked against a study."""

import math
import numbers
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from simulation_infrastructure.analysis.search import SMALLEST_CAP, Axis
from simulation_infrastructure.analysis.stopping import DEFAULT_CAP
from simulation_infrastructure.common.errors import (
    InputError,
    check_integer,
    check_number,
    command_line,
    option,
)
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.recipes import make_recipe, parameters_of
from simulation_infrastructure.planning.seeds import MOST_REPLICATES
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.metric_names import load_metrics
from simulation_infrastructure.studies.study import Study


@dataclass(frozen=True)
class Question:
    study: Study
    parameter: str
    ends: tuple[float, float]
    metric: Metric
    target: float
    precision: float
    cap: int

    def axis(self, scenario: SimulationScenario) -> Axis:
        """The range to search.

        It holds whole numbers if both ends are whole, unless the parameter's annotation or default
        is a float.
        """
        declared = parameters_of(make_recipe(scenario.dgp).kind)[0].get(self.parameter)
        is_real = declared is not None and (
            isinstance(declared.default, float)
            or "float" in re.findall(r"\w+", str(declared.annotation))
        )
        low, high = self.ends
        if not is_real and all(isinstance(end, numbers.Integral) for end in self.ends):
            return Axis(int(low), int(high), True)
        return Axis(float(low), float(high), False)

    def algorithm_names(self, scenario: SimulationScenario) -> list[str]:
        return [a.name for a in self.plan(scenario, self.axis(scenario).low).algorithms]

    def plan(self, scenario: SimulationScenario, value: float) -> Plan:
        """The scenario with the parameter at this value."""
        moved = replace(
            scenario,
            name=f"{scenario.name} at {self.parameter}={value!r}",
            dgp_kwargs={**scenario.dgp_kwargs, self.parameter: value},
        )
        study = replace(self.study, scenarios=[moved], metrics=(self.metric,), keep_predictions=0)
        return replace(study, view=replace(study.view, baseline=None), stop=None).plans()[0]


def question_of(
    study: Study, vary: object, target: object, precision: float | None, cap: int | None
) -> Question:
    parameter, ends = _only_entry("vary", vary, {"n_train_samples": (100, 2000)})
    if not (isinstance(parameter, str) and isinstance(ends, (list, tuple)) and len(ends) == 2):
        raise InputError(
            f"{option('vary')} needs a parameter's name and the two ends of its range, "
            f"such as 100 and 2000, got {vary!r}."
        )
    for end in ends:
        check_number(f"each end of the range of {parameter}", end, -math.inf, math.inf, "()")
    low, high = ends
    if low >= high:
        raise InputError(
            f"the range of {parameter} goes from {low} to {high}. Give the lower end first, "
            "and then a higher one."
        )
    width, ratio = float(high) - float(low), float(high) / float(low) if low > 0 else 1
    if not (0 < width < math.inf and ratio < math.inf):
        raise InputError(
            f"the range of {parameter}, from {low} to {high}, is too wide or too narrow to be "
            "divided into steps. Give ends nearer to the values that you expect."
        )
    name, level = _only_entry("target", target, {"calibration_slope": 0.9})
    metric = _metric(study.keyed(), name)
    if isinstance(level, bool) or not (isinstance(level, numbers.Real) and _is_finite(level)):
        raise InputError(f"the target of {metric.name} must be a finite number, got {level!r}.")
    precision = max((high - low) / 100, math.ulp(0)) if precision is None else precision
    check_number("the precision", precision, 0, math.inf, "()")
    cap = DEFAULT_CAP if cap is None else cap
    check_integer("the number of replicates", cap, SMALLEST_CAP, MOST_REPLICATES)
    return Question(study, parameter, (low, high), metric, float(level), float(precision), int(cap))


def _is_finite(number: Any) -> bool:
    """Unlike `math.isfinite`, this takes a whole number that is too large for a float."""
    return bool(abs(number) <= sys.float_info.max)


def _metric(study: Study, wanted: object) -> Metric:
    metrics = load_metrics([wanted], Path(), study.metrics)
    if metrics[0] not in study.metrics:
        metrics = replace(study, metrics=metrics).keyed().metrics
    if len(metrics) > 1:
        raise InputError(
            f"the target is for one number, but {metrics[0].origin} returns "
            f"{', '.join(metric.name for metric in metrics)}. Give a function that returns one."
        )
    return metrics[0]


def _only_entry(name: str, given: object, example: Mapping[str, object]) -> tuple[object, object]:
    if not isinstance(given, Mapping) or len(given) != 1:
        like = "" if command_line.get() else f", as in {option(name, example)}"
        raise InputError(f"{option(name)} takes exactly one entry{like}, got {given!r}.")
    ((key, value),) = given.items()
    return key, value
