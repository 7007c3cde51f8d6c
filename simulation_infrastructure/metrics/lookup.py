"""Turn what a user types or passes, such as "gm,cost(fn=5)", into metrics."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from simulation_infrastructure.common.calls import parse_call, split_list
from simulation_infrastructure.common.errors import InputError, located, unknown
from simulation_infrastructure.metrics.built_in import BUILT_IN
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.metrics.one_class import of_one_class
from simulation_infrastructure.metrics.spelling import meant
from simulation_infrastructure.metrics.user_metrics import from_function
from simulation_infrastructure.metrics.within import within

DEFAULT_METRICS = ("precision", "recall", "f1", "gm", "imb", "iloss")

MetricChoice = str | Callable[..., object] | Iterable[object]
"""A name or a function, a list of names and functions, or one text with commas between names."""

CALIBRATION = (BUILT_IN["brier"], BUILT_IN["calibration_intercept"])
"""Metrics that are measured beside any goal, so that a recommendation can report calibration."""


def goal_first(goal: Metric, metrics: Sequence[Metric]) -> tuple[Metric, ...]:
    return (goal, *(metric for metric in metrics if metric.column != goal.column))


def measured_as(metrics: Iterable[Metric]) -> tuple[Metric, ...]:
    """The metrics to compute and store: each quantity once, under its own name and no alias."""
    by_column = {m.column: m if m.name == m.column else _resolve(m.column, {}) for m in metrics}
    return tuple(by_column.values())


def find_metric(name: object, metrics: Sequence[Metric]) -> Metric:
    """Find the metric in `metrics` that has this name, or is the same quantity under an alias."""
    (wanted,) = resolve_metrics([name], metrics)
    same = [metric for metric in metrics if metric.column == wanted.column]
    if not same:
        listed = ", ".join(metric.name for metric in metrics)
        raise InputError(f"{name} is not among the metrics, which are {listed}.")
    return wanted if wanted in same else same[0]


def resolve_metrics(wanted: object, known: Iterable[Metric] = ()) -> tuple[Metric, ...]:
    """Turn names and functions into metrics. A name may refer to a user's metric in `known`."""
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
            raise InputError(
                f"the metric {name!r} is listed twice. List it once, or if two of your functions "
                "have this name, rename one."
            )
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
    with located(f"metric {item!r}"):
        call = parse_call(item)
    family = call.name.replace(" ", "").lower()
    if family == "within":
        with located(f"metric {item!r}"):
            return within(call, lambda text: _resolve(text, known))
    if family not in BUILT_IN:
        raise unknown("metric", item, [*known, *BUILT_IN], meant)
    if call.positional or call.named:
        with located(f"metric {item!r}"):
            label, whole = call.named.pop("label", None), BUILT_IN[family]
            whole = whole.called(call) if call.positional or call.named else whole
            return whole if label is None else of_one_class(whole, label)
    own = known.get(family)
    return own if own and not (own.family or "(" in item) else BUILT_IN[family]
