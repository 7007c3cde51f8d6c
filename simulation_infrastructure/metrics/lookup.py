"""From what a user types or passes, such as "gm,cost(fn=5)", to metrics."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from simulation_infrastructure.common.errors import InputError, located, unknown
from simulation_infrastructure.metrics.built_in import BUILT_IN
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.metrics.spelling import meant
from simulation_infrastructure.metrics.user_metrics import from_function

DEFAULT_METRICS = ("precision", "recall", "f1", "gm", "imb", "iloss")

MetricChoice = str | Callable[..., object] | Iterable[object]
"""Names and functions: one, a list, or names with commas between."""

CALIBRATION = (BUILT_IN["brier"], BUILT_IN["calibration_intercept"])
"""These are measured beside any goal, so that a recommendation can say what it does to them."""


def goal_first(goal: Metric, metrics: Sequence[Metric]) -> tuple[Metric, ...]:
    return (goal, *(metric for metric in metrics if metric.column != goal.column))


def measured_as(metrics: Iterable[Metric]) -> tuple[Metric, ...]:
    """The metrics to compute and store: each quantity once, under its own name and no alias."""
    by_column = {m.column: m if m.name == m.column else BUILT_IN[m.column] for m in metrics}
    return tuple(by_column.values())


def find_metric(name: object, metrics: Sequence[Metric]) -> Metric:
    """The one of `metrics` that has this name, or that is the same quantity under another."""
    (wanted,) = resolve_metrics([name], metrics)
    same = [metric for metric in metrics if metric.column == wanted.column]
    if not same:
        listed = ", ".join(metric.name for metric in metrics)
        raise InputError(f"{name} is not among the metrics, which are {listed}.")
    return wanted if wanted in same else same[0]


def split_list(text: str) -> list[str]:
    """Split "gm,cost(fp=1,fn=5)" at the commas outside brackets."""
    return [part.strip() for part in re.split(r",(?![^()]*\))", text) if part.strip()]


def resolve_metrics(wanted: object, known: Iterable[Metric] = ()) -> tuple[Metric, ...]:
    """`wanted` is a name or a function, or several. It may name a user's metric in `known`."""
    by_name = {metric.name: metric for metric in known}
    items = split_list(wanted) if isinstance(wanted, str) else wanted
    if not isinstance(items, Iterable):
        items = [items]
    metrics = tuple(_resolve(item, by_name) for item in items)
    if not metrics:
        raise InputError("metrics is empty. Name at least one, such as 'gm'.")
    names = [metric.name for metric in metrics]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"the metric {name!r} is listed twice. Remove or rename one.")
    return metrics


def _resolve(item: object, known: Mapping[str, Metric]) -> Metric:
    if isinstance(item, Metric):
        return item
    if callable(item):
        return from_function(item)
    if not isinstance(item, str):
        raise InputError(f"a metric must be a name or a function, got {item!r}.")
    if item in known:
        return known[item]
    family, bracket, rest = item.replace(" ", "").partition("(")
    if family.lower() not in BUILT_IN:
        raise unknown("metric", item, [*known, *BUILT_IN], meant)
    metric = BUILT_IN[family.lower()]
    if (own := known.get(metric.name)) and not (own.family or bracket):
        return own
    if not (bracket or metric.arguments):
        return metric
    with located(f"metric {item!r}"):
        return _with_arguments(metric, rest.removesuffix(")"))


def _with_arguments(metric: Metric, text: str) -> Metric:
    arguments = dict(metric.arguments)
    for pair in filter(None, text.split(",")):
        key, _, value = pair.partition("=")
        if key not in arguments:
            raise unknown("argument", key, arguments)
        try:
            arguments[key] = float(value)
        except ValueError:
            raise InputError(f"{key} must be a number, got {value!r}.") from None
        metric.check_argument(key, arguments[key])
    listed = ",".join(f"{key}={value:.12g}" for key, value in arguments.items())
    return type(metric)(f"{metric.name}({listed})" if text else metric.name, arguments)
