"""Finding, before a run, which metrics each function of a Trial returns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from simulation_infrastructure.executors.time_limit import run_in_time
from simulation_infrastructure.metrics.lookup import resolve_metrics
from simulation_infrastructure.metrics.metric import TRIAL, Metric
from simulation_infrastructure.metrics.user_metrics import metrics_of_keys
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.replicates.block import FittedBlock, Task

_MOST_REPLICATES_TRIED = 5


def with_keys_found(metrics: Sequence[Metric], plans: Sequence[Plan]) -> tuple[Metric, ...]:
    """Replace each function of a Trial by the keys it returns for any scenario and algorithm."""
    functions = {m.origin: m for m in metrics if m.needs == TRIAL}
    keys: dict[str, dict[str, None]] = {origin: {} for origin in functions}
    for plan in plans:
        # A function that has returned a plain number has no keys to find.
        pending = [origin for origin in functions if list(keys[origin]) != [origin]]
        for replicate in range(_MOST_REPLICATES_TRIED):
            returned = _returned(plan, [functions[origin] for origin in pending], replicate)
            for origin, key in returned:
                keys[origin][key] = None
            pending = [origin for origin in pending if origin not in dict(returned)]
    found: list[Metric] = []
    for metric in metrics:
        if metric.needs != TRIAL:
            found.append(metric)
        elif metric.origin in keys:
            found += metrics_of_keys(metric, list(keys.pop(metric.origin)))
    return resolve_metrics(found)


def _returned(plan: Plan, metrics: Sequence[Metric], replicate: int) -> list[tuple[str, str]]:
    if not metrics:
        return []
    pilot = replace(plan, metrics=tuple(metrics), keep_predictions=0)
    block = cast(FittedBlock, run_in_time(pilot, Task(range(replicate, replicate + 1), 0, fold=0)))
    return [
        key for fold in block.fitted for own in fold.outcomes for key in own.measured.get(0, {})
    ]
