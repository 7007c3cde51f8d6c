"""Default margins: the difference that is too small to matter, if the user has set none."""

import math
from dataclasses import replace

import numpy as np

from simulation_infrastructure.analysis.summaries import mean_of
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import ScenarioRecord, View

SHARE = 0.01
"""A default margin is this share of its metric's scale."""


def margin_of(view: View, metric: Metric, scenario: ScenarioRecord) -> float:
    return view.margins.get(metric.column, default_margin(metric, scenario))


def default_margin(metric: Metric, scenario: ScenarioRecord) -> float:
    return float(f"{SHARE * scale_of(metric, scenario):.12g}")


def scale_of(metric: Metric, scenario: ScenarioRecord) -> float:
    """The size of a very large difference in this metric. 0 if that is not known."""
    classes = scenario.design.classes
    if len(classes) == 2:
        prevalence = _prevalence(scenario)
        classes = replace(classes, shares=(1 - prevalence, prevalence))
    return metric.on(classes).scale()


def _prevalence(scenario: ScenarioRecord) -> float:
    """The stated prevalence, unless the test sets contradict it.

    An observed prevalence would make the margins move with the seed.
    """
    stated = 1 - scenario.first_class_weight
    columns = max((algorithm.rows for algorithm in scenario.algorithms), key=len).columns
    shares = columns.get("test_prevalence", np.empty(0))
    seen, error = mean_of(shares[~np.isnan(shares)])
    is_refuted = 0 < seen < 1 and abs(seen - stated) > 4 * error
    return seen if is_refuted or math.isnan(stated) else stated
