"""Turning what the user wrote for the metrics or the goal into metrics."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeGuard

from simulation_infrastructure.common.calls import split_list
from simulation_infrastructure.common.errors import InputError, located
from simulation_infrastructure.metrics.lookup import MetricChoice, resolve_metrics
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.planning.plugins import load_object


def load_metrics(
    wanted: MetricChoice, folder: Path, known: Iterable[Metric] = ()
) -> tuple[Metric, ...]:
    """The wanted metrics. Each `file.py:function` among them is loaded from `folder`."""
    items = split_list(wanted) if isinstance(wanted, str) else wanted
    if isinstance(items, Iterable):
        items = [load_object(i, folder) if _names_code(i) else i for i in items]
    return resolve_metrics(items, known)


def _names_code(item: object) -> TypeGuard[str]:
    """Whether the item is like `file.py:function`. The colon in cost(fn="a:b") does not count."""
    return isinstance(item, str) and ":" in item and not item.rstrip().endswith(")")


def load_goal(wanted: object, folder: Path, known: Iterable[Metric] = ()) -> Metric:
    with located("goal"):
        items = split_list(wanted) if isinstance(wanted, str) else [wanted]
        if len(items) != 1:
            raise InputError(f"this must be one metric, such as 'cost(fn=20)', got {wanted!r}.")
        return load_metrics(items, folder, known)[0]
