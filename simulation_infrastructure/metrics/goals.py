"""A metric as something to aim at: whether it can be, and the cut that theory gives for it."""

from collections.abc import Sequence

from simulation_infrastructure.common.errors import InputError, option
from simulation_infrastructure.metrics.catalog import CORE, COUNTS, FIT, TRIAL, Metric

CALIBRATION = (CORE["brier"], CORE["calibration_intercept"])
"""Measured beside any goal, so that a recommendation can say what it does to them."""

_UNFIT_GOALS = {
    "recall": "flagging every row always wins it",
    "recall_0": "flagging no row always wins it",
    "imb": "tossing a coin wins it",
    "iloss": "a rule that is sure of everything wins it",
    "precision": "flagging a single row can win it",
    "precision_0": "sparing a single row can win it",
    "fit_seconds": "a rule that learns nothing always wins it",
    "proba_error": "real data has no true posterior",
    "mape": "real data has no true posterior",
    "oe_ratio": "a constant posterior wins it",
}


def reads_labels(metric: Metric) -> bool:
    return metric.needs == COUNTS or (metric.needs == FIT and metric.function is not None)


def require_direction(metric: Metric) -> None:
    if metric.better is None:
        raise InputError(
            f"{metric.name} does not say which way is better. "
            f'Set {metric.name}.better = "higher" or "lower".'
        )


def check_goal(goal: Metric) -> None:
    if goal.needs == TRIAL:
        raise InputError(
            f"{goal.name} cannot be the goal: it takes a Trial, so no cut can be tuned for it. "
            "Write it as a function of (y_true, y_pred) or (y_true, y_proba)."
        )
    require_direction(goal)
    fault = _UNFIT_GOALS.get(goal.family)
    if goal.family == "cost" and 0 in goal.arguments.values():
        fault = "one kind of error is free, so a trivial rule always wins it"
    if fault:
        raise InputError(
            f"{goal.name} cannot be the goal: {fault}. Say what a missed case costs in false "
            f"alarms, as in {option('goal', 'cost(fn=20)')}, or choose f1, gm, auc or brier."
        )


def goal_first(goal: Metric, metrics: Sequence[Metric]) -> tuple[Metric, ...]:
    return (goal, *(metric for metric in metrics if metric.column != goal.column))


def cut_from_theory(metric: Metric, prevalence: float) -> float:
    """The best cut of true posteriors. Where theory has none, the prevalence."""
    if metric.family == "cost" and (total := sum(metric.arguments.values())):
        return metric.arguments["fp"] / total
    return 0.5 if metric.family == "accuracy" else prevalence
