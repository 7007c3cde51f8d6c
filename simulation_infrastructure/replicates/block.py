"""The one function that threads, processes and Dask all run: replicate numbers in, rows out."""

import threading
from time import perf_counter

import numpy as np

from simulation_infrastructure.planning.global_random import Watch
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records import Block, Rows, column_names
from simulation_infrastructure.replicates.replicate import OnError, Replicator, Row
from simulation_infrastructure.replicates.warning_log import recording_warnings

_warmed_up: set[int] = set()


def run_block(
    plan: Plan,
    replicates: range,
    seconds: float,
    cancelled: threading.Event | None = None,
    on_error: OnError | None = None,
) -> Block:
    """Run replicates in order until `seconds` have passed: at least one, and perhaps not all."""
    started = perf_counter()
    guards = [plan.source.guard, *(step.guard for step in plan.steps())]
    watch = Watch() if any(guard.is_watched for guard in guards) else None
    results = []
    with recording_warnings() as log:
        replicator = Replicator(plan, log, on_error)
        if _needs_warming(plan):
            Replicator(plan, log).run(replicates[0])
            _warmed_up.update(step.builder.stream for step in plan.steps())
        for replicate in replicates:
            results.append(replicator.run(replicate))
            if perf_counter() - started > seconds or (cancelled and cancelled.is_set()):
                break
    done = replicates[: len(results)]
    names = column_names(plan.metrics)
    by_entry = zip(plan.algorithms, zip(*results, strict=True), strict=True)
    return Block(
        done,
        {entry.name: _as_columns(done, rows, names) for entry, rows in by_entry},
        perf_counter() - started,
        replicator.sample,
        watch is not None and watch.saw_a_draw(),
    )


def _needs_warming(plan: Plan) -> bool:
    """A process's first fit loads code, which is no part of the method's cost."""
    is_timed = any(metric.name == "fit_seconds" for metric in plan.metrics)
    return is_timed and any(step.builder.stream not in _warmed_up for step in plan.steps())


def _as_columns(replicates: range, rows: tuple[Row, ...], names: tuple[str, ...]) -> Rows:
    numbers, errors, warnings = zip(*rows, strict=True)
    return Rows(
        np.arange(replicates.start, replicates.stop),
        dict(zip(names, np.array(numbers, dtype=np.float64).T, strict=True)),
        {i: error for i, error in zip(replicates, errors, strict=True) if error is not None},
        {i: texts for i, texts in zip(replicates, warnings, strict=True) if texts},
    )
