"""The difference that is too small to matter, where the user has not said."""

import math

import numpy as np

from simulation_infrastructure.analysis.summaries import mean_of
from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.records.study import ScenarioRecord

SHARE = 0.01
"""A default margin is this share of its metric's scale."""

_LARGEST_ROW_SCALE = 0.1
_SCALES = {"calibration_intercept": 5.0, "calibration_slope": 5.0, "fit_seconds": 0.0}


def default_margin(metric: Metric, scenario: ScenarioRecord) -> float:
    return float(f"{SHARE * scale_of(metric, scenario):.12g}")


def scale_of(metric: Metric, scenario: ScenarioRecord) -> float:
    """The size of a gross difference. 0 where it is not known."""
    if not metric.family:
        return 0.0
    at_stake = _at_stake(metric, _prevalence(scenario))
    if at_stake is None:
        return _SCALES.get(metric.family, 1.0)
    return min(_LARGEST_ROW_SCALE, at_stake)


def _at_stake(metric: Metric, p: float) -> float | None:
    """Metrics that are averaged over all rows shrink with the minority.

    For a loss, this is that of the best constant prediction.
    """
    match metric.family:
        case "accuracy":
            return min(p, 1 - p)
        case "cost":
            return min(metric.arguments["fn"] * p, metric.arguments["fp"] * (1 - p))
        case "brier":
            return p * (1 - p)
        case "log_loss":
            return sum(-share * math.log(share) for share in (p, 1 - p) if share > 0)
        case "net_benefit" | "proba_error" | "mape":
            return p
    return None


def _prevalence(scenario: ScenarioRecord) -> float:
    """As stated, so that margins do not move with the seed, unless the test sets refute it."""
    stated = 1 - scenario.first_class_weight
    columns = max((algorithm.rows for algorithm in scenario.algorithms), key=len).columns
    shares = columns.get("test_prevalence", np.empty(0))
    seen, error = mean_of(shares[~np.isnan(shares)])
    is_refuted = 0 < seen < 1 and abs(seen - stated) > 4 * error
    return seen if is_refuted or math.isnan(stated) else stated
